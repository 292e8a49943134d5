//! The files of `sysctl.d` and `modules-load.d`, as systemd reads them.
//! Mirrors systemd's src/sysctl/sysctl.c and src/modules-load/modules-load.c.

use std::sync::Arc;

use globset::GlobBuilder;

use crate::base::lookalike;
use crate::base::source::{Encoding, Source, Span, Spanned};
use crate::diagnostic::{Finding, Rule, quoted, rules};

rules! {
    SYSCTL_LINE_IGNORED = "sysctl-line-ignored", Warning,
        "A file of sysctls is not a script: systemd skips every line that is not `name = value`.",
        "write `name = value`, without `sysctl -w`", [QuotesUnit];
    MODULE_LINE_IGNORED = "module-line-ignored", Warning,
        "systemd takes each whole line for the name of one module.",
        "put each name on a line of its own; options belong in /etc/modprobe.d", [QuotesUnit];
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// In its dotted form. It may be a glob.
    pub key: String,
    /// Absent in a line `-KEY`, which keeps globs from setting that key.
    pub value: Option<String>,
    /// Whether a leading `-` says that the key may be missing.
    pub may_fail: bool,
    pub span: Span,
}

impl Assignment {
    pub fn is_glob(&self) -> bool {
        self.key.contains(['*', '?', '['])
    }

    /// Says whether its key, taken as a glob, covers a dotted key.
    pub fn covers(&self, key: &str) -> bool {
        let pattern = swap_separators(&self.key);
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(swap_separators(key)))
    }
}

/// Says whether a text has the form of a setting's name, with dots or slashes.
pub fn is_key(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_*?[]@:+".contains(c);
    let is_part = |part: &str| !part.is_empty() && part.chars().all(is_allowed);
    let text = text.strip_prefix('/').unwrap_or(text);
    text.contains(['.', '/']) && !text.starts_with('-') && text.split(['.', '/']).all(is_part)
}

pub fn is_module_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_allowed)
}

/// Gives a key in its dotted form. Its first separator tells which form it has, and the other
/// character then stands for itself, as in the name of a VLAN's interface.
pub fn dotted(key: &str) -> String {
    match key.chars().find(|c| matches!(c, '.' | '/')) {
        Some('/') => swap_separators(key.trim_start_matches('/')),
        _ => key.to_owned(),
    }
}

/// Gives a module's name as the kernel lists it, to which `-` and `_` are the same.
pub fn canonical_module(name: &str) -> String {
    name.replace('-', "_")
}

fn swap_separators(key: &str) -> String {
    let swap = |character| match character {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

/// Reads a file's assignments in order, and reports the lines that systemd skips.
pub fn assignments(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    for span in lines(source, &SYSCTL_LINE_IGNORED, findings) {
        let may_fail = span.text().starts_with('-');
        let line = &span.text()[usize::from(may_fail)..];
        let (key, value) = match line.split_once('=') {
            Some((key, value)) => (key.trim_ascii(), Some(value.trim_ascii().to_owned())),
            None => (line, None),
        };
        if is_key(key) && (value.is_some() || may_fail) {
            assignments.push(Assignment {
                key: dotted(key),
                value,
                may_fail,
                span,
            });
        } else {
            findings.push(skipped(&SYSCTL_LINE_IGNORED, &span, "`name = value`"));
        }
    }
    assignments
}

/// Reads a file's modules by their canonical names, and reports the lines that load none.
/// With `takes_options` a name may be followed by options, as kmod allows in `/etc/modules`.
pub fn modules(
    source: &Arc<Source>,
    takes_options: bool,
    findings: &mut Vec<Finding>,
) -> Vec<Spanned<String>> {
    let mut modules = Vec::new();
    for span in lines(source, &MODULE_LINE_IGNORED, findings) {
        let name = match span.text().split_once([' ', '\t']) {
            Some((name, _)) if takes_options => name,
            _ => span.text(),
        };
        if is_module_name(name) {
            modules.push(Spanned::new(canonical_module(name), &span));
        } else {
            findings.push(skipped(&MODULE_LINE_IGNORED, &span, "one module's name"));
        }
    }
    modules
}

/// Gives the lines that are neither blank nor comments, without the space around them.
pub fn significant_lines(source: &Arc<Source>) -> impl Iterator<Item = Span> {
    let trimmed = source.lines().map(|range| {
        let line = &source.text[range.clone()];
        let start = range.end - line.trim_ascii_start().len();
        source.span(start..start + line.trim_ascii().len())
    });
    trimmed.filter(|span| !span.text().is_empty() && !span.text().starts_with(['#', ';']))
}

/// Also reports an encoding that makes systemd lose some of the lines.
fn lines(source: &Arc<Source>, rule: &'static Rule, findings: &mut Vec<Finding>) -> Vec<Span> {
    let lines: Vec<Span> = significant_lines(source).collect();
    let loss = match (source.encoding, lines.first()) {
        (Encoding::Utf16, Some(first)) => Some((first, "it is UTF-16, so no line of it is read")),
        (Encoding::Utf8WithMark, Some(first)) if first.line() == 1 => {
            Some((first, "its byte order mark spoils the first line"))
        }
        _ => None,
    };
    if let Some((span, cause)) = loss {
        let finding = rule.at(span, format!("systemd misreads {}: {cause}", source.name));
        findings.push(finding.with_help("save it as UTF-8 without a byte order mark"));
    }
    lines
}

fn skipped(rule: &'static Rule, line: &Span, expected: &str) -> Finding {
    let cause = match lookalike::find(line.text()) {
        Some(character) => format!("it holds {character}"),
        None => format!("it is not {expected}"),
    };
    let message = format!("the line {} does nothing: {cause}", quoted(line.text()));
    rule.at(line, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_forms_of_a_key_and_skips_what_is_no_assignment() {
        let text =
            "# a=1\r\n vm.a = 1 2\r\n-net/ipv4/conf/eth0.5/b=\n-vm.c\nvm.d 1\nsysctl -w vm.e=1";
        let mut findings = Vec::new();
        let read = assignments(&Source::new("s", text), &mut findings);
        let read: Vec<_> = read
            .iter()
            .map(|line| (line.key.as_str(), line.value.as_deref(), line.may_fail))
            .collect();
        assert_eq!(
            read,
            [
                ("vm.a", Some("1 2"), false),
                ("net.ipv4.conf.eth0/5.b", Some(""), true),
                ("vm.c", None, true),
            ]
        );
        let lines = findings.iter().filter_map(|finding| finding.span.as_ref());
        assert_eq!(lines.map(Span::line).collect::<Vec<_>>(), [5, 6]);
    }

    #[test]
    fn a_star_stands_for_one_part_of_a_key() {
        let read = assignments(&Source::new("s", "net.*.ip_forward=1"), &mut Vec::new());
        assert!(read[0].covers("net.ipv4.ip_forward"));
        assert!(!read[0].covers("net.ipv4.conf.ip_forward"));
    }
}
