//! Judges a node's real files together with its new package.

use std::collections::HashSet;
use std::path::Path;

use super::overlay::Overlay;
use super::overrides::{self, Override};
use super::survey::Visit;
use super::task::Task;
use crate::base::secret::Secrecy;
use crate::base::text::counted;
use crate::compile;
use crate::component::NodeState;
use crate::component::kubeadm::layout as kubeadm;
use crate::component::kubelet::args::REMOVED_FLAG;
use crate::component::kubelet::rules::NodeContext;
use crate::diagnostic::{Finding, Tag};
use crate::syntax::systemd::env_file;
use crate::tree::bundle::Bundle;
use crate::tree::file::Kind;
use crate::tree::root::Root;

/// The settings of `kubelet-node`.
pub const NODE_SETTINGS: &str = "/etc/kubelet-node.conf";

pub struct Judge<'a> {
    pub visit: &'a Visit<'a>,
    /// All that was fetched of the node.
    pub present: &'a Bundle,
    /// In seconds since 1970.
    pub now: i64,
}

impl Judge<'_> {
    /// Says why the package must not be installed, if so. The errors of rules also go to `findings`.
    pub fn obstacles(&self, task: &Task, findings: &mut Vec<Finding>) -> Vec<String> {
        let wanted = self.visit.wanted;
        let root = self.visit.found.node.root();
        let overlay = Overlay::new(&root, wanted);
        let mut errors = Vec::new();
        let state = overlay.state(&mut errors);
        self.check(&state, &mut errors);
        if !errors.is_empty() {
            let mut today = Vec::new();
            let state = NodeState::read(&root.files(), wanted.version(), &mut today);
            self.check(&state, &mut today);
            let is_old = |error: &Finding| today.iter().any(|old| old.message == error.message);
            errors.retain(|error| !is_old(error) || self.would_strike_at_a_restart(error));
        }
        if task.kubeadm.is_some() {
            errors.retain(|error| !self.is_mended_by_kubeadm(error));
        }

        let ignored = ignored_checks(&overlay);
        let mut overrides = overrides::find(wanted, &state);
        overrides.retain(|lost| !ignored.contains(lost.check));
        let mut causes: Vec<String> = overrides.iter().map(describe).collect();
        if let Some(first) = errors.first() {
            let (count, first) = (counted(errors.len(), "error"), first.text());
            causes.push(format!(
                "its own files and the package have {count} together: {first}"
            ));
        }
        findings.append(&mut errors);
        causes
    }

    /// Applies the rules, and keeps the errors that the profile has not waived.
    fn check(&self, state: &NodeState, findings: &mut Vec<Finding>) {
        let host = &self.visit.wanted.compiled.host;
        let context = NodeContext {
            now: Some(self.now),
            ..NodeContext::of(host)
        };
        state.check(context, findings);
        compile::read_waivers(host, &mut Vec::new()).apply(findings);
        findings.retain(Finding::is_error);
    }

    /// Gives the path of the node's own file that a finding is in.
    fn file_of(&self, finding: &Finding) -> Option<String> {
        let name = Path::new(&finding.span.as_ref()?.source.name);
        self.visit.found.node.files.on_node(name)
    }

    /// Says whether an error that the node has today is among the kubelet's settings, which it may not
    /// have read yet. With any other, the node is no worse for the package.
    fn would_strike_at_a_restart(&self, error: &Finding) -> bool {
        let file = self
            .file_of(error)
            .and_then(|path| self.present.files.get(&path));
        let is_setting = file.is_some_and(|file| {
            matches!(
                file.kind,
                Kind::KubeletUnit
                    | Kind::KubeletEnvironment
                    | Kind::KubeletConfig
                    | Kind::KubeletConfigDropIn
            )
        });
        is_setting && !error.rule.has(Tag::Credential)
    }

    /// kubeadm's upgrade takes those flags out of its own file that the new kubelet lacks.
    fn is_mended_by_kubeadm(&self, error: &Finding) -> bool {
        error.rule == &REMOVED_FLAG
            && self.file_of(error).as_deref() == Some(kubeadm::KUBELET_FLAGS)
    }
}

fn describe(lost: &Override) -> String {
    let Override { name, ours, .. } = lost;
    let place = match &lost.place {
        Some(span) => span.to_string(),
        None => "one of its own files".into(),
    };
    let effect = match &lost.theirs {
        Some(theirs) => format!("sets {name} to {theirs}, instead of {ours}"),
        None => format!("drops {name}, which is to be {ours}"),
    };
    format!("{place} {effect}; remove that, or move it into the profile")
}

/// Lists the checks that the node is told to pass over.
fn ignored_checks(node: &dyn Root) -> HashSet<String> {
    let Some(source) = node.read_if_allowed(NODE_SETTINGS, Secrecy::Private) else {
        return HashSet::new();
    };
    let variables = env_file::parse(&source, &mut Vec::new());
    let last = variables
        .iter()
        .rfind(|variable| variable.name == "KUBELET_NODE_IGNORE");
    let names = last
        .iter()
        .flat_map(|variable| variable.value.split([',', ' ']));
    names.map(str::to_owned).collect()
}
