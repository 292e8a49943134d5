//! Looks at one host before anything changes.

use anyhow::bail;

use super::cluster::{Node, Nodes};
use super::host::{Found, Wanted};
use super::inventory::Inventory;
use super::obstacles;
use super::state::{NodeStatus, Revision};
use super::task::{Task, Work};
use crate::base::names;
use crate::component::kubeadm::layout as kubeadm;
use crate::input::live::{LiveNode, SAVED_REVISIONS};
use crate::package::manifest::Manifest;
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubeadm::Role;
use crate::remote::files::Question;
use crate::remote::ssh::Ssh;

/// A host that has answered.
pub struct Visit<'a> {
    pub wanted: &'a Wanted,
    pub found: Found,
    pub inventory: Inventory,
}

/// Says whether a host's kubelet is meant to talk to an API server.
pub fn is_in_a_cluster(wanted: &Wanted) -> bool {
    let preflight = &wanted.manifest.preflight;
    !preflight.kubeconfig.is_empty() && !wanted.manifest.health.skips_registration
}

/// Gives the name of a host's Node, as far as its profile tells.
pub fn expected_node(wanted: &Wanted) -> Option<String> {
    let name = wanted
        .compiled
        .host
        .registered_name()
        .unwrap_or(wanted.name());
    is_in_a_cluster(wanted).then(|| name.to_lowercase())
}

/// Reads the manifest of a revision that the node has, or asks for it.
pub fn manifest_of(node: &LiveNode, revision: &Revision) -> Option<Manifest> {
    let root = node.root();
    let digest = revision.digest.as_ref()?;
    if let Some(installed) = root.manifest()
        && installed
            .digest
            .trim_start_matches("sha256:")
            .starts_with(digest)
    {
        return Some(installed.clone());
    }
    let path = format!("{SAVED_REVISIONS}{}/facts", revision.id());
    root.manifest_at(&path).ok()?
}

impl<'a> Visit<'a> {
    pub fn make(wanted: &'a Wanted, ssh: &Ssh) -> anyhow::Result<Self> {
        let found = wanted.visit(ssh, |node| {
            node.files.ask(Question::Machine);
            node.files
                .ask(Question::File(obstacles::NODE_SETTINGS.into()));
            let report = node.files.report(Question::Status);
            if let Some(status) = report.and_then(|report| NodeStatus::parse(&report).ok()) {
                for revision in [status.active, status.last_known_good, status.previous]
                    .iter()
                    .flatten()
                {
                    manifest_of(node, revision);
                }
            }
        })?;
        let report = found.node.files.report(Question::Machine);
        Ok(Self {
            wanted,
            inventory: Inventory::parse(&report.unwrap_or_default()),
            found,
        })
    }

    fn has_file(&self, path: &str) -> bool {
        self.found.node.root().files().root.exists(path)
    }

    /// Gives the name of its Node. A kubelet that is in no cluster, or waits for kubeadm, has none.
    pub fn node_name(&self, nodes: &Nodes) -> anyhow::Result<Option<String>> {
        let host = &self.wanted.compiled.host;
        let waits = host.join.get() == Join::Kubeadm && !self.has_file(kubeadm::KUBECONFIG);
        if !is_in_a_cluster(self.wanted) || waits {
            return Ok(None);
        }
        let own_boot = &self.inventory.boot_id;
        let name = match host.registered_name() {
            Some(name) => name.to_lowercase(),
            // A cloud provider may have named it otherwise than the machine names itself.
            None => match nodes
                .iter()
                .find(|(_, node)| own_boot.is_some() && node.boot_id == *own_boot)
            {
                Some((name, _)) => name.clone(),
                None => self.inventory.host_name.clone(),
            },
        };
        // It may come from the node, and kubectl must not read it as an option.
        if let Some(fault) = names::subdomain_fault(&name) {
            bail!("its name is not one that a Node can have: {fault}");
        }
        let has_joined = match &self.found.status {
            Some(status) => status.has_reached_api_server(),
            None => self.has_file(&self.wanted.manifest.preflight.kubeconfig),
        };
        let is_another = |node: &Node| {
            node.is_ready
                && own_boot.is_some()
                && node.boot_id.is_some()
                && node.boot_id != *own_boot
        };
        let advice = "choose the cluster with --kubectl, and its hosts with --host or --select";
        match nodes.get(&name) {
            None if has_joined => bail!("kubectl's cluster has no Node {name}; {advice}"),
            Some(node) if is_another(node) => {
                bail!("the Node {name} of kubectl's cluster is another machine; {advice}")
            }
            _ => Ok(Some(name)),
        }
    }

    /// Makes a task that takes nothing as yet.
    pub fn new_task(&self, work: Work, to: Revision, nodes: &Nodes) -> anyhow::Result<Task> {
        let name = self.node_name(nodes)?;
        let node = name.as_ref().and_then(|name| nodes.get(name));
        let role = self.wanted.compiled.host.kubeadm_role();
        let status = self.found.status.as_ref();
        Ok(Task {
            from: status.and_then(|status| status.last_known_good.clone()),
            is_control_plane: node.is_some_and(|node| node.is_control_plane)
                || matches!(role, Some(Role::ControlPlane | Role::Init)),
            node: name,
            ..Task::new(self.wanted.name(), work, to)
        })
    }
}
