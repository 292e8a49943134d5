//! nodepack compiles YAML profiles into checked kubelet files and reproducible node packages.
//!
//! The interface is the command line, which [`run`] carries out. `docs/architecture.md` maps the modules.

mod arch;
mod binaries;
mod bundle;
mod cli;
mod compile;
mod diagnostic;
mod diff;
mod explain;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzz;
mod import;
mod kubelet;
mod limits;
mod node;
mod output;
mod package;
mod packaging;
mod pki;
mod profile;
mod render;
mod rulebook;
mod rules;
mod secret;
mod source;
mod suggest;
mod systemd;
mod workspace;
mod yaml;

pub use cli::run;
pub use render::memory_cap::CappedAllocator;
