//! One ordinary gzip stream, joined from pieces that were deflated apart.
//!
//! A piece ends on a byte boundary and refers to nothing before it, so it can be reused in any
//! stream. Several gzip members would do the same, but not every reader goes on after the first.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};

use std::os::unix::fs::FileExt;
use std::rc::Rc;

use crc32fast::Hasher as Crc;
use flate2::{Compress, Compression, FlushCompress};
use rayon::prelude::*;

use crate::base::recent::Recent;

/// No name and no time; made on Unix.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];
/// A checksum and a length.
const TRAILER_SIZE: usize = 8;
/// Fixed, so that the bytes do not depend on the number of threads.
const CHUNK: usize = 1 << 20;
const CHUNKS_AT_ONCE: usize = 16;
/// A binary is large and compressed on every build, so it gets a quicker level.
const BINARY_LEVEL: u32 = 2;

/// Deflated bytes that can stand anywhere in a stream.
pub struct Piece {
    store: Store,
    crc: Crc,
}

enum Store {
    Memory(Vec<u8>),
    Disk { file: File, size: u64 },
}

fn deflate(compressor: &mut Compress, mut bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    loop {
        out.reserve(bytes.len() + bytes.len() / 8 + 128);
        let before = compressor.total_in();
        compressor.compress_vec(bytes, &mut out, FlushCompress::Sync)?;
        bytes = &bytes[(compressor.total_in() - before) as usize..];
        if bytes.is_empty() && out.len() < out.capacity() {
            return Ok(out);
        }
    }
}

fn crc_of(bytes: &[u8]) -> Crc {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc
}

impl Piece {
    pub fn of(bytes: &[u8]) -> io::Result<Self> {
        Self::with(&mut Compress::new(Compression::default(), false), bytes)
    }

    /// Deflates the few kilobytes that are one host's own, for which a thorough level would take
    /// a fifth of a build's time to save a twentieth of a package.
    fn quickly(bytes: &[u8]) -> io::Result<Self> {
        thread_local! {
            // Setting a compressor up costs more than compressing a host's files.
            static COMPRESSOR: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), false));
        }
        COMPRESSOR.with_borrow_mut(|compressor| {
            compressor.reset();
            Self::with(compressor, bytes)
        })
    }

    fn with(compressor: &mut Compress, bytes: &[u8]) -> io::Result<Self> {
        Ok(Self {
            store: Store::Memory(deflate(compressor, bytes)?),
            crc: crc_of(bytes),
        })
    }

    /// Deflates a binary into a temporary file, in parallel and in bounded memory.
    pub fn of_stream(mut reader: impl Read) -> io::Result<Self> {
        const BATCH: u64 = (CHUNK * CHUNKS_AT_ONCE) as u64;
        let mut file = tempfile::tempfile()?;
        let mut crc = Crc::new();
        let mut batch = Vec::new();
        while reader.by_ref().take(BATCH).read_to_end(&mut batch)? > 0 {
            let pieces: Vec<_> = batch.par_chunks(CHUNK).map(Self::of_chunk).collect();
            for piece in pieces {
                let piece = piece?;
                piece.write_to(&mut file)?;
                crc.combine(&piece.crc);
            }
            batch.clear();
        }
        let size = file.metadata()?.len();
        Ok(Self {
            store: Store::Disk { file, size },
            crc,
        })
    }

    fn of_chunk(chunk: &[u8]) -> io::Result<Self> {
        Self::with(
            &mut Compress::new(Compression::new(BINARY_LEVEL), false),
            chunk,
        )
    }

    fn size(&self) -> u64 {
        match &self.store {
            Store::Memory(bytes) => bytes.len() as u64,
            Store::Disk { size, .. } => *size,
        }
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        const BUFFER: usize = 1 << 18;
        match &self.store {
            Store::Memory(bytes) => out.write_all(bytes),
            // By offset, since several packages read the file at once.
            Store::Disk { file, size } => {
                let mut buffer = vec![0; BUFFER];
                for offset in (0..*size).step_by(BUFFER) {
                    let length = (size - offset).min(BUFFER as u64) as usize;
                    file.read_exact_at(&mut buffer[..length], offset)?;
                    out.write_all(&buffer[..length])?;
                }
                Ok(())
            }
        }
    }
}

enum Part<'a> {
    Own(Rc<Piece>),
    Reused(&'a Piece),
}

/// A stream being put together: fresh bytes, with reused pieces between them.
#[derive(Default)]
pub struct Joiner<'a> {
    parts: Vec<Part<'a>>,
    /// What has been appended since the last part.
    fresh: Vec<u8>,
}

impl<'a> Joiner<'a> {
    pub fn append(&mut self, bytes: &[u8]) {
        self.fresh.extend_from_slice(bytes);
    }

    pub fn reuse(&mut self, piece: &'a Piece) -> io::Result<()> {
        self.seal()?;
        self.parts.push(Part::Reused(piece));
        Ok(())
    }

    fn seal(&mut self) -> io::Result<()> {
        const LONGEST_QUICK: usize = 16 << 10;
        thread_local! {
            // The headers between two shared files are the same for every host.
            static DEFLATED: Recent<Vec<u8>, Rc<Piece>> = const { Recent::new() };
        }
        if !self.fresh.is_empty() {
            let fresh = &self.fresh;
            let piece = if fresh.len() <= LONGEST_QUICK {
                let deflate = || Piece::quickly(fresh).map(Rc::new);
                DEFLATED.with(|recent| recent.get_or_try(fresh, fresh.len(), deflate))?
            } else {
                Rc::new(Piece::of(fresh)?)
            };
            self.parts.push(Part::Own(piece));
            self.fresh.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Stream<'a>> {
        self.seal()?;
        Ok(Stream(self.parts))
    }
}

/// A finished stream, whose size is known before it is written.
pub struct Stream<'a>(Vec<Part<'a>>);

impl Stream<'_> {
    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter().map(|part| match part {
            Part::Own(piece) => &**piece,
            Part::Reused(piece) => *piece,
        })
    }

    pub fn size(&self) -> u64 {
        (HEADER.len() + EMPTY_FINAL_BLOCK.len() + TRAILER_SIZE) as u64
            + self.pieces().map(Piece::size).sum::<u64>()
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&HEADER)?;
        let mut crc = Crc::new();
        for piece in self.pieces() {
            piece.write_to(out)?;
            crc.combine(&piece.crc);
        }
        // gzip keeps the length modulo 2^32.
        let length = crc.total_len() as u32;
        out.write_all(&EMPTY_FINAL_BLOCK)?;
        out.write_all(&crc.finalize().to_le_bytes())?;
        out.write_all(&length.to_le_bytes())
    }
}

/// Compresses a whole small file, at the level that Debian asks of manual pages.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::GzBuilder::new()
        .operating_system(3)
        .write(Vec::new(), Compression::best());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to memory succeeds")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(rng: &mut fastrand::Rng, length: usize) -> Vec<u8> {
        std::iter::repeat_with(|| b"abc \n\0"[rng.usize(..6)])
            .take(length)
            .collect()
    }

    #[test]
    fn joined_pieces_are_one_gzip_member() {
        let mut rng = fastrand::Rng::with_seed(5);
        let large = text(&mut rng, 2 * CHUNK + 17);
        let piece = Piece::of_stream(large.as_slice()).unwrap();
        let mut joiner = Joiner::default();
        joiner.append(b"before");
        joiner.reuse(&piece).unwrap();
        joiner.reuse(&piece).unwrap();
        joiner.append(b"after");
        let (stream, mut bytes, mut unpacked) = (joiner.finish().unwrap(), Vec::new(), Vec::new());
        stream.write_to(&mut bytes).unwrap();
        flate2::read::GzDecoder::new(bytes.as_slice())
            .read_to_end(&mut unpacked)
            .unwrap();
        assert_eq!(bytes.len() as u64, stream.size());
        assert!(unpacked == [b"before", &large[..], &large, b"after"].concat());
    }

    #[test]
    fn a_reused_compressor_forgets_what_it_saw() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let length = rng.usize(1..9000);
            let bytes = text(&mut rng, length);
            let Store::Memory(reused) = Piece::quickly(&bytes).unwrap().store else {
                panic!("small pieces stay in memory")
            };
            assert_eq!(
                reused,
                deflate(&mut Compress::new(Compression::fast(), false), &bytes).unwrap()
            );
        }
    }
}
