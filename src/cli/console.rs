//! Standard output for results, and standard error for everything else.
//!
//! Text may hold anything that an input did, so control characters are spelt out here. Only the
//! functions that say "styled" pass them on, for text whose maker has done that already.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anstyle::AnsiColor;
use anyhow::Context;
use serde::Serialize;

use crate::base::atomic::NewFile;
use crate::base::secret;
use crate::base::text::printable;
use crate::command::Outcome;
use crate::diagnostic::{Report, text};

pub fn choose_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// A reader that has had enough is no error, and changes no exit status.
fn write_result(mut out: impl Write, result: &str) -> anyhow::Result<()> {
    match out.write_all(result.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print(result: &str) -> anyhow::Result<()> {
    write_result(io::stdout().lock(), &printable(result))
}

pub fn print_styled(result: &str) -> anyhow::Result<()> {
    write_result(anstream::stdout().lock(), result)
}

/// Prints a patch. Into a pipe it goes byte for byte, so that it applies.
pub fn print_patch(patch: &str) -> anyhow::Result<()> {
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    if has_colour || io::stdout().is_terminal() {
        print(patch)
    } else {
        write_result(io::stdout().lock(), patch)
    }
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = String::new();
    for character in serde_json::to_string_pretty(value)?.chars() {
        // JSON itself escapes only the first 32 control characters.
        if character.is_control() && character != '\n' {
            json += &format!("\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    write_result(io::stdout().lock(), &(json + "\n"))
}

pub fn aside_styled(text: &str) {
    anstream::stderr().lock().write_all(text.as_bytes()).ok();
}

fn safe(line: impl Display) -> String {
    printable(&secret::redact_message(&line.to_string())).into_owned()
}

pub fn say(line: impl Display) {
    aside_styled(&format!("{}\n", safe(line)));
}

pub fn warn(line: impl Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    aside_styled(&format!("{style}warning{style:#}: {}\n", safe(line)));
}

pub fn failure(cause: impl Display) {
    let style = AnsiColor::BrightRed.on_default().bold();
    aside_styled(&format!("{style}error{style:#}: {}\n", safe(cause)));
}

/// Shows findings beside a command's result.
pub fn findings_aside(report: &Report) {
    aside_styled(&text::render(report));
}

/// Shows the findings of a command that writes files, and gives its result unless they stopped it.
pub fn result_of<T>(outcome: Outcome<T>) -> Option<T> {
    findings_aside(&outcome.report);
    if outcome.result.is_none() {
        say(format_args!(
            "{}; nothing was written",
            text::tally(&outcome.report)
        ));
    }
    outcome.result
}

pub fn print_written(files: &[NewFile]) -> anyhow::Result<()> {
    let lines = files
        .iter()
        .map(|file| format!("Wrote {}\n", file.path.display()));
    print(&lines.collect::<String>())
}
