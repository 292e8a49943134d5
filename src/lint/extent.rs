//! Says how much of a node was judged, so that "no findings" claims no more than that.

use crate::component::NodeState;
use crate::component::containerd::Containerd;
use crate::component::kubelet::config::MainFile;
use crate::component::kubelet::installed::classify::Form;
use crate::diagnostic::counted;
use crate::input::Holder;

/// Describes one node, as in "Judged: the unit, 4 flags. Not seen: the config."
pub fn of_node(state: &NodeState) -> String {
    let node = &state.kubelet;
    let config = &node.config;
    let mut judged: Vec<String> = Vec::new();
    let mut unseen: Vec<&str> = Vec::new();
    if node.cgroups.is_some() {
        judged.push("the unit".into());
    } else {
        unseen.push("the unit");
        if !node.directives.is_empty() {
            judged.push("the unit's drop-ins".into());
        }
    }
    if !config.args.is_empty() {
        judged.push(counted(config.args.len(), "flag"));
    }
    // A running kubelet reports its config with the flags applied.
    if !config.all_flags_known && node.form != Some(Form::Configz) {
        unseen.push(if config.args.is_empty() {
            "the flags"
        } else {
            "any further flags"
        });
    }
    let configs = usize::from(node.form.is_some()) + node.alternatives.len();
    if configs > 0 {
        judged.push(counted(configs, "config"));
    } else if config.main_file == MainFile::Unseen {
        unseen.push("the config");
    }
    if !node.kubeconfigs.is_empty() {
        judged.push(counted(node.kubeconfigs.len(), "kubeconfig"));
    }
    judged.extend(state.containerd.iter().flat_map(of_containerd));
    if state.kernel.files > 0 {
        judged.push(counted(state.kernel.files, "host file"));
    }
    let mut sentences = Vec::new();
    if !judged.is_empty() {
        sentences.push(format!("Judged: {}.", judged.join(", ")));
    }
    if !unseen.is_empty() {
        sentences.push(format!("Not seen: {}.", unseen.join(", ")));
    }
    sentences.join(" ")
}

/// Lists the parts of containerd that were there to judge.
pub fn of_containerd(containerd: &Containerd) -> Vec<String> {
    let mut parts = Vec::new();
    if containerd.unit.is_whole {
        parts.push("containerd's unit".into());
    }
    let sets = containerd.files.iter().chain(&containerd.strays);
    let configs: usize = sets.map(|files| files.files.len()).sum();
    for (count, noun) in [
        (configs, "containerd config"),
        (containerd.registries.len(), "hosts.toml file"),
    ] {
        if count > 0 {
            parts.push(counted(count, noun));
        }
    }
    parts
}

/// Counts what a search has found and could judge.
pub fn of_many(judged: &[&Holder]) -> String {
    let count =
        |is_such: fn(&Holder) -> bool| judged.iter().filter(|holder| is_such(holder)).count();
    let counts = [
        (
            count(|holder| matches!(holder, Holder::Root { .. } | Holder::Live(_))),
            "node root",
        ),
        (
            count(|holder| matches!(holder, Holder::Files(_))),
            "file set",
        ),
        (
            count(|holder| matches!(holder, Holder::Fragment(_))),
            "fragment",
        ),
    ];
    let found = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<String> = found.map(|(count, noun)| counted(count, noun)).collect();
    if parts.is_empty() {
        return "Judged: nothing.".into();
    }
    format!("Judged: {}.", parts.join(", "))
}
