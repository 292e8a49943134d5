//! Finds the inline secrets of a profile, so that no snippet shows them.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::grammar;
use super::key::Keys;
use super::keys::files::FileEntry;
use crate::base::source::Span;
use crate::base::{secret, suggest};
use crate::diagnostic::Finding;
use crate::syntax::yaml::{Entry, Tree, scalar};

/// What people call a file's content when they do not know the key.
const NAMES_FOR_CONTENT: [&str; 7] = [
    "content", "text", "data", "body", "inline", "value", "source",
];

/// Gives the places of a file's content, since any layer may mark it secret, and of the values
/// under a secret's name.
pub fn secrets_in(root: &Tree) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    search(root, &mut ranges);
    ranges
}

/// Gives all but the first key of each line that a fault points at, if their file may hold a secret.
pub fn values_beside(faults: &[Finding], text: &str) -> Vec<Range<usize>> {
    /// Searching a larger text takes seconds, so it is taken to hold one.
    const LARGEST_SEARCHED: usize = 1 << 20;
    let mut ranges = Vec::new();
    if !faults.is_empty() && (text.len() > LARGEST_SEARCHED || may_hold_secret(text)) {
        for fault in faults {
            let related = fault.related.iter().map(|related| &related.span);
            ranges.extend(fault.span.iter().chain(related).map(value_on_line));
        }
    }
    ranges
}

fn may_hold_secret(text: &str) -> bool {
    /// A key below which values are secret whatever they look like, or a URL with a login.
    const MARKS: &str = r#"\b(?:secret|auth|headers?|credentialProviders)"?:|://[^\s/]*@"#;
    static MARKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(MARKS).expect("the pattern is valid"));
    MARKED.is_match(text) || secret::holds_headers(text) || !secret::ranges(text).is_empty()
}

fn value_on_line(place: &Span) -> Range<usize> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*(?:"?[\w./-]+"?: )?"#).expect("the pattern is valid"));
    let line = place.source.line_range(place.line());
    let key = KEY.find(&place.source.text[line.clone()]);
    line.start + key.map_or(0, |key| key.end())..line.end
}

fn search(tree: &Tree, ranges: &mut Vec<Range<usize>>) {
    for Entry { key, value, .. } in tree.items().iter().flat_map(Tree::entries) {
        match &**key {
            "files" => value
                .entries()
                .iter()
                .for_each(|file| in_file(&file.value, ranges)),
            "content" if !value.is_map() => add_scalars(value, ranges),
            "token" if value.is_map() => in_token_place(value, ranges),
            "auth" => in_login(value, ranges),
            "password" if value.is_map() => in_token_place(value, ranges),
            "header" | "headers" => add_scalars(value, ranges),
            "providers" => value
                .items()
                .iter()
                .for_each(|provider| in_provider(provider, ranges)),
            "proxy" | "registries" => in_addresses(value, ranges),
            // A path says where the token is.
            "token" if value.text().is_some_and(|text| text.starts_with('/')) => {}
            _ if secret::holds_headers(key) => add_scalars(value, ranges),
            _ if secret::is_secret_name(key) && !value.is_map() && !is_switch(value) => {
                add_scalars(value, ranges);
            }
            _ => {}
        }
        // As in a pod's `env`, where the name beside a value says what it is.
        for item in value.items() {
            if let (Some(name), Some(secret)) = (item.text_at("name"), item.get("value"))
                && secret::is_secret_name(name)
            {
                add_scalars(secret, ranges);
            }
        }
        search(value, ranges);
    }
}

/// Content may stand in the place of a file's settings, or under another key than `content`.
fn in_file(file: &Tree, ranges: &mut Vec<Range<usize>>) {
    if !file.is_map() {
        return add_scalars(file, ranges);
    }
    let is_secret = file.text_at("secret").and_then(scalar::boolean) == Some(true);
    for entry in file.entries() {
        let names_content = suggest::closest(&entry.key, NAMES_FOR_CONTENT).is_some();
        let is_unknown = !FileEntry::NAMES.contains(&&*entry.key);
        if names_content || (is_secret && is_unknown) {
            add_scalars(&entry.value, ranges);
        }
    }
}

/// What names neither a file nor a variable is most likely the token itself.
fn in_token_place(place: &Tree, ranges: &mut Vec<Range<usize>>) {
    for Entry { key, value, .. } in place.entries() {
        let is_variable = value
            .text()
            .is_some_and(|name| grammar::variable_name(name).is_ok());
        let names_a_place = &**key == "file" || (&**key == "env" && is_variable);
        if !names_a_place {
            add_scalars(value, ranges);
        }
    }
}

/// Under a misspelt key, or in the place of the whole map, stands most likely the password.
fn in_login(login: &Tree, ranges: &mut Vec<Range<usize>>) {
    if !login.is_map() && !is_switch(login) {
        return add_scalars(login, ranges);
    }
    for Entry { key, value, .. } in login.entries() {
        if &**key != "username" && !value.is_map() {
            add_scalars(value, ranges);
        }
    }
}

/// A credential provider's variables may be secret under any name.
fn in_provider(provider: &Tree, ranges: &mut Vec<Range<usize>>) {
    for variable in provider.get("env").into_iter().flat_map(Tree::items) {
        if !variable.is_map() {
            add_scalars(variable, ranges);
        }
        for entry in variable
            .entries()
            .iter()
            .filter(|entry| &*entry.key != "name")
        {
            add_scalars(&entry.value, ranges);
        }
    }
    if let Some(args) = provider.get("args") {
        let words: Vec<&str> = args.items().iter().filter_map(Tree::text).collect();
        if secret::is_in_command(&words) {
            add_scalars(args, ranges);
        }
    }
}

/// An address with a login is hidden whole, since one that is malformed does not tell where its password is.
fn in_addresses(tree: &Tree, ranges: &mut Vec<Range<usize>>) {
    for item in tree.items() {
        if item.text().is_some_and(|text| text.contains('@')) {
            ranges.push(item.span.range());
        }
        for entry in item
            .entries()
            .iter()
            .filter(|entry| &*entry.key != "username")
        {
            in_addresses(&entry.value, ranges);
        }
    }
}

fn is_switch(value: &Tree) -> bool {
    value.text().and_then(scalar::boolean).is_some()
}

fn add_scalars(tree: &Tree, ranges: &mut Vec<Range<usize>>) {
    for item in tree.items() {
        if item.text().is_some() {
            ranges.push(item.span.range());
        } else if item.is_map() {
            for entry in item.entries() {
                add_scalars(&entry.value, ranges);
            }
        } else {
            add_scalars(item, ranges);
        }
    }
}
