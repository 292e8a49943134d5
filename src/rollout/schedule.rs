//! The order of a rollout, and how many nodes it may take at a time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::str::FromStr;

use super::cluster::Nodes;
use super::task::{Stage, Task};
use crate::base::text::{counted, some_of};
use crate::diff::nodes;

/// How many nodes may be down at once, by our doing or not.
#[derive(Clone, Copy, Debug)]
pub enum BatchSize {
    Nodes(usize),
    Percent(usize),
}

impl FromStr for BatchSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.strip_suffix('%').map(str::parse), text.parse()) {
            (Some(Ok(percent @ 1..=100)), _) => Ok(Self::Percent(percent)),
            (None, Ok(nodes @ 1..)) => Ok(Self::Nodes(nodes)),
            _ => Err("give a number of nodes from 1, or a share from 1% to 100%"),
        }
    }
}

impl BatchSize {
    pub fn of(self, hosts: usize) -> usize {
        match self {
            Self::Nodes(nodes) => nodes,
            Self::Percent(percent) => (hosts * percent / 100).max(1),
        }
    }
}

/// Describes each task's change, so that two are equal if one is a fair test of the other.
///
/// A value that no other host gets, such as an address, counts only by its name.
fn signatures(tasks: &[Task]) -> Vec<BTreeSet<String>> {
    let mut by_host: HashMap<&str, BTreeSet<String>> = HashMap::new();
    for task in tasks {
        let actions = task.actions.iter().map(|action| action.name().into_owned());
        let formats = task
            .packages()
            .iter()
            .map(|file| file.format.name().to_owned());
        by_host.insert(&task.host, actions.chain(formats).collect());
    }
    let groups = nodes::grouped(tasks.iter().map(|task| (&task.host, &task.changes[..])));
    for (index, group) in groups.iter().enumerate() {
        for host in &group.hosts {
            let Some(signature) = by_host.get_mut(&**host) else {
                continue;
            };
            if group.hosts.len() > 1 {
                signature.insert(format!("group {index}"));
            } else {
                signature.extend(
                    group
                        .changes
                        .iter()
                        .map(|change| format!("own {}", change.key)),
                );
            }
        }
    }
    let take = |task: &Task| by_host.remove(&*task.host).unwrap_or_default();
    tasks.iter().map(take).collect()
}

fn is_down(task: &Task, nodes: &Nodes) -> bool {
    let node = task.node.as_ref().and_then(|name| nodes.get(name));
    node.is_some_and(|node| !node.is_ready)
}

/// Gives each task its stage, and puts them in the order of their turns.
pub fn order(tasks: &mut [Task], nodes: &Nodes) {
    // What an earlier run left unconfirmed comes first, so that a bad change meets no further node.
    tasks.sort_by_key(|task| !task.was_tried);
    let mut tested = HashSet::new();
    for (signature, task) in signatures(tasks).into_iter().zip(tasks.iter_mut()) {
        task.stage = if task.is_control_plane {
            Stage::ControlPlane
        } else if is_down(task, nodes) && !task.was_tried {
            Stage::Repair
        } else if tested.insert(signature) {
            Stage::Canary
        } else {
            Stage::Batch
        };
    }
    // No kubelet may be newer than the API server. Otherwise a worker is the cheaper one to lose.
    let leads = |task: &Task| task.is_control_plane && (task.raises_minor || task.was_tried);
    let control_planes_lead = tasks.iter().any(leads);
    tasks.sort_by_key(|task| match task.stage {
        Stage::ControlPlane if control_planes_lead => 0,
        Stage::Canary => 1,
        Stage::ControlPlane => 2,
        Stage::Batch => 3,
        Stage::Repair => 4,
    });
}

/// What the next turn has to respect.
pub struct Budget<'a> {
    pub batch: usize,
    /// The Nodes of the selected hosts, whether they change or not.
    pub watched: &'a [String],
}

impl Budget<'_> {
    /// Takes the tasks of the next turn out of the queue. The error says why none may go now.
    pub fn next_turn<'t>(
        &self,
        queue: &mut Vec<&'t Task>,
        nodes: &Nodes,
    ) -> Result<Vec<&'t Task>, String> {
        let Some(&first) = queue.first() else {
            return Ok(Vec::new());
        };
        let mut down = Vec::from_iter(self.watched);
        down.retain(|name| nodes.get(*name).is_some_and(|node| !node.is_ready));
        let room = self.batch.saturating_sub(down.len());
        let mut lost_peers = Vec::new();
        if first.is_control_plane {
            let peers = nodes
                .iter()
                .filter(|(_, node)| node.is_control_plane && !node.is_ready);
            lost_peers.extend(peers.map(|(name, _)| name));
        }
        if is_down(first, nodes) || (room > 0 && lost_peers.is_empty()) {
            let fellows = queue.iter().take_while(|task| task.stage == Stage::Batch);
            let count = fellows.count().min(room).max(1);
            return Ok(queue.drain(..count).collect());
        }
        let (cause, in_the_way) = if lost_peers.is_empty() {
            let count = counted(down.len(), "node");
            let cause = format!(
                "--batch allows {} to be down, and {count} already",
                self.batch
            );
            (cause + if down.len() == 1 { " is" } else { " are" }, down)
        } else {
            ("another control plane is down".to_owned(), lost_peers)
        };
        // The change may be what mends one of them.
        let is_in_the_way = |task: &&Task| {
            task.node
                .as_ref()
                .is_some_and(|name| in_the_way.contains(&name))
        };
        match queue.iter().position(is_in_the_way) {
            Some(index) => Ok(vec![queue.remove(index)]),
            None => Err(format!("{cause}: {}", some_of(&in_the_way))),
        }
    }
}
