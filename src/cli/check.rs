//! `nodepack check`.

use super::Status;
use super::fleet::ProfileArguments;
use super::judging::Judging;
use crate::base::ambient::Ambient;
use crate::base::source::Span;
use crate::diagnostic::counted;
use crate::fleet::{Fleet, Profiles};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: ProfileArguments,
    #[command(flatten)]
    judging: Judging,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let profiles: Profiles = arguments.profiles.into();
    let mut fleet = Fleet::load(&profiles, ambient)?;
    fleet.checks_cis = arguments.judging.cis;
    fleet.compile(drop);
    let subject = counted(fleet.hosts.len(), "host");
    let input = match fleet.hosts.first() {
        Some(host) => host.span.clone(),
        // The paths have a default.
        None => Span::of_path(&profiles.paths[0]),
    };
    arguments
        .judging
        .conclude(&fleet.report, &subject, "", &input)
}
