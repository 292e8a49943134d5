//! `nodepack lint`.

use std::path::PathBuf;

use anyhow::ensure;

use super::Status;
use super::judging::Judging;
use super::remote::SshArguments;
use crate::base::ambient::Ambient;
use crate::catalog::containerd;
use crate::catalog::version::Version;
use crate::lint::{self, Options, Target};
use crate::profile::keys::kubelet::CgroupVersion;

#[derive(clap::Args)]
pub struct Arguments {
    /// Configs, configz dumps, units, drop-ins, env files, kubeconfigs, kubeadm or containerd files of one node, other tools' documents, or folders to search; `-` is standard input
    #[arg(
        value_name = "FILE",
        required_unless_present = "root",
        conflicts_with = "root"
    )]
    files: Vec<PathBuf>,
    /// Find the files under this copy or mount of a node's file system, or on the running node ssh:HOST
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The kubelet's version, where no document states it
    #[arg(long, value_name = "V", value_parser = Version::supported)]
    kubernetes_version: Option<Version>,
    /// containerd's version; without it, its files are held only to what holds for every version
    #[arg(long, value_name = "V", value_parser = containerd::Version::supported)]
    containerd_version: Option<containerd::Version>,
    /// The node's cgroup version
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u8).range(1..=2))]
    cgroup_version: u8,
    /// Waive a rule; may be repeated
    #[arg(long, value_name = "RULE[=REASON]")]
    allow: Vec<String>,
    #[command(flatten)]
    ssh: SshArguments,
    #[command(flatten)]
    judging: Judging,
}

pub fn run(arguments: Arguments, ambient: Ambient) -> anyhow::Result<Status> {
    let options = Options {
        target: match arguments.root {
            Some(root) => Target::Root(root),
            None => Target::Paths(arguments.files),
        },
        ssh: arguments.ssh.into(),
        version: arguments.kubernetes_version,
        containerd_version: arguments.containerd_version,
        cgroup_version: match arguments.cgroup_version {
            1 => CgroupVersion::V1,
            _ => CgroupVersion::V2,
        },
        checks_cis: arguments.judging.cis,
        allow: arguments.allow,
        now: ambient.now,
        today: ambient.today,
    };
    let outcome = lint::run(&options)?;
    let status = arguments.judging.conclude(
        &outcome.report,
        &outcome.subject,
        &outcome.extent,
        &outcome.input,
    )?;
    ensure!(
        !outcome.lacks_version,
        "some settings were not judged; give --kubernetes-version"
    );
    Ok(status)
}
