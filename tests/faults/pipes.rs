//! A named pipe in the place of a file made nodepack wait for ever.

use crate::host::{BASE, UNIT, host};
use crate::reports::config;
use crate::sandbox::{Run, Sandbox};

/// Runs a command with a pipe at `path` that nothing writes to. `timeout` exits with 124.
#[track_caller]
fn with_pipe(sandbox: &Sandbox, path: &str, command: &str) -> Run {
    let run = sandbox.shell(&format!(
        "rm -f {path}; mkfifo {path}; timeout 60 nodepack {command}"
    ));
    assert_ne!(run.status, Some(124), "{run}");
    run
}

#[test]
fn a_pipe_that_a_profile_names_is_an_error() {
    for settings in [
        "files: {/etc/x: {file: f}}",
        "files: {/etc/x: {template: f}}",
        "extends: f",
        "inventory: f",
        "join: token\ncredentials: {token: {file: f}}",
    ] {
        with_pipe(&host(settings), "profiles/f", "check")
            .exits(1)
            .says("profiles/f")
            .says("not a plain file");
    }
}

#[test]
fn a_pipe_on_the_command_line_is_an_error() {
    let sandbox = host("").with("c.yaml", config(""));
    for command in [
        "check f",
        "lint f",
        "diff f profiles",
        "import f --host a",
        "import c.yaml --host a --versions f",
        "build --sign-key f",
    ] {
        with_pipe(&sandbox, "f", command)
            .exits(2)
            .says("f: it is not a plain file");
    }
}

#[test]
fn a_pipe_among_the_output_is_named() {
    let sandbox = host("");
    sandbox
        .shell("nodepack render -o r && nodepack build -o o --format tar")
        .ok();
    let unit = format!("r/a/{UNIT}");
    with_pipe(&sandbox, &unit, "render -o r")
        .exits(2)
        .says(&unit);
    with_pipe(&sandbox, &unit, "render -o r --check")
        .exits(1)
        .says(&unit);
    let package = "o/kubelet-node-a_1.34.3-1_amd64.tar.gz";
    with_pipe(&sandbox, package, "diff o profiles").says(package);
    with_pipe(&sandbox, "o/manifest.json", "build -o o")
        .exits(2)
        .says("o/manifest.json");
}

#[test]
fn a_pipe_in_a_folder_that_is_searched_is_passed_over() {
    let sandbox = host("").with("d/c.yaml", config(""));
    with_pipe(&sandbox, "profiles/x.yaml", "check").ok();
    for name in ["d/kubelet.yaml", "d/.nodepack.json", ".nodepack.json"] {
        with_pipe(&sandbox, name, "lint d --kubernetes-version 1.34").ok();
    }
}

#[test]
fn a_pipe_with_a_writer_is_read_however_late_it_writes() {
    let sandbox = host("files: {/etc/x: {file: /dev/stdin}}")
        .with("c.yaml", config("maxPods: -1"))
        .with("p.yaml", format!("{BASE}hosts: {{a: }}\n"));
    sandbox
        .shell("(sleep 2; cat p.yaml) | nodepack check /dev/stdin")
        .ok()
        .says("1 host");
    sandbox.shell("echo piped | nodepack render").ok();
    assert_eq!(sandbox.read("out/rendered/a/etc/x"), "piped\n");
    sandbox
        .shell("mkfifo f; (sleep 2; cat c.yaml) > f & nodepack lint f --kubernetes-version 1.34")
        .exits(1)
        .says("maxPods");
}
