//! The declared keys as the manual's page about them.

use super::keys;
use super::shape::{Fallback, KeyInfo, Shape};

const INTRODUCTION: &str = "\
# Profile keys

This page lists every key of a [profile](profiles.md). It is the output of `nodepack schema --output-format markdown`.

A dot stands for one level of nesting, so `cluster.name` is written `cluster: {name: prod}`. A word in capitals, such as
`PATH`, stands for a name that you choose, and `HOST` for the host's name. A required key is required only if the key
above it is set. A key that takes a list also takes a single item. A local path is on your machine and relative to the
profile, and any other path is on the node. A quantity is written as in Kubernetes, such as `100m` or `1Gi`.
";

const HEADER: &str = "| Key | Type | Default | Meaning |\n|---|---|---|---|\n";

/// Gives the text of `docs/reference/keys.md`: a table of the top-level keys, and one for each section.
pub fn markdown() -> String {
    let of_file = keys::of_file();
    let mut overview = String::new();
    let mut sections = Sections::default();
    for key in of_file.iter().chain(keys::of_host()) {
        let name = key.name;
        let inner = keys_below(&key.shape, name);
        let mut label = format!("`{name}`");
        if !inner.keys.is_empty() {
            label = format!("[{label}](#{})", name.to_lowercase());
            sections.text += &format!("\n## {name}\n\n{HEADER}");
            sections.add_rows(inner);
        }
        overview += &row(&label, &type_name(&key.shape), key);
    }
    let sections = sections.text;
    format!("{INTRODUCTION}\n## Top-level keys\n\n{HEADER}{overview}{sections}")
}

/// The fixed keys of one map.
struct Group<'a> {
    /// The path that leads to them, such as `files.PATH`.
    path: String,
    keys: &'a [KeyInfo],
}

impl Group<'_> {
    fn has_the_keys_of(&self, other: &Group) -> bool {
        let is_same = |(a, b): (&KeyInfo, &KeyInfo)| a.name == b.name && a.meaning == b.meaning;
        self.keys.len() == other.keys.len() && self.keys.iter().zip(other.keys).all(is_same)
    }
}

#[derive(Default)]
struct Sections<'a> {
    text: String,
    /// A group that comes again, as a login does, is named instead of being listed twice.
    listed: Vec<Group<'a>>,
}

impl<'a> Sections<'a> {
    fn add_rows(&mut self, group: Group<'a>) {
        for key in group.keys {
            let path = format!("{}.{}", group.path, key.name);
            let label = format!("`{path}`");
            let inner = keys_below(&key.shape, &path);
            match self.listed.iter().find(|it| it.has_the_keys_of(&inner)) {
                Some(first) => self.text += &row(&label, &format!("as `{}`", first.path), key),
                None => {
                    self.text += &row(&label, &type_name(&key.shape), key);
                    self.add_rows(inner);
                }
            }
        }
        if !group.keys.is_empty() {
            self.listed.push(group);
        }
    }
}

fn row(label: &str, kind: &str, key: &KeyInfo) -> String {
    let default = match key.fallback {
        Fallback::Required => "required".into(),
        fallback => fallback.describe().unwrap_or_else(|| "not set".into()),
    };
    let meaning = key.meaning.replace('|', "\\|");
    format!("| {label} | {kind} | {default} | {meaning}. |\n")
}

fn keys_below<'a>(shape: &'a Shape, path: &str) -> Group<'a> {
    let group = |keys: &'a [KeyInfo]| Group {
        path: path.to_owned(),
        keys,
    };
    match shape {
        Shape::Section(keys) => group(keys),
        Shape::Map {
            placeholder,
            values,
        } => keys_below(values, &format!("{path}.{placeholder}")),
        Shape::List(inner) | Shape::Either { map: inner, .. } => keys_below(inner, path),
        _ => group(&[]),
    }
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(name) => (*name).into(),
        Shape::Switch => "`true` or `false`".into(),
        Shape::Choice { names, .. } => match names.split_last() {
            Some((last, others @ [_, ..])) => format!("`{}` or `{last}`", others.join("`, `")),
            _ => format!("`{}`", names.concat()),
        },
        Shape::Section(_) | Shape::Map { .. } | Shape::KubeletFields | Shape::KubeletFlags => {
            "map".into()
        }
        Shape::List(item) => format!("list ({})", type_name(item)),
        Shape::Either { scalar, .. } => format!("{} or map", type_name(scalar)),
        Shape::Any => "any".into(),
    }
}
