//! `diff`: what differs in meaning between two sets of nodes, and what the change takes.

mod allocatable;
pub mod change;
pub mod comparison;
mod containerd;
mod downgrade;
mod drop_in;
mod effective;
mod files;
mod gates;
mod group;
mod hosts;
mod kubeadm;
pub mod nodes;
mod packaging;
mod pairing;
mod pools;
pub mod present;
mod settings;
mod side;
mod snapshot;
mod specials;
mod story;
mod unified;
mod units;

use std::path::PathBuf;

use anyhow::ensure;

use self::change::{Area, Change, Kind};
use self::comparison::Comparison;
use self::side::{Given, Side};
use self::snapshot::{Provenance, Snapshot};
use crate::base::ambient::Ambient;
use crate::catalog::{self, version::Version};
use crate::component::action;
use crate::diagnostic::Report;
use crate::fleet::selection::Selection;
use crate::input::place::Place;
use crate::profile::overrides;
use crate::remote::ssh::Ssh;
use crate::syntax::yaml::Tree;

pub struct Options {
    /// Profiles, `git:REV[:PATH]`, a tree, a package, a config, or a folder of them.
    pub old: PathBuf,
    /// Without it, `old` is compared with itself under `to` or the assignments.
    pub new: Option<PathBuf>,
    pub from: Option<Version>,
    pub to: Option<Version>,
    pub containerd_version: Option<catalog::containerd::Version>,
    pub containerd_to: Option<catalog::containerd::Version>,
    pub selection: Selection,
    pub ssh: Ssh,
    /// Whether the plain difference of the files is wanted too.
    pub wants_patch: bool,
    /// Whether only what the programs end up with is compared.
    pub is_effective: bool,
}

pub struct Outcome {
    /// What the user should know about how the sides were read, one sentence each.
    pub warnings: Vec<String>,
    /// The error is the findings that keep the old side from being read.
    pub comparison: Result<Comparison, Report>,
}

pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Outcome> {
    let Options {
        old,
        from,
        to,
        selection,
        ..
    } = options;
    let tries_assignments = options.is_trial();
    ensure!(
        !tries_assignments || !selection.assignments.is_empty(),
        "there is nothing to compare {} with; name a second side, or give --to VERSION",
        old.display()
    );
    let mut old_selection = selection.clone();
    if tries_assignments {
        old_selection.assignments.clear();
    }
    let new = options.new.as_ref().unwrap_or(old);
    let common = selection
        .kubernetes_version
        .as_deref()
        .map(Version::supported);
    let common = common.transpose().map_err(anyhow::Error::msg)?;

    let (old_place, new_place) = (Place::parse(old, new)?, Place::parse(new, old)?);
    let open_new = || {
        (old != new)
            .then(|| new_place.open(&options.ssh))
            .transpose()
    };
    let (old_input, new_input) = rayon::join(|| old_place.open(&options.ssh), open_new);
    let (old_input, new_input) = (old_input?, new_input?);
    let old_layers = options.layers(&old_selection, "--from", from.as_ref())?;
    let new_layers = options.layers(selection, "--to", to.as_ref())?;
    let mut old_side = Side::new(
        &old_input,
        old_layers,
        from.clone().or(common.clone()),
        ambient,
    );
    let new_input = new_input.as_ref().unwrap_or(&old_input);
    let mut new_side = Side::new(
        new_input,
        new_layers,
        to.clone().or(common.clone()),
        ambient,
    );
    let on_both = options.containerd_version.map(|version| Given {
        option: "--containerd-version",
        version,
    });
    let on_new = options.containerd_to.map(|version| Given {
        option: "--containerd-to",
        version,
    });
    (old_side.containerd_version, new_side.containerd_version) = (on_both, on_new.or(on_both));
    // Both sides would take the one version given, and nothing could differ.
    ensure!(
        old != new
            || from.is_some() == to.is_some()
            || common.is_some()
            || old_side.states_versions(),
        "{} does not say its Kubernetes version; give both --from and --to",
        old.display()
    );

    let mut warnings = Vec::new();
    for place in [&old_place, &new_place]
        .into_iter()
        .filter(|place| place.is_absent)
    {
        let path = place.path.display();
        warnings.push(format!(
            "{path} is not in that git revision, so it has no hosts there"
        ));
    }
    let comparison = if old_input.is_complete || old == new {
        let pairs = pairing::pairs(&old_input, new_input, selection.scope()?)?;
        hosts::compare_all(
            options,
            &pairs,
            [&old_side, &new_side],
            ambient,
            &mut warnings,
        )?
    } else {
        Err(old_input.findings.iter().cloned().collect())
    };
    Ok(Outcome {
        warnings,
        comparison,
    })
}

impl Options {
    /// Says whether the old side is compared with itself under the assignments.
    fn is_trial(&self) -> bool {
        let changes_a_version =
            self.from.is_some() || self.to.is_some() || self.containerd_to.is_some();
        self.new.is_none() && !changes_a_version
    }

    /// Gives the command line's layers for a side at `version`, which `option` names.
    fn layers(
        &self,
        selection: &Selection,
        option: &str,
        version: Option<&Version>,
    ) -> anyhow::Result<Vec<Tree>> {
        let mut layers = selection.layers()?;
        layers.extend(version.map(|version| overrides::version(option, &version.to_string())));
        // A minor alone names no binary to download, which is no fault of the upgrade.
        let mut versions = self.from.iter().chain(&self.to);
        if versions.any(|version| version.patch.is_none()) {
            let without_binaries = "binaries={kubelet: null, kubeadm: null, kubectl: null}";
            layers.push(overrides::assignment(without_binaries)?);
        }
        Ok(layers)
    }
}

/// Lists what differs between two states of one node.
fn changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    let mut changes = kubelet_changes(old, new);
    let runtime = containerd::compare(old, new, false);
    changes.extend(runtime.changes);
    let pairs = files::pairs(old, new);
    files::compare(old, new, &pairs, &runtime.covered, &mut changes);
    specials::compare(old, new, &mut changes);
    packaging::compare(old, new, &pairs, &mut changes);
    changes
}

/// Lists what differs in the kubelet's version and settings.
fn kubelet_changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    if [old.provenance, new.provenance].contains(&Provenance::RuntimeFiles) {
        return Vec::new();
    }
    let mut changes = Vec::from_iter(version(old, new));
    settings::compare(old, new, &mut changes);
    kubeadm::compare(old, new, &mut changes);
    allocatable::compare(old, new, &mut changes);
    changes
}

fn version(old: &Snapshot, new: &Snapshot) -> Option<Change> {
    let (before, after) = (&old.config().version, &new.config().version);
    let ignores_patch = old.is_any_patch || new.is_any_patch;
    if before.for_packages() == after.for_packages()
        || (before.minor == after.minor && ignores_patch)
    {
        return None;
    }
    let (from, to) = (Some(before.to_string()), Some(after.to_string()));
    Some(Change::new(
        Area::Version,
        "version",
        from,
        to,
        action::of_version(before, after),
    ))
}
