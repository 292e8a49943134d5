//! An RPM's payload, with shared content compressed only once.
//!
//! The rpm crate takes no precompressed payload. So it builds a hollow package, whose files are all
//! empty, and this module makes the real payload and corrects the tags that describe it.

use std::io;

use anyhow::Context;
use rpm::{
    FileEntry, Header, HeaderEntry, IndexData, IndexTag, PackageMetadata, RpmFormat,
    SignatureHeaderBuilder,
};

use super::archive::Precompressed;
use super::gzip::{Joiner, Stream};
use crate::base::digest::Hashing;
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;

const TOO_LARGE: &str = "an RPM of version 4 holds at most 4 GiB";

/// Makes the payload for the files that `metadata` lists, and has `metadata` describe it.
pub(super) fn fill<'a>(
    metadata: &mut PackageMetadata,
    bundle: &Bundle,
    precompressed: &'a Precompressed,
) -> anyhow::Result<Stream<'a>> {
    let mut cpio = Cpio {
        joiner: Joiner::default(),
        precompressed,
    };
    let (mut sizes, mut digests) = (Vec::new(), Vec::new());
    for (entry, inode) in metadata.get_file_entries()?.iter().zip(1..) {
        let path = format!("{}{}", entry.dirname(), entry.basename());
        // A link's content is its target, and a folder has none.
        let target = Content::own(entry.linkto().unwrap_or_default());
        let (content, digest) = match bundle.files.get(&path) {
            Some(file) if entry.file_type() == rpm::FileType::Regular => {
                (&file.content, hex::encode(file.content.sha256()))
            }
            _ => (&target, String::new()),
        };
        let size = u32::try_from(content.size()).context(TOO_LARGE)?;
        cpio.entry(&format!(".{path}"), Stat::of(entry, inode, size), content)?;
        sizes.push(size);
        digests.push(digest);
    }
    let payload = cpio.finish()?;
    describe(metadata, sizes, digests, &payload)?;
    Ok(payload)
}

fn describe(
    metadata: &mut PackageMetadata,
    sizes: Vec<u32>,
    digests: Vec<String>,
    payload: &Stream,
) -> anyhow::Result<()> {
    let mut hashing = Hashing::new(io::sink());
    payload.write_to(&mut hashing)?;
    let (payload_digest, payload_size) = hashing.finish();
    let total: u64 = sizes.iter().copied().map(u64::from).sum();
    let total = u32::try_from(total).context(TOO_LARGE)?;
    let text = |text: &str| IndexData::StringTag(text.to_owned());
    let corrected = [
        (IndexTag::RPMTAG_SIZE, IndexData::Int32(vec![total])),
        (IndexTag::RPMTAG_FILESIZES, IndexData::Int32(sizes)),
        (
            IndexTag::RPMTAG_FILEDIGESTS,
            IndexData::StringArray(digests),
        ),
        (IndexTag::RPMTAG_PAYLOADCOMPRESSOR, text("gzip")),
        (IndexTag::RPMTAG_PAYLOADFLAGS, text("6")),
        (
            IndexTag::RPMTAG_PAYLOADSHA256,
            IndexData::StringArray(vec![hex::encode(payload_digest)]),
        ),
    ]
    .map(|(tag, data)| (u32::from(tag), data));
    // The digest of the uncompressed payload is optional, and would mean reading every binary again.
    let region = IndexTag::RPMTAG_HEADERIMMUTABLE;
    let dropped = [region, IndexTag::RPMTAG_PAYLOADSHA256ALT].map(u32::from);
    let mut entries = metadata.header.get_all_entries()?;
    entries.retain(|(tag, _)| {
        !dropped.contains(tag) && corrected.iter().all(|(other, _)| other != tag)
    });
    let entries = entries.into_iter().chain(corrected);
    metadata.header = Header::from_entries(
        entries.map(|(tag, data)| HeaderEntry::new(tag, data)),
        region,
    );

    let header = metadata.header_bytes()?;
    metadata.signature = SignatureHeaderBuilder::new()
        .format(RpmFormat::V4)
        .reserved_space(None)
        .set_content_length(header.len() as u64 + payload_size)
        .calculate_digests(&header)
        .build()?;
    Ok(())
}

#[derive(Default)]
struct Stat {
    inode: u32,
    mode: u32,
    time: u32,
    size: u32,
}

impl Stat {
    fn of(entry: &FileEntry, inode: u32, size: u32) -> Self {
        Self {
            inode,
            mode: entry.mode().into(),
            time: entry.modified_at().0,
            size,
        }
    }
}

/// An archive in the "new ASCII" format of cpio(5), owned by root.
struct Cpio<'a> {
    joiner: Joiner<'a>,
    precompressed: &'a Precompressed,
}

impl<'a> Cpio<'a> {
    fn entry(&mut self, name: &str, stat: Stat, content: &Content) -> io::Result<()> {
        const MAGIC: &str = "070701";
        const ROOT: &str = "00000000";
        const ONE_LINK: &str = "00000001";
        const NO_DEVICES: &str = "00000000000000000000000000000000";
        const NO_CHECKSUM: &str = "00000000";
        let Stat {
            inode,
            mode,
            time,
            size,
        } = stat;
        let name_size = name.len() + 1;
        let header = format!(
            "{MAGIC}{inode:08x}{mode:08x}{ROOT}{ROOT}{ONE_LINK}{time:08x}{size:08x}\
             {NO_DEVICES}{name_size:08x}{NO_CHECKSUM}{name}\0"
        );
        self.joiner.append(header.as_bytes());
        self.pad(header.len());
        self.precompressed.append(content, &mut self.joiner)?;
        self.pad(size as usize);
        Ok(())
    }

    fn pad(&mut self, size: usize) {
        self.joiner
            .append(&[0; 3][..size.next_multiple_of(4) - size]);
    }

    fn finish(mut self) -> io::Result<Stream<'a>> {
        self.entry("TRAILER!!!", Stat::default(), &Content::own(""))?;
        self.joiner.finish()
    }
}
