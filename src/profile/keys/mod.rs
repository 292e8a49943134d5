//! Every key of a profile. Validation, the schema, the docs, `explain` and `import` all read these
//! declarations. The top-level keys are here, and each section has its file.

pub mod cluster;
pub mod containerd;
pub mod credential_providers;
pub mod files;
pub mod inventory;
pub mod kernel;
pub mod kubeadm;
pub mod kubelet;
pub mod login;
pub mod package;
pub mod paths;
pub mod proxy;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::LazyLock;

use ipnet::IpNet;

use self::cluster::{Cluster, Credentials, Join};
use self::containerd::Containerd;
use self::credential_providers::CredentialProviders;
use self::files::FileEntry;
use self::kernel::Kernel;
use self::kubeadm::Kubeadm;
use self::kubelet::{CgroupDriver, CgroupVersion, Delivery, Machine, Reserved, Taint, Unit};
use self::package::{Binaries, Package};
use self::paths::Paths;
use self::proxy::Proxy;
use super::form::{
    ANY_NAME, Any, Commas, FreeMap, LINE, List, LocalPath, Map, Named, Scalar, Section, Shaped,
    TEXT, Text,
};
use super::grammar::{self, WebAddress, Written};
use super::key::{Declaration, Keys, defaulted, keys, optional, required, section};
use super::shape::{KeyInfo, Shape};
use super::slot::{Defaulted, Mapped, Optional};
use crate::base::arch::{ARCHES, Arch};
use crate::base::source::Spanned;
use crate::catalog::version::Version;
use crate::remote::ssh::Destination;
use crate::syntax::yaml::Tree;

pub type Addresses = Vec<Spanned<Written<IpAddr>>>;
pub type Ranges = Vec<Spanned<Written<IpNet>>>;

const ADDRESSES: Commas<Written<IpAddr>> = Commas(Scalar("IP address", grammar::addresses));
const RANGES: Commas<Written<IpNet>> = Commas(Scalar("CIDR range", grammar::ranges));
const FOLDER: Scalar<String> = Scalar("absolute path", grammar::node_folder);
const MODE: Scalar<u32> = Scalar("octal mode", grammar::mode);
const URL: Scalar<WebAddress> = Scalar("URL", grammar::web_address);
const VERSION: Scalar<Version> = Scalar("version", Version::supported);
const ARCH: Shaped<Scalar<Arch>> =
    Shaped(Scalar("architecture", grammar::arch), || Shape::Choice {
        names: ARCHES.iter().map(|arch| arch.name).collect(),
        aliases: ARCHES
            .iter()
            .flat_map(|arch| [arch.deb, arch.rpm])
            .collect(),
    });
const FIELDS: Shaped<FreeMap> = Shaped(FreeMap, || Shape::KubeletFields);
const FLAGS: Shaped<Map<Any>> = Shaped(
    Map {
        keys: Text("NAME", grammar::flag_name),
        values: Any,
    },
    || Shape::KubeletFlags,
);
const FILES: Map<Section<FileEntry>> = Map {
    keys: Text("PATH", grammar::node_path),
    values: Section::FORM,
};

keys! {
    /// The settings of one host.
    pub struct Settings {
        /// The kubelet's version, such as `1.36.3`, `1.37.0-rc.1` or `1.36`
        "version" version: Spanned<Version> = required(VERSION),
        /// The processor architecture that the package is built for
        "arch" arch: Defaulted<Arch> = defaulted(ARCH, "amd64").always_explained(),
        /// How the node gets its identity in the cluster: from kubeadm, from a bootstrap token, from a certificate
        /// that you issue, or not at all
        "join" join: Defaulted<Join> = defaulted(Join::FORM, "kubeadm").always_explained(),
        /// The cluster that the node joins
        "cluster" cluster: Defaulted<Cluster> = section::<Cluster>(),
        /// The kubelet's cgroup driver, which must match the runtime's
        "cgroupDriver" cgroup_driver: Mapped<Defaulted<CgroupDriver>> =
            defaulted(CgroupDriver::FORM, "systemd").maps_to("cgroupDriver"),
        /// The cgroup version that the machine runs, against which the settings are checked
        "cgroupVersion" cgroup_version: Defaulted<CgroupVersion> =
            defaulted(CgroupVersion::FORM, "2").always_explained(),
        /// The socket on which the kubelet reaches the container runtime
        "criEndpoint" cri_endpoint: Mapped<Defaulted<String>> =
            defaulted(Text("socket address", grammar::one_line), "unix:///run/containerd/containerd.sock")
                .maps_to("containerRuntimeEndpoint"),
        /// The CPU, memory and storage that are kept from pods
        "reserved" reserved: Defaulted<Reserved> = section::<Reserved>(),
        /// The machine's capacity, from which nodepack works out reservations and what is left for pods
        "machine" machine: Defaulted<Machine> = section::<Machine>(),
        /// The name of the Node in the cluster. With `auto`, the kubelet takes the machine's name
        "nodeName" node_name: Optional<String> =
            optional(Text("DNS name", grammar::dns_name)).otherwise("the host's name"),
        /// The address that the node reports, or one IPv4 and one IPv6 address
        "nodeIP" node_ip: Mapped<Optional<Addresses>> = optional(ADDRESSES).maps_to("--node-ip"),
        /// The addresses of this node's pods, for when the cluster assigns none
        "podCIDR" pod_cidr: Mapped<Optional<Ranges>> = optional(RANGES).maps_to("podCIDR"),
        /// The labels that the Node gets when it first registers
        "labels" labels: Mapped<Optional<Vec<Named<String>>>> =
            optional(Map { keys: ANY_NAME, values: TEXT }).maps_to("--node-labels"),
        /// The taints that the Node gets when it first registers, each as `key=value:Effect` or as a map
        "taints" taints: Mapped<Optional<Vec<Spanned<Taint>>>> =
            optional(List(kubelet::TAINT)).maps_to("registerWithTaints"),
        /// Any field of the kubelet's config (KubeletConfiguration), under its upstream name, such as `maxPods`
        "kubelet" kubelet: Optional<Tree> = optional(FIELDS),
        /// Any flag of the kubelet, without its leading dashes
        "flags" flags: Optional<Vec<Named<Tree>>> = optional(FLAGS),
        /// Additions to the kubelet's systemd unit
        "unit" unit: Defaulted<Unit> = section::<Unit>(),
        /// The programs that give the kubelet a registry's credentials
        "credentialProviders" credential_providers: Optional<CredentialProviders> =
            optional(Section::<CredentialProviders>::FORM),
        /// The settings of containerd. Without this key, nodepack writes no config for it
        "containerd" containerd: Optional<Containerd> = optional(Section::<Containerd>::FORM),
        /// Kernel modules and sysctls. With this key set, the host also gets those that its other settings need
        "kernel" kernel: Optional<Kernel> = optional(Section::<Kernel>::FORM),
        /// The HTTP proxy that the kubelet and containerd go through
        "proxy" proxy: Optional<Proxy> = optional(Section::<Proxy>::FORM),
        /// Where the programs and the generated files are on the node
        "paths" paths: Defaulted<Paths> = section::<Paths>(),
        /// Further files for the package, each under its path on the node
        "files" files: Optional<Vec<Named<FileEntry>>> = optional(FILES),
        /// Variables of your own, for templates, `!template` values and `--select`
        "vars" vars: Optional<Tree> = optional(FreeMap),
        /// A folder whose templates replace the built-in ones of the same names
        "templates" templates: Optional<PathBuf> = optional(LocalPath),
        /// How the settings reach the kubelet: as its whole config, as a drop-in over kubeadm's, through a
        /// ConfigMap, or as flags
        "delivery" delivery: Defaulted<Delivery> = defaulted(Delivery::FORM, "file"),
        /// Where nodepack finds the node's bootstrap token or certificate
        "credentials" credentials: Defaulted<Credentials> = section::<Credentials>(),
        /// The settings of `/etc/kubernetes/kubeadm-config.yaml`. Without this key, that file is not written
        "kubeadm" kubeadm: Optional<Kubeadm> = optional(Section::<Kubeadm>::FORM),
        /// The programs that nodepack packs too. One that is not named here must come from elsewhere
        "binaries" binaries: Defaulted<Binaries> = section::<Binaries>(),
        /// The name, revision, formats and dependencies of the host's package
        "package" package: Defaulted<Package> = section::<Package>(),
        /// Where `status` and `rollout` reach the host: `HOST`, `USER@HOST` or `ssh://USER@HOST:PORT`
        "ssh" ssh: Optional<Destination> =
            optional(Scalar("ssh destination", Destination::parse)).otherwise("the host's name"),
        /// The rules whose findings you accept, each with your reason
        "allow" allow: Optional<Vec<Named<String>>> = optional(Map { keys: ANY_NAME, values: LINE }),
    }
}

pub const EXTENDS: &str = "extends";
pub const HOSTS: &str = "hosts";
pub const INVENTORY: &str = "inventory";

/// The keys that say which hosts there are, and which layers they have. They are read before any host exists.
pub const STRUCTURE: [&str; 3] = [EXTENDS, HOSTS, INVENTORY];

/// Describes the keys in [`STRUCTURE`].
pub fn of_file() -> [KeyInfo; 3] {
    [
        optional(List(LocalPath)).describe(
            EXTENDS,
            "The profiles whose settings this one inherits. Under a host, it names further profiles for that host",
        ),
        optional(FreeMap).describe(
            HOSTS,
            "The hosts, by name or as a range such as `web-[01:20]`, each with settings of its own or with none",
        ),
        optional(inventory::FORM).describe(
            INVENTORY,
            "A CSV table with a row for each host, or a map that says how to read an inventory of Ansible",
        ),
    ]
}

/// Describes the keys of one host's settings.
pub fn of_host() -> &'static [KeyInfo] {
    static KEYS: LazyLock<Vec<KeyInfo>> = LazyLock::new(Settings::describe);
    &KEYS
}

/// Says whether a file with this top-level key is a profile.
pub fn lists_hosts(key: &str) -> bool {
    key == HOSTS || key == INVENTORY
}

pub fn top_level_names() -> impl Iterator<Item = &'static str> {
    STRUCTURE.into_iter().chain(Settings::NAMES.iter().copied())
}

pub fn is_top_level(name: &str) -> bool {
    top_level_names().any(|known| known == name)
}

/// A key, with the dotted path that leads to it.
pub struct KeyAt {
    pub path: String,
    pub info: &'static KeyInfo,
}

/// Lists every key that has a fixed path, each section before its keys.
pub fn all() -> &'static [KeyAt] {
    fn add(keys: &'static [KeyInfo], prefix: &str, all: &mut Vec<KeyAt>) {
        for info in keys {
            let path = format!("{prefix}{}", info.name);
            let below = format!("{path}.");
            all.push(KeyAt { path, info });
            if let Shape::Section(inner) = &info.shape {
                add(inner, &below, all);
            }
        }
    }
    static ALL: LazyLock<Vec<KeyAt>> = LazyLock::new(|| {
        let mut all = Vec::new();
        add(of_host(), "", &mut all);
        all
    });
    &ALL
}

/// Finds the key that maps to a field or flag of the kubelet.
pub fn for_field(field: &str) -> Option<&'static KeyAt> {
    all().iter().find(|key| key.info.field == Some(field))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{self, Catalog};
    use crate::profile::shape::Fallback;

    #[test]
    fn every_key_maps_to_a_setting_that_the_kubelet_has() {
        let catalog = Catalog::of(catalog::newest());
        for field in all().iter().filter_map(|key| key.info.field) {
            assert!(
                catalog.field(field).is_some() || catalog.flag(field).is_some(),
                "{field}"
            );
        }
    }

    #[test]
    fn every_exception_names_a_value_that_its_key_takes() {
        let exceptions = all().iter().filter_map(|key| match key.info.fallback {
            Fallback::Value(default) => default.exception,
            _ => None,
        });
        for exception in exceptions {
            let key = of_host().iter().find(|key| key.name == exception.key);
            let shape = key.map(|key| &key.shape);
            assert!(
                matches!(shape, Some(Shape::Choice { names, .. }) if names.contains(&exception.value)),
                "{}: {}",
                exception.key,
                exception.value
            );
        }
    }
}
