//! Feature gates: those a side touches in full, and the rest of an upgrade as two lists.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::change::{Area, Change, Kind, Turn};
use crate::base::memo::Memo;
use crate::base::text::counted;
use crate::catalog::value::{Map, Setting};
use crate::catalog::version::Minor;
use crate::catalog::{Catalog, GATES};
use crate::component::action;
use crate::component::kubelet::config::{Config, gate_value};

pub const FIELD: &str = "featureGates";

/// Gives the key of a change to one gate.
pub fn key(gate: &str) -> String {
    format!("{FIELD}.{gate}")
}

pub fn compare(old: &Config, new: &Config, changes: &mut Vec<Change>) {
    let named = old.map(FIELD).keys().chain(new.map(FIELD).keys());
    let mut touched: BTreeSet<&str> = named.map(String::as_str).collect();
    for row in &new.catalog.field_gates {
        if new.explicit(row.name).is_some_and(|it| it.span().is_some()) {
            touched.insert(row.gate);
        }
    }
    for name in touched {
        changes.extend(of_gate(name, old, new));
    }
    if old.catalog.minor != new.catalog.minor {
        // They are the same for every host.
        static KNOWN: LazyLock<Memo<[Minor; 2], Vec<Change>>> = LazyLock::new(Memo::new);
        let (old, new) = (old.catalog, new.catalog);
        let both = || [Turn::On, Turn::Off].map(|turn| turning(turn, old, new));
        changes.extend(KNOWN.get([old.minor, new.minor], || {
            both().into_iter().flatten().collect()
        }));
    }
}

fn of_gate(name: &str, old: &Config, new: &Config) -> Option<Change> {
    let (before, after) = (describe(name, old), describe(name, new));
    let is_unknown = old.catalog.gate(name).is_none() && new.catalog.gate(name).is_none();
    let differs = if is_unknown {
        stated(name, old) != stated(name, new)
    } else {
        before != after
    };
    differs.then(|| {
        Change::new(
            Area::Gate,
            key(name),
            Some(before),
            Some(after),
            action::RESTART,
        )
    })
}

fn stated(name: &str, config: &Config) -> Option<bool> {
    config.map(FIELD).get(name).map(Setting::is_true)
}

/// Gives a gate's value, and its standing in that minor.
fn describe(name: &str, config: &Config) -> String {
    let Some(gate) = config.catalog.gate(name) else {
        // It is passed on as it stands.
        let value = stated(name, config).unwrap_or_else(|| config.gate(name));
        return format!("{value} (no such gate in {})", config.catalog.minor);
    };
    let firmness = if gate.locked { "locked" } else { "default" };
    let default = if gate.default { Turn::On } else { Turn::Off };
    format!(
        "{} ({}, {firmness} {default})",
        config.gate(name),
        gate.stage
    )
}

/// Lists the gates whose default turns this way, whichever program reads them.
fn turning(turn: Turn, old: &Catalog, new: &Catalog) -> Option<Change> {
    let to = turn == Turn::On;
    let default = |catalog: &Catalog, name: &str| gate_value(catalog, &Map::new(), name);
    let mut names: BTreeSet<&str> = GATES.rows().map(|row| row.name).collect();
    names.retain(|name| default(old, name) != to && default(new, name) == to);
    if names.is_empty() {
        return None;
    }
    let key = format!("feature gates that turn {turn}");
    let count = counted(names.len(), "gate");
    Some(Change {
        kind: Kind::Default,
        details: Vec::from_iter(names.into_iter().map(String::from)).into(),
        turn: Some(turn),
        ..Change::new(Area::Gate, key, None, Some(count), action::RESTART)
    })
}
