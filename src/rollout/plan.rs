//! What a rollout has found, and what it means to do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cluster::Nodes;
use super::schedule::{self, BatchSize, Budget};
use super::task::{KubeadmStep, Stage, Task, Work};
use crate::diagnostic::Report;

/// What the survey makes of one host.
pub enum Need {
    Nothing,
    Task(Box<Task>),
    /// Why it cannot have its change, beside what the findings say.
    Blocked(Vec<String>),
    /// ssh's complaint.
    Unreachable(String),
}

pub struct Surveyed {
    pub host: Arc<str>,
    /// The name that its Node has, or will have.
    pub node: Option<String>,
    pub need: Need,
}

/// A host that an earlier run has cordoned, and was killed before it could lift that.
pub struct LeftCordoned {
    pub host: Arc<str>,
    pub node: String,
}

/// Something about one host.
pub struct Remark {
    pub host: Arc<str>,
    pub text: String,
}

#[derive(Default)]
pub struct Plan {
    /// In the order of their turns.
    pub tasks: Vec<Task>,
    pub unchanged: Vec<Arc<str>>,
    pub blocked: Vec<Remark>,
    pub unreachable: Vec<Remark>,
    /// The faults that the nodes' own files would have together with their packages.
    pub findings: Report,
    /// Why the first turn could not start.
    pub standstill: Option<String>,
    pub left_cordoned: Vec<LeftCordoned>,
    /// The Nodes of all the selected hosts.
    pub watched: Vec<String>,
    /// How many of those may be down at once.
    pub batch: usize,
}

impl Plan {
    pub fn new(hosts: Vec<Surveyed>, nodes: &Nodes, batch: BatchSize) -> Self {
        let mut plan = Self {
            batch: batch.of(hosts.len()),
            ..Self::default()
        };
        for surveyed in hosts {
            plan.add(surveyed, nodes);
        }
        schedule::order(&mut plan.tasks, nodes);
        plan.choose_first_control_plane(nodes);
        if plan.is_undo() {
            plan.order_for_undoing();
        }
        let budget = Budget {
            batch: plan.batch,
            watched: &plan.watched,
        };
        plan.standstill = budget
            .next_turn(&mut Vec::from_iter(&plan.tasks), nodes)
            .err();
        plan
    }

    fn add(&mut self, Surveyed { host, node, need }: Surveyed, nodes: &Nodes) {
        if let Some(name) = node {
            let is_ours = nodes.get(&name).is_some_and(|node| node.has_our_mark);
            if is_ours && !matches!(need, Need::Unreachable(_)) {
                self.left_cordoned.push(LeftCordoned {
                    host: Arc::clone(&host),
                    node: name.clone(),
                });
            }
            self.watched.push(name);
        }
        let remark = |text| Remark {
            host: Arc::clone(&host),
            text,
        };
        match need {
            Need::Nothing => self.unchanged.push(Arc::clone(&host)),
            Need::Task(task) => self.tasks.push(*task),
            Need::Blocked(causes) => self.blocked.extend(causes.into_iter().map(remark)),
            Need::Unreachable(cause) => self.unreachable.push(remark(cause)),
        }
    }

    /// kubeadm upgrades the cluster from one control plane, and the others then follow as nodes.
    fn choose_first_control_plane(&mut self, nodes: &Nodes) {
        let mut upgrading = self
            .tasks
            .iter()
            .filter(|task| task.is_control_plane && task.kubeadm.is_some());
        let Some(first) = upgrading.next() else {
            return;
        };
        let minor_of = |name: &String| Some(nodes.get(name)?.kubelet.as_ref()?.minor);
        let own = first.node.as_ref().and_then(minor_of);
        let mut peers = nodes.iter().filter(|(_, node)| node.is_control_plane);
        if peers.any(|(name, _)| own.is_some() && minor_of(name) > own) {
            return;
        }
        let host = Arc::clone(&first.host);
        for task in self.tasks.iter_mut().filter(|task| task.host == host) {
            task.kubeadm = Some(KubeadmStep::UpgradeCluster);
        }
    }

    /// The nodes that are down are the reason to undo, and workers must not stay ahead of control planes.
    fn order_for_undoing(&mut self) {
        self.tasks.sort_by_key(|task| match task.stage {
            Stage::Repair => 0,
            Stage::Canary => 1,
            Stage::Batch => 2,
            Stage::ControlPlane => 3,
        });
    }

    pub fn is_undo(&self) -> bool {
        self.tasks
            .iter()
            .any(|task| matches!(task.work, Work::Undo))
    }

    /// Says whether nothing but hosts that do not answer stands in its way.
    pub fn is_sound(&self) -> bool {
        self.blocked.is_empty() && self.standstill.is_none()
    }

    /// Lists the hosts that carrying it out would touch.
    pub fn touched(&self) -> Vec<Arc<str>> {
        let changed = self.tasks.iter().map(|task| &task.host);
        let hosts: BTreeSet<_> = changed
            .chain(self.left_cordoned.iter().map(|left| &left.host))
            .collect();
        hosts.into_iter().cloned().collect()
    }
}
