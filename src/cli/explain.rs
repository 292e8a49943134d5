//! `nodepack explain`.

use std::path::PathBuf;

use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::explain::{self, ALLOCATABLE, Answer, Options};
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
    match (arguments.output_format, options.key.as_deref()) {
        (Format::Json, _) => console::print_json(&explanation.json())?,
        (Format::Text, Some(ALLOCATABLE)) => console::print(&explanation.allocatable_table())?,
        (Format::Text, Some(_)) => console::print(&explanation.settings_table())?,
        (Format::Text, None) => console::print(&explanation.text())?,
    }
    Ok(Status::of(&outcome.report))
}
