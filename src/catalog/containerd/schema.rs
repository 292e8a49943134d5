//! The settings that one release has, as a tree of types.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::base::duration;
use crate::syntax::toml::{Path, Value};

/// The key that stands for each entry of a map.
pub const ANY_KEY: &str = "*";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    Text,
    Texts,
    Bool,
    Int,
    /// It must be written with a fraction.
    Float,
    /// A float that may be written as a whole number.
    Number,
    Duration,
    /// A duration that may be written as a whole number.
    Nanoseconds,
    /// A table whose keys are known.
    #[default]
    Table,
    /// A table whose keys are the user's.
    Map,
    Tables,
    /// Whatever is written is passed on.
    Any,
}

impl Type {
    /// Gives the value that containerd makes of what is written, unless it refuses that.
    pub fn convert(self, value: &Value) -> Option<Value> {
        let as_duration = |nanoseconds| Value::String(duration::format(nanoseconds));
        let fits = match (self, value) {
            (Self::Number, Value::Integer(number)) => return Some(Value::Float(*number as f64)),
            (Self::Duration | Self::Nanoseconds, Value::String(text)) => {
                return duration::parse(text).ok().map(as_duration);
            }
            (Self::Duration, Value::Integer(number @ 0))
            | (Self::Nanoseconds, Value::Integer(number)) => return Some(as_duration(*number)),
            (Self::Texts, Value::Array(items)) => items.iter().all(Value::is_str),
            (Self::Tables, Value::Array(items)) => items.iter().all(Value::is_table),
            (Self::Text, Value::String(_))
            | (Self::Bool, Value::Boolean(_))
            | (Self::Int, Value::Integer(_))
            | (Self::Float | Self::Number, Value::Float(_))
            | (Self::Table | Self::Map, Value::Table(_))
            | (Self::Any, _) => true,
            _ => false,
        };
        fits.then(|| value.clone())
    }

    /// Gives the value of such a setting where nothing sets it. Tables have none.
    pub fn zero(self) -> Option<Value> {
        Some(match self {
            Self::Text => Value::String(String::new()),
            Self::Texts | Self::Tables => Value::Array(Vec::new()),
            Self::Bool => Value::Boolean(false),
            Self::Int => Value::Integer(0),
            Self::Float | Self::Number => Value::Float(0.0),
            Self::Duration | Self::Nanoseconds => Value::String(duration::format(0)),
            Self::Table | Self::Map | Self::Any => return None,
        })
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Texts => "a list of strings",
            Self::Bool => "true or false, without quotes",
            Self::Int => "a whole number",
            Self::Float => "a number with a fraction, such as 1.0",
            Self::Number => "a number",
            Self::Duration | Self::Nanoseconds => "a duration, such as \"10s\"",
            Self::Table | Self::Map => "a table",
            Self::Tables => "a list of tables",
            Self::Any => "any value",
        }
    }
}

#[derive(Default)]
pub struct Schema {
    pub of: Type,
    pub keys: BTreeMap<Arc<str>, Schema>,
}

impl Schema {
    pub(super) fn add(&mut self, path: &Path, of: Type) {
        let mut schema = self;
        for key in path.iter() {
            schema = schema.keys.entry(Arc::clone(key)).or_default();
        }
        schema.of = of;
    }

    /// Finds what lies under a key, spelt exactly so.
    pub fn child(&self, key: &str) -> Option<&Self> {
        match self.of {
            Type::Any => Some(self),
            _ => self.keys.get(key).or_else(|| self.keys.get(ANY_KEY)),
        }
    }

    pub fn find(&self, path: &Path) -> Option<&Self> {
        path.iter().try_fold(self, |schema, key| schema.child(key))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.keys.keys().map(|key| &**key)
    }
}
