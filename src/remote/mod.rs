//! Other machines, reached through the user's own programs.

pub mod answers;
pub mod files;
pub mod program;
pub mod ssh;
