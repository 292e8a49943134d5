//! The kubelet's command line, split as its flag library does.
//!
//! Mirrors `parseArgs` in `github.com/spf13/pflag`.

use super::support::UnknownName;
use crate::base::source::{Span, Spanned};
use crate::base::{lookalike, suggest};
use crate::catalog::table::History;
use crate::catalog::value::Type;
use crate::catalog::version::Minor;
use crate::catalog::{Catalog, FLAGS, Flag};
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::systemd::UNKNOWN;

rules! {
    UNKNOWN_FLAG = "unknown-flag", Error,
        "The kubelet exits on a flag that it does not have.",
        "remove the flag, or correct its name", [Loss];
    REMOVED_FLAG = "removed-flag", Error,
        "The flag existed in earlier minors, and this one exits on it.",
        "remove the flag", [Loss];
    STRAY_ARGUMENT = "stray-argument", Error,
        "The kubelet takes no positional argument. One appears when a value holds an unquoted space, or a boolean flag has no `=`.",
        "write each flag as one word, `--name=value`", [Loss, QuotesUnit];
    BAD_FLAG_VALUE = "bad-flag-value", Error,
        "The kubelet exits on a flag whose value is missing or does not fit the flag's grammar.",
        "correct the value", [Loss];
}

/// One flag with its value.
#[derive(Clone, Debug)]
pub struct Arg {
    /// With two dashes.
    pub name: String,
    pub value: String,
    pub span: Option<Span>,
    /// For a map that was put together from several lines, the line of each key.
    pub key_spans: Vec<(String, Span)>,
}

impl Arg {
    /// Underscores in the name become dashes, as they do for the kubelet.
    pub fn new(name: &str, value: impl Into<String>, span: Option<&Span>) -> Self {
        Self {
            name: name.replace('_', "-"),
            value: value.into(),
            span: span.cloned(),
            key_spans: Vec::new(),
        }
    }

    /// The argument as one word of a command line.
    pub fn word(&self) -> String {
        format!("{}={}", self.name, self.value)
    }

    /// The flag that this argument sets; reports it if the minor has none.
    pub fn flag(&self, minor: Minor, findings: &mut Vec<Finding>) -> Option<&'static Flag> {
        let flag = Catalog::of(minor).flag(&self.name);
        if flag.is_none() {
            findings.push(
                unknown_flag(&self.name, minor)
                    .at(self.span.as_ref())
                    .judged_by("kubelet", minor),
            );
        }
        flag
    }
}

fn unknown_flag(name: &str, minor: Minor) -> Finding {
    let catalog = Catalog::of(minor);
    let known = || catalog.flags().map(|flag| flag.name);
    let message = format!("kubelet {minor} has no flag {}", quoted(name));
    let instead = field_in_place_of(name, catalog)
        .map(|path| format!("set the field `{path}` in the config instead"));
    if let Some(history) = FLAGS.history(name, catalog.minor) {
        let rule = match history {
            History::RemovedIn(_) => &REMOVED_FLAG,
            History::ExistsFrom(_) => &UNKNOWN_FLAG,
        };
        return rule
            .finding(format!("{message}: it {history}"))
            .with_help(instead);
    }
    let unknown = UnknownName {
        kind: "flag",
        name,
        minor,
    };
    let finding = unknown.benefit_of_doubt(known().chain(catalog.fields().map(|field| field.path)));
    finding
        .unwrap_or_else(|| UNKNOWN_FLAG.finding(message))
        .with_help(instead.or_else(|| suggest::did_you_mean(name, known())))
}

/// The field that took a removed flag's place, or whose name the flag spells.
fn field_in_place_of(flag: &str, catalog: &Catalog) -> Option<&'static str> {
    let successor = FLAGS
        .named(flag)
        .find_map(|row| catalog.field(row.value.field?));
    let letters = flag.replace('-', "");
    let namesake = || {
        catalog
            .fields()
            .find(|field| field.path.eq_ignore_ascii_case(&letters))
    };
    Some(successor.or_else(namesake)?.path)
}

/// Pairs the words after the program's name into flags and values, and reports the other words.
pub fn split(words: &[Spanned<String>], minor: Minor, findings: &mut Vec<Finding>) -> Vec<Arg> {
    let catalog = Catalog::of(minor);
    let mut args = Vec::new();
    let mut words = words.iter().peekable();
    while let Some(Spanned { value: word, span }) = words.next() {
        if word == "--" {
            break;
        }
        // Only the node knows which flag this is, if any.
        if word.starts_with(UNKNOWN) {
            continue;
        }
        let Some((name, value)) = name_and_value(word) else {
            findings.push(stray(word, span, args.last(), minor));
            continue;
        };
        let flag = catalog.flag(&name.replace('_', "-"));
        let value = match (value, flag) {
            (Some(value), _) => Some(value),
            (None, Some(flag)) if flag.kind == Type::Bool => Some("true"),
            (None, Some(_)) => words.next().map(|word| word.value.as_str()),
            // An unknown flag's value is no second fault.
            (None, None) => {
                let next = words.next_if(|word| !word.value.starts_with('-'));
                Some(next.map_or("true", |word| &word.value))
            }
        };
        if let Some(value) = value {
            args.push(Arg::new(name, value, Some(span)));
        } else {
            let message = format!("{name} has no value");
            findings.push(BAD_FLAG_VALUE.at(span, message).judged_by("kubelet", minor));
        }
    }
    // Nothing after `--` is a flag.
    findings.extend(words.map(|word| stray(&word.value, &word.span, args.last(), minor)));
    args
}

/// The long name of the flag that a word is, and its value if the same word holds it.
fn name_and_value(word: &str) -> Option<(&str, Option<&str>)> {
    if word.starts_with("--") {
        return Some(match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        });
    }
    match word.split_at_checked(2)? {
        ("-h", "") => Some(("--help", None)),
        ("-v", "") => Some(("--v", None)),
        ("-v", level) => Some(("--v", Some(level.strip_prefix('=').unwrap_or(level)))),
        _ => None,
    }
}

fn stray(word: &str, span: &Span, previous: Option<&Arg>, minor: Minor) -> Finding {
    let after = previous.map_or_else(String::new, |arg| format!(" after {}", arg.name));
    let message = format!(
        "{}{after} is not a flag, and kubelet {minor} exits on it",
        quoted(word)
    );
    STRAY_ARGUMENT
        .at(span, message)
        .with_help(likely_cause(word))
        .judged_by("kubelet", minor)
}

fn likely_cause(word: &str) -> Option<String> {
    if let Some(character) = lookalike::find(word) {
        return Some(format!("it holds {character}; retype it"));
    }
    let cause = match word.chars().next()? {
        '-' if word.len() > 2 => "long flags take two dashes",
        '#' => "a comment must have a line of its own",
        '$' => "variables are not expanded inside other variables",
        _ => return None,
    };
    Some(cause.into())
}
