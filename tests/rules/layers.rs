//! Each module uses only those before it in the table of `docs/internals/architecture.md`.

use std::collections::BTreeSet;
use std::fs;

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::sandbox::repository;

/// Reads the modules from the first column of the table, lowest first.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(repository("docs/internals/architecture.md")).unwrap();
    let table = page
        .split("## Modules")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|").unwrap();
    row.captures_iter(table)
        .map(|found| found[1].to_owned())
        .collect()
}

#[test]
fn every_module_is_listed_and_uses_only_lower_ones() {
    let layers = layers();
    let rank = |module: &str| layers.iter().position(|layer| layer == module);
    // Both `crate::a::…` and `crate::{a, b}`.
    let path = Regex::new(r"\bcrate::(?:(\w+)|\{([^}]*)\})").unwrap();
    let source = repository("src");
    let mut seen = BTreeSet::new();
    let mut faults = BTreeSet::new();
    for entry in WalkDir::new(&source) {
        let file = entry.unwrap().into_path();
        if !file.is_file() {
            continue;
        }
        let within = file.strip_prefix(&source).unwrap();
        let module = within
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        seen.insert(module.to_owned());
        let text = fs::read_to_string(&file).unwrap();
        for found in path.captures_iter(&text) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str();
            for used in names
                .split(',')
                .map(|name| name.trim().split("::").next().unwrap())
            {
                if rank(used) > rank(module) {
                    faults.insert(format!("{} uses {used}", within.display()));
                }
            }
        }
    }
    assert_eq!(seen, BTreeSet::from_iter(layers.iter().cloned()));
    assert!(faults.is_empty(), "{faults:#?}");
}
