//! containerd's files, found under a root as systemd and containerd find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::files::{ConfigFiles, Places, Target};
use super::hosts::{self, HostsFile};
use super::unit::Unit;
use super::{Containerd, DROP_IN_FOLDER, REGISTRY_FOLDER, STOCK_CONFIG};
use crate::base::secret::Secrecy::{Private, SomeValues};
use crate::base::source::Source;
use crate::base::suggest;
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
    let read_private = |path: &str| root.read_if_allowed(path, Private);
    let unit_paths = unit_path.iter().chain(drop_in_paths);
    let unit_files = unit_paths.filter_map(|path| Some((path.clone(), read_private(path)?)));
    let unit = Unit::read(unit_files.collect(), unit_path.is_some(), read_private);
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
    // On a node the stock file is the package's. In a package of ours, someone means it to be read.
    if !unit.is_whole && root.exists(STOCK_CONFIG) {
        others.push(STOCK_CONFIG.into());
    }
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
    let registries = registries(root, all_files);
    if files.is_none() && unit.directives.is_empty() && strays.is_empty() && registries.is_empty() {
        return None;
    }
    let mut containerd = Containerd {
        version: unit.stated_version(),
        assumed_version: None,
        mounts: unit.is_whole.then(|| read_private("/etc/fstab")).flatten(),
        is_whole: unit.is_whole,
        unit,
        files,
        strays,
        registries,
        modes: BTreeMap::new(),
    };
    let modes = containerd
        .secrets()
        .filter_map(|(path, _)| Some((path.to_owned(), root.mode(path)?)));
    containerd.modes = modes.collect();
    Some(containerd)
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
        Some(HostsFile::read(
            root.read_if_allowed(&path, SomeValues)?,
            Some(path),
        ))
    };
    // A `host.toml` is read too, so that a rule can say that containerd does not.
    let is_meant = |path: &String| {
        path.rsplit('/')
            .next()
            .is_some_and(|name| suggest::is_slip(name, [hosts::FILE_NAME]) && name.ends_with("ml"))
    };
    paths
        .into_iter()
        .filter(is_meant)
        .filter_map(read)
        .collect()
}
