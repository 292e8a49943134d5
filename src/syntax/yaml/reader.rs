//! From the parser's events to trees: anchors, merge keys, duplicate keys and limits.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use indexmap::IndexMap;

use super::read::{Document, Duplicate, INPUT_LIMIT, Stream, YAML_SYNTAX};
use super::{APPEND_TAG, Entry, TEMPLATE_TAG, Tree, Value};
use crate::base::source::{Source, Span};
use crate::base::{limits, lookalike};
use crate::diagnostic::Finding;

type Fallible<T> = Result<T, Box<Finding>>;

/// Whose YAML a text is.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Standard,
    /// The kubelet's parser takes merged keys for duplicates, of which the last wins.
    Kubelet,
    /// `!template` and `!append` are kept, where other tags are dropped.
    Profile,
}

/// Reads documents up to the first fault.
pub fn read(source: &Arc<Source>, dialect: Dialect) -> Stream {
    let options =
        granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
    let mut reader = Reader {
        source,
        dialect,
        parser: Parser::new_from_str_with_options(&source.text, options),
        anchors: HashMap::new(),
        path: Vec::new(),
        duplicates: Vec::new(),
        values: 0,
        expansion: 0,
    };
    let mut documents = Vec::new();
    let fault = reader.documents(&mut documents).err().map(|fault| *fault);
    Stream { documents, fault }
}

struct Reader<'a> {
    dialect: Dialect,
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    /// The keys that lead to the value being read.
    path: Vec<Arc<str>>,
    duplicates: Vec<Duplicate>,
    values: usize,
    /// The weight of all that aliases have repeated.
    expansion: usize,
}

/// A value that aliases can repeat, measured once.
struct Anchored {
    tree: Tree,
    weight: usize,
    height: usize,
}

/// A map's entries so far, in the order in which their keys first appeared.
type Entries = IndexMap<Arc<str>, Entry, foldhash::fast::RandomState>;

impl<'a> Reader<'a> {
    fn documents(&mut self, documents: &mut Vec<Document>) -> Fallible<()> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (event, span) if event.is_node() => {
                    let root = self.node(&event, span, 0)?;
                    // A document counts only once it has ended cleanly.
                    self.next()?;
                    documents.push(Document {
                        root,
                        duplicates: std::mem::take(&mut self.duplicates),
                    });
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Fallible<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((
                event,
                self.source.span(span.byte_range().unwrap_or_default()),
            )),
            Some(Err(error)) => Err(Box::new(syntax_fault(self.source, &error))),
            None => Ok((Event::stream_end(), self.source.span(0..0))),
        }
    }

    fn node(&mut self, event: &Event, span: Span, depth: usize) -> Fallible<Tree> {
        self.values += 1;
        limit(
            &span,
            self.values,
            limits::YAML_VALUES,
            "values in one file",
        )?;
        limit_depth(&span, depth)?;
        if let Some(id) = event.alias_id() {
            return self.alias(id, &span, depth);
        }
        let value = match event {
            Event::SequenceStart { .. } => self.list(depth)?,
            Event::MappingStart { .. } => self.map(depth)?,
            _ => match event.scalar() {
                Some((text, style)) => scalar(text, style, event.tag(), &span),
                None => return Err(invalid(&span, "a value is missing")),
            },
        };
        let mut tree = Tree { value, span };
        if self.dialect == Dialect::Profile
            && let Some(tag) = event.tag()
        {
            tree.value = tagged(&tag.to_string(), &tree)?;
        }
        if let Some(id) = event.anchor_id() {
            let anchored = Anchored {
                tree: tree.clone(),
                weight: tree.weight(),
                height: height(&tree),
            };
            self.anchors.insert(id, anchored);
        }
        Ok(tree)
    }

    fn alias(&mut self, id: usize, span: &Span, depth: usize) -> Fallible<Tree> {
        let Some(anchored) = self.anchors.get(&id) else {
            return Err(invalid(
                span,
                "an alias refers to the value that contains it",
            ));
        };
        self.expansion += anchored.weight;
        limit(
            span,
            self.expansion,
            limits::ALIAS_EXPANSION,
            "values from expanding aliases",
        )?;
        limit_depth(span, depth + anchored.height)?;
        Ok(anchored.tree.clone())
    }

    fn list(&mut self, depth: usize) -> Fallible<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Value::List(items.into())),
                (event, span) => items.push(self.node(&event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Fallible<Value> {
        let mut entries = Entries::default();
        let mut inherited = Vec::new();
        loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let key = self.node(&event, key_span.clone(), depth + 1)?;
            let entry = self.entry(&key, key_span, depth + 1)?;
            if !is_merge_key(&key) {
                self.insert(&mut entries, entry);
                continue;
            }
            let maps = entry.value.items();
            if entry.value.is_null() || !maps.iter().all(Tree::is_map) {
                return Err(invalid(
                    &entry.key_span,
                    "`<<` takes a map or a list of maps",
                ));
            }
            match self.dialect {
                Dialect::Standard | Dialect::Profile => {
                    inherited.extend(maps.iter().flat_map(Tree::entries).cloned())
                }
                Dialect::Kubelet => {
                    for merged in maps.iter().rev().flat_map(Tree::entries) {
                        self.insert(&mut entries, merged.clone());
                    }
                }
            }
        }
        for entry in inherited {
            entries.entry(Arc::clone(&entry.key)).or_insert(entry);
        }
        Ok(Value::Map(entries.into_values().collect()))
    }

    /// Reads the value that follows a key.
    fn entry(&mut self, key: &Tree, key_span: Span, depth: usize) -> Fallible<Entry> {
        let key = match &key.value {
            Value::Scalar { text, .. } => Arc::clone(text),
            Value::Null => key_span.text().into(),
            Value::Template(_) | Value::Append(_) => {
                return Err(invalid(&key_span, "a tag belongs on a value, not on a key"));
            }
            Value::List(_) | Value::Map(_) => {
                let cause = "a key is a list or a map; quote text that starts with a bracket or brace, \
                             and fill in template placeholders";
                return Err(invalid(&key_span, cause));
            }
        };
        self.path.push(Arc::clone(&key));
        let (event, span) = self.next()?;
        let mut value = self.node(&event, span, depth)?;
        self.path.pop();
        // A collection's own span is its first token; its key says more.
        if value.text().is_none() {
            value.span = key_span.clone();
        }
        Ok(Entry {
            key,
            key_span,
            value,
        })
    }

    /// Adds an entry to a map, in the place of any earlier one with its key.
    fn insert(&mut self, entries: &mut Entries, entry: Entry) {
        let kept = entry.key_span.clone();
        if let Some(lost) = entries.insert(Arc::clone(&entry.key), entry) {
            self.duplicates.push(Duplicate {
                path: self.path.iter().cloned().chain([lost.key]).collect(),
                lost: lost.key_span,
                kept,
            });
        }
    }
}

fn is_merge_key(key: &Tree) -> bool {
    matches!(&key.value, Value::Scalar { text, plain: true } if &**text == "<<")
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>, span: &Span) -> Value {
    let plain = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => matches!(style, ScalarStyle::Plain { .. }),
    };
    if plain && matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        return Value::Null;
    }
    // The parser makes up a `~` for a missing value, even after `!!str`.
    let is_missing = text == "~" && span.range().is_empty();
    let text = if is_missing { "" } else { text };
    Value::Scalar {
        text: text.into(),
        plain,
    }
}

/// Gives what a value is under one of a profile's tags.
fn tagged(tag: &str, tree: &Tree) -> Fallible<Value> {
    let misused = |cause| Err(invalid(&tree.span, cause));
    match (tag, &tree.value) {
        (TEMPLATE_TAG, Value::Scalar { text, .. }) => Ok(Value::Template(Arc::clone(text))),
        (TEMPLATE_TAG, _) => {
            misused("`!template` takes one text; in a list or a map, tag each value")
        }
        (APPEND_TAG, Value::Map(_)) => misused("`!append` takes a list; maps merge without it"),
        (APPEND_TAG, Value::Scalar { text, .. }) if text.is_empty() => {
            misused("`!append` has nothing after it")
        }
        (APPEND_TAG, _) => Ok(Value::Append(tree.items().into())),
        _ => Ok(tree.value.clone()),
    }
}

/// Counts the levels of nesting below a value.
fn height(node: &Tree) -> usize {
    let children = match &node.value {
        Value::List(items) | Value::Append(items) => items.iter().map(height).max(),
        _ => node
            .entries()
            .iter()
            .map(|entry| height(&entry.value))
            .max(),
    };
    children.map_or(0, |height| height + 1)
}

fn limit(span: &Span, used: usize, most: usize, what: &str) -> Fallible<()> {
    if used > most {
        Err(Box::new(
            INPUT_LIMIT.at(span, format!("more than the limit of {most} {what}")),
        ))
    } else {
        Ok(())
    }
}

fn limit_depth(span: &Span, depth: usize) -> Fallible<()> {
    limit(span, depth, limits::YAML_DEPTH, "levels of nesting")
}

fn invalid(span: &Span, cause: &str) -> Box<Finding> {
    Box::new(YAML_SYNTAX.at(
        span,
        format!("invalid YAML on line {}: {cause}", span.line()),
    ))
}

/// Reports the parser's error, or the likelier cause if a tab or a lookalike character is near.
fn syntax_fault(source: &Arc<Source>, error: &ScanError) -> Finding {
    let offset = error
        .marker()
        .byte_offset()
        .unwrap_or_else(|| source.line_range(error.marker().line()).start);
    let span = source.span(offset..offset + 1);
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return INPUT_LIMIT.at(
            &span,
            format!(
                "more than the limit of {} levels of nesting",
                limits::YAML_DEPTH
            ),
        );
    }
    // The parser notices some slips only on the following line.
    for line in [span.line(), span.line().saturating_sub(1).max(1)] {
        let place = span.source.span(span.source.line_range(line));
        let text = place.text().split(" #").next().unwrap_or_default();
        if text.trim_start_matches(' ').starts_with('\t') {
            return *invalid(
                &place,
                "a tab is used for indentation, where YAML needs spaces",
            );
        }
        let is_comment = text.trim_start().starts_with('#');
        if !is_comment && let Some(name) = lookalike::find(text) {
            return *invalid(&place, &format!("{}; the line holds {name}", error.info()));
        }
    }
    *invalid(&span, &error.info())
}
