//! `nodepack build`.

use std::path::PathBuf;

use super::fetch::StoreArguments;
use super::fleet::ProfileArguments;
use super::{Status, console, render};
use crate::base::ambient::Ambient;
use crate::command::build::{self, Options};
use crate::diagnostic::{counted, some_of};
use crate::format::Format;
use crate::profile::revision::Revision;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: ProfileArguments,
    /// The folder that gets the packages, SHA256SUMS and manifest.json
    #[arg(short, long, value_name = "DIR", default_value = "out/packages")]
    output: PathBuf,
    /// The formats to build [default: each host's package.formats, or tar,deb,rpm]
    #[arg(long, value_delimiter = ',')]
    format: Vec<Format>,
    /// Use this revision instead of package.revision: a number, or `auto`
    #[arg(long, value_name = "N", value_parser = Revision::parse)]
    revision: Option<Revision>,
    /// The manifest.json of what has been published, or its folder. Other content under one of its revisions is an error [default: the output folder's, which draws only warnings]
    #[arg(long, value_name = "PATH")]
    previous: Option<PathBuf>,
    /// Sign RPMs with this armoured OpenPGP secret key; its passphrase is read from NODEPACK_SIGNING_PASSPHRASE
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    #[command(flatten)]
    store: StoreArguments,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        profiles: arguments.profiles.into(),
        output: arguments.output,
        formats: arguments.format,
        revision: arguments.revision,
        previous: arguments.previous,
        sign_key: arguments.sign_key,
        store: arguments.store.into(),
    };
    let Some(built) = console::result_of(build::run(&options, ambient)?) else {
        return Ok(Status::Faulty);
    };
    warn_of_changes_in_place(
        &built.changed_in_place,
        "package.revision, or set it to `auto`",
    );
    warn_of_changes_in_place(
        &built.shared_changed_in_place,
        "its `version` under `binaries`",
    );
    let mut summary = format!(
        "Built {} into {}: {}\n",
        counted(built.hosts, "host"),
        options.output.display(),
        render::tally(&built.packages, "package")
    );
    if built.packages_with_secrets > 0 {
        summary += &format!(
            "Secrets are embedded in {} (mode 0600): keep them out of shared repositories.\n",
            counted(built.packages_with_secrets, "package")
        );
    }
    console::print(&summary)?;
    Ok(Status::Clean)
}

fn warn_of_changes_in_place(packages: &[String], remedy: &str) {
    if !packages.is_empty() {
        console::warn(format_args!(
            "the content of {} changed while the version and revision did not, \
             so apt and dnf will not upgrade; raise {remedy}",
            some_of(packages)
        ));
    }
}
