//! The record of what nodepack wrote to a folder. Only what it lists is ever deleted.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::history::Release;
use crate::tree::special::Form;
use crate::tree::workspace::{Disk, Workspace};

const FORMAT_VERSION: u32 = 1;
pub const LARGEST_BYTES: usize = 1 << 30;

/// One file that nodepack wrote. Its fields are public JSON.
#[derive(Serialize, Deserialize, Clone, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Relative to the folder.
    pub file: String,
    /// Absent for a package that hosts share.
    pub host: Option<String>,
    #[serde(flatten)]
    pub package: Option<Box<PackageFacts>>,
    /// The kubelet's version in a rendered tree, and the package's in a manifest.
    pub version: String,
    pub size: u64,
    pub sha256: String,
    /// Recorded only where the file's mode would not tell a reader of the tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_secret: bool,
    /// Set for a folder or a link, which has no size and no digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub special: Option<Form>,
}

/// What a manifest says of a package, beside its file.
#[derive(Serialize, Deserialize, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct PackageFacts {
    pub name: String,
    pub format: String,
    pub revision: u64,
    pub arch: String,
    /// Of all that is in the package but its revision, and the same in every installable format.
    pub content_sha256: String,
    /// Of the node's files alone. Where it is absent, `content_sha256` has this meaning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_sha256: Option<String>,
    pub holds_secrets: bool,
    /// Of the package packed with each binary's digest in the binary's place. While it stays the
    /// same, so does the package. It is absent where there is no binary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline_sha256: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger<E = Entry, R = Release> {
    format_version: u32,
    pub files: Vec<E>,
    /// The releases that count for `package.revision`, and whose files are not in the folder.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<R>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            files: Vec::new(),
            earlier: Vec::new(),
        }
    }
}

/// Reads a ledger, if there is one at this path.
pub fn read(path: &Path) -> anyhow::Result<Option<Ledger>> {
    let unreadable = || format!("cannot read {}", path.display());
    let foreign = || {
        format!(
            "{} is not a file that this nodepack wrote; move it away, or choose another folder",
            path.display()
        )
    };
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(found) if !found.is_file() => bail!("{}: it is not a plain file", foreign()),
        _ => {}
    }
    let bytes = Disk.read(path, LARGEST_BYTES).with_context(unreadable)?;
    parse_whole(&bytes).with_context(foreign).map(Some)
}

/// Parses a ledger for its files.
pub fn parse(bytes: &[u8]) -> anyhow::Result<Vec<Entry>> {
    Ok(parse_whole(bytes)?.files)
}

/// Parses a ledger, and refuses one that could make nodepack delete a file outside its folder.
pub fn parse_whole(bytes: &[u8]) -> anyhow::Result<Ledger> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let ledger: Ledger = serde_json::from_slice(bytes)?;
    ensure!(
        ledger.format_version == FORMAT_VERSION,
        "its formatVersion is {}",
        ledger.format_version
    );
    let stays_inside = |entry: &Entry| {
        !entry.file.is_empty()
            && Path::new(&entry.file)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
    };
    ensure!(
        ledger.files.iter().all(stays_inside),
        "it names a file outside its folder"
    );
    Ok(ledger)
}

/// Writes a ledger of these entries, in their order.
pub fn write(
    entries: Vec<&Entry>,
    earlier: Vec<&Release>,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let ledger = Ledger {
        format_version: FORMAT_VERSION,
        files: entries,
        earlier,
    };
    serde_json::to_writer_pretty(&mut *out, &ledger)?;
    Ok(out.write_all(b"\n")?)
}
