//! Arguments, printing and exit status. Each command has a file of its own.

mod build;
mod check;
mod configmap;
mod console;
mod diff;
mod explain;
mod fetch;
mod fleet;
mod formats;
mod hosts;
mod import;
mod init;
mod judging;
mod lint;
mod pki;
mod progress;
mod reference;
mod remote;
mod render;
mod rollout;
mod status;
mod templates;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::{Parser, Subcommand};
use time::format_description::well_known::Iso8601;
use time::{Date, OffsetDateTime};

use self::progress::Bar;
use crate::base::ambient::Ambient;
use crate::diagnostic::Report;

/// Compiles YAML profiles into checked kubelet files and reproducible node packages.
#[derive(Parser)]
#[command(
    name = "nodepack",
    version,
    after_help = "Exit status: 0 clean or only warnings, 1 errors in the input, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one per core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// When to colour output; `auto` respects NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    /// Write a small commented fleet to start from
    Init(init::Arguments),
    /// Report what is wrong with profiles
    Check(check::Arguments),
    /// Write each host's files to a folder
    Render(render::Arguments),
    /// Pack each host's files as a tarball, DEB and RPM
    Build(build::Arguments),
    /// List the hosts, as a table, as JSON or as an Ansible inventory
    Hosts(hosts::Arguments),
    /// Report what is wrong with a node's existing files
    Lint(lint::Arguments),
    /// Show a host's effective values, where each came from, and allocatable
    Explain(explain::Arguments),
    /// Compare the meaning of two sets of nodes, or of one across Kubernetes versions
    #[command(
        after_help = "Exit status: 0 no change in meaning, 1 changes, 2 could not run, 3 the new side has errors."
    )]
    Diff(diff::Arguments),
    /// Turn existing nodes' files into profiles
    Import(import::Arguments),
    /// Ask the running nodes whether they are what their profiles say
    #[command(
        after_help = "Exit status: 0 all are, 1 some are not or do not answer, 2 could not run."
    )]
    Status(status::Arguments),
    /// Take built packages to their nodes, and undo a change on a node that stops working
    #[command(after_help = "Exit status: 0 all confirmed, 1 stopped by a node, 2 could not run.")]
    Rollout(rollout::Arguments),
    /// Download and pin the binaries that profiles name
    Fetch(fetch::Arguments),
    /// Make a CA, node certificates or a bootstrap token
    #[command(subcommand)]
    Pki(pki::Command),
    /// Print a host's config as the cluster's kubelet-config ConfigMap
    Configmap(configmap::Arguments),
    /// List the built-in templates, or write them out to start from
    Templates(templates::Arguments),
    /// List the rules, or explain one
    Rules(reference::Rules),
    /// Print the JSON Schema of profiles
    Schema(reference::Schema),
    /// Print shell completion
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages to a folder
    Man { folder: std::path::PathBuf },
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Clean = 0,
    /// Errors in the input; for `diff`, changes.
    Faulty = 1,
    Failed = 2,
    /// For `diff`: the new side has errors.
    NewSideFaulty = 3,
}

impl Status {
    fn of(report: &Report) -> Self {
        if report.has_errors() {
            Self::Faulty
        } else {
            Self::Clean
        }
    }
}

/// Runs a command line, whose first word is the program's name, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let status = match Cli::try_parse_from(arguments) {
        Ok(cli) => dispatch(cli).unwrap_or_else(|error| {
            console::failure(format_args!("{error:#}"));
            Status::Failed
        }),
        Err(usage) => {
            usage.print().ok();
            if usage.use_stderr() {
                Status::Failed
            } else {
                Status::Clean
            }
        }
    };
    ExitCode::from(status as u8)
}

/// The day that `NODEPACK_TODAY` gives in place of the clock's.
fn stated_day() -> anyhow::Result<Option<Date>> {
    let text = std::env::var_os("NODEPACK_TODAY").unwrap_or_default();
    if text.is_empty() {
        return Ok(None);
    }
    let text = text.to_string_lossy();
    let day = Date::parse(&text, &Iso8601::DATE).map_err(|_| {
        anyhow!("NODEPACK_TODAY is `{text}`, which is not a day such as 2026-12-25")
    })?;
    Ok(Some(day))
}

fn dispatch(cli: Cli) -> anyhow::Result<Status> {
    console::choose_colour(cli.color);
    if let Some(jobs) = cli.jobs {
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs.into())
            .build_global()
            .with_context(|| format!("cannot start {jobs} threads; lower --jobs"))?;
    }
    let now = OffsetDateTime::now_utc();
    let ambient = Ambient {
        now: now.unix_timestamp(),
        today: stated_day()?.unwrap_or(now.date()),
        variable: |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()),
        progress: &Bar::default(),
    };
    match cli.command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Check(arguments) => check::run(arguments, ambient),
        Command::Render(arguments) => render::run(arguments, ambient),
        Command::Build(arguments) => build::run(arguments, ambient),
        Command::Hosts(arguments) => hosts::run(arguments, ambient),
        Command::Lint(arguments) => lint::run(arguments, ambient),
        Command::Explain(arguments) => explain::run(arguments, ambient),
        Command::Diff(arguments) => diff::run(arguments, ambient),
        Command::Import(arguments) => import::run(arguments, ambient),
        Command::Status(arguments) => status::run(arguments, ambient),
        Command::Rollout(arguments) => rollout::run(arguments, ambient),
        Command::Fetch(arguments) => fetch::run(arguments, ambient),
        Command::Pki(command) => pki::run(command, ambient),
        Command::Configmap(arguments) => configmap::run(arguments, ambient),
        Command::Templates(arguments) => templates::run(&arguments),
        Command::Rules(arguments) => reference::rules(&arguments),
        Command::Schema(arguments) => reference::schema(&arguments),
        Command::Completions { shell } => reference::completions(shell),
        Command::Man { folder } => reference::manual(&folder),
    }
}
