//! What the CRI makes of its settings as it starts, in one form for every release.

use std::collections::BTreeMap;

use super::config::{Config, Setting};
use super::load::{DISABLED_PLUGINS, REQUIRED_PLUGINS};
use crate::base::source::Spanned;
use crate::catalog::containerd::Behaviour;
use crate::catalog::containerd::names::{self, RUNC_TYPE, SYSTEMD_CGROUP};
use crate::syntax::toml::{Path, Value};

const FIRST_RUNC_TYPE: &str = "io.containerd.runc.v1";
pub const LINUX_TYPE: &str = "io.containerd.runtime.v1.linux";
pub const FIRST_SHIMS: [&str; 2] = [FIRST_RUNC_TYPE, LINUX_TYPE];

/// What an empty `config_path` stands for in plugins/cri/images/plugin.go.
const USUAL_REGISTRY_FOLDERS: &str = "/etc/containerd/certs.d:/etc/docker/certs.d";

/// The tables of 1.x that define a runtime outside `runtimes`, and the handlers that they become.
const OLD_RUNTIME_TABLES: [(&str, &str); 2] = [
    ("default_runtime", "default"),
    ("untrusted_workload_runtime", "untrusted"),
];

/// One way to run pods.
pub struct Runtime {
    /// What a RuntimeClass calls it.
    pub handler: String,
    /// The name of its table.
    pub table: Path,
    /// Its `runtime_type`, which may be empty.
    pub shim: String,
}

impl Runtime {
    /// Says whether its options are runc's (`getRuntimeOptionsType` in internal/cri/config/config.go).
    pub fn has_runc_options(&self) -> bool {
        self.shim == RUNC_TYPE || self.shim == FIRST_RUNC_TYPE
    }

    pub fn options(&self) -> Path {
        self.table.join(&["options"])
    }
}

impl Config {
    /// Lists the runtimes, the default one first if it is defined.
    pub fn runtimes(&self) -> Vec<Runtime> {
        let runtime = |handler: &str, table: Path| {
            let shim = self.get(&table.join(&["runtime_type"]));
            Runtime {
                handler: handler.to_owned(),
                shim: shim.map(|shim| shim.text().to_owned()).unwrap_or_default(),
                table,
            }
        };
        let mut runtimes = Vec::new();
        for handler in self.keys(&names::runtimes()) {
            runtimes.push(runtime(&handler, names::of_runtime(&handler, &[])));
        }
        for (table, handler) in OLD_RUNTIME_TABLES {
            let old = runtime(handler, names::of_runtime_service(&["containerd", table]));
            if !old.shim.is_empty() {
                runtimes.retain(|other| other.handler != handler);
                runtimes.push(old);
            }
        }
        let default = self.default_handler();
        runtimes.sort_by_key(|runtime| runtime.handler != default);
        runtimes
    }

    pub fn default_handler(&self) -> String {
        let old_table = ["containerd", "default_runtime", "runtime_type"];
        if self
            .in_use(&names::of_runtime_service(&old_table))
            .is_some()
        {
            return "default".into();
        }
        let name = self.get(&names::default_runtime());
        name.map(|name| name.text().to_owned()).unwrap_or_default()
    }

    /// Gives one of runc's options, under whichever spelling counts. Of several the last one wins.
    pub fn runc_option(&self, runtime: &Runtime, name: &str) -> Option<Setting> {
        let options = runtime.options();
        let mut keys = self.keys(&options).into_iter();
        let key = if self.catalog.has(Behaviour::FoldsAnyCase) {
            keys.rfind(|key| self.catalog.takes_for(key, name))?
        } else {
            let taken = keys.filter(|key| self.catalog.takes_for(key, name));
            taken.min_by_key(|key| key != name)?
        };
        self.get(&options.join(&[&key]))
    }

    /// Gives `config_path` as the CRI uses it. It may be empty, or a list with colons.
    pub fn registry_folder(&self) -> Setting {
        if let Some(folder) = self.in_use(&names::registry_folder()) {
            return folder;
        }
        let is_filled = self.catalog.has(Behaviour::FillsRegistryFolderAtStart)
            && self.keys(&names::registry("mirrors")).is_empty();
        Setting::default_of(
            if is_filled {
                USUAL_REGISTRY_FOLDERS
            } else {
                ""
            }
            .into(),
        )
    }

    /// Gives the list of folders in which CNI plugins are looked for.
    pub fn cni_folders(&self) -> Option<Setting> {
        match self.in_use(&names::cni_bin_dir()) {
            Some(Setting { value, span }) => Some(Setting {
                value: Value::Array(vec![value]),
                span,
            }),
            None => self.get(&names::cni_bin_dirs()),
        }
    }

    /// Lists every setting that takes effect, defaults included, by its name. Two configs that mean
    /// the same give the same values, whatever their releases and config versions; a setting that a
    /// release lacks is absent. `secrets::is_secret` says which values must not be shown.
    pub fn settings(&self) -> BTreeMap<Path, Setting> {
        let mut settings = BTreeMap::new();
        for (path, setting) in self.dump() {
            let name = self.catalog.name_of(&path);
            if self.catalog.path_of(&name) == path {
                settings.insert(name, setting);
            }
        }
        settings.insert(Path::of(&[DISABLED_PLUGINS]), sorted_list(&self.disabled));
        settings.insert(Path::of(&[REQUIRED_PLUGINS]), sorted_list(&self.required));
        if settings.remove(&names::cni_bin_dir()).is_some() {
            settings.extend(self.cni_folders().map(|list| (names::cni_bin_dirs(), list)));
            for runtime in self.runtimes() {
                self.spell_out_options(&runtime, &mut settings);
                fill(
                    &mut settings,
                    &runtime.table.join(&["sandboxer"]),
                    "podsandbox",
                );
            }
        }
        fill(
            &mut settings,
            &names::registry_folder(),
            self.registry_folder().text(),
        );
        if let Some(socket) = self.get(&names::socket()) {
            let address = format!("{}.ttrpc", socket.text());
            fill(&mut settings, &Path::of(&["ttrpc", "address"]), &address);
        }
        settings
    }

    /// Gives a runtime of runc's type exactly runc's options, each under its own spelling.
    fn spell_out_options(&self, runtime: &Runtime, settings: &mut BTreeMap<Path, Setting>) {
        if !runtime.has_runc_options() {
            return;
        }
        let options = runtime.options();
        settings.retain(|name, _| !name.starts_with(&options));
        for name in self.catalog.runc_options.names() {
            let set = self
                .runc_option(runtime, name)
                .filter(|set| !set.is_zero() || name == SYSTEMD_CGROUP);
            settings.extend(set.map(|set| (options.join(&[name]), set)));
        }
        let driver = settings.entry(options.join(&[SYSTEMD_CGROUP]));
        driver.or_insert(Setting::default_of(false.into()));
    }
}

/// Gives an empty setting the value that it stands for.
fn fill(settings: &mut BTreeMap<Path, Setting>, name: &Path, text: &str) {
    if let Some(setting) = settings.get_mut(name)
        && setting.is_zero()
    {
        setting.value = text.into();
    }
}

fn sorted_list(items: &[Spanned<String>]) -> Setting {
    let mut names: Vec<&str> = items.iter().map(|item| item.value.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    Setting {
        value: names.into(),
        span: items.first().map(|item| item.span.clone()),
    }
}
