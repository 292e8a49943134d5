//! nodepack compiles YAML profiles into checked kubelet files and reproducible node packages.
//!
//! The interface is the command line, which [`run`] carries out. `docs/internals/architecture.md` maps the modules.

mod base;
mod binaries;
mod catalog;
mod cli;
mod command;
mod compile;
mod component;
mod diagnostic;
mod diff;
mod explain;
mod fleet;
mod format;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzz;
mod import;
mod input;
mod lint;
mod output;
mod package;
mod pki;
mod profile;
mod remote;
mod rollout;
mod rulebook;
mod syntax;
mod template;
mod tree;

pub use cli::run;

/// mimalloc, under the name of an allocator that templates once needed for their limits.
#[deprecated(note = "templates are limited under any allocator; use `mimalloc::MiMalloc`, or none")]
pub type CappedAllocator = mimalloc::MiMalloc;

/// The one value of the type of this name.
#[deprecated(note = "templates are limited under any allocator; use `mimalloc::MiMalloc`, or none")]
#[allow(non_upper_case_globals)]
pub const CappedAllocator: mimalloc::MiMalloc = mimalloc::MiMalloc;
