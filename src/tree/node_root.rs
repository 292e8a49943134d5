//! A copy or mount of a node's file system, on disk or in a git revision.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};

use super::bundle::Bundle;
use super::content::Content;
use super::file::{File, Owner};
use super::root::{MOST_LINKS, Root};
use super::special::{Form, Special};
use super::workspace::Workspace;
use crate::base::limits;
use crate::base::secret::Secrecy;
use crate::base::source::Source;

pub struct NodeRoot<'a> {
    workspace: &'a dyn Workspace,
    folder: &'a Path,
    /// The paths that whoever wrote the files has recorded as secret.
    pub secrets: HashSet<String>,
    /// The folders and links that they have recorded.
    pub specials: BTreeMap<String, Form>,
    /// The first file that exists but could not be read, with the cause.
    failure: OnceLock<String>,
}

impl<'a> NodeRoot<'a> {
    pub fn new(workspace: &'a dyn Workspace, folder: &'a Path) -> Self {
        Self {
            workspace,
            folder,
            secrets: HashSet::new(),
            specials: BTreeMap::new(),
            failure: OnceLock::new(),
        }
    }

    /// Fails if a file that was asked for could not be read, since it was then taken to be absent.
    pub fn ensure_all_read(&self) -> anyhow::Result<()> {
        match self.failure.get() {
            Some(failure) => anyhow::bail!("{failure}"),
            None => Ok(()),
        }
    }

    /// Follows links as the node would: an absolute target starts at this root, and `..` stops there.
    fn resolve(&self, path: &str) -> PathBuf {
        let mut resolved = PathBuf::new();
        let mut pending = PathBuf::from(path);
        let mut links = 0;
        while let Some(first) = pending.components().next() {
            let mut rest: PathBuf = pending.components().skip(1).collect();
            match first {
                Component::RootDir => resolved.clear(),
                Component::ParentDir => {
                    resolved.pop();
                }
                Component::Normal(name) => {
                    let local = self.folder.join(&resolved).join(name);
                    match self.workspace.link_target(&local) {
                        Some(target) if links < MOST_LINKS => {
                            links += 1;
                            rest = target.join(rest);
                        }
                        _ => resolved.push(name),
                    }
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
            pending = rest;
        }
        self.folder.join(resolved)
    }

    fn secrecy(&self, path: &str, content: &[u8]) -> Secrecy {
        if self.secrets.contains(path) {
            Secrecy::Secret
        } else {
            Secrecy::of_found_file(self.mode(path), content)
        }
    }

    /// Reads one file, if it is there. Of a large one it keeps only the digest.
    pub fn file(&self, path: &str) -> anyhow::Result<Option<File>> {
        let local = self.resolve(path);
        if !self.workspace.is_file(&local) {
            return Ok(None);
        }
        let content = self.workspace.content(&local);
        let content: Arc<Content> =
            content.with_context(|| format!("cannot read {}", local.display()))?;
        Ok(Some(File {
            secrecy: self.secrecy(path, content.in_memory().unwrap_or_default()),
            ..File::new(content, self.mode(path).unwrap_or(0))
        }))
    }

    /// Reads every file. Where modes are not known, they are 0.
    pub fn bundle(&self) -> anyhow::Result<Bundle> {
        let mut bundle = Bundle::default();
        for (path, recorded) in &self.specials {
            if let Some(form) = self.special_at(path, recorded) {
                bundle.specials.insert(path.clone(), Special::new(form));
            }
        }
        for local in self.workspace.walk(self.folder) {
            ensure!(
                bundle.files.len() < limits::ARCHIVE_ENTRIES,
                "it has more than the limit of {} files; copy the kubelet's files, or compare its configz",
                limits::ARCHIVE_ENTRIES
            );
            let local = local?;
            let path = format!("/{}", local.strip_prefix(self.folder)?.display());
            if bundle.specials.contains_key(&path) {
                continue;
            }
            if let Some(form) = self.link_at(&local) {
                let owner = Owner::Node;
                bundle.specials.insert(
                    path.clone(),
                    Special {
                        owner,
                        ..Special::new(form)
                    },
                );
            }
            if let Some(file) = self.file(&path)? {
                bundle.files.insert(path, file);
            }
        }
        Ok(bundle)
    }

    fn link_at(&self, local: &Path) -> Option<Form> {
        let target = self.workspace.link_target(local)?.display().to_string();
        Some(Form::Link { target })
    }

    /// Looks at what has become of a recorded folder or link. git and ssh do not tell, so there
    /// the record stands.
    fn special_at(&self, path: &str, recorded: &Form) -> Option<Form> {
        if !self.workspace.is_on_disk() {
            return Some(recorded.clone());
        }
        let (parent, name) = path.rsplit_once('/')?;
        let local = self.resolve(parent).join(name);
        self.link_at(&local).or_else(|| {
            let mode = self.workspace.mode(&local)?;
            self.workspace
                .is_folder(&local)
                .then_some(Form::Folder { mode })
        })
    }
}

impl Root for NodeRoot<'_> {
    fn read(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        let local = self.resolve(path);
        if !self.workspace.is_file(&local) {
            return None;
        }
        let source = match self.workspace.read(&local, limits::TEXT_BYTES) {
            Ok(bytes) => {
                let secrecy = self.secrecy(path, &bytes).with_private_as(if_private);
                Source::decode_with(&local, &bytes, secrecy)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => Err(error.to_string()),
        };
        let record = |cause: &String| {
            self.failure
                .get_or_init(|| format!("cannot read {}: {cause}", local.display()));
        };
        source.inspect_err(record).ok()
    }

    fn read_if_allowed(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        if !self.exists(path) {
            return None;
        }
        let local = self.resolve(path);
        let bytes = self.workspace.read(&local, limits::TEXT_BYTES).ok()?;
        let secrecy = self.secrecy(path, &bytes).with_private_as(if_private);
        Source::decode_with(&local, &bytes, secrecy).ok()
    }

    fn exists(&self, path: &str) -> bool {
        self.workspace.is_file(&self.resolve(path))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let local = self.resolve(folder);
        let files = self.workspace.walk(&local).flatten();
        let on_node = |file: PathBuf| {
            Some(format!(
                "{folder}/{}",
                file.strip_prefix(&local).ok()?.to_str()?
            ))
        };
        files.filter_map(on_node).collect()
    }

    fn mode(&self, path: &str) -> Option<u32> {
        self.workspace.mode(&self.resolve(path))
    }
}
