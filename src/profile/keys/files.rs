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
        /// The file's text, which is taken as it stands
        "content" content: Optional<String> = optional(TEXT),
        /// A file to copy, or a folder to copy with all that is in it
        "file" file: Optional<PathBuf> = optional(LocalPath),
        /// A template that is rendered for each host
        "template" template: Optional<PathBuf> = optional(LocalPath),
        /// Whether the path is a folder, which may stay empty
        "folder" folder: Defaulted<bool> = defaulted(Switch, "false"),
        /// The target on the node, if the path is a symbolic link
        "link" link: Optional<String> = optional(Text("path", link_target)),
        /// The file's mode
        "mode" mode: Optional<u32> = optional(MODE).otherwise("`644`; `600` for a secret, `755` for a folder"),
        /// Whether the file is a secret. No message or diff then shows its text, and the package gets mode 0600
        "secret" secret: Defaulted<bool> = defaulted(Switch, "false"),
        /// Whether the file goes into place only on activation, with the node's own file kept. Use it for a path
        /// that another package owns
        "staged" staged: Defaulted<bool> = defaulted(Switch, "false"),
        /// The systemd units to restart when the file changes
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
