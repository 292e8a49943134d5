//! Valid YAML that the kubelet's older parser (`go.yaml.in/yaml/v2`) refuses.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use serde::de::IgnoredAny;

use super::read::YAML_SYNTAX;
use super::scalar::{self, Resolved};
use crate::base::source::{Encoding, Source};
use crate::diagnostic::Finding;

/// Whether the kubelet gives the file to a JSON parser, with no second try as YAML
/// (`ToJSON` in `staging/src/k8s.io/apimachinery/pkg/util/yaml/decoder.go`).
pub fn is_read_as_json(source: &Source) -> bool {
    source.encoding == Encoding::Utf8
        && source.text.trim_ascii_start().starts_with('{')
        && !source.name.ends_with(".conf")
}

/// Finds the first thing in the first document that the kubelet cannot parse.
pub fn fault(source: &Arc<Source>) -> Option<Finding> {
    let fault = if is_read_as_json(source) {
        json_fault(source)?
    } else {
        yaml_fault(source)?
    };
    let span = source.span(fault.range);
    let message = format!(
        "the kubelet cannot read line {}: {}",
        span.line(),
        fault.cause
    );
    Some(
        YAML_SYNTAX
            .at(&span, message)
            .with_help(fault.help.to_owned()),
    )
}

struct Fault {
    range: Range<usize>,
    cause: String,
    help: &'static str,
}

fn json_fault(source: &Source) -> Option<Fault> {
    let error = serde_json::from_str::<IgnoredAny>(&source.text).err()?;
    let offset = source.line_range(error.line()).start + error.column().saturating_sub(1);
    let message = error.to_string();
    let detail = message.split(" at line").next().unwrap_or_default();
    Some(Fault {
        range: offset..offset + 1,
        cause: format!("a file that starts with a brace must be strict JSON ({detail})"),
        help: "quote every key and string, and remove comments and trailing commas",
    })
}

fn yaml_fault(source: &Source) -> Option<Fault> {
    let text = &source.text;
    // Each fault holds one of these, and most files none, which saves parsing them again.
    let signs = [
        "\t", "%YAML", r"\/", ".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN",
    ];
    if !signs.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    // Within a scalar or within brackets, a tab is content or white space.
    let mut tabs_allowed = Vec::new();
    // For each open collection, where it starts if it is in brackets.
    let mut flow_starts = Vec::new();
    let mut document_end = text.len();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let range = span.byte_range().unwrap_or_default();
        match &event {
            Event::DocumentStart {
                version: Some(version),
                ..
            } if version.minor != 1 => return Some(version_fault(text)),
            Event::DocumentEnd { .. } => {
                let rest = text[range.start.min(text.len())..].trim_start();
                if rest.starts_with(['-', '.']) {
                    document_end = range.start;
                }
                break;
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                flow_starts.push(matches!(style, StructureStyle::Flow).then_some(range.start));
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                if let Some(Some(start)) = flow_starts.pop() {
                    tabs_allowed.push(start..range.end);
                }
            }
            _ => {}
        }
        if let Some(fault) = scalar_fault(text, &event, range.clone()) {
            return Some(fault);
        }
        if event.scalar().is_some() {
            tabs_allowed.push(range);
        }
    }
    tabs_allowed.retain(|range| text[range.clone()].contains('\t'));
    tab_fault(source, document_end, &tabs_allowed)
}

fn version_fault(text: &str) -> Fault {
    const DIRECTIVE: &str = "%YAML";
    let start = text.find(DIRECTIVE).unwrap_or(0);
    Fault {
        range: start..start + DIRECTIVE.len(),
        cause: "it knows only YAML 1.1".into(),
        help: "remove the `%YAML` line",
    }
}

fn scalar_fault(text: &str, event: &Event, range: Range<usize>) -> Option<Fault> {
    let (value, style) = event.scalar()?;
    let is_plain = matches!(style, ScalarStyle::Plain { .. }) && event.tag().is_none();
    if let Resolved::Float(number) = scalar::resolve(value, is_plain)
        && !number.is_finite()
    {
        return Some(Fault {
            range,
            cause: format!("`{value}` is a number that JSON cannot hold"),
            help: "quote it, or remove it",
        });
    }
    if matches!(style, ScalarStyle::DoubleQuoted { .. })
        && text[range.clone()].replace(r"\\", "").contains(r"\/")
    {
        return Some(Fault {
            range,
            cause: r"`\/` is no escape in YAML 1.1".into(),
            help: "write the slash without a backslash",
        });
    }
    None
}

/// Finds the first line before `end` that is indented with a tab, outside the `allowed` ranges.
fn tab_fault(source: &Source, end: usize, allowed: &[Range<usize>]) -> Option<Fault> {
    let is_indented_with_tab = |line: &Range<usize>| {
        let rest = source.text[line.clone()].trim_start_matches(' ');
        if rest.starts_with('\t') {
            !continues_plain_scalar(&source.text[..line.start], line.len() - rest.len())
        } else {
            rest.starts_with("-\t")
        }
    };
    let is_allowed = |line: &Range<usize>| {
        allowed
            .iter()
            .any(|range| range.start < line.start && line.start < range.end)
    };
    let mut lines = source.lines().take_while(|line| line.start < end);
    Some(Fault {
        range: lines.find(|line| is_indented_with_tab(line) && !is_allowed(line))?,
        cause: "a tab stands where its YAML parser allows only spaces".into(),
        help: "replace the tab with spaces, or remove it",
    })
}

/// An unquoted value takes in the white space that follows it, as far as that is indented beyond its key.
fn continues_plain_scalar(before: &str, column: usize) -> bool {
    let line = before.trim_end().rsplit('\n').next().unwrap_or_default();
    column > line.len() - line.trim_start().len()
        && !line.contains('#')
        && !line.ends_with(['"', '\'', ']', '}', ':'])
}
