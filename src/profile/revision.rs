//! A package's revision. `build` raises these rules, since only it knows the earlier revisions.

use std::fmt;

use super::grammar;
use crate::diagnostic::rules;

rules! {
    REVISION_REUSED = "revision-reused", Blocking,
        "The manifest of `--previous` has this revision or a higher one, with other content. Nodes that have it would never get the new content.",
        "raise `package.revision`, or set it to `auto`";
    REVISION_GOES_DOWN = "revision-goes-down", Warning,
        "apt and dnf upgrade only to a higher revision, so a node that has the earlier package keeps it.",
        "raise `package.revision`, or set it to `auto`";
}

const AUTO: &str = "auto";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Revision {
    /// The previous one if the package's content is the same, and otherwise the next.
    Auto,
    Fixed(u64),
}

impl Revision {
    /// The revision of a new host or version.
    pub const FIRST: u64 = 1;

    pub fn parse(text: &str) -> Result<Self, String> {
        if text == AUTO {
            return Ok(Self::Auto);
        }
        grammar::revision(text).map(Self::Fixed)
    }

    /// Gives the number, unless `build` chooses it.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Auto => None,
            Self::Fixed(number) => Some(number),
        }
    }

    /// Gives the number that it has where no earlier package is known.
    pub fn without_history(self) -> u64 {
        self.number().unwrap_or(Self::FIRST)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str(AUTO),
            Self::Fixed(number) => number.fmt(f),
        }
    }
}
