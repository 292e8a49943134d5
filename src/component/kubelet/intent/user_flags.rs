//! A profile's `flags`, as arguments.

use crate::catalog::value::{Origin, Setting, Type, Value};
use crate::catalog::{Flag, Syntax};
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::flag_value;
use crate::diagnostic::Finding;
use crate::profile::host::{CONFLICTING_SETTINGS, Host};
use crate::profile::keys::cluster::Join;
use crate::profile::reader::BAD_VALUE;
use crate::syntax::yaml::{self, Tree, scalar};

pub fn read(host: &Host, findings: &mut Vec<Finding>) -> Vec<Arg> {
    let mut args = Vec::new();
    for entry in host.flags.items() {
        let (key, name) = (&entry.name, format!("--{}", entry.name.replace('_', "-")));
        if let Some(path_key) = replaced_path(host, &name) {
            let message = format!(
                "flags.{key} would replace the {name} that follows from `join` and `paths`"
            );
            let finding = CONFLICTING_SETTINGS.at(&entry.name_span, message);
            findings.push(finding.with_help(format!("set `paths.{path_key}` instead")));
            continue;
        }
        let Some(values) = spell(&name, host.catalog().flag(&name), &entry.value) else {
            let value = entry.value.describe();
            let message = format!("flags.{key} cannot be {value}: it must be a single value");
            findings.push(BAD_VALUE.at(&entry.span, message));
            continue;
        };
        args.extend(
            values
                .into_iter()
                .map(|value| Arg::new(&name, value, Some(&entry.span))),
        );
    }
    args
}

/// Gives the key of `paths` that a flag would compete with.
fn replaced_path(host: &Host, flag: &str) -> Option<&'static str> {
    // With `join: none` nodepack names no kubeconfig, so a node may bring its own.
    let names_kubeconfigs = host.join.get() != Join::None;
    match flag {
        "--config" => Some("config"),
        "--kubeconfig" if names_kubeconfigs => Some("kubeconfig"),
        "--bootstrap-kubeconfig" if names_kubeconfigs => Some("bootstrapKubeconfig"),
        _ => None,
    }
}

/// Gives one value for each time that the flag is passed, unless it cannot take this value.
fn spell(name: &str, flag: Option<&Flag>, value: &Tree) -> Option<Vec<String>> {
    let takes_several = flag.is_none_or(|flag| matches!(flag.kind, Type::List(_) | Type::Map(_)));
    let Some(texts) = value
        .items()
        .iter()
        .map(Tree::text)
        .collect::<Option<Vec<&str>>>()
    else {
        return takes_several.then(|| spell_map(name, flag, value));
    };
    if texts.iter().any(|text| text.contains('\0')) {
        return None;
    }
    if let Some(flag) = flag {
        if flag.kind == Type::Bool
            && let Some(text) = value.text()
        {
            return Some(vec![switch(text)]);
        }
        if matches!(flag.syntax, Some(Syntax::OnePair | Syntax::ReservedMemory)) {
            return Some(texts.into_iter().map(str::to_owned).collect());
        }
    }
    // Two addresses are one value to the kubelet.
    let fits = value.text().is_some() || takes_several || name == "--node-ip";
    fits.then(|| vec![texts.join(",")])
}

fn spell_map(name: &str, flag: Option<&Flag>, value: &Tree) -> Vec<String> {
    let spell_scalar = if name == "--feature-gates" {
        switch
    } else {
        str::to_owned
    };
    if let Some(flag) = flag {
        return flag_value::spell(flag, &as_text(value, spell_scalar));
    }
    let pairs = value
        .present()
        .map(|entry| format!("{}={}", entry.key, as_text(&entry.value, spell_scalar)));
    vec![pairs.collect::<Vec<_>>().join(",")]
}

/// Turns YAML's `yes` and `off` into the spelling that a flag takes.
fn switch(text: &str) -> String {
    scalar::boolean(text).map_or_else(|| text.to_owned(), |value| value.to_string())
}

fn as_text(tree: &Tree, spell_scalar: fn(&str) -> String) -> Setting {
    let inner = |tree| as_text(tree, spell_scalar);
    let value = match &tree.value {
        yaml::Value::Null => Value::Text(String::new()),
        yaml::Value::Scalar { text, .. } | yaml::Value::Template(text) => {
            Value::Text(spell_scalar(text))
        }
        yaml::Value::List(items) | yaml::Value::Append(items) => {
            Value::List(items.iter().map(inner).collect())
        }
        yaml::Value::Map(_) => {
            let entries = tree
                .present()
                .map(|entry| (entry.key.to_string(), inner(&entry.value)));
            Value::Map(entries.collect())
        }
    };
    Setting::new(value, &Origin::Nodepack)
}
