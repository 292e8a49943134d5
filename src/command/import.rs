//! `import`: turns existing nodes' files into profiles.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use anyhow::{bail, ensure};
use rayon::prelude::*;

use super::Outcome;
use crate::base::ambient::Ambient;
use crate::base::atomic::{self, NewFile};
use crate::catalog::containerd;
use crate::catalog::version::Version;
use crate::component::kubelet::installed::Files;
use crate::component::kubelet::rules::NodeContext;
use crate::component::local::LocalInputs;
use crate::diagnostic::{Finding, Level, Report, Tag, quoted};
use crate::fleet::mistaken::Mistaken;
use crate::import::factor::{self, Text};
use crate::import::versions::Versions;
use crate::import::{self, Imported};
use crate::input::read::{self, OpenRoot};
use crate::input::{Holder, Input, Node, live};
use crate::profile::{discover, host_names};
use crate::remote::ssh::Ssh;
use crate::tree::workspace::Disk;

pub struct Options {
    /// One node's files, or one folder.
    pub files: Vec<PathBuf>,
    pub root: Option<PathBuf>,
    /// Absent for a folder of several hosts.
    pub host: Option<String>,
    pub versions: Versions,
    pub containerd_version: Option<containerd::Version>,
    pub output: PathBuf,
    pub ssh: Ssh,
}

pub struct Done {
    pub hosts: usize,
    /// The version of all hosts, if they have the same.
    pub version: Option<Version>,
    pub files: Vec<NewFile>,
    /// What was not carried over, or nothing.
    pub notes: String,
    /// What lies beside the nodes, and is none.
    pub skipped: Vec<PathBuf>,
}

/// Writes the profiles, unless a node's files cannot be read. The report has the nodes' errors.
pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Outcome<Done>> {
    let input = options.input()?;
    let local = LocalInputs::new(&Disk, ambient);
    let versions = options.versions.of(&input)?;
    let nodes = Vec::from_iter(input.nodes.iter().zip(&versions));
    let read = nodes.par_iter().map(|((host, node), version)| {
        import_node(host, node, version, options.containerd_version, &local)
    });
    let mut report = Report::default();
    let mut hosts = Vec::new();
    let mut is_unreadable = false;
    for OneHost { imported, errors } in read.collect::<anyhow::Result<Vec<_>>>()? {
        let name: Arc<str> = imported.host.as_str().into();
        for error in errors {
            is_unreadable |= error.rule.level == Level::Blocking || error.rule.has(Tag::Unreadable);
            report.add(error, Some(&name));
        }
        report.extend_for(&name, imported.faults.iter().cloned());
        hosts.push(imported);
    }
    if is_unreadable {
        return Ok(Outcome {
            report,
            result: None,
        });
    }

    let file = |Text { name, text }| NewFile {
        path: options.output.join(name),
        mode: 0o644,
        text,
    };
    let files: Vec<NewFile> = factor::files(&hosts).into_iter().map(file).collect();
    refuse_defined(&options.output, &hosts, &files)?;
    atomic::create_files(&files, false, "choose another folder with --output")?;
    let done = Done {
        hosts: hosts.len(),
        version: versions
            .first()
            .filter(|first| versions.iter().all(|other| other == *first))
            .cloned(),
        files,
        notes: factor::notes(&hosts),
        skipped: input.skipped,
    };
    Ok(Outcome {
        report,
        result: Some(done),
    })
}

impl Options {
    /// Finds the nodes, each under its host's name.
    fn input(&self) -> anyhow::Result<Input<'static>> {
        let folder = match (&self.root, &self.files[..]) {
            (Some(root), _) => Some(root),
            (None, [only]) if only.is_dir() => Some(only),
            (None, _) => None,
        };
        let paths = Vec::from_iter(self.root.iter().chain(&self.files).cloned());
        Mistaken::refuse_for_node(&paths)?;
        let is_live = paths.iter().any(|path| live::is_live(path));
        let mut input = match (&self.host, folder) {
            (Some(_), _) if is_live && paths.len() > 1 => bail!("--host names only one node"),
            _ if is_live => Input::of_live_nodes(&self.ssh, &paths)?,
            (Some(_), Some(root)) if self.root.is_some() => Input::of_root(&Disk, root)?,
            (Some(host), Some(folder)) => Input::of_one_node(&Disk, folder, host)?,
            (Some(_), None) => Input::of_files(&Disk, &self.files)?,
            (None, Some(folder)) => Input::of_nodes(&Disk, folder)?,
            (None, None) => bail!(NEEDS_HOST),
        };
        input.gather_containerd_files();
        if let Some(host) = &self.host {
            input.nodes = input
                .nodes
                .into_values()
                .map(|node| (host.as_str().into(), node))
                .collect();
        } else {
            ensure!(is_live || !input.is_single, NEEDS_HOST);
        }
        for host in input.nodes.keys() {
            let names = host_names::expand(host).map_err(anyhow::Error::msg)?;
            ensure!(
                names == slice::from_ref(&&**host),
                "{} is a range, not one host's name",
                quoted(host)
            );
        }
        Ok(input)
    }
}

const NEEDS_HOST: &str =
    "give the node's name with --host, or name a folder with one root or configz dump per host";

struct OneHost {
    imported: Imported,
    errors: Vec<Finding>,
}

fn import_node(
    host: &str,
    node: &Node,
    version: &Version,
    containerd_version: Option<containerd::Version>,
    local: &LocalInputs,
) -> anyhow::Result<OneHost> {
    let mut findings = Vec::new();
    let mut root = None;
    let mut state = match &node.holder {
        Holder::Root { folder, record } => {
            let open = root.insert(OpenRoot::new(&Disk, folder, record.as_ref()));
            open.state(version, &mut findings)?
        }
        Holder::Live(node) => root
            .insert(node.open(version)?)
            .state(version, &mut findings)?,
        Holder::Files(files) if files.is_empty() => bail!("the folder of {host} holds no files"),
        Holder::Files(files) => read::loose(files, version, &mut findings),
        Holder::Profile(_) | Holder::Package(_) | Holder::Fragment(_) => {
            bail!("import reads a node's files")
        }
    };
    if let Some((found, version)) = state.containerd.as_mut().zip(containerd_version) {
        found.set_version("--containerd-version", version);
    }
    state.check(NodeContext::default(), &mut findings);
    let files = root.as_ref().map(OpenRoot::files);
    let read = import::Node {
        state: &state,
        findings: &findings,
        root: files.as_ref().map(|files| files as &dyn Files),
    };
    let imported = import::import(host, &read, local);
    findings.retain(Finding::is_error);
    Ok(OneHost {
        imported,
        errors: findings,
    })
}

/// A second definition of a host would make the whole folder unusable.
fn refuse_defined(folder: &Path, hosts: &[Imported], files: &[NewFile]) -> anyhow::Result<()> {
    if !folder.is_dir() || files.iter().any(|file| file.path.exists()) {
        return Ok(());
    }
    let names: HashSet<&str> = hosts
        .iter()
        .map(|imported| imported.host.as_str())
        .collect();
    let defined = discover::load(&Disk, &[folder.to_owned()])?.hosts;
    match defined.iter().find(|entry| names.contains(&*entry.name)) {
        Some(entry) => bail!(
            "{} is already defined at {}, and nothing was written; choose another folder with --output",
            entry.name,
            entry.span
        ),
        None => Ok(()),
    }
}
