//! What the rules ask of a config for every host. It is worked out once for all hosts that share it.

use super::config::{Config, Setting};
use super::meaning::{LINUX_TYPE, Runtime};
use crate::base::source::Spanned;
use crate::catalog::containerd::Behaviour;
use crate::catalog::containerd::names::{self, CRI, CRI_IMAGES, CRI_RUNTIME, SYSTEMD_CGROUP};

pub struct Cri {
    /// The item of `disabled_plugins` that turns it off.
    pub disabled_by: Option<Spanned<String>>,
    pub socket: Setting,
    pub sandbox_image: Setting,
    pub cni_folders: Setting,
    pub registry_folder: Setting,
    /// Whether a `config_path` with colons counts as a list.
    pub splits_registry_folders: bool,
    /// Of the runtimes that leave their cgroups to runc, the default one first.
    pub drivers: Vec<Driver>,
    /// Whether it tells the kubelet that its driver is systemd, if it tells it at all.
    pub reports_systemd: Option<bool>,
}

/// The cgroup driver of one runtime.
pub struct Driver {
    pub runtime: Runtime,
    pub is_default: bool,
    pub setting: Setting,
}

impl Driver {
    pub fn is_systemd(&self) -> bool {
        self.setting.value.as_bool() == Some(true)
    }
}

impl Cri {
    pub(super) fn of(config: &Config) -> Self {
        let text = |name| {
            config
                .get(&name)
                .unwrap_or_else(|| Setting::default_of("".into()))
        };
        let mut plugins = config
            .catalog
            .plugins()
            .filter(|name| [CRI, CRI_RUNTIME, CRI_IMAGES].contains(name));
        let default = config.default_handler();
        let drivers = config.runtimes().into_iter().filter_map(|runtime| {
            Some(Driver {
                setting: driver_of(config, &runtime)?,
                is_default: runtime.handler == default,
                runtime,
            })
        });
        let drivers: Vec<Driver> = drivers.collect();
        Self {
            disabled_by: plugins.find_map(|plugin| config.disabling(plugin)).cloned(),
            socket: text(names::socket()),
            sandbox_image: text(names::sandbox_image()),
            cni_folders: config
                .cni_folders()
                .unwrap_or_else(|| text(names::cni_bin_dir())),
            registry_folder: config.registry_folder(),
            splits_registry_folders: pulls_locally(config),
            reports_systemd: reports_systemd(config, &drivers),
            drivers,
        }
    }
}

/// A runtime without a type has its own finding, and is taken to be meant for runc.
fn driver_of(config: &Config, runtime: &Runtime) -> Option<Setting> {
    if runtime.shim == LINUX_TYPE && config.span(&runtime.options()).is_none() {
        return config.get(&names::of_runtime_service(&["systemd_cgroup"]));
    }
    if !runtime.has_runc_options() && runtime.shim != LINUX_TYPE && !runtime.shim.is_empty() {
        return None;
    }
    let option = config.runc_option(runtime, SYSTEMD_CGROUP);
    let option = option.unwrap_or_else(|| Setting::default_of(false.into()));
    option.value.is_bool().then_some(option)
}

/// Mirrors `getCgroupDriver` in internal/cri/server/runtime_config_linux.go, on a node with systemd.
fn reports_systemd(config: &Config, drivers: &[Driver]) -> Option<bool> {
    let has_options = |driver: &&Driver| {
        let options = driver.runtime.options();
        driver.runtime.has_runc_options()
            && (config.span(&options).is_some() || !config.keys(&options).is_empty())
    };
    let is_systemd = drivers
        .iter()
        .find(has_options)
        .is_none_or(Driver::is_systemd);
    config
        .catalog
        .has(Behaviour::ReportsCgroupDriver)
        .then_some(is_systemd)
}

/// Mirrors `CheckLocalImagePullConfigs` in internal/cri/config/config.go.
fn pulls_locally(config: &Config) -> bool {
    let is_changed = |key: &&str| {
        let name = names::of_image_service(&[key]);
        let default = config.catalog.default_of(&name);
        config.get(&name).map(|setting| setting.value) != default
    };
    let local_only = [
        "use_local_image_pull",
        "disable_snapshot_annotations",
        "discard_unpacked_layers",
        "max_concurrent_downloads",
        "image_pull_with_sync_fs",
    ];
    let has_entries = |key: &&str| !config.keys(&names::registry(key)).is_empty();
    !config.catalog.has(Behaviour::PullsThroughTransfer)
        || local_only.iter().any(is_changed)
        || ["mirrors", "configs", "auths"].iter().any(has_entries)
}
