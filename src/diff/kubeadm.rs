//! kubeadm's own settings, between two of its files that were given by themselves.
//!
//! In a tree or a package the file is compared as a file, and the kubelet's part of it is always
//! compared as the kubelet's settings.

use std::collections::BTreeMap;

use super::change::{Area, Change, differences};
use super::snapshot::Snapshot;
use crate::component::kubeadm::Standing;
use crate::component::kubeadm::document::{Config, Kind};
use crate::syntax::yaml::{Tree, Value};

pub fn compare(old: &Snapshot, new: &Snapshot, changes: &mut Vec<Change>) {
    let (Some(old), Some(new)) = (given_config(old), given_config(new)) else {
        return;
    };
    for kind in Kind::ALL.into_iter().filter(|kind| *kind != Kind::Kubelet) {
        let (before, after) = (settings(old, kind), settings(new, kind));
        let found = differences(&before, &after);
        changes.extend(found.map(|difference| difference.within(Area::File, kind.name(), &[])));
    }
}

fn given_config(side: &Snapshot) -> Option<&Config> {
    let documents = &side.state.kubeadm;
    match (documents.standing, &documents.configs[..]) {
        (Standing::Given, [only]) => Some(only),
        _ => None,
    }
}

/// Gives a document's values by their paths, in a form that is the same for every API version.
fn settings(config: &Config, kind: Kind) -> BTreeMap<String, String> {
    const ELSEWHERE: [&str; 6] = [
        "apiVersion",
        "kind",
        "nodeRegistration.criSocket",
        "nodeRegistration.kubeletExtraArgs",
        "nodeRegistration.name",
        "nodeRegistration.taints.",
    ];
    let mut values = BTreeMap::new();
    for entry in config
        .document(kind)
        .iter()
        .flat_map(|document| document.kept.entries())
    {
        flatten(entry.key.to_string(), &entry.value, &mut values);
    }
    values.retain(|path, _| !ELSEWHERE.iter().any(|start| path.starts_with(start)));
    values
}

fn flatten(path: String, tree: &Tree, values: &mut BTreeMap<String, String>) {
    match &tree.value {
        Value::Null => {}
        Value::Scalar { text, .. } | Value::Template(text) => {
            let list = values.entry(path).or_default();
            if !list.is_empty() {
                list.push_str(", ");
            }
            list.push_str(text);
        }
        Value::Map(entries) => {
            for entry in entries.iter() {
                flatten(format!("{path}.{}", entry.key), &entry.value, values);
            }
        }
        Value::List(items) if items.is_empty() => {
            values.insert(path, "[]".into());
        }
        Value::List(items) | Value::Append(items) => {
            for (index, item) in items.iter().enumerate() {
                match (item.text_at("name"), item.get("value")) {
                    // An argument stands under its name, as it does in the older map.
                    (Some(name), Some(value)) => flatten(format!("{path}.{name}"), value, values),
                    _ if item.is_map() => flatten(format!("{path}.{index}"), item, values),
                    _ => flatten(path.clone(), item, values),
                }
            }
        }
    }
}
