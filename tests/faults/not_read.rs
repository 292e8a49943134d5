//! What was not understood is named, fails `--strict`, and is never filled in with a default.

use crate::reports::{config, profile};
use crate::sandbox::{Run, Sandbox};

const UNIT: &str = "etc/systemd/system/kubelet.service";
const VERSION: &str = "--kubernetes-version 1.36.0";

fn unit(lines: &str) -> String {
    format!("[Service]\nRestart=always\nRestartSec=10\n{lines}\n")
}

fn node(lines: &str) -> Sandbox {
    Sandbox::empty().with(&format!("a/{UNIT}"), unit(lines))
}

fn lint(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.run(&format!("lint {arguments} {VERSION}"))
}

const HIDING: [(&str, &str); 4] = [
    (
        "EnvironmentFile=/etc/node/flags\nExecStart=/usr/bin/kubelet $FLAGS",
        "/etc/node/flags",
    ),
    (
        "EnvironmentFile=-/etc/node/flags\nExecStart=/usr/bin/kubelet $FLAGS",
        "FLAGS",
    ),
    ("ExecStart=/opt/bin/start-node", "/opt/bin/start-node"),
    (
        "ExecStart=/usr/bin/kubelet --config=/etc/node/config.yaml",
        "/etc/node/config.yaml",
    ),
];

#[test]
fn what_is_hidden_is_named_and_fails_a_strict_run() {
    for (lines, name) in HIDING {
        let sandbox = node(lines);
        lint(&sandbox, "--root a")
            .ok()
            .says("warning[not-read]")
            .says(name)
            .says("Not seen:");
        lint(&sandbox, "--root a --strict").exits(1);
    }
}

#[test]
fn diff_states_no_default_for_what_is_hidden() {
    for (lines, _) in HIDING {
        let sandbox = node(lines).with("p.yaml", profile(""));
        let changes = sandbox.changes("a p.yaml");
        let driver = changes
            .iter()
            .find(|change| change["key"] == "cgroupDriver");
        assert_eq!(driver.unwrap()["old"], "<not read>", "{lines}");
    }
}

#[test]
fn two_nodes_that_hide_the_same_are_not_called_equal_without_a_word() {
    let (lines, name) = HIDING[2];
    let sandbox = node(lines).with(&format!("b/{UNIT}"), unit(lines));
    sandbox
        .run(&format!("diff a b {VERSION}"))
        .says("not-read")
        .says(name);
}

#[test]
fn import_names_what_is_hidden() {
    for (lines, name) in HIDING {
        let sandbox = node(lines);
        sandbox
            .run(&format!("import --root a --host a {VERSION}"))
            .says(name);
        let written = sandbox.tree("profiles");
        let profiles = written.iter().filter(|(path, _)| path.ends_with(".yaml"));
        for (path, text) in profiles {
            assert!(
                !String::from_utf8_lossy(text).contains("cgroupfs"),
                "{path}: {lines}"
            );
        }
    }
}

#[test]
fn a_wrapper_passes_the_flags_on() {
    for start in [
        "/usr/bin/env GOGC=50 /usr/bin/kubelet",
        "/usr/bin/env -u HOME kubelet",
        "/usr/bin/taskset -c 0-3 /opt/bin/kubelet-v1.36.0",
        "/usr/bin/kube-log-runner -log-file=/var/log/kubelet.log /usr/bin/kubelet",
        "/usr/bin/docker run --name kubelet --rm -v /var/lib/kubelet:/var/lib/kubelet example.org/kubelet:v1.36.0",
        "/usr/bin/podman run --entrypoint /usr/bin/kubelet -v /etc:/etc example.org/kubelet:v1.36.0",
        "/usr/bin/docker run --net host example.org/hyperkube:v1.36.0 kubelet",
    ] {
        let sandbox = node(&format!(
            "ExecStart={start} --root-dir /var/lib/kubelet --network-plugin=cni"
        ));
        let findings = sandbox.findings(&format!("lint --root a {VERSION}"));
        let errors = findings
            .iter()
            .filter(|finding| finding["severity"] == "error");
        let rules: Vec<_> = errors.map(|finding| &finding["rule"]).collect();
        assert_eq!(rules, ["removed-flag"], "{start}");
    }
}

#[test]
fn a_container_that_is_only_named_after_the_kubelet_hides_its_flags() {
    let sandbox = node("ExecStart=/usr/bin/docker start kubelet -a");
    lint(&sandbox, "--root a").ok().says("warning[not-read]");
}

#[test]
fn a_slip_in_the_kind_is_still_an_error() {
    let text = config("").replace("KubeletConfiguration", "KubeletConfig");
    lint(&Sandbox::empty().with("c.yaml", text), "c.yaml")
        .exits(1)
        .says("config-type");
}

#[test]
fn one_empty_dump_is_named_and_the_rest_are_compared() {
    let sandbox = Sandbox::empty()
        .with("p.yaml", "version: 1.36.0\nhosts: {a: , b: }\n")
        .with("dumps/a.json", r#"{"kubeletconfig": {"maxPods": 7}}"#)
        .with("dumps/b.json", "");
    for sides in ["p.yaml dumps", "dumps p.yaml"] {
        sandbox
            .run(&format!("diff {sides}"))
            .says("maxPods")
            .says("b.json")
            .omits("Removed");
    }
}

#[test]
fn a_file_that_the_package_leaves_alone_is_not_removed() {
    let sandbox = Sandbox::empty().with("p.yaml", profile(""));
    sandbox.run("render p.yaml -o tree").ok();
    sandbox.shell("cp -r tree/a a").ok();
    sandbox.write("a/etc/kubernetes/pki/front-proxy-ca.crt", "text");
    sandbox.has_no_difference("a", "p.yaml");
}

#[test]
fn a_folder_of_roots_is_judged_node_by_node() {
    let command = "ExecStart=/usr/bin/kubelet --config=/etc/c.yaml";
    let sandbox = Sandbox::empty().with("nodes/empty/etc/kubernetes/notes", "");
    for (name, pods) in [("a", "10"), ("b", "-1"), ("c", "\0")] {
        sandbox.write(&format!("nodes/{name}/{UNIT}"), unit(command));
        sandbox.write(
            &format!("nodes/{name}/etc/c.yaml"),
            config(&format!("maxPods: {pods}")),
        );
    }
    lint(&sandbox, "nodes")
        .exits(1)
        .says("nodes/b/etc/c.yaml:3")
        .says("nodes/c/etc/c.yaml")
        .says("nodes/empty")
        .says("Judged: 3 node roots.");
}

#[test]
fn files_without_a_version_are_not_counted_as_judged() {
    Sandbox::empty()
        .with("repo/a/config.yaml", config("maxPods: 10"))
        .with("repo/b/config.yaml", config("maxPods: 20"))
        .run("lint repo")
        .exits(2)
        .says("Judged: nothing.");
}

#[test]
fn a_repository_is_searched_and_its_other_files_are_left_alone() {
    let sandbox = Sandbox::empty()
        .with("repo/README.md", config("maxPods: -2"))
        .with("repo/.git/old.yaml", config("maxPods: -3"))
        .with(
            "repo/app/pod.yaml",
            "apiVersion: v1\nkind: Pod\n# on the kubelet\n",
        )
        .with(
            "repo/app/agent.service",
            "[Unit]\nAfter=kubelet.service\nBogus=1\n",
        )
        .with("repo/profiles/p.yaml", profile("kubelet: {maxPods: -4}"))
        .with("repo/roles/kubelet.yaml.j2", config("maxPods: {{ pods }}"))
        .with(
            "repo/node/kubelet.service",
            unit("ExecStart=/usr/bin/kubelet --config=/etc/c.yaml $FLAGS"),
        )
        .with(
            "repo/node/kubelet.service.d/20-x.conf",
            "[Service]\nEnvironment=FLAGS=--no-such-flag\n",
        )
        .with("repo/node/c.yaml", config("maxPods: -1"))
        .with(
            "repo/k3s/config.yaml",
            "kubelet-arg: [network-plugin=cni]\n",
        );
    let findings = sandbox.findings(&format!("lint repo {VERSION}"));
    let found = |rule: &str, file: &str| {
        findings
            .iter()
            .any(|finding| finding["rule"] == rule && finding["file"] == format!("repo/{file}"))
    };
    assert!(found("out-of-range", "node/c.yaml"), "{findings:#?}");
    assert!(
        found("unknown-flag", "node/kubelet.service.d/20-x.conf"),
        "{findings:#?}"
    );
    assert!(found("removed-flag", "k3s/config.yaml"), "{findings:#?}");
    assert!(found("not-read", "roles/kubelet.yaml.j2"), "{findings:#?}");
    for other in ["README", ".git", "app/", "profiles/"] {
        lint(&sandbox, "repo").omits(&format!("repo/{other}"));
    }
}

#[test]
fn a_folder_without_settings_is_not_called_clean() {
    let sandbox = Sandbox::empty().with("repo/a.txt", "text");
    lint(&sandbox, "repo").exits(2).says("holds no kubelet");
}
