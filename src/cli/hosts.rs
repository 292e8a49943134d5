//! `nodepack hosts`.

use super::fleet::ProfileArguments;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::diagnostic::text;
use crate::fleet::Fleet;
use crate::fleet::listing::Listing;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Table,
    Json,
    /// An inventory file for `ansible -i`
    Ansible,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: ProfileArguments,
    /// How to print the hosts
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    output_format: Format,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let mut fleet = Fleet::load(&arguments.profiles.into(), ambient)?;
    let listing = Listing::of(&mut fleet);
    console::findings_aside(&fleet.report);
    // A program would take a part of the list for the whole fleet.
    if fleet.report.has_errors() {
        console::say(format_args!(
            "{}; no host is listed",
            text::tally(&fleet.report)
        ));
        return Ok(Status::Faulty);
    }
    match arguments.output_format {
        Format::Table => console::print(&listing.table())?,
        Format::Json => console::print_json(&listing)?,
        Format::Ansible => console::print_json(&listing.ansible())?,
    }
    Ok(Status::Clean)
}
