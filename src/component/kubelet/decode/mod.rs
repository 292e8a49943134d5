//! A YAML tree to typed KubeletConfiguration fields.
//!
//! Mirrors `pkg/kubelet/kubeletconfig/util/codec/codec.go`, and the JSON decoders beneath it.

mod scalars;

use std::borrow::Cow;

use std::sync::Arc;

pub use super::fields::Fields;
use super::{API_VERSION, KIND, unknown_field};
use crate::base::source::Span;
use crate::catalog::value::{Map, Origin, Setting, Type, Value};
use crate::catalog::version::Minor;
use crate::catalog::{Catalog, FIELDS, Field};
use crate::diagnostic::{Finding, Rule, Severity, rules};
use crate::syntax::yaml::{self, Entry, Tree, scalar};

rules! {
    CONFIG_TYPE = "config-type", Error,
        "The kubelet reads a file only if its `apiVersion` and `kind` say that it is a kubelet configuration.",
        "start the file with `apiVersion: kubelet.config.k8s.io/v1beta1` and `kind: KubeletConfiguration`", [Loss, Unreadable];
    UNKNOWN_FIELD = "unknown-field", Ignored,
        "The kubelet starts without a field that it does not know: a misspelt one, one in the wrong case or at the wrong depth, or one of another minor.",
        "remove the field, or correct its name and indentation", [Loss];
    WRONG_TYPE = "wrong-type", Error,
        "A value of the wrong type makes the whole file unreadable to the kubelet.",
        "give the field a value of its type", [Loss];
    BAD_DURATION = "bad-duration", Error,
        "Durations follow Go's grammar: numbers with the units ns, us, ms, s, m and h.",
        "write it as `90s` or `1h30m`", [Loss];
    BAD_QUANTITY = "bad-quantity", Error,
        "Quantities follow Kubernetes' grammar, which has `Gi` and `G` but no `GB`, and `k` but no `K`.",
        "write it as `500m`, `512Mi` or `2Gi`", [Loss];
    OCTAL_NUMBER = "octal-number", Ignored,
        "The kubelet reads a number with a leading zero as octal, so `0100` is 64.",
        "drop the leading zero";
    BEYOND_CATALOG = "beyond-catalog", Warning,
        "The catalog cannot vouch for this. A minor newer than the catalog is judged as the newest known, and the newest may be known only from its pre-releases. What the catalog lacks is passed on unchecked.",
        "check the release notes, or upgrade nodepack";
}

/// Whose rules a document is read by.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// The kubelet's, for its main file: YAML 1.1 decides a scalar's type, and keys match exactly.
    AsKubelet,
    /// The kubelet's, for a file of `--config-dir`: keys match in any case, and `null` deletes.
    AsDropIn,
    /// A profile's: the field decides a scalar's type.
    ByField,
}

/// What one document sets.
#[derive(Clone, Default)]
pub struct Decoded {
    /// Nulls are kept, under an object's path too: their meaning depends on the kind of file.
    pub fields: Fields,
    /// What a drop-in sets under keys in the wrong letter case.
    pub miscased: Vec<Miscased>,
    /// What could not be typed, under its keys: a newer kubelet or a waiver may still want it.
    pub untyped: Vec<(Vec<String>, serde_json::Value)>,
    /// The fields whose value was refused.
    pub faulty: Vec<&'static str>,
}

/// A value whose keys name a field only when case is ignored.
#[derive(Clone)]
pub struct Miscased {
    pub path: &'static str,
    /// The keys that lead to it, as they are written.
    pub spelling: Vec<String>,
    /// The place of the last key.
    pub span: Span,
    pub setting: Setting,
}

/// Types the fields of a KubeletConfiguration, and reports those that are unknown or do not fit.
pub fn decode(root: &Tree, minor: Minor, reading: Reading, findings: &mut Vec<Finding>) -> Decoded {
    let mut decoder = Decoder::new(minor, reading, findings);
    decoder.type_meta(root);
    // The fields of another kind of document are no further faults.
    let kind = root.text_at("kind");
    if decoder.takes_any_kind(root)
        || kind.is_none_or(|kind| kind.to_lowercase().contains("kubelet"))
    {
        decoder.object(root, "");
    }
    decoder.decoded
}

/// As [`decode`], for the body of a `/configz` answer, which has no `apiVersion` or `kind`.
pub fn decode_reported(root: &Tree, minor: Minor, findings: &mut Vec<Finding>) -> Decoded {
    let mut decoder = Decoder::new(minor, Reading::AsKubelet, findings);
    decoder.object(root, "");
    decoder.decoded
}

struct Decoder<'a> {
    catalog: &'static Catalog,
    minor: Minor,
    reading: Reading,
    findings: &'a mut Vec<Finding>,
    decoded: Decoded,
    /// The keys that lead to the value at hand, as they are written.
    keys: Vec<Arc<str>>,
}

impl<'a> Decoder<'a> {
    fn new(minor: Minor, reading: Reading, findings: &'a mut Vec<Finding>) -> Self {
        Self {
            catalog: Catalog::of(minor),
            minor,
            reading,
            findings,
            decoded: Decoded::default(),
            keys: Vec::new(),
        }
    }

    fn type_meta(&mut self, root: &Tree) {
        for (key, expected) in [("apiVersion", API_VERSION), ("kind", KIND)] {
            // These two keys are the reverse of all others: only the main file may miscase them.
            let found = root.present().find(|entry| match self.reading {
                Reading::AsDropIn => &*entry.key == key,
                Reading::AsKubelet | Reading::ByField => entry.key.eq_ignore_ascii_case(key),
            });
            let (node, message) = match found.map(|entry| &entry.value) {
                Some(node) if node.text() == Some(expected) => continue,
                Some(node) => (
                    node,
                    format!("{key} is {}, not `{expected}`", node.describe()),
                ),
                None if self.reading == Reading::ByField => continue,
                None if root.is_null() => (
                    root,
                    format!("the file is empty, and must start with `apiVersion: {API_VERSION}`"),
                ),
                None => (root, format!("{key} is missing, and must be `{expected}`")),
            };
            let mut finding = CONFIG_TYPE.at(&node.span, message);
            if self.takes_any_kind(root) {
                let help = format!("set `{key}: {expected}`; later minors exit on such a drop-in");
                finding = finding.with_severity(Severity::Warning).with_help(help);
            }
            self.findings.push(finding.judged_by("kubelet", self.minor));
        }
    }

    /// Whether the kubelet merges this document whatever it says that it is.
    fn takes_any_kind(&self, root: &Tree) -> bool {
        self.reading == Reading::AsDropIn
            && self.catalog.behaviour.drop_ins_take_any_kind
            && root.text_at("kind").is_some_and(|kind| !kind.is_empty())
    }

    fn object(&mut self, node: &Tree, parent: &str) {
        for entry in node.entries() {
            let is_type_meta = parent.is_empty() && matches!(&*entry.key, "apiVersion" | "kind");
            if !is_type_meta {
                self.keys.push(Arc::clone(&entry.key));
                self.member(entry, parent);
                self.keys.pop();
            }
        }
    }

    fn member(&mut self, entry: &Entry, parent: &str) {
        let Some(field) = self.field(parent, entry) else {
            self.keep_untyped(entry);
            return;
        };
        // An empty object is kept as a value, since `tracing: {}` switches tracing on.
        if field.kind == Type::Object && !entry.value.entries().is_empty() {
            self.object(&entry.value, field.path);
            return;
        }
        let Some(setting) = self.value(&entry.value, &field.kind, field.path, field.path) else {
            self.decoded.faulty.push(field.path);
            self.keep_untyped(entry);
            return;
        };
        if self
            .keys
            .iter()
            .map(|key| &**key)
            .eq(field.path.split(['.']))
        {
            self.decoded.fields.insert(field.path, setting);
        } else {
            self.decoded.miscased.push(Miscased {
                path: field.path,
                spelling: self.spelling(),
                span: entry.key_span.clone(),
                setting,
            });
        }
    }

    fn spelling(&self) -> Vec<String> {
        self.keys.iter().map(ToString::to_string).collect()
    }

    fn keep_untyped(&mut self, entry: &Entry) {
        if !entry.value.is_null() {
            let value = scalar::to_json_as_written(&entry.value);
            self.decoded.untyped.push((self.spelling(), value));
        }
    }

    /// The field that `entry` names under `parent`; reports it if there is none.
    fn field(&mut self, parent: &str, entry: &Entry) -> Option<&'static Field> {
        let path = match parent {
            "" => Cow::Borrowed(&*entry.key),
            _ => [parent, ".", &entry.key].concat().into(),
        };
        if !entry.key.contains('.')
            && let Some(field) = self.catalog.field(&path)
        {
            return Some(field);
        }
        if self.reading == Reading::AsDropIn {
            let mut siblings = self.catalog.children(parent);
            if let Some((_, field)) = siblings.find(|(key, _)| key.eq_ignore_ascii_case(&entry.key))
            {
                return Some(field);
            }
        }
        let removes_inherited = self.reading == Reading::ByField
            && entry.value.is_null()
            && FIELDS.named(&path).next().is_some();
        if !removes_inherited {
            self.findings
                .push(unknown_field::finding(self.minor, parent, &path, entry));
        }
        None
    }

    /// `None` if the value was refused. `path` names it in the catalog, and `name` in messages.
    fn value(&mut self, node: &Tree, kind: &Type, path: &str, name: &str) -> Option<Setting> {
        let value = match (&node.value, kind) {
            (yaml::Value::Null, _) if !self.refuses_null(kind, path) => Value::Null,
            (yaml::Value::List(items), Type::List(inner)) => self.list(items, inner, path, name)?,
            (yaml::Value::Map(entries), Type::Map(inner)) => {
                self.map(entries, inner, path, name)?
            }
            (yaml::Value::Map(entries), Type::Object) => self.list_item(entries, path)?,
            (yaml::Value::Scalar { .. }, _) => self.scalar(node, kind, name)?,
            _ => {
                self.wrong_type(node, kind, name);
                return None;
            }
        };
        Some(Setting {
            value,
            origin: Origin::File(node.span.clone()),
        })
    }

    /// A duration that is no pointer has a decoder of its own, which takes null for an empty string.
    fn refuses_null(&self, kind: &Type, path: &str) -> bool {
        let field = self.catalog.field(path);
        self.reading == Reading::AsKubelet
            && *kind == Type::Duration
            && field.is_some_and(|field| field.zero_is_default)
    }

    /// Like the two below, this goes on after a refused item, so that every fault is reported.
    fn list(&mut self, nodes: &[Tree], kind: &Type, path: &str, name: &str) -> Option<Value> {
        let (path, name) = ([path, "[]"].concat(), ["an item of ", name].concat());
        let mut items: Vec<Setting> = nodes
            .iter()
            .filter_map(|node| self.value(node, kind, &path, &name))
            .collect();
        for item in items.iter_mut().filter(|item| item.is_null()) {
            item.value = kind.zero();
        }
        (items.len() == nodes.len()).then_some(Value::List(items))
    }

    fn map(&mut self, entries: &[Entry], kind: &Type, path: &str, name: &str) -> Option<Value> {
        let mut map = Map::new();
        for entry in entries {
            let name = [name, ".", &entry.key].concat();
            if let Some(setting) = self.value(&entry.value, kind, path, &name) {
                map.insert(entry.key.to_string(), setting);
            }
        }
        (map.len() == entries.len()).then_some(Value::Map(map))
    }

    fn list_item(&mut self, entries: &[Entry], parent: &str) -> Option<Value> {
        let mut item = Map::new();
        let mut is_refused = false;
        for entry in entries {
            if let Some(field) = self.field(parent, entry) {
                let key = field.path.rsplit('.').next().unwrap_or(field.path);
                let setting = self.value(&entry.value, &field.kind, field.path, field.path);
                is_refused |= setting.is_none();
                item.extend(setting.map(|setting| (key.to_owned(), setting)));
            } else if self.reading == Reading::ByField {
                let json = scalar::to_json_as_written(&entry.value);
                let origin = Origin::File(entry.key_span.clone());
                item.insert(entry.key.to_string(), Setting::from_json(&json, &origin));
            }
        }
        item.retain(|_, member| !member.is_null());
        (!is_refused).then_some(Value::Map(item))
    }

    fn report(&mut self, rule: &'static Rule, node: &Tree, message: &str, help: Option<String>) {
        let finding = rule
            .at(&node.span, message)
            .judged_by("kubelet", self.minor);
        self.findings.push(finding.with_help(help));
    }
}
