//! Profiles that have a say in the kubelet's files in every way that a profile can.
//!
//! Many are faulty, but against rules that can be waived, so that they can still be rendered.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::fleet::{Host, Layout, pick};
use crate::sandbox::repository;
use crate::whole_node;

/// Every `join` with every `delivery` that it can have, and a version that has that delivery.
const KINDS: [[&str; 3]; 12] = [
    ["kubeadm", "file", "1.34.3"],
    ["token", "file", "1.31.0"],
    ["certificate", "file", "1.29.4"],
    ["none", "file", "1.34.3"],
    ["kubeadm", "dropIn", "1.34.3"],
    ["kubeadm", "dynamic", "1.21.2"],
    ["token", "dynamic", "1.22.5"],
    ["certificate", "dynamic", "1.21.2"],
    ["kubeadm", "file", "1.26.1"],
    ["token", "file", "1.36.0"],
    ["none", "file", "1.24.0"],
    ["kubeadm", "dropIn", "1.31.0"],
];

const FLAGS: [&str; 8] = [
    "--v=2",
    "--max-pods=60",
    "--node-labels=rack=r1 --v=4",
    "--no-such-flag=1",
    "--max-pods=-1",
    "--read-only-port=10255",
    "--anonymous-auth=true --authorization-mode=AlwaysAllow",
    "--feature-gates=NoSuchGate=true",
];

const FIELDS: [&str; 6] = [
    "maxPods: 70",
    "containerLogMaxSize: 20Mi",
    "maxPods: -1",
    "noSuchField: 1",
    "imageGCLowThresholdPercent: 95",
    "evictionHard: {memory.available: 200Mi}",
];

pub const CONFIG_HEAD: &str =
    "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
pub const DROP_INS: &str = "/etc/systemd/system/kubelet.service.d";

/// A sound host with the `number`th kind of `join` and `delivery`.
pub fn plain_host(rng: &mut Rng, number: usize) -> Host {
    let [join, delivery, version] = KINDS[number % KINDS.len()];
    Host {
        name: format!("h{number}"),
        settings: json!({
            "version": version,
            "join": join,
            "delivery": delivery,
            "cluster": {"server": "https://api.example.org:6443", "serviceCIDR": "10.96.0.0/12"},
        }),
        local_files: Default::default(),
        layout: pick(rng, &[Layout::Block, Layout::OneLine, Layout::Json]),
    }
}

/// Hosts with two or three additions each. Every addition is used before any is used twice.
pub fn hosts(rng: &mut Rng, count: usize) -> Vec<Host> {
    let additions: [fn(&mut Rng, &mut Host); 17] = [
        odd_paths,
        settings,
        unit_settings,
        drop_in,
        environment_file,
        kubeconfig,
        hiding_unit,
        config_drop_in,
        overridden_template,
        other_file,
        packaging,
        whole_node::containerd,
        whole_node::kernel,
        whole_node::proxy,
        whole_node::providers,
        whole_node::shipped_file,
        whole_node::special,
    ];
    let mut hosts = Vec::new();
    for number in 0..count {
        let mut host = plain_host(rng, number);
        let mut chosen = vec![number % additions.len(), rng.usize(..additions.len())];
        if rng.bool() {
            chosen.push(rng.usize(..additions.len()));
        }
        chosen.sort();
        chosen.dedup();
        for index in chosen {
            additions[index](rng, &mut host);
        }
        hosts.push(host);
    }
    hosts
}

fn odd_paths(rng: &mut Rng, host: &mut Host) {
    let mut choices = vec![
        ("kubelet", "/opt/bin/k8s-node"),
        ("kubelet", "/opt/kubernetes/bin/kubelet"),
        ("kubelet", "/usr/local/bin/kubelet.sh"),
        ("unitDir", "/usr/local/lib/systemd/system"),
        ("ca", "/etc/ssl/cluster.pem"),
    ];
    if host.text("delivery") != "dropIn" {
        choices.extend([
            ("config", "/opt/node/settings"),
            ("config", "/etc/kubelet.conf"),
        ]);
    }
    if host.text("join") != "kubeadm" {
        choices.push(("kubeconfig", "/var/lib/kubelet/config.yaml"));
    }
    for _ in 0..2 {
        let (key, path) = pick(rng, &choices);
        host.set(&["paths", key], path);
    }
}

fn settings(rng: &mut Rng, host: &mut Host) {
    // Hosts may not share a pod range.
    let range = format!("10.1.{}.0/{}", &host.name[1..], pick(rng, &[24, 28]));
    let choices: [(&[&str], Value); 9] = [
        (&["podCIDR"], json!(range)),
        (&["labels"], json!({"zone": "a", "example.org/rack": "r1"})),
        (&["taints"], json!(["dedicated=gpu:NoSchedule"])),
        (&["flags", "v"], json!(3)),
        (&["kubelet", "maxPods"], json!(pick(rng, &[60, -1]))),
        (&["kubelet", "readOnlyPort"], json!(10255)),
        (
            &["kubelet", "evictionHard"],
            json!({"memory.available": "300Mi"}),
        ),
        (&["cgroupDriver"], json!("cgroupfs")),
        (
            &["reserved"],
            json!({"enforce": true, "kube": {"memory": "1Gi"}, "system": {"memory": "1Gi"}}),
        ),
    ];
    for _ in 0..2 {
        let (keys, value) = pick(rng, &choices);
        host.set(keys, value);
    }
}

fn unit_settings(rng: &mut Rng, host: &mut Host) {
    let choices = [
        (["environment", "GOGC"], json!("50")),
        (["environment", "NOTE"], json!("50% of \"$HOME\", or so")),
        (
            ["environment", "KUBELET_KUBEADM_ARGS"],
            json!(pick(rng, &FLAGS)),
        ),
        (["Unit", "After"], json!(["data.mount", "time-sync.target"])),
        (["Service", "LimitNOFILE"], json!(65536)),
        (["Service", "RestartSec"], json!(pick(rng, &["5s", "soon"]))),
        (["Install", "Alias"], json!("node.service")),
    ];
    for _ in 0..2 {
        let ([section, key], value) = pick(rng, &choices);
        host.set(&["unit", section, key], value);
    }
    if rng.bool() {
        host.set(&["unit", "mode"], "600");
    }
}

fn drop_in(rng: &mut Rng, host: &mut Host) {
    let flags = pick(rng, &FLAGS);
    let choices = [
        "CPUAccounting=true".to_owned(),
        "Enviroment=A=1".to_owned(),
        "Environment=A=two words".to_owned(),
        format!("Environment=\"KUBELET_EXTRA_ARGS={flags}\""),
        format!("Environment=\"KUBELET_OWN_ARGS={flags}\""),
        format!("ExecStart=/usr/bin/kubelet {flags}"),
        format!("ExecStart=\nExecStart=/usr/bin/kubelet {flags}"),
    ];
    let folder = pick(
        rng,
        &[DROP_INS, "/usr/lib/systemd/system/kubelet.service.d"],
    );
    let name = pick(
        rng,
        &[
            "05-early.conf",
            "20-late.conf",
            "20-late.conf",
            "30-off.disabled",
        ],
    );
    let text = format!("[Service]\n{}\n", pick(rng, &choices));
    host.add_file(rng, &format!("{folder}/{name}"), &text);
}

fn environment_file(rng: &mut Rng, host: &mut Host) {
    let (path, variable) = pick(
        rng,
        &[
            ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS"),
            ("/etc/sysconfig/kubelet", "KUBELET_EXTRA_ARGS"),
            ("/etc/default/kubelet", "export KUBELET_EXTRA_ARGS"),
            ("/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS"),
            ("/etc/node.env", "KUBELET_EXTRA_ARGS"),
        ],
    );
    if path == "/etc/node.env" {
        host.set(&["unit", "Service", "EnvironmentFile"], path);
    }
    let text = format!("{variable}=\"{}\"\n", pick(rng, &FLAGS));
    host.add_file(rng, path, &text);
}

fn kubeconfig(rng: &mut Rng, host: &mut Host) {
    let path = match host.text("join") {
        // This one is rendered.
        "certificate" => return,
        "none" => {
            host.set(&["flags", "kubeconfig"], "/etc/own-kubeconfig");
            "/etc/own-kubeconfig"
        }
        _ => "/etc/kubernetes/kubelet.conf",
    };
    let (context, scheme) = pick(rng, &[("c", "https"), ("c", "http"), ("other", "https")]);
    let text = format!(
        "current-context: {context}\ncontexts:\n- name: c\n  context: {{cluster: k}}\n\
         clusters:\n- name: k\n  cluster: {{server: '{scheme}://api.example.org'}}\n"
    );
    host.add_file(rng, path, &text);
}

/// A unit in a folder of higher or lower precedence than the rendered one.
fn hiding_unit(rng: &mut Rng, host: &mut Host) {
    host.set(&["paths", "unitDir"], "/usr/local/lib/systemd/system");
    let folder = pick(rng, &["/etc", "/run", "/usr/lib"]);
    let text = format!(
        "[Service]\nExecStart=/usr/bin/kubelet {}\n",
        pick(rng, &FLAGS)
    );
    host.add_file(
        rng,
        &format!("{folder}/systemd/system/kubelet.service"),
        &text,
    );
}

/// The folder from which the host's kubelet reads config drop-ins, if its version can.
pub fn use_config_dir(host: &mut Host) -> Option<&'static str> {
    if host.text("delivery") == "dropIn" {
        Some("/etc/kubernetes/kubelet.conf.d")
    } else if host.text("version") >= "1.30" {
        host.set(&["flags", "config-dir"], "/etc/kubernetes/conf.d");
        Some("/etc/kubernetes/conf.d")
    } else {
        None
    }
}

fn config_drop_in(rng: &mut Rng, host: &mut Host) {
    let Some(folder) = use_config_dir(host) else {
        return;
    };
    let name = pick(
        rng,
        &[
            "10-early.conf",
            "90-late.conf",
            "sub/60.conf",
            "60-skipped.yaml",
        ],
    );
    let text = format!("{CONFIG_HEAD}{}\n", pick(rng, &FIELDS));
    host.add_file(rng, &format!("{folder}/{name}"), &text);
}

/// One of the built-in templates, with one edit.
fn overridden_template(rng: &mut Rng, host: &mut Host) {
    let edits = [
        ["kubelet.service", "RestartSec=10", "RestartSec=3"],
        ["kubelet.service", "RestartSec=10", "RestartSeconds=10"],
        ["kubelet.service", "{{ header }}", ""],
        ["kubelet.service", "in unit.Service", "in []"],
        ["10-kubeadm.conf", " $KUBELET_EXTRA_ARGS", " --no-such-flag"],
        ["10-kubeadm.conf", " $KUBELET_CONFIG_ARGS", ""],
        ["kubelet-config.yaml", "{{ header }}", "podPidsLimit: 4096"],
        ["kubelet-config.yaml", "{{ header }}", "podsPerCore: -1"],
        [
            "kubeconfig",
            "kind: Config",
            "kind: Config\npreferences: {}",
        ],
        ["kubeconfig", "{{ kubeconfig | yaml }}", "clusters: []"],
    ];
    let [name, old, new] = pick(rng, &edits);
    let built_in = std::fs::read_to_string(repository(&format!("templates/{name}.j2"))).unwrap();
    assert!(built_in.contains(old), "{name} has no {old}");
    host.set(&["templates"], "templates");
    host.local_files
        .insert(format!("templates/{name}.j2"), built_in.replace(old, new));
}

/// A file that the kubelet does not read, though its path may suggest so.
fn other_file(rng: &mut Rng, host: &mut Host) {
    let path = pick(
        rng,
        &[
            "/etc/logrotate.d/kubelet",
            "/opt/backup/kubelet.service",
            "/opt/backup/kubelet.service.d/10-old.conf",
            "/opt/cni/bin/own-plugin",
            "/etc/containerd/notes.toml",
            "/srv/a file with spaces",
        ],
    );
    let text = pick(
        rng,
        &[
            "",
            "no final line break",
            "[Service]\nExecStart=/usr/bin/kubelet --bad\n",
        ],
    );
    host.add_file(rng, path, text);
    host.set(&["files", path, "mode"], pick(rng, &["644", "600", "755"]));
}

fn packaging(rng: &mut Rng, host: &mut Host) {
    let tool = json!({"file": "tool"});
    host.local_files.insert("tool".into(), "#!/bin/sh\n".into());
    let choices = [
        json!({"package": {"depends": ["socat", "cri-o | containerd (>= 1.6)", "conntrack"]}}),
        json!({"package": {"revision": 7, "activate": "restart", "maintainer": "Ops <ops@example.org>"}}),
        json!({"binaries": {"kubelet": tool, "crictl": tool}}),
        json!({"binaries": {"kubelet": tool, "kubectl": tool}, "package": {"embedBinaries": true}}),
        json!({"arch": "arm64"}),
    ];
    for (key, value) in pick(rng, &choices).as_object().unwrap() {
        host.set(&[key], value.clone());
    }
}
