//! Places on the node.

use super::containerd;
use crate::profile::form::{Scalar, Text};
use crate::profile::grammar;
use crate::profile::key::{DefaultedKey, Keys, defaulted, keys, optional};
use crate::profile::slot::{Defaulted, Optional};

const ABSOLUTE: &str = "absolute path";

fn path(default: &'static str) -> DefaultedKey<Text> {
    defaulted(Text(ABSOLUTE, grammar::node_path), default).always_explained()
}

keys! {
    pub struct Paths {
        /// The kubelet's program
        "kubelet" kubelet: Defaulted<String> =
            defaulted(Text(ABSOLUTE, grammar::program), "/usr/bin/kubelet").always_explained(),
        /// The folder of the generated systemd units
        "unitDir" unit_dir: Defaulted<String> =
            defaulted(Scalar(ABSOLUTE, grammar::node_folder), "/etc/systemd/system")
                .always_explained(),
        /// The kubelet's config. With `delivery: flags`, it is the one that the node has already
        "config" config: Defaulted<String> = path("/etc/kubernetes/kubelet-config.yaml")
            .but_with("delivery", "dropIn", "/etc/kubernetes/kubelet.conf.d/50-nodepack.conf"),
        /// The kubeconfig of a node that has joined
        "kubeconfig" kubeconfig: Defaulted<String> = path("/etc/kubernetes/kubelet.conf")
            .but_with("join", "certificate", "/var/lib/kubelet/kubeconfig"),
        /// The kubeconfig that the node joins with
        "bootstrapKubeconfig" bootstrap_kubeconfig: Defaulted<String> =
            path("/etc/kubernetes/bootstrap-kubelet.conf"),
        /// The cluster's CA certificate
        "ca" ca: Defaulted<String> = path("/etc/kubernetes/pki/ca.crt")
            .but_with("join", "certificate", "/var/lib/kubernetes/ca.pem"),
        /// The node's certificate, with `join: certificate`
        "cert" cert: Defaulted<String> = path("/var/lib/kubelet/HOST.pem"),
        /// The key of that certificate
        "key" key: Defaulted<String> = path("/var/lib/kubelet/HOST-key.pem"),
        /// The file with the bootstrap token, if the token is not embedded
        "token" token: Defaulted<String> = path("/etc/kubernetes/bootstrap-token"),
        /// containerd's program, if the profile sets `containerd`
        "containerd" containerd: Optional<String> =
            optional(Text(ABSOLUTE, grammar::program)).otherwise("the one that systemd finds"),
        /// containerd's config, if the profile sets `containerd`
        "containerdConfig" containerd_config: Defaulted<String> =
            path("/etc/containerd/node-config.toml").explained_with(containerd::SECTION),
    }
}

impl Paths {
    /// Gives each of the kubelet's paths under its key. They are declared first.
    pub fn by_key(&self) -> impl Iterator<Item = (&'static str, &Defaulted<String>)> {
        // Taken apart, so that a new key does not compile until it is listed here.
        let Self {
            kubelet,
            unit_dir,
            config,
            kubeconfig,
            bootstrap_kubeconfig,
            ca,
            cert,
            key,
            token,
            containerd: _,
            containerd_config: _,
        } = self;
        let paths = [
            kubelet,
            unit_dir,
            config,
            kubeconfig,
            bootstrap_kubeconfig,
            ca,
            cert,
            key,
            token,
        ];
        Self::NAMES.iter().copied().zip(paths)
    }
}
