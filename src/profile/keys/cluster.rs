//! The cluster that a node joins, and how it proves who it is.

use std::path::PathBuf;

use super::{ADDRESSES, Addresses, RANGES, Ranges, URL, VERSION};
use crate::catalog::version::Version;
use crate::profile::form::{LINE, LocalPath, Section, Switch, Text, choice};
use crate::profile::grammar::{self, WebAddress};
use crate::profile::key::{defaulted, keys, optional};
use crate::profile::slot::{Defaulted, Mapped, Optional};

/// kubeadm's default.
pub const ASSUMED_SERVICE_RANGE: &str = "10.96.0.0/12";

choice! {
    /// How the node gets its identity.
    pub enum Join {
        Kubeadm = "kubeadm",
        Token = "token",
        Certificate = "certificate",
        None = "none",
    }
}

impl Join {
    /// Says whether the kubelet gets its certificate through a bootstrap kubeconfig.
    pub fn bootstraps(self) -> bool {
        matches!(self, Self::Kubeadm | Self::Token)
    }
}

keys! {
    pub struct Cluster {
        /// The cluster's name in kubeconfigs
        "name" name: Defaulted<String> = defaulted(LINE, "kubernetes"),
        /// The API server's URL
        "server" server: Optional<WebAddress> = optional(URL),
        /// A file with the cluster's CA certificate, in PEM
        "ca" ca: Optional<PathBuf> = optional(LocalPath),
        /// The addresses of the cluster's Services
        "serviceCIDR" service_cidr: Optional<Ranges> =
            optional(RANGES).otherwise(ASSUMED_SERVICE_RANGE),
        /// The DNS server that pods are given
        "dns" dns: Mapped<Optional<Addresses>> =
            optional(ADDRESSES).otherwise("the tenth service address").maps_to("clusterDNS"),
        /// The cluster's DNS domain
        "domain" domain: Mapped<Defaulted<String>> =
            defaulted(Text("DNS name", grammar::domain), "cluster.local").maps_to("clusterDomain"),
        /// The control plane's version. A kubelet that is newer, or too much older, is reported
        "version" version: Optional<Version> = optional(VERSION),
    }
}

keys! {
    pub struct Credentials {
        /// Where nodepack reads the bootstrap token
        "token" token: Optional<TokenPlace> = optional(Section::<TokenPlace>::FORM),
        /// A folder with each host's certificate and key, as `HOST.pem` and `HOST-key.pem`
        "dir" dir: Optional<PathBuf> = optional(LocalPath),
        /// Whether the token or the key goes into the package. If not, you put it on the node
        "embed" embed: Defaulted<bool> = defaulted(Switch, "false"),
    }
}

keys! {
    pub struct TokenPlace {
        /// A file that holds the bootstrap token
        "file" file: Optional<PathBuf> = optional(LocalPath),
        /// An environment variable that holds the bootstrap token
        "env" env: Optional<String> = optional(Text("variable name", grammar::variable_name)),
    }
}
