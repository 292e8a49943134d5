//! `--select KEY=VALUE`: the hosts whose profiles give a key a value.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use globset::{Glob, GlobMatcher};

use crate::base::arch::Arch;
use crate::base::secret::{self, HIDDEN};
use crate::catalog::version::Version;
use crate::diagnostic::quoted;
use crate::profile::key_path::{self, Holds, KeyPath};
use crate::profile::shape::Fallback;
use crate::profile::{HostEntry, keys};
use crate::syntax::yaml::{Tree, Value, dotted, scalar};

pub struct Condition {
    /// The key, as it is declared.
    pub key: String,
    /// Absent for `extends`, which is no setting.
    path: Option<KeyPath>,
    value: String,
    glob: Option<GlobMatcher>,
    /// Whether it was written with `!=`.
    pub is_negated: bool,
}

impl Condition {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let (_, rest) = key_path::split(text);
        let written = &text[..text.len() - rest.len()];
        let Some(value) = rest.strip_prefix('=') else {
            bail!(
                "--select {} is not KEY=VALUE or KEY!=VALUE",
                quoted(written)
            )
        };
        let name = written.strip_suffix('!').unwrap_or(written);
        let path = if name == keys::EXTENDS {
            None
        } else {
            Some(setting(name)?)
        };
        Ok(Self {
            key: path
                .as_ref()
                .map_or_else(|| name.into(), |path| dotted(&path.keys())),
            path,
            value: value.into(),
            // What is no glob may still be the very value.
            glob: Glob::new(value).ok().map(|glob| glob.compile_matcher()),
            is_negated: name != written,
        })
    }

    /// Says whether a host with these settings meets the condition.
    pub fn holds(&self, host: &HostEntry, settings: &Tree) -> bool {
        // The host is taken, so that its template's fault is reported.
        let Some(values) = self.values(host, settings) else {
            return true;
        };
        let is_unset_as_asked = values.is_empty() && self.value.is_empty();
        let matches = is_unset_as_asked || values.iter().any(|value| self.matches(value));
        matches != self.is_negated
    }

    /// Lists what the host has under the key, as far as it may be shown.
    pub fn shown_values(&self, host: &HostEntry) -> Vec<String> {
        let settings = host.settings(&[]);
        let value = self
            .path
            .as_ref()
            .and_then(|path| settings.at(&path.keys()));
        let items = value.map(Tree::items).unwrap_or_default();
        if items.iter().any(|item| item.span.holds_concealed()) {
            return vec![HIDDEN.into()];
        }
        let values = self.values(host, &settings).unwrap_or_default();
        values
            .iter()
            .map(|value| secret::shown(&self.key, value).into_owned())
            .collect()
    }

    /// Lists what the host has under the key. Gives nothing where a template has failed.
    fn values(&self, host: &HostEntry, settings: &Tree) -> Option<Vec<String>> {
        let Some(path) = &self.path else {
            return Some(
                host.files()
                    .map(|file| file.display().to_string())
                    .collect(),
            );
        };
        let items = settings
            .at(&path.keys())
            .map(Tree::items)
            .unwrap_or_default();
        if items.is_empty() {
            return Some(Vec::from_iter(self.default(host, settings)));
        }
        let mut values = Vec::new();
        for item in items {
            match &item.value {
                Value::Template(_) => return None,
                Value::Map(_) if self.key == "taints" => values.push(spell_taint(item)),
                _ => values.extend(item.text().map(str::to_owned)),
            }
        }
        Some(values)
    }

    fn default(&self, host: &HostEntry, settings: &Tree) -> Option<String> {
        match self.path.as_ref()?.info?.fallback {
            Fallback::Value(default) => Some(default.for_host(&host.name, settings)),
            _ if matches!(&*self.key, "nodeName" | "ssh") => Some(host.name.to_string()),
            _ => None,
        }
    }

    fn matches(&self, found: &str) -> bool {
        let is_asked = |text: &str| {
            text == self.value || self.glob.as_ref().is_some_and(|glob| glob.is_match(text))
        };
        if is_asked(found) {
            return true;
        }
        let Some(path) = &self.path else {
            let file = Path::new(found);
            let names = [file.file_name(), file.file_stem()].into_iter().flatten();
            return file.ends_with(&self.value)
                || names.filter_map(|name| name.to_str()).any(is_asked);
        };
        match (&*self.key, path.holds) {
            ("version" | "cluster.version", _) => is_within(found, &self.value),
            ("arch", _) => {
                Arch::named(found).is_some() && Arch::named(found) == Arch::named(&self.value)
            }
            (_, Holds::List) => found.split(',').map(str::trim).any(is_asked),
            (_, Holds::Switch) => {
                scalar::boolean(found).is_some()
                    && scalar::boolean(found) == scalar::boolean(&self.value)
            }
            _ => false,
        }
    }
}

fn setting(name: &str) -> anyhow::Result<KeyPath> {
    let shown = quoted(name);
    let path = KeyPath::parse(name)
        .with_context(|| format!("--select {shown} is not a path of keys joined by dots"))?;
    if !path.is_known() {
        let help = path
            .suggestion
            .map(|key| format!("; did you mean `{key}`?"));
        bail!(
            "--select {shown} is no key of a profile{}",
            help.unwrap_or_default()
        );
    }
    ensure!(
        path.holds != Holds::Map,
        "--select {shown} is a map; name one of its keys, as in `{name}.NAME=VALUE`"
    );
    Ok(path)
}

/// Says whether a version is the one that was asked for, or a patch of that minor.
fn is_within(found: &str, asked: &str) -> bool {
    let (Ok(found), Ok(asked)) = (found.parse::<Version>(), asked.parse::<Version>()) else {
        return false;
    };
    found == asked || (asked.patch.is_none() && found.minor == asked.minor)
}

fn spell_taint(taint: &Tree) -> String {
    let [key, value, effect] =
        ["key", "value", "effect"].map(|part| taint.text_at(part).unwrap_or_default());
    if value.is_empty() {
        format!("{key}:{effect}")
    } else {
        format!("{key}={value}:{effect}")
    }
}
