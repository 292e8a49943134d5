//! containerd's versions, and the spans of them that a row of the catalog holds for.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::MINORS;
use crate::base::lookalike;
use crate::diagnostic::quoted;

/// A version as a profile or a flag gives it. A minor alone stands for its newest patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

/// One release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    /// Parses a version, and refuses one that is older than the catalog or never existed.
    pub fn supported(text: &str) -> Result<Self, String> {
        let version: Self = text.parse()?;
        let is_known = MINORS
            .iter()
            .any(|known| known.version == version.as_minor());
        if is_known || version.is_beyond_catalog() {
            return Ok(version);
        }
        let known: Vec<String> = MINORS
            .iter()
            .map(|known| known.version.to_string())
            .collect();
        Err(format!(
            "nodepack knows no containerd {version}, only {}",
            known.join(", ")
        ))
    }

    pub fn as_minor(self) -> Self {
        Self {
            patch: None,
            ..self
        }
    }

    pub fn is_beyond_catalog(self) -> bool {
        MINORS
            .iter()
            .all(|known| known.version.last() < self.first())
    }

    /// Gives the first release that this may mean.
    pub fn first(self) -> Release {
        self.or_patch(0)
    }

    pub(super) fn last(self) -> Release {
        self.or_patch(u32::MAX)
    }

    pub(super) fn or_patch(self, patch: u32) -> Release {
        Release {
            major: self.major,
            minor: self.minor,
            patch: self.patch.unwrap_or(patch),
        }
    }
}

impl From<Release> for Version {
    fn from(release: Release) -> Self {
        Self {
            major: release.major,
            minor: release.minor,
            patch: Some(release.patch),
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            let hint =
                lookalike::number_hint(text).unwrap_or_else(|| "write it as 2.1 or 2.1.4".into());
            format!("{} is not a containerd version: {hint}", quoted(text))
        })
    }
}

/// What follows a patch, as in `1.7.24~ds1` or `2.1.5-k3s1`, has no bearing on behaviour.
fn parse(text: &str) -> Option<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let numbers = text.split(['-', '+', '~']).next()?;
    let number = |digits: &str| {
        let number: u32 = digits.parse().ok()?;
        (digits.len() < 6 && number.to_string() == digits).then_some(number)
    };
    let parts: Vec<u32> = numbers.split('.').map(number).collect::<Option<_>>()?;
    let (major, minor, patch) = match parts[..] {
        [major, minor] if numbers == text => (major, minor, None),
        [major, minor, patch] => (major, minor, Some(patch)),
        _ => return None,
    };
    Some(Version {
        major,
        minor,
        patch,
    })
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        match self.patch {
            Some(patch) => write!(f, ".{patch}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Version::from(*self).fmt(f)
    }
}

/// Spans of releases, written as `1.6.32-1.6 1.7.17-`. There are several where a change was backported.
pub struct Releases(Vec<RangeInclusive<Release>>);

impl Releases {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let span = |text: &str| {
            let (first, last) = text.split_once('-')?;
            let last = if last.is_empty() { "99999.0" } else { last };
            Some(parse(first)?.first()..=parse(last)?.last())
        };
        text.split(' ').map(span).collect::<Option<_>>().map(Self)
    }

    pub fn contains(&self, release: Release) -> bool {
        self.0.iter().any(|span| span.contains(&release))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_versions_as_packages_spell_them() {
        for (text, expected) in [("2.1", "2.1"), ("v1.7.24~ds1", "1.7.24"), ("2.9", "2.9")] {
            assert_eq!(Version::supported(text).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn refuses_what_is_no_containerd() {
        for text in [
            "", "2", "1.5.9", "1.34", "2.01", "2.1-rc", "2.1.x", "latest",
        ] {
            assert!(Version::supported(text).is_err(), "{text}");
        }
    }
}
