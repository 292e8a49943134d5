//! An output folder under one run's lock: files are staged whole, then moved into place together.
//!
//! While files move, the ledger is away and a journal lists both the old and the new ones. A run
//! that is killed then leaves no ledger that lies, and the next run still knows what is nodepack's.

pub(super) mod special;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, anyhow, bail};
use walkdir::WalkDir;

use super::history::{History, Release};
use super::ledger::{self, Entry, Ledger};
use super::spool::Spool;
use crate::base::digest::{Hashing, hash_stream};
use crate::tree::special::Form;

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
            .with_context(|| format!("cannot write {}", target.display()))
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
        bail!("a folder or a symbolic link is in its place")
    }

    fn in_staging(&self, name: &str) -> PathBuf {
        self.path.join(STAGING).join(name)
    }

    fn path_of(&self, entry: &Entry) -> PathBuf {
        self.path.join(&entry.file)
    }

    /// Whether pruning leaves nothing of a folder, so that a file can take its name.
    fn is_own_folder(&self, folder: &Path) -> bool {
        let is_own = |found: walkdir::DirEntry| {
            let (path, mut previous) = (found.path(), self.previous.iter());
            if found.file_type().is_dir() {
                previous.any(|entry| self.path_of(entry).starts_with(path))
            } else {
                previous.any(|entry| self.path_of(entry) == path && has_content(path, entry))
            }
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

    /// Moves `staged` into place. Of the previous files, those that `keep` refuses are deleted.
    /// `companion` may stage a second index, which comes and goes with the ledger.
    pub fn commit(
        self,
        staged: &[Staged],
        keep: impl Fn(&Entry) -> bool,
        companion: impl FnOnce(&Self, &[&Entry]) -> anyhow::Result<Option<Staged>>,
    ) -> anyhow::Result<Outcome> {
        self.refuse_links(staged)?;
        let mut entries: Vec<&Entry> = staged.iter().map(|staged| &staged.entry).collect();
        let fresh: HashMap<&str, &Entry> = entries
            .iter()
            .map(|entry| (entry.file.as_str(), *entry))
            .collect();
        let mut obsolete = Vec::new();
        for entry in &self.previous {
            if let Some(successor) = fresh.get(entry.file.as_str()) {
                // A rename puts no folder in the place of anything else, nor the other way round.
                if special::is_folder(entry) != special::is_folder(successor) {
                    obsolete.push(entry);
                }
                continue;
            }
            if !keep(entry) {
                obsolete.push(entry);
            } else if has_size(&self.path_of(entry), entry) {
                entries.push(entry);
            }
        }
        entries.sort_by_key(|entry| &entry.file);

        // Everything that takes space is written before anything is touched.
        let mut indexes: Vec<Staged> = companion(&self, &entries)?.into_iter().collect();
        let earlier = self.history.beyond(&entries);
        indexes.push(self.stage_ledger(self.ledger_name, entries, earlier)?);
        let moving: Vec<&Staged> = staged
            .iter()
            .filter(|staged| staged.temporary.is_some())
            .collect();
        let mut outcome = Outcome {
            written: moving.len(),
            unchanged: staged.len() - moving.len(),
            ..Outcome::default()
        };

        let changes_files = !moving.is_empty() || !obsolete.is_empty();
        if changes_files {
            self.replace_indexes_with_journal(&indexes, &moving)?;
        }
        // Backwards, so that a folder is empty by its turn.
        obsolete.sort_by_key(|entry| Reverse(&entry.file));
        let is_wanted_folder =
            |name: &str| fresh.get(name).is_some_and(|it| special::is_folder(it));
        for entry in obsolete {
            self.prune(entry, is_wanted_folder, &mut outcome)?;
        }
        for staged in moving {
            self.place(staged)?;
        }
        for index in &indexes {
            if changes_files && index.temporary.is_none() {
                // An index that has not changed comes back with its old time.
                fs::rename(
                    self.in_staging(&index.entry.file),
                    self.path_of(&index.entry),
                )?;
            } else {
                self.place(index)?;
            }
        }
        ignore_missing(fs::remove_file(self.path.join(JOURNAL)))?;
        Ok(outcome)
    }

    fn stage_ledger(
        &self,
        name: &str,
        entries: Vec<&Entry>,
        earlier: Vec<&Release>,
    ) -> anyhow::Result<Staged> {
        let entry = Entry {
            file: name.into(),
            ..Entry::default()
        };
        self.stage(entry, 0o644, |out| ledger::write(entries, earlier, out))
    }

    /// Writes the journal, and then moves the indexes, which are about to be untrue, into the staging folder.
    fn replace_indexes_with_journal(
        &self,
        indexes: &[Staged],
        moving: &[&Staged],
    ) -> anyhow::Result<()> {
        let new_entries = moving.iter().map(|staged| &staged.entry);
        let journal = self.previous.iter().chain(new_entries).collect();
        // A run that is killed may have pruned a revision before it has placed the next.
        let earlier = self.history.releases().collect();
        self.place(&self.stage_ledger(JOURNAL, journal, earlier)?)?;
        for index in indexes.iter().rev() {
            let aside = self.in_staging(&index.entry.file);
            ignore_missing(fs::rename(self.path_of(&index.entry), aside))?;
        }
        Ok(())
    }

    fn refuse_links(&self, staged: &[Staged]) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        for folder in staged
            .iter()
            .flat_map(|staged| folders_above(&staged.entry.file))
        {
            if seen.insert(folder)
                && !self.own_links.contains(folder)
                && self.path.join(folder).is_symlink()
            {
                bail!(
                    "{} is a symbolic link, and nodepack writes through none",
                    self.path.join(folder).display()
                );
            }
        }
        Ok(())
    }

    fn place(&self, staged: &Staged) -> anyhow::Result<()> {
        let Some(temporary) = &staged.temporary else {
            return Ok(());
        };
        let target = self.path_of(&staged.entry);
        if let Some(form @ Form::Folder { .. }) = &staged.entry.special {
            if target.is_symlink() {
                return Err(foreign(&target));
            }
            return special::make(&target, form)
                .with_context(|| format!("cannot write {}", target.display()));
        }
        // Most files go into a folder that is there, so it is made only when the move fails.
        if fs::rename(temporary, &target).is_ok() {
            return Ok(());
        }
        fs::create_dir_all(target.parent().unwrap_or(&self.path))
            .and_then(|()| fs::rename(temporary, &target))
            .with_context(|| format!("cannot write {}", target.display()))
    }

    /// Deletes an obsolete file and the folders that this empties, unless the file was edited.
    fn prune(
        &self,
        entry: &Entry,
        is_wanted_folder: impl Fn(&str) -> bool,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let path = self.path_of(entry);
        if self.is_below_a_link(&entry.file) || !has_content(&path, entry) {
            if path.symlink_metadata().is_ok() {
                outcome.spared.push(path.display().to_string());
            }
            return Ok(());
        }
        if !special::is_folder(entry) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        } else if fs::remove_dir(&path).is_err() {
            return Ok(());
        }
        outcome.pruned += 1;
        for folder in folders_above(&entry.file).rev() {
            // Only an empty folder can be removed.
            if is_wanted_folder(folder) || fs::remove_dir(self.path.join(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        fs::remove_dir_all(self.path.join(STAGING)).ok();
    }
}
