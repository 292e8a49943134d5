//! Seeded configs with imports, in every config version and with the usual slips.

use std::collections::BTreeMap;

use fastrand::Rng;
use indexmap::IndexMap;

use crate::catalog::containerd::names::{CRI, CRI_IMAGES, CRI_RUNTIME};

/// Stands for the folder of the main file in an absolute import.
pub const FOLDER: &str = "@FOLDER@";
pub const MAIN: &str = "config.toml";

/// Each file that may be imported, with the ways to name it from the main file.
const IMPORTS: [(&str, &[&str]); 4] = [
    ("gpu.toml", &["gpu.toml", "./gpu.toml", "@FOLDER@/gpu.toml"]),
    (
        "conf.d/10-a.toml",
        &[
            "conf.d/*.toml",
            "@FOLDER@/conf.d/*.toml",
            "@FOLDER@/*/1*",
            "conf.d/10-a.toml",
        ],
    ),
    (
        "conf.d/9-b.toml",
        &["@FOLDER@/conf.d/*.toml", "conf.d/../conf.d/9-b.toml"],
    ),
    ("last.toml", &["last.toml", "@FOLDER@/la*.toml"]),
];

/// How a file names its plugins.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Short,
    Whole,
    Split,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

fn chance(rng: &mut Rng, percent: u32) -> bool {
    rng.u32(..100) < percent
}

/// Gives one case's files by their relative paths. The main one always imports something.
pub fn case(seed: u64, index: u64) -> BTreeMap<&'static str, String> {
    let rng = &mut Rng::with_seed(seed.wrapping_mul(1_000_003).wrapping_add(index));
    let usual = pick(
        rng,
        &[
            None,
            Some(2),
            Some(2),
            Some(2),
            Some(2),
            Some(2),
            Some(3),
            Some(3),
        ],
    );
    let mut present: Vec<_> = IMPORTS.into_iter().filter(|_| chance(rng, 45)).collect();
    if present.is_empty() {
        present.push(IMPORTS[0]);
    }
    let mut files = BTreeMap::new();
    for (path, _) in &present {
        let mut imports = Vec::new();
        if chance(rng, 20) {
            let (other, _) = pick(rng, &present);
            imports.push(format!("{FOLDER}/{}", pick(rng, &[other, other, MAIN])));
        }
        files.insert(*path, file(rng, usual, &imports));
    }
    let mut imports: Vec<String> = present
        .iter()
        .map(|(_, names)| pick(rng, names).to_owned())
        .collect();
    if chance(rng, 30) {
        imports.reverse();
    }
    files.insert(MAIN, file(rng, usual, &imports));
    files
}

fn file(rng: &mut Rng, usual: Option<u32>, imports: &[String]) -> String {
    let mut version = usual;
    if chance(rng, 22) {
        version = pick(
            rng,
            &[
                None,
                None,
                None,
                Some(1),
                Some(2),
                Some(2),
                Some(2),
                Some(3),
                Some(3),
                Some(4),
            ],
        );
    }
    let layout = match version {
        _ if chance(rng, 12) => pick(
            rng,
            &[Layout::Short, Layout::Whole, Layout::Whole, Layout::Split],
        ),
        None | Some(1) if usual.is_none() => Layout::Short,
        None | Some(1 | 2) => Layout::Whole,
        Some(_) => Layout::Split,
    };
    let mut top = IndexMap::new();
    top.extend(version.map(|number| ("version".to_owned(), number.to_string())));
    if !imports.is_empty() {
        top.insert("imports".to_owned(), format!("{imports:?}"));
    }
    let mut tables = IndexMap::from([(String::new(), top)]);
    let rows: Vec<&str> = include_str!("settings.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    let of_cri = &rows[rows.iter().position(|row| row.starts_with("CRI")).unwrap()..];
    for _ in 0..rng.u32(1..10) {
        let pool = if chance(rng, 40) { of_cri } else { &rows[..] };
        let cells: Vec<&str> = pick(rng, pool).split('|').map(str::trim).collect();
        let table = tables.entry(header(rng, cells[0], layout)).or_default();
        if cells[0] == "proxy_plugins.stargz" && chance(rng, 90) {
            table.insert("type".into(), "\"snapshot\"".into());
        }
        if !cells[1].is_empty() {
            let values: Vec<&str> = cells[2].split("; ").collect();
            let value = if rng.u32(..250) == 0 {
                pick(rng, &["\"true\"", "7", "[1]", "1.5"])
            } else {
                pick(rng, &values)
            };
            table.insert(key(rng, cells[1]), value.to_owned());
        }
    }
    let mut text = String::new();
    for (header, keys) in tables {
        if !header.is_empty() {
            let times = if rng.u32(..600) == 0 { 2 } else { 1 };
            text += &format!("[{header}]\n").repeat(times);
        }
        text.extend(keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
    }
    match rng.u32(..100) {
        0 => format!("\u{feff}{text}"),
        1..5 => text.replace('\n', "\r\n"),
        _ => text,
    }
}

fn header(rng: &mut Rng, template: &str, layout: Layout) -> String {
    let table = |plugin| {
        format!(
            "plugins.\"{}\"",
            if layout == Layout::Split { plugin } else { CRI }
        )
    };
    let header = template
        .replace("CRI", &table(CRI))
        .replace("RUN", &table(CRI_RUNTIME))
        .replace("IMG", &table(CRI_IMAGES))
        .replace("NAME", pick(rng, &["runc", "runc", "gpu"]));
    match header.split('"').collect::<Vec<_>>()[..] {
        ["plugins.", plugin, ..] if layout == Layout::Short => header.replacen(
            &format!("\"{plugin}\""),
            plugin.rsplit('.').next().unwrap(),
            1,
        ),
        _ => header,
    }
}

fn key(rng: &mut Rng, key: &str) -> String {
    match rng.u32(..100) {
        _ if key.starts_with('"') => key.to_owned(),
        0 => key.to_uppercase(),
        1 => key[..1].to_uppercase() + &key[1..],
        2 | 3 => format!("{key}x"),
        _ => key.to_owned(),
    }
}
