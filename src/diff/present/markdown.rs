//! A comparison as a pull request comment.

use std::borrow::Cow;

use super::wording::{self, Entry};
use super::{Gates, summary};
use crate::base::text::{counted, printable, some_of};
use crate::diagnostic::Finding;
use crate::diagnostic::machine::full_text;
use crate::diff::change::Kind;
use crate::diff::comparison::Comparison;
use crate::diff::story::Story;

/// In bytes. GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;
/// The least that a story's list gets of a comment that has too little room.
const SHORTEST_LIST: usize = 1_500;
const LONGEST_VALUE: usize = 400;
const LONGEST_FINDING: usize = 4_000;
/// Of the overview, of downgrades, and of the hosts under a value that differs between them.
const MOST_ROWS: usize = 15;
/// More names than this are folded away.
const MOST_OPEN_HOSTS: usize = 8;

const CUT: &str = "Not everything fits in a comment; run `nodepack diff` for all of it.\n";

impl Comparison {
    /// The summary comes first, and the heaviest story before the others.
    pub fn markdown(&self, gates: Gates) -> String {
        let stories = self.stories();
        let sections: Vec<Section> = stories.iter().map(|it| self.section(it, gates)).collect();
        let lead = self.lead(&stories) + &overview(&sections);
        let mut findings: Vec<String> = self.findings.iter().map(of_finding).collect();
        findings.extend(self.membership(code).into_iter().map(|line| line + ".\n\n"));

        let in_full = sections.iter().map(|section| section.within(usize::MAX));
        let whole = lead.clone() + &findings.concat() + &String::from_iter(in_full);
        if whole.len() <= LONGEST_COMMENT {
            return whole;
        }
        // Neither the findings nor one long story may crowd out the rest.
        let mut out = lead;
        let for_findings = if sections.is_empty() {
            LONGEST_COMMENT
        } else {
            LONGEST_COMMENT / 2
        };
        out += &fitting(&findings, for_findings.saturating_sub(out.len()), |more| {
            format!("… and {more} more.\n\n")
        });
        let room = LONGEST_COMMENT.saturating_sub(out.len());
        let frames: usize = sections.iter().map(|it| it.within(0).len()).sum();
        let share = room.saturating_sub(frames) / sections.len().max(1);
        let cut = sections
            .iter()
            .map(|it| it.within(share.max(SHORTEST_LIST)));
        out += &fitting(&Vec::from_iter(cut), room, |more| {
            format!("… and {}.\n\n", counted(more, "more group"))
        });
        out + CUT
    }

    fn lead(&self, stories: &[Story]) -> String {
        let mut out = format!("### nodepack diff\n\n**{}.**", self.tally());
        if self.has_changes() {
            out.extend(summary::heaviest_step(stories).map(|line| format!(" {line}.")));
        }
        if self.warnings() > 0 {
            out += &format!(" See {} below.", counted(self.warnings(), "warning"));
        }
        out += "\n\n";
        for line in self.downgrade_lines().iter().take(MOST_ROWS) {
            out += &format!("**{}.**\n\n", clipped(line, LONGEST_VALUE));
        }
        out
    }

    fn section(&self, story: &Story, gates: Gates) -> Section {
        let hosts = &story.hosts;
        let pools = wording::pools(&self.pools.describe(hosts), code);
        let count = counted(hosts.len(), "host");
        let names = wording::host_names(hosts, code);
        let (name, head) = match pools {
            None if hosts.len() == 1 => (names.clone(), names),
            Some(pools) if hosts.len() == 1 => (names.clone(), format!("{names} ({pools})")),
            pools => {
                let names = if hosts.len() > MOST_OPEN_HOSTS {
                    format!("<details><summary>Hosts</summary>\n\n{names}\n\n</details>")
                } else {
                    names
                };
                let first_hosts = || some_of(&Vec::from_iter(hosts.iter().map(|it| code(it))));
                let name = pools.unwrap_or_else(first_hosts);
                (name.clone(), format!("{name} ({count})\n\n{names}"))
            }
        };
        let heaviest = story.heaviest().map_or("none".into(), ToString::to_string);
        let entries = wording::entries(story, gates, code);
        let end = wording::to_apply(story).map(|line| format!("{line}.\n\n"));
        Section {
            row: format!(
                "| {} | {} | {heaviest} |\n",
                name.replace('|', "\\|"),
                hosts.len()
            ),
            head: format!("#### {head}\n\n"),
            items: entries.iter().map(|entry| item(entry, "")).collect(),
            end: end.unwrap_or_default(),
        }
    }
}

/// One story, in the pieces at which it can be cut.
struct Section {
    /// Its line of the overview.
    row: String,
    head: String,
    items: Vec<String>,
    end: String,
}

impl Section {
    /// `room` is for the list. Who it is about and what it takes are never cut.
    fn within(&self, room: usize) -> String {
        let list = fitting(&self.items, room, |more| {
            format!("- … and {}\n", counted(more, "more change"))
        });
        format!("{}{}\n\n{}", self.head, list.trim_end(), self.end)
    }
}

fn overview(sections: &[Section]) -> String {
    if sections.len() < 2 {
        return String::new();
    }
    let mut table = String::from("| Group | Hosts | Heaviest step |\n|---|--:|---|\n");
    table.extend(sections.iter().take(MOST_ROWS).map(|it| it.row.as_str()));
    if sections.len() > MOST_ROWS {
        table += &format!("| … and {} more | | |\n", sections.len() - MOST_ROWS);
    }
    table + "\n"
}

/// Joins the pieces that fit in `room` bytes, and has `rest` say how many do not.
fn fitting(pieces: &[String], room: usize, rest: fn(usize) -> String) -> String {
    let (mut out, mut left_out) = (String::new(), 0);
    for piece in pieces {
        if out.len() + piece.len() <= room {
            out += piece;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        out += &rest(left_out);
    }
    out
}

fn item(entry: &Entry, margin: &str) -> String {
    let verb = match entry.kind {
        Kind::Added if margin.is_empty() => "added ",
        Kind::Removed if margin.is_empty() => "removed ",
        _ => "",
    };
    let mut out = format!("{margin}- {verb}{}{}\n", entry.sentence, entry.actions);
    let inner = format!("{margin}  ");
    if !entry.lines.is_empty() {
        let lines = entry.lines.iter().map(|line| clipped(line, LONGEST_VALUE));
        let block = fenced("diff", &Vec::from_iter(lines).join("\n"));
        out.extend(block.lines().map(|line| format!("{inner}{line}\n")));
    }
    let most = if entry.is_by_host {
        MOST_ROWS
    } else {
        usize::MAX
    };
    out.extend(entry.parts.iter().take(most).map(|part| item(part, &inner)));
    if entry.parts.len() > most {
        out += &format!("{inner}- … and {} more\n", entry.parts.len() - most);
    }
    out
}

fn of_finding(finding: &Finding) -> String {
    let (severity, rule) = (finding.severity.name(), code(finding.rule.name));
    let mut title = format!("**{severity}** {rule}");
    if let Some(span) = &finding.span {
        title += &format!(" at {}", code(&span.to_string()));
    }
    let text = fenced("text", &clipped(&full_text(finding), LONGEST_FINDING));
    format!("{title}\n\n{text}\n")
}

/// Cuts a text to `longest` bytes. Its control characters are spelt out first, since that adds some.
fn clipped(text: &str, longest: usize) -> Cow<'_, str> {
    let text = printable(text);
    if text.len() <= longest {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(longest)]).into()
}

/// Gives a run of backticks longer than any in `text`, so that the text stays text.
fn fence(text: &str, shortest: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest_run + 1))
}

fn code(text: &str) -> String {
    let text = wording::printable(text);
    let text = clipped(&text, LONGEST_VALUE);
    let (fence, pad) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn fenced(language: &str, text: &str) -> String {
    format!("{0}{language}\n{text}\n{0}\n", fence(text, 3))
}
