//! Reads a map one top-level entry at a time, so that the entries that hosts share are parsed once.
//!
//! The parser judges every entry. Where one does not stand alone, the caller parses the whole text.

use std::sync::Arc;

use super::reader::{self, Dialect};
use super::{Entry, Tree, Value};
use crate::base::recent::Recent;
use crate::base::source::{Source, Span};

/// Far below any limit on a whole file, so that only the depth of an entry can pass one.
const LARGEST_BYTES: usize = 16 << 10;

/// Gives the tree that the kubelet's dialect makes of a text, if that is one map without a fault,
/// a duplicate key or an alias from one entry to another.
pub fn read(source: &Arc<Source>) -> Option<Tree> {
    let text = source.text.as_str();
    // These start a directive, a second document or an alias, which all reach beyond an entry.
    let reaches_further = |line: &str| line.starts_with(['%', '.']) || line.starts_with("--");
    if text.len() > LARGEST_BYTES || text.contains('*') || text.contains('\r') {
        return None;
    }
    let mut starts = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if reaches_further(line) {
            return None;
        }
        if line.as_bytes()[0].is_ascii_alphabetic() {
            starts.push(offset);
        }
        offset += line.len();
    }
    // The first entry takes the comments above it.
    *starts.first_mut()? = 0;
    starts.push(text.len());

    let mut entries: Vec<Entry> = Vec::with_capacity(starts.len());
    let mut span = None;
    for bounds in starts.windows(2) {
        let map = parsed_alone(&text[bounds[0]..bounds[1]])?;
        let place = Place {
            source,
            offset: bounds[0],
        };
        let entry = place.entry(&map.entries()[0]);
        if entries.iter().any(|earlier| earlier.key == entry.key) {
            return None;
        }
        entries.push(entry);
        span.get_or_insert_with(|| place.span(&map.span));
    }
    Some(Tree {
        value: Value::Map(entries.into()),
        span: span?,
    })
}

/// Parses a text that is a map of one entry, whose plain key stands at the margin.
fn parsed_alone(text: &str) -> Option<Tree> {
    thread_local! {
        static PARSED: Recent<String, Option<Tree>> = const { Recent::new() };
    }
    let parse = || {
        let mut stream = reader::read(&Source::new("", text), Dialect::Kubelet);
        let document = stream.documents.pop()?;
        let [entry] = document.root.entries() else {
            return None;
        };
        let start = entry.key_span.range().start;
        let is_at_margin = start == 0 || text[..start].ends_with('\n');
        // A missing value takes its place from the token after it, which is another in the whole text.
        let is_sound = stream.fault.is_none()
            && document.duplicates.is_empty()
            && is_at_margin
            && text.as_bytes()[start].is_ascii_alphabetic()
            && ends_within(&entry.value, text.trim_end().len());
        is_sound.then_some(document.root)
    };
    PARSED.with(|recent| recent.get_or(text, text.len(), parse))
}

/// Says whether every value has text of its own, which lies before `end`.
fn ends_within(tree: &Tree, end: usize) -> bool {
    match &tree.value {
        Value::Map(entries) => entries.iter().all(|entry| ends_within(&entry.value, end)),
        Value::List(items) => items.iter().all(|item| ends_within(item, end)),
        _ => !tree.span.range().is_empty() && tree.span.range().end <= end,
    }
}

/// Where a text that was parsed alone stands in its file.
struct Place<'a> {
    source: &'a Arc<Source>,
    offset: usize,
}

impl Place<'_> {
    fn span(&self, span: &Span) -> Span {
        let range = span.range();
        self.source
            .span(self.offset + range.start..self.offset + range.end)
    }

    fn entry(&self, entry: &Entry) -> Entry {
        Entry {
            key: Arc::clone(&entry.key),
            key_span: self.span(&entry.key_span),
            value: self.tree(&entry.value),
        }
    }

    fn tree(&self, tree: &Tree) -> Tree {
        let value = match &tree.value {
            Value::Map(entries) => {
                Value::Map(entries.iter().map(|each| self.entry(each)).collect())
            }
            Value::List(items) => Value::List(items.iter().map(|each| self.tree(each)).collect()),
            other => other.clone(),
        };
        let span = self.span(&tree.span);
        Tree { value, span }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spells a tree with the range of every key and value.
    fn spelt(tree: &Tree) -> String {
        let inner: Vec<String> = match &tree.value {
            Value::Map(entries) => entries
                .iter()
                .map(|entry| {
                    let place = entry.key_span.range();
                    format!("{} {place:?}: {}", entry.key, spelt(&entry.value))
                })
                .collect(),
            Value::List(items) => items.iter().map(spelt).collect(),
            other => vec![format!("{other:?}")],
        };
        format!("{:?} {inner:?}", tree.span.range())
    }

    #[test]
    fn gives_what_the_parser_makes_of_the_whole_text_or_nothing() {
        const PIECES: &[&str] = &[
            "a: 1\n",
            "b: x\n",
            "c:\n",
            "d:\n  e: 2\n",
            "f:\n- 1\n",
            "g: é\n",
            "h: |\n",
            "i: >+\n",
            "j: [\n",
            "k: \"\n",
            "l: &x 1\n",
            "m: !!str\n",
            "n",
            "o: 1",
            "- y\n",
            "  z\n",
            "  z: 1\n",
            "\n",
            " ",
            "\t",
            "# note\n",
            "]\n",
            "\"\n",
            "'q': 1\n",
            "? r\n",
            ": s\n",
            "<<: {a: 2}\n",
            "---\n",
            "...\n",
            "*x\n",
            "&y\n",
            "!!set\n",
            "{t: 1}\n",
            "\u{feff}",
            "\u{85}",
            "\r",
            ":",
        ];
        let mut rng = fastrand::Rng::with_seed(3);
        let mut read_by_entry = 0;
        for _ in 0..60_000 {
            let mut text = String::new();
            for _ in 0..rng.usize(1..6) {
                let among = if rng.bool() { 6 } else { PIECES.len() };
                text += PIECES[rng.usize(..among)];
            }
            let source = Source::new("a", text.as_str());
            let Some(tree) = read(&source) else { continue };
            let whole = reader::read(&source, Dialect::Kubelet);
            assert!(whole.fault.is_none(), "{text:?}");
            let [document] = &whole.documents[..] else {
                panic!("{text:?} is not one document");
            };
            assert!(document.duplicates.is_empty(), "{text:?}");
            assert_eq!(spelt(&tree), spelt(&document.root), "{text:?}");
            read_by_entry += 1;
        }
        assert!(read_by_entry > 5_000, "{read_by_entry}");
    }
}
