//! Renders `containerd`: one complete config, the drop-in that names it, and the registries' files.

mod config;
mod registries;
mod service;
mod settings;
mod value;

use crate::base::source::Span;
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::rules::network::socket_path;
use crate::component::local::LocalInputs;
use crate::component::renderer::Renderer;
use crate::component::runtime::{CONTAINERD, Runtime};
use crate::diagnostic::{Finding, quoted};
use crate::profile::host::{CONFLICTING_SETTINGS, Host, MISSING_SETTING};
use crate::tree::file::File;

const ENDPOINT: &str = "containerRuntimeEndpoint";

/// `kubelet` is what the kubelet is meant to get. Its driver and socket are containerd's too,
/// whichever key set them.
pub fn render(renderer: &mut Renderer, kubelet: &Config, local: &LocalInputs) {
    let host = renderer.host;
    let Some(keys) = host.containerd.stated() else {
        return renderer.findings.extend(paths_without_use(host));
    };
    renderer.findings.extend(other_runtime(kubelet, &keys.span));
    let logins = registries::logins(&keys.value, local, renderer.findings);
    let file = config::render(keys, kubelet, &logins, renderer.findings);
    let path = &host.paths.containerd_config;
    let origin = path.span().cloned();
    renderer.add(path, File { origin, ..file });
    service::render(renderer, &keys.value);
    registries::render(renderer, &keys.value, local);
}

/// A shared layer may hold the paths for hosts of which only some have containerd, so only a host
/// whose `containerd` was never set is told.
fn paths_without_use(host: &Host) -> Option<Finding> {
    let paths = &host.paths;
    let span = paths.containerd_config.span().or(paths.containerd.span())?;
    if !host.containerd.is_absent() {
        return None;
    }
    let message = "this path is for containerd's files, which need the key `containerd`";
    let finding = MISSING_SETTING.at(span, message);
    Some(finding.with_help("add `containerd: {version: 2.1}`, with the node's version"))
}

/// Reports a kubelet that would not talk to the containerd that is being configured.
fn other_runtime(kubelet: &Config, section: &Span) -> Option<Finding> {
    let endpoint = kubelet.text(ENDPOINT);
    let cause = match Runtime::of(kubelet) {
        Some(runtime) if runtime.unit == CONTAINERD.unit => return None,
        Some(runtime) => format!("the kubelet talks to {}", runtime.unit),
        None if socket_path(endpoint).is_some() || kubelet.faulty.contains(&ENDPOINT) => {
            return None;
        }
        None => format!(
            "the kubelet's endpoint {} is no Unix socket",
            quoted(endpoint)
        ),
    };
    let finding = CONFLICTING_SETTINGS
        .finding(format!("containerd is set, but {cause}"))
        .at(kubelet.get(ENDPOINT).and_then(Setting::span))
        .also(Some(section), "containerd");
    Some(finding.with_help("correct `criEndpoint`, or set `containerd: null` for this host"))
}
