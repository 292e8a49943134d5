//! `--effective`: what a node's programs end up with, whichever files say so.

use std::collections::HashSet;
use std::slice;

use super::change::{Difference, differences};
use super::snapshot::Snapshot;
use super::{Area, Change, Kind, containerd, kubelet_changes};
use crate::base::secret::{HIDDEN, Secrecy};
use crate::base::source::Span;
use crate::component::action::{self, Action};
use crate::component::kernel::Kernel;
use crate::component::kubelet::installed::Installed;
use crate::component::kubelet::layout::SERVICE;
use crate::syntax::systemd::meaning::{self, Meaning};
use crate::syntax::systemd::service;

/// The flags that only say where the settings are.
const PLACES: [&str; 2] = ["--config", "--config-dir"];

/// The directives of `[Service]` that say how systemd starts and watches the kubelet, and not what it runs
/// with. Its flags and variables are compared by their values.
const BOILERPLATE: [&str; 14] = [
    "Environment",
    "EnvironmentFile",
    "UnsetEnvironment",
    "ExecStart",
    "Type",
    "Restart",
    "RestartSec",
    "StartLimitInterval",
    "StartLimitIntervalSec",
    "StartLimitBurst",
    "CPUAccounting",
    "MemoryAccounting",
    "IOAccounting",
    "TasksAccounting",
];

/// Lists what differs for the kubelet, containerd and the kernel, without what is only layout.
pub fn changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    let mut changes = kubelet_changes(old, new);
    changes.extend(containerd::compare(old, new, true).changes);
    changes.retain(|change| {
        let is_a_place = change.setting.is_some_and(|name| PLACES.contains(&name));
        change.kind != Kind::Moved && !is_a_place
    });
    if old.files.is_some() && new.files.is_some() {
        kernel(old, new, &mut changes);
    }
    let (old, new) = (&old.state.kubelet, &new.state.kubelet);
    if let (Some(before), Some(after)) = (server(old), server(new))
        && before != after
    {
        let key = "the kubeconfig's server".to_owned();
        changes.push(Change::of_values(
            Area::File,
            key,
            Some(before),
            Some(after),
            action::RESTART,
        ));
    }
    // A config or a dump says nothing of the process.
    if !old.directives.is_empty() && !new.directives.is_empty() {
        let (before, after) = (Process::of(old), Process::of(new));
        for mut difference in differences(&before.meaning, &after.meaning) {
            if before.withheld.contains(difference.key) || after.withheld.contains(difference.key) {
                hide(&mut difference);
            }
            changes.push(difference.within(Area::Unit, SERVICE, action::RESTART));
        }
    }
    changes
}

/// A package leaves alone what else a node sets, so beside one only the package's own settings count.
fn kernel(old: &Snapshot, new: &Snapshot, changes: &mut Vec<Change>) {
    let is_left_alone = |difference: &Difference| match (&old.packaging, &new.packaging) {
        (None, Some(_)) => difference.new.is_none(),
        (Some(_), None) => difference.old.is_none(),
        _ => false,
    };
    let mut compare = |what: &str, of: fn(&Kernel) -> Meaning, action: Action| {
        let (before, after) = (of(&old.state.kernel), of(&new.state.kernel));
        for difference in differences(&before, &after) {
            if !is_left_alone(&difference) {
                changes.push(difference.within(Area::File, what, slice::from_ref(&action)));
            }
        }
    };
    compare("sysctl", sysctls, Action::ApplySysctls);
    compare("module", modules, Action::LoadModules);
}

fn sysctls(kernel: &Kernel) -> Meaning {
    let mut values = Meaning::new();
    for line in &kernel.sysctls {
        let is_secret = line.span.source.secrecy == Secrecy::Secret;
        match &line.value {
            Some(_) if is_secret => values.insert(line.key.clone(), HIDDEN.into()),
            Some(value) => values.insert(line.key.clone(), value.clone()),
            None => values.remove(&line.key),
        };
    }
    values
}

fn modules(kernel: &Kernel) -> Meaning {
    let names = kernel.modules.iter().map(|module| module.value.clone());
    names.map(|name| (name, "loaded".into())).collect()
}

fn server(kubelet: &Installed) -> Option<&str> {
    let mut kubeconfigs = kubelet.kubeconfigs.iter();
    let server = kubeconfigs.find_map(|file| file.current("cluster")?.get("server"))?;
    if server.span.source.secrecy == Secrecy::Secret {
        return None;
    }
    Some(server.text()?.trim_end_matches('/'))
}

fn hide(difference: &mut Difference) {
    difference.old = difference.old.and(Some(HIDDEN));
    difference.new = difference.new.and(Some(HIDDEN));
}

/// The kubelet's variables, and the directives that shape its process.
struct Process {
    meaning: Meaning,
    /// The keys whose values are from a file that may hold secrets.
    withheld: HashSet<String>,
}

impl Process {
    fn of(kubelet: &Installed) -> Self {
        let is_withheld = |span: &Span| span.source.secrecy >= Secrecy::Private;
        let mut directives = kubelet.directives.clone();
        directives
            .retain(|line| line.section == "Service" && !BOILERPLATE.contains(&line.name.as_str()));
        let closed = directives.iter().filter(|line| is_withheld(&line.span));
        let mut process = Self {
            meaning: meaning::of(&directives),
            withheld: closed
                .map(|line| format!("[Service] {}", line.name))
                .collect(),
        };
        for variable in kubelet.environment.values() {
            if service::holds_flags(variable) || variable.value.is_empty() {
                continue;
            }
            let key = format!("[Service] Environment {}", variable.name);
            if is_withheld(&variable.span) {
                process.withheld.insert(key.clone());
            }
            process.meaning.insert(key, variable.value.clone());
        }
        process
    }
}
