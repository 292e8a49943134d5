//! What containerd refuses, ignores or misapplies, alone and beside the kubelet.

mod driver;
mod hosts;
mod imports;
mod kubelet;
mod losses;
mod registry;
mod runtimes;
mod service;
mod snapshotter;
mod startup;
mod unknown;
mod versions;

use time::Date;

use super::config::Config;
use super::files::{ConfigFiles, Findings, Scope};
use super::{Containerd, refusals};
use crate::catalog::containerd::{Catalog, Release};
use crate::component::kubelet::config::Config as KubeletConfig;
use crate::diagnostic::{Finding, Rule, Severity};
use crate::syntax::toml;

pub static RULES: [&[&Rule]; 14] = [
    toml::RULES,
    refusals::RULES,
    imports::RULES,
    unknown::RULES,
    losses::RULES,
    startup::RULES,
    runtimes::RULES,
    snapshotter::RULES,
    registry::RULES,
    hosts::RULES,
    driver::RULES,
    kubelet::RULES,
    service::RULES,
    versions::RULES,
];

/// Judges containerd's files. Without `today`, nothing that depends on the date is.
pub fn check(
    containerd: &Containerd,
    kubelet: Option<&KubeletConfig>,
    today: Option<Date>,
    findings: &mut Vec<Finding>,
) {
    findings.extend(versions::judge(containerd, |release| {
        under(release, containerd, kubelet)
    }));
    versions::check(containerd, kubelet, today, findings);
    service::check(containerd, findings);
}

/// Gives what is wrong if the node has this release.
fn under(
    release: Release,
    containerd: &Containerd,
    kubelet: Option<&KubeletConfig>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let catalog = Catalog::of(release.into());
    for file in &containerd.registries {
        hosts::check(file, catalog, &mut findings);
    }
    for stray in &containerd.strays {
        findings.extend_from_slice(&alone(stray, release, Scope::Part));
    }
    let Some(files) = &containerd.files else {
        return findings;
    };
    let config = files.config(release.into());
    let serves_kubelet =
        kubelet.is_none_or(|kubelet| kubelet::is_served(containerd, &config, kubelet));
    let scope = if serves_kubelet {
        Scope::Whole
    } else {
        Scope::WithoutCri
    };
    findings.extend_from_slice(&alone(files, release, scope));
    if !config.refusals.is_empty() {
        return findings;
    }
    imports::check_strays(containerd, &mut findings);
    if let Some(kubelet) = kubelet {
        findings.extend(kubelet::other_socket(containerd, &config, kubelet));
    }
    if !serves_kubelet || config.cri().disabled_by.is_some() {
        return findings;
    }
    let cx = &mut Context {
        files,
        config: &config,
        findings: &mut findings,
    };
    driver::check(cx, kubelet);
    registry::check_folder(cx, &containerd.registries);
    snapshotter::check_file_system(cx, containerd.mounts.as_ref());
    kubelet::check(cx, containerd, kubelet);
    findings
}

/// Applies the rules that need only the config's files. Hosts that share those share the result.
fn alone(files: &ConfigFiles, release: Release, scope: Scope) -> Findings {
    files.judged(release, scope, || {
        let config = files.config(release.into());
        let mut findings = config.refusals.clone();
        let cx = &mut Context {
            files,
            config: &config,
            findings: &mut findings,
        };
        imports::check(cx);
        if !config.refusals.is_empty() {
            return findings;
        }
        unknown::check(cx);
        startup::check_values(cx);
        // A file that stands alone here may be one of many on the node.
        if scope == Scope::Part {
            return findings;
        }
        losses::check(cx);
        startup::check_server(cx);
        if scope == Scope::Whole && startup::check_cri(cx) {
            runtimes::check(cx);
            snapshotter::check(cx);
            registry::check(cx);
            kubelet::check_image(cx);
        }
        findings
    })
}

struct Context<'a> {
    files: &'a ConfigFiles,
    config: &'a Config,
    findings: &'a mut Vec<Finding>,
}

impl Context<'_> {
    /// Reports a finding, at the start of the main file if it has no better place.
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding.at(self.files.start().as_ref()));
    }

    /// Reports that something is not set. That is no error while an import that was not seen may set it.
    fn report_lack(&mut self, mut finding: Finding) {
        let imports = self.files.files.values().flat_map(|file| &file.imports);
        let mut unseen = imports.filter(|import| !import.is_all_seen && import.found.is_empty());
        if let Some(import) = unseen.next() {
            finding.severity = finding.severity.max(Severity::Warning);
            finding = finding.also(
                Some(&import.span),
                "unless a file that this imports sets it",
            );
        }
        self.report(finding);
    }
}
