//! Takes what a placeholder stands for out of a fragment, and keeps the rest to be judged.

use super::placeholder;
use crate::base::source::{Span, Spanned};
use crate::catalog::value::Type;
use crate::catalog::{Catalog, GATES};
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::config::FEATURE_GATES;
use crate::component::kubelet::rules::gates::UNKNOWN_GATE;
use crate::diagnostic::{Finding, quoted};
use crate::syntax::systemd::UNKNOWN;
use crate::syntax::yaml::{Entry, Tree, Value};

/// The keys that steer a strategic merge patch. They look like variables.
const DIRECTIVES: [&str; 4] = [
    "$patch",
    "$retainKeys",
    "$setElementOrder",
    "$deleteFromPrimitiveList",
];

pub struct Unknowns<'a> {
    pub catalog: &'static Catalog,
    pub findings: &'a mut Vec<Finding>,
    /// The maps and lists of which only some entries are known.
    pub partly_known: Vec<&'static str>,
    /// The fields of which nothing is known.
    pub not_known: Vec<&'static str>,
    pub is_any_found: bool,
}

fn holds_unknown(value: &Tree) -> bool {
    match &value.value {
        Value::Null => false,
        Value::Scalar { text, .. } | Value::Template(text) => text.contains(UNKNOWN),
        Value::List(items) | Value::Append(items) => items.iter().any(holds_unknown),
        Value::Map(entries) => entries
            .iter()
            .any(|entry| entry.key.contains(UNKNOWN) || holds_unknown(&entry.value)),
    }
}

/// Finds the place of the first placeholder in a value.
fn place_of_unknown(value: &Tree) -> &Span {
    if let Some(entry) = value
        .entries()
        .iter()
        .find(|entry| entry.key.contains(UNKNOWN))
    {
        return &entry.key_span;
    }
    let inner = match &value.value {
        Value::List(items) => items.iter().find(|item| holds_unknown(item)),
        _ => value
            .entries()
            .iter()
            .map(|entry| &entry.value)
            .find(|value| holds_unknown(value)),
    };
    inner.map_or(&value.span, place_of_unknown)
}

impl Unknowns<'_> {
    /// Gives the known members of the object at `parent`.
    pub fn object(&mut self, object: &Tree, parent: &str) -> Tree {
        let entries = object
            .entries()
            .iter()
            .filter_map(|entry| self.member(entry, parent));
        Tree {
            value: Value::Map(entries.collect()),
            span: object.span.clone(),
        }
    }

    fn member(&mut self, entry: &Entry, parent: &str) -> Option<Entry> {
        if entry.key.contains(UNKNOWN) {
            self.report(&entry.key_span, "the name of a field");
            return None;
        }
        let path = if parent.is_empty() {
            entry.key.to_string()
        } else {
            format!("{parent}.{}", entry.key)
        };
        let (Some(field), true) = (self.catalog.field(&path), holds_unknown(&entry.value)) else {
            // A field that the kubelet lacks is a fault whatever its value.
            return Some(entry.clone());
        };
        let value = match (&entry.value.value, &field.kind) {
            (Value::Map(_), Type::Object) => self.object(&entry.value, field.path).value,
            (Value::Map(entries), Type::Map(_)) => {
                Value::Map(self.entries(entries, field.path).into())
            }
            (Value::List(items), Type::List(_)) => {
                Value::List(self.items(items, field.path).into())
            }
            _ => {
                self.report(place_of_unknown(&entry.value), field.path);
                self.not_known.push(field.path);
                return None;
            }
        };
        let value = Tree {
            value,
            span: entry.value.span.clone(),
        };
        let is_empty = if value.is_map() {
            value.entries().is_empty()
        } else {
            value.items().is_empty()
        };
        (!is_empty).then(|| Entry {
            value,
            ..entry.clone()
        })
    }

    fn entries(&mut self, entries: &[Entry], field: &'static str) -> Vec<Entry> {
        self.partly_known.push(field);
        let mut known = Vec::new();
        for entry in entries {
            if entry.key.contains(UNKNOWN) {
                self.report(&entry.key_span, field);
            } else if holds_unknown(&entry.value) {
                self.report(
                    place_of_unknown(&entry.value),
                    &format!("{field}.{}", entry.key),
                );
                self.gate_name(field, &entry.key, &entry.key_span);
            } else {
                known.push(entry.clone());
            }
        }
        known
    }

    fn items(&mut self, items: &[Tree], field: &'static str) -> Vec<Tree> {
        self.partly_known.push(field);
        let (unknown, known): (Vec<Tree>, _) = items.iter().cloned().partition(holds_unknown);
        for item in unknown {
            self.report(place_of_unknown(&item), &format!("an item of {field}"));
        }
        known
    }

    /// Makes a word whose name is unknown wholly so, since it may be any flag or none.
    pub fn word(&mut self, word: &Spanned<String>) -> Spanned<String> {
        let name = word.value.split('=').next().unwrap_or_default();
        if !name.contains(UNKNOWN) {
            return word.clone();
        }
        self.report(&word.span, "the command line");
        Spanned::new(UNKNOWN.to_string(), &word.span)
    }

    /// Leaves a flag that takes a map or a list with its known entries.
    pub fn arg(&mut self, arg: &mut Arg) {
        let (Some(flag), Some(span)) = (self.catalog.flag(&arg.name), &arg.span) else {
            return;
        };
        if !arg.value.contains(UNKNOWN) {
            return;
        }
        // A value that is a word of its own has been reported as that.
        if span.text() != arg.name {
            self.report(span, flag.name);
        }
        let has_entries =
            matches!(&flag.kind, Type::Map(_)) || flag.kind == Type::List(Box::new(Type::Text));
        if !has_entries {
            return;
        }
        let (unknown, known): (Vec<&str>, Vec<&str>) = arg
            .value
            .split(',')
            .partition(|entry| entry.contains(UNKNOWN));
        for (key, _) in unknown.iter().filter_map(|entry| entry.split_once('=')) {
            self.gate_name(flag.setting(), key, span);
        }
        if !known.is_empty() {
            self.partly_known.push(flag.setting());
            arg.value = known.join(",");
        }
    }

    /// The kubelet exits on a gate of another minor, whatever its value.
    fn gate_name(&mut self, setting: &str, name: &str, span: &Span) {
        let minor = self.catalog.minor;
        if setting == FEATURE_GATES
            && self.catalog.gate(name).is_none()
            && let Some(history) = GATES.history(name, minor)
        {
            let message = format!("the feature gate {} is set, but it {history}", quoted(name));
            self.findings
                .push(UNKNOWN_GATE.at(span, message).judged_by("kubelet", minor));
        }
    }

    fn report(&mut self, span: &Span, what: &str) {
        self.is_any_found = true;
        let written = span.text().trim_start_matches(['"', '\'']);
        if !DIRECTIVES
            .iter()
            .any(|directive| written.starts_with(directive))
        {
            self.findings.push(placeholder::finding(span, what));
        }
    }
}

/// Marks as unknown the values that Karpenter computes for each instance type.
/// Its `pkg/apis/v1/kubeletconfiguration.go` allows that in these three fields.
pub fn with_unknown_expressions(fields: &Tree) -> Tree {
    fn mask(value: &Tree) -> Tree {
        let text = value.text().unwrap_or_default();
        let is_variable =
            text == "vcpus" || (text.contains('_') && text.starts_with(char::is_alphabetic));
        let is_expression = is_variable
            || text.contains(['(', '*', '/', '?'])
            || text.contains(" + ")
            || text.contains(" - ");
        let masked = match &value.value {
            Value::Map(entries) => Value::Map(entries.iter().map(mask_entry).collect()),
            _ if is_expression => Value::Scalar {
                text: UNKNOWN.to_string().into(),
                plain: false,
            },
            other => other.clone(),
        };
        Tree {
            value: masked,
            span: value.span.clone(),
        }
    }
    fn mask_entry(entry: &Entry) -> Entry {
        Entry {
            value: mask(&entry.value),
            ..entry.clone()
        }
    }
    let Value::Map(entries) = &fields.value else {
        return fields.clone();
    };
    let entries = entries.iter().map(|entry| match &*entry.key {
        "maxPods" | "kubeReserved" | "systemReserved" => mask_entry(entry),
        _ => entry.clone(),
    });
    Tree {
        value: Value::Map(entries.collect()),
        span: fields.span.clone(),
    }
}
