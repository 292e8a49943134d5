//! The CPU and topology managers, and their options.

use super::reservations::RESERVATIONS;
use super::values::{self, MapEntry, NO_EFFECT, UNKNOWN_VALUE};
use super::{Context, gates};
use crate::base::quantity::Quantity;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::flag_value::go_boolean;
use crate::diagnostic::rules;

rules! {
    STATIC_WITHOUT_RESERVATION = "static-cpu-without-reservation", Error,
        "The static CPU manager needs some CPU to be reserved, so that the shared pool is never empty.",
        "reserve CPU in `kubeReserved` or `systemReserved`, or set `reservedSystemCPUs`";
    BAD_POLICY_OPTION = "bad-policy-option", Error,
        "A manager's options need a policy that takes them, a value of the right form, and no option that they exclude.",
        "correct or remove the option";
    TOO_MANY_NUMA_NODES = "too-many-numa-nodes", Error,
        "With a topology policy, the kubelet exits on a machine that has more than 8 NUMA nodes.",
        "raise the option `max-allowable-numa-nodes`, from 1.31, or use the policy `none`";
}

const CPU_POLICY: &str = "cpuManagerPolicy";
const CPU_OPTIONS: &str = "cpuManagerPolicyOptions";
const TOPOLOGY_POLICY: &str = "topologyManagerPolicy";
const TOPOLOGY_OPTIONS: &str = "topologyManagerPolicyOptions";
const TOPOLOGY_SCOPE: &str = "topologyManagerScope";

/// Pairs of options that cannot both be on.
const EXCLUSIVE: [[&str; 2]; 4] = [
    ["distribute-cpus-across-cores", "full-pcpus-only"],
    [
        "distribute-cpus-across-cores",
        "distribute-cpus-across-numa",
    ],
    [
        "prefer-align-cpus-by-uncorecache",
        "distribute-cpus-across-cores",
    ],
    [
        "prefer-align-cpus-by-uncorecache",
        "distribute-cpus-across-numa",
    ],
];

pub fn check(cx: &mut Context) {
    if cx.config.gate("CPUManager") {
        values::enumeration(cx, CPU_POLICY, &UNKNOWN_VALUE);
        cpu_policy(cx);
    }
    topology(cx);
}

/// Mirrors `NewManager` in pkg/kubelet/cm/cpumanager/cpu_manager.go.
fn cpu_policy(cx: &mut Context) {
    let config = cx.config;
    match config.text(CPU_POLICY) {
        "none" if !config.map(CPU_OPTIONS).is_empty() => {
            let rest = format!("but {}, which takes no options", cx.state(CPU_POLICY));
            cx.report_that(&BAD_POLICY_OPTION, &[CPU_OPTIONS, CPU_POLICY], rest);
        }
        "static" => {
            if !may_reserve_cpu(config) {
                cx.report_that(
                    &STATIC_WITHOUT_RESERVATION,
                    &[CPU_POLICY, "reservedSystemCPUs"],
                    "but no CPU is reserved by kubeReserved, systemReserved or reservedSystemCPUs",
                );
            }
            static_options(cx);
        }
        _ => {}
    }
}

/// A reservation that was refused counts, so that it causes no second finding.
fn may_reserve_cpu(config: &Config) -> bool {
    let reserves = |name: &&str| {
        let cpu = config.map(name).get("cpu");
        config.faulty.contains(name)
            || cpu.is_some_and(|cpu| !Quantity::parse(cpu.text()).is_ok_and(Quantity::is_zero))
    };
    !config.text("reservedSystemCPUs").is_empty() || RESERVATIONS.iter().any(reserves)
}

/// Mirrors pkg/kubelet/cm/cpumanager/policy_options.go.
fn static_options(cx: &mut Context) {
    let config = cx.config;
    let options = config.map(CPU_OPTIONS);
    for entry in options {
        option(cx, CPU_OPTIONS, entry);
    }
    let is_on =
        |name: &str| options.get(name).and_then(|value| go_boolean(value.text())) == Some(true);
    for [first, second] in EXCLUSIVE {
        if is_on(first) && is_on(second) {
            let message =
                format!("{CPU_OPTIONS} switches on {first} and {second}, which exclude each other");
            cx.report(&[CPU_OPTIONS], BAD_POLICY_OPTION.finding(message));
        }
    }
    if is_on("align-by-socket") && config.text(TOPOLOGY_POLICY) == "single-numa-node" {
        let rest = format!("which excludes align-by-socket in {CPU_OPTIONS}");
        cx.report_that(&BAD_POLICY_OPTION, &[TOPOLOGY_POLICY, CPU_OPTIONS], rest);
    }
}

/// Mirrors pkg/kubelet/cm/topologymanager/topology_manager.go and policy_options.go.
fn topology(cx: &mut Context) {
    let config = cx.config;
    let has_policy = config.text(TOPOLOGY_POLICY) != "none";
    if has_policy
        || config
            .catalog
            .behaviour
            .topology_options_checked_without_policy
    {
        for entry in config.map(TOPOLOGY_OPTIONS) {
            option(cx, TOPOLOGY_OPTIONS, entry);
        }
    }
    if !has_policy && !config.map(TOPOLOGY_OPTIONS).is_empty() {
        ignored_without_policy(cx, TOPOLOGY_OPTIONS);
    }
    if !has_policy && config.text(TOPOLOGY_SCOPE) == "pod" {
        ignored_without_policy(cx, TOPOLOGY_SCOPE);
    }
    if has_policy {
        numa_nodes(cx);
    }
}

/// Mirrors `NewManager` in pkg/kubelet/cm/topologymanager/topology_manager.go.
fn numa_nodes(cx: &mut Context) {
    let raised = cx
        .config
        .map(TOPOLOGY_OPTIONS)
        .get("max-allowable-numa-nodes");
    let most = raised
        .and_then(|most| most.text().parse().ok())
        .unwrap_or(8);
    if let Some(count) = &cx.node.machine.numa_nodes
        && count.value > most
    {
        let message = format!(
            "{}, which takes {most} NUMA nodes at most, but machine.numaNodes is {}",
            cx.state(TOPOLOGY_POLICY),
            count.value
        );
        let finding = TOO_MANY_NUMA_NODES.at(&count.span, message);
        cx.report(&[TOPOLOGY_OPTIONS, TOPOLOGY_POLICY], finding);
    }
}

fn ignored_without_policy(cx: &mut Context, name: &str) {
    let rest = format!("which is ignored because {}", cx.state(TOPOLOGY_POLICY));
    cx.report_that(&NO_EFFECT, &[name, TOPOLOGY_POLICY], rest);
}

/// Checks one entry of the field `options`: its name, its gate and its value.
fn option(cx: &mut Context, options: &str, entry: MapEntry) {
    let (name, value) = entry;
    let Some(choice) = values::member(cx, options, options, name, value) else {
        return;
    };
    if let Some(gate) = choice.gate {
        gates::require(cx, options, gate, |cx, options| {
            format!("{} holds `{name}`", cx.config.label(options))
        });
    }
    let (is_valid, expected) = if name == "max-allowable-numa-nodes" {
        let nodes = value.text().parse::<i64>();
        (
            nodes.is_ok_and(|nodes| nodes >= 8),
            "a whole number, at least 8",
        )
    } else {
        (go_boolean(value.text()).is_some(), "true or false")
    };
    if !is_valid {
        let rest = format!("but must be {expected}");
        cx.report(
            &[options],
            cx.entry(&BAD_POLICY_OPTION, options, entry, rest),
        );
    }
}
