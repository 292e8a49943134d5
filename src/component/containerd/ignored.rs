//! Settings that are written in a file and do not take effect.

use crate::base::source::Span;
use crate::catalog::containerd::long_name;
use crate::catalog::containerd::moves::{self, NAMING_VERSION};
use crate::catalog::containerd::names::PLUGINS;
use crate::syntax::toml::{Path, Value};

#[derive(Clone, Debug)]
pub struct Ignored {
    /// As the file has it.
    pub path: Path,
    pub value: Value,
    pub span: Span,
    pub cause: Cause,
}

impl Ignored {
    /// Gives the name of the setting that it is meant for, whichever config version it is written in.
    pub fn name(&self) -> Path {
        let mut path = self.path.clone();
        if path.key(0) == PLUGINS && path.len() > 1 {
            path = path.rebased(2, &Path::of(&[PLUGINS, &long_name(path.key(1))]));
        }
        let from_older = moves::translate(&path, NAMING_VERSION - 1, NAMING_VERSION);
        moves::translate(&from_older, NAMING_VERSION + 1, NAMING_VERSION)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// This release has no such key, table or plugin.
    Unknown(Unknown),
    /// A later file, or a flag, sets it too.
    Overridden(Span),
    /// A later file has a table of the same name, which takes the place of the whole.
    TableReplaced(Span),
    /// At the top level an empty, false or zero value does not undo an earlier one or the default.
    Zero,
    /// The migration puts it where something stands already, or puts something where it stands.
    Displaced(Span),
    /// The migration takes it along only beside a `runtimes` table.
    NoRuntimesBeside,
    /// Config version 1 knows plugins only by their short names.
    LongName,
    /// Its plugin is in `disabled_plugins`.
    Disabled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unknown {
    /// The value's whole path, after any migration.
    pub path: Path,
    /// How many of its keys lead to a table that is known.
    pub known: usize,
}
