//! Seeded sequences of everything that happens to a node, each held to the promises in `checks`.
//!
//! `EXPLORE=FIRST..END` runs those seeds instead of the short run's.

mod checks;
mod revisions;
mod steps;

use std::ops::Range;
use std::path::Path;

use fastrand::Rng;

use self::revisions::Revision;
use self::steps::Step;
use crate::machine::Machine;
use crate::suite;

const SHORT_RUN: Range<u64> = 0..16;
const LONGEST_SEQUENCE: usize = 8;

/// A machine, with what the explorer knows to be true of it.
struct Node<'a> {
    machine: Machine,
    revisions: &'a [Revision],
    /// The package that is installed, unless it is of the first release.
    installed: Option<&'a Revision>,
    /// Whether a package has been removed, and no command has enabled the kubelet since.
    is_disabled: bool,
    has_had_good_revision: bool,
    api_is_down: bool,
    /// Whether a package with sysctls has been unpacked, and no command has run to its end since.
    has_unseen_sysctls: bool,
    /// If so, systemd has overwritten their old values before anything could note them.
    has_booted_on_unseen_sysctls: bool,
    /// What users have written and not seen overwritten by a package manager.
    edits: Vec<Edit>,
}

struct Edit {
    path: &'static str,
    /// A text that no other file holds.
    mark: String,
}

/// Where a sequence begins.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Start {
    NoPackage,
    FirstRevision,
    /// With the state that the first release left.
    Released,
}

fn prepare(start: Start, revisions: &[Revision]) -> Machine {
    let machine = Machine::new();
    machine.run("sim_put /etc/kubernetes/kubelet.conf '  server: https://127.0.0.1:6443'");
    match start {
        Start::NoPackage => return machine,
        Start::FirstRevision => {
            machine.unpack(&revisions[0].package);
            assert_eq!(machine.kubelet_node("activate", None), Some(0));
        }
        Start::Released => {
            machine.add_files_of(&suite("released/node"));
            machine.run("systemctl daemon-reload; systemctl enable kubelet.service; systemctl start kubelet.service");
        }
    }
    machine.run("sim_wait 60");
    machine
}

/// Runs one sequence, and says which promise it broke.
fn explore(rng: &mut Rng, start: Start, root: &Path, revisions: &[Revision]) -> Result<(), String> {
    let mut node = Node {
        machine: Machine::copy_of(root),
        revisions,
        installed: (start == Start::FirstRevision).then(|| &revisions[0]),
        is_disabled: false,
        has_had_good_revision: start != Start::NoPackage,
        api_is_down: false,
        has_unseen_sysctls: false,
        has_booted_on_unseen_sysctls: false,
        edits: Vec::new(),
    };
    let mut run = || {
        for _ in 0..rng.usize(2..=LONGEST_SEQUENCE) {
            let step = Step::choose(rng, &node);
            *node.machine.log.borrow_mut() += &format!("== {step:?}\n");
            node.take(&step)?;
            node.check_edits_are_kept()?;
            node.check_status()?;
        }
        node.check_next_boot()
    };
    let outcome = run();
    outcome.map_err(|broken| format!("{broken}\n== {start:?}\n{}", node.machine.log.borrow()))
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("EXPLORE") else {
        return SHORT_RUN;
    };
    let (first, end) = text.split_once("..").expect("EXPLORE is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_sequence_loses_the_node_or_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let revisions = revisions::build_all(folder.path());
    let starts = [Start::NoPackage, Start::Released, Start::FirstRevision];
    let machines = starts.map(|start| prepare(start, &revisions));
    let mut failed = Vec::new();
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        // Most begin on a working node, which has the most to lose.
        let index = rng.usize(..8).min(2);
        if let Err(report) = explore(&mut rng, starts[index], machines[index].root(), &revisions) {
            eprintln!("#### seed {seed}: {report}");
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds broke a promise: {failed:?}");
}
