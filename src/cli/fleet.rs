//! The options that every command which reads profiles shares.

use std::path::PathBuf;

use crate::fleet::selection::Selection;
use crate::fleet::{DEFAULT_PATH, Profiles};

#[derive(clap::Args)]
pub struct SelectionArguments {
    /// Only the hosts that match a glob or a range; may be repeated
    #[arg(long = "host", value_name = "GLOB")]
    hosts: Vec<String>,
    /// Only the hosts whose profiles give a key a value or glob, or with != do not; may be repeated
    #[arg(long = "select", value_name = "KEY=VALUE")]
    conditions: Vec<String>,
    /// Use this version instead of each host's own
    #[arg(long, value_name = "V")]
    kubernetes_version: Option<String>,
    /// Override a setting, with YAML for the value; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
}

impl From<SelectionArguments> for Selection {
    fn from(arguments: SelectionArguments) -> Self {
        Self {
            hosts: arguments.hosts,
            conditions: arguments.conditions,
            kubernetes_version: arguments.kubernetes_version,
            assignments: arguments.assignments,
        }
    }
}

#[derive(clap::Args)]
pub struct ProfileArguments {
    /// Profile files, or folders of them
    #[arg(value_name = "PATH", default_value = DEFAULT_PATH)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionArguments,
}

impl From<ProfileArguments> for Profiles {
    fn from(arguments: ProfileArguments) -> Self {
        Self {
            paths: arguments.paths,
            selection: arguments.selection.into(),
        }
    }
}
