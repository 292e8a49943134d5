//! The shell code that packages carry has a suite of its own.

use std::process::Command;

use crate::sandbox::{Run, repository};

#[test]
fn the_activation_suite_passes() {
    Run::of(Command::new("sh").arg(repository("tests/activation/run.sh"))).ok().says(" 0 failed");
}
