//! The node takes exactly the actions that `nodepack diff` prints.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::machine::Machine;
use crate::package::Package;
use crate::{NODEPACK, suite};

fn names(list: &Value) -> BTreeSet<String> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|name| name.as_str().unwrap().to_owned())
        .collect()
}

fn printed_by_diff(old: &Package, new: &Package) -> BTreeSet<String> {
    let mut diff = Command::new(NODEPACK);
    diff.args(["diff", "--output-format", "json"])
        .args([&old.profile, &new.profile]);
    let report: Value = serde_json::from_slice(&diff.output().unwrap().stdout).unwrap();
    let changes = report["groups"][0]["changes"].as_array().unwrap();
    changes
        .iter()
        .flat_map(|change| names(&change["costs"]))
        .collect()
}

/// Activates a package, and tells from the machine which actions that took.
fn taken_by_node(machine: &Machine) -> BTreeSet<String> {
    let checkpoint = |manager| machine.path(&format!("/var/lib/kubelet/{manager}_manager_state"));
    // A second line marks the checkpoints that are there now, and sysctls are noticed by their value.
    let cpu = machine.read("/var/lib/kubelet/cpu_manager_state").unwrap();
    fs::write(checkpoint("cpu"), format!("{cpu}marked\n")).unwrap();
    fs::write(checkpoint("memory"), "{}\nmarked\n").unwrap();
    machine.run(": >\"$sim/calls\"; sim_put /proc/sys/vm/swappiness \"6$$\"");
    let swappiness = machine.read("/proc/sys/vm/swappiness");

    let status = machine.kubelet_node(
        "activate --drained --ignore cgroup-driver,kubelet-version",
        None,
    );
    assert_eq!(status, Some(0), "{}", machine.log.borrow());

    let mut taken = BTreeSet::new();
    for call in machine.read("/sim/calls").unwrap().lines() {
        taken.extend(match call.split_once(' ').unwrap() {
            ("start", "kubelet.service") => Some("kubelet-restart".to_owned()),
            ("restart", "containerd.service") => Some("runtime-restart".to_owned()),
            ("restart", "systemd-modules-load.service") => Some("load-modules".to_owned()),
            ("restart", "kubelet-node-watch.service") => None,
            ("restart", unit) => Some(format!("restart:{unit}")),
            _ => None,
        });
    }
    for manager in ["cpu", "memory"] {
        if !fs::read_to_string(checkpoint(manager)).is_ok_and(|text| text.contains("marked")) {
            taken.insert(format!("delete-{manager}-manager-state"));
        }
    }
    if machine.read("/proc/sys/vm/swappiness") != swappiness {
        taken.insert("apply-sysctls".to_owned());
    }
    taken
}

#[test]
fn the_node_takes_the_actions_that_diff_prints() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(suite("changes.txt")).unwrap();
    let profiles: Vec<&str> = text.split("\n\n").collect();
    let packages: Vec<Package> = (profiles.iter().enumerate())
        .map(|(index, settings)| Package::build(folder.path(), index + 1, settings))
        .collect();
    let machine = Machine::new();
    // What kubeadm has left, for the profiles that lay a drop-in over it.
    machine.run("sim_put /etc/kubernetes/kubelet.conf ''; sim_put /var/lib/kubelet/config.yaml ''");
    machine.unpack(&packages[0]);
    assert_eq!(machine.kubelet_node("activate", None), Some(0));

    // Each in turn, and then backwards in strides that skip revisions.
    let route = (1..packages.len()).chain((0..packages.len() - 4).rev().step_by(5));
    let mut from = 0;
    let mut seen = BTreeSet::new();
    let mut disagreements = Vec::new();
    for to in route {
        let mut printed = printed_by_diff(&packages[from], &packages[to]);
        seen.extend(printed.clone());
        machine.unpack(&packages[to]);
        assert_eq!(machine.kubelet_node("installed", None), Some(0));
        let planned = names(&machine.status()["actions"]);
        let taken = taken_by_node(&machine);
        let is_planned = planned == printed;
        // These two are advice to the operator.
        printed.retain(|action| action != "drain" && action != "new-nodes-only");
        if !is_planned || taken != printed {
            disagreements.push(format!(
                "from `{}` to `{}`: diff {printed:?}, planned {planned:?}, taken {taken:?}",
                profiles[from], profiles[to]
            ));
        }
        from = to;
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert_eq!(seen.len(), 10, "not every action was tried: {seen:?}");
}
