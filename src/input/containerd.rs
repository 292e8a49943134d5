//! The files that belong with a loose containerd config: its imports, and the `.d` folders beside it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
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
        // The nodes of loose files, each by its first file's path, and by each folder whose `.d` folder holds that.
        let mut by_path: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
        for (position, node) in self.nodes.values().enumerate() {
            if let (Holder::Files(_), Some(path)) = (&node.holder, node.holder.first_path()) {
                let path = normalize(path);
                for folder in path
                    .ancestors()
                    .skip(1)
                    .filter(|folder| is_drop_in_folder(folder))
                {
                    let above = folder.parent().unwrap_or(folder);
                    by_path.entry(above.to_owned()).or_default().push(position);
                }
                by_path.entry(path).or_default().push(position);
            }
        }
        let mut absorbed = HashSet::new();
        for position in 0..self.nodes.len() {
            if !absorbed.contains(&position) {
                self.gather_for(position, &by_path, &mut absorbed);
            }
        }
        let mut positions = 0..;
        self.nodes
            .retain(|_, _| positions.next().is_some_and(|at| !absorbed.contains(&at)));
    }

    /// Gathers for the node at one position, and notes the positions of the nodes that it takes in.
    fn gather_for(
        &mut self,
        position: usize,
        by_path: &BTreeMap<PathBuf, Vec<usize>>,
        absorbed: &mut HashSet<usize>,
    ) {
        let Holder::Files(files) = &self.nodes[position].holder else {
            return;
        };
        let mut sources = files.iter().flatten();
        let Some(config) = sources.find(|source| loose::role_of(source) == Some(Role::Config))
        else {
            return;
        };
        let config = normalize(Path::new(&config.name));
        let mut files = files.clone();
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
        // Only these can belong, and looking at every node for every config would take too long.
        let mut candidates: BTreeSet<usize> = BTreeSet::new();
        let beside = config.parent().and_then(|folder| by_path.get(folder));
        candidates.extend(beside.into_iter().flatten());
        for path in &known {
            candidates.extend(by_path.get(Path::new(path)).into_iter().flatten());
        }
        for other in candidates {
            if let Holder::Files(theirs) = &self.nodes[other].holder
                && other != position
                && theirs.iter().all(belongs)
                && absorbed.insert(other)
            {
                let theirs = theirs.iter().flatten();
                let new = theirs.filter(|source| !known.contains(&loose::path_of(source)));
                files.extend(new.cloned().map(Ok));
            }
        }
        self.nodes[position].holder = Holder::Files(files);
    }
}

/// Says whether a path lies in a folder such as `conf.d` or `certs.d` beside a config.
fn is_in_folder_beside(config: &Path, path: &str) -> bool {
    let rest = config
        .parent()
        .and_then(|folder| Path::new(path).strip_prefix(folder).ok());
    let first = rest.and_then(|rest| rest.parent()?.iter().next());
    first.is_some_and(|folder| is_drop_in_folder(Path::new(folder)))
}

fn is_drop_in_folder(folder: &Path) -> bool {
    folder.extension().is_some_and(|ending| ending == "d")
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
