//! A unit file or drop-in, as a list of directives. Mirrors systemd's src/shared/conf-parser.c.

use std::rc::Rc;
use std::sync::Arc;

use super::command::{self, Program};
use super::words::{self, Escapes};
use super::{directives, find_noncharacter};
use crate::base::recent::Recent;
use crate::base::source::{Encoding, Source, Span, Spanned};
use crate::base::{limits, lookalike, suggest};
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    UNIT_LINE_IGNORED = "unit-line-ignored", Warning,
        "systemd skips a line that it cannot parse and starts the service without it. A long line that was wrapped without a backslash is the usual cause.",
        "join the line with the one above, or end that one with a backslash and nothing after it", [Loss, QuotesUnit];
    UNKNOWN_DIRECTIVE = "unknown-directive", Warning,
        "systemd ignores a directive that it does not know, or that stands in the wrong section.",
        "correct the name or the section", [Loss, QuotesUnit];
    BAD_DIRECTIVE_VALUE = "bad-directive-value", Ignored,
        "systemd ignores a directive whose value it cannot parse.",
        "correct the value", [Loss, QuotesUnit];
    SHELL_SYNTAX = "shell-syntax", Warning,
        "systemd runs a command without a shell, so a pipe, a redirection, `&&` or a list in braces is passed on as an argument.",
        "write it as `/bin/sh -c '…'`", [QuotesUnit];
    UNIT_REFUSED = "unit-refused", Error,
        "systemd does not load the unit, so the kubelet never starts.",
        "correct the unit; `systemd-analyze verify` shows systemd's own words", [Loss, QuotesUnit];
}

/// systemd's `LONG_LINE_MAX`, which also bounds a line with its continuations.
const LONGEST_LINE: usize = 1 << 20;

/// The sections of other kinds of unit, whose directives are not checked.
const OTHER_SECTIONS: [&str; 5] = ["Slice", "Socket", "Mount", "Timer", "Path"];

/// With a bad value, these are not ignored: systemd will not run a service in the wrong place, or as the wrong user.
const ESSENTIAL: [&str; 5] = [
    "WorkingDirectory",
    "RootDirectory",
    "RootImage",
    "RootVerity",
    "DynamicUser",
];

#[derive(Clone, Debug)]
pub struct Directive {
    pub section: String,
    pub name: String,
    pub value: String,
    pub span: Span,
    /// Whether the line is longer than systemd reads, so that `value` holds only its first word.
    pub is_cut_short: bool,
}

impl Directive {
    pub fn is(&self, section: &str, name: &str) -> bool {
        self.name == name && self.section == section
    }

    /// Reports why systemd would ignore or refuse the directive.
    pub fn fault(&self) -> Option<Finding> {
        if !directives::exists(&self.section, &self.name) {
            Some(self.unknown())
        } else if self.value.is_empty() {
            None
        } else if directives::is_command(&self.section, &self.name) {
            let fault = command::program_fault(&self.value)?;
            Some(self.bad_command(&fault))
        } else {
            self.bad_value()
        }
    }

    fn unknown(&self) -> Finding {
        let Self { section, name, .. } = self;
        let home = directives::SECTIONS
            .iter()
            .find(|other| directives::exists(other, name));
        let help = match home {
            Some(home) => Some(format!("it belongs in [{home}]")),
            None => suggest::did_you_mean(name, directives::names(section)),
        };
        let cause = lookalike::find(name)
            .map(|character| format!(": it holds {character}"))
            .unwrap_or_default();
        let message = format!(
            "systemd ignores the unknown directive {} in [{section}]{cause}",
            quoted(name)
        );
        UNKNOWN_DIRECTIVE.at(&self.span, message).with_help(help)
    }

    fn bad_value(&self) -> Option<Finding> {
        let Self { name, value, .. } = self;
        let grammar = directives::grammar(&self.section, name)?;
        if grammar.accepts(value) {
            return None;
        }
        let fault = format!("{name}={}: it takes {}", quoted(value), grammar.describe());
        if ESSENTIAL.contains(&name.as_str()) && !value.starts_with('-') {
            return Some(UNIT_REFUSED.at(&self.span, format!("systemd refuses {fault}")));
        }
        let finding = BAD_DIRECTIVE_VALUE.at(&self.span, format!("systemd ignores {fault}"));
        let help = value
            .contains(" #")
            .then(|| "a comment must have a line of its own".to_owned());
        Some(finding.with_help(help))
    }

    /// `fault` follows the directive's name. A command that may fail is only skipped.
    fn bad_command(&self, fault: &str) -> Finding {
        let may_fail = Program::of(&self.value).is_none_or(|program| program.may_fail);
        let name = &self.name;
        if may_fail && name != "ExecStart" {
            UNIT_LINE_IGNORED.at(&self.span, format!("{name}= {fault}, so systemd skips it"))
        } else {
            let message = format!("{name}= {fault}, so systemd does not start the service");
            UNIT_REFUSED.at(&self.span, message)
        }
    }

    /// Checks the quotes and specifiers of a command. Those of `ExecStart=` are checked as it is expanded.
    fn argument_fault(&self) -> Option<Finding> {
        if self.name == "ExecStart" || !directives::is_command(&self.section, &self.name) {
            return None;
        }
        let read = words::read(&self.value, Escapes::C);
        if read.has_open_quote {
            return Some(self.bad_command("has a quote that is not closed"));
        }
        if let Err(specifier) = words::expand_specifiers(&self.value) {
            let finding = self.bad_command(&format!("holds `%{specifier}`, which is no specifier"));
            return Some(finding.with_help("write `%%` for a percent sign"));
        }
        let word = command::shell_syntax(&read.words)?;
        let message = format!(
            "{}= passes {} to its program as it stands",
            self.name,
            quoted(word)
        );
        Some(SHELL_SYNTAX.at(&self.span.narrow(word), message))
    }
}

/// Reads every directive, also those that systemd ignores, and reports what it would complain of.
pub fn parse(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Vec<Directive> {
    struct Parsed {
        directives: Vec<Directive>,
        findings: Vec<Finding>,
    }
    thread_local! {
        // Most hosts have the same main unit.
        static PARSED: Recent<Arc<Source>, Rc<Parsed>> = const { Recent::new() };
    }
    let parse = || {
        let mut findings = Vec::new();
        let directives = parse_afresh(source, &mut findings);
        Rc::new(Parsed {
            directives,
            findings,
        })
    };
    let parsed = PARSED.with(|recent| recent.get_or(source, source.text.len(), parse));
    findings.extend_from_slice(&parsed.findings);
    parsed.directives.clone()
}

fn parse_afresh(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Vec<Directive> {
    if source.encoding == Encoding::Utf16 {
        let message = format!("{} is UTF-16, which systemd cannot read", source.name);
        let finding = UNIT_REFUSED.at(&source.span(0..0), message);
        findings.push(finding.with_help("save it as UTF-8"));
    }
    let mut parsed: Vec<Directive> = Vec::new();
    let mut section: Option<String> = None;
    for line in logical_lines(source) {
        findings.extend(unreadable(&line));
        let Spanned {
            value: mut line,
            span,
        } = line;
        let is_cut_short = line.len() >= LONGEST_LINE;
        if is_cut_short {
            // Judging its millions of words would only delay the refusal. A command keeps its
            // program, so that the unit is not said to have none.
            let Some(("ExecStart", command)) = line.split_once('=') else {
                continue;
            };
            let program = command.split_ascii_whitespace().next().unwrap_or_default();
            line = format!("ExecStart={program}");
        }
        if let Some(header) = line.strip_prefix('[') {
            if let Some(name) = header.strip_suffix(']') {
                section = Some(name.to_owned());
            } else {
                let message = format!("the section header {} does not end with `]`", quoted(&line));
                findings.push(UNIT_REFUSED.at(&span, message));
            }
            continue;
        }
        let Some(section) = &section else {
            let message = format!(
                "systemd ignores {}: it stands before any section",
                quoted(&line)
            );
            let finding = UNIT_LINE_IGNORED.at(&span, message);
            findings.push(finding.with_help("put `[Service]` above it"));
            continue;
        };
        let Some(directive) = directive(section, &line, &span) else {
            findings.push(no_directive(&line, &span, parsed.last()));
            continue;
        };
        if !OTHER_SECTIONS.contains(&section.as_str()) {
            findings.extend(directive.fault().or_else(|| directive.argument_fault()));
        }
        parsed.push(Directive {
            is_cut_short,
            ..directive
        });
    }
    parsed
}

/// Reports a line that makes systemd give up the whole file.
fn unreadable(line: &Spanned<String>) -> Option<Finding> {
    let (cause, help) = if line.value.len() >= LONGEST_LINE {
        let cause = format!("is longer than {}", limits::mebibytes(LONGEST_LINE));
        (cause, "move the long value to the config file")
    } else {
        let code = u32::from(find_noncharacter(&line.value)?);
        let cause = format!("holds U+{code:04X}, which is no character");
        (cause, "remove it")
    };
    let message = format!("the line {cause}, so systemd cannot read the unit");
    Some(UNIT_REFUSED.at(&line.span, message).with_help(help))
}

fn directive(section: &str, line: &str, span: &Span) -> Option<Directive> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_ascii();
    // Such a line is the rest of a wrapped command, not a misspelt directive.
    if name.starts_with(['-', '$']) || name.contains(' ') {
        return None;
    }
    Some(Directive {
        section: section.into(),
        name: name.into(),
        value: value.trim_ascii().into(),
        span: span.clone(),
        is_cut_short: false,
    })
}

fn no_directive(line: &str, span: &Span, above: Option<&Directive>) -> Finding {
    let above = above
        .map(|above| format!(", and does not continue {}= above it", above.name))
        .unwrap_or_default();
    let message = format!(
        "systemd ignores the line {}: it is no directive{above}",
        quoted(line)
    );
    UNIT_LINE_IGNORED.at(span, message)
}

/// Joins lines at their backslashes, and drops comments and blanks.
fn logical_lines(source: &Arc<Source>) -> Vec<Spanned<String>> {
    let mut lines = Vec::new();
    let mut joined = String::new();
    let mut start = 0;
    // The empty line at the end finishes one that is still being continued.
    let last = source.text.len()..source.text.len();
    for range in source.lines().chain([last]) {
        let line = &source.text[range.clone()];
        if joined.is_empty() {
            start = range.end - line.trim_ascii_start().len();
        }
        if line.trim_ascii_start().starts_with(['#', ';']) {
            continue;
        }
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        if backslashes % 2 == 1 {
            joined.extend([&line[..line.len() - 1], " "]);
            continue;
        }
        joined.push_str(line);
        if !joined.trim_ascii().is_empty() {
            lines.push(Spanned {
                value: joined.trim_ascii().to_owned(),
                span: source.span(start..range.end),
            });
        }
        joined.clear();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continues_lines_across_comments() {
        let mut findings = Vec::new();
        let directives = parse(
            &Source::new("u", "[Service]\r\nExecStart = a \\\r\n# note\r\n  b\\"),
            &mut findings,
        );
        assert_eq!(
            (directives[0].value.as_str(), findings.len()),
            ("a    b", 0)
        );
    }

    #[test]
    fn a_space_after_the_backslash_ends_the_line() {
        let mut findings = Vec::new();
        parse(
            &Source::new("u", "[Service]\nExecStart=a \\ \n  --v=2\n"),
            &mut findings,
        );
        assert_eq!(
            (
                findings[0].rule.name,
                findings[0].span.as_ref().unwrap().line()
            ),
            ("unit-line-ignored", 3)
        );
    }
}
