//! Where a setting lives in each config version.
//!
//! A setting's *name* is its path in config version 3, which is how it is known across versions.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::schema::ANY_KEY;
use super::version::Releases;
use crate::catalog::table;
use crate::syntax::toml::Path;

/// The config version whose paths are the settings' names.
pub const NAMING_VERSION: i64 = 3;

/// One step of a migration. They are taken in the order of the table.
pub struct Move {
    pub from: Path,
    pub to: Path,
    /// The first config version with the new place.
    pub config_version: i64,
    pub releases: Releases,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    /// It is exempt from the later steps.
    Stay,
    /// What the new place holds already is lost.
    Replace,
    /// The same, but it is itself lost unless a `runtimes` table stands beside it.
    ReplaceBesideRuntimes,
    /// The same, and it becomes a list of one.
    IntoList,
    /// It is lost if the new place holds anything.
    Yield,
}

pub static MOVES: LazyLock<Vec<Move>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/moves.tsv");
    table::parse_lines(text, |cells| Move {
        from: Path::parse(cells.text("from")),
        to: Path::parse(cells.text("to")),
        config_version: cells.json("config_version"),
        releases: super::releases(cells),
        manner: cells.variant("manner"),
    })
});

impl Move {
    pub fn forwards(&self, path: &Path) -> Option<Path> {
        rewrite(path, &self.from, &self.to)
    }

    fn backwards(&self, path: &Path) -> Option<Path> {
        rewrite(path, &self.to, &self.from)
    }
}

fn rewrite(path: &Path, from: &Path, to: &Path) -> Option<Path> {
    if !path.is_within(from) {
        return None;
    }
    let is_any = |key: &Arc<str>| &**key == ANY_KEY;
    let matched = from.iter().position(is_any).map(|index| &path[index]);
    let start = to.iter().map(|key| match matched {
        Some(matched) if is_any(key) => Arc::clone(matched),
        _ => Arc::clone(key),
    });
    Some(path.rebased(from.len(), &start.collect()))
}

pub fn stays(path: &Path) -> bool {
    let mut staying = MOVES.iter().filter(|step| step.manner == Manner::Stay);
    staying.any(|step| path.is_within(&step.from))
}

/// Gives the path that a setting of one config version has in another. A setting that the other
/// lacks gets the path that it would have.
pub fn translate(path: &Path, from_version: i64, to_version: i64) -> Path {
    let mut path = path.clone();
    if stays(&path) {
        return path;
    }
    let between = from_version.min(to_version) + 1..=from_version.max(to_version);
    // A value that becomes a list is another setting, with a name of its own.
    let steps = MOVES
        .iter()
        .filter(|step| between.contains(&step.config_version) && step.manner != Manner::IntoList);
    if from_version < to_version {
        for step in steps {
            path = step.forwards(&path).unwrap_or(path);
        }
    } else {
        for step in steps.rev() {
            path = step.backwards(&path).unwrap_or(path);
        }
    }
    path
}
