//! Settings as they are written: those of one file, or of several that are merged.

use std::collections::BTreeMap;

use super::ignored::{Cause, Ignored};
use crate::base::source::Span;
use crate::syntax::toml::{Document, Path, Value};

#[derive(Clone)]
pub struct Written {
    /// Empty for a table.
    pub value: Value,
    pub span: Span,
    /// The path that the file gives it, wherever it has been moved since.
    pub path: Path,
}

impl Written {
    /// Records that it has no effect. A table is not recorded, since each value in it is.
    pub fn ignore(self, cause: Cause, ignored: &mut Vec<Ignored>) {
        let Self { value, span, path } = self;
        if !value.is_table() {
            ignored.push(Ignored {
                path,
                value,
                span,
                cause,
            });
        }
    }
}

#[derive(Clone, Default)]
pub struct Layer {
    pub entries: BTreeMap<Path, Written>,
}

impl Layer {
    pub fn of(document: &Document) -> Self {
        let entries = document.entries.iter().map(|(path, entry)| {
            let written = Written {
                value: entry.value.clone(),
                span: entry.span.clone(),
                path: path.clone(),
            };
            (path.clone(), written)
        });
        Self {
            entries: entries.collect(),
        }
    }

    pub fn get(&self, path: &Path) -> Option<&Written> {
        self.entries.get(path)
    }

    /// Lists what stands at a path and below it.
    pub fn within<'a>(&'a self, path: &Path) -> impl Iterator<Item = (&'a Path, &'a Written)> {
        let from_there = self.entries.range(path..);
        from_there.take_while(move |(below, _)| below.starts_with(path))
    }

    /// Gives the place of the first thing that stands at a path or below it.
    pub fn span_of(&self, path: &Path) -> Option<Span> {
        self.within(path)
            .next()
            .map(|(_, written)| written.span.clone())
    }

    /// Lists the paths of what a table holds directly.
    pub fn children(&self, table: &Path) -> Vec<Path> {
        let below = self
            .within(table)
            .filter(|(path, _)| path.len() > table.len());
        let mut children: Vec<Path> = below
            .map(|(path, _)| path.prefix(table.len() + 1))
            .collect();
        children.dedup();
        children
    }

    /// Takes out what stands at a path and below it.
    pub fn take(&mut self, path: &Path) -> Self {
        let paths: Vec<Path> = self.within(path).map(|(path, _)| path.clone()).collect();
        let taken = paths
            .iter()
            .filter_map(|path| self.entries.remove_entry(path));
        Self {
            entries: taken.collect(),
        }
    }

    pub fn discard(&mut self, path: &Path, cause: &Cause, ignored: &mut Vec<Ignored>) {
        for written in self.take(path).entries.into_values() {
            written.ignore(cause.clone(), ignored);
        }
    }

    /// Moves what stands at one path to another, in the place of whatever stands there.
    pub fn shift(&mut self, from: &Path, to: &Path, ignored: &mut Vec<Ignored>) {
        let Some(span) = self.span_of(from) else {
            return;
        };
        let moved = self.take(from);
        self.discard(to, &Cause::Displaced(span), ignored);
        for (path, written) in moved.entries {
            self.entries.insert(path.rebased(from.len(), to), written);
        }
    }

    /// Sets one entry. A table that is there already keeps what it holds.
    pub fn set(&mut self, path: Path, written: Written, ignored: &mut Vec<Ignored>) {
        let is_table = |written: &Written| written.value.is_table();
        if !(is_table(&written) && self.get(&path).is_none_or(is_table)) {
            self.discard(&path, &Cause::Overridden(written.span.clone()), ignored);
        }
        self.entries.entry(path).or_insert(written);
    }
}
