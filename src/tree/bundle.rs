//! A set of files, by their paths on the node.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::file::File;
use super::root::{MOST_LINKS, Root};
use super::special::Special;
use super::workspace::normalize;
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span};

#[derive(Clone, Default)]
pub struct Bundle {
    pub files: BTreeMap<String, File>,
    /// Its folders and symbolic links. The folders that only lead to a file are not among them.
    pub specials: BTreeMap<String, Special>,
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
        for (path, special) in &self.specials {
            hasher.update(format!("{path}\0{}\0", special.form));
        }
        hex::encode(hasher.finalize())
    }

    /// Finds the file at a path, or the one that a link there leads to.
    fn file_at(&self, path: &str) -> Option<&File> {
        let mut path = Cow::Borrowed(path);
        for _ in 0..MOST_LINKS {
            if let Some(file) = self.files.get(&*path) {
                return Some(file);
            }
            let target = self.specials.get(&*path)?.target()?;
            let next = normalize(&Path::new(&*path).with_file_name(target));
            path = next.display().to_string().into();
        }
        None
    }
}

impl Root for Bundle {
    fn read(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        let file = self.file_at(path)?;
        let bytes = file.content.in_memory()?;
        Source::decode_with(
            Path::new(path),
            bytes,
            file.secrecy.with_private_as(if_private),
        )
        .ok()
    }

    fn exists(&self, path: &str) -> bool {
        self.file_at(path).is_some()
    }

    fn mode(&self, path: &str) -> Option<u32> {
        Some(self.file_at(path)?.mode)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        // Most folders that readers ask for are not there, which shows without any allocation.
        let from_folder = (Bound::Excluded(folder), Bound::Unbounded);
        let next_file = self.files.range::<str, _>(from_folder).next();
        if self.specials.is_empty() && next_file.is_none_or(|(path, _)| !path.starts_with(folder)) {
            return Vec::new();
        }
        let start = [folder, "/"].concat();
        let from_there = (Bound::Included(start.as_str()), Bound::Unbounded);
        let is_below = |path: &&String| path.starts_with(&start);
        let files = self.files.range::<str, _>(from_there).map(|(path, _)| path);
        let specials = self.specials.range::<str, _>(from_there);
        let links = specials.filter_map(|(path, special)| special.target().and(Some(path)));
        let below = files.take_while(is_below).chain(links.take_while(is_below));
        let mut paths: Vec<String> = below.cloned().collect();
        paths.sort();
        paths
    }
}
