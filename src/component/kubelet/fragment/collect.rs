//! The walk through a file, as the table of places leads it.

use std::ops::Range;
use std::sync::Arc;

use super::node::{Document, Node};
use super::places::{self, Holds, Place};
use super::unknown::with_unknown_expressions;
use super::versions::{self, Name};
use super::{
    Layer, REFUSED_BY_TOOL, SETTINGS_NOT_READ, embedded, flags, patch, placeholder, slips, text,
};
use crate::base::source::{Source, Span};
use crate::component::kubelet::KIND;
use crate::component::kubelet::decode::WRONG_TYPE;
use crate::diagnostic::{Finding, quoted};
use crate::syntax::systemd::UNKNOWN;
use crate::syntax::yaml::Tree;
use crate::syntax::yaml::read::{self, Stream};

#[derive(Default)]
pub struct Collector {
    pub findings: Vec<Finding>,
    /// The places of base64 and the like, which may hide secrets and so are never shown.
    pub encoded: Vec<Range<usize>>,
    /// How many texts enclose the one at hand.
    pub depth: usize,
    /// How much text has been taken out of other texts.
    pub unpacked_bytes: usize,
    /// Whether lines of the file come and go with a template's variables.
    is_template: bool,
}

impl Collector {
    /// Reads a file that was given. `None` if it is no other tool's.
    pub fn whole_file(&mut self, source: &Arc<Source>) -> Option<Vec<Document>> {
        let file_name = source.name.rsplit('/').next().unwrap_or_default();
        // A whole config may have such a name too, with an ending that kubeadm would not read.
        let is_patch = patch::is_for_the_kubelet(file_name)
            && (patch::has_known_ending(file_name) || !source.text.contains(KIND));
        let is_misnamed_patch = !is_patch && patch::is_under_another_name(source);
        let is_patch = is_patch || is_misnamed_patch;
        let is_user_data = text::is_mime(&source.text) || source.text.starts_with("#!");
        if !is_patch && !is_user_data && !places::may_be_in(&source.text) {
            return None;
        }
        self.is_template = placeholder::has_template_lines(&source.text);
        let masked = placeholder::mask(source);
        if !is_patch && !is_user_data {
            return self.documents(source, &masked);
        }
        let (tool, kind) = if is_patch {
            ("kubeadm", "patch")
        } else {
            ("cloud-init", "user-data")
        };
        let mut node = Node::new(tool, kind, &source.span(0..0));
        if is_misnamed_patch {
            self.misnamed_patch(&masked, &mut node);
        } else if is_patch {
            self.kubeadm_patch(file_name, &masked, &source.span(0..0), &mut node);
        } else {
            self.text(&masked, &mut node);
        }
        // A script that sets nothing may be a node's own wrapper of the kubelet.
        if source.text.starts_with("#!") && node.is_empty() {
            return None;
        }
        Some(vec![Document {
            name: Name::any(kind),
            node,
        }])
    }

    fn documents(&mut self, source: &Source, masked: &Arc<Source>) -> Option<Vec<Document>> {
        let stream = read::stream(masked);
        let listed = stream
            .documents
            .iter()
            .flat_map(|document| listed(&document.root));
        let roots: Vec<Vec<Tree>> = listed.map(patch::as_documents).collect();
        let mut known = roots.iter().flatten().filter_map(places::recognise);
        let is_claimed = known.any(|place| place.tool.is_some());
        let is_broken = stream.fault.is_some() && places::are_named_in(&source.text);
        if !is_claimed && !is_broken {
            return None;
        }
        self.report_faults(&stream);
        let mut documents = Vec::new();
        let mut others = Vec::new();
        for parts in &roots {
            let first = parts
                .iter()
                .find_map(|root| Some((root, places::recognise(root)?)));
            let Some((root, place)) = first else {
                others.extend(parts.first());
                continue;
            };
            let name = Name::of(root, place);
            let span = root.get("kind").map_or(&root.span, |kind| &kind.span);
            let mut node = Node::new(place.tool.unwrap_or("kubeadm"), name.to_string(), span);
            for part in parts {
                self.document(part, &mut node);
            }
            documents.push(Document { name, node });
        }
        self.report_others(&others);
        self.findings.extend(slips::rivals(&roots.concat()));
        Some(documents)
    }

    /// Names, in one finding, the documents of a file that the table does not know.
    fn report_others(&mut self, others: &[&Tree]) {
        let Some(first) = others.first() else { return };
        let mut kinds: Vec<String> = others
            .iter()
            .map(|root| root.text_at("kind").map_or("no kind".into(), quoted))
            .collect();
        kinds.sort();
        kinds.dedup();
        let span = first.get("kind").map_or(&first.span, |kind| &kind.span);
        let message = format!(
            "documents of other kinds are not read: {}",
            kinds.join(", ")
        );
        let help = "waive this rule if they hold no kubelet settings";
        self.findings
            .push(SETTINGS_NOT_READ.at(span, message).with_help(help));
    }

    /// Reports what keeps a text from being read as it was meant.
    pub fn report_faults(&mut self, stream: &Stream) {
        if !self.is_template {
            let duplicates = stream
                .documents
                .iter()
                .flat_map(|document| &document.duplicates);
            let certain = duplicates.filter(|duplicate| !duplicate.path.concat().contains(UNKNOWN));
            self.findings.extend(certain.map(read::Duplicate::finding));
            self.findings.extend(stream.fault.clone());
        } else if let Some(fault) = &stream.fault {
            let message =
                "this template is not YAML until it is rendered, so the document is not read";
            let finding = SETTINGS_NOT_READ.finding(message).at(fault.span.as_ref());
            self.findings
                .push(finding.with_help("render it, and give the result on standard input"));
        }
    }

    /// Adds what a document gives to `node`, and says whether the table knows the document.
    pub fn document(&mut self, root: &Tree, node: &mut Node) -> bool {
        let Some(place) = places::recognise(root) else {
            return false;
        };
        self.part(place.document, root, root.text_at("apiVersion"), node);
        true
    }

    fn part(&mut self, name: &str, root: &Tree, api_version: Option<&str>, node: &mut Node) {
        for place in places::of(name) {
            self.findings.extend(slips::beside(place, root));
            for (position, value) in place.select(root).into_iter().enumerate() {
                if place.holds == Holds::Nodes {
                    let mut child =
                        Node::new(node.tool, label(place, value, position), &value.span);
                    self.part(place.detail, value, api_version, &mut child);
                    node.children.push(child);
                } else {
                    self.place(place, value, api_version, node);
                }
            }
        }
    }

    fn place(&mut self, place: &Place, value: &Tree, api_version: Option<&str>, node: &mut Node) {
        let tool = place.tool.unwrap_or(node.tool);
        match place.holds {
            Holds::Nothing | Holds::Mark | Holds::Nodes | Holds::Rival => {}
            Holds::Part if is_unknown(value) => self
                .findings
                .push(placeholder::finding(&value.span, place.key())),
            Holds::Part => self.part(place.detail, value, api_version, node),
            Holds::Version | Holds::Image | Holds::AmiName => {
                node.versions.extend(versions::stated(place.holds, value))
            }
            Holds::RancherRelease => {
                node.versions.extend(versions::stated(place.holds, value));
                node.references.push(Name::any(place.detail));
            }
            Holds::Reference => node
                .references
                .extend(Name::referred_to(value, place.detail)),
            Holds::Config | Holds::ConfigWithExpressions => {
                if self.holds_settings(place.key(), value) {
                    let is_computed = place.holds == Holds::ConfigWithExpressions;
                    let fields = if is_computed {
                        with_unknown_expressions(value)
                    } else {
                        value.clone()
                    };
                    self.layer(place.key(), Layer { tool, fields }, node);
                }
            }
            Holds::KubeadmArgs
            | Holds::FlagMap
            | Holds::FlagList
            | Holds::FlagValues
            | Holds::CommandLine => {
                if self.holds_settings(place.key(), value) {
                    let words = flags::words(place, value, api_version, &mut self.findings);
                    if place.holds == Holds::KubeadmArgs {
                        let mut paths = words
                            .iter()
                            .filter_map(|word| word.value.strip_prefix("--config="));
                        node.config_path = paths.next_back().map(str::to_owned);
                    }
                    node.add_words(tool, words);
                }
            }
            Holds::File => self.listed_file(value, node),
            Holds::Script if value.text().is_some() => self.script(&embedded::string(value), node),
            Holds::Script => {}
            Holds::Text if is_unknown(value) => self
                .findings
                .push(placeholder::finding(&value.span, place.key())),
            Holds::Text if value.text().is_some() => self.text(&embedded::string(value), node),
            Holds::Text => {
                for root in patch::as_documents(value) {
                    self.document(&root, node);
                }
            }
            Holds::ClassPatch => self.class_patch(value, node),
            Holds::Refused => {
                let message = format!("{tool} does not take {} in {}", place.key(), place.detail);
                self.findings.push(REFUSED_BY_TOOL.at(&value.span, message));
            }
            Holds::Unread => self.not_read(&value.span, place.detail),
        }
    }

    /// Says whether a place has settings to read, and reports those that a template leaves open.
    fn holds_settings(&mut self, name: &str, value: &Tree) -> bool {
        if is_unknown(value) {
            self.findings.push(placeholder::finding(&value.span, name));
            return false;
        }
        if self.is_template && value.text().is_none() {
            let line = placeholder::template_line_below(&value.span);
            self.findings
                .extend(line.map(|line| placeholder::finding(&line, "the text around this line")));
        }
        !value.is_null()
    }

    /// Adds fields to a node's config. `name` is what a message calls them.
    pub fn layer(&mut self, name: &str, layer: Layer, node: &mut Node) {
        let fields = &layer.fields;
        if fields.is_map() {
            node.layers.push(layer);
        } else if is_unknown(fields) {
            self.findings.push(placeholder::finding(&fields.span, name));
        } else if !fields.is_null() {
            let found = if fields.text().is_some() {
                "a string"
            } else {
                "a list"
            };
            let message = format!("{name} is {found}, but must be a map of the kubelet's fields");
            self.findings.push(WRONG_TYPE.at(&fields.span, message));
        }
    }

    pub fn not_read(&mut self, span: &Span, what: &str) {
        self.findings
            .push(SETTINGS_NOT_READ.at(span, format!("nodepack does not read {what}")));
    }
}

/// Says whether a placeholder stands for the whole value.
pub fn is_unknown(value: &Tree) -> bool {
    value
        .text()
        .is_some_and(|text| text.trim().chars().eq([UNKNOWN]))
}

/// Gives the items of a `List`, or else the document itself.
fn listed(root: &Tree) -> &[Tree] {
    match (root.text_at("kind"), root.get("items")) {
        (Some(kind), Some(items)) if kind.ends_with("List") => items.items(),
        _ if root.is_null() => &[],
        _ => std::slice::from_ref(root),
    }
}

/// Names a kind of node by its own name, or else by its place.
fn label(place: &Place, value: &Tree, position: usize) -> String {
    let own = ["name", "metadata.name", "hostname", "kind"]
        .into_iter()
        .find_map(|key| versions::written(value.get(key)?));
    match (own, position) {
        (Some(name), _) => name,
        (None, 0) => place.key().to_owned(),
        (None, _) => format!("{}-{}", place.key(), position + 1),
    }
}
