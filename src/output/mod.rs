//! Writing results to a folder, so that a run which fails at any point loses nothing.

pub mod folder;
pub mod history;
pub mod ledger;
pub mod packages;
mod spool;
pub mod tree;
