//! `nodepack diff`.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::fleet::SelectionArguments;
use super::remote::SshArguments;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::catalog::containerd;
use crate::catalog::version::Version;
use crate::diagnostic::Report;
use crate::diff::comparison::Comparison;
use crate::diff::present::Gates;
use crate::diff::{self, Options};
use crate::fleet::DEFAULT_PATH;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// For a pull request comment
    Markdown,
    Json,
    /// The plain difference of the files
    Unified,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Profiles, git:REV[:PATH], a rendered tree, a package or a folder of them, a config or configz file, or the running node ssh:HOST
    #[arg(default_value = DEFAULT_PATH)]
    old: PathBuf,
    /// As OLD. Leave it out to compare OLD with itself under --to, --containerd-to or --set
    new: Option<PathBuf>,
    /// The Kubernetes version of the old side [default: each host's own]
    #[arg(long, value_name = "V", value_parser = Version::supported)]
    from: Option<Version>,
    /// The Kubernetes version of the new side [default: each host's own]
    #[arg(long, value_name = "V", value_parser = Version::supported)]
    to: Option<Version>,
    /// containerd's version on both sides [default: what the files or the other side say]
    #[arg(long, value_name = "V", value_parser = containerd::Version::supported)]
    containerd_version: Option<containerd::Version>,
    /// containerd's version on the new side, to plan its upgrade
    #[arg(long, value_name = "V", value_parser = containerd::Version::supported)]
    containerd_to: Option<containerd::Version>,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    ssh: SshArguments,
    /// Compare only what the programs end up with, and not files, their places or the unit's boilerplate
    #[arg(long)]
    effective: bool,
    /// List the kubelet's feature gates whose defaults change with the version, and do not only count them
    #[arg(long)]
    gates: bool,
    /// Exit with 3 on a warning too
    #[arg(long)]
    strict: bool,
    /// How to print the changes
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        old: arguments.old,
        new: arguments.new,
        from: arguments.from,
        to: arguments.to,
        containerd_version: arguments.containerd_version,
        containerd_to: arguments.containerd_to,
        selection: arguments.selection.into(),
        ssh: arguments.ssh.into(),
        wants_patch: arguments.output_format == Format::Unified,
        is_effective: arguments.effective,
    };
    ensure!(
        !(options.is_effective && options.wants_patch),
        "--effective compares no files, so it has no `unified` output"
    );
    let outcome = diff::run(&options, ambient)?;
    outcome.warnings.iter().for_each(console::warn);
    let comparison = match outcome.comparison {
        Ok(comparison) => comparison,
        Err(causes) => {
            console::findings_aside(&causes);
            bail!("the old side cannot be read: {}", options.old.display());
        }
    };
    console::findings_aside(&comparison.old_errors);
    let gates = if arguments.gates {
        Gates::Listed
    } else {
        Gates::Counted
    };
    print(&comparison, arguments.output_format, gates)?;
    if !comparison.unreadable.is_empty() {
        bail!(
            "the old side cannot be read in full: {}",
            options.old.display()
        );
    }
    let fails_strictly = arguments.strict && comparison.warnings() > 0;
    if fails_strictly {
        console::say("there are warnings, which --strict counts as errors");
    }
    Ok(if comparison.errors() > 0 || fails_strictly {
        Status::NewSideFaulty
    } else if comparison.has_changes() {
        Status::Faulty
    } else {
        Status::Clean
    })
}

fn print(comparison: &Comparison, format: Format, gates: Gates) -> anyhow::Result<()> {
    match format {
        Format::Text => console::print_styled(&comparison.text(gates)),
        Format::Markdown => console::print(&comparison.markdown(gates)),
        Format::Json => console::print_json(&comparison.json()),
        Format::Unified => {
            // A patch has no place for remarks or findings.
            comparison.downgrade_lines().iter().for_each(console::warn);
            if comparison.errors() > 0 {
                console::findings_aside(&Report::from_iter(comparison.findings.iter().cloned()));
            }
            console::print_patch(&comparison.patch)
        }
    }
}
