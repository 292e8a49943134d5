//! Which releases the files are judged under, and how well a version fits the kubelet and the date.

use std::collections::HashSet;

use indexmap::IndexMap;
use time::Date;

use super::unknown::UNKNOWN_SETTING;
use crate::base::source::{Span, Spanned};
use crate::catalog::containerd::{self, Behaviour, Catalog, Release, Version, kubernetes};
use crate::component::containerd::Containerd;
use crate::component::containerd::files::top_level;
use crate::component::kubelet::config::Config as KubeletConfig;
use crate::component::kubelet::decode::BEYOND_CATALOG;
use crate::diagnostic::{Finding, Severity, rules};

rules! {
    VERSION_UNKNOWN = "containerd-version-unknown", Note,
        "Releases of containerd load the same files differently. Without a version, a fault that only some of them have is a note.",
        "give `lint` `--containerd-version`, or use the `containerd` key in a profile";
    VERSION_FIT = "containerd-version-fit", Note,
        "containerd lists the releases that it tests with each Kubernetes minor. 2.x no longer serves kubelets before 1.23, and 1.x does not report its cgroup driver, which kubelets are announced to need from 1.38.",
        "use a containerd that is recommended for this Kubernetes minor";
    END_OF_LIFE = "containerd-end-of-life", Note,
        "Upstream publishes no more patches for a containerd that is past its end of life, not even for security faults.",
        "plan the upgrade with `nodepack diff --containerd-to VERSION`, or waive this if a vendor supports it for longer";
}

const PROGRAM: &str = "containerd";

/// What makes the findings of two releases the same fault, although its consequences may differ.
#[derive(PartialEq, Eq, Hash)]
enum Fault {
    Setting(String),
    Line(String),
    /// A rule, and the start of a file.
    File(&'static str, Option<String>),
}

impl Fault {
    fn of(finding: &Finding) -> Self {
        match (&finding.subject.setting, &finding.span) {
            (Some(setting), _) => Self::Setting(setting.clone()),
            (None, Some(span)) if !span.range().is_empty() => Self::Line(span.to_string()),
            (None, start) => Self::File(finding.rule.name, start.as_ref().map(Span::to_string)),
        }
    }
}

/// Calls `under` for each release that the node may have, and sums the findings up.
pub(super) fn judge(
    containerd: &Containerd,
    under: impl Fn(Release) -> Vec<Finding>,
) -> Vec<Finding> {
    let Some(Spanned { value: version, .. }) = containerd.version else {
        return of_any_release(containerd, under);
    };
    let newest = Catalog::of(version).release;
    let label = |finding: Finding| finding.judged_by(PROGRAM, version);
    let mut findings: Vec<Finding> = under(newest).into_iter().map(label).collect();
    if version.patch.is_some() || version.is_beyond_catalog() {
        return findings;
    }
    // A minor stands for its newest patch, but the node may well have an older one.
    let identity = |finding: &Finding| {
        (
            finding.span.as_ref().map(Span::to_string),
            finding.message.clone(),
        )
    };
    let mut known: HashSet<_> = findings.iter().map(identity).collect();
    let releases = containerd::distinct_releases().iter().rev();
    for &older in releases.filter(|release| (version.first()..newest).contains(release)) {
        for finding in under(older) {
            let matters = finding.severity != Severity::Note && finding.rule != &UNKNOWN_SETTING;
            if matters && known.insert(identity(&finding)) {
                let finding = finding.judged_by(PROGRAM, format!("{} to {older}", version.first()));
                findings.push(finding.with_severity(Severity::Warning));
            }
        }
    }
    findings
}

/// Lists the releases that read the config version of every file, or else all.
fn candidates(containerd: &Containerd) -> Vec<Release> {
    let all_files = containerd.files.iter().chain(&containerd.strays);
    let documents = all_files.flat_map(|files| files.documents());
    let stated =
        documents.filter_map(|document| top_level(document, "version")?.value.as_integer());
    let highest = stated.max().unwrap_or_default();
    let all = containerd::distinct_releases();
    let reads_it = |release: &Release| Catalog::of((*release).into()).config_version() >= highest;
    let fitting: Vec<Release> = all.iter().copied().filter(reads_it).collect();
    if fitting.is_empty() {
        all.to_vec()
    } else {
        fitting
    }
}

/// One fault, with the mildest finding that any release has for it.
struct Tally {
    mildest: Finding,
    releases: Vec<Release>,
}

fn of_any_release(
    containerd: &Containerd,
    under: impl Fn(Release) -> Vec<Finding>,
) -> Vec<Finding> {
    let has_no_toml = containerd.files.is_none()
        && containerd.strays.is_empty()
        && containerd.registries.is_empty();
    if has_no_toml {
        return Vec::new();
    }
    let candidates = candidates(containerd);
    let mut tallies: IndexMap<Fault, Tally> = IndexMap::new();
    let mut all_fail = true;
    for &release in &candidates {
        let mut found = under(release);
        all_fail &= found.iter().any(Finding::is_error);
        found.sort_by_key(|finding| finding.severity);
        let mut seen = HashSet::new();
        for finding in found
            .into_iter()
            .filter(|finding| seen.insert(Fault::of(finding)))
        {
            let tally = tallies.entry(Fault::of(&finding)).or_insert_with(|| Tally {
                mildest: finding.clone(),
                releases: Vec::new(),
            });
            tally.releases.push(release);
            if finding.severity > tally.mildest.severity {
                tally.mildest = finding;
            }
        }
    }
    let mut findings = Vec::new();
    for Tally { mildest, releases } in tallies.into_values() {
        if releases.len() == candidates.len() {
            findings.push(mildest.judged_by(PROGRAM, minors_of(&releases)));
            continue;
        }
        let is_newest_patch =
            |release: &Release| Catalog::of(minor_of(*release)).release == *release;
        let newest_patches: Vec<Release> = releases.into_iter().filter(is_newest_patch).collect();
        if !newest_patches.is_empty()
            && mildest.severity != Severity::Note
            && mildest.rule != &UNKNOWN_SETTING
        {
            let finding = mildest.judged_by(PROGRAM, minors_of(&newest_patches));
            // Where each release fails for a reason of its own, the files are wrong for all.
            let stays_error = all_fail && finding.is_error();
            findings.push(finding.with_severity(if stays_error {
                Severity::Error
            } else {
                Severity::Note
            }));
        }
    }
    let message = format!(
        "containerd's version is not known, so its files are held only to what holds for all of {}",
        minors_of(&candidates)
    );
    findings.push(VERSION_UNKNOWN.finding(message));
    findings
}

fn minor_of(release: Release) -> Version {
    Version::from(release).as_minor()
}

/// Gives "1.7" or "1.6 to 2.4".
fn minors_of(releases: &[Release]) -> String {
    let ends = releases.first().into_iter().chain(releases.last());
    let mut ends: Vec<String> = ends.map(|release| minor_of(*release).to_string()).collect();
    ends.dedup();
    ends.join(" to ")
}

pub(super) fn check(
    containerd: &Containerd,
    kubelet: Option<&KubeletConfig>,
    today: Option<Date>,
    findings: &mut Vec<Finding>,
) {
    let Some(Spanned {
        value: version,
        span,
    }) = &containerd.version
    else {
        return;
    };
    let catalog = Catalog::of(*version);
    let minor = catalog.minor;
    if version.is_beyond_catalog() {
        let message = format!(
            "containerd {version} is newer than the catalog, and is judged as {}",
            minor.version
        );
        findings.push(BEYOND_CATALOG.at(span, message));
    } else if today.is_some_and(|today| minor.end_of_life < today) {
        let message = format!(
            "containerd {} reached its end of life on {}",
            minor.version, minor.end_of_life
        );
        findings.push(END_OF_LIFE.at(span, message));
    }
    let fit = kubelet.and_then(|kubelet| fit(*version, catalog, kubelet));
    findings.extend(fit.map(|finding| finding.at(Some(span))));
}

fn fit(version: Version, catalog: &Catalog, kubelet: &KubeletConfig) -> Option<Finding> {
    let minor = kubelet.version.minor;
    if kubelet.uses_dockershim() == Some(true) {
        return None;
    }
    if kubernetes::speaks_only_alpha_cri(minor) && !catalog.has(Behaviour::ServesAlphaCri) {
        let message = format!(
            "kubelet {minor} speaks only v1alpha2 of the CRI, which containerd {version} does not serve"
        );
        return Some(VERSION_FIT.finding(message).with_severity(Severity::Error));
    }
    if kubernetes::announces_need_of_reported_driver(minor)
        && !catalog.has(Behaviour::ReportsCgroupDriver)
    {
        let message = format!(
            "containerd {version} does not report its cgroup driver, and kubelet {minor} is announced to need that; its release is unconfirmed"
        );
        return Some(
            VERSION_FIT
                .finding(message)
                .with_severity(Severity::Warning),
        );
    }
    let message = || {
        format!(
            "containerd {version} is older than the releases that are recommended for Kubernetes {minor}"
        )
    };
    kubernetes::is_below_recommended(catalog.release, minor).then(|| VERSION_FIT.finding(message()))
}
