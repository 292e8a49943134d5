//! `diff` and `import` of containerd's files.

use serde_json::Value;

use crate::sandbox::Sandbox;

const CRI: &str = r#"plugins."io.containerd.grpc.v1.cri""#;

fn profile(containerd: &str, rest: &str) -> String {
    format!(
        "version: 1.35.3\ncluster: {{serviceCIDR: 10.96.0.0/12}}\npackage: {{revision: auto}}\n\
         containerd: {{{containerd}}}\n{rest}\nhosts: {{a: }}\n"
    )
}

fn changes(sandbox: &Sandbox, line: &str) -> Vec<Value> {
    let json = sandbox
        .run(&format!("diff {line} --output-format json"))
        .json();
    let changes = json["groups"][0]["changes"].as_array();
    changes.cloned().unwrap_or_default()
}

fn costs(old: String, new: String) -> Vec<String> {
    let sandbox = Sandbox::empty().with("old.yaml", old).with("new.yaml", new);
    let changes = changes(&sandbox, "old.yaml new.yaml");
    assert!(!changes.is_empty());
    let all = changes
        .iter()
        .flat_map(|change| change["costs"].as_array().unwrap());
    let mut costs: Vec<String> = all.map(|cost| cost.as_str().unwrap().into()).collect();
    costs.sort();
    costs.dedup();
    costs
}

#[test]
fn each_change_has_its_price() {
    const DRAIN: &[&str] = &["drain", "runtime-restart"];
    for (edit, expected) in [
        (
            "registries: {docker.io: {mirrors: ['https://m.example.org']}}",
            &[][..],
        ),
        ("sandboxImage: example.org/pause:3.10", &["runtime-restart"]),
        (
            "runtimes: {nvidia: {binary: /usr/bin/nv}}",
            &["runtime-restart"],
        ),
        ("root: /data/containerd", DRAIN),
        ("snapshotter: native", DRAIN),
    ] {
        for version in ["1.7", "2.1"] {
            let old = profile(&format!("version: {version}"), "");
            let new = profile(&format!("version: {version}, {edit}"), "");
            assert_eq!(costs(old, new), expected, "{version} {edit}");
        }
    }
    let [old, new] = ["", "cgroupDriver: cgroupfs"].map(|rest| profile("version: 2.1", rest));
    assert_eq!(
        costs(old, new),
        ["drain", "kubelet-restart", "runtime-restart"]
    );
}

#[test]
fn the_order_of_mirrors_is_a_change() {
    let [old, new] = [
        "'https://a.example.org', 'https://b.example.org'",
        "'https://b.example.org', 'https://a.example.org'",
    ]
    .map(|mirrors| {
        profile(
            &format!("version: 2.1, registries: {{docker.io: {{mirrors: [{mirrors}]}}}}"),
            "",
        )
    });
    assert_eq!(costs(old, new), [""; 0]);
}

#[test]
fn another_spelling_or_config_version_is_no_change() {
    let sandbox = Sandbox::empty()
        .with("old.toml", format!("version = 2\n[{CRI}]\nsandbox_image = 'a.org/p:1'\n"))
        .with("new.toml", "version = 3\nroot = '/var/lib/containerd'\n\
            [plugins.'io.containerd.cri.v1.images'.pinned_images]\nsandbox = \"a.org/p:1\" # ours\n");
    sandbox
        .run("diff old.toml new.toml --containerd-version 2.1")
        .ok();
}

#[test]
fn a_password_shows_only_as_changed() {
    let login = |password| {
        format!("version = 2\n[{CRI}.registry.configs.'a.org'.auth]\npassword = '{password}'\n")
    };
    let sandbox = Sandbox::empty()
        .with("old.toml", login("hunter2"))
        .with("new.toml", login("hunter3"));
    for format in ["text", "json", "markdown", "unified"] {
        let line =
            format!("diff old.toml new.toml --containerd-version 1.7 --output-format {format}");
        sandbox.run(&line).exits(1).omits("hunter");
    }
}

#[test]
fn an_upgrade_shows_what_is_refused_lost_and_changed() {
    let config = format!("version = 2\n[{CRI}.containerd]\nsnapshotter = 'native'\n");
    let sandbox = Sandbox::empty().with("config.toml", config);
    let line = "config.toml --containerd-version 1.7 --containerd-to 2.1";
    let changes = changes(&sandbox, line);
    let ending = |end: &str| {
        changes
            .iter()
            .find(|it| it["key"].as_str().unwrap().ends_with(end))
            .unwrap()
    };
    assert_eq!(ending("images\".snapshotter")["new"], "overlayfs");
    assert_eq!(ending("images\".snapshotter")["costs"][0], "drain");
    assert_eq!(ending(".sandbox")["kind"], "default");
    sandbox
        .run(&format!("diff {line}"))
        .says("containerd-setting-lost");

    let first_shim = format!(
        "version = 2\n[{CRI}.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v1'\n"
    );
    sandbox.write("config.toml", first_shim);
    sandbox
        .run(&format!("diff {line}"))
        .exits(3)
        .says("containerd-bad-runtime");
}

#[test]
fn an_upgrade_renders_a_profiles_keys_anew() {
    let sandbox = Sandbox::profile(profile("version: 1.7, snapshotter: native", ""));
    sandbox
        .run("diff --containerd-to 2.1")
        .exits(1)
        .says("1.7 -> 2.1")
        .omits("drain");
}

const UNIT: &str = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestart=always\nExecStart=/usr/bin/kubelet --config=/k.yaml\n";

fn node(config: &str) -> Sandbox {
    let kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: systemd\n\
        authentication: {webhook: {enabled: false}}\nauthorization: {mode: AlwaysAllow}\n";
    Sandbox::empty()
        .with("n/etc/systemd/system/kubelet.service", UNIT)
        .with("n/k.yaml", kubelet)
        .with("n/etc/containerd/config.toml", config)
}

fn runtime(handler: &str, options: &str) -> String {
    let table = format!("{CRI}.containerd.runtimes.{handler}");
    format!(
        "[{table}]\nruntime_type = 'io.containerd.runc.v2'\n[{table}.options]\nSystemdCgroup = true\n{options}\n"
    )
}

#[test]
fn an_imported_config_has_the_same_effect_and_no_default() {
    let config = format!(
        "version = 2\nroot = '/data/c'\nstate = '/run/containerd'\noom_score = -999\n\
         [{CRI}]\nsandbox_image = 'a.org/p:1'\nmax_concurrent_downloads = 7\n\
         [{CRI}.registry]\nconfig_path = '/etc/containerd/certs.d'\n[{CRI}.cni]\nbin_dir = '/usr/lib/cni'\n{}{}{}",
        runtime("runc", ""),
        runtime("nvidia", "BinaryName = '/usr/bin/nv'"),
        runtime("plain", ""),
    );
    for version in ["1.6", "1.7", "2.0", "2.1", "2.3"] {
        let sandbox = node(&config)
            .with(
                "n/etc/containerd/certs.d/docker.io/hosts.toml",
                "[host.'https://b.org']\n[host.'https://a.org']\n",
            )
            .with(
                "n/etc/containerd/certs.d/q.io/hosts.toml",
                "[host.'https://a.org']\nca = '/etc/a.pem'\n",
            );
        sandbox
            .run(&format!("import --root n --host a --kubernetes-version 1.33.4 --containerd-version {version}"))
            .ok();
        sandbox.run("diff n profiles --effective").ok();
        let written = sandbox.read("profiles/a.yaml");
        for expected in [
            "root: /data/c",
            "sandboxImage:",
            "binary: /usr/bin/nv",
            "binDir: /usr/lib/cni",
            "mirrors:",
            "oom_score: -999",
        ] {
            assert!(written.contains(expected), "{expected} in {written}");
        }
        for default in ["runc", "state:", "SystemdCgroup", "config_path"] {
            assert!(!written.contains(default), "{default} in {written}");
        }
    }
}

#[test]
fn import_copies_no_login_and_guesses_no_version() {
    let config = format!(
        "version = 2\n{}[{CRI}.registry.configs.'a.org'.auth]\nusername = 'me'\npassword = 'hunter2'\n",
        runtime("runc", "")
    );
    let sandbox = node(&config);
    let line = "import --root n --host a --kubernetes-version 1.33.4";
    sandbox
        .run(&format!("{line} -o p"))
        .says("give --containerd-version");
    assert!(!sandbox.read("p/a.yaml").contains("containerd:"));
    sandbox
        .run(&format!("{line} -o q --containerd-version 1.7"))
        .says("may be a secret")
        .omits("hunter2");
    assert!(!sandbox.read("q/a.yaml").contains("hunter2"));
}

#[test]
fn import_names_the_hosts_files_that_it_leaves() {
    let drop_in = "n/etc/systemd/system/containerd.service.d/limits.conf";
    node(&format!("version = 2\n{}", runtime("runc", "")))
        .with(drop_in, "[Service]\nTasksMax=9000\n")
        .with("n/etc/sysctl.d/k.conf", "vm.swappiness = 1\n")
        .run("import --root n --host a --kubernetes-version 1.33.4 --containerd-version 1.7")
        .says("limits.conf adds to containerd's service")
        .says("set `kernel`");
}
