//! `kubeReserved`, `systemReserved` and what they leave.

use super::Context;
use super::values::{self, MapEntry, OUT_OF_RANGE};
use crate::base::quantity::Quantity;
use crate::catalog::value::Setting;
use crate::component::kubelet::allocatable::{self, Budget};
use crate::component::kubelet::cpuset;
use crate::component::kubelet::decode::BAD_QUANTITY;
use crate::diagnostic::{Severity, rules};

rules! {
    IMPLAUSIBLE_QUANTITY = "implausible-quantity", Warning,
        "The quantity is legal but cannot be meant: `512m` of memory is half a byte, and `100` CPUs is not `100m`.",
        "use `Mi` or `Gi` for bytes, and `m` for thousandths of a CPU";
    OVER_RESERVED = "over-reserved", Error,
        "The kubelet exits when the reservations and the hard eviction threshold exceed the machine's capacity.",
        "reserve less, or correct `machine`";
    BAD_CPU_LIST = "bad-cpu-list", Error,
        "`reservedSystemCPUs` lists CPUs that the machine has, as in `0-1,8`, and excludes reserved cgroups.",
        "list existing CPUs without spaces, and remove `kubeReservedCgroup` and `systemReservedCgroup`";
    CPU_RESERVATION_REPLACED = "cpu-reservation-replaced", Warning,
        "With `reservedSystemCPUs` the kubelet discards the CPU figures of both reservations and reserves the listed CPUs.",
        "remove `cpu` from the reservations";
    BAD_QOS_RESERVATION = "bad-qos-reservation", Error,
        "`qosReserved` takes only `memory`, as a whole percentage.",
        "write `memory: 50%`";
}

pub const RESERVATIONS: [&str; 2] = ["kubeReserved", "systemReserved"];
const CPU_LIST: &str = "reservedSystemCPUs";

pub fn check(cx: &mut Context) {
    let config = cx.config;
    let has_cpu_list = !config.text(CPU_LIST).is_empty();
    for name in RESERVATIONS {
        for (resource, value) in config.map(name) {
            if has_cpu_list && resource == "cpu" {
                replaced_cpu(cx, name, (resource, value));
            } else if values::member(cx, name, "kubeReserved", resource, value).is_some() {
                amount(cx, name, (resource, value));
            }
        }
    }
    if has_cpu_list {
        cpu_list(cx);
    }
    qos(cx);
    let machine = &cx.node.machine;
    if machine.cpu.is_some() || machine.memory.is_some() || machine.disk.is_some() {
        for budget in allocatable::budgets(config, machine) {
            capacity(cx, &budget);
            hugepages(cx, &budget);
        }
    }
}

/// Mirrors `parseResourceList` in cmd/kubelet/app/server.go.
fn amount(cx: &mut Context, name: &str, entry: MapEntry) {
    let (resource, setting) = entry;
    let measure = match resource.as_str() {
        "cpu" => Measure::Cpus,
        "pid" => Measure::Count,
        _ => Measure::Bytes,
    };
    let finding = match Quantity::parse(setting.text()) {
        Err(hint) => cx
            .entry(&BAD_QUANTITY, name, entry, "which is not a quantity")
            .with_help(hint),
        Ok(amount) if amount.is_negative() => {
            cx.entry(&OUT_OF_RANGE, name, entry, "but must not be negative")
        }
        Ok(amount) => {
            let Some(slip) = implausible(measure, setting.text(), amount) else {
                return;
            };
            cx.entry(&IMPLAUSIBLE_QUANTITY, name, entry, slip.meaning)
                .with_help(slip.help)
        }
    };
    cx.report(&[name], finding);
}

/// What a quantity counts.
#[derive(Clone, Copy)]
pub enum Measure {
    Cpus,
    Bytes,
    /// Processes or inodes.
    Count,
}

/// A legal quantity that cannot be meant.
pub struct Slip {
    /// What the kubelet makes of it, to follow its value in a message.
    pub meaning: String,
    pub help: Option<String>,
}

/// Recognises a missing or mistaken unit in `text`, which spells `amount`.
pub fn implausible(measure: Measure, text: &str, amount: Quantity) -> Option<Slip> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        let meaning = "which has no digits and means zero".into();
        return Some(Slip {
            meaning,
            help: None,
        });
    }
    if amount.is_zero() {
        return None;
    }
    let number = text.trim_end_matches(char::is_alphabetic);
    let has_unit = number != text;
    let units = amount.units();
    let (meaning, likely_unit) = match measure {
        Measure::Cpus if has_unit && !text.ends_with(['m', 'u', 'n']) => {
            (format!("which means {units} CPUs"), "m")
        }
        Measure::Cpus if units >= 50 => (format!("which means {units} whole CPUs"), "m"),
        Measure::Count if text.ends_with('m') => ("where `m` means thousandths".into(), "k"),
        Measure::Bytes if text.ends_with('m') => {
            ("where `m` means thousandths of a byte".into(), "Mi")
        }
        Measure::Bytes if !has_unit && units < 100_000 => ("which means bytes".into(), "Mi"),
        _ => return None,
    };
    let help = Some(format!("did you mean `{number}{likely_unit}`?"));
    Some(Slip { meaning, help })
}

/// Mirrors `run` in cmd/kubelet/app/server.go.
fn replaced_cpu(cx: &mut Context, name: &str, entry: MapEntry) {
    let (_, value) = entry;
    let listed = cpuset::parse(cx.config.text(CPU_LIST));
    let count = listed.map(|cpus| Quantity::of_units(cpus.len() as i64));
    // A kubelet's own report shows the count here.
    if name == "systemReserved" && Quantity::parse(value.text()).ok() == count {
        return;
    }
    let rest = format!("which is discarded because {}", cx.state(CPU_LIST));
    cx.report(
        &[name, CPU_LIST],
        cx.entry(&CPU_RESERVATION_REPLACED, name, entry, rest),
    );
}

/// Mirrors `getReservedCPUs` in cmd/kubelet/app/server.go, and pkg/kubelet/apis/config/validation.
fn cpu_list(cx: &mut Context) {
    let config = cx.config;
    let listed = cpuset::parse(config.text(CPU_LIST));
    if listed.is_none() {
        let rest = "which is not a list of CPUs and ascending ranges";
        cx.report_that(&BAD_CPU_LIST, &[CPU_LIST], rest);
    }
    if let Some(highest) = listed.and_then(|cpus| cpus.last().copied())
        && let Some(cpus) = &cx.node.machine.cpu
        && i64::from(highest) >= cpus.value.units()
    {
        let message = format!(
            "{}, but machine.cpu is {}, and CPUs count from 0",
            cx.state(CPU_LIST),
            cpus.value.units()
        );
        let finding = BAD_CPU_LIST
            .finding(message)
            .at(config.get(CPU_LIST).and_then(Setting::span))
            .also(Some(&cpus.span), "the machine");
        cx.report(&[CPU_LIST], finding);
    }
    for cgroup in ["kubeReservedCgroup", "systemReservedCgroup"] {
        if !config.text(cgroup).is_empty() {
            let rest = format!(
                "which cannot be combined with a reserved cgroup, and {}",
                cx.state(cgroup)
            );
            cx.report_that(&BAD_CPU_LIST, &[CPU_LIST, cgroup], rest);
        }
    }
}

/// Mirrors `ParseQOSReserved` in pkg/kubelet/cm/container_manager.go.
fn qos(cx: &mut Context) {
    const NAME: &str = "qosReserved";
    for (resource, share) in cx.config.map(NAME) {
        let percent = share.text().trim_end_matches('%').parse::<i64>();
        let is_percentage = share.text().ends_with('%') && matches!(percent, Ok(0..=100));
        if resource != "memory" || !is_percentage {
            let rest = "but only `memory` from 0% to 100% is allowed";
            cx.report(
                &[NAME],
                cx.entry(&BAD_QOS_RESERVATION, NAME, (resource, share), rest),
            );
        }
    }
}

/// Mirrors `validateNodeAllocatable` in pkg/kubelet/cm/node_container_manager_linux.go.
fn capacity(cx: &mut Context, budget: &Budget) {
    let Some(capacity) = &budget.capacity else {
        return;
    };
    let left = capacity.value - budget.withheld();
    let (relation, severity) = if left.is_negative() {
        ("more than", Severity::Error)
    } else if left.is_zero() {
        ("all of", Severity::Warning)
    } else {
        return;
    };
    let Budget {
        resource,
        kube,
        system,
        ..
    } = budget;
    let eviction = match budget.signal {
        Some(signal) => format!(
            " and evictionHard.{signal} {}",
            budget.eviction.unwrap_or_default()
        ),
        None => String::new(),
    };
    let mut finding = OVER_RESERVED.finding(format!(
        "kubeReserved.{resource} {kube}, systemReserved.{resource} {system}{eviction} take {}, {relation} the machine's {}",
        budget.withheld(),
        capacity.value
    ));
    for name in RESERVATIONS {
        finding = finding.also(
            cx.config.map(name).get(*resource).and_then(Setting::span),
            name,
        );
    }
    let finding = finding.also(Some(&capacity.span), "the machine");
    cx.report(&[], finding.with_severity(severity));
}

/// The kubelet starts all the same, and reports no allocatable memory.
fn hugepages(cx: &mut Context, budget: &Budget) {
    let (Some(capacity), Some(pages)) = (&budget.capacity, &cx.node.machine.hugepages) else {
        return;
    };
    let unreserved = capacity.value - budget.withheld();
    if budget.hugepages < unreserved || unreserved <= Quantity::default() {
        return;
    }
    let message = format!(
        "machine.hugepages take {}, which leaves pods none of the {unreserved} of memory that is not reserved",
        budget.hugepages
    );
    let finding = OVER_RESERVED
        .at(&pages.span, message)
        .also(Some(&capacity.span), "the machine");
    cx.report(
        &[],
        finding.with_help("set fewer pages aside, or reserve less"),
    );
}
