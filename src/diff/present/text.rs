//! A comparison as styled text, in which no control character comes from the input.

use anstyle::{AnsiColor, Style};

use super::wording::{self, Entry};
use super::{Gates, summary};
use crate::base::text::{counted, one_line, some_of};
use crate::diagnostic::text;
use crate::diff::change::Kind;
use crate::diff::comparison::Comparison;
use crate::diff::group::Group;
use crate::diff::pools::Pool;
use crate::diff::story::Story;

const BOLD: Style = Style::new().bold();

fn plain(text: &str) -> String {
    wording::printable(text).into_owned()
}

impl Comparison {
    /// The summary comes last, where it is still on the screen.
    pub fn text(&self, gates: Gates) -> String {
        let mut out = String::new();
        for finding in &self.findings {
            out += &format!("{}\n\n", text::render_one(finding));
        }
        for line in self.membership(plain) {
            out += &format!("{BOLD}{line}{BOLD:#}\n\n");
        }
        let stories = self.stories();
        for story in &stories {
            out += &of_story(story, &self.pools.describe(&story.hosts), gates);
        }
        for line in self.downgrade_lines() {
            let style = AnsiColor::Magenta.on_default().bold();
            out += &format!("{style}{line}{style:#}\n");
        }
        if self.has_changes() {
            out.extend(summary::heaviest_step(&stories).map(|line| line + "\n"));
        }
        out + &self.tally() + "\n"
    }
}

impl Group {
    pub fn text(&self) -> String {
        of_story(&Story::of_group(self), &[], Gates::Counted)
    }
}

fn title(story: &Story, pools: &[Pool]) -> String {
    let hosts = match &story.hosts[..] {
        [only] => only.to_string(),
        hosts => format!("{}: {}", counted(hosts.len(), "host"), some_of(hosts)),
    };
    match wording::pools(pools, plain) {
        None => hosts,
        Some(pools) if story.hosts.len() == 1 => format!("{hosts} ({pools})"),
        Some(pools) => format!("{pools} ({hosts})"),
    }
}

fn of_story(story: &Story, pools: &[Pool], gates: Gates) -> String {
    let mut out = format!("{BOLD}{}{BOLD:#}\n", one_line(&title(story, pools)));
    for entry in wording::entries(story, gates, plain) {
        let (sign, colour) = sign(entry.kind);
        let (style, sentence) = (colour.on_default(), &entry.sentence);
        out += &format!("  {style}{sign} {sentence}{style:#}{}\n", entry.actions);
        out += &below(&entry, "      ");
    }
    out.extend(wording::to_apply(story).map(|line| format!("  {line}\n")));
    out + "\n"
}

fn below(entry: &Entry, margin: &str) -> String {
    let mut out = String::new();
    for line in &entry.lines {
        out += &format!("{margin}{line}\n");
    }
    for part in &entry.parts {
        out += &format!("{margin}{}\n", part.sentence);
        out += &below(part, &format!("{margin}  "));
    }
    out
}

fn sign(kind: Kind) -> (char, AnsiColor) {
    match kind {
        Kind::Added => ('+', AnsiColor::Green),
        Kind::Removed => ('-', AnsiColor::Red),
        Kind::Changed | Kind::Default => ('~', AnsiColor::Yellow),
        Kind::Moved => ('>', AnsiColor::Cyan),
        Kind::Warning => ('!', AnsiColor::Magenta),
    }
}
