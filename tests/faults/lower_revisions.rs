//! A revision that goes down reaches no node, whatever compares the two.

use crate::reports::profile;
use crate::sandbox::Sandbox;

const WARNING: &str = "so apt and dnf will not upgrade";

fn sides(old: &str, new: &str) -> Sandbox {
    Sandbox::empty()
        .with("old.yaml", profile(old))
        .with("new.yaml", profile(new))
}

#[test]
fn diff_and_build_warn_with_or_without_other_content() {
    for content in ["", "kubelet: {maxPods: 50}"] {
        let sandbox = sides(
            "package: {revision: 10}",
            &format!("package: {{revision: 9}}\n{content}"),
        );
        sandbox.run("build old.yaml --format deb -o out").ok();
        for old in ["old.yaml", "out"] {
            sandbox
                .run(&format!("diff {old} new.yaml"))
                .exits(1)
                .says(WARNING);
            sandbox
                .run(&format!("diff {old} new.yaml --strict"))
                .exits(3)
                .says(WARNING);
        }
        sandbox
            .run("build new.yaml --format deb -o out")
            .ok()
            .says("goes down from 10 to 9");
    }
}

#[test]
fn leaving_auto_may_go_down() {
    let sandbox = sides("package: {revision: auto}", "");
    sandbox
        .run("diff old.yaml new.yaml --strict")
        .exits(3)
        .says("no longer `auto`");
}

#[test]
fn a_revision_that_apt_and_dnf_will_take_draws_no_warning() {
    for (old, new) in [
        ("package: {revision: 9}", "package: {revision: 10}"),
        ("package: {revision: 9}", "package: {name: other}"),
        (
            "package: {revision: 9}",
            "package: {revision: auto}\nkubelet: {maxPods: 50}",
        ),
        (
            "package: {revision: auto}",
            "package: {revision: auto}\nkubelet: {maxPods: 50}",
        ),
    ] {
        sides(old, new)
            .run("diff old.yaml new.yaml --strict")
            .exits(1)
            .omits("warning");
    }
    let upgrade = sides("package: {revision: 9}", "");
    upgrade
        .run("diff old.yaml new.yaml --from 1.34.3 --to 1.34.4 --strict")
        .exits(1)
        .omits("warning");
}

#[test]
fn strict_counts_only_the_warnings_that_a_change_brings() {
    let warned = "package: {revision: auto}\nlabels: {blank: }";
    sides(warned, warned)
        .run("diff old.yaml new.yaml --strict")
        .ok();
    let sandbox = sides("package: {revision: auto}", warned);
    sandbox.run("diff old.yaml new.yaml").ok();
    sandbox
        .run("diff old.yaml new.yaml --strict")
        .exits(3)
        .says("blank-entry");
}
