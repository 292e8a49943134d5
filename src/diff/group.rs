//! Hosts that share a change, gathered so that one edit reads as one entry.

use std::cmp::Reverse;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Area, Change};

/// Stands for each host's own name in a change that several share.
const OWN_NAME: &str = "<host>";

pub struct Group {
    pub hosts: Vec<Arc<str>>,
    pub changes: Vec<Change>,
}

struct Sharers {
    /// The change as its first host has it, while all have it so.
    literal: Option<Change>,
    hosts: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct Grouper(IndexMap<Change, Sharers>);

/// The name counts only as a whole word.
fn without_name(text: &str, host: &str) -> String {
    let is_apart = |neighbour: Option<char>| neighbour.is_none_or(|c| !c.is_ascii_alphanumeric());
    let mut general = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(host) {
        if is_apart(text[..start].chars().next_back())
            && is_apart(text[start + host.len()..].chars().next())
        {
            general.extend([&text[done..start], OWN_NAME]);
            done = start + host.len();
        }
    }
    general + &text[done..]
}

/// Gives the change as other hosts would have it, with [`OWN_NAME`] for this one's name.
fn in_general(change: &Change, host: &str) -> Change {
    let mut shared = change.clone();
    // A name of digits alone could not be told from a number.
    if !host.contains(char::is_alphabetic) {
        return shared;
    }
    let texts = [&mut shared.key].into_iter();
    for text in texts.chain(&mut shared.old).chain(&mut shared.new) {
        *text = without_name(text, host);
    }
    let lines = &change.details;
    if change.area == Area::File && !lines.is_shared && lines.iter().any(|line| line.contains(host))
    {
        let general = lines.iter().map(|line| without_name(line, host));
        shared.details = Vec::from_iter(general).into();
    }
    shared
}

impl Grouper {
    pub fn add(&mut self, host: &Arc<str>, changes: Vec<Change>) {
        for change in changes {
            let shared = in_general(&change, host);
            let sharers = self.0.entry(shared).or_insert_with(|| Sharers {
                literal: Some(change.clone()),
                hosts: Vec::new(),
            });
            sharers.literal.take_if(|literal| *literal != change);
            sharers.hosts.push(Arc::clone(host));
        }
    }

    /// The widest group first.
    pub fn finish(self) -> Vec<Group> {
        let mut by_hosts: IndexMap<Vec<Arc<str>>, Vec<Change>> = IndexMap::new();
        for (shared, Sharers { literal, hosts }) in self.0 {
            by_hosts
                .entry(hosts)
                .or_default()
                .push(literal.unwrap_or(shared));
        }
        let mut groups: Vec<Group> = by_hosts
            .into_iter()
            .map(|(hosts, changes)| Group { hosts, changes })
            .collect();
        for group in &mut groups {
            group.changes.sort_by(Change::order);
        }
        groups.sort_by_key(|group| Reverse(group.hosts.len()));
        groups
    }
}
