//! Finds the host's files, under a root or among files that were given one by one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::known;
use super::layout::{self, Folder, LOGIND_FOLDER, MODULES_FOLDER, PREFIXES, SYSCTL_FOLDER};
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span};
use crate::syntax::sysctl;
use crate::tree::root::Root;

#[derive(Clone)]
pub struct ConfFile {
    /// The name that gives it its place in the order.
    pub name: String,
    pub source: Arc<Source>,
}

/// Each list is in the order in which systemd applies it.
#[derive(Clone, Default)]
pub struct Found {
    pub sysctls: Vec<ConfFile>,
    pub modules: Vec<ConfFile>,
    pub logind: Vec<ConfFile>,
    /// Files that were given from one of those folders, where systemd skips them for their names.
    pub skipped: Vec<Arc<Source>>,
}

impl Found {
    pub fn under(root: &dyn Root) -> Self {
        Self {
            sysctls: files_of(root, &SYSCTL_FOLDER),
            modules: files_of(root, &MODULES_FOLDER),
            logind: files_of(root, &LOGIND_FOLDER),
            skipped: Vec::new(),
        }
    }

    /// Takes a file whose place on the node is not known, if it is one of the host's. Says whether it is.
    pub fn take(&mut self, source: &Arc<Source>) -> bool {
        let path = Path::new(&source.name);
        let lines: Vec<Span> = sysctl::significant_lines(source).collect();
        let (folder, files) = if is_placed_in(path, &SYSCTL_FOLDER) || are_sysctls(&lines) {
            (&SYSCTL_FOLDER, &mut self.sysctls)
        } else if is_placed_in(path, &MODULES_FOLDER) || are_modules(source, &lines) {
            (&MODULES_FOLDER, &mut self.modules)
        } else if lines.first().is_some_and(|line| line.text() == "[Login]") {
            (&LOGIND_FOLDER, &mut self.logind)
        } else {
            return false;
        };
        let name = match &folder.linked {
            Some(old) if has_same_name(path, old.path) => old.name.into(),
            // Every drop-in beats logind's main file.
            _ if has_same_name(path, "logind.conf") => String::new(),
            _ => path.file_name().unwrap_or_default().display().to_string(),
        };
        let source = Arc::clone(source);
        if lies_in(path, folder) && !name.is_empty() && !layout::is_read(&name) {
            self.skipped.push(source);
        } else {
            let position = files.partition_point(|file| file.name <= name);
            files.insert(position, ConfFile { name, source });
        }
        true
    }
}

/// A file hides one of the same name in a folder of lower precedence (systemd's src/basic/conf-files.c).
fn files_of(root: &dyn Root, folder: &Folder) -> Vec<ConfFile> {
    let mut paths = BTreeMap::new();
    if let Some(old) = &folder.linked
        && root.exists(old.path)
    {
        paths.insert(old.name.to_owned(), old.path.to_owned());
    }
    for prefix in PREFIXES.iter().rev() {
        let place = [prefix, "/", folder.name].concat();
        for path in root.list(&place) {
            let name = &path[place.len() + 1..];
            if layout::is_read(name) {
                paths.insert(name.to_owned(), path);
            }
        }
    }
    let read = |(name, path): (String, String)| {
        let source = root.read_if_allowed(&path, Secrecy::Private)?;
        Some(ConfFile { name, source })
    };
    paths.into_iter().filter_map(read).collect()
}

fn has_same_name(path: &Path, other: &str) -> bool {
    path.file_name() == Path::new(other).file_name()
}

fn is_placed_in(path: &Path, folder: &Folder) -> bool {
    let is_linked = folder
        .linked
        .as_ref()
        .is_some_and(|old| has_same_name(path, old.path));
    is_linked || lies_in(path, folder)
}

fn lies_in(path: &Path, folder: &Folder) -> bool {
    path.parent()
        .is_some_and(|parent| parent.ends_with(folder.name))
}

/// Half of the lines are enough, since the others are what there is to report.
fn are_sysctls(lines: &[Span]) -> bool {
    let is_assignment = |line: &&Span| {
        let assignment = line.text().trim_start_matches('-').split_once('=');
        assignment.is_some_and(|(key, _)| {
            let key = key.trim_ascii();
            sysctl::is_key(key) && known::has_known_top(&sysctl::dotted(key))
        })
    };
    !lines.is_empty() && lines.iter().filter(is_assignment).count() * 2 >= lines.len()
}

fn are_modules(source: &Source, lines: &[Span]) -> bool {
    let is_list_of_names = |line: &Span| line.text().split(' ').all(sysctl::is_module_name);
    source.has_ending(".conf")
        && lines.iter().any(|line| sysctl::is_module_name(line.text()))
        && lines.iter().all(is_list_of_names)
}
