//! A folder or a symbolic link. A bundle keeps them apart from its files, so that nothing takes
//! one for content.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::file::{Kind, Owner};
use crate::base::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Form {
    Folder { mode: u32 },
    Link { target: String },
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder { mode } => write!(f, "a folder, mode {mode:04o}"),
            Self::Link { target } => write!(f, "a link to {target}"),
        }
    }
}

#[derive(Clone)]
pub struct Special {
    pub form: Form,
    pub owner: Owner,
    /// What a file at a link's path would be.
    pub kind: Kind,
    /// Whether `kubelet-node` makes it, and not the package manager.
    pub is_staged: bool,
    /// The units that a profile wants restarted when it changes.
    pub restarts: Vec<String>,
    /// The line of a profile that asked for it.
    pub origin: Option<Span>,
}

impl Special {
    pub fn new(form: Form) -> Self {
        Self {
            form,
            owner: Owner::Files,
            kind: Kind::Other,
            is_staged: false,
            restarts: Vec::new(),
            origin: None,
        }
    }

    /// Gives its target, if it is a link.
    pub fn target(&self) -> Option<&str> {
        match &self.form {
            Form::Link { target } => Some(target),
            Form::Folder { .. } => None,
        }
    }
}
