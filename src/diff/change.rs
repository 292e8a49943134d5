//! One difference between two states of a node.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;

use crate::base::secret;
use crate::catalog;
use crate::component::action::Action;

/// The names are part of the public JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    Version,
    Config,
    Flag,
    Gate,
    Allocatable,
    Containerd,
    Unit,
    File,
    Package,
}

/// The names are part of the public JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Changed,
    Added,
    Removed,
    /// Nobody set it: the kubelet's default differs.
    Default,
    /// The same value by another route, which is no change in meaning.
    Moved,
    /// Something to know that is no change of its own.
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turn {
    On,
    Off,
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::On => "on",
            Self::Off => "off",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub area: Area,
    pub key: String,
    pub kind: Kind,
    /// Both are fit to print: a secret is never here.
    pub old: Option<String>,
    pub new: Option<String>,
    pub details: Details,
    pub actions: Vec<Action>,
    /// The field or flag of the kubelet that it is about, if it is about one.
    pub setting: Option<&'static str>,
    /// Which way the defaults of the gates in `details` go, if it is about those.
    pub turn: Option<Turn>,
    /// Whether it is the warning that the content changes under the same revision.
    pub is_revision_reminder: bool,
}

impl Change {
    pub fn new(
        area: Area,
        key: impl Into<String>,
        old: Option<String>,
        new: Option<String>,
        actions: &[Action],
    ) -> Self {
        let kind = match (&old, &new) {
            (None, Some(_)) => Kind::Added,
            (Some(_), None) => Kind::Removed,
            _ => Kind::Changed,
        };
        Self {
            area,
            key: key.into(),
            kind,
            old,
            new,
            details: Details::default(),
            actions: actions.into(),
            setting: None,
            turn: None,
            is_revision_reminder: false,
        }
    }

    /// Makes a change of values that may be secret, by their name or by their look.
    pub fn of_values(
        area: Area,
        key: String,
        old: Option<&str>,
        new: Option<&str>,
        actions: &[Action],
    ) -> Self {
        let shown = |value: &str| secret::shown(&key, value).into_owned();
        let (old, new) = (old.map(shown), new.map(shown));
        Self::new(area, key, old, new, actions)
    }

    /// Makes something to know, which is no change of its own.
    pub fn warning(area: Area, sentence: impl Into<String>) -> Self {
        Self {
            kind: Kind::Warning,
            ..Self::new(area, sentence, None, None, &[])
        }
    }

    /// Gives the order in which changes are listed.
    pub fn order(&self, other: &Self) -> Ordering {
        let ours = (self.area, &self.key, self.kind, &self.old, &self.new);
        ours.cmp(&(other.area, &other.key, other.kind, &other.old, &other.new))
    }

    /// Lists those of the gates in `details` that the kubelet reads.
    pub fn gates_of_kubelet(&self) -> impl Iterator<Item = &str> {
        let names = self.details.iter().map(String::as_str);
        names.filter(|name| catalog::kubelet_reads_gate(name))
    }

    pub fn alters_meaning(&self) -> bool {
        !matches!(self.kind, Kind::Moved | Kind::Warning)
    }
}

/// The changed lines of a file, or the names behind a count. Hundreds of hosts may have the same
/// long list, so it is cloned, hashed and compared with its own clones without being read.
#[derive(Clone, Debug, Default)]
pub struct Details {
    lines: Arc<[String]>,
    hash: u64,
    /// Whether they are from a file that many hosts may hold, which cannot speak of each by name.
    pub is_shared: bool,
}

impl From<Vec<String>> for Details {
    fn from(lines: Vec<String>) -> Self {
        if lines.is_empty() {
            return Self::default();
        }
        let mut hasher = DefaultHasher::new();
        lines.hash(&mut hasher);
        Self {
            lines: lines.into(),
            hash: hasher.finish(),
            is_shared: false,
        }
    }
}

impl Deref for Details {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.lines
    }
}

impl PartialEq for Details {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && (Arc::ptr_eq(&self.lines, &other.lines) || self.lines == other.lines)
    }
}

impl Eq for Details {}

impl Hash for Details {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

/// A key whose value differs between two maps.
pub struct Difference<'a> {
    pub key: &'a str,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

impl Difference<'_> {
    /// Makes the change, under the name of what has the key.
    pub fn within(&self, area: Area, owner: &str, actions: &[Action]) -> Change {
        Change::of_values(
            area,
            format!("{owner} {}", self.key),
            self.old,
            self.new,
            actions,
        )
    }
}

pub fn differences<'a>(
    old: &'a BTreeMap<String, String>,
    new: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = Difference<'a>> {
    let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let both = keys.into_iter().map(|key| Difference {
        key,
        old: old.get(key).map(String::as_str),
        new: new.get(key).map(String::as_str),
    });
    both.filter(|difference| difference.old != difference.new)
}
