//! The declared keys as a JSON Schema for editors.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::keys;
use super::shape::{KeyInfo, Shape};
use crate::catalog::Catalog;
use crate::catalog::Field;
use crate::catalog::value::Type;

/// A profile's scalars are read by their key, so any spelling of one is valid.
fn scalar() -> Value {
    json!({"type": ["string", "number", "boolean", "null"]})
}

fn boolean() -> Value {
    one_of(json!([
        true, false, "true", "false", "yes", "no", "on", "off", null
    ]))
}

/// A validator sees no tags, so it knows a `!template` by its braces.
const TEMPLATE: &str = r"\{[{%]";

/// Allows these values, or a template that yields one.
fn one_of(values: Value) -> Value {
    json!({"anyOf": [{"enum": values}, {"type": "string", "pattern": TEMPLATE}]})
}

fn closed_object(properties: Map<String, Value>) -> Value {
    json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}

fn sorted(mut entries: Vec<(String, Value)>) -> Map<String, Value> {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.into_iter().collect()
}

pub fn json_schema(catalog: &Catalog) -> Value {
    let definitions = properties(keys::of_host(), catalog);
    let references: Map<_, _> = definitions
        .keys()
        .map(|name| {
            (
                name.clone(),
                json!({"$ref": format!("#/definitions/{name}")}),
            )
        })
        .collect();
    let open_to_anchors = |properties| {
        let mut object = closed_object(properties);
        object["patternProperties"] = json!({"^x-": {}});
        object
    };
    let mut top = properties(&keys::of_file(), catalog);
    let mut of_host = references.clone();
    of_host.insert(keys::EXTENDS.into(), top[keys::EXTENDS].clone());
    top[keys::HOSTS]["additionalProperties"] = open_to_anchors(of_host);
    top.extend(references);
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("nodepack profile for Kubernetes {}", catalog.minor),
    });
    for (key, value) in open_to_anchors(top).as_object().into_iter().flatten() {
        schema[key] = value.clone();
    }
    schema["definitions"] = definitions.into();
    schema
}

fn properties(keys: &[KeyInfo], catalog: &Catalog) -> Map<String, Value> {
    let property = |key: &KeyInfo| {
        let mut schema = of_shape(&key.shape, catalog);
        schema["description"] = key.description().into();
        (key.name.to_owned(), schema)
    };
    keys.iter().map(property).collect()
}

fn choices<'a>(values: impl Iterator<Item = &'a str>) -> Value {
    let spellings = values
        .flat_map(|value| {
            [
                Some(value.into()),
                value.parse::<i64>().ok().map(Value::from),
            ]
        })
        .flatten();
    spellings.chain([Value::Null]).collect()
}

fn of_shape(shape: &Shape, catalog: &Catalog) -> Value {
    match shape {
        Shape::Scalar(_) => scalar(),
        Shape::Switch => boolean(),
        Shape::Choice { names, aliases } => {
            let spellings: IndexSet<&str> = names.iter().chain(aliases).copied().collect();
            one_of(choices(spellings.into_iter()))
        }
        Shape::Section(keys) => closed_object(properties(keys, catalog)),
        Shape::Map { values, .. } => {
            json!({"type": ["object", "null"], "additionalProperties": of_shape(values, catalog)})
        }
        Shape::List(item) => {
            json!({"anyOf": [{"type": "array", "items": of_shape(item, catalog)}, of_shape(item, catalog)]})
        }
        Shape::Either { scalar, map } => {
            json!({"anyOf": [of_shape(scalar, catalog), of_shape(map, catalog)]})
        }
        Shape::KubeletFields => of_field("", &Type::Object, catalog),
        Shape::KubeletFlags => closed_object(sorted(
            catalog
                .flags()
                .map(|flag| {
                    (
                        flag.name[2..].to_owned(),
                        json!({"description": flag.kind.describe()}),
                    )
                })
                .collect(),
        )),
        Shape::Any => json!({}),
    }
}

fn of_field(path: &str, kind: &Type, catalog: &Catalog) -> Value {
    let listed_under = match path {
        "systemReserved" => "kubeReserved",
        _ if path.starts_with("eviction") && matches!(kind, Type::Map(_)) => "evictionHard",
        _ => path.trim_end_matches("[]"),
    };
    let allowed: Vec<&str> = catalog
        .choices(listed_under)
        .iter()
        .map(|choice| choice.value)
        .collect();
    match kind {
        Type::Bool => boolean(),
        Type::Int32 | Type::Uint32 | Type::Int64 => {
            json!({"type": ["integer", "string", "null"], "pattern": format!("^[-+]?[0-9]|{TEMPLATE}")})
        }
        Type::Duration => {
            json!({"type": ["string", "integer", "null"], "maximum": 0, "pattern": format!("^[-+]?(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$|{TEMPLATE}")})
        }
        Type::Text if !allowed.is_empty() => one_of(choices(allowed.into_iter().chain([""]))),
        Type::Text | Type::Float | Type::Quantity | Type::DurationOrNanoseconds => scalar(),
        Type::List(item) => {
            json!({"type": ["array", "null"], "items": of_field(&format!("{path}[]"), item, catalog)})
        }
        Type::Map(value) => {
            let names: Vec<&str> = if path == "featureGates" {
                catalog.gates().map(|(name, _)| name).collect()
            } else {
                allowed
            };
            let value = of_field("", value, catalog);
            if names.is_empty() {
                return json!({"type": ["object", "null"], "additionalProperties": value});
            }
            closed_object(sorted(
                names
                    .into_iter()
                    .map(|name| (name.to_owned(), value.clone()))
                    .collect(),
            ))
        }
        Type::Object => {
            let child = |(key, field): (&str, &Field)| {
                let mut schema = of_field(field.path, &field.kind, catalog);
                if let Some(default) = &field.default {
                    schema["default"] = default.to_json();
                }
                (key.to_owned(), schema)
            };
            let mut members: Vec<(String, Value)> = catalog.children(path).map(child).collect();
            if path.is_empty() {
                members.extend(["apiVersion", "kind"].map(|key| (key.to_owned(), scalar())));
            }
            closed_object(sorted(members))
        }
    }
}
