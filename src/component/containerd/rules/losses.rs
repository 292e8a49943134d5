//! Settings that this release has, and that are lost on the way from their file to its plugins.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Context, unknown};
use crate::base::source::Span;
use crate::catalog::containerd::Behaviour;
use crate::catalog::containerd::moves::NAMING_VERSION;
use crate::catalog::containerd::names::{self, PLUGINS};
use crate::component::containerd::config::Config;
use crate::component::containerd::ignored::{Cause, Ignored};
use crate::diagnostic::{quoted, rules};
use crate::syntax::toml::{self, Path};

rules! {
    SETTING_LOST = "containerd-setting-lost", Ignored,
        "Merging and migration drop settings, mostly without a word: 1.x lets an import replace a plugin's whole table, and 2.0 to 2.2 migrate by the last `version` that any file states.",
        "write every file in the config version of this containerd, and keep each plugin's settings in one file", [Loss];
}

/// Why a setting is lost.
pub(super) struct Reason {
    /// A clause that can follow "because".
    pub clause: String,
    /// The line that causes it.
    pub culprit: Option<Span>,
    pub help: String,
}

pub(super) fn check(cx: &mut Context) {
    let config = cx.config;
    let mut groups: IndexMap<(Path, String), (Reason, Vec<&Ignored>)> = IndexMap::new();
    for ignored in config
        .ignored
        .iter()
        .filter(|ignored| makes_a_difference(config, ignored))
    {
        if let Some(reason) = reason(config, ignored) {
            let depth = if ignored.path.key(0) == PLUGINS { 2 } else { 1 };
            let table = ignored.path.parent().prefix(depth);
            let group = groups.entry((table, reason.clause.clone()));
            group.or_insert((reason, Vec::new())).1.push(ignored);
        }
    }
    for ((table, _), (reason, mut lost)) in groups {
        lost.sort_by(|a, b| a.span.key().cmp(&b.span.key()));
        let place = if table.is_empty() {
            String::new()
        } else {
            format!(" of {}", quoted(&format!("[{table}]")))
        };
        let message = format!(
            "containerd ignores {}{place}, because {}",
            keys_of(&lost),
            reason.clause
        );
        let finding = SETTING_LOST
            .finding(message)
            .at(lost.first().map(|first| &first.span));
        cx.report(
            finding
                .also(reason.culprit.as_ref(), "because of this")
                .with_help(reason.help),
        );
    }
}

fn keys_of(lost: &[&Ignored]) -> String {
    const SHOWN: usize = 8;
    let mut keys: Vec<String> = Vec::new();
    let mut more = 0;
    for key in lost.iter().map(|ignored| quoted(&label(&ignored.path))) {
        if keys.len() == SHOWN {
            more += 1;
        } else if !keys.contains(&key) {
            keys.push(key);
        }
    }
    match more {
        0 => keys.join(", "),
        _ => format!("{} and {more} more", keys.join(", ")),
    }
}

/// Gives the last key, or all from the name of the runtime or the registry that it is for.
fn label(path: &Path) -> String {
    let is_map = |key: &Arc<str>| matches!(&**key, "runtimes" | "mirrors" | "configs" | "auths");
    match path.iter().position(is_map) {
        Some(index) if &*path[index] == "runtimes" => {
            path.rebased(index + 1, &Path::default()).to_string()
        }
        Some(index) => path.rebased(index, &Path::default()).to_string(),
        None => path.name().to_owned(),
    }
}

/// Says whether the setting is unknown only in the place where it stands.
pub(super) fn is_misplaced(config: &Config, ignored: &Ignored) -> bool {
    let has_whole_name = ignored.path.key(0) != PLUGINS
        || ignored.path.key(1).contains('.')
        || matches!(&ignored.cause, Cause::Unknown(unknown) if unknown.path.key(1).contains('.'));
    has_whole_name && config.catalog.type_of(&ignored.name()).is_some()
}

/// Says whether containerd ends up with another value than the one that is written.
pub(super) fn makes_a_difference(config: &Config, ignored: &Ignored) -> bool {
    let name = ignored.name();
    if name == names::cni_bin_dir() {
        let folders = config.cni_folders();
        return folders
            .is_none_or(|folders| !toml::texts(&folders.value).eq(ignored.value.as_str()));
    }
    match config.get(&name) {
        Some(effective) => effective.value != ignored.value,
        None => !toml::is_zero(&ignored.value) && !unknown::is_left_over(ignored),
    }
}

/// Gives nothing where the loss is meant, or is that of an unknown key.
pub(super) fn reason(config: &Config, ignored: &Ignored) -> Option<Reason> {
    let reason = |clause: String, culprit: Option<&Span>, help: &str| {
        Some(Reason {
            clause,
            culprit: culprit.cloned(),
            help: help.to_owned(),
        })
    };
    match &ignored.cause {
        Cause::Overridden(_) | Cause::Disabled => None,
        Cause::TableReplaced(_) if ignored.path.key(0) != PLUGINS => None,
        Cause::TableReplaced(by) => reason(
            format!(
                "{}, which `imports` names, replaces the plugin's whole table",
                by.source.name
            ),
            Some(by),
            "repeat these settings in the imported file, or keep the plugin's table in one file",
        ),
        Cause::Zero if tries_to_undo(config, ignored) => reason(
            "an import cannot set a top-level key back to empty, false or 0".into(),
            config.span(&ignored.name()).as_ref(),
            "change the earlier file",
        ),
        Cause::Displaced(by) => reason(
            "the files mix config versions, and the migration keeps only one of two tables".into(),
            Some(by),
            "write every file in the same config version",
        ),
        Cause::NoRuntimesBeside => reason(
            "the migration from config version 2 takes it along only beside a `runtimes` table"
                .into(),
            None,
            "write the file in config version 3, or add a `runtimes` table",
        ),
        Cause::LongName => reason(
            "without `version = 2` plugins go by their short names".into(),
            config.version.as_ref().map(|version| &version.span),
            "put `version = 2` at the top of the file",
        ),
        Cause::Unknown(_) if is_misplaced(config, ignored) => Some(misplaced(config, ignored)),
        Cause::Unknown(_) | Cause::Zero => None,
    }
}

/// Says whether an earlier file has set what this one sets to zero.
fn tries_to_undo(config: &Config, ignored: &Ignored) -> bool {
    let position = |span: &Span| {
        config
            .loaded
            .iter()
            .position(|path| span.source.name.ends_with(path))
    };
    let winner = config.span(&ignored.name());
    winner.is_some_and(|winner| position(&winner) < position(&ignored.span))
}

fn misplaced(config: &Config, ignored: &Ignored) -> Reason {
    let place = config.catalog.path_of(&ignored.name());
    let mut help = format!(
        "write `{}` in `[{}]`, and so on for the rest",
        place.name(),
        place.parent()
    );
    let highest = config.catalog.config_version();
    let may_be_migrated = config.catalog.has(Behaviour::MigratesAfterMerging);
    let mut culprit = config.version.as_ref().map(|version| version.span.clone());
    let clause = match &config.version {
        None if may_be_migrated => {
            help = "put `version = 2` at the top of the file, and give plugins their whole names"
                .into();
            "a file without `version = 2` is not migrated".into()
        }
        Some(version)
            if may_be_migrated && version.span.source.name != ignored.span.source.name =>
        {
            help = "write every file in the same config version".into();
            let file = &version.span.source.name;
            format!(
                "`version = {}` in {file} stops the migration of all files and imports",
                version.value
            )
        }
        _ if highest >= NAMING_VERSION => {
            format!("config version {highest} keeps such settings elsewhere")
        }
        _ => {
            culprit = None;
            format!("that table belongs to a config version above {highest}")
        }
    };
    Reason {
        clause,
        culprit,
        help,
    }
}
