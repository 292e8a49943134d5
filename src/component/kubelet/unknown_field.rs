//! What to say of a field that a kubelet does not have, and what may have been meant.

use super::decode::UNKNOWN_FIELD;
use super::support::UnknownName;
use crate::base::{lookalike, secret, suggest};
use crate::catalog::version::Minor;
use crate::catalog::{CHOICES, Catalog, FIELDS};
use crate::diagnostic::{Finding, quoted};
use crate::syntax::yaml::Entry;

/// Reports `entry`, which stands under `parent` and so has `path`.
pub fn finding(minor: Minor, parent: &str, path: &str, entry: &Entry) -> Finding {
    let catalog = Catalog::of(minor);
    let history = FIELDS.history(path, catalog.minor);
    let misplaced = misplaced(minor, parent, &entry.key, path);
    let is_explained = history.is_some() || (misplaced.is_some() && minor == catalog.minor);
    let siblings = catalog.children(parent).map(|(key, _)| key);
    let help = misplaced.or_else(|| suggest::did_you_mean(&entry.key, siblings));

    let unknown = UnknownName {
        kind: "field",
        name: path,
        minor,
    };
    if !is_explained
        && let Some(finding) = unknown.benefit_of_doubt(catalog.fields().map(|field| field.path))
    {
        return finding.at(Some(&entry.key_span)).with_help(help);
    }
    let cause = match (history, lookalike::find(path)) {
        (Some(history), _) => format!(": it {history}"),
        (None, Some(character)) => format!(": it holds {character}"),
        (None, None) => String::new(),
    };
    let message = format!(
        "kubelet {minor} ignores the unknown field {}{}{cause}",
        quoted(path),
        what_is_lost(path, entry)
    );
    UNKNOWN_FIELD
        .at(&entry.key_span, message)
        .with_help(help)
        .judged_by("kubelet", minor)
}

fn what_is_lost(path: &str, entry: &Entry) -> String {
    if let Some(text) = entry.value.text() {
        return format!(" and its value {}", quoted(&secret::shown(path, text)));
    }
    let below = entry.value.entries().iter();
    let keys: Vec<&str> = below.map(|entry| &*entry.key).collect();
    if keys.is_empty() {
        return String::new();
    }
    format!(" and the keys under it ({})", keys.join(", "))
}

/// Where the setting belongs, if the key is a name that the kubelet knows in another form or place.
fn misplaced(minor: Minor, parent: &str, key: &str, path: &str) -> Option<String> {
    let catalog = Catalog::of(minor);
    if !key.contains('.')
        && let Some(flag) = catalog.flag_for(path)
    {
        return Some(format!("in {minor} this setting is the flag {}", flag.name));
    }
    let siblings = || catalog.children(parent).map(|(key, _)| key);
    let letters = key.replace(['-', '_'], "");
    let has_same_letters = |name: &str| name.replace(['-', '_'], "").eq_ignore_ascii_case(&letters);
    if siblings().any(has_same_letters) {
        return suggest::did_you_mean(key, siblings());
    }
    if let Some(flag) = catalog.flags().find(|flag| has_same_letters(flag.name)) {
        return Some(match flag.field.and_then(|field| catalog.field(field)) {
            Some(field) => format!("the field for the flag {} is `{}`", flag.name, field.path),
            None => format!("this setting exists only as the flag {}", flag.name),
        });
    }
    let paths = catalog.fields().map(|field| field.path);
    let namesakes = paths.filter(|known| *known == key || known.rsplit('.').next() == Some(key));
    if let Some(known) = namesakes.min() {
        return Some(format!(
            "did you mean `{known}`? Check the nesting and indentation"
        ));
    }
    let map = match CHOICES.at(catalog.minor).find(|row| row.value.value == key) {
        Some(row) => row.name,
        None => catalog.gate(key).map(|_| "featureGates")?,
    };
    Some(format!("it belongs under `{map}`; check the indentation"))
}
