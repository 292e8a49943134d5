//! The cluster, through the user's `kubectl`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::claims::random_id;
use super::cluster::{Cluster, Node, Nodes, Probe};
use crate::remote::program::{Input, Program};

/// The annotation of a Node that a rollout has cordoned.
const MARK: &str = "nodepack/cordoned";
/// The label of a probe, whose value stands for its node.
const PROBE_LABEL: &str = "nodepack/probe";
const PROBE_NAMESPACE: &str = "--namespace=kube-system";
const DEFAULT_PROBE_IMAGE: &str = "registry.k8s.io/pause:3.10";
const CONTROL_PLANE_LABELS: [&str; 2] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
];
/// For any call but a drain.
const CALL_LIMIT: Duration = Duration::from_secs(90);

pub struct Kubectl {
    pub program: Program,
    /// Takes the place of each node's own pause image.
    pub probe_image: Option<String>,
    /// Whether a drain may evict pods that have an `emptyDir`.
    pub deletes_local_data: bool,
}

/// The parts that are read of any kind of object.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Object {
    metadata: Metadata,
    spec: Spec,
    status: Status,
    items: Vec<Object>,
    /// Of an event.
    message: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Metadata {
    name: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    unschedulable: bool,
    renew_time: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    node_info: NodeInfo,
    images: Vec<Image>,
    phase: String,
    reason: String,
    message: String,
}

#[derive(Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    #[serde(rename = "bootID")]
    boot_id: String,
    kubelet_version: String,
}

#[derive(Deserialize)]
struct Image {
    names: Option<Vec<String>>,
}

impl Object {
    fn to_node(&self) -> Node {
        let Self {
            metadata, status, ..
        } = self;
        let is_ready =
            |condition: &Condition| condition.kind == "Ready" && condition.status == "True";
        let mut images = status
            .images
            .iter()
            .flat_map(|image| image.names.iter().flatten());
        Node {
            is_ready: status.conditions.iter().any(is_ready),
            is_control_plane: CONTROL_PLANE_LABELS
                .iter()
                .any(|&label| metadata.labels.contains_key(label)),
            is_unschedulable: self.spec.unschedulable,
            has_our_mark: metadata.annotations.contains_key(MARK),
            boot_id: Some(status.node_info.boot_id.clone()).filter(|id| !id.is_empty()),
            kubelet: status.node_info.kubelet_version.parse().ok(),
            pause_image: images.find(|name| name.contains("/pause:")).cloned(),
        }
    }
}

/// Gives a label's value for a node, whose name may be too long for one.
fn probe_label(node: &str) -> String {
    hex::encode(&Sha256::digest(node)[..8])
}

impl Kubectl {
    fn run(&self, arguments: &[&str], input: String, limit: Duration) -> anyhow::Result<Vec<u8>> {
        let call = || {
            let finished = self.program.run(arguments, Input::Text(input), limit)?;
            ensure!(finished.status.success(), finished.complaint());
            Ok(finished.output)
        };
        call().with_context(|| format!("kubectl {} failed", arguments[0]))
    }

    fn call(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.run(arguments, String::new(), CALL_LIMIT)
    }

    /// Gives nothing for an object that is not there.
    fn get<T: DeserializeOwned>(&self, arguments: &[&str]) -> anyhow::Result<Option<T>> {
        let output =
            self.call(&[&["get"], arguments, &["--ignore-not-found", "-o", "json"]].concat())?;
        if output.trim_ascii().is_empty() {
            return Ok(None);
        }
        serde_json::from_slice(&output).context("kubectl's answer cannot be read")
    }

    fn patch(&self, node: &str, patch: &serde_json::Value) -> anyhow::Result<()> {
        self.call(&[
            "patch",
            "node",
            node,
            "--type=merge",
            "-p",
            &patch.to_string(),
        ])?;
        Ok(())
    }
}

impl Cluster for Kubectl {
    fn nodes(&self) -> anyhow::Result<Nodes> {
        let list: Object = self.get(&["nodes"])?.unwrap_or_default();
        let nodes = list.items.iter();
        Ok(nodes
            .map(|node| (node.metadata.name.clone(), node.to_node()))
            .collect())
    }

    fn node(&self, name: &str) -> anyhow::Result<Option<Node>> {
        Ok(self.get(&["node", name])?.as_ref().map(Object::to_node))
    }

    fn lease(&self, node: &str) -> anyhow::Result<String> {
        let lease: Option<Object> = self.get(&["lease", node, "--namespace=kube-node-lease"])?;
        Ok(lease.unwrap_or_default().spec.renew_time)
    }

    fn cordon(&self, node: &str) -> anyhow::Result<()> {
        let patch =
            json!({"metadata": {"annotations": {MARK: "true"}}, "spec": {"unschedulable": true}});
        self.patch(node, &patch)
    }

    fn uncordon(&self, node: &str) -> anyhow::Result<()> {
        let patch =
            json!({"metadata": {"annotations": {MARK: null}}, "spec": {"unschedulable": false}});
        self.patch(node, &patch)
    }

    fn drain(&self, name: &str, node: &Node, limit: Duration) -> anyhow::Result<()> {
        let timeout = format!("--timeout={}s", limit.as_secs());
        let mut arguments = vec!["drain", name, "--ignore-daemonsets", &timeout];
        if self.deletes_local_data {
            arguments.push("--delete-emptydir-data");
        }
        // A kubelet that is down never reports that an evicted pod has ended.
        if !node.is_ready {
            arguments.push("--skip-wait-for-delete-timeout=1");
        }
        self.run(&arguments, String::new(), limit + CALL_LIMIT)?;
        Ok(())
    }

    fn start_probe(&self, name: &str, node: &Node) -> anyhow::Result<String> {
        let pod = format!("nodepack-probe-{}", random_id()?);
        let image = self.probe_image.as_deref().or(node.pause_image.as_deref());
        // It meets the "restricted" Pod Security Standard, and takes the pod network as workloads do.
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": pod, "labels": {PROBE_LABEL: probe_label(name)}},
            "spec": {
                "nodeName": name,
                "tolerations": [{"operator": "Exists"}],
                "restartPolicy": "Never",
                "activeDeadlineSeconds": 3600,
                "terminationGracePeriodSeconds": 1,
                "automountServiceAccountToken": false,
                "containers": [{
                    "name": "probe",
                    "image": image.unwrap_or(DEFAULT_PROBE_IMAGE),
                    "imagePullPolicy": "IfNotPresent",
                    "securityContext": {
                        "runAsNonRoot": true,
                        "runAsUser": 65535,
                        "allowPrivilegeEscalation": false,
                        "capabilities": {"drop": ["ALL"]},
                        "seccompProfile": {"type": "RuntimeDefault"},
                    },
                }],
            },
        });
        // Validation would download the cluster's schema for each node.
        let arguments = ["create", PROBE_NAMESPACE, "--validate=false", "-f", "-"];
        self.run(&arguments, manifest.to_string(), CALL_LIMIT)?;
        Ok(pod)
    }

    fn probe(&self, pod: &str) -> anyhow::Result<Probe> {
        let Some(Object { status, .. }) = self.get(&["pod", pod, PROBE_NAMESPACE])? else {
            return Ok(Probe::Failed("it was deleted".into()));
        };
        Ok(match status.phase.as_str() {
            "Running" | "Succeeded" => Probe::Started,
            "Failed" if status.reason.is_empty() => Probe::Failed("its container failed".into()),
            "Failed" => Probe::Failed(format!("{}: {}", status.reason, status.message)),
            _ => Probe::Pending,
        })
    }

    fn explain_probe(&self, pod: &str) -> Option<String> {
        let selector = format!("--field-selector=involvedObject.name={pod},type=Warning");
        let mut events: Object = self.get(&["events", PROBE_NAMESPACE, &selector]).ok()??;
        Some(events.items.pop()?.message)
    }

    fn remove_probes(&self, node: &str) -> anyhow::Result<()> {
        let selector = format!("--selector={PROBE_LABEL}={}", probe_label(node));
        self.call(&["delete", "pods", PROBE_NAMESPACE, &selector, "--wait=false"])?;
        Ok(())
    }
}
