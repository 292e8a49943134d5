//! A gzipped tar archive owned by root, with shared content compressed only once.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use md5::{Digest, Md5};
use rayon::prelude::*;
use tar::{EntryType, Header};

use super::gzip::{Joiner, Piece, Stream};
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::special::Form;

const BLOCK: u64 = 512;
/// Two of these end an archive.
const EMPTY_BLOCK: [u8; BLOCK as usize] = [0; BLOCK as usize];
/// Below this, a piece of its own saves nothing.
const WORTH_REUSING: u64 = 256;

struct Reusable {
    piece: Piece,
    md5: [u8; 16],
}

impl Reusable {
    fn of(content: &Content) -> io::Result<Self> {
        let compress = || match content.in_memory() {
            Some(bytes) => Piece::of(bytes),
            None => Piece::of_stream(content.open()?),
        };
        let (piece, md5) = rayon::join(compress, || md5_of(content));
        Ok(Self {
            piece: piece?,
            md5: md5?,
        })
    }
}

/// Shared content in its compressed form, by its SHA-256.
#[derive(Default)]
pub struct Precompressed(HashMap<[u8; 32], Reusable>);

fn is_reused(content: &Content) -> bool {
    content.is_shared && (content.size() >= WORTH_REUSING || content.in_memory().is_none())
}

impl Precompressed {
    pub fn add(&mut self, contents: impl IntoIterator<Item = Arc<Content>>) -> io::Result<()> {
        let distinct: HashMap<_, _> = contents
            .into_iter()
            .filter(|content| is_reused(content))
            .map(|content| (*content.sha256(), content))
            .collect();
        let (small, large): (Vec<_>, Vec<_>) = distinct
            .into_values()
            .partition(|content| content.in_memory().is_some());
        let reusable = small
            .par_iter()
            .map(|content| Ok((*content.sha256(), Reusable::of(content)?)))
            .collect::<io::Result<HashMap<_, _>>>()?;
        self.0.extend(reusable);
        // Binaries are parallel within themselves; one at a time keeps memory bounded.
        for content in large {
            self.0.insert(*content.sha256(), Reusable::of(&content)?);
        }
        Ok(())
    }

    fn get(&self, content: &Content) -> Option<&Reusable> {
        // Asking first saves hashing every host's own files.
        if !is_reused(content) {
            return None;
        }
        self.0.get(content.sha256())
    }

    /// Adds content to a stream, in its compressed form if that is at hand.
    pub fn append<'a>(&'a self, content: &Content, joiner: &mut Joiner<'a>) -> io::Result<()> {
        match self.get(content) {
            Some(reusable) => joiner.reuse(&reusable.piece)?,
            None => joiner.append(&content.read_all()?),
        }
        Ok(())
    }

    pub fn md5(&self, content: &Content) -> io::Result<[u8; 16]> {
        match self.get(content) {
            Some(reusable) => Ok(reusable.md5),
            None => md5_of(content),
        }
    }
}

fn md5_of(content: &Content) -> io::Result<[u8; 16]> {
    if let Some(bytes) = content.in_memory() {
        return Ok(Md5::digest(bytes).into());
    }
    let mut reader = content.open()?;
    let mut hasher = Md5::new();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().into()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// An archive that is being put together.
pub struct Archive<'a> {
    joiner: Joiner<'a>,
    /// What all its headers have in common.
    blank: Header,
    precompressed: &'a Precompressed,
}

impl<'a> Archive<'a> {
    pub fn new(time: u32, precompressed: &'a Precompressed) -> Self {
        const ROOT: &[u8] = b"root";
        let mut blank = Header::new_gnu();
        blank.set_mtime(time.into());
        blank.set_uid(0);
        blank.set_gid(0);
        if let Some(fields) = blank.as_gnu_mut() {
            fields.uname[..ROOT.len()].copy_from_slice(ROOT);
            fields.gname[..ROOT.len()].copy_from_slice(ROOT);
        }
        Self {
            joiner: Joiner::default(),
            blank,
            precompressed,
        }
    }

    pub fn folder(&mut self, name: &str) -> io::Result<()> {
        self.header(name, EntryType::Directory, 0o755, 0)
    }

    pub fn special(&mut self, name: &str, form: &Form) -> io::Result<()> {
        match form {
            Form::Folder { mode } => {
                let name = format!("{}/", name.trim_end_matches('/'));
                self.header(&name, EntryType::Directory, *mode, 0)
            }
            Form::Link { target } => {
                let mut header = self.blank.clone();
                let field = &mut header.as_old_mut().linkname;
                self.fill(field, target, EntryType::GNULongLink)?;
                self.complete(header, name, EntryType::Symlink, 0o777, 0)
            }
        }
    }

    pub fn file(&mut self, name: &str, mode: u32, content: &Content) -> io::Result<()> {
        self.header(name, EntryType::Regular, mode, content.size())?;
        self.precompressed.append(content, &mut self.joiner)?;
        self.pad(content.size());
        Ok(())
    }

    fn header(&mut self, name: &str, kind: EntryType, mode: u32, size: u64) -> io::Result<()> {
        self.complete(self.blank.clone(), name, kind, mode, size)
    }

    /// Puts a name in a header's field. One that is too long gets an entry of this kind beforehand.
    /// It is written as it stands: dpkg wants the leading `./` that the tar crate would drop.
    fn fill(&mut self, field: &mut [u8], name: &str, if_long: EntryType) -> io::Result<()> {
        let kept = name.len().min(field.len());
        field[..kept].copy_from_slice(&name.as_bytes()[..kept]);
        if kept < name.len() {
            let length = name.len() as u64 + 1;
            self.header("././@LongLink", if_long, 0o644, length)?;
            self.joiner.append(name.as_bytes());
            self.joiner.append(&[0]);
            self.pad(length);
        }
        Ok(())
    }

    fn complete(
        &mut self,
        mut header: Header,
        name: &str,
        kind: EntryType,
        mode: u32,
        size: u64,
    ) -> io::Result<()> {
        self.fill(&mut header.as_old_mut().name, name, EntryType::GNULongName)?;
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_cksum();
        self.joiner.append(header.as_bytes());
        Ok(())
    }

    /// Fills the last block of an entry that has this size.
    fn pad(&mut self, size: u64) {
        let missing = size.next_multiple_of(BLOCK) - size;
        self.joiner.append(&EMPTY_BLOCK[..missing as usize]);
    }

    pub fn finish(mut self) -> io::Result<Stream<'a>> {
        self.joiner.append(&EMPTY_BLOCK);
        self.joiner.append(&EMPTY_BLOCK);
        self.joiner.finish()
    }
}

/// Archives a bundle under relative names. With no entry for a folder that only leads to a file,
/// unpacking over `/` leaves such folders' modes and links as they are.
pub fn of_files<'a>(
    bundle: &Bundle,
    time: u32,
    precompressed: &'a Precompressed,
) -> io::Result<Stream<'a>> {
    let mut archive = Archive::new(time, precompressed);
    for (path, special) in &bundle.specials {
        archive.special(path.trim_start_matches('/'), &special.form)?;
    }
    for (path, file) in &bundle.files {
        archive.file(path.trim_start_matches('/'), file.mode, &file.content)?;
    }
    archive.finish()
}
