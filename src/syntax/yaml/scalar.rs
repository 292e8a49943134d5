//! What a scalar means to Kubernetes, whose YAML library follows YAML 1.1
//! (`resolve.go` in `go.yaml.in/yaml/v2`).

use serde_json::Value as Json;

use super::{Tree, Value};

/// A scalar's type, with its value unless it is text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolved {
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

/// Types a scalar as Kubernetes does. One that is not `plain` is always text.
pub fn resolve(text: &str, plain: bool) -> Resolved {
    if !plain {
        return Resolved::Text;
    }
    if let Some(value) = boolean(text) {
        return Resolved::Bool(value);
    }
    if let Some(value) = non_finite(text) {
        return Resolved::Float(value);
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return Resolved::Text;
    }
    let digits = text.replace('_', "");
    if let Some(value) = go_integer(&digits) {
        return Resolved::Int(value);
    }
    let is_decimal = digits
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    match digits.parse::<f64>() {
        Ok(value) if is_decimal && value.is_finite() => Resolved::Float(value),
        _ => Resolved::Text,
    }
}

fn non_finite(text: &str) -> Option<f64> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Some(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
        _ => None,
    }
}

/// Reads any of YAML 1.1's words for true and false.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

/// Parses an integer as Go's `strconv.ParseInt` does with base 0, where a leading zero means octal.
pub fn go_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if unsigned.starts_with('_')
        || digits.ends_with('_')
        || digits.contains("__")
        || digits.contains(['+', '-'])
    {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

/// Whether a number has a leading zero that changes its value: `0100`, but not `07`.
pub fn looks_decimal_but_is_octal(text: &str) -> bool {
    let decimal = text.replace('_', "").parse::<i128>().ok();
    decimal
        .zip(go_integer(text))
        .is_some_and(|(decimal, actual)| decimal != actual)
}

/// Converts a tree to JSON, with the types that Kubernetes gives its scalars.
pub fn to_json(node: &Tree) -> Json {
    convert(node, &|text| match resolve(text, true) {
        Resolved::Bool(value) => Some(value.into()),
        Resolved::Int(value) => i64::try_from(value).ok().map(Json::from),
        Resolved::Float(value) => serde_json::Number::from_f64(value).map(Json::Number),
        Resolved::Text => None,
    })
}

/// Converts a profile's free-form tree to JSON, without the keys that `null` removed.
/// A scalar is typed only if it then prints as it was written.
pub fn to_json_as_written(node: &Tree) -> Json {
    let mut json = convert(node, &typed_as_written);
    remove_nulls(&mut json);
    json
}

fn typed_as_written(text: &str) -> Option<Json> {
    let value: Json = serde_json::from_str(text).ok()?;
    let printed = value.to_string();
    let is_typed = value.is_boolean() || value.is_number();
    (is_typed && printed == text).then_some(value)
}

fn remove_nulls(value: &mut Json) {
    if let Json::Object(map) = value {
        map.retain(|_, value| !value.is_null());
        map.values_mut().for_each(remove_nulls);
    }
}

/// `typed` gives the value of a plain scalar, unless it is text.
fn convert(node: &Tree, typed: &dyn Fn(&str) -> Option<Json>) -> Json {
    match &node.value {
        Value::Null => Json::Null,
        Value::Scalar { text, plain: true } => typed(text).unwrap_or_else(|| text.as_ref().into()),
        Value::Scalar { text, plain: false } | Value::Template(text) => text.as_ref().into(),
        Value::List(items) | Value::Append(items) => {
            items.iter().map(|item| convert(item, typed)).collect()
        }
        Value::Map(entries) => entries
            .iter()
            .map(|entry| (entry.key.to_string(), convert(&entry.value, typed)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml::read::tests::tree;

    #[test]
    fn follows_yaml_1_1() {
        for (text, expected) in [
            ("no", Resolved::Bool(false)),
            ("0100", Resolved::Int(64)),
            ("0x40", Resolved::Int(64)),
            ("1_000", Resolved::Int(1000)),
            ("089", Resolved::Float(89.0)),
            ("1e3", Resolved::Float(1000.0)),
            ("1.2.3", Resolved::Text),
            ("100m", Resolved::Text),
            ("-inf", Resolved::Text),
        ] {
            assert_eq!(resolve(text, true), expected, "{text}");
        }
    }

    #[test]
    fn free_form_values_keep_their_spelling() {
        let tree = tree("{a: 1.30, b: no, c: 5, d: true, e: 010, f: 0.5, g: ~}");
        let expected =
            serde_json::json!({"a": "1.30", "b": "no", "c": 5, "d": true, "e": "010", "f": 0.5});
        assert_eq!(to_json_as_written(&tree), expected);
    }
}
