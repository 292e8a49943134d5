//! Input text, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::embedding::Embedding;
use super::limits;
use super::secret::Secrecy;

/// The bytes between two recorded counts of characters.
const BLOCK: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16,
}

#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it, or a name for text that is in no file.
    pub name: String,
    pub text: String,
    /// What local paths in this text are relative to.
    pub folder: PathBuf,
    pub encoding: Encoding,
    pub secrecy: Secrecy,
    /// Where it stands, if it was taken out of another text.
    embedding: Option<Embedding>,
    line_starts: OnceLock<Vec<usize>>,
    /// The characters before each block, so that a column on a huge line is quickly found.
    block_starts: OnceLock<Vec<usize>>,
    /// The secret values in it, once its reader has found them.
    concealed: OnceLock<Concealed>,
}

#[derive(Debug)]
struct Concealed {
    /// Sorted by their starts.
    ranges: Vec<Range<usize>>,
    longest: usize,
}

impl Source {
    /// Text that is in no file, such as a command-line argument.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::plain(name.into(), text.into()))
    }

    /// Decodes a file as editors and PowerShell save it. The error is a cause, without the path.
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Arc<Self>, String> {
        Self::decode_with(path, bytes, Secrecy::Public)
    }

    /// Decodes a file of which not everything may be shown.
    pub fn decode_with(path: &Path, bytes: &[u8], secrecy: Secrecy) -> Result<Arc<Self>, String> {
        if bytes.len() > limits::TEXT_BYTES {
            return Err(format!(
                "it is larger than the limit of {}",
                limits::mebibytes(limits::TEXT_BYTES)
            ));
        }
        let (text, encoding) = decode_text(bytes)?;
        if let Some(offset) = text.find('\0') {
            let line = line_of(text.as_bytes(), offset);
            return Err(format!(
                "line {line} holds a NUL byte: it is not text, or is UTF-16 without a byte order mark"
            ));
        }
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        Ok(Arc::new(Self {
            folder,
            encoding,
            secrecy,
            ..Self::plain(path.display().to_string(), text)
        }))
    }

    /// Makes a text that stands inside another, as in a string. Its spans lie in the outermost file.
    pub fn within(text: String, embedding: Embedding) -> Arc<Self> {
        let plain = Self::plain(embedding.outer.name.clone(), text);
        Arc::new(Self {
            embedding: Some(embedding),
            ..plain
        })
    }

    fn plain(name: String, text: String) -> Self {
        Self {
            name,
            text,
            folder: PathBuf::new(),
            encoding: Encoding::Utf8,
            secrecy: Secrecy::Public,
            embedding: None,
            line_starts: OnceLock::new(),
            block_starts: OnceLock::new(),
            concealed: OnceLock::new(),
        }
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        if let Some(embedding) = &self.embedding {
            return embedding.span(range);
        }
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.floor_char_boundary(range.end).max(start);
        Span {
            source: Arc::clone(self),
            start: start as u32,
            end: end as u32,
        }
    }

    /// Whether this is the value of an option, which names it.
    pub fn is_argument(&self) -> bool {
        self.name.starts_with("--")
    }

    /// Says whether its name ends so, in either case, since some systems save names in capitals.
    pub fn has_ending(&self, ending: &str) -> bool {
        let start = self.name.len().saturating_sub(ending.len());
        self.name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    /// The text of a line, counted from 1, without its line break.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        let start = starts
            .get(line.saturating_sub(1))
            .copied()
            .unwrap_or(self.text.len());
        let end = starts.get(line).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    /// Each line's range, without its line break.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        (1..=self.line_starts().len()).map(|line| self.line_range(line))
    }

    /// Records where the secret values are. Its one reader does so as it parses the text.
    pub fn conceal(&self, mut ranges: Vec<Range<usize>>) {
        ranges.sort_by_key(|range| range.start);
        let longest = ranges.iter().map(Range::len).max().unwrap_or(0);
        self.concealed.get_or_init(|| Concealed { ranges, longest });
    }

    /// Gives the places of the secret values, if its reader has recorded them.
    pub fn concealed(&self) -> Option<&[Range<usize>]> {
        Some(&self.concealed.get()?.ranges)
    }

    /// Gives the secret values that touch a stretch of the text, and perhaps some before it.
    pub fn concealed_around(&self, stretch: &Range<usize>) -> &[Range<usize>] {
        let Some(Concealed { ranges, longest }) = self.concealed.get() else {
            return &[];
        };
        let first = ranges.partition_point(|range| range.start + longest < stretch.start);
        let end = ranges.partition_point(|range| range.start <= stretch.end);
        &ranges[first..end]
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        // Every byte of UTF-8 but those that continue a character starts one.
        let count = |bytes: &[u8]| bytes.iter().filter(|byte| *byte & 0xc0 != 0x80).count();
        let starts = self.block_starts.get_or_init(|| {
            let mut starts = vec![0];
            for (index, block) in bytes.chunks(BLOCK).enumerate() {
                starts.push(starts[index] + count(block));
            }
            starts
        });
        let block = offset / BLOCK;
        starts[block] + count(&bytes[block * BLOCK..offset])
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            // A carriage return alone ends a line too, for YAML and for systemd.
            let bytes = self.text.as_bytes();
            let mut starts = vec![0];
            for (offset, &byte) in bytes.iter().enumerate() {
                if byte == b'\n' || (byte == b'\r' && bytes.get(offset + 1) != Some(&b'\n')) {
                    starts.push(offset + 1);
                }
            }
            starts
        })
    }
}

/// Two sources are equal if whatever is read from one, places included, holds for the other.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        if self.embedding.is_some() || other.embedding.is_some() {
            return std::ptr::eq(self, other);
        }
        self.name == other.name
            && self.text == other.text
            && self.folder.as_os_str() == other.folder.as_os_str()
            && self.encoding == other.encoding
            && self.secrecy == other.secrecy
    }
}

impl Eq for Source {}

impl std::hash::Hash for Source {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

/// Decodes UTF-8, or what a byte order mark names.
fn decode_text(bytes: &[u8]) -> Result<(String, Encoding), String> {
    let (text, found, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let encoding = if found != encoding_rs::UTF_8 {
        Encoding::Utf16
    } else if bytes.starts_with("\u{feff}".as_bytes()) {
        Encoding::Utf8WithMark
    } else {
        Encoding::Utf8
    };
    if !is_malformed {
        return Ok((text.into_owned(), encoding));
    }
    let cause = if encoding == Encoding::Utf16 {
        "it starts as UTF-16 but is not valid UTF-16".into()
    } else {
        let line = line_of(bytes, encoding_rs::Encoding::utf8_valid_up_to(bytes));
        format!("line {line} is not valid UTF-8")
    };
    Err(format!("{cause}; save the file as UTF-8"))
}

fn line_of(bytes: &[u8], offset: usize) -> usize {
    bytes[..offset]
        .iter()
        .filter(|&&byte| byte == b'\n')
        .count()
        + 1
}

/// A stretch of a source. It always lies on character boundaries.
#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// Stands for a whole file or folder, whose text is not at hand.
    pub fn of_path(path: &Path) -> Self {
        Source::new(path.display().to_string(), "").whole()
    }

    /// Gives the empty span at its end.
    pub fn end(&self) -> Self {
        Self {
            start: self.end,
            ..self.clone()
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    pub fn line(&self) -> usize {
        self.source
            .line_starts()
            .partition_point(|&start| start <= self.start as usize)
    }

    pub fn column(&self) -> usize {
        let (source, start) = (&self.source, self.start as usize);
        let line_start = source.line_starts()[self.line() - 1];
        if start - line_start > BLOCK {
            return source.characters_before(start) - source.characters_before(line_start) + 1;
        }
        source.text[line_start..start].chars().count() + 1
    }

    /// The first place where `needle` stands within this span, or else the whole span.
    pub fn narrow(&self, needle: &str) -> Span {
        match self.text().find(needle) {
            Some(offset) if !needle.is_empty() => {
                let start = self.start as usize + offset;
                self.source.span(start..start + needle.len())
            }
            _ => self.clone(),
        }
    }

    /// Says whether this is a secret value, or a list or map with one in it.
    pub fn holds_concealed(&self) -> bool {
        let own = self.range();
        let mut secrets = self.source.concealed_around(&own).iter();
        secrets.any(|secret| own.start <= secret.start && secret.end <= own.end)
    }

    pub fn key(&self) -> (&str, u32, u32) {
        (&self.source.name, self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Span {}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

impl std::fmt::Debug for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// A value with the place that set it.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: &Span) -> Self {
        Self {
            value,
            span: span.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_encoding_as_the_same_text() {
        let text = "name: é\n";
        let little: Vec<u8> = [0xff, 0xfe]
            .into_iter()
            .chain(text.encode_utf16().flat_map(u16::to_le_bytes))
            .collect();
        let big: Vec<u8> = [0xfe, 0xff]
            .into_iter()
            .chain(text.encode_utf16().flat_map(u16::to_be_bytes))
            .collect();
        let marked = format!("\u{feff}{text}").into_bytes();
        for bytes in [little, big, marked] {
            assert_eq!(Source::decode(Path::new("a"), &bytes).unwrap().text, text);
        }
    }

    #[test]
    fn names_the_line_that_is_not_utf8() {
        let cause = Source::decode(Path::new("a"), b"a: 1\nb: \xe9\n").unwrap_err();
        assert!(cause.starts_with("line 2 "), "{cause}");
    }

    #[test]
    fn refuses_utf16_that_is_cut_short_or_has_half_a_pair() {
        for bytes in [&b"\xff\xfea\0b"[..], b"\xff\xfe\0\xd8a\0"] {
            let cause = Source::decode(Path::new("a"), bytes).unwrap_err();
            assert!(cause.contains("not valid UTF-16"), "{cause}");
        }
    }

    #[test]
    fn counts_columns_in_characters() {
        let span = Source::new("a", "x\né: y").whole().narrow("y");
        assert_eq!((span.line(), span.column()), (2, 4));
        for before in [BLOCK / 2, BLOCK, 3 * BLOCK + 1] {
            let text = format!("é\n{}y", "é".repeat(before));
            let span = Source::new("a", text).whole().narrow("y");
            assert_eq!(
                (span.column(), span.end().column()),
                (before + 1, before + 2)
            );
        }
    }
}
