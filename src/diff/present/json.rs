//! What `--output-format json` prints. The members' names are part of the public interface.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use crate::component::action::Action;
use crate::diagnostic::machine::FindingJson;
use crate::diff::change::{Area, Change, Kind};
use crate::diff::comparison::Comparison;
use crate::diff::downgrade::Downgrade;

#[derive(Serialize)]
pub struct ComparisonJson<'a> {
    changed: bool,
    findings: Vec<FindingJson<'a>>,
    added: &'a [Arc<str>],
    removed: &'a [Arc<str>],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unreadable: &'a [Arc<str>],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    downgrades: Vec<DowngradeJson<'a>>,
    groups: Vec<GroupJson<'a>>,
}

#[derive(Serialize)]
struct DowngradeJson<'a> {
    program: &'a str,
    from: &'a str,
    to: &'a str,
    hosts: &'a [Arc<str>],
}

#[derive(Serialize)]
struct GroupJson<'a> {
    hosts: &'a [Arc<str>],
    changes: Vec<ChangeJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeJson<'a> {
    area: Area,
    kind: Kind,
    key: &'a str,
    old: Option<&'a str>,
    new: Option<&'a str>,
    details: &'a [String],
    /// Of the gates in `details`.
    #[serde(skip_serializing_if = "Option::is_none")]
    read_by_kubelet: Option<Vec<&'a str>>,
    costs: Vec<Cow<'static, str>>,
}

impl Change {
    pub fn json(&self) -> ChangeJson<'_> {
        ChangeJson {
            area: self.area,
            kind: self.kind,
            key: &self.key,
            old: self.old.as_deref(),
            new: self.new.as_deref(),
            details: &self.details,
            read_by_kubelet: self.turn.map(|_| self.gates_of_kubelet().collect()),
            costs: self.actions.iter().map(Action::name).collect(),
        }
    }
}

impl Comparison {
    pub fn json(&self) -> ComparisonJson<'_> {
        let groups = self.groups.iter().map(|group| GroupJson {
            hosts: &group.hosts,
            changes: group.changes.iter().map(Change::json).collect(),
        });
        let mut downgrades = Vec::new();
        for (Downgrade { program, from, to }, hosts) in &self.downgrades {
            downgrades.push(DowngradeJson {
                program,
                from,
                to,
                hosts,
            });
        }
        ComparisonJson {
            changed: self.has_changes(),
            findings: self.findings.iter().map(FindingJson::of).collect(),
            added: &self.added,
            removed: &self.removed,
            unreadable: &self.unreadable,
            downgrades,
            groups: groups.collect(),
        }
    }
}
