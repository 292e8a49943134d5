//! A CSV table of hosts: its header, and a layer for each row.

use std::ops::Range;
use std::sync::Arc;

use super::columns::{self, Columns, Filled};
use super::{BAD_INVENTORY, SHORT_ROW, cell};
use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::diagnostic::{Finding, counted, quoted};
use crate::profile::discover::Faults;
use crate::profile::host_names;
use crate::profile::listed::Listed;
use crate::syntax::table::{self, Cell, DELIMITERS, Fault, Row};
use crate::syntax::yaml::read::INPUT_LIMIT;

const HOST: &str = "host";
/// How far down the header may stand, below titles and comments.
const LINES_ABOVE_HEADER: usize = 100;

type Fallible<T> = Result<T, Box<Finding>>;

/// Reads the rows. A fault in one is added to `faults`, and one in the table as a whole is the error.
pub fn read(source: &Arc<Source>, faults: &mut Faults) -> Fallible<Vec<Listed>> {
    let mut reading = Reading {
        header: None,
        rows: Vec::new(),
        secrets: Vec::new(),
        row_count: 0,
        weight: 0,
        faults,
    };
    let outcome = find_header(source).and_then(|(start, delimiter)| {
        table::read(source, start, delimiter, |row| reading.take(&row))
    });
    // In text that is no sound table, nothing says which values are secret.
    let may_have_secrets = reading
        .header
        .as_ref()
        .is_none_or(|header| header.has_secrets);
    if may_have_secrets && matches!(outcome, Err(Stop::Unreadable(_))) {
        reading.secrets.push(0..source.text.len());
    }
    source.conceal(reading.secrets);
    match outcome {
        Ok(()) => Ok(reading.rows),
        Err(Stop::Unreadable(finding) | Stop::Refused(finding)) => Err(finding),
    }
}

/// Why a table is not read to its end.
enum Stop {
    Unreadable(Box<Finding>),
    Refused(Box<Finding>),
}

impl From<Fault> for Stop {
    fn from(Fault { value: cause, span }: Fault) -> Self {
        let message = format!("line {} is not CSV: {cause}", span.line());
        Self::Unreadable(Box::new(BAD_INVENTORY.at(&span, message)))
    }
}

/// Finds the line with a cell `host`, and gives its offset and its delimiter.
fn find_header(source: &Arc<Source>) -> Result<(usize, u8), Stop> {
    let cells = |line: &Range<usize>| {
        let cells = source.text[line.clone()].split(DELIMITERS);
        cells.map(|cell| cell.trim_matches(|c: char| c == '"' || c.is_whitespace()))
    };
    let lines = source.lines().take(LINES_ABOVE_HEADER);
    let lines: Vec<Range<usize>> = lines
        .filter(|line| !source.text[line.clone()].starts_with('#'))
        .collect();
    for (position, header) in lines.iter().enumerate() {
        let Some(column) = cells(header).position(|cell| cell.eq_ignore_ascii_case(HOST)) else {
            continue;
        };
        let delimiter = source.text[header.clone()]
            .chars()
            .find(|c| DELIMITERS.contains(c));
        // Sorting a sheet may move hosts above the header, where they must not pass for a title.
        let is_a_host = |line: &&Range<usize>| {
            let is_as_wide = cells(line).count() >= cells(header).count();
            let name = cells(line).nth(column).unwrap_or_default();
            is_as_wide && host_names::expand(name).is_ok()
        };
        if let Some(line) = lines[..position].iter().find(is_a_host) {
            let finding = BAD_INVENTORY.at(
                &source.span(line.clone()),
                "a row that names a host stands above the header",
            );
            let help = "move the header to the top, or start this line with `#` if it is a title";
            return Err(Stop::Unreadable(Box::new(finding.with_help(help))));
        }
        return Ok((header.start, delimiter.unwrap_or(',') as u8));
    }
    let message = format!("{} has no header with a column `{HOST}`", source.name);
    let finding = BAD_INVENTORY.at(&source.span(0..0), message);
    let help = "start the table with a line such as `host,extends,nodeIP`; Ansible's JSON is read with `inventory: {ansible: FILE}`";
    Err(Stop::Unreadable(Box::new(finding.with_help(help))))
}

/// What a column of the header stands for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Host,
    /// The number of a column in [`Columns`].
    Setting(usize),
    /// It starts with `x-`, and holds notes.
    Ignored,
    Unnamed,
}

struct Header {
    /// Up to the last column that has a name.
    roles: Vec<Role>,
    columns: Columns,
    /// Whether a row may hold a secret, which a slip could put in any of its cells.
    has_secrets: bool,
}

impl Header {
    fn of(row: &Row) -> Fallible<Self> {
        let (mut roles, mut columns) = (Vec::new(), Columns::default());
        for Cell { column, text, span } in &row.cells {
            roles.resize(*column, Role::Unnamed);
            let role = if text.eq_ignore_ascii_case(HOST) {
                Role::Host
            } else if text.starts_with("x-") || text.starts_with("X-") {
                Role::Ignored
            } else {
                Role::Setting(columns.add(text, span)?)
            };
            if role == Role::Host && roles.contains(&role) {
                let finding = BAD_INVENTORY.at(span, "two columns are named `host`");
                return Err(Box::new(finding.with_help("keep one of the two")));
            }
            roles.push(role);
        }
        Ok(Self {
            has_secrets: columns.has_secrets() || roles.contains(&Role::Ignored),
            roles,
            columns,
        })
    }

    fn role(&self, cell: &Cell) -> Role {
        self.roles
            .get(cell.column)
            .copied()
            .unwrap_or(Role::Unnamed)
    }

    /// Says whether a row is a comment, or the header again, as where two tables were joined.
    fn skips(&self, row: &Row) -> bool {
        let Some(name) = row.cells.iter().find(|cell| self.role(cell) == Role::Host) else {
            return row.span.text().starts_with('#');
        };
        let is_comment = name.text.starts_with('#') && !cell::is_formula_error(name);
        is_comment || (name.text.eq_ignore_ascii_case(HOST) && self.is_repeated_in(row))
    }

    fn is_repeated_in(&self, row: &Row) -> bool {
        let names_its_column = |cell: &Cell| match self.role(cell) {
            Role::Setting(number) => self.columns.get(number).is_named(&cell.text),
            Role::Host | Role::Ignored => true,
            Role::Unnamed => false,
        };
        row.cells.iter().all(names_its_column)
    }

    /// Reads a row, and adds the places of its secret cells to `secrets`.
    fn read(&self, row: &Row, secrets: &mut Vec<Range<usize>>) -> Fallible<Listed> {
        let mut name = None;
        let mut values = Vec::new();
        for cell in &row.cells {
            match self.role(cell) {
                Role::Host => name = Some(cell),
                // Notes may say anything, and are never needed to show a fault.
                Role::Ignored => secrets.push(cell.span.range()),
                Role::Unnamed => return Err(Box::new(self.without_a_column(cell))),
                Role::Setting(number) => {
                    let column = self.columns.get(number);
                    let value = cell::value(cell, column.holds).map_err(|cause| {
                        let message = format!(
                            "the cell under {} cannot be read: {cause}",
                            quoted(&column.name())
                        );
                        BAD_INVENTORY
                            .at(&cell.span, message)
                            .with_help("correct the cell")
                    })?;
                    if column.is_secret || (value.is_map() && column.has_secret_in(&value)) {
                        secrets.push(cell.span.range());
                        secrets.extend(value.items().iter().map(|item| item.span.range()));
                    }
                    values.push(Filled { column, value });
                }
            }
        }
        let Some(Cell { text, span, .. }) = name else {
            let finding = BAD_INVENTORY.at(
                &row.span,
                format!("line {} has values, but no host", row.span.line()),
            );
            return Err(Box::new(
                finding.with_help("name the host, or remove the row"),
            ));
        };
        if text.contains(DELIMITERS) {
            let message = format!(
                "line {} parts its cells with another character than the header does",
                span.line()
            );
            let help = "use one delimiter throughout, and no quotes around a whole row";
            return Err(Box::new(BAD_INVENTORY.at(span, message).with_help(help)));
        }
        Listed::of_row(text, span, &columns::layer(values, span))
    }

    fn without_a_column(&self, cell: &Cell) -> Finding {
        let message = format!(
            "line {} has a value in column {}, which has no name in the header",
            cell.span.line(),
            cell.column + 1
        );
        let help = "name the column; if the cell before it holds the delimiter, put that cell in double quotes";
        BAD_INVENTORY.at(&cell.span, message).with_help(help)
    }
}

struct Reading<'a> {
    header: Option<Header>,
    rows: Vec<Listed>,
    secrets: Vec<Range<usize>>,
    /// Faulty rows count too.
    row_count: usize,
    weight: usize,
    faults: &'a mut Faults,
}

impl Reading<'_> {
    fn take(&mut self, row: &Row) -> Result<(), Stop> {
        let Some(header) = &self.header else {
            let mut header = Header::of(row).map_err(Stop::Refused)?;
            self.faults.findings.append(&mut header.columns.notes);
            self.header = Some(header);
            return Ok(());
        };
        if header.skips(row) {
            return Ok(());
        }
        let is_short = row.width < header.roles.len();
        let mut listed = header.read(row, &mut self.secrets);
        if is_short && listed.is_ok() {
            let (line, cells) = (row.span.line(), counted(row.width, "cell"));
            let message = format!(
                "line {line} has {cells}, but the header has {}",
                header.roles.len()
            );
            if header.columns.has_secrets() {
                // A secret that has slipped under another key would be shown, or shipped.
                listed = Err(Box::new(
                    BAD_INVENTORY
                        .at(&row.span, message)
                        .with_help(SHORT_ROW.fix),
                ));
            } else {
                self.faults.findings.push(SHORT_ROW.at(&row.span, message));
            }
        }
        if header.has_secrets && (is_short || listed.is_err()) {
            self.secrets.push(row.span.range());
        }
        match listed {
            Ok(listed) => {
                self.weight += listed.settings.weight() + listed.extends.len();
                self.rows.push(listed);
            }
            Err(finding) => self.faults.fail(*finding),
        }
        self.row_count += 1;
        within(self.row_count, limits::HOSTS, "hosts", &row.span)?;
        within(
            self.weight,
            limits::YAML_VALUES,
            "values in one file",
            &row.span,
        )
    }
}

fn within(used: usize, most: usize, what: &str, span: &Span) -> Result<(), Stop> {
    if used <= most {
        return Ok(());
    }
    let finding = INPUT_LIMIT.at(span, format!("more than the limit of {most} {what}"));
    Err(Stop::Refused(Box::new(finding)))
}
