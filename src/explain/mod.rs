//! `explain`: each value in effect on a host, with where it came from and what it overrode.

mod fit;
pub mod present;
mod rows;
mod size;
pub mod terminal;

use anyhow::ensure;

pub use self::rows::Row;
use crate::base::ambient::Ambient;
use crate::base::suggest;
use crate::catalog::version::Version;
use crate::component::kubelet::allocatable::{self, Budget, Machine};
use crate::diagnostic::{Report, quoted};
use crate::fleet::{Fleet, Profiles};

/// The name that asks for the table of resources alone.
pub const ALLOCATABLE: &str = "allocatable";

pub struct Options {
    /// Their selection names the one host.
    pub profiles: Profiles,
    /// Only this field, flag or profile key, and what lies under it.
    pub key: Option<String>,
}

pub struct Outcome {
    pub report: Report,
    /// A faulty host is still explained, since that is how its fault is traced.
    pub answer: Answer,
}

pub enum Answer {
    Explained(Box<Explanation>),
    /// The message says that the host has no such key.
    NoSuchKey(String),
    /// The report says why.
    NoHost,
}

pub struct Explanation {
    pub host: String,
    pub version: Version,
    pub rows: Vec<Row>,
    pub budgets: [Budget; 3],
}

pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Outcome> {
    let mut fleet = Fleet::load(&options.profiles, ambient)?;
    ensure!(
        fleet.hosts.len() < 2,
        "{} matches {} hosts; name one",
        quoted(&options.profiles.selection.hosts.join(" ")),
        fleet.hosts.len()
    );
    let compiled = fleet.compile(|compiled| compiled).pop();
    let answer = match compiled.zip(fleet.hosts.first()) {
        Some((compiled, entry)) => {
            let explanation = Explanation {
                host: compiled.host.name.to_string(),
                version: compiled.host.version.value.clone(),
                rows: rows::of(&compiled, entry, &fleet.layers),
                budgets: allocatable::budgets(compiled.config(), &Machine::of(&compiled.host)),
            };
            narrowed(explanation, options.key.as_deref())
        }
        None => Answer::NoHost,
    };
    let report = fleet.report;
    Ok(Outcome { report, answer })
}

fn narrowed(mut explanation: Explanation, key: Option<&str>) -> Answer {
    if let Some(key) = key {
        if key != ALLOCATABLE && !explanation.rows.iter().any(|row| row.matches(key)) {
            let keys = explanation.rows.iter().map(|row| row.key.as_str());
            let help = suggest::did_you_mean(key, keys).map(|help| format!("; {help}"));
            let (host, key, help) = (explanation.host, quoted(key), help.unwrap_or_default());
            return Answer::NoSuchKey(format!("{host} has no setting {key}{help}"));
        }
        explanation.rows.retain(|row| row.matches(key));
    }
    Answer::Explained(Box::new(explanation))
}
