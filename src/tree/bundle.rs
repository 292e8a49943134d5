//! A set of files, by their paths on the node.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::file::File;
use super::root::Root;
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span};

#[derive(Clone, Default)]
pub struct Bundle {
    pub files: BTreeMap<String, File>,
}

impl Bundle {
    pub fn has_secrets(&self) -> bool {
        self.files.values().any(|file| file.secrecy.holds_secrets())
    }

    /// Gives the place in a profile that a place in one of these files follows from.
    pub fn origin_of(&self, span: &Span) -> Option<&Span> {
        let file = self.files.get(&span.source.name)?;
        file.line_origins.get(span.line() - 1)?.as_ref()
    }

    /// Of every path, mode and content.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (path, file) in &self.files {
            hasher.update(format!("{path}\0{:o}\0", file.mode));
            hasher.update(file.content.sha256());
        }
        hex::encode(hasher.finalize())
    }
}

impl Root for Bundle {
    fn read(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        let file = self.files.get(path)?;
        let bytes = file.content.in_memory()?;
        Source::decode_with(
            Path::new(path),
            bytes,
            file.secrecy.with_private_as(if_private),
        )
        .ok()
    }

    fn exists(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    fn mode(&self, path: &str) -> Option<u32> {
        Some(self.files.get(path)?.mode)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let start = format!("{folder}/");
        self.files
            .range(start.clone()..)
            .map(|(path, _)| path)
            .take_while(|path| path.starts_with(&start))
            .cloned()
            .collect()
    }
}
