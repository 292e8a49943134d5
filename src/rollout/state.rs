//! What `kubelet-node status` says of a node.

use std::fmt;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

use crate::base::secret;

/// One content of a host's package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// As in `1.34.3-2`.
    pub revision: String,
    /// Absent for kubeadm's own configuration, which is no package.
    pub digest: Option<String>,
}

impl Revision {
    /// Gives the name under which `kubelet-node` saves it.
    pub fn id(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}_{digest}", self.revision),
            None => self.revision.clone(),
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.revision)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Ok,
    WaitingForKubeadm,
    Failed,
    NotActivated,
    Unhealthy,
    CutOff,
    NotSettled,
    Activating,
    OnTrial,
    /// One that a later release has added.
    #[default]
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Ok => "ok",
            Self::WaitingForKubeadm => "waiting for kubeadm",
            Self::Failed => "failed",
            Self::NotActivated => "not activated",
            Self::Unhealthy => "unhealthy",
            Self::CutOff => "cut off",
            Self::NotSettled => "not settled yet",
            Self::Activating => "activating",
            Self::OnTrial => "on trial",
            Self::Unknown => "unknown",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub change: String,
}

/// The members have the names of `kubelet-node status --json`, in our JSON too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub status: Verdict,
    #[serde(default)]
    pub detail: String,
    pub assigned: Option<Revision>,
    pub active: Option<Revision>,
    pub last_known_good: Option<Revision>,
    pub previous: Option<Revision>,
    pub trial: Option<Revision>,
    pub kubelet: Option<String>,
    pub api_server: Option<String>,
    #[serde(default)]
    pub changed_files: Vec<ChangedFile>,
}

impl NodeStatus {
    pub fn parse(report: &str) -> anyhow::Result<Self> {
        let mut status = if report.starts_with('{') {
            serde_json::from_str(report).context("kubelet-node's status cannot be read")?
        } else {
            Self::of_text(report)
                .ok_or_else(|| anyhow!("kubelet-node gave no status: {}", report.trim()))?
        };
        status.detail = secret::redact(&status.detail).into_owned();
        Ok(status)
    }

    /// Reads the lines for people, which are all that a package of nodepack 0.1.0 prints.
    fn of_text(report: &str) -> Option<Self> {
        let value = |name: &str| {
            let mut lines = report.lines();
            lines.find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
        };
        let revision = |name: &str| {
            let (revision, digest) = value(name)?.strip_suffix(')')?.split_once(" (")?;
            Some(Revision {
                revision: revision.to_owned(),
                digest: Some(digest.to_owned()),
            })
        };
        let status = value("status")?;
        let (summary, detail) = status.split_once(": ").unwrap_or((status, ""));
        let name = summary.trim_end_matches(" yet").replace(' ', "-");
        Some(Self {
            status: serde_json::from_value(name.into()).ok()?,
            detail: detail.to_owned(),
            assigned: revision("assigned"),
            active: revision("active"),
            last_known_good: revision("last known good"),
            kubelet: value("kubelet").map(|health| health.replace(' ', "-")),
            ..Self::default()
        })
    }

    pub fn works(&self) -> bool {
        matches!(self.status, Verdict::Ok | Verdict::WaitingForKubeadm)
    }

    pub fn has_reached_api_server(&self) -> bool {
        self.api_server.as_deref() == Some("reached")
    }

    /// Says whether the node has accepted this revision, however it fares on it today.
    pub fn has_settled_on(&self, revision: &Revision) -> bool {
        let is_ailing = matches!(
            self.status,
            Verdict::Unhealthy | Verdict::CutOff | Verdict::NotSettled
        );
        let is_good = self.last_known_good.as_ref() == Some(revision);
        self.assigned.as_ref() == Some(revision) && (self.works() || (is_ailing && is_good))
    }

    /// Says whether the node has this revision's files, as they were packed, and has accepted it.
    pub fn is_up_to_date(&self, revision: &Revision) -> bool {
        self.has_settled_on(revision) && self.changed_files.is_empty()
    }

    /// Puts the verdict and its cause in words.
    pub fn summary(&self) -> String {
        match self.detail.as_str() {
            "" => self.status.to_string(),
            detail => format!("{}: {detail}", self.status),
        }
    }
}
