//! A profile's `files`: inline, copied or templated, and folders and links.

pub mod others;
mod special;
pub mod structure;

use std::path::PathBuf;
use std::sync::Arc;

use super::local::{LocalInputs, unreadable};
use super::renderer::Renderer;
use crate::base::secret::{self, Secrecy};
use crate::base::source::{Span, Spanned};
use crate::diagnostic::{Finding, quoted, rules};
use crate::profile::form::Named;
use crate::profile::grammar;
use crate::profile::host::{CONFLICTING_SETTINGS, Host, MISSING_SETTING};
use crate::profile::keys::files::FileEntry;
use crate::syntax::yaml::Tree;
use crate::tree::content::Content;
use crate::tree::file::File;

rules! {
    SUSPECT_MODE = "suspect-mode", Warning,
        "Modes are octal. One that lets others read a secret, lets anyone write, or gives others more than the owner is rarely meant; 420 is the decimal form of 644.",
        "write the mode in octal, such as 644, or 600 for a secret";
}

/// A file's content, with what was learnt from looking at it.
#[derive(Clone)]
pub struct Loaded {
    pub content: Arc<Content>,
    /// Whether it lets its reader act as the node, which makes it a secret without being marked.
    pub is_credential: bool,
    /// Whether its content alone keeps it from being shown.
    pub is_confidential: bool,
}

impl Loaded {
    pub fn of(content: Arc<Content>) -> Self {
        let text = content.text().unwrap_or_default();
        let is_confidential = secret::is_confidential(text);
        Self {
            is_credential: is_confidential && secret::is_credential(text),
            is_confidential,
            content,
        }
    }
}

pub fn render(renderer: &mut Renderer, local: &LocalInputs) {
    for entry in renderer.host.files.items() {
        if let Err(finding) = render_entry(renderer, local, entry) {
            renderer.findings.push(*finding);
        }
    }
}

/// Renders nothing where the entry's source has been refused already.
fn render_entry(
    renderer: &mut Renderer,
    local: &LocalInputs,
    entry: &Named<FileEntry>,
) -> Result<(), Box<Finding>> {
    require_one_source(entry)?;
    let keys = &entry.value;
    if let Some(form) = special::form_of(keys) {
        special::render(renderer, entry, form);
    } else if let Some(path) = keys.file.stated() {
        copy(renderer, local, entry, path)?;
    } else if let Some(path) = keys.template.stated() {
        let secrecy = if keys.secret.get() {
            Secrecy::Secret
        } else {
            Secrecy::Public
        };
        let source = local.source(&path.value, secrecy);
        let source = source.map_err(|cause| unreadable_source(entry, path, &cause))?;
        let text = renderer
            .templates
            .render_source(&source, renderer.variables)?;
        add(renderer, entry, &entry.name, Loaded::of(Content::own(text)));
    } else if let Some(text) = keys.content.text() {
        add(renderer, entry, &entry.name, Loaded::of(Content::own(text)));
    }
    Ok(())
}

/// Copies a local file, or each file below a local folder.
fn copy(
    renderer: &mut Renderer,
    local: &LocalInputs,
    entry: &Named<FileEntry>,
    source: &Spanned<PathBuf>,
) -> Result<(), Box<Finding>> {
    let listed = local.files_below(&source.value);
    let Some(names) = listed.map_err(|cause| unreadable_source(entry, source, &cause))? else {
        let loaded = local.copy(&source.value);
        let loaded = loaded.map_err(|cause| unreadable_source(entry, source, &cause))?;
        add(renderer, entry, &entry.name, loaded);
        return Ok(());
    };
    for name in names.iter() {
        let path = format!("{}/{name}", entry.name);
        let source = Spanned::new(source.value.join(name), &source.span);
        let loaded = grammar::node_path(&path).and_then(|()| local.copy(&source.value));
        let loaded = loaded.map_err(|cause| unreadable_source(entry, &source, &cause))?;
        add(renderer, entry, &path, loaded);
    }
    Ok(())
}

fn unreadable_source(entry: &Named<FileEntry>, path: &Spanned<PathBuf>, cause: &str) -> Finding {
    unreadable(&format!("the file {}", quoted(&entry.name)), path, cause)
}

/// Adds one file of an entry at `path` on the node.
fn add(renderer: &mut Renderer, entry: &Named<FileEntry>, path: &str, loaded: Loaded) {
    let (host, keys) = (renderer.host, &entry.value);
    let is_marked = keys.secret.get() || path == *host.paths.token;
    let is_secret = is_marked || loaded.is_credential;
    let default_mode = if is_secret { 0o600 } else { 0o644 };
    let mode = keys.mode.value().copied().unwrap_or(default_mode);
    renderer.findings.extend(suspect_mode(entry, is_secret));
    let secrecy =
        if is_marked || (keys.template.is_set() && repeats_a_secret(host, &loaded.content)) {
            Secrecy::Secret
        } else if loaded.is_confidential {
            Secrecy::Private
        } else {
            Secrecy::Public
        };
    let restarts = keys.restart.items().iter();
    let file = File {
        secrecy,
        is_staged: keys.staged.get(),
        restarts: restarts.map(|unit| unit.value.clone()).collect(),
        origin: Some(entry.name_span.clone()),
        ..File::new(loaded.content, mode)
    };
    renderer.add(path, file);
}

fn require_one_source(entry: &Named<FileEntry>) -> Result<(), Box<Finding>> {
    let keys = &entry.value;
    let sources = [
        ("content", keys.content.span()),
        ("file", keys.file.span()),
        ("template", keys.template.span()),
        ("folder", keys.folder.span_if_on()),
        ("link", keys.link.span()),
    ];
    let given: Vec<(&str, &Span)> = sources
        .into_iter()
        .filter_map(|(key, span)| Some((key, span?)))
        .collect();
    let name = || quoted(&entry.name);
    let finding = match given[..] {
        [_] => return Ok(()),
        [] => {
            let message = format!(
                "the file {} needs one of content, file, template, folder and link",
                name()
            );
            MISSING_SETTING.at(&entry.name_span, message)
        }
        [(first, first_span), (second, span), ..] => CONFLICTING_SETTINGS
            .at(
                span,
                format!("the file {} has both {first} and {second}", name()),
            )
            .also(Some(first_span), "the other")
            .with_help("remove one, or set it to `null` if it is inherited"),
    };
    Err(Box::new(finding))
}

/// Says whether a template wrote out one of the host's secret values, under whatever name.
fn repeats_a_secret(host: &Host, content: &Content) -> bool {
    /// A shorter value would be found by chance.
    const SHORTEST: usize = 4;
    let text = content.text().unwrap_or_default();
    let repeats = |name: &str, value: &str| {
        value.len() >= SHORTEST && text.contains(value) && secret::is_in_value(name, value)
    };
    let in_tree = |prefix: &str, tree: &Tree| {
        tree.leaves().into_iter().any(|(keys, leaf)| {
            let name = [&[prefix], &keys[..]].concat().join(".");
            let mut values = leaf.items().iter().filter_map(Tree::text);
            values.any(|value| repeats(&name, value))
        })
    };
    let mut variables = host.unit.environment.items().iter();
    let mut flags = host.flags.items().iter();
    variables.any(|variable| repeats(&variable.name, &variable.value))
        || flags.any(|flag| in_tree(&flag.name, &flag.value))
        || host.vars.value().is_some_and(|vars| in_tree("vars", vars))
        || host
            .kubelet
            .value()
            .is_some_and(|fields| in_tree("kubelet", fields))
}

fn suspect_mode(entry: &Named<FileEntry>, is_secret: bool) -> Option<Finding> {
    let stated = entry.value.mode.stated()?;
    let mode = stated.value;
    let (owner, others) = (mode >> 6 & 7, (mode >> 3 | mode) & 7);
    let cause = if is_secret && mode & 0o007 != 0 {
        "but it is a secret"
    } else if mode & 0o002 != 0 {
        "so anyone can write to it"
    } else if others & !owner != 0 {
        "which gives others more than the owner"
    } else {
        return None;
    };
    let name = quoted(&entry.name);
    let message = format!("the file {name} has mode {mode:04o}, {cause}");
    Some(SUSPECT_MODE.at(&stated.span, message))
}
