//! The keys of the kubelet component: its reservations, taints and service.

use super::MODE;
use crate::base::names::TAINT_EFFECTS;
use crate::base::quantity::Quantity;
use crate::base::source::Spanned;
use crate::profile::form::{
    Either, List, Map, Named, OneOf, Scalar, Section, Spelling, Switch, TEXT, Text, choice,
};
use crate::profile::grammar;
use crate::profile::key::{Keys, defaulted, keys, optional, section};
use crate::profile::slot::{Defaulted, Mapped, Optional};

choice! {
    pub enum CgroupDriver {
        Systemd = "systemd",
        Cgroupfs = "cgroupfs",
    }
}

choice! {
    pub enum CgroupVersion {
        V2 = "2",
        V1 = "1",
    }
}

impl CgroupVersion {
    pub fn number(self) -> u8 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
        }
    }
}

choice! {
    /// How the config reaches the kubelet.
    pub enum Delivery {
        File = "file",
        /// Through `--config-dir`, over the config that kubeadm writes.
        DropIn = "dropIn",
        Dynamic = "dynamic",
        /// As flags, over a config that the node has and keeps.
        Flags = "flags",
    }
}

impl Delivery {
    /// Says whether the profile's settings lie over a config that nodepack neither writes nor sees.
    pub fn has_foreign_base(self) -> bool {
        matches!(self, Self::DropIn | Self::Flags)
    }
}

choice! {
    /// The managed Kubernetes service whose reservation formula is used.
    pub enum Preset {
        Eks = "eks",
        Gke = "gke",
        Aks = "aks",
    }
}

keys! {
    pub struct Reserved {
        /// What is reserved for the kubelet and the container runtime
        "kube" kube: Mapped<Defaulted<Resources>> = section::<Resources>().maps_to("kubeReserved"),
        /// What is reserved for the rest of the system
        "system" system: Mapped<Defaulted<Resources>> =
            section::<Resources>().maps_to("systemReserved"),
        /// A cloud's formula that works out `reserved.kube` from `machine` and `maxPods`. Amounts that you state
        /// win
        "preset" preset: Optional<Preset> = optional(Preset::FORM),
        /// Whether the reservations are also hard limits, which systemd's slices enforce
        "enforce" enforce: Defaulted<bool> = defaulted(Switch, "false"),
    }
}

/// Amounts stay text, since the kubelet's rules judge them and it reports them as written.
const AMOUNT: Text = Text("quantity", grammar::text);

keys! {
    pub struct Resources {
        /// The reserved CPU time, such as `100m` or `1`
        "cpu" cpu: Optional<String> = optional(AMOUNT),
        /// The reserved memory, such as `1Gi`
        "memory" memory: Optional<String> = optional(AMOUNT),
        /// The reserved space on the kubelet's file system
        "ephemeral-storage" storage: Optional<String> = optional(AMOUNT),
        /// The number of reserved process IDs
        "pid" pid: Optional<String> = optional(AMOUNT),
    }
}

impl Resources {
    /// Gives each amount under its resource's name, which is its key.
    pub fn amounts(&self) -> impl Iterator<Item = (&'static str, &Optional<String>)> {
        let amounts = [&self.cpu, &self.memory, &self.storage, &self.pid];
        Self::NAMES.iter().copied().zip(amounts)
    }
}

const CAPACITY: Scalar<Quantity> = Scalar("quantity", grammar::capacity);

keys! {
    pub struct Machine {
        /// The number of CPUs
        "cpu" cpu: Optional<Quantity> = optional(CAPACITY),
        /// The memory as the kernel reports it, which is less than the nominal size
        "memory" memory: Optional<Quantity> = optional(CAPACITY),
        /// The size of the kubelet's file system
        "disk" disk: Optional<Quantity> = optional(CAPACITY),
        /// The number of huge pages of each size, such as `2Mi`, that the machine sets aside
        "hugepages" hugepages: Optional<Vec<Named<u32>>> = optional(Map {
            keys: Text("SIZE", page_size),
            values: Scalar("number", count),
        }),
        /// The number of NUMA nodes, against which the memory and topology managers' settings are checked
        "numaNodes" numa_nodes: Optional<u32> = optional(Scalar("number", count_above_zero)),
    }
}

fn page_size(text: &str) -> Result<(), String> {
    let bytes = Quantity::parse(text).map_or(0, Quantity::units);
    let is_size = (64 << 10..=16 << 30).contains(&bytes) && bytes.count_ones() == 1;
    grammar::require(is_size, "the size of a huge page, such as 2Mi or 1Gi")
}

fn count(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| "it must be a whole number".into())
}

fn count_above_zero(text: &str) -> Result<u32, String> {
    let count = count(text)?;
    grammar::require(count > 0, "above zero").map(|()| count)
}

pub type Taint = Spelling<String, TaintParts>;

pub(super) const TAINT: Either<Text, Section<TaintParts>> = Either(TEXT, Section::FORM);

keys! {
    pub struct TaintParts {
        /// The taint's key, such as `nvidia.com/gpu`
        "key" key: Optional<String> = optional(TEXT),
        /// The taint's value, which a toleration may have to match
        "value" value: Optional<String> = optional(TEXT),
        /// What the taint does to pods that do not tolerate it
        "effect" effect: Optional<&'static str> = optional(OneOf(&TAINT_EFFECTS, |effect| effect)),
    }
}

/// Each directive's name, with one value for each of its lines.
pub type Directives = Vec<Named<Vec<Spanned<String>>>>;

const DIRECTIVES: Map<List<Text>> = Map {
    keys: Text("NAME", grammar::directive_name),
    values: List(Text("text", grammar::directive_value)),
};

keys! {
    pub struct Unit {
        /// The service's environment variables
        "environment" environment: Optional<Vec<Named<String>>> =
            optional(Map { keys: Text("NAME", grammar::variable_name), values: TEXT }),
        /// Directives to add to `[Unit]`. A list gives a line for each item
        "Unit" unit: Optional<Directives> = optional(DIRECTIVES),
        /// Directives to add to `[Service]`
        "Service" service: Optional<Directives> = optional(DIRECTIVES),
        /// Directives to add to `[Install]`
        "Install" install: Optional<Directives> = optional(DIRECTIVES),
        /// The file mode of the generated units and drop-ins
        "mode" mode: Defaulted<u32> = defaulted(MODE, "644"),
    }
}

impl Unit {
    /// Gives the directives of each of systemd's sections, under its name.
    pub fn sections(&self) -> [(&'static str, &Optional<Directives>); 3] {
        [
            ("Unit", &self.unit),
            ("Service", &self.service),
            ("Install", &self.install),
        ]
    }
}
