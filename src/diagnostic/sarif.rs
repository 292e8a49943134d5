//! Findings as a SARIF 2.1.0 log, whose names the standard fixes.
//!
//! It keeps to GitHub's "SARIF support for code scanning", since one result that does not makes
//! GitHub refuse the whole log. Fingerprints are left to the `upload-sarif` action, which works
//! them out from the files.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::machine::full_text;
use super::{Finding, Report, Rule};
use crate::base::source::Span;

/// GitHub refuses a run with more.
pub const MOST_RESULTS: usize = 25_000;

/// What must be escaped in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_');

/// Gives the log of the gravest findings. `input` is the place for those that concern the whole run.
pub fn log(report: &Report, input: &Span) -> Json {
    let mut findings = report.sorted();
    findings.truncate(MOST_RESULTS);
    let mut rules = BTreeMap::new();
    let mut results = Vec::new();
    for finding in findings {
        rules.insert(finding.rule.name, finding.rule);
        results.push(result(finding, input));
    }
    let driver = json!({
        "name": "nodepack",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.into_values().map(descriptor).collect::<Json>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn descriptor(rule: &Rule) -> Json {
    let first_sentence = rule.why.split_inclusive(". ").next().unwrap_or(rule.why);
    json!({
        "id": rule.name,
        "shortDescription": {"text": first_sentence.trim_end()},
        "fullDescription": {"text": rule.why},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": rule.severity()},
    })
}

fn result(finding: &Finding, input: &Span) -> Json {
    let place = finding.place_in_input().unwrap_or(input);
    let related = finding.related.iter();
    let related = related.filter(|related| !related.span.source.is_argument());
    let related = related.enumerate().map(|(id, related)| {
        json!({
            "id": id,
            "physicalLocation": location(&related.span),
            "message": {"text": related.label},
        })
    });
    json!({
        "ruleId": finding.rule.name,
        "level": finding.severity,
        "message": {"text": full_text(finding)},
        "locations": [{"physicalLocation": location(place)}],
        "relatedLocations": related.collect::<Json>(),
    })
}

fn location(span: &Span) -> Json {
    let end = span.end();
    json!({
        "artifactLocation": {"uri": uri(&span.source.name)},
        "region": {
            "startLine": span.line(),
            "startColumn": span.column(),
            "endLine": end.line(),
            "endColumn": end.column(),
        },
    })
}

/// GitHub matches a relative URI with the repository's paths as it is, and takes the checkout's
/// folder off a `file:` URI.
fn uri(path: &str) -> String {
    let scheme = if Path::new(path).is_absolute() {
        "file://"
    } else {
        ""
    };
    let path = path.trim_start_matches("./");
    let path = if path.is_empty() { "." } else { path };
    format!("{scheme}{}", utf8_percent_encode(path, ESCAPED))
}
