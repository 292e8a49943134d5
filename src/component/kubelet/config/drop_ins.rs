//! How the files of `--config-dir` change the configuration.
//!
//! Mirrors `mergeKubeletConfigurations` in `cmd/kubelet/app/server.go`. The kubelet writes its
//! configuration out as JSON, applies each drop-in as a merge patch, and reads the result back with
//! Go's own decoder, which takes the keys in sorted order and in any letter case.

use std::collections::BTreeSet;

use super::load::{EVICTION_HARD, REPORT_FREQUENCY, SERIALIZE_PULLS, UPDATE_FREQUENCY};
use super::{Config, MainFile};
use crate::base::secret;
use crate::catalog::Catalog;
use crate::catalog::value::{Map, Setting, Type, Value};
use crate::catalog::version::Minor;
use crate::component::kubelet::PATH_FIELDS;
use crate::component::kubelet::decode::{self, Decoded, Fields, Miscased, Reading, UNKNOWN_FIELD};
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::yaml::Tree;
use crate::syntax::yaml::read::{DUPLICATE_KEY, Duplicate};

rules! {
    DROP_IN_IGNORED = "drop-in-ignored", Ignored,
        "`--config-dir` reads only files that end in `.conf`, and some minors lose settings when they merge them.",
        "name the file `*.conf`, or move the setting to the main config", [Loss];
    DROP_IN_KEY_CASE = "drop-in-key-case", Warning,
        "In a drop-in, a key in the wrong letter case can take effect, although the main file ignores it. Whether it does depends on the minor and on how the key sorts.",
        "spell the key as the field is spelt", [Loss];
    DROP_IN_RELATIVE_PATH = "drop-in-relative-path", Warning,
        "The kubelet joins a relative path to the config's folder only in the main file. In a drop-in it starts from the kubelet's working directory.",
        "write an absolute path", [Loss];
}

const RESOLV_CONF: &str = "resolvConf";

/// Decodes one drop-in, and reports what the minor would lose of it. `duplicates` are its keys that
/// stand twice, which only the main file may have.
pub fn read(
    root: &Tree,
    duplicates: &[Duplicate],
    minor: Minor,
    findings: &mut Vec<Finding>,
) -> Decoded {
    for duplicate in duplicates {
        let key = quoted(&duplicate.path.join("."));
        let message =
            format!("{key} is given twice, and in a drop-in kubelet {minor} exits on that");
        let finding = DUPLICATE_KEY
            .at(&duplicate.kept, message)
            .with_severity(Severity::Error)
            .judged_by("kubelet", minor);
        findings.push(finding.also(Some(&duplicate.lost), "first given here"));
    }
    if Catalog::of(minor).behaviour.drop_ins_reset_other_fields {
        let message = format!(
            "kubelet {minor} resets the fields that a --config-dir drop-in leaves out to their defaults"
        );
        let finding = DROP_IN_IGNORED
            .at(&root.span, message)
            .judged_by("kubelet", minor);
        findings.push(finding.with_help("use a single config file".to_owned()));
    }
    let decoded = decode::decode(root, minor, Reading::AsDropIn, findings);
    if let Some(resolv_conf) = decoded.fields.get(RESOLV_CONF) {
        findings.extend(lost_in_drop_in(resolv_conf, minor));
    }
    decoded
}

/// Reports a drop-in's `resolvConf` in the minors that lose it.
pub fn lost_in_drop_in(resolv_conf: &Setting, minor: Minor) -> Option<Finding> {
    if !Catalog::of(minor).behaviour.drop_ins_patch_internal_form {
        return None;
    }
    let value = quoted(resolv_conf.text());
    let message = format!("kubelet {minor} ignores resolvConf {value} in a drop-in");
    Some(
        DROP_IN_IGNORED
            .finding(message)
            .at(resolv_conf.span())
            .judged_by("kubelet", minor),
    )
}

impl Config {
    /// Merges the drop-ins into what the main file gave. `flags` are only consulted, so that
    /// nothing is said of a value that a flag replaces anyway.
    pub(super) fn merge_drop_ins(
        &mut self,
        drop_ins: &[Decoded],
        flags: &Fields,
        findings: &mut Vec<Finding>,
    ) {
        let mut merge = Merge {
            config: self,
            flags,
            findings,
            spelt: BTreeSet::new(),
            deleted: BTreeSet::new(),
        };
        if merge.is_internal() {
            merge.patch_internal_form(drop_ins);
            merge.miscased_keys(drop_ins);
        } else {
            merge.omit_empty_collections(drop_ins);
            for (path, setting) in drop_ins.iter().flat_map(|drop_in| &drop_in.fields) {
                merge.patch(path, setting);
            }
            merge.miscased_keys(drop_ins);
            merge.default_again();
        }
        merge.relative_paths();
    }
}

struct Merge<'a> {
    config: &'a mut Config,
    flags: &'a Fields,
    findings: &'a mut Vec<Finding>,
    /// The fields that the drop-ins leave in the document under their right spelling.
    spelt: BTreeSet<&'static str>,
    /// The fields that a `null` took out of the document.
    deleted: BTreeSet<&'static str>,
}

impl Merge<'_> {
    fn is_internal(&self) -> bool {
        self.config.catalog.behaviour.drop_ins_patch_internal_form
    }

    /// The document holds Go's field names, so a drop-in's keys stand beside them and patch only
    /// each other. What is left of them is then decoded over the configuration.
    fn patch_internal_form(&mut self, drop_ins: &[Decoded]) {
        let mut patched = Fields::new();
        for (path, setting) in drop_ins.iter().flat_map(|drop_in| &drop_in.fields) {
            self.ignored_nulls(path, setting);
            if setting.is_null() {
                patched.retain(|known, _| !is_within(known, path));
            } else {
                let earlier = patched.get(path).map(Setting::map);
                patched.insert(path, merged(earlier, setting));
            }
        }
        for (path, setting) in patched {
            self.spelt.insert(path);
            self.set(path, &setting);
        }
    }

    /// Reports each `null` that is meant to take back a value of the main file, and cannot.
    fn ignored_nulls(&mut self, path: &str, setting: &Setting) {
        let mut nulls = Vec::new();
        let settings = &self.config.settings;
        if setting.is_null() && settings.keys().any(|known| is_within(known, path)) {
            nulls.push((path.to_owned(), setting));
        }
        let in_main_file = settings.get(path).map(Setting::map);
        for (key, entry) in setting.map() {
            if entry.is_null() && in_main_file.is_some_and(|map| map.contains_key(key)) {
                nulls.push((format!("{path}.{key}"), entry));
            }
        }
        for (name, null) in nulls {
            let message = format!(
                "kubelet {} ignores null for {name} in a drop-in, and keeps the main file's value",
                self.config.version.minor
            );
            let finding = DROP_IN_IGNORED
                .finding(message)
                .at(null.span())
                .judged_by("kubelet", self.config.version.minor);
            self.findings
                .push(finding.with_help(format!("remove {name} from the main file")));
        }
    }

    /// Writing the configuration out drops its empty lists and maps, so they get their defaults.
    fn omit_empty_collections(&mut self, drop_ins: &[Decoded]) {
        let catalog = self.config.catalog;
        let is_omitted = |path: &&str, setting: &mut Setting| {
            let kind = catalog.field(path).map(|field| &field.kind);
            let is_collection = matches!(kind, Some(Type::List(_) | Type::Map(_)));
            is_collection && setting.is_empty() && *path != EVICTION_HARD
        };
        for (path, empty) in self.config.settings.take_if(is_omitted) {
            let is_set_later = self.flags.contains_key(path)
                || drop_ins.iter().any(|file| file.fields.contains_key(path));
            if let Some(default) = self.config.default(path)
                && !default.is_empty()
                && !is_set_later
            {
                let message = format!(
                    "with --config-dir, kubelet {} turns the main file's empty {path} back into `{default}`",
                    self.config.version.minor
                );
                let finding = DROP_IN_IGNORED
                    .finding(message)
                    .at(empty.span())
                    .judged_by("kubelet", self.config.version.minor);
                self.findings
                    .push(finding.with_help(format!("set `{path}: {empty}` in a drop-in")));
            }
        }
    }

    /// One step of a JSON merge patch.
    fn patch(&mut self, path: &'static str, setting: &Setting) {
        if !setting.is_null() {
            self.spelt.insert(path);
            self.set(path, setting);
            return;
        }
        let fields = self.config.catalog.fields();
        for field in fields.filter(|field| is_within(field.path, path)) {
            self.spelt.remove(field.path);
            self.deleted.insert(field.path);
            self.config.settings.remove(field.path);
            if field.path == EVICTION_HARD {
                // Its default is filled in only as the main file is loaded.
                let none = Setting::new(Value::Map(Map::new()), &setting.origin);
                self.config.settings.insert(field.path, none);
            } else if self.config.main_file == MainFile::Absent
                && field.default_without_file.is_some()
                && let Some(default) = &field.default
            {
                self.config.settings.insert(field.path, default.clone());
            }
        }
    }

    /// Replaces a field's value, or adds to it if it is a map.
    fn set(&mut self, path: &'static str, setting: &Setting) {
        let setting = merged(Some(self.config.map(path)), setting);
        if !self.is_internal() {
            self.config.store(path, setting);
        } else if path == RESOLV_CONF {
            // Go's name for it is `ResolverConfig`.
            return;
        } else {
            self.config.settings.insert(path, setting);
        }
        self.config.from_drop_ins.push(path);
    }

    /// Applies the keys in the wrong case that no right spelling is decoded over, and reports all.
    fn miscased_keys(&mut self, drop_ins: &[Decoded]) {
        let mut keys: Vec<&Miscased> = drop_ins.iter().flat_map(|file| &file.miscased).collect();
        keys.sort_by_key(|key| &key.spelling);
        let outcomes: Vec<_> = keys.iter().map(|key| self.what_survives(key)).collect();
        for (key, survivor) in keys.into_iter().zip(outcomes) {
            let (minor, path) = (self.config.version.minor, key.path);
            let spelling = quoted(&key.spelling.join("."));
            let value = quoted(&secret::shown(path, &key.setting.to_string()));
            let finding = if let Some(setting) = survivor {
                self.set(path, &setting);
                DROP_IN_KEY_CASE.finding(format!(
                    "kubelet {minor} takes {spelling} in a drop-in for {path}, and applies {value}"
                ))
            } else {
                UNKNOWN_FIELD.finding(format!(
                    "kubelet {minor} ignores the unknown field {spelling} and its value {value}"
                ))
            };
            let help = format!("did you mean `{path}`? Upper and lower case differ");
            self.findings.push(
                finding
                    .at(Some(&key.span))
                    .with_help(help)
                    .judged_by("kubelet", minor),
            );
        }
    }

    /// The part of a miscased key's value that is still there when the whole document is decoded.
    fn what_survives(&self, key: &Miscased) -> Option<Setting> {
        let mut setting = key.setting.clone();
        // A null takes out only the key of its own spelling.
        if let Value::Map(map) = &mut setting.value {
            map.retain(|_, entry| !entry.is_null());
        }
        let is_lost = self.is_internal() && key.path == RESOLV_CONF;
        if setting.is_null() || is_lost {
            return None;
        }
        let spelling = key.spelling.iter().map(String::as_str);
        if spelling.gt(key.path.split('.')) || !self.is_in_document(key.path) {
            return Some(setting);
        }
        // Maps are decoded into each other, so the keys that the later one lacks remain.
        let Value::Map(map) = &mut setting.value else {
            return None;
        };
        map.retain(|name, _| !self.config.map(key.path).contains_key(name));
        (!map.is_empty()).then_some(setting)
    }

    /// Whether the merged document has the field under its right spelling.
    fn is_in_document(&self, path: &str) -> bool {
        if self.spelt.contains(path) {
            return true;
        }
        if self.is_internal() || self.deleted.contains(path) {
            return false;
        }
        let (Some(field), Some(setting)) = (self.config.catalog.field(path), self.config.get(path))
        else {
            return false;
        };
        // `omitempty` spares pointers and structs, and `verbosity` lacks that tag.
        let keeps_its_zero = match field.kind {
            Type::List(_) | Type::Map(_) => false,
            _ => !field.zero_is_default || path == "logging.verbosity",
        };
        keeps_its_zero || !setting.is_empty()
    }

    /// Defaults are applied once more, but only to what the drop-ins left without a value: the
    /// main file's defaults are in the document as if it had stated them.
    fn default_again(&mut self) {
        let is_reset = |path: &str| {
            let is_touched = self.spelt.contains(path) || self.deleted.contains(path);
            is_touched && !self.config.settings.contains_key(path)
        };
        let follows_updates = is_reset(REPORT_FREQUENCY) && !is_reset(UPDATE_FREQUENCY);
        let follows_parallel_pulls = is_reset(SERIALIZE_PULLS);
        if follows_updates {
            self.config.default_report_frequency();
        }
        if follows_parallel_pulls {
            self.config.default_serialized_pulls();
        }
        self.config.default_gated_fields();
    }

    fn relative_paths(&mut self) {
        // A relative `podLogsDir` is fatal, and has a rule of its own.
        for path in PATH_FIELDS.into_iter().filter(|path| *path != "podLogsDir") {
            let Some(setting) = self.config.settings.get(path) else {
                continue;
            };
            let is_relative = !setting.is_empty() && !setting.text().starts_with('/');
            let is_in_effect = self.config.is_from_drop_in(path) && !self.flags.contains_key(path);
            if is_relative && is_in_effect {
                let message = format!(
                    "{path} is {} in a drop-in, where kubelet {} does not join it to the config's folder",
                    quoted(setting.text()),
                    self.config.version.minor
                );
                let finding = DROP_IN_RELATIVE_PATH.finding(message).at(setting.span());
                self.findings
                    .push(finding.judged_by("kubelet", self.config.version.minor));
            }
        }
    }
}

/// Whether `path` is the field `outer` or one inside it.
fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A map's entries over the earlier ones, less those that it sets to null. Any other value as it is.
fn merged(earlier: Option<&Map>, setting: &Setting) -> Setting {
    let Value::Map(changes) = &setting.value else {
        return setting.clone();
    };
    let mut map = earlier.cloned().unwrap_or_default();
    map.extend(changes.clone());
    map.retain(|_, entry| !entry.is_null());
    Setting::new(Value::Map(map), &setting.origin)
}
