//! `nodepack check`.

use super::Status;
use super::console::Judging;
use super::fleet::{Fleet, Profiles};
use crate::diagnostic::counted;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: Profiles,
    #[command(flatten)]
    judging: Judging,
}

pub fn run(Arguments { profiles, judging }: &Arguments) -> anyhow::Result<Status> {
    let mut fleet = Fleet::load(&profiles.paths, &profiles.selection)?;
    fleet.compile(judging.cis, drop);
    judging.conclude(&fleet.report, &counted(fleet.hosts.len(), "host"))
}
