//! Works out a surveyed host's task: for a new package, or for the way back.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};

use super::cluster::Nodes;
use super::inventory::Record;
use super::obstacles::Judge;
use super::overlay::Overlay;
use super::packages::{PackageFile, Packages};
use super::plan::Need;
use super::state::Revision;
use super::survey::{Visit, manifest_of};
use super::task::{KubeadmStep, Task, Work};
use crate::base::arch::ARCHES;
use crate::binaries::Tool;
use crate::catalog::version::Version;
use crate::component::action::{self, Action};
use crate::diagnostic::Finding;
use crate::diff::change::Change;
use crate::diff::nodes;
use crate::package::manifest::Manifest;
use crate::profile::keys::cluster::Join;
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;

/// Gives what it takes to get from one revision to another, as `kubelet-node` works it out.
fn actions_between(old: &Manifest, new: &Manifest) -> BTreeSet<Action> {
    let mut actions = BTreeSet::new();
    if old.triggers.is_empty() || new.triggers.is_empty() {
        // A manifest of nodepack 0.1.0 has only these of the settings that take a drain.
        let costly = |manifest: &Manifest| {
            let preflight = manifest.preflight.clone();
            let policies = [
                preflight.cpu_manager_policy,
                preflight.memory_manager_policy,
            ];
            (
                manifest.identity.version.minor,
                preflight.cgroup_driver,
                policies,
            )
        };
        let price = if costly(old) == costly(new) {
            action::RESTART
        } else {
            action::DRAIN
        };
        actions.extend(price.iter().cloned());
        return actions;
    }
    for (own, other) in [(old, new), (new, old)] {
        // A profile's manifest lacks the embedded programs, whose versions are among its other triggers.
        for trigger in own
            .triggers
            .iter()
            .filter(|trigger| trigger.component != Owner::Binaries)
        {
            if !other
                .triggers
                .iter()
                .any(|theirs| theirs.digest == trigger.digest)
            {
                actions.extend(trigger.actions.iter().cloned());
            }
        }
    }
    actions
}

impl Visit<'_> {
    /// Works out what it takes to bring the host its package. `findings` gets what would break the kubelet.
    pub fn installing(
        &self,
        packages: &Packages,
        nodes: &Nodes,
        now: i64,
        findings: &mut Vec<Finding>,
    ) -> anyhow::Result<Need> {
        let built = packages.of_host(self.wanted);
        let to = built.first().context("it has no package")?.revision();
        let status = self.found.status.as_ref();
        if status.is_some_and(|status| status.is_up_to_date(&to)) {
            return Ok(Need::Nothing);
        }
        self.ensure_right_machine()?;
        self.ensure_program(Tool::Kubelet, self.found.versions.kubelet.as_ref())?;
        let root = self.found.node.root();
        let present_package = root.manifest().map(|manifest| &*manifest.identity.package);
        let own = self.inventory.choose(built, present_package)?;
        let mut files = self.shared_packages(packages, own)?;
        files.push(own.clone());
        let mut task = self.new_task(Work::Install(files), to, nodes)?;
        task.was_tried = self.was_tried(&task.to);
        let running = self.running_manifests();
        self.note_change_of_minor(&running, nodes, &mut task)?;

        let present = self.found.present(self.wanted)?;
        let no_files = Bundle::default();
        let judge = Judge {
            visit: self,
            present: present.as_ref().map_or(&no_files, |node| &node.bundle),
            now,
        };
        let causes = judge.obstacles(&task, findings);
        if !causes.is_empty() {
            return Ok(Need::Blocked(causes));
        }
        if let Some(present) = present {
            let after = Overlay::new(&root, self.wanted).whole(&present.bundle);
            task.changes = nodes::between(present, after);
            self.spare_drain_for_same_name(&mut task.changes);
        }
        let actions = self.actions_of(&task, &running);
        Ok(finish(task, actions, nodes))
    }

    /// A first package spells out the name that the kubelet took from the machine, which renames nothing.
    fn spare_drain_for_same_name(&self, changes: &mut [Change]) {
        let name_by = |flag: &Option<String>| match flag {
            Some(name) => name.to_lowercase(),
            None => self.inventory.host_name.clone(),
        };
        for change in changes {
            if change.setting == Some("--hostname-override")
                && name_by(&change.old) == name_by(&change.new)
            {
                change.actions = action::RESTART.to_vec();
            }
        }
    }

    fn was_tried(&self, revision: &Revision) -> bool {
        let (Some(status), Some(last)) = (&self.found.status, &self.inventory.last_rollout) else {
            return false;
        };
        last.revision == revision.id() && !status.has_settled_on(revision)
    }

    /// Reads the manifests of the last good revision and the active one. During a trial, the node may
    /// go from the one to the other at any moment.
    fn running_manifests(&self) -> Vec<Manifest> {
        let status = self.found.status.iter();
        let revisions = status.flat_map(|status| [&status.last_known_good, &status.active]);
        let manifest = |revision| manifest_of(&self.found.node, revision);
        revisions.flatten().filter_map(manifest).collect()
    }

    /// Adds to what the manifests say what the node's edited files take, and its new programs.
    fn actions_of(&self, task: &Task, running: &[Manifest]) -> BTreeSet<Action> {
        let mut actions = BTreeSet::from_iter(task.actions.iter().cloned());
        for old in running {
            actions.extend(actions_between(old, &self.wanted.manifest));
        }
        for change in &task.changes {
            actions.extend(change.actions.iter().cloned());
        }
        let mut packages = task.packages().iter();
        if running.is_empty() || packages.any(|file| file.name == Tool::Kubelet.package()) {
            actions.insert(Action::KubeletRestart);
        }
        actions
    }

    fn ensure_right_machine(&self) -> anyhow::Result<()> {
        let own = &self.wanted.manifest;
        if let Some(arch) = ARCHES
            .iter()
            .find(|arch| arch.rpm == self.inventory.hardware)
        {
            let wanted = &own.identity.arch;
            ensure!(
                arch.name == wanted,
                "it is {}, but its profile has `arch: {wanted}`",
                arch.name
            );
        }
        if let Some(installed) = self.found.node.root().manifest() {
            ensure!(
                installed.identity.host == own.identity.host
                    || installed.preflight.node_name == own.preflight.node_name,
                "the machine that answers has the package of {}; check its `ssh`",
                installed.identity.host
            );
        }
        Ok(())
    }

    /// Lists the packages of its binaries that the node lacks.
    fn shared_packages(
        &self,
        packages: &Packages,
        own: &PackageFile,
    ) -> anyhow::Result<Vec<PackageFile>> {
        let compiled = &self.wanted.compiled;
        let mut lacking = Vec::new();
        for binary in compiled
            .wanted
            .iter()
            .filter(|binary| !compiled.host.embeds(binary.tool))
        {
            let file = packages.of_binary(binary, own.format).with_context(|| {
                format!(
                    "there is no {} package of {binary}; run `nodepack build`",
                    own.format.name()
                )
            })?;
            if !self.inventory.has(file) {
                lacking.push(file.clone());
            }
        }
        Ok(lacking)
    }

    fn note_change_of_minor(
        &self,
        running: &[Manifest],
        nodes: &Nodes,
        task: &mut Task,
    ) -> anyhow::Result<()> {
        // The kubelet on disk comes last, since the next one may have been installed ahead of the rollout.
        let packaged = running
            .first()
            .map(|manifest| manifest.identity.version.clone());
        let reported = task
            .node
            .as_ref()
            .and_then(|name| nodes.get(name)?.kubelet.clone());
        let version = packaged.or(reported).or(self.found.versions.of_files());
        let new = self.wanted.version().minor;
        let old = version.map_or(new, |version| version.minor);
        if old == new {
            return Ok(());
        }
        task.actions = action::DRAIN.into();
        task.raises_minor = new > old;
        let has_joined =
            self.wanted.compiled.host.join.get() == Join::Kubeadm && task.node.is_some();
        if has_joined && task.raises_minor {
            ensure!(
                new.0 == old.0 + 1,
                "it runs {old}, and kubeadm goes up one minor at a time"
            );
            self.ensure_program(Tool::Kubeadm, self.inventory.kubeadm.as_ref())?;
            task.kubeadm = Some(KubeadmStep::UpgradeNode);
        }
        Ok(())
    }

    /// Fails unless the profile supplies a tool, or the node has it in the profile's minor.
    fn ensure_program(&self, tool: Tool, found: Option<&Version>) -> anyhow::Result<()> {
        let (name, minor) = (tool.name(), self.wanted.version().minor);
        let is_supplied = self
            .wanted
            .compiled
            .wanted
            .iter()
            .any(|binary| binary.tool == tool);
        let advice = format!("install {name} {minor} first, or supply it with `binaries.{name}`");
        match found.map(|version| version.minor) {
            _ if is_supplied => Ok(()),
            Some(found) if found != minor => bail!("it has {name} {found}; {advice}"),
            // A kubelet behind a script is not asked, and is left to the node's own check.
            None if tool == Tool::Kubeadm => bail!("it has no {name}; {advice}"),
            _ => Ok(()),
        }
    }

    /// Works out what it takes to undo `rollout` here, if that has changed this host.
    pub fn undoing(&self, rollout: &Record, nodes: &Nodes) -> anyhow::Result<Need> {
        let (Some(status), Some(last)) = (&self.found.status, &self.inventory.last_rollout) else {
            return Ok(Need::Nothing);
        };
        let is_brought = |revision: &Option<Revision>| {
            revision
                .as_ref()
                .is_some_and(|revision| revision.id() == last.revision)
        };
        let (from, to) = if last.rollout != rollout.rollout || !is_brought(&status.assigned) {
            return Ok(Need::Nothing);
        } else if is_brought(&status.last_known_good) {
            (&status.last_known_good, &status.previous)
        } else if is_brought(&status.trial) {
            (&status.trial, &status.last_known_good)
        } else {
            return Ok(Need::Nothing);
        };
        let to = to
            .clone()
            .context("it has no earlier revision to return to; leave it out with --host")?;
        let old = from
            .as_ref()
            .and_then(|from| manifest_of(&self.found.node, from));
        let actions = match old.zip(manifest_of(&self.found.node, &to)) {
            Some((old, new)) => actions_between(&old, &new),
            // Nothing says what kubeadm's own configuration holds.
            None => action::DRAIN.iter().cloned().collect(),
        };
        let mut task = self.new_task(Work::Undo, to, nodes)?;
        task.from.clone_from(from);
        Ok(finish(task, actions, nodes))
    }
}

/// Gives a task its actions. A kubelet without a Node has nothing to drain.
fn finish(mut task: Task, mut actions: BTreeSet<Action>, nodes: &Nodes) -> Need {
    if task
        .node
        .as_ref()
        .is_none_or(|name| !nodes.contains_key(name))
    {
        actions.remove(&Action::Drain);
    }
    task.actions = Vec::from_iter(actions);
    Need::Task(Box::new(task))
}
