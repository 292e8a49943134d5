//! Reads what `node/ssh/read.sh` prints: fields that end in NUL, and then the plain files' bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use crate::base::limits;
use crate::tree::content::Content;

/// A file on a node.
#[derive(Clone)]
pub struct Found {
    pub mode: u32,
    /// Only a digest, unless the file came unchanged.
    pub content: Arc<Content>,
    /// The text of a file that came with its private keys blanked out.
    pub without_keys: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Answers {
    pub files: BTreeMap<String, Found>,
    /// The paths below the folders that were asked for.
    pub listed: Vec<String>,
    /// What commands printed, by the question as it was spelt.
    pub reports: BTreeMap<String, String>,
}

struct Stat {
    mode: u32,
    size: u64,
}

const CUT_OFF: &str = "its answer is cut off, or a file changed while it was read";

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self) -> anyhow::Result<&'a [u8]> {
        let end = self.0.iter().position(|&byte| byte == 0).context(CUT_OFF)?;
        let field = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Ok(field)
    }

    fn text(&mut self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }

    fn exactly(&mut self, size: u64) -> anyhow::Result<&'a [u8]> {
        let (bytes, rest) = self.0.split_at_checked(size.try_into()?).context(CUT_OFF)?;
        self.0 = rest;
        Ok(bytes)
    }
}

/// The script works in the root folder, and spells paths from there.
fn absolute(path: &str) -> String {
    path.strip_prefix('.').unwrap_or(path).to_owned()
}

/// Parses lines of a mode, a size and a path.
fn stats(lines: &str) -> Option<BTreeMap<String, Stat>> {
    let parse = |line: &str| {
        let mut words = line.splitn(3, ' ');
        let mode = u32::from_str_radix(words.next()?, 8).ok()?;
        let size = words.next()?.parse().ok()?;
        Some((words.next()?.to_owned(), Stat { mode, size }))
    };
    lines.split_terminator('\n').map(parse).collect()
}

/// Parses a line of sha256sum, which starts with a backslash if the name holds one.
fn digest(line: &str) -> Option<[u8; 32]> {
    let digits = line.trim_start_matches('\\').get(..64)?;
    hex::decode(digits).ok()?.try_into().ok()
}

pub fn parse(output: &[u8]) -> anyhow::Result<Answers> {
    let mut fields = Fields(output);
    let mut answers = Answers::default();
    let mut known = BTreeMap::new();
    let garbled = || "its answer is garbled";
    loop {
        let label = fields.text()?;
        match label.as_str() {
            "report" => {
                answers.reports.insert(fields.text()?, fields.text()?);
            }
            "stats" => known = stats(&fields.text()?).with_context(garbled)?,
            "digests" => {
                let (paths, sums) = (fields.text()?, fields.text()?);
                let mut sums = sums.split('\n');
                for path in paths.split_terminator('\n') {
                    let stat = known.get(path).with_context(garbled)?;
                    let sum = sums.next().and_then(digest).with_context(garbled)?;
                    answers.add(path, stat, Content::digest_only(stat.size, sum));
                }
            }
            "without-keys" => {
                let file = answers.files.get_mut(&absolute(&fields.text()?));
                file.with_context(garbled)?.without_keys = Some(fields.bytes()?.to_vec());
            }
            "plain" => {
                for path in fields.text()?.split_terminator('\n') {
                    let stat = known.get(path).with_context(garbled)?;
                    answers.add(path, stat, Content::own(fields.exactly(stat.size)?));
                }
                ensure!(fields.0.starts_with(b"\0end\0"), CUT_OFF);
                return Ok(answers);
            }
            path if path.starts_with("./") => answers.listed.push(absolute(path)),
            _ => bail!(garbled()),
        }
        ensure!(
            answers.listed.len() + known.len() <= limits::ARCHIVE_ENTRIES,
            "the folders that its files name hold more than the limit of {} files",
            limits::ARCHIVE_ENTRIES
        );
    }
}

impl Answers {
    fn add(&mut self, path: &str, stat: &Stat, content: Arc<Content>) {
        let found = Found {
            mode: stat.mode,
            content,
            without_keys: None,
        };
        self.files.insert(absolute(path), found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &[u8] = b"./d/x\0stats\x00644 3 ./a b\n600 0 ./c\0plain\0./a b\n./c\n\0one\0end\0";

    #[test]
    fn reads_files_by_their_sizes() {
        let answers = parse(WHOLE).unwrap();
        assert_eq!(answers.files["/a b"].content.text(), Some("one"));
        assert_eq!(answers.files["/c"].mode, 0o600);
        assert_eq!(answers.listed, ["/d/x"]);
    }

    #[test]
    fn refuses_every_part_of_an_answer_and_a_file_that_grew() {
        for end in 0..WHOLE.len() {
            assert!(parse(&WHOLE[..end]).is_err(), "{end}");
        }
        assert!(parse(b"stats\x00644 2 ./a\0plain\0./a\n\0one\0end\0").is_err());
    }
}
