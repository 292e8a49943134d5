//! A running node, written `ssh:DESTINATION`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use rayon::prelude::*;

use super::read::{OpenRoot, WholeNode};
use super::{Holder, Input, Node};
use crate::base::secret::Secrecy;
use crate::base::text::quoted;
use crate::catalog;
use crate::catalog::version::Version;
use crate::component::NodeState;
use crate::diagnostic::Finding;
use crate::package::manifest;
use crate::remote::files::{Question, RemoteFiles};
use crate::remote::ssh::{self, Destination, Ssh};
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;
use crate::tree::workspace::Disk;

/// Where the kubelet is looked for until the unit has been read.
const USUAL_KUBELET: &str = "/usr/bin/kubelet";

/// Where `kubelet-node` keeps a folder for each revision that it may return to.
pub const SAVED_REVISIONS: &str = "/var/lib/kubelet-node/revisions/";

pub struct LiveNode {
    pub files: RemoteFiles,
}

/// What a node has of Kubernetes.
#[derive(Clone, Default)]
pub struct Versions {
    /// What its kubelet says of itself.
    pub kubelet: Option<Version>,
    /// What its package was built for.
    pub package: Option<Version>,
}

impl Versions {
    /// Gives the version that the node's files are for. A package takes any patch of its minor.
    pub fn of_files(&self) -> Option<Version> {
        match (&self.kubelet, &self.package) {
            (Some(kubelet), Some(package)) if kubelet.minor == package.minor => {
                Some(package.clone())
            }
            (kubelet, package) => kubelet.clone().or(package.clone()),
        }
    }
}

/// Says whether a path on the command line stands for a running node.
pub fn is_live(path: &Path) -> bool {
    path.to_str()
        .is_some_and(|text| text.starts_with(ssh::PREFIX))
}

impl LiveNode {
    /// Makes a node of which nothing has been fetched yet.
    pub fn new(ssh: &Ssh, destination: &Destination) -> Self {
        let files = RemoteFiles::new(ssh, destination);
        Self { files }
    }

    /// Opens what has been fetched so far.
    pub fn root(&self) -> OpenRoot<'_> {
        OpenRoot::new(&self.files, &self.files.folder, None)
    }

    /// Asks for the files that the node has at these files' paths. Secret ones stay there.
    pub fn ask_for(&self, bundle: &Bundle) {
        for (path, file) in &bundle.files {
            self.ask_for_file(path, file.secrecy);
        }
    }

    fn ask_for_file(&self, path: &str, secrecy: Secrecy) {
        self.files.ask(match secrecy {
            Secrecy::Secret => Question::Digest(path.to_owned()),
            _ => Question::File(path.to_owned()),
        });
    }

    /// Fetches all that the node's programs read, and the files of its package.
    ///
    /// `also` may ask for more, in the same round trips.
    pub fn fetch(
        &self,
        version: Option<&Version>,
        mut also: impl FnMut(&OpenRoot),
    ) -> anyhow::Result<Versions> {
        let mut versions = Versions::default();
        self.files.follow(|| {
            let root = self.root();
            if let Some(manifest) = root.manifest() {
                versions.package = Some(manifest.identity.version.clone());
                // The node would hash its embedded programs for every question.
                for entry in manifest
                    .files
                    .iter()
                    .filter(|entry| entry.owner != Owner::Binaries)
                {
                    self.ask_for_file(&entry.path, entry.secrecy);
                }
            }
            let version = version.cloned().or(versions.of_files());
            let version = version.unwrap_or_else(|| catalog::newest().into());
            let state = NodeState::read(&root.files(), &version, &mut Vec::new());
            versions.kubelet = self.kubelet_version(state.kubelet.program.as_deref());
            also(&root);
        })?;
        Ok(versions)
    }

    /// Asks the kubelet at this path. Any other program that a unit starts is left alone.
    pub fn kubelet_version(&self, program: Option<&str>) -> Option<Version> {
        let program = program.filter(|path| path.ends_with("/kubelet"));
        let question = Question::Version(program.unwrap_or(USUAL_KUBELET).to_owned());
        let report = self.files.report(question)?;
        let mut lines = report.lines();
        let text = lines.find_map(|line| line.strip_prefix("Kubernetes "))?;
        Version::reported(text.trim()).ok()
    }

    /// Opens the node with all that its programs read at this version.
    pub fn open(&self, version: &Version) -> anyhow::Result<OpenRoot<'_>> {
        self.fetch(Some(version), |_| {})
            .with_context(|| format!("cannot read {}", self.files.folder.display()))?;
        Ok(self.root())
    }

    /// Reads the node with all that its programs read, and the files that were asked for.
    pub fn whole(
        &self,
        version: &Version,
        findings: &mut Vec<Finding>,
    ) -> anyhow::Result<WholeNode> {
        let mut node = self.open(version)?.whole(version, findings)?;
        // A manifest describes the node's files, and is none of them.
        let is_manifest = |path: &str| path == manifest::PATH || path.starts_with(SAVED_REVISIONS);
        node.bundle.files.retain(|path, _| !is_manifest(path));
        Ok(node)
    }
}

impl Input<'static> {
    /// Reads running nodes, each under its destination's host name.
    pub fn of_live_nodes(ssh: &Ssh, paths: &[impl AsRef<Path> + Sync]) -> anyhow::Result<Self> {
        let nodes = paths.par_iter().map(|path| live_node(ssh, path.as_ref()));
        let mut input = Self::empty(&Disk);
        input.is_single = paths.len() == 1;
        for (name, node) in nodes.collect::<anyhow::Result<Vec<_>>>()? {
            let is_new = input.nodes.insert(Arc::clone(&name), node).is_none();
            ensure!(is_new, "two of the nodes are named {name}");
        }
        Ok(input)
    }
}

fn live_node(ssh: &Ssh, path: &Path) -> anyhow::Result<(Arc<str>, Node)> {
    let text = path.to_string_lossy();
    let Some(named) = text.strip_prefix(ssh::PREFIX) else {
        bail!("{text} is no running node; name those alone, each as ssh:HOST");
    };
    // `ssh://HOST` is a destination in itself.
    let named = if named.starts_with("//") {
        &text
    } else {
        named
    };
    let destination = Destination::parse(named)
        .map_err(|cause| anyhow!("{} is no ssh destination: {cause}", quoted(named)))?;
    let node = LiveNode::new(ssh, &destination);
    let versions = node
        .fetch(None, |_| {})
        .with_context(|| format!("cannot read {text}"))?;
    let node = Node {
        holder: Holder::Live(Box::new(node)),
        version: versions.of_files(),
    };
    Ok((destination.host().into(), node))
}
