//! Writes credentials to their folders so that the next run can finish or remove what a killed one left.
//!
//! A certificate and its key are two files, which no call puts in place together. So all files are
//! first written to a private folder within their own, whose name then changes to say that they are
//! complete.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indexmap::IndexMap;

use super::certificate::Certificate;
use crate::base::atomic::{NewFile, folder_of};
use crate::base::secret;

/// The private folder, while its files may be incomplete.
const UNFINISHED: &str = ".nodepack-pki-unfinished";
/// Release 0.1.0 wrote each file under this prefix and six random characters.
const OLD_PREFIX: &str = ".nodepack-";
const OLD_NAME_LENGTH: usize = OLD_PREFIX.len() + 6;
/// No credential that it wrote is larger.
const OLD_FILE_BYTES: u64 = 64 << 10;

/// What becomes of a file that is there already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Keep,
    Replace,
}

impl Existing {
    /// Names the private folder once its files are complete.
    fn finished_folder(self) -> &'static str {
        match self {
            Self::Keep => ".nodepack-pki-to-add",
            Self::Replace => ".nodepack-pki-to-replace",
        }
    }
}

/// Writes the files, unless one exists and is to be kept.
pub fn write(files: &[NewFile], existing: Existing) -> anyhow::Result<()> {
    let mut by_folder: IndexMap<&Path, Vec<&NewFile>> = IndexMap::new();
    for file in files {
        refuse_taken(&file.path, existing)?;
        by_folder
            .entry(folder_of(&file.path))
            .or_default()
            .push(file);
    }
    for (folder, files) in by_folder {
        write_folder(folder, &files, existing)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    Ok(())
}

fn refuse_taken(path: &Path, existing: Existing) -> anyhow::Result<()> {
    let Ok(found) = path.symlink_metadata() else {
        return Ok(());
    };
    let path = path.display();
    ensure!(
        !found.is_dir(),
        "{path} is a folder, and nothing was written"
    );
    ensure!(
        existing == Existing::Replace,
        "{path} already exists, and nothing was written; --force replaces it"
    );
    Ok(())
}

fn write_folder(folder: &Path, files: &[&NewFile], existing: Existing) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    let handle = lock(folder)?;
    // Another run may have come first.
    settle(folder)?;
    for file in files {
        refuse_taken(&file.path, existing)?;
    }
    let unfinished = folder.join(UNFINISHED);
    let prepared = prepare(&unfinished, files)
        .and_then(|()| fs::rename(&unfinished, folder.join(existing.finished_folder())))
        .and_then(|()| handle.sync_all());
    // After a failure, this removes the keys that were written so far.
    let settled = settle(folder);
    prepared?;
    settled?;
    Ok(handle.sync_all()?)
}

fn prepare(private: &Path, files: &[&NewFile]) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(private)?;
    for file in files {
        let mut written =
            File::create_new(private.join(file.path.file_name().unwrap_or_default()))?;
        written.set_permissions(fs::Permissions::from_mode(file.mode))?;
        written.write_all(file.text.as_bytes())?;
    }
    // When all are written first, the disk takes them in one go.
    for path in entries(private)? {
        File::open(path)?.sync_all()?;
    }
    File::open(private)?.sync_all()
}

/// Clears up after a killed run, and lists the files that it had finished and that are now in place.
pub fn recover(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let recover = || {
        let is_left = |path: &PathBuf| name_of(path).starts_with(OLD_PREFIX);
        // A folder that cannot be listed is reported by what reads or writes there.
        let left: Vec<PathBuf> = entries(folder)
            .into_iter()
            .flatten()
            .filter(is_left)
            .collect();
        if left.is_empty() {
            return Ok(Vec::new());
        }
        let _lock = lock(folder)?;
        for path in left.iter().filter(|path| is_old_leftover(path)) {
            fs::remove_file(path)?;
        }
        settle(folder)
    };
    recover().with_context(|| {
        format!(
            "cannot clear up after an interrupted run in {}",
            folder.display()
        )
    })
}

/// Waits for other runs, whose private folder is no leftover. The lock ends with the handle.
fn lock(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

/// Removes unfinished files, puts finished ones in place, and lists the latter.
fn settle(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if is_folder(&folder.join(UNFINISHED)) {
        fs::remove_dir_all(folder.join(UNFINISHED))?;
    }
    let mut placed = Vec::new();
    for existing in [Existing::Keep, Existing::Replace] {
        let finished = folder.join(existing.finished_folder());
        if !is_folder(&finished) {
            continue;
        }
        for file in entries(&finished)? {
            let place = folder.join(file.file_name().unwrap_or_default());
            if existing == Existing::Replace || place.symlink_metadata().is_err() {
                fs::rename(&file, &place)?;
                placed.push(place);
            }
        }
        fs::remove_dir_all(&finished)?;
    }
    Ok(placed)
}

fn is_old_leftover(path: &Path) -> bool {
    let is_small_file = |found: fs::Metadata| found.is_file() && found.len() <= OLD_FILE_BYTES;
    let is_credential = |text: String| {
        secret::is_credential(&text)
            || text.contains("token-secret:")
            || !Certificate::all_in(&text).is_empty()
    };
    name_of(path).len() == OLD_NAME_LENGTH
        && path.symlink_metadata().is_ok_and(is_small_file)
        && fs::read_to_string(path).is_ok_and(is_credential)
}

/// A link to a folder is none.
fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}
