//! The triggers of containerd's effective config. They follow `diff::containerd`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::triggers::{Fingerprint, Trigger};
use crate::base::recent::Recent;
use crate::compile::Compiled;
use crate::component::containerd::Containerd;
use crate::component::containerd::config::Config;
use crate::component::containerd::price::{self, Foundation};
use crate::diagnostic::Finding;
use crate::tree::file::Owner;

#[derive(Clone, Default)]
pub(super) struct ConfigTriggers {
    pub triggers: Vec<Trigger>,
    /// The files whose whole meaning is in those triggers.
    pub covered: Vec<String>,
}

/// All that the triggers follow from. Hosts with the same files share one `Config`.
#[derive(Clone)]
struct Inputs {
    config: Arc<Config>,
    minor: Option<String>,
    kubelet_driver: String,
}

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.config, &other.config)
            && self.minor == other.minor
            && self.kubelet_driver == other.kubelet_driver
    }
}

impl Eq for Inputs {}

impl Hash for Inputs {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.config).hash(state);
    }
}

thread_local! {
    static RECENT: Recent<Inputs, ConfigTriggers> = const { Recent::new() };
}

impl ConfigTriggers {
    /// There are none unless the package holds a config that containerd loads.
    pub fn of(compiled: &Compiled) -> Self {
        let Some(containerd) = &compiled.state.containerd else {
            return Self::default();
        };
        let Some(config) = containerd.config() else {
            return Self::default();
        };
        if config.refusals.iter().any(Finding::is_error) {
            return Self::default();
        }
        let version = containerd.version.as_ref();
        let inputs = Inputs {
            config,
            minor: version.map(|version| version.value.as_minor().to_string()),
            kubelet_driver: compiled.config().text("cgroupDriver").to_owned(),
        };
        let work = || Self::work_out(containerd, &inputs);
        RECENT.with(|recent| recent.get_or(&inputs, size_of::<Inputs>(), work))
    }

    fn work_out(containerd: &Containerd, inputs: &Inputs) -> Self {
        let mut result = Self::default();
        // The usual value has no trigger, so that a package without a config counts as having it.
        for foundation in Foundation::ALL {
            let value = foundation.value(&inputs.config);
            if value != foundation.usual_value(containerd.likely_version(), &inputs.kubelet_driver)
            {
                let mut print = Fingerprint::default();
                print.add(foundation.label(), value);
                result
                    .triggers
                    .push(print.trigger(Owner::Containerd, price::DRAIN.into()));
            }
        }
        // Under an unknown version any edit may have a meaning, so the files keep their own triggers.
        if let Some(minor) = &inputs.minor {
            let mut print = Fingerprint::default();
            print.add("containerd", minor);
            for (name, setting) in containerd.meaning(false) {
                if !setting.is_zero() {
                    print.add(&name.to_string(), setting.value.to_string());
                }
            }
            result
                .triggers
                .push(print.trigger(Owner::Containerd, price::RESTART.into()));
            result.covered.extend(inputs.config.loaded.iter().cloned());
        }
        result
    }
}
