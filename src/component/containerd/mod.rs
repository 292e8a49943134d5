//! containerd: its unit, its config with all imports, and the registries' `hosts.toml` files.

pub mod comparable;
pub mod config;
mod decode;
pub mod files;
pub mod hosts;
pub mod ignored;
mod layer;
pub mod load;
pub mod meaning;
mod migrate;
pub mod price;
pub mod render;
pub mod rooted;
pub mod secrets;
pub mod unit;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::config::Config;
use self::files::ConfigFiles;
use self::hosts::HostsFile;
use self::unit::Unit;
use crate::base::source::Spanned;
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
    pub unit: Unit,
    /// Absent where the node's config was not seen.
    pub files: Option<Arc<ConfigFiles>>,
    /// Config files that the main one does not import.
    pub strays: Vec<Arc<ConfigFiles>>,
    pub registries: Vec<HostsFile>,
    /// The permissions of the config, unit and environment files by their paths, where they are known.
    pub modes: BTreeMap<String, u32>,
}

impl Containerd {
    /// Gives the version, or else the newest minor whose own config version the main file is in.
    pub fn likely_version(&self) -> Version {
        if let Some(version) = &self.version {
            return version.value;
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
