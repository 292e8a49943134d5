//! Text to a [`Document`], through the `toml` crate.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table, Value};

use super::{Document, Entry, NewSyntax, Novelty, Path};
use crate::base::source::Source;
use crate::base::{limits, lookalike};
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    TOML_SYNTAX = "toml-syntax", Error,
        "containerd exits on a config that is not TOML, and skips such a `hosts.toml`. A running one notices nothing until it is restarted.",
        "mend the line; a table may be opened only once, and a string needs quotes", [Loss];
}

type Fault = Box<Finding>;

/// Reads a whole file, or gives its first fault. No message quotes a value, which may be a secret.
pub fn read(source: &Arc<Source>) -> Result<Document, Fault> {
    if source.text.len() > limits::TOML_BYTES {
        let limit = limits::mebibytes(limits::TOML_BYTES);
        let message = format!("the file is larger than the limit of {limit} for TOML");
        let finding = TOML_SYNTAX.at(&source.span(0..0), message);
        return Err(Box::new(
            finding.with_help("check that this is the right file"),
        ));
    }
    let root = DeTable::parse(&source.text).map_err(|error| syntax_fault(source, &error))?;
    let mut document = Document {
        source: Arc::clone(source),
        entries: IndexMap::new(),
        novelties: Vec::new(),
    };
    document.add_table(&Path::default(), root.get_ref())?;
    Ok(document)
}

fn syntax_fault(source: &Arc<Source>, error: &toml::de::Error) -> Fault {
    let span = source.span(error.span().unwrap_or_default());
    let line = source.text[source.line_range(span.line())].trim();
    let cause = match (error.message(), line.split_inclusive(']').next()) {
        ("duplicate key", Some(header)) if header.starts_with('[') => {
            format!("the table {} is declared twice", quoted(header))
        }
        ("duplicate key", _) => format!("the key {} is set twice", quoted(span.text())),
        (cause, Some(header)) if header.starts_with('[') => {
            format!("{cause}, at {}", quoted(header))
        }
        (cause, _) => match line.split_once('=') {
            Some((key, _)) if !key.contains(['"', '\'']) => {
                format!("{cause}, at {}", quoted(key.trim()))
            }
            _ => cause.to_owned(),
        },
    };
    let hint = lookalike::find(line).map(|character| format!("the line holds {character}"));
    let finding = TOML_SYNTAX.at(&span, format!("this is not TOML: {cause}"));
    Box::new(finding.with_help(hint))
}

impl Document {
    fn add_table(&mut self, path: &Path, table: &DeTable) -> Result<(), Fault> {
        for (key, item) in table {
            let path = path.join(&[key.get_ref().as_ref()]);
            self.limit_depth(path.len(), key.span())?;
            let inner = item.get_ref().as_table();
            let (value, end) = match inner {
                Some(_) => (Value::Table(Table::new()), key.span().end),
                None => (self.value(item, path.len())?, item.span().end),
            };
            let entry = Entry {
                value,
                span: self.source.span(key.span().start..end),
                value_span: self.source.span(item.span()),
            };
            self.entries.insert(path.clone(), entry);
            if let Some(inner) = inner {
                self.note_inline_table(inner, item.span());
                self.add_table(&path, inner)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, item: &Spanned<DeValue>, depth: usize) -> Result<Value, Fault> {
        self.limit_depth(depth, item.span())?;
        Ok(match item.get_ref() {
            DeValue::String(text) => {
                self.note_escapes(item.span());
                Value::String(text.to_string())
            }
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map(Value::Integer)
                .map_err(|_| self.fault(item.span(), "the number does not fit in 64 bits"))?,
            DeValue::Float(number) => (number.as_str().parse())
                .map(Value::Float)
                .map_err(|_| self.fault(item.span(), "the number cannot be read"))?,
            DeValue::Boolean(is_true) => Value::Boolean(*is_true),
            DeValue::Datetime(date) => Value::Datetime(*date),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.value(item, depth + 1));
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            DeValue::Table(inner) => {
                self.note_inline_table(inner, item.span());
                let mut table = Table::new();
                for (key, item) in inner {
                    table.insert(key.get_ref().to_string(), self.value(item, depth + 1)?);
                }
                Value::Table(table)
            }
        })
    }

    fn limit_depth(&self, depth: usize, range: Range<usize>) -> Result<(), Fault> {
        if depth <= limits::TOML_DEPTH {
            return Ok(());
        }
        let limit = limits::TOML_DEPTH;
        Err(self.fault(
            range,
            &format!("it is nested deeper than the limit of {limit}"),
        ))
    }

    fn fault(&self, range: Range<usize>, message: &str) -> Fault {
        Box::new(TOML_SYNTAX.at(&self.source.span(range), message))
    }

    fn note_escapes(&mut self, range: Range<usize>) {
        let text = &self.source.text[range.clone()];
        let has_new_escape = |piece: &str| piece.contains("\\x") || piece.contains("\\e");
        if text.starts_with('"') && text.split("\\\\").any(has_new_escape) {
            self.note(NewSyntax::Escape, range);
        }
    }

    fn note_inline_table(&mut self, table: &DeTable, range: Range<usize>) {
        let text = self.source.span(range.clone()).text().to_owned();
        let Some(inside) = text
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        else {
            return;
        };
        let breaks = |text: &str| text.matches('\n').count();
        let in_values = table
            .values()
            .map(|item| breaks(self.source.span(item.span()).text()));
        if inside.trim_end().ends_with(',') {
            self.note(NewSyntax::TrailingComma, range);
        } else if breaks(inside) > in_values.sum() {
            self.note(NewSyntax::LineBreak, range);
        }
    }

    fn note(&mut self, syntax: NewSyntax, range: Range<usize>) {
        let span = self.source.span(range);
        self.novelties.push(Novelty { syntax, span });
    }
}
