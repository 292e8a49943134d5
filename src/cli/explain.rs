//! `nodepack explain`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use terminal_size::Width;

use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::explain::terminal::Defaults;
use crate::explain::{self, ALLOCATABLE, Answer, Explanation, Options};
use crate::fleet::selection::Selection;
use crate::fleet::{DEFAULT_PATH, Profiles};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The host's name
    host: String,
    /// Only this field, flag or profile key, and what lies under it
    key: Option<String>,
    /// Profile files, or folders of them
    #[arg(long, value_name = "PATH", default_value = DEFAULT_PATH)]
    profiles: Vec<PathBuf>,
    /// Use this version instead of the host's own
    #[arg(long, value_name = "V")]
    kubernetes_version: Option<String>,
    /// Override a setting, with YAML for the value; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// On a terminal, show the untouched defaults too, as a pipe always does
    #[arg(long)]
    all: bool,
    /// How to print the values
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let selection = Selection {
        hosts: vec![arguments.host],
        conditions: Vec::new(),
        kubernetes_version: arguments.kubernetes_version,
        assignments: arguments.assignments,
    };
    let options = Options {
        profiles: Profiles {
            paths: arguments.profiles,
            selection,
        },
        key: arguments.key,
    };
    let outcome = explain::run(&options, ambient)?;
    console::findings_aside(&outcome.report);
    let explanation = match outcome.answer {
        Answer::Explained(explanation) => explanation,
        Answer::NoSuchKey(message) => {
            console::failure(message);
            return Ok(Status::Faulty);
        }
        Answer::NoHost => return Ok(Status::Faulty),
    };
    let key = options.key.as_deref();
    match (arguments.output_format, terminal_width()) {
        (Format::Json, _) => console::print_json(&explanation.json())?,
        (Format::Text, None) => console::print(&for_a_pipe(&explanation, key))?,
        (Format::Text, Some(width)) => {
            let defaults = if arguments.all {
                Defaults::Shown
            } else {
                Defaults::Folded
            };
            console::print(&for_a_terminal(&explanation, key, width, defaults))?;
        }
    }
    Ok(Status::of(&outcome.report))
}

/// Gives nothing unless standard output is a terminal.
fn terminal_width() -> Option<usize> {
    /// For a terminal that does not say its size, such as a serial line.
    const USUAL: usize = 80;
    let size = terminal_size::terminal_size_of(io::stdout());
    let width = size.map_or(USUAL, |(Width(columns), _)| columns.into());
    io::stdout().is_terminal().then_some(width)
}

fn for_a_pipe(explanation: &Explanation, key: Option<&str>) -> String {
    match key {
        Some(ALLOCATABLE) => explanation.allocatable_table(),
        Some(_) => explanation.settings_table(),
        None => explanation.text(),
    }
}

fn for_a_terminal(
    explanation: &Explanation,
    key: Option<&str>,
    width: usize,
    defaults: Defaults,
) -> String {
    match key {
        Some(ALLOCATABLE) => explanation.allocatable_within(width),
        Some(_) => explanation.settings_within(width, Defaults::Shown),
        None => {
            let settings = explanation.settings_within(width, defaults);
            format!("{settings}\n{}", explanation.allocatable_within(width))
        }
    }
}
