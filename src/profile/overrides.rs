//! The command line's layer: `--set` and `--kubernetes-version`.

use std::sync::Arc;

use anyhow::{anyhow, bail};

use super::conceal;
use super::key_path::{self, KeyPath};
use crate::base::source::Source;
use crate::diagnostic::quoted;
use crate::syntax::yaml::{self, Entry, Tree, Value};

pub fn version(option: &str, version: &str) -> Tree {
    of_option(option, "version", version)
}

/// Gives the layer for an option that sets containerd's version.
pub fn containerd_version(option: &str, version: &str) -> Tree {
    of_option(option, "containerd.version", version)
}

fn of_option(option: &str, path: &str, version: &str) -> Tree {
    let span = Source::new(option, version).whole();
    nest(
        path.split('.'),
        Tree {
            value: Value::Scalar {
                text: version.into(),
                plain: false,
            },
            span,
        },
    )
}

/// `KEY=VALUE`, with YAML for the value.
pub fn assignment(text: &str) -> anyhow::Result<Tree> {
    let (keys, rest) = key_path::split(text);
    let name = quoted(&text[..text.len() - rest.len()]);
    let Some(value) = rest.strip_prefix('=') else {
        bail!("--set {name} is not KEY=VALUE")
    };
    let Some(path) = KeyPath::of(&keys) else {
        bail!("--set {name} is not a path of keys joined by dots")
    };
    let source = Source::new(format!("--set {}", &text[..text.len() - rest.len()]), value);
    let node = match yaml::read::first_as_profile(&source) {
        // `KEY=` is more likely empty text than a wish to remove the key.
        Ok(node) if value.is_empty() => Tree {
            value: Value::Scalar {
                text: "".into(),
                plain: false,
            },
            ..node
        },
        Ok(node) => node,
        Err(fault) => {
            return Err(anyhow!(
                "the value of --set {name} is not YAML: {}",
                fault.message
            ));
        }
    };
    let layer = nest(path.as_written(), node);
    source.conceal(conceal::secrets_in(&layer));
    Ok(layer)
}

/// Puts a value under the keys that lead to it.
pub fn nest<'a>(keys: impl DoubleEndedIterator<Item = &'a str>, value: Tree) -> Tree {
    keys.rev().fold(value, |value, key| {
        let span = value.span.clone();
        let entry = Entry {
            key: key.into(),
            key_span: span.clone(),
            value,
        };
        let value = Value::Map(Arc::new([entry]));
        Tree { value, span }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::syntax::yaml::scalar::to_json;

    #[test]
    fn a_key_may_hold_dots_with_or_without_its_quotes() {
        for text in [
            "kubelet.evictionHard.\"memory.available\"=200Mi",
            "kubelet.evictionHard.memory.available=200Mi",
        ] {
            assert_eq!(
                to_json(&assignment(text).unwrap()),
                json!({"kubelet": {"evictionHard": {"memory.available": "200Mi"}}})
            );
        }
    }

    #[test]
    fn refuses_what_is_no_assignment() {
        for text in ["a", "=1", "a..b=1", "a=[", "\"a=1"] {
            assert!(assignment(text).is_err(), "{text}");
        }
    }
}
