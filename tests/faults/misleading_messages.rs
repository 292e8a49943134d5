//! A message left out its file, or blamed something else than the cause.

use std::os::unix::fs::MetadataExt;

use crate::host::{BASE, UNIT, host};
use crate::reports::config;
use crate::sandbox::Sandbox;

const DEB: &str = "o/kubelet-node-a_1.34.3-1_amd64.deb";

/// Has profiles, their output in `r` and `o`, and a node's files.
fn of_every_kind() -> Sandbox {
    let sandbox = host("")
        .with("base.yaml", BASE)
        .with("hosts.csv", "name,version\na,1.34\n")
        .with("c.yaml", config(""))
        .with("kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet\n")
        .with("config.toml", "version = 2\n");
    sandbox
        .shell("nodepack render -o r && nodepack build -o o")
        .ok();
    sandbox
}

#[test]
fn lint_and_import_say_which_command_takes_a_profile_or_a_package() {
    let sandbox = of_every_kind();
    for command in [
        "lint",
        "lint --kubernetes-version 1.34",
        "lint --root",
        "import --host a --kubernetes-version 1.34 -o imported",
    ] {
        for (path, hint) in [
            ("profiles/p.yaml", "`nodepack check profiles/p.yaml`"),
            ("base.yaml", "`nodepack check base.yaml`"),
            ("profiles", "`nodepack check profiles`"),
            (DEB, "`nodepack diff o/"),
            ("o", "`nodepack diff o "),
        ] {
            let run = sandbox.run(&format!("{command} {path}"));
            run.says(hint).omits("UTF-8").omits("--kubernetes-version");
        }
    }
    assert!(!sandbox.exists("imported"));
    sandbox.run("lint --root r").exits(2).says("leave it out");
}

#[test]
fn a_command_for_profiles_says_which_one_takes_the_rest() {
    let sandbox = of_every_kind();
    for path in ["c.yaml", "./kubelet.service", "config.toml", "r", "r/a"] {
        let findings = sandbox.findings(&format!("check profiles {path}"));
        assert_eq!(findings.len(), 1, "{findings:#?}");
        let hint = format!("`nodepack lint {path}`");
        sandbox.run(&format!("render {path}")).exits(1).says(&hint);
    }
    for (path, hint) in [
        (DEB, "is a package"),
        ("o", "holds packages"),
        ("hosts.csv", "`inventory`"),
        ("ssh:web-1", "`nodepack lint ssh:web-1`"),
        ("git:HEAD", "`nodepack diff`"),
    ] {
        sandbox.run(&format!("check {path}")).says(hint);
    }
}

#[test]
fn a_broken_profile_keeps_its_own_error() {
    let text = format!("{BASE}kubelet: {{kind: KubeletConfiguration\nhosts: {{a: }}\n");
    let run = Sandbox::profile(text).run("check profiles/p.yaml");
    run.says("yaml-syntax").omits("nodepack lint");
    // Talos and cloud-init have these keys.
    for line in ["machine: {type: m5.large}", "runcmd: [reboot]"] {
        let text = format!("{BASE}{line}\nhosts: {{a: }}\n");
        let run = Sandbox::profile(text).run("check profiles/p.yaml");
        run.says("unknown-key").omits("nodepack lint");
    }
}

#[test]
fn lint_without_a_version_names_the_file_and_its_first_fault() {
    let sandbox = Sandbox::empty()
        .with("c.yaml", config(""))
        .with("bad.yaml", b"\xff");
    sandbox
        .run("lint c.yaml")
        .exits(2)
        .says("c.yaml")
        .says("--kubernetes-version");
    sandbox
        .run("lint bad.yaml")
        .exits(2)
        .says("bad.yaml cannot be read");
}

#[test]
fn a_damaged_record_of_the_output_is_named() {
    let sandbox = of_every_kind()
        .with("o/manifest.json", "{")
        .with("r/.nodepack.json", "{");
    sandbox
        .run("diff o profiles")
        .exits(2)
        .says("o/manifest.json is not");
    for command in [
        "diff r profiles",
        "diff r/a profiles",
        "lint r",
        "lint --root r/a",
    ] {
        sandbox
            .run(command)
            .exits(2)
            .says("r/.nodepack.json is not");
    }
    let sandbox = sandbox.with("profiles/manifest.json", "[]");
    sandbox.run("diff profiles profiles/p.yaml").ok();
}

#[test]
fn output_that_may_not_be_read_is_named() {
    let sandbox = host("");
    let script = r#"nodepack render -o r && cp "$(command -v nodepack)" . && chmod -R a+rX ."#;
    sandbox.shell(script).ok();
    // Root may read anything, so it runs the command as nobody.
    let is_root = sandbox.path("r").metadata().unwrap().uid() == 0;
    let prefix = if is_root {
        "chroot --userspec=65534:65534 --skip-chdir /"
    } else {
        ""
    };
    for path in [format!("r/a/{UNIT}"), "r/.nodepack.json".into()] {
        sandbox
            .shell(&format!(
                "chmod 0 {path}; {prefix} ./nodepack render -o r --check"
            ))
            .exits(2)
            .says(&format!("cannot read {path}: Permission denied"));
    }
}

#[test]
fn diff_takes_a_path_that_is_not_utf8() {
    let script =
        r#"name=$(printf '\377.yaml'); cp profiles/p.yaml "$name"; nodepack diff "$name" profiles"#;
    host("").shell(script).ok().says("No change");
}

#[test]
fn a_deb_with_a_damaged_member_is_refused() {
    for (name, size, cause) in [
        ("/2000000000000", "0", "it has no data"),
        ("#1/999999999999", "0", "it has no data"),
        ("//", "9999999999", "it has no data"),
        ("data.tar.gz", "-1", "is damaged"),
    ] {
        let zero = 0;
        let header = format!("{name:<16}{zero:<12}{zero:<6}{zero:<6}100644  {size:<10}`\n");
        Sandbox::empty()
            .with("a.deb", format!("!<arch>\n{header}"))
            .run("diff a.deb a.deb")
            .exits(2)
            .says("a.deb")
            .says(cause);
    }
}
