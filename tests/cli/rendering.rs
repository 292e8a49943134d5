//! What a host gets, by minor and join mode.

use crate::host::{CONFIG, DROP_IN, UNIT, fleet, holds, host, lacks};
use crate::sandbox::Sandbox;

#[test]
fn the_examples_render_as_recorded() {
    let sandbox = Sandbox::examples();
    assert_eq!(sandbox.run("render").ok().stderr, "");
    for name in [
        "amd64-01",
        "arm64-01",
        "gpu-01",
        "edge-pool",
        "k8s-node1",
        "hardened-1",
        "train-01",
    ] {
        let folder = format!("out/rendered/{name}");
        let show = |path: &String| {
            let place = format!("{folder}/{path}");
            format!(
                "==> /{path} {:o}\n{}",
                sandbox.mode(&place),
                sandbox.read(&place)
            )
        };
        insta::assert_snapshot!(
            name,
            sandbox.list(&folder).iter().map(show).collect::<String>()
        );
    }
}

#[test]
fn every_minor_and_join_mode_renders_what_lint_accepts() {
    for minor in 17..=38 {
        let sandbox = fleet(
            "{kubeadm: , token: {join: token}, certificate: {join: certificate}, none: {join: none}}",
        );
        let version = format!("--kubernetes-version 1.{minor}.0");
        sandbox
            .run(&format!(
                "render {version} --set cgroupVersion={}",
                if minor < 25 { 1 } else { 2 }
            ))
            .ok();
        for join in ["kubeadm", "token", "certificate", "none"] {
            let root = format!("out/rendered/{join}");
            let command = sandbox.read(&format!(
                "{root}/{}",
                if join.contains('k') { DROP_IN } else { UNIT }
            ));
            let config = sandbox.read(&format!("{root}/{CONFIG}"));
            assert_eq!(
                config.contains("containerRuntimeEndpoint:"),
                minor >= 27,
                "1.{minor}"
            );
            assert_eq!(
                command.contains("--container-runtime-endpoint=unix://"),
                minor < 27,
                "1.{minor}"
            );
            assert!(
                minor >= 24 || command.contains("--container-runtime=remote"),
                "1.{minor}"
            );
            assert!(
                minor < 27 || !command.contains("--container-runtime="),
                "1.{minor}"
            );
            sandbox.run(&format!("lint --root {root} {version}")).ok();
        }
    }
}

#[test]
fn each_join_mode_gets_its_files_and_secure_defaults() {
    for (join, files) in [
        ("kubeadm", vec![CONFIG, UNIT, DROP_IN]),
        (
            "token",
            vec![
                "etc/kubernetes/bootstrap-kubelet.conf",
                CONFIG,
                UNIT,
                DROP_IN,
            ],
        ),
        (
            "certificate",
            vec![CONFIG, UNIT, "var/lib/kubelet/kubeconfig"],
        ),
        ("none", vec![CONFIG, UNIT]),
    ] {
        let sandbox = host(&format!("join: {join}"));
        let config = sandbox.rendered("", CONFIG);
        assert_eq!(sandbox.list("out/rendered/a"), files);
        holds(
            &config,
            &["anonymous:\n    enabled: false", "readOnlyPort: 0"],
        );
        assert_eq!(config.contains("mode: Webhook"), join != "none");
    }
}

#[test]
fn a_minor_past_the_catalog_warns_and_passes_on_what_it_does_not_know() {
    let sandbox = host("kubelet: {newField: {depth: 2}}\nflags: {new-flag: x}");
    sandbox.run("check").exits(1);
    sandbox
        .run("check --kubernetes-version 1.60")
        .ok()
        .says("3 warnings");
    holds(
        &sandbox.rendered("--kubernetes-version 1.60", CONFIG),
        &["newField:\n  depth: 2"],
    );
    holds(
        &sandbox.rendered("--kubernetes-version 1.60", DROP_IN),
        &["--new-flag=x $KUBELET_EXTRA_ARGS\n"],
    );
}

#[test]
fn the_runtimes_unit_follows_from_its_socket() {
    for (socket, unit) in [
        ("/var/run/crio/crio.sock", "After=crio.service"),
        ("/run/cri-dockerd.sock", "After=cri-docker.service"),
    ] {
        holds(
            &host(&format!("criEndpoint: unix://{socket}")).rendered("", UNIT),
            &[unit],
        );
    }
    lacks(
        &host("criEndpoint: unix:///run/k3s/containerd/containerd.sock").rendered("", UNIT),
        &["containerd.service"],
    );
}

#[test]
fn enforcement_uses_slices_and_makes_cgroups_only_on_v1() {
    let sandbox = host("reserved: {kube: {memory: 1Gi}, system: {memory: 1Gi}, enforce: true}");
    let config = sandbox.rendered("", CONFIG);
    holds(
        &config,
        &[
            "kubeReservedCgroup: /kube.slice",
            "systemReservedCgroup: /system.slice",
            "- system-reserved",
        ],
    );
    lacks(&config, &["kubeletCgroups", "systemCgroups", "cgroupRoot"]);
    holds(
        &sandbox.rendered(
            "",
            "etc/systemd/system/containerd.service.d/10-kube-slice.conf",
        ),
        &["Slice=kube.slice"],
    );
    lacks(&sandbox.rendered("", UNIT), &["mkdir"]);
    holds(
        &sandbox.rendered("--set cgroupVersion=1", UNIT),
        &["Slice=kube.slice", "cpuset hugetlb", "mkdir"],
    );
    sandbox.finds(
        "--set cgroupDriver=cgroupfs",
        "conflicting-settings",
        "slices",
    );
}

#[test]
fn users_text_stays_text() {
    let sandbox = host(
        r#"unit: {environment: {A: "100% \"$x\"\nExecStart=/bin/evil"}}
flags: {root-dir: '/data/a b/%h/$HOME'}
kubelet: {providerID: "a: b\nreadOnlyPort: 1 # {{ host }}"}
files: {/etc/x: {content: "{{ host }}"}}"#,
    );
    holds(
        &sandbox.rendered("", UNIT),
        &[r#"Environment="A=100%% \"$x\"\nExecStart=/bin/evil""#],
    );
    holds(
        &sandbox.rendered("", DROP_IN),
        &[r#""--root-dir=/data/a b/%%h/$$HOME""#],
    );
    lacks(&sandbox.rendered("", CONFIG), &["\nreadOnlyPort: 1"]);
    assert_eq!(sandbox.rendered("", "etc/x"), "{{ host }}");
    host("unit: {Service: {Nice: \"1\\nUser=x\"}}").finds("", "bad-value", "one line");
    host("package: {maintainer: \"a\\nEssential: yes\"}").finds("", "bad-value", "one line");
}

#[test]
fn files_are_inline_copied_or_templated_and_modes_are_octal() {
    let sandbox = host(
        "vars: {site: north}\nfiles:\n  /a: {content: x, mode: 600}\n  /b: {file: b, mode: '0750'}\n  /c: {template: c}\n  /d: {content: x, secret: true}",
    )
    .with("profiles/b", b"\xff\0\r\n")
    .with("profiles/c", "{{ host }} {{ vars.site }}\n");
    assert_eq!(sandbox.rendered("", "c"), "a north\n");
    assert_eq!(sandbox.bytes("out/rendered/a/b"), b"\xff\0\r\n");
    assert_eq!(
        ["a", "b", "c", "d"].map(|name| sandbox.mode(&format!("out/rendered/a/{name}"))),
        [0o600, 0o750, 0o644, 0o600]
    );
}

#[test]
fn a_bad_file_is_reported() {
    for (files, rule, text) in [
        ("/etc/../../x: {content: x}", "bad-value", "leave the root"),
        ("etc/x: {content: x}", "bad-value", "absolute"),
        ("/x: {content: x, mode: 689}", "bad-value", "octal"),
        (
            "/x: {content: x, mode: 666}",
            "suspect-mode",
            "anyone can write",
        ),
        (
            "/x: {mode: 644}",
            "missing-setting",
            "content, file, template, folder and link",
        ),
        ("/x: {content: x, file: y}", "conflicting-settings", "both"),
        ("/x: {file: gone}", "unreadable-file", "gone"),
        (
            "/x: {content: x}, /x/y: {content: x}",
            "path-collision",
            "`/x/y`",
        ),
        (
            "/lib/x: {content: x}, /usr/lib/x: {content: x}",
            "path-collision",
            "`/lib/x`",
        ),
        (
            "/etc/kubernetes/kubelet-config.yaml: {content: x}",
            "path-collision",
            "nodepack writes",
        ),
        (
            "/usr/sbin/kubelet-node: {content: x}",
            "path-collision",
            "every package",
        ),
        (
            "/etc/sysctl.d: {content: x}",
            "path-collision",
            "a folder of the node",
        ),
        (
            "/etc/default/kubelet: {content: x}",
            "foreign-path",
            "official kubelet",
        ),
        (
            "/var/lib/kubelet/config.yaml: {content: x}",
            "foreign-path",
            "kubeadm",
        ),
    ] {
        host(&format!("files: {{{files}}}")).finds("", rule, text);
    }
    let embedded = "binaries: {kubelet: upstream}\npackage: {embedBinaries: true}\nfiles: {/usr/bin/kubelet: {content: x}}";
    host(embedded).finds("", "path-collision", "binaries.kubelet");
}

#[test]
fn an_overridden_template_is_used_and_read_back() {
    let head = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
    let with = |text: &str| {
        host("templates: t\nkubelet: {maxPods: 50}").with(
            "profiles/t/kubelet-config.yaml.j2",
            format!("{head}{text}\n"),
        )
    };
    let sound = with("{{ config | yaml }}\npodPidsLimit: 77");
    holds(
        &sound.rendered("", CONFIG),
        &["podPidsLimit: 77", "maxPods: 50"],
    );
    holds(&sound.rendered("", UNIT), &["Restart=always"]);
    with("{{ config | yaml }}\nhairpinMode: sideways")
        .run("render")
        .exits(1)
        .says("in the rendered files");
    with("cgroupDriver: systemd")
        .run("check")
        .says("maxPods is set, but the overridden templates");
    assert_eq!(
        with("{{ vars.gone }}").finds("", "template-error", "undefined")["line"],
        3
    );
    host("templates: t")
        .with("profiles/t/kubelet.servce.j2", "")
        .finds("", "unused-template", "replaces no");
}

#[test]
fn a_lone_1_17_trusts_only_a_certificate_that_it_makes() {
    let (sandbox, old) = (
        host("join: none\ncgroupVersion: 1"),
        "--kubernetes-version 1.17",
    );
    holds(
        &sandbox.rendered(&format!("{old} --set flags.cert-dir=/srv/pki"), CONFIG),
        &["/srv/pki/kubelet.crt"],
    );
    sandbox.finds(
        &format!("{old} --set 'kubelet={{tlsCertFile: /c, tlsPrivateKeyFile: /k}}'"),
        "no-authenticator",
        "",
    );
}

#[test]
fn a_template_cannot_lose_the_unit_or_the_kubelets_files() {
    let with =
        |name: &str, text: &str| host("templates: t").with(&format!("profiles/t/{name}.j2"), text);
    with("kubelet.service", "").finds("", "lost-in-template", "is empty");
    let drop_in = "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf";
    with(
        "10-kubeadm.conf",
        &format!("{drop_in} {{{{ (configFlags + flags) | join(' ') }}}}\n"),
    )
    .finds("", "lost-in-template", "--bootstrap-kubeconfig");
}

#[test]
fn copies_of_the_built_in_templates_lose_nothing() {
    let sandbox =
        host("templates: t\nlabels: {x: y}\nkubelet: {maxPods: 50}\nreserved: {kube: {cpu: 1}}");
    for name in [
        "kubelet.service.j2",
        "10-kubeadm.conf.j2",
        "kubelet-config.yaml.j2",
        "kubeconfig.j2",
    ] {
        let text = std::fs::read(crate::sandbox::repository("templates").join(name)).unwrap();
        sandbox.write(&format!("profiles/t/{name}"), text);
    }
    for setting in [
        "join=kubeadm",
        "join=token",
        "join=certificate",
        "join=none",
        "delivery=dropIn",
    ] {
        sandbox
            .run(&format!("check --set {setting}"))
            .ok()
            .omits("lost-in-template");
    }
}

#[test]
fn a_credential_under_files_is_a_secret_unasked() {
    let token = "abcdef.0123456789abcdef";
    let sandbox = host(&format!(
        "files:\n  /t: {{content: {token}}}\n  /k: {{file: k}}\n  /etc/kubernetes/bootstrap-token: {{content: x}}\n  /plain: {{content: 'users and contexts'}}"
    ))
    .with("profiles/k", "contexts: []\nusers: [{name: u, user: {token: eyJ.x}}]\n");
    sandbox.run("render").ok().says("hold secrets");
    let modes = ["t", "k", "etc/kubernetes/bootstrap-token", "plain"]
        .map(|name| sandbox.mode(&format!("out/rendered/a/{name}")));
    assert_eq!(modes, [0o600, 0o600, 0o600, 0o644]);
}
