//! The programs that a profile supplies: which they are, and where each comes from.

pub mod at_hand;
pub mod cache;
mod client;
pub mod download;
mod forward;
pub mod lock;
mod proxy;
pub mod specs;
mod tls;
pub mod unpack;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use self::specs::wanted_by;
use crate::base::arch::Arch;
use crate::base::source::Span;
pub use crate::catalog::tool::Tool;
use crate::diagnostic::rules;
use crate::tree::bundle::Bundle;
use crate::tree::file::File;

rules! {
    MISSING_BINARY = "missing-binary", Blocking,
        "`build` never uses the network, so a download must be pinned in the lock file and be in the cache.",
        "run `nodepack fetch`";
    BAD_BINARY = "bad-binary", Blocking,
        "A binary has another digest than its pin, is for another architecture, or is an archive that is broken or leaves its folder.",
        "supply the right file";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    File(PathBuf),
    /// Its digest is pinned in the lock file, whichever mirror serves it.
    Upstream {
        url: String,
    },
    Url(String),
}

#[derive(Clone, Debug)]
pub struct BinarySpec {
    pub tool: Tool,
    pub version: String,
    pub arch: Arch,
    pub location: Location,
    /// As the profile states it.
    pub sha256: Option<String>,
    pub span: Span,
}

/// Equal for two hosts that want the same bytes.
pub type Identity = (Tool, String, Arch, Location, Option<String>);

impl BinarySpec {
    pub fn identity(&self) -> Identity {
        (
            self.tool,
            self.version.clone(),
            self.arch,
            self.location.clone(),
            self.sha256.clone(),
        )
    }

    pub fn url(&self) -> Option<&str> {
        match &self.location {
            Location::File(_) => None,
            Location::Upstream { url } | Location::Url(url) => Some(url),
        }
    }

    pub fn package_version(&self) -> String {
        self.version.replace('-', "~")
    }
}

impl std::fmt::Display for BinarySpec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} {} for {}",
            self.tool.name(),
            self.version,
            self.arch.name
        )
    }
}

/// A tool's programs, by name.
pub struct Binary {
    pub wanted: BinarySpec,
    pub files: Vec<(String, File)>,
    /// Holds what an archive unpacked to.
    _unpacked: Option<tempfile::TempDir>,
}

impl Binary {
    /// Gives one digest of all its programs.
    pub fn digest(&self) -> String {
        let files = self.files.iter().cloned().collect();
        let specials = BTreeMap::new();
        Bundle { files, specials }.digest()
    }
}
