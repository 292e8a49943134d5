//! The commands that need no profile.

use crate::sandbox::Sandbox;

#[test]
fn init_writes_a_clean_fleet_and_overwrites_nothing() {
    let sandbox = Sandbox::empty();
    sandbox
        .shell("nodepack init && nodepack check --strict && nodepack build")
        .ok()
        .says("Built 5 hosts");
    sandbox.write("profiles/workers.yaml", "mine");
    sandbox.run("init").exits(2).says("already exists");
    assert_eq!(sandbox.read("profiles/workers.yaml"), "mine");
}

#[test]
fn the_schema_follows_the_minor() {
    let sandbox = Sandbox::empty();
    assert!(
        sandbox
            .run("schema")
            .ok()
            .says("\"containerRuntimeEndpoint\"")
            .json()["$schema"]
            .is_string()
    );
    sandbox
        .run("schema --kubernetes-version 1.26")
        .ok()
        .omits("\"containerRuntimeEndpoint\"");
}

#[test]
fn rules_completions_and_manual_pages_are_at_hand() {
    let sandbox = Sandbox::empty();
    sandbox.run("rules open-api").ok().says("Fix: ");
    sandbox
        .run("rules open-apj")
        .exits(2)
        .says("did you mean `open-api`");
    sandbox
        .run("completions bash")
        .ok()
        .says("--kubernetes-version");
    sandbox.run("man pages").ok();
    assert!(sandbox.exists("pages/nodepack-build.1"));
    sandbox.run("frobnicate").exits(2);
}

#[test]
fn the_starter_and_the_examples_were_supported_when_they_were_written() {
    let starter = Sandbox::empty();
    starter.run("init").ok();
    for sandbox in [starter, Sandbox::examples()] {
        let check = |day: &str| sandbox.shell(&format!("NODEPACK_TODAY={day} nodepack check"));
        check("2026-12-25").ok().omits("end-of-life");
        check("2031-01-01").ok().says("note[end-of-life]");
    }
}
