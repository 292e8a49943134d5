//! What a rollout is to do to one host.

use std::sync::Arc;

use serde::Serialize;

use super::packages::PackageFile;
use super::state::Revision;
use crate::component::action::Action;
use crate::diff::change::Change;

/// When a host has its turn. All but `Batch` go one at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The first to get its change.
    Canary,
    ControlPlane,
    #[default]
    Batch,
    /// Its node is down already, so it costs nothing to change it, and shows little.
    Repair,
}

/// What kubeadm has to do between the installation and the restart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KubeadmStep {
    /// On the first control plane.
    UpgradeCluster,
    UpgradeNode,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// The shared packages that the node lacks, and then its own.
    Install(Vec<PackageFile>),
    /// A return to a revision that the node has saved.
    Undo,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub host: Arc<str>,
    pub work: Work,
    /// The last known good revision.
    pub from: Option<Revision>,
    pub to: Revision,
    /// The name of its Node. Absent for a kubelet that is to reach no cluster, or not yet.
    pub node: Option<String>,
    pub is_control_plane: bool,
    /// Whether an earlier run has brought it this revision, and did not get it confirmed.
    pub was_tried: bool,
    pub raises_minor: bool,
    pub kubeadm: Option<KubeadmStep>,
    pub actions: Vec<Action>,
    pub changes: Vec<Change>,
    pub stage: Stage,
}

impl Task {
    /// Makes a task for a worker that is in no cluster, and takes nothing.
    pub fn new(host: &Arc<str>, work: Work, to: Revision) -> Self {
        Self {
            host: Arc::clone(host),
            work,
            from: None,
            to,
            node: None,
            is_control_plane: false,
            was_tried: false,
            raises_minor: false,
            kubeadm: None,
            actions: Vec::new(),
            changes: Vec::new(),
            stage: Stage::default(),
        }
    }

    pub fn drains(&self) -> bool {
        self.actions.contains(&Action::Drain)
    }

    pub fn packages(&self) -> &[PackageFile] {
        match &self.work {
            Work::Install(files) => files,
            Work::Undo => &[],
        }
    }

    /// Gives the arguments of kubeadm, which are none unless it has a step.
    pub fn kubeadm_arguments(&self) -> Option<String> {
        let version = self.packages().last()?.version.replace('~', "-");
        Some(match self.kubeadm? {
            KubeadmStep::UpgradeCluster => format!("upgrade apply --yes v{version}"),
            KubeadmStep::UpgradeNode => "upgrade node".into(),
        })
    }
}
