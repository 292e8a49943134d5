//! The worker-node checks of the CIS Kubernetes Benchmark, as kube-bench encodes them.

use super::{Context, NodeContext};
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::installed::rooted::RootedFiles;
use crate::component::kubelet::layout;
use crate::diagnostic::{Finding, Rule, rules};

rules! {
    FILE_MODE = "cis-file-mode", Warning,
        "The unit, the config and kubeconfigs are at most 0600, and the client CA at most 0644.",
        "tighten the mode; in a profile, `unit.mode: 600` covers the unit", [Cis];
    ANONYMOUS = "cis-anonymous-auth", Warning,
        "Requests without credentials are refused.",
        "set `authentication.anonymous.enabled: false`", [Cis];
    AUTHORIZATION = "cis-authorization-mode", Warning,
        "Not every authenticated request is allowed.",
        "set `authorization.mode: Webhook`", [Cis];
    CLIENT_CA = "cis-client-ca", Warning,
        "Clients can authenticate with certificates.",
        "set `authentication.x509.clientCAFile`", [Cis];
    READ_ONLY_PORT = "cis-read-only-port", Warning,
        "The unauthenticated port is closed.",
        "set `readOnlyPort: 0`", [Cis];
    STREAM_TIMEOUT = "cis-streaming-timeout", Warning,
        "Idle streams time out.",
        "give `streamingConnectionIdleTimeout` a value above zero", [Cis];
    IPTABLES = "cis-iptables-chains", Warning,
        "The kubelet manages its iptables chains.",
        "set `makeIPTablesUtilChains: true`", [Cis];
    HOSTNAME = "cis-hostname-override", Warning,
        "The node goes by the machine's name.",
        "remove `--hostname-override`; in a profile, set `nodeName: auto`", [Cis];
    EVENT_RATE = "cis-event-rate", Warning,
        "Events are captured at a valid rate.",
        "set `eventRecordQPS` to 0 or more", [Cis];
    SERVING_CERTIFICATE = "cis-serving-certificate", Warning,
        "The kubelet serves with a certificate that clients can verify.",
        "set `tlsCertFile` and `tlsPrivateKeyFile`", [Cis];
    CLIENT_ROTATION = "cis-client-rotation", Warning,
        "Rotation of the client certificate is not switched off.",
        "set `rotateCertificates: true`", [Cis];
    SERVER_ROTATION = "cis-server-rotation", Warning,
        "Rotation of the serving certificate is not switched off.",
        "remove the gate `RotateKubeletServerCertificate`", [Cis];
    CIPHERS = "cis-cipher-suites", Warning,
        "Only ECDHE suites with AES-GCM or ChaCha20 are allowed.",
        "list only those suites in `tlsCipherSuites`", [Cis];
    PIDS = "cis-pod-pids-limit", Warning,
        "A pod cannot use up the node's process IDs.",
        "set `podPidsLimit`", [Cis];
    SECCOMP = "cis-seccomp-default", Warning,
        "Pods get the runtime's seccomp profile by default.",
        "set `seccompDefault: true`", [Cis];
}

pub fn check(config: &Config, findings: &mut Vec<Finding>) {
    let is_strong = |suite: &Setting| {
        suite.text().starts_with("TLS_ECDHE_")
            && ["_GCM_", "CHACHA20"]
                .iter()
                .any(|mark| suite.text().contains(mark))
    };
    let is_set = |name: &str| !config.text(name).is_empty();
    let suites = config.list("tlsCipherSuites");
    let checks: [(&str, &'static Rule, &str, bool); 14] = [
        (
            "4.2.1",
            &ANONYMOUS,
            "authentication.anonymous.enabled",
            !config.is("authentication.anonymous.enabled"),
        ),
        (
            "4.2.2",
            &AUTHORIZATION,
            "authorization.mode",
            config.text("authorization.mode") != "AlwaysAllow",
        ),
        (
            "4.2.3",
            &CLIENT_CA,
            "authentication.x509.clientCAFile",
            is_set("authentication.x509.clientCAFile"),
        ),
        (
            "4.2.4",
            &READ_ONLY_PORT,
            "readOnlyPort",
            config.int("readOnlyPort") == Some(0),
        ),
        (
            "4.2.5",
            &STREAM_TIMEOUT,
            "streamingConnectionIdleTimeout",
            config.duration("streamingConnectionIdleTimeout") != 0,
        ),
        (
            "4.2.6",
            &IPTABLES,
            "makeIPTablesUtilChains",
            config.is("makeIPTablesUtilChains"),
        ),
        (
            "4.2.7",
            &HOSTNAME,
            "--hostname-override",
            !is_set("--hostname-override"),
        ),
        (
            "4.2.8",
            &EVENT_RATE,
            "eventRecordQPS",
            config.int("eventRecordQPS") >= Some(0),
        ),
        (
            "4.2.9",
            &SERVING_CERTIFICATE,
            "tlsCertFile",
            is_set("tlsCertFile") && is_set("tlsPrivateKeyFile"),
        ),
        (
            "4.2.10",
            &CLIENT_ROTATION,
            "rotateCertificates",
            config
                .explicit("rotateCertificates")
                .is_none_or(Setting::is_true),
        ),
        (
            "4.2.11",
            &SERVER_ROTATION,
            "featureGates",
            config.gate("RotateKubeletServerCertificate"),
        ),
        (
            "4.2.12",
            &CIPHERS,
            "tlsCipherSuites",
            (!suites.is_empty() && suites.iter().all(is_strong))
                || config.text("tlsMinVersion") == "VersionTLS13",
        ),
        (
            "4.2.13",
            &PIDS,
            "podPidsLimit",
            config.int("podPidsLimit") > Some(0),
        ),
        (
            "4.2.14",
            &SECCOMP,
            "seccompDefault",
            config.get("seccompDefault").is_none_or(Setting::is_true),
        ),
    ];
    let mut cx = Context {
        config,
        node: &NodeContext::default(),
        findings,
    };
    for (id, rule, name, _) in checks.into_iter().filter(|(.., passes)| !passes) {
        // The host's own name would make this a separate finding for every host.
        let state = if name == "--hostname-override" {
            format!("{name} is set")
        } else {
            cx.state(name)
        };
        cx.report(&[name], failure(rule, config, id, &state));
    }
}

/// Checks the modes of the files that the kubelet reads, as far as they are there.
pub fn check_modes(config: &Config, files: &RootedFiles, findings: &mut Vec<Finding>) {
    let mut check = |id: &str, path: &str, most: u32| {
        let mode = files.root.mode(path).unwrap_or(0) & 0o7777;
        if mode & !most != 0 {
            let cause = format!("{path} has mode {mode:04o}, more than {most:04o}");
            findings.push(failure(&FILE_MODE, config, id, &cause));
        }
    };
    for path in files.unit_paths() {
        check("4.1.1", &path, 0o600);
    }
    let named = [
        ("4.1.9", "--config", 0o600),
        ("4.1.5", "--kubeconfig", 0o600),
        ("4.1.5", "--bootstrap-kubeconfig", 0o600),
        ("4.1.7", "authentication.x509.clientCAFile", 0o644),
    ];
    for (id, setting, most) in named {
        if let Some(path) = layout::file_of(config, setting) {
            check(id, &path, most);
        }
    }
}

/// Ids move between editions, so a finding names both.
fn failure(rule: &'static Rule, config: &Config, id: &str, cause: &str) -> Finding {
    const BENCHMARK: &str = "CIS Kubernetes Benchmark";
    let edition = &config.catalog.behaviour.cis_edition;
    rule.finding(format!(
        "check {id} of {BENCHMARK} {edition} fails: {cause}"
    ))
    .judged_by(BENCHMARK, edition)
}
