//! What containerd 2 makes of a file of an older config version.

use super::ignored::Cause;
use super::layer::{Layer, Written};
use super::load::{Loader, PLUGIN_LISTS};
use crate::catalog::containerd::moves::{self, MOVES, Manner, Move};
use crate::catalog::containerd::names::{self, CRI, PLUGINS};
use crate::catalog::containerd::schema::ANY_KEY;
use crate::catalog::containerd::{Behaviour, long_name};
use crate::syntax::toml::{self, Path, Value};

impl Loader<'_> {
    /// Takes one file through each config version, as `LoadConfigWithPlugins` does. The plugins'
    /// own migrations run at every step, so they also move old tables in a file of version 3.
    pub(super) fn migrate_file(&mut self, file: &mut Layer, stated: i64) {
        for version in stated.max(0)..self.catalog.config_version() {
            if version == 1 {
                self.lengthen_names(file);
            }
            if version == 3 {
                self.migrate_listeners(file);
            }
            self.migrate_plugins(file);
        }
    }

    /// Mirrors `v1Migrate` in cmd/containerd/server/config/config.go.
    pub(super) fn lengthen_names(&mut self, file: &mut Layer) {
        for table in file.children(&Path::of(&[PLUGINS])) {
            let long = Path::of(&[PLUGINS, &long_name(table.name())]);
            file.shift(&table, &long, &mut self.ignored);
        }
        for list in PLUGIN_LISTS {
            if let Some(written) = file.entries.get_mut(&Path::of(&[list])) {
                let names: Vec<String> = toml::texts(&written.value).map(long_name).collect();
                written.value = names.into();
            }
        }
    }

    /// Mirrors `migrateConfig` in plugins/cri/images/plugin.go and plugins/cri/runtime/plugin.go.
    pub(super) fn migrate_plugins(&mut self, layer: &mut Layer) {
        let old_registry = layer.span_of(&Path::of(&[PLUGINS, CRI, "registry"]));
        let old_runtimes = layer.span_of(&Path::of(&[PLUGINS, CRI, "containerd"]));
        for step in self.steps_to(3) {
            // The new table's runtimes are gone through only after the old table has been moved there.
            if old_runtimes.is_some() || !step.from.starts_with(&names::runtimes()) {
                self.take_step(step, layer);
            }
        }
        self.migrate_scheduling(layer);

        let folder = names::registry_folder();
        let is_unset = layer
            .get(&folder)
            .is_none_or(|set| toml::is_zero(&set.value));
        if old_registry.is_some() && is_unset && self.has(Behaviour::FillsRegistryFolderInMigration)
        {
            layer.take(&folder);
        }
    }

    /// Mirrors core/runtime/v2/shim_manager.go, which starts the new plugin's table afresh.
    fn migrate_scheduling(&mut self, layer: &mut Layer) {
        let task = Path::of(&[PLUGINS, "io.containerd.runtime.v2.task"]);
        let manager = Path::of(&[PLUGINS, "io.containerd.shim.v1.manager"]);
        let Some(span) = layer.span_of(&task) else {
            return;
        };
        layer.discard(&manager, &Cause::Displaced(span), &mut self.ignored);
        if let Some(written) = layer.entries.remove(&task.join(&["sched_core"]))
            && written.value == Value::Boolean(true)
        {
            let value = vec!["SCHED_CORE=1"].into();
            layer
                .entries
                .insert(manager.join(&["env"]), Written { value, ..written });
        }
    }

    /// Mirrors `serviceMigrate`, which leaves alone a listener that has its plugin's table.
    fn migrate_listeners(&mut self, file: &mut Layer) {
        let before = file.clone();
        for step in self.steps_to(4) {
            match before.span_of(&step.to.parent()) {
                Some(span) => file.discard(&step.from, &Cause::Displaced(span), &mut self.ignored),
                None if file
                    .get(&step.from)
                    .is_some_and(|set| toml::is_zero(&set.value)) =>
                {
                    file.discard(&step.from, &Cause::Zero, &mut self.ignored);
                }
                None => file.shift(&step.from, &step.to, &mut self.ignored),
            }
        }
        let ttrpc = self.catalog.path_of(&Path::of(&["ttrpc", "address"]));
        if let Some(socket) = before.get(&names::socket())
            && let Some(address) = socket.value.as_str().filter(|text| !text.is_empty())
        {
            let value = format!("{address}.ttrpc").into();
            file.entries.entry(ttrpc).or_insert(Written {
                value,
                ..socket.clone()
            });
        }
    }

    fn steps_to(&self, config_version: i64) -> impl Iterator<Item = &'static Move> + use<> {
        let release = self.catalog.release;
        let steps = MOVES.iter();
        steps.filter(move |step| {
            step.config_version == config_version && step.releases.contains(release)
        })
    }

    fn take_step(&mut self, step: &Move, layer: &mut Layer) {
        for from in sources(step, layer) {
            let Some(to) = step.forwards(&from) else {
                continue;
            };
            let loss = match step.manner {
                Manner::Stay => continue,
                Manner::ReplaceBesideRuntimes => {
                    let runtimes = layer.span_of(&from.parent().join(&["runtimes"]));
                    runtimes.is_none().then_some(Cause::NoRuntimesBeside)
                }
                // An old table that the steps before have emptied is no loss.
                Manner::Yield => layer.span_of(&to).map(Cause::Displaced),
                Manner::Replace | Manner::IntoList => None,
            };
            if let Some(cause) = loss {
                layer.discard(&from, &cause, &mut self.ignored);
                continue;
            }
            layer.shift(&from, &to, &mut self.ignored);
            if step.manner == Manner::IntoList
                && let Some(written) = layer.entries.get_mut(&to)
            {
                written.value = Value::Array(vec![written.value.clone()]);
            }
        }
    }
}

/// Lists the paths in a layer that a step moves.
fn sources(step: &Move, layer: &Layer) -> Vec<Path> {
    let mut paths = match step.from.iter().position(|key| &**key == ANY_KEY) {
        Some(index) => {
            let children = layer.children(&step.from.prefix(index));
            let below = children
                .iter()
                .map(|child| step.from.rebased(index + 1, child));
            below.collect()
        }
        None => vec![step.from.clone()],
    };
    paths.retain(|path| !moves::stays(path) && layer.span_of(path).is_some());
    paths
}
