//! Profiles: finding them, layering them, and typing each host's settings.

pub mod conceal;
pub mod discover;
pub mod file;
pub mod form;
pub mod grammar;
pub mod host;
pub mod host_names;
mod host_set;
pub mod ineffective;
pub mod inventory;
pub mod key;
pub mod key_path;
pub mod key_table;
pub mod keys;
mod library;
mod listed;
pub mod overrides;
pub mod reader;
pub mod revision;
pub mod schema;
pub mod shape;
pub mod slot;
pub mod starter;
pub mod tags;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::host_names::Index;
use self::tags::Resolved;
use crate::base::source::Span;
use crate::diagnostic::Finding;
use crate::syntax::yaml::{self, Tree, Value};
use crate::template::value::ValueTemplates;

/// The layers beneath a host's own entry, without `extends`, `hosts` and `inventory`.
pub struct Chain {
    /// Lowest first.
    pub layers: Vec<Tree>,
    pub merged: Tree,
    /// The profiles among the layers.
    files: Vec<PathBuf>,
    /// Whether `merged` has tags or braces, which each host must then look at.
    has_markup: bool,
    templates: Arc<ValueTemplates>,
}

impl Chain {
    /// Makes a chain that has no layers of its own.
    fn new(merged: Tree, templates: Arc<ValueTemplates>) -> Self {
        Self {
            has_markup: tags::has_markup(&merged),
            layers: Vec::new(),
            files: Vec::new(),
            merged,
            templates,
        }
    }

    /// Makes the chain that has these layers on top.
    fn below(&self, upper: Vec<Tree>) -> Self {
        let merged = upper.iter().fold(self.merged.clone(), |below, layer| {
            yaml::merge(&below, layer)
        });
        Self {
            layers: [self.layers.clone(), upper].concat(),
            ..Self::new(merged, Arc::clone(&self.templates))
        }
    }
}

/// One host of a profile, before its settings are merged.
#[derive(Clone)]
pub struct HostEntry {
    pub name: Arc<str>,
    pub span: Span,
    /// Absent unless the name comes from a range.
    pub index: Option<Index>,
    pub chain: Arc<Chain>,
    pub own: Tree,
}

impl HostEntry {
    /// Makes a host that is in no profile, and has exactly these settings.
    pub fn alone(name: &str, settings: Tree) -> Self {
        let span = settings.span.clone();
        Self {
            name: name.into(),
            span: span.clone(),
            index: None,
            chain: Chain::new(settings, Arc::default()).into(),
            own: Tree {
                value: Value::Null,
                span,
            },
        }
    }

    /// Lists the profiles that the host's layers are from, lowest first.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.chain.files.iter().map(PathBuf::as_path)
    }

    /// Gives the host's settings. `command_line` is the layers of `--kubernetes-version` and `--set`.
    pub fn settings(&self, command_line: &[Tree]) -> Tree {
        self.resolve(command_line, &mut Vec::new()).merged
    }

    /// Merges the host's layers, and works out their tags.
    fn resolve(&self, command_line: &[Tree], findings: &mut Vec<Finding>) -> Resolved {
        let mut merged = self.chain.merged.clone();
        let mut has_markup = self.chain.has_markup;
        let own = Some(&self.own).filter(|own| own.is_map());
        for layer in own.into_iter().chain(command_line) {
            merged = yaml::merge(&merged, layer);
            has_markup |= tags::has_markup(layer);
        }
        if has_markup {
            return tags::resolve(self, &merged, findings);
        }
        let is_whole = true;
        Resolved { merged, is_whole }
    }
}
