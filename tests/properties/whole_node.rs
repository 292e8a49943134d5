//! Additions to a generated host that reach beyond the kubelet.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::fleet::{Host, pick};

pub fn containerd(rng: &mut Rng, host: &mut Host) {
    let mirror = json!({"url": "https://b.example.org/v2/hub", "overridePath": true});
    let choices: [(&str, Value); 9] = [
        ("sandboxImage", json!("registry.example.org/pause:3.10")),
        ("snapshotter", json!("native")),
        ("root", json!("/data/container d")),
        ("defaultRuntime", json!(pick(rng, &["runc", "missing"]))),
        (
            "runtimes",
            json!({"nvidia": {"binary": "/usr/bin/nvidia-container-runtime"}}),
        ),
        (
            "registries",
            json!({"docker.io": {"mirrors": ["https://z.example.org", mirror]}}),
        ),
        (
            "registries",
            json!({"example.org:5000": {"skipVerify": true}}),
        ),
        (
            "unit",
            json!({"environment": {"NOTE": "50% of \"$HOME\""}, "Service": {"Nice": 1}}),
        ),
        (
            "config",
            json!({pick(rng, &["oom_score", "no_such_key"]): -999}),
        ),
    ];
    let version = pick(rng, &["1.6", "1.7.24", "2.0", "2.1", "2.3"]);
    host.set(&["containerd", "version"], version);
    for _ in 0..3 {
        let (key, value) = pick(rng, &choices);
        host.set(&["containerd", key], value);
    }
    if rng.bool() {
        host.set(&["paths", "containerdConfig"], "/opt/node/containerd.toml");
    }
}

pub fn kernel(rng: &mut Rng, host: &mut Host) {
    let choices = [
        ("net.bridge.bridge-nf-call-iptables", "1"),
        ("net/ipv4/conf/eth0.5/rp_filter", "2"),
        ("net.ipv4.ip_local_port_range", "32768 60999"),
        ("net.ipv4.ip_forward", "0"),
        ("kernel.panic", "30"),
        ("vm.swapiness", "0"),
    ];
    let (key, value) = pick(rng, &choices);
    host.set(
        &["kernel"],
        json!({"modules": ["overlay"], "sysctl": {key: value}}),
    );
    host.set(&["kubelet", "protectKernelDefaults"], rng.bool());
    if rng.bool() {
        host.set(&["kubelet", "shutdownGracePeriod"], "2m");
    }
}

pub fn proxy(rng: &mut Rng, host: &mut Host) {
    let key = pick(rng, &["https", "https", "http"]);
    let proxy = json!({key: "http://proxy.example.org:3128", "noProxy": [".example.net"]});
    host.set(&["proxy"], proxy);
    if rng.bool() {
        host.set(
            &["proxy", "auth"],
            json!({"username": "me", "password": "a%b"}),
        );
    }
}

pub fn providers(rng: &mut Rng, host: &mut Host) {
    let provider = json!({
        "name": "ecr",
        "matchImages": [pick(rng, &["*.example.org", "example.org/*"])],
        "defaultCacheDuration": pick(rng, &["12h", "-1s"]),
    });
    let keys = json!({"binDir": "/opt/providers", "providers": [provider]});
    host.set(&["credentialProviders"], keys);
}

/// A file for another program, sound or not.
pub fn shipped_file(rng: &mut Rng, host: &mut Host) {
    let choices = [
        ("/etc/sysctl.d/90-own.conf", "vm.overcommit_memory = 2\n"),
        ("/etc/sysctl.d/90-own.conf", "vm.swappiness 0\n"),
        ("/etc/sysctl.d/90-own", "vm.swappiness = 0\n"),
        ("/etc/modules-load.d/own.conf", "overlay br_netfilter\n"),
        ("/etc/kubernetes/manifests/a.yaml", "kind: [Pod\n"),
        ("/etc/cni/net.d/10-a.conflist", "{\"name\": \"a\"}\n"),
        (
            "/etc/systemd/system/a.service.d/a.conf",
            "[Service]\nNize=1\n",
        ),
    ];
    let (path, text) = pick(rng, &choices);
    host.add_file(rng, path, text);
}

pub fn special(rng: &mut Rng, host: &mut Host) {
    let choices = [
        ("/data/scratch", json!({"folder": true, "mode": "750"})),
        ("/etc/kubernetes/manifests", json!({"folder": true})),
        ("/etc/sysctl.d/50-vendor.conf", json!({"link": "/dev/null"})),
        (
            "/etc/localtime",
            json!({"link": "../usr/share/zoneinfo/UTC", "staged": true}),
        ),
        (
            "/opt/the config",
            json!({"link": "/etc/kubernetes/kubelet-config.yaml"}),
        ),
    ];
    for _ in 0..2 {
        let (path, entry) = pick(rng, &choices);
        host.set(&["files", path], entry);
    }
}
