//! An `EnvironmentFile=`, which looks like shell but is not. Mirrors systemd's src/basic/env-file.c.

use std::iter::Peekable;
use std::str::CharIndices;
use std::sync::Arc;

use super::find_noncharacter;
use crate::base::lookalike;
use crate::base::source::{Encoding, Source, Span};
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    ENV_LINE_IGNORED = "env-line-ignored", Warning,
        "An environment file is not a shell script: systemd skips every line that is not `NAME=value`, including `export NAME=value`.",
        "write `NAME=\"value\"` on one line, without `export`", [Loss, QuotesUnit];
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: String,
    pub span: Span,
}

type Characters<'a> = Peekable<CharIndices<'a>>;

/// Whether systemd takes `name` for a variable.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Writes a value so that it reads back as it is.
pub fn quote(value: &str) -> String {
    let mut quoted = String::from('"');
    for character in value.chars() {
        if matches!(character, '"' | '\\' | '`' | '$') {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    quoted + "\""
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

fn ignored(span: &Span, message: String, help: &str) -> Finding {
    ENV_LINE_IGNORED.at(span, message).with_help(help)
}

/// Reads the file's variables in order, and reports the lines that systemd skips.
pub fn parse(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Vec<Variable> {
    let loses_all = |cause: &str| {
        format!(
            "{} {cause}, so systemd reads no variable from it",
            source.name
        )
    };
    if source.encoding == Encoding::Utf16 {
        let message = loses_all("is UTF-16");
        findings.push(ignored(&source.span(0..0), message, "save it as UTF-8"));
        return Vec::new();
    }
    let text = &source.text;
    let mut variables = Vec::new();
    let mut characters = text.char_indices().peekable();
    let offset = |characters: &mut Characters| characters.peek().map_or(text.len(), |(at, _)| *at);
    while let Some(&(start, first)) = characters.peek() {
        if first.is_ascii_whitespace() {
            characters.next();
            continue;
        }
        if matches!(first, '#' | ';') {
            while characters.next_if(|(_, c)| !is_line_end(*c)).is_some() {}
            findings.extend(continued_comment(
                source.span(start..offset(&mut characters)),
            ));
            continue;
        }
        let stop = characters.find(|(_, c)| is_line_end(*c) || *c == '=');
        let name = text[start..stop.map_or(text.len(), |(at, _)| at)].trim_ascii_end();
        let value = matches!(stop, Some((_, '='))).then(|| value(&mut characters));
        let span = source.span(start..offset(&mut characters));
        match value {
            Some(value) if find_noncharacter(&value).is_some() => {
                let message = loses_all("holds a code that is no character");
                findings.push(ignored(&span, message, "remove it"));
                return Vec::new();
            }
            Some(_) if start == 0 && source.encoding == Encoding::Utf8WithMark => {
                let message = format!(
                    "systemd ignores {}: a byte order mark stands before its name",
                    quoted(name)
                );
                let help = "save the file as UTF-8 without a byte order mark";
                findings.push(ignored(&span, message, help));
            }
            Some(value) if is_name(name) => variables.push(Variable {
                name: name.into(),
                value,
                span,
            }),
            _ => findings.push(no_assignment(name, &span)),
        }
    }
    variables
}

fn no_assignment(start: &str, span: &Span) -> Finding {
    let cause = match lookalike::find(start) {
        Some(character) => format!("it holds {character}"),
        None => "it is not `NAME=value`".into(),
    };
    let message = format!(
        "systemd ignores the line that starts with {}: {cause}",
        quoted(start)
    );
    ENV_LINE_IGNORED.at(span, message)
}

/// Reports a comment whose final backslash takes in the assignment below, as it does before systemd 254.
fn continued_comment(comment: Span) -> Option<Finding> {
    if !comment.text().ends_with('\\') {
        return None;
    }
    let below = comment.source.text[comment.range().end..].strip_prefix('\n')?;
    let (name, _) = below.lines().next()?.split_once('=')?;
    let message = format!(
        "the comment ends with a backslash, so systemd before 254 ignores {} on the next line",
        quoted(name)
    );
    is_name(name.trim()).then(|| ignored(&comment, message, "remove the backslash"))
}

/// Reads a value. Quotes count only at its start or directly after other quotes.
fn value(characters: &mut Characters) -> String {
    let mut value = String::new();
    while let Some((_, opening)) = characters.next_if(|(_, c)| " \t\"'".contains(*c)) {
        if matches!(opening, '"' | '\'') {
            read_quoted(characters, opening, &mut value);
        }
    }
    // Spaces at the end are dropped, unless they are quoted or escaped.
    let mut length = value.len();
    while let Some((_, character)) = characters.next_if(|(_, c)| !is_line_end(*c)) {
        if character != '\\' {
            value.push(character);
        } else if let Some((_, escaped)) = characters.next()
            && !is_line_end(escaped)
        {
            value.push(escaped);
        }
        if !matches!(character, ' ' | '\t') {
            length = value.len();
        }
    }
    value.truncate(length);
    value
}

/// Reads up to the closing quote, or to the end of the file if there is none.
fn read_quoted(characters: &mut Characters, quote: char, value: &mut String) {
    while let Some((_, character)) = characters.next() {
        if character == quote {
            return;
        }
        if character != '\\' || quote == '\'' {
            value.push(character);
            continue;
        }
        match characters.next().map(|(_, c)| c) {
            Some(escaped @ ('"' | '\\' | '`' | '$')) => value.push(escaped),
            Some('\n') | None => {}
            Some(other) => value.extend(['\\', other]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_values_as_systemd_does() {
        let text = "# c=1\nA=\"x \\\"y\\\"\nz\"\r\n B = a \\\n b  \nC='$x' # note\nD=a\"b\"\nexport E=1\nF=";
        let mut findings = Vec::new();
        let variables = parse(&Source::new("e", text), &mut findings);
        let pairs: Vec<_> = variables
            .iter()
            .map(|variable| (variable.name.as_str(), variable.value.as_str()))
            .collect();
        assert_eq!(
            pairs,
            [
                ("A", "x \"y\"\nz"),
                ("B", "a  b"),
                ("C", "$x# note"),
                ("D", "a\"b\""),
                ("F", "")
            ]
        );
        assert!(findings[0].message.contains("`export E`"));
    }
}
