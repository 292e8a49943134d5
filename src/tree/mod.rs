//! Files, and the places that hold them: a bundle, a folder or a git revision.

pub mod bundle;
pub mod content;
pub mod file;
pub mod git;
pub mod node_root;
pub mod root;
pub mod special;
pub mod workspace;
