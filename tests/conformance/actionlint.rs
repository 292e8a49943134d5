//! actionlint passes our own workflows and that of `docs/guides/ci.md`, with shellcheck for their steps.

use crate::support::{Shell, Work, documented};

#[test]
fn passes_the_documented_workflow() {
    let work = Work::new();
    work.write("nodes.yml", &documented("ci.md", "GitHub Actions"));
    // actionlint leaves the steps unchecked if it finds no shellcheck.
    work.is_silent("hash shellcheck\nactionlint nodes.yml");
}

#[test]
fn passes_our_own_workflows() {
    Work::new().is_silent("hash shellcheck\nactionlint \"$CHECKOUT\"/.github/workflows/*.yml");
}
