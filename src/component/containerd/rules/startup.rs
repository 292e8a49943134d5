//! What makes containerd exit, or run without its CRI, once it has loaded its files.

use super::Context;
use crate::base::{duration, suggest};
use crate::catalog::containerd::names::{self, CRI, PLUGINS};
use crate::catalog::containerd::values::{Allowed, CONSTRAINTS, Consequence, Constraint};
use crate::catalog::containerd::{Catalog, MINORS};
use crate::component::containerd::config::Config;
use crate::diagnostic::{Severity, quoted, rules};
use crate::syntax::toml::Path;

rules! {
    BAD_VALUE = "containerd-bad-value", Error,
        "containerd checks some values only as it starts. It then exits, or runs on without the CRI, so that the service looks healthy while the kubelet cannot start.",
        "correct the value";
    CRI_DISABLED = "containerd-cri-disabled", Error,
        "The kubelet talks to containerd's CRI plugin, which the config in Docker's package turns off. No import can turn it on again.",
        "take it out of `disabled_plugins` in this file";
    CONFLICT = "containerd-conflict", Error,
        "containerd refuses these settings together. It exits, or runs on without the CRI.",
        "remove one of them";
}

/// How a message ends if the CRI's validation fails.
pub(super) const NO_CRI: &str = "so the CRI does not load";

pub(super) fn check_values(cx: &mut Context) {
    let config = cx.config;
    for (path, written) in &config.written.entries {
        let Some(text) = written.value.as_str().filter(|text| !text.is_empty()) else {
            continue;
        };
        let name = config.catalog.name_of(path);
        let applies =
            |rule: &&Constraint| name.len() == rule.name.len() && name.is_within(&rule.name);
        let Some(constraint) = CONSTRAINTS.iter().find(applies) else {
            continue;
        };
        let wanted = match &constraint.allowed {
            Allowed::Duration if duration::parse(text).is_err() => {
                "a duration, such as \"30s\"".into()
            }
            Allowed::Words(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(text)) => {
                format!("one of {}", words.join(", "))
            }
            _ => continue,
        };
        let (outcome, severity) = match constraint.consequence {
            Consequence::Exit => ("so containerd exits", Severity::Error),
            Consequence::NoCri => (NO_CRI, Severity::Error),
            Consequence::Default => ("so containerd uses the default", Severity::Warning),
        };
        let label = if path.key(0) == PLUGINS {
            path.name().to_owned()
        } else {
            path.to_string()
        };
        let message = format!(
            "{} is {}, which is not {wanted}, {outcome}",
            quoted(&label),
            quoted(text)
        );
        cx.report(BAD_VALUE.at(&written.span, message).with_severity(severity));
    }
}

/// Mirrors `CreateTopLevelDirectories` and `New` in cmd/containerd/server/server.go.
pub(super) fn check_server(cx: &mut Context) {
    let config = cx.config;
    if let (Some(root), Some(state)) = (
        config.get(&names::root()),
        config.get(&Path::of(&["state"])),
    ) && root.value == state.value
    {
        let message = format!(
            "root and state are both {}, so containerd exits",
            quoted(root.text())
        );
        let finding = CONFLICT
            .finding(message)
            .at(root.span.as_ref())
            .also(state.span.as_ref(), "state");
        cx.report(finding.with_help("give each a folder of its own"));
    }
    for required in &config.required {
        let name = quoted(&required.value);
        if let Some(disabled) = config.disabling(&required.value) {
            let message = format!(
                "{name} is in both required_plugins and disabled_plugins, so containerd exits"
            );
            cx.report(
                CONFLICT
                    .at(&required.span, message)
                    .also(Some(&disabled.span), "disabled"),
            );
        } else if is_surely_absent(config.catalog, &required.value) {
            let message = format!(
                "required_plugins names {name}, which containerd does not have, so it exits"
            );
            let help = suggest::did_you_mean(&required.value, config.catalog.plugins());
            cx.report(BAD_VALUE.at(&required.span, message).with_help(help));
        }
    }
}

/// The catalog lists only the plugins that have settings, so another name may be right.
fn is_surely_absent(catalog: &Catalog, plugin: &str) -> bool {
    let has_it = |catalog: &Catalog| catalog.plugins().any(|known| known == plugin);
    let is_of_another = MINORS
        .iter()
        .any(|minor| has_it(Catalog::of(minor.version)));
    !has_it(catalog)
        && (is_of_another || suggest::is_slip(plugin, [CRI, names::CRI_RUNTIME, names::CRI_IMAGES]))
}

/// Says whether the CRI is enabled.
pub(super) fn check_cri(cx: &mut Context) -> bool {
    if let Some(item) = &cx.config.cri().disabled_by {
        let name = quoted(item.span.text());
        let message = format!(
            "disabled_plugins has {name}, so containerd serves no CRI and the kubelet cannot start"
        );
        cx.report(CRI_DISABLED.at(&item.span, message));
        return false;
    }
    cni_folders(cx);
    streaming_key_pair(cx);
    true
}

/// Mirrors `ValidateRuntimeConfig` in internal/cri/config/config.go.
fn cni_folders(cx: &mut Context) {
    let config: &Config = cx.config;
    let list = names::cni_bin_dirs();
    if let (Some(one), Some(many)) = (config.in_use(&names::cni_bin_dir()), config.in_use(&list))
        && config.catalog.default_of(&list).as_ref() != Some(&many.value)
    {
        let finding = CONFLICT.finding(format!("bin_dir and bin_dirs are both set, {NO_CRI}"));
        let finding = finding
            .at(one.span.as_ref())
            .also(many.span.as_ref(), "bin_dirs");
        cx.report(finding.with_help("keep only `bin_dirs`"));
    }
}

/// Mirrors `getStreamListenerMode` in internal/cri/config/streaming.go.
fn streaming_key_pair(cx: &mut Context) {
    let setting = |keys: &[&str]| cx.config.in_use(&Path::of(&[PLUGINS, CRI]).join(keys));
    let file = |key| setting(&["x509_key_pair_streaming", key]);
    let (given, fault) = match (file("tls_cert_file"), file("tls_key_file")) {
        (Some(given), _) | (_, Some(given)) if setting(&["enable_tls_streaming"]).is_none() => (
            given,
            "x509_key_pair_streaming is set without enable_tls_streaming",
        ),
        (Some(given), None) | (None, Some(given)) => (
            given,
            "x509_key_pair_streaming has only one of tls_cert_file and tls_key_file",
        ),
        _ => return,
    };
    let finding = CONFLICT
        .finding(format!("{fault}, {NO_CRI}"))
        .at(given.span.as_ref());
    cx.report(finding.with_help("set all three, or neither file"));
}
