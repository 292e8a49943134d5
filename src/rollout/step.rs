//! One host's turn: drain, try, judge, and confirm or go back.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};

use super::cluster::{Cluster, Node, Probe};
use super::machines::Machines;
use super::task::{Task, Work};
use crate::base::ambient::Progress;
use crate::remote::ssh::Unreachable;

const POLL: Duration = Duration::from_secs(2);
/// What a trial lasts beyond the time for judging it, for the confirmation to arrive.
const TRIAL_MARGIN: Duration = Duration::from_secs(90);

pub trait Clock: Sync {
    /// Gives the time since some fixed moment.
    fn now(&self) -> Duration;
    fn sleep(&self, time: Duration);
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }

    fn sleep(&self, time: Duration) {
        thread::sleep(time);
    }
}

/// All that a rollout acts through.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub machines: &'a dyn Machines,
    pub cluster: &'a dyn Cluster,
    pub clock: &'a dyn Clock,
    pub progress: &'a dyn Progress,
    /// For a drain, for the judging of a node, and for an answer from one that has gone silent.
    pub timeout: Duration,
}

impl World<'_> {
    /// Takes a host through its task. The error says what went wrong, and where the node is now.
    pub fn take_turn(&self, task: &Task) -> anyhow::Result<()> {
        let changed = self.prepare(task).and_then(|()| match task.work {
            Work::Install(_) => self.install(task),
            Work::Undo => self.undo(task),
        });
        let lifted = task
            .node
            .as_deref()
            .map_or(Ok(()), |node| self.lift_cordon(node));
        match (changed, lifted) {
            (Err(cause), Err(also)) => Err(anyhow!("{cause:#}\n{also:#}")),
            (changed, lifted) => changed.and(lifted),
        }
    }

    /// Uncordons a node, unless someone else has cordoned it.
    pub fn lift_cordon(&self, name: &str) -> anyhow::Result<()> {
        let lift = || match self.cluster.node(name)? {
            Some(node) if node.has_our_mark => self.cluster.uncordon(name),
            _ => Ok(()),
        };
        self.persist(lift)
            .with_context(|| format!("{name} may still be cordoned; the next rollout lifts that"))
    }

    fn say(&self, task: &Task, news: &str) {
        self.progress.tell(&format!("{}: {news}", task.host));
    }

    /// Does all that changes nothing on the machine. The copy comes first, to keep a drain short.
    fn prepare(&self, task: &Task) -> anyhow::Result<()> {
        self.reconnecting(|| self.machines.upload(task))
            .context("cannot copy its packages")?;
        let Some(name) = task.node.as_deref().filter(|_| task.drains()) else {
            return Ok(());
        };
        self.say(task, "draining");
        let node = self.persist(|| {
            let node = self.cluster.node(name)?.context("its Node is gone")?;
            if !node.is_unschedulable {
                self.cluster.cordon(name)?;
            }
            // A probe that a killed run left behind has no controller, and would block the drain.
            self.cluster.remove_probes(name)?;
            Ok(node)
        })?;
        self.cluster
            .drain(name, &node, self.timeout)
            .context("it could not be drained, and is unchanged")
    }

    fn install(&self, task: &Task) -> anyhow::Result<()> {
        self.say(task, &format!("trying {}", task.to));
        let outcome = self.try_out(task).and_then(|()| self.judge(task));
        let Err(cause) = outcome.and_then(|()| self.confirm(task)) else {
            return Ok(());
        };
        let abandoned = self.reconnecting(|| self.machines.abandon(task));
        let whereabouts = match abandoned.and_then(|()| self.machines.status(&task.host)) {
            Ok(status) => match (&status.last_known_good, &status.active) {
                (Some(good), Some(active)) if good == active && good.digest.is_none() => {
                    "It is on kubeadm's own configuration, as before.".into()
                }
                (Some(good), Some(active)) if good == active => {
                    format!("It is on {good}, its last good revision.")
                }
                (Some(good), _) => format!("It does not run {good}, its last good revision."),
                (None, _) => "It has no good revision to return to.".into(),
            },
            Err(error) if error.is::<Unreachable>() => {
                format!("It does not answer, and undoes a trial by itself: {error:#}")
            }
            Err(error) => format!("It could not go back: {error:#}"),
        };
        bail!("{cause:#}\n{whereabouts}");
    }

    fn try_out(&self, task: &Task) -> anyhow::Result<()> {
        let lost = match self.machines.try_out(task, self.timeout + TRIAL_MARGIN) {
            Err(error) if error.is::<Unreachable>() => error,
            result => return result,
        };
        self.say(task, "the connection was lost; asking how it went");
        let status = self.reconnecting(|| self.machines.status(&task.host))?;
        ensure!(
            status.trial.as_ref() == Some(&task.to) || status.is_up_to_date(&task.to),
            "the connection was lost ({lost:#}), and then its status was {}",
            status.summary()
        );
        Ok(())
    }

    fn confirm(&self, task: &Task) -> anyhow::Result<()> {
        self.reconnecting(|| self.machines.confirm(task))?;
        let status = self.reconnecting(|| self.machines.status(&task.host))?;
        ensure!(
            status.has_settled_on(&task.to),
            "after the confirmation, its status is {}",
            status.summary()
        );
        Ok(())
    }

    fn undo(&self, task: &Task) -> anyhow::Result<()> {
        self.say(task, &format!("returning to {}", task.to));
        self.reconnecting(|| self.machines.undo(task))?;
        let status = self.reconnecting(|| self.machines.status(&task.host))?;
        ensure!(
            status.last_known_good.as_ref() == Some(&task.to),
            "it has not returned to {}: {}",
            task.to,
            status.summary()
        );
        self.judge(task)
            .with_context(|| format!("it is back on {}, but does not work", task.to))
    }

    /// Fails unless the kubelet that has just started reaches the cluster and can run a pod.
    fn judge(&self, task: &Task) -> anyhow::Result<()> {
        let Some(name) = task.node.as_deref() else {
            return Ok(());
        };
        self.say(task, "waiting for its lease, for Ready and for a pod");
        let deadline = self.clock.now() + self.timeout;
        let late = |what: &str| format!("{what} within {} s", self.timeout.as_secs());
        // Ready outlives a dead kubelet. Two readings of the lease need no clock to agree with ours.
        let mut first = None;
        let renewed = self.until(deadline, || {
            let lease = self.cluster.lease(name)?;
            let is_renewed =
                !lease.is_empty() && first.as_ref().is_some_and(|first| *first != lease);
            first.get_or_insert(lease);
            Ok(is_renewed.then_some(()))
        });
        require(renewed, || late("its kubelet did not renew its lease"))?;
        let ready = self.until(deadline, || {
            Ok(self.cluster.node(name)?.filter(|node| node.is_ready))
        });
        let node = require(ready, || late("it did not become Ready"))?;

        let probed = self.probe(name, &node, deadline);
        if let Err(error) = self.cluster.remove_probes(name) {
            self.say(task, &format!("its probe pod is left behind: {error:#}"));
        }
        probed
    }

    fn probe(&self, name: &str, node: &Node, deadline: Duration) -> anyhow::Result<()> {
        let created = self.until(deadline, || self.cluster.start_probe(name, node).map(Some));
        let pod = require(created, || "no probe pod could be created".into())?;
        let ended = self.until(deadline, || match self.cluster.probe(&pod)? {
            Probe::Pending => Ok(None),
            probe => Ok(Some(probe)),
        });
        let late = || {
            let cause = self.cluster.explain_probe(&pod);
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            let seconds = self.timeout.as_secs();
            format!("it is Ready, but did not start a pod within {seconds} s{cause}")
        };
        match require(ended, late)? {
            Probe::Failed(cause) => bail!("it is Ready, but did not start a pod: {cause}"),
            Probe::Started | Probe::Pending => Ok(()),
        }
    }

    /// Asks until there is an answer or the time is up, and gives the last result.
    ///
    /// An error does not end the wait, since the API server may run on the node that is restarting.
    pub fn until<T>(
        &self,
        deadline: Duration,
        mut ask: impl FnMut() -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<Option<T>> {
        loop {
            let answer = ask();
            if matches!(answer, Ok(Some(_))) || self.clock.now() >= deadline {
                return answer;
            }
            self.clock.sleep(POLL);
        }
    }

    /// Repeats a call to the cluster until it succeeds or the time is up.
    pub fn persist<T>(&self, call: impl Fn() -> anyhow::Result<T>) -> anyhow::Result<T> {
        let answer = self.until(self.clock.now() + self.timeout, || call().map(Some))?;
        answer.context("the cluster gave no answer")
    }

    /// Repeats a call to a machine for as long as that does not answer.
    fn reconnecting<T>(&self, call: impl Fn() -> anyhow::Result<T>) -> anyhow::Result<T> {
        self.persist(|| match call() {
            Err(error) if error.is::<Unreachable>() => Err(error),
            answer => Ok(answer),
        })?
    }
}

/// Turns a wait that has run out into an error.
fn require<T>(
    waited: anyhow::Result<Option<T>>,
    complaint: impl FnOnce() -> String,
) -> anyhow::Result<T> {
    match waited {
        Ok(Some(answer)) => Ok(answer),
        Ok(None) => Err(anyhow!(complaint())),
        Err(cause) => Err(cause.context(complaint())),
    }
}
