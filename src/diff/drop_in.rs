//! Defaults that only one of two drop-ins states.
//!
//! The config beneath a drop-in is not at hand and may have another value, so stating a default or
//! leaving it out is a change. `package/manifest/triggers.rs` tells the node the same.

use std::collections::BTreeSet;

use super::snapshot::Snapshot;
use super::{Area, Change, gates};
use crate::catalog::value::{Setting, Type};
use crate::component::action;
use crate::component::kubelet::secrets;

/// Adds those that `changes` does not list yet.
pub fn compare(old: &Snapshot, new: &Snapshot, changes: &mut Vec<Change>) {
    let is_drop_in = |side: &Snapshot| side.is_partial && side.knows_defaults() && !side.has_unread;
    if !is_drop_in(old) || !is_drop_in(new) || old.knows_flags() != new.knows_flags() {
        return;
    }
    let (old, new) = (old.config(), new.config());
    for field in new.catalog.fields() {
        let name = field.path;
        let is_listed = changes.iter().any(|change| change.setting == Some(name));
        let is_refused = old.faulty.contains(&name) || new.faulty.contains(&name);
        if field.kind == Type::Object || name == gates::FIELD || is_listed || is_refused {
            continue;
        }
        if let Some(change) = one_sided(Area::Config, name, old.explicit(name), new.explicit(name))
        {
            changes.push(Change {
                setting: Some(name),
                ..change
            });
        }
    }
    let (before, after) = (old.map(gates::FIELD), new.map(gates::FIELD));
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    for gate in names {
        let key = gates::key(gate);
        if !changes.iter().any(|change| change.key == key) {
            changes.extend(one_sided(
                Area::Gate,
                &key,
                before.get(gate),
                after.get(gate),
            ));
        }
    }
}

fn one_sided(
    area: Area,
    key: &str,
    old: Option<&Setting>,
    new: Option<&Setting>,
) -> Option<Change> {
    if old.is_some() == new.is_some() {
        return None;
    }
    let shown = |setting: &Setting| secrets::shown(key, setting, &setting.to_string()).into_owned();
    Some(Change::new(
        area,
        key,
        old.map(shown),
        new.map(shown),
        action::RESTART,
    ))
}
