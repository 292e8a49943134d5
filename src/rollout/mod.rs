//! `status` and `rollout`: the running nodes, over `ssh` and `kubectl`.
//!
//! A rollout surveys every host, makes a [`Plan`] of that, and takes the hosts in turns. The turns
//! know machines and the cluster only as traits, so that whole fleets can be simulated.

mod claims;
mod cluster;
mod host;
pub mod inventory;
pub mod kubectl;
mod machines;
mod needs;
mod obstacles;
mod overlay;
mod overrides;
mod packages;
pub mod plan;
mod present;
pub mod schedule;
#[cfg(test)]
mod simulation;
pub mod state;
pub mod status;
mod step;
mod survey;
mod task;
pub mod turns;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;

use self::claims::{Claims, Run};
use self::cluster::{Cluster, Nodes};
use self::host::Wanted;
use self::inventory::Record;
use self::kubectl::Kubectl;
use self::machines::SshMachines;
use self::packages::Packages;
use self::plan::{Need, Plan, Surveyed};
use self::schedule::BatchSize;
use self::step::World;
use self::survey::Visit;
use self::turns::Results;
use crate::base::ambient::Ambient;
use crate::base::secret;
use crate::diagnostic::{Finding, Report};
use crate::fleet::Profiles;
use crate::remote::ssh::{Ssh, Unreachable};

pub enum Goal {
    /// The packages that `build` wrote to this folder.
    Packages(PathBuf),
    /// The revisions from before the last rollout.
    Undo,
}

pub struct Options {
    pub profiles: Profiles,
    pub goal: Goal,
    pub ssh: Ssh,
    pub kubectl: Kubectl,
    pub batch: BatchSize,
    pub connections: usize,
    /// For a drain, for the judging of a node, and for an answer from one that has gone silent.
    pub timeout: Duration,
}

impl Options {
    /// Gives ssh for a call that only asks or notes something.
    fn brief_ssh(&self) -> Ssh {
        let seconds = self.timeout.as_secs().clamp(30, 120);
        self.ssh.with_limit(Duration::from_secs(seconds))
    }
}

/// A plan, with what it takes to carry it out.
pub struct Rollout {
    pub plan: Plan,
    hosts: Vec<Wanted>,
    /// What each node that it changes is to note of it.
    record: String,
}

/// Surveys every host, and changes nothing. The error is the findings of faulty profiles.
pub fn survey(options: &Options, ambient: Ambient) -> anyhow::Result<Result<Rollout, Report>> {
    let hosts = match host::load(&options.profiles, ambient)? {
        Ok(hosts) => hosts,
        Err(report) => return Ok(Err(report)),
    };
    let packages = match &options.goal {
        Goal::Packages(folder) => Some(Packages::open(folder, &hosts)?),
        Goal::Undo => None,
    };
    let mut nodes = Nodes::new();
    if hosts.iter().any(survey::is_in_a_cluster) {
        nodes = options
            .kubectl
            .nodes()
            .context("cannot list the cluster's nodes")?;
    }

    let ssh = options.brief_ssh();
    let visits = host::ask_all(&hosts, options.connections, ambient.progress, |wanted| {
        Visit::make(wanted, &ssh)
    })?;

    let records = visits
        .iter()
        .flatten()
        .filter_map(|visit| visit.inventory.last_rollout.as_ref());
    let latest: Option<&Record> = records.max_by_key(|record| record.serial);
    let need_of = |visit: &Visit, findings: &mut Vec<Finding>| match (&packages, latest) {
        (Some(packages), _) => visit.installing(packages, &nodes, ambient.now, findings),
        (None, Some(rollout)) => visit.undoing(rollout, &nodes),
        (None, None) => Ok(Need::Nothing),
    };
    let mut report = Report::default();
    let mut surveyed = Vec::new();
    for (wanted, visit) in hosts.iter().zip(&visits) {
        let mut findings = Vec::new();
        let (node, need) = match visit {
            Ok(visit) => (
                visit.node_name(&nodes).unwrap_or_default(),
                need_of(visit, &mut findings).unwrap_or_else(|error| need_after(&error)),
            ),
            Err(error) => (survey::expected_node(wanted), need_after(error)),
        };
        report.extend_for(wanted.name(), findings);
        let host = Arc::clone(wanted.name());
        surveyed.push(Surveyed { host, node, need });
    }
    let mut plan = Plan::new(surveyed, &nodes, options.batch);
    plan.findings = report;

    // The clocks of two machines that roll out need not agree.
    let serial = latest.map_or(ambient.now, |last| {
        ambient.now.max(last.serial.saturating_add(1))
    });
    let record = packages.map(|packages| format!("{serial} {}", packages.digest));
    drop(visits);
    Ok(Ok(Rollout {
        plan,
        hosts,
        record: record.unwrap_or_default(),
    }))
}

fn need_after(error: &anyhow::Error) -> Need {
    let cause = secret::redact(&format!("{error:#}")).into_owned();
    if error.is::<Unreachable>() {
        Need::Unreachable(cause)
    } else {
        Need::Blocked(vec![cause])
    }
}

impl Rollout {
    /// Claims the hosts, and carries the plan out unless `approve` fails.
    ///
    /// The claims come first, so that no other run outdates the plan while a person reads it.
    pub fn carry_out(
        &self,
        options: &Options,
        ambient: Ambient,
        approve: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<Results> {
        let touched = self.plan.touched();
        let destination =
            |wanted: &Wanted| Some((Arc::clone(wanted.name()), wanted.destination().ok()?));
        let run = Run::start()?;
        let machines = SshMachines {
            brief: options.brief_ssh(),
            // An activation waits for up to three kubelets, and kubeadm may come before it.
            patient: options
                .ssh
                .with_limit(options.timeout * 4 + Duration::from_secs(600)),
            destinations: self.hosts.iter().filter_map(destination).collect(),
            run: run.id.clone(),
            claim_lifetime: claims::lifetime(touched.len()),
            record: self.record.clone(),
        };
        let claims = Claims {
            machines: &machines,
            hosts: &touched,
            connections: options.connections,
            has_ended: &Run::has_ended,
        };
        let world = World {
            machines: &machines,
            cluster: &options.kubectl,
            clock: &Instant::now(),
            progress: ambient.progress,
            timeout: options.timeout,
        };
        let held = claims.hold(|| {
            approve()?;
            Ok(turns::carry_out(&self.plan, &world, options.connections))
        });
        if held.are_all_released {
            run.forget();
        }
        held.result
    }
}
