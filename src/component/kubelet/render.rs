//! Renders the kubelet's units, its config, and the files that give it an identity.

use std::sync::Arc;

use super::config::Config;
use super::intent::Intent;
use super::layout::{DROP_IN, SERVICE};
use super::unit::{self, SLICE};
use super::{dynamic, render_providers, secrets};
use crate::base::secret::Secrecy;
use crate::component::credentials::Credentials;
use crate::component::renderer::Renderer;
use crate::component::runtime::Runtime;
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubelet::Delivery;
use crate::profile::slot::Defaulted;
use crate::tree::content::Content;
use crate::tree::file::{File, Owner};

pub fn render(
    renderer: &mut Renderer,
    intent: &Intent,
    config: &Config,
    credentials: &Credentials,
) {
    let host = renderer.host;
    unit::check(host, renderer.findings);
    units(renderer, intent, config);
    if host.delivery.get() != Delivery::Flags
        && let Some(content) = renderer.template("kubelet-config.yaml", None)
    {
        let secrecy = secrets::of_config(intent);
        if host.delivery.get() == Delivery::Dynamic {
            dynamic::render(renderer, &content, secrecy);
        }
        place(renderer, &host.paths.config, own_file(content, secrecy));
    }
    identity(renderer, credentials);
    render_providers::render(renderer);
}

/// Makes a file of the kubelet's that only root may read.
pub fn own_file(content: Arc<Content>, secrecy: Secrecy) -> File {
    File {
        owner: Owner::Kubelet,
        secrecy,
        ..File::new(content, 0o600)
    }
}

/// Adds a file at one of the host's `paths`.
fn place(renderer: &mut Renderer, path: &Defaulted<String>, file: File) {
    let origin = path.span().cloned();
    renderer.add(path, File { origin, ..file });
}

fn units(renderer: &mut Renderer, intent: &Intent, config: &Config) {
    let host = renderer.host;
    let (of_flags, of_additions) = (secrets::of_flags(intent), secrets::of_additions(host));
    if host.join.bootstraps() {
        add_unit(renderer, SERVICE, SERVICE, of_additions);
        add_unit(
            renderer,
            DROP_IN,
            &format!("{SERVICE}.d/{DROP_IN}"),
            of_flags,
        );
    } else {
        add_unit(renderer, SERVICE, SERVICE, of_additions.max(of_flags));
    }
    if !host.reserved.enforce.get() {
        return;
    }
    add_unit(renderer, SLICE, SLICE, Secrecy::Public);
    match Runtime::of(config) {
        Some(runtime) => {
            let name = format!("{}.d/{}", runtime.unit, unit::SLICE_DROP_IN);
            add_unit(renderer, unit::SLICE_DROP_IN, &name, Secrecy::Public);
        }
        None => renderer.findings.push(unit::unknown_runtime(host, config)),
    }
}

/// `name` is the file's path within the folder of units.
fn add_unit(renderer: &mut Renderer, template: &str, name: &str, secrecy: Secrecy) {
    let host = renderer.host;
    let Some(content) = renderer.template(template, None) else {
        return;
    };
    let file = File {
        mode: host.unit.mode.get(),
        origin: host.paths.unit_dir.span().cloned(),
        ..own_file(content, secrecy)
    };
    renderer.add(&format!("{}/{name}", *host.paths.unit_dir), file);
}

fn identity(renderer: &mut Renderer, credentials: &Credentials) {
    let (paths, join) = (&renderer.host.paths, renderer.host.join.get());
    // kubeadm writes the CA itself.
    if let Some(authority) = &credentials.authority
        && join != Join::Kubeadm
    {
        let file = own_file(Arc::clone(authority), Secrecy::Public);
        let mode = 0o644;
        place(renderer, &paths.ca, File { mode, ..file });
    }
    let (path, user) = match join {
        Join::Token => (&paths.bootstrap_kubeconfig, credentials.token_user(paths)),
        Join::Certificate => (&paths.kubeconfig, credentials.certificate_user(paths)),
        Join::Kubeadm | Join::None => return,
    };
    if let Some(file) = credentials.kubeconfig(renderer, &paths.ca, user) {
        let owner = Owner::Kubelet;
        place(renderer, path, File { owner, ..file });
    }
    if let Some(pair) = &credentials.key_pair {
        let certificate = Content::own(pair.certificate.as_bytes());
        place(
            renderer,
            &paths.cert,
            own_file(certificate, Secrecy::Public),
        );
        let key = Content::own(pair.key.as_bytes());
        place(renderer, &paths.key, own_file(key, Secrecy::Secret));
    }
}
