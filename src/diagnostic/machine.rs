//! Findings for programs: JSON, and GitHub's workflow commands.

use std::sync::Arc;

use serde::Serialize;

use super::{Finding, Report, Severity, some_of};
use crate::base::source::Span;

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
pub struct ReportJson<'a> {
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
pub struct FindingJson<'a> {
    rule: &'static str,
    severity: Severity,
    message: String,
    #[serde(flatten)]
    place: PlaceJson<'a>,
    help: String,
    hosts: &'a [Arc<str>],
    related: Vec<RelatedJson<'a>>,
}

#[derive(Serialize)]
struct PlaceJson<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

#[derive(Serialize)]
struct RelatedJson<'a> {
    #[serde(flatten)]
    place: PlaceJson<'a>,
    message: &'a str,
}

impl<'a> PlaceJson<'a> {
    fn of(span: Option<&'a Span>) -> Self {
        Self {
            file: span.map(|span| span.source.name.as_str()),
            line: span.map(Span::line),
            column: span.map(Span::column),
        }
    }
}

impl<'a> FindingJson<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let related = finding.related.iter().map(|related| RelatedJson {
            place: PlaceJson::of(Some(&related.span)),
            message: &related.label,
        });
        Self {
            rule: finding.rule.name,
            severity: finding.severity,
            message: finding.text(),
            place: PlaceJson::of(finding.span.as_ref()),
            help: finding.help().into_owned(),
            hosts: &finding.hosts,
            related: related.collect(),
        }
    }
}

pub fn json(report: &Report) -> ReportJson<'_> {
    let findings = report.sorted().into_iter().map(FindingJson::of).collect();
    ReportJson { findings }
}

/// Gives one workflow command for each finding, which GitHub Actions shows as an annotation.
pub fn github(report: &Report) -> String {
    report.sorted().into_iter().map(workflow_command).collect()
}

fn workflow_command(finding: &Finding) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let level = match finding.severity {
        Severity::Note => "notice",
        severity => severity.name(),
    };
    // An annotation needs no file, and none is at fault for an option.
    let is_in_option = finding
        .span
        .as_ref()
        .is_some_and(|span| span.source.is_argument());
    let place = if is_in_option {
        None
    } else {
        finding.place_in_input()
    };
    let place = place.map_or_else(String::new, |span| {
        let file = data(&span.source.name)
            .replace(':', "%3A")
            .replace(',', "%2C");
        format!("file={file},line={},col={},", span.line(), span.column())
    });
    let (title, text) = (finding.rule.name, data(&full_text(finding)));
    format!("::{level} {place}title={title}::{text}\n")
}

/// Gives the message with its help and its hosts, for a format that has one text for all.
pub fn full_text(finding: &Finding) -> String {
    let mut text = format!("{}\nhelp: {}", finding.text(), finding.help());
    // Such a format points at the finding's home instead.
    match &finding.span {
        Some(span) if span.source.is_argument() => text += &format!("\nin: {}", span.source.name),
        Some(span) if finding.subject.is_in_rendered_file => text += &format!("\nin: {span}"),
        _ => {}
    }
    if !finding.hosts.is_empty() {
        text += &format!("\nhosts: {}", some_of(&finding.hosts));
    }
    text
}
