//! Everything that happens to a host, in one place.
//!
//! A [`Group`] has the hosts that share some changes, so one host may be in several. People would
//! rather read each host once, so here the hosts are divided instead.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::change::{Area, Change, Kind};
use super::group::Group;
use crate::component::action::Action;

/// A setting with more values than this, such as an address, does not divide its hosts.
const MOST_VALUES: usize = 4;

/// Some hosts, and all that changes on them.
pub struct Story<'a> {
    pub hosts: Vec<Arc<str>>,
    pub items: Vec<Item<'a>>,
}

/// A change to one key.
pub enum Item<'a> {
    Common(&'a Change),
    /// Its values differ between the hosts, but what it takes does not.
    ByHost(Vec<Variant<'a>>),
}

pub struct Variant<'a> {
    pub hosts: Vec<Arc<str>>,
    pub change: &'a Change,
}

impl<'a> Item<'a> {
    /// Gives a change that stands for all in its key, kind and actions.
    pub fn first(&self) -> &'a Change {
        match self {
            Self::Common(change) => change,
            Self::ByHost(variants) => variants[0].change,
        }
    }
}

/// Says how much a step disturbs a node's work.
fn weight(action: &Action) -> u8 {
    match action {
        Action::Drain => 7,
        Action::DeleteCpuManagerState | Action::DeleteMemoryManagerState => 6,
        Action::RuntimeRestart => 5,
        Action::KubeletRestart => 4,
        Action::RestartUnit(_) => 3,
        Action::LoadModules => 2,
        Action::ApplySysctls => 1,
        Action::NewNodesOnly => 0,
    }
}

impl<'a> Story<'a> {
    pub fn of_group(group: &'a Group) -> Self {
        Self {
            hosts: group.hosts.clone(),
            items: group.changes.iter().map(Item::Common).collect(),
        }
    }

    /// Lists the steps that a running node takes, in their order.
    pub fn actions(&self) -> BTreeSet<&'a Action> {
        let actions = self.items.iter().flat_map(|item| &item.first().actions);
        actions
            .filter(|action| **action != Action::NewNodesOnly)
            .collect()
    }

    pub fn heaviest(&self) -> Option<&'a Action> {
        self.actions()
            .into_iter()
            .max_by_key(|action| weight(action))
    }
}

/// A change without its values.
#[derive(PartialEq, Eq, Hash)]
struct Outline<'a> {
    area: Area,
    key: &'a str,
    kind: Kind,
    actions: &'a [Action],
}

impl<'a> Outline<'a> {
    fn of(change: &'a Change) -> Self {
        Self {
            area: change.area,
            key: &change.key,
            kind: change.kind,
            actions: &change.actions,
        }
    }
}

/// A host with its changes, in the order in which they are listed.
pub struct Member<'a> {
    host: Arc<str>,
    changes: Vec<&'a Change>,
}

impl<'a> Member<'a> {
    pub fn new(host: &Arc<str>, mut changes: Vec<&'a Change>) -> Self {
        changes.sort_by(|one, other| one.order(other));
        let host = Arc::clone(host);
        Self { host, changes }
    }
}

/// Divides hosts, the heaviest story first and then the widest. Within a story they keep their order.
pub fn of(members: Vec<Member<'_>>) -> Vec<Story<'_>> {
    let mut alike: IndexMap<Vec<Outline>, Vec<Member>> = IndexMap::new();
    for member in members {
        let outline = member.changes.iter().map(|change| Outline::of(change));
        alike.entry(outline.collect()).or_default().push(member);
    }
    let mut stories: Vec<Story> = alike.values().flat_map(|it| by_values(it)).collect();
    stories.sort_by_cached_key(|story| Reverse((story.heaviest().map(weight), story.hosts.len())));
    stories
}

/// Divides hosts whose changes have the same outlines by the values that many of them share.
fn by_values<'a>(members: &[Member<'a>]) -> Vec<Story<'a>> {
    let positions = 0..members.first().map_or(0, |member| member.changes.len());
    let divides = |position: &usize| {
        let values = members.iter().map(|member| member.changes[*position]);
        values.collect::<IndexSet<_>>().len() <= MOST_VALUES
    };
    let dividing: Vec<usize> = positions.clone().filter(divides).collect();
    let mut parts: IndexMap<Vec<&Change>, Vec<&Member>> = IndexMap::new();
    for member in members {
        let values = dividing.iter().map(|position| member.changes[*position]);
        parts.entry(values.collect()).or_default().push(member);
    }
    let story = |part: Vec<&Member<'a>>| Story {
        hosts: part.iter().map(|member| Arc::clone(&member.host)).collect(),
        items: positions
            .clone()
            .map(|position| item(&part, position))
            .collect(),
    };
    parts.into_values().map(story).collect()
}

fn item<'a>(members: &[&Member<'a>], position: usize) -> Item<'a> {
    let mut by_value: IndexMap<&Change, Vec<Arc<str>>> = IndexMap::new();
    for member in members {
        let hosts = by_value.entry(member.changes[position]).or_default();
        hosts.push(Arc::clone(&member.host));
    }
    let variant = |(change, hosts)| Variant { hosts, change };
    let variants: Vec<Variant> = by_value.into_iter().map(variant).collect();
    match &variants[..] {
        [only] => Item::Common(only.change),
        _ => Item::ByHost(variants),
    }
}
