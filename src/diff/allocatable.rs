//! How a change moves what a node has left for pods.

use super::snapshot::Snapshot;
use super::{Area, Change};
use crate::base::quantity::Quantity;
use crate::component::kubelet::allocatable::{self, Budget, Machine};

/// The settings that a budget is worked out from.
const INPUTS: [&str; 5] = [
    "kubeReserved",
    "systemReserved",
    "evictionHard",
    "reservedSystemCPUs",
    "--experimental-allocatable-ignore-eviction",
];

/// A side that does not know its machine is taken to be on the other's.
pub fn compare(old: &Snapshot, new: &Snapshot, changes: &mut Vec<Change>) {
    if !old.knows_defaults() || !new.knows_defaults() {
        return;
    }
    let capacities = |machine: &Machine| {
        let amounts = [
            &machine.cpu,
            &machine.memory,
            &machine.disk,
            &machine.hugepages,
        ];
        amounts.map(|amount| amount.as_ref().map(|amount| amount.value))
    };
    let machines = old.machine.as_ref().zip(new.machine.as_ref());
    let machine_differs = machines.is_some_and(|(old, new)| capacities(old) != capacities(new));
    let is_input = |change: &Change| change.setting.is_some_and(|name| INPUTS.contains(&name));
    if !machine_differs && !changes.iter().any(is_input) {
        return;
    }
    let unknown = Machine::default();
    let budgets = |side: &Snapshot, other: &Snapshot| {
        let machine = side.machine.as_ref().or(other.machine.as_ref());
        allocatable::budgets(side.config(), machine.unwrap_or(&unknown))
    };
    for (before, after) in budgets(old, new).iter().zip(&budgets(new, old)) {
        changes.extend(change(before, after));
    }
}

/// It follows from other changes, or from `machine`, which reaches no node. So it takes no action.
fn change(before: &Budget, after: &Budget) -> Option<Change> {
    let signed = |difference: Quantity| {
        format!(
            "{}{difference}",
            if difference.is_negative() { "" } else { "+" }
        )
    };
    let [was, is] = [before, after].map(|budget| budget.withheld() + budget.hugepages);
    let is_comparable = before.eviction.is_some() == after.eviction.is_some();
    let (old, new) = match (before.allocatable(), after.allocatable()) {
        (Some(old), Some(new)) if old != new => {
            (old.to_string(), format!("{new} ({})", signed(new - old)))
        }
        (None, None) if was != is && is_comparable => (
            format!("capacity - {was}"),
            format!("capacity - {is} ({})", signed(was - is)),
        ),
        _ => return None,
    };
    let key = format!("allocatable {}", before.resource);
    Some(Change::new(
        Area::Allocatable,
        key,
        Some(old),
        Some(new),
        &[],
    ))
}
