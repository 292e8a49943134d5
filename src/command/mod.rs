//! The commands that turn profiles into files. Each is `run(options) -> Outcome`, and prints nothing.

pub mod build;
pub mod configmap;
pub mod fetch;
pub mod import;
pub mod issue;
pub mod render;
mod revisions;

use std::path::Path;

use crate::base::ambient::Ambient;
use crate::diagnostic::Report;
use crate::output::folder::Folder;

/// What came of a command whose input may have faults.
pub struct Outcome<T> {
    pub report: Report,
    /// Absent if errors in the report stopped the command before it wrote anything.
    pub result: Option<T>,
}

impl<T> Outcome<T> {
    fn stopped(report: Report) -> Self {
        let result = None;
        Self { report, result }
    }

    fn done(report: Report, result: T) -> Self {
        let result = Some(result);
        Self { report, result }
    }
}

/// Takes an output folder for this run, and waits if another has it.
fn open_folder(path: &Path, ledger: &'static str, ambient: Ambient) -> anyhow::Result<Folder> {
    Folder::open(path, ledger, || {
        let reason = format!("Waiting for another run that writes to {}", path.display());
        ambient.progress.waiting(&reason);
    })
}
