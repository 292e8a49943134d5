//! `nodepack pki`. Secrets go to files of mode 0600, and never to the terminal.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use time::{Duration, OffsetDateTime};

use super::fleet::ProfileArguments;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::base::atomic::NewFile;
use crate::base::duration;
use crate::command::issue::{self, Options};
use crate::diagnostic::{counted, some_of};
use crate::pki::folder::{self, Existing};
use crate::pki::{self, token};
use crate::syntax::yaml::write::document;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a CA for a new cluster: ca.pem and ca-key.pem
    Ca {
        /// The folder to write to
        #[arg(short, long, value_name = "DIR", default_value = "pki")]
        output: PathBuf,
        /// The CA's common name
        #[arg(long, default_value = "kubernetes")]
        name: String,
        /// How long it is valid
        #[arg(long, default_value = "3650", value_parser = clap::value_parser!(u16).range(1..))]
        days: u16,
        /// Replace existing files
        #[arg(long)]
        force: bool,
    },
    /// Issue HOST.pem and HOST-key.pem for each host with `join: certificate`
    Issue(Issue),
    /// Make a bootstrap token and its Secret: bootstrap-token and bootstrap-token-secret.yaml
    Token {
        /// The folder to write to
        #[arg(short, long, value_name = "DIR", default_value = "pki")]
        output: PathBuf,
        /// How long it is valid; 0 is for ever
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration::parse)]
        ttl: i64,
        /// Replace existing files
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Issue {
    #[command(flatten)]
    profiles: ProfileArguments,
    /// The CA's certificate [default: each host's cluster.ca]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// The CA's key [default: beside the certificate, as ca-key.pem or ca.key]
    #[arg(long, value_name = "FILE")]
    ca_key: Option<PathBuf>,
    /// The folder to write to [default: each host's credentials.dir]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How long they are valid, at most until the CA expires
    #[arg(long, default_value = "365", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Replace existing certificates, which are otherwise kept
    #[arg(long)]
    force: bool,
}

pub fn run(command: Command, ambient: Ambient) -> anyhow::Result<Status> {
    let now = OffsetDateTime::from_unix_timestamp(ambient.now)?;
    match command {
        Command::Issue(arguments) => issue_all(arguments, ambient),
        Command::Ca {
            output,
            name,
            days,
            force,
        } => {
            let authority = pki::issue::authority(&name, now, days)?;
            write(
                &output,
                &issue::files_of(&output, "ca", authority),
                existing(force),
            )
        }
        Command::Token { output, ttl, force } => {
            write(&output, &token_files(&output, ttl, now)?, existing(force))
        }
    }
}

fn existing(force: bool) -> Existing {
    if force {
        Existing::Replace
    } else {
        Existing::Keep
    }
}

fn write(output: &Path, files: &[NewFile], existing: Existing) -> anyhow::Result<Status> {
    if !folder::recover(output)?.is_empty() {
        console::print(&format!(
            "Put the files of an interrupted run in place in {}\n",
            output.display()
        ))?;
    }
    folder::write(files, existing)?;
    console::print_written(files)?;
    Ok(Status::Clean)
}

/// `ttl` is in nanoseconds.
fn token_files(folder: &Path, ttl: i64, now: OffsetDateTime) -> anyhow::Result<[NewFile; 2]> {
    ensure!(ttl >= 0, "--ttl must not be negative");
    let token = token::generate().map_err(|error| anyhow!("no random numbers: {error}"))?;
    let secret = token::secret(&token, (ttl > 0).then(|| now + Duration::nanoseconds(ttl)))?;
    let file = |name: &str, text| NewFile {
        path: folder.join(name),
        mode: 0o600,
        text,
    };
    Ok([
        // kubeadm would take a final line break for a part of the token.
        file("bootstrap-token", token),
        file("bootstrap-token-secret.yaml", document(&secret)),
    ])
}

fn issue_all(arguments: Issue, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        profiles: arguments.profiles.into(),
        ca: arguments.ca,
        ca_key: arguments.ca_key,
        output: arguments.output,
        days: arguments.days,
        existing: existing(arguments.force),
    };
    let Some(certificates) = console::result_of(issue::run(&options, ambient)?) else {
        return Ok(Status::Faulty);
    };
    let mut summary = format!("Issued {}", counted(certificates.issued, "certificate"));
    if !certificates.kept.is_empty() {
        let kept = some_of(&certificates.kept);
        summary += &format!("; kept those that exist for {kept} (--force replaces them)");
    }
    console::print(&(summary + "\n"))?;
    Ok(Status::Clean)
}
