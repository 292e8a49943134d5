//! The files that belong with a loose containerd config: its imports, and the `.d` folders beside it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{Holder, Input, LooseFile, loose_file};
use crate::base::source::Source;
use crate::component::containerd::files::{ConfigFiles, Places, Target};
use crate::component::containerd::loose::{self, Role};
use crate::tree::workspace::{Workspace, normalize};

struct Beside<'a> {
    workspace: &'a dyn Workspace,
    config: &'a Arc<Source>,
}

impl Places for Beside<'_> {
    fn read(&self, path: &str) -> Option<Arc<Source>> {
        if path == loose::path_of(self.config) {
            return Some(Arc::clone(self.config));
        }
        loose_file(self.workspace, Path::new(path)).ok()?.ok()
    }

    /// An absolute path is one on the node, so it is followed only within the config's own folder.
    fn find(&self, target: &Target) -> Vec<String> {
        let own_folder = Path::new(&self.config.name)
            .parent()
            .filter(|folder| folder.is_absolute());
        if !target.is_relative
            && !own_folder.is_some_and(|folder| Path::new(&target.path).starts_with(folder))
        {
            return Vec::new();
        }
        let folder = Path::new(".").join(target.folder());
        let children = self.workspace.children(&folder).unwrap_or_default();
        let files = children.iter().filter(|path| self.workspace.is_file(path));
        let paths = files.map(|path| normalize(path).display().to_string());
        paths.filter(|path| target.matches(path)).collect()
    }

    fn sees_all(&self, target: &Target) -> bool {
        target.is_relative
    }
}

impl Input<'_> {
    /// Gives each set of loose files with a config what belongs with it. Such a file is then no node by itself.
    pub fn gather_containerd_files(&mut self) {
        let names: Vec<Arc<str>> = self.nodes.keys().cloned().collect();
        for name in names {
            let Some(Holder::Files(files)) = self.nodes.get(&name).map(|node| &node.holder) else {
                continue;
            };
            let mut files = files.clone();
            let mut configs = files
                .iter()
                .flatten()
                .filter(|source| loose::role_of(source) == Some(Role::Config));
            let Some(config) = configs
                .next()
                .map(|source| normalize(Path::new(&source.name)))
            else {
                continue;
            };
            files.extend(imports_of(self.workspace, &files).into_iter().map(Ok));
            let known: HashSet<String> = files
                .iter()
                .flatten()
                .map(|source| loose::path_of(source))
                .collect();
            let belongs = |file: &LooseFile| {
                file.as_ref().is_ok_and(|source| {
                    let path = loose::path_of(source);
                    known.contains(&path)
                        || (is_in_folder_beside(&config, &path) && loose::role_of(source).is_some())
                })
            };
            self.nodes.retain(|other, node| match &node.holder {
                Holder::Files(theirs) if *other != name && theirs.iter().all(belongs) => {
                    let new = theirs
                        .iter()
                        .flatten()
                        .filter(|source| !known.contains(&loose::path_of(source)));
                    files.extend(new.cloned().map(Ok));
                    false
                }
                _ => true,
            });
            self.nodes[&name].holder = Holder::Files(files);
        }
    }
}

/// Says whether a path lies in a folder such as `conf.d` or `certs.d` beside a config.
fn is_in_folder_beside(config: &Path, path: &str) -> bool {
    let rest = config
        .parent()
        .and_then(|folder| Path::new(path).strip_prefix(folder).ok());
    let first = rest.and_then(|rest| rest.parent()?.iter().next());
    first.is_some_and(|folder| {
        Path::new(folder)
            .extension()
            .is_some_and(|ending| ending == "d")
    })
}

/// Lists the files that these import by relative paths, and that are not among them.
fn imports_of(workspace: &dyn Workspace, files: &[LooseFile]) -> Vec<Arc<Source>> {
    let mut known: HashSet<String> = files
        .iter()
        .flatten()
        .map(|source| loose::path_of(source))
        .collect();
    let mut added = Vec::new();
    for config in files.iter().flatten() {
        if loose::role_of(config) == Some(Role::Config) {
            let main = loose::path_of(config);
            let reached = ConfigFiles::read(Some(&main), Vec::new(), &Beside { workspace, config });
            for (path, file) in &reached.files {
                if known.insert(path.clone()) {
                    added.extend(file.source.clone());
                }
            }
        }
    }
    added
}
