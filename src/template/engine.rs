//! minijinja as nodepack sets it up: its syntax, its limits and our filters.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value, filters,
    functions,
};

use super::document::Document;
use super::fault::Limit;
use super::{guard, size};
use crate::base::limits;
use crate::syntax::systemd::words;
use crate::syntax::yaml;

pub const DEFAULT_FILTERS: [&str; 2] = ["default", "d"];

pub fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()
        .expect("the delimiters are the default ones")
}

/// Makes an engine that has no templates yet.
pub fn new() -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_syntax(syntax());
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    engine.set_fuel(Some(limits::TEMPLATE_STEPS));
    // Without this, errors in a release build have no place.
    engine.set_debug(true);
    engine.set_formatter(print);

    for name in DEFAULT_FILTERS {
        engine.add_filter(name, default);
    }
    engine.add_filter("yaml", to_yaml);
    engine.add_filter("unit_word", |word: String| words::quote(&word));
    engine.add_filter("unit_argument", |word: String| words::quote_argument(&word));
    engine.add_filter("unit_variable", |words: Vec<String>| {
        words::join_for_variable(&words)
    });

    // The guards keep every value small, and with it what the filters above are given.
    engine.add_filter(guard::FILTER, size::bounded);
    engine.add_function("dict", dict);
    engine.add_function("namespace", namespace);
    // These can write far more than they are given, before the engine charges for it.
    engine.add_filter("tojson", to_json);
    engine.add_filter("format", format);
    engine.remove_global("debug");
    engine
}

/// Prints a value. Python's spellings, `True` and `None`, mean nothing in a node's files.
fn print(output: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match value.kind() {
        ValueKind::None => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Bool => Ok(write!(output, "{}", value.is_true())?),
        _ => minijinja::escape_formatter(output, state, value),
    }
}

/// The engine's own filter passes none on, which is what an unset key is.
fn default(state: &State, value: &Value, arguments: Rest<Value>) -> Result<Value, Error> {
    let value = if value.is_none() {
        &Value::UNDEFINED
    } else {
        value
    };
    filters::default(state, value, arguments)
}

fn to_yaml(state: &State, value: Value) -> Result<String, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let written = if let Some(document) = value.downcast_object_ref::<Document>() {
        document.to_yaml()
    } else {
        // An imported template is a map that no guard has seen.
        size::check(state, &value)?;
        yaml::write::to_string(&value)
    };
    let text = written.map_err(|cause| Error::new(ErrorKind::BadSerialization, cause))?;
    Ok(text.trim_end_matches('\n').to_owned())
}

fn to_json(
    state: &State,
    value: &Value,
    indent: Option<Value>,
    options: Kwargs,
) -> Result<Value, Error> {
    let named: Option<Value> = options.peek("indent")?;
    let width = indent.as_ref().or(named.as_ref()).and_then(Value::as_usize);
    size::measure(state, value, width.unwrap_or(1))?;
    filters::tojson(value, indent, options)
}

fn format(
    state: &mut State,
    pattern: &Value,
    arguments: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    // `%(name)s` can repeat an argument; `%s` takes each once.
    let repeats = pattern
        .as_str()
        .unwrap_or_default()
        .matches("%(")
        .count()
        .max(1);
    let mut bytes: usize = 0;
    for argument in &arguments.0 {
        let size = size::measure(state, argument, 1)?;
        bytes = bytes.saturating_add(size.saturating_mul(repeats));
    }
    if bytes as u64 > limits::TEMPLATE_MEMORY_BYTES {
        return Err(Limit::Fuel.into());
    }
    filters::format(state, pattern, arguments)
}

fn dict(state: &State, base: Option<Value>, entries: Kwargs) -> Result<Value, Error> {
    size::bounded(state, functions::dict(base, entries)?)
}

fn namespace(state: &State, entries: Option<ValueOrKwargs>) -> Result<Value, Error> {
    size::bounded(state, functions::namespace(entries)?)
}
