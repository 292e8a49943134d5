//! What the fuzzer in `fuzz/` does with its input. Each entry point must return, whatever the bytes.
//!
//! None of them opens a file, since the input may name any path.

mod case;
mod commands;
#[cfg(test)]
mod tests;

use std::io::Cursor;

use self::case::Case;
use crate::base::duration;
use crate::base::quantity::Quantity;
use crate::diagnostic::{Finding, Report, text};
use crate::format::{self, tar_entries};
use crate::output::ledger;
use crate::package::manifest::{self, Manifest};
use crate::remote::answers;
use crate::rollout::inventory::Inventory;
use crate::rollout::state::NodeStatus;
use crate::syntax::systemd::words::{self, Escapes};
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::File;

/// Drawing a finding costs more than making it.
const MOST_DRAWN: usize = 2;

pub type EntryPoint = fn(&[u8]);

/// Finds an entry point by the name that `scripts/fuzz` has for it.
pub fn entry_point(name: &str) -> Option<EntryPoint> {
    match name {
        "lint" => Some(lint),
        "check" => Some(check),
        "package" => Some(package),
        "records" => Some(records),
        _ => None,
    }
}

fn lint(bytes: &[u8]) {
    draw(commands::lint(&Case::parse(bytes)));
}

fn check(bytes: &[u8]) {
    draw(commands::check(&Case::parse(bytes)));
}

fn draw(findings: Vec<Finding>) {
    text::render(&Report::from_iter(findings.into_iter().take(MOST_DRAWN)));
}

fn package(bytes: &[u8]) {
    if let Ok(package) = format::read::read(Cursor::new(bytes.to_vec())) {
        Manifest::of_package(&package).ok();
    }
    // Without the gzip checksum in its way, the fuzzer reaches the tar reader too.
    tar_entries::for_each(bytes, |path, _, _| tar_entries::contained(path).map(drop)).ok();
}

/// Gives the bytes to each reader of what programs write. All but one give up at once.
fn records(bytes: &[u8]) {
    let mut bundle = Bundle::default();
    let file = File::new(Content::own(bytes), 0o644);
    bundle.files.insert(manifest::PATH.into(), file);
    if let Ok(Some(manifest)) = Manifest::read(&bundle) {
        manifest.node_files(bundle);
    }
    ledger::parse_whole(bytes).ok();
    answers::parse(bytes).ok();
    let text = String::from_utf8_lossy(bytes);
    NodeStatus::parse(&text).ok();
    Inventory::parse(&text);
    assert_round_trips(&text);
}

/// Holds that a value is read back as it was written.
fn assert_round_trips(text: &str) {
    if let Ok(quantity) = Quantity::parse(text) {
        assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity));
    }
    if let Ok(nanoseconds) = duration::parse(text) {
        let written = duration::format(nanoseconds);
        assert_eq!(duration::parse(&written), Ok(nanoseconds));
    }
    if !text.contains('\0') {
        let words = words::read(&words::quote(text), Escapes::C).words;
        assert_eq!(words::expand_specifiers(&words[0]).as_deref(), Ok(text));
    }
}
