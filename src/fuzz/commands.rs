//! What `lint`, `import` and `check` do with the files of a [`Case`], all in memory.

use std::path::Path;

use time::Date;

use super::case::Case;
use crate::base::ambient::{Ambient, Progress, Work};
use crate::catalog;
use crate::catalog::version::Version;
use crate::compile::Compiler;
use crate::component::NodeState;
use crate::component::kubelet::installed::Files;
use crate::component::kubelet::rules::{NodeContext, cis};
use crate::component::local::LocalInputs;
use crate::diagnostic::Finding;
use crate::import::{self, factor};
use crate::input::read::{self, OpenRoot};
use crate::input::{Holder, Input};
use crate::profile::discover;

/// A range can make thousands of hosts, and the later ones reach no other code.
const MOST_HOSTS: usize = 2;

struct Unheard;

impl Progress for Unheard {
    fn begin(&self, _: &str, _: Work) {}
    fn advance(&self, _: usize) {}
    fn end(&self) {}
    fn waiting(&self, _: &str) {}
}

/// Fixed, so that an input does the same on every day and machine.
const AMBIENT: Ambient = Ambient {
    now: 1_800_000_000,
    today: Date::MIN,
    variable: |_| None,
    progress: &Unheard,
};

/// Reads and judges the files of nodes. If the command is `import`, it imports them too.
pub fn lint(case: &Case) -> Vec<Finding> {
    let input = match case.option("--root") {
        Some(root) => Input::of_root(case, Path::new(root)),
        None => Input::of_files_and_folders(case, &case.paths()),
    };
    let Ok(input) = input.map(Input::with_fragments) else {
        return Vec::new();
    };
    let given = case.option("--kubernetes-version");
    let given = given.and_then(|text| Version::supported(text).ok());
    let version = given.unwrap_or_else(|| catalog::newest().into());
    let mut findings = input.findings.clone();
    for node in input.nodes.values() {
        match &node.holder {
            Holder::Fragment(fragment) => {
                let version = fragment.own_version().unwrap_or(&version);
                let config = fragment.judge(version, &context(), &mut findings);
                cis::check(&config, &mut findings);
            }
            Holder::Files(files) => {
                let state = read::loose(files, &version, &mut findings);
                judge(case, state, None, &mut findings);
            }
            Holder::Root { folder, record } => {
                let root = OpenRoot::new(case, folder, record.as_ref());
                let files = root.files();
                let state = NodeState::read(&files, &version, &mut findings);
                judge(case, state, Some(&files), &mut findings);
            }
            Holder::Profile(_) | Holder::Live(_) | Holder::Package(_) => {}
        }
    }
    findings
}

fn context() -> NodeContext {
    NodeContext {
        now: Some(AMBIENT.now),
        today: Some(AMBIENT.today),
        ..NodeContext::default()
    }
}

fn judge(case: &Case, mut state: NodeState, root: Option<&dyn Files>, findings: &mut Vec<Finding>) {
    const OPTION: &str = "--containerd-version";
    if let Some(containerd) = &mut state.containerd
        && let Some(version) = case.option(OPTION).and_then(|text| text.parse().ok())
    {
        containerd.set_version(OPTION, version);
    }
    state.check(context(), findings);
    cis::check(&state.kubelet.config, findings);
    if case.has_word("import") {
        let node = import::Node {
            state: &state,
            findings,
            root,
        };
        let imported = import::import("host", &node, &LocalInputs::new(case, AMBIENT));
        factor::files(&[imported]);
    }
}

/// Finds the profiles with their inventories, and compiles the first hosts with their templates.
pub fn check(case: &Case) -> Vec<Finding> {
    let Ok(profiles) = discover::load(case, &[".".into()]) else {
        return Vec::new();
    };
    let compiler = Compiler {
        local: &LocalInputs::new(case, AMBIENT),
        command_line: &[],
        checks_cis: case.has_word("--cis"),
    };
    let mut findings = profiles.findings;
    for host in profiles.hosts.iter().take(MOST_HOSTS) {
        findings.extend(compiler.host(host).findings);
    }
    findings
}
