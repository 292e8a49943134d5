//! The logins in containerd's files.

use std::ops::Range;
use std::sync::Arc;

use super::config::Setting;
use crate::base::secret::{self, Secrecy};
use crate::base::source::{Source, Span};
use crate::diagnostic::Finding;
use crate::syntax::toml::{self, Document, Path, Value};

/// What the name of an HTTP header with a credential holds.
const HEADER_WORDS: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];
/// A file that cannot be parsed is taken to hold a login if it has one of these.
const LOGIN_WORDS: [&str; 6] = ["auth", "header", "password", "secret", "token", "@"];

/// Says whether the value at this path is a secret, or holds one.
pub fn is_secret(path: &Path, value: &Value) -> bool {
    let name = path.name().to_ascii_lowercase();
    let is_in_headers = matches!(path.parent().name(), "header" | "headers");
    let is_secret_header = is_in_headers && HEADER_WORDS.iter().any(|word| name.contains(word));
    match value {
        Value::String(text) if text.is_empty() => false,
        // An item of `env` has its name in it.
        Value::String(text) => {
            is_secret_header
                || name == "auth"
                || secret::is_secret_name(&name)
                || secret::is_in_value(&name, text)
        }
        Value::Array(items) => items.iter().any(|item| is_secret(path, item)),
        Value::Table(table) => {
            (table.iter()).any(|(key, item)| is_secret(&path.join(&[key]), item))
        }
        _ => false,
    }
}

/// Says whether a setting may be neither printed nor copied.
pub fn is_secret_setting(path: &Path, setting: &Setting) -> bool {
    let source = setting.span.as_ref().map(|span| &span.source);
    source.is_some_and(|source| source.secrecy == Secrecy::Secret)
        || is_secret(path, &setting.value)
}

/// Reads a file, and marks its secrets so that no snippet shows them.
pub fn read(source: &Arc<Source>) -> Result<Document, Box<Finding>> {
    let document = toml::read(source);
    source.conceal(match &document {
        Ok(document) => concealed_values(document),
        Err(_) => all_values_if_any_is_secret(source),
    });
    document
}

/// Gives the place of the first credential, in a file that [`read`] has marked.
pub fn first_in(document: &Document) -> Option<Span> {
    let mut marked = document
        .entries
        .iter()
        .filter(|(_, entry)| entry.span.holds_concealed());
    let (_, entry) = marked.find(|(path, entry)| is_secret(path, &entry.value))?;
    Some(entry.span.clone())
}

fn concealed_values(document: &Document) -> Vec<Range<usize>> {
    // A misspelt `password` is as secret, and is just the line that a finding shows.
    let is_in_login = |path: &Path| {
        let mut tables = path.iter().rev().skip(1);
        tables.any(|key| matches!(&**key, "auth" | "auths")) && path.name() != "username"
    };
    let is_named_so = |path: &Path| {
        let name = path.name().to_ascii_lowercase();
        secret::is_secret_name(&name) || name.contains("auth") || name.contains("pass")
    };
    let values = (document.entries.iter()).filter(|(_, entry)| !entry.value.is_table());
    values
        .filter(|(path, entry)| {
            is_in_login(path) || is_named_so(path) || is_secret(path, &entry.value)
        })
        .map(|(_, entry)| entry.value_span.range())
        .collect()
}

/// Gives all that follows the `=` of each line, or the whole of a line that has none and is no header.
fn all_values_if_any_is_secret(source: &Source) -> Vec<Range<usize>> {
    let text = source.text.to_ascii_lowercase();
    if !LOGIN_WORDS.iter().any(|word| text.contains(word)) {
        return Vec::new();
    }
    let value_of = |line: Range<usize>| {
        let text = &source.text[line.clone()];
        let is_key = |key: &&str| !key.contains(['"', '\'']);
        let shown = match text.split_once('=').map(|(key, _)| key).filter(is_key) {
            Some(key) => key.len() + 1,
            None if text.trim_start().starts_with('[') => text.find('=').unwrap_or(text.len()),
            None => 0,
        };
        line.start + shown..line.end
    };
    source.lines().map(value_of).collect()
}
