//! The parts of a node that nodepack manages.
//!
//! A component owns its paths on the node and five jobs: render, read, check, diff and import. The
//! calls are static, so a rule that spans components has typed access to each.

pub mod action;
pub mod containerd;
pub mod credentials;
pub mod destinations;
mod drop_in;
pub mod files;
pub mod first_boot;
pub mod kernel;
mod kinds;
pub mod kubeadm;
pub mod kubelet;
mod lines;
pub mod local;
mod login;
pub mod proxy;
pub mod renderer;
pub mod runtime;
mod variables;

use self::containerd::Containerd;
use self::credentials::Credentials;
use self::kernel::Kernel;
use self::kubeadm::handover::Handover;
use self::kubelet::config::Config;
use self::kubelet::installed::{self, Files, Installed};
use self::kubelet::intent::Intent;
use self::kubelet::rules::{self, NodeContext};
use self::local::LocalInputs;
use self::renderer::Renderer;
use crate::catalog::version::Version;
use crate::diagnostic::Finding;
use crate::profile::host::Host;
use crate::tree::bundle::Bundle;

/// Renders a host's files. `config` is what the kubelet is meant to make of `intent`.
pub fn render(
    host: &Host,
    intent: &Intent,
    config: &Config,
    local: &LocalInputs,
    findings: &mut Vec<Finding>,
) -> Bundle {
    let templates = local.templates(host.templates.stated(), findings);
    let credentials = Credentials::read(host, config, local, findings);
    let variables = variables::of(host, intent, config);
    let mut renderer = Renderer::new(host, &templates, &variables, findings);
    kubelet::render::render(&mut renderer, intent, config, &credentials);
    kubeadm::render::render(&mut renderer, intent, config, &credentials);
    containerd::render::render(&mut renderer, config, local);
    kernel::render::render(&mut renderer, config);
    proxy::render(&mut renderer, config, local);
    files::render(&mut renderer, local);
    let bundle = renderer.finish();
    destinations::check(host, &bundle, findings);
    bundle
}

/// What each component makes of a node's files, whether they were rendered or found.
pub struct NodeState {
    pub kubelet: Installed,
    pub kubeadm: kubeadm::Documents,
    /// Absent where the node has none of its files.
    pub containerd: Option<Containerd>,
    pub kernel: Kernel,
}

impl NodeState {
    pub fn read(files: &dyn Files, version: &Version, findings: &mut Vec<Finding>) -> Self {
        let kubeadm = kubeadm::Documents::read(files, version, findings);
        let handover = Handover::of(&kubeadm, findings);
        let kubelet = installed::assemble(files, handover, version, findings);
        if let Some(root) = files.root() {
            files::others::check(root, &kubelet.config, findings);
        }
        Self {
            kubelet,
            kubeadm,
            containerd: files.containerd(),
            kernel: Kernel::read(&files.kernel(), findings),
        }
    }

    /// Makes a node of which only the kubelet's configuration is known.
    pub fn of_config(config: Config) -> Self {
        Self {
            kubelet: Installed::of_config(config),
            kubeadm: kubeadm::Documents::default(),
            containerd: None,
            kernel: Kernel::default(),
        }
    }

    /// Applies every rule that a node's files alone can break.
    pub fn check(&self, context: NodeContext, findings: &mut Vec<Finding>) {
        let Self {
            kubelet,
            kubeadm,
            containerd,
            kernel,
        } = self;
        if let Some(containerd) = containerd {
            containerd::rules::check(containerd, Some(&kubelet.config), context.today, findings);
        }
        rules::check_node(kubelet, context, findings);
        kubeadm.check(kubelet, findings);
        kernel.check(&kubelet.config, findings);
    }
}
