//! What the text of a table's cell means.

use std::sync::Arc;

use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::profile::key_path::Holds;
use crate::syntax::table::Cell;
use crate::syntax::yaml::{self, APPEND_TAG, Entry, TEMPLATE_TAG, Tree, Value};

/// What a spreadsheet saves in the place of a formula that has failed.
const FORMULA_ERRORS: [&str; 9] = [
    "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!",
];

pub fn is_formula_error(cell: &Cell) -> bool {
    FORMULA_ERRORS.contains(&&*cell.text)
}

/// Reads a cell as its column needs it. The error is a cause.
pub fn value(cell: &Cell, holds: Holds) -> Result<Tree, String> {
    let (text, span) = (&cell.text, &cell.span);
    if is_formula_error(cell) {
        return Err(format!("`{text}` is a spreadsheet's error, and no value"));
    }
    let after = |tag: &str| Some(text.strip_prefix(tag)?.strip_prefix(' ')?.trim_start());
    let value = if let Some(template) = after(TEMPLATE_TAG) {
        if template.starts_with(['"', '\'']) {
            as_yaml(text, span)?
        } else {
            Value::Template(template.into())
        }
    } else if let Some(list) = after(APPEND_TAG) {
        Value::Append(items(list, span)?)
    } else {
        match holds {
            Holds::List => Value::List(items(text, span)?),
            Holds::Map if text.starts_with('{') => as_yaml(text, span)?,
            _ => plain(Arc::clone(text)),
        }
    };
    let span = span.clone();
    Ok(Tree { value, span })
}

fn plain(text: Arc<str>) -> Value {
    Value::Scalar { text, plain: true }
}

/// Reads a list in YAML's brackets, or one with spaces or commas between its items.
fn items(text: &str, span: &Span) -> Result<Arc<[Tree]>, String> {
    if text.starts_with('[') {
        return match as_yaml(text, span)? {
            Value::List(items) => Ok(items),
            _ => Err("it starts with a bracket, but is no list".into()),
        };
    }
    let words = text.split(|c: char| c == ',' || c.is_whitespace());
    let words = words.filter(|word| !word.is_empty());
    if words.clone().count() > limits::HOST_WEIGHT {
        return Err(format!(
            "it has more than the limit of {} items",
            limits::HOST_WEIGHT
        ));
    }
    let mut rest = span.clone();
    let item = |word: &str| {
        let place = rest.narrow(word);
        if place != rest {
            rest = span.source.span(place.range().end..span.range().end);
        }
        Tree {
            value: plain(word.into()),
            span: place,
        }
    };
    Ok(words.map(item).collect())
}

fn as_yaml(text: &str, span: &Span) -> Result<Value, String> {
    match yaml::read::first_as_profile(&Source::new("cell", text)) {
        Ok(tree) => Ok(placed(&tree, span).value),
        Err(fault) => Err(fault.message),
    }
}

/// Gives every part of a value the place of its cell.
fn placed(tree: &Tree, span: &Span) -> Tree {
    let all = |items: &[Tree]| items.iter().map(|item| placed(item, span)).collect();
    let entry = |entry: &Entry| Entry {
        key: Arc::clone(&entry.key),
        key_span: span.clone(),
        value: placed(&entry.value, span),
    };
    let value = match &tree.value {
        Value::List(items) => Value::List(all(items)),
        Value::Append(items) => Value::Append(all(items)),
        Value::Map(entries) => Value::Map(entries.iter().map(entry).collect()),
        other => other.clone(),
    };
    let span = span.clone();
    Tree { value, span }
}
