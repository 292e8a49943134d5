//! `import` of one node and of a fleet.

use crate::sandbox::Sandbox;
use crate::{TOKEN, config, kubeconfig, unit};

const OPTIONS: &str = "--host n1 --kubernetes-version 1.34.3 -o p";

/// The profile without its comments.
fn profile(sandbox: &Sandbox, name: &str) -> String {
    sandbox
        .read(&format!("p/{name}"))
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn writes_top_level_keys_and_no_default() {
    let body = "cgroupDriver: systemd\nmaxPods: 110\nsyncFrequency: 60s\nstaticPodPath: /etc/kubernetes/manifests\nclusterDNS: [10.32.0.10]\n\
                clusterDomain: cluster.local\nkubeReserved: {cpu: 100m}\nauthentication: {x509: {clientCAFile: /pki/ca.pem}}\n\
                tlsCertFile: /pki/n1.pem\ntlsPrivateKeyFile: /pki/n1.key\nevictionHard: {memory.available: 1Gi, nodefs.available: 10%, imagefs.available: 15%}";
    let flags = "--config=/etc/kubernetes/kubelet-config.yaml --kubeconfig=/var/lib/kubelet/kubeconfig --hostname-override=n1 \\\n\
                 --node-ip=192.0.2.1 --node-labels=a=no --register-with-taints=b:NoSchedule --pod-max-pids=9 --root-dir=/data";
    let sandbox = Sandbox::empty()
        .with("c.yaml", config(body))
        .with(
            "kubelet.service",
            unit(flags)
                + "Restart=always\nLimitNOFILE=9\nEnvironment=A=50%%\n[Unit]\nAfter=containerd.service data.mount",
        )
        .with("kubeconfig", kubeconfig("client-certificate: /pki/n1.pem, client-key: /pki/n1.key"));
    sandbox
        .run(&format!(
            "import c.yaml kubelet.service kubeconfig {OPTIONS}"
        ))
        .ok()
        .omits("Not carried");
    insta::assert_snapshot!(profile(&sandbox, "n1.yaml"));
    sandbox.run("check p").ok();
}

#[test]
fn keeps_the_kubelets_defaults_where_nodepacks_differ() {
    let sandbox = Sandbox::empty()
        .with("c.yaml", config(""))
        .with("kubelet.service", unit("--container-runtime-endpoint=/s"));
    sandbox.run(&format!("import c.yaml {OPTIONS}")).ok();
    sandbox.run("diff c.yaml p").ok();
    assert!(profile(&sandbox, "n1.yaml").contains("cgroupDriver: cgroupfs"));
    sandbox
        .run("import kubelet.service --host bare --kubernetes-version 1.34 -o q")
        .ok();
    for (key, value) in [
        ("readOnlyPort", "10255"),
        ("authentication.anonymous.enabled", "true"),
    ] {
        sandbox
            .run(&format!("explain bare {key} --profiles q"))
            .ok()
            .says(value);
    }
}

#[test]
fn lists_what_it_leaves_out_and_copies_no_secret() {
    let flags = "--config=/c --bootstrap-kubeconfig=/etc/b --kubeconfig=/etc/k --provider-id=%H";
    let sandbox = Sandbox::empty()
        .with(
            "c.yaml",
            config("runtimeCgroups: /x\nstaticPodURLHeader: {Key: [hunter2]}"),
        )
        .with(
            "kubelet.service",
            unit(flags) + "Environment=HTTPS_PROXY=http://me:hunter2@proxy",
        )
        .with("b", kubeconfig(&format!("token: {TOKEN}")));
    let run = sandbox
        .run(&format!("import c.yaml kubelet.service b {OPTIONS}"))
        .ok()
        .omits("hunter2")
        .omits(TOKEN);
    run.says("runtimeCgroups")
        .says("staticPodURLHeader")
        .says("HTTPS_PROXY")
        .says("--provider-id")
        .says("bootstrap token");
    let written = String::from_utf8(sandbox.tree("p").into_values().flatten().collect()).unwrap();
    assert!(
        written.contains("join: token")
            && written.contains("runtimeCgroups")
            && !written.contains("hunter2")
            && !written.contains(TOKEN),
        "{written}"
    );
    sandbox.run("check p").ok();
}

#[test]
fn a_kubeconfig_that_it_cannot_write_stays_the_nodes() {
    let sandbox = Sandbox::empty()
        .with("c.yaml", config(""))
        .with("kubelet.service", unit("--config=/c --kubeconfig=/etc/k"));
    sandbox
        .run(&format!("import c.yaml kubelet.service {OPTIONS}"))
        .ok()
        .says("keeps its own");
    sandbox.run("render p -o r").ok();
    assert!(
        sandbox
            .read("r/n1/etc/systemd/system/kubelet.service")
            .contains(" --kubeconfig=/etc/k ")
            && !sandbox.exists("r/n1/etc/k")
    );
}

#[test]
fn overwrites_nothing_and_writes_nothing_from_a_broken_file() {
    let sandbox = Sandbox::empty()
        .with("c.yaml", config(""))
        .with("p/n1.yaml", "mine")
        .with("broken.yaml", "a: [");
    sandbox
        .run(&format!("import c.yaml {OPTIONS}"))
        .exits(2)
        .says("already exists");
    sandbox
        .run("import broken.yaml --host n2 --kubernetes-version 1.34 -o p")
        .exits(1);
    assert_eq!(
        sandbox.tree("p"),
        [("n1.yaml".to_owned(), b"mine".to_vec())].into()
    );
}

#[test]
fn factors_dumps_into_a_base_pools_and_remainders() {
    let sandbox = Sandbox::empty();
    let hosts = [
        ("web-1", 50, 1),
        ("web-2", 50, 2),
        ("gpu-1", 8, 3),
        ("gpu-2", 8, 4),
        ("odd", 9, 5),
    ];
    for (host, pods, range) in hosts {
        let dump = serde_json::json!({"kubeletconfig": {"podPidsLimit": 7, "maxPods": pods, "podCIDR": format!("10.0.{range}.0/24")}});
        sandbox.write(&format!("dumps/{host}.json"), dump.to_string());
    }
    sandbox
        .run("import dumps --kubernetes-version 1.34.3 -o p")
        .ok()
        .says("Imported 5 hosts");
    assert_eq!(
        profile(&sandbox, "gpu.yaml"),
        "extends: base.yaml\nkubelet:\n  maxPods: 8\nhosts:\n  gpu-1:\n    podCIDR: 10.0.3.0/24\n  gpu-2:\n    podCIDR: 10.0.4.0/24\n"
    );
    assert!(
        profile(&sandbox, "base.yaml").contains("podPidsLimit: 7")
            && profile(&sandbox, "others.yaml").contains("odd:")
    );
    for (host, ..) in hosts {
        sandbox.run(&format!("diff p dumps/{host}.json")).ok();
    }
}

#[test]
fn the_rendered_examples_import_to_the_same_units_and_configs() {
    let sandbox = Sandbox::examples();
    sandbox.shell("nodepack render --kubernetes-version 1.34.3 -o a && nodepack import a --kubernetes-version 1.34.3 -o p && nodepack render p -o b").ok();
    let report = sandbox.run("diff a b --output-format json").json();
    let changes = report["groups"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|group| group["changes"].as_array().unwrap());
    let unexpected: Vec<_> = changes
        .filter(|change| change["area"] != "file" && change["kind"] != "moved")
        .collect();
    assert!(
        unexpected.is_empty() && report["removed"] == serde_json::json!([]),
        "{unexpected:#?}"
    );
}

#[test]
fn refuses_a_host_that_the_folder_defines_and_a_fleet_under_one_name() {
    let sandbox = Sandbox::empty()
        .with("profiles/pool.yaml", "version: 1.34.3\nhosts: {a: }\n")
        .with("nodes/a/config.yaml", config(""));
    sandbox
        .run("import nodes --kubernetes-version 1.34")
        .exits(2)
        .says("already defined at profiles/pool.yaml:2");
    sandbox
        .run("import nodes --host a --kubernetes-version 1.34")
        .exits(2)
        .says("holds several nodes");
}

#[test]
fn quotes_text_that_would_look_like_a_slip() {
    for text in ["a\u{200b}b", "a\u{a0}b", "\u{201c}a\u{201d}", "a\u{2013}b"] {
        let sandbox = Sandbox::empty().with("c.yaml", config(&format!("providerID: \"{text}\"")));
        sandbox.run(&format!("import c.yaml {OPTIONS}")).ok();
        sandbox.run("check p").ok();
        sandbox.run("diff c.yaml p").ok();
    }
}

#[test]
fn a_gate_that_is_needed_before_the_config_is_read_stays_a_flag() {
    for (version, flags) in [
        (
            "1.23.1",
            "--dynamic-config-dir=/d --feature-gates=DynamicKubeletConfig=true",
        ),
        (
            "1.22.4",
            "--dynamic-config-dir=/d --feature-gates=DynamicKubeletConfig=true,NodeSwap=true",
        ),
    ] {
        let flags = format!("--config=/c.yaml --kubeconfig=/k {flags}");
        let sandbox = Sandbox::empty()
            .with("c.yaml", config(""))
            .with("kubelet.service", unit(&flags));
        sandbox
            .run(&format!(
                "import c.yaml kubelet.service --host a --kubernetes-version {version}"
            ))
            .ok();
        sandbox.run("check").ok();
    }
}

#[test]
fn a_value_that_only_the_node_knows_is_named_and_gets_no_default() {
    let flags = "--config=/c.yaml --node-ip ${ADDRESS} --max-pods=50 --cgroup-driver=${DRIVER}";
    let sandbox = Sandbox::empty().with("c.yaml", config("")).with(
        "kubelet.service",
        unit(flags) + "EnvironmentFile=-/etc/node.env",
    );
    sandbox
        .run(&format!("import c.yaml kubelet.service {OPTIONS}"))
        .ok()
        .says("--node-ip, whose value only the node knows")
        .says("--cgroup-driver, whose value only the node knows");
    let written = profile(&sandbox, "n1.yaml");
    assert!(
        written.contains("maxPods: 50") && !written.contains("cgroupfs"),
        "{written}"
    );
}

#[test]
fn names_a_config_and_a_command_line_that_it_did_not_read() {
    let sandbox = Sandbox::empty().with("kubelet.service", "[Service]\nExecStart=/opt/start.sh\n");
    sandbox
        .run(&format!("import kubelet.service {OPTIONS}"))
        .ok()
        .says("runs another program")
        .says("`join: kubeadm` is assumed")
        .says("the node keeps its own at `paths.config`");
    let written = profile(&sandbox, "n1.yaml");
    assert!(
        !written.contains("kubelet:") && !written.contains("cgroupfs"),
        "{written}"
    );
}

#[test]
fn a_config_that_was_not_read_stays_in_force_and_gets_no_defaults() {
    for (version, path) in [
        ("1.24", "/var/lib/kubelet/config.yaml"),
        ("1.31", "/etc/k.yaml"),
    ] {
        let flags = format!(
            "--config={path} --max-pods=50 --container-runtime-endpoint=unix:///run/crio/crio.sock"
        );
        let sandbox = Sandbox::empty().with("kubelet.service", unit(&flags));
        sandbox
            .run(&format!(
                "import kubelet.service --host n1 --kubernetes-version {version} -o p"
            ))
            .ok();
        sandbox.run("render p -o out").ok();
        let unit = sandbox.read("out/n1/etc/systemd/system/kubelet.service");
        let rendered: Vec<&str> = unit
            .split_whitespace()
            .filter(|word| word.starts_with("--"))
            .collect();
        let mut wanted: Vec<&str> = flags.split(' ').collect();
        wanted.retain(|flag| !rendered.contains(flag));
        assert_eq!((wanted, rendered.len()), (vec![], 3), "{unit}");
        assert!(!sandbox.path(&format!("out/n1{path}")).exists());
    }
}

#[test]
fn an_environment_file_that_lies_unread_stays_so_or_is_named() {
    let flags = "--config=/c.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
        --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf";
    let sandbox = Sandbox::empty()
        .with("n1/c.yaml", config(""))
        .with("n1/etc/systemd/system/kubelet.service", unit(flags))
        .with(
            "n1/var/lib/kubelet/kubeadm-flags.env",
            "KUBELET_KUBEADM_ARGS=--container-runtime=remote",
        )
        .with("n1/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=5")
        .with("n1/etc/sysconfig/kubelet", "KUBELET_EXTRA_ARGS=");
    sandbox
        .run(&format!("import --root n1 {OPTIONS}"))
        .ok()
        .says("/var/lib/kubelet/kubeadm-flags.env, which lies on the node unread")
        .says("/etc/default/kubelet, which lies on the node unread")
        .omits("/etc/sysconfig/kubelet");
    sandbox
        .shell("nodepack render p -o r && cp -r r/n1/. n1")
        .ok();
    sandbox
        .run("lint --root n1 --kubernetes-version 1.34.3")
        .ok();
}
