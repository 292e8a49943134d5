//! A path on disk, one in a git revision, written `git:REV[:PATH]`, or a running node.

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
    revision: Option<&'a str>,
    path: Option<&'a str>,
}

impl<'a> Spelling<'a> {
    fn of(text: &'a str) -> Self {
        let (revision, path) = match text.strip_prefix("git:") {
            None => (None, Some(text)),
            Some(rest) => match rest.split_once(':') {
                Some((revision, path)) => (Some(revision), Some(path)),
                None => (Some(rest), None),
            },
        };
        Self { revision, path }
    }
}

impl Place {
    /// A revision without a path of its own stands for the path of `other`.
    pub fn parse(text: &str, other: &str) -> anyhow::Result<Self> {
        let spelling = Spelling::of(text);
        let Some(name) = spelling.revision else {
            return Ok(Self {
                revision: None,
                path: text.into(),
                is_absent: false,
            });
        };
        let revision = Revision::open(name).with_context(|| format!("cannot read {text}"))?;
        let borrowed = Spelling::of(other)
            .path
            .filter(|path| could_be_tracked(&revision, path));
        let given = Path::new(spelling.path.or(borrowed).unwrap_or(DEFAULT_PATH));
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
fn could_be_tracked(revision: &Revision, path: &str) -> bool {
    let path = Path::new(path);
    if live::is_live(path) {
        return false;
    }
    let is_profile = path
        .strip_prefix(".")
        .unwrap_or(path)
        .starts_with(DEFAULT_PATH);
    is_profile || revision.has(path) || !revision.has(Path::new(DEFAULT_PATH))
}
