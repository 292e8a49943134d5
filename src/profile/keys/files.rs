//! The keys of one entry of `files`.

use std::path::PathBuf;

use super::MODE;
use crate::base::source::Spanned;
use crate::profile::form::{List, LocalPath, Scalar, Switch, TEXT, Text};
use crate::profile::grammar;
use crate::profile::key::{defaulted, keys, optional};
use crate::profile::slot::{Defaulted, Optional};

keys! {
    pub struct FileEntry {
        /// The file's text, as it stands
        "content" content: Optional<String> = optional(TEXT),
        /// A file to copy, or a folder to copy with all that is in it
        "file" file: Optional<PathBuf> = optional(LocalPath),
        /// A template to render
        "template" template: Optional<PathBuf> = optional(LocalPath),
        /// Makes a folder, which may stay empty
        "folder" folder: Defaulted<bool> = defaulted(Switch, "false"),
        /// Makes a symbolic link to this path on the node
        "link" link: Optional<String> = optional(Text("path", link_target)),
        /// The mode
        "mode" mode: Optional<u32> = optional(MODE).otherwise("644; 600 for a secret, 755 for a folder"),
        /// Keeps the file's text out of all output, and makes the package 0600
        "secret" secret: Defaulted<bool> = defaulted(Switch, "false"),
        /// The package carries the file aside, and `kubelet-node` puts it in place, keeping what it displaced
        "staged" staged: Defaulted<bool> = defaulted(Switch, "false"),
        /// Units to restart when the file changes
        "restart" restart: Optional<Vec<Spanned<String>>> =
            optional(List(Scalar("unit", grammar::unit_name))),
    }
}

fn link_target(text: &str) -> Result<(), String> {
    grammar::one_line(text)?;
    grammar::require(
        text.len() <= 1024 && text == text.trim(),
        "a path of at most 1024 bytes, without spaces around it",
    )
}
