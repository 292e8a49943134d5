//! `package.revision: auto`, and `build --previous`.

use std::fs;

use crate::host::BASE;
use crate::sandbox::{Sandbox, repository};

fn write(sandbox: &Sandbox, revision: &str, hosts: &str) {
    let package = format!("package: {{revision: {revision}, formats: [deb]}}");
    sandbox.write(
        "profiles/p.yaml",
        format!("{BASE}{package}\nhosts: {{{hosts}}}\n"),
    );
}

fn fleet(revision: &str, hosts: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    write(&sandbox, revision, hosts);
    sandbox
}

/// Builds, and spells each package of the folder as `HOST VERSION-REVISION`.
#[track_caller]
fn build(sandbox: &Sandbox, folder: &str, options: &str) -> Vec<String> {
    sandbox
        .run(&format!("build -o {folder} {options}"))
        .ok()
        .omits("warning");
    let manifest: serde_json::Value =
        serde_json::from_str(&sandbox.read(&format!("{folder}/manifest.json"))).unwrap();
    let spell = |file: &serde_json::Value| {
        format!("{} {}-{}", file["host"], file["version"], file["revision"]).replace('"', "")
    };
    manifest["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(spell)
        .collect()
}

#[test]
fn only_a_host_whose_content_changed_gets_a_new_revision() {
    let sandbox = fleet("auto", "a: , b: ");
    assert_eq!(build(&sandbox, "out", ""), ["a 1.34.3-1", "b 1.34.3-1"]);
    let first = sandbox.tree("out");
    build(&sandbox, "out", "");
    assert!(sandbox.tree("out") == first);

    write(
        &sandbox,
        "auto",
        "a: {kubelet: {maxPods: 9}}, b: {vars: {unused: 1}}, c: ",
    );
    assert_eq!(
        build(&sandbox, "out", ""),
        ["a 1.34.3-2", "b 1.34.3-1", "c 1.34.3-1"]
    );
    let unchanged = "kubelet-node-b_1.34.3-1_amd64.deb";
    assert!(sandbox.tree("out")[unchanged] == first[unchanged]);
    sandbox.run("diff out profiles").ok();

    write(
        &sandbox,
        "auto",
        "a: {version: 1.34.4}, b: {package: {activate: restart}}",
    );
    assert_eq!(build(&sandbox, "out", ""), ["a 1.34.4-1", "b 1.34.3-2"]);
}

#[test]
fn an_automatic_revision_gives_the_bytes_of_that_number() {
    let sandbox = fleet("auto", "a: ");
    let options = "--format tar,deb,rpm,cloud-init";
    build(&sandbox, "out", options);
    write(&sandbox, "auto", "a: {kubelet: {maxPods: 9}}");
    build(&sandbox, "out", options);
    build(&sandbox, "fixed", &format!("{options} --revision 2"));
    assert!(sandbox.tree("out") == sandbox.tree("fixed"));
    assert_eq!(build(&sandbox, "out", "--format rpm"), ["a 1.34.3-2"; 4]);
}

#[test]
fn a_fresh_runner_gets_the_same_result_from_the_manifest_alone() {
    let sandbox = fleet("7", "a: , b: ");
    build(&sandbox, "out", "");
    fs::copy(
        sandbox.path("out/manifest.json"),
        sandbox.path("published.json"),
    )
    .unwrap();
    write(&sandbox, "auto", "a: {kubelet: {maxPods: 8}}, b: ");
    build(&sandbox, "desk", "--previous out");
    write(&sandbox, "auto", "a: {kubelet: {maxPods: 9}}, b: ");
    for (folder, options) in [
        ("desk", "--previous out"),
        ("fresh", "--previous published.json"),
        ("out", ""),
    ] {
        assert_eq!(
            build(&sandbox, folder, options),
            ["a 1.34.3-8", "b 1.34.3-7"]
        );
        assert!(sandbox.tree(folder) == sandbox.tree("desk"), "{folder}");
    }
}

#[test]
fn a_revision_is_not_used_again_after_its_package_has_left_the_manifest() {
    let sandbox = fleet("3", "a: , b: , c: ");
    build(&sandbox, "one", "");
    write(&sandbox, "auto", "a: {version: 1.34.4}, b: ");
    assert_eq!(
        build(&sandbox, "two", "--previous one --host a"),
        ["a 1.34.4-1"]
    );
    // A build without `--previous` keeps what the folder remembers.
    build(&sandbox, "two", "--host a");
    write(
        &sandbox,
        "auto",
        "a: {kubelet: {maxPods: 9}}, b: , c: {kubelet: {maxPods: 9}}",
    );
    assert_eq!(
        build(&sandbox, "three", "--previous two"),
        ["a 1.34.3-4", "b 1.34.3-3", "c 1.34.3-4"]
    );
}

#[test]
fn other_content_under_a_published_revision_fails_the_build() {
    let sandbox = fleet("2", "a: , b: ");
    build(&sandbox, "published", "");
    build(&sandbox, "same", "--previous published");
    for revision in ["2", "1"] {
        write(
            &sandbox,
            revision,
            "a: {kubelet: {maxPods: 9}}, b: {package: {revision: 2}}",
        );
        let run = sandbox.run("build --previous published").exits(1);
        run.says("error[revision-reused]")
            .says("= host: a\n")
            .says("set package.revision to 3");
        assert!(!sandbox.exists("out"));
    }
    assert_eq!(
        build(&sandbox, "next", "--previous published --revision auto"),
        ["a 1.34.3-3", "b 1.34.3-2"]
    );
}

#[test]
fn binaries_are_content_whether_shared_or_embedded() {
    let hosts = |embeds| {
        format!(
            "a: {{binaries: {{kubectl: {{file: kubectl}}}}, package: {{embedBinaries: {embeds}}}}}"
        )
    };
    let shared = fleet("auto", &hosts(false)).with("profiles/kubectl", "#!/bin/sh\n");
    let embedded = fleet("auto", &hosts(true)).with("profiles/kubectl", "#!/bin/sh\n");
    for sandbox in [&shared, &embedded] {
        let first = build(sandbox, "published", "--format deb,cloud-init");
        assert_eq!(
            build(
                sandbox,
                "same",
                "--previous published --format deb,cloud-init"
            ),
            first
        );
        assert_eq!(
            build(sandbox, "boot", "--previous published --format cloud-init"),
            ["a 1.34.3-1"]
        );
        sandbox.write("profiles/kubectl", "#!/bin/sh\ntrue\n");
    }
    shared
        .run("build --previous published")
        .exits(1)
        .says("was published with other content");
    assert_eq!(
        build(&embedded, "out", "--previous published"),
        ["a 1.34.3-2"]
    );
}

#[test]
fn a_previous_manifest_that_cannot_be_read_stops_the_build() {
    let sandbox = fleet("auto", "a: ").with("page.html", "<html>404</html>");
    sandbox.run("render -o rendered").ok();
    for previous in ["lost", "profiles", "page.html", "rendered/.nodepack.json"] {
        let run = sandbox
            .run(&format!("build --previous {previous}"))
            .exits(2);
        run.says("cannot read the previous revisions");
        assert!(!sandbox.exists("out"));
    }
}

/// Its packages had other scripts, so even the same profiles give other content.
#[test]
fn revisions_go_on_from_a_manifest_of_the_first_release() {
    let sandbox = fleet("auto", "edge-1: {arch: arm64}, new-1: ");
    let released = repository("tests/compat/fixtures/packaged/packages/manifest.json");
    sandbox.write("released.json", fs::read(released).unwrap());
    let built = build(&sandbox, "out", "--previous released.json");
    assert_eq!(built, ["edge-1 1.34.3-4", "new-1 1.34.3-1"]);
    let run = sandbox.run("build --previous released.json --revision 3");
    run.exits(1).says("by an earlier nodepack");
}

#[test]
fn automatic_revisions_equal_their_own_packages_without_a_warning() {
    let sandbox = fleet("auto", "a: ");
    build(&sandbox, "out", "");
    for sides in ["profiles out", "out profiles"] {
        sandbox.run(&format!("diff {sides} --strict")).ok();
    }
}
