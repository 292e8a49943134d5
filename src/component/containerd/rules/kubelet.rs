//! What pods need of containerd beside the cgroup driver: its socket, the sandbox image and CNI plugins.

use std::path::{Path, PathBuf};

use super::Context;
use crate::catalog::containerd::{Behaviour, kubernetes, names};
use crate::catalog::value::Setting;
use crate::component::containerd::Containerd;
use crate::component::containerd::config::Config;
use crate::component::containerd::unit::SERVICE;
use crate::component::kubelet::config::Config as KubeletConfig;
use crate::component::kubelet::rules::network::socket_path;
use crate::component::runtime::Runtime;
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::go::image;
use crate::syntax::systemd::UNKNOWN;
use crate::syntax::toml;
use crate::tree::workspace::normalize;

rules! {
    SOCKET = "containerd-socket", Error,
        "The kubelet exits if nothing answers at `containerRuntimeEndpoint`.",
        "give containerd's `address` and the kubelet's endpoint the same path";
    SANDBOX_IMAGE = "containerd-sandbox-image", Error,
        "Every pod starts with the sandbox image, which containerd pulls without the kubelet's credentials. Before 1.6.22 and 1.7.3 it does not pin that image, so the kubelet may collect it, and the node stays Ready while no pod starts.",
        "name an image such as `registry.k8s.io/pause:3.10`";
    CNI_FOLDER = "containerd-cni-folder", Warning,
        "Debian's containerd looks for CNI plugins in `/usr/lib/cni`, while network add-ons install theirs to `/opt/cni/bin`. Pods then stay in ContainerCreating.",
        "use `/opt/cni/bin`, or waive this if the plugins come from Debian's package";
}

const ENDPOINT: &str = "containerRuntimeEndpoint";
const IMAGE_FLAG: &str = "--pod-infra-container-image";

/// Gives a field of the kubelet, unless it was refused or a file that was not seen may set it.
pub(super) fn known<'a>(kubelet: &'a KubeletConfig, field: &str) -> Option<&'a Setting> {
    if kubelet.faulty.contains(&field) || !kubelet.is_known(field) {
        return None;
    }
    kubelet.get(field)
}

/// Gives the path of the kubelet's socket, if that is known and is not containerd's.
fn foreign_socket<'a>(config: &Config, kubelet: &'a KubeletConfig) -> Option<&'a str> {
    let under_run = |path: &str| -> PathBuf {
        let path = normalize(Path::new(path));
        path.strip_prefix("/var/run")
            .map_or(path.clone(), |rest| Path::new("/run").join(rest))
    };
    let path = socket_path(known(kubelet, ENDPOINT)?.text())?;
    let own = config.cri().socket.text();
    let own = own.strip_prefix("unix://").unwrap_or(own);
    (!path.contains(UNKNOWN) && under_run(path) != under_run(own)).then_some(path)
}

/// Says whether the kubelet is meant to use this containerd. Under Docker, or beside k3s's own, it is not.
pub(super) fn is_served(containerd: &Containerd, config: &Config, kubelet: &KubeletConfig) -> bool {
    if kubelet.uses_dockershim() == Some(true) {
        return false;
    }
    if foreign_socket(config, kubelet).is_none() {
        return true;
    }
    match Runtime::of(kubelet) {
        Some(runtime) => runtime.unit == SERVICE,
        None => containerd.version.is_some() || config.cri().socket.span.is_some(),
    }
}

pub(super) fn other_socket(
    containerd: &Containerd,
    config: &Config,
    kubelet: &KubeletConfig,
) -> Option<Finding> {
    let path = quoted(foreign_socket(config, kubelet)?);
    let socket = &config.cri().socket;
    let label = kubelet.label(ENDPOINT);
    let endpoint = kubelet.get(ENDPOINT).and_then(Setting::span);
    if !is_served(containerd, config, kubelet) {
        let message = format!(
            "{label} is {path}, which is not this containerd's socket, so its CRI settings are not judged"
        );
        return Some(
            SOCKET
                .finding(message)
                .at(endpoint)
                .with_severity(Severity::Note)
                .with_help("if the kubelet is meant to use it, give both the same path"),
        );
    }
    let message = format!(
        "containerd's address is {}, but the kubelet's {label} is {path}",
        quoted(socket.text())
    );
    Some(
        SOCKET
            .finding(message)
            .at(socket.span.as_ref())
            .also(endpoint, ENDPOINT),
    )
}

pub(super) fn check(cx: &mut Context, containerd: &Containerd, kubelet: Option<&KubeletConfig>) {
    if let Some(kubelet) = kubelet {
        let knows_patch = containerd
            .version
            .as_ref()
            .is_some_and(|version| version.value.patch.is_some());
        unpinned_image(cx, kubelet, knows_patch);
    }
    let folders = &cx.config.cri().cni_folders;
    let has = |wanted: &str| {
        toml::texts(&folders.value).any(|folder| Path::new(folder) == Path::new(wanted))
    };
    if has("/usr/lib/cni") && !has("/opt/cni/bin") {
        let label = folders
            .span
            .as_ref()
            .and_then(|span| span.text().split([' ', '=']).next());
        let message = format!(
            "{} is /usr/lib/cni, so containerd does not find the CNI plugins that add-ons put in /opt/cni/bin",
            label.unwrap_or_default()
        );
        // It is the stock config on Debian, and so only advice to one who has not asked about containerd.
        let severity = if containerd.version.is_some() {
            Severity::Warning
        } else {
            Severity::Note
        };
        cx.report(
            CNI_FOLDER
                .finding(message)
                .at(folders.span.as_ref())
                .with_severity(severity),
        );
    }
}

/// Judges the sandbox image by itself.
pub(super) fn check_image(cx: &mut Context) {
    let config = cx.config;
    let image = &config.cri().sandbox_image;
    let is_default = image.is_zero() && config.catalog.has(Behaviour::DefaultsEmptySandboxImage);
    if let Some(span) = &image.span
        && !is_default
        && image::full_name(image.text()).is_none()
    {
        let label = config.label(&names::sandbox_image());
        let message = format!(
            "{label} is {}, which is not an image reference, so no pod starts",
            quoted(image.text())
        );
        cx.report(SANDBOX_IMAGE.at(span, message));
    }
}

fn unpinned_image(cx: &mut Context, kubelet: &KubeletConfig, knows_patch: bool) {
    let config = cx.config;
    if config.catalog.has(Behaviour::PinsSandboxImage) {
        return;
    }
    let image = &config.cri().sandbox_image;
    let flag = kubelet.explicit(IMAGE_FLAG);
    let flag_counts = kubernetes::keeps_sandbox_image_of_flag(kubelet.version.minor);
    let cause = match flag {
        Some(flag) if flag_counts && flag.text() == image.text() => return,
        Some(flag) if flag_counts => format!("{IMAGE_FLAG} spares {} instead", quoted(flag.text())),
        None if flag_counts && !kubelet.all_flags_known => return,
        // Elastic Container Registry always wants a login, so there the image cannot come back.
        _ if knows_patch || image.text().contains(".dkr.ecr.") => {
            "containerd does not pin it".into()
        }
        _ => return,
    };
    let label = config.label(&names::sandbox_image());
    let message = format!(
        "{label} is {}, which the kubelet may collect: {cause}",
        quoted(image.text())
    );
    let finding = SANDBOX_IMAGE
        .finding(message)
        .at(image.span.as_ref())
        .also(flag.and_then(Setting::span), IMAGE_FLAG);
    cx.report(
        finding
            .with_severity(Severity::Warning)
            .with_help("use a containerd that pins it: 1.6.22, 1.7.3 or later"),
    );
}
