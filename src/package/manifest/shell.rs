//! The manifest's text: one `NAME='value'` for each fact, which a shell can source.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};

use crate::catalog::version::Version;

/// A value that has a spelling in the manifest.
pub trait Fact: Sized {
    /// Spells it, unless it is to be left out.
    fn spell(&self) -> Option<String>;

    /// Reads it from its spelling. A fact that the manifest lacks is `None`.
    fn read(text: Option<&str>) -> Option<Self>;
}

impl Fact for String {
    fn spell(&self) -> Option<String> {
        Some(self.clone())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        Some(text.unwrap_or_default().to_owned())
    }
}

impl Fact for bool {
    fn spell(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        text.map_or(Some(false), |text| text.parse().ok())
    }
}

impl Fact for u8 {
    fn spell(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        text?.parse().ok()
    }
}

impl Fact for Version {
    fn spell(&self) -> Option<String> {
        Some(self.to_string())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        text?.parse().ok()
    }
}

/// One item a line.
impl<T: Fact> Fact for Vec<T> {
    fn spell(&self) -> Option<String> {
        let lines: Vec<String> = self.iter().filter_map(T::spell).collect();
        Some(lines.join("\n"))
    }

    fn read(text: Option<&str>) -> Option<Self> {
        let lines = text.unwrap_or_default().split_terminator('\n');
        lines.map(|line| T::read(Some(line))).collect()
    }
}

/// A fact that format 1 lacks, and that has no value to stand in for it.
impl<T: Fact> Fact for Option<T> {
    fn spell(&self) -> Option<String> {
        self.as_ref()?.spell()
    }

    fn read(text: Option<&str>) -> Option<Self> {
        match text {
            None => Some(None),
            Some(_) => T::read(text).map(Some),
        }
    }
}

pub fn assign(out: &mut String, name: &str, fact: &impl Fact) {
    if let Some(text) = fact.spell() {
        out.extend([name, "='"]);
        if text.contains('\'') {
            out.push_str(&text.replace('\'', r"'\''"));
        } else {
            out.push_str(&text);
        }
        out.push_str("'\n");
    }
}

/// The values of a manifest, by name.
pub struct Assignments<'a>(BTreeMap<&'a str, String>);

impl<'a> Assignments<'a> {
    /// Reads what [`assign`] writes, and comments. It runs nothing.
    pub fn parse(text: &'a str) -> anyhow::Result<Self> {
        let mut values = BTreeMap::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            if rest.starts_with('#') {
                rest = rest.split_once('\n').map_or("", |(_, after)| after);
            } else {
                let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
                let (name, value, after) =
                    assignment(rest).with_context(|| format!("line {} is broken", line()))?;
                values.insert(name, value);
                rest = after;
            }
            rest = rest.trim_start();
        }
        Ok(Self(values))
    }

    pub fn get<T: Fact>(&self, name: &str) -> anyhow::Result<T> {
        T::read(self.0.get(name).map(String::as_str))
            .with_context(|| format!("{name} is missing or has no valid value"))
    }
}

/// Splits `text` into the name and the value that it starts with, and what follows them.
fn assignment(text: &str) -> anyhow::Result<(&str, String, &str)> {
    let Some((name, mut rest)) = text.split_once("='") else {
        bail!("it is no assignment");
    };
    let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    ensure!(is_name, "it is no assignment");
    let mut value = String::new();
    loop {
        let (part, after) = rest.split_once('\'').context("its quote is not closed")?;
        value.push_str(part);
        match after.strip_prefix(r"\''") {
            Some(more) => {
                value.push('\'');
                rest = more;
            }
            None => return Ok((name, value, after)),
        }
    }
}

/// Declares a struct of facts, each with its name in the manifest.
macro_rules! section {
    (
        $(#[$doc:meta])*
        pub struct $section:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty = $name:literal,)+
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $section {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl $section {
            pub(super) fn write(&self, out: &mut String) {
                $(super::shell::assign(out, $name, &self.$field);)+
            }

            pub(super) fn read(values: &super::shell::Assignments) -> anyhow::Result<Self> {
                Ok(Self { $($field: values.get($name)?,)+ })
            }
        }
    };
}
pub(super) use section;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back() {
        for text in [
            "",
            "'",
            "it's\n# no comment\nX='y'",
            r"'\''",
            "$(id) `id` \\",
        ] {
            let mut out = String::from("# A comment's quote\n");
            assign(&mut out, "A", &text.to_owned());
            assign(&mut out, "B", &true);
            let values = Assignments::parse(&out).unwrap();
            assert_eq!(values.get::<String>("A").unwrap(), text);
            assert!(values.get::<bool>("B").unwrap());
        }
    }

    #[test]
    fn broken_text_is_refused_with_its_line() {
        for text in ["A='1'\nB='2", "A='1'\nrm -rf x\nB='2'", "A='1'\nB=2"] {
            let error = Assignments::parse(text).err().unwrap();
            assert_eq!(error.to_string(), "line 2 is broken");
        }
    }
}
