//! The sentences that speak of a comparison as a whole.

use super::wording::{Code, host_names};
use crate::base::text::counted;
use crate::diff::comparison::Comparison;
use crate::diff::downgrade::Downgrade;
use crate::diff::story::Story;

/// Says what the heaviest step is, and how many hosts take it. `stories` has the heaviest first.
pub fn heaviest_step(stories: &[Story]) -> Option<String> {
    let Some(heaviest) = stories.first()?.heaviest() else {
        return Some("No running node needs a restart or a drain".into());
    };
    let taking = stories.iter().filter(|it| it.actions().contains(heaviest));
    let hosts = counted(taking.map(|story| story.hosts.len()).sum(), "host");
    Some(format!("Heaviest step: {heaviest}, on {hosts}"))
}

impl Comparison {
    /// Names the hosts that were not compared, one line for each reason.
    pub(super) fn membership(&self, code: Code) -> Vec<String> {
        let lists = [
            ("Added", &self.added),
            ("Removed", &self.removed),
            ("Could not read the old side of", &self.unreadable),
        ];
        let mut lines = Vec::new();
        for (verb, hosts) in lists.into_iter().filter(|(_, hosts)| !hosts.is_empty()) {
            let (count, names) = (counted(hosts.len(), "host"), host_names(hosts, code));
            lines.push(format!("{verb} {count}: {names}"));
        }
        lines
    }

    pub fn downgrade_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (Downgrade { program, from, to }, hosts) in &self.downgrades {
            let hosts = counted(hosts.len(), "host");
            lines.push(format!(
                "This is a downgrade: {program} {from} to {to}, on {hosts}"
            ));
        }
        lines
    }

    pub(super) fn tally(&self) -> String {
        let compared = counted(self.compared.len(), "host");
        let mut tally = if self.has_changes() {
            let (changed, added, removed) =
                (self.changed_hosts(), self.added.len(), self.removed.len());
            format!("{changed} of {compared} changed, {added} added, {removed} removed")
        } else {
            format!("No change in meaning on {compared}")
        };
        if !self.unreadable.is_empty() {
            tally += &format!("; {} could not be read", self.unreadable.len());
        }
        if self.errors() > 0 {
            tally += &format!("; the new side has {}", counted(self.errors(), "error"));
        }
        tally
    }
}
