//! The keys that lead to a value.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// Paths sort so that all that lies below a table follows it directly.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Arc<str>>);

impl Path {
    pub fn of(keys: &[&str]) -> Self {
        Self::default().join(keys)
    }

    /// Reads keys that are joined by dots, and stand in double quotes where they hold one.
    pub fn parse(dotted: &str) -> Self {
        let mut keys = Vec::new();
        for (index, part) in dotted.split('"').enumerate() {
            if index % 2 == 1 {
                keys.push(part);
            } else {
                keys.extend(part.split('.').filter(|key| !key.is_empty()));
            }
        }
        Self::of(&keys)
    }

    pub fn join(&self, keys: &[&str]) -> Self {
        let added = keys.iter().map(|key| Arc::from(*key));
        self.0.iter().cloned().chain(added).collect()
    }

    /// Gives the first keys.
    pub fn prefix(&self, length: usize) -> Self {
        self.0.iter().take(length).cloned().collect()
    }

    pub fn parent(&self) -> Self {
        self.prefix(self.len().saturating_sub(1))
    }

    /// Gives one key, or "" beyond the last.
    pub fn key(&self, index: usize) -> &str {
        self.0.get(index).map_or("", |key| key)
    }

    /// Gives the last key.
    pub fn name(&self) -> &str {
        self.0.last().map_or("", |key| key)
    }

    /// Puts `start` in the place of the first `length` keys.
    pub fn rebased(&self, length: usize, start: &Self) -> Self {
        let rest = self.0.iter().skip(length);
        start.0.iter().chain(rest).cloned().collect()
    }

    /// Says whether this is `pattern` or lies below it. A `*` there stands for any one key.
    pub fn is_within(&self, pattern: &Self) -> bool {
        let mut pairs = pattern.iter().zip(self.iter());
        self.len() >= pattern.len() && pairs.all(|(wanted, key)| &**wanted == "*" || wanted == key)
    }
}

impl Deref for Path {
    type Target = [Arc<str>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<Arc<str>> for Path {
    fn from_iter<I: IntoIterator<Item = Arc<str>>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

/// Writes it as a table's header has it.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        for (index, key) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(".")?;
            }
            if !key.is_empty() && key.chars().all(is_bare) {
                f.write_str(key)?;
            } else {
                write!(f, "{key:?}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
