//! The keys of the kubeadm component.

use super::{RANGES, Ranges};
use crate::base::source::Spanned;
use crate::profile::form::{Commas, FreeMap, List, Scalar, Text, choice};
use crate::profile::grammar;
use crate::profile::key::{defaulted, keys, optional};
use crate::profile::slot::{Defaulted, Optional};
use crate::syntax::yaml::Tree;

choice! {
    pub enum Role {
        Worker = "worker",
        ControlPlane = "control-plane",
        Init = "init",
    }
}

choice! {
    pub enum ProxyMode {
        Iptables = "iptables",
        Ipvs = "ipvs",
        Nftables = "nftables",
    }
}

keys! {
    pub struct Kubeadm {
        /// Whether the node joins as a worker or a control plane, or creates the cluster
        "role" role: Defaulted<Role> = defaulted(Role::FORM, "worker"),
        /// On a control plane, the address that its own API server advertises
        "advertiseAddress" advertise_address: Optional<String> =
            optional(Text("IP address", grammar::reachable_address)).otherwise("`nodeIP`"),
        /// The preflight checks of kubeadm whose failure is ignored
        "ignorePreflightErrors" ignore_preflight_errors: Optional<Vec<Spanned<String>>> =
            optional(Commas(Scalar("text", grammar::words))),
        /// With `role: init`, the addresses of the whole cluster's pods
        "podSubnet" pod_subnet: Optional<Ranges> = optional(RANGES),
        /// With `role: init`, where the control plane's images come from
        "imageRepository" image_repository: Optional<String> =
            optional(Text("registry and path", grammar::image_repository)).otherwise("kubeadm's own"),
        /// With `role: init`, further names for the API server's certificate
        "certSANs" cert_sans: Optional<Vec<Spanned<String>>> =
            optional(List(Text("name or address", grammar::certificate_name))),
        /// With `role: init`, how kube-proxy forwards traffic
        "proxyMode" proxy_mode: Optional<ProxyMode> = optional(ProxyMode::FORM).otherwise("kube-proxy's own"),
        /// Further fields of JoinConfiguration
        "join" join: Optional<Tree> = optional(FreeMap),
        /// Further fields of InitConfiguration
        "init" init: Optional<Tree> = optional(FreeMap),
        /// Further fields of ClusterConfiguration
        "cluster" cluster: Optional<Tree> = optional(FreeMap),
        /// Further fields of KubeProxyConfiguration
        "proxy" proxy: Optional<Tree> = optional(FreeMap),
    }
}
