//! Loading, in the kubelet's order: the file over the defaults, then its drop-ins, then flags.
//!
//! Mirrors `NewKubeletCommand` in `cmd/kubelet/app/server.go`, and the defaults that depend on other
//! settings in `pkg/kubelet/apis/config/v1beta1/defaults.go`.

use super::{Config, FEATURE_GATES, MainFile, gate_value};
use crate::catalog::Catalog;
use crate::catalog::value::{Map, Origin, Setting, Type, Value};
use crate::catalog::version::Version;
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::decode::{Decoded, Fields};
use crate::diagnostic::Finding;

pub(super) const REPORT_FREQUENCY: &str = "nodeStatusReportFrequency";
pub(super) const UPDATE_FREQUENCY: &str = "nodeStatusUpdateFrequency";
pub(super) const SERIALIZE_PULLS: &str = "serializeImagePulls";
pub(super) const EVICTION_HARD: &str = "evictionHard";

/// Everything that a kubelet is started with.
pub struct Inputs<'a> {
    pub version: &'a Version,
    pub main_file: MainFile,
    pub file: &'a Decoded,
    /// In the order in which the kubelet merges them.
    pub drop_ins: &'a [Decoded],
    pub args: &'a [Arg],
    /// Whether `args` is the whole command line, so that a missing flag means something.
    pub all_flags_known: bool,
}

impl Config {
    /// Works out the configuration in effect, and reports what is lost or refused on the way.
    pub fn new(inputs: &Inputs, findings: &mut Vec<Finding>) -> Self {
        let files = || inputs.drop_ins.iter().chain([inputs.file]);
        let mut config = Self {
            version: inputs.version.clone(),
            catalog: Catalog::of(inputs.version.minor),
            main_file: inputs.main_file,
            all_flags_known: inputs.all_flags_known,
            settings: Fields::new(),
            from_files: Fields::new(),
            from_drop_ins: Vec::new(),
            flag_gates: Map::new(),
            main_file_gates: Map::new(),
            args: inputs.args.to_vec(),
            overridden: Vec::new(),
            untyped: files().flat_map(|file| file.untyped.clone()).collect(),
            defaulted: Vec::new(),
            faulty: files().flat_map(|file| file.faulty.clone()).collect(),
        };
        let flags = config.parse_flags(inputs.args, findings);
        if let Some(gates) = flags.get(FEATURE_GATES) {
            config.flag_gates = gates.map().clone();
        }
        config.load_main_file(&inputs.file.fields);
        let names_a_folder = flags.get("--config-dir").is_some_and(|dir| !dir.is_empty());
        if names_a_folder || !inputs.drop_ins.is_empty() {
            config.merge_drop_ins(inputs.drop_ins, &flags, findings);
        }
        config.from_files = config.settings.clone();
        config.apply_flags(flags);
        config
    }

    fn load_main_file(&mut self, fields: &Fields) {
        for (path, setting) in fields {
            if !setting.is_null() {
                self.store(path, self.with_nulls_as_zeros(path, setting));
            }
        }
        self.main_file_gates = self.map(FEATURE_GATES).clone();
        if self.settings.contains_key(UPDATE_FREQUENCY) {
            self.default_report_frequency();
        }
        self.default_serialized_pulls();
        self.default_gated_fields();
        if self.is("mergeDefaultEvictionSettings") {
            self.merge_default_thresholds();
        }
    }

    /// Go decodes a map's `null` entry as the zero of the map's values.
    fn with_nulls_as_zeros(&self, path: &str, setting: &Setting) -> Setting {
        let mut setting = setting.clone();
        let kind = self.catalog.field(path).map(|field| &field.kind);
        if let (Value::Map(map), Some(Type::Map(inner))) = (&mut setting.value, kind) {
            for entry in map.values_mut().filter(|entry| entry.is_null()) {
                entry.value = inner.zero();
            }
        }
        setting
    }

    /// Sets a field from a file, unless the kubelet takes that value for an absent one.
    pub(super) fn store(&mut self, path: &'static str, setting: Setting) {
        if self.is_lost_in_a_file(path, &setting) {
            self.settings.remove(path);
            self.defaulted.push((path, setting));
        } else {
            self.settings.insert(path, setting);
        }
    }

    /// Whether a file that gives this value gets the default instead.
    pub fn is_lost_in_a_file(&self, path: &str, setting: &Setting) -> bool {
        let reset = &self.catalog.behaviour.fields_reset_by_flags;
        if reset.iter().any(|field| field == path) {
            return true;
        }
        let Some(field) = self.catalog.field(path) else {
            return false;
        };
        let is_zero_duration = field.kind.is_duration() && setting.duration() == Some(0);
        field.zero_is_default && (setting.is_empty() || is_zero_duration)
    }

    /// Gives a field that has no value one that follows from other settings.
    fn derive(&mut self, path: &'static str, value: Value) {
        let setting = Setting::new(value, &Origin::Kubelet);
        self.settings.get_or_insert(path, setting);
    }

    pub(super) fn default_report_frequency(&mut self) {
        if let Some(update) = self.get(UPDATE_FREQUENCY) {
            self.derive(REPORT_FREQUENCY, update.value.clone());
        }
    }

    pub(super) fn default_serialized_pulls(&mut self) {
        if self.int("maxParallelImagePulls") > Some(1) {
            self.derive(SERIALIZE_PULLS, Value::Bool(false));
        }
    }

    /// Fills in the defaults that only a gate brings.
    pub(super) fn default_gated_fields(&mut self) {
        let gates = self.gates_while_reading(self.map(FEATURE_GATES));
        for field in &self.catalog.field_gates {
            if let Some(default) = field.default_with_gate
                && gate_value(self.catalog, &gates, field.gate)
            {
                self.derive(field.name, Value::Text(default.into()));
            }
        }
    }

    /// The gates in force while a file is given its defaults. Until then, its gates beat the flag's.
    pub fn gates_while_reading(&self, file_gates: &Map) -> Map {
        let mut gates = self.flag_gates.clone();
        gates.extend(file_gates.clone());
        gates
    }

    fn merge_default_thresholds(&mut self) {
        let defaults = self.default(EVICTION_HARD).map(Setting::map);
        if let Some(setting) = self.settings.get_mut(EVICTION_HARD) {
            let mut signals = defaults.cloned().unwrap_or_default();
            signals.extend(setting.map().clone());
            setting.value = Value::Map(signals);
        }
    }
}
