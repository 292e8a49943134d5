//! The input of most targets: a command line and some files, spelt as in a `.case` of `tests/rules`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::tree::content::Content;
use crate::tree::workspace::{Walk, Workspace, normalize, read_limited};

/// Starts the line that names the next file.
const FILE_MARK: &[u8] = b"=== file ";

#[derive(Default)]
pub struct Case {
    /// Those before the first file.
    words: Vec<String>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Case {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut case = Self::default();
        let mut command = Vec::new();
        let mut content = &mut command;
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_prefix(FILE_MARK).and_then(local_path) {
                Some(path) => content = case.files.entry(path).or_default(),
                None => content.extend(line),
            }
        }
        let command = String::from_utf8_lossy(&command);
        case.words = command.split_whitespace().map(str::to_owned).collect();
        case
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// Gives the word after an option's name.
    pub fn option(&self, name: &str) -> Option<&str> {
        let position = self.words.iter().position(|word| word == name)?;
        self.words.get(position + 1).map(String::as_str)
    }

    /// Lists the files and folders that the command names, or else every file.
    pub fn paths(&self) -> Vec<PathBuf> {
        let words = self.words.iter().map(PathBuf::from);
        let named: BTreeSet<PathBuf> = words
            .filter(|path| self.is_file(path) || self.is_folder(path))
            .collect();
        if named.is_empty() {
            return self.files.keys().cloned().collect();
        }
        Vec::from_iter(named)
    }

    /// Lists the files below a folder, by their paths within it.
    fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let folder = normalize(folder);
        let paths = self.files.keys();
        paths
            .filter_map(move |path| path.strip_prefix(&folder).ok())
            .filter(|rest| !rest.as_os_str().is_empty())
    }
}

/// Takes only a path that a file within a folder could have. `-` would make nodepack read standard input.
fn local_path(name: &[u8]) -> Option<PathBuf> {
    let name = str::from_utf8(name).ok()?.trim();
    let mut parts = Path::new(name).components();
    let is_local = parts.all(|part| matches!(part, Component::Normal(name) if name != "-"));
    (is_local && !name.is_empty()).then(|| normalize(Path::new(name)))
}

impl Workspace for Case {
    /// Gives an empty file for a missing one, which `LocalInputs` would otherwise look for on disk.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        match self.files.get(&normalize(path)) {
            Some(bytes) => read_limited(bytes.as_slice(), limit),
            None => Ok(Vec::new()),
        }
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.below(path).next().is_some()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.walk(folder).collect()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        normalize(path)
    }

    fn is_on_disk(&self) -> bool {
        false
    }

    fn is_file(&self, path: &Path) -> bool {
        self.files.contains_key(&normalize(path))
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = self.below(folder).filter_map(|rest| rest.iter().next());
        let children: BTreeSet<PathBuf> = names.map(|name| folder.join(name)).collect();
        Ok(Vec::from_iter(children))
    }

    fn walk(&self, folder: &Path) -> Walk<'_> {
        let paths: Vec<PathBuf> = self.below(folder).map(|rest| folder.join(rest)).collect();
        Box::new(paths.into_iter().map(Ok))
    }

    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn mode(&self, path: &Path) -> Option<u32> {
        self.is_file(path).then_some(0o644)
    }

    fn content(&self, path: &Path) -> io::Result<Arc<Content>> {
        Ok(Content::own(self.read(path, u32::MAX as usize)?))
    }
}
