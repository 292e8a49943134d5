//! Works out `!template` and `!append` for one host, and warns of braces that have no tag.

use std::sync::{Arc, LazyLock};

use minijinja::value::Serde;
use regex_lite::Regex;
use serde_json::{Map, Value as Json};

use super::HostEntry;
use super::host_names::Index;
use super::key_path::KeyPath;
use super::reader::BAD_VALUE;
use crate::base::limits;
use crate::base::source::Span;
use crate::diagnostic::{Finding, rules};
use crate::syntax::yaml::read::INPUT_LIMIT;
use crate::syntax::yaml::scalar::to_json_as_written;
use crate::syntax::yaml::{Entry, Tree, Value, dotted};

rules! {
    UNTAGGED_BRACES = "untagged-braces", Warning,
        "Only a value with the tag `!template` is computed. Without it, every host gets the braces as they stand.",
        "write `!template` before the value";
}

const VARS: &str = "vars";

/// A host's merged settings.
pub struct Resolved {
    pub merged: Tree,
    /// False if a template has failed. It then still stands in `merged`.
    pub is_whole: bool,
}

/// Says whether [`resolve`] has anything to do in a layer.
pub fn has_markup(tree: &Tree) -> bool {
    match &tree.value {
        Value::Null => false,
        Value::Scalar { text, .. } => text.contains("{{"),
        Value::List(items) => items.iter().any(has_markup),
        Value::Map(entries) => entries
            .iter()
            .any(|entry| entry.key.contains("{{") || has_markup(&entry.value)),
        Value::Template(_) | Value::Append(_) => true,
    }
}

/// Refuses a tag in the value of a key that is read before any host exists.
pub fn refuse_in(key: &str, tree: &Tree) -> Result<(), Box<Finding>> {
    match &tree.value {
        Value::Null | Value::Scalar { .. } => Ok(()),
        Value::List(items) => items.iter().try_for_each(|item| refuse_in(key, item)),
        Value::Map(entries) => entries
            .iter()
            .try_for_each(|entry| refuse_in(key, &entry.value)),
        Value::Template(_) | Value::Append(_) => {
            let message = format!("{key} takes no tag, since it is read before a host's settings");
            let finding = BAD_VALUE.at(&tree.span, message);
            Err(Box::new(finding.with_help("write the value itself")))
        }
    }
}

/// Replaces each tagged value with what it comes to for this host.
pub fn resolve(host: &HostEntry, merged: &Tree, findings: &mut Vec<Finding>) -> Resolved {
    let mut resolver = Resolver {
        host,
        findings,
        keys: Vec::new(),
        vars: Json::Object(Map::new()),
        context: None,
        templates: 0,
        output_bytes: 0,
        is_whole: true,
    };
    // The other values are computed from `vars`, so these come first.
    let vars = merged.entry(VARS).map(|entry| {
        if entry.value.is_map() {
            resolver.vars = to_json_as_written(&without_templates(&entry.value));
        }
        resolver.entry(entry)
    });
    if let Some(vars) = vars.as_ref().filter(|vars| vars.value.is_map()) {
        resolver.vars = to_json_as_written(&vars.value);
        resolver.context = None;
    }
    let entries = merged.entries().iter().map(|entry| match &vars {
        Some(vars) if vars.key == entry.key => vars.clone(),
        // Anchors count only where they are used.
        _ if entry.key.starts_with("x-") => entry.clone(),
        _ => resolver.entry(entry),
    });
    let merged = Tree {
        value: Value::Map(entries.collect()),
        span: merged.span.clone(),
    };
    let is_whole = resolver.is_whole;
    Resolved { merged, is_whole }
}

fn without_templates(tree: &Tree) -> Tree {
    let value = match &tree.value {
        Value::Template(_) => Value::Null,
        Value::List(items) | Value::Append(items) => {
            Value::List(items.iter().map(without_templates).collect())
        }
        Value::Map(entries) => {
            let without = |entry: &Entry| Entry {
                value: without_templates(&entry.value),
                ..entry.clone()
            };
            Value::Map(entries.iter().map(without).collect())
        }
        other => other.clone(),
    };
    let span = tree.span.clone();
    Tree { value, span }
}

struct Resolver<'a> {
    host: &'a HostEntry,
    findings: &'a mut Vec<Finding>,
    /// The keys that lead to the value being resolved.
    keys: Vec<&'a str>,
    /// The variables that are known so far.
    vars: Json,
    /// What a template sees, made when the first one needs it.
    context: Option<minijinja::Value>,
    templates: usize,
    output_bytes: usize,
    is_whole: bool,
}

impl<'a> Resolver<'a> {
    fn entry(&mut self, entry: &'a Entry) -> Entry {
        if entry.key.contains("{{")
            && !entry.value.is_null()
            && self.looks_like_a_template(&entry.key)
        {
            let finding =
                UNTAGGED_BRACES.at(&entry.key_span, "a key has braces, which stay as they are");
            self.findings
                .push(finding.with_help("write the key itself: only values can be computed"));
        }
        if !has_markup(&entry.value) {
            return entry.clone();
        }
        self.keys.push(&entry.key);
        let value = self.tree(&entry.value);
        if self.keys[0] == VARS && !value.is_map() {
            self.define(&value);
        }
        self.keys.pop();
        Entry {
            value,
            ..entry.clone()
        }
    }

    fn tree(&mut self, tree: &'a Tree) -> Tree {
        if let Value::Append(_) = tree.value {
            self.refuse_lost_default(&tree.span);
        }
        let value = match &tree.value {
            Value::Null => Value::Null,
            Value::Scalar { text, .. } => {
                self.warn_of_braces(text, &tree.span);
                tree.value.clone()
            }
            Value::List(items) | Value::Append(items) => {
                Value::List(items.iter().map(|item| self.tree(item)).collect())
            }
            Value::Map(entries) => {
                Value::Map(entries.iter().map(|entry| self.entry(entry)).collect())
            }
            Value::Template(text) => match self.render(text, &tree.span) {
                // Its key gives it a type, as it does a value without quotes.
                Some(text) => Value::Scalar { text, plain: true },
                None => {
                    self.is_whole = false;
                    tree.value.clone()
                }
            },
        };
        let span = tree.span.clone();
        Tree { value, span }
    }

    /// Lets the templates that follow see the variable that has just been computed.
    fn define(&mut self, value: &Tree) {
        let mut place = Some(&mut self.vars);
        for key in &self.keys[1..] {
            let map = place.and_then(Json::as_object_mut);
            place = map.map(|map| map.entry(*key).or_insert(Json::Null));
        }
        if let Some(place) = place {
            *place = to_json_as_written(value);
            self.context = None;
        }
    }

    fn render(&mut self, text: &Arc<str>, span: &Span) -> Option<Arc<str>> {
        if self.is_past_limits() {
            return None;
        }
        let (host, vars) = (self.host, &self.vars);
        let context = self.context.get_or_insert_with(|| context(host, vars));
        let output = host.chain.templates.render(text, context);
        self.templates += 1;
        self.output_bytes += output.as_ref().map_or(0, String::len);
        let finding = match output {
            _ if self.is_past_limits() => {
                let message = format!(
                    "the templates of one host are past the limit of {} values or {} of text",
                    limits::TEMPLATED_VALUES,
                    limits::mebibytes(limits::TEMPLATE_OUTPUT_BYTES)
                );
                INPUT_LIMIT.at(span, message)
            }
            Ok(output) => return Some(output.into()),
            Err(fault) => fault
                .finding(&dotted(&self.keys), span)
                .with_help(self.what_templates_see()),
        };
        self.findings.push(finding);
        None
    }

    fn is_past_limits(&self) -> bool {
        self.templates > limits::TEMPLATED_VALUES
            || self.output_bytes > limits::TEMPLATE_OUTPUT_BYTES
    }

    fn what_templates_see(&self) -> String {
        let index = match self.host.index {
            Some(_) => "`index`",
            None => "no `index`, since its name is from no range,",
        };
        let mut help = format!("for this host a value's template sees `host`, {index} and `vars`");
        if self.keys[0] == VARS {
            help += "; of the computed variables, only those before it";
        }
        help
    }

    /// A list that nothing lies beneath takes the place of its key's default, which is not what `!append` says.
    fn refuse_lost_default(&mut self, span: &Span) {
        if let Some(default) = KeyPath::of(&self.keys).and_then(|path| path.default_in_words()) {
            let key = dotted(&self.keys);
            let message =
                format!("no layer sets {key}, so `!append` would replace its default: {default}");
            let finding = BAD_VALUE.at(span, message);
            self.findings
                .push(finding.with_help("write the whole list here, or in a layer beneath"));
        }
    }

    fn warn_of_braces(&mut self, text: &str, span: &Span) {
        if self.looks_like_a_template(text) {
            let key = dotted(&self.keys);
            let message = format!("{key} has braces but no `!template`, so they stay as they are");
            self.findings.push(UNTAGGED_BRACES.at(span, message));
        }
    }

    /// Free text may well be another program's template, so there only our own variables count.
    fn looks_like_a_template(&self, text: &str) -> bool {
        static OWN_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r"\{\{-?\s*(?:vars[.\[]|(?:host|index|nodeName|nodeIP)\s*(?:\}\}|[-+*/%|~]))";
            Regex::new(pattern).expect("the pattern is valid")
        });
        match self.keys[..] {
            ["allow", ..] => false,
            [VARS, ..] | ["files", _, "content"] | ["containerd", "config", ..] => {
                OWN_VARIABLE.is_match(text)
            }
            _ => text
                .split_once("{{")
                .is_some_and(|(_, rest)| rest.contains("}}")),
        }
    }
}

/// Makes what a value's template sees. The names are part of the public interface.
fn context(host: &HostEntry, vars: &Json) -> minijinja::Value {
    let mut variables: Vec<(&str, minijinja::Value)> =
        vec![("host", (&host.name).into()), (VARS, Serde(vars).into())];
    match host.index {
        Some(Index::Number(number)) => variables.push(("index", number.into())),
        Some(Index::Letter(letter)) => variables.push(("index", letter.to_string().into())),
        None => {}
    }
    minijinja::Value::from_pairs(variables)
}
