//! The keys of `inventory`, where it is Ansible's.

use std::path::PathBuf;

use crate::base::source::Spanned;
use crate::profile::form::{ANY_NAME, Either, LINE, List, LocalPath, Map, Named, Section};
use crate::profile::key::{keys, optional, required};
use crate::profile::slot::Optional;

/// Each is the path of a table, or says how to read Ansible's inventory.
pub const FORM: List<Either<LocalPath, Section<Ansible>>> = List(Either(LocalPath, Section::FORM));

keys! {
    pub struct Ansible {
        /// A file with the output of `ansible-inventory --list`
        "ansible" file: Spanned<PathBuf> = required(LocalPath),
        /// For each group, the profiles that its hosts extend
        "groups" groups: Optional<Vec<Named<Vec<Spanned<PathBuf>>>>> =
            optional(Map { keys: ANY_NAME, values: List(LocalPath) }),
        /// For each profile key, the host variable that sets it
        "keys" keys: Optional<Vec<Named<String>>> = optional(Map { keys: ANY_NAME, values: LINE }),
        /// The groups whose hosts are nodes
        "limit" limit: Optional<Vec<Spanned<String>>> = optional(List(LINE)).otherwise("every host"),
    }
}
