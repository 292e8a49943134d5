//! Loads and merges a config's files as `LoadConfig` in cmd/containerd/server/config/config.go does.

use std::collections::{HashSet, VecDeque};
use std::sync::OnceLock;

use super::config::Config;
use super::files::{ConfigFile, ConfigFiles};
use super::ignored::{Cause, Ignored, Unknown};
use super::layer::{Layer, Written};
use super::refusals::dialect_faults;
use crate::base::source::Spanned;
use crate::catalog::containerd::moves::NAMING_VERSION;
use crate::catalog::containerd::names::{CRI, PLUGINS};
use crate::catalog::containerd::schema::Type;
use crate::catalog::containerd::{Behaviour, Catalog, long_name};
use crate::diagnostic::Finding;
use crate::syntax::toml::{self, Path, Value};

pub const DISABLED_PLUGINS: &str = "disabled_plugins";
pub const REQUIRED_PLUGINS: &str = "required_plugins";
pub const PLUGIN_LISTS: [&str; 2] = [DISABLED_PLUGINS, REQUIRED_PLUGINS];

pub(super) struct Loader<'a> {
    pub catalog: &'static Catalog,
    pub ignored: Vec<Ignored>,
    pub refusals: Vec<Finding>,
    pub files: &'a ConfigFiles,
    pub merged: Layer,
    /// The first and the last `version` that a file states.
    pub first_version: Option<Spanned<i64>>,
    pub last_version: Option<Spanned<i64>>,
    /// The items of `disabled_plugins` and `required_plugins`, by their lists.
    pub listed: Vec<(&'static str, Spanned<String>)>,
}

pub(super) fn load(files: &ConfigFiles, catalog: &'static Catalog) -> Config {
    let mut loader = Loader {
        catalog,
        ignored: Vec::new(),
        refusals: Vec::new(),
        files,
        merged: Layer::default(),
        first_version: None,
        last_version: None,
        listed: Vec::new(),
    };
    let loaded = loader.load_files();
    loader.refuse_newer_version();
    loader.refuse_short_names();
    loader.refuse_untyped_proxies();
    if loader.has(Behaviour::MigratesAfterMerging) && loader.version() < catalog.config_version() {
        let mut merged = std::mem::take(&mut loader.merged);
        loader.migrate_plugins(&mut merged);
        loader.merged = merged;
    }
    loader.finish(loaded)
}

impl Loader<'_> {
    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.catalog.has(behaviour)
    }

    /// Gives the config version of what has been merged so far.
    pub fn version(&self) -> i64 {
        match &self.last_version {
            Some(stated) => stated.value,
            None if self.has(Behaviour::FindsPluginsByShortName) => 1,
            None => self.catalog.config_version(),
        }
    }

    /// Loads breadth first, and gives the paths in that order.
    fn load_files(&mut self) -> Vec<String> {
        let files = self.files;
        let mut loaded = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: VecDeque<&str> = files.main_path().into_iter().collect();
        while let Some(path) = pending.pop_front() {
            let Some(file) = files.files.get(path) else {
                continue;
            };
            if !seen.insert(path) {
                continue;
            }
            loaded.push(path.to_owned());
            self.load_file(file);
            for import in &file.imports {
                let is_relative_pattern =
                    import.target.is_relative && import.target.pattern.is_some();
                if !is_relative_pattern || self.has(Behaviour::GlobsBesideFile) {
                    pending.extend(import.found.iter().map(String::as_str));
                }
            }
        }
        loaded
    }

    fn load_file(&mut self, file: &ConfigFile) {
        let document = match &file.document {
            Ok(document) => document,
            Err(fault) => return self.refusals.push((**fault).clone()),
        };
        self.refusals.extend(dialect_faults(document, self.catalog));
        let mut layer = self.decode_file(Layer::of(document));
        layer.take(&Path::of(&["imports"]));
        let stated = layer.entries.remove(&Path::of(&["version"]));
        let stated = stated
            .and_then(|written| Some(Spanned::new(written.value.as_integer()?, &written.span)));
        let mut stated = stated.filter(|stated| stated.value != 0);
        let number = stated.as_ref().map_or(0, |stated| stated.value);
        if let Some(stated) = &stated {
            self.refuse_newer_import(stated);
        }
        if self.has(Behaviour::MigratesEachFile) {
            self.migrate_file(&mut layer, number);
        } else if self.has(Behaviour::MigratesAfterMerging) && matches!(number, 0 | 1) {
            // Such a file takes on the version of those before it, without being migrated to it.
            // It panics if that is beyond its own, whatever a later file states.
            self.refuse_newer_version();
            self.lengthen_names(&mut layer);
            stated = None;
        }
        self.last_version = stated.or(self.last_version.take());
        self.merge(layer);
    }

    /// Mirrors `mergeConfig`.
    fn merge(&mut self, layer: Layer) {
        let replaces_plugins = self.has(Behaviour::ReplacesPluginTables);
        for (path, written) in layer.entries {
            let is_of_plugin = path.key(0) == PLUGINS;
            let section = self.catalog.schema.child(path.key(0));
            let is_in_map = section.is_some_and(|section| section.of == Type::Map);
            if is_of_plugin && path.len() == 2 && replaces_plugins && !written.value.is_table() {
                self.refuse_type(&written, Type::Table);
                continue;
            }
            if is_in_map
                && path.len() == 2
                && written.value.is_table()
                && (replaces_plugins || !is_of_plugin)
            {
                let cause = Cause::TableReplaced(written.span.clone());
                self.merged.discard(&path, &cause, &mut self.ignored);
            }
            if is_in_map {
                self.merged.set(path, written, &mut self.ignored);
            } else if toml::is_zero(&written.value) {
                written.ignore(Cause::Zero, &mut self.ignored);
            } else if written.value.is_array() {
                self.append(path, written);
            } else {
                self.merged.set(path, written, &mut self.ignored);
            }
        }
    }

    /// The only lists at the top level are those of plugins. They grow with each file.
    fn append(&mut self, path: Path, mut written: Written) {
        let Some(list) = PLUGIN_LISTS.into_iter().find(|list| *list == path.name()) else {
            return;
        };
        for name in toml::texts(&written.value) {
            // A name of config version 1 has been lengthened since it was written.
            let short = name.rsplit('.').next().unwrap_or(name);
            let needle = if written.span.text().contains(name) {
                name
            } else {
                short
            };
            let item = Spanned::new(name.to_owned(), &written.span.narrow(needle));
            self.listed.push((list, item));
        }
        let mut names: Vec<&str> = self.items(list).map(|item| item.value.as_str()).collect();
        if !self.has(Behaviour::RepeatsListItems) {
            let mut seen = HashSet::new();
            names.retain(|name| seen.insert(*name));
        }
        written.value = Value::from(names);
        self.merged.entries.insert(path, written);
    }

    fn items(&self, list: &str) -> impl Iterator<Item = &Spanned<String>> {
        let listed = self.listed.iter().filter(move |(name, _)| *name == list);
        listed.map(|(_, item)| item)
    }

    fn goes_by_short_names(&self) -> bool {
        self.has(Behaviour::FindsPluginsByShortName) && self.version() == 1
    }

    /// Gives the whole name of the plugin that a name stands for in this config, if any.
    fn plugin_called(&self, name: &str) -> Option<String> {
        if !self.goes_by_short_names() {
            return Some(name.to_owned());
        }
        if name.contains('.') {
            return None;
        }
        let mut plugins = self.catalog.plugins();
        let whole = plugins.find(|whole| whole.rsplit('.').next() == Some(name));
        Some(whole.map_or_else(|| long_name(name), str::to_owned))
    }

    fn plugins_in(&self, list: &str) -> Vec<Spanned<String>> {
        let whole = |item: &Spanned<String>| {
            Some(Spanned::new(self.plugin_called(&item.value)?, &item.span))
        };
        self.items(list).filter_map(whole).collect()
    }

    /// Decodes each plugin's table, as the server does when it starts that plugin.
    fn finish(mut self, loaded: Vec<String>) -> Config {
        let disabled = self.plugins_in(DISABLED_PLUGINS);
        let disabled_names: HashSet<&str> =
            disabled.iter().map(|item| item.value.as_str()).collect();
        let mut written = Layer::default();
        let mut merged = std::mem::take(&mut self.merged);
        if self.has(Behaviour::LiftsEmbeddedTables) {
            let cri = if self.goes_by_short_names() {
                "cri"
            } else {
                CRI
            };
            self.sink_lifted_keys(&Path::of(&[PLUGINS, cri]), &mut merged);
        }
        for (path, entry) in merged.entries {
            if path.key(0) != PLUGINS || path.len() == 1 {
                self.keep_top_level(path, entry, &mut written);
                continue;
            }
            match self.plugin_called(path.key(1)) {
                None => entry.ignore(Cause::LongName, &mut self.ignored),
                Some(plugin) if disabled_names.contains(plugin.as_str()) => {
                    entry.ignore(Cause::Disabled, &mut self.ignored);
                }
                Some(plugin) => {
                    self.decode(
                        path.rebased(2, &Path::of(&[PLUGINS, &plugin])),
                        entry,
                        &mut written,
                    );
                }
            }
        }
        for (name, flag) in &self.files.flags {
            if let Some(span) = flag.span.clone() {
                let entry = Written {
                    value: flag.value.clone(),
                    span,
                    path: name.clone(),
                };
                written.set(self.catalog.path_of(name), entry, &mut self.ignored);
            }
        }
        Config {
            catalog: self.catalog,
            required: self.plugins_in(REQUIRED_PLUGINS),
            disabled,
            written,
            version: self.last_version,
            loaded,
            ignored: self.ignored,
            refusals: self.refusals,
            cri: OnceLock::new(),
        }
    }

    /// Config version 4 still parses the listeners' old tables, but nothing reads them.
    fn keep_top_level(&mut self, path: Path, entry: Written, written: &mut Layer) {
        if self.catalog.config_version() > NAMING_VERSION && self.catalog.path_of(&path) != path {
            let known = path.len() - 1;
            entry.ignore(Cause::Unknown(Unknown { path, known }), &mut self.ignored);
        } else {
            written.entries.insert(path, entry);
        }
    }
}
