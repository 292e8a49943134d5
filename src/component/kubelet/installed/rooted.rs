//! Files found as systemd and the kubelet find them, under a root.

use std::collections::BTreeMap;
use std::sync::Arc;

use globset::GlobBuilder;

use super::EnvironmentFiles;
use super::classify::{self, ConfigFile};
use super::{Files, TlsFiles};
use crate::base::secret::Secrecy::{Private, Secret, SomeValues};
use crate::base::source::Source;
use crate::component::containerd::{self, Containerd};
use crate::component::kernel;
use crate::component::kubeadm::{Found, Standing, layout as kubeadm};
use crate::component::kubelet::KIND;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::config::drop_ins::DROP_IN_IGNORED;
use crate::component::kubelet::credential_providers::{
    self, CONFIG_FLAG, PROGRAMS_FLAG, Providers,
};
use crate::component::kubelet::kubeconfig::{Kubeconfig, Role};
use crate::component::kubelet::layout::{
    self, DEB_ENVIRONMENT, RPM_ENVIRONMENT, SERVICE, UNIT_FOLDERS,
};
use crate::diagnostic::Finding;

use crate::tree::bundle::Bundle;
use crate::tree::root::Root;

/// Where a config usually is, for a root that has no unit to say so.
const USUAL_CONFIGS: [&str; 5] = [
    "/etc/kubernetes/kubelet-config.yaml",
    kubeadm::KUBELET_CONFIG,
    "/var/lib/kubelet/kubelet-config.yaml",
    "/etc/kubernetes/kubelet/config.json",
    "/etc/kubernetes/kubelet/kubelet-config.json",
];
const USUAL_ENV_FILES: [&str; 3] = [kubeadm::KUBELET_FLAGS, DEB_ENVIRONMENT, RPM_ENVIRONMENT];

/// The names before `.d` of the folders whose drop-ins apply, from the lowest rank.
const DROP_IN_OWNERS: [&str; 2] = ["service", SERVICE];

pub struct RootedFiles<'a> {
    pub root: &'a dyn Root,
    /// In systemd's order of precedence.
    unit_folders: Vec<String>,
}

impl<'a> RootedFiles<'a> {
    pub fn new(root: &'a dyn Root) -> Self {
        let unit_folders = UNIT_FOLDERS.map(str::to_owned).into();
        Self { root, unit_folders }
    }

    /// Also finds units that a profile has put where systemd does not look.
    pub fn of_bundle(bundle: &'a Bundle) -> Self {
        Self {
            root: bundle,
            unit_folders: layout::unit_folders(bundle),
        }
    }

    /// Also looks for units wherever these files have one.
    pub fn search_as(&mut self, bundle: &Bundle) {
        self.unit_folders = layout::unit_folders(bundle);
    }

    pub fn is_empty(&self) -> bool {
        let mut usual = USUAL_CONFIGS.iter().chain(&USUAL_ENV_FILES);
        !self.has_command() && !usual.any(|path| self.root.exists(path))
    }

    /// Lists the kubelet's unit and its drop-ins, in the order in which systemd applies them.
    pub fn unit_paths(&self) -> Vec<String> {
        let mut paths = Vec::from_iter(self.main_unit_path());
        paths.extend(self.drop_in_paths(&DROP_IN_OWNERS));
        paths
    }

    fn has_command(&self) -> bool {
        self.main_unit_path().is_some() || !self.drop_in_paths(&[SERVICE]).is_empty()
    }

    fn main_unit_path(&self) -> Option<String> {
        self.unit_path(SERVICE)
    }

    fn unit_path(&self, unit: &str) -> Option<String> {
        let mut paths = self
            .unit_folders
            .iter()
            .map(|folder| [folder, "/", unit].concat());
        paths.find(|path| self.root.exists(path))
    }

    /// A drop-in hides one of the same name in a folder of lower precedence. Those for every
    /// service, in `service.d`, rank lowest (`unit_file_find_dropin_paths` in systemd's src/shared/dropin.c).
    fn drop_in_paths(&self, units: &[&str]) -> Vec<String> {
        let mut by_name = BTreeMap::new();
        for unit in units {
            for folder in self.unit_folders.iter().rev() {
                let folder = [folder, "/", unit, ".d"].concat();
                for path in self.root.list(&folder) {
                    let name = path[folder.len() + 1..].to_owned();
                    if name.ends_with(".conf") && !name.contains('/') && !name.starts_with('.') {
                        by_name.insert(name, path);
                    }
                }
            }
        }
        by_name.into_values().collect()
    }

    /// Lists the files that an `EnvironmentFile=` names, as glob(3) would. `None` is for a plain path.
    fn matches_of(&self, pattern: &str) -> Option<Vec<String>> {
        let (folder, _) = pattern[..pattern.find(['*', '?', '['])?].rsplit_once('/')?;
        let glob = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .ok()?;
        let matcher = glob.compile_matcher();
        // A wildcard does not match the dot that starts a name.
        let hidden_parts = |path: &str| path.matches("/.").count();
        let mut paths = self.root.list(folder);
        paths.retain(|path| matcher.is_match(path) && hidden_parts(path) == hidden_parts(pattern));
        Some(paths)
    }

    /// Lists the names of what lies in a folder, or gives `None` if nothing does.
    fn names_in(&self, folder: &str) -> Option<Vec<String>> {
        let folder = folder.trim_end_matches('/');
        let paths = self.root.list(folder).into_iter();
        let names: Vec<String> = paths
            .map(|path| path[folder.len() + 1..].to_owned())
            .collect();
        (!names.is_empty()).then_some(names)
    }
}

impl Files for RootedFiles<'_> {
    fn main_unit(&self) -> Option<Arc<Source>> {
        self.root.read(&self.main_unit_path()?, SomeValues)
    }

    fn unit_drop_ins(&self) -> Vec<Arc<Source>> {
        let paths = self.drop_in_paths(&DROP_IN_OWNERS).into_iter();
        paths
            .filter_map(|path| self.root.read(&path, layout::secrecy_if_private(&path)))
            .collect()
    }

    fn kernel(&self) -> kernel::found::Found {
        kernel::found::Found::under(self.root)
    }

    fn root(&self) -> Option<&dyn Root> {
        Some(self.root)
    }

    fn kubeadm(&self) -> Found {
        let has_joined = self.root.exists(kubeadm::KUBECONFIG);
        let discovery = self.root.read(kubeadm::DISCOVERY, SomeValues);
        let discovery = discovery.and_then(|source| Kubeconfig::read(&source).ok());
        Found {
            discovery: Vec::from_iter(discovery),
            sources: Vec::from_iter(self.root.read(kubeadm::CONFIG, SomeValues)),
            standing: if has_joined {
                Standing::Spent
            } else {
                Standing::Waiting
            },
        }
    }

    /// Files that are missing here are taken to be absent, but for those written at boot or by hand.
    fn env_files(&self, paths: &[&str]) -> EnvironmentFiles {
        let paths = if self.has_command() {
            paths
        } else {
            &USUAL_ENV_FILES
        };
        let mut files = EnvironmentFiles {
            sources: Vec::new(),
            missing: Vec::new(),
            are_all: true,
        };
        for path in paths {
            let named = self
                .matches_of(path)
                .unwrap_or_else(|| vec![(*path).to_owned()]);
            let found: Vec<_> = named
                .iter()
                .filter_map(|path| self.root.read(path, Private))
                .collect();
            if found.is_empty() {
                files.missing.push((*path).to_owned());
                files.are_all &= USUAL_ENV_FILES.contains(path);
            }
            files.sources.extend(found);
        }
        files
    }

    fn main_configs(&self, path: Option<&str>, findings: &mut Vec<Finding>) -> Vec<ConfigFile> {
        let source = match path {
            Some(path) => self.root.read(path, SomeValues),
            None if self.has_command() => None,
            None => USUAL_CONFIGS
                .iter()
                .find_map(|path| self.root.read(path, SomeValues)),
        };
        source
            .and_then(|source| classify::config_file(&source, findings))
            .into_iter()
            .collect()
    }

    fn config_drop_ins(
        &self,
        folder: Option<&str>,
        findings: &mut Vec<Finding>,
    ) -> Vec<ConfigFile> {
        let mut paths = folder
            .map(|folder| self.root.list(folder.trim_end_matches('/')))
            .unwrap_or_default();
        // The kubelet walks the folder, so `a/b.conf` comes before `a.conf`.
        paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        let mut files = Vec::new();
        for (path, source) in paths
            .iter()
            .filter_map(|path| Some((path, self.root.read(path, Private)?)))
        {
            if path.ends_with(".conf") {
                files.extend(classify::config_file(&source, findings));
            } else if source.text.contains(KIND) {
                findings.push(DROP_IN_IGNORED.at(
                    &source.span(0..0),
                    format!("--config-dir skips {path}, because its name does not end in .conf"),
                ));
            }
        }
        files
    }

    fn kubeconfigs(&self, config: &Config, findings: &mut Vec<Finding>) -> Vec<Kubeconfig> {
        let mut files = Vec::new();
        for role in Role::ALL {
            let Some(path) = layout::file_of(config, role.flag()) else {
                continue;
            };
            match self
                .root
                .read(&path, SomeValues)
                .map(|source| Kubeconfig::read(&source))
            {
                None => {}
                Some(Err(fault)) => findings.push(*fault),
                Some(Ok(mut file)) => {
                    file.role = Some(role);
                    file.read_files(&path, |path| self.root.read_if_allowed(path, Secret));
                    files.push(file);
                }
            }
        }
        files
    }

    fn providers(&self, config: &Config, findings: &mut Vec<Finding>) -> Providers {
        let Some(path) = layout::file_of(config, CONFIG_FLAG) else {
            return Providers::default();
        };
        let in_folder = if self.root.exists(&path) {
            None
        } else {
            self.names_in(&path)
        };
        let paths = match &in_folder {
            Some(names) => names
                .iter()
                .filter(|name| credential_providers::is_read_from_folder(name))
                .map(|name| format!("{}/{name}", path.trim_end_matches('/')))
                .collect(),
            None => vec![path],
        };
        let sources = paths
            .iter()
            .filter_map(|path| self.root.read(path, Private));
        Providers {
            files: sources
                .filter_map(|source| classify::provider_file(&source, findings))
                .collect(),
            is_folder: in_folder.is_some(),
            programs: layout::file_of(config, PROGRAMS_FLAG)
                .and_then(|folder| self.names_in(&folder)),
        }
    }

    fn tls_files(&self, config: &Config) -> TlsFiles {
        let read = |field: &'static str| {
            let file = self
                .root
                .read_if_allowed(&layout::file_of(config, field)?, Secret)?;
            Some((field, file))
        };
        [
            "authentication.x509.clientCAFile",
            "tlsCertFile",
            "tlsPrivateKeyFile",
        ]
        .into_iter()
        .filter_map(read)
        .collect()
    }

    fn containerd(&self) -> Option<Containerd> {
        let unit = containerd::unit::SERVICE;
        containerd::rooted::read(
            self.root,
            self.unit_path(unit),
            &self.drop_in_paths(&[unit]),
        )
    }

    fn slices(&self) -> Vec<String> {
        let paths = self
            .unit_folders
            .iter()
            .flat_map(|folder| self.root.list(folder));
        paths
            .filter(|path| path.ends_with(".slice"))
            .filter_map(|path| path.rsplit('/').next().map(str::to_owned))
            .collect()
    }
}
