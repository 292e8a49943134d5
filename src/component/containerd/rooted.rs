//! containerd's files, found under a root as systemd and containerd find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::files::{ConfigFiles, Places, Target};
use super::hosts::{self, HostsFile};
use super::unit::Unit;
use super::{Containerd, DROP_IN_FOLDER, REGISTRY_FOLDER, STOCK_CONFIG};
use crate::base::secret::Secrecy::{Private, SomeValues};
use crate::base::source::Source;
use crate::tree::root::Root;

struct OnNode<'a> {
    root: &'a dyn Root,
    /// A root without containerd's own unit is only a part of the node, as a package is.
    is_whole: bool,
}

impl Places for OnNode<'_> {
    fn read(&self, path: &str) -> Option<Arc<Source>> {
        self.root.read_if_allowed(path, SomeValues)
    }

    fn find(&self, target: &Target) -> Vec<String> {
        if target.pattern.is_none() {
            return Vec::from_iter(self.root.exists(&target.path).then(|| target.path.clone()));
        }
        let mut paths = self.root.list(target.folder());
        paths.retain(|path| target.matches(path));
        paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        paths
    }

    fn sees_all(&self, _: &Target) -> bool {
        self.is_whole
    }
}

/// Gives nothing for a root without any file of containerd's.
pub fn read(
    root: &dyn Root,
    unit_path: Option<String>,
    drop_in_paths: &[String],
) -> Option<Containerd> {
    let main_unit = unit_path
        .as_ref()
        .and_then(|path| root.read_if_allowed(path, Private));
    let drop_ins = drop_in_paths
        .iter()
        .filter_map(|path| root.read_if_allowed(path, Private));
    let unit = Unit::read(main_unit, drop_ins.collect(), |path| {
        root.read_if_allowed(path, Private)
    });
    let places = OnNode {
        root,
        is_whole: unit.is_whole,
    };

    let named = unit.config_flag();
    let main_path = named.as_ref().map_or(STOCK_CONFIG, |flag| &flag.value);
    let files = if root.exists(main_path) {
        Some(ConfigFiles::read(Some(main_path), unit.settings(), &places))
    } else if unit.is_whole && named.is_none() {
        Some(ConfigFiles::read(None, unit.settings(), &places))
    } else {
        None
    };

    let mut others = root.list(DROP_IN_FOLDER);
    others.retain(|path| path.ends_with(".toml"));
    others.retain(|path| {
        files
            .as_ref()
            .is_none_or(|files| !files.files.contains_key(path))
    });
    let strays: Vec<_> = others
        .iter()
        .map(|path| ConfigFiles::read(Some(path), Vec::new(), &places))
        .collect();

    let all_files = files.iter().chain(&strays);
    let registries = registries(root, all_files.clone());
    if files.is_none() && unit.directives.is_empty() && strays.is_empty() && registries.is_empty() {
        return None;
    }
    let config_paths = all_files.flat_map(|files| files.files.keys());
    let paths = config_paths
        .chain(&unit_path)
        .chain(drop_in_paths)
        .chain(&unit.environment_paths);
    let mut modes = BTreeMap::new();
    for path in paths {
        modes.extend(root.mode(path).map(|mode| (path.clone(), mode)));
    }
    Some(Containerd {
        version: unit.stated_version(),
        unit,
        files,
        strays,
        registries,
        modes,
    })
}

/// Reads the `hosts.toml` files in the usual folder, and in any that a file names.
fn registries<'a>(
    root: &dyn Root,
    configs: impl Iterator<Item = &'a Arc<ConfigFiles>>,
) -> Vec<HostsFile> {
    let mut folders = BTreeSet::from([REGISTRY_FOLDER]);
    for (path, entry) in configs
        .flat_map(|files| files.documents())
        .flat_map(|it| &it.entries)
    {
        if path.name() == "config_path" {
            let named = entry.value.as_str().unwrap_or_default().split(':');
            folders.extend(named.map(|folder| folder.trim_end_matches('/')));
        }
    }
    folders.retain(|folder| folder.starts_with('/'));
    let paths: BTreeSet<String> = folders
        .into_iter()
        .flat_map(|folder| root.list(folder))
        .collect();
    let read = |path: String| {
        let source = root.read_if_allowed(&path, SomeValues)?;
        let mode = root.mode(&path);
        Some(HostsFile::read(source, Some(path), mode))
    };
    let named_so = paths
        .into_iter()
        .filter(|path| path.rsplit('/').next() == Some(hosts::FILE_NAME));
    named_so.filter_map(read).collect()
}
