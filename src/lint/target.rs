//! The paths that `lint` was given, and what to say where they are not what it needs.

use std::path::PathBuf;
use std::slice;

use anyhow::anyhow;

use crate::diagnostic::some_of;
use crate::fleet::mistaken::{Mistaken, is_node_root};
use crate::input::read::OpenRoot;
use crate::input::{Holder, Input, live};
use crate::remote::ssh::Ssh;
use crate::tree::workspace::Disk;

pub enum Target {
    /// The files of one node, and folders to search for more.
    Paths(Vec<PathBuf>),
    /// A copy or mount of a node's file system, or a running node.
    Root(PathBuf),
}

impl Target {
    /// Gives the paths as they were given, of which there is at least one.
    pub(super) fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Paths(paths) => paths,
            Self::Root(root) => slice::from_ref(root),
        }
    }

    pub(super) fn open(&self, ssh: &Ssh) -> anyhow::Result<Input<'static>> {
        let input = match self {
            _ if self.paths().iter().any(|path| live::is_live(path)) => {
                Input::of_live_nodes(ssh, self.paths())?
            }
            Self::Paths(paths) => Input::of_files_and_folders(&Disk, paths)?,
            Self::Root(root) => Input::of_root(&Disk, root)?,
        };
        Ok(input.with_fragments())
    }

    /// Says why the one node that it holds has no version, which may be that it is no node.
    pub(super) fn without_version(&self, holder: &Holder) -> anyhow::Error {
        let mut names = Vec::new();
        match holder {
            Holder::Files(files) => {
                for file in files {
                    match file {
                        Ok(source) => names.push(source.name.clone()),
                        Err(fault) => return anyhow!("{}; {}", fault.text(), fault.help()),
                    }
                }
            }
            Holder::Root { folder, record } => {
                let root = OpenRoot::new(&Disk, folder, record.as_ref());
                if let Err(cause) = root.ensure_has_kubelet(&root.files()) {
                    return cause;
                }
                names.push(folder.display().to_string());
            }
            _ => names.push(self.paths()[0].display().to_string()),
        }
        anyhow!(
            "nothing in {} says the Kubernetes version; give --kubernetes-version",
            some_of(&names)
        )
    }

    /// Adds what to do instead to a failure, where the paths are not what `lint` was told they are.
    pub(super) fn with_hint(&self, cause: anyhow::Error) -> anyhow::Error {
        if let Err(mistaken) = Mistaken::refuse_for_node(self.paths()) {
            return mistaken;
        }
        match self {
            Self::Root(root) if root.exists() && !is_node_root(&Disk, root) => anyhow!(
                "{cause:#}; --root takes a node's whole file system, so leave it out for a file or for a folder to search"
            ),
            _ => cause,
        }
    }
}
