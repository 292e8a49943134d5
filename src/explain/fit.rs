//! Tables that fit a terminal. A cell that is too long goes on in the next line, so nothing is lost.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";

/// A line is best broken after one of these.
const BREAKS: [char; 7] = [' ', ',', '.', '/', '=', ':', '-'];

pub fn table(rows: &[Vec<String>], width: usize) -> String {
    let widths = widths(rows, width);
    let mut text = String::new();
    for row in rows {
        let cells = row.iter().zip(&widths);
        let cells: Vec<Vec<&str>> = cells.map(|(cell, width)| wrap(cell, *width)).collect();
        for index in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = String::new();
            for (cell, width) in cells.iter().zip(&widths) {
                let piece = cell.get(index).copied().unwrap_or_default();
                let padding = " ".repeat(width.saturating_sub(piece.width()));
                line.extend([piece, &padding, GAP]);
            }
            text.extend([line.trim_end(), "\n"]);
        }
    }
    text
}

pub fn paragraph(text: &str, width: usize) -> String {
    wrap(text, width).join("\n") + "\n"
}

/// Narrows the widest column until all fit. The last one names a place, which is of use only in one
/// piece, so it keeps up to a third of the width.
fn widths(rows: &[Vec<String>], total: usize) -> Vec<usize> {
    /// The width of the widest character.
    const NARROWEST: usize = 2;
    let count = rows.first().map_or(0, Vec::len);
    let widest = |column: usize| {
        let cells = rows.iter().map(|row| row[column].width());
        total.min(cells.max().unwrap_or(0))
    };
    let least = |column: usize| {
        if column + 1 == count {
            NARROWEST.max(total / 3)
        } else {
            NARROWEST
        }
    };
    let mut widths: Vec<usize> = (0..count).map(widest).collect();
    let room = total.saturating_sub(GAP.len() * count.saturating_sub(1));
    while widths.iter().sum::<usize>() > room {
        let candidates = (0..count).filter(|column| widths[*column] > least(*column));
        let Some(column) = candidates.max_by_key(|column| widths[*column]) else {
            break;
        };
        widths[column] -= 1;
    }
    widths
}

fn wrap(mut text: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some(end) = overflow(text, width) {
        let after_break = text[..end].rfind(BREAKS).map(|position| position + 1);
        let end = match after_break {
            Some(position) if position > end / 3 && !text[end..].starts_with(' ') => position,
            _ => end,
        };
        lines.push(text[..end].trim_end());
        text = text[end..].trim_start();
    }
    lines.push(text);
    lines
}

/// Finds the first character that does not fit. The very first always does.
fn overflow(text: &str, width: usize) -> Option<usize> {
    let mut used = 0;
    for (position, character) in text.char_indices() {
        used += character.width().unwrap_or(0);
        if used > width && position > 0 {
            return Some(position);
        }
    }
    None
}
