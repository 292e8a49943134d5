//! Holds the effective config to `containerd config dump` of real releases, on seeded configs.
//!
//! `cargo test` replays the recorded answers. The ignored tests need the real programs, and
//! `scripts/try-containerds` runs them.

mod generate;
mod real;

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use self::generate::{FOLDER, MAIN};
use self::real::Real;
use super::rooted;
use crate::base::duration;
use crate::catalog::containerd::{Catalog, Version, names};
use crate::syntax::toml::{self, Path, Value};
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::File;

const RECORDED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/containerd-dumps.tsv"
);
const RECORDED_SEED: u64 = 1;
const RECORDED_CASES: u64 = 1200;

type Values = BTreeMap<Path, Value>;
/// The lines of a config, or nothing if containerd refuses it.
type Answer = Option<BTreeSet<String>>;

/// Writes the values as lines. Go's two encoders differ in which empty values they print, so none is kept.
fn shown(values: Values) -> BTreeSet<String> {
    // The first two say how the files were read, and the others depend on the machine.
    let not_compared = ["imports", "version", "platforms", "unpack_config"];
    let mut lines = BTreeSet::new();
    for (path, mut value) in values {
        // Go writes a minute as `1m0s`.
        if let Some(Ok(nanoseconds)) = value.as_str().map(duration::parse) {
            value = duration::format(nanoseconds).into();
        }
        // A runtime or a mirror is there even if all its values are empty.
        if let Some(index) = path
            .iter()
            .position(|key| matches!(&**key, "runtimes" | "mirrors"))
            && path.len() > index + 1
        {
            lines.insert(format!("[{}]", path.prefix(index + 2)));
        }
        let is_empty = toml::is_zero(&value) || value.as_str() == Some("0s") || value.is_table();
        if !is_empty && !not_compared.contains(&path.name()) {
            lines.insert(format!("{path} = {value}"));
        }
    }
    lines
}

fn our_answer(files: &BTreeMap<&str, String>, version: Version) -> Answer {
    const ON_NODE: &str = "/etc/containerd";
    let mut bundle = Bundle::default();
    for (path, text) in files {
        let file = File::new(Content::own(text.replace(FOLDER, ON_NODE)), 0o644);
        bundle.files.insert(format!("{ON_NODE}/{path}"), file);
    }
    let config = rooted::read(&bundle, None, &[])
        .unwrap()
        .files
        .unwrap()
        .config(version);
    if !config.refusals.is_empty() {
        return None;
    }
    let mut values = Values::new();
    let debians = debian_default(config.catalog);
    for (path, setting) in config.dump() {
        let value = match &debians {
            Some((patched, value)) if *patched == path && setting.span.is_none() => value.clone(),
            _ => setting.value,
        };
        values.insert(path, value);
    }
    // Loading a proxy plugin adds its address to its exports, which shows where those are written.
    let exports = Path::of(&["proxy_plugins", "stargz", "exports"]);
    if config.span(&exports).is_some() {
        let address = values[&exports.parent().join(&["address"])].clone();
        values.insert(exports.join(&["address"]), address);
    }
    // Debian builds 1.6 without tracing, and no generated config sets any.
    values.retain(|path, _| path.key(1) != "io.containerd.internal.v1.tracing");
    Some(shown(values))
}

/// Gives the one default that Debian's builds change.
fn debian_default(catalog: &Catalog) -> Option<(Path, Value)> {
    match (catalog.release.major, catalog.release.minor) {
        (1, 6) => None,
        (1, _) => Some((
            catalog.path_of(&names::cni_bin_dir()),
            "/usr/lib/cni".into(),
        )),
        _ => Some((
            names::cni_bin_dirs(),
            vec!["/usr/lib/cni", "/opt/cni/bin"].into(),
        )),
    }
}

fn digest(answer: &Answer) -> String {
    match answer {
        Some(lines) => hex::encode(&Sha256::digest(format!("{lines:?}"))[..4]),
        None => "refused".into(),
    }
}

fn difference(files: &BTreeMap<&str, String>, version: Version, real: &Answer) -> Option<String> {
    let ours = our_answer(files, version);
    let what = match (&ours, real) {
        _ if ours == *real => return None,
        (Some(ours), Some(real)) => {
            let (only_ours, only_real) = (ours.difference(real), real.difference(ours));
            format!(
                "only ours: {only_ours:#?}\nonly real: {only_real:#?}",
                only_ours = Vec::from_iter(only_ours),
                only_real = Vec::from_iter(only_real)
            )
        }
        (None, _) => "only we refuse it".into(),
        (_, None) => "only the real one refuses it".into(),
    };
    let texts: String = files
        .iter()
        .map(|(path, text)| format!("--- {path}\n{text}"))
        .collect();
    Some(format!("=== containerd {version}: {what}\n{texts}"))
}

/// Asks the real ones, prints each difference, and gives the table of their answers with the count of differences.
fn compare(seed: u64, cases: u64) -> (String, usize) {
    let reals = Real::all();
    let ask = |index| {
        let files = generate::case(seed, index);
        let (mut digests, mut differences) = (Vec::new(), Vec::new());
        for real in &reals {
            let answer = real.answer(&files);
            differences.extend(difference(&files, real.version, &answer));
            digests.push(digest(&answer));
        }
        (digests.join("\t"), differences)
    };
    let (rows, differences): (Vec<String>, Vec<Vec<String>>) =
        (0..cases).into_par_iter().map(ask).unzip();
    let differences = differences.concat();
    let versions: Vec<String> = reals.iter().map(|real| real.version.to_string()).collect();
    let table = format!("{}\n{}\n", versions.join("\t"), rows.join("\n"));
    let (answers, refusals) = (rows.len() * reals.len(), table.matches("refused").count());
    println!("{}", differences.join("\n"));
    println!(
        "seed {seed}: {} of {answers} answers agree; {refusals} are refusals",
        answers - differences.len()
    );
    (table, differences.len())
}

#[test]
fn the_effective_config_equals_the_recorded_dumps() {
    let table = fs::read_to_string(RECORDED).unwrap();
    let mut rows = table.lines().map(|line| line.split('\t'));
    let versions: Vec<Version> = rows
        .next()
        .unwrap()
        .map(|text| text.parse().unwrap())
        .collect();
    let mut differing = Vec::new();
    for (index, row) in (0..).zip(rows) {
        let files = generate::case(RECORDED_SEED, index);
        for (version, recorded) in versions.iter().zip(row) {
            if digest(&our_answer(&files, *version)) != recorded {
                differing.push(format!("case {index} on {version}"));
            }
        }
    }
    assert_eq!(table.lines().count() as u64, RECORDED_CASES + 1);
    assert!(
        differing.is_empty(),
        "`scripts/try-containerds {RECORDED_SEED}` shows how these differ: {differing:?}"
    );
}

#[test]
#[ignore = "needs the real containerds"]
fn record() {
    fs::write(RECORDED, compare(RECORDED_SEED, RECORDED_CASES).0).unwrap();
}

#[test]
#[ignore = "needs the real containerds"]
fn real_dumps_agree() {
    let number = |name| env::var(name).unwrap().parse().unwrap();
    assert_eq!(compare(number("SEED"), number("CASES")).1, 0);
}

#[test]
#[ignore = "needs the real containerds"]
fn real_defaults_agree() {
    let empty = BTreeMap::from([(MAIN, String::new())]);
    for real in Real::all() {
        let schema = &Catalog::of(real.version).schema;
        for (path, value) in &real.defaults {
            let known = schema
                .find(path)
                .and_then(|schema| schema.of.convert(value));
            assert!(
                known.is_some(),
                "{path} of {} is not in the catalog",
                real.version
            );
        }
        assert_eq!(
            difference(&empty, real.version, &Some(shown(real.defaults.clone()))),
            None
        );
    }
}
