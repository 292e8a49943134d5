//! `status` and `rollout` against simulated machines, which run the real scripts and `kubelet-node`.

mod site;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use self::site::Site;
use crate::machine::CONFIG;
use crate::suite;

const FIRST: &str = "kubelet: {maxPods: 41}";
const RESTARTS: &str = "kubelet: {maxPods: 42}";
const DRAINS: &str = "kubelet: {maxPods: 43, cpuManagerPolicy: static, reservedSystemCPUs: '0'}";

#[test]
fn a_change_is_planned_rolled_out_and_undone() {
    let site = Site::running(3, FIRST);
    site.machines[0].run("sim_put /sim/control-plane ''");
    site.run("status").ok().says("3 of 3 hosts");
    site.build(2, RESTARTS);
    site.run("status").exits(1).says("maxPods: 42 -> 41");

    let plan = site.run("rollout --plan --output-format json").ok().json();
    let turn = |index: usize| [&plan["hosts"][index]["name"], &plan["hosts"][index]["turn"]];
    assert_eq!(turn(0), ["node2", "canary"]);
    assert_eq!(turn(1), ["node1", "control-plane"]);
    assert_eq!(turn(2), ["node3", "batch"]);
    assert_eq!(plan["hosts"][0]["actions"], json!(["kubelet-restart"]));
    assert_eq!(plan["hosts"][0]["changes"][0]["key"], "maxPods");
    site.run("rollout")
        .exits(2)
        .says("Go ahead?")
        .says("give --yes");
    assert_eq!(site.max_pods(), ["41"; 3]);

    site.run("rollout --yes --host node[1:2]")
        .ok()
        .says("node2: confirmed 1.34.3-2");
    site.run("rollout --yes")
        .ok()
        .says("2 unchanged")
        .says("Confirmed 1 host");
    assert_eq!(site.max_pods(), ["42"; 3]);
    assert!(site.drained().is_empty());
    site.run("status").ok();

    site.run("rollout --undo --yes")
        .ok()
        .says("Took back 3 hosts");
    site.run("rollout --undo --yes")
        .ok()
        .says("0 hosts to change");
    assert_eq!(site.max_pods(), ["41"; 3]);
}

#[test]
fn undoing_leaves_the_hosts_that_the_last_rollout_did_not_change() {
    let site = Site::running(2, FIRST);
    site.build(2, RESTARTS);
    site.run("rollout --yes").ok();
    site.edit(3, DRAINS);
    site.sandbox.run("build --host node1").ok();
    site.run("rollout --yes --host node1").ok();
    site.run("rollout --undo --yes")
        .ok()
        .says("Took back 1 host");
    assert_eq!(site.max_pods(), ["42"; 2]);
    assert_eq!(site.drained(), ["node1"; 2]);
}

#[test]
fn automatic_revisions_reach_only_the_selected_hosts_that_changed() {
    let site = Site::running(3, FIRST);
    let profile = "extends: ../settings.yaml\npackage: {revision: auto, formats: [tar]}\nhosts:\n  node1:\n  \
                   node2: {kubelet: {maxPods: 42}}\n  node3: {kubelet: {maxPods: 42}, vars: {ring: late}}\n";
    site.sandbox.write("profiles/fleet.yaml", profile);
    site.sandbox.run("build").ok();
    site.run("rollout --yes --select vars.ring=late").ok();
    assert_eq!(site.max_pods(), ["41", "41", "42"]);
    let rest = site.run("rollout --yes").ok();
    rest.says("node2: confirmed 1.34.3-2").says("2 unchanged");
    site.run("status").ok();
}

#[test]
fn a_drain_is_bounded_and_only_its_own_cordon_is_lifted() {
    let site = Site::running(2, FIRST);
    site.machines[0].run("sim_put /sim/cordoned ''");
    site.machines[1].run("sim_put /sim/budget ''");
    site.build(2, DRAINS);
    let run = site.run("rollout --yes --timeout 77").exits(1);
    run.says("node2: it could not be drained")
        .says("pods/\"db-0\"");
    assert_eq!(site.max_pods(), ["43", "41"]);
    assert_eq!(site.cordons(), [true, false]);
    let calls = site.sandbox.read("kubectl-calls");
    assert!(calls.contains("drain node2 --ignore-daemonsets --timeout=77s\n"));
}

#[test]
fn a_node_that_fails_returns_and_stops_the_rollout() {
    let site = Site::running(2, FIRST);
    let exits = "kubelet: {maxPods: 42}\nunit: {environment: {SIM_KUBELET: exits-late}}";
    for (revision, settings, cause) in [
        (2, exits, "no such cgroup"),
        (
            3,
            "kubelet: {maxPods: 13}",
            "did not start a pod within 8 s: Failed to create pod sandbox",
        ),
    ] {
        site.build(revision, settings);
        let run = site.run("rollout --yes --timeout 8").exits(1).says(cause);
        let run = run
            .says("It is on 1.34.3-1")
            .says("stopped by node1; 1 left as before");
        run.omits("0123456789abcdef");
        assert_eq!(site.max_pods(), ["41"; 2]);
        assert_eq!(site.machines[0].status()["status"], "failed");
        assert_eq!(site.machines[1].status()["status"], "ok");
    }
}

#[test]
fn a_killed_run_leaves_no_unconfirmed_revision_and_the_next_continues() {
    let site = Site::running(2, FIRST);
    site.build(2, DRAINS);
    for waits in [true, false] {
        site.machines[0].run("sim_put /sim/kill ''");
        assert_eq!(site.run("rollout --yes").status, None);
        assert_eq!(site.machines[0].status()["status"], "on-trial");
        assert_eq!(site.cordons(), [true, false]);
        if waits {
            site.machines[0].run("sim_wait 600");
            assert_eq!(site.max_pods(), ["41"; 2]);
        }
    }
    site.run("rollout --yes").ok().says("Confirmed 2 hosts");
    assert_eq!(site.max_pods(), ["43"; 2]);
    assert_eq!(site.cordons(), [false; 2]);
}

#[test]
fn a_second_run_is_refused_while_the_first_is_alive() {
    let site = Site::running(2, FIRST);
    site.build(2, RESTARTS);
    let mut first = site.command("rollout");
    first
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut first = first.spawn().unwrap();
    let mut plan = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(plan.any(|line| line.unwrap().contains("2 hosts to change")));
    site.run("rollout --yes --host node2")
        .exits(2)
        .says("another rollout is under way");
    first.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(site.max_pods(), ["42"; 2]);
}

#[test]
fn the_survey_stops_it_before_anything_changes() {
    let site = Site::running(2, FIRST);
    site.build(2, RESTARTS);
    let drop_in = "/etc/systemd/system/kubelet.service.d/90-local.conf";
    for (path, lines, cause) in [
        (
            "/etc/default/kubelet",
            "KUBELET_EXTRA_ARGS=--max-pods=9",
            "/etc/default/kubelet:1 sets maxPods to 9",
        ),
        (
            "/etc/default/kubelet",
            "KUBELET_EXTRA_ARGS=--network-plugin=cni",
            "error[removed-flag]",
        ),
        (
            drop_in,
            "[Service] ExecStart= ExecStart=/usr/bin/kubelet",
            "90-local.conf:3 sets ExecStart=",
        ),
        (
            "/usr/bin/kubelet",
            "'#!/bin/sh' 'echo Kubernetes v1.33.1'",
            "install kubelet 1.34 first",
        ),
        (
            "/proc/sys/kernel/random/boot_id",
            "other",
            "is another machine",
        ),
    ] {
        let (machine, before) = (&site.machines[1], site.machines[1].read(path));
        machine.run(&format!("set -f; sim_put {path} {lines}"));
        site.run("rollout --yes")
            .exits(1)
            .says(cause)
            .says("Nothing was changed");
        match before {
            Some(text) => fs::write(machine.path(path), text).unwrap(),
            None => machine.remove(path),
        }
    }
    site.edit(2, "kubelet: {maxPods: 44}");
    site.run("rollout --yes")
        .exits(2)
        .says("do not match the profiles of node1, node2");
    site.edit(2, RESTARTS);
    fs::remove_file(site.sandbox.path("nodes/node2")).unwrap();
    site.run("rollout --yes")
        .exits(1)
        .says("node2: unreachable: ssh: connect");
    assert_eq!(site.max_pods(), ["41"; 2]);

    site.run("rollout --yes --skip-unreachable")
        .exits(1)
        .says("Confirmed 1 host; 1 unreachable");
    assert_eq!(site.max_pods(), ["42", "41"]);
    site.sandbox.write(
        "out/packages/kubelet-node-node1_1.34.3-2_amd64.tar.gz",
        "damaged",
    );
    site.run("rollout --plan")
        .exits(2)
        .says("has changed since it was built");
}

#[test]
fn status_shows_drift_in_meaning_and_a_row_for_a_host_that_does_not_answer() {
    let site = Site::running(4, FIRST);
    let config = site.machines[0].read(CONFIG).unwrap();
    fs::write(site.machines[0].path(CONFIG), config + "# a comment\n").unwrap();
    site.machines[0].run("sim_put /var/lib/kubelet/kubeadm-flags.env KUBELET_KUBEADM_ARGS=--v=2");
    site.machines[1].run("sim_put /etc/default/kubelet KUBELET_EXTRA_ARGS=--pod-max-pids=500");
    site.machines[2].run("systemctl stop kubelet.service");
    fs::remove_file(site.sandbox.path("nodes/node4")).unwrap();
    site.sandbox.write("ssh-calls", "");

    let hosts = &site.run("status --output-format json").exits(1).json()["hosts"];
    assert_eq!(hosts[0]["matches"], true, "{hosts:#}");
    assert_eq!(hosts[0]["node"]["changedFiles"][0]["path"], CONFIG);
    assert_eq!(hosts[1]["drift"][0]["key"], "podPidsLimit");
    assert_eq!(hosts[2]["node"]["status"], "unhealthy");
    assert_eq!(hosts[3]["reachable"], false);
    assert_eq!(site.sandbox.read("ssh-calls").matches("node1").count(), 1);
    site.run("status")
        .exits(1)
        .says("unreachable")
        .says("1 of 4 hosts");

    site.run("status --ssh ./absent")
        .exits(2)
        .says("cannot run ./absent");

    site.run("rollout --yes --host node1")
        .ok()
        .says("Confirmed 1 host");
    assert_eq!(site.machines[0].status()["changedFiles"], json!([]));
}

#[test]
fn a_foreign_file_that_beats_containerds_or_the_kernels_settings_is_found() {
    let site = Site::bare(1);
    site.build(
        1,
        "containerd: {version: 2.1}\nkernel: {sysctl: {vm.swappiness: 1}}",
    );
    site.run("rollout --plan").ok();
    let machine = &site.machines[0];
    machine.run("sim_put /etc/sysctl.d/zzz.conf vm.swappiness=60");
    machine.run("sim_put /etc/containerd/conf.d/a.toml version=3 'root=\"/srv/containerd\"'");
    let plan = site.run("rollout --plan").exits(1);
    plan.says("zzz.conf:1 sets vm.swappiness to 60, instead of 1")
        .says("a.toml:2 sets containerd's root to \"/srv/containerd\"");
}

#[test]
fn a_node_of_the_first_release_is_read_and_upgraded() {
    let site = Site::bare(1);
    let machine = &site.machines[0];
    let released = suite("released/kubelet-node-node1_1.34.3-2_amd64.tar.gz");
    machine.run(&format!(
        "tar -C \"$sim_root\" -xzf '{}'; sim_unpacked",
        released.display()
    ));
    assert_eq!(machine.kubelet_node("activate", None), Some(0));
    site.build(3, RESTARTS);
    let status = site.run("status --output-format json").exits(1).json();
    assert_eq!(status["hosts"][0]["node"]["active"]["revision"], "1.34.3-2");
    site.run("rollout --yes").ok();
    site.run("status").ok();
}

/// Gives the settings of a kubeadm cluster, with scripts for its kubelet and kubeadm.
fn kubeadm_cluster(site: &Site, version: &str, max_pods: u32) -> String {
    let kubelet = format!("#!/bin/sh\necho Kubernetes v{version}\n");
    let kubeadm = "#!/bin/sh\n[ \"$1\" = upgrade ] || exit 1\ncd \"$KUBELET_NODE_ROOT\"\n\
                   echo \"$*\" >sim/kubeadm\n: >var/lib/kubelet/kubeadm-flags.env\n";
    site.sandbox.write("kubelet", kubelet);
    site.sandbox.write("kubeadm", kubeadm);
    format!(
        "version: {version}\njoin: kubeadm\nkubelet: {{maxPods: {max_pods}}}\n\
         binaries: {{kubelet: {{file: kubelet}}, kubeadm: {{file: kubeadm}}}}"
    )
}

fn join_with_kubeadm(site: &Site) {
    let kubeconfig = "{kind: Config, apiVersion: v1, current-context: c, users: [{name: u, user: {token: t}}], \
        contexts: [{name: c, context: {cluster: k, user: u}}], clusters: [{name: k, cluster: {server: 'https://127.0.0.1:6443'}}]}";
    for machine in &site.machines {
        fs::write(machine.path("/etc/kubernetes/kubelet.conf"), kubeconfig).unwrap();
        machine.run("sim_put /var/lib/kubelet/kubeadm-flags.env KUBELET_KUBEADM_ARGS=--pod-infra-container-image=pause");
        machine.run("sim_read; sim_started=1; sim_write");
    }
}

#[test]
fn a_first_package_that_spells_out_the_machines_own_name_takes_no_drain() {
    let site = Site::bare(1);
    join_with_kubeadm(&site);
    let unit = "/usr/lib/systemd/system/kubelet.service";
    site.machines[0].run(&format!(
        "sim_put {unit} '[Service]' 'ExecStart=/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf --cgroup-driver=systemd'"
    ));
    site.build(1, &kubeadm_cluster(&site, "1.34.3", 41));
    let plan = site.run("rollout --plan").ok();
    plan.says("--hostname-override: node1").omits("drain");
}

#[test]
fn a_new_minor_brings_its_binaries_and_runs_kubeadm_and_a_failure_brings_the_old_kubelet_back() {
    let site = Site::bare(2);
    site.machines[1].run("sim_put /sim/control-plane ''");
    join_with_kubeadm(&site);
    site.build(1, &kubeadm_cluster(&site, "1.34.3", 41));
    site.run("rollout --yes").ok();
    site.sandbox.write("kubectl-calls", "");
    let kubelet_of = |index: usize| site.machines[index].read("/usr/bin/kubelet").unwrap();

    site.build(1, &kubeadm_cluster(&site, "1.36.1", 42));
    site.run("rollout --yes")
        .exits(1)
        .says("one minor at a time");
    site.build(1, &kubeadm_cluster(&site, "1.35.1", 13));
    site.run("rollout --yes --timeout 8")
        .exits(1)
        .says("stopped by node2");
    assert!(kubelet_of(1).contains("1.34.3"));

    site.build(2, &kubeadm_cluster(&site, "1.35.1", 42));
    site.run("rollout --yes").ok();
    assert_eq!(site.max_pods(), ["42"; 2]);
    assert!(kubelet_of(0).contains("1.35.1") && kubelet_of(1).contains("1.35.1"));
    assert_eq!(
        site.machines[0].read("/sim/kubeadm").unwrap(),
        "upgrade node\n"
    );
    assert_eq!(
        site.machines[1].read("/sim/kubeadm").unwrap(),
        "upgrade apply --yes v1.35.1\n"
    );
    assert_eq!(site.drained(), ["node2", "node2", "node1"]);

    site.run("rollout --undo --yes").ok();
    assert!(kubelet_of(0).contains("1.34.3"));
}
