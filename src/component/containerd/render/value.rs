//! Gives a profile's values the types that containerd wants, since TOML has types and a profile has text.

use toml::{Table, Value};

use crate::catalog::containerd::schema::{Schema, Type};
use crate::syntax::yaml::{self, Tree, scalar};

/// Converts a value for the setting that `schema` describes, if the catalog has it.
/// One that does not fit stays as it looks, for the rules to report.
pub fn convert(tree: &Tree, schema: Option<&Schema>) -> Value {
    let of = schema.map_or(Type::Any, |schema| schema.of);
    if tree.is_map() {
        let mut table = Table::new();
        for entry in tree.present() {
            let inner = schema.and_then(|schema| schema.child(&entry.key));
            table.insert(entry.key.to_string(), convert(&entry.value, inner));
        }
        return Value::Table(table);
    }
    if of == Type::Texts || tree.text().is_none() {
        let items = tree.items().iter().filter(|item| !item.is_null());
        let item = |item: &Tree| match item.text() {
            Some(text) if of == Type::Texts => text.into(),
            _ => convert(item, schema),
        };
        return Value::Array(items.map(item).collect());
    }
    let text = tree.text().unwrap_or_default();
    let is_plain = matches!(tree.value, yaml::Value::Scalar { plain: true, .. });
    let typed = match of {
        Type::Bool => scalar::boolean(text).map(Value::Boolean),
        Type::Int | Type::Nanoseconds => text.parse().ok().map(Value::Integer),
        Type::Float | Type::Number => text.parse().ok().map(Value::Float),
        Type::Any if is_plain => by_its_look(text),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}

/// Types a number only if it then prints as it was written, so that `1.30` and `007` stay text.
fn by_its_look(text: &str) -> Option<Value> {
    if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
        return scalar::boolean(text).map(Value::Boolean);
    }
    let number = match text.parse() {
        Ok(whole) => Value::Integer(whole),
        Err(_) => Value::Float(
            text.parse()
                .ok()
                .filter(|number: &f64| number.is_finite())?,
        ),
    };
    (number.to_string() == text).then_some(number)
}
