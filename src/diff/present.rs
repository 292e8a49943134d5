//! A comparison as text, as a pull request comment, or as JSON.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::group::Group;
use super::{Area, Change, Kind};
use crate::base::secret::HIDDEN;
use crate::base::text::one_line;
use crate::component::action::{self, Action};
use crate::diagnostic::machine::{FindingJson, full_text};
use crate::diagnostic::{Finding, Report, Severity, counted, some_of, text};

const MOST_LINES: usize = 20;
const MOST_HOSTS: usize = 50;
/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;

#[derive(Default)]
pub struct Comparison {
    /// The new side's errors, and the warnings that the old side lacks.
    pub findings: Vec<Finding>,
    pub groups: Vec<Group>,
    pub added: Vec<Arc<str>>,
    pub removed: Vec<Arc<str>>,
    /// The hosts that were not compared because their old side cannot be read.
    pub unreadable: Vec<Arc<str>>,
    /// Why those cannot be read.
    pub old_errors: Report,
    pub compared: usize,
    /// The plain difference of the files, if it was asked for.
    pub patch: String,
}

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
pub struct ComparisonJson<'a> {
    changed: bool,
    findings: Vec<FindingJson<'a>>,
    added: &'a [Arc<str>],
    removed: &'a [Arc<str>],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unreadable: &'a [Arc<str>],
    groups: Vec<GroupJson<'a>>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    hosts: &'a [Arc<str>],
    changes: Vec<ChangeJson<'a>>,
}

#[derive(Serialize)]
pub struct ChangeJson<'a> {
    area: Area,
    kind: Kind,
    key: &'a str,
    old: Option<&'a str>,
    new: Option<&'a str>,
    details: &'a [String],
    costs: Vec<Cow<'static, str>>,
}

fn printable(text: &str) -> Cow<'_, str> {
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

impl Change {
    fn sign(&self) -> (char, AnsiColor) {
        match self.kind {
            Kind::Added => ('+', AnsiColor::Green),
            Kind::Removed => ('-', AnsiColor::Red),
            Kind::Changed | Kind::Default => ('~', AnsiColor::Yellow),
            Kind::Moved => ('>', AnsiColor::Cyan),
            Kind::Warning => ('!', AnsiColor::Magenta),
        }
    }

    /// Puts the change in words. `code` sets a name or a value apart from those around it.
    fn sentence(&self, code: fn(&str) -> String) -> String {
        let value = |value: &Option<String>| match value {
            Some(value) => code(&printable(value)),
            None => "unset".into(),
        };
        let (key, old, new) = (
            code(&printable(&self.key)),
            value(&self.old),
            value(&self.new),
        );
        let looks_the_same = self.old == self.new;
        match self.kind {
            Kind::Warning => format!("warning: {}", printable(&self.key)),
            Kind::Moved => {
                let [from, to] =
                    [&self.old, &self.new].map(|route| route.as_deref().unwrap_or_default());
                format!("{key}: moved from {from} to {to}")
            }
            Kind::Default if !self.details.is_empty() => {
                let (count, names) = (self.details.len(), some_of(&self.details));
                format!("{} by default: {count} ({names})", self.key)
            }
            Kind::Default if self.old.is_none() => format!("{key}: {new} (new default)"),
            Kind::Default => format!("{key}: {old} -> {new} (default)"),
            Kind::Added => format!("{key}: {new}"),
            Kind::Removed => format!("{key}: was {old}"),
            Kind::Changed if looks_the_same && old.contains(HIDDEN) => {
                format!("{key}: changed (secret)")
            }
            Kind::Changed if looks_the_same || !self.details.is_empty() => {
                format!("{key}: changed")
            }
            Kind::Changed => format!("{key}: {old} -> {new}"),
        }
    }

    /// Says what it takes, unless that is only the restart which the group's summary covers.
    fn special_actions(&self) -> String {
        if self.actions.is_empty() || self.actions == action::RESTART {
            return String::new();
        }
        format!(" [{}]", listed(&self.actions))
    }

    /// Gives the first changed lines of a file.
    fn lines(&self) -> Vec<String> {
        if self.area != Area::File {
            return Vec::new();
        }
        let first = self.details.iter().take(MOST_LINES);
        let mut lines: Vec<String> = first.map(|line| printable(line).into_owned()).collect();
        if self.details.len() > MOST_LINES {
            lines.push(format!(
                "… and {}",
                counted(self.details.len() - MOST_LINES, "more line")
            ));
        }
        lines
    }

    pub fn json(&self) -> ChangeJson<'_> {
        ChangeJson {
            area: self.area,
            kind: self.kind,
            key: &self.key,
            old: self.old.as_deref(),
            new: self.new.as_deref(),
            details: &self.details,
            costs: self.actions.iter().map(Action::name).collect(),
        }
    }
}

impl Group {
    fn title(&self) -> String {
        let title = match &self.hosts[..] {
            [only] => only.to_string(),
            hosts => format!("{}: {}", counted(hosts.len(), "host"), some_of(hosts)),
        };
        one_line(&title).into_owned()
    }

    fn to_apply(&self) -> Option<String> {
        let mut actions: BTreeSet<_> = self
            .changes
            .iter()
            .flat_map(|change| &change.actions)
            .collect();
        actions.remove(&Action::NewNodesOnly);
        (!actions.is_empty()).then(|| format!("To apply: {}", listed(actions)))
    }

    pub fn text(&self) -> String {
        let bold = Style::new().bold();
        let mut out = format!("{bold}{}{bold:#}\n", self.title());
        for change in &self.changes {
            let (sign, colour) = change.sign();
            let (style, sentence) = (colour.on_default(), change.sentence(str::to_owned));
            out += &format!(
                "  {style}{sign} {sentence}{style:#}{}\n",
                change.special_actions()
            );
            out.extend(change.lines().iter().map(|line| format!("      {line}\n")));
        }
        out.extend(self.to_apply().map(|line| format!("  {line}\n")));
        out + "\n"
    }

    fn markdown(&self) -> String {
        let mut out = format!("#### {}\n\n", self.title());
        for change in &self.changes {
            let verb = match change.kind {
                Kind::Added => "added ",
                Kind::Removed => "removed ",
                _ => "",
            };
            out += &format!(
                "- {verb}{}{}\n",
                change.sentence(code),
                change.special_actions()
            );
            let lines = change.lines();
            if !lines.is_empty() {
                out += &format!("\n{}\n", fenced("diff", &lines.join("\n")));
            }
        }
        out.extend(self.to_apply().map(|line| format!("\n{line}.\n")));
        out + "\n"
    }
}

impl Comparison {
    fn changed_hosts(&self) -> usize {
        let groups = self.groups.iter();
        let changed = groups.filter(|group| group.changes.iter().any(Change::alters_meaning));
        changed
            .flat_map(|group| &group.hosts)
            .collect::<HashSet<_>>()
            .len()
    }

    pub fn has_changes(&self) -> bool {
        let mut changes = self.groups.iter().flat_map(|group| &group.changes);
        !self.added.is_empty() || !self.removed.is_empty() || changes.any(Change::alters_meaning)
    }

    /// Counts the new side's errors.
    pub fn errors(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.is_error())
            .count()
    }

    /// Says whether the new side has a warning that the old one lacks, or a change draws one.
    pub fn has_warnings(&self) -> bool {
        let mut changes = self.groups.iter().flat_map(|group| &group.changes);
        let mut findings = self.findings.iter();
        changes.any(|change| change.kind == Kind::Warning)
            || findings.any(|finding| finding.severity == Severity::Warning)
    }

    /// Names the hosts that were not compared, one line for each reason.
    fn membership(&self) -> Vec<String> {
        let lists = [
            ("Added", &self.added),
            ("Removed", &self.removed),
            ("Could not read the old side of", &self.unreadable),
        ];
        let mut lines = Vec::new();
        for (verb, hosts) in lists.into_iter().filter(|(_, hosts)| !hosts.is_empty()) {
            let shown = hosts[..hosts.len().min(MOST_HOSTS)].join(", ");
            let mut line = format!(
                "{verb} {}: {}",
                counted(hosts.len(), "host"),
                one_line(&shown)
            );
            if hosts.len() > MOST_HOSTS {
                line += &format!(" and {} more", hosts.len() - MOST_HOSTS);
            }
            lines.push(line);
        }
        lines
    }

    fn summary(&self) -> String {
        let compared = counted(self.compared, "host");
        let mut summary = if self.has_changes() {
            let (changed, added, removed) =
                (self.changed_hosts(), self.added.len(), self.removed.len());
            format!("{changed} of {compared} changed, {added} added, {removed} removed")
        } else {
            format!("No change in meaning on {compared}")
        };
        if !self.unreadable.is_empty() {
            summary += &format!("; {} could not be read", self.unreadable.len());
        }
        if self.errors() > 0 {
            summary += &format!("; the new side has {}", counted(self.errors(), "error"));
        }
        summary
    }

    /// Gives styled text, in which no control character comes from the input.
    pub fn text(&self) -> String {
        let bold = Style::new().bold();
        let mut out = String::new();
        out.extend(
            self.findings
                .iter()
                .map(|finding| text::render_one(finding) + "\n\n"),
        );
        out.extend(
            self.membership()
                .iter()
                .map(|line| format!("{bold}{line}{bold:#}\n\n")),
        );
        out.extend(self.groups.iter().map(Group::text));
        out + &self.summary() + "\n"
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("### nodepack diff\n\n{}.\n\n", self.summary());
        let findings = self.findings.iter().map(finding_markdown);
        let membership = self.membership().into_iter().map(|line| line + ".\n\n");
        for section in findings
            .chain(membership)
            .chain(self.groups.iter().map(Group::markdown))
        {
            if out.len() + section.len() > LONGEST_COMMENT {
                return out
                    + "The rest does not fit in a comment; run `nodepack diff` for all of it.\n";
            }
            out += &section;
        }
        out
    }

    pub fn json(&self) -> ComparisonJson<'_> {
        let groups = self.groups.iter().map(|group| GroupJson {
            hosts: &group.hosts,
            changes: group.changes.iter().map(Change::json).collect(),
        });
        ComparisonJson {
            changed: self.has_changes(),
            findings: self.findings.iter().map(FindingJson::of).collect(),
            added: &self.added,
            removed: &self.removed,
            unreadable: &self.unreadable,
            groups: groups.collect(),
        }
    }
}

fn finding_markdown(finding: &Finding) -> String {
    let mut title = format!(
        "**{}** {}",
        finding.severity.name(),
        code(finding.rule.name)
    );
    if let Some(span) = &finding.span {
        title += &format!(" at {}", code(&span.to_string()));
    }
    format!("{title}\n\n{}\n", fenced("text", &full_text(finding)))
}

/// Gives a run of backticks longer than any in `text`, so that the text stays text.
fn fence(text: &str, shortest: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest_run + 1))
}

fn code(text: &str) -> String {
    let (fence, pad) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn fenced(language: &str, text: &str) -> String {
    format!("{0}{language}\n{text}\n{0}\n", fence(text, 3))
}
