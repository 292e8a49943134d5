//! The bytes of a file, in memory or on disk.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use crate::base::digest::hash_stream;
use crate::base::recent::Recent;

/// The largest file whose bytes are kept when a package or a tree is read.
pub const LARGEST_KEPT: u64 = 8 << 20;

pub struct Content {
    body: Body,
    /// Many hosts may hold it, so it is worth compressing once.
    pub is_shared: bool,
    sha256: OnceLock<[u8; 32]>,
}

enum Body {
    Memory(Vec<u8>),
    /// A binary, which is streamed.
    Disk {
        path: PathBuf,
        size: u64,
    },
    /// A large file that was read once, of which only the size and the digest were kept.
    DigestOnly {
        size: u64,
    },
}

fn not_kept() -> io::Error {
    io::Error::other("only the file's digest was kept")
}

impl Content {
    pub fn own(bytes: impl Into<Vec<u8>>) -> Arc<Self> {
        Arc::new(Self {
            body: Body::Memory(bytes.into()),
            is_shared: false,
            sha256: OnceLock::new(),
        })
    }

    /// Gives an equal content of an earlier host in place of a host's own, so that a fleet holds
    /// and hashes it once.
    pub fn or_equal_recent(self: &Arc<Self>) -> Arc<Self> {
        thread_local! {
            static CONTENTS: Recent<Vec<u8>, Arc<Content>> = const { Recent::new() };
        }
        match &self.body {
            Body::Memory(bytes) if !self.is_shared => {
                // A copy has none of the spare capacity that rendering left.
                let copy = || Self::own(bytes.as_slice());
                CONTENTS.with(|recent| recent.get_or(bytes, bytes.len(), copy))
            }
            _ => Arc::clone(self),
        }
    }

    pub fn shared(bytes: impl Into<Vec<u8>>) -> Arc<Self> {
        Arc::new(Self {
            body: Body::Memory(bytes.into()),
            is_shared: true,
            sha256: OnceLock::new(),
        })
    }

    pub fn on_disk(path: &Path, size: u64, sha256: [u8; 32]) -> Arc<Self> {
        Arc::new(Self {
            body: Body::Disk {
                path: path.to_owned(),
                size,
            },
            is_shared: true,
            sha256: sha256.into(),
        })
    }

    pub fn digest_only(size: u64, sha256: [u8; 32]) -> Arc<Self> {
        Arc::new(Self {
            body: Body::DigestOnly { size },
            is_shared: false,
            sha256: sha256.into(),
        })
    }

    /// Reads a file of any size. Of a large one it keeps only the digest.
    pub fn read(mut reader: impl Read) -> io::Result<Arc<Self>> {
        let mut start = Vec::new();
        (&mut reader)
            .take(LARGEST_KEPT + 1)
            .read_to_end(&mut start)?;
        if start.len() as u64 <= LARGEST_KEPT {
            return Ok(Self::own(start));
        }
        let (digest, size) = hash_stream(start.as_slice().chain(reader))?;
        Ok(Self::digest_only(size, digest))
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::Memory(bytes) => bytes.len() as u64,
            Body::Disk { size, .. } | Body::DigestOnly { size } => *size,
        }
    }

    /// The bytes, unless they are too many to be held.
    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.body {
            Body::Memory(bytes) => Some(bytes),
            Body::Disk { .. } | Body::DigestOnly { .. } => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(self.in_memory()?).ok()
    }

    pub fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.body {
            Body::Memory(bytes) => Box::new(bytes.as_slice()),
            Body::Disk { path, .. } => Box::new(fs::File::open(path)?),
            Body::DigestOnly { .. } => return Err(not_kept()),
        })
    }

    pub fn read_all(&self) -> io::Result<Cow<'_, [u8]>> {
        match &self.body {
            Body::Memory(bytes) => Ok(bytes.into()),
            Body::Disk { path, .. } => fs::read(path).map(Cow::Owned),
            Body::DigestOnly { .. } => Err(not_kept()),
        }
    }

    pub fn sha256(&self) -> &[u8; 32] {
        self.sha256
            .get_or_init(|| Sha256::digest(self.in_memory().unwrap_or_default()).into())
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self.in_memory(), other.in_memory()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.sha256() == other.sha256(),
        }
    }
}
