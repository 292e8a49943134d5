//! Rollouts over simulated fleets with seeded faults, in simulated time.

mod fleet;

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use self::fleet::{Cordon, Fault, Fleet, Machine, NEW, OLD, Reach, revision};
use super::claims::Claims;
use super::plan::{Need, Plan, Surveyed};
use super::step::World;
use super::task::{Stage, Task, Work};
use super::turns::{self, Results};
use crate::component::action;
use crate::diff::change::{Area, Change};

const POOLS: usize = 4;
const CONTROL_PLANES: usize = 3;

fn name(index: usize) -> String {
    format!("node-{index:03}")
}

/// Makes a sound fleet. The odd pools' change takes a drain, and a person has cordoned some nodes.
fn sound_fleet(hosts: usize, seed: u64) -> Fleet {
    let mut random = Rng::with_seed(seed);
    let machine = |index| {
        let mut machine = Machine::in_pool(index % POOLS);
        machine.needs_drain = machine.pool % 2 == 1;
        machine.is_control_plane = index < CONTROL_PLANES;
        if random.usize(..20) == 0 {
            machine.cordon = Cordon::Theirs;
        }
        (name(index), machine)
    };
    Fleet::new((0..hosts).map(machine).collect(), seed)
}

fn afflict(fleet: &Fleet, fault: Fault, is_hit: impl Fn(usize, &Machine) -> bool) {
    for (index, machine) in fleet.state().machines.values_mut().enumerate() {
        if is_hit(index, machine) {
            machine.fault = fault;
        }
    }
}

fn count(fleet: &Fleet, is_such: impl Fn(&Machine) -> bool) -> usize {
    fleet
        .state()
        .machines
        .values()
        .filter(|machine| is_such(machine))
        .count()
}

/// Surveys the fleet for a way to the revision `goal`.
fn plan(fleet: &Fleet, goal: u8, batch: &str) -> Plan {
    let survey = |(name, machine): (&String, &Machine)| {
        let host: Arc<str> = name.as_str().into();
        let work = if goal == NEW {
            Work::Install(Vec::new())
        } else {
            Work::Undo
        };
        let set = |key: &str, value: String| Change::new(Area::Config, key, None, Some(value), &[]);
        let task = Task {
            node: Some(name.clone()),
            is_control_plane: machine.is_control_plane,
            was_tried: machine.assigned != machine.good,
            actions: if machine.needs_drain {
                action::DRAIN
            } else {
                action::RESTART
            }
            .into(),
            changes: vec![
                set("maxPods", machine.pool.to_string()),
                set("providerID", name.replace("node", "machine")),
            ],
            ..Task::new(&host, work, revision(goal))
        };
        let need = if machine.fault == Fault::Unreachable {
            Need::Unreachable("no route to host".into())
        } else if machine.good == goal && machine.active == goal {
            Need::Nothing
        } else {
            Need::Task(Box::new(task))
        };
        let node = Some(name.clone());
        Surveyed { host, node, need }
    };
    let hosts = fleet.state().machines.iter().map(survey).collect();
    Plan::new(hosts, &fleet.nodes_now(), batch.parse().unwrap())
}

/// Does `work` under the claims of a run. Any run but `alive` counts as killed.
fn claiming<T>(
    fleet: &Fleet,
    plan: &Plan,
    run: &str,
    work: impl FnOnce(&Reach) -> T,
) -> anyhow::Result<T> {
    let reach = Reach {
        fleet,
        run: run.into(),
    };
    let claims = Claims {
        machines: &reach,
        hosts: &plan.touched(),
        connections: 4,
        has_ended: &|run| run != "alive",
    };
    claims.hold(|| Ok(work(&reach))).result
}

fn carry_out(fleet: &Fleet, plan: &Plan) -> anyhow::Result<Results> {
    fleet.state().batch = plan.batch;
    fleet.state().calls = 0;
    claiming(fleet, plan, &fastrand::u64(..).to_string(), |machines| {
        let world = World {
            machines,
            cluster: fleet,
            clock: fleet,
            progress: fleet,
            timeout: Duration::from_secs(300),
        };
        turns::carry_out(plan, &world, 4)
    })
}

/// Rolls the new revision out, and gives what the user is told.
fn roll_out(fleet: &Fleet, batch: &str) -> String {
    let plan = plan(fleet, NEW, batch);
    match carry_out(fleet, &plan) {
        Ok(results) => plan.conclusion(&results),
        Err(error) => format!("{error:#}"),
    }
}

#[track_caller]
fn assert_nothing_is_left(fleet: &Fleet) {
    assert_eq!(
        count(fleet, |machine| machine.active != machine.good),
        0,
        "on trial"
    );
    assert_eq!(
        count(fleet, |machine| machine.cordon == Cordon::Ours),
        0,
        "cordoned"
    );
}

#[test]
fn each_distinct_change_has_one_canary_and_control_planes_follow() {
    let plan = plan(&sound_fleet(500, 0), NEW, "10%");
    let mut stages: Vec<Stage> = plan.tasks.iter().map(|task| task.stage).collect();
    assert_eq!(stages[..POOLS], [Stage::Canary; POOLS]);
    stages.dedup();
    assert_eq!(stages, [Stage::Canary, Stage::ControlPlane, Stage::Batch]);
    assert_eq!(plan.tasks[POOLS + CONTROL_PLANES].stage, Stage::Batch);
    let pools = plan.tasks[..POOLS]
        .iter()
        .map(|task| task.changes[0].new.as_deref().unwrap());
    assert_eq!(Vec::from_iter(pools), ["3", "0", "1", "2"]);
}

#[test]
fn slow_down_and_unreachable_nodes_and_a_shaky_api_server_stop_nothing() {
    for seed in 0..3 {
        let fleet = sound_fleet(500, seed);
        let cordons = count(&fleet, |machine| machine.cordon == Cordon::Theirs);
        let lot = seed as usize + 5;
        afflict(&fleet, Fault::Slow, |index, _| index % 11 == lot);
        afflict(&fleet, Fault::Down, |index, _| index % 50 == lot);
        afflict(&fleet, Fault::Unreachable, |index, _| {
            index % 100 == lot + 10
        });
        fleet.state().outage_odds = Some(10);
        assert_eq!(
            roll_out(&fleet, "10%"),
            "Confirmed 495 hosts; 5 unreachable\n"
        );
        assert_nothing_is_left(&fleet);
        assert_eq!(fleet.state().widest_turn, 50 - 10 - 5);
        assert_eq!(
            count(&fleet, |machine| machine.cordon == Cordon::Theirs),
            cordons
        );
        assert_eq!(count(&fleet, |machine| machine.claim.is_some()), 0);
    }
}

#[test]
fn a_bad_change_meets_one_node_however_often_it_is_rolled_out() {
    for (fault, cause) in [
        (Fault::KubeletExits, "the kubelet exited"),
        (Fault::CutOff, "did not renew its lease within 300 s"),
        (
            Fault::StartsNoPod,
            "did not start a pod within 300 s: no sandbox",
        ),
    ] {
        let fleet = sound_fleet(500, 1);
        afflict(&fleet, fault, |_, machine| machine.pool == 1);
        for _ in 0..2 {
            let said = roll_out(&fleet, "10%");
            assert!(
                said.contains(cause) && said.contains("is on 1.34.3-1, its last good"),
                "{said}"
            );
            assert_nothing_is_left(&fleet);
            assert_eq!(
                count(&fleet, |machine| machine.pool == 1
                    && machine.assigned == NEW),
                1
            );
            assert_eq!(count(&fleet, |machine| machine.good == NEW), 2);
        }
    }
}

#[test]
fn a_blocked_drain_stops_it_and_leaves_that_node_as_it_was() {
    let fleet = sound_fleet(500, 2);
    afflict(&fleet, Fault::BlockedDrain, |index, _| index == 201);
    let said = roll_out(&fleet, "10%");
    assert!(
        said.contains("node-201: it could not be drained") && said.contains("budget"),
        "{said}"
    );
    assert_eq!(fleet.state().machines[&name(201)].assigned, OLD);
    assert_eq!(count(&fleet, |machine| machine.good == NEW), 7 + 4 * 50 - 1);
    assert_nothing_is_left(&fleet);
}

#[test]
fn nodes_that_are_down_use_up_the_batch_unless_the_change_mends_them() {
    let fleet = sound_fleet(20, 0);
    afflict(&fleet, Fault::Unreachable, |index, _| index >= 18);
    let cause = plan(&fleet, NEW, "2").standstill.unwrap();
    assert!(
        cause.ends_with("2 nodes already are: node-018, node-019"),
        "{cause}"
    );
    afflict(&fleet, Fault::Down, |index, _| index >= 18);
    assert_eq!(roll_out(&fleet, "2"), "Confirmed 20 hosts\n");

    let fleet = sound_fleet(20, 0);
    afflict(&fleet, Fault::Unreachable, |index, _| index == 0);
    assert!(roll_out(&fleet, "50%").contains("another control plane is down: node-000"));
    assert_eq!(
        count(&fleet, |machine| machine.is_control_plane
            && machine.assigned == NEW),
        0
    );
}

#[test]
fn a_node_that_goes_silent_is_not_confirmed_and_undoes_the_change_itself() {
    let fleet = sound_fleet(500, 3);
    afflict(&fleet, Fault::GoesSilent, |index, _| index == 77);
    assert!(roll_out(&fleet, "10%").contains("It does not answer, and undoes a trial by itself"));
    fleet.leave_alone();
    assert_eq!(fleet.state().machines[&name(77)].active, OLD);
    assert_nothing_is_left(&fleet);
}

#[test]
fn lost_answers_leave_no_node_between_two_revisions() {
    let fleet = sound_fleet(500, 4);
    afflict(&fleet, Fault::LosesAnswers, |index, _| index % 25 == 7);
    let mut runs = 0;
    while count(&fleet, |machine| machine.good == OLD) > 0 {
        let said = roll_out(&fleet, "10%");
        assert_nothing_is_left(&fleet);
        runs += 1;
        assert!(runs < 40, "{said}");
    }
}

/// Kills a run at one of its calls, and has a second run finish, at once or after every trial has ended.
fn kill_and_continue(fleet: &Fleet, call: usize, batch: &str) {
    fleet.state().killed_at = Some(call);
    roll_out(fleet, batch);
    fleet.state().killed_at = None;
    if call.is_multiple_of(2) {
        fleet.leave_alone();
    }
    let said = roll_out(fleet, batch);
    assert_eq!(
        count(fleet, |machine| machine.good == OLD),
        0,
        "killed at {call}: {said}"
    );
    assert_nothing_is_left(fleet);
}

#[test]
fn a_run_that_is_killed_at_any_step_is_continued_by_the_next() {
    let whole = sound_fleet(10, 0);
    roll_out(&whole, "2");
    let calls = whole.state().calls;
    assert!(calls > 100);
    for call in 1..=calls {
        kill_and_continue(&sound_fleet(10, 0), call, "2");
    }
    for seed in 0..4 {
        kill_and_continue(
            &sound_fleet(500, seed),
            Rng::with_seed(seed).usize(500..6000),
            "10%",
        );
    }
}

#[test]
fn a_second_run_is_refused_if_it_shares_any_host() {
    let fleet = sound_fleet(20, 0);
    let mut subset = plan(&fleet, NEW, "2");
    subset.tasks.drain(..15);
    let second = claiming(&fleet, &subset, "alive", |_| {
        let said = roll_out(&fleet, "2");
        assert_eq!(count(&fleet, |machine| machine.claim.is_some()), 5);
        said
    });
    assert!(second.unwrap().starts_with("another rollout is under way"));
    assert_eq!(count(&fleet, |machine| machine.assigned == NEW), 0);
}

#[test]
fn undoing_takes_the_fleet_back_with_control_planes_last() {
    let fleet = sound_fleet(500, 5);
    roll_out(&fleet, "10%");
    let back = plan(&fleet, OLD, "10%");
    assert!(
        back.tasks[500 - CONTROL_PLANES..]
            .iter()
            .all(|task| task.is_control_plane)
    );
    assert!(carry_out(&fleet, &back).unwrap().are_good());
    assert_eq!(count(&fleet, |machine| machine.active == OLD), 500);
    assert_nothing_is_left(&fleet);
}
