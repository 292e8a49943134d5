//! `kubelet-node` on a simulated machine, with packages that nodepack has built.

mod actions;
mod explorer;
mod live;
mod machine;
mod manifest;
mod package;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;

use std::path::{Path, PathBuf};
use std::process::Command;

const NODEPACK: &str = env!("CARGO_BIN_EXE_nodepack");

/// Gives a path in this suite's folder.
fn suite(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/activation")
        .join(path)
}

/// Runs the cases in `cases/` whose names match. The script takes one at a time.
fn run_cases(pattern: &str) {
    let output = Command::new("sh")
        .arg(suite("run.sh"))
        .arg(pattern)
        .env("NODEPACK", NODEPACK)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
}

#[test]
fn one_half_of_the_cases_passes() {
    run_cases("^test_a_");
}

#[test]
fn the_other_half_of_the_cases_passes() {
    run_cases("^test_([^a]|a[^_])");
}
