//! One row for each of a host's keys, and for each of its kubelet's fields and flags.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::size;
use crate::base::quantity::Quantity;
use crate::base::secret::{self, HIDDEN};
use crate::base::source::Span;
use crate::catalog::value::{Origin, Setting, Type};
use crate::compile::Compiled;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::secrets;
use crate::profile::host::Host;
use crate::profile::shape::Fallback;
use crate::profile::{HostEntry, keys};
use crate::syntax::yaml::scalar::to_json_as_written;
use crate::syntax::yaml::{self, Entry, Tree, dotted};

pub struct Row {
    /// A field's path, a flag, or a profile key that is neither.
    pub key: String,
    /// The key of the profile that set it, where that has another name.
    pub profile_key: Option<String>,
    pub value: Json,
    /// The value as text, fit to be shown.
    pub shown: String,
    pub source: Source,
    /// Earlier values, the nearest first.
    pub overrode: Vec<Earlier>,
}

pub enum Source {
    KubeletDefault,
    NodepackDefault,
    Place(Span),
}

pub struct Earlier {
    pub shown: String,
    pub span: Span,
}

impl Row {
    /// Says whether `query` names this row, by the kubelet's name or the profile's, whole or by
    /// its leading keys.
    pub fn matches(&self, query: &str) -> bool {
        let unquoted = |key: &str| key.replace(['"', '\''], "");
        let leads = |key: &str, query: &str| {
            let rest = key.strip_prefix(query);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (key, query) = (unquoted(&self.key), unquoted(query));
        let as_field = query.strip_prefix("kubelet.").unwrap_or(&query);
        let as_flag = format!("--{}", query.strip_prefix("flags.").unwrap_or(&query));
        // A field is found by its profile key even where no profile sets it.
        let mapped = keys::for_field(&key).map(|mapped| &mapped.path);
        let mut profile_keys = self.profile_key.iter().chain(mapped);
        leads(&key, as_field)
            || leads(&key, &as_flag)
            || profile_keys.any(|own| leads(&unquoted(own), &query))
    }

    /// Gives the place that sets it, unless it is a default.
    pub fn span(&self) -> Option<&Span> {
        match &self.source {
            Source::Place(span) => Some(span),
            Source::KubeletDefault | Source::NodepackDefault => None,
        }
    }

    fn of_default(key: &str, shown: String) -> Self {
        Self {
            key: key.into(),
            profile_key: None,
            value: shown.as_str().into(),
            shown,
            source: Source::NodepackDefault,
            overrode: Vec::new(),
        }
    }
}

/// Gives the profile's own keys first, then the fields, then the flags.
pub fn of(compiled: &Compiled, entry: &HostEntry, command_line: &[Tree]) -> Vec<Row> {
    let merged = entry.settings(command_line);
    let lower = entry.chain.layers.iter().chain([&entry.own]);
    let layers = Layers {
        leaves: merged.leaves(),
        all: lower.chain(command_line).collect(),
    };
    let of_kubelet = layers.kubelet_rows(compiled.config());
    let mut rows = layers.profile_rows(&of_kubelet);
    rows.extend(default_rows(&compiled.host, &merged));
    rows.extend(of_kubelet);
    rows
}

fn default_rows(host: &Host, merged: &Tree) -> Vec<Row> {
    let mut rows = Vec::new();
    if !host.node_name.is_set() {
        let name = host.registered_name().unwrap_or("auto");
        rows.push(Row::of_default("nodeName", name.into()));
    }
    for key in keys::all()
        .iter()
        .filter(|key| key.info.is_always_explained)
    {
        if let Fallback::Value(default) = key.info.fallback
            && merged.get(&key.path).is_none()
            && key.info.is_in_use(merged)
        {
            rows.push(Row::of_default(
                &key.path,
                default.for_host(&host.name, merged),
            ));
        }
    }
    rows
}

/// A host's settings as they were written.
struct Layers<'a> {
    /// Each value that is in effect, under the keys that lead to it.
    leaves: Vec<(Vec<&'a str>, &'a Tree)>,
    /// Lowest first.
    all: Vec<&'a Tree>,
}

impl Layers<'_> {
    fn kubelet_rows(&self, config: &Config) -> Vec<Row> {
        let fields = config.catalog.fields();
        let fields =
            fields.filter(|field| field.kind != Type::Object && !field.path.contains("[]"));
        let mut names: Vec<&str> = fields.map(|field| field.path).collect();
        names.extend(config.settings.keys());
        names.sort_by_key(|name| (name.starts_with("--"), *name));
        names.dedup();
        let mut rows = Vec::new();
        for name in names {
            match config.get(name) {
                Some(setting) if !setting.map().is_empty() => {
                    for (key, entry) in setting.map() {
                        let key = format!("{name}.{}", dotted(&[key]));
                        rows.push(self.kubelet_row(name, key, entry));
                    }
                }
                Some(setting) => rows.push(self.kubelet_row(name, name.into(), setting)),
                None => rows.push(Row {
                    value: Json::Null,
                    source: Source::KubeletDefault,
                    ..Row::of_default(name, "unset".into())
                }),
            }
        }
        rows
    }

    fn kubelet_row(&self, name: &str, key: String, setting: &Setting) -> Row {
        let text = setting.to_string();
        let (shown, value) = if secrets::is_secret(name, setting) {
            let shown = secrets::shown(name, setting, &text).into_owned();
            (shown.clone(), shown.into())
        } else {
            (text, setting.to_json())
        };
        let source = match (&setting.origin, setting.span()) {
            (Origin::Kubelet, _) => Source::KubeletDefault,
            (_, Some(span)) => Source::Place(span.clone()),
            (_, None) => Source::NodepackDefault,
        };
        let mut leaves = self.leaves.iter();
        let leaf = leaves.find(|(_, leaf)| Some(&leaf.span) == setting.span());
        Row {
            key,
            profile_key: leaf.map(|(keys, _)| dotted(keys)),
            value,
            shown,
            source,
            overrode: leaf.map_or_else(Vec::new, |(keys, leaf)| self.overridden(keys, leaf)),
        }
    }

    /// Gives a row to each key that is set, unless a row of the kubelet's says the same.
    fn profile_rows(&self, of_kubelet: &[Row]) -> Vec<Row> {
        let rows = of_kubelet.iter();
        let spelt: HashSet<&String> = rows.filter_map(|row| row.profile_key.as_ref()).collect();
        let has_own_row = |keys: &[&str]| match keys {
            [] | ["kubelet" | "flags" | "labels", ..] => false,
            [first, ..] if first.starts_with("x-") => false,
            [_] | ["reserved", "kube" | "system", ..] => !spelt.contains(&dotted(keys)),
            _ => true,
        };
        let own = self.leaves.iter();
        let own = own.filter(|(keys, leaf)| !leaf.is_null() && has_own_row(keys));
        own.map(|(keys, leaf)| Row {
            source: Source::Place(leaf.span.clone()),
            overrode: self.overridden(keys, leaf),
            shown: long_content(keys, leaf).unwrap_or_else(|| shown(keys, leaf)),
            ..Row::of_default(&dotted(keys), shown(keys, leaf))
        })
        .collect()
    }

    fn overridden(&self, keys: &[&str], winner: &Tree) -> Vec<Earlier> {
        let mut earlier = Vec::new();
        // A list that `!append` adds to is still in effect.
        let mut is_added_to = false;
        for &layer in self.all.iter().rev() {
            let Some(value) = layer.at(keys) else {
                continue;
            };
            let is_in_effect = is_added_to || value.span == winner.span;
            is_added_to = is_in_effect && matches!(value.value, yaml::Value::Append(_));
            if !is_in_effect {
                earlier.push(Earlier {
                    shown: shown(keys, value),
                    span: value.span.clone(),
                });
            }
        }
        earlier
    }
}

/// Gives the size of a file's `content` in larger units than the bytes that JSON counts.
fn long_content(keys: &[&str], value: &Tree) -> Option<String> {
    let bytes = i64::try_from(value.text()?.len()).ok()?;
    (matches!(keys, ["files", .., "content"]) && bytes >= 1024)
        .then(|| format!("{} of text", size::short(Quantity::of_units(bytes))))
}

/// Spells a profile's value, as far as it may be shown.
fn shown(keys: &[&str], value: &Tree) -> String {
    if value.text().is_none() && holds_secret(value) {
        let json = without_secrets(value);
        let text = Setting::from_json(&json, &Origin::Nodepack).to_string();
        return secret::shown(&keys.join("."), &text).into_owned();
    }
    let text = Setting::from_json(&to_json_as_written(value), &Origin::Nodepack).to_string();
    if matches!(keys, ["files", .., "content"]) {
        format!("{} bytes", text.len())
    } else if value.span.holds_concealed() {
        HIDDEN.into()
    } else {
        secret::shown(&keys.join("."), &text).into_owned()
    }
}

/// The span of a list or a map is that of its key, so its values must be asked one by one.
fn holds_secret(tree: &Tree) -> bool {
    if tree.is_map() {
        tree.present().any(|entry| holds_secret(&entry.value))
    } else if tree.text().is_none() {
        tree.items().iter().any(holds_secret)
    } else {
        tree.span.holds_concealed()
    }
}

/// Hides only the secret values of a list, such as the mirrors or the credential providers.
fn without_secrets(tree: &Tree) -> Json {
    if tree.is_map() {
        let entry = |entry: &Entry| (entry.key.to_string(), without_secrets(&entry.value));
        tree.present().map(entry).collect()
    } else if tree.text().is_none() {
        tree.items().iter().map(without_secrets).collect()
    } else if tree.span.holds_concealed() {
        HIDDEN.into()
    } else {
        to_json_as_written(tree)
    }
}
