//! The tab-separated tables in `data/`. Each row starts with a name and the minors it holds for.
//!
//! The tables are compiled in and a test reads them all, so a malformed one is a bug and panics.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, Error};
use serde::de::{Deserialize, DeserializeOwned};
use time::Date;
use time::format_description::well_known::Iso8601;

use super::version::Minor;

/// Rows of one type, in the order of their file.
pub struct Table<T> {
    rows: Vec<Row<T>>,
}

/// What holds for one name over a span of minors.
pub struct Row<T> {
    pub name: &'static str,
    pub first: Minor,
    /// `None` while the row still holds.
    pub last: Option<Minor>,
    pub value: T,
}

impl<T> Table<T> {
    /// Parses a table with the columns `first` and `last`; `read` makes a value of the others.
    pub fn parse(text: &'static str, read: impl Fn(&Cells) -> T) -> Self {
        let rows = parse_lines(text, |cells| Row {
            name: cells.name(),
            first: cells.minor("first").expect("a row has a first minor"),
            last: cells.minor("last"),
            value: read(cells),
        });
        Self { rows }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row<T>> {
        self.rows.iter()
    }

    /// The rows that hold for a minor.
    pub fn at(&self, minor: Minor) -> impl Iterator<Item = &Row<T>> {
        self.rows().filter(move |row| row.holds(minor))
    }

    /// The rows of one name, for all minors.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Row<T>> {
        self.rows().filter(move |row| row.name == name)
    }

    /// What holds for a name in a minor.
    pub fn find(&self, name: &str, minor: Minor) -> Option<&T> {
        let row = self.named(name).find(|row| row.holds(minor))?;
        Some(&row.value)
    }

    /// When other minors have a name that `minor` lacks.
    pub fn history(&self, name: &str, minor: Minor) -> Option<History> {
        History::of(self.named(name), minor)
    }
}

impl<T> Row<T> {
    /// Whether the span includes a minor.
    pub fn holds(&self, minor: Minor) -> bool {
        self.first <= minor && self.last.is_none_or(|last| minor <= last)
    }
}

/// Why a minor lacks something that other minors have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum History {
    RemovedIn(Minor),
    ExistsFrom(Minor),
}

impl History {
    /// Reads the history off the rows of one thing, none of which holds for `minor`.
    pub fn of<'a, T: 'a>(rows: impl Iterator<Item = &'a Row<T>>, minor: Minor) -> Option<Self> {
        let (later, earlier): (Vec<_>, Vec<_>) = rows.partition(|row| row.first > minor);
        let ends = earlier.iter().filter_map(|row| row.last);
        if let Some(last) = ends.filter(|last| *last < minor).max() {
            return Some(Self::RemovedIn(Minor(last.0 + 1)));
        }
        let first = later.iter().map(|row| row.first).min();
        first.map(Self::ExistsFrom)
    }
}

/// The rest of a sentence whose subject is the thing that is lacking.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::RemovedIn(minor) => write!(f, "was removed in {minor}"),
            Self::ExistsFrom(minor) => write!(f, "exists only from {minor}"),
        }
    }
}

/// Reads each line below a table's header.
pub fn parse_lines<T>(text: &'static str, read: impl Fn(&Cells) -> T) -> Vec<T> {
    let mut lines = text.lines();
    let header: Vec<&str> = lines.next().unwrap_or_default().split('\t').collect();
    let header = &header;
    let mut cells = Cells {
        header,
        cells: Vec::new(),
    };
    let mut rows = Vec::new();
    for line in lines {
        cells.cells.clear();
        cells.cells.extend(line.split('\t'));
        rows.push(read(&cells));
    }
    rows
}

/// The cells of one line, by the names in the header.
pub struct Cells<'a> {
    header: &'a [&'static str],
    cells: Vec<&'static str>,
}

impl Cells<'_> {
    /// The first cell.
    pub fn name(&self) -> &'static str {
        self.text(self.header[0])
    }

    /// A cell as it stands; empty where the line ends early.
    pub fn text(&self, column: &str) -> &'static str {
        let position = self.header.iter().position(|name| *name == column);
        let position = position.unwrap_or_else(|| self.malformed(column, "no such column"));
        self.cells.get(position).copied().unwrap_or_default()
    }

    /// A cell, unless it is empty or the dash that stands for "none".
    pub fn optional(&self, column: &str) -> Option<&'static str> {
        match self.text(column) {
            "-" | "" => None,
            text => Some(text),
        }
    }

    /// A cell that names a variant of an enum.
    pub fn variant<T: Deserialize<'static>>(&self, column: &str) -> T {
        T::deserialize(BorrowedStrDeserializer::<Error>::new(self.text(column)))
            .unwrap_or_else(|cause| self.malformed(column, cause))
    }

    /// A cell in JSON, which is how booleans, numbers and lists are written.
    pub fn json<T: DeserializeOwned>(&self, column: &str) -> T {
        serde_json::from_str(self.text(column))
            .unwrap_or_else(|cause| self.malformed(column, cause))
    }

    /// A cell such as `1.34`, or a dash.
    pub fn minor(&self, column: &str) -> Option<Minor> {
        let text = self.optional(column)?;
        let number = text.strip_prefix("1.").and_then(|rest| rest.parse().ok());
        Some(number.map_or_else(|| self.malformed(column, "not a minor"), Minor))
    }

    /// A cell such as `2026-10-27`.
    pub fn date(&self, column: &str) -> Date {
        Date::parse(self.text(column), &Iso8601::DATE)
            .unwrap_or_else(|cause| self.malformed(column, cause))
    }

    /// Stops on a fault in the built-in data.
    pub fn malformed(&self, column: &str, cause: impl fmt::Display) -> ! {
        panic!(
            "column `{column}` of the row `{}`: {cause}",
            self.cells.join("\t")
        )
    }
}
