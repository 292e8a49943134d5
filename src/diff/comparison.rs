//! What came of comparing two sides.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::change::{Change, Kind};
use super::downgrade::Downgrade;
use super::group::Group;
use super::pools::Pools;
use super::story::{self, Member, Story};
use crate::diagnostic::{Finding, Report, Severity};

#[derive(Default)]
pub struct Comparison {
    /// The new side's errors, and the warnings that the old side lacks.
    pub findings: Vec<Finding>,
    pub groups: Vec<Group>,
    /// Each with its hosts.
    pub downgrades: IndexMap<Downgrade, Vec<Arc<str>>>,
    pub added: Vec<Arc<str>>,
    pub removed: Vec<Arc<str>>,
    /// The hosts that were not compared because their old side cannot be read.
    pub unreadable: Vec<Arc<str>>,
    /// Why those cannot be read.
    pub old_errors: Report,
    pub compared: Vec<Arc<str>>,
    pub pools: Pools,
    /// Whether the new side is only the old one under `--set`, which nobody is about to publish.
    pub is_trial: bool,
    /// The plain difference of the files, if it was asked for.
    pub patch: String,
}

impl Comparison {
    /// Divides the hosts that have something to tell, the heaviest story first.
    pub fn stories(&self) -> Vec<Story<'_>> {
        let mut of_host: HashMap<&str, Vec<&Change>> = HashMap::new();
        for group in &self.groups {
            for host in &group.hosts {
                let told = group.changes.iter().filter(|change| self.tells(change));
                of_host.entry(host).or_default().extend(told);
            }
        }
        let mut members = Vec::new();
        for host in &self.compared {
            let changes = of_host.remove(&**host).unwrap_or_default();
            if !changes.is_empty() {
                members.push(Member::new(host, changes));
            }
        }
        story::of(members)
    }

    /// Only JSON has the rest, since programs may count on it.
    fn tells(&self, change: &Change) -> bool {
        !(self.is_trial && change.is_revision_reminder)
    }

    pub fn changed_hosts(&self) -> usize {
        let groups = self.groups.iter();
        let changed = groups.filter(|group| group.changes.iter().any(Change::alters_meaning));
        let hosts: HashSet<_> = changed.flat_map(|group| &group.hosts).collect();
        hosts.len()
    }

    pub fn has_changes(&self) -> bool {
        let mut changes = self.groups.iter().flat_map(|group| &group.changes);
        !self.added.is_empty() || !self.removed.is_empty() || changes.any(Change::alters_meaning)
    }

    /// Counts the new side's errors.
    pub fn errors(&self) -> usize {
        let findings = self.findings.iter();
        findings.filter(|finding| finding.is_error()).count()
    }

    /// Counts the warnings that the old side lacks, and those that changes draw.
    pub fn warnings(&self) -> usize {
        let changes = self.groups.iter().flat_map(|group| &group.changes);
        let findings = self.findings.iter();
        changes
            .filter(|change| change.kind == Kind::Warning && self.tells(change))
            .count()
            + findings
                .filter(|it| it.severity == Severity::Warning)
                .count()
    }
}
