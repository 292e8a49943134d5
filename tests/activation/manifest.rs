//! What a package's manifest and its digest say, and what they keep to themselves.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::package::Package;
use crate::{NODEPACK, suite};

const FACTS: &str = "/usr/share/kubelet-node/facts";
const CHANGED: &str = "changed while the version and revision did not";

/// Runs `nodepack build` in `folder`, and gives its warnings. All after a `--set` is its value.
fn build(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new(NODEPACK);
    command.current_dir(folder).arg("build");
    match arguments.split_once(" --set ") {
        Some((words, setting)) => command.args(words.split(' ')).args(["--set", setting]),
        None => command.args(arguments.split(' ')),
    };
    let output = command.output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");
    warnings
}

/// Gives one member of each entry of `packages/manifest.json` that is `host`'s.
fn listed(folder: &Path, host: &str, member: &str) -> Vec<String> {
    let text = fs::read(folder.join("packages/manifest.json")).unwrap();
    let ledger: Value = serde_json::from_slice(&text).unwrap();
    let entries = ledger["files"].as_array().unwrap().iter();
    let ours = entries.filter(|entry| entry["host"] == host);
    ours.map(|entry| entry[member].as_str().unwrap().to_owned())
        .collect()
}

fn with_profile() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = "files: {/etc/a: {content: a}}";
    let base = suite("base.yaml");
    let profile = format!("extends: {}\n{files}\nhosts: {{a: }}\n", base.display());
    fs::write(folder.path().join("p.yaml"), profile).unwrap();
    folder
}

#[test]
fn the_digest_covers_what_reaches_no_file() {
    for setting in [
        "package.activate=restart",
        "package.depends=[containerd]",
        "package.maintainer=Ann <ann@example.org>",
        "cgroupVersion=1",
        "files={/etc/a: {staged: true}}",
        "files={/etc/a: {restart: [a.service]}}",
    ] {
        let folder = with_profile();
        let folder = folder.path();
        build(folder, "p.yaml -o packages");
        let warnings = build(
            folder,
            &format!("p.yaml -o packages --format deb --set {setting}"),
        );
        assert!(warnings.contains(CHANGED), "{setting}: {warnings}");
        assert_eq!(listed(folder, "a", "format"), ["deb"], "{setting}");
    }
}

#[test]
fn the_digest_is_the_same_in_every_format_and_revision() {
    let folder = with_profile();
    let folder = folder.path();
    build(folder, "p.yaml -o packages --format tar,rpm,cloud-init");
    assert!(!build(folder, "p.yaml -o packages --format deb").contains(CHANGED));
    let mut digests = listed(folder, "a", "contentSha256");
    assert_eq!(digests.len(), 4);
    build(folder, "p.yaml -o packages --format deb --revision 2");
    digests.extend(listed(folder, "a", "contentSha256"));
    digests.dedup();
    assert_eq!(digests.len(), 1);
}

#[test]
fn a_released_folder_draws_a_warning_only_for_a_real_change() {
    let released = || {
        let folder = tempfile::tempdir().unwrap();
        let mut copy = Command::new("cp");
        copy.arg("-R")
            .arg(suite("../compat/fixtures/packaged/."))
            .arg(folder.path());
        assert!(copy.status().unwrap().success());
        folder
    };
    let only_deb = "--cache cache -o packages --format deb";
    let folder = released();
    assert!(!build(folder.path(), only_deb).contains(CHANGED));
    assert_eq!(listed(folder.path(), "web-1", "format").len(), 3);

    let folder = released();
    let changed = format!("{only_deb} --host web-1 --set package.activate=restart");
    assert!(build(folder.path(), &changed).contains(CHANGED));
    assert_eq!(listed(folder.path(), "web-1", "format"), ["deb"]);
}

#[test]
fn a_secret_reaches_no_manifest_and_its_digest_no_open_one() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        Package::build(folder.path(), 1, "").files[FACTS].mode,
        0o644
    );
    let secrets = [
        "kubelet: {staticPodURL: \"https://127.0.0.1/p?token=zq9SECRET\"}",
        "flags: {manifest-url: \"https://me:zq9SECRET@127.0.0.1/p\"}",
        "kubelet: {staticPodURL: \"https://127.0.0.1/p\", staticPodURLHeader: {X-Key: [zq9SECRET]}}",
        "files: {/etc/pin: {content: zq9SECRET, secret: true}}",
        "files: {/etc/pin: {content: zq9SECRET, mode: \"0600\"}}",
    ];
    for (index, settings) in secrets.into_iter().enumerate() {
        let package = Package::build(folder.path(), index + 2, settings);
        let facts = &package.files[FACTS];
        assert!(
            !String::from_utf8_lossy(&facts.content).contains("zq9"),
            "{settings}"
        );
        assert_eq!(facts.mode, 0o600, "{settings}");
    }
}

#[test]
fn a_first_boot_takes_the_steps_of_an_activation_in_their_order() {
    let folder = with_profile();
    let folder = folder.path();
    let whole_node = "extends: p.yaml
containerd: {version: \"2.1\"}
kernel: {modules: [overlay], sysctl: {vm.swappiness: 1}}
files: {/etc/a: {restart: [a.service]}}
";
    fs::write(
        folder.join("whole.yaml"),
        format!("{whole_node}hosts: {{a: }}\n"),
    )
    .unwrap();
    build(folder, "whole.yaml -o packages --format cloud-init");
    let name = &listed(folder, "a", "file")[0];
    let text = fs::read_to_string(folder.join("packages").join(name)).unwrap();
    let (_, commands) = text.split_once("runcmd:").unwrap();
    let words = commands.split(|c: char| c.is_whitespace() || "[],".contains(c));
    let units: Vec<&str> = words.filter(|word| word.ends_with(".service")).collect();
    let in_order = [
        "systemd-modules-load",
        "systemd-sysctl",
        "a",
        "containerd",
        "kubelet",
        "kubelet",
    ];
    assert_eq!(units, in_order.map(|unit| format!("{unit}.service")));
}
