//! The effective configuration of one kubelet.

pub mod drop_ins;
mod flags;
mod load;

use std::collections::HashSet;
use std::sync::LazyLock;

pub use self::load::Inputs;
use super::args::Arg;
use super::decode::Fields;
use crate::catalog::value::{Map, Origin, Setting};
use crate::catalog::version::Version;
use crate::catalog::{Catalog, FIELDS, FLAGS};

/// The field that holds the feature gates.
pub const FEATURE_GATES: &str = "featureGates";

/// What is known of the file that `--config` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MainFile {
    Given,
    /// There is one, or may be, but it was not given.
    Unseen,
    /// The kubelet runs on flags alone, with its older and more open defaults.
    Absent,
}

/// A value that a flag took the place of.
#[derive(Clone)]
pub struct Overridden {
    pub name: &'static str,
    pub lost: Setting,
}

/// What a kubelet runs with once it has read its files and flags.
#[derive(Clone)]
pub struct Config {
    pub version: Version,
    pub catalog: &'static Catalog,
    pub main_file: MainFile,
    /// Whether `args` is the whole command line, so that a missing flag means something.
    pub all_flags_known: bool,
    /// Fields by path, and flags that have no field by name. A flag's value stands under its
    /// field's path even in minors that lack the field, so one setting has one name throughout.
    pub settings: Fields,
    /// What the files alone say, before flags.
    pub from_files: Fields,
    /// The fields that a drop-in sets.
    from_drop_ins: Vec<&'static str>,
    /// The gates of `--feature-gates` alone.
    pub flag_gates: Map,
    /// The gates of the main file alone.
    pub main_file_gates: Map,
    pub args: Vec<Arg>,
    pub overridden: Vec<Overridden>,
    /// Fields that the catalog lacks, under their keys.
    pub untyped: Vec<(Vec<String>, serde_json::Value)>,
    /// Values in a file that gave the default instead.
    pub defaulted: Vec<(&'static str, Setting)>,
    /// Settings whose value was refused. Rules say no more about them.
    pub faulty: Vec<&'static str>,
}

impl Config {
    /// What a field is when nothing sets it.
    pub fn default(&self, path: &str) -> Option<&'static Setting> {
        let field = self.catalog.field(path)?;
        match &field.default_without_file {
            Some(default) if self.main_file == MainFile::Absent => Some(default),
            _ => field.default.as_ref(),
        }
    }

    /// Whether a field's value in effect is a drop-in's. Only the main file's relative paths are
    /// joined to its folder.
    pub fn is_from_drop_in(&self, path: &str) -> bool {
        let setting = self.settings.get(path);
        self.from_drop_ins.contains(&path)
            && setting.is_some_and(|setting| setting.origin.flag().is_none())
    }

    /// The value in effect for a field's path, or for the name of a flag that has no field.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        debug_assert!(
            self.catalog.field(name).is_some()
                || self.catalog.flag(name).is_some()
                || is_known_elsewhere(name),
            "{name} is in no minor"
        );
        self.settings.get(name).or_else(|| self.default(name))
    }

    /// As [`Self::get`], with the defaults of flags too.
    pub fn in_effect(&self, name: &str) -> Option<&Setting> {
        self.get(name).or_else(|| self.catalog.flag_default(name))
    }

    /// The same configuration as its files alone would give.
    pub fn without_flags(&self) -> Self {
        Self {
            settings: self.from_files.clone(),
            args: Vec::new(),
            flag_gates: Map::new(),
            all_flags_known: false,
            ..self.clone()
        }
    }

    /// The value, if something other than the kubelet's defaults gave it.
    pub fn explicit(&self, name: &str) -> Option<&Setting> {
        self.get(name)
            .filter(|setting| !matches!(setting.origin, Origin::Kubelet))
    }

    /// Whether a setting is true.
    pub fn is(&self, name: &str) -> bool {
        self.get(name).is_some_and(Setting::is_true)
    }

    /// The text of a setting; empty if it has none.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).map_or("", Setting::text)
    }

    /// A setting that is a whole number.
    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.int()
    }

    /// In nanoseconds; zero where the minor lacks the field.
    pub fn duration(&self, name: &str) -> i64 {
        self.get(name).and_then(Setting::duration).unwrap_or(0)
    }

    /// The items of a list; none if it is not set.
    pub fn list(&self, name: &str) -> &[Setting] {
        self.get(name).map_or(&[], Setting::items)
    }

    /// The entries of a map; none if it is not set.
    pub fn map(&self, name: &str) -> &Map {
        static EMPTY: Map = Map::new();
        self.get(name).map_or(&EMPTY, Setting::map)
    }

    /// Whether a feature gate is on in the end.
    pub fn gate(&self, name: &str) -> bool {
        gate_value(self.catalog, self.map(FEATURE_GATES), name)
    }

    /// A setting's name for messages, with the flag that set it or alone can.
    pub fn label(&self, name: &str) -> String {
        let setting = self.settings.get(name);
        let mut flag = setting.and_then(|setting| setting.origin.flag());
        if flag.is_none() && self.catalog.field(name).is_none() {
            flag = self.catalog.flag_for(name).map(|flag| flag.name);
        }
        label(name, flag)
    }

    /// Says whether no config that was not seen can have set this.
    pub fn is_known(&self, name: &str) -> bool {
        self.main_file != MainFile::Unseen
            || self.catalog.field(name).is_none()
            || self.explicit(name).is_some()
    }

    /// Whether the kubelet is known to have no API server.
    pub fn is_standalone(&self) -> bool {
        match self.get("--kubeconfig") {
            Some(path) => path.is_empty(),
            None => self.all_flags_known && !self.faulty.contains(&"--kubeconfig"),
        }
    }

    /// Whether the kubelet talks to Docker through its built-in shim. Unknown without all the flags.
    pub fn uses_dockershim(&self) -> Option<bool> {
        if !self.catalog.behaviour.has_dockershim {
            return Some(false);
        }
        match self.text("--container-runtime") {
            "" => self.all_flags_known.then_some(true),
            runtime => Some(runtime == "docker"),
        }
    }
}

fn label(name: &str, flag: Option<&str>) -> String {
    match flag {
        Some(flag) if flag != name => format!("{name} ({flag})"),
        _ => name.to_owned(),
    }
}

/// Whether a gate is on when the gates in `set` are given.
pub fn gate_value(catalog: &Catalog, set: &Map, name: &str) -> bool {
    let Some(gate) = catalog.gate(name) else {
        return catalog.value_of_absent_gate(name);
    };
    if gate.locked {
        return gate.default;
    }
    let group = gate.stage.group_gate().and_then(|group| set.get(group));
    set.get(name)
        .or(group)
        .map_or(gate.default, Setting::is_true)
}

/// Whether any minor has a field or flag of this name.
fn is_known_elsewhere(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let fields = FIELDS.rows().map(|row| row.name);
        fields.chain(FLAGS.rows().map(|row| row.name)).collect()
    });
    NAMES.contains(name)
}
