//! What a first boot does once it has written a host's files: the steps of an activation, in their order.

use std::collections::BTreeSet;

use super::manifest::runtime_unit;
use crate::compile::Compiled;
use crate::component::action::{self, Action};
use crate::component::kubelet::layout::SERVICE;
use crate::format::{Restart, Startup};
use crate::tree::file::Owner;

pub fn of(compiled: &Compiled) -> Startup {
    let runtime = runtime_unit(compiled);
    let mut actions = BTreeSet::new();
    for file in compiled.bundle.files.values() {
        actions.extend(match file.owner {
            Owner::Kernel | Owner::Containerd => action::of_file(file, runtime),
            // What `files` ships has always waited for the next boot, unless it asks for a restart.
            _ => action::of_restarts(file, runtime),
        });
    }
    let units = actions.iter().filter_map(|action| match action {
        Action::LoadModules => Some("systemd-modules-load.service"),
        Action::ApplySysctls => Some("systemd-sysctl.service"),
        Action::RestartUnit(unit) => Some(unit.as_str()),
        Action::RuntimeRestart => runtime,
        _ => None,
    });
    let mut restarted_first: Vec<Restart> =
        units.map(|unit| Restart::Always(unit.into())).collect();
    // The runtime enters its slice only as it starts.
    if compiled.host.reserved.enforce.get() && !actions.contains(&Action::RuntimeRestart) {
        restarted_first.extend(runtime.map(|unit| Restart::IfRunning(unit.into())));
    }
    Startup {
        service: SERVICE,
        restarted_first,
    }
}
