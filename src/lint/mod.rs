//! `lint`: what is wrong with the files that a node has already.

mod containerd;
mod extent;
mod target;

use std::path::Path;

use anyhow::{anyhow, bail};
use indexmap::IndexMap;
use time::Date;

pub use self::target::Target;
use crate::base::source::{Source, Span, Spanned};
use crate::catalog;
use crate::catalog::version::Version;
use crate::component::NodeState;
use crate::component::kubelet::decode::BEYOND_CATALOG;
use crate::component::kubelet::installed::NOT_READ;
use crate::component::kubelet::rules::{NodeContext, cis};
use crate::component::kubelet::support;
use crate::diagnostic::waiver::{Waiver, Waivers};
use crate::diagnostic::{Finding, Report, counted};
use crate::input::read::{self, OpenRoot};
use crate::input::{Holder, Input, Node, live};
use crate::profile::discover::UNREADABLE_FILE;
use crate::profile::keys::kubelet::CgroupVersion;
use crate::remote::ssh::Ssh;
use crate::rulebook;
use crate::tree::workspace::Disk;

pub struct Options {
    pub target: Target,
    pub ssh: Ssh,
    /// For the files that state none.
    pub version: Option<Version>,
    pub containerd_version: Option<catalog::containerd::Version>,
    pub cgroup_version: CgroupVersion,
    pub checks_cis: bool,
    /// Each is `RULE` or `RULE=REASON`.
    pub allow: Vec<String>,
    /// In seconds since 1970.
    pub now: i64,
    pub today: Date,
}

pub struct Outcome {
    pub report: Report,
    /// What was judged, for the summary.
    pub subject: String,
    /// Which parts of it were there to judge, in a sentence or two.
    pub extent: String,
    /// Whether some settings went unjudged for want of a version.
    pub lacks_version: bool,
    /// The place of the findings that concern the whole run.
    pub input: Span,
}

pub fn run(options: &Options) -> anyhow::Result<Outcome> {
    let waivers = waivers(&options.allow)?;
    judge_all(options, waivers).map_err(|cause| options.target.with_hint(cause))
}

fn judge_all(options: &Options, mut waivers: Waivers) -> anyhow::Result<Outcome> {
    let target = &options.target;
    let input = target.open(&options.ssh)?;
    let is_one_of_many = input.nodes.len() - input.fragments() > 1;
    let mut report = Report::default();
    // Each version, with the first file that it judged.
    let mut versions: IndexMap<Version, Option<Span>> = IndexMap::new();
    let mut extent = String::new();
    let mut judged = Vec::new();
    let mut lacks_version = false;
    let mut first_file = None;
    for (name, node) in &input.nodes {
        let mut findings = Vec::new();
        let mut is_named = is_one_of_many;
        let mut file = node.holder.first_path().map(Span::of_path);
        let version = version_of(node, options, &mut findings);
        let alone =
            containerd::without_kubelet(&node.holder, version.is_some(), options, &mut findings);
        if version.is_some() || alone.is_some() {
            judged.push(&node.holder);
        }
        match version {
            _ if alone.is_some() => extent.extend(alone),
            Some(version) => {
                match judge(&node.holder, &version, options, &mut findings) {
                    Ok(Some(state)) => {
                        extent += &extent::of_node(&state);
                        file = main_file(&state).or(file);
                    }
                    Ok(None) => {}
                    Err(cause) if input.is_single => return Err(cause),
                    Err(cause) => findings.push(UNREADABLE_FILE.finding(format!("{cause:#}"))),
                }
                versions.entry(version).or_insert_with(|| file.clone());
            }
            None if matches!(node.holder, Holder::Fragment(_)) => lacks_version = true,
            None if input.is_single => return Err(target.without_version(&node.holder)),
            None => {
                let finding = NOT_READ
                    .finding("files that do not say their Kubernetes version are not judged");
                findings.push(finding.with_help("give --kubernetes-version"));
                is_named = true;
                lacks_version = true;
            }
        }
        waivers.apply(&mut findings);
        for mut finding in findings {
            if let Some(file) = &file {
                finding.fall_back_on(file);
            }
            // A finding with a place names its node by that file.
            let host = (is_named && finding.span.is_none()).then_some(name);
            report.add(finding, host);
        }
        first_file = first_file.or(file);
    }
    let mut findings = input.findings.clone();
    for (version, file) in &versions {
        let notes = support::notes(version.minor, options.today);
        for mut finding in beyond_catalog(version).into_iter().chain(notes) {
            if let Some(file) = file {
                finding.fall_back_on(file);
            }
            findings.push(finding);
        }
    }
    waivers.apply(&mut findings);
    report.extend(findings);
    report.extend(waivers.iter().filter_map(Waiver::unused));
    if is_one_of_many {
        extent = extent::of_many(&judged);
    }
    Ok(Outcome {
        report,
        subject: subject(target, &input, &Vec::from_iter(versions.into_keys())),
        extent,
        lacks_version,
        input: first_file.unwrap_or_else(|| Span::of_path(&target.paths()[0])),
    })
}

/// Finds the file that best stands for a node: its config, or else its unit.
fn main_file(state: &NodeState) -> Option<Span> {
    let kubelet = &state.kubelet;
    let settings = kubelet.config.settings.values();
    let mut fields = settings.filter(|setting| setting.origin.flag().is_none());
    let line = fields
        .find_map(|field| field.span())
        .or(kubelet.directives.first().map(|directive| &directive.span))?;
    Some(Span::of_path(Path::new(&line.source.name)))
}

fn beyond_catalog(version: &Version) -> Option<Finding> {
    let newest = catalog::newest();
    let message =
        format!("Kubernetes {version} is newer than the catalog, and is judged as {newest}");
    (version.minor > newest).then(|| BEYOND_CATALOG.finding(message))
}

fn subject(target: &Target, input: &Input, versions: &[Version]) -> String {
    let mut subject = match target {
        Target::Paths(paths)
            if paths
                .iter()
                .any(|path| path.is_dir() || live::is_live(path)) =>
        {
            let names: Vec<String> = paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            names.join(", ")
        }
        Target::Paths(paths) => counted(paths.len(), "file"),
        Target::Root(root) => root.display().to_string(),
    };
    if input.fragments() > 0 || input.nodes.is_empty() {
        subject += &format!(" with {}", counted(input.fragments(), "fragment"));
    }
    if !versions.is_empty() {
        let versions: Vec<String> = versions.iter().map(Version::to_string).collect();
        subject += &format!(" against kubelet {}", versions.join(", "));
    }
    subject
}

fn version_of(node: &Node, options: &Options, findings: &mut Vec<Finding>) -> Option<Version> {
    let given = options.version.as_ref();
    match &node.holder {
        Holder::Fragment(fragment) => fragment.version_or(given, findings),
        Holder::Files(files) => given.cloned().or_else(|| read::version_of_cluster(files)),
        _ => given.or(node.version.as_ref()).cloned(),
    }
}

/// Judges one node, and gives what was read of it, unless it is a fragment.
fn judge(
    holder: &Holder,
    version: &Version,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> anyhow::Result<Option<NodeState>> {
    let mut context = NodeContext {
        now: Some(options.now),
        today: Some(options.today),
        ..NodeContext::default()
    };
    if options.cgroup_version == CgroupVersion::V1 {
        context.cgroup_v1 = Some(Spanned::new(
            (),
            &Source::new("--cgroup-version", "1").whole(),
        ));
    }
    let mut state = match holder {
        Holder::Fragment(fragment) => {
            let config = fragment.judge(version, &context, findings);
            if options.checks_cis {
                cis::check(&config, findings);
            }
            return Ok(None);
        }
        Holder::Files(files) => read::loose(files, version, findings),
        Holder::Root { folder, record } => {
            let root = OpenRoot::new(&Disk, folder, record.as_ref());
            read_root(&root, version, options, findings)?
        }
        Holder::Live(node) => read_root(&node.open(version)?, version, options, findings)?,
        Holder::Profile(_) | Holder::Package(_) => bail!("lint reads a node's files"),
    };
    if let Some(found) = &mut state.containerd {
        containerd::set_version(found, options);
    }
    state.check(context, findings);
    if options.checks_cis {
        cis::check(&state.kubelet.config, findings);
    }
    Ok(Some(state))
}

fn read_root(
    root: &OpenRoot,
    version: &Version,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> anyhow::Result<NodeState> {
    let state = root.state(version, findings)?;
    // Only under a root are modes the node's own.
    if options.checks_cis {
        cis::check_modes(&state.kubelet.config, &root.files(), findings);
    }
    Ok(state)
}

fn waivers(allow: &[String]) -> anyhow::Result<Waivers> {
    let mut waivers = Waivers::default();
    for text in allow {
        let name = text.split(['=', ':']).next().unwrap_or_default().trim();
        let span = Source::new("--allow", text.as_str()).whole();
        let waiver = Waiver::new(name, &span, rulebook::all());
        waivers.add(waiver.map_err(|fault| anyhow!("{}; {}", fault.text(), fault.help()))?);
    }
    Ok(waivers)
}
