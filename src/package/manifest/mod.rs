//! The manifest: what a package says of itself, to `kubelet-node` and to nodepack.
//!
//! It is written as shell assignments and read back typed. Format 2 only adds names to format 1,
//! so a `kubelet-node` of either can return to a revision of the other.

mod containerd;
mod files;
mod host;
mod sections;
mod shell;
mod specials;
mod triggers;

use anyhow::{Context, ensure};

use self::containerd::ConfigTriggers;
pub use self::files::{FileEntry, Placement};
use self::host::HostNeeds;
pub(super) use self::host::runtime_unit;
pub use self::sections::{Health, Identity, Metadata, Preflight};
use self::shell::{Assignments, assign};
pub use self::specials::SpecialEntry;
pub use self::triggers::Trigger;
use crate::compile::Compiled;
use crate::format::read::Unpacked;
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::HEADER;
use crate::tree::file::{File, Owner};

pub const PATH: &str = "/usr/share/kubelet-node/facts";
const FORMAT: u8 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub format: u8,
    pub identity: Identity,
    pub revision: u64,
    /// Covers all that changes the package but its revision; in format 1, only the node's files.
    /// It is empty until the package is built.
    pub digest: String,
    pub metadata: Metadata,
    pub preflight: Preflight,
    pub host_needs: HostNeeds,
    pub health: Health,
    /// The paths of the node's files, sorted.
    pub paths: Vec<String>,
    /// What is known of each of them. Format 1 has neither these nor triggers.
    pub files: Vec<FileEntry>,
    pub triggers: Vec<Trigger>,
    pub specials: Vec<SpecialEntry>,
}

impl Manifest {
    /// Makes a host's manifest, as yet without embedded binaries and without its digest.
    pub fn of(compiled: &Compiled) -> Self {
        let mut manifest = Self {
            format: FORMAT,
            identity: Identity::of(compiled),
            revision: compiled.host.package.revision.without_history(),
            digest: String::new(),
            metadata: Metadata::of(compiled),
            preflight: Preflight::of(compiled),
            host_needs: HostNeeds::of(compiled),
            health: Health::of(compiled.config()),
            paths: Vec::new(),
            files: Vec::new(),
            triggers: triggers::of_kubelet(compiled),
            specials: Vec::new(),
        };
        let of_containerd = ConfigTriggers::of(compiled);
        manifest.triggers.extend(of_containerd.triggers);
        manifest.add_files(&compiled.bundle, &of_containerd.covered);
        for (path, special) in &compiled.bundle.specials {
            manifest.specials.push(SpecialEntry::of(path, special));
            let trigger = triggers::of_special(path, special, &manifest.preflight.runtime_unit);
            manifest.triggers.push(trigger);
        }
        // A build holds every host's manifest, and a clone has no spare capacity in any of its lists.
        manifest.clone()
    }

    /// Lists those of `bundle`'s files that are not listed yet. The meaning of those in `covered`
    /// has its triggers already.
    pub(super) fn add_files(&mut self, bundle: &Bundle, covered: &[String]) {
        let runtime = Some(self.preflight.runtime_unit.as_str()).filter(|unit| !unit.is_empty());
        for (path, file) in &bundle.files {
            if let Err(place) = self.paths.binary_search(path) {
                self.paths.insert(place, path.clone());
                self.files.insert(place, FileEntry::of(path, file, runtime));
                if covered.contains(path) {
                    self.triggers
                        .push(triggers::of_restarts(path, file, runtime));
                } else {
                    self.triggers
                        .extend(triggers::of_file(bundle, path, file, runtime));
                }
            }
        }
    }

    /// Reads the manifest among a package's files, if there is one.
    pub fn read(bundle: &Bundle) -> anyhow::Result<Option<Self>> {
        let Some(file) = bundle.files.get(PATH) else {
            return Ok(None);
        };
        let text = file.content.text().context("it is not text");
        let manifest = text.and_then(Self::parse);
        manifest
            .map(Some)
            .with_context(|| format!("cannot read its {PATH}"))
    }

    /// As [`Self::read`], and takes from a DEB's or RPM's header the metadata that format 1 lacks.
    pub fn of_package(package: &Unpacked) -> anyhow::Result<Option<Self>> {
        let Some(mut manifest) = Self::read(&package.bundle)? else {
            return Ok(None);
        };
        if manifest.format == 1
            && let Some(header) = &package.metadata
        {
            manifest.metadata.maintainer = Some(header.maintainer.clone());
            manifest.metadata.depends = Some(sections::in_one_order(&header.depends));
        }
        Ok(Some(manifest))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let values = Assignments::parse(text)?;
        let format = values.get("FACTS_FORMAT")?;
        ensure!(
            (1..=FORMAT).contains(&format),
            "it has format {format}, which needs a newer nodepack"
        );
        let release: String = values.get("REVISION")?;
        let revision = release
            .rsplit('-')
            .next()
            .and_then(|number| number.parse().ok());
        Ok(Self {
            format,
            identity: Identity::read(&values)?,
            revision: revision.context("REVISION does not end in a number")?,
            digest: values.get("DIGEST")?,
            metadata: Metadata::read(&values)?,
            preflight: Preflight::read(&values)?,
            host_needs: HostNeeds::read(&values)?,
            health: Health::read(&values)?,
            paths: values.get("FILES")?,
            files: values.get("FILE_TABLE")?,
            triggers: values.get("TRIGGERS")?,
            specials: values.get("SPECIALS")?,
        })
    }

    /// Spells all but the revision and the digest, which is what the digest covers.
    pub(super) fn body(&self) -> String {
        const USUAL_BYTES: usize = 4 << 10;
        let mut out = String::with_capacity(USUAL_BYTES);
        out.extend([HEADER, "\n"]);
        assign(&mut out, "FACTS_FORMAT", &self.format);
        self.identity.write(&mut out);
        assign(&mut out, "MINOR", &self.identity.version.minor.to_string());
        self.metadata.write(&mut out);
        self.preflight.write(&mut out);
        self.host_needs.write(&mut out);
        self.health.write(&mut out);
        assign(&mut out, "FILES", &self.paths);
        assign(&mut out, "FILE_TABLE", &self.files);
        assign(&mut out, "TRIGGERS", &self.triggers);
        if !self.specials.is_empty() {
            assign(&mut out, "SPECIALS", &self.specials);
        }
        out
    }

    /// Makes the file for [`PATH`] from [`Self::body`]. Beside a secret only root may read it, since it has digests.
    pub(super) fn to_file(&self, body: String) -> File {
        let mut text = body;
        let release = format!("{}-{}", self.identity.version.for_packages(), self.revision);
        assign(&mut text, "REVISION", &release);
        assign(&mut text, "DIGEST", &self.digest);
        let is_confidential = self.files.iter().any(FileEntry::is_confidential);
        File {
            owner: Owner::Package,
            ..File::new(
                Content::own(text),
                if is_confidential { 0o600 } else { 0o644 },
            )
        }
    }

    /// Moves the files that `kubelet-node` puts in place to where the package carries them.
    pub(super) fn stage(&self, bundle: &mut Bundle) {
        bundle.specials.retain(|_, special| !special.is_staged);
        for entry in &self.files {
            if entry.placement != Placement::Direct
                && let Some(file) = bundle.files.remove(&entry.path)
            {
                bundle.files.insert(entry.packed_path(), file);
            }
        }
    }

    /// Picks the node's files out of a package's, each at its path on the node and with its owner,
    /// kind and secrecy. In format 1 these three stay as they are.
    pub fn node_files(&self, mut package: Bundle) -> Bundle {
        let mut node = Bundle::default();
        for entry in &self.files {
            if let Some(mut file) = package.files.remove(&entry.packed_path()) {
                entry.describe(&mut file);
                node.files.insert(entry.path.clone(), file);
            }
        }
        for entry in &self.specials {
            node.specials.insert(entry.path.clone(), entry.to_special());
        }
        if self.format == 1 {
            let listed = self
                .paths
                .iter()
                .filter_map(|path| package.files.remove_entry(path));
            node.files.extend(listed);
        }
        node
    }

    /// Says whether the settings that reach no file of the node are `old`'s, as far as format 1 records them.
    ///
    /// nodepack's own dependencies do not count: they change with its releases, and not with a profile.
    pub fn has_settings_of(&self, old: &Self) -> bool {
        let (before, after) = (&old.metadata, &self.metadata);
        let same_maintainer = before.maintainer.is_none() || before.maintainer == after.maintainer;
        let same_depends =
            before.depends.is_none() || !after.states_depends || before.depends == after.depends;
        same_maintainer
            && same_depends
            && before.activation == after.activation
            && old.preflight.cgroup_version == self.preflight.cgroup_version
            && old.preflight.token_file == self.preflight.token_file
    }
}
