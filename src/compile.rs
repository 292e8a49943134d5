//! The pipeline for one host: it is typed and rendered, and then judged by what its files say.

use crate::binaries::{self, BinarySpec};
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::decode::BEYOND_CATALOG;
use crate::component::kubelet::delivered::Comparison;
use crate::component::kubelet::installed::rooted::RootedFiles;
use crate::component::kubelet::installed::{Installed, NOT_READ, PROGRAM};
use crate::component::kubelet::intent::Intent;
use crate::component::kubelet::origins;
use crate::component::kubelet::rules::cgroups::CGROUP_VERSION;
use crate::component::kubelet::rules::eviction::DEFAULTS_DROPPED;
use crate::component::kubelet::rules::{self, NodeContext, cis, cluster};
use crate::component::kubelet::support;
use crate::component::local::LocalInputs;
use crate::component::{self, NodeState, kubeadm};
use crate::diagnostic::waiver::{Waiver, Waivers};
use crate::diagnostic::{Finding, Level, Severity, Tag};
use crate::profile::HostEntry;
use crate::profile::host::Host;
use crate::profile::keys::kubelet::CgroupVersion;
use crate::rulebook;
use crate::syntax::yaml::Tree;
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;

pub struct Compiler<'a> {
    pub local: &'a LocalInputs<'a>,
    /// The layers of `--kubernetes-version` and `--set`.
    pub command_line: &'a [Tree],
    pub checks_cis: bool,
}

pub struct Compiled {
    pub host: Host,
    pub intent: Intent,
    pub bundle: Bundle,
    /// What the node's programs make of the bundle.
    pub state: NodeState,
    pub wanted: Vec<BinarySpec>,
}

impl Compiled {
    /// Gives the configuration that the kubelet ends up with.
    pub fn config(&self) -> &Config {
        &self.state.kubelet.config
    }
}

/// What came of one host.
#[derive(Default)]
pub struct Compilation {
    /// Absent for a host that has no usable version.
    pub compiled: Option<Compiled>,
    /// Without those that were waived.
    pub findings: Vec<Finding>,
    pub waivers: Waivers,
}

/// Gives the number of hosts to take through each step together, out of so many that the threads share.
pub fn cohort_size(hosts: usize) -> usize {
    // More than this gain nothing, since their data then overflows the cache in turn.
    const LARGEST: usize = 16;
    hosts
        .div_ceil(rayon::current_num_threads())
        .clamp(1, LARGEST)
}

/// A host between two steps.
struct Underway<T> {
    /// Absent for a host that has no usable version.
    made: Option<T>,
    findings: Vec<Finding>,
}

/// Takes each host one step further.
fn step<A, B>(
    hosts: Vec<Underway<A>>,
    work: impl Fn(A, &mut Vec<Finding>) -> B,
) -> Vec<Underway<B>> {
    let advance = |Underway { made, mut findings }: Underway<A>| Underway {
        made: made.map(|made| work(made, &mut findings)),
        findings,
    };
    hosts.into_iter().map(advance).collect()
}

/// A host with what its kubelet is meant to make of it.
struct Planned {
    host: Host,
    intent: Intent,
    intended: Config,
}

struct Rendered {
    plan: Planned,
    bundle: Bundle,
    /// Absent until the files are read back, which they are only if they are all there.
    read: Option<ReadBack>,
}

struct ReadBack {
    state: NodeState,
    findings: Vec<Finding>,
}

impl Compiler<'_> {
    pub fn host(&self, entry: &HostEntry) -> Compilation {
        self.hosts([entry]).remove(0)
    }

    /// Compiles a few hosts, step by step. The code of all the steps overflows a processor's cache,
    /// so one host after another would take half as long again.
    pub fn hosts<'e>(&self, entries: impl IntoIterator<Item = &'e HostEntry>) -> Vec<Compilation> {
        let typed = entries.into_iter().map(|entry| {
            let mut findings = Vec::new();
            let made = Host::read(entry, self.command_line, &mut findings);
            Underway { made, findings }
        });
        let planned = step(typed.collect(), |host, findings| self.plan(host, findings));
        let rendered = step(planned, |plan, findings| self.render(plan, findings));
        let read = step(rendered, |rendered, findings| read_back(rendered, findings));
        let judged = step(read, |rendered, findings| self.judge(rendered, findings));
        judged.into_iter().map(|host| self.waive(host)).collect()
    }

    fn plan(&self, host: Host, findings: &mut Vec<Finding>) -> Planned {
        let intent = Intent::of(&host, findings);
        let intended = intent.effective(&host, findings);
        findings.extend(version_fault(&host));
        for note in support::notes(host.version.value.minor, self.local.today) {
            findings.push(note.at(Some(&host.version.span)));
        }
        Planned {
            host,
            intent,
            intended,
        }
    }

    fn render(&self, plan: Planned, findings: &mut Vec<Finding>) -> Rendered {
        let bundle = component::render(
            &plan.host,
            &plan.intent,
            &plan.intended,
            self.local,
            findings,
        );
        Rendered {
            plan,
            bundle,
            read: None,
        }
    }

    fn judge(&self, rendered: Rendered, findings: &mut Vec<Finding>) -> Compiled {
        let Planned {
            host,
            intent,
            intended,
        } = rendered.plan;
        let mut bundle = rendered.bundle;
        let context = NodeContext {
            now: Some(self.local.now),
            today: Some(self.local.today),
            ..NodeContext::of(&host)
        };
        let state = if let Some(read) = rendered.read {
            judge_files(&host, &bundle, read, intended, context, findings)
        } else {
            // The files are not all there, but the settings can still be judged in the same run.
            rules::check(&intended, &context, findings);
            NodeState::of_config(intended)
        };
        state.assign_kinds(&mut bundle);
        let config = &state.kubelet.config;
        cluster::check(&host, config, findings);
        if self.checks_cis {
            cis::check(config, findings);
            cis::check_modes(config, &RootedFiles::of_bundle(&bundle), findings);
        }
        hold_to_a_profiles_standard(&state.kubelet, &bundle, findings);
        let wanted = binaries::wanted_by(&host, findings);
        Compiled {
            host,
            intent,
            bundle,
            state,
            wanted,
        }
    }

    fn waive(&self, judged: Underway<Compiled>) -> Compilation {
        let mut findings = judged.findings;
        let mut waivers = Waivers::default();
        if let Some(compiled) = &judged.made {
            waivers = read_waivers(&compiled.host, &mut findings);
            waivers.apply(&mut findings);
            if !self.checks_cis {
                waivers.excuse(Tag::Cis);
            }
        }
        Compilation {
            compiled: judged.made,
            findings,
            waivers,
        }
    }
}

/// Reads the rendered files as `lint` does, so that the two cannot differ.
fn read_back(mut rendered: Rendered, so_far: &[Finding]) -> Rendered {
    let is_whole = so_far
        .iter()
        .all(|finding| finding.rule.level != Level::Blocking);
    if is_whole {
        let mut findings = Vec::new();
        let files = RootedFiles::of_bundle(&rendered.bundle);
        let state = NodeState::read(&files, &rendered.plan.host.version.value, &mut findings);
        rendered.read = Some(ReadBack { state, findings });
    }
    rendered
}

/// Judges the files as `lint` does, and against the profile that they came from.
fn judge_files(
    host: &Host,
    bundle: &Bundle,
    read: ReadBack,
    intended: Config,
    context: NodeContext,
    findings: &mut Vec<Finding>,
) -> NodeState {
    let (mut state, mut found) = (read.state, read.findings);
    let comparison = Comparison {
        host,
        bundle,
        read: &state.kubelet,
        intended: &intended,
    };
    comparison.check(findings);
    origins::adopt(&mut state.kubelet, host, intended);
    kubeadm::profile::adopt(&mut state.kubeadm, host, bundle);
    kubeadm::profile::check(
        &state.kubeadm,
        host,
        bundle,
        &state.kubelet.config,
        findings,
    );
    state.check(context, &mut found);
    state.kernel.check_shipped(bundle, &mut found);

    found.retain(|finding| !is_explained_by(host, &state.kubelet, finding));

    let of_profile = findings.len();
    for mut finding in found {
        let file = finding
            .span
            .as_ref()
            .and_then(|span| bundle.files.get(&span.source.name));
        // A generated file only repeats the profile, which has its finding on the better line.
        let is_generated = file.is_some_and(|file| file.owner != Owner::Files);
        let mut earlier = findings[..of_profile].iter();
        if is_generated && earlier.any(|earlier| earlier.rule == finding.rule) {
            continue;
        }
        let is_of_credential = |finding: &Finding| finding.rule.has(Tag::Credential);
        if is_of_credential(&finding) && findings[..of_profile].iter().any(is_of_credential) {
            continue;
        }
        let is_traced = trace_to_profile(&mut finding, bundle);
        let mut earlier = findings[..of_profile].iter();
        if is_traced && earlier.any(|earlier| earlier.is_error() && earlier.span == finding.span) {
            continue;
        }
        finding.subject.is_in_rendered_file = file.is_some() && !is_traced;
        findings.push(finding);
    }
    state
}

/// Moves a finding's places from generated lines to the profile's. Says whether its first place moved.
fn trace_to_profile(finding: &mut Finding, bundle: &Bundle) -> bool {
    let origin = finding
        .span
        .as_ref()
        .and_then(|span| bundle.origin_of(span));
    if let Some(origin) = origin {
        finding.span = Some(origin.clone());
    }
    for related in &mut finding.related {
        if let Some(origin) = bundle.origin_of(&related.span) {
            related.span = origin.clone();
        }
    }
    let first = finding.span.as_ref();
    finding
        .related
        .retain(|related| Some(&related.span) != first);
    origin.is_some()
}

/// Says whether the profile itself tells what the files left unread: that its `paths.kubelet` is the
/// kubelet, or that the node has the config beneath its settings.
fn is_explained_by(host: &Host, kubelet: &Installed, finding: &Finding) -> bool {
    finding.rule == &NOT_READ
        && match finding.subject.setting.as_deref() {
            Some(PROGRAM) => kubelet.program.as_ref() == Some(&*host.paths.kubelet),
            Some("--config") => host.delivery.get().has_foreign_base(),
            _ => false,
        }
}

fn version_fault(host: &Host) -> Option<Finding> {
    let (version, catalog) = (&host.version, host.catalog());
    let known = catalog.minor;
    if version.value.minor > known {
        let message = format!(
            "version {} is newer than the catalog, and is judged as {known}",
            version.value
        );
        return Some(BEYOND_CATALOG.at(&version.span, message));
    }
    if host.cgroup_version.get() == CgroupVersion::V1 || catalog.behaviour.supports_cgroup_v2 {
        return None;
    }
    let finding = CGROUP_VERSION
        .finding(format!(
            "cgroupVersion is 2, on which kubelet {known} does not run"
        ))
        .at(host.cgroup_version.span())
        .at(Some(&version.span))
        .with_help("set `cgroupVersion: 1`")
        .judged_by("kubelet", known);
    Some(finding.with_severity(Severity::Warning))
}

/// A profile is held to more than an existing file: nothing in it may be ignored.
fn hold_to_a_profiles_standard(kubelet: &Installed, bundle: &Bundle, findings: &mut Vec<Finding>) {
    // Under a profile's `kubelet`, only an explicit `null` drops a default signal.
    let is_from_profile = |signals: &Setting| {
        let is_rendered = signals
            .span()
            .is_some_and(|span| bundle.files.contains_key(&span.source.name));
        signals.origin.flag().is_none() && !is_rendered
    };
    if kubelet
        .config
        .get("evictionHard")
        .is_some_and(is_from_profile)
    {
        findings.retain(|finding| finding.rule != &DEFAULTS_DROPPED);
    }
    for finding in findings {
        if finding.rule.level == Level::Ignored && finding.severity == Severity::Warning {
            finding.severity = Severity::Error;
        }
    }
}

pub fn read_waivers(host: &Host, findings: &mut Vec<Finding>) -> Waivers {
    let mut waivers = Waivers::default();
    for entry in host.allow.items() {
        match Waiver::new(&entry.name, &entry.name_span, rulebook::all()) {
            Ok(waiver) => waivers.add(waiver),
            Err(fault) => findings.push(*fault),
        }
    }
    waivers
}
