//! What a rollout asks of the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::catalog::version::Version;

/// What the API server knows of a node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub is_ready: bool,
    pub is_control_plane: bool,
    pub is_unschedulable: bool,
    /// Whether it bears the mark that a rollout sets together with its cordon.
    pub has_our_mark: bool,
    pub boot_id: Option<String>,
    pub kubelet: Option<Version>,
    /// The image that its pods' sandboxes run, if it reports one.
    pub pause_image: Option<String>,
}

pub type Nodes = BTreeMap<String, Node>;

pub enum Probe {
    Started,
    Pending,
    /// The kubelet has given up on it, for this reason.
    Failed(String),
}

/// A call that fails may still have had its effect, and each may be repeated.
pub trait Cluster: Sync {
    fn nodes(&self) -> anyhow::Result<Nodes>;
    fn node(&self, name: &str) -> anyhow::Result<Option<Node>>;
    /// Gives a text that differs whenever the kubelet has renewed its lease. Empty without one.
    fn lease(&self, node: &str) -> anyhow::Result<String>;

    /// Cordons the node and marks it, in one write.
    fn cordon(&self, node: &str) -> anyhow::Result<()>;
    /// Lifts the cordon and the mark, in one write.
    fn uncordon(&self, node: &str) -> anyhow::Result<()>;
    /// Evicts the pods, as far as their disruption budgets allow within the limit.
    fn drain(&self, name: &str, node: &Node, limit: Duration) -> anyhow::Result<()>;

    /// Creates a pod on the node, and gives its name.
    fn start_probe(&self, name: &str, node: &Node) -> anyhow::Result<String>;
    fn probe(&self, pod: &str) -> anyhow::Result<Probe>;
    /// Says why the pod has not started, if the cluster knows.
    fn explain_probe(&self, pod: &str) -> Option<String>;
    /// Removes the node's probes, those of earlier runs too.
    fn remove_probes(&self, node: &str) -> anyhow::Result<()>;
}
