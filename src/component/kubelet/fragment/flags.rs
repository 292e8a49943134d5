//! The words of a kubelet's command line, from each shape in which a tool keeps them.

use std::sync::Arc;

use super::embedded;
use super::places::{Holds, Place};
use crate::base::source::{Source, Span, Spanned};
use crate::component::kubelet::decode::WRONG_TYPE;
use crate::diagnostic::{Finding, quoted};
use crate::syntax::systemd::UNKNOWN;
use crate::syntax::systemd::words::{self, Escapes};
use crate::syntax::yaml::scalar::{self, Resolved};
use crate::syntax::yaml::{Tree, Value};

type Words = Vec<Spanned<String>>;

/// Gives the words that the value at a place becomes.
pub fn words(
    place: &Place,
    value: &Tree,
    api_version: Option<&str>,
    findings: &mut Vec<Finding>,
) -> Words {
    let mut reader = Reader {
        key: place.key(),
        words: Vec::new(),
        findings,
    };
    match place.holds {
        Holds::KubeadmArgs => reader.kubeadm_args(value, api_version, place.detail),
        Holds::FlagMap => reader.map(value),
        Holds::FlagList => reader.list(value),
        Holds::FlagValues => reader.values(place.detail, value),
        _ => reader.command_line(value),
    }
    reader.words
}

/// Splits a text as systemd splits the `$VARIABLE` through which it reaches the kubelet.
pub fn split(text: &Arc<Source>) -> Words {
    let mut placed = Vec::new();
    let mut cursor = 0;
    for word in words::read(&text.text, Escapes::Literal).words {
        // Quotes may hide a word's value, but rarely its name.
        let name = word.split('=').next().unwrap_or_default();
        let rest = &text.text[cursor..];
        let start = cursor + rest.find(name).unwrap_or(0);
        let rest = &text.text[start..];
        let length = if rest.starts_with(&word) {
            word.len()
        } else {
            rest.find(char::is_whitespace).unwrap_or(rest.len())
        };
        cursor = start + length;
        placed.push(Spanned {
            span: text.span(start..cursor),
            value: word,
        });
    }
    placed
}

/// Gives the flag that k3s and RKE2 make of one `kubelet-arg`. Mirrors their `pkg/util/args.go`.
pub fn rancher_flag(argument: &str) -> String {
    let argument = argument.strip_prefix("--").unwrap_or(argument);
    match argument.split_once('=') {
        // A sign after the name adds to the default value.
        Some((name, value)) => format!("--{}={value}", name.trim_end_matches(['+', '-'])),
        None if argument.contains(UNKNOWN) => argument.to_owned(),
        None => format!("--{argument}=true"),
    }
}

struct Reader<'a> {
    /// The key that holds the flags.
    key: &'a str,
    words: Words,
    findings: &'a mut Vec<Finding>,
}

impl Reader<'_> {
    fn kubeadm_args(&mut self, value: &Tree, api_version: Option<&str>, list_from: &str) {
        let version = api_version.and_then(|api| api.rsplit('/').next());
        // `v1` follows its alphas and betas, which sort as text.
        let wants_list = version.map(|version| version >= list_from || !version.contains('a'));
        let version = version.unwrap_or_default();
        match (&value.value, wants_list) {
            (Value::Map(entries), None | Some(false)) => {
                for entry in entries.iter() {
                    self.kubeadm_arg(&entry.key, &entry.key_span, &entry.value);
                }
            }
            (Value::List(items), None | Some(true)) => {
                for item in items.iter() {
                    self.named_arg(item);
                }
            }
            (_, Some(true)) => {
                self.wrong_shape(value, &format!("a list of `name` and `value` in {version}"))
            }
            _ => self.wrong_shape(value, &format!("a map of names to values in {version}")),
        }
    }

    fn named_arg(&mut self, item: &Tree) {
        match (item.get("name"), item.entry("value")) {
            (Some(name), Some(entry)) => {
                self.kubeadm_arg(name.text().unwrap_or_default(), &name.span, &entry.value)
            }
            (Some(name), None) => self.add(
                format!("--{}=", name.text().unwrap_or_default()),
                &name.span,
            ),
            (None, _) if item.text().is_some_and(|text| text.starts_with(UNKNOWN)) => {
                self.add(UNKNOWN.into(), &item.span)
            }
            (None, _) => self.wrong_item(item, "a map with `name` and `value`"),
        }
    }

    /// kubeadm writes the flags unquoted into one variable, so a space in a value ends the word.
    fn kubeadm_arg(&mut self, name: &str, name_span: &Span, value: &Tree) {
        let is_string = match &value.value {
            Value::Scalar { text, plain } => scalar::resolve(text, *plain) == Resolved::Text,
            Value::Null => true,
            _ => false,
        };
        if !is_string {
            let message = format!(
                "{}.{name} is {}, but must be a string",
                self.key,
                value.describe()
            );
            let help = value.text().map(|text| format!("quote it: \"{text}\""));
            self.findings
                .push(WRONG_TYPE.at(&value.span, message).with_help(help));
        }
        let flag = format!("--{name}={}", value.text().unwrap_or_default());
        let span = from_name_to_value(name_span, value);
        for word in words::read(&flag, Escapes::Literal).words {
            self.add(word, &span);
        }
    }

    fn map(&mut self, value: &Tree) {
        if !value.is_map() {
            return self.wrong_shape(value, "a map of names to values");
        }
        // `$patch: delete` removes a flag or all of them.
        for entry in value
            .entries()
            .iter()
            .filter(|entry| entry.key_span.text() != "$patch")
        {
            for item in entry.value.items().iter().filter(|item| !item.is_map()) {
                let flag = format!("--{}={}", entry.key, item.text().unwrap_or_default());
                self.add(flag, &from_name_to_value(&entry.key_span, item));
            }
        }
    }

    fn list(&mut self, value: &Tree) {
        for item in value.items() {
            match item.text() {
                Some(argument) => self.add(rancher_flag(argument), &item.span),
                None => self.wrong_item(item, "a string such as `max-pods=110`"),
            }
        }
    }

    fn values(&mut self, flag: &str, value: &Tree) {
        for item in value.items() {
            match item.text() {
                Some(text) => self.add(format!("{flag}={text}"), &item.span),
                None => self.wrong_item(item, "a string"),
            }
        }
    }

    /// Mirrors `writeKubeletEnvironment` in nodeadm's `internal/kubelet/environment.go`.
    fn command_line(&mut self, value: &Tree) {
        if !matches!(value.value, Value::List(_)) {
            return self.wrong_shape(value, "a list of flags");
        }
        for item in value.items() {
            match item.text() {
                Some(_) => self.words.extend(split(&embedded::string(item))),
                None => self.wrong_item(item, "a string such as `--max-pods=110`"),
            }
        }
    }

    fn add(&mut self, word: String, span: &Span) {
        self.words.push(Spanned::new(word, span));
    }

    fn wrong_shape(&mut self, value: &Tree, shape: &str) {
        let message = format!("{} must be {shape}", self.key);
        self.findings.push(WRONG_TYPE.at(&value.span, message));
    }

    fn wrong_item(&mut self, item: &Tree, shape: &str) {
        let found = match item.entries().first() {
            Some(entry) => format!("a map with the key {}", quoted(&entry.key)),
            None => item.describe(),
        };
        let message = format!("an item of {} is {found}, but must be {shape}", self.key);
        self.findings.push(WRONG_TYPE.at(&item.span, message));
    }
}

/// Gives the span of a name with its value. An alias may put the value anywhere.
fn from_name_to_value(name: &Span, value: &Tree) -> Span {
    let follows =
        value.span.range().start >= name.range().end && value.span.line() <= name.line() + 1;
    if follows {
        name.source.span(name.range().start..value.span.range().end)
    } else {
        name.clone()
    }
}
