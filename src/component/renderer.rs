//! Gathers the files that the components render for one host.

use std::sync::Arc;

use serde_json::Value as Json;

use super::destinations::Claim;
use crate::diagnostic::Finding;
use crate::profile::host::Host;
use crate::syntax::yaml;
use crate::template::{Templates, Variables};
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::{File, HEADER};
use crate::tree::special::Special;

pub struct Renderer<'a> {
    pub host: &'a Host,
    pub templates: &'a Templates,
    pub variables: &'a Variables<'a>,
    pub findings: &'a mut Vec<Finding>,
    bundle: Bundle,
}

impl<'a> Renderer<'a> {
    pub fn new(
        host: &'a Host,
        templates: &'a Templates,
        variables: &'a Variables<'a>,
        findings: &'a mut Vec<Finding>,
    ) -> Self {
        Self {
            host,
            templates,
            variables,
            findings,
            bundle: Bundle::default(),
        }
    }

    /// Adds a file, or reports that its path is taken.
    pub fn add(&mut self, path: &str, file: File) {
        if let Some(other) = self.bundle.files.get(path) {
            let collision = Claim::of_file(path, &file).collision(&Claim::of_file(path, other));
            self.findings.push(collision);
        } else {
            self.bundle.files.insert(path.to_owned(), file);
        }
    }

    /// Adds a folder or a link. `destinations::check` reports a path that is taken.
    pub fn add_special(&mut self, path: &str, special: Special) {
        self.bundle.specials.insert(path.to_owned(), special);
    }

    /// Renders a built-in template or its replacement, or reports why that fails.
    /// `kubeconfig` is the variable of that name, which only one template has.
    pub fn template(&mut self, name: &str, kubeconfig: Option<Json>) -> Option<Arc<Content>> {
        match self.templates.render(name, self.variables, kubeconfig) {
            Ok(text) => Some(Content::own(text)),
            Err(finding) => {
                self.findings.push(*finding);
                None
            }
        }
    }

    pub fn finish(self) -> Bundle {
        self.bundle
    }
}

/// Spells the documents of a generated YAML file that has no template.
pub fn yaml_documents(documents: &[Json]) -> Arc<Content> {
    let texts: Vec<String> = documents.iter().map(yaml::write::document).collect();
    Content::own(format!("{HEADER}\n{}", texts.join("---\n")))
}
