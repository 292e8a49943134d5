//! One side of a comparison, which gives each of its nodes as a snapshot.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::packaging::Packaging;
use super::pairing::Pair;
use super::snapshot::{Provenance, Snapshot};
use crate::base::ambient::Ambient;
use crate::binaries::at_hand::LocalBinaries;
use crate::catalog;
use crate::catalog::version::Version;
use crate::compile::{Compilation, Compiler};
use crate::component::kubelet::installed::NOT_READ;
use crate::component::kubelet::installed::classify::Form;
use crate::component::kubelet::rules::NodeContext;
use crate::component::local::LocalInputs;
use crate::component::{NodeState, containerd};
use crate::diagnostic::{Finding, Level, Severity, Tag};
use crate::fleet::checks::HostReport;
use crate::input::read::{self, OpenRoot};
use crate::input::{Holder, Input, LooseFile, Node};
use crate::profile::{HostEntry, overrides};
use crate::syntax::yaml::Tree;

pub struct Side<'a> {
    pub input: &'a Input<'a>,
    /// The command line's layers, for profiles.
    layers: Vec<Tree>,
    /// From the command line. It beats what a tree or a package says.
    version: Option<Version>,
    pub containerd_version: Option<Given>,
    local: LocalInputs<'a>,
    binaries: LocalBinaries<'a>,
}

/// A version of containerd from the command line. It beats what the files say.
#[derive(Clone, Copy)]
pub struct Given {
    pub option: &'static str,
    pub version: catalog::containerd::Version,
}

#[derive(Default)]
pub struct Reading {
    /// Absent if the side has no such node, or it cannot be read.
    pub snapshot: Option<Snapshot>,
    pub report: HostReport,
    /// Whether no version was known, so that the newest was used.
    pub is_version_guessed: bool,
}

/// Reads a few pairs of nodes. The profiles' hosts are compiled at once, and the rest pair by pair.
pub fn read_pairs<'a>(
    pairs: &'a [Pair],
    old: &'a Side,
    new: &'a Side,
) -> impl Iterator<Item = anyhow::Result<[Reading; 2]>> {
    let before = old.compile_among(pairs.iter().map(|pair| pair.old.as_ref()));
    let after = new.compile_among(pairs.iter().map(|pair| pair.new.as_ref()));
    let compiled = before.into_iter().zip(after);
    pairs
        .iter()
        .zip(compiled)
        .map(|(pair, (before, after))| read_both(pair, [old, new], [before, after]))
}

/// Reads those of a pair's nodes that are not compiled yet. One that has no version of its own takes the other's.
fn read_both(
    pair: &Pair,
    [old, new]: [&Side; 2],
    [before, after]: [Option<Reading>; 2],
) -> anyhow::Result<[Reading; 2]> {
    let (old_node, new_node) = (old.node(pair.old.as_ref()), new.node(pair.new.as_ref()));
    let read_old = |version| before.map_or_else(|| old.read(old_node, version), Ok);
    let read_new = |version| after.map_or_else(|| new.read(new_node, version), Ok);
    let version_of = |reading: &Reading| Some(reading.snapshot.as_ref()?.config().version.clone());
    // A profile's version is known only once it has been read.
    if new_node.is_some_and(is_profile) || old_node.is_some_and(is_live) {
        let after = read_new(old_node.and_then(|node| old.own_version(node)))?;
        ask_for_files_of(&after, old_node);
        Ok([read_old(version_of(&after))?, after])
    } else {
        let before = read_old(new_node.and_then(|node| new.own_version(node)))?;
        ask_for_files_of(&before, new_node);
        let after = read_new(version_of(&before))?;
        Ok([before, after])
    }
}

fn is_live(node: &Node) -> bool {
    matches!(node.holder, Holder::Live(_))
}

/// A running node sends only the files that it is asked for, so it is asked for the other side's.
fn ask_for_files_of(other: &Reading, node: Option<&Node>) {
    let files = other.snapshot.as_ref().and_then(|side| side.files.as_ref());
    if let (Some(files), Some(Holder::Live(node))) = (files, node.map(|node| &node.holder)) {
        node.ask_for(files);
    }
}

/// Says whether a finding names something that was left unjudged.
pub fn is_not_read(finding: &Finding) -> bool {
    finding.rule == &NOT_READ && finding.severity == Severity::Warning
}

fn is_profile(node: &Node) -> bool {
    matches!(node.holder, Holder::Profile(_))
}

impl<'a> Side<'a> {
    pub fn new(
        input: &'a Input<'a>,
        layers: Vec<Tree>,
        version: Option<Version>,
        ambient: Ambient,
    ) -> Self {
        Self {
            input,
            layers,
            version,
            containerd_version: None,
            local: LocalInputs::new(input.workspace, ambient),
            binaries: LocalBinaries::new(input.workspace),
        }
    }

    /// Says whether each node says its own Kubernetes version.
    pub fn states_versions(&self) -> bool {
        let mut nodes = self.input.nodes.values();
        nodes.all(|node| is_profile(node) || node.version.is_some())
    }

    fn node(&self, name: Option<&Arc<str>>) -> Option<&'a Node> {
        self.input.nodes.get(name?)
    }

    fn own_version(&self, node: &Node) -> Option<Version> {
        self.version.clone().or(node.version.clone())
    }

    fn compiler<'c>(&'c self, command_line: &'c [Tree]) -> Compiler<'c> {
        Compiler {
            local: &self.local,
            command_line,
            checks_cis: false,
        }
    }

    /// Reads those of the named nodes that can be compiled together, and gives nothing for the others.
    fn compile_among<'n>(
        &self,
        names: impl Iterator<Item = Option<&'n Arc<str>>>,
    ) -> Vec<Option<Reading>> {
        let entry_of = |name| match &self.node(name)?.holder {
            Holder::Profile(entry) if self.containerd_version.is_none() => Some(entry),
            _ => None,
        };
        let entries = Vec::from_iter(names.map(entry_of));
        let compiler = self.compiler(&self.layers);
        let mut compilations = compiler
            .hosts(entries.iter().flatten().copied())
            .into_iter();
        let mut read_next = || Some(self.reading_of(compilations.next()?));
        entries
            .iter()
            .map(|entry| entry.and_then(|_| read_next()))
            .collect()
    }

    fn reading_of(&self, compilation: Compilation) -> Reading {
        let (compiled, report) = HostReport::split(compilation);
        Reading {
            snapshot: compiled.map(|compiled| Snapshot::of_profile(compiled, &self.binaries)),
            report,
            is_version_guessed: false,
        }
    }

    /// Under another version of containerd, the `containerd` keys are rendered anew, and a config
    /// under `files` is judged anew.
    fn compile(&self, entry: &HostEntry) -> Compilation {
        let compile = |command_line: &[Tree]| self.compiler(command_line).host(entry);
        let Some(given) = self.containerd_version else {
            return compile(&self.layers);
        };
        if entry.settings(&self.layers).get("containerd").is_some() {
            let layer = overrides::containerd_version(given.option, &given.version.to_string());
            return compile(&[&self.layers[..], &[layer]].concat());
        }
        let mut compilation = compile(&self.layers);
        if let Some(compiled) = &mut compilation.compiled
            && let Some(shipped) = &mut compiled.state.containerd
        {
            shipped.set_version(given.option, given.version);
            let mut found = Vec::new();
            containerd::rules::check(
                shipped,
                Some(&compiled.state.kubelet.config),
                None,
                &mut found,
            );
            compilation.waivers.apply(&mut found);
            compilation.findings.extend(found);
        }
        compilation
    }

    fn read(
        &self,
        node: Option<&Node>,
        others_version: Option<Version>,
    ) -> anyhow::Result<Reading> {
        let Some(node) = node else {
            return Ok(Reading::default());
        };
        let known = self.own_version(node).or(others_version);
        let is_version_guessed = known.is_none();
        let version = known.unwrap_or_else(|| catalog::newest().into());
        let workspace = self.input.workspace;
        let mut findings = Vec::new();
        let mut snapshot = match &node.holder {
            Holder::Profile(entry) => return Ok(self.reading_of(self.compile(entry))),
            Holder::Root { folder, record } => {
                let node = OpenRoot::new(workspace, folder, record.as_ref())
                    .whole(&version, &mut findings)?;
                let provenance = if workspace.is_on_disk() {
                    Provenance::Tree
                } else {
                    Provenance::TrackedTree
                };
                Some(Snapshot::new(provenance, node.state, Some(node.bundle)))
            }
            Holder::Live(node) => {
                let node = node.whole(&version, &mut findings)?;
                Some(Snapshot::new(
                    Provenance::Tree,
                    node.state,
                    Some(node.bundle),
                ))
            }
            Holder::Package(path) => {
                let package = read::unpack(path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                let node = package.whole(&version, &mut findings);
                Some(Snapshot {
                    packaging: package.manifest.map(Packaging::of_manifest),
                    ..Snapshot::new(Provenance::Package, node.state, Some(node.bundle))
                })
            }
            Holder::Files(files) => of_loose_files(files, &version, &mut findings),
            Holder::Fragment(fragment) => {
                ensure!(
                    !is_version_guessed,
                    "{} does not say its Kubernetes version; give --kubernetes-version, or --from and --to",
                    fragment.label
                );
                let config = fragment.judge(&version, &NodeContext::default(), &mut findings);
                Some(Snapshot::new(
                    Provenance::Fragment,
                    NodeState::of_config(config),
                    None,
                ))
            }
        };
        if let Some(snapshot) = &mut snapshot
            && snapshot.knows_flags()
        {
            snapshot.has_unread = findings.iter().any(is_not_read);
        }
        let found = snapshot
            .as_mut()
            .and_then(|it| it.state.containerd.as_mut());
        if let Some((found, given)) = found.zip(self.containerd_version) {
            found.set_version(given.option, given.version);
        }
        // What a running kubelet reports has started, whatever the rules say. A fragment has been judged.
        if let Some(snapshot) = &snapshot
            && !matches!(
                snapshot.provenance,
                Provenance::Configz | Provenance::Fragment
            )
        {
            snapshot.state.check(NodeContext::default(), &mut findings);
        }
        let has_kubelet = snapshot
            .as_ref()
            .is_none_or(|it| it.provenance != Provenance::RuntimeFiles);
        Ok(Reading {
            snapshot,
            report: HostReport::of(findings),
            is_version_guessed: is_version_guessed && has_kubelet,
        })
    }
}

/// Gives nothing if the files say nothing that could be compared.
fn of_loose_files(
    files: &[LooseFile],
    version: &Version,
    findings: &mut Vec<Finding>,
) -> Option<Snapshot> {
    let state = read::loose(files, version, findings);
    let is_unreadable = |finding: &Finding| {
        finding.rule.level == Level::Blocking || finding.rule.has(Tag::Unreadable)
    };
    let has_flags = !state.kubelet.config.args.is_empty();
    let provenance = match state.kubelet.form {
        _ if findings.iter().any(is_unreadable) => return None,
        Some(Form::Configz) => Provenance::Configz,
        _ if has_flags => Provenance::LooseFiles,
        Some(_) => Provenance::ConfigFile,
        None if state.containerd.is_some() => Provenance::RuntimeFiles,
        None => return None,
    };
    let text = match files {
        [Ok(only)] => Some(only.text.clone()),
        _ => None,
    };
    Some(Snapshot {
        text,
        ..Snapshot::new(provenance, state, None)
    })
}
