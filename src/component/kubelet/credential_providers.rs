//! The files that `--image-credential-provider-config` names.

use super::secrets;
use crate::syntax::yaml::Tree;
use crate::syntax::yaml::read::{Document, Duplicate};

pub const KIND: &str = "CredentialProviderConfig";
pub const CONFIG_FLAG: &str = "--image-credential-provider-config";
pub const PROGRAMS_FLAG: &str = "--image-credential-provider-bin-dir";
/// Where nodepack writes the file for a profile's `credentialProviders`.
pub const RENDERED_PATH: &str = "/etc/kubernetes/credential-providers.yaml";

/// One file of providers.
#[derive(Clone)]
pub struct ProviderFile {
    /// Its first document, which is all that the kubelet reads.
    pub root: Tree,
    pub duplicates: Vec<Duplicate>,
}

impl ProviderFile {
    /// Also marks the programs' arguments and variables in the file's text, so that no snippet shows them.
    pub fn new(document: Document) -> Self {
        let Document { root, duplicates } = document;
        secrets::conceal_below(&root, &["args", "env"], |key, _| key == "name");
        Self { root, duplicates }
    }

    /// Whether a document is meant as such a file, even if its kind is missing or misspelt.
    pub fn is_meant(root: &Tree) -> bool {
        match root.text_at("kind") {
            Some(kind) => kind.to_lowercase().contains("credentialprovider"),
            None => root.get("providers").is_some(),
        }
    }
}

/// What a node has for its credential providers.
#[derive(Clone, Default)]
pub struct Providers {
    pub files: Vec<ProviderFile>,
    /// Whether the flag names a folder, whose files are merged. Otherwise each file is judged alone.
    pub is_folder: bool,
    /// The names of the files in the folder of programs, if any of them are known.
    pub programs: Option<Vec<String>>,
}

/// Whether the kubelet reads a file of this name from a folder
/// (`readCredentialProviderConfig` in pkg/credentialprovider/plugin/config.go).
pub fn is_read_from_folder(name: &str) -> bool {
    !name.contains('/')
        && [".json", ".yaml", ".yml"]
            .iter()
            .any(|ending| name.ends_with(ending))
}
