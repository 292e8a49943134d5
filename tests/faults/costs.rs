//! What a changed file costs follows from who reads it, not from the words in its path.

use serde_json::{Value, json};

use crate::reports::{inline_file, profile};
use crate::sandbox::Sandbox;

/// The costs of changing one line of the file. The change itself must be reported.
#[track_caller]
fn costs(settings: &str, path: &str) -> Value {
    let settings = format!(
        "{settings}\nallow: {{containerd-unknown-setting: one text serves for every path}}"
    );
    let side = |content| profile(&format!("{settings}\n{}", inline_file(path, content)));
    let changes = Sandbox::empty()
        .with("old.yaml", side("[Service]\nNice=1\n"))
        .with("new.yaml", side("[Service]\nNice=2\n"))
        .changes("old.yaml new.yaml");
    let is_of_the_file = |change: &&Value| change["key"].as_str().unwrap().contains(path);
    match changes.iter().find(is_of_the_file) {
        Some(change) => change["costs"].clone(),
        None => panic!("{path} is not among {changes:#?}"),
    }
}

#[test]
fn the_runtimes_files_cost_its_restart() {
    let crio = "criEndpoint: unix:///var/run/crio/crio.sock";
    for (settings, path) in [
        ("", "/etc/containerd/config.toml"),
        ("", "/etc/containerd/conf.d/10-gpu.toml"),
        ("", "/etc/systemd/system/containerd.service.d/20-nice.conf"),
        (crio, "/etc/crio/crio.conf.d/10-cgroups.conf"),
    ] {
        assert_eq!(costs(settings, path), json!(["runtime-restart"]), "{path}");
    }
}

#[test]
fn the_static_pod_folder_has_no_say_in_what_the_runtimes_config_costs() {
    for folder in ["null", "/etc/container"] {
        let settings = format!("kubelet: {{staticPodPath: {folder}}}");
        assert_eq!(
            costs(&settings, "/etc/containerd/config.toml"),
            json!(["runtime-restart"]),
            "{folder}"
        );
    }
}

#[test]
fn a_file_that_is_only_named_like_the_runtime_costs_nothing() {
    for path in [
        "/etc/profile.d/docker-alias.sh",
        "/etc/logrotate.d/containerd",
        "/opt/criollo/notes",
        "/usr/share/doc/kube.slice",
        "/etc/kubernetes/manifests/docker-registry.yaml",
    ] {
        assert_eq!(costs("", path), json!([]), "{path}");
    }
}

#[test]
fn a_file_that_is_only_named_like_the_kubelets_costs_nothing() {
    for path in [
        "/etc/logrotate.d/kubelet",
        "/opt/backup/kubeadm-config.yaml",
        "/etc/avahi/discovery.conf",
    ] {
        assert_eq!(costs("", path), json!([]), "{path}");
    }
}

#[test]
fn a_copy_of_one_of_the_kubelets_files_is_an_ordinary_file() {
    for path in [
        "/opt/backup/etc/default/kubelet",
        "/opt/backup/kubeadm-flags.env",
        "/opt/backup/kubelet.service",
        "/opt/backup/kubelet.service.d/10-old.conf",
    ] {
        assert_eq!(costs("", path), json!([]), "{path}");
    }
}

#[test]
fn a_kernel_setting_has_to_be_applied() {
    for path in ["/etc/sysctl.d/90-k.conf", "/etc/sysctl.d/docker.conf"] {
        let costs = costs("", path);
        assert_ne!(costs, json!([]), "{path}");
        assert_ne!(costs, json!(["runtime-restart"]), "{path}");
    }
}
