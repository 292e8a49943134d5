//! `nodepack import`.

use std::path::PathBuf;

use super::remote::SshArguments;
use super::{Status, console};
use crate::base::ambient::Ambient;
use crate::catalog::containerd;
use crate::command::import::{self, Options};
use crate::diagnostic::{counted, text};
use crate::fleet::DEFAULT_PATH;
use crate::import::versions::{Stated, Versions};

#[derive(clap::Args)]
pub struct Arguments {
    /// One node's files, as for `lint`; or a folder with one root, folder of files or configz dump per host; or running nodes, each as ssh:HOST
    #[arg(
        value_name = "FILE",
        required_unless_present = "root",
        conflicts_with = "root"
    )]
    files: Vec<PathBuf>,
    /// Find the files under this copy or mount of a node's file system, or on the running node ssh:HOST
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The host's name. Leave it out for a folder of several hosts
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The kubelet's version, on all nodes or on those of a name, glob or range; may be repeated [default: what a running node says]
    #[arg(long, value_name = "[HOST=]V", value_parser = Stated::parse)]
    kubernetes_version: Vec<Stated>,
    /// Take each node's version from this output of `kubectl get nodes -o json`
    #[arg(long, value_name = "FILE")]
    versions: Option<PathBuf>,
    /// containerd's version. Without it, containerd's config is imported only where the files state one
    #[arg(long, value_name = "V", value_parser = containerd::Version::supported)]
    containerd_version: Option<containerd::Version>,
    /// The folder to write the profiles to
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_PATH)]
    output: PathBuf,
    #[command(flatten)]
    ssh: SshArguments,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        files: arguments.files,
        root: arguments.root,
        host: arguments.host,
        versions: Versions {
            stated: arguments.kubernetes_version,
            node_list: arguments.versions,
        },
        containerd_version: arguments.containerd_version,
        output: arguments.output,
        ssh: arguments.ssh.into(),
    };
    let outcome = import::run(&options, ambient)?;
    let Some(done) = outcome.result else {
        console::print_styled(&text::render(&outcome.report))?;
        return Ok(Status::Faulty);
    };
    for path in &done.skipped {
        console::warn(format_args!(
            "{} is not a node's file, and is skipped",
            path.display()
        ));
    }
    console::findings_aside(&outcome.report);
    console::print(&done.notes)?;
    console::print_written(&done.files)?;
    console::print(&format!("Imported {}\n", counted(done.hosts, "host")))?;
    if outcome.report.has_errors() {
        let kubelet = match &done.version {
            Some(version) => format!("kubelet {version}"),
            None => "a kubelet".into(),
        };
        console::warn(format_args!(
            "{kubelet} would not start on these files; check --kubernetes-version, then run `nodepack check`"
        ));
    }
    Ok(Status::of(&outcome.report))
}
