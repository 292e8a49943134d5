//! The local files that profiles name: on disk, or in a git revision.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use walkdir::WalkDir;

use super::content::Content;
use crate::base::limits;

pub trait Workspace: Sync {
    /// Refuses a file of more than `limit` bytes.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;
    fn is_folder(&self, path: &Path) -> bool;
    /// The files in a folder and its subfolders, sorted, without hidden ones.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
    /// The same for every path that leads to one file.
    fn identity(&self, path: &Path) -> PathBuf;
    /// Says whether its files can be opened by their paths.
    fn is_on_disk(&self) -> bool;
    /// Counts a file that may not be looked at, so that reading it fails with the cause.
    fn is_file(&self, path: &Path) -> bool;
    /// Lists what lies directly in a folder, sorted.
    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
    /// Lists the files and links below a folder, hidden ones too, sorted, and without following links.
    fn walk(&self, folder: &Path) -> Walk<'_>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// Gives a file's permissions, where they are kept.
    fn mode(&self, path: &Path) -> Option<u32>;
    /// Reads a file of any size. Of a large one it keeps only the digest.
    fn content(&self, path: &Path) -> io::Result<Arc<Content>>;
}

pub type Walk<'a> = Box<dyn Iterator<Item = io::Result<PathBuf>> + 'a>;

pub struct Disk;

impl Workspace for Disk {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        read_limited(open(path)?, limit)
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        let walk = WalkDir::new(folder)
            .follow_links(true)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        for entry in walk.filter_entry(|entry| !is_hidden(entry.file_name())) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) if error.loop_ancestor().is_some() => {}
                // A dangling link is listed, so that it is reported if it is needed.
                Err(error) if error.path().is_some_and(Path::is_symlink) => {
                    files.extend(error.path().map(Path::to_owned))
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(files)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| normalize(path))
    }

    fn is_on_disk(&self) -> bool {
        true
    }

    fn is_file(&self, path: &Path) -> bool {
        match fs::metadata(path) {
            Ok(found) => found.is_file(),
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(folder)? {
            paths.push(entry?.path());
        }
        paths.sort();
        Ok(paths)
    }

    fn walk(&self, folder: &Path) -> Walk<'_> {
        let entries = WalkDir::new(folder)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        Box::new(entries.filter_map(|entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(Ok(entry.into_path())),
            Err(error) => Some(Err(error.into())),
        }))
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn mode(&self, path: &Path) -> Option<u32> {
        Some(fs::metadata(path).ok()?.permissions().mode() & 0o7777)
    }

    fn content(&self, path: &Path) -> io::Result<Arc<Content>> {
        Content::read(open(path)?)
    }
}

/// Opens a file for reading. A pipe will do, as from `<(…)`, but only if something writes to it.
pub fn open(path: &Path) -> io::Result<File> {
    let kind = fs::metadata(path)?.file_type();
    if kind.is_socket() {
        return Err(io::Error::other("it is not a plain file, but a socket"));
    }
    if kind.is_fifo() {
        open_pipe(path)
    } else {
        File::open(path)
    }
}

/// Opening a named pipe waits for a writer, perhaps for ever, so a thread does it that can be left behind.
fn open_pipe(path: &Path) -> io::Result<File> {
    /// Each of many hosts may name the pipe, and one wait is enough.
    static GIVEN_UP: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut given_up = GIVEN_UP.lock().unwrap_or_else(PoisonError::into_inner);
    if !given_up.contains(path) {
        let (sender, receiver) = mpsc::channel();
        let own_path = path.to_owned();
        thread::Builder::new().spawn(move || sender.send(File::open(own_path)))?;
        if let Ok(opened) = receiver.recv_timeout(limits::PIPE_WAIT) {
            return opened;
        }
        given_up.insert(path.to_owned());
    }
    Err(io::Error::other(
        "it is not a plain file, but a pipe that nothing writes to",
    ))
}

pub fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn read_limited(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        Err(too_large(limit))
    } else {
        Ok(bytes)
    }
}

pub fn too_large(limit: usize) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!(
            "it is larger than the limit of {}",
            limits::mebibytes(limit)
        ),
    )
}

/// Spells a path as simply as it can be spelt. `..` after a linked folder leads elsewhere than it seems to, and stays.
pub fn tidy(workspace: &dyn Workspace, path: &Path) -> PathBuf {
    let normal = normalize(path);
    if normal == path || workspace.identity(&normal) == workspace.identity(path) {
        normal
    } else {
        path.to_owned()
    }
}

/// Without `.`, and without each `..` that has a name before it.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}
