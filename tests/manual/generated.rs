//! The pages that the binary prints whole.

use crate::expect_page;
use crate::sandbox::Sandbox;

fn markdown_of(command: &str) -> String {
    let line = format!("{command} --output-format markdown");
    Sandbox::empty().run(&line).ok().stdout
}

#[test]
fn the_page_of_rules_is_current() {
    expect_page("docs/reference/rules.md", &markdown_of("rules"));
}

#[test]
fn the_page_of_keys_is_current() {
    expect_page("docs/reference/keys.md", &markdown_of("schema"));
}
