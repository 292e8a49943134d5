//! What goes into a host's package, and into the packages of its binaries.

mod digest;
mod kubelet_node;
pub mod manifest;
mod official;
mod pins;
pub mod relations;
mod scripts;
mod startup;

use std::sync::{Arc, OnceLock};

use self::digest::PackageDigest;
use self::manifest::Manifest;
pub use self::official::{SharedPackage, embed};
pub use self::relations::depends;
use self::scripts::HostSetup;
use crate::base::source::Span;
use crate::binaries::{Binary, BinarySpec};
use crate::compile::Compiled;
use crate::format::relation::Relation;
use crate::format::{Format, Package, Setup};
use crate::profile::revision::Revision;
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::{Kind, Owner};

/// Every host's package provides and conflicts with this name, so a machine has only one.
const ANY_HOST: &str = "kubelet-node";
const DESCRIPTION: &str = "The systemd unit, configuration and kubeconfigs of one Kubernetes node, with\nthe kubelet-node command that activates them and rolls them back.\n";

/// Lists what is the same in every host's package, and so worth compressing once.
pub fn common_contents() -> impl Iterator<Item = Arc<Content>> {
    let files = kubelet_node::FILES.files.values();
    files
        .map(|file| Arc::clone(&file.content))
        .chain(scripts::shared_contents())
}

/// A package that is ready to be written.
pub struct Built {
    pub package: Package,
    /// Differs whenever anything in the package does but its revision. See [`Manifest::digest`].
    pub digest: String,
    /// Covers the node's files alone.
    pub files_digest: String,
}

/// A host's package, before its binaries are at hand and a format is chosen.
pub struct HostPackage {
    pub host: Arc<str>,
    pub formats: Vec<Format>,
    pub wanted: Vec<BinarySpec>,
    pub embeds_binaries: bool,
    /// As the profile has it. Under `auto` the package has the first, until [`Self::set_revision`].
    pub revision: Revision,
    /// The place of `package.revision`, or else of the host.
    pub revision_span: Span,
    base: Package,
    manifest: Manifest,
    /// Of the formats that are installed.
    digest: OnceLock<String>,
    setup: HostSetup,
}

impl HostPackage {
    pub fn new(mut compiled: Compiled) -> Self {
        // Every host's files are held until all are packed.
        for file in compiled.bundle.files.values_mut() {
            file.content = file.content.or_equal_recent();
            file.line_origins = Vec::new();
        }
        let manifest = Manifest::of(&compiled);
        let setup = HostSetup::new(&compiled);
        let Compiled {
            host,
            bundle,
            wanted,
            ..
        } = compiled;
        let base = Package {
            name: host.package.name.clone(),
            version: host.version.value.for_packages(),
            revision: manifest.revision,
            arch: host.arch.get(),
            maintainer: host.package.maintainer.clone(),
            summary: "Kubelet configuration for one node".into(),
            description: DESCRIPTION,
            licence: "Apache-2.0",
            depends: depends(&host, &wanted),
            provides: vec![Relation::any(ANY_HOST)],
            conflicts: vec![Relation::any(ANY_HOST)],
            // kubeadm's packages from the legacy repository own the drop-in's path.
            replaces: host
                .join
                .bootstraps()
                .then(|| Relation::any("kubeadm"))
                .into_iter()
                .collect(),
            bundle,
            editable: Vec::new(),
            folders: Vec::new(),
            setup: Setup::Tar,
        };
        Self {
            setup,
            formats: host.package.chosen_formats(),
            embeds_binaries: host.package.embed_binaries.get(),
            revision: host.package.revision.get(),
            revision_span: host.package.revision.span().unwrap_or(&host.span).clone(),
            host: host.name,
            wanted,
            base,
            manifest,
            digest: OnceLock::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.base.name
    }

    /// Gives the version as package managers spell it.
    pub fn version(&self) -> &str {
        &self.base.version
    }

    pub fn set_revision(&mut self, revision: u64) {
        self.base.revision = revision;
        self.manifest.revision = revision;
    }

    /// Gives the rendered files, each at its path on the node.
    pub fn files(&self) -> &Bundle {
        &self.base.bundle
    }

    /// Makes the package in one format. `binaries` are those to embed, the same for every format.
    pub fn finish(&self, format: Format, binaries: &[&Binary]) -> Built {
        let mut package = self.base.clone();
        let mut manifest = self.manifest.clone();
        if !format.is_first_boot() {
            self.embed(binaries, &mut package);
            manifest.add_files(&package.bundle, &[]);
        }
        let files_digest = package.bundle.digest();
        let body = manifest.body();
        // The first-boot formats keep every file at its path, and have no `kubelet-node`.
        if format.is_first_boot() {
            manifest.digest = self.digest_of(&body, &package);
        } else {
            let digest = self.digest.get_or_init(|| self.digest_of(&body, &package));
            manifest.digest.clone_from(digest);
            manifest.stage(&mut package.bundle);
            let files = &mut package.bundle.files;
            files.extend(kubelet_node::FILES.files.clone());
            files.insert(manifest::PATH.into(), manifest.to_file(body));
        }
        self.setup.apply(&mut package, format);
        Built {
            package,
            digest: manifest.digest,
            files_digest,
        }
    }

    fn embed(&self, binaries: &[&Binary], package: &mut Package) {
        let kubelet_path = &self.manifest.preflight.kubelet;
        for binary in binaries {
            embed(package, binary, kubelet_path);
        }
        for (path, file) in &mut package.bundle.files {
            if !self.base.bundle.files.contains_key(path) {
                file.owner = Owner::Binaries;
                if path == kubelet_path {
                    file.kind = Kind::KubeletProgram;
                }
            }
        }
    }

    /// Works out one digest for all formats, so that each can tell whether another is current.
    fn digest_of(&self, manifest_body: &str, package: &Package) -> String {
        let mut digest = PackageDigest::new(manifest_body);
        // The manifest has the digests of the node's files.
        let mut bare = package.clone();
        bare.bundle = Bundle::default();
        for format in Format::ALL {
            let mut variant = bare.clone();
            if format == Format::Tar {
                variant.bundle.clone_from(&kubelet_node::FILES);
            }
            self.setup.apply(&mut variant, format);
            digest.add_package(&variant);
        }
        digest.finish()
    }
}
