//! Text that a template engine or a shell fills in later.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;

use super::PLACEHOLDER;
use crate::base::embedding::Embedding;
use crate::base::source::{Source, Span};
use crate::diagnostic::{Finding, quoted};
use crate::syntax::systemd::UNKNOWN;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // Go templates, Jinja and GitHub Actions.
        r"\$?\{\{.*?\}\}",
        r"\{%.*?%\}",
        // Shells, envsubst, Flux and Terraform.
        r"\$?\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}",
        r"\$\((?:[^()\n]|\([^()\n]*\))*\)",
        r"\$\w+",
        r"`[^`\n]*`",
        r"%\{.*?\}",
        // ERB, and the tokens that pipelines and people replace.
        r"<%.*?%>",
        r"#\{.*?\}#",
        r"\b__[A-Z][A-Z0-9_]*__",
        r"<[A-Za-z][\w .-]*\w>",
    ];
    Regex::new(&forms.join("|")).expect("the patterns are valid")
});

/// Each form of [`PATTERN`] has one of these, and looking for them is far faster.
fn may_hold_one(line: &str) -> bool {
    line.contains(['$', '`', '%', '<']) || ["{{", "#{", "__"].iter().any(|mark| line.contains(mark))
}

fn find(line: &str) -> Vec<Range<usize>> {
    if !may_hold_one(line) {
        return Vec::new();
    }
    // `<<EOF>` opens a here-document.
    let is_redirection = |range: &Range<usize>| {
        line[range.clone()].starts_with('<') && line[..range.start].ends_with('<')
    };
    let found = PATTERN.find_iter(line).map(|found| found.range());
    found.filter(|range| !is_redirection(range)).collect()
}

/// Says whether a line holds nothing but placeholders, as `{{- end }}` does.
fn is_template_line(line: &str) -> bool {
    let line = line.trim();
    line.starts_with(['$', '{', '%', '<']) && PATTERN.replace_all(line, "").trim().is_empty()
}

/// Says whether lines of the text come and go with a template's variables.
pub fn has_template_lines(text: &str) -> bool {
    text.lines().any(is_template_line)
}

/// Gives the text with one [`UNKNOWN`] for each placeholder, and with each template line empty.
/// What is left parses as the rendered text would.
pub fn mask(source: &Arc<Source>) -> Arc<Source> {
    let mut text = String::new();
    let mut embedding = Embedding::new(source);
    let mut add = |piece: &str, place: Range<usize>| {
        if !piece.is_empty() {
            embedding.add(text.len()..text.len() + piece.len(), place);
            text.push_str(piece);
        }
    };
    let mut copied = 0;
    for range in source.lines() {
        let line = &source.text[range.clone()];
        if is_template_line(line) {
            add(&source.text[copied..range.start], copied..range.start);
            copied = range.end;
            continue;
        }
        for found in find(line) {
            let place = range.start + found.start..range.start + found.end;
            add(&source.text[copied..place.start], copied..place.start);
            copied = place.end;
            add(UNKNOWN.encode_utf8(&mut [0; 4]), place);
        }
    }
    add(&source.text[copied..], copied..source.text.len());
    Source::within(text, embedding)
}

/// Reports that what stands at `span` is not known yet. `what` names the setting.
pub fn finding(span: &Span, what: &str) -> Finding {
    let written = span.text();
    let first = PATTERN
        .find(written)
        .map_or(written, |found| found.as_str());
    PLACEHOLDER.at(
        span,
        format!(
            "{what} depends on {}, so that part is not judged",
            quoted(first)
        ),
    )
}

/// Finds the first template line in the block below a key.
pub fn template_line_below(key: &Span) -> Option<Span> {
    let source = &key.source;
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let margin = indentation(&source.text[source.line_range(key.line())]);
    let below = (key.line() + 1..).map(|line| source.line_range(line));
    for range in below.take_while(|range| range.start < source.text.len()) {
        let line = &source.text[range.clone()];
        if is_template_line(line) {
            return Some(source.span(range).narrow(line.trim()));
        }
        if !line.trim().is_empty() && (indentation(line) <= margin || line.starts_with("---")) {
            break;
        }
    }
    None
}
