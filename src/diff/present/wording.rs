//! A story in words, which the text and the comment only lay out.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::Gates;
use crate::base::secret::HIDDEN;
use crate::base::text::{counted, one_line, some_of};
use crate::component::action::{self, Action};
use crate::diff::change::{Area, Change, Kind, Turn};
use crate::diff::gates;
use crate::diff::pools::Pool;
use crate::diff::story::{Item, Story, Variant};

const MOST_LINES: usize = 20;

/// Sets a name or a value apart from the words around it, and makes it safe to print.
pub type Code = fn(&str) -> String;

/// One entry of a story's list.
pub struct Entry {
    pub kind: Kind,
    pub sentence: String,
    /// What it takes, in brackets, unless that is only the restart which the story's end covers.
    pub actions: String,
    /// The first changed lines of a file.
    pub lines: Vec<String>,
    /// The entries that it stands for.
    pub parts: Vec<Entry>,
    /// Whether those are its values on different hosts, of which there may be thousands.
    pub is_by_host: bool,
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if text.is_empty() {
        "\"\"".into()
    } else {
        one_line(text)
    }
}

fn listed<'a>(actions: impl IntoIterator<Item = &'a Action>) -> String {
    let sentences: Vec<String> = actions.into_iter().map(Action::to_string).collect();
    sentences.join(", ")
}

pub fn to_apply(story: &Story) -> Option<String> {
    let actions = story.actions();
    (!actions.is_empty()).then(|| format!("To apply: {}", listed(actions)))
}

/// Lists the first fifty hosts, and says how many more there are.
pub fn host_names(hosts: &[Arc<str>], code: Code) -> String {
    const MOST: usize = 50;
    let shown: Vec<String> = hosts.iter().take(MOST).map(|host| code(host)).collect();
    match hosts.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Lists the first few pools, or gives nothing for hosts that are from no profile.
pub fn pools(pools: &[Pool], code: Code) -> Option<String> {
    let spell = |pool: &Pool| {
        let part = if pool.is_whole { "" } else { "part of " };
        format!("{part}{}", code(pool.name))
    };
    (!pools.is_empty()).then(|| some_of(&Vec::from_iter(pools.iter().map(spell))))
}

pub fn entries(story: &Story, gates: Gates, code: Code) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut has_gates = false;
    for item in &story.items {
        match item {
            _ if item.first().turn.is_some() => {
                if !has_gates {
                    entries.extend(of_gates(story, gates, code));
                }
                has_gates = true;
            }
            Item::Common(change) => entries.push(Entry {
                actions: special_actions(change),
                ..of_change(change, &code(&change.key), code)
            }),
            Item::ByHost(variants) => entries.push(by_host(item.first(), variants, code)),
        }
    }
    entries
}

impl Entry {
    fn new(kind: Kind, sentence: String) -> Self {
        Self {
            kind,
            sentence,
            actions: String::new(),
            lines: Vec::new(),
            parts: Vec::new(),
            is_by_host: false,
        }
    }
}

fn by_host(first: &Change, variants: &[Variant], code: Code) -> Entry {
    let part = |it: &Variant| of_change(it.change, &host_names(&it.hosts, code), code);
    Entry {
        actions: special_actions(first),
        parts: variants.iter().map(part).collect(),
        is_by_host: true,
        ..Entry::new(first.kind, format!("{}, by host:", code(&first.key)))
    }
}

/// Puts a change in words, as one of `subject`.
fn of_change(change: &Change, subject: &str, code: Code) -> Entry {
    let value = |value: &Option<String>| value.as_deref().map_or("unset".into(), code);
    let (old, new) = (value(&change.old), value(&change.new));
    let looks_the_same = change.old == change.new;
    let sentence = match change.kind {
        Kind::Warning => format!("warning: {}", printable(&change.key)),
        Kind::Moved => {
            let [from, to] = [&change.old, &change.new].map(|it| it.as_deref().unwrap_or_default());
            format!("{subject}: moved from {from} to {to}")
        }
        Kind::Default if change.old.is_none() => format!("{subject}: {new} (new default)"),
        Kind::Default => format!("{subject}: {old} -> {new} (default)"),
        Kind::Added => format!("{subject}: {new}"),
        Kind::Removed => format!("{subject}: was {old}"),
        Kind::Changed if looks_the_same && old.contains(HIDDEN) => {
            format!("{subject}: changed (secret)")
        }
        Kind::Changed if looks_the_same || !change.details.is_empty() => {
            format!("{subject}: changed")
        }
        Kind::Changed => format!("{subject}: {old} -> {new}"),
    };
    Entry {
        lines: lines(change),
        ..Entry::new(change.kind, sentence)
    }
}

fn special_actions(change: &Change) -> String {
    if change.actions.is_empty() || change.actions == action::RESTART {
        return String::new();
    }
    format!(" [{}]", listed(&change.actions))
}

fn lines(change: &Change) -> Vec<String> {
    if change.area != Area::File {
        return Vec::new();
    }
    let first = change.details.iter().take(MOST_LINES);
    let mut lines: Vec<String> = first.map(|line| printable(line).into_owned()).collect();
    if change.details.len() > MOST_LINES {
        let more = counted(change.details.len() - MOST_LINES, "more line");
        lines.push(format!("… and {more}"));
    }
    lines
}

/// Words the gates whose defaults turn, if the kubelet reads them and they have no entry of their own.
fn of_gates(story: &Story, wanted: Gates, code: Code) -> Option<Entry> {
    let mut changes = Vec::new();
    for item in &story.items {
        match item {
            Item::Common(change) => changes.push(*change),
            Item::ByHost(variants) => changes.extend(variants.iter().map(|it| it.change)),
        }
    }
    let mut told: HashSet<String> = changes.iter().map(|change| change.key.clone()).collect();
    let (mut counts, mut parts) = (Vec::new(), Vec::new());
    for turn in [Turn::On, Turn::Off] {
        let turning = changes.iter().filter(|change| change.turn == Some(turn));
        let earlier = parts.len();
        for name in turning.flat_map(|change| change.gates_of_kubelet()) {
            if told.insert(gates::key(name)) {
                let sentence = format!("{}: turns {turn}", code(name));
                parts.push(Entry::new(Kind::Default, sentence));
            }
        }
        match parts.len() - earlier {
            0 => {}
            1 => counts.push(format!("1 turns {turn}")),
            count => counts.push(format!("{count} turn {turn}")),
        }
    }
    if counts.is_empty() {
        return None;
    }
    let counts = counts.join(" and ");
    let mut sentence = format!("the kubelet's feature gates: {counts} by default");
    if wanted == Gates::Counted {
        sentence += &format!("; {} lists them", code("--gates"));
        parts.clear();
    }
    Some(Entry {
        parts,
        ..Entry::new(Kind::Default, sentence)
    })
}
