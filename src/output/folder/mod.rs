//! An output folder under one run's lock: files are staged whole, then moved into place together.
//!
//! While files move, the ledger is away and a journal lists both the old and the new ones. A run
//! that is killed then leaves no ledger that lies, and the next run still knows what is nodepack's.

mod commit;
pub(super) mod special;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, anyhow, bail};
use walkdir::WalkDir;

use super::history::{History, Release};
use super::ledger::{self, Entry, Ledger};
use super::spool::Spool;
use crate::base::digest::{Hashing, hash_stream};

const STAGING: &str = ".nodepack-staging";
const JOURNAL: &str = ".nodepack-journal";

/// An output folder that this run has locked.
pub struct Folder {
    path: PathBuf,
    ledger_name: &'static str,
    /// What earlier runs wrote and is still there.
    pub previous: Vec<Entry>,
    /// What its ledger remembers beside the files.
    pub earlier: Vec<Release>,
    /// The releases that the next ledger must not forget.
    pub history: History,
    /// The links among those. Each is replaced or pruned before anything is written below it.
    own_links: HashSet<String>,
    /// The positions in `previous`, by the paths of their files.
    by_path: OnceLock<BTreeMap<PathBuf, usize>>,
    staged_count: AtomicUsize,
    _lock: File,
}

/// A file that is ready to move into place.
pub struct Staged {
    pub entry: Entry,
    /// Absent if the file in place is already right.
    temporary: Option<PathBuf>,
    /// Whether another file stands in its place.
    pub displaces: bool,
}

impl Staged {
    /// Gives the path at which its content can be read until the commit.
    pub fn path(&self, folder: &Folder) -> PathBuf {
        let in_place = || folder.path.join(&self.entry.file);
        self.temporary.clone().unwrap_or_else(in_place)
    }
}

/// What a commit did, in numbers of files.
#[derive(Default)]
pub struct Outcome {
    pub written: usize,
    pub unchanged: usize,
    pub pruned: usize,
    /// Obsolete files that were left, because they were edited after nodepack wrote them.
    pub spared: Vec<String>,
}

/// Whether a plain file of the entry's size, or else its folder or link, is at `path`.
fn has_size(path: &Path, entry: &Entry) -> bool {
    if let Some(form) = &entry.special {
        return special::is_at(path, form);
    }
    fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && found.len() == entry.size)
}

/// Whether the file at `path` is the one that the entry describes.
fn has_content(path: &Path, entry: &Entry) -> bool {
    if let Some(form) = &entry.special {
        return special::is_at(path, form);
    }
    has_size(path, entry)
        && File::open(path)
            .and_then(hash_stream)
            .is_ok_and(|(digest, _)| hex::encode(digest) == entry.sha256)
}

/// The folders that lead to a relative path, outermost first.
fn folders_above(file: &str) -> impl DoubleEndedIterator<Item = &str> {
    file.match_indices('/').map(|(end, _)| &file[..end])
}

/// Makes the error for a file that is in the way and is not nodepack's to replace.
pub fn foreign(path: &Path) -> anyhow::Error {
    anyhow!(
        "{} exists and nodepack did not write it; move it away, or choose another folder",
        path.display()
    )
}

/// Fails if something else than a folder is where the output belongs.
pub fn refuse_file(path: &Path) -> anyhow::Result<()> {
    if path.exists() && !path.is_dir() {
        bail!(
            "cannot use {} for output: it is not a folder",
            path.display()
        );
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Finds what earlier runs wrote: in the ledger, or in the journal if the last run was killed.
fn previous_ledger(folder: &Path, ledger_name: &str) -> anyhow::Result<Ledger> {
    let Some(mut journal) = ledger::read(&folder.join(JOURNAL))? else {
        return Ok(ledger::read(&folder.join(ledger_name))?.unwrap_or_default());
    };
    // It lists a file's old and new content, and at most one of them is there.
    let mut seen = HashSet::new();
    journal.files.retain(|entry| {
        has_content(&folder.join(&entry.file), entry) && seen.insert(entry.file.clone())
    });
    Ok(journal)
}

impl Folder {
    /// Creates and locks the folder. If another run has it, this calls `waiting` and waits.
    pub fn open(
        path: &Path,
        ledger_name: &'static str,
        waiting: impl FnOnce(),
    ) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use {} for output", path.display());
        refuse_file(path)?;
        let lock = fs::create_dir_all(path)
            .and_then(|()| File::open(path))
            .with_context(unusable)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            waiting();
            lock.lock().with_context(unusable)?;
        }
        let previous = previous_ledger(path, ledger_name)?;
        let own_links = special::links_in_place(path, &previous.files);
        let staging = path.join(STAGING);
        ignore_missing(fs::remove_dir_all(&staging))
            .and_then(|()| fs::create_dir(&staging))
            .with_context(unusable)?;
        Ok(Self {
            path: path.to_owned(),
            ledger_name,
            previous: previous.files,
            earlier: previous.earlier,
            history: History::default(),
            own_links,
            by_path: OnceLock::new(),
            staged_count: AtomicUsize::new(0),
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file aside, unless the one in place is already right. The size and digest of
    /// `entry` are filled in from what `write` gives.
    pub fn stage(
        &self,
        entry: Entry,
        mode: u32,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<Staged> {
        let target = self.path.join(&entry.file);
        self.stage_for(&target, entry, mode, write)
            .with_context(|| cannot_write(&target))
    }

    /// Stages the file in place, if it has this mode and the entry's size and digest.
    pub fn keep(&self, entry: Entry, mode: u32) -> anyhow::Result<Option<Staged>> {
        let target = self.path_of(&entry);
        let mode_in_place = self
            .mode_in_place(&target, &entry.file)
            .with_context(|| format!("cannot write {}", target.display()))?;
        let is_right = mode_in_place == Some(mode) && has_content(&target, &entry);
        Ok(is_right.then_some(Staged {
            entry,
            temporary: None,
            displaces: false,
        }))
    }

    fn stage_for(
        &self,
        target: &Path,
        mut entry: Entry,
        mode: u32,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<Staged> {
        let number = self.staged_count.fetch_add(1, Ordering::Relaxed);
        let mut spool = Spool::new(self.in_staging(&number.to_string()), mode);
        let mut hashing = Hashing::new(&mut spool);
        write(&mut hashing)?;
        let (digest, size) = hashing.finish();
        entry.size = size;
        entry.sha256 = hex::encode(digest);

        let mode_in_place = self.mode_in_place(target, &entry.file)?;
        let is_same = mode_in_place.is_some() && has_content(target, &entry);
        let temporary = if is_same && mode_in_place == Some(mode) {
            spool.discard()?;
            None
        } else {
            Some(spool.keep()?)
        };
        Ok(Staged {
            entry,
            temporary,
            displaces: mode_in_place.is_some() && !is_same,
        })
    }

    /// Gives the mode of the plain file at `target`, and fails if something else will stay in its way.
    fn mode_in_place(&self, target: &Path, file: &str) -> anyhow::Result<Option<u32>> {
        let Ok(found) = fs::symlink_metadata(target) else {
            return Ok(None);
        };
        let mut on_the_way = folders_above(file).chain([file]);
        if on_the_way.any(|path| self.own_links.contains(path)) {
            return Ok(None);
        }
        if found.is_file() {
            return Ok(Some(found.permissions().mode() & 0o7777));
        }
        let will_be_pruned = found.is_dir() && self.is_own_folder(target);
        // `commit` has a better message for a link.
        if will_be_pruned || self.is_below_a_link(file) {
            return Ok(None);
        }
        bail!("what is in its place is not a plain file, but a folder, a symbolic link or the like")
    }

    fn in_staging(&self, name: &str) -> PathBuf {
        self.path.join(STAGING).join(name)
    }

    fn path_of(&self, entry: &Entry) -> PathBuf {
        self.path.join(&entry.file)
    }

    /// Whether pruning leaves nothing of a folder, so that a file can take its name.
    fn is_own_folder(&self, folder: &Path) -> bool {
        let by_path = self.by_path.get_or_init(|| {
            let paths = self.previous.iter().map(|entry| self.path_of(entry));
            paths.zip(0..).collect()
        });
        let is_own = |found: walkdir::DirEntry| {
            let path = found.path();
            if !found.file_type().is_dir() {
                let position = by_path.get(path);
                return position.is_some_and(|at| has_content(path, &self.previous[*at]));
            }
            // Paths sort by their components, so what lies below a folder comes right after it.
            let next = by_path.range(path.to_owned()..).next();
            next.is_some_and(|(next, _)| next.starts_with(path))
        };
        WalkDir::new(folder)
            .into_iter()
            .all(|found| found.is_ok_and(is_own))
    }

    /// Lists the files that `staged` would overwrite, although no earlier run is known to have written them.
    pub fn foreign_files(&self, staged: &[Staged]) -> Vec<PathBuf> {
        let own: HashSet<&String> = self.previous.iter().map(|entry| &entry.file).collect();
        staged
            .iter()
            .filter(|staged| staged.displaces && !own.contains(&staged.entry.file))
            .map(|staged| self.path_of(&staged.entry))
            .collect()
    }

    fn is_below_a_link(&self, file: &str) -> bool {
        folders_above(file).any(|folder| self.path.join(folder).is_symlink())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        fs::remove_dir_all(self.path.join(STAGING)).ok();
    }
}
