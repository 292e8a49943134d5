//! Credential provider configs. Mirrors pkg/credentialprovider/plugin/config.go and plugin.go.

mod decoding;
mod match_images;
mod token;

use std::collections::HashSet;

use super::Context;
use crate::base::duration;
use crate::component::kubelet::credential_providers::{
    CONFIG_FLAG, PROGRAMS_FLAG, ProviderFile, Providers,
};
use crate::component::kubelet::installed::{CONFIG_NOT_READ, Installed};
use crate::diagnostic::{Severity, quoted, rules};
use crate::syntax::yaml::Tree;

rules! {
    BAD_PROVIDER_CONFIG = "bad-provider-config", Error,
        "The kubelet exits on a credential provider config that it cannot decode, that has no provider, or whose provider lacks a name, an API version, images or a cache duration.",
        "correct the provider";
    PROVIDER_NEVER_MATCHES = "provider-never-matches", Warning,
        "A pattern is matched against an image's name without its tag: `*` stands for one part of the host, and the port and path are plain text. Images that match none are pulled without credentials.",
        "write the registry's host, and at most the start of a path, as in `*.example.org/team`";
    PROVIDER_NOT_INSTALLED = "provider-not-installed", Warning,
        "The kubelet exits unless the folder of programs has an executable with each provider's name.",
        "name the provider after its program, or install the program";
}

/// One item of `providers`.
struct Provider<'a> {
    tree: &'a Tree,
    /// As in "the provider `ecr`".
    label: String,
}

impl Provider<'_> {
    /// Where a finding about the whole provider points. Its other lines may hold secrets.
    fn place(&self) -> &Tree {
        self.tree.get("name").unwrap_or(self.tree)
    }
}

fn refuse(cx: &mut Context, place: &Tree, message: String) {
    cx.report(&[], BAD_PROVIDER_CONFIG.at(&place.span, message));
}

pub fn check(cx: &mut Context, node: &Installed) {
    let Providers {
        files,
        is_folder,
        programs,
    } = &node.providers;
    let config = cx.config;
    let minor = config.version.minor;
    let is_unread = config.all_flags_known
        && config.text(CONFIG_FLAG).is_empty()
        && !config.faulty.contains(&CONFIG_FLAG);
    if let Some(first) = files.first() {
        let span = &first.root.span;
        if config.catalog.flag(CONFIG_FLAG).is_none() {
            let message = format!(
                "kubelet {minor} has no credential providers, so it never reads {}",
                span.source.name
            );
            return cx.findings.push(
                CONFIG_NOT_READ
                    .at(span, message)
                    .with_help("upgrade to 1.20 or later")
                    .judged_by("kubelet", minor),
            );
        }
        if is_unread {
            let message = format!(
                "ExecStart= has no {CONFIG_FLAG}, so the kubelet never reads {}",
                span.source.name
            );
            let help = format!("add {CONFIG_FLAG} and {PROGRAMS_FLAG}");
            cx.findings
                .push(CONFIG_NOT_READ.at(span, message).with_help(help));
        }
    }
    let start = cx.findings.len();
    if *is_folder {
        folder(cx, files, programs.as_deref());
    } else {
        for file in files.chunks(1) {
            merged(cx, file, programs.as_deref());
        }
    }
    // With the gate off, the kubelet starts whatever the files hold.
    if !config.text(CONFIG_FLAG).is_empty() && cx.gate_is_off("KubeletCredentialProviders") {
        for finding in &mut cx.findings[start..] {
            finding.severity = Severity::Warning;
        }
    }
}

fn folder(cx: &mut Context, files: &[ProviderFile], programs: Option<&[String]>) {
    let rest = if !cx.config.catalog.behaviour.provider_config_may_be_folder {
        "which is a folder, and this minor reads only a file"
    } else if files.is_empty() {
        "a folder that has no readable file whose name ends in .json, .yaml or .yml"
    } else {
        return merged(cx, files, programs);
    };
    cx.report_that(&BAD_PROVIDER_CONFIG, &[CONFIG_FLAG], rest);
}

/// Checks the providers of files that the kubelet reads together.
fn merged(cx: &mut Context, files: &[ProviderFile], programs: Option<&[String]>) {
    let mut are_decoded = true;
    for file in files {
        are_decoded &= decoding::check(cx, file);
    }
    if !are_decoded {
        return;
    }
    let lists = files.iter().filter_map(|file| file.root.get("providers"));
    let trees: Vec<&Tree> = lists.flat_map(Tree::items).collect();
    if let ([first, ..], []) = (files, &trees[..]) {
        let place = first.root.get("providers").or(first.root.get("kind"));
        refuse(
            cx,
            place.unwrap_or(&first.root),
            "providers is empty, but needs at least one".into(),
        );
    }
    let mut names = HashSet::new();
    for tree in trees {
        let name = tree.text_at("name").unwrap_or_default();
        let label = format!("the provider {}", quoted(name));
        let provider = Provider { tree, label };
        if !names.insert(name) {
            refuse(
                cx,
                provider.place(),
                format!("two providers have the name {}", quoted(name)),
            );
        }
        program(cx, &provider, name, programs);
        api_version(cx, &provider);
        match_images::check(cx, &provider);
        cache_duration(cx, &provider);
        token::check(cx, &provider);
    }
}

/// A provider's name is that of its program.
fn program(cx: &mut Context, provider: &Provider, name: &str, programs: Option<&[String]>) {
    let (label, place) = (&provider.label, provider.place());
    if name.is_empty() {
        refuse(
            cx,
            place,
            "a provider has no name, which must be that of its program".into(),
        );
    } else if name.contains(['/', ' ']) || matches!(name, "." | "..") {
        refuse(
            cx,
            place,
            format!("{label} must have a file's plain name, without `/` or a space"),
        );
    } else if programs.is_some_and(|programs| !programs.iter().any(|program| program == name)) {
        let message = format!(
            "{label} has no program of its name in {}",
            quoted(cx.config.text(PROGRAMS_FLAG))
        );
        cx.report(&[], PROVIDER_NOT_INSTALLED.at(&place.span, message));
    }
}

fn api_version(cx: &mut Context, provider: &Provider) {
    const GROUP: &str = "credentialprovider.kubelet.k8s.io/";
    let known = &cx.config.catalog.behaviour.provider_apis;
    let expected = format!("{GROUP}{}", known.join(" or "));
    let label = &provider.label;
    let Some(api) = provider.tree.get("apiVersion") else {
        return refuse(
            cx,
            provider.place(),
            format!("{label} has no apiVersion, which must be {expected}"),
        );
    };
    let version = api.text().and_then(|api| api.strip_prefix(GROUP));
    if !known.iter().any(|known| Some(known.as_str()) == version) {
        refuse(
            cx,
            api,
            format!(
                "{label} has the apiVersion {}, but needs {expected}",
                api.describe()
            ),
        );
    }
}

fn cache_duration(cx: &mut Context, provider: &Provider) {
    let label = &provider.label;
    match provider.tree.get("defaultCacheDuration") {
        None => {
            let finding = BAD_PROVIDER_CONFIG.at(
                &provider.place().span,
                format!("{label} has no defaultCacheDuration"),
            );
            cx.report(
                &[],
                finding.with_help("add `defaultCacheDuration: 10m`, or `0s` for no cache"),
            );
        }
        Some(period) if matches!(period.text().map(duration::parse), Some(Ok(..0))) => {
            refuse(
                cx,
                period,
                format!(
                    "{label} has the defaultCacheDuration {}, which must not be negative",
                    period.describe()
                ),
            );
        }
        Some(_) => {}
    }
}
