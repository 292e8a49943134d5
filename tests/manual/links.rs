//! Every relative link leads to a file and a heading, and the index lists every page.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::sandbox::repository;

const INDEX: &str = "docs/README.md";

struct Link {
    written: String,
    file: PathBuf,
    anchor: Option<String>,
}

fn manual_pages() -> Vec<PathBuf> {
    let entries = WalkDir::new(repository("docs")).sort_by_file_name();
    entries
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// Gives a page's text without its fenced blocks, in which nothing is a link or a heading.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

fn relative_links(page: &Path) -> Vec<Link> {
    let text = prose(page);
    let pattern = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let links = pattern.captures_iter(&text).map(|found| Link {
        written: found[0].to_owned(),
        file: match &found[1] {
            "" => page.to_owned(),
            path => page.parent().unwrap().join(path),
        },
        anchor: found.get(2).map(|anchor| anchor.as_str().to_owned()),
    });
    links.collect()
}

/// Names a page's headings as GitHub does.
fn anchors(page: &Path) -> Vec<String> {
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    prose(page)
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches('#').trim().to_lowercase())
        .map(|heading| heading.replace(is_dropped, "").replace(' ', "-"))
        .collect()
}

fn leads_somewhere(link: &Link) -> bool {
    match &link.anchor {
        Some(anchor) => link.file.is_file() && anchors(&link.file).contains(anchor),
        None => link.file.exists(),
    }
}

fn broken_links(page: &Path) -> Vec<String> {
    let links = relative_links(page).into_iter();
    links
        .filter(|link| !leads_somewhere(link))
        .map(|link| format!("{}: {}", page.display(), link.written))
        .collect()
}

#[test]
fn every_relative_link_leads_to_its_file_and_heading() {
    let mut pages = manual_pages();
    pages.push(repository("README.md"));
    let broken: Vec<String> = pages.iter().flat_map(|page| broken_links(page)).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("a.md");
    let text = "# It's `here`\n[1](#its-here) [2](a.md) [3](https://example.org/#x)\n\
                [4](b.md) [5](a.md#code)\n```\n# Code\n[6](c.md)\n```\n";
    fs::write(&page, text).unwrap();
    let expected = ["](b.md)", "](a.md#code)"].map(|link| format!("{}: {link}", page.display()));
    assert_eq!(broken_links(&page), expected);
}

#[test]
fn the_index_lists_every_page() {
    let index = repository(INDEX);
    let links = relative_links(&index).into_iter();
    let listed: BTreeSet<PathBuf> = links.map(|link| link.file).collect();
    let mut unlisted = manual_pages();
    unlisted.retain(|page| *page != index && !listed.contains(page));
    assert!(unlisted.is_empty(), "{INDEX} lacks {unlisted:#?}");
}
