//! CSV as spreadsheets save it, with the place of each cell.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};

use crate::base::limits;
use crate::base::source::{Source, Span, Spanned};

/// What may part the cells of a row.
pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// A cell that is not empty.
pub struct Cell {
    /// Counted from 0.
    pub column: usize,
    /// Without its quotes, and without the spaces around it.
    pub text: Arc<str>,
    pub span: Span,
}

/// A row that is not empty.
pub struct Row {
    pub cells: Vec<Cell>,
    /// The number of its cells, empty ones included.
    pub width: usize,
    pub span: Span,
}

/// What is wrong with the text, and where.
pub type Fault = Spanned<String>;

/// Gives each row from the offset `start` on to `take`, until that or the text has a fault.
pub fn read<E: From<Fault>>(
    source: &Arc<Source>,
    start: usize,
    delimiter: u8,
    mut take: impl FnMut(Row) -> Result<(), E>,
) -> Result<(), E> {
    let text = with_quotes_first(&source.text.as_bytes()[start..], delimiter);
    let table = Table {
        source,
        start,
        text: &text,
        delimiter,
    };
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(&*text);
    let mut record = StringRecord::new();
    loop {
        let offset = reader.position().byte() as usize;
        match reader.read_record(&mut record) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(error) => return Err(table.fault(offset, error.to_string()).into()),
        }
        let row = table.row(&record, offset)?;
        if !row.cells.is_empty() {
            take(row)?;
        }
    }
}

/// To CSV, a quote after a space is text. This moves it before the spaces, which keeps every offset.
fn with_quotes_first(text: &[u8], delimiter: u8) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    let mut cell = 0;
    while cell < text.len() {
        let first = cell
            + text[cell..]
                .iter()
                .take_while(|byte| **byte == b' ')
                .count();
        let mut end = first;
        if text.get(first) == Some(&b'"') {
            end = closing_quote(&text, first).unwrap_or(text.len());
            if first > cell {
                text.to_mut().swap(cell, first);
            }
        }
        let rest = text[end..]
            .iter()
            .take_while(|byte| !ends_a_cell(**byte, delimiter));
        cell = end + rest.count() + 1;
    }
    text
}

fn ends_a_cell(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || byte == b'\r' || byte == b'\n'
}

fn closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let mut from = opening + 1;
    loop {
        let quote = from + text[from..].iter().position(|byte| *byte == b'"')?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

struct Table<'a> {
    source: &'a Arc<Source>,
    /// Where `text` starts in the source.
    start: usize,
    text: &'a [u8],
    delimiter: u8,
}

impl Table<'_> {
    /// Finds each cell of a record in the text, since the csv crate knows only where the record starts.
    fn row(&self, record: &StringRecord, mut offset: usize) -> Result<Row, Fault> {
        while matches!(self.text.get(offset), Some(b'\r' | b'\n')) {
            offset += 1;
        }
        let first = offset;
        if record.len() > limits::TABLE_COLUMNS {
            let most = limits::TABLE_COLUMNS;
            return Err(self.fault(
                first,
                format!("a row has more than the limit of {most} cells"),
            ));
        }
        let mut cells = Vec::new();
        for (column, field) in record.iter().enumerate() {
            let end = match self.text.get(offset) {
                Some(b'"') => self.end_of_quoted(offset)?,
                _ => offset + field.len(),
            };
            let text = field.trim();
            if !text.is_empty() {
                let text = if text.contains('\r') {
                    text.replace("\r\n", "\n").into()
                } else {
                    text.into()
                };
                let span = self.span(offset..end);
                cells.push(Cell { column, text, span });
            }
            offset = end + 1;
        }
        Ok(Row {
            cells,
            width: record.len(),
            span: self.span(first..offset - 1),
        })
    }

    /// The csv crate accepts any quotes, and would let a stray one swallow the rows that follow.
    fn end_of_quoted(&self, opening: usize) -> Result<usize, Fault> {
        let Some(closing) = closing_quote(self.text, opening) else {
            return Err(self.fault(opening, "a cell's quote is never closed".into()));
        };
        let after = &self.text[closing + 1..];
        let length = after
            .iter()
            .take_while(|byte| !ends_a_cell(**byte, self.delimiter))
            .count();
        if !after[..length].trim_ascii().is_empty() {
            let cause =
                "text follows a cell's closing quote; close the quote, or double one that is meant";
            return Err(self.fault(opening, cause.into()));
        }
        Ok(closing + 1 + length)
    }

    /// Gives the place of a stretch of the text, without the spaces around it.
    fn span(&self, range: Range<usize>) -> Span {
        let whole = self
            .source
            .span(self.start + range.start..self.start + range.end);
        whole.narrow(whole.text().trim())
    }

    fn fault(&self, offset: usize, cause: String) -> Fault {
        Spanned::new(cause, &self.span(offset..offset + 1))
    }
}
