//! What a node has left for pods.

use super::config::Config;
use super::cpuset;
use super::eviction::Threshold;
use crate::base::quantity::Quantity;
use crate::base::source::Spanned;
use crate::profile::form::Named;
use crate::profile::host::Host;

/// Capacity, as far as the profile states it.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub cpu: Option<Spanned<Quantity>>,
    pub memory: Option<Spanned<Quantity>>,
    pub disk: Option<Spanned<Quantity>>,
    /// The memory in huge pages of all sizes.
    pub hugepages: Option<Spanned<Quantity>>,
    pub numa_nodes: Option<Spanned<u32>>,
}

impl Machine {
    pub fn of(host: &Host) -> Self {
        let keys = &host.machine;
        Self {
            cpu: keys.cpu.stated().cloned(),
            memory: keys.memory.stated().cloned(),
            disk: keys.disk.stated().cloned(),
            hugepages: keys
                .hugepages
                .stated()
                .map(|pages| Spanned::new(pages.value.iter().map(memory_in).sum(), &pages.span)),
            numa_nodes: keys.numa_nodes.stated().cloned(),
        }
    }
}

/// Gives the memory in the huge pages of one size.
fn memory_in(pages: &Named<u32>) -> Quantity {
    let size = Quantity::parse(&pages.name).unwrap_or_default();
    Quantity::of_units(size.units().saturating_mul(pages.value.into()))
}

pub struct Budget {
    pub resource: &'static str,
    /// The eviction signal that guards the resource.
    pub signal: Option<&'static str>,
    pub capacity: Option<Spanned<Quantity>>,
    pub kube: Quantity,
    pub system: Quantity,
    /// Unknown for a percentage of an unknown capacity.
    pub eviction: Option<Quantity>,
    /// What is a resource of its own to pods, and so no part of this one. It is no reservation.
    pub hugepages: Quantity,
}

impl Budget {
    pub fn withheld(&self) -> Quantity {
        self.kube + self.system + self.eviction.unwrap_or_default()
    }

    /// Negative where more is reserved than there is.
    pub fn allocatable(&self) -> Option<Quantity> {
        Some(self.capacity.as_ref()?.value - self.withheld() - self.hugepages)
    }
}

/// For cpu, memory and ephemeral storage, in that order.
pub fn budgets(config: &Config, machine: &Machine) -> [Budget; 3] {
    let budget = |resource, signal: Option<&'static str>, capacity: &Option<Spanned<Quantity>>| {
        let reserved = |path| {
            config
                .map(path)
                .get(resource)
                .and_then(|amount| Quantity::parse(amount.text()).ok())
                .unwrap_or_default()
        };
        let threshold = if config.is("--experimental-allocatable-ignore-eviction") {
            None
        } else {
            let stated = signal.and_then(|signal| config.map("evictionHard").get(signal));
            stated.and_then(|amount| Threshold::parse(amount.text()).ok())
        };
        let eviction = match (threshold.unwrap_or(Threshold::Off), capacity) {
            (Threshold::Fraction(_), None) => None,
            (threshold, _) => Some(
                threshold.of(capacity
                    .as_ref()
                    .map(|capacity| capacity.value)
                    .unwrap_or_default()),
            ),
        };
        Budget {
            resource,
            signal,
            capacity: capacity.clone(),
            kube: reserved("kubeReserved"),
            system: reserved("systemReserved"),
            eviction,
            hugepages: Quantity::default(),
        }
    };
    let mut cpu = budget("cpu", None, &machine.cpu);
    // A list of reserved CPUs takes the place of both CPU reservations.
    if let Some(cpus) =
        cpuset::parse(config.text("reservedSystemCPUs")).filter(|cpus| !cpus.is_empty())
    {
        (cpu.kube, cpu.system) = (Quantity::default(), Quantity::of_units(cpus.len() as i64));
    }
    // `MachineInfo` in pkg/kubelet/nodestatus/setters.go takes huge pages off allocatable memory.
    let mut memory = budget("memory", Some("memory.available"), &machine.memory);
    if let Some(pages) = &machine.hugepages {
        memory.hugepages = pages.value;
    }
    [
        cpu,
        memory,
        budget("ephemeral-storage", Some("nodefs.available"), &machine.disk),
    ]
}
