//! The memory manager and its reservations per NUMA node.

use std::collections::HashSet;

use super::Context;
use super::values::{self, NO_EFFECT, OUT_OF_RANGE, UNKNOWN_VALUE};
use crate::base::quantity::Quantity;
use crate::catalog::value::{Setting, Value};
use crate::component::kubelet::allocatable;
use crate::component::kubelet::config::Config;
use crate::diagnostic::{Severity, rules};

rules! {
    BAD_RESERVED_MEMORY = "bad-reserved-memory", Error,
        "`reservedMemory` gives each NUMA node an amount above zero of `memory` or `hugepages-SIZE`, once.",
        "correct the entry";
    RESERVED_MEMORY_SUM = "reserved-memory-sum", Error,
        "Under the Static policy, `reservedMemory` must add up to exactly `kubeReserved`, `systemReserved` and the hard eviction threshold for memory.",
        "make the sums equal; the default threshold of 100Mi counts";
}

const POLICY: &str = "memoryManagerPolicy";
const RESERVED: &str = "reservedMemory";

/// What `reservedMemory` sets aside of one resource on one NUMA node.
struct Limit<'a> {
    numa_node: i64,
    resource: &'a str,
    amount: Quantity,
    setting: &'a Setting,
}

impl Limit<'_> {
    fn is_hugepages(&self) -> bool {
        self.resource.starts_with("hugepages-")
    }
}

pub fn check(cx: &mut Context) {
    let config = cx.config;
    let limits = limits(config);
    each_limit(cx, &limits);
    throttling(cx);
    if !config.gate("MemoryManager") {
        return;
    }
    values::enumeration(cx, POLICY, &UNKNOWN_VALUE);
    match config.text(POLICY) {
        "Static" => {
            hugepages(cx, &limits);
            sum(cx, &limits);
        }
        "None" if !limits.is_empty() => {
            let rest = format!("which is ignored because {}", cx.state(POLICY));
            cx.report_that(&NO_EFFECT, &[RESERVED, POLICY], rest);
        }
        _ => {}
    }
}

fn limits(config: &Config) -> Vec<Limit<'_>> {
    let mut limits = Vec::new();
    for reservation in config.list(RESERVED).iter().map(Setting::map) {
        let numa_node = reservation
            .get("numaNode")
            .and_then(Setting::int)
            .unwrap_or(0);
        for (resource, setting) in reservation.get("limits").into_iter().flat_map(Setting::map) {
            limits.push(Limit {
                numa_node,
                resource,
                amount: Quantity::parse(setting.text()).unwrap_or_default(),
                setting,
            });
        }
    }
    limits
}

/// Mirrors pkg/kubelet/apis/config/validation/validation_reserved_memory.go.
fn each_limit(cx: &mut Context, limits: &[Limit]) {
    let mut seen = HashSet::new();
    let is_static = cx.config.text(POLICY) == "Static";
    let numa_nodes = cx.node.machine.numa_nodes.as_ref();
    let numa_nodes = numa_nodes.map(|count| i64::from(count.value));
    for limit in limits {
        let Limit {
            numa_node,
            resource,
            amount,
            setting,
        } = *limit;
        let fault = if resource != "memory" && !limit.is_hugepages() {
            "but only memory and hugepages-SIZE are allowed"
        } else if amount.is_zero() {
            "but must not be zero"
        } else if !seen.insert((numa_node, resource)) {
            "for the second time"
        } else if numa_node < 0 && is_static {
            "but no NUMA node has that number"
        } else if is_static && numa_nodes.is_some_and(|count| numa_node >= count) {
            "but machine.numaNodes has none of that number, counting from 0"
        } else {
            continue;
        };
        let message = format!(
            "{} gives NUMA node {numa_node} `{setting}` of {resource}, {fault}",
            cx.config.label(RESERVED)
        );
        cx.report(
            &[RESERVED],
            BAD_RESERVED_MEMORY.finding(message).at(setting.span()),
        );
    }
}

/// Mirrors pkg/kubelet/apis/config/validation/validation.go.
fn throttling(cx: &mut Context) {
    const NAME: &str = "memoryThrottlingFactor";
    if let Some(setting) = cx.config.explicit(NAME)
        && let Value::Float(factor) = setting.value
        && (factor <= 0.0 || factor > 1.0)
    {
        cx.report_that(&OUT_OF_RANGE, &[NAME], "but must be above 0 and at most 1");
    }
}

fn hugepages(cx: &mut Context, limits: &[Limit]) {
    let Some(limit) = limits.iter().find(|limit| limit.is_hugepages()) else {
        return;
    };
    let message = format!(
        "{} reserves {}, which under {POLICY} Static must equal a reservation that cannot be set",
        cx.config.label(RESERVED),
        limit.resource
    );
    let help = "remove the hugepages limit";
    cx.report(
        &[RESERVED, POLICY],
        RESERVED_MEMORY_SUM.finding(message).with_help(help),
    );
}

/// Mirrors `validateReservedMemory` in pkg/kubelet/cm/memorymanager/memory_manager.go.
fn sum(cx: &mut Context, limits: &[Limit]) {
    let config = cx.config;
    let [_, budget, _] = allocatable::budgets(config, &cx.node.machine);
    let of_memory = limits.iter().filter(|limit| limit.resource == "memory");
    let total: Quantity = of_memory.map(|limit| limit.amount).sum();
    let subject = format!(
        "{} adds up to {total} of memory under {POLICY} Static",
        config.label(RESERVED)
    );
    let parts = format!(
        "kubeReserved.memory {}, systemReserved.memory {} and evictionHard.memory.available",
        budget.kube, budget.system
    );
    let finding = if total.is_zero() {
        RESERVED_MEMORY_SUM.finding(format!("{subject}, but must reserve some"))
    } else if let Some(eviction) = budget.eviction {
        let withheld = budget.withheld();
        if total == withheld {
            return;
        }
        RESERVED_MEMORY_SUM.finding(format!(
            "{subject}, but {parts} {eviction} add up to {withheld}"
        ))
    } else {
        let message =
            format!("{subject}, and must equal {parts}, a percentage that depends on the machine");
        RESERVED_MEMORY_SUM
            .finding(message)
            .with_severity(Severity::Warning)
    };
    let about = [
        RESERVED,
        POLICY,
        "kubeReserved",
        "systemReserved",
        "evictionHard",
    ];
    cx.report(&about, finding);
}
