//! `nodepack rollout`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};

use super::fleet::ProfileArguments;
use super::remote::FleetArguments;
use super::status::Format;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::remote::program::Program;
use crate::rollout::kubectl::Kubectl;
use crate::rollout::plan::Plan;
use crate::rollout::schedule::BatchSize;
use crate::rollout::{self, Goal, Options};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: ProfileArguments,
    /// The folder that `build` wrote
    #[arg(long, value_name = "DIR", default_value = "out/packages")]
    packages: PathBuf,
    /// Take back the last rollout, on the hosts that it changed
    #[arg(long)]
    undo: bool,
    /// Only show what would change, and what that takes
    #[arg(long)]
    plan: bool,
    /// Do not ask before changing nodes
    #[arg(short, long)]
    yes: bool,
    /// How many of the hosts may be down at once, counting those that are down already
    #[arg(long, value_name = "N|P%", default_value = "10%")]
    batch: BatchSize,
    /// How long a drain may take, and how long a node may take to prove that it works
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = clap::value_parser!(u32).range(1..=86400))]
    timeout: u32,
    /// The image of the pod that a node must start [default: the node's pause image]
    #[arg(long, value_name = "IMAGE")]
    probe_image: Option<String>,
    /// Go on without the hosts that do not answer the survey
    #[arg(long)]
    skip_unreachable: bool,
    /// Let a drain evict pods that have an emptyDir volume, whose data is then lost
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Reach the cluster with this instead of kubectl, as in 'kubectl --context prod'
    #[arg(long, value_name = "COMMAND", default_value = "kubectl", value_parser = Program::parse)]
    kubectl: Program,
    #[command(flatten)]
    remote: FleetArguments,
    /// How to print the plan and the result
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        profiles: arguments.profiles.into(),
        goal: if arguments.undo {
            Goal::Undo
        } else {
            Goal::Packages(arguments.packages)
        },
        connections: arguments.remote.connections.into(),
        ssh: arguments.remote.ssh.into(),
        kubectl: Kubectl {
            program: arguments.kubectl,
            probe_image: arguments.probe_image,
            deletes_local_data: arguments.delete_emptydir_data,
        },
        batch: arguments.batch,
        timeout: Duration::from_secs(arguments.timeout.into()),
    };
    let rollout = match rollout::survey(&options, ambient)? {
        Ok(rollout) => rollout,
        Err(report) => {
            console::findings_aside(&report);
            bail!("the profiles have errors, so no node was asked");
        }
    };
    let (plan, format) = (&rollout.plan, arguments.output_format);
    let is_complete = plan.is_sound() && plan.unreachable.is_empty();
    let may_start = is_complete || (plan.is_sound() && arguments.skip_unreachable);
    let status = if is_complete {
        Status::Clean
    } else {
        Status::Faulty
    };
    if arguments.plan || !may_start || plan.touched().is_empty() {
        match format {
            Format::Text => console::print_styled(&plan.text())?,
            Format::Json => console::print_json(&plan.json(None))?,
        }
        if !may_start && plan.is_sound() {
            console::say("Nothing was changed; --skip-unreachable goes on without those hosts");
        } else if !may_start {
            console::say("Nothing was changed");
        }
        return Ok(status);
    }

    let results = rollout.carry_out(&options, ambient, || {
        show(plan, format)?;
        ensure!(
            arguments.yes || is_approved(),
            "nothing was changed; answer yes, or give --yes"
        );
        Ok(())
    })?;
    match format {
        Format::Text => console::print(&plan.conclusion(&results))?,
        Format::Json => console::print_json(&plan.json(Some(&results)))?,
    }
    Ok(if results.are_good() {
        status
    } else {
        Status::Faulty
    })
}

/// Shows a plan that is about to be carried out. JSON follows at the end, as one document.
fn show(plan: &Plan, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => console::print_styled(&plan.text())?,
        Format::Json => console::aside_styled(&plan.text()),
    }
    Ok(())
}

fn is_approved() -> bool {
    console::aside_styled("Go ahead? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).ok();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
