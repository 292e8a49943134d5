//! containerd: its unit, its config with all imports, and the registries' `hosts.toml` files.

#[cfg(test)]
mod agreement;
pub mod comparable;
pub mod config;
pub mod cri;
mod decode;
pub mod files;
pub mod hosts;
pub mod ignored;
mod layer;
pub mod load;
pub mod loose;
pub mod meaning;
mod migrate;
pub mod price;
mod refusals;
pub mod render;
pub mod rooted;
pub mod rules;
pub mod secrets;
pub mod unit;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use self::config::Config;
use self::files::ConfigFiles;
use self::hosts::HostsFile;
use self::unit::Unit;
use crate::base::source::{Source, Span, Spanned};
use crate::catalog::containerd::{MINORS, Version};

/// The file that containerd reads unless `--config` names another.
pub const STOCK_CONFIG: &str = "/etc/containerd/config.toml";
/// Where installers put their files. They count only if a config imports them.
pub const DROP_IN_FOLDER: &str = "/etc/containerd/conf.d";
pub const REGISTRY_FOLDER: &str = "/etc/containerd/certs.d";

/// What a node has of containerd's files, whether they were rendered or found.
#[derive(Default)]
pub struct Containerd {
    /// What a rendered drop-in says, unless a command has set another.
    pub version: Option<Spanned<Version>>,
    /// Stands in for an unknown version, so that two nodes are read alike.
    pub assumed_version: Option<Version>,
    pub unit: Unit,
    /// Absent where the node's config was not seen.
    pub files: Option<Arc<ConfigFiles>>,
    /// Config files that the main one does not import.
    pub strays: Vec<Arc<ConfigFiles>>,
    pub registries: Vec<HostsFile>,
    /// Whether these are the node's own files, so that what is missing here is missing there.
    pub is_whole: bool,
    /// The node's `fstab`.
    pub mounts: Option<Arc<Source>>,
    /// The permissions of the files with credentials by their paths, where they are known.
    pub modes: BTreeMap<String, u32>,
}

impl Containerd {
    /// Lets the version that an option gives beat what the files say.
    pub fn set_version(&mut self, option: &str, version: Version) {
        let argument = Source::new(option, version.to_string());
        self.version = Some(Spanned::new(version, &argument.whole()));
    }

    /// Lists the paths of the files that hold a credential, each with the place of the first.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &Span)> {
        let configs = self
            .files
            .iter()
            .chain(&self.strays)
            .flat_map(|files| &files.files);
        let configs =
            configs.filter_map(|(path, file)| Some((path.as_str(), file.secret.as_ref()?)));
        let registries = self
            .registries
            .iter()
            .filter_map(|file| Some((file.path.as_deref()?, file.secret.as_ref()?)));
        let unit = self
            .unit
            .secrets
            .iter()
            .map(|(path, span)| (path.as_str(), span));
        configs.chain(registries).chain(unit)
    }

    /// Says whether a file lies in a registry's folder, which is read anew for each pull.
    pub fn is_registry_file(&self, path: &str) -> bool {
        let folder = Path::new(path).parent();
        let mut hosts_files = self.registries.iter().filter_map(|file| file.path.as_ref());
        !self.loads(path) && hosts_files.any(|hosts| Path::new(hosts).parent() == folder)
    }

    /// Says whether a change to this file takes effect when containerd restarts, wherever it lies.
    pub fn loads(&self, path: &str) -> bool {
        self.files
            .as_ref()
            .is_some_and(|files| files.files.contains_key(path))
            || self
                .unit
                .environment_paths
                .iter()
                .any(|named| named == path)
    }

    /// Gives the version, or else the newest minor whose own config version the main file is in.
    pub fn likely_version(&self) -> Version {
        let known = self.version.as_ref().map(|version| version.value);
        if let Some(version) = known.or(self.assumed_version) {
            return version;
        }
        let stated = self.files.as_ref().and_then(|files| files.stated_version());
        let oldest = &MINORS[0];
        let stated = stated.unwrap_or_default().max(oldest.config_version);
        let fitting = MINORS.iter().rfind(|minor| minor.config_version <= stated);
        fitting.unwrap_or(oldest).version
    }

    /// Gives the configuration under [`Self::likely_version`], if the config was seen.
    pub fn config(&self) -> Option<Arc<Config>> {
        Some(self.files.as_ref()?.config(self.likely_version()))
    }
}
