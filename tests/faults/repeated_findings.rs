//! One fault was reported once for each version that has it.

use serde_json::{Value, json};

use crate::reports::config;
use crate::sandbox::Sandbox;

const HOSTS: &str = "hosts: {a: {version: 1.36.0}, b: {version: 1.30.1}, c: {version: 1.34.3}}";

fn fleet(settings: &str) -> Sandbox {
    Sandbox::profile(format!("join: none\n{settings}\n{HOSTS}\n"))
}

fn of_rule(findings: &[Value], rule: &str) -> Vec<Value> {
    let found = findings.iter().filter(|finding| finding["rule"] == rule);
    found.cloned().collect()
}

#[test]
fn a_fault_that_every_version_has_is_one_finding() {
    let stray = r#"files: {/etc/systemd/system/kubelet.service.d/20-a.conf: {content: "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet x\n"}}"#;
    for (settings, rule) in [
        ("kubelet: {maxPods: -1}", "out-of-range"),
        ("kubelet: {maxPod: 1}", "unknown-field"),
        ("kubelet: {syncFrequency: 1d}", "bad-duration"),
        ("kubelet: {featureGates: {Nope: true}}", "unknown-gate"),
        ("flags: {nope: 1}", "unknown-flag"),
        ("flags: {network-plugin: cni}", "removed-flag"),
        ("delivery: dynamic", "unsupported-delivery"),
        (stray, "stray-argument"),
        ("", "cis-pod-pids-limit"),
    ] {
        let found = of_rule(&fleet(settings).findings("check --cis"), rule);
        assert_eq!(found.len(), 1, "{found:#?}");
        assert_eq!(found[0]["hosts"], json!(["a", "b", "c"]));
        let message = found[0]["message"].as_str().unwrap();
        assert!(message.ends_with("kubelet 1.30, 1.34, 1.36)"), "{message}");
        assert_eq!(message.matches("1.36").count(), 1, "{message}");
    }
}

#[test]
fn a_finding_names_only_the_hosts_and_versions_that_have_the_fault() {
    let findings = fleet("flags: {pod-infra-container-image: a}").findings("check");
    let removed = of_rule(&findings, "removed-flag");
    assert_eq!(removed[0]["hosts"], json!(["a"]));
    let message = removed[0]["message"].as_str().unwrap();
    assert!(message.starts_with("kubelet 1.36 has no flag"), "{message}");
    let deprecated = of_rule(&findings, "deprecated-flag");
    assert_eq!(deprecated[0]["hosts"], json!(["b", "c"]));
}

#[test]
fn lint_reports_a_document_for_several_versions_once() {
    let deployment = |version: &str| {
        format!(
            "apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineDeployment\nmetadata: {{name: v{version}}}\n\
             spec: {{template: {{spec: {{version: v{version}, bootstrap: {{configRef: {{kind: KubeadmConfigTemplate, name: t}}}}}}}}}}\n---\n"
        )
    };
    let template = "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfigTemplate\nmetadata: {name: t}\n\
         spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {nope: a}}}}}}\n";
    let text = deployment("1.33.1") + &deployment("1.34.1") + template;
    let findings = Sandbox::empty()
        .with("c.yaml", text)
        .findings("lint c.yaml");
    let found = of_rule(&findings, "unknown-flag");
    assert_eq!(found.len(), 1, "{findings:#?}");
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.ends_with("(kubelet 1.33, 1.34)"), "{message}");
}

#[test]
fn lint_asks_once_for_the_version_that_several_nodes_lack() {
    let sandbox = Sandbox::empty()
        .with("d/a.yaml", config(""))
        .with("d/b.yaml", config(""));
    let findings = sandbox.findings("lint d");
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0]["hosts"], json!(["d/a.yaml", "d/b.yaml"]));
}
