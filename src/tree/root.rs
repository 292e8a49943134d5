//! A node's file system, wherever it is kept.

use std::sync::Arc;

use crate::base::secret::Secrecy;
use crate::base::source::Source;

/// How many links Linux follows in one path.
pub const MOST_LINKS: usize = 40;

/// A node's file system, or a part of it. Paths are absolute, as on the node.
pub trait Root {
    /// Reads a file as text, if it is there. `if_private` is what it counts as if not everyone may
    /// read it, since some kinds of file are so on most nodes and still hold nothing unexpected.
    fn read(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>>;

    /// As [`Self::read`], for a file without which the rest can still be judged, such as a key that
    /// only root may read. Failing to read it is no failure of the run.
    fn read_if_allowed(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        self.read(path, if_private)
    }

    fn exists(&self, path: &str) -> bool;

    /// Lists the files in a folder and its subfolders, in lexical order.
    fn list(&self, folder: &str) -> Vec<String>;

    /// Gives a file's permissions, where they are known.
    fn mode(&self, path: &str) -> Option<u32>;
}
