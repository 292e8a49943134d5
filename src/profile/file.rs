//! One file that may be a profile: its tree, or why its meaning is in doubt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use granit_parser::{Event, Parser};

use super::discover::{DUPLICATE_HOST, LOOKALIKE, UNREADABLE_FILE};
use super::reader::BAD_VALUE;
use super::{conceal, keys};
use crate::base::source::{Source, Span};
use crate::base::{limits, lookalike, secret, suggest};
use crate::diagnostic::Severity;
use crate::diagnostic::{Finding, quoted};
use crate::syntax::yaml::read::Duplicate;
use crate::syntax::yaml::read::{self, YAML_SYNTAX};
use crate::syntax::yaml::{APPEND_TAG, TEMPLATE_TAG, Tree, Value};
use crate::tree::workspace::Workspace;

pub struct ProfileFile {
    pub identity: PathBuf,
    pub name: String,
    /// Absent if the file has a fault that leaves its meaning in doubt.
    pub root: Option<Tree>,
    /// Its top-level keys, guessed from the text if it is not valid YAML.
    keys: Vec<String>,
    /// Whether it has `hosts` or `inventory`.
    pub has_hosts: bool,
    /// Reported only once the file proves to be a profile.
    pub findings: Vec<Finding>,
    pub io_error: Option<(std::io::ErrorKind, String)>,
}

impl ProfileFile {
    pub fn read(workspace: &dyn Workspace, path: &Path, identity: PathBuf) -> Self {
        let name = path.display().to_string();
        let mut file = Self {
            identity,
            name,
            root: None,
            keys: Vec::new(),
            has_hosts: false,
            findings: Vec::new(),
            io_error: None,
        };
        let unreadable = |cause: &str| {
            UNREADABLE_FILE
                .finding(format!("{} cannot be read: {cause}", path.display()))
                .in_file(path)
        };
        match workspace.read(path, limits::TEXT_BYTES) {
            Ok(bytes) => {
                match Source::decode(path, &bytes) {
                    Ok(source) => file.parse(&source),
                    Err(cause) => file.findings.push(unreadable(&cause)),
                }
                file.keys = match &file.root {
                    Some(root) => root
                        .entries()
                        .iter()
                        .map(|entry| entry.key.to_string())
                        .collect(),
                    None => guess_keys(&bytes),
                };
            }
            Err(error) => {
                file.findings.push(unreadable(&error.to_string()));
                file.io_error = Some((error.kind(), error.to_string()));
            }
        }
        file.has_hosts = file.keys.iter().any(|key| keys::lists_hosts(key));
        file
    }

    fn parse(&mut self, source: &Arc<Source>) {
        let stream = read::stream_as_profile(source);
        let mut documents = stream
            .documents
            .into_iter()
            .filter(|document| !document.root.is_null());
        let first = documents.next();
        let root = first.as_ref().map_or_else(
            || Tree {
                value: Value::Map(Arc::default()),
                span: source.span(0..0),
            },
            |document| document.root.clone(),
        );
        let tags = foreign_tags(source);
        let mut secrets = conceal::secrets_in(&root);
        // What is not in the tree has no keys that could say whether it is secret.
        let duplicates = first
            .iter()
            .flat_map(|document| &document.duplicates)
            .map(Duplicate::finding);
        let faults = Vec::from_iter(stream.fault.iter().cloned().chain(duplicates));
        secrets.extend(conceal::values_beside(&faults, &source.text));
        // A tagged scalar is most often an encrypted value.
        secrets.extend(
            tags.iter()
                .filter(|tag| tag.is_on_scalar)
                .map(|tag| tag.span.range()),
        );
        source.conceal(secrets);
        self.findings.extend(stream.fault);
        self.findings.extend(documents.next().map(|second| {
            YAML_SYNTAX
                .at(
                    &second.root.span,
                    "a profile is one YAML document, and a second starts here",
                )
                .with_help("give it a file of its own".to_owned())
        }));
        if !source.text.is_ascii() {
            find_lookalikes(&root, &mut self.findings);
        }
        find_decimal_commas(&root, &mut self.findings);
        if self.findings.is_empty() {
            self.findings.extend(tags.iter().map(ForeignTag::finding));
        }
        if !root.is_map() && self.findings.is_empty() {
            self.findings.push(BAD_VALUE.at(
                &root.span,
                format!("a profile is a map of settings, but {} is not", self.name),
            ));
        }
        self.root = self.findings.is_empty().then_some(root);
        for duplicate in first.iter().flat_map(|document| &document.duplicates) {
            self.findings.push(match &duplicate.path[..] {
                [hosts, name] if &**hosts == "hosts" => DUPLICATE_HOST
                    .at(
                        &duplicate.kept,
                        format!("the host {} is defined twice", quoted(name)),
                    )
                    .also(Some(&duplicate.lost), "first defined here"),
                _ => duplicate.finding().with_severity(Severity::Error),
            });
        }
    }

    pub fn looks_like_profile(&self) -> bool {
        are_keys_of_profile(&self.keys)
    }
}

/// Says whether most of a file's top-level keys are a profile's, or slips for them.
pub fn are_keys_of_profile(top_level: &[String]) -> bool {
    let known = top_level
        .iter()
        .filter(|key| suggest::closest(key, keys::top_level_names()).is_some())
        .count();
    known * 2 > top_level.len() && !top_level.iter().any(|key| key == "apiVersion")
}

/// Finds the top-level keys of text that is not valid YAML, so that a broken profile is not taken for
/// some other file. They are the keys of its outermost braces, or else those that are indented least.
pub fn guess_keys(bytes: &[u8]) -> Vec<String> {
    // Whatever the encoding is, keys are ASCII.
    let ascii = bytes.iter().filter(|byte| byte.is_ascii() && **byte != 0);
    let text: String = ascii.map(|byte| char::from(*byte)).collect();
    let lines = text
        .split(['\n', '\r'])
        .map(|line| line.strip_prefix("--- ").unwrap_or(line));
    let lines: Vec<&str> = lines
        .filter(|line| {
            line.trim_start()
                .starts_with(|c: char| c.is_ascii_alphabetic() || "\"'{".contains(c))
        })
        .collect();
    let key_of = |entry: &str| {
        Some(
            entry
                .split_once(':')?
                .0
                .trim_matches(['"', '\'', ' ', '\t'])
                .to_owned(),
        )
    };
    if lines
        .first()
        .is_some_and(|line| line.trim_start().starts_with('{'))
    {
        // A lost bracket shifts every level after it, so `hosts` counts at any.
        let entries = text.split(['{', ',', '\n']);
        let keys = entries.filter_map(key_of);
        return keys
            .filter(|key| key == "apiVersion" || keys::is_top_level(key))
            .collect();
    }
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let margin = lines
        .iter()
        .map(|line| indentation(line))
        .min()
        .unwrap_or(0);
    // A slip in indentation is the commonest fault, so a line that is a little off counts too.
    let first = lines.first().map_or(0, |line| indentation(line));
    let outermost = lines
        .iter()
        .filter(|line| indentation(line) <= first.max(margin + 1));
    outermost.filter_map(|line| key_of(line)).collect()
}

fn find_lookalikes(node: &Tree, findings: &mut Vec<Finding>) {
    let mut check = |text: &str, span: &Span| {
        let is_quoted = span.text().starts_with(['"', '\'']);
        if !is_quoted && let Some(name) = lookalike::find_in_plain(text) {
            findings.push(LOOKALIKE.at(span, format!("line {} holds {name}", span.line())));
        }
    };
    node.entries()
        .iter()
        .for_each(|entry| check(&entry.key, &entry.key_span));
    match &node.value {
        Value::Scalar { text, plain: true } => check(text, &node.span),
        Value::List(items) | Value::Append(items) => items
            .iter()
            .for_each(|item| find_lookalikes(item, findings)),
        _ => node
            .entries()
            .iter()
            .for_each(|entry| find_lookalikes(&entry.value, findings)),
    }
}

/// Within braces, YAML reads `cpu: 1,5` as `cpu: 1` and an empty key `5`.
fn find_decimal_commas(node: &Tree, findings: &mut Vec<Finding>) {
    for (before, entry) in node.entries().iter().zip(node.entries().iter().skip(1)) {
        let (whole, fraction) = (before.value.span.range(), entry.key_span.range());
        if entry.value.is_null() && whole.end + 1 == fraction.start {
            let span = node.span.source.span(whole.start..fraction.end);
            if before
                .value
                .text()
                .is_some_and(|text| text.ends_with(|c: char| c.is_ascii_digit()))
                && entry.key.starts_with(|c: char| c.is_ascii_digit())
            {
                let message = format!(
                    "{} is {}, but within braces a comma ends the value",
                    before.key,
                    quoted(&secret::shown(&before.key, span.text()))
                );
                let help = "write a decimal point instead of a decimal comma, and no separators; quote a list such as \"0,1\"";
                findings.push(BAD_VALUE.at(&span, message).with_help(help.to_owned()));
            }
        }
    }
    match &node.value {
        Value::List(items) | Value::Append(items) => items
            .iter()
            .for_each(|item| find_decimal_commas(item, findings)),
        _ => node
            .entries()
            .iter()
            .for_each(|entry| find_decimal_commas(&entry.value, findings)),
    }
}

const OWN_TAGS: [&str; 2] = [TEMPLATE_TAG, APPEND_TAG];

/// Another tool's tag, such as `!vault` or `!include`. The tree drops it, which leaves its argument as the value.
struct ForeignTag {
    name: String,
    /// The start of the tagged value.
    span: Span,
    is_on_scalar: bool,
}

impl ForeignTag {
    fn finding(&self) -> Finding {
        let message = format!(
            "nodepack does not understand the YAML tag {}",
            quoted(&self.name)
        );
        let help = suggest::did_you_mean(&self.name, OWN_TAGS)
            .unwrap_or_else(|| "write the value itself, or quote it if it starts with `!`".into());
        BAD_VALUE.at(&self.span, message).with_help(help)
    }
}

fn foreign_tags(source: &Arc<Source>) -> Vec<ForeignTag> {
    if !source.text.contains('!') {
        return Vec::new();
    }
    let events = Parser::new_from_str(&source.text).map_while(Result::ok);
    let tags = events.filter_map(|(event, place)| {
        let tag = event.tag().filter(|tag| tag.core_suffix().is_none())?;
        Some(ForeignTag {
            name: tag.to_string(),
            span: source.span(place.byte_range().unwrap_or_default()),
            is_on_scalar: matches!(event, Event::Scalar { .. }),
        })
    });
    tags.filter(|tag| !OWN_TAGS.contains(&tag.name.as_str()))
        .collect()
}
