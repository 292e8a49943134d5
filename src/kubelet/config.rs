//! The effective configuration: defaults, then the file, its drop-ins, and flags.

use super::args::{Arg, BAD_FLAG_VALUE};
use super::catalog::{Catalog, FIELDS, FLAGS};
use super::decode::{Decoded, Fields};
use super::flag_value;
use super::value::{Map, Origin, Setting, Type, Value};
use super::version::Version;
use crate::diagnostic::{Finding, quoted};
use crate::secret;
use crate::systemd::UNKNOWN;

/// What is known of the file that `--config` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MainFile {
    Given,
    /// There is one, or may be, but it was not given.
    Unseen,
    /// The kubelet runs on flags alone, with its older and more open defaults.
    Absent,
}

pub struct Inputs<'a> {
    pub version: &'a Version,
    pub main_file: MainFile,
    pub file: &'a Decoded,
    pub drop_ins: &'a [Decoded],
    pub args: &'a [Arg],
    /// Whether `args` is the whole command line, so that a missing flag means something.
    pub all_flags_known: bool,
}

/// A value that a flag took the place of.
#[derive(Clone)]
pub struct Overridden {
    pub name: &'static str,
    pub lost: Setting,
}

#[derive(Clone)]
pub struct Config {
    pub version: Version,
    pub catalog: &'static Catalog,
    pub main_file: MainFile,
    pub all_flags_known: bool,
    /// Fields by path, and flags that have no field by name. A flag's value stands under its
    /// field's path even in minors that lack the field, so one setting has one name throughout.
    pub settings: Fields,
    /// What the files alone say, before flags.
    pub from_files: Fields,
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
    pub fn new(inputs: &Inputs, findings: &mut Vec<Finding>) -> Self {
        let mut config = Self {
            version: inputs.version.clone(),
            catalog: Catalog::of(inputs.version.minor),
            main_file: inputs.main_file,
            all_flags_known: inputs.all_flags_known,
            settings: Fields::new(),
            from_files: Fields::new(),
            args: inputs.args.to_vec(),
            overridden: Vec::new(),
            untyped: inputs
                .drop_ins
                .iter()
                .chain([inputs.file])
                .flat_map(|file| file.untyped.iter().cloned())
                .collect(),
            defaulted: Vec::new(),
            faulty: inputs.drop_ins.iter().chain([inputs.file]).flat_map(|file| file.faulty.iter().copied()).collect(),
        };
        let flags = config.parse_flags(inputs.args, findings);
        config.load_file(&inputs.file.fields);
        config.derive_defaults(flags.get("featureGates"));
        for drop_in in inputs.drop_ins {
            config.patch(&drop_in.fields);
        }
        config.from_files = config.settings.clone();
        config.apply_flags(flags);
        config
    }

    fn load_file(&mut self, fields: &Fields) {
        for (path, setting) in fields.iter().filter(|(_, setting)| !setting.is_null()) {
            let mut setting = setting.clone();
            if let (Value::Map(map), Some(Type::Map(inner))) =
                (&mut setting.value, self.catalog.field(path).map(|field| &field.kind))
            {
                map.values_mut().filter(|entry| entry.is_null()).for_each(|entry| entry.value = inner.zero());
            }
            self.store(path, setting);
        }
    }

    fn store(&mut self, path: &'static str, setting: Setting) {
        if self.is_lost_in_a_file(path, &setting) {
            self.settings.remove(path);
            self.defaulted.push((path, setting));
        } else {
            self.settings.insert(path, setting);
        }
    }

    /// Whether a file that gives this value gets the default instead.
    pub fn is_lost_in_a_file(&self, path: &str, setting: &Setting) -> bool {
        self.catalog.fact("fields-reset-by-flags").is_some_and(|fields| fields.split(' ').any(|field| field == path))
            || self.catalog.field(path).is_some_and(|field| {
                let is_duration = matches!(field.kind, Type::Duration | Type::DurationOrNanoseconds);
                field.zero_is_default && (setting.is_empty() || (is_duration && setting.duration() == Some(0)))
            })
    }

    /// Defaults that depend on other settings of the main file.
    fn derive_defaults(&mut self, flag_gates: Option<&Setting>) {
        let derived = |value| Setting::new(value, &Origin::Kubelet);
        if let Some(update) = self.settings.get("nodeStatusUpdateFrequency").map(|update| derived(update.value.clone()))
        {
            self.settings.entry("nodeStatusReportFrequency").or_insert(update);
        }
        if self.int("maxParallelImagePulls").is_some_and(|pulls| pulls > 1) {
            self.settings.entry("serializeImagePulls").or_insert(derived(Value::Bool(false)));
        }
        if self.is("mergeDefaultEvictionSettings") {
            let defaults = self.default("evictionHard").map(Setting::map);
            if let Some(Value::Map(signals)) = self.settings.get_mut("evictionHard").map(|setting| &mut setting.value) {
                for (signal, threshold) in defaults.into_iter().flatten() {
                    signals.entry(signal.clone()).or_insert_with(|| threshold.clone());
                }
            }
        }
        // At this point the file's gates still beat the flag's.
        let mut gates = flag_gates.map(|gates| gates.map().clone()).unwrap_or_default();
        gates.extend(self.map("featureGates").clone());
        for row in &self.catalog.field_gates {
            let [gate, _, _, default] = row.cells();
            if super::table::optional(default).is_some() && gate_value(self.catalog, &gates, gate) {
                self.settings.entry(row.name).or_insert(derived(Value::Text(default.into())));
            }
        }
    }

    /// A drop-in is a JSON merge patch on the configuration so far, defaults included.
    fn patch(&mut self, fields: &Fields) {
        let internal_form = self.catalog.does("drop-ins-patch-internal-form");
        for (&path, setting) in fields {
            match &setting.value {
                _ if internal_form && (setting.is_null() || path == "resolvConf") => {}
                Value::Null => self.settings.retain(|known, _| {
                    known.strip_prefix(path).is_none_or(|rest| !rest.is_empty() && !rest.starts_with('.'))
                }),
                Value::Map(changes) => {
                    let mut map = self.get(path).map(|current| current.map().clone()).unwrap_or_default();
                    map.extend(changes.clone());
                    map.retain(|_, entry| !entry.is_null());
                    self.settings.insert(path, Setting::new(Value::Map(map), &setting.origin));
                }
                _ if internal_form => drop(self.settings.insert(path, setting.clone())),
                _ => self.store(path, setting.clone()),
            }
        }
    }

    /// A repeated list or map flag accumulates; of any other the last wins.
    fn parse_flags(&mut self, args: &[Arg], findings: &mut Vec<Finding>) -> Fields {
        let mut flags = Fields::new();
        for arg in args {
            let Some(flag) = arg.flag(self.version.minor, findings) else { continue };
            let name = flag.field.unwrap_or(flag.name);
            if arg.value.contains(UNKNOWN) {
                self.faulty.push(name);
                continue;
            }
            if arg.value.is_empty() && matches!(flag.syntax, Some("ip" | "reserved-memory")) {
                continue;
            }
            let mut setting =
                match flag_value::parse(flag, &arg.value, &Origin::Flag(flag.name, arg.span.clone()), self.catalog) {
                    Ok(setting) => setting,
                    Err(cause) => {
                        let value = quoted(&secret::shown(name, &arg.value));
                        let message = format!(
                            "{} cannot be {value}: {cause} (kubelet {})",
                            label(name, Some(flag.name)),
                            self.version.minor
                        );
                        findings.push(BAD_FLAG_VALUE.finding(message).at(arg.span.as_ref()));
                        self.faulty.push(name);
                        continue;
                    }
                };
            if let Value::Map(map) = &mut setting.value {
                for (key, span) in &arg.key_spans {
                    map.entry(key.clone())
                        .and_modify(|entry| entry.origin = Origin::Flag(flag.name, Some(span.clone())));
                }
            }
            match (flags.remove(name), &mut setting.value) {
                (Some(earlier), Value::Map(map)) => {
                    for (key, entry) in earlier.map() {
                        match map.entry(key.clone()).or_insert_with(|| Setting::new(Value::Null, &entry.origin)) {
                            Setting { value: Value::List(values), .. } => {
                                drop(values.splice(..0, entry.items().iter().cloned()))
                            }
                            later if later.is_null() => *later = entry.clone(),
                            later if later != entry => self.overridden.push(Overridden {
                                name,
                                lost: Setting::new(Value::Map([(key.clone(), entry.clone())].into()), &entry.origin),
                            }),
                            _ => {}
                        }
                    }
                }
                (Some(earlier), Value::List(items)) if flag.syntax != Some("taints") => {
                    drop(items.splice(..0, earlier.items().iter().cloned()))
                }
                (Some(lost), _) => self.overridden.push(Overridden { name, lost }),
                (None, _) => {}
            }
            flags.insert(name, setting);
        }
        flags
    }

    fn apply_flags(&mut self, flags: Fields) {
        for (name, mut setting) in flags {
            if let Some(lost) = self.settings.remove(name) {
                // Gates merge by key. Every other flag replaces the file's value whole.
                if let (Value::Map(gates), "featureGates") = (&mut setting.value, name) {
                    for (gate, value) in lost.map() {
                        gates.entry(gate.clone()).or_insert_with(|| value.clone());
                    }
                }
                self.overridden.push(Overridden { name, lost });
            }
            self.settings.insert(name, setting);
        }
    }

    /// Where a value is the one that `intended` has, it is given that value's origin.
    pub fn with_origins_of(mut self, intended: &Self) -> Self {
        for (name, setting) in &mut self.settings {
            if let Some(same) = intended.settings.get(name).filter(|same| *same == setting) {
                *setting = same.clone();
            }
        }
        self
    }

    pub fn default(&self, path: &str) -> Option<&'static Setting> {
        let field = self.catalog.field(path)?;
        field.default_without_file.as_ref().filter(|_| self.main_file == MainFile::Absent).or(field.default.as_ref())
    }

    /// The value in effect for a field's path, or for the name of a flag that has no field.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        debug_assert!(
            self.catalog.field(name).is_some() || self.catalog.flag(name).is_some() || is_known_elsewhere(name),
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
        Self { settings: self.from_files.clone(), args: Vec::new(), all_flags_known: false, ..self.clone() }
    }

    /// The value, if something other than the kubelet's defaults gave it.
    pub fn explicit(&self, name: &str) -> Option<&Setting> {
        self.get(name).filter(|setting| !matches!(setting.origin, Origin::Kubelet))
    }

    pub fn is(&self, name: &str) -> bool {
        self.get(name).is_some_and(Setting::is_true)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).map_or("", Setting::text)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.int()
    }

    /// In nanoseconds; zero where the minor lacks the field.
    pub fn duration(&self, name: &str) -> i64 {
        self.get(name).and_then(Setting::duration).unwrap_or(0)
    }

    pub fn list(&self, name: &str) -> &[Setting] {
        self.get(name).map_or(&[], Setting::items)
    }

    pub fn map(&self, name: &str) -> &Map {
        static EMPTY: Map = Map::new();
        self.get(name).map_or(&EMPTY, Setting::map)
    }

    pub fn gate(&self, name: &str) -> bool {
        gate_value(self.catalog, self.map("featureGates"), name)
    }

    /// A setting's name for messages, with the flag that set it or alone can.
    pub fn label(&self, name: &str) -> String {
        let only_flag =
            || self.catalog.flag_for(name).filter(|_| self.catalog.field(name).is_none()).map(|flag| flag.name);
        label(name, self.settings.get(name).and_then(|setting| setting.origin.flag()).or_else(only_flag))
    }

    /// Whether the kubelet is known to have no API server.
    pub fn is_standalone(&self) -> bool {
        self.get("--kubeconfig")
            .map_or(self.all_flags_known && !self.faulty.contains(&"--kubeconfig"), Setting::is_empty)
    }

    /// Whether the kubelet talks to Docker through its built-in shim. Unknown without all the flags.
    pub fn uses_dockershim(&self) -> Option<bool> {
        match self.text("--container-runtime") {
            _ if !self.catalog.does("has-dockershim") => Some(false),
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

pub fn gate_value(catalog: &Catalog, set: &Map, name: &str) -> bool {
    let Some(gate) = catalog.gate(name) else { return catalog.value_of_absent_gate(name) };
    let whole_stage = match gate.stage {
        "alpha" => set.get("AllAlpha"),
        "beta" => set.get("AllBeta"),
        _ => None,
    };
    set.get(name).or(whole_stage).filter(|_| !gate.locked).map_or(gate.default, Setting::is_true)
}

fn is_known_elsewhere(name: &str) -> bool {
    static NAMES: std::sync::LazyLock<std::collections::HashSet<&str>> =
        std::sync::LazyLock::new(|| FIELDS.rows().chain(FLAGS.rows()).map(|row| row.name).collect());
    NAMES.contains(name)
}
