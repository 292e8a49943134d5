//! `nodepack status`.

use std::time::Duration;

use anyhow::bail;

use super::fleet::ProfileArguments;
use super::remote::FleetArguments;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::rollout::status::{self, Options};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: ProfileArguments,
    #[command(flatten)]
    remote: FleetArguments,
    /// How long to wait for each answer of a node
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How to print the hosts
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        profiles: arguments.profiles.into(),
        connections: arguments.remote.connections.into(),
        ssh: arguments.remote.ssh.into(),
        timeout: Duration::from_secs(arguments.timeout.into()),
    };
    let fleet = match status::run(&options, ambient)? {
        Ok(fleet) => fleet,
        Err(report) => {
            console::findings_aside(&report);
            bail!("the profiles have errors, so no node was asked");
        }
    };
    match arguments.output_format {
        Format::Text => console::print_styled(&fleet.text())?,
        Format::Json => console::print_json(&fleet.json())?,
    }
    Ok(if fleet.matches() {
        Status::Clean
    } else {
        Status::Faulty
    })
}
