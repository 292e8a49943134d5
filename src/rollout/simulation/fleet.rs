//! A simulated fleet and its cluster. It panics the moment that a rollout breaks one of its promises.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{bail, ensure};
use fastrand::Rng;

use crate::base::ambient::{Progress, Work};
use crate::remote::ssh::Unreachable;
use crate::rollout::cluster::{Cluster, Node, Nodes, Probe};
use crate::rollout::machines::{Holder, Machines};
use crate::rollout::state::{NodeStatus, Revision, Verdict};
use crate::rollout::step::Clock;
use crate::rollout::task::Task;

pub const OLD: u8 = 1;
pub const NEW: u8 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// After a restart it takes most of the timeout to renew its lease.
    Slow,
    /// One call in five is lost on its way there, and one on its way back.
    LosesAnswers,
    /// It is not Ready, and does not answer.
    Unreachable,
    /// It is not Ready until it gets the new revision.
    Down,
    /// It stops answering once the new revision is on trial.
    GoesSilent,
    KubeletExits,
    /// On the new revision its lease stands still, while Ready remains.
    CutOff,
    StartsNoPod,
    BlockedDrain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cordon {
    #[default]
    None,
    Ours,
    Theirs,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub fault: Fault,
    /// Hosts of one pool get the same change.
    pub pool: usize,
    pub needs_drain: bool,
    pub is_control_plane: bool,
    pub cordon: Cordon,
    pub assigned: u8,
    pub active: u8,
    pub good: u8,
    pub claim: Option<String>,
    is_silent: bool,
    is_drained: bool,
    restarted_at: Duration,
    trial_ends_at: Duration,
    renewals: u64,
    has_run_a_pod: bool,
}

impl Machine {
    pub fn in_pool(pool: usize) -> Self {
        Self {
            pool,
            assigned: OLD,
            active: OLD,
            good: OLD,
            ..Self::default()
        }
    }

    fn suffers(&self, fault: Fault) -> bool {
        self.fault == fault && self.active == NEW
    }

    fn is_ready(&self) -> bool {
        self.fault != Fault::Unreachable && !(self.fault == Fault::Down && self.active == OLD)
    }

    fn restart_on(&mut self, revision: u8) {
        self.active = revision;
        self.restarted_at = NOW.get();
        self.has_run_a_pod = false;
    }

    fn node(&self) -> Node {
        Node {
            is_ready: self.is_ready(),
            is_control_plane: self.is_control_plane,
            is_unschedulable: self.cordon != Cordon::None,
            has_our_mark: self.cordon == Cordon::Ours,
            ..Node::default()
        }
    }

    pub fn status(&self) -> NodeStatus {
        let is_on_trial = self.active != self.good;
        NodeStatus {
            status: if is_on_trial {
                Verdict::OnTrial
            } else if self.assigned == self.good {
                Verdict::Ok
            } else {
                Verdict::Failed
            },
            assigned: Some(revision(self.assigned)),
            active: Some(revision(self.active)),
            last_known_good: Some(revision(self.good)),
            trial: is_on_trial.then(|| revision(self.active)),
            ..NodeStatus::default()
        }
    }
}

pub fn revision(number: u8) -> Revision {
    Revision {
        revision: format!("1.34.3-{number}"),
        digest: Some(number.to_string()),
    }
}

thread_local! {
    /// A host's turn stays on one thread, so one that waits takes no time from the others.
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub struct State {
    pub machines: BTreeMap<String, Machine>,
    pub batch: usize,
    /// The hosts that were Ready when they got the present turn.
    turn: BTreeSet<String>,
    pub widest_turn: usize,
    /// Of the present run.
    pub calls: usize,
    /// The call from which the run is dead, so that nothing has an effect.
    pub killed_at: Option<usize>,
    /// One call to the API server in this many fails.
    pub outage_odds: Option<usize>,
    random: Rng,
}

pub struct Fleet(Mutex<State>);

/// The fleet as one run reaches it.
pub struct Reach<'a> {
    pub fleet: &'a Fleet,
    pub run: String,
}

impl Fleet {
    pub fn new(machines: BTreeMap<String, Machine>, seed: u64) -> Self {
        Self(Mutex::new(State {
            machines,
            batch: 1,
            turn: BTreeSet::new(),
            widest_turn: 0,
            calls: 0,
            killed_at: None,
            outage_odds: None,
            random: Rng::with_seed(seed),
        }))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Lets every trial run out, and the network heal.
    pub fn leave_alone(&self) {
        for machine in self.state().machines.values_mut() {
            machine.active = machine.good;
            machine.is_silent = false;
        }
    }

    pub fn nodes_now(&self) -> Nodes {
        let state = self.state();
        let machines = state.machines.iter();
        machines
            .map(|(name, machine)| (name.clone(), machine.node()))
            .collect()
    }

    fn begin_call(&self) -> anyhow::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.calls += 1;
        ensure!(
            state.killed_at.is_none_or(|call| state.calls < call),
            "killed"
        );
        Ok(state)
    }

    fn api<T>(&self, name: &str, call: impl FnOnce(&mut Machine) -> T) -> anyhow::Result<T> {
        let mut state = self.begin_call()?;
        let odds = state.outage_odds;
        ensure!(
            odds.is_none_or(|odds| state.random.usize(..odds) > 0),
            "connection refused"
        );
        Ok(call(state.machines.get_mut(name).unwrap()))
    }
}

impl Reach<'_> {
    fn ssh<T>(
        &self,
        host: &str,
        call: impl FnOnce(&mut Machine) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut state = self.fleet.begin_call()?;
        let lot = state.random.usize(..5);
        let machine = state.machines.get_mut(host).unwrap();
        let is_lossy = machine.fault == Fault::LosesAnswers && machine.claim.is_some();
        if machine.fault == Fault::Unreachable || machine.is_silent || (is_lossy && lot == 0) {
            bail!(Unreachable("no route to host".into()));
        }
        let answer = call(machine);
        ensure!(!is_lossy || lot != 1, Unreachable("broken pipe".into()));
        answer
    }

    fn step(
        &self,
        task: &Task,
        call: impl FnOnce(&mut Machine) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.ssh(&task.host, |machine| {
            assert_eq!(
                machine.claim.as_ref(),
                Some(&self.run),
                "{} is not claimed",
                task.host
            );
            call(machine)
        })
    }
}

impl State {
    fn note_turn_of(&mut self, host: &str) {
        let own = &self.machines[host];
        if !own.is_ready() {
            return;
        }
        self.turn.insert(host.to_owned());
        self.widest_turn = self.widest_turn.max(self.turn.len());
        let down = self.machines.values().filter(|machine| !machine.is_ready());
        assert!(
            self.turn.len() + down.count() <= self.batch,
            "too many are down"
        );
        if self.turn.len() > 1 {
            for machine in self.turn.iter().map(|name| &self.machines[name]) {
                assert!(
                    !machine.is_control_plane,
                    "a control plane does not go alone"
                );
            }
        }
    }
}

impl Machines for Reach<'_> {
    fn claim(&self, host: &str, dead: Option<&str>) -> anyhow::Result<Option<Holder>> {
        self.ssh(host, |machine| match &machine.claim {
            Some(run) if *run != self.run && Some(run.as_str()) != dead => Ok(Some(Holder {
                run: run.clone(),
                seconds_left: 60,
            })),
            _ => {
                machine.claim = Some(self.run.clone());
                Ok(None)
            }
        })
    }

    fn release(&self, host: &str) -> anyhow::Result<()> {
        self.ssh(host, |machine| {
            machine.claim.take_if(|run| *run == self.run);
            Ok(())
        })
    }

    fn upload(&self, task: &Task) -> anyhow::Result<()> {
        self.fleet.begin_call()?.note_turn_of(&task.host);
        self.step(task, |_| Ok(()))
    }

    fn try_out(&self, task: &Task, trial: Duration) -> anyhow::Result<()> {
        self.step(task, |machine| {
            assert_eq!(machine.is_drained, machine.needs_drain, "{}", task.host);
            machine.assigned = NEW;
            ensure!(machine.fault != Fault::KubeletExits, "the kubelet exited");
            machine.restart_on(NEW);
            machine.trial_ends_at = NOW.get() + trial;
            machine.is_silent = machine.fault == Fault::GoesSilent;
            Ok(())
        })
    }

    fn confirm(&self, task: &Task) -> anyhow::Result<()> {
        self.step(task, |machine| {
            assert!(
                machine.has_run_a_pod && !machine.suffers(Fault::CutOff),
                "{}",
                task.host
            );
            ensure!(NOW.get() < machine.trial_ends_at, "too late");
            machine.good = machine.active;
            Ok(())
        })
    }

    fn abandon(&self, task: &Task) -> anyhow::Result<()> {
        self.step(task, |machine| {
            machine.restart_on(machine.good);
            Ok(())
        })
    }

    fn undo(&self, task: &Task) -> anyhow::Result<()> {
        self.step(task, |machine| {
            assert_eq!(machine.is_drained, machine.needs_drain, "{}", task.host);
            machine.good = OLD;
            machine.restart_on(OLD);
            Ok(())
        })
    }

    fn status(&self, host: &str) -> anyhow::Result<NodeStatus> {
        self.ssh(host, |machine| Ok(machine.status()))
    }
}

impl Cluster for Fleet {
    fn nodes(&self) -> anyhow::Result<Nodes> {
        self.begin_call()?.turn.clear();
        Ok(self.nodes_now())
    }

    fn node(&self, name: &str) -> anyhow::Result<Option<Node>> {
        self.api(name, |machine| Some(machine.node()))
    }

    fn lease(&self, node: &str) -> anyhow::Result<String> {
        self.api(node, |machine| {
            let is_starting = machine.fault == Fault::Slow
                && NOW.get() < machine.restarted_at + Duration::from_secs(250);
            if !is_starting && !machine.suffers(Fault::CutOff) {
                machine.renewals += 1;
            }
            machine.renewals.to_string()
        })
    }

    fn cordon(&self, node: &str) -> anyhow::Result<()> {
        self.api(node, |machine| {
            assert_eq!(machine.cordon, Cordon::None, "{node}");
            machine.cordon = Cordon::Ours;
        })
    }

    fn uncordon(&self, node: &str) -> anyhow::Result<()> {
        self.api(node, |machine| {
            assert_eq!(machine.cordon, Cordon::Ours, "{node}");
            machine.cordon = Cordon::None;
            machine.is_drained = false;
        })
    }

    fn drain(&self, name: &str, _: &Node, limit: Duration) -> anyhow::Result<()> {
        let mut state = self.begin_call()?;
        let machine = state.machines.get_mut(name).unwrap();
        assert_ne!(machine.cordon, Cordon::None, "{name}");
        if machine.fault == Fault::BlockedDrain {
            self.sleep(limit);
            bail!("it would violate the pod's disruption budget");
        }
        machine.is_drained = true;
        Ok(())
    }

    fn start_probe(&self, name: &str, _: &Node) -> anyhow::Result<String> {
        self.api(name, |_| name.to_owned())
    }

    fn probe(&self, pod: &str) -> anyhow::Result<Probe> {
        self.api(pod, |machine| {
            machine.has_run_a_pod = !machine.suffers(Fault::StartsNoPod);
            if machine.has_run_a_pod {
                Probe::Started
            } else {
                Probe::Pending
            }
        })
    }

    fn explain_probe(&self, _: &str) -> Option<String> {
        Some("no sandbox".into())
    }

    fn remove_probes(&self, node: &str) -> anyhow::Result<()> {
        self.api(node, |_| ())
    }
}

impl Clock for Fleet {
    fn now(&self) -> Duration {
        NOW.get()
    }

    fn sleep(&self, time: Duration) {
        NOW.set(NOW.get() + time);
    }
}

impl Progress for Fleet {
    fn begin(&self, _: &str, _: Work) {}
    fn advance(&self, _: usize) {}
    fn end(&self) {}
    fn waiting(&self, _: &str) {}
}
