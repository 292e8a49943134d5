//! The manual says what the binary does, and its links lead somewhere.
//!
//! `UPDATE_DOCS=1 cargo test --test manual` writes today's output into the pages instead of failing.

mod generated;
mod links;
#[allow(dead_code, reason = "other test targets use the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod transcript;
mod walks;

use std::{env, fs};

use similar::TextDiff;

use crate::sandbox::repository;

fn read_page(page: &str) -> String {
    fs::read_to_string(repository(page)).unwrap()
}

/// Fails unless the page has this text, or with `UPDATE_DOCS` set, gives it this text.
#[track_caller]
fn expect_page(page: &str, text: &str) {
    let written = read_page(page);
    if written == text {
        return;
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(repository(page), text).unwrap();
    }
    let difference = TextDiff::from_lines(written.as_str(), text);
    panic!(
        "{page} is out of date. If the new text is right, run `UPDATE_DOCS=1 cargo test --test manual`.\n{}",
        difference.unified_diff()
    );
}
