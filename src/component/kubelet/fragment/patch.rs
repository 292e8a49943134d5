//! Patches: kubeadm's files, and JSON patches of any document.

use std::sync::Arc;

use super::collect::Collector;
use super::node::Node;
use super::{IGNORED_BY_TOOL, Layer, REFUSED_BY_TOOL, embedded};
use crate::base::source::{Source, Span};
use crate::catalog::FIELDS;
use crate::diagnostic::quoted;
use crate::syntax::systemd::UNKNOWN;
use crate::syntax::yaml::{self, Entry, Tree, Value, read};

const TARGET: &str = "kubeletconfiguration";

/// Says whether a file's name makes it a kubeadm patch of the kubelet's config.
pub fn is_for_the_kubelet(file_name: &str) -> bool {
    file_name.starts_with(TARGET)
}

/// Says whether a file is called a patch, and holds fields of the kubelet with no type above them.
pub fn is_under_another_name(source: &Arc<Source>) -> bool {
    let mut file_and_folder = source.name.rsplit('/').take(2);
    if !file_and_folder.any(|name| name.to_lowercase().contains("patch")) {
        return false;
    }
    let Ok(root) = read::first(source) else {
        return false;
    };
    as_documents(&root).iter().any(|document| {
        let mut keys = document.entries().iter().map(|entry| &*entry.key);
        let has_type = document.get("apiVersion").is_some() || document.get("kind").is_some();
        !has_type && keys.any(|key| FIELDS.named(key).next().is_some())
    })
}

/// Says whether kubeadm reads a patch of this name.
pub fn has_known_ending(file_name: &str) -> bool {
    file_name.ends_with(".yaml") || file_name.ends_with(".json") || file_name.ends_with(UNKNOWN)
}

/// Gives what each operation of a JSON patch sets, as a document. Anything else is one document.
pub fn as_documents(root: &Tree) -> Vec<Tree> {
    if !is_json_patch(root) {
        return vec![root.clone()];
    }
    let document = |operation: &Tree| set_by(operation, operation.get("value")?);
    root.items().iter().filter_map(document).collect()
}

fn is_json_patch(root: &Tree) -> bool {
    matches!(&root.value, Value::List(items) if items.iter().all(|item| item.get("op").is_some()))
}

/// Gives the smallest document that has `value` at an operation's path (RFC 6902).
fn set_by(operation: &Tree, value: &Tree) -> Option<Tree> {
    if !matches!(operation.text_at("op")?, "add" | "replace") {
        return None;
    }
    let path = operation.get("path")?;
    let is_index = |step: &str| step == "-" || step.parse::<usize>().is_ok();
    let steps: Vec<&str> = path.text()?.split('/').skip(1).collect();
    // One member of a list's item says too little of that item.
    if steps.iter().rev().skip(1).any(|step| is_index(step)) {
        return None;
    }
    let mut tree = value.clone();
    for step in steps.into_iter().rev() {
        let span = path.span.narrow(step);
        let value = if is_index(step) {
            Value::List([tree].into())
        } else {
            let key = step.replace("~1", "/").replace("~0", "~").into();
            Value::Map(
                [Entry {
                    key,
                    key_span: span.clone(),
                    value: tree,
                }]
                .into(),
            )
        };
        tree = Tree { value, span };
    }
    Some(tree)
}

impl Collector {
    /// Reads a patch of the kubelet's config, whose name stands at `place`.
    /// Mirrors `parseFilename` in `cmd/kubeadm/app/util/patches/patches.go`.
    pub fn kubeadm_patch(&mut self, name: &str, text: &Arc<Source>, place: &Span, node: &mut Node) {
        let stem = name.split('.').next().unwrap_or_default();
        let kind = stem.split_once('+').map_or("strategic", |(_, kind)| kind);
        if !["strategic", "merge", "json"]
            .iter()
            .any(|known| kind.starts_with(known))
        {
            let message = format!(
                "kubeadm knows no patch type {}, which follows the `+` in {name}",
                quoted(kind)
            );
            let help = "name the type `strategic`, `merge` or `json`";
            self.findings
                .push(REFUSED_BY_TOOL.at(place, message).with_help(help));
            return;
        }
        if !has_known_ending(name) {
            let message = format!(
                "kubeadm ignores the patch {name}, whose name ends in neither `.yaml` nor `.json`"
            );
            self.findings.push(IGNORED_BY_TOOL.at(place, message));
        }
        let stream = read::stream(text);
        self.report_faults(&stream);
        let wants_operations = kind.starts_with("json");
        for root in stream.documents.iter().map(|document| &document.root) {
            if root.is_null() {
                continue;
            }
            if root.text().is_none() && is_json_patch(root) != wants_operations {
                let shape = if wants_operations {
                    "a list of operations"
                } else {
                    "a map of the kubelet's fields"
                };
                let message =
                    format!("kubeadm cannot apply {name}: a patch of type `{kind}` is {shape}");
                let help = "put `+json` in the name of a list of operations, and in no other";
                self.findings
                    .push(REFUSED_BY_TOOL.at(&root.span, message).with_help(help));
                continue;
            }
            for fields in as_documents(root) {
                self.layer(
                    name,
                    Layer {
                        tool: "kubeadm",
                        fields,
                    },
                    node,
                );
            }
        }
    }

    /// Reads a patch that kubeadm would pass over because of its name, and says so.
    pub fn misnamed_patch(&mut self, text: &Arc<Source>, node: &mut Node) {
        let message = format!(
            "{} is judged as a patch of the kubelet's config, but kubeadm applies only those whose names start with `{TARGET}`",
            text.name
        );
        self.findings
            .push(IGNORED_BY_TOOL.at(&text.span(0..0), message));
        let stream = read::stream(text);
        self.report_faults(&stream);
        let roots = stream.documents.iter().map(|document| &document.root);
        for fields in roots.filter(|root| !root.is_null()).flat_map(as_documents) {
            let tool = "kubeadm";
            self.layer(&text.name, Layer { tool, fields }, node);
        }
    }

    /// Reads one definition of a ClusterClass's patch, as a template of the kind that it selects.
    pub fn class_patch(&mut self, definition: &Tree, node: &mut Node) {
        let Some(selector) = definition.get("selector") else {
            return;
        };
        let mut patched = Node::new(
            node.tool,
            selector.text_at("kind").unwrap_or_default(),
            &selector.span,
        );
        for operation in definition
            .get("jsonPatches")
            .into_iter()
            .flat_map(Tree::items)
        {
            let template = operation.get("valueFrom.template");
            let rendered =
                template.and_then(|template| read::first(&embedded::string(template)).ok());
            let is_for_the_kubelet = operation
                .text_at("path")
                .is_some_and(|path| path.contains("kubelet"));
            let value = match (operation.get("value"), rendered, operation.get("valueFrom")) {
                (Some(value), _, _) => value.clone(),
                (None, Some(value), _) if !value.is_null() => value,
                (None, _, Some(from)) if is_for_the_kubelet => Tree {
                    value: Value::Scalar {
                        text: UNKNOWN.to_string().into(),
                        plain: false,
                    },
                    span: from
                        .entries()
                        .first()
                        .map_or(&from.span, |entry| &entry.value.span)
                        .clone(),
                },
                _ => continue,
            };
            if let Some(root) = set_by(operation, &value) {
                self.document(&yaml::merge(selector, &root), &mut patched);
            }
        }
        node.children.push(patched);
    }
}
