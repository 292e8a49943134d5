//! `lint` took a file whose name ends in capitals for another kind.

use crate::sandbox::Sandbox;

const MODULES: &str = "overlay\nbr_netfilter\n";
const SYSCTLS: &str = "net.bridge.bridge-nf-call-iptables = 1\n";

#[test]
fn a_file_reads_the_same_whatever_the_case_of_its_ending() {
    for (stem, ending, text) in [
        ("k8s", "conf", MODULES),
        ("k8s", "conf", SYSCTLS),
        ("config", "toml", "version = 2\noom_score = 0\n"),
        (
            "10-kubeadm",
            "conf",
            "[Service]\nExecStart=/usr/bin/kubelet --v=2\n",
        ),
        ("kubelet", "service", "[Service]\nRestart=always\n"),
        ("empty", "yaml", ""),
    ] {
        let [small, capital] = [ending.to_owned(), ending.to_uppercase()].map(|ending| {
            let name = format!("{stem}.{ending}");
            let run = Sandbox::empty()
                .with(&name, text)
                .run(&format!("lint {name} --kubernetes-version 1.34"));
            (run.status, run.stdout.replace(&name, "FILE"))
        });
        assert_eq!(small, capital);
    }
}

#[test]
fn in_systemds_own_folder_such_a_file_loads_nothing() {
    let sandbox = Sandbox::empty()
        .with("modules-load.d/k8s.CONF", MODULES)
        .with("other.conf", "overlay\n")
        .with("sysctl.d/k8s.conf", SYSCTLS);
    let rules = sandbox.raised_rules(
        "lint modules-load.d/k8s.CONF other.conf sysctl.d/k8s.conf --kubernetes-version 1.34",
    );
    assert_eq!(
        Vec::from_iter(rules),
        ["host-file-not-read", "sysctl-needs-module"]
    );
}
