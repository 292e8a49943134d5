//! Keeps the entry points working between runs of the fuzzer.

use super::case::Case;
use super::{EntryPoint, check, commands, lint, package, records};
use crate::diagnostic::Finding;

/// An input, and a rule that it breaks only if its reader is reached.
struct Sample {
    text: &'static str,
    rule: &'static str,
}

macro_rules! of_rule {
    ($rule:literal) => {
        Sample {
            text: include_str!(concat!("../../tests/rules/cases/", $rule, ".case")),
            rule: $rule,
        }
    };
}

const OF_NODES: &[Sample] = &[
    of_rule!("config-type"),
    of_rule!("bad-tls-file"),
    of_rule!("containerd-bad-value"),
    of_rule!("containerd-hosts-skipped"),
    of_rule!("kubeadm-unknown-field"),
    of_rule!("bad-kubeconfig"),
    of_rule!("bad-provider-config"),
    of_rule!("module-line-ignored"),
    of_rule!("sysctl-needs-module"),
    of_rule!("ignored-by-tool"),
];
const OF_PROFILES: &[Sample] = &[
    of_rule!("bad-duration"),
    of_rule!("bad-inventory"),
    of_rule!("template-error"),
];

impl Sample {
    fn bytes(&self) -> &'static [u8] {
        let (input, _) = self.text.split_once("=== expected\n").unwrap();
        input.as_bytes()
    }
}

fn assert_reached(samples: &[Sample], command: fn(&Case) -> Vec<Finding>) {
    for sample in samples {
        let findings = command(&Case::parse(sample.bytes()));
        let rules = Vec::from_iter(findings.iter().map(|finding| finding.rule.name));
        assert!(rules.contains(&sample.rule), "{}: {rules:?}", sample.rule);
    }
}

#[test]
fn a_case_reaches_the_reader_of_its_files() {
    assert_reached(OF_NODES, commands::lint);
    assert_reached(OF_PROFILES, commands::check);
}

fn damage(entry_point: EntryPoint, input: &[u8]) {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let mut bytes = input.to_vec();
        let (from, to) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
        bytes[to] = bytes[from];
        bytes.remove(rng.usize(..bytes.len()));
        entry_point(&bytes);
    }
}

#[test]
fn damaged_inputs_never_panic() {
    for sample in OF_NODES {
        damage(lint, sample.bytes());
    }
    for sample in OF_PROFILES {
        damage(check, sample.bytes());
    }
    damage(
        package,
        b"!<arch>\ndata.tar.gz     0           0     0     644     4         `\n\x1fabc",
    );
    damage(records, b"-12.50e3Ki");
    damage(records, "1h2.5m3µs".as_bytes());
    damage(records, b"stats\x00644 3 ./a\0plain\0./a\n\0one\0end\0");
}
