//! Importing a fleet at several versions, and proving it with `diff --effective`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::{config, kubeconfig};

const UNIT: &str = "[Unit]\nDescription=Old\nAfter=docker.service\n[Service]\nRestart=on-failure\nLimitNOFILE=9000\n\
    EnvironmentFile=/etc/default/kubelet\nEnvironment=GOGC=50\n\
    ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_EXTRA_ARGS\n";

fn nodes() -> Sandbox {
    let sandbox = Sandbox::empty();
    for host in ["db-1", "web-1", "web-2"] {
        let write = |path: &str, text: &str| sandbox.write(&format!("nodes/{host}/{path}"), text);
        write("etc/systemd/system/kubelet.service", UNIT);
        write(
            "etc/default/kubelet",
            "KUBELET_EXTRA_ARGS=--max-pods=50 --node-labels=a=b\n",
        );
        write(
            "var/lib/kubelet/config.yaml",
            &config(
                "clusterDNS: [10.96.0.10]\nauthentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}",
            ),
        );
        write(
            "etc/kubernetes/kubelet.conf",
            &kubeconfig("client-certificate: /c, client-key: /c"),
        );
    }
    sandbox.shell("chmod -R u=rwX,go=rX nodes").ok();
    sandbox
}

fn versions(sandbox: &Sandbox, folder: &str) -> Value {
    let listing = sandbox
        .run(&format!("hosts {folder} --output-format json"))
        .ok()
        .json();
    let hosts = listing["hosts"].as_array().unwrap().iter();
    Value::Object(
        hosts
            .map(|host| {
                (
                    host["name"].as_str().unwrap().into(),
                    host["version"].clone(),
                )
            })
            .collect(),
    )
}

#[test]
fn each_node_gets_its_own_version() {
    let node = |name, version| json!({"metadata": {"name": name}, "status": {"nodeInfo": {"kubeletVersion": version}}});
    let list = json!({"kind": "List", "items": [node("db-1", "v1.33.5-eks-113cf36"), node("web-1", "v1.35.0-rc.1+k3s1")]});
    let sandbox = nodes().with("list.json", list.to_string());
    sandbox
        .run("import nodes -o a --kubernetes-version web-*=1.35.1 --kubernetes-version 1.34.3")
        .ok();
    assert_eq!(
        versions(&sandbox, "a"),
        json!({"db-1": "1.34.3", "web-1": "1.35.1", "web-2": "1.35.1"})
    );
    sandbox
        .run("import nodes -o b --versions list.json --kubernetes-version 1.34.3")
        .ok();
    assert_eq!(
        versions(&sandbox, "b"),
        json!({"db-1": "1.33.5", "web-1": "1.35.0-rc.1", "web-2": "1.34.3"})
    );
    sandbox
        .run("diff nodes b --effective")
        .ok()
        .says("No change in meaning on 3 hosts");

    // A rendered tree says its versions, as a running node does.
    sandbox.run("render a -o rendered").ok();
    sandbox.run("import rendered -o c").ok();
    assert_eq!(versions(&sandbox, "c"), versions(&sandbox, "a"));
}

#[test]
fn a_version_is_never_guessed() {
    let sandbox = nodes().with("pods.json", r#"{"items": [{"metadata": {"name": "a"}}]}"#);
    for (options, cause) in [
        ("--kubernetes-version web-[1:2]=1.35.1", "version on db-1;"),
        (
            "--kubernetes-version 1.34 --kubernetes-version db-2=1.35",
            "did you mean `db-1`",
        ),
        (
            "--kubernetes-version 1.34 --kubernetes-version 1.35",
            "two versions",
        ),
        (
            "--versions pods.json",
            "not the output of `kubectl get nodes",
        ),
    ] {
        sandbox
            .run(&format!("import nodes {options}"))
            .exits(2)
            .says(cause);
    }
    assert!(!sandbox.exists("profiles"));
}

#[test]
fn effective_ignores_layout_and_nothing_that_the_kubelet_gets() {
    let sandbox = nodes();
    sandbox.run("import nodes --kubernetes-version 1.34.3").ok();
    sandbox.run("diff nodes profiles").exits(1).says("--config");
    sandbox
        .run("diff nodes profiles --effective")
        .ok()
        .omits("moved");
    for (assignment, shown) in [
        ("kubelet.maxPods=51", "maxPods: 50 -> 51"),
        (
            "kernel.sysctl.vm.max_map_count=262144",
            "vm.max_map_count: 262144",
        ),
        ("labels.a=c", "--node-labels"),
        ("unit.environment.GOGC=60", "GOGC: 50 -> 60"),
        ("unit.Service.LimitNOFILE=null", "LimitNOFILE: was 9000"),
    ] {
        sandbox
            .run(&format!(
                "diff nodes profiles --effective --set {assignment}"
            ))
            .exits(1)
            .says(shown);
    }
    for assignment in [
        "paths.config=/etc/k.yaml",
        "unit.Service.RestartSec=1",
        "package.revision=2",
        "files./etc/a.content=a",
    ] {
        sandbox
            .run(&format!("diff profiles --effective --set {assignment}"))
            .ok();
    }
    sandbox
        .run("diff nodes profiles --effective --output-format unified")
        .exits(2)
        .says("compares no files");
}

#[test]
fn effective_shows_another_api_server_and_no_secret() {
    let sandbox = nodes();
    let other =
        kubeconfig("client-certificate: /c, client-key: /c").replace("api.example", "new.example");
    sandbox.write("nodes/web-2/etc/kubernetes/kubelet.conf", other);
    sandbox.shell("echo LOGIN=hunter2 >>nodes/web-2/etc/default/kubelet && chmod 600 nodes/web-2/etc/default/kubelet").ok();
    let run = sandbox
        .run("diff nodes/web-1 nodes/web-2 --kubernetes-version 1.34 --effective")
        .exits(1);
    run.says("-> https://new.example.org:6443")
        .says("Environment LOGIN")
        .omits("hunter2");
}
