//! Whether a YAML tree fits a Go struct, after the conversion to JSON that Kubernetes' decoders make.

use std::fmt;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::base::duration;
use crate::base::source::Span;
use crate::syntax::yaml::scalar::{self, Resolved};
use crate::syntax::yaml::{Tree, Value};

/// A Go type, as far as its JSON form goes.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Any,
    Text,
    Bool,
    /// `metav1.Duration`.
    Duration,
    /// `[]byte`, which is written in base64.
    Bytes,
    List(&'a Shape<'a>),
    Map(&'a Shape<'a>),
    /// Its fields by name. They match in exact case.
    Struct(&'a [(&'a str, Shape<'a>)]),
}

/// A place where the tree does not fit. It holds no value, since that may be a secret.
pub struct Mismatch<'a> {
    /// As in `users[0].user.token`.
    pub path: String,
    /// The key, or the last key before it.
    pub key: String,
    pub span: Span,
    pub cause: Cause<'a>,
}

pub enum Cause<'a> {
    /// The struct has only these fields. Only a strict decoder minds.
    UnknownField(Vec<&'a str>),
    /// The field takes this, as in "a string".
    WrongType(&'static str),
    NotBase64,
}

/// Lists every place where `root` does not fit `shape`.
pub fn mismatches<'a>(root: &Tree, shape: Shape<'a>) -> Vec<Mismatch<'a>> {
    let mut found = Vec::new();
    walk(root, shape, &Path::Top, "", &mut found);
    found
}

/// Decodes a `[]byte` field. Go skips line breaks, and wants the padding.
pub fn decode_bytes(text: &str) -> Option<Vec<u8>> {
    let lenient = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&STANDARD, lenient)
        .decode(text.replace(['\n', '\r'], ""))
        .ok()
}

/// The way to a value, which is spelt only for a mismatch.
enum Path<'a> {
    Top,
    Key(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(Self::Top, key) => f.write_str(key),
            Self::Key(above, key) => write!(f, "{above}.{key}"),
            Self::Item(above, position) => write!(f, "{above}[{position}]"),
        }
    }
}

fn walk<'a>(node: &Tree, shape: Shape<'a>, path: &Path, key: &str, found: &mut Vec<Mismatch<'a>>) {
    match (&node.value, shape) {
        (Value::Null, _) | (_, Shape::Any) => {}
        (Value::List(items), Shape::List(item_shape)) => {
            for (position, item) in items.iter().enumerate() {
                walk(item, *item_shape, &Path::Item(path, position), key, found);
            }
        }
        (Value::Map(entries), Shape::Map(value_shape)) => {
            for entry in entries.iter() {
                walk(
                    &entry.value,
                    *value_shape,
                    &Path::Key(path, &entry.key),
                    &entry.key,
                    found,
                );
            }
        }
        (Value::Map(entries), Shape::Struct(fields)) => {
            for entry in entries.iter() {
                let path = Path::Key(path, &entry.key);
                match fields.iter().find(|(name, _)| **name == *entry.key) {
                    Some((name, field)) => walk(&entry.value, *field, &path, name, found),
                    None => found.push(Mismatch {
                        path: path.to_string(),
                        key: entry.key.to_string(),
                        span: entry.key_span.clone(),
                        cause: Cause::UnknownField(fields.iter().map(|(name, _)| *name).collect()),
                    }),
                }
            }
        }
        _ => found.extend(leaf_fault(node, shape).map(|cause| Mismatch {
            path: path.to_string(),
            key: key.into(),
            span: node.span.clone(),
            cause,
        })),
    }
}

fn leaf_fault(node: &Tree, shape: Shape) -> Option<Cause<'static>> {
    let resolved = match &node.value {
        Value::Scalar { text, plain } => Some(scalar::resolve(text, *plain)),
        _ => None,
    };
    let text = node.text().unwrap_or_default();
    let is_text = resolved == Some(Resolved::Text);
    let (fits, expected) = match shape {
        Shape::Any => return None,
        Shape::Bytes if is_text => return decode_bytes(text).is_none().then_some(Cause::NotBase64),
        Shape::Text | Shape::Bytes => (is_text, "a string"),
        Shape::Bool => (
            matches!(resolved, Some(Resolved::Bool(_))),
            "true or false, without quotes",
        ),
        Shape::Duration => (
            is_text && duration::parse(text).is_ok(),
            "a duration such as `10m` or `12h`",
        ),
        Shape::List(_) => (false, "a list"),
        Shape::Map(_) | Shape::Struct(_) => (false, "a map"),
    };
    (!fits).then_some(Cause::WrongType(expected))
}
