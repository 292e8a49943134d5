//! Reads one node that is no profile's host, from whatever holds it.

use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::{LooseFile, Rendered};
use crate::base::secret::Secrecy;
use crate::base::source::Source;
use crate::catalog::version::Version;
use crate::component::NodeState;
use crate::component::kubelet::installed::loose::LooseFiles;
use crate::component::kubelet::installed::rooted::RootedFiles;
use crate::diagnostic::Finding;
use crate::format;
use crate::package::manifest::{self, Manifest};
use crate::syntax::yaml;
use crate::tree::bundle::Bundle;
use crate::tree::file::{HEADER, Owner};
use crate::tree::node_root::NodeRoot;
use crate::tree::workspace::{self, Workspace};

/// Reads files whose places on the node are not known.
pub fn loose(files: &[LooseFile], version: &Version, findings: &mut Vec<Finding>) -> NodeState {
    let mut sources: Vec<Arc<Source>> = Vec::new();
    for file in files {
        match file {
            Ok(source) => sources.push(Arc::clone(source)),
            Err(finding) => findings.push((**finding).clone()),
        }
    }
    let files = LooseFiles::new(&sources, findings);
    NodeState::read(&files, version, findings)
}

/// Gives the Kubernetes version that a kubeadm file among these states.
pub fn version_of_cluster(files: &[LooseFile]) -> Option<Version> {
    let mut documents = files
        .iter()
        .flatten()
        .flat_map(|source| yaml::read::stream(source).documents);
    let cluster =
        documents.find(|document| document.root.text_at("kind") == Some("ClusterConfiguration"))?;
    Version::supported(cluster.root.text_at("kubernetesVersion")?).ok()
}

/// A node's file system, with what nodepack has recorded of it.
pub struct OpenRoot<'a> {
    root: NodeRoot<'a>,
    folder: &'a Path,
    is_rendered: bool,
    /// That of the package which is installed there.
    manifest: Option<Manifest>,
}

impl<'a> OpenRoot<'a> {
    pub fn new(workspace: &'a dyn Workspace, folder: &'a Path, record: Option<&Rendered>) -> Self {
        let mut root = NodeRoot::new(workspace, folder);
        root.secrets.extend(
            record
                .iter()
                .flat_map(|record| record.secrets.iter().cloned()),
        );
        // Only root may read the manifest of a package with secrets. Without it, modes must tell.
        let manifest = manifest_at(&root, manifest::PATH).unwrap_or_default();
        for entry in manifest.iter().flat_map(|manifest| &manifest.files) {
            if entry.secrecy == Secrecy::Secret {
                root.secrets
                    .extend([entry.path.clone(), entry.packed_path()]);
            }
        }
        if let Some(record) = record {
            root.specials.clone_from(&record.specials);
        }
        for entry in manifest.iter().flat_map(|manifest| &manifest.specials) {
            root.specials.insert(entry.path.clone(), entry.form.clone());
        }
        Self {
            root,
            folder,
            is_rendered: record.is_some(),
            manifest,
        }
    }

    /// Gives the manifest of the package that is installed there.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Reads a manifest at another path, such as that of a saved revision.
    pub fn manifest_at(&self, path: &str) -> anyhow::Result<Option<Manifest>> {
        manifest_at(&self.root, path)
    }

    pub fn files(&self) -> RootedFiles<'_> {
        RootedFiles::new(&self.root)
    }

    /// Reads the node as systemd and the kubelet would find it.
    pub fn state(
        &self,
        version: &Version,
        findings: &mut Vec<Finding>,
    ) -> anyhow::Result<NodeState> {
        self.state_through(&self.files(), version, findings)
    }

    pub fn ensure_has_kubelet(&self, files: &RootedFiles) -> anyhow::Result<()> {
        ensure!(
            !files.is_empty(),
            "{} holds no kubelet unit, drop-in or config in the usual places",
            self.folder.display()
        );
        Ok(())
    }

    fn state_through(
        &self,
        files: &RootedFiles,
        version: &Version,
        findings: &mut Vec<Finding>,
    ) -> anyhow::Result<NodeState> {
        self.ensure_has_kubelet(files)?;
        let state = NodeState::read(files, version, findings);
        self.root.ensure_all_read()?;
        Ok(state)
    }

    /// Reads the node with every one of its files.
    pub fn whole(
        &self,
        version: &Version,
        findings: &mut Vec<Finding>,
    ) -> anyhow::Result<WholeNode> {
        let bundle = self.root.bundle();
        let mut bundle =
            bundle.with_context(|| format!("cannot read {}", self.folder.display()))?;
        let mut files = self.files();
        if self.is_rendered {
            files.search_as(&bundle);
        }
        let state = self.state_through(&files, version, findings)?;
        state.assign_kinds(&mut bundle);
        for (path, file) in &mut bundle.files {
            let is_packaged = self
                .manifest
                .as_ref()
                .is_some_and(|own| own.paths.contains(path));
            let is_generated = file
                .content
                .text()
                .is_some_and(|text| text.starts_with(HEADER));
            if !self.is_rendered && !is_packaged && !is_generated {
                file.owner = Owner::Node;
            }
        }
        Ok(WholeNode { state, bundle })
    }
}

fn manifest_at(root: &NodeRoot, path: &str) -> anyhow::Result<Option<Manifest>> {
    let mut bundle = Bundle::default();
    bundle
        .files
        .extend(root.file(path)?.map(|file| (manifest::PATH.into(), file)));
    Manifest::read(&bundle)
}

/// A node's files, and what its programs make of them.
pub struct WholeNode {
    pub state: NodeState,
    pub bundle: Bundle,
}

/// The node's files out of a package.
pub struct Unpacked {
    bundle: Bundle,
    /// Absent in an archive that nodepack did not build.
    pub manifest: Option<Manifest>,
}

pub fn unpack(path: &Path) -> anyhow::Result<Unpacked> {
    let package = format::read::read(BufReader::new(workspace::open(path)?))?;
    let manifest = Manifest::of_package(&package)?;
    let mut bundle = package.bundle;
    for file in bundle.files.values_mut() {
        let content = file.content.in_memory().unwrap_or_default();
        file.secrecy = Secrecy::of_found_file(Some(file.mode), content);
    }
    if let Some(manifest) = &manifest {
        bundle = manifest.node_files(bundle);
    }
    ensure!(
        !RootedFiles::of_bundle(&bundle).is_empty(),
        "it holds no kubelet unit or config"
    );
    Ok(Unpacked { bundle, manifest })
}

impl Unpacked {
    pub fn whole(&self, version: &Version, findings: &mut Vec<Finding>) -> WholeNode {
        let mut bundle = self.bundle.clone();
        let state = NodeState::read(&RootedFiles::of_bundle(&bundle), version, findings);
        state.assign_kinds(&mut bundle);
        WholeNode { state, bundle }
    }
}
