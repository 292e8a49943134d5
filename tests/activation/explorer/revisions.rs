//! The packages that the explorer installs.

use std::path::Path;

use crate::package::Package;

pub const APP_FILE: &str = "/etc/app.conf";
pub const STATIC_POD: &str = "/etc/kubernetes/manifests/probe.yaml";
pub const STOCK_SWAPPINESS: u32 = 60;
/// What the kubelet of the first release's fixture runs with.
pub const RELEASED_MAX_PODS: &str = "2";

pub struct Revision {
    pub package: Package,
    /// Tells the kubelets of different revisions apart, unless they are meant to be the same.
    pub max_pods: u32,
    /// Whether it passes every check and works.
    pub is_sound: bool,
    /// What `vm.swappiness` is while it runs.
    pub swappiness: u32,
}

/// The first release's fixture has the numbers 1 and 2, with that as `maxPods`.
const FIRST_NUMBER: usize = 11;

struct Recipe {
    max_pods: u32,
    is_sound: bool,
    swappiness: u32,
    kubelet: &'static str,
    pod: &'static str,
    files: Vec<String>,
    more: &'static str,
}

fn sound(max_pods: u32) -> Recipe {
    Recipe {
        max_pods,
        is_sound: true,
        swappiness: STOCK_SWAPPINESS,
        kubelet: "",
        pod: "one",
        files: Vec::new(),
        more: "",
    }
}

fn unsound(max_pods: u32, more: &'static str) -> Recipe {
    Recipe {
        is_sound: false,
        more,
        ..sound(max_pods)
    }
}

fn recipes() -> Vec<Recipe> {
    let runtime = |first_line: &str| {
        let rest =
            r"default_runtime_name = 'runc'\n[a.runtimes.runc.options]\nSystemdCgroup = true\n";
        format!("/etc/containerd/config.toml: {{staged: true, content: \"{first_line}\\n{rest}\"}}")
    };
    let app = |rest: &str| format!("{APP_FILE}: {{{rest}}}");
    let exits = "unit: {environment: {SIM_KUBELET: exits}}";
    let exits_late = "unit: {environment: {SIM_KUBELET: exits-late}}";
    vec![
        sound(11),
        sound(11),
        Recipe {
            more: "labels: {pool: b}",
            ..sound(11)
        },
        Recipe {
            files: vec![runtime("# ours"), app("content: staged, staged: true")],
            ..sound(11)
        },
        Recipe {
            pod: "two",
            files: vec![app("content: direct, restart: [app.service]")],
            ..sound(15)
        },
        Recipe {
            kubelet: "cpuManagerPolicy: static, reservedSystemCPUs: \"0\"",
            ..sound(16)
        },
        Recipe {
            kubelet: "cpuManagerPolicy: static, reservedSystemCPUs: \"1\"",
            ..sound(17)
        },
        Recipe {
            more: "reserved: {kube: {memory: 1Gi}, system: {memory: 1Gi}, enforce: true}",
            ..sound(18)
        },
        Recipe {
            pod: "bad",
            files: vec![app("content: bad")],
            ..unsound(19, exits)
        },
        Recipe {
            kubelet: "cpuManagerPolicy: static, reservedSystemCPUs: \"2\"",
            ..unsound(20, exits_late)
        },
        unsound(
            21,
            "unit: {environment: {HTTPS_PROXY: \"http://127.0.0.1:1\"}}",
        ),
        Recipe {
            files: vec![runtime("broken = true")],
            ..unsound(22, "")
        },
        unsound(23, "cgroupVersion: 1"),
        Recipe {
            kubelet: "protectKernelDefaults: true",
            more: "containerd: {version: \"1.7\"}\nkernel: {sysctl: {vm.swappiness: 1, net.bridge.bridge-nf-call-iptables: 1}}",
            swappiness: 1,
            ..sound(24)
        },
        Recipe {
            more: "containerd: {version: \"1.7\", sandboxImage: \"a.example.org/b:1\"}\nkernel: {sysctl: {vm.swappiness: 2}}",
            swappiness: 2,
            ..sound(11)
        },
        Recipe {
            swappiness: 3,
            ..unsound(
                11,
                "containerd: {version: \"1.7\", snapshotter: zfs}\nkernel: {sysctl: {vm.swappiness: 3}}",
            )
        },
        Recipe {
            swappiness: 4,
            ..unsound(
                27,
                "kernel: {modules: [absent], sysctl: {vm.swappiness: 4}}",
            )
        },
    ]
}

pub fn build_all(folder: &Path) -> Vec<Revision> {
    let build = |(index, recipe): (usize, Recipe)| {
        let Recipe {
            max_pods,
            is_sound,
            swappiness,
            kubelet,
            pod,
            mut files,
            more,
        } = recipe;
        let spec = "spec: {containers: [{name: a, image: a}]}";
        let pod = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {pod}}}, {spec}}}\\n");
        files.push(format!("{STATIC_POD}: {{content: \"{pod}\"}}"));
        let files = files.join(", ");
        let settings =
            format!("kubelet: {{maxPods: {max_pods}, {kubelet}}}\nfiles: {{{files}}}\n{more}");
        Revision {
            package: Package::build(folder, FIRST_NUMBER + index, &settings),
            max_pods,
            is_sound,
            swappiness,
        }
    };
    recipes().into_iter().enumerate().map(build).collect()
}
