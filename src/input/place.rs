//! A path on disk, one in a git revision, written `git:REV[:PATH]`, or a running node.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Input, live};
use crate::fleet::DEFAULT_PATH;
use crate::remote::ssh::Ssh;
use crate::tree::git::Revision;
use crate::tree::workspace::{Disk, Workspace};

pub struct Place {
    revision: Option<Revision>,
    pub path: PathBuf,
    /// Whether the revision is from before the path existed, so that it has no hosts.
    pub is_absent: bool,
}

/// The parts of a place, as it is written.
struct Spelling<'a> {
    revision: Option<&'a OsStr>,
    path: Option<&'a Path>,
}

impl<'a> Spelling<'a> {
    fn of(text: &'a Path) -> Self {
        let Some(rest) = text.as_os_str().as_bytes().strip_prefix(b"git:") else {
            return Self {
                revision: None,
                path: Some(text),
            };
        };
        let mut parts = rest.splitn(2, |byte| *byte == b':').map(OsStr::from_bytes);
        Self {
            revision: parts.next(),
            path: parts.next().map(Path::new),
        }
    }
}

impl Place {
    /// A revision without a path of its own stands for the path of `other`.
    pub fn parse(text: &Path, other: &Path) -> anyhow::Result<Self> {
        let spelling = Spelling::of(text);
        let Some(name) = spelling.revision else {
            return Ok(Self {
                revision: None,
                path: text.into(),
                is_absent: false,
            });
        };
        let name = name.to_string_lossy();
        let revision =
            Revision::open(&name).with_context(|| format!("cannot read {}", text.display()))?;
        let borrowed = Spelling::of(other)
            .path
            .filter(|path| could_be_tracked(&revision, path));
        let given = spelling
            .path
            .or(borrowed)
            .unwrap_or(Path::new(DEFAULT_PATH));
        let candidates = [given.to_owned(), revision.relative_to_top(given)];
        let found = candidates.into_iter().find(|path| revision.has(path));
        ensure!(
            found.is_some() || spelling.path.is_none(),
            "{} is not in the git revision {name}",
            given.display()
        );
        Ok(Self {
            is_absent: found.is_none(),
            path: found.unwrap_or_else(|| given.into()),
            revision: Some(revision),
        })
    }

    pub fn workspace(&self) -> &dyn Workspace {
        match &self.revision {
            Some(revision) => revision,
            None => &Disk,
        }
    }

    pub fn open(&self, ssh: &Ssh) -> anyhow::Result<Input<'_>> {
        if self.revision.is_none() && live::is_live(&self.path) {
            return Input::of_live_nodes(ssh, &[&self.path]);
        }
        if self.is_absent {
            return Ok(Input::empty(self.workspace()));
        }
        Input::at(self.workspace(), &self.path)
    }
}

/// Says whether a path is one to look for in a revision. Output is not, where the revision has the
/// profiles that made it.
fn could_be_tracked(revision: &Revision, path: &Path) -> bool {
    if live::is_live(path) {
        return false;
    }
    let is_profile = path
        .strip_prefix(".")
        .unwrap_or(path)
        .starts_with(DEFAULT_PATH);
    is_profile || revision.has(path) || !revision.has(Path::new(DEFAULT_PATH))
}
