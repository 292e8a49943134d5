//! From a node's existing files to the shortest profile that gives its kubelet the same settings.
//!
//! Each part adds to a [`Draft`] and asks the compiler what the draft comes to, so that nothing here
//! restates a key's default, its grammar or the built-in unit.

mod containerd;
mod draft;
pub mod factor;
mod identity;
mod kubeadm;
mod service;
mod settings;
pub mod versions;
mod wanted;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use self::draft::Draft;
use self::wanted::Wanted;
use crate::component::NodeState;
use crate::component::kubelet::installed::Files;
use crate::component::local::LocalInputs;
use crate::diagnostic::{Finding, Level, Tag};

/// A profile's values under their keys. A list is one value.
pub type Leaves = BTreeMap<Vec<String>, Json>;

/// What was read of one node.
pub struct Node<'a> {
    pub state: &'a NodeState,
    /// What `lint` finds in its files.
    pub findings: &'a [Finding],
    /// Its file system, if that was given and not only single files.
    pub root: Option<&'a dyn Files>,
}

pub struct Imported {
    pub host: String,
    pub settings: Leaves,
    /// What the profile lacks or assumes, one sentence each.
    pub left_out: Vec<String>,
    /// What `check` refuses in the profile, although the node's own files have no such error.
    pub faults: Vec<Finding>,
}

pub fn import(host: &str, node: &Node, local: &LocalInputs) -> Imported {
    let kubelet = &node.state.kubelet;
    let mut draft = Draft::new(host, &kubelet.config.version, local);
    for finding in node
        .findings
        .iter()
        .filter(|finding| finding.rule.has(Tag::Loss))
    {
        match &finding.span {
            Some(span) => draft.leave_out(format!("{span}: {}", finding.text())),
            None => draft.leave_out(finding.text()),
        }
    }
    if !kubelet.alternatives.is_empty() && kubelet.form.is_some() {
        draft.leave_out("every kubelet configuration but the first: a node has one");
    }
    let wanted = Wanted::of(node, &mut draft);
    identity::import(node, &wanted.config, &mut draft);
    let kubeadm_config = kubeadm::config_to_import(node, &mut draft);
    if let Some(config) = kubeadm_config {
        kubeadm::import_cluster(config, &mut draft);
    }
    settings::import(node, &wanted, &mut draft);
    service::import(node, &mut draft);
    if let Some(config) = kubeadm_config {
        kubeadm::import_section(config, node, &mut draft);
    }
    containerd::import(node, &mut draft);
    if node.state.kernel.files > 0 {
        draft.leave_out("the node's sysctl, module and logind files: set `kernel` if the package should bring them");
    }
    let faults = settle_findings(node, &wanted, &mut draft);
    draft.finish(faults)
}

/// Waives what the kubelet merely ignores, since a profile refuses that and the node must keep
/// working as it does. Gives the errors that are left and that the node does not have itself.
fn settle_findings(node: &Node, wanted: &Wanted, draft: &mut Draft) -> Vec<Finding> {
    let is_new = |error: &Finding| {
        let mut own = node.findings.iter().filter(|own| own.is_error());
        error.rule.level != Level::Ignored && !own.any(|own| own.rule == error.rule)
    };
    let mut errors = draft.errors();
    if errors.iter().any(is_new) {
        let mut trial = draft.clone();
        settings::keep_gates_as_flag(wanted, &mut trial);
        let remaining = trial.errors();
        if remaining.len() < errors.len() {
            (*draft, errors) = (trial, remaining);
        }
    }
    for error in errors
        .iter()
        .filter(|error| error.rule.level == Level::Ignored)
    {
        draft.set_entry("allow", error.rule.name, "as imported");
    }
    errors.retain(is_new);
    errors
}

/// Builds the tree of a profile. A key below a plain value takes that value's place.
pub fn nested(leaves: &Leaves) -> Json {
    let mut tree = json!({});
    for (keys, value) in leaves {
        let mut place = &mut tree;
        for key in keys {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[key];
        }
        *place = value.clone();
    }
    tree
}
