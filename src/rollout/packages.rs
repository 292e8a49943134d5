//! The folder that `build` wrote, held against the profiles.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::host::Wanted;
use super::state::Revision;
use crate::base::digest::hash_stream;
use crate::base::text::some_of;
use crate::binaries::BinarySpec;
use crate::format::{self, Format};
use crate::output::{ledger, packages};
use crate::package::manifest::Manifest;
use crate::tree::workspace;

/// A package that a node can install.
#[derive(Clone, Debug)]
pub struct PackageFile {
    pub path: PathBuf,
    pub file_name: String,
    pub sha256: String,
    pub format: Format,
    pub name: String,
    pub version: String,
    revision: u64,
    arch: String,
    /// The same in every format.
    pub content_sha256: String,
}

pub struct Packages {
    of_hosts: HashMap<Arc<str>, Vec<PackageFile>>,
    shared: Vec<PackageFile>,
    /// Tells this build from any other, and so one rollout from another.
    pub digest: String,
}

impl Packages {
    /// Fails unless each host has a package, whole, that its profile would give today.
    pub fn open(folder: &Path, hosts: &[Wanted]) -> anyhow::Result<Self> {
        let packages = Self::read(folder)?;
        let judge = |wanted: &Wanted| {
            let cause = packages.verify(wanted).err()?;
            Some((Arc::clone(wanted.name()), cause))
        };
        let faults: Vec<_> = hosts.par_iter().filter_map(judge).collect();
        if let Some((first, cause)) = faults.first() {
            let names: Vec<&str> = faults.iter().map(|(host, _)| &**host).collect();
            bail!(
                "the packages in {} do not match the profiles of {}; run `nodepack build`\n{first}: {cause:#}",
                folder.display(),
                some_of(&names)
            );
        }
        packages
            .shared
            .par_iter()
            .try_for_each(PackageFile::verify)?;
        Ok(packages)
    }

    fn read(folder: &Path) -> anyhow::Result<Self> {
        let ledger = ledger::read(&folder.join(packages::MANIFEST))?.with_context(|| {
            let folder = folder.display();
            format!("{folder} holds no packages; run `nodepack build`, or give --packages")
        })?;
        let mut digest = Sha256::new();
        let (mut of_hosts, mut shared) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for entry in ledger.files {
            let Some(facts) = entry.package else { continue };
            let format = Format::named(&facts.format).filter(|format| !format.is_first_boot());
            let Some(format) = format else { continue };
            ensure!(
                !entry.file.contains('/'),
                "{} lies in a subfolder",
                entry.file
            );
            digest.update(format!("{} {}\n", entry.file, facts.content_sha256));
            let file = PackageFile {
                path: folder.join(&entry.file),
                file_name: entry.file,
                sha256: entry.sha256,
                format,
                name: facts.name,
                version: entry.version,
                revision: facts.revision,
                arch: facts.arch,
                content_sha256: facts.content_sha256,
            };
            match entry.host {
                Some(host) => of_hosts.entry(host.into()).or_default().push(file),
                None => shared.push(file),
            }
        }
        Ok(Self {
            of_hosts,
            shared,
            digest: hex::encode(digest.finalize()),
        })
    }

    fn verify(&self, wanted: &Wanted) -> anyhow::Result<()> {
        let files = self.of_host(wanted);
        let first = files.first().context("it has no tarball, DEB or RPM")?;
        for file in files {
            file.verify()?;
            ensure!(
                file.revision() == first.revision(),
                "{} and {} are of different builds",
                first.file_name,
                file.file_name
            );
        }
        let unpacked = format::read::read(BufReader::new(workspace::open(&first.path)?))?;
        let manifest = Manifest::of_package(&unpacked)?.context("its package has no manifest")?;
        ensure!(
            manifest.format > 1,
            "nodepack 0.1.0 built its package, which knows no trial"
        );
        if let Some(cause) = wanted.mismatch(&manifest) {
            bail!("{} is out of date: {cause}", first.file_name);
        }
        Ok(())
    }

    /// Lists a host's package in each format that was built.
    pub fn of_host(&self, wanted: &Wanted) -> &[PackageFile] {
        self.of_hosts.get(wanted.name()).map_or(&[], Vec::as_slice)
    }

    pub fn of_binary(&self, binary: &BinarySpec, format: Format) -> Option<&PackageFile> {
        self.shared.iter().find(|file| {
            file.format == format
                && file.name == binary.tool.package()
                && file.version == binary.package_version()
                && file.arch == binary.arch.name
        })
    }
}

impl PackageFile {
    pub fn revision(&self) -> Revision {
        Revision {
            revision: format!("{}-{}", self.version, self.revision),
            digest: Some(self.content_sha256.clone()),
        }
    }

    fn verify(&self) -> anyhow::Result<()> {
        let hashed = workspace::open(&self.path).and_then(hash_stream);
        let (digest, _) = hashed.with_context(|| format!("cannot read {}", self.path.display()))?;
        ensure!(
            hex::encode(digest) == self.sha256,
            "{} has changed since it was built",
            self.path.display()
        );
        Ok(())
    }
}
