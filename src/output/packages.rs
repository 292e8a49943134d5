//! Built packages, with `manifest.json` and `SHA256SUMS` beside them.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::folder::{Folder, Outcome, Staged, foreign};
use super::ledger::{Entry, PackageFacts};
use crate::base::digest::hash_stream;
use crate::format::{self, Packer};
use crate::package::Built;
use crate::package::manifest::Manifest;
use crate::tree::content::Content;
use crate::tree::workspace;

pub const MANIFEST: &str = "manifest.json";
const SUMS: &str = "SHA256SUMS";

/// What came of a package that was offered to the folder.
pub enum Offered {
    Staged(Staged),
    /// It holds binaries and must be written, once the packer has compressed them.
    NeedsBinaries(Vec<Arc<Content>>),
}

/// Writes the packages of one build under temporary names.
pub struct Stager<'a> {
    folder: &'a Folder,
    /// The entries of earlier runs that have an outline, by their files.
    outlined: HashMap<&'a str, &'a Entry>,
}

impl<'a> Stager<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        let outlined = folder
            .previous
            .iter()
            .filter(|entry| outline_of(entry).is_some());
        let outlined = outlined.map(|entry| (entry.file.as_str(), entry)).collect();
        Self { folder, outlined }
    }

    /// Stages a package, unless that takes compressing a binary. `host` is absent for one that hosts share.
    pub fn offer(
        &self,
        packer: &Packer,
        host: Option<&str>,
        built: Built,
    ) -> anyhow::Result<Offered> {
        let binaries: Vec<_> = built.package.binaries().cloned().collect();
        if binaries.is_empty() {
            return self.write(packer, host, built).map(Offered::Staged);
        }
        if let Some(old) = self.outlined.get(built.package.file_name().as_str()) {
            let entry = Entry {
                size: old.size,
                sha256: old.sha256.clone(),
                ..entry_of(packer, host, &built)?
            };
            if outline_of(&entry) == outline_of(old)
                && let Some(kept) = self.folder.keep(entry, mode_of(&built))?
            {
                return Ok(Offered::Staged(kept));
            }
        }
        Ok(Offered::NeedsBinaries(binaries))
    }

    /// Packs a package whatever it holds.
    pub fn write(
        &self,
        packer: &Packer,
        host: Option<&str>,
        built: Built,
    ) -> anyhow::Result<Staged> {
        let entry = entry_of(packer, host, &built)?;
        let write = |out: &mut dyn Write| packer.write(&built.package, out);
        self.folder.stage(entry, mode_of(&built), write)
    }
}

fn outline_of(entry: &Entry) -> Option<&str> {
    entry.package.as_ref()?.outline_sha256.as_deref()
}

fn mode_of(built: &Built) -> u32 {
    if built.package.bundle.has_secrets() {
        0o600
    } else {
        0o644
    }
}

/// Describes a package, as yet without the size and digest of its file.
fn entry_of(packer: &Packer, host: Option<&str>, built: &Built) -> anyhow::Result<Entry> {
    let package = &built.package;
    let facts = PackageFacts {
        name: package.name.clone(),
        format: package.format().name().into(),
        revision: package.revision,
        arch: package.arch.name.into(),
        content_sha256: built.digest.clone(),
        files_sha256: Some(built.files_digest.clone()),
        holds_secrets: package.bundle.has_secrets(),
        outline_sha256: packer.outline(package)?,
    };
    Ok(Entry {
        file: package.file_name(),
        host: host.map(str::to_owned),
        package: Some(Box::new(facts)),
        version: package.version.clone(),
        ..Entry::default()
    })
}

/// What a package manager knows a package by.
#[derive(PartialEq, Eq, Hash)]
struct Release<'a> {
    name: &'a str,
    version: &'a str,
    revision: u64,
    arch: &'a str,
}

impl<'a> Release<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let facts = entry.package.as_ref()?;
        Some(Self {
            name: &facts.name,
            version: &entry.version,
            revision: facts.revision,
            arch: &facts.arch,
        })
    }
}

/// Says whether a package of an earlier run has the content of one that is staged.
fn is_current(folder: &Folder, old: &Entry, new: &Staged) -> bool {
    let (Some(before), Some(after)) = (&old.package, &new.entry.package) else {
        return false;
    };
    if before.files_sha256.is_some() {
        return before.content_sha256 == after.content_sha256;
    }
    // The release that wrote this entry took a digest of the files alone. The rest is in the package.
    if Some(&before.content_sha256) != after.files_sha256.as_ref() {
        return false;
    }
    if old.host.is_none() {
        return true;
    }
    let old_path = folder.path().join(&old.file);
    match (manifest_at(&old_path), manifest_at(&new.path(folder))) {
        (Some(old), Some(new)) => new.has_settings_of(&old),
        _ => true,
    }
}

/// Reads a package's manifest. A first-boot file has none.
fn manifest_at(path: &Path) -> Option<Manifest> {
    let unpacked = format::read::read(BufReader::new(workspace::open(path).ok()?)).ok()?;
    Manifest::of_package(&unpacked).ok()?
}

/// Names the packages whose content changed under the same version and revision, which no package
/// manager would upgrade to: either the shared ones or the hosts'.
pub fn changed_in_place(folder: &Folder, staged: &[Staged], are_shared: bool) -> Vec<String> {
    let before: HashMap<&str, &Entry> = folder
        .previous
        .iter()
        .map(|entry| (entry.file.as_str(), entry))
        .collect();
    let has_changed = |new: &&Staged| {
        let old = before.get(new.entry.file.as_str());
        old.is_some_and(|old| !is_current(folder, old, new))
    };
    let mut names: Vec<String> = staged
        .par_iter()
        .filter(|new| new.entry.host.is_none() == are_shared)
        .filter(has_changed)
        .filter_map(|new| Some(new.entry.package.as_ref()?.name.clone()))
        .collect();
    names.dedup();
    names
}

/// Moves the staged packages into place, and removes those that they outdate.
///
/// `is_in_scope` says whether this run answers for a host's earlier output, or with `None` for the shared packages.
/// With `keeps_other_formats`, a current package stays although its format was not built this time.
pub fn commit(
    folder: Folder,
    staged: &[Staged],
    is_in_scope: impl Fn(Option<&str>) -> bool,
    keeps_other_formats: bool,
) -> anyhow::Result<Outcome> {
    refuse_foreign_files(&folder, staged)?;
    let mut current = HashSet::new();
    if keeps_other_formats {
        current = current_files(&folder, staged);
    }
    let keep = |entry: &Entry| !is_in_scope(entry.host.as_deref()) || current.contains(&entry.file);
    folder.commit(staged, keep, |folder, entries| {
        stage_sums(folder, entries).map(Some)
    })
}

/// Names the files of earlier runs that are another format of a staged package.
fn current_files(folder: &Folder, staged: &[Staged]) -> HashSet<String> {
    let mut by_release: HashMap<Release, Vec<&Staged>> = HashMap::new();
    for new in staged {
        if let Some(release) = Release::of(&new.entry) {
            by_release.entry(release).or_default().push(new);
        }
    }
    let has_twin = |old: &&Entry| {
        let twins = Release::of(old).and_then(|release| by_release.get(&release));
        twins.is_some_and(|twins| twins.iter().any(|new| is_current(folder, old, new)))
    };
    let current = folder.previous.par_iter().filter(has_twin);
    current.map(|old| old.file.clone()).collect()
}

/// Fails if a staged package would replace a file that no earlier run wrote.
fn refuse_foreign_files(folder: &Folder, staged: &[Staged]) -> anyhow::Result<()> {
    // Without the manifest, the sums still show what an earlier run wrote.
    let sums = LazyCell::new(|| {
        let text = read_sums(&folder.path().join(SUMS)).unwrap_or_default();
        text.lines().map(str::to_owned).collect::<HashSet<_>>()
    });
    for path in folder.foreign_files(staged) {
        if !sum_line(&path).is_some_and(|line| sums.contains(&line)) {
            return Err(foreign(&path));
        }
    }
    Ok(())
}

fn read_sums(path: &Path) -> io::Result<String> {
    io::read_to_string(workspace::open(path)?)
}

fn sum_line(path: &Path) -> Option<String> {
    let (digest, _) = workspace::open(path).and_then(hash_stream).ok()?;
    Some(format!(
        "{}  {}",
        hex::encode(digest),
        path.file_name()?.display()
    ))
}

fn stage_sums(folder: &Folder, entries: &[&Entry]) -> anyhow::Result<Staged> {
    let entry = Entry {
        file: SUMS.into(),
        ..Entry::default()
    };
    let sums = folder.stage(entry, 0o644, |out: &mut dyn Write| {
        for entry in entries {
            writeln!(out, "{}  {}", entry.sha256, entry.file)?;
        }
        Ok(())
    })?;
    let path = folder.path().join(SUMS);
    if sums.displaces && folder.previous.is_empty() && !lists_only(&path, entries) {
        return Err(foreign(&path));
    }
    Ok(sums)
}

/// Says whether every line of a file of sums is for one of `entries`.
fn lists_only(path: &Path, entries: &[&Entry]) -> bool {
    let names: HashSet<&str> = entries.iter().map(|entry| entry.file.as_str()).collect();
    let is_ours = |line: &str| {
        line.split_once("  ")
            .is_some_and(|(_, name)| names.contains(name))
    };
    read_sums(path).is_ok_and(|text| text.lines().all(is_ours))
}
