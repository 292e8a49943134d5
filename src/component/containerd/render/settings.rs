//! The settings of the config file as they are gathered from several keys, and their text.

use std::collections::{BTreeMap, BTreeSet};

use toml::Value;

use super::value;
use crate::base::secret;
use crate::base::source::Span;
use crate::catalog::containerd::Catalog;
use crate::component::containerd::secrets;
use crate::component::lines::Lines;
use crate::diagnostic::Finding;
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::profile::slot::Defaulted;
use crate::syntax::toml::Path;
use crate::syntax::yaml::Tree;
use crate::tree::file::{File, Owner};

/// The key of a profile that a setting comes from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub key: &'static str,
    pub span: &'a Span,
}

struct Setting<'a> {
    value: Value,
    origin: Origin<'a>,
}

pub struct Settings<'a> {
    catalog: &'static Catalog,
    /// The `containerd` section, which is the origin of nodepack's defaults.
    section: &'a Span,
    /// By their paths in this version's file.
    values: BTreeMap<Path, Setting<'a>>,
    /// The paths that a profile has set to `null`, which cancels nodepack's default.
    removed: BTreeSet<Path>,
    pub findings: &'a mut Vec<Finding>,
}

impl<'a> Settings<'a> {
    pub fn new(
        catalog: &'static Catalog,
        section: &'a Span,
        findings: &'a mut Vec<Finding>,
    ) -> Self {
        Self {
            catalog,
            section,
            values: BTreeMap::new(),
            removed: BTreeSet::new(),
            findings,
        }
    }

    /// Adds all of a free-form map below a path of the file.
    pub fn merge(&mut self, path: &Path, map: &'a Tree, key: &'static str) {
        for entry in map.entries() {
            let (path, tree) = (path.join(&[&entry.key]), &entry.value);
            if tree.is_null() {
                self.removed.insert(path);
            } else if tree.is_map() {
                self.merge(&path, tree, key);
            } else {
                let value = value::convert(tree, self.catalog.schema.find(&path));
                let span = &entry.key_span;
                self.insert(path, value, Origin { key, span });
            }
        }
    }

    /// Sets a named setting that nothing may contradict.
    pub fn state(&mut self, name: &Path, value: impl Into<Value>, origin: Origin<'a>) {
        self.insert(self.catalog.path_of(name), value.into(), origin);
    }

    /// Sets a named setting to nodepack's default, unless the profile has set or removed it.
    pub fn imply(&mut self, name: &Path, value: impl Into<Value>) {
        let path = self.catalog.path_of(name);
        if !self.removed.contains(&path) && self.overlapping(&path).is_none() {
            let origin = Origin {
                key: "containerd",
                span: self.section,
            };
            let value = value.into();
            self.values.insert(path, Setting { value, origin });
        }
    }

    /// States `value` where the profile sets `slot`, and implies it where that is only the default.
    pub fn state_or_imply<T>(
        &mut self,
        name: &Path,
        value: impl Into<Value>,
        key: &'static str,
        slot: &'a Defaulted<T>,
    ) {
        match slot.span() {
            Some(span) => self.state(name, value, Origin { key, span }),
            None => self.imply(name, value),
        }
    }

    pub fn text(&self, name: &Path) -> Option<&str> {
        self.values.get(&self.catalog.path_of(name))?.value.as_str()
    }

    /// Says whether a named setting, or anything below it, is set.
    pub fn has(&self, name: &Path) -> bool {
        self.below(&self.catalog.path_of(name)).next().is_some()
    }

    /// Lists the keys directly below a named table.
    pub fn keys_of(&self, name: &Path) -> BTreeSet<String> {
        let table = self.catalog.path_of(name);
        let keys = self
            .below(&table)
            .filter_map(|(path, _)| path.get(table.len()));
        keys.map(ToString::to_string).collect()
    }

    fn below<'s>(&'s self, table: &Path) -> impl Iterator<Item = (&'s Path, &'s Setting<'a>)> {
        let from_there = self.values.range(table..);
        from_there.take_while(move |(path, _)| path.starts_with(table))
    }

    /// Finds a setting at this path, below it, or in the place of a table above it.
    fn overlapping(&self, path: &Path) -> Option<&Setting<'a>> {
        let mut before = self.values.range(..path);
        let above = before
            .next_back()
            .filter(|(other, _)| path.starts_with(other));
        let (_, setting) = above.or_else(|| self.below(path).next())?;
        Some(setting)
    }

    fn insert(&mut self, path: Path, value: Value, origin: Origin<'a>) {
        let Some(other) = self.overlapping(&path) else {
            self.values.insert(path, Setting { value, origin });
            return;
        };
        if other.value == value && self.values.contains_key(&path) {
            return;
        }
        let [ours, theirs] = [&value, &other.value].map(|value| {
            if is_secret(&path, value) {
                secret::HIDDEN.into()
            } else {
                value.to_string()
            }
        });
        let message = format!(
            "{} has {theirs} for {path}, but {} gives {ours}",
            other.origin.key, origin.key
        );
        let finding = CONFLICTING_SETTINGS
            .at(other.origin.span, message)
            .also(Some(origin.span), origin.key);
        self.findings.push(finding);
    }

    /// Writes the tables in the order of their names, so that the order of a profile's layers
    /// leaves no trace.
    pub fn into_file(self) -> File {
        let mut tables: BTreeMap<&[_], Vec<(&Path, &Setting)>> = BTreeMap::new();
        for (path, setting) in &self.values {
            let table = tables.entry(&path[..path.len() - 1]).or_default();
            // `version` says how to read the rest.
            let is_version = path.len() == 1 && path.name() == "version";
            table.insert(if is_version { 0 } else { table.len() }, (path, setting));
        }
        let mut lines = Lines::with_header();
        for settings in tables.values() {
            if let Some((path, first)) = settings.first()
                && path.len() > 1
            {
                lines.push(&format!("\n[{}]", path.parent()), Some(first.origin.span));
            }
            for (path, setting) in settings {
                let line = format!("{} = {}", Path::of(&[path.name()]), setting.value);
                lines.push(&line, Some(setting.origin.span));
            }
        }
        let mut settings = self.values.iter();
        if settings.any(|(path, setting)| is_secret(path, &setting.value)) {
            lines.into_private_file(Owner::Containerd)
        } else {
            lines.into_file(Owner::Containerd)
        }
    }
}

/// Any key of a login counts, since a misspelt one holds the password all the same.
fn is_secret(path: &Path, value: &Value) -> bool {
    let is_in_login = path.iter().any(|key| matches!(&**key, "auth" | "auths"));
    is_in_login || secrets::is_secret(path, value)
}
