//! Recognises files that are none of a kubelet's, so that they are named and not misread.

use std::sync::Arc;

use super::NOT_READ;
use crate::base::source::{Source, Span};
use crate::base::suggest;
use crate::catalog::FIELDS;
use crate::component::kubelet::KIND;
use crate::component::kubelet::credential_providers::ProviderFile;
use crate::diagnostic::{Finding, quoted};
use crate::profile;
use crate::syntax::yaml::{Tree, Value};

/// Names a file whose syntax no file of the kubelet has.
pub fn by_syntax(source: &Arc<Source>) -> Option<Finding> {
    let is_table = |line: &str| {
        line.starts_with("[plugins") || line.starts_with("[crio") || line.starts_with("[settings")
    };
    let what = if source.text.starts_with("#!") {
        "a script"
    } else if source.has_ending(".toml") || source.text.lines().map(str::trim_start).any(is_table) {
        "another program's TOML"
    } else if source.has_ending(".csv") || source.has_ending(".tsv") {
        "a table"
    } else {
        return None;
    };
    Some(not_read(&source.span(0..0), what))
}

/// Names a YAML file that is clearly meant for another program. A slip in a kubelet's config is not that.
pub fn by_content(roots: &[&Tree]) -> Option<Finding> {
    let first = roots.first()?;
    if roots.iter().any(|root| could_be_of_kubelet(root)) {
        return None;
    }
    let what = match first.text_at("kind") {
        Some(kind) => format!("a document of kind {}", quoted(kind)),
        None if is_profile(first) || is_layer_of_profile(first) => {
            let name = &first.span.source.name;
            let message = format!("{name} is a profile, not a node's file, so it is not judged");
            let finding = NOT_READ.at(&first.span, message);
            return Some(finding.with_help(format!("run `nodepack check {name}`")));
        }
        None => "YAML without a setting of the kubelet".into(),
    };
    Some(not_read(&first.span, &what))
}

fn could_be_of_kubelet(root: &Tree) -> bool {
    if !root.is_map() {
        // An empty file, or an error message in the place of a dump, is a config that went wrong.
        return !matches!(root.value, Value::List(_));
    }
    if root
        .text_at("apiVersion")
        .is_some_and(|api| api.starts_with("kubelet"))
    {
        return true;
    }
    if ProviderFile::is_meant(root) {
        return true;
    }
    if let Some(kind) = root.text_at("kind") {
        return kind == "Config" || suggest::closest(kind, [KIND]).is_some();
    }
    let is_known = |key: &str| {
        matches!(key, "kubeletconfig" | "clusters") || FIELDS.named(key).next().is_some()
    };
    let mut keys = root.entries().iter().map(|entry| &*entry.key);
    !is_profile(root) && (root.entries().is_empty() || keys.any(is_known))
}

fn not_read(span: &Span, what: &str) -> Finding {
    let message = format!(
        "{} is {what}, which nodepack does not read, so it is not judged",
        span.source.name
    );
    NOT_READ
        .at(span, message)
        .with_help("leave it out, or waive `not-read`")
}

fn is_layer_of_profile(root: &Tree) -> bool {
    let keys = root.entries().iter().map(|entry| entry.key.to_string());
    profile::file::are_keys_of_profile(&Vec::from_iter(keys))
}

fn is_profile(root: &Tree) -> bool {
    root.present()
        .any(|entry| profile::keys::lists_hosts(&entry.key))
}
