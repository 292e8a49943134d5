//! kubeadm's file in `lint`, `check`, `import` and `diff`.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::Value;

use crate::kubeadm_verdicts::{self, Case, MINORS};
use crate::sandbox::{Run, Sandbox};
use crate::{TOKEN, config};

const DISCOVERY: &str = "discovery: {file: {kubeConfigPath: /etc/kubernetes/discovery.conf}}";
const CLUSTER: &str =
    "cluster: {serviceCIDR: 10.96.0.0/12, server: 'https://api.example.org:6443'}";
const RENDERED: &str = "tree/a/etc/kubernetes/kubeadm-config.yaml";

fn document(kind: &str, body: &str) -> String {
    format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: {kind}Configuration\n{body}\n")
}

fn with_file(documents: &[String]) -> Sandbox {
    Sandbox::empty().with("kubeadm.yaml", documents.join("---\n"))
}

fn lint(documents: &[String]) -> Run {
    with_file(documents).run("lint kubeadm.yaml --kubernetes-version 1.34 --strict")
}

/// A host whose own keys start on line 4.
fn host(version: &str, keys: &str) -> Sandbox {
    Sandbox::profile(format!(
        "version: {version}\ncgroupVersion: 1\n{CLUSTER}\n{keys}\nhosts: {{a: }}\n"
    ))
}

fn check(keys: &str) -> Run {
    host("1.34.3", keys).run("check --strict")
}

/// Imports the file, and proves that the profile is sound and gives the kubelet the same settings.
#[track_caller]
fn imported(sandbox: &Sandbox) -> String {
    let options = "--kubernetes-version 1.34.3";
    sandbox
        .run(&format!("import kubeadm.yaml --host a {options}"))
        .ok();
    sandbox.run("check").ok();
    sandbox
        .run(&format!("diff kubeadm.yaml profiles {options}"))
        .ok();
    sandbox.read("profiles/a.yaml")
}

fn disagreement(case: &Case, minor: u32) -> Option<String> {
    let sandbox = Sandbox::empty().with("kubeadm.yaml", case.file(minor));
    let findings = sandbox.findings(&format!("lint kubeadm.yaml --kubernetes-version 1.{minor}"));
    let has = |severity: &str| {
        findings
            .iter()
            .any(|finding| finding["severity"] == severity)
    };
    let agrees = match case.verdict(minor) {
        'E' | 'L' => has("error"),
        'w' => has("warning") && !has("error"),
        _ => !has("error"),
    };
    let messages: Vec<&Value> = findings.iter().map(|finding| &finding["message"]).collect();
    (!agrees).then(|| {
        format!(
            "1.{minor} says {} of {}: {messages:?}",
            case.verdict(minor),
            case.text
        )
    })
}

/// One minor of each API version, and those on either side of a change of verdict.
fn telling_minors(case: &Case) -> BTreeSet<u32> {
    let changes = MINORS
        .windows(2)
        .filter(|pair| case.verdict(pair[0]) != case.verdict(pair[1]));
    changes.flatten().copied().chain([17, 25, 34]).collect()
}

#[test]
fn lint_agrees_with_the_real_kubeadms() {
    let cases = kubeadm_verdicts::cases();
    assert!(cases.len() > 100);
    let pairs: Vec<_> = cases
        .iter()
        .flat_map(|case| {
            telling_minors(case)
                .into_iter()
                .map(move |minor| (case, minor))
        })
        .collect();
    let faults: Vec<String> = pairs
        .par_iter()
        .filter_map(|(case, minor)| disagreement(case, *minor))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn says_where_a_misplaced_field_belongs() {
    lint(&[document("Init", "podSubnet: 10.244.0.0/16")])
        .exits(1)
        .says("it belongs in ClusterConfiguration, as `networking.podSubnet`");
    lint(&[document("Cluster", "maxPods: 5")])
        .exits(1)
        .says("it belongs in KubeletConfiguration");
    lint(&[document(
        "Cluster",
        "apiServer: {timeoutForControlPlane: 4m}",
    )])
    .exits(1)
    .says("v1beta3 has it");
}

#[test]
fn a_sound_file_passes_without_a_kubelet_document() {
    let registration = "nodeRegistration: {name: Cp-1, criSocket: /run/crio/crio.sock, taints: [{key: a, effect: NoSchedule}]}";
    lint(&[document("Init", registration)])
        .ok()
        .says("no findings");
    lint(&[document(
        "Cluster",
        "networking: {podSubnet: 10.244.0.0/16}",
    )])
    .ok()
    .says("no findings");
}

#[test]
fn a_space_in_an_extra_argument_splits_it() {
    let arguments =
        "nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: 'a=b, c=d'}]}";
    lint(&[document("Init", arguments)])
        .exits(1)
        .says("stray-argument");
}

#[test]
fn judges_the_flags_of_both_commands_in_one_file() {
    let removed = "nodeRegistration: {kubeletExtraArgs: [{name: network-plugin, value: cni}]}";
    lint(&[
        document("Init", "nodeRegistration: {name: a}"),
        document("Join", &format!("{DISCOVERY}\n{removed}")),
    ])
    .exits(1)
    .says("removed in 1.24");
}

#[test]
fn holds_the_kubelets_document_against_the_clusters() {
    let cluster = document(
        "Cluster",
        "networking: {serviceSubnet: 10.32.0.0/16, dnsDomain: k8s.example}",
    );
    for (body, rule) in [
        ("clusterDNS: [10.96.0.10]", "dns-outside-services"),
        ("clusterDNS: [10.32.0.53]", "kubeadm-mismatch"),
        ("clusterDomain: cluster.local", "kubeadm-mismatch"),
        ("rotateCertificates: false", "kubeadm-setting-ignored"),
        ("staticPodPath: /srv/pods", "kubeadm-static-pod-path"),
    ] {
        lint(&[cluster.clone(), config(body)]).exits(1).says(rule);
    }
    lint(&[
        cluster,
        config("clusterDNS: [169.254.20.10]\nclusterDomain: k8s.example"),
    ])
    .ok();
}

#[test]
fn prints_no_token_or_key_that_it_refuses() {
    let key = "certificateKey: zq9zq9";
    lint(&[document("Init", key)]).exits(1).omits("zq9");
    lint(&[document("Init", "bootstrapTokens: [{token: zq9zq9}]")])
        .exits(1)
        .omits("zq9");
}

#[test]
fn a_fault_in_what_a_profile_merges_in_is_on_the_profiles_line() {
    for (keys, rule) in [
        (
            "kubeadm:\n  join: {nodeRegistraton: {name: a}}",
            "kubeadm-unknown-field",
        ),
        (
            "kubeadm:\n  join: {nodeRegistration: {kubeletExtraArgs: {v: 2}}}",
            "kubeadm-wrong-type",
        ),
        (
            "kubeadm:\n  join: {nodeRegistration: {kubeletExtraArgs: [{name: network-plugin, value: cni}]}}",
            "removed-flag",
        ),
        (
            "kubeadm:\n  join: {nodeRegistration: {name: other}}",
            "kubeadm-mismatch",
        ),
        (
            "kubeadm:\n  join: {nodeRegistration: {criSocket: /run/crio/crio.sock}}",
            "kubeadm-mismatch",
        ),
        (
            "kubeadm:\n  cluster: {certificatesDir: pki}\n  role: init",
            "kubeadm-bad-value",
        ),
        (
            "kubeadm:\n  cluster: {apiVersion: kubeadm.k8s.io/v1beta2}\n  role: init",
            "kubeadm-api-version",
        ),
        (
            "kubeadm:\n  init: {skipPhases: [addon/kube_proxy]}\n  role: init",
            "kubeadm-bad-value",
        ),
        (
            "kubeadm:\n  proxy: {ipvs: {strictArp: true}}\n  role: init",
            "kubeadm-unknown-field",
        ),
    ] {
        let findings = host("1.34.3", keys).findings("check");
        let is_placed = |finding: &Value| finding["rule"] == rule && finding["line"] == 5;
        assert!(findings.iter().any(is_placed), "{keys}\n{findings:#?}");
    }
}

#[test]
fn a_root_is_judged_as_its_profile_until_the_node_has_joined() {
    let sandbox = host(
        "1.34.3",
        "kubeadm: {join: {skipPhases: [other]}}\nallow: {kubeadm-bad-value: test}",
    );
    sandbox.run("render -o tree").ok();
    let line = "lint --root tree/a --kubernetes-version 1.34.3 --cgroup-version 1";
    sandbox.run(line).exits(1).says("error[kubeadm-bad-value]");
    sandbox.write(
        "tree/a/etc/kubernetes/kubelet.conf",
        crate::kubeconfig("client-certificate: /a, client-key: /a"),
    );
    sandbox.run(line).ok().says("note[kubeadm-bad-value]");
}

#[test]
fn a_control_plane_keeps_its_own_taint_beside_the_profiles() {
    let taints_of = |version: &str, role: &str, taints: &str| {
        let keys = format!(
            "kubeadm: {{role: {role}}}\ntaints: [{taints}]\nallow: {{kubeadm-token-file: test}}"
        );
        let sandbox = host(version, &keys);
        sandbox.run("render -o tree").ok();
        let file = sandbox.read(RENDERED);
        let keys = file
            .lines()
            .filter_map(|line| line.trim().strip_prefix("key: "));
        keys.map(|key| key.trim_start_matches("node-role.kubernetes.io/"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        taints_of("1.34.3", "control-plane", "a:NoExecute"),
        "a control-plane"
    );
    assert_eq!(
        taints_of("1.24.3", "init", "a:NoExecute"),
        "a master control-plane"
    );
    assert_eq!(taints_of("1.23.6", "init", "a:NoExecute"), "a master");
    assert_eq!(
        taints_of(
            "1.34.3",
            "init",
            "node-role.kubernetes.io/control-plane:PreferNoSchedule"
        ),
        "control-plane"
    );
    assert_eq!(taints_of("1.34.3", "init", ""), "");
    assert_eq!(taints_of("1.34.3", "worker", "a:NoExecute"), "a");
}

#[test]
fn a_token_on_the_node_needs_kubeadm_1_25() {
    host("1.24.17", "kubeadm: {role: worker}")
        .run("check")
        .exits(1)
        .says("kubeadm-token-file");
    host("1.25.3", "kubeadm: {role: worker}").run("check").ok();
    let embedded = "kubeadm: {role: worker}\ncredentials: {embed: true, token: {file: token}}";
    host("1.24.17", embedded)
        .with("profiles/token", TOKEN)
        .run("check")
        .ok();
}

#[test]
fn reports_what_does_not_suit_kubeadms_fixed_places() {
    let manifest = |name: &str| {
        format!("files: {{/etc/kubernetes/manifests/{name}: {{content: 'kind: Pod'}}}}")
    };
    for (keys, text) in [
        (
            "kubeadm: {role: init}\npaths: {ca: /pki/ca.crt}".to_owned(),
            "kubeadm-other-ca",
        ),
        (
            "kubeadm: {role: init}\nkubelet: {staticPodPath: null}".into(),
            "kubeadm-static-pod-path",
        ),
        (
            "kubeadm: {role: control-plane}\nkubelet: {staticPodPath: /pods}".into(),
            "kubeadm-static-pod-path",
        ),
        (
            "kubeadm: {role: worker}\nkubelet: {healthzPort: 0}".into(),
            "kubeadm-healthz-port",
        ),
        (
            format!("kubeadm: {{role: init}}\n{}", manifest("etcd.yaml")),
            "FileAvailable--etc-kubernetes-manifests-etcd.yaml",
        ),
    ] {
        check(&keys).exits(1).says(text);
    }
    check("kubeadm: {role: worker}\nkubelet: {staticPodPath: /pods}").omits("kubeadm-");
    check(&format!(
        "kubeadm: {{role: init}}\n{}",
        manifest("vip.yaml")
    ))
    .omits("preflight");

    let name = "DirAvailable--etc-kubernetes-manifests";
    let old = |keys: &str| {
        host(
            "1.22.4",
            &format!("kubeadm: {{{keys}}}\n{}", manifest("proxy.yaml")),
        )
        .run("check")
    };
    old("role: worker").says(name);
    old(&format!("ignorePreflightErrors: [{name}]")).omits("foreign-path");
}

#[test]
fn init_does_not_make_its_slices_the_clusters() {
    let sandbox = host(
        "1.34.3",
        "kubeadm: {role: init}\nreserved: {enforce: true, kube: {memory: 1Gi}}",
    );
    sandbox.run("render -o tree").ok();
    assert!(!sandbox.read(RENDERED).contains("kube.slice"));
    assert!(
        sandbox
            .read("tree/a/etc/kubernetes/kubelet-config.yaml")
            .contains("kube.slice")
    );
}

#[test]
fn import_keeps_the_defaults_that_kubeadm_adds() {
    let networking = "networking: {serviceSubnet: 192.0.2.0/24, dnsDomain: k8s.example.org}";
    for kubelet in [vec![], vec![config("maxPods: 60")]] {
        let sandbox = with_file(&[vec![document("Cluster", networking)], kubelet].concat());
        let profile = imported(&sandbox);
        assert!(
            !profile.contains("null") && !profile.contains("cgroupfs"),
            "{profile}"
        );
        sandbox.run("render -o tree").ok();
        let rendered = sandbox.read("tree/a/etc/kubernetes/kubelet-config.yaml");
        for text in [
            "192.0.2.10",
            "k8s.example.org",
            "rotateCertificates: true",
            "/manifests",
            "/pki/ca.crt",
        ] {
            assert!(rendered.contains(text), "{text} is not in\n{rendered}");
        }
    }
}

#[test]
fn import_carries_kubeadms_own_settings_and_names_its_secrets() {
    let init = format!(
        "bootstrapTokens: [{{token: {TOKEN}}}]\nskipPhases: [addon/kube-proxy]\n\
         nodeRegistration: {{name: cp-1, criSocket: 'unix:///run/crio/crio.sock', kubeletExtraArgs: {{max-pods: '50'}}}}"
    );
    let cluster = "controlPlaneEndpoint: api.example.org\nnetworking: {podSubnet: 10.244.0.0/16}\n\
        apiServer: {extraArgs: {audit-log-maxage: '30', oidc-client-secret: zq9}}";
    let older = [document("Init", &init), document("Cluster", cluster)]
        .map(|text| text.replace("beta4", "beta3"));
    let sandbox = with_file(&older);
    imported(&sandbox);
    sandbox.run("render -o tree").ok();
    let rendered = sandbox.read(RENDERED);
    for text in [
        "cp-1",
        "crio.sock",
        "addon/kube-proxy",
        "api.example.org:6443",
        "10.244.0.0/16",
        "audit-log-maxage",
        "maxPods: 50",
    ] {
        assert!(rendered.contains(text), "{text} is not in\n{rendered}");
    }
    let written =
        String::from_utf8(sandbox.tree("profiles").into_values().flatten().collect()).unwrap();
    assert!(
        written.contains("bootstrapTokens") && written.contains("oidc-client-secret"),
        "{written}"
    );
    assert!(
        !written.contains(TOKEN) && !written.contains("zq9"),
        "{written}"
    );
}

#[test]
fn import_of_a_join_file_leaves_the_clusters_config_in_force() {
    let discovery = format!(
        "discovery: {{bootstrapToken: {{apiServerEndpoint: 'api.example.org:6443', token: {TOKEN}, unsafeSkipCAVerification: true}}}}"
    );
    let sandbox = with_file(&[document("Join", &discovery), config("maxPods: 40")]);
    sandbox
        .run("import kubeadm.yaml --host a --kubernetes-version 1.34.3")
        .ok()
        .says("ignores the KubeletConfiguration")
        .says("the node keeps its own")
        .omits(TOKEN);
    sandbox.run("render -o tree").ok();
    let drop_in = sandbox.read("tree/a/etc/systemd/system/kubelet.service.d/10-kubeadm.conf");
    assert!(drop_in.contains("--config=/var/lib/kubelet/config.yaml"));
    assert!(
        !drop_in.contains("max-pods") && !drop_in.contains("cgroup-driver"),
        "{drop_in}"
    );
    assert!(!sandbox.exists("tree/a/var/lib/kubelet/config.yaml"));
}

#[test]
fn diff_knows_kubeadms_defaults_and_its_own_settings() {
    let diff = |old: String, new: String| {
        let sandbox = Sandbox::empty().with("old.yaml", old).with("new.yaml", new);
        sandbox.run("diff old.yaml new.yaml --kubernetes-version 1.34")
    };
    let plain = document("Cluster", "");
    diff(
        plain.clone(),
        format!(
            "{plain}---\n{}",
            config("cgroupDriver: systemd\nrotateCertificates: true")
        ),
    )
    .ok();
    diff(
        plain,
        document("Cluster", "networking: {serviceSubnet: 10.32.0.0/16}"),
    )
    .exits(1)
    .says("10.32.0.10")
    .says("networking.serviceSubnet");
    let mapped = document("Cluster", "apiServer: {extraArgs: {v: '2'}}").replace("beta4", "beta3");
    diff(
        mapped,
        document("Cluster", "apiServer: {extraArgs: [{name: v, value: '2'}]}"),
    )
    .ok();
}
