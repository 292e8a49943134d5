//! A YAML or JSON file by its values, whatever their layout.

use std::collections::BTreeMap;

use crate::base::recent::Recent;
use crate::base::source::Source;
use crate::base::{limits, secret};
use crate::catalog::value::{Origin, Setting};
use crate::syntax::yaml::scalar::{self, Resolved};
use crate::syntax::yaml::{self, Tree, Value};
use crate::tree::content::Content;

/// Each value that is no map, under the path that leads to it.
pub type Leaves = BTreeMap<String, String>;

/// Gives the leaves of a file, if it is YAML or JSON with a map at its top.
pub fn leaves(path: &str, text: &str) -> Option<Leaves> {
    // Much plain text is valid YAML by chance, so there must be some sign that it is meant.
    let endings = [".yaml", ".yml", ".json", ".conflist"];
    let is_data = endings.iter().any(|ending| path.ends_with(ending))
        || text.contains("apiVersion")
        || text.starts_with('{');
    if !is_data {
        return None;
    }
    thread_local! {
        // Most hosts have the same kubeconfig.
        static PARSED: Recent<String, Option<Leaves>> = const { Recent::new() };
    }
    PARSED.with(|recent| recent.get_or(text, text.len(), || leaves_of_text(text)))
}

fn leaves_of_text(text: &str) -> Option<Leaves> {
    let stream = yaml::read::stream(&Source::new("", text));
    let roots: Vec<&Tree> = stream
        .documents
        .iter()
        .map(|document| &document.root)
        .collect();
    let is_fit = |root: &&Tree| root.is_map() && root.weight() <= limits::HOST_WEIGHT;
    if stream.fault.is_some() || !roots.iter().all(is_fit) {
        return None;
    }
    let mut leaves = Leaves::new();
    for (position, root) in roots.iter().enumerate() {
        let kind = root.text_at("kind").unwrap_or_default();
        let of_that_kind = roots
            .iter()
            .filter(|other| other.text_at("kind") == Some(kind));
        let prefix = if roots.len() == 1 {
            String::new()
        } else if of_that_kind.count() == 1 {
            kind.to_owned()
        } else {
            format!("document {}", position + 1)
        };
        flatten(root, prefix, &mut leaves);
    }
    Some(leaves)
}

pub fn short_digest(content: &Content) -> String {
    format!("sha256:{}", &hex::encode(content.sha256())[..12])
}

fn flatten(tree: &Tree, path: String, leaves: &mut Leaves) {
    match &tree.value {
        Value::Map(entries) if !entries.is_empty() => {
            // As in a pod's `env`, where the name beside a value says whether it is a secret.
            let is_telling =
                |name: &&str| secret::is_secret_name(name) || secret::is_proxy_name(name);
            let telling_name = tree.text_at("name").filter(is_telling);
            for entry in entries.iter() {
                let dot = if path.is_empty() { "" } else { "." };
                let mut below = format!("{path}{dot}{}", entry.key);
                if let Some(name) = telling_name
                    && &*entry.key == "value"
                {
                    below += &format!(" of {name}");
                }
                flatten(&entry.value, below, leaves);
            }
        }
        Value::List(items) if items.iter().any(Tree::is_map) => {
            for (position, item) in items.iter().enumerate() {
                flatten(item, format!("{path}[{position}]"), leaves);
            }
        }
        // A certificate is public, but says more by its digest than by its base64.
        Value::Scalar { text, .. } if path.ends_with("-data") && !secret::is_secret_name(&path) => {
            leaves.insert(path, short_digest(&Content::own(text.as_bytes())));
        }
        _ => {
            leaves.insert(path, spell(tree));
        }
    }
}

/// Spells a value, with quotes only where they change its type.
fn spell(tree: &Tree) -> String {
    let json = scalar::to_json(tree);
    let looks_like_no_text = |text: &str| scalar::resolve(text, true) != Resolved::Text;
    if json.is_array() || (json.is_string() && tree.text().is_some_and(looks_like_no_text)) {
        json.to_string()
    } else {
        Setting::from_json(&json, &Origin::Nodepack).to_string()
    }
}
