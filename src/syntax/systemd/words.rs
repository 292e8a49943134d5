//! systemd's quoting: splitting a value into words, and writing a word so that it survives.
//! Mirrors systemd's src/basic/extract-word.c and src/basic/escape.c.

use super::UNKNOWN;

#[derive(Clone, Copy, PartialEq)]
pub enum Escapes {
    /// In a unit file, where `\n` is a line break.
    C,
    /// In the value of a `$VARIABLE`, where a backslash only protects the next character.
    Literal,
}

/// A value, split at its unquoted spaces.
#[derive(Debug, Default, PartialEq)]
pub struct Words {
    /// A last word with an open quote is here only under [`Escapes::Literal`].
    pub words: Vec<String>,
    pub has_open_quote: bool,
    /// The first escape that systemd does not know. It stays in its word as written.
    pub unknown_escape: Option<UnknownEscape>,
}

#[derive(Debug, PartialEq)]
pub struct UnknownEscape {
    /// The position of its word.
    pub word: usize,
    /// With its backslash.
    pub text: String,
}

/// Splits `text` into words, and undoes their quotes and escapes.
pub fn read(text: &str, escapes: Escapes) -> Words {
    read_at_most(text, escapes, usize::MAX)
}

/// Gives the first `count` words of a directive's value.
pub fn read_first(text: &str, count: usize) -> Vec<String> {
    read_at_most(text, Escapes::C, count).words
}

fn read_at_most(text: &str, escapes: Escapes, count: usize) -> Words {
    let mut read = Words::default();
    // Bytes, because `\xc3\xa9` spells one character.
    let mut word: Option<Vec<u8>> = None;
    let finish = |word: Vec<u8>| {
        String::from_utf8(word)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    };
    let mut quote = None;
    let mut rest = text;
    while read.words.len() < count {
        let is_special =
            |byte: u8| matches!(byte, b'\\' | b' ' | b'\t' | b'\n' | b'\r' | b'"' | b'\'');
        let (plain, after) = rest.split_at(rest.bytes().position(is_special).unwrap_or(rest.len()));
        if !plain.is_empty() {
            word.get_or_insert_default().extend(plain.as_bytes());
        }
        let Some(character) = after.chars().next() else {
            break;
        };
        rest = &after[character.len_utf8()..];
        match (character, quote) {
            ('\\', _) => {
                let word = word.get_or_insert_default();
                if let Some(escape) = unescape(rest, escapes) {
                    word.extend(escape.bytes);
                    rest = &rest[escape.length..];
                } else {
                    word.push(b'\\');
                    read.unknown_escape.get_or_insert_with(|| UnknownEscape {
                        word: read.words.len(),
                        text: ['\\'].into_iter().chain(rest.chars().next()).collect(),
                    });
                }
            }
            (' ' | '\t' | '\n' | '\r', None) => read.words.extend(word.take().map(finish)),
            ('"' | '\'', None) => {
                word.get_or_insert_default();
                quote = Some(character);
            }
            (_, Some(open)) if character == open => quote = None,
            _ => word
                .get_or_insert_default()
                .extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    read.has_open_quote = quote.is_some();
    if !read.has_open_quote || escapes == Escapes::Literal {
        read.words.extend(word.map(finish));
    }
    read
}

struct Escape {
    bytes: Vec<u8>,
    /// How much of the text after the backslash spells it.
    length: usize,
}

/// Reads the escape that `rest` starts with, just after its backslash.
fn unescape(rest: &str, escapes: Escapes) -> Option<Escape> {
    let next = rest.chars().next();
    if escapes == Escapes::Literal {
        let bytes = next.map(String::from).unwrap_or_default().into_bytes();
        let length = bytes.len();
        return Some(Escape { bytes, length });
    }
    let code = |start: usize, length: usize, radix: u32| {
        let code = u32::from_str_radix(rest.get(start..length)?, radix).ok()?;
        (code != 0).then_some(code)
    };
    let byte = |code: u32| Some(vec![u8::try_from(code).ok()?]);
    let character = |code: u32| Some(String::from(char::from_u32(code)?).into_bytes());
    let (bytes, length) = match next? {
        'x' => (byte(code(1, 3, 16)?)?, 3),
        'u' => (character(code(1, 5, 16)?)?, 5),
        'U' => (character(code(1, 9, 16)?)?, 9),
        '0'..='7' => (byte(code(0, 3, 8)?)?, 3),
        letter => {
            let position = "abfnrtvs\\\"'".find(letter)?;
            (vec![b"\x07\x08\x0c\n\r\t\x0b \\\"'"[position]], 1)
        }
    };
    Some(Escape { bytes, length })
}

/// Undoes `%%`, and puts [`UNKNOWN`] for each specifier. The error is a specifier that systemd does not have.
pub fn expand_specifiers(word: &str) -> Result<String, char> {
    const SPECIFIERS: &str = "aAbBCdDEfgGhHiIjJlLmMnNopPqsStTuUvVwWyYcrR";
    if !word.contains('%') {
        return Ok(word.to_owned());
    }
    let mut expanded = String::new();
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '%' {
            expanded.push(character);
            continue;
        }
        match characters.next_if(|next| *next == '%' || next.is_ascii_alphanumeric()) {
            None | Some('%') => expanded.push('%'),
            Some(specifier) if SPECIFIERS.contains(specifier) => expanded.push(UNKNOWN),
            Some(unknown) => return Err(unknown),
        }
    }
    Ok(expanded)
}

/// Writes one word of `Environment=`, or the program of `ExecStart=`.
pub fn quote(word: &str) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"-_=./:,+@<>*%$".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_bare) {
        return word.replace('%', "%%");
    }
    let mut quoted = String::from('"');
    for character in word.chars() {
        match character {
            '%' => quoted.push_str("%%"),
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\0'..='\x1f' | '\x7f' => quoted.push_str(&format!("\\x{:02x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Writes one argument of an `Exec…=` line, where `$` would also start a variable.
pub fn quote_argument(word: &str) -> String {
    quote(&word.replace('$', "$$"))
}

/// Writes words as the value of a variable that a unit expands with `$NAME`.
pub fn join_for_variable(words: &[String]) -> String {
    let mut joined = String::new();
    for (position, word) in words.iter().enumerate() {
        if position > 0 {
            joined.push(' ');
        }
        for character in word.chars() {
            if " \t\n\r\"'\\".contains(character) {
                joined.push('\\');
            }
            joined.push(character);
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml::write::tests::awkward_text;

    #[test]
    fn splits_as_systemd_does() {
        let split = read(r#"a "b c" d='' e\x41\n\xc3\xa9 \q"#, Escapes::C);
        assert_eq!(split.words, ["a", "b c", "d=", "eA\né", "\\q"]);
        let text = "\\q".into();
        assert_eq!(split.unknown_escape, Some(UnknownEscape { word: 4, text }));
        let open = read("a \"b c", Escapes::C);
        assert_eq!((open.words, open.has_open_quote), (vec!["a".into()], true));
        assert_eq!(expand_specifiers("10%,%%%"), Ok("10%,%%".into()));
        assert_eq!(expand_specifiers("%z"), Err('z'));
    }

    #[test]
    fn any_word_survives_quoting() {
        let clean = |words: Vec<String>| Words {
            words,
            ..Words::default()
        };
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let word = awkward_text(&mut rng);
            let split = read(&quote(&word), Escapes::C);
            assert_eq!(expand_specifiers(&split.words[0]), Ok(word.clone()));
            assert_eq!(split, clean(vec![word.replace('%', "%%")]));
            let flags = vec![format!("--a={word}"), "--b".to_owned()];
            assert_eq!(
                read(&join_for_variable(&flags), Escapes::Literal),
                clean(flags)
            );
        }
    }
}
