//! What a rollout asks of the machines, and how `node/ssh/change.sh` is told to do it.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::state::{NodeStatus, Revision};
use super::task::Task;
use crate::remote::ssh::{Destination, Ssh};

/// A run that has a host for itself.
#[derive(Clone, Debug)]
pub struct Holder {
    pub run: String,
    /// How long its claim lasts unless it is renewed.
    pub seconds_left: u64,
}

/// A call that fails as [`Unreachable`](crate::remote::ssh::Unreachable) may still have its effect,
/// and each may be repeated. Those that change a machine fail while another run has claimed it.
pub trait Machines: Sync {
    /// Claims a host for this run or renews that, unless another has it. `dead` is a run that has ended.
    fn claim(&self, host: &str, dead: Option<&str>) -> anyhow::Result<Option<Holder>>;
    fn release(&self, host: &str) -> anyhow::Result<()>;

    fn upload(&self, task: &Task) -> anyhow::Result<()>;
    /// Installs the packages and puts them on trial, in one step that outlasts the connection.
    /// If that fails, the node is back on its last good revision.
    fn try_out(&self, task: &Task, trial: Duration) -> anyhow::Result<()>;
    fn confirm(&self, task: &Task) -> anyhow::Result<()>;
    /// Takes the node off the task's revision, unless that has been confirmed.
    fn abandon(&self, task: &Task) -> anyhow::Result<()>;
    /// Takes the node back to the task's revision, which it has saved.
    fn undo(&self, task: &Task) -> anyhow::Result<()>;
    /// Waits for the step that is under way, and gives the status after it.
    fn status(&self, host: &str) -> anyhow::Result<NodeStatus>;
}

const SCRIPT: &str = include_str!("../../node/ssh/change.sh");

/// Saves its input for a run, under a name. A package may hold secrets.
const RECEIVE: &str = r#"umask 077 && to=${KUBELET_NODE_ROOT:-}/var/lib/kubelet-node-rollout/incoming/$1 && mkdir -p "$to" && cat >"$to/$2""#;

pub struct SshMachines {
    /// For the calls that only ask or note something.
    pub brief: Ssh,
    /// For those that copy packages, or wait for a kubelet.
    pub patient: Ssh,
    pub destinations: HashMap<Arc<str>, Destination>,
    pub run: String,
    pub claim_lifetime: Duration,
    /// What a node notes of the rollout that changes it: its serial, and the digest of its packages.
    pub record: String,
}

impl SshMachines {
    fn destination(&self, host: &str) -> anyhow::Result<&Destination> {
        self.destinations.get(host).context("it was not surveyed")
    }

    fn call(&self, ssh: &Ssh, host: &str, arguments: &[&str]) -> anyhow::Result<String> {
        let lifetime = self.claim_lifetime.as_secs().to_string();
        let arguments = [&[self.run.as_str(), &lifetime], arguments].concat();
        let output = ssh.run(self.destination(host)?, SCRIPT, &arguments)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Runs a command of the script that is about one task's revisions.
    fn change(&self, command: &str, task: &Task, more: &[&str]) -> anyhow::Result<()> {
        let from = task.from.as_ref().map_or("original".into(), Revision::id);
        let arguments = [command, &from, &task.to.id()];
        self.call(&self.patient, &task.host, &[&arguments, more].concat())?;
        Ok(())
    }
}

impl Machines for SshMachines {
    fn claim(&self, host: &str, dead: Option<&str>) -> anyhow::Result<Option<Holder>> {
        let answer = self.call(&self.brief, host, &["claim", dead.unwrap_or_default()])?;
        let Some((run, seconds)) = answer.trim().split_once(' ') else {
            return Ok(None);
        };
        Ok(Some(Holder {
            run: run.to_owned(),
            seconds_left: seconds.parse().context("its claim cannot be read")?,
        }))
    }

    fn release(&self, host: &str) -> anyhow::Result<()> {
        self.call(&self.brief, host, &["release"])?;
        Ok(())
    }

    fn upload(&self, task: &Task) -> anyhow::Result<()> {
        for package in task.packages() {
            let file = File::open(&package.path);
            let file = file.with_context(|| format!("cannot read {}", package.path.display()))?;
            let arguments = [self.run.as_str(), &package.file_name];
            self.patient
                .send(self.destination(&task.host)?, RECEIVE, &arguments, file)?;
        }
        Ok(())
    }

    fn try_out(&self, task: &Task, trial: Duration) -> anyhow::Result<()> {
        let (own, shared) = task.packages().split_last().context("it has no package")?;
        let mut activation = format!("--try {}", trial.as_secs());
        if task.drains() {
            activation += " --drained";
        }
        let kubeadm = task.kubeadm_arguments().unwrap_or_default();
        let mut sums = String::new();
        for file in task.packages() {
            sums += &format!("{}  {}\n", file.sha256, file.file_name);
        }
        let mut brought = String::new();
        for file in shared {
            brought += &format!("brought {} {}\n", file.name, file.content_sha256);
        }
        let mut arguments = vec![
            own.format.name(),
            &self.record,
            &sums,
            &brought,
            &kubeadm,
            &activation,
        ];
        arguments.extend(task.packages().iter().map(|file| file.file_name.as_str()));
        self.change("try", task, &arguments)
    }

    fn confirm(&self, task: &Task) -> anyhow::Result<()> {
        self.change("confirm", task, &[])
    }

    fn abandon(&self, task: &Task) -> anyhow::Result<()> {
        self.change("abandon", task, &[])
    }

    fn undo(&self, task: &Task) -> anyhow::Result<()> {
        self.change("undo", task, &[])
    }

    fn status(&self, host: &str) -> anyhow::Result<NodeStatus> {
        NodeStatus::parse(&self.call(&self.patient, host, &["status"])?)
    }
}
