//! The effective configuration and flags, as profile keys.
//!
//! Nothing is written unless the profile would otherwise give the kubelet another value, so a
//! default is never repeated and a difference between nodepack's defaults and the kubelet's never missed.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::Node;
use super::draft::{Draft, keys_of};
use super::wanted::Wanted;
use crate::catalog::value::{Origin, Setting, Type, Value};
use crate::component::kubelet::config::{Config, MainFile};
use crate::component::kubelet::{compare, flag_value, installed, unit};
use crate::profile::keys;
use crate::profile::keys::kubelet::Delivery;

/// Flags that `join`, `paths`, `nodeName` and the one config file take care of.
const STRUCTURAL: [&str; 6] = [
    "--config",
    "--config-dir",
    "--kubeconfig",
    "--bootstrap-kubeconfig",
    "--hostname-override",
    "--container-runtime",
];
/// The settings that follow from `reserved.enforce`.
const ENFORCED: [&str; 3] = [
    "enforceNodeAllocatable",
    "kubeReservedCgroup",
    "systemReservedCgroup",
];
/// A default can depend on another setting, so a second round may find more.
const ROUNDS: usize = 4;

pub fn import(node: &Node, wanted: &Wanted, draft: &mut Draft) {
    let config = &wanted.config;
    import_node_name(config, draft);
    if config.uses_dockershim() == Some(true) {
        draft.set("flags.container-runtime", "docker");
    }
    if has_our_slices(node, config, draft) {
        draft.set("reserved.enforce", true);
    }
    for _ in 0..ROUNDS {
        let Some(actual) = draft.meaning().map(|meaning| meaning.config) else {
            break;
        };
        let names = differing(wanted, &actual);
        if names.is_empty() {
            break;
        }
        for name in names {
            write(name, config, &actual, draft);
        }
    }
    prune(wanted, draft);
    state_assumed_dns(wanted, draft);
    if config.main_file == MainFile::Unseen {
        account_for_unread_config(wanted, draft);
    }
    if config.version.minor > config.catalog.minor {
        import_unchecked(config, draft);
    }
}

/// Writes the node's DNS address even where it is the one that a profile would assume, with a note.
fn state_assumed_dns(wanted: &Wanted, draft: &mut Draft) {
    const DNS: &str = "clusterDNS";
    let Some(actual) = draft.meaning().map(|meaning| meaning.config) else {
        return;
    };
    let is_assumed = actual
        .get(DNS)
        .is_some_and(|servers| matches!(servers.origin, Origin::Nodepack));
    if is_assumed && wanted.knows(DNS) {
        write(DNS, &wanted.config, &actual, draft);
    }
}

fn import_node_name(config: &Config, draft: &mut Draft) {
    const BY_MACHINE: &str = "auto";
    let name = config.text("--hostname-override");
    if name.is_empty() {
        draft.set("nodeName", BY_MACHINE);
    } else if name != draft.host && (name == BY_MACHINE || draft.offer("nodeName", name).is_err()) {
        draft.set("flags.hostname-override", name);
    }
}

/// Says whether `reserved.enforce` gives the node's slices and the settings that go with them.
fn has_our_slices(node: &Node, config: &Config, draft: &Draft) -> bool {
    let is_in_slice = installed::slice(&node.state.kubelet.directives) == unit::SLICE;
    if !is_in_slice || config.text("cgroupDriver") != "systemd" {
        return false;
    }
    let mut trial = draft.blank();
    trial.set("reserved.enforce", true);
    for name in ["kubeReserved", "systemReserved"] {
        if let Some(setting) = config.get(name) {
            write_key(name, setting, &mut trial);
        }
    }
    trial.meaning().is_some_and(|meaning| {
        !meaning.has_errors
            && ENFORCED
                .iter()
                .all(|name| is_exactly(name, config, &meaning.config))
    })
}

/// Lists the settings in which `actual` differs from what is known of the node.
fn differing(wanted: &Wanted, actual: &Config) -> Vec<&'static str> {
    let config = &wanted.config;
    // `tracing` is the one section that means something by being there.
    let fields = config
        .catalog
        .fields()
        .filter(|field| field.kind != Type::Object || field.path == "tracing");
    let mut names: BTreeSet<&str> = fields.map(|field| field.path).collect();
    names.extend(
        config
            .settings
            .keys()
            .chain(actual.settings.keys())
            .copied(),
    );
    names.retain(|name| {
        !STRUCTURAL.contains(name) && wanted.knows(name) && !is_exactly(name, config, actual)
    });
    names.into_iter().collect()
}

/// Stricter than meaning: a quantity keeps its spelling, since the kubelet reports it as written.
fn is_exactly(name: &str, wanted: &Config, actual: &Config) -> bool {
    match (wanted.in_effect(name), actual.in_effect(name)) {
        (Some(wanted), Some(actual)) => {
            let may_be_respelt = compare::is_duration(name) || name.ends_with("infoBufferSize");
            wanted == actual || (may_be_respelt && compare::same(name, wanted, actual))
        }
        (Some(only), None) => {
            let field = wanted.catalog.field(name);
            if name.starts_with("--") {
                only.is_empty()
            } else if field.is_some_and(|field| field.kind == Type::Object) {
                name != "tracing"
            } else {
                only.is_null()
                    || (only.is_empty() && matches!(only.value, Value::List(_) | Value::Map(_)))
            }
        }
        (None, actual) => actual.is_none(),
    }
}

/// Removes each field that follows from the rest of the profile, as the cgroups do from `reserved.enforce`.
fn prune(wanted: &Wanted, draft: &mut Draft) {
    let is_field = |keys: &&Vec<String>| keys.len() == 2 && keys[0] == "kubelet";
    let fields: Vec<Vec<String>> = draft.settings.keys().filter(is_field).cloned().collect();
    for keys in fields {
        let removed = draft.settings.remove_entry(&keys);
        let is_needed = draft
            .meaning()
            .is_none_or(|meaning| !differing(wanted, &meaning.config).is_empty());
        if is_needed {
            draft.settings.extend(removed);
        }
    }
}

/// Lists the fields that the profile would write although the node's values are not known.
fn assumed_fields(wanted: &Wanted, draft: &Draft) -> Vec<&'static str> {
    let Some(meaning) = draft.meaning() else {
        return Vec::new();
    };
    let written = meaning.intent.fields().map(|(name, _)| name);
    written.filter(|name| !wanted.knows(name)).collect()
}

fn account_for_unread_config(wanted: &Wanted, draft: &mut Draft) {
    if draft.get("delivery") == Some(&Delivery::Flags.name().into()) {
        return draft.leave_out(
            "the config file, which was not given: the node keeps its own at `paths.config`, \
             and `delivery: flags` lays the profile's settings over it",
        );
    }
    let stays_beneath = draft.get("delivery").is_some();
    if stays_beneath {
        for name in assumed_fields(wanted, draft) {
            // A key of its own always has a value.
            if keys::for_field(name).is_none() {
                draft.set(&format!("kubelet.{name}"), Json::Null);
            }
        }
    }
    let fate = if stays_beneath {
        "it stays in force beneath the profile's drop-in"
    } else {
        "the profile's config replaces it, and has none of its settings"
    };
    let assumed = assumed_fields(wanted, draft).join(", ");
    draft.leave_out(format!(
        "the config file, which was not given: {fate}. These are nodepack's defaults and not the node's values: {assumed}"
    ));
}

/// Passes on the fields and flags of a kubelet that is newer than the catalog.
fn import_unchecked(config: &Config, draft: &mut Draft) {
    for (keys, value) in &config.untyped {
        let keys = [&keys_of("kubelet")[..], &keys[..]].concat();
        draft.settings.insert(keys, value.clone());
    }
    for arg in config
        .args
        .iter()
        .filter(|arg| config.catalog.flag(&arg.name).is_none())
    {
        draft.set_entry(
            "flags",
            arg.name.trim_start_matches('-'),
            arg.value.as_str(),
        );
    }
}

/// Moves the gates that came by flag back to it. A few are needed before the config is read.
pub fn keep_gates_as_flag(wanted: &Wanted, draft: &mut Draft) {
    let mut pairs = Vec::new();
    for (name, value) in &wanted.config.flag_gates {
        draft
            .settings
            .remove(&keys_of(&format!("kubelet.featureGates.{name}")));
        pairs.push(format!("{name}={value}"));
    }
    if !pairs.is_empty() {
        draft.set("flags.feature-gates", pairs.join(","));
    }
}

/// Writes one setting: under the key that maps to it, or else as a field, or else as a flag.
fn write(name: &str, wanted: &Config, actual: &Config, draft: &mut Draft) {
    let nothing = Setting::new(Value::Null, &Origin::Kubelet);
    let setting = wanted.in_effect(name).unwrap_or(&nothing);
    if write_key(name, setting, draft) {
        return;
    }
    let catalog = wanted.catalog;
    // A zero, for one, gives the default when it is a field. An earlier round may have found that out.
    let was_tried = draft
        .settings
        .remove(&keys_of(&format!("kubelet.{name}")))
        .is_some();
    let is_lost_in_a_file =
        (was_tried || wanted.is_lost_in_a_file(name, setting)) && setting.origin.flag().is_some();
    if (catalog.field(name).is_none() || is_lost_in_a_file)
        && let Some(flag) = catalog.flag_for(name).or(catalog.flag(name))
    {
        let value = match (&flag_value::spell(flag, setting)[..], &setting.value) {
            ([_], Value::Bool(_) | Value::Int(_)) => setting.to_json(),
            ([only], _) => only.as_str().into(),
            (values, _) => values.into(),
        };
        draft.set_entry("flags", flag.name.trim_start_matches('-'), value);
    } else {
        write_field(name, setting, actual, draft);
    }
}

fn write_field(name: &str, setting: &Setting, actual: &Config, draft: &mut Draft) {
    let path = format!("kubelet.{name}");
    let is_empty_by_default =
        matches!(setting.origin, Origin::Kubelet) && setting.value == Value::Text(String::new());
    if name == "evictionHard" {
        // A profile's signals lie over the default ones, and only `null` takes one away.
        let (signals, present) = (setting.map(), actual.map(name));
        for signal in present
            .keys()
            .filter(|signal| !signals.contains_key(*signal))
        {
            draft.set_entry(&path, signal, Json::Null);
        }
        for (signal, value) in signals {
            if present.get(signal) != Some(value) {
                draft.set_entry(&path, signal, value.to_json());
            }
        }
    } else if !setting.map().is_empty() {
        for (key, value) in setting.map() {
            draft.set_entry(&path, key, value.to_json());
        }
    } else if is_empty_by_default {
        // `null` takes nodepack's default away.
        draft.set(&path, Json::Null);
    } else {
        draft.set(&path, setting.to_json());
    }
}

/// Writes a setting under the key that maps to it, if the compiler gets the same value back from that.
fn write_key(name: &str, setting: &Setting, draft: &mut Draft) -> bool {
    let Some(key) = keys::for_field(name) else {
        return false;
    };
    if setting.is_empty() {
        return false;
    }
    let mut alone = draft.blank();
    match &setting.value {
        Value::Map(entries) => {
            for (entry, value) in entries {
                alone.set_entry(&key.path, entry, value.text());
            }
        }
        Value::List(taints) if name == "registerWithTaints" => {
            let texts: Vec<String> = taints.iter().map(flag_value::spell_taint).collect();
            alone.set(&key.path, texts);
        }
        Value::List(items) if items.len() == 1 => alone.set(&key.path, items[0].to_json()),
        _ => alone.set(&key.path, setting.to_json()),
    }
    let comes_back = alone.meaning().is_some_and(|meaning| {
        !meaning.has_errors && meaning.config.in_effect(name) == Some(setting)
    });
    if comes_back {
        draft.settings.extend(alone.settings);
    }
    comes_back
}
