//! `check` and `explain`.

use serde_json::json;

use crate::host::{BASE, CONFIG, fleet, holds, host};
use crate::sandbox::Sandbox;

#[test]
fn every_output_format_places_a_finding() {
    let sandbox = host("kubelet: {maxPods: -1}");
    assert_eq!(
        sandbox
            .run("check")
            .exits(1)
            .says("profiles/p.yaml:3:20")
            .stderr,
        ""
    );
    let finding = sandbox.finds("", "out-of-range", "maxPods");
    let shown = ["severity", "file", "line", "column", "hosts"].map(|key| &finding[key]);
    assert_eq!(
        json!(shown),
        json!(["error", "profiles/p.yaml", 3, 20, ["a"]])
    );
    let sarif = sandbox.run("check --output-format sarif").exits(1).json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        3
    );
    sandbox
        .run("check --output-format github")
        .exits(1)
        .says("::error file=profiles/p.yaml,line=3,col=20,");
    host("")
        .run("check --set arch=vax --output-format github")
        .exits(1)
        .says("::error title=bad-value::");
}

#[test]
fn render_and_build_write_nothing_on_an_error() {
    let sandbox = fleet("{a: , b: {kubelet: {maxPods: -1}}}");
    for command in ["render", "build"] {
        assert_eq!(sandbox.run(command).exits(1).says("maxPods").stdout, "");
    }
    assert!(!sandbox.exists("out"));
}

#[test]
fn a_warning_fails_only_strictly_and_can_be_waived() {
    let sandbox = host("kubelet: {readOnlyPort: 10255}");
    sandbox.run("check").ok().says("warning[read-only-port]");
    sandbox.run("check --strict").exits(1);
    sandbox.is_clean("--strict --set allow.read-only-port=metrics");
    assert_eq!(
        host("allow: {open-api: reason}").finds("", "unused-waiver", "open-api")["severity"],
        "note"
    );
    host("allow: {open-apj: reason}").finds("", "bad-waiver", "open-apj");
    host("allow: {unknown-key: reason}").finds("", "bad-waiver", "cannot be waived");
    host("allow: {open-api: ''}").finds("", "bad-value", "allow.open-api");
}

#[test]
fn hosts_are_judged_against_their_own_cluster() {
    let finding = fleet("{a: {nodeIP: 192.0.2.1}, b: {nodeIP: 192.0.2.1}}").finds(
        "",
        "duplicate-node-ip",
        "192.0.2.1",
    );
    assert_eq!(finding["hosts"], json!(["a", "b"]));
    fleet("{a: {nodeIP: 192.0.2.1}, b: {nodeIP: 192.0.2.1, cluster: {name: other}}}").is_clean("");
    fleet("{a: {podCIDR: 10.1.0.0/16}, b: {podCIDR: 10.1.2.0/24}}").finds(
        "",
        "pod-cidr-overlap",
        "10.1.2.0/24",
    );
    fleet("{a: {nodeName: b}, b: }").finds("", "duplicate-node-name", "b");
    host("podCIDR: 10.1.0.0/28").finds("", "pod-cidr-too-small", "maxPods");
    host("").finds(
        "--set cluster.dns=192.0.2.53",
        "dns-outside-services",
        "192.0.2.53",
    );
    host("").finds("--set cluster.version=1.33.0", "version-skew", "1.33");
}

#[test]
fn the_hardened_example_passes_the_cis_checks() {
    Sandbox::examples().is_clean("profiles/hardened --cis --strict");
    host("").run("check --cis --strict").exits(1).says("cis-");
}

#[test]
fn presets_follow_the_machine_and_explicit_values_win() {
    for (preset, cpu, memory) in [
        ("eks", "230m", "1465Mi"),
        ("gke", "230m", "12165Mi"),
        ("aks", "740m", "2250Mi"),
    ] {
        let sandbox = host(&format!(
            "machine: {{cpu: 64, memory: 256Gi, disk: 100Gi}}\nreserved: {{preset: {preset}}}"
        ));
        holds(
            &sandbox.rendered("", CONFIG),
            &[&format!("cpu: {cpu}\n"), &format!("memory: {memory}\n")],
        );
        holds(
            &sandbox.rendered("--set reserved.kube.memory=3Gi", CONFIG),
            &[cpu, "memory: 3Gi"],
        );
    }
    let aks = host("machine: {cpu: 8, memory: 64Gi}\nreserved: {preset: aks}");
    holds(
        &aks.rendered("--set kubelet.maxPods=30", CONFIG),
        &["memory: 650Mi"],
    );
    host("reserved: {preset: gke}").finds("", "missing-setting", "machine.");
    host("machine: {cpu: 1}\nreserved: {kube: {cpu: 2}}").finds("", "over-reserved", "cpu");
}

/// The figures are those of a 1.34 node in a virtual machine.
#[test]
fn allocatable_equals_a_real_nodes() {
    let sandbox = host(
        "machine: {cpu: 2, memory: 4021996Ki, disk: 8154588Ki}
reserved: {kube: {cpu: 1024m, memory: 1024Mi}, system: {cpu: 256m, memory: 256Mi}}",
    );
    assert_eq!(
        sandbox.run("explain a --output-format json").ok().json()["allocatable"],
        json!({"cpuMillis": 720, "memoryBytes": 2_608_876_u64 * 1024, "ephemeralStorageBytes": 7_515_268_289_u64})
    );
    sandbox
        .run("explain a allocatable")
        .ok()
        .says("720m")
        .says("2.49Gi")
        .says("7Gi");
}

#[test]
fn explain_traces_a_value_through_the_layers() {
    let sandbox = Sandbox::profile(format!(
        "{BASE}kubelet: {{maxPods: 50}}\nhosts:\n  a: {{kubelet: {{maxPods: 40}}}}"
    ));
    let setting = &sandbox
        .run("explain a kubelet.maxPods --output-format json")
        .ok()
        .json()["settings"][0];
    assert_eq!(json!([setting["value"], setting["line"]]), json!([40, 5]));
    assert_eq!(
        setting["overrode"],
        json!([{"value": "50", "file": "profiles/p.yaml", "line": 3}])
    );
    sandbox
        .run("explain a maxPods --set kubelet.maxPods=30")
        .ok()
        .says("command line")
        .says("overrode 40");
    sandbox
        .run("explain a healthzPort")
        .ok()
        .says("10248")
        .says("default in 1.34");
    sandbox
        .run("explain a maxPod")
        .exits(1)
        .says("did you mean `maxPods`");
    sandbox.run("explain b").exits(1).says("matches no host");
    host("vars: {x: it's}")
        .run("explain a vars")
        .ok()
        .says("it's");
}

#[test]
fn explain_knows_the_profiles_defaults() {
    let sandbox = host("");
    for (key, value) in [
        ("arch", "amd64"),
        ("paths.kubelet", "/usr/bin/kubelet"),
        ("criEndpoint", "containerd.sock"),
    ] {
        sandbox
            .run(&format!("explain a {key}"))
            .ok()
            .says(value)
            .says("nodepack's default");
    }
    sandbox.run("explain a").ok().omits("<hidden>").omits("[].");
}

#[test]
fn dockers_sockets_are_no_cri_endpoint() {
    host("criEndpoint: unix:///var/run/dockershim.sock").finds(
        "",
        "docker-endpoint",
        "no dockershim",
    );
    host("criEndpoint: unix:///var/run/cri-dockerd.sock").is_clean("");
}
