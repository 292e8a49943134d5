//! An explanation for someone at a terminal: what the profile sets, within the width.

use std::path::Path;

use super::rows::{Row, Source};
use super::{Explanation, fit, size};
use crate::base::source::Span;
use crate::base::text::{counted, one_line};

#[derive(Clone, Copy, PartialEq)]
pub enum Defaults {
    Folded,
    Shown,
}

impl Explanation {
    /// Gives the settings under a heading. What was set comes last, where it is still on the screen.
    pub fn settings_within(&self, width: usize, defaults: Defaults) -> String {
        let (set, mut rows): (Vec<&Row>, Vec<&Row>) =
            self.rows.iter().partition(|row| row.span().is_some());
        let untouched = rows.len();
        if defaults == Defaults::Folded {
            rows.clear();
        }
        rows.extend(set);

        let folder = common_folder(&rows);
        let mut heading = format!("{}, Kubernetes {}", self.host, self.version);
        if !folder.as_os_str().is_empty() {
            heading += &format!(", from {}", folder.display());
        }
        let mut lines = Vec::new();
        for row in rows {
            let origin = match &row.source {
                Source::Place(span) => short_place(span, folder),
                Source::KubeletDefault => "default".into(),
                Source::NodepackDefault => "nodepack".into(),
            };
            lines.push(cells(&row.key, &row.shown, &origin));
            for earlier in &row.overrode {
                let place = short_place(&earlier.span, folder);
                lines.push(cells("  overrode", &earlier.shown, &place));
            }
        }
        let mut text = fit::paragraph(&one_line(&heading), width) + "\n";
        text += &fit::table(&lines, width);
        if defaults == Defaults::Folded {
            let count = counted(untouched, "untouched default");
            text += &fit::paragraph(&format!("… and {count}; --all shows them"), width);
        }
        text
    }

    /// Gives a column to each resource, which is narrow, and reads as the subtraction that it is.
    pub fn allocatable_within(&self, width: usize) -> String {
        let rows = self.allocatable_rows(size::short);
        let turned = |column: usize| rows.iter().map(|row| row[column].clone()).collect();
        let lines: Vec<Vec<String>> = (0..rows[0].len()).map(turned).collect();
        let mut text = fit::table(&lines, width);
        for note in self.allocatable_notes(size::short) {
            text += &fit::paragraph(&note, width);
        }
        text
    }
}

fn cells(key: &str, value: &str, origin: &str) -> Vec<String> {
    let value = if value.is_empty() { "\"\"" } else { value };
    [key, value, origin]
        .map(|cell| one_line(cell).into_owned())
        .into()
}

/// Finds the deepest folder that holds all the rows' profiles, so that it need be named only once.
fn common_folder<'a>(rows: &[&'a Row]) -> &'a Path {
    let mut files = Vec::new();
    for row in rows {
        let earlier = row.overrode.iter().map(|earlier| &earlier.span);
        let spans = earlier.chain(row.span());
        let of_files = spans.filter(|span| !span.source.is_argument());
        files.extend(of_files.map(|span| Path::new(&span.source.name)));
    }
    let mut folders = files
        .iter()
        .take(1)
        .flat_map(|file| file.ancestors().skip(1));
    let common = folders.find(|folder| files.iter().all(|file| file.starts_with(folder)));
    common.unwrap_or(Path::new(""))
}

fn short_place(span: &Span, folder: &Path) -> String {
    if span.source.is_argument() {
        return "command line".into();
    }
    let file = Path::new(&span.source.name);
    let file = file.strip_prefix(folder).unwrap_or(file);
    format!("{}:{}", file.display(), span.line())
}
