//! Reading and writing systemd's unit and environment files.

pub mod command;
pub mod directives;
pub mod env_file;
mod expansion;
pub mod grammar;
pub mod meaning;
pub mod service;
pub mod unit;
pub mod words;

/// Stands for text that only the node knows, such as `%H` or a variable of a file that was not given.
pub const UNKNOWN: char = '\u{fffc}';

/// Finds a character that Unicode reserves, which systemd treats as broken UTF-8
/// (`unichar_is_valid` in src/basic/utf8.c).
fn find_noncharacter(text: &str) -> Option<char> {
    if text.is_ascii() {
        return None;
    }
    text.chars()
        .find(|c| ('\u{fdd0}'..='\u{fdef}').contains(c) || u32::from(*c) & 0xfffe == 0xfffe)
}
