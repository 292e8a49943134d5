//! Files as a git revision has them, read without touching the work tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, bail};

use super::content::Content;
use super::root::MOST_LINKS;
use super::workspace::{Disk, Walk, Workspace, is_hidden, normalize, too_large};
use crate::base::limits;

/// The mode that git records for a symbolic link.
const LINK_MODE: &str = "120000";

/// Linux's `PATH_MAX`.
const LONGEST_LINK: usize = 4096;

pub struct Revision {
    top: PathBuf,
    /// The current folder, relative to the top of the repository.
    prefix: PathBuf,
    files: BTreeMap<PathBuf, Object>,
    reader: Mutex<Reader>,
}

/// What a revision has at a path. It is asked for by its id, since git would search a whole folder
/// for each `REV:PATH`.
struct Object {
    id: String,
    is_link: bool,
}

/// A running `git cat-file --batch`.
struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

fn missing() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "it is not in that revision")
}

impl Reader {
    fn start() -> anyhow::Result<Self> {
        let mut child = Command::new("git")
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Self { child, output })
    }

    fn blob(&mut self, id: &str, limit: usize) -> io::Result<Vec<u8>> {
        let input = self.child.stdin.as_mut().ok_or_else(missing)?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let [_, kind, size] = Vec::from_iter(header.split_whitespace())[..] else {
            return Err(missing());
        };
        let size: u64 = size.parse().map_err(io::Error::other)?;
        // The whole answer is taken, with its final newline, so that the next one can be read.
        let mut body = (&mut self.output).take(size + 1);
        let mut bytes = Vec::new();
        (&mut body)
            .take(size.min(limit as u64))
            .read_to_end(&mut bytes)?;
        io::copy(&mut body, &mut io::sink())?;
        if kind != "blob" {
            Err(missing())
        } else if size > limit as u64 {
            Err(too_large(limit))
        } else {
            Ok(bytes)
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Waiting closes git's input, which ends it.
        self.child.wait().ok();
    }
}

/// Reads an entry of `git ls-tree`: `MODE TYPE ID`, a tab, and the path.
fn listed(entry: &[u8]) -> Option<(PathBuf, Object)> {
    let tab = entry.iter().position(|byte| *byte == b'\t')?;
    let mut words = str::from_utf8(&entry[..tab]).ok()?.split(' ');
    let object = Object {
        is_link: words.next()? == LINK_MODE,
        id: words.next_back()?.into(),
    };
    Some((OsStr::from_bytes(&entry[tab + 1..]).into(), object))
}

fn git(arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
    let output = Command::new("git")
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .context("cannot run git")?;
    if !output.status.success() {
        bail!(
            "git says: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(output.stdout)
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into()
}

impl Revision {
    pub fn open(revision: &str) -> anyhow::Result<Self> {
        let top = path_of(&git(&["rev-parse", "--show-toplevel"])?);
        let tree = git(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ])
        .with_context(|| format!("there is no git revision `{revision}`"))?;
        let tree = String::from_utf8_lossy(&tree).trim().to_owned();
        let listing = git(&["ls-tree", "-r", "-z", "--full-tree", &tree])?;
        Ok(Self {
            top,
            prefix: path_of(&git(&["rev-parse", "--show-prefix"])?),
            files: listing
                .split(|byte| *byte == 0)
                .filter_map(listed)
                .collect(),
            reader: Mutex::new(Reader::start()?),
        })
    }

    fn blob(&self, object: &Object, limit: usize) -> io::Result<Vec<u8>> {
        let reader = self.reader.lock();
        let mut reader = reader.map_err(|_| io::Error::other("git has failed"))?;
        reader.blob(&object.id, limit)
    }

    /// Finds the file at a path from the top, through the links within the revision.
    fn file_at(&self, mut path: PathBuf) -> io::Result<&Object> {
        for _ in 0..=MOST_LINKS {
            // Nothing lies below a file or a link, so at most one start of the path is either.
            let mut starts = path.ancestors();
            let found = starts.find_map(|start| self.files.get_key_value(start));
            let (start, object) = found.ok_or_else(missing)?;
            if !object.is_link {
                return if *start == path {
                    Ok(object)
                } else {
                    Err(missing())
                };
            }
            let target = self.blob(object, LONGEST_LINK)?;
            let folder = start.parent().unwrap_or(start);
            let rest = path.strip_prefix(start).map_err(io::Error::other)?;
            path = normalize(&folder.join(OsStr::from_bytes(&target)).join(rest));
        }
        Err(missing())
    }

    /// A path from the current folder to one that was given from the top, as git's own `REV:PATH` is.
    pub fn relative_to_top(&self, path: &Path) -> PathBuf {
        self.prefix
            .components()
            .map(|_| Path::new(".."))
            .collect::<PathBuf>()
            .join(path)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.under(path).next().is_some()
    }

    /// Lists the files below a folder, each relative to it.
    fn within(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let start = self.identity(folder);
        let files = self
            .under(folder)
            .filter_map(move |file| file.strip_prefix(&start).ok());
        files.filter(|file| !file.as_os_str().is_empty())
    }

    fn under(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let start = self.identity(path);
        self.files
            .range(start.clone()..)
            .map(|(file, _)| file)
            .take_while(move |file| file.starts_with(&start))
    }
}

impl Workspace for Revision {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let name = self.identity(path);
        if name.is_absolute() || name.starts_with("..") {
            // What lies outside the repository has no history.
            return Disk.read(path, limit);
        }
        self.blob(self.file_at(name)?, limit)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.under(path)
            .next()
            .is_some_and(|first| *first != self.identity(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let visible = self
            .within(folder)
            .filter(|file| !file.iter().any(is_hidden));
        Ok(visible.map(|file| folder.join(file)).collect())
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.top)
            .map_or_else(|_| normalize(&self.prefix.join(path)), normalize)
    }

    fn is_on_disk(&self) -> bool {
        false
    }

    fn is_file(&self, path: &Path) -> bool {
        self.files.contains_key(&self.identity(path))
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = self.within(folder).filter_map(|file| file.iter().next());
        let names: BTreeSet<&OsStr> = names.collect();
        Ok(names.into_iter().map(|name| folder.join(name)).collect())
    }

    fn walk(&self, folder: &Path) -> Walk<'_> {
        let files: Vec<PathBuf> = self.within(folder).map(|file| folder.join(file)).collect();
        Box::new(files.into_iter().map(Ok))
    }

    /// The links within a revision are followed as it is read.
    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn mode(&self, _: &Path) -> Option<u32> {
        None
    }

    fn content(&self, path: &Path) -> io::Result<Arc<Content>> {
        Content::read(self.read(path, limits::COPIED_FILE_BYTES)?.as_slice())
    }
}
