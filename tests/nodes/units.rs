//! How systemd finds and reads a unit, where that decides what the kubelet gets.

use crate::kubeconfigs::assert_verdict;
use crate::sandbox::Sandbox;
use crate::unit;

/// These roots have only the unit, and no config.
const LINT: &str = "lint --root . --kubernetes-version 1.36 --allow not-read";
const UNKNOWN_FLAG: &str = "error[unknown-flag]";
const BAD_FLAGS: &str = "[Service]\nEnvironment=MORE=--no-such-flag\n";

fn root() -> Sandbox {
    let service = unit("--config=/c --kubeconfig=/k $MORE");
    Sandbox::empty().with("etc/systemd/system/kubelet.service", service)
}

#[test]
fn drop_ins_for_every_service_count_and_hidden_ones_do_not() {
    let sandbox = root().with("etc/systemd/system/kubelet.service.d/.10-a.conf", BAD_FLAGS);
    assert_verdict(&sandbox, LINT, "");
    sandbox.write("etc/systemd/system/service.d/10-a.conf", BAD_FLAGS);
    assert_verdict(&sandbox, LINT, UNKNOWN_FLAG);
    sandbox.write(
        "usr/lib/systemd/system/kubelet.service.d/10-a.conf",
        "[Service]\n",
    );
    assert_verdict(&sandbox, LINT, "");
}

#[test]
fn an_environment_file_may_be_a_pattern() {
    let sandbox = root()
        .with(
            "etc/systemd/system/kubelet.service.d/10-a.conf",
            "[Service]\nEnvironmentFile=-/etc/k/*.env\n",
        )
        .with("etc/k/.hidden.env", "MORE=--no-such-flag\n")
        .with("etc/k/old/a.env", "MORE=--no-such-flag\n");
    assert_verdict(&sandbox, LINT, "");
    sandbox.write("etc/k/a.env", "MORE=--no-such-flag\n");
    assert_verdict(&sandbox, LINT, UNKNOWN_FLAG);
}

fn profile(settings: &str) -> Sandbox {
    Sandbox::profile(format!(
        "version: 1.36.0\ncluster: {{serviceCIDR: 10.96.0.0/12}}\nhosts: {{web-1: }}\n{settings}\n"
    ))
}

#[test]
fn a_profile_cannot_make_a_unit_that_systemd_refuses() {
    for settings in [
        "unit: {Service: {Type: oneshot}}".to_owned(),
        r#"unit: {environment: {X: "a\uFFFFb"}}"#.to_owned(),
        r#"unit: {Unit: {Description: "a\uFDD0"}}"#.to_owned(),
        format!("flags: {{cert-dir: /{}}}", "a".repeat(200_000)),
    ] {
        assert_verdict(&profile(&settings), "check", "error[unit-refused]");
    }
}

#[test]
fn a_command_line_has_a_limit() {
    let unit = format!(
        "[Service]\nEnvironment=A={}\nExecStart=/usr/bin/kubelet{}\n",
        "a".repeat(100_000),
        " --cert-dir=/${A}".repeat(30)
    );
    Sandbox::empty()
        .with("kubelet.service", unit)
        .run("lint kubelet.service --kubernetes-version 1.36")
        .exits(1)
        .says("ExecStart= expands to more than 2 MiB");
}

#[test]
fn a_line_that_is_too_long_for_systemd_is_the_only_fault() {
    profile(&format!("flags: {{cert-dir: /{}}}", "a".repeat(3_000_000)))
        .run("check")
        .exits(1)
        .says("the line is longer than 1 MiB")
        .says("Checked 1 host: 1 error\n");
}
