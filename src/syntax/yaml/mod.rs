//! A YAML tree whose values keep their text and their place.
//!
//! Scalars stay untyped until a reader says what it needs, so `1.30` and `no` survive.

mod by_entry;
pub mod go_dialect;
mod merge;
pub mod read;
mod reader;
pub mod scalar;
pub mod write;

use std::sync::Arc;

pub use merge::merge;

use crate::base::source::Span;
use crate::diagnostic::quoted;

/// A value, and the place where it was written.
#[derive(Clone, Debug)]
pub struct Tree {
    pub value: Value,
    pub span: Span,
}

/// Collections are shared, so thousands of hosts can inherit a profile without copying it.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    /// `plain` is false where quotes, a block or a tag make it text.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[Tree]>),
    Map(Arc<[Entry]>),
    /// A profile's `!template TEXT`. It becomes a scalar before a host is typed.
    Template(Arc<str>),
    /// A profile's `!append LIST`, until it meets the list that it adds to.
    Append(Arc<[Tree]>),
}

pub const TEMPLATE_TAG: &str = "!template";
pub const APPEND_TAG: &str = "!append";

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    pub value: Tree,
}

impl Tree {
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// A scalar's text, whatever type YAML would give it.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } | Value::Template(text) => Some(text),
            _ => None,
        }
    }

    /// A map's entries, nulls included. Anything else has none.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A map's entries without those that `null` removed.
    pub fn present(&self) -> impl Iterator<Item = &Entry> {
        self.entries().iter().filter(|entry| !entry.value.is_null())
    }

    /// A list's items. Any other value counts as a list of one, and null as an empty one.
    pub fn items(&self) -> &[Tree] {
        match &self.value {
            Value::List(items) | Value::Append(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Finds one key of a map, which may hold dots and may be null.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// The value at a dotted path, unless it is null.
    pub fn get(&self, path: &str) -> Option<&Tree> {
        path.split(['.'])
            .try_fold(self, |node, key| Some(&node.entry(key)?.value))
            .filter(|node| !node.is_null())
    }

    /// The value that these keys lead to, even if it is null.
    pub fn at(&self, keys: &[impl AsRef<str>]) -> Option<&Tree> {
        keys.iter()
            .try_fold(self, |node, key| Some(&node.entry(key.as_ref())?.value))
    }

    /// The text of the scalar at a dotted path.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.get(path)?.text()
    }

    /// What this is, for a message that says it is the wrong thing.
    pub fn describe(&self) -> String {
        match &self.value {
            Value::Null => "empty".into(),
            Value::Scalar { text, .. } | Value::Template(text) => quoted(text),
            Value::List(_) | Value::Append(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
        }
    }

    /// Every value that is not a map with entries, under the keys that lead to it.
    pub fn leaves(&self) -> Vec<(Vec<&str>, &Tree)> {
        if self.entries().is_empty() {
            return vec![(Vec::new(), self)];
        }
        let mut leaves = Vec::new();
        for entry in self.entries() {
            for (mut keys, leaf) in entry.value.leaves() {
                keys.insert(0, &*entry.key);
                leaves.push((keys, leaf));
            }
        }
        leaves
    }

    /// The size of this value with its aliases expanded, counting each value and each 64 bytes of text as one.
    pub fn weight(&self) -> usize {
        1 + match &self.value {
            Value::Null => 0,
            Value::Scalar { text, .. } | Value::Template(text) => text.len() / 64,
            Value::List(items) | Value::Append(items) => items.iter().map(Tree::weight).sum(),
            Value::Map(entries) => entries.iter().map(|entry| entry.value.weight()).sum(),
        }
    }
}

/// Keys as `--set` and `explain` write them: joined by dots, and quoted if they hold one.
pub fn dotted(keys: &[&str]) -> String {
    let quote = |key: &&str| {
        if key.contains('.') {
            format!("\"{key}\"")
        } else {
            (*key).to_owned()
        }
    };
    keys.iter().map(quote).collect::<Vec<_>>().join(".")
}
