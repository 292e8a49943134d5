//! Turns files and metadata into the bytes of a package, and back. Nothing here knows of Kubernetes.
//!
//! A new format starts as a variant of [`Format`] and of [`Setup`]. No `match` on either has a
//! wildcard, so the compiler then points at the rest.

mod archive;
mod cloud_init;
pub mod deb;
mod gzip;
mod ignition;
pub mod read;
pub mod relation;
pub mod rpm;
mod rpm_headers;
mod rpm_payload;
pub mod signer;
pub mod tar_entries;

use std::io::{self, Write};
use std::sync::Arc;

use self::archive::Precompressed;
pub use self::gzip::compress;
use self::relation::{Alternatives, Relation};
use self::signer::Signer;
use crate::base::arch::Arch;
use crate::base::digest::Hashing;
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Tar,
    Deb,
    Rpm,
    CloudInit,
    Ignition,
}

impl Format {
    pub const ALL: [Self; 5] = [
        Self::Tar,
        Self::Deb,
        Self::Rpm,
        Self::CloudInit,
        Self::Ignition,
    ];
    pub const DEFAULT: [Self; 3] = [Self::Tar, Self::Deb, Self::Rpm];

    /// Finds the format that has this name or alias.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|format| format.name() == name || format.aliases().contains(&name))
    }

    /// Gives the name that profiles, the command line and `manifest.json` use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tar => "tar",
            Self::Deb => "deb",
            Self::Rpm => "rpm",
            Self::CloudInit => "cloud-init",
            Self::Ignition => "ignition",
        }
    }

    /// Gives the other names that are accepted for it.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::Tar => &["tar.gz", "tarball"],
            Self::Deb | Self::Rpm | Self::CloudInit | Self::Ignition => &[],
        }
    }

    /// Says whether it describes a machine's first boot, instead of being installed.
    pub fn is_first_boot(self) -> bool {
        match self {
            Self::Tar | Self::Deb | Self::Rpm => false,
            Self::CloudInit | Self::Ignition => true,
        }
    }
}

/// A package's format, with what that format does on a machine beside writing the files.
#[derive(Clone)]
pub enum Setup {
    Tar,
    Deb(deb::Control),
    Rpm(rpm::Scriptlets),
    CloudInit(Startup),
    Ignition(Startup),
}

/// The systemd units that a first boot acts on.
#[derive(Clone)]
pub struct Startup {
    /// The unit to enable and start.
    pub service: &'static str,
    /// What comes before it, in this order, where the system started before the files were written.
    pub restarted_first: Vec<Restart>,
}

/// The restart of a unit.
#[derive(Clone)]
pub enum Restart {
    Always(String),
    IfRunning(String),
}

impl Restart {
    /// Gives the command that does it.
    pub fn command(&self) -> [&str; 3] {
        match self {
            Self::Always(unit) => ["systemctl", "restart", unit],
            Self::IfRunning(unit) => ["systemctl", "try-restart", unit],
        }
    }
}

#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub revision: u64,
    pub arch: Arch,
    pub maintainer: String,
    pub summary: String,
    pub description: &'static str,
    pub licence: &'static str,
    pub depends: Vec<Alternatives>,
    pub provides: Vec<Relation>,
    pub conflicts: Vec<Relation>,
    /// Packages whose files this one may overwrite. RPM has no such relation.
    pub replaces: Vec<Relation>,
    pub bundle: Bundle,
    /// Files whose edits a package manager keeps through an upgrade.
    pub editable: Vec<&'static str>,
    /// Folders that a package manager creates and removes with the package, even empty ones.
    pub folders: Vec<&'static str>,
    pub setup: Setup,
}

impl Package {
    pub fn format(&self) -> Format {
        match self.setup {
            Setup::Tar => Format::Tar,
            Setup::Deb(_) => Format::Deb,
            Setup::Rpm(_) => Format::Rpm,
            Setup::CloudInit(_) => Format::CloudInit,
            Setup::Ignition(_) => Format::Ignition,
        }
    }

    /// Lists the content that is too large to be held in memory.
    pub fn binaries(&self) -> impl Iterator<Item = &Arc<Content>> {
        let contents = self.bundle.files.values().map(|file| &file.content);
        contents.filter(|content| content.in_memory().is_none())
    }

    /// Names its file as rpm does for an RPM, and as Debian does for every other format.
    pub fn file_name(&self) -> String {
        let name = &self.name;
        let release = format!("{}-{}", self.version, self.revision);
        let debian_style = |ending| format!("{name}_{release}_{}.{ending}", self.arch.deb);
        match self.format() {
            Format::Tar => debian_style("tar.gz"),
            Format::Deb => debian_style("deb"),
            Format::Rpm => format!("{name}-{release}.{}.rpm", self.arch.rpm),
            Format::CloudInit => debian_style("cloud-init.yaml"),
            Format::Ignition => debian_style("ign"),
        }
    }
}

/// 2020-01-01. Zero would do for reproducibility, but tar and lintian call it implausible.
pub const DEFAULT_TIME: u32 = 1_577_836_800;

/// Writes the packages of one build.
pub struct Packer {
    /// The time of every file and header.
    time: u32,
    precompressed: Precompressed,
    signer: Option<Signer>,
}

impl Packer {
    /// Compresses each of `shared` once, for all the packages that will hold it.
    pub fn new(
        time: u32,
        shared: impl IntoIterator<Item = Arc<Content>>,
        signer: Option<Signer>,
    ) -> io::Result<Self> {
        let mut packer = Self {
            time,
            precompressed: Precompressed::default(),
            signer,
        };
        packer.share(shared)?;
        Ok(packer)
    }

    /// Compresses more content once.
    pub fn share(&mut self, shared: impl IntoIterator<Item = Arc<Content>>) -> io::Result<()> {
        self.precompressed.add(shared)
    }

    /// Packs with each binary's digest in the binary's place, which is quick, and gives the digest
    /// of that. Whatever would change the package's bytes changes it, but for how a binary is deflated.
    /// A package without a binary has none.
    pub fn outline(&self, package: &Package) -> anyhow::Result<Option<String>> {
        if package.binaries().next().is_none() {
            return Ok(None);
        }
        let mut outline = package.clone();
        for file in outline.bundle.files.values_mut() {
            if file.content.in_memory().is_none() {
                file.content = Content::own(file.content.sha256());
            }
        }
        let mut hashing = Hashing::new(io::sink());
        hashing.write_all(env!("CARGO_PKG_VERSION").as_bytes())?;
        self.write(&outline, &mut hashing)?;
        let (digest, _) = hashing.finish();
        Ok(Some(hex::encode(digest)))
    }

    pub fn write(&self, package: &Package, mut out: &mut dyn Write) -> anyhow::Result<()> {
        let bundle = &package.bundle;
        match &package.setup {
            Setup::Tar => {
                archive::of_files(bundle, self.time, &self.precompressed)?.write_to(out)?;
            }
            Setup::Deb(control) => {
                deb::write(package, control, self.time, &self.precompressed, out)?;
            }
            Setup::Rpm(scriptlets) => {
                let mut built = rpm::hollow(package, scriptlets, self.time)?;
                let payload = rpm_payload::fill(&mut built.metadata, bundle, &self.precompressed)?;
                if let Some(signer) = &self.signer {
                    signer.sign(&mut built, self.time)?;
                }
                built.metadata.write(&mut out)?;
                payload.write_to(out)?;
            }
            Setup::CloudInit(startup) => {
                out.write_all(cloud_init::render(bundle, startup)?.as_bytes())?;
            }
            Setup::Ignition(startup) => {
                out.write_all(ignition::render(bundle, startup)?.as_bytes())?;
            }
        }
        Ok(())
    }
}
