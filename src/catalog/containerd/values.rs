//! The settings whose text containerd checks only as it starts.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::table;
use crate::syntax::toml::Path;

pub struct Constraint {
    /// A `*` stands for any key.
    pub name: Path,
    pub allowed: Allowed,
    pub consequence: Consequence,
}

pub enum Allowed {
    Duration,
    Words(Vec<&'static str>),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Consequence {
    Exit,
    NoCri,
    /// It uses the default instead.
    Default,
}

pub static CONSTRAINTS: LazyLock<Vec<Constraint>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/values.tsv");
    table::parse_lines(text, |cells| Constraint {
        name: Path::parse(cells.name()),
        allowed: match cells.text("allowed") {
            "duration" => Allowed::Duration,
            words => Allowed::Words(words.split(' ').collect()),
        },
        consequence: cells.variant("consequence"),
    })
});
