//! Builds a generated file line by line, and remembers the place in a profile behind each line.

use crate::base::secret::Secrecy;
use crate::base::source::Span;
use crate::tree::content::Content;
use crate::tree::file::{File, HEADER, Owner};

pub struct Lines {
    text: String,
    origins: Vec<Option<Span>>,
}

impl Lines {
    /// Starts a file whose comments begin with `#`.
    pub fn with_header() -> Self {
        Self {
            text: format!("{HEADER}\n"),
            origins: vec![None],
        }
    }

    /// Adds a line, or several that have one origin.
    pub fn push(&mut self, text: &str, origin: Option<&Span>) {
        for line in text.split('\n') {
            self.text.extend([line, "\n"]);
            self.origins.push(origin.cloned());
        }
    }

    /// Makes a file that everyone may read.
    pub fn into_file(self, owner: Owner) -> File {
        File {
            owner,
            line_origins: self.origins,
            ..File::new(Content::own(self.text), 0o644)
        }
    }

    /// Makes a file that holds a secret, and that only root may read.
    pub fn into_private_file(self, owner: Owner) -> File {
        File {
            mode: 0o600,
            secrecy: Secrecy::Private,
            ..self.into_file(owner)
        }
    }
}
