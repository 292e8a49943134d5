//! A host's own `extends`, refinements, the tags, and selecting and listing hosts.

use serde_json::json;

use crate::host::{BASE, CONFIG, holds, host, lacks};
use crate::sandbox::Sandbox;

const FLEET: &str = r#"
taints: ["all:NoSchedule"]
vars: {net: 192.0.2}
hosts:
  gpu-08: {extends: late.yaml, taints: !append "own:NoSchedule"}
  gpu-[07:09]:
    extends: [gpu.yaml]
    nodeIP: !template "{{ vars.net }}.{{ index + 100 }}"
    kubelet: {maxPods: !template "{{ index * 10 }}"}
  web-[a:b]: {version: 1.33.1, arch: aarch64, labels: {slot: !template "{{ host }}-{{ index }}"}}
"#;

fn fleet() -> Sandbox {
    Sandbox::profile(format!("{BASE}{FLEET}"))
        .with(
            "profiles/gpu.yaml",
            "labels: {pool: gpu}\ntaints: !append ['gpu:NoSchedule']\nkubelet: {maxPods: 5}",
        )
        .with(
            "profiles/late.yaml",
            "extends: gpu.yaml\nkubelet: {maxPods: 33}",
        )
}

fn names(sandbox: &Sandbox, options: &str) -> String {
    let listing = sandbox
        .run(&format!("hosts --output-format json {options}"))
        .ok()
        .json();
    let hosts = listing["hosts"].as_array().unwrap().iter();
    Vec::from_iter(hosts.map(|host| host["name"].as_str().unwrap())).join(" ")
}

#[test]
fn each_layer_of_a_refined_host_lies_above_the_last_and_counts_once() {
    let sandbox = fleet();
    sandbox.is_clean("");
    sandbox.run("render").ok();
    let config = |host: &str| sandbox.read(&format!("out/rendered/{host}/{CONFIG}"));
    let taints = |host: &str| {
        let config = config(host);
        let keys = config.lines().filter_map(|line| line.split_once("key: "));
        Vec::from_iter(keys.map(|(_, key)| key)).join(" ")
    };
    holds(&config("gpu-07"), &["maxPods: 70"]);
    holds(&config("gpu-08"), &["maxPods: 33"]);
    assert_eq!(
        ["web-a", "gpu-07", "gpu-08"].map(taints),
        ["all", "all gpu", "all gpu own"]
    );
    sandbox
        .run("explain gpu-08 nodeIP")
        .ok()
        .says("192.0.2.108");
    sandbox.run("explain gpu-08 taints").ok().omits("overr");
    sandbox.run("explain web-b labels").ok().says("web-b-b");
}

#[test]
fn only_a_single_name_of_the_same_profile_refines() {
    let other = fleet().with("profiles/q.yaml", format!("{BASE}hosts: {{gpu-07: }}"));
    other.finds("", "duplicate-host", "`gpu-07`");
    let ranges = Sandbox::profile(format!("{BASE}hosts: {{'n[1:3]': , 'n[3:3]': }}"));
    ranges.finds("", "duplicate-host", "`n3`");
}

#[test]
fn a_template_sees_the_vars_of_every_layer_and_of_the_command_line() {
    let sandbox = host(
        "vars: {a: 1, b: !template '{{ vars.a + vars.late }}', c: !template '{{ vars.b * 2 }}', late: 2}\n\
         kubelet: {maxPods: !template '{{ vars.c }}', failSwapOn: !template '{{ vars.a > 5 }}'}\n\
         x-unused: !template '{{ nothing }}'",
    );
    holds(
        &sandbox.rendered("", CONFIG),
        &["maxPods: 6", "failSwapOn: false"],
    );
    holds(
        &sandbox.rendered("--set vars.a=10", CONFIG),
        &["maxPods: 24", "failSwapOn: true"],
    );
    let tagged = sandbox.rendered(
        "--set 'kubelet.providerID=!template x://{{ host }}'",
        CONFIG,
    );
    holds(&tagged, &["x://a"]);
    lacks(&tagged, &["{{"]);
}

#[test]
fn a_misused_tag_is_refused_with_the_cause() {
    for (settings, cause) in [
        (
            "nodeIP: !template '{{ index }}'",
            "no `index`, since its name is from no range",
        ),
        (
            "nodeIP: !template '{{ vars.ip }}'",
            "uses `vars.ip`, which is undefined",
        ),
        ("nodeIP: !template '{{ 1 +'", "the template of nodeIP fails"),
        ("nodeIP: !template '192.0.2.{{ 300 }}'", "`192.0.2.300`"),
        ("nodeIP: !tempalte x", "did you mean `!template`"),
        ("nodeIP: !template [a]", "takes one text"),
        ("labels: !append {a: b}", "maps merge without it"),
        ("labels: {!template a: b}", "not on a key"),
        ("extends: !append [a.yaml]", "takes no tag"),
        (
            "package: {depends: !append [runc]}",
            "would replace its default",
        ),
        (
            "kubelet: {enforceNodeAllocatable: !append [pods]}",
            "its default: [pods]",
        ),
        (
            "vars: {a: !template '{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}'}",
            "input-limit",
        ),
    ] {
        host(settings)
            .run("check")
            .exits(1)
            .says(cause)
            .says("1 error");
    }
    let many = "!template a, ".repeat(1001);
    host(&format!("vars: {{a: [{many}]}}")).finds("", "input-limit", "limit of 1000 values");
    let secret = host("vars: {password: !template 'hunter2{{ hunter2 }}'}");
    secret.run("check").exits(1).omits("hunter2");
}

#[test]
fn select_goes_by_any_key() {
    let sandbox = fleet();
    for (options, expected) in [
        ("--select labels.pool=gpu", "gpu-07 gpu-08 gpu-09"),
        ("--select labels.pool!=gpu", "web-a web-b"),
        ("--select labels.pool=", "web-a web-b"),
        ("--select arch=amd64 --host *8", "gpu-08"),
        ("--select arch=arm64", "web-a web-b"),
        (
            "--select version=1.33 --kubernetes-version 1.34",
            "web-a web-b",
        ),
        ("--select nodeIP=192.0.2.109", "gpu-09"),
        ("--select labels.slot=*-a", "web-a"),
        ("--select taints=own:NoSchedule", "gpu-08"),
        ("--select extends=late.yaml", "gpu-08"),
        (
            "--select kubelet.maxPods=70 --select kubelet.maxPods=90",
            "gpu-07 gpu-09",
        ),
        (
            "--select labels.pool=gpu --select kubelet.maxPods=33",
            "gpu-08",
        ),
        (
            "--select reserved.enforce=no --select nodeName=web-b",
            "web-b",
        ),
    ] {
        assert_eq!(names(&sandbox, options), expected, "{options}");
    }
    sandbox
        .run("check --select labels.pool=cpu")
        .exits(1)
        .says("the values of labels.pool are gpu");
    sandbox
        .run("check --select lables.pool=gpu")
        .exits(2)
        .says("did you mean `labels`");
    sandbox
        .run("check --select labels=gpu")
        .exits(2)
        .says("is a map");
    sandbox
        .run("check --select gpu")
        .exits(2)
        .says("is not KEY=VALUE");
}

#[test]
fn select_leaves_the_output_of_other_hosts_alone() {
    let sandbox = fleet();
    for command in ["render", "build --format deb"] {
        sandbox.run(command).ok();
        let all = sandbox.tree("out");
        sandbox
            .run(&format!("{command} --select arch=arm64"))
            .ok()
            .says(" 2 hosts");
        assert!(sandbox.tree("out") == all, "{command}");
    }
    let changed = "diff out/rendered profiles --set kubelet.podPidsLimit=500 --output-format json";
    let run = sandbox
        .run(&format!("{changed} --select arch=arm64"))
        .exits(1);
    assert_eq!(run.json()["groups"][0]["hosts"], json!(["web-a", "web-b"]));
    sandbox
        .run("diff out/rendered out/packages --select arch=arm64")
        .exits(2)
        .says("neither side");
}

#[test]
fn hosts_are_listed_for_programs_and_for_ansible() {
    let sandbox = fleet();
    let expected = json!({
        "name": "gpu-07", "cluster": "kubernetes", "version": "1.34.3", "arch": "amd64",
        "nodeIP": "192.0.2.107", "labels": {"pool": "gpu"}, "package": "kubelet-node-gpu-07",
    });
    let listing = sandbox
        .run("hosts --host gpu-07 --output-format json")
        .ok()
        .json();
    assert_eq!(listing, json!({"hosts": [expected]}));

    let inventory = sandbox.run("hosts --output-format ansible").ok().json();
    let nodes = &inventory["all"]["children"]["nodes"];
    assert_eq!(
        nodes["hosts"]["gpu-07"],
        json!({"ansible_host": "192.0.2.107", "nodepack": expected})
    );
    assert_eq!(
        nodes["children"]["profile_late"],
        json!({"hosts": {"gpu-08": null}})
    );
    assert_eq!(
        nodes["children"]["minor_1_33"]["hosts"],
        json!({"web-a": null, "web-b": null})
    );
    for (ssh, port) in [
        ("ops@gate.example.org", json!(null)),
        ("ssh://ops@gate.example.org:2222", json!(2222)),
    ] {
        let inventory = sandbox
            .run(&format!("hosts --output-format ansible --set ssh={ssh}"))
            .ok()
            .json();
        let host = &inventory["all"]["children"]["nodes"]["hosts"]["gpu-07"];
        let found = json!([
            host["ansible_user"],
            host["ansible_host"],
            host["ansible_port"]
        ]);
        assert_eq!(found, json!(["ops", "gate.example.org", port]));
    }

    let faulty = sandbox.run("hosts --set vars.net=x").exits(1);
    assert_eq!(faulty.stdout, "");
}
