//! What it takes for a change to come into effect on a node.
//!
//! `diff` prints these actions, and a package's manifest carries them to `kubelet-node`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::kubelet::allocatable::{self, Machine};
use super::kubelet::config::Config;
use super::kubelet::layout::SERVICE;
use crate::catalog::version::Version;
use crate::tree::file::{File, Kind};
use crate::tree::special::Special;

/// One step of a change. They sort in the order in which they are taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    /// The one step that a node cannot take by itself.
    Drain,
    DeleteCpuManagerState,
    DeleteMemoryManagerState,
    LoadModules,
    ApplySysctls,
    /// Of a unit that `files.PATH.restart` names.
    RestartUnit(String),
    RuntimeRestart,
    KubeletRestart,
    /// The kubelet restarts only if it has not registered its Node yet.
    NewNodesOnly,
}

use Action::{
    ApplySysctls, DeleteCpuManagerState, DeleteMemoryManagerState, Drain, KubeletRestart,
    LoadModules, NewNodesOnly, RestartUnit, RuntimeRestart,
};

pub const RESTART: &[Action] = &[KubeletRestart];
pub const DRAIN: &[Action] = &[Drain, KubeletRestart];
pub const NEW_NODES: &[Action] = &[NewNodesOnly];
pub const NEW_CPU_CHECKPOINT: &[Action] = &[Drain, DeleteCpuManagerState, KubeletRestart];
const NEW_MEMORY_CHECKPOINT: &[Action] = &[Drain, DeleteMemoryManagerState, KubeletRestart];
const NEW_DRIVER: &[Action] = &[Drain, RuntimeRestart, KubeletRestart];

const RESTART_PREFIX: &str = "restart:";

impl Action {
    /// Gives its name in JSON, in a manifest and in `kubelet-node`.
    pub fn name(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Drain => "drain",
            DeleteCpuManagerState => "delete-cpu-manager-state",
            DeleteMemoryManagerState => "delete-memory-manager-state",
            LoadModules => "load-modules",
            ApplySysctls => "apply-sysctls",
            RestartUnit(unit) => return format!("{RESTART_PREFIX}{unit}").into(),
            RuntimeRestart => "runtime-restart",
            KubeletRestart => "kubelet-restart",
            NewNodesOnly => "new-nodes-only",
        })
    }
}

impl FromStr for Action {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if let Some(unit) = name.strip_prefix(RESTART_PREFIX) {
            return Ok(RestartUnit(unit.to_owned()));
        }
        [
            Drain,
            DeleteCpuManagerState,
            DeleteMemoryManagerState,
            LoadModules,
            ApplySysctls,
            RuntimeRestart,
            KubeletRestart,
            NewNodesOnly,
        ]
        .into_iter()
        .find(|action| action.name() == name)
        .ok_or_else(|| "it is no known action".to_owned())
    }
}

/// Writes it as an instruction to a person.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Drain => "drain the node",
            DeleteCpuManagerState => "delete cpu_manager_state",
            DeleteMemoryManagerState => "delete memory_manager_state",
            LoadModules => "load the kernel modules",
            ApplySysctls => "apply the sysctls",
            RestartUnit(unit) => return write!(f, "restart {unit}"),
            RuntimeRestart => "restart the container runtime",
            KubeletRestart => "restart the kubelet",
            NewNodesOnly => "no effect on a node that is already registered",
        })
    }
}

/// Prices a change of the kubelet's version.
pub fn of_version(old: &Version, new: &Version) -> &'static [Action] {
    if old.minor == new.minor {
        RESTART
    } else {
        DRAIN
    }
}

/// Prices a change of one setting between two configs. `entry` is the key within a map, or "".
pub fn of_setting(name: &str, entry: &str, old: &Config, new: &Config) -> &'static [Action] {
    if matches!((name, entry), ("kubeReserved" | "systemReserved", "cpu")) {
        return match (reserved_cpus(old), reserved_cpus(new)) {
            (Some(before), Some(after)) if before != after => NEW_CPU_CHECKPOINT,
            _ => RESTART,
        };
    }
    // Where the two differ a policy has changed, and that change has the higher price already.
    let actions = of_setting_in(name, new);
    if actions == of_setting_in(name, old) {
        actions
    } else {
        RESTART
    }
}

/// Prices any change of a setting that leaves the rest of `config` as it is.
///
/// What a checkpoint depends on follows `validateState` in `policy_static.go`, in both
/// `pkg/kubelet/cm/cpumanager` and `pkg/kubelet/cm/memorymanager`.
pub fn of_setting_in(name: &str, config: &Config) -> &'static [Action] {
    match name {
        "cpuManagerPolicy" => NEW_CPU_CHECKPOINT,
        "reservedSystemCPUs" | "cpuManagerPolicyOptions" if pins_cpus(config) => NEW_CPU_CHECKPOINT,
        "memoryManagerPolicy" => NEW_MEMORY_CHECKPOINT,
        "reservedMemory" if config.text("memoryManagerPolicy") == "Static" => NEW_MEMORY_CHECKPOINT,
        "cgroupDriver" => NEW_DRIVER,
        "registerWithTaints" | "--node-labels" | "providerID" | "--bootstrap-kubeconfig" => {
            NEW_NODES
        }
        "cgroupRoot"
        | "cgroupsPerQOS"
        | "containerRuntimeEndpoint"
        | "podLogsDir"
        | "topologyManagerPolicy"
        | "topologyManagerScope"
        | "userNamespaces.idsPerPod"
        | "--container-runtime"
        | "--root-dir"
        | "--hostname-override" => DRAIN,
        _ => RESTART,
    }
}

fn pins_cpus(config: &Config) -> bool {
    config.text("cpuManagerPolicy") == "static"
}

/// Counts the CPUs that the static policy's checkpoint sets aside: both reservations, rounded up.
pub fn reserved_cpus(config: &Config) -> Option<i64> {
    pins_cpus(config).then(|| {
        let [cpu, ..] = allocatable::budgets(config, &Machine::default());
        cpu.withheld().units()
    })
}

/// Prices a file that is added or removed, or whose meaning is not known and has changed.
///
/// `runtime_unit` is the container runtime's unit, where that is known.
pub fn of_file(file: &File, runtime_unit: Option<&str>) -> Vec<Action> {
    of_entry(file.kind, &file.restarts, runtime_unit)
}

/// Prices a folder or a link that is added, removed or changed.
pub fn of_special(special: &Special, runtime_unit: Option<&str>) -> Vec<Action> {
    of_entry(special.kind, &special.restarts, runtime_unit)
}

fn of_entry(kind: Kind, restarts: &[String], runtime_unit: Option<&str>) -> Vec<Action> {
    let mut actions = of_units(restarts, runtime_unit);
    actions.extend(of_kind(kind));
    actions.sort();
    actions.dedup();
    actions
}

/// Lists the restarts that `files.PATH.restart` asks for.
pub fn of_restarts(file: &File, runtime_unit: Option<&str>) -> Vec<Action> {
    of_units(&file.restarts, runtime_unit)
}

fn of_units(units: &[String], runtime_unit: Option<&str>) -> Vec<Action> {
    let restart = |unit: &String| {
        if unit == SERVICE {
            KubeletRestart
        } else if runtime_unit == Some(unit.as_str()) {
            RuntimeRestart
        } else {
            RestartUnit(unit.clone())
        }
    };
    units.iter().map(restart).collect()
}

/// Gives what the program that reads such a file needs, to take a change in.
pub fn of_kind(kind: Kind) -> Option<Action> {
    match kind {
        Kind::KubeletUnit
        | Kind::KubeletEnvironment
        | Kind::KubeletConfig
        | Kind::KubeletConfigDropIn
        | Kind::KubeletProgram
        | Kind::Kubeconfig
        | Kind::ClientCa
        | Kind::KubeletInput => Some(KubeletRestart),
        Kind::BootstrapKubeconfig | Kind::KubeadmConfig => Some(NewNodesOnly),
        Kind::RuntimeUnit | Kind::RuntimeConfig => Some(RuntimeRestart),
        Kind::Sysctl => Some(ApplySysctls),
        Kind::KernelModules => Some(LoadModules),
        Kind::StaticPod | Kind::Unit | Kind::Other => None,
    }
}
