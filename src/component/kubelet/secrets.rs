//! Which of the kubelet's settings are secret, and so which of its files hold one.

use std::borrow::Cow;

use super::intent::Intent;
use super::unit;
use crate::base::recent::Recent;
use crate::base::secret::{self, HIDDEN, Secrecy};
use crate::catalog::value::{Setting, Value};
use crate::profile::host::Host;
use crate::syntax::yaml::Tree;

/// Says whether a setting, or any part of it, was read from a secret file.
fn is_from_secret_file(setting: &Setting) -> bool {
    let mut parts = setting.items().iter().chain(setting.map().values());
    let source = setting.span().map(|span| &span.source);
    source.is_some_and(|source| source.secrecy == Secrecy::Secret) || parts.any(is_from_secret_file)
}

/// Gives `text`, which spells the setting of this name, as far as it may be shown.
pub fn shown<'a>(name: &str, setting: &Setting, text: &'a str) -> Cow<'a, str> {
    if is_from_secret_file(setting) {
        HIDDEN.into()
    } else {
        secret::shown(name, text)
    }
}

/// Says whether a setting may be neither printed nor copied.
pub fn is_secret(name: &str, setting: &Setting) -> bool {
    if setting.is_empty() {
        return false;
    }
    let holds_one = match &setting.value {
        Value::Text(text) => secret::is_in_value(name, text),
        Value::List(_) | Value::Map(_) => {
            thread_local! {
              // Most hosts have the same lists and maps, and searching one takes long.
              static SEARCHED: Recent<String, bool> = const { Recent::new() };
            }
            let text = setting.to_string();
            let both = [name, "\0", &text].concat();
            let search = || secret::is_in_value(name, &text);
            SEARCHED.with(|recent| recent.get_or(&both, both.len(), search))
        }
        Value::Int(_) | Value::Float(_) => secret::is_secret_name(name),
        Value::Null | Value::Bool(_) => false,
    };
    holds_one || is_from_secret_file(setting)
}

pub fn of_config(intent: &Intent) -> Secrecy {
    // nodepack's own defaults hold none.
    let mut stated = intent
        .fields()
        .filter(|(_, setting)| setting.span().is_some());
    Secrecy::of_values(stated.any(|(name, setting)| is_secret(name, setting)))
}

pub fn of_flags(intent: &Intent) -> Secrecy {
    let mut args = intent.args.iter();
    Secrecy::of_values(args.any(|arg| secret::is_in_value(&arg.name, &arg.value)))
}

/// Looks at the variables and directives that a profile adds to the service.
pub fn of_additions(host: &Host) -> Secrecy {
    let mut variables = host.unit.environment.items().iter();
    let in_variables =
        variables.any(|variable| secret::is_in_value(&variable.name, &variable.value));
    let in_directives = unit::directives(host)
        .iter()
        .any(|directive| secret::is_in_value(&directive.name, &directive.value));
    Secrecy::of_values(in_variables || in_directives)
}

/// Marks as secret every value below a key in `parents`, at any depth, unless `is_harmless` takes
/// its own key and text. A misspelt key thus hides its value too.
pub fn conceal_below(root: &Tree, parents: &[&str], is_harmless: impl Fn(&str, &str) -> bool) {
    struct Pending<'a> {
        tree: &'a Tree,
        key: &'a str,
        is_below: bool,
    }
    let mut secrets = Vec::new();
    let mut pending = vec![Pending {
        tree: root,
        key: "",
        is_below: false,
    }];
    while let Some(Pending {
        tree,
        key,
        is_below,
    }) = pending.pop()
    {
        if let Some(text) = tree.text() {
            if is_below && !is_harmless(key, text) {
                secrets.push(tree.span.range());
            }
        } else if tree.is_map() {
            pending.extend(tree.entries().iter().map(|entry| Pending {
                tree: &entry.value,
                key: &entry.key,
                is_below: is_below || parents.contains(&&*entry.key),
            }));
        } else {
            pending.extend(tree.items().iter().map(|tree| Pending {
                tree,
                key,
                is_below,
            }));
        }
    }
    root.span.source.conceal(secrets);
}
