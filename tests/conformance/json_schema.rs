//! A real JSON Schema validator judges profiles by `nodepack schema`, and the GitLab job by GitLab's schema.

use crate::support::{Shell, Work, documented};

fn validate(version: &str, files: &str) -> String {
    format!(
        "nodepack schema --kubernetes-version {version} >schema.json\ncheck-jsonschema --schemafile schema.json {files}"
    )
}

#[test]
fn accepts_the_examples_and_the_starter_fleet() {
    let work = Work::new();
    work.run("nodepack init");
    work.run(&validate(
        "1.34",
        r#"profiles/*.yaml "$CHECKOUT"/profiles/*/*.yaml"#,
    ));
    work.run("check-jsonschema --check-metaschema schema.json");
}

#[test]
fn refuses_a_misspelt_kubelet_field() {
    for profile in [
        "kubelet: {maxPod: 60}",
        "hosts: {node: {kubelet: {maxPod: 60}}}",
    ] {
        Work::with_profile(profile)
            .refuses(&validate("1.34", "profiles/*"), "'maxPod' was unexpected");
    }
}

/// An editor that has been told of the tags hands the validator the values without them.
#[test]
fn accepts_inventories_a_hosts_extends_and_templates() {
    let work = Work::with_profile(
        "inventory: [hosts.csv, {ansible: a.json, groups: {gpu: [gpu.yaml]}, keys: {nodeIP: ansible_host}}]
package: {revision: auto}
hosts:
  a:
    extends: [gpu.yaml]
    arch: '{{ vars.arch }}'
    kubelet: {maxPods: '{{ index }}', failSwapOn: '{{ vars.swap }}', syncFrequency: '{{ index }}s'}",
    );
    work.run(&validate("1.34", "profiles/*"));
    for profile in [
        "arch: sparc",
        "kubelet: {maxPods: many}",
        "inventory: {ansibel: a.json}",
    ] {
        Work::with_profile(profile)
            .refuses(&validate("1.34", "profiles/*"), "Schema validation errors");
    }
}

#[test]
fn knows_the_fields_of_one_minor() {
    let work = Work::with_profile("kubelet: {failCgroupV1: true}");
    work.run(&validate("1.31", "profiles/*"));
    work.refuses(
        &validate("1.30", "profiles/*"),
        "'failCgroupV1' was unexpected",
    );
}

#[test]
fn accepts_the_documented_gitlab_jobs() {
    let work = Work::new();
    work.write("gitlab-ci.yml", &documented("ci.md", "GitLab"));
    work.run("check-jsonschema --builtin-schema vendor.gitlab-ci gitlab-ci.yml");
}
