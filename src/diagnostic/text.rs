//! Findings as rustc shows them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::{Finding, Report, Severity, counted, some_of};
use crate::base::secret::{self, Secrecy};
use crate::base::source::{Source, Span};
use crate::base::text::{one_line, printable};

/// Minified JSON is one line, and laying it out for each finding would take minutes.
const LONGEST_LINE: usize = 4096;
/// How far above a line the PEM block that it belongs to may begin.
const LONGEST_KEY: usize = 16_384;

/// Gives styled text. The stream that prints it drops the colours where they are unwanted.
pub fn render(report: &Report) -> String {
    let findings = report.sorted().into_iter();
    findings
        .map(|finding| render_one(finding) + "\n\n")
        .collect()
}

/// Gives "2 errors, 1 warning", or "no findings".
pub fn tally(report: &Report) -> String {
    let mut parts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let count = report.count(severity);
        if count > 0 {
            parts.push(counted(count, severity.name()));
        }
    }
    if parts.is_empty() {
        "no findings".into()
    } else {
        parts.join(", ")
    }
}

pub fn render_one(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let message = finding.text();
    let title = level.primary_title(printable(&message));
    let mut group = Group::with_title(title.id(finding.rule.name));
    if let Some(span) = &finding.span {
        group = group.element(place(span, AnnotationKind::Primary, None));
    } else if let Some(home) = &finding.home
        && finding.is_error()
        && !message.contains(&home.source.name)
    {
        group = group.element(origin_of(home));
    }
    for related in &finding.related {
        group = group.element(place(
            &related.span,
            AnnotationKind::Context,
            Some(&related.label),
        ));
    }
    if !finding.hosts.is_empty() {
        let name = if finding.hosts.len() == 1 {
            "host"
        } else {
            "hosts"
        };
        group = group.element(Level::NOTE.with_name(name).message(some_of(&finding.hosts)));
    }
    let help = finding.help().replace(char::is_control, " ");
    Renderer::styled().render(&[group.element(Level::HELP.message(help))])
}

/// Names a place without showing its text.
fn origin_of(span: &Span) -> Origin<'_> {
    let origin = Origin::path(one_line(&span.source.name));
    if span.source.text.is_empty() {
        return origin;
    }
    origin.line(span.line()).char_column(span.column())
}

/// Shows only the span's first line, since its neighbours may hold secrets.
fn place<'a>(span: &'a Span, kind: AnnotationKind, label: Option<&'a str>) -> Element<'a> {
    let (source, path) = (&span.source, one_line(&span.source.name));
    let line = source.line_range(span.line());
    if line.len() > LONGEST_LINE || source.secrecy >= Secrecy::Private {
        return origin_of(span).into();
    }
    let within = |offset: usize| offset.clamp(line.start, line.end) - line.start;
    let marked = within(span.range().start)..within(span.range().end);
    Snippet::source(masked(source, line))
        .path(path)
        .line_start(span.line())
        .annotation(kind.span(marked).label(label.map(one_line)))
        .into()
}

/// Gives a line with each byte of a secret replaced by an asterisk, so that offsets still hold.
fn masked(source: &Source, line: Range<usize>) -> String {
    let text = &source.text;
    let window = text.floor_char_boundary(line.start.saturating_sub(LONGEST_KEY));
    let key_start = text[window..line.start].rfind("-----BEGIN");
    let start = key_start.map_or(line.start, |start| window + start);
    // Where the file's reader has marked the values, their ends are known.
    let found = match source.concealed() {
        Some(_) => secret::ranges(&text[start..line.end]),
        None => secret::ranges_to_line_end(&text[start..line.end]),
    };
    let found = found
        .into_iter()
        .map(|range| range.start + start..range.end + start);
    let mut secrets = source.concealed_around(&line).to_vec();
    secrets.extend(found);
    secrets.retain(|range| range.start < line.end && range.end > line.start);

    let mut shown = String::new();
    for (offset, character) in text[line.clone()].char_indices() {
        let is_secret = secrets
            .iter()
            .any(|range| range.contains(&(line.start + offset)));
        if is_secret {
            shown.extend(std::iter::repeat_n('*', character.len_utf8()));
        } else if character.is_control() && !character.is_ascii() {
            // The renderer has pictures only for the control characters of ASCII.
            shown.push('¿');
        } else {
            shown.push(character);
        }
    }
    shown
}
