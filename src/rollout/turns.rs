//! Carries a plan out, turn by turn, until a node fails.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;

use super::cluster::Nodes;
use super::host::in_parallel;
use super::plan::Plan;
use super::schedule::Budget;
use super::step::World;
use super::task::{Task, Work};
use crate::base::ambient;
use crate::base::secret;

#[derive(Default)]
pub struct Results {
    /// For each host that had its turn, what went wrong, if anything.
    pub of_hosts: HashMap<Arc<str>, Result<(), String>>,
    /// What went wrong beside the hosts' turns.
    pub errors: Vec<String>,
}

impl Results {
    pub fn are_good(&self) -> bool {
        self.errors.is_empty() && self.of_hosts.values().all(Result::is_ok)
    }
}

fn in_words(error: &anyhow::Error) -> String {
    secret::redact(&format!("{error:#}")).into_owned()
}

pub fn carry_out(plan: &Plan, world: &World, connections: usize) -> Results {
    let mut results = Results::default();
    world
        .progress
        .begin("Rolling out", ambient::Work::Steps(plan.tasks.len()));
    if let Err(error) = take_turns(plan, world, connections, &mut results) {
        results.errors.push(in_words(&error));
    }
    world.progress.end();
    for left in &plan.left_cordoned {
        if !results.of_hosts.contains_key(&left.host)
            && let Err(error) = world.lift_cordon(&left.node)
        {
            results.errors.push(in_words(&error));
        }
    }
    results
}

fn take_turns(
    plan: &Plan,
    world: &World,
    connections: usize,
    results: &mut Results,
) -> anyhow::Result<()> {
    let mut queue = Vec::from_iter(&plan.tasks);
    while !queue.is_empty() && results.are_good() {
        let turn = next_turn(plan, world, &mut queue, results)?;
        let outcomes = in_parallel(&turn, connections, |task| {
            let outcome = world.take_turn(task).map_err(|error| in_words(&error));
            let news = match (&outcome, &task.work) {
                (Err(_), _) => "failed".to_owned(),
                (Ok(()), Work::Install(_)) => format!("confirmed {}", task.to),
                (Ok(()), Work::Undo) => format!("back on {}", task.to),
            };
            world.progress.tell(&format!("{}: {news}", task.host));
            world.progress.advance(1);
            (Arc::clone(&task.host), outcome)
        })?;
        results.of_hosts.extend(outcomes);
    }
    Ok(())
}

fn next_turn<'t>(
    plan: &Plan,
    world: &World,
    queue: &mut Vec<&'t Task>,
    results: &Results,
) -> anyhow::Result<Vec<&'t Task>> {
    let budget = Budget {
        batch: plan.batch,
        watched: &plan.watched,
    };
    // Once nodes have been changed, one that is down may be only a moment from coming back.
    let mut deadline = world.clock.now();
    if !results.of_hosts.is_empty() {
        deadline += world.timeout;
    }
    let turn = world.until(deadline, || {
        let mut nodes = Nodes::new();
        if !plan.watched.is_empty() {
            nodes = world.cluster.nodes()?;
        }
        budget
            .next_turn(queue, &nodes)
            .map(Some)
            .map_err(|cause| anyhow!(cause))
    })?;
    Ok(turn.unwrap_or_default())
}
