//! Reads a built tarball, DEB or RPM back to its files and metadata, within limits.

use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use flate2::read::MultiGzDecoder;

use super::relation::{self, Alternatives, Relation};
use super::rpm::read_requirement;
use super::tar_entries::{self, contained, past_limit};
use super::{Format, deb, rpm_headers};
use crate::base::digest::hash_stream;
use crate::base::limits;
use crate::diagnostic::quoted;
use crate::tree::bundle::Bundle;
use crate::tree::content::{Content, LARGEST_KEPT};
use crate::tree::file::File;
use crate::tree::workspace::read_limited;

pub struct Unpacked {
    /// Of a large file it has only the size and the digest.
    pub bundle: Bundle,
    /// A tarball has none.
    pub metadata: Option<Metadata>,
}

pub struct Metadata {
    pub maintainer: String,
    /// In the package's own order, which for an RPM is not the profile's.
    pub depends: Vec<Alternatives>,
}

/// Gives the bytes that a file of a format starts with, if it can be read back.
fn magic(format: Format) -> Option<&'static [u8]> {
    match format {
        Format::Tar => Some(b"\x1f\x8b"),
        Format::Deb => Some(deb::MAGIC),
        Format::Rpm => Some(b"\xed\xab\xee\xdb"),
        Format::CloudInit | Format::Ignition => None,
    }
}

fn format_of(start: &[u8]) -> Option<Format> {
    Format::ALL
        .into_iter()
        .find(|format| magic(*format).is_some_and(|magic| start.starts_with(magic)))
}

/// Says whether a file that starts with these bytes is one for [`read`].
pub fn is_package(start: &[u8]) -> bool {
    format_of(start).is_some()
}

pub fn read(mut input: impl BufRead + 'static) -> anyhow::Result<Unpacked> {
    match format_of(input.fill_buf()?) {
        Some(Format::Tar) => Ok(Unpacked {
            bundle: read_tarball(input)?,
            metadata: None,
        }),
        Some(Format::Deb) => read_deb(input),
        Some(Format::Rpm) => read_rpm(input),
        Some(Format::CloudInit | Format::Ignition) | None => {
            bail!("it is not a gzipped tarball, a DEB or an RPM")
        }
    }
}

/// Gathers an archive's files, and holds the bytes of only so many in memory.
#[derive(Default)]
struct Collector {
    bundle: Bundle,
    unpacked_bytes: u64,
    kept_bytes: u64,
}

impl Collector {
    /// Small files are the ones that get compared line by line, so they are given up last.
    fn has_room_for(&self, size: u64) -> bool {
        const TINY: u64 = 4 << 10;
        const SMALL: u64 = 64 << 10;

        const KEPT_IN_ALL: u64 = 64 << 20;
        if size <= TINY {
            return true;
        }
        if self.unpacked_bytes >= limits::UNPACKED_BYTES / 2 {
            return false;
        }
        size <= SMALL || (size <= LARGEST_KEPT && self.kept_bytes <= KEPT_IN_ALL)
    }

    fn add(
        &mut self,
        path: &Path,
        mode: u32,
        size: u64,
        mut reader: &mut dyn Read,
    ) -> anyhow::Result<()> {
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(size);
        ensure!(
            self.unpacked_bytes <= limits::UNPACKED_BYTES
                && self.bundle.files.len() < limits::ARCHIVE_ENTRIES,
            past_limit()
        );
        let content = if self.has_room_for(size) {
            self.kept_bytes += size;
            Content::own(read_limited(&mut reader, size as usize)?)
        } else {
            let (digest, size) = hash_stream(reader.take(size))?;
            Content::digest_only(size, digest)
        };
        ensure!(content.size() == size, "it is cut off");
        let file = File::new(content, mode & 0o7777);
        self.bundle.files.insert(contained(path)?, file);
        Ok(())
    }
}

fn read_tarball(input: impl Read) -> anyhow::Result<Bundle> {
    let mut collector = Collector::default();
    tar_entries::for_each(MultiGzDecoder::new(input), |path, header, content| {
        if header.entry_type().is_file() {
            collector.add(path, header.mode()?, header.size()?, content)?;
        }
        Ok(())
    })?;
    Ok(collector.bundle)
}

fn read_deb(mut input: impl BufRead) -> anyhow::Result<Unpacked> {
    input.read_exact(&mut [0; deb::MAGIC.len()])?;
    let mut control_files = Bundle::default();
    while let Some(deb::Member { name, size }) = deb::read_member_header(&mut input)? {
        // Members start at even offsets.
        let mut member = input.by_ref().take(size.next_multiple_of(2));
        if name == "control.tar.gz" {
            control_files = read_tarball(member.by_ref().take(size))?;
        } else if name == "data.tar.gz" {
            return Ok(Unpacked {
                bundle: read_tarball(member.take(size))?,
                metadata: Some(deb_metadata(&control_files)?),
            });
        } else if name.contains(".tar") {
            bail!(
                "its member {} is not gzipped, as nodepack's are",
                quoted(&name)
            );
        }
        io::copy(&mut member, &mut io::sink())?;
    }
    bail!("it has no data")
}

fn deb_metadata(control_files: &Bundle) -> anyhow::Result<Metadata> {
    let control = control_files.files.get("/control");
    let text = control
        .and_then(|file| file.content.text())
        .context("it has no control file")?;
    let field = |start: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(start));
        value.unwrap_or_default().trim()
    };
    // Another tool's DEB may use more of Debian's grammar. Such a relation stays as it is written.
    let dependency =
        |text: &str| relation::parse(text).unwrap_or_else(|_| vec![Relation::any(text.trim())]);
    Ok(Metadata {
        maintainer: field("Maintainer:").to_owned(),
        depends: field("Depends:")
            .split_terminator(',')
            .map(dependency)
            .collect(),
    })
}

fn read_rpm(mut input: impl BufRead + 'static) -> anyhow::Result<Unpacked> {
    let headers = rpm_headers::read(&mut input)?;
    let mut package = rpm::PackageReader::parse(io::Cursor::new(headers).chain(input))?;
    let requirements = package.metadata.get_requires()?;
    let packager = package.metadata.get_packager().unwrap_or_default();
    let metadata = Metadata {
        maintainer: packager.to_owned(),
        depends: requirements.iter().filter_map(read_requirement).collect(),
    };
    let mut collector = Collector::default();
    while let Some(mut file) = package.next_file()? {
        let entry = file.metadata.clone();
        let size = entry.size() as u64;
        ensure!(size <= limits::UNPACKED_BYTES, past_limit());
        if entry.file_type() == rpm::FileType::Regular && file.has_payload() {
            collector.add(&entry.path(), entry.permissions().into(), size, &mut file)?;
        }
    }
    Ok(Unpacked {
        bundle: collector.bundle,
        metadata: Some(metadata),
    })
}
