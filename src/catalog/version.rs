//! Kubernetes versions.

use std::fmt;
use std::str::FromStr;

use crate::base::lookalike;
use crate::catalog;
use crate::diagnostic::quoted;

/// The 34 of 1.34.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Minor(pub u32);

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// A version as a profile or a flag gives it, which may be only a minor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub minor: Minor,
    pub patch: Option<u32>,
    pub pre_release: Option<String>,
}

impl Version {
    /// Spells the version with a tilde, which makes dpkg and rpm sort a pre-release before its release.
    pub fn for_packages(&self) -> String {
        let release = format!("{}.{}", self.minor, self.patch.unwrap_or(0));
        match &self.pre_release {
            Some(pre_release) => format!("{release}~{}", pre_release.replace('-', ".")),
            None => release,
        }
    }

    /// Parses what a kubelet reports. A distribution's suffix, as in `-eks-1552ad0`, names no pre-release.
    pub fn reported(text: &str) -> Result<Self, String> {
        let mut version = Self::supported(text)?;
        let is_upstream = |tag: &str| {
            ["alpha", "beta", "rc"]
                .iter()
                .any(|kind| tag.starts_with(kind))
        };
        version.pre_release.take_if(|tag| !is_upstream(tag));
        Ok(version)
    }

    /// Parses a version, and refuses one older than the catalog.
    pub fn supported(text: &str) -> Result<Self, String> {
        let version: Self = text.parse()?;
        let oldest = catalog::oldest();
        if version.minor >= oldest {
            return Ok(version);
        }
        let hint = match version.minor.0 {
            digit @ (2..=4) if version.patch.is_none() => {
                format!("; if 1.{digit}0 is meant, a tool has dropped the zero")
            }
            _ => String::new(),
        };
        Err(format!(
            "Kubernetes {version} is older than {oldest}, the oldest that nodepack knows{hint}"
        ))
    }
}

impl From<Minor> for Version {
    fn from(minor: Minor) -> Self {
        Self {
            minor,
            patch: None,
            pre_release: None,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            let hint = lookalike::number_hint(text)
                .unwrap_or_else(|| "write it as 1.36, 1.36.3 or 1.37.0-rc.1".into());
            format!("{} is not a Kubernetes version: {hint}", quoted(text))
        })
    }
}

fn parse(text: &str) -> Option<Version> {
    let mut text = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
    // Build metadata, as in `+k3s1`, has no bearing on order or behaviour.
    if let Some((rest, build)) = text.split_once('+') {
        if !are_identifiers(build) {
            return None;
        }
        text = rest;
    }
    let Some((minor, rest)) = text.split_once('.') else {
        return Some(Minor(number(text)?).into());
    };
    let (patch, pre_release) = match rest.split_once('-') {
        Some((patch, tag)) if tag.len() < 40 && are_identifiers(tag) => (patch, Some(tag.into())),
        Some(_) => return None,
        None => (rest, None),
    };
    Some(Version {
        minor: Minor(number(minor)?),
        patch: Some(number(patch)?),
        pre_release,
    })
}

/// A short number without a sign or a leading zero.
fn number(digits: &str) -> Option<u32> {
    let number: u32 = digits.parse().ok()?;
    (digits.len() < 6 && number.to_string() == digits).then_some(number)
}

/// Whether the text is what semver allows after a `-` or a `+`.
fn are_identifiers(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    text.split('.')
        .all(|part| !part.is_empty() && part.bytes().all(is_allowed))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.minor)?;
        if let Some(patch) = self.patch {
            write!(f, ".{patch}")?;
        }
        if let Some(pre_release) = &self.pre_release {
            write!(f, "-{pre_release}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_versions_for_packages() {
        for (text, expected) in [
            ("1.30", "1.30.0"),
            ("v1.34.3", "1.34.3"),
            ("1.35.0-rc.1", "1.35.0~rc.1"),
            ("1.30.2+k3s1", "1.30.2"),
        ] {
            assert_eq!(Version::supported(text).unwrap().for_packages(), expected);
        }
    }

    #[test]
    fn refuses_what_is_no_supported_version() {
        for text in [
            "",
            "1",
            "2.0",
            "1.3",
            "1.16.9",
            "1,30",
            "1.30.",
            "1.30.x",
            "1.030",
            "1.30-rc.1",
            "latest",
            "1.30.1-a b",
        ] {
            assert!(Version::supported(text).is_err(), "{text}");
        }
    }
}
