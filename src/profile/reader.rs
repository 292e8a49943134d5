//! The place that reading a host's settings has got to, and how it refuses a key or a value there.

use super::HostEntry;
use super::host::MISSING_SETTING;
use super::keys;
use super::shape::{Fallback, KeyInfo, Shape};
use crate::base::{secret, suggest};
use crate::catalog::{self, Catalog};
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::yaml::{Entry, Tree};

rules! {
    UNKNOWN_KEY = "unknown-key", Blocking,
        "A profile has no such key there. Keys that start with `x-` are free, as a place for anchors.",
        "remove the key, or correct its name and indentation";
    BAD_VALUE = "bad-value", Blocking,
        "The value does not have the form that its key takes.",
        "correct the value; `nodepack schema` describes every key";
}

pub struct Reader<'a> {
    pub entry: &'a HostEntry,
    /// The host's layers, merged.
    pub settings: &'a Tree,
    pub findings: &'a mut Vec<Finding>,
    /// The keys that lead to the value being read.
    path: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn new(entry: &'a HostEntry, settings: &'a Tree, findings: &'a mut Vec<Finding>) -> Self {
        Self {
            entry,
            settings,
            findings,
            path: Vec::new(),
        }
    }

    /// Runs `read` one level down, under `key`.
    pub fn under<T>(&mut self, key: &'a str, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(key);
        let result = read(self);
        self.path.pop();
        result
    }

    pub fn path(&self) -> String {
        self.path.join(".")
    }

    /// Reports a value that its key does not take.
    pub fn refuse(&mut self, tree: &Tree, cause: &str, help: Option<String>) {
        let path = self.path();
        let value = match tree.text() {
            Some(_) if tree.span.holds_concealed() => "that text".into(),
            Some(text) => quoted(&secret::shown(&path, text)),
            None => tree.describe(),
        };
        // Some causes quote the value themselves.
        let message = if cause.starts_with('`') {
            format!("{path}: {cause}")
        } else {
            format!("{path} cannot be {value}: {cause}")
        };
        self.findings
            .push(BAD_VALUE.at(&tree.span, message).with_help(help));
    }

    /// Reports a name that a map cannot have among its keys.
    pub fn refuse_key(&mut self, entry: &Entry, cause: &str) {
        let message = format!(
            "{} cannot have the key {}: {cause}",
            self.path(),
            quoted(&entry.key)
        );
        self.findings.push(BAD_VALUE.at(&entry.key_span, message));
    }

    /// Reports each key of a section that is not among `known`.
    pub fn refuse_unknown_keys(&mut self, section: &Tree, known: &[&str]) {
        for entry in section.entries() {
            let is_anchor = self.path.is_empty() && entry.key.starts_with("x-");
            if is_anchor || known.contains(&&*entry.key) {
                continue;
            }
            let path = [&self.path[..], &[&entry.key]].concat().join(".");
            let finding = UNKNOWN_KEY.at(&entry.key_span, format!("unknown key {}", quoted(&path)));
            let help = self.help_for_unknown(&entry.key, known);
            self.findings.push(finding.with_help(help));
        }
    }

    /// Reports each required key that a section lacks.
    pub fn report_missing_keys(&mut self, section: &Tree, keys: &[KeyInfo]) {
        for key in keys {
            if matches!(key.fallback, Fallback::Required) && section.get(key.name).is_none() {
                let message = format!("{} needs the key `{}`", self.path(), key.name);
                let finding = MISSING_SETTING.at(&section.span, message);
                self.findings.push(finding);
            }
        }
    }

    fn help_for_unknown(&self, name: &str, siblings: &[&str]) -> String {
        if name == keys::EXTENDS {
            return "`extends` belongs at the top level of a file, or directly under a host".into();
        }
        if keys::STRUCTURE.contains(&name) {
            return format!("`{name}` belongs at the top level of a file");
        }
        let is_top_level = self.path.is_empty();
        let is_misspelt = suggest::closest(name, siblings.iter().copied()).is_some();
        if !is_misspelt && Catalog::of(catalog::newest()).field(name).is_some() {
            return format!("it is a kubelet field: put it under `kubelet`, as `kubelet.{name}`");
        }
        if !is_top_level && keys::is_top_level(name) {
            return "it is a top-level key; check the indentation".into();
        }
        if is_top_level
            && !is_misspelt
            && let Some(section) = section_with(name)
        {
            return format!("did you mean `{section}.{name}`?");
        }
        let mut candidates = siblings.to_vec();
        if is_top_level {
            candidates.extend(keys::STRUCTURE);
        }
        suggest::did_you_mean(name, candidates)
            .unwrap_or_else(|| format!("the keys here are {}", siblings.join(", ")))
    }
}

/// Finds the top-level section that has a key of this name.
fn section_with(name: &str) -> Option<&'static str> {
    let section = keys::of_host().iter().find(|key| match &key.shape {
        Shape::Section(inner) => inner.iter().any(|inner| inner.name == name),
        _ => false,
    });
    section.map(|key| key.name)
}
