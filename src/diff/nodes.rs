//! The comparison of single nodes, for the commands that read running ones.

use std::sync::Arc;

use super::change::Change;
use super::containerd;
use super::group::{Group, Grouper};
use super::snapshot::{Provenance, Snapshot};
use crate::input::read::WholeNode;

/// Lists what differs in meaning between two states of one node's file system.
pub fn between(old: WholeNode, new: WholeNode) -> Vec<Change> {
    let [mut old, mut new] =
        [old, new].map(|node| Snapshot::new(Provenance::Tree, node.state, Some(node.bundle)));
    containerd::share_version(&mut old, &mut new);
    let mut changes = super::changes(&old, &new);
    changes.retain(Change::alters_meaning);
    changes
}

/// Gathers the hosts that share changes, the widest group first.
pub fn grouped<'a>(hosts: impl Iterator<Item = (&'a Arc<str>, &'a [Change])>) -> Vec<Group> {
    let mut grouper = Grouper::default();
    for (host, changes) in hosts {
        grouper.add(host, changes.to_vec());
    }
    grouper.finish()
}
