//! The highest revision that each version of each package has had.
//!
//! A manifest lists only the files beside it. What it remembers of other releases keeps a host that
//! comes back, or returns to a version, from getting a revision that it has had with other content.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::ledger::{self, Entry};
use super::packages::MANIFEST;
use crate::format::Format;
use crate::tree::workspace::{Disk, Workspace};

/// One content under one revision. Its fields are public JSON.
#[derive(Serialize, Deserialize, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub name: String,
    pub version: String,
    pub arch: String,
    pub revision: u64,
    pub content_sha256: String,
    /// Where it is absent, the first nodepack built it, and `content_sha256` has this meaning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_sha256: Option<String>,
    /// A first-boot file holds no binaries, so its content may differ from that of the packages beside it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_first_boot: bool,
}

impl Release {
    fn of(entry: &Entry) -> Option<Self> {
        let facts = entry.package.as_ref()?;
        Some(Self {
            name: facts.name.clone(),
            version: entry.version.clone(),
            arch: facts.arch.clone(),
            revision: facts.revision,
            content_sha256: facts.content_sha256.clone(),
            files_sha256: facts.files_sha256.clone(),
            is_first_boot: Format::named(&facts.format)
                .is_some_and(|format| format.is_first_boot()),
        })
    }

    /// Gives the digest of the node's files alone.
    pub fn files_digest(&self) -> &str {
        self.files_sha256.as_ref().unwrap_or(&self.content_sha256)
    }
}

/// For each package's name and version, the releases that have its highest revision.
#[derive(Clone, Default)]
pub struct History(BTreeMap<String, BTreeMap<String, Vec<Release>>>);

impl History {
    pub fn of(entries: &[Entry], earlier: &[Release]) -> Self {
        let mut history = Self::default();
        history.extend(entries.iter().filter_map(Release::of));
        history.extend(earlier.iter().cloned());
        history
    }

    /// Reads a manifest, or the one in a folder.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let file = if path.is_dir() {
            path.join(MANIFEST)
        } else {
            path.to_owned()
        };
        let read = || {
            let ledger = ledger::parse_whole(&Disk.read(&file, ledger::LARGEST_BYTES)?)
                .context("it is not a manifest that `nodepack build` wrote")?;
            let is_of_packages = ledger.files.iter().all(|entry| entry.package.is_some());
            anyhow::ensure!(is_of_packages, "it lists a rendered tree, not packages");
            Ok(Self::of(&ledger.files, &ledger.earlier))
        };
        read()
            .with_context(|| format!("cannot read the previous revisions from {}", file.display()))
    }

    pub fn extend(&mut self, releases: impl IntoIterator<Item = Release>) {
        for release in releases {
            let versions = self.0.entry(release.name.clone()).or_default();
            let highest = versions.entry(release.version.clone()).or_default();
            highest.retain(|known| known.revision >= release.revision);
            let is_highest = highest
                .iter()
                .all(|known| known.revision == release.revision);
            if is_highest && !highest.contains(&release) {
                highest.push(release);
            }
        }
    }

    /// Gives the releases of a version that have its highest revision.
    pub fn highest(&self, name: &str, version: &str) -> &[Release] {
        let releases = self.0.get(name).and_then(|versions| versions.get(version));
        releases.map_or(&[], Vec::as_slice)
    }

    pub fn releases(&self) -> impl Iterator<Item = &Release> {
        self.0.values().flat_map(BTreeMap::values).flatten()
    }

    /// Lists the releases that a manifest of these entries would otherwise forget.
    pub fn beyond(&self, entries: &[&Entry]) -> Vec<&Release> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut listed: HashMap<&str, Vec<Release>> = HashMap::new();
        for entry in entries {
            if let Some(facts) = &entry.package {
                listed
                    .entry(&facts.name)
                    .or_default()
                    .extend(Release::of(entry));
            }
        }
        let is_covered = |old: &Release| {
            let mut others = listed.get(old.name.as_str()).into_iter().flatten();
            others.any(|new| {
                new.version == old.version && (new.revision > old.revision || new == old)
            })
        };
        self.releases().filter(|old| !is_covered(old)).collect()
    }
}
