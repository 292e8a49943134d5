//! A user name and password, for a registry or a proxy.

use std::path::PathBuf;

use crate::base::source::Spanned;
use crate::profile::form::{Either, LINE, LocalPath, Section, Spelling, Text};
use crate::profile::grammar;
use crate::profile::key::{keys, optional, required};
use crate::profile::slot::Optional;

keys! {
    pub struct Login {
        /// The name to log in with
        "username" username: Spanned<String> = required(LINE),
        /// The password, or a map that says where nodepack reads it
        "password" password: Spanned<Spelling<String, PasswordPlace>> =
            required(Either(LINE, Section::<PasswordPlace>::FORM)),
    }
}

keys! {
    pub struct PasswordPlace {
        /// A file that holds the password
        "file" file: Optional<PathBuf> = optional(LocalPath),
        /// An environment variable that holds the password
        "env" env: Optional<String> = optional(Text("variable name", grammar::variable_name)),
    }
}
