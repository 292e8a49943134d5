//! Feature gates: those a side touches in full, and the rest of an upgrade as a count.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use super::{Area, Change, Kind};
use crate::base::memo::Memo;
use crate::catalog::value::Map;
use crate::catalog::version::Minor;
use crate::catalog::{Catalog, GATES};
use crate::component::action;
use crate::component::kubelet::config::{Config, gate_value};
use crate::diagnostic::counted;

fn on_or_off(value: bool) -> &'static str {
    if value { "on" } else { "off" }
}

pub fn compare(old: &Config, new: &Config, changes: &mut Vec<Change>) {
    let named = [old, new]
        .into_iter()
        .flat_map(|config| config.map("featureGates").keys())
        .map(String::as_str);
    let guarding = new
        .catalog
        .field_gates
        .iter()
        .filter(|row| {
            new.explicit(row.name)
                .is_some_and(|setting| setting.span().is_some())
        })
        .map(|row| row.gate);
    for name in named.chain(guarding).collect::<BTreeSet<_>>() {
        let set = |config: &Config| {
            config
                .map("featureGates")
                .get(name)
                .map(|setting| setting.is_true())
        };
        // A gate that the catalog lacks is passed on as it stands.
        let value = |config: &Config| match (config.catalog.gate(name), set(config)) {
            (None, Some(stated)) => stated,
            _ => config.gate(name),
        };
        let standing = |config: &Config| match config.catalog.gate(name) {
            Some(gate) => format!(
                "{}, {} {}",
                gate.stage,
                if gate.locked { "locked" } else { "default" },
                on_or_off(gate.default)
            ),
            None => format!("no such gate in {}", config.catalog.minor),
        };
        let is_unknown = old.catalog.gate(name).is_none() && new.catalog.gate(name).is_none();
        let differs = if is_unknown {
            set(old) != set(new)
        } else {
            value(old) != value(new) || standing(old) != standing(new)
        };
        if differs {
            let describe =
                |config: &Config| Some(format!("{} ({})", value(config), standing(config)));
            changes.push(Change::new(
                Area::Gate,
                format!("featureGates.{name}"),
                describe(old),
                describe(new),
                action::RESTART,
            ));
        }
    }
    if old.catalog.minor != new.catalog.minor {
        changes.extend(flips(old.catalog, new.catalog).iter().cloned());
    }
}

/// The same for every host, so worked out once per pair of minors.
fn flips(old: &Catalog, new: &Catalog) -> Arc<[Change]> {
    type Known = Memo<[Minor; 2], Arc<[Change]>>;
    static KNOWN: LazyLock<Known> = LazyLock::new(Memo::new);
    let summarise = || {
        let names: BTreeSet<&str> = GATES.rows().map(|row| row.name).collect();
        let default = |catalog: &Catalog, name: &str| gate_value(catalog, &Map::new(), name);
        let flipped = |to: bool| {
            let names: Vec<String> = names
                .iter()
                .filter(|name| default(old, name) != to && default(new, name) == to)
                .map(|name| (*name).to_owned())
                .collect();
            let change = Change::new(
                Area::Gate,
                format!("feature gates that turn {}", on_or_off(to)),
                None,
                Some(counted(names.len(), "gate")),
                action::RESTART,
            );
            (!names.is_empty()).then_some(Change {
                kind: Kind::Default,
                details: names.into(),
                ..change
            })
        };
        [true, false].into_iter().filter_map(flipped).collect()
    };
    KNOWN.get([old.minor, new.minor], summarise)
}
