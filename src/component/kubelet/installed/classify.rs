//! Tells a node's files apart by their content.

use std::sync::Arc;

use super::CONFIG_NOT_READ;
use super::foreign;
use crate::base::recent::Recent;
use crate::base::source::Source;
use crate::component::kubelet::KIND;
use crate::component::kubelet::credential_providers::ProviderFile;
use crate::component::kubelet::kubeconfig::Kubeconfig;
use crate::diagnostic::Finding;
use crate::profile::{file, keys};
use crate::syntax::systemd::{directives, env_file};
use crate::syntax::yaml::read::{self, Document, Duplicate, Stream};
use crate::syntax::yaml::{Tree, Value, go_dialect};

/// How a kubelet configuration was wrapped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    File,
    Configz,
    /// In a kubeadm file or a ConfigMap.
    Embedded,
}

#[derive(Clone)]
pub struct ConfigFile {
    pub root: Tree,
    pub form: Form,
    /// Keys that stand twice and are still to be reported, since a drop-in may have none.
    pub duplicates: Vec<Duplicate>,
}

#[derive(Default)]
pub struct YamlContent {
    pub configs: Vec<ConfigFile>,
    pub kubeconfig: Option<Kubeconfig>,
    pub providers: Option<ProviderFile>,
}

pub enum Syntax {
    Unit,
    Environment,
    Yaml,
}

pub fn syntax(source: &Source) -> Syntax {
    let mut lines = source
        .text
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    let is_header = |line: &str| {
        line.strip_prefix('[')
            .and_then(|rest| rest.split(']').next())
            .is_some_and(|name| directives::SECTIONS.contains(&name) || name == "Slice")
    };
    let has_ending = |endings: &[&str]| endings.iter().any(|ending| source.has_ending(ending));
    let Some(first) = lines.next() else {
        return if has_ending(&[".yaml", ".yml", ".json", ".conf"]) {
            Syntax::Yaml
        } else {
            Syntax::Environment
        };
    };
    let name = first
        .strip_prefix("export ")
        .unwrap_or(first)
        .split_once('=')
        .map(|(name, _)| name.trim());
    match name.filter(|name| env_file::is_name(name)) {
        _ if is_header(first) || has_ending(&[".service"]) => Syntax::Unit,
        Some(name) if directives::exists("Service", name) || directives::exists("Unit", name) => {
            Syntax::Unit
        }
        Some(_) => Syntax::Environment,
        None if has_ending(&[".env"]) => Syntax::Environment,
        None if !first.contains(':') && lines.any(is_header) => Syntax::Unit,
        None => Syntax::Yaml,
    }
}

/// Says whether a file looks like one of a node's, and not like a profile or anything else.
pub fn is_of_a_node(source: &Source) -> bool {
    if source.text.trim().is_empty() {
        return false;
    }
    match syntax(source) {
        Syntax::Unit => true,
        Syntax::Environment => source.text.contains("KUBELET"),
        Syntax::Yaml => {
            let marks = [
                KIND,
                "kubeletconfig",
                "kubelet.config.k8s.io/",
                "kubeadm.k8s.io/",
            ];
            let is_marked = marks.iter().any(|mark| source.text.contains(mark));
            is_marked
                && !file::guess_keys(source.text.as_bytes())
                    .iter()
                    .any(|key| keys::lists_hosts(key))
        }
    }
}

pub fn yaml_content(source: &Arc<Source>, findings: &mut Vec<Finding>) -> YamlContent {
    let stream = read::stream_as_kubelet(source);
    let is_wrapper = |document: &Document| {
        let is_kubeadm = document
            .root
            .text_at("apiVersion")
            .is_some_and(|api| api.starts_with("kubeadm.k8s.io/") || api.starts_with("kubeproxy."));
        is_kubeadm || matches!(document.root.text_at("kind"), Some("ConfigMap" | "List"))
    };
    let mut content = YamlContent::default();
    if stream.documents.iter().any(is_wrapper) {
        for document in &stream.documents {
            findings.extend(document.duplicates.iter().map(Duplicate::finding));
            unwrap(&document.root, &mut content, findings);
        }
        if content.configs.is_empty() && stream.fault.is_none() {
            let finding = CONFIG_NOT_READ.at(
                &source.span(0..0),
                format!("{} holds no document of kind {KIND}", source.name),
            );
            findings.push(
                finding
                    .with_help("give the file that holds the kubelet's configuration".to_owned()),
            );
        }
        findings.extend(stream.fault);
        return content;
    }
    let roots = stream.documents.iter().map(|document| &document.root);
    let roots: Vec<&Tree> = roots.filter(|root| !root.is_null()).collect();
    if let Some(finding) = foreign::by_content(&roots) {
        findings.push(finding);
        return content;
    }
    let Some(Document { root, duplicates }) = first_document(source, stream, findings) else {
        return content;
    };
    let is_kubeconfig = root
        .text_at("kind")
        .map_or(root.get("clusters").is_some(), |kind| kind == "Config");
    match root.get("kubeletconfig") {
        Some(reported) => content.configs.push(ConfigFile {
            root: reported.clone(),
            form: Form::Configz,
            duplicates,
        }),
        None if is_kubeconfig => {
            findings.extend(duplicates.iter().map(Duplicate::finding));
            content.kubeconfig = Some(Kubeconfig::new(root));
        }
        None if ProviderFile::is_meant(&root) => {
            findings.extend(go_dialect::fault(source));
            content.providers = Some(ProviderFile::new(Document { root, duplicates }));
        }
        None => content.configs.push(plain_file(root, duplicates, findings)),
    }
    content
}

/// A file that the kubelet is told is its configuration, whatever it holds.
pub fn config_file(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Option<ConfigFile> {
    first_document(source, read::stream_as_kubelet(source), findings)
        .map(|first| plain_file(first.root, first.duplicates, findings))
}

/// Reads a file that the kubelet is told holds credential providers.
pub fn provider_file(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Option<ProviderFile> {
    #[derive(Clone)]
    struct Parsed {
        file: Option<ProviderFile>,
        findings: Vec<Finding>,
    }
    thread_local! {
        // Most hosts have the same providers.
        static PARSED: Recent<Arc<Source>, Parsed> = const { Recent::new() };
    }
    let parse = || {
        let mut findings = Vec::new();
        let first = first_document(source, read::stream_as_kubelet(source), &mut findings);
        if first.is_some() {
            findings.extend(go_dialect::fault(source));
        }
        let file = first.map(ProviderFile::new);
        Parsed { file, findings }
    };
    let parsed = PARSED.with(|recent| recent.get_or(source, source.text.len(), parse));
    findings.extend(parsed.findings);
    parsed.file
}

fn plain_file(root: Tree, duplicates: Vec<Duplicate>, findings: &mut Vec<Finding>) -> ConfigFile {
    findings.extend(go_dialect::fault(&root.span.source));
    ConfigFile {
        root,
        form: Form::File,
        duplicates,
    }
}

/// The kubelet stops reading after the first document, so a fault beyond it does not stop it.
fn first_document(
    source: &Arc<Source>,
    stream: Stream,
    findings: &mut Vec<Finding>,
) -> Option<Document> {
    let mut documents = stream.documents.into_iter();
    let Some(first) = documents.next() else {
        let empty = stream.fault.is_none().then(|| Document {
            root: Tree {
                value: Value::Null,
                span: source.span(0..0),
            },
            duplicates: Vec::new(),
        });
        findings.extend(stream.fault);
        return empty;
    };

    let later = documents
        .find(|document| !document.root.is_null())
        .map(|document| document.root);
    let keys: Vec<&str> = later
        .iter()
        .flat_map(Tree::entries)
        .map(|entry| &*entry.key)
        .collect();
    if let Some(span) = later
        .as_ref()
        .map(|root| root.span.clone())
        .or(stream.fault.and_then(|fault| fault.span))
    {
        let lost = if keys.is_empty() {
            String::new()
        } else {
            format!(" ({})", keys.join(", "))
        };
        findings.push(CONFIG_NOT_READ.at(
            &span,
            format!("the kubelet reads only the first YAML document, and ignores what follows `---`{lost}"),
        ));
    }
    Some(first)
}

fn unwrap(root: &Tree, content: &mut YamlContent, findings: &mut Vec<Finding>) {
    match root.text_at("kind").unwrap_or_default() {
        KIND => content.configs.push(ConfigFile {
            root: root.clone(),
            form: Form::Embedded,
            duplicates: Vec::new(),
        }),
        "List" => root
            .get("items")
            .into_iter()
            .flat_map(Tree::items)
            .for_each(|item| unwrap(item, content, findings)),
        "ConfigMap" => {
            let texts = root.get("data").into_iter().flat_map(Tree::entries);
            for entry in texts.filter(|entry| {
                &*entry.key == "kubelet"
                    || entry.value.text().is_some_and(|text| text.contains(KIND))
            }) {
                let file = config_file(&embedded_source(&entry.value), findings);
                content.configs.extend(file.map(|file| ConfigFile {
                    form: Form::Embedded,
                    ..file
                }));
            }
        }
        _ => {}
    }
}

/// A literal block keeps its file's name and line numbers.
fn embedded_source(node: &Tree) -> Arc<Source> {
    let (outer, text) = (&node.span.source, node.text().unwrap_or_default());
    let first_line = text.lines().next().unwrap_or_default();
    let start = (node.span.line()..node.span.line() + 2).find(|line| {
        !first_line.is_empty() && outer.text[outer.line_range(*line)].trim_start() == first_line
    });
    let Some(start) = start else {
        return Source::new(
            format!("{} (the text on line {})", outer.name, node.span.line()),
            text,
        );
    };
    // Document markers count only at the margin.
    let margin = if text.contains("---") {
        0
    } else {
        outer.line_range(start).len() - first_line.len()
    };
    let indented: String = text
        .lines()
        .map(|line| format!("{:margin$}{line}\n", "", margin = margin.min(64)))
        .collect();
    Source::new(&outer.name, "\n".repeat(start - 1) + &indented)
}
