//! TOML, read as a flat list of keys with their values and places.

mod path;
mod read;

use std::sync::Arc;

use indexmap::IndexMap;
pub use toml::Value;

pub use self::path::Path;
pub use self::read::{RULES, TOML_SYNTAX, read};
use crate::base::source::{Source, Span};

pub struct Document {
    pub source: Arc<Source>,
    /// Every table and value, each table before what it holds. An array is one value.
    pub entries: IndexMap<Path, Entry>,
    /// The places that are TOML only since version 1.1.
    pub novelties: Vec<Novelty>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// A table is empty here, since its keys are entries of their own.
    pub value: Value,
    /// From the key to the end of the value, or only the key of a table.
    pub span: Span,
    pub value_span: Span,
}

pub struct Novelty {
    pub syntax: NewSyntax,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NewSyntax {
    /// Before the closing brace of an inline table.
    TrailingComma,
    /// Between the keys of an inline table.
    LineBreak,
    /// `\x41` or `\e`.
    Escape,
}

/// Says whether this is what Go gives a field that nothing sets. A table never is.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Integer(number) => *number == 0,
        Value::Float(number) => *number == 0.0,
        Value::Boolean(is_true) => !is_true,
        Value::Array(items) => items.is_empty(),
        Value::Datetime(_) | Value::Table(_) => false,
    }
}

/// Lists the texts of an array. Any other value has none.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().into_iter().flatten();
    items.filter_map(Value::as_str)
}

/// Says what a value is, for a message that says it is the wrong thing.
pub fn describe(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "a string",
        Value::Integer(_) => "a whole number",
        Value::Float(_) => "a number with a fraction",
        Value::Boolean(_) => "a boolean",
        Value::Datetime(_) => "a date",
        Value::Array(items) if items.iter().all(Value::is_str) => "a list",
        Value::Array(items) if items.iter().all(Value::is_table) => "a list of tables",
        Value::Array(_) => "a list that holds more than strings",
        Value::Table(_) => "a table",
    }
}
