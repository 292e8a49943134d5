//! The output of `ansible-inventory --list` (`json_inventory` in Ansible's `cli/inventory.py`).

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::BAD_INVENTORY;
use super::columns::{self, Column, Columns, Filled};
use crate::base::source::{Source, Span};
use crate::base::{secret, suggest};
use crate::diagnostic::{Finding, quoted};
use crate::profile::discover::Faults;
use crate::profile::form::Named;
use crate::profile::keys::inventory::Ansible;
use crate::profile::listed::Listed;
use crate::syntax::yaml::{self, Entry, Tree, Value};

const META: &str = "_meta";
const ALL: &str = "all";
/// Wraps text that Ansible must not take for a template.
const UNSAFE: &str = "__ansible_unsafe";
const VAULT: &str = "__ansible_vault";

type Fallible<T> = Result<T, Box<Finding>>;

/// Reads each host, with the profiles of its groups and the settings that its variables give.
pub fn read(source: &Arc<Source>, keys: &Ansible, faults: &mut Faults) -> Fallible<Vec<Listed>> {
    let root = yaml::read::first(source)?;
    let inventory = Inventory::of(&root)?;
    let mut columns = Columns::default();
    let mut variables = Vec::new();
    for key in keys.keys.items() {
        inventory.require_variable(key)?;
        variables.push((columns.add(&key.name, &key.name_span)?, key));
    }
    faults.findings.append(&mut columns.notes);
    let mut profiles = Vec::new();
    for group in keys.groups.items() {
        profiles.push((
            inventory.members(&group.name, &group.name_span)?,
            &group.value,
        ));
    }
    let mut nodes = HashSet::new();
    for group in keys.limit.items() {
        nodes.extend(inventory.members(&group.value, &group.span)?);
    }

    let mut rows = Vec::new();
    let mut secrets = Vec::new();
    for (name, host) in &inventory.hosts {
        if keys.limit.is_set() && !nodes.contains(name) {
            continue;
        }
        let mut values = Vec::new();
        for (number, key) in &variables {
            let column = columns.get(*number);
            let Some(value) = host.variable(&key.value) else {
                continue;
            };
            let value = unwrapped(value, column)?;
            if column.is_secret
                || secret::is_secret_name(&key.value)
                || column.has_secret_in(&value)
            {
                secrets.extend(value.leaves().iter().map(|(_, leaf)| leaf.span.range()));
                secrets.extend(value.items().iter().map(|item| item.span.range()));
            }
            values.push(Filled { column, value });
        }
        let mut row = Listed::of_row(
            &Arc::from(*name),
            host.span,
            &columns::layer(values, host.span),
        )?;
        let of_groups = profiles
            .iter()
            .filter(|(members, _)| members.contains(name));
        row.extends
            .splice(..0, of_groups.flat_map(|(_, paths)| paths.iter().cloned()));
        rows.push(row);
    }
    source.conceal(secrets);
    Ok(rows)
}

struct Inventory<'a> {
    /// A group that is empty is only named, as another's child.
    groups: HashMap<&'a str, Option<&'a Tree>>,
    hosts: IndexMap<&'a str, AnsibleHost<'a>>,
}

struct AnsibleHost<'a> {
    span: &'a Span,
    variables: Option<&'a Tree>,
}

impl<'a> AnsibleHost<'a> {
    /// Finds a variable that has a value. Dots lead into a map.
    fn variable(&self, name: &str) -> Option<&'a Tree> {
        self.variables?
            .get(name)
            .filter(|value| value.text() != Some(""))
    }
}

/// Gives the items of a group's `hosts` or `children`.
fn listed<'a>(group: &'a Tree, key: &str) -> &'a [Tree] {
    group.get(key).map(Tree::items).unwrap_or_default()
}

impl<'a> Inventory<'a> {
    fn of(root: &'a Tree) -> Fallible<Self> {
        let foreign = |span: &Span| {
            let message = format!(
                "{} is not the output of `ansible-inventory --list`",
                span.source.name
            );
            let help = "write it with `ansible-inventory -i INVENTORY --list`, without `--yaml`";
            Box::new(BAD_INVENTORY.at(span, message).with_help(help))
        };
        let name_of = |item: &'a Tree| {
            let name = item.get(UNSAFE).unwrap_or(item).text();
            name.ok_or_else(|| foreign(&item.span))
        };
        if root.get(META).is_none() {
            return Err(foreign(&root.span));
        }
        let (mut groups, mut hosts) = (HashMap::from([(ALL, None)]), IndexMap::new());
        for Entry { key, value, .. } in root.entries().iter().filter(|entry| &*entry.key != META) {
            if !value.is_map() {
                return Err(foreign(&value.span));
            }
            groups.insert(&**key, Some(value));
            for child in listed(value, "children") {
                groups.entry(name_of(child)?).or_insert(None);
            }
            for host in listed(value, "hosts") {
                hosts.entry(name_of(host)?).or_insert(AnsibleHost {
                    span: &host.span,
                    variables: None,
                });
            }
        }
        for entry in root
            .get("_meta.hostvars")
            .map(Tree::entries)
            .unwrap_or_default()
        {
            let host = AnsibleHost {
                span: &entry.key_span,
                variables: Some(&entry.value),
            };
            hosts.insert(&*entry.key, host);
        }
        Ok(Self { groups, hosts })
    }

    /// Gives the hosts of a group and of the groups within it.
    fn members(&self, group: &str, named_at: &Span) -> Fallible<HashSet<&'a str>> {
        if group == ALL {
            return Ok(self.hosts.keys().copied().collect());
        }
        let Some((&group, _)) = self.groups.get_key_value(group) else {
            let finding = BAD_INVENTORY.at(
                named_at,
                format!("the inventory has no group {}", quoted(group)),
            );
            let help = suggest::did_you_mean(group, self.groups.keys().copied());
            return Err(Box::new(
                finding
                    .with_help("name a group that it has")
                    .with_help(help),
            ));
        };
        let names = |group: &'a Tree, key| {
            let items = listed(group, key).iter();
            items.filter_map(|item| item.get(UNSAFE).unwrap_or(item).text())
        };
        let mut members = HashSet::new();
        let (mut waiting, mut seen) = (vec![group], HashSet::from([group]));
        while let Some(name) = waiting.pop() {
            if let Some(&Some(group)) = self.groups.get(name) {
                members.extend(names(group, "hosts"));
                waiting.extend(names(group, "children").filter(|child| seen.insert(*child)));
            }
        }
        Ok(members)
    }

    /// Refuses a variable that no host has, and one that is left with a group, where hosts would miss it.
    fn require_variable(&self, key: &Named<String>) -> Fallible<()> {
        let name = &key.value;
        let mut groups = self.groups.values().flatten();
        if groups.any(|group| {
            group
                .get("vars")
                .is_some_and(|vars| vars.get(name).is_some())
        }) {
            let message = format!(
                "{} is a group's variable, and only those of hosts are read",
                quoted(name)
            );
            let help = "run `ansible-inventory --list` without `--export`, so that it gives each host its groups' variables";
            return Err(Box::new(
                BAD_INVENTORY.at(&key.span, message).with_help(help),
            ));
        }
        if self
            .hosts
            .values()
            .any(|host| host.variable(name).is_some())
        {
            return Ok(());
        }
        let known = self
            .hosts
            .values()
            .filter_map(|host| host.variables)
            .flat_map(Tree::entries);
        let known: HashSet<&str> = known.map(|entry| &*entry.key).collect();
        let finding = BAD_INVENTORY.at(
            &key.span,
            format!("no host of the inventory has the variable {}", quoted(name)),
        );
        let finding = finding.with_help("name a variable that it has, or remove the key");
        Err(Box::new(
            finding.with_help(suggest::did_you_mean(name, known)),
        ))
    }
}

/// Gives a value without Ansible's wrappers.
fn unwrapped(tree: &Tree, column: &Column) -> Fallible<Tree> {
    if let Some(text) = tree.get(UNSAFE) {
        return Ok(text.clone());
    }
    if tree.get(VAULT).is_some() {
        let message = format!(
            "the variable for {} is encrypted with Ansible Vault",
            quoted(&column.name())
        );
        let finding = BAD_INVENTORY.at(&tree.span, message);
        return Err(Box::new(finding.with_help(
            "set that key in a profile, or from a variable that is not encrypted",
        )));
    }
    let entry = |entry: &Entry| {
        let value = unwrapped(&entry.value, column)?;
        Ok(Entry {
            value,
            ..entry.clone()
        })
    };
    let value = match &tree.value {
        Value::List(items) => Value::List(
            items
                .iter()
                .map(|item| unwrapped(item, column))
                .collect::<Fallible<_>>()?,
        ),
        Value::Map(entries) => Value::Map(entries.iter().map(entry).collect::<Fallible<_>>()?),
        other => other.clone(),
    };
    let span = tree.span.clone();
    Ok(Tree { value, span })
}
