//! Tells what each file of a node is. This is the one place where a path is given a meaning.

use super::NodeState;
use super::containerd::{self, Containerd};
use super::kernel::layout as kernel;
use super::kubeadm::layout as kubeadm;
use super::kubelet::layout::{self, SERVICE};
use super::kubelet::unit::SLICE;
use super::runtime::{RUNTIMES, Runtime};
use crate::base::secret::Secrecy;
use crate::tree::bundle::Bundle;
use crate::tree::file::Kind;

/// The settings that name a file, and what that makes the file. The first that fits counts.
const NAMED_BY: [(&str, Kind); 7] = [
    ("--config", Kind::KubeletConfig),
    ("--kubeconfig", Kind::Kubeconfig),
    ("--bootstrap-kubeconfig", Kind::BootstrapKubeconfig),
    ("authentication.x509.clientCAFile", Kind::ClientCa),
    ("tlsCertFile", Kind::KubeletInput),
    ("tlsPrivateKeyFile", Kind::KubeletInput),
    ("--image-credential-provider-config", Kind::KubeletInput),
];

impl NodeState {
    /// Gives each file its kind, by what this node's programs do with it.
    pub fn assign_kinds(&self, bundle: &mut Bundle) {
        let unit_folders = layout::unit_folders(bundle);
        let inputs = self.named_files();
        let kind_of = |path: &str| match inputs.iter().find(|(named, _)| named == path) {
            Some((_, kind)) => *kind,
            None => self.kind_by_place(path, &unit_folders),
        };
        for (path, special) in &mut bundle.specials {
            if special.target().is_some() {
                special.kind = kind_of(path);
            }
        }
        for (path, file) in &mut bundle.files {
            file.kind = kind_of(path);
            let if_private = match file.kind {
                Kind::KubeletUnit => layout::secrecy_if_private(path),
                kind if kind.has_known_keys() => Secrecy::SomeValues,
                _ => Secrecy::Private,
            };
            file.secrecy = file.secrecy.with_private_as(if_private);
        }
        for (path, _) in self.containerd.iter().flat_map(Containerd::secrets) {
            if let Some(file) = bundle.files.get_mut(path) {
                file.secrecy = file.secrecy.max(Secrecy::Private);
            }
        }
    }

    /// Lists the files that the kubelet's unit, flags, config and kubeconfigs name.
    fn named_files(&self) -> Vec<(String, Kind)> {
        let kubelet = &self.kubelet;
        let by_setting = NAMED_BY.into_iter();
        let mut files: Vec<(String, Kind)> = by_setting
            .filter_map(|(name, kind)| Some((layout::file_of(&kubelet.config, name)?, kind)))
            .collect();
        let environment = kubelet.environment_paths.iter().cloned();
        files.extend(environment.map(|path| (path, Kind::KubeletEnvironment)));
        files.extend(
            kubelet
                .program
                .clone()
                .map(|path| (path, Kind::KubeletProgram)),
        );
        // The kubelet has logind read its files again as it starts.
        files.push((kernel::LOGIND.into(), Kind::KubeletInput));
        files.push((kubeadm::CONFIG.into(), Kind::KubeadmConfig));
        files.push((kubeadm::DISCOVERY.into(), Kind::BootstrapKubeconfig));
        files
    }

    fn kind_by_place(&self, path: &str, unit_folders: &[String]) -> Kind {
        let config = &self.kubelet.config;
        let within_setting = |name| below(path, &layout::file_of(config, name)?);
        if within_setting("--config-dir").is_some_and(|name| name.ends_with(".conf")) {
            return Kind::KubeletConfigDropIn;
        }
        if within_setting("--image-credential-provider-config").is_some() {
            return Kind::KubeletInput;
        }
        // pkg/kubelet/config/file.go reads no subfolder and no hidden file.
        let is_manifest = |name: &str| !name.contains('/') && !name.starts_with('.');
        if within_setting("staticPodPath").is_some_and(is_manifest) {
            return Kind::StaticPod;
        }
        // Where the socket does not tell, it may be any of them.
        let own_runtime = Runtime::of(config);
        let runtimes = match &own_runtime {
            Some(runtime) => std::slice::from_ref(runtime),
            None => &RUNTIMES,
        };
        if let Some(name) = unit_folders.iter().find_map(|folder| below(path, folder)) {
            return unit_kind(name, runtimes);
        }
        let containerd = self.containerd.as_ref();
        let is_loaded = containerd.is_some_and(|containerd| containerd.loads(path))
            && runtimes
                .iter()
                .any(|runtime| runtime.unit == containerd::unit::SERVICE);
        if containerd.is_some_and(|containerd| containerd.is_registry_file(path)) {
            Kind::Other
        } else if is_loaded || runtimes.iter().any(|runtime| runtime.reads_at_start(path)) {
            Kind::RuntimeConfig
        } else if kernel::SYSCTL_FOLDER.reads(path) {
            Kind::Sysctl
        } else if kernel::MODULES_FOLDER.reads(path) {
            Kind::KernelModules
        } else {
            Kind::Other
        }
    }
}

/// Gives the rest of a path that lies below a folder.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/'))?
        .strip_prefix('/')
}

fn is_drop_in_name(name: &str) -> bool {
    name.ends_with(".conf") && !name.contains('/')
}

/// `name` is the path of a file within a folder of units.
fn unit_kind(name: &str, runtimes: &[&Runtime]) -> Kind {
    let unit = match name.split_once(".d/") {
        Some((unit, drop_in)) if is_drop_in_name(drop_in) => unit,
        None if !name.contains('/') => name,
        _ => return Kind::Other,
    };
    if unit == SERVICE {
        Kind::KubeletUnit
    } else if unit == SLICE || runtimes.iter().any(|runtime| runtime.unit == unit) {
        Kind::RuntimeUnit
    } else {
        Kind::Unit
    }
}
