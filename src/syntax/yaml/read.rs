//! Text to documents, with their duplicate keys and their first fault.

use std::sync::Arc;

use super::reader::{Dialect, read};
use super::{Tree, Value, by_entry};
use crate::base::source::{Source, Span};
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    YAML_SYNTAX = "yaml-syntax", Blocking,
        "The file is not valid YAML, so nothing in it can be read.",
        "correct the YAML; indent with spaces, and quote values that hold `: `, ` #` or a leading symbol", [Loss];
    INPUT_LIMIT = "input-limit", Blocking,
        "The input is past one of nodepack's limits on size, nesting or expansion.",
        "split or simplify the input", [Loss];
    DUPLICATE_KEY = "duplicate-key", Ignored,
        "Of two equal keys the last wins whole; maps under them are not merged. In a drop-in of `--config-dir`, the kubelet exits on them.",
        "keep one of the two keys, with everything that is meant", [Loss];
}

/// One document of a file.
pub struct Document {
    pub root: Tree,
    pub duplicates: Vec<Duplicate>,
}

/// A key that stands twice in one map.
#[derive(Clone)]
pub struct Duplicate {
    pub path: Vec<Arc<str>>,
    pub lost: Span,
    pub kept: Span,
}

impl Duplicate {
    pub fn finding(&self) -> Finding {
        let message = format!(
            "{} is given twice, and the one on line {} is ignored",
            quoted(&self.path.join(".")),
            self.lost.line()
        );
        DUPLICATE_KEY
            .at(&self.kept, message)
            .also(Some(&self.lost), "ignored")
    }
}

/// The documents before the first fault, and that fault.
pub struct Stream {
    pub documents: Vec<Document>,
    pub fault: Option<Finding>,
}

/// Reads every document, by the rules of YAML.
pub fn stream(source: &Arc<Source>) -> Stream {
    read(source, Dialect::Standard)
}

/// Reads every document, and keeps the tags that profiles have.
pub fn stream_as_profile(source: &Arc<Source>) -> Stream {
    read(source, Dialect::Profile)
}

/// Reads every document, with merge keys as the kubelet's parser takes them.
pub fn stream_as_kubelet(source: &Arc<Source>) -> Stream {
    match by_entry::read(source) {
        Some(root) => Stream {
            documents: vec![Document {
                root,
                duplicates: Vec::new(),
            }],
            fault: None,
        },
        None => read(source, Dialect::Kubelet),
    }
}

/// Reads the first document, which is null if there is none. A fault anywhere in the file is an error.
pub fn first(source: &Arc<Source>) -> Result<Tree, Box<Finding>> {
    first_of(stream(source), source)
}

/// As [`first`], with the tags that profiles have.
pub fn first_as_profile(source: &Arc<Source>) -> Result<Tree, Box<Finding>> {
    first_of(stream_as_profile(source), source)
}

fn first_of(
    Stream { documents, fault }: Stream,
    source: &Arc<Source>,
) -> Result<Tree, Box<Finding>> {
    match (documents.into_iter().next(), fault) {
        (_, Some(fault)) => Err(Box::new(fault)),
        (Some(document), None) => Ok(document.root),
        (None, None) => Ok(Tree {
            value: Value::Null,
            span: source.whole(),
        }),
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;
    use crate::syntax::yaml::scalar::to_json;

    pub fn tree(text: &str) -> Tree {
        first(&Source::new("test.yaml", text)).unwrap()
    }

    fn fault(text: &str) -> Finding {
        *first(&Source::new("test.yaml", text)).unwrap_err()
    }

    #[test]
    fn own_keys_beat_merged_ones_and_earlier_maps_beat_later() {
        let node = tree("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}");
        assert_eq!(
            to_json(node.get("c").unwrap()),
            json!({"x": 3, "y": 1, "z": 2})
        );
    }

    #[test]
    fn the_last_duplicate_wins_and_both_are_placed() {
        let document = stream(&Source::new("a", "m:\n  k: 1\n  k: 2\n"))
            .documents
            .remove(0);
        assert_eq!(document.root.text_at("m.k"), Some("2"));
        assert_eq!(
            document.duplicates[0].finding().message,
            "`m.k` is given twice, and the one on line 2 is ignored"
        );
    }

    #[test]
    fn a_tab_is_named_with_its_line() {
        assert!(fault("a:\n\tb: 1\n").message.contains("line 2: a tab"));
    }

    #[test]
    fn runaway_documents_are_refused() {
        let mut bomb = String::from("a0: &a0 [x, x, x, x, x, x, x, x, x]\n");
        let mut tower = String::from("a0: &a0 [x]\n");
        for level in 1..100 {
            let below = format!("*a{}, ", level - 1);
            bomb += &format!("a{level}: &a{level} [{}]\n", below.repeat(9));
            tower += &format!("a{level}: &a{level} [{below}]\n");
        }
        for text in [bomb, tower, "[".repeat(100_000), "- ".repeat(100_000)] {
            assert_eq!(fault(&text).rule.name, "input-limit");
        }
        assert_eq!(fault("&a [*a]").rule.name, "yaml-syntax");
    }
}
