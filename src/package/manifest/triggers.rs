//! What lets a node work out the actions of a change from two manifests alone.
//!
//! A trigger is a digest of something's meaning, with the actions that a change of it takes. The
//! actions between any two revisions are those of the digests that only one of them has.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::files::{read_actions, spell_actions, variant_name, variant_named};
use super::shell::Fact;
use crate::base::secret::Secrecy;
use crate::binaries::Tool;
use crate::catalog::value::{Map, Setting};
use crate::compile::Compiled;
use crate::component::action::{self, Action};
use crate::component::files::structure;
use crate::component::kernel;
use crate::component::kubelet::compare;
use crate::component::kubelet::config::{self, Config};
use crate::profile::keys::kubelet::Delivery;
use crate::syntax::systemd::unit::{self, Directive};
use crate::syntax::systemd::{env_file, meaning, service};
use crate::tree::bundle::Bundle;
use crate::tree::file::{File, Kind, Owner};
use crate::tree::root::Root;
use crate::tree::special::Special;

#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    pub component: Owner,
    pub actions: Vec<Action>,
    pub digest: String,
}

/// One row, whose columns `changes` in `node/kubelet-node/actions.sh` knows too.
impl Fact for Trigger {
    fn spell(&self) -> Option<String> {
        let (component, actions) = (variant_name(self.component), spell_actions(&self.actions));
        Some(format!("{component} {actions} {}", self.digest))
    }

    fn read(text: Option<&str>) -> Option<Self> {
        let mut columns = text?.splitn(3, ' ');
        Some(Self {
            component: variant_named(columns.next()?)?,
            actions: read_actions(columns.next()?)?,
            digest: columns.next()?.to_owned(),
        })
    }
}

#[derive(Default)]
pub(super) struct Fingerprint(Sha256);

impl Fingerprint {
    pub(super) fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        for part in [name.as_bytes(), value.as_ref()] {
            self.0.update((part.len() as u64).to_be_bytes());
            self.0.update(part);
        }
    }

    pub(super) fn trigger(self, component: Owner, actions: Vec<Action>) -> Trigger {
        Trigger {
            component,
            actions,
            digest: hex::encode(&self.0.finalize()[..8]),
        }
    }
}

/// The kubelet's inputs, grouped by what a change of them takes.
#[derive(Default)]
struct Groups(BTreeMap<&'static [Action], Fingerprint>);

impl Groups {
    fn add(&mut self, actions: &'static [Action], name: &str, value: impl AsRef<[u8]>) {
        let group = self.0.entry(actions).or_insert_with(|| {
            // A setting may move between groups with its value unchanged.
            let mut group = Fingerprint::default();
            group.add("actions", spell_actions(actions));
            group
        });
        group.add(name, value);
    }
}

/// Makes the triggers of the kubelet's version, settings and unit.
pub(super) fn of_kubelet(compiled: &Compiled) -> Vec<Trigger> {
    let Compiled { host, wanted, .. } = compiled;
    let config = compiled.config();
    let mut groups = Groups::default();
    groups.add(action::RESTART, "version", config.version.for_packages());
    groups.add(action::DRAIN, "minor", config.version.minor.to_string());
    add_settings(&mut groups, config, host.delivery.get());
    add_unknown_settings(&mut groups, config);
    add_service(&mut groups, &compiled.state.kubelet.directives);
    // An embedded kubelet has the trigger of a file.
    let shared = wanted.iter().find(|binary| binary.tool == Tool::Kubelet);
    if let Some(pin) = shared.and_then(|binary| binary.sha256.as_ref())
        && !host.package.embed_binaries.get()
    {
        groups.add(action::RESTART, "program", pin);
    }
    let groups = groups.0.into_iter();
    groups
        .map(|(actions, group)| group.trigger(Owner::Kubelet, actions.to_vec()))
        .collect()
}

/// Adds the settings that differ from their defaults, so that stating a default changes nothing.
fn add_settings(groups: &mut Groups, config: &Config, delivery: Delivery) {
    for &(name, ref setting) in &config.settings {
        if name == "featureGates" {
            add_gates(groups, config, setting.map(), delivery);
            continue;
        }
        let value = meaning_of(name, setting, config);
        let default = config.default(name).or(config.catalog.flag_default(name));
        let is_default = match default {
            Some(default) => value == meaning_of(name, default, config),
            None => value.is_null() || (name.starts_with("--") && setting.is_empty()),
        };
        let is_field = config.catalog.field(name).is_some();
        if !is_default {
            groups.add(action::of_setting_in(name, config), name, value.to_string());
        } else if delivery.has_foreign_base() && is_field && config.explicit(name).is_some() {
            // kubeadm's config lies beneath a drop-in, and may have another value.
            groups.add(action::RESTART, name, value.to_string());
        }
    }
    if let Some(count) = action::reserved_cpus(config) {
        groups.add(
            action::NEW_CPU_CHECKPOINT,
            "reserved CPUs",
            count.to_string(),
        );
    }
}

fn meaning_of(name: &str, setting: &Setting, config: &Config) -> serde_json::Value {
    let mut value = compare::meaning(name, setting);
    // With a list of reserved CPUs, the kubelet overwrites both CPU reservations.
    if matches!(name, "kubeReserved" | "systemReserved")
        && !config.text("reservedSystemCPUs").is_empty()
        && let Some(amounts) = value.as_object_mut()
    {
        amounts.shift_remove("cpu");
        if amounts.is_empty() {
            return serde_json::Value::Null;
        }
    }
    value
}

fn add_gates(groups: &mut Groups, config: &Config, gates: &Map, delivery: Delivery) {
    for (name, setting) in gates {
        let is_default = config.catalog.gate(name).is_some()
            && config.gate(name) == config::gate_value(config.catalog, &Map::new(), name);
        let overrides_group = gates.contains_key("AllAlpha") || gates.contains_key("AllBeta");
        if !is_default || overrides_group || delivery == Delivery::DropIn {
            groups.add(action::RESTART, name, setting.is_true().to_string());
        }
    }
}

/// Adds the fields and flags that are passed on although the catalog lacks them.
fn add_unknown_settings(groups: &mut Groups, config: &Config) {
    let mut unknown: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (keys, value) in &config.untyped {
        let values = unknown.entry(keys.join(".")).or_default();
        values.push(value.to_string());
    }
    for arg in &config.args {
        if config.catalog.flag(&arg.name).is_none() {
            let values = unknown.entry(arg.name.clone()).or_default();
            values.push(arg.value.clone());
        }
    }
    for (name, values) in unknown {
        groups.add(action::RESTART, &name, values.join("\n"));
    }
}

/// Adds the `[Service]` section of the kubelet's unit. A reload is enough for the others.
fn add_service(groups: &mut Groups, directives: &[Directive]) {
    for (key, value) in meaning::without_flags(directives) {
        if key.starts_with("[Service]") {
            groups.add(action::RESTART, &key, value);
        }
    }
}

fn directives(bundle: &Bundle, path: &str) -> Vec<Directive> {
    match bundle.read(path, Secrecy::Private) {
        Some(source) => unit::parse(&source, &mut Vec::new()),
        None => Vec::new(),
    }
}

/// Makes the trigger of the restarts that a profile asks for, which are due even where nothing
/// changes in meaning.
pub(super) fn of_restarts(path: &str, file: &File, runtime: Option<&str>) -> Trigger {
    of_bytes(path, file, action::of_restarts(file, runtime))
}

fn of_bytes(path: &str, file: &File, actions: Vec<Action>) -> Trigger {
    let mut bytes = Fingerprint::default();
    bytes.add(path, file.content.sha256());
    bytes.trigger(file.owner, actions)
}

/// Makes the triggers of one of `bundle`'s files. They follow `diff::files::compare`.
pub(super) fn of_file(
    bundle: &Bundle,
    path: &str,
    file: &File,
    runtime: Option<&str>,
) -> Vec<Trigger> {
    let is_withheld = file.secrecy >= Secrecy::Private;
    let is_in_kubelets_triggers = match file.kind {
        Kind::KubeletConfig | Kind::KubeletConfigDropIn => true,
        Kind::KubeletUnit => !is_withheld,
        _ => false,
    };
    let own_action = action::of_kind(file.kind);
    if is_in_kubelets_triggers || own_action.is_none() {
        return vec![of_restarts(path, file, runtime)];
    }
    let known = if is_withheld {
        None
    } else {
        meaning_of_file(bundle, path, file)
    };
    let Some(known) = known else {
        return vec![of_bytes(path, file, action::of_file(file, runtime))];
    };
    let mut meaning = Fingerprint::default();
    meaning.add("meaning", path);
    for (key, value) in known {
        meaning.add(&key, value);
    }
    vec![
        of_restarts(path, file, runtime),
        meaning.trigger(file.owner, Vec::from_iter(own_action)),
    ]
}

/// Makes the trigger of a folder or a link. It follows `diff::specials::compare`.
pub(super) fn of_special(path: &str, special: &Special, runtime_unit: &str) -> Trigger {
    let mut form = Fingerprint::default();
    form.add(path, special.form.to_string());
    form.trigger(
        special.owner,
        action::of_special(special, Some(runtime_unit)),
    )
}

/// Gives a file's values by name, if its format is known.
fn meaning_of_file(bundle: &Bundle, path: &str, file: &File) -> Option<BTreeMap<String, String>> {
    match file.kind {
        Kind::RuntimeUnit => Some(meaning::of(&directives(bundle, path))),
        // Its flags are among the settings.
        Kind::KubeletEnvironment => {
            let source = bundle.read(path, Secrecy::Private)?;
            let mut variables = env_file::parse(&source, &mut Vec::new());
            variables
                .retain(|variable| !service::holds_flags(variable) && !variable.value.is_empty());
            Some(
                variables
                    .into_iter()
                    .map(|variable| (variable.name, variable.value))
                    .collect(),
            )
        }
        Kind::Sysctl | Kind::KernelModules => {
            kernel::meaning_of_file(file.kind, file.content.text()?)
        }
        _ => structure::leaves(path, file.content.text()?),
    }
}
