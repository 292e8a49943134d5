//! Host names, and ranges of them such as `worker-[01:20]`.

use crate::base::{limits, lookalike, names};
use crate::diagnostic::quoted;

/// So that a package's file name stays within what file systems allow.
const LONGEST_NAME: usize = 180;

/// One of the names that a pattern stands for.
#[derive(Default)]
pub struct Name {
    pub text: String,
    /// Its item of the pattern's last range.
    pub index: Option<Index>,
}

/// One item of a range.
#[derive(Clone, Copy)]
pub enum Index {
    Number(u64),
    Letter(char),
}

/// An item, and how it is spelt in a name.
struct Item {
    index: Index,
    text: String,
}

/// Lists the names that a pattern stands for. The error is the whole message.
pub fn expand(pattern: &str) -> Result<Vec<String>, String> {
    Ok(indexed(pattern)?
        .into_iter()
        .map(|name| name.text)
        .collect())
}

/// As [`expand`], with each name's place in the last range.
pub fn indexed(pattern: &str) -> Result<Vec<Name>, String> {
    let fault = |cause: &str| format!("{} is not a host name: {cause}", quoted(pattern));
    if pattern.len() > 4 * LONGEST_NAME {
        return Err(fault(&format!(
            "it is longer than {LONGEST_NAME} characters"
        )));
    }
    let mut names = vec![Name::default()];
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('[') {
        let (range, after) = after
            .split_once(']')
            .ok_or_else(|| fault("its `[` is not closed"))?;
        let items =
            range_items(range, limits::HOSTS / names.len()).map_err(|cause| fault(&cause))?;
        names = names
            .iter()
            .flat_map(|name| {
                items.iter().map(move |item| Name {
                    text: format!("{}{before}{}", name.text, item.text),
                    index: Some(item.index),
                })
            })
            .collect();
        rest = after;
    }
    for name in &mut names {
        name.text.push_str(rest);
        if let Some(cause) = name_fault(&name.text) {
            return Err(fault(&cause));
        }
    }
    Ok(names)
}

fn name_fault(name: &str) -> Option<String> {
    let Some(cause) = names::subdomain_fault(name) else {
        let is_long = name.len() > LONGEST_NAME;
        return is_long.then(|| format!("it is longer than {LONGEST_NAME} characters"));
    };
    Some(match lookalike::find(name) {
        Some(character) => format!("it holds {character}"),
        None => cause.to_owned(),
    })
}

/// `FIRST:LAST` or `FIRST:LAST:STEP`, of numbers or of single letters.
fn range_items(range: &str, most: usize) -> Result<Vec<Item>, String> {
    let malformed = || format!("`[{range}]` is not a range such as [01:20], [1:9:2] or [a:f]");
    let number = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_digit())
            .then(|| text.parse::<u64>().ok())
            .flatten()
    };
    let letter = |text: &str| {
        text.parse::<char>()
            .ok()
            .filter(char::is_ascii_lowercase)
            .map(u64::from)
    };
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (
            first,
            last,
            number(step)
                .filter(|step| *step > 0)
                .ok_or_else(malformed)?,
        ),
        _ => return Err(malformed()),
    };
    let (start, end) = number(first)
        .zip(number(last))
        .or(letter(first).zip(letter(last)))
        .ok_or_else(malformed)?;
    if start > end {
        return Err(format!("`[{range}]` runs backwards"));
    }
    if (end - start) / step >= most as u64 {
        return Err(format!(
            "it makes more than the limit of {} hosts",
            limits::HOSTS
        ));
    }
    let width = if first.starts_with('0') {
        first.len()
    } else {
        0
    };
    let spell = |value: u64| {
        if letter(first).is_some() {
            let letter = char::from(value as u8);
            Item {
                index: Index::Letter(letter),
                text: letter.into(),
            }
        } else {
            Item {
                index: Index::Number(value),
                text: format!("{value:0width$}"),
            }
        }
    };
    Ok((0..=(end - start) / step)
        .map(|position| spell(start + position * step))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn expands_ranges() {
        assert_eq!(expand("w-[08:10]").unwrap(), ["w-08", "w-09", "w-10"]);
        assert_eq!(
            expand("r[a:b]-[9:11:2].x").unwrap(),
            ["ra-9.x", "ra-11.x", "rb-9.x", "rb-11.x"]
        );
    }

    #[test]
    fn names_the_cause() {
        for (pattern, cause) in [
            ("w-[3:1]", "backwards"),
            ("w-[1-3]", "not a range"),
            ("w-[1:3", "not closed"),
            ("w-[0:18446744073709551615]", "limit"),
            ("w-[1:999]-[1:999]", "limit"),
            ("Worker", "upper-case"),
            ("../x", "letters, digits"),
        ] {
            assert!(expand(pattern).unwrap_err().contains(cause), "{pattern}");
        }
    }
}
