//! The effective configuration and flags of two snapshots.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::change::{Difference, differences};
use super::snapshot::{Provenance, Snapshot};
use super::{Area, Change, Kind, drop_in, gates};
use crate::catalog::value::{Origin, Setting, Type, Value};
use crate::component::action;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::{PATH_FIELDS, compare, flag_value, secrets};

/// Beside a config file alone, the other side's flags have nothing to be compared with.
fn view<'a>(side: &'a Snapshot, other: &Snapshot) -> Cow<'a, Config> {
    if other.provenance == Provenance::ConfigFile && side.knows_flags() {
        Cow::Owned(side.config().without_flags())
    } else {
        Cow::Borrowed(side.config())
    }
}

/// Beside a whole command line, single files such as kubeadm's speak only for the flags that they set.
fn may_be_unread(flag: &str, side: &Snapshot, other: &Snapshot) -> bool {
    side.provenance == Provenance::LooseFiles
        && !side.config().all_flags_known
        && other.config().all_flags_known
        && !side.config().settings.contains_key(flag)
}

pub fn compare(old_side: &Snapshot, new_side: &Snapshot, changes: &mut Vec<Change>) {
    let (old, new) = (&*view(old_side, new_side), &*view(new_side, old_side));
    let mut names: BTreeSet<&'static str> = old
        .settings
        .keys()
        .chain(new.settings.keys())
        .copied()
        .collect();
    if old.catalog.minor != new.catalog.minor || old.main_file != new.main_file {
        names.extend(new.catalog.fields().map(|field| field.path));
    }
    // Beside a whole node, a fragment speaks only for what it sets.
    for (side, other) in [(old_side, new_side), (new_side, old_side)] {
        if !side.knows_defaults() && other.knows_defaults() {
            names.retain(|name| side.config().settings.contains_key(name));
        }
    }
    let knows_flags = old_side.knows_flags() && new_side.knows_flags();
    let is_comparable = |name: &&str| match new.catalog.field(name).or(old.catalog.field(name)) {
        Some(field) if field.kind == Type::Object => false,
        Some(_) if old_side.is_partial != new_side.is_partial => {
            (if old_side.is_partial { old } else { new })
                .explicit(name)
                .is_some()
                || knows_flags
        }
        Some(_) => true,
        None => {
            knows_flags
                && !may_be_unread(name, old_side, new_side)
                && !may_be_unread(name, new_side, old_side)
        }
    };
    for name in names
        .into_iter()
        .filter(is_comparable)
        .filter(|name| *name != gates::FIELD)
    {
        if old_side.may_hide(name) || new_side.may_hide(name) {
            changes.extend(beside_unread(name, [old_side, new_side]));
            continue;
        }
        // A refused setting has its own finding.
        let is_refused = |config: &Config| {
            config.faulty.contains(&name)
                || (config.catalog.flag(name).is_none()
                    && config.args.iter().any(|arg| arg.name == name))
        };
        let is_noise = |side: &Snapshot, other: &Snapshot| {
            side.provenance == Provenance::Configz
                && other.provenance != Provenance::Configz
                && is_filled_in(name, side.config(), other.config())
        };
        if !is_refused(old)
            && !is_refused(new)
            && !is_noise(old_side, new_side)
            && !is_noise(new_side, old_side)
        {
            Pair {
                name,
                old,
                new,
                knows_flags,
                has_defaults: [old_side, new_side].map(Snapshot::knows_defaults),
            }
            .compare(changes);
        }
    }
    match beside_unread(gates::FIELD, [old_side, new_side]) {
        Some(change) => changes.push(change),
        None => gates::compare(old, new, changes),
    }
    drop_in::compare(old_side, new_side, changes);
    let passes_unknown = |side: &Snapshot| {
        side.provenance == Provenance::Profile
            || side.config().version.minor > side.config().catalog.minor
    };
    if passes_unknown(old_side) && passes_unknown(new_side) {
        unknown(old, new, changes);
    }
}

/// Reports a setting that one side states, and that the other may have in what was not read.
fn beside_unread(name: &'static str, sides: [&Snapshot; 2]) -> Option<Change> {
    let [old, new] = sides;
    let is_beside = |side: &Snapshot, other: &Snapshot| {
        side.may_hide(name) && other.config().explicit(name).is_some()
    };
    if !is_beside(old, new) && !is_beside(new, old) {
        return None;
    }
    let [before, after] = sides.map(|side| match side.config().explicit(name) {
        Some(setting) => secrets::shown(name, setting, &spell(name, setting)).into_owned(),
        None => "<not read>".to_owned(),
    });
    let area = if name.starts_with("--") {
        Area::Flag
    } else {
        Area::Config
    };
    let actions = action::of_setting(name, "", old.config(), new.config());
    Some(Change::new(area, name, Some(before), Some(after), actions))
}

/// Whether a running kubelet's report differs from `intended` only by what the kubelet does itself.
fn is_filled_in(name: &str, reported: &Config, intended: &Config) -> bool {
    let (theirs, ours) = (reported.text(name), intended.text(name));
    match name {
        "tlsCertFile" | "tlsPrivateKeyFile" if ours.is_empty() => {
            theirs.ends_with("/kubelet.crt") || theirs.ends_with("/kubelet.key")
        }
        _ if PATH_FIELDS.contains(&name) && !ours.is_empty() && !ours.starts_with('/') => {
            theirs.ends_with(ours.trim_start_matches(['.', '/']))
        }
        // Empty lists, maps and zeros are left out of the report.
        _ => {
            !reported.settings.contains_key(name)
                && intended.get(name).is_some_and(Setting::is_empty)
        }
    }
}

struct Pair<'a> {
    name: &'static str,
    old: &'a Config,
    new: &'a Config,
    knows_flags: bool,
    /// For each side, whether the kubelet's default stands in for a setting that it leaves out.
    has_defaults: [bool; 2],
}

impl<'a> Pair<'a> {
    fn compare(&self, changes: &mut Vec<Change>) {
        let value = |config: &'a Config, has_defaults: bool| {
            if has_defaults {
                config.in_effect(self.name)
            } else {
                config.explicit(self.name)
            }
        };
        let (before, after) = (
            value(self.old, self.has_defaults[0]),
            value(self.new, self.has_defaults[1]),
        );
        let is_map = |setting: Option<&Setting>| {
            setting.is_some_and(|setting| matches!(setting.value, Value::Map(_)))
        };
        let first = changes.len();
        if before != after && (is_map(before) || is_map(after)) {
            let keys: BTreeSet<&String> = [before, after]
                .into_iter()
                .flatten()
                .flat_map(|setting| setting.map().keys())
                .collect();
            for key in keys.into_iter().filter(|key| !self.is_discarded(key)) {
                changes.extend(self.change(
                    key,
                    before.and_then(|map| map.map().get(key)),
                    after.and_then(|map| map.map().get(key)),
                ));
            }
        } else if before != after {
            changes.extend(self.change("", before, after));
        }
        if changes.len() == first && self.knows_flags {
            changes.extend(self.moved());
        }
    }

    /// With a list of reserved CPUs, the kubelet overwrites both CPU reservations.
    fn is_discarded(&self, key: &str) -> bool {
        key == "cpu"
            && self.name.ends_with("Reserved")
            && [self.old, self.new]
                .iter()
                .all(|config| !config.text("reservedSystemCPUs").is_empty())
    }

    fn change(
        &self,
        entry: &str,
        before: Option<&Setting>,
        after: Option<&Setting>,
    ) -> Option<Change> {
        let name = self.name;
        let is_default = |setting: Option<&Setting>| {
            setting.is_none_or(|setting| matches!(setting.origin, Origin::Kubelet))
        };
        let by_default = is_default(before) && is_default(after);
        let is_nothing = |setting: &Setting| {
            let is_zero = entry.is_empty() && (setting.is_empty() || setting.duration() == Some(0));
            // A zero that was asked for differs from an absent value only in a field that has no default.
            (is_zero
                && (by_default
                    || name.starts_with("--")
                    || setting.text().is_empty()
                        && setting.int().is_none()
                        && !matches!(setting.value, Value::Bool(_))))
                || (name.starts_with("eviction") && compare::meaning(name, setting).is_null())
        };
        match (before, after) {
            (Some(before), Some(after)) if compare::same(name, before, after) => return None,
            (Some(only), None) | (None, Some(only)) if is_nothing(only) => return None,
            (_, None) if by_default && self.new.catalog.field(name).is_none() => return None,
            _ => {}
        }
        let area = if name.starts_with("--") {
            Area::Flag
        } else {
            Area::Config
        };
        let key = if entry.is_empty() {
            name.to_owned()
        } else {
            format!("{name}.{entry}")
        };
        let shown =
            |setting: &Setting| secrets::shown(&key, setting, &spell(name, setting)).into_owned();
        let actions = action::of_setting(name, entry, self.old, self.new);
        let mut change = Change::new(area, &key, before.map(shown), after.map(shown), actions);
        change.setting = Some(name);
        if by_default && self.old.catalog.minor != self.new.catalog.minor {
            // The upgrade's own cost covers it.
            change.kind = Kind::Default;
            change.actions = action::RESTART.into();
        }
        Some(change)
    }

    fn moved(&self) -> Option<Change> {
        let route = |config: &Config| {
            config
                .explicit(self.name)
                .map(|setting| setting.origin.flag())
        };
        let (before, after) = route(self.old)
            .zip(route(self.new))
            .filter(|(before, after)| before.is_some() != after.is_some())?;
        let describe = |flag: Option<&str>| {
            Some(flag.map_or_else(
                || "the config file".into(),
                |flag| format!("the flag {flag}"),
            ))
        };
        Some(Change {
            kind: Kind::Moved,
            ..Change::new(
                Area::Config,
                self.name,
                describe(before),
                describe(after),
                &[],
            )
        })
    }
}

fn spell(name: &str, setting: &Setting) -> String {
    if name != "registerWithTaints" {
        return setting.to_string();
    }
    let taints: Vec<String> = setting
        .items()
        .iter()
        .map(flag_value::spell_taint)
        .collect();
    format!("[{}]", taints.join(", "))
}

/// Fields and flags that are passed on although the catalog lacks them.
fn unknown(old: &Config, new: &Config, changes: &mut Vec<Change>) {
    let of = |config: &Config| -> BTreeMap<String, String> {
        let fields = config.untyped.iter().map(|(keys, value)| {
            (
                keys.join("."),
                Setting::from_json(value, &Origin::Nodepack).to_string(),
            )
        });
        let flags = config
            .args
            .iter()
            .filter(|arg| config.catalog.flag(&arg.name).is_none())
            .map(|arg| (arg.name.clone(), arg.value.clone()));
        let is_known = |name: &str| {
            [old, new]
                .iter()
                .any(|side| side.catalog.field(name).is_some() || side.catalog.flag(name).is_some())
        };
        fields
            .chain(flags)
            .filter(|(name, _)| !is_known(name))
            .collect()
    };
    changes.extend(
        differences(&of(old), &of(new)).map(|Difference { key, old, new }| {
            Change::of_values(Area::Config, key.into(), old, new, action::RESTART)
        }),
    );
}
