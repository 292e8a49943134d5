//! Loads and merges a config's files as `LoadConfig` in cmd/containerd/server/config/config.go does.

use std::collections::{HashSet, VecDeque};
use std::sync::OnceLock;

use super::config::Config;
use super::files::{ConfigFile, ConfigFiles};
use super::ignored::{Cause, Ignored, Unknown};
use super::layer::{Layer, Written};
use crate::base::source::{Encoding, Spanned};
use crate::catalog::containerd::moves::NAMING_VERSION;
use crate::catalog::containerd::names::PLUGINS;
use crate::catalog::containerd::schema::Type;
use crate::catalog::containerd::{Behaviour, Catalog, long_name};
use crate::component::kubelet::installed::NOT_READ;
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::toml::{self, Document, NewSyntax, Path, TOML_SYNTAX, Value};

rules! {
    WRONG_TYPE = "containerd-wrong-type", Error,
        "containerd exits on a value that is not of its setting's type.",
        "write the value as that type; numbers and booleans take no quotes", [Loss];
    CONFIG_VERSION = "containerd-config-version", Error,
        "containerd exits on a config `version` above its own, and 2.3.0 to 2.3.4 on an import whose version is above the main file's.",
        "write every file in one config version that this containerd reads";
    PLUGIN_NAME = "containerd-plugin-name", Error,
        "From config version 2 a plugin goes by its whole name, in quotes, and containerd exits on a short one.",
        "write the name as in `[plugins.\"io.containerd.grpc.v1.cri\"]`";
}

pub const DISABLED_PLUGINS: &str = "disabled_plugins";
pub const REQUIRED_PLUGINS: &str = "required_plugins";
pub const PLUGIN_LISTS: [&str; 2] = [DISABLED_PLUGINS, REQUIRED_PLUGINS];

pub(super) struct Loader<'a> {
    pub catalog: &'static Catalog,
    pub ignored: Vec<Ignored>,
    pub refusals: Vec<Finding>,
    files: &'a ConfigFiles,
    merged: Layer,
    /// The first and the last `version` that a file states.
    first_version: Option<Spanned<i64>>,
    last_version: Option<Spanned<i64>>,
    /// The items of `disabled_plugins` and `required_plugins`, by their lists.
    listed: Vec<(&'static str, Spanned<String>)>,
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
    if loader.has(Behaviour::MigratesAfterMerging) && loader.version() < catalog.config_version() {
        let mut merged = std::mem::take(&mut loader.merged);
        loader.migrate_plugins(&mut merged);
        loader.merged = merged;
    }
    loader.finish(loaded)
}

pub(super) fn not_text(path: &str) -> Finding {
    let message = format!(
        "{} cannot be read as text, so it is not judged",
        quoted(path)
    );
    let help = "save the file as UTF-8, and run as a user who may read it";
    NOT_READ.finding(message).with_help(help)
}

/// Reports what this release's parser refuses in a file that is otherwise TOML.
pub(super) fn dialect_faults(document: &Document, catalog: &Catalog) -> Vec<Finding> {
    let start = document.source.span(0..0);
    let mut faults = Vec::new();
    let encoding = match document.source.encoding {
        Encoding::Utf16 => Some("the file is UTF-16"),
        Encoding::Utf8WithMark if !catalog.has(Behaviour::SkipsByteOrderMark) => {
            Some("the file starts with a byte order mark")
        }
        _ => None,
    };
    if let Some(cause) = encoding {
        let finding = TOML_SYNTAX.at(&start, format!("{cause}, which containerd cannot read"));
        faults.push(finding.with_help("save the file as UTF-8 without a byte order mark"));
    }
    for novelty in &document.novelties {
        let what = match novelty.syntax {
            NewSyntax::TrailingComma => "a comma before the closing brace",
            NewSyntax::Escape => "the escapes `\\x` and `\\e`",
            NewSyntax::LineBreak => continue,
        };
        if catalog.has(Behaviour::RefusesNewerToml) {
            let message = format!("containerd's TOML does not allow {what}");
            faults.push(
                TOML_SYNTAX
                    .at(&novelty.span, message)
                    .with_help("remove it"),
            );
        }
    }
    faults
}

impl Loader<'_> {
    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.catalog.has(behaviour)
    }

    /// Gives the config version of what has been merged so far.
    fn version(&self) -> i64 {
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

    fn refuse_newer_import(&mut self, stated: &Spanned<i64>) {
        let first = self.first_version.get_or_insert_with(|| stated.clone());
        if stated.value > first.value && self.catalog.has(Behaviour::RefusesNewerImport) {
            let message = format!(
                "the import has version = {}, above the main file's {}, so containerd exits",
                stated.value, first.value
            );
            let finding = CONFIG_VERSION.at(&stated.span, message);
            self.refusals
                .push(finding.also(Some(&first.span), "the main file's"));
        }
    }

    fn refuse_newer_version(&mut self) {
        let highest = self.catalog.config_version();
        if let Some(stated) = &self.last_version
            && stated.value > highest
            && self.has(Behaviour::RefusesNewerVersion)
        {
            let number = stated.value;
            let message = format!(
                "version = {number} is above {highest}, the highest that containerd reads, so it exits"
            );
            self.refusals.push(CONFIG_VERSION.at(&stated.span, message));
        }
    }

    /// Mirrors `ValidateV2` of 1.x and `ValidateVersion` of 2.x.
    fn refuse_short_names(&mut self) {
        let wants_four_parts = self.has(Behaviour::WantsFourPartNames);
        if wants_four_parts && self.version() < 2 {
            return;
        }
        let mut names = self.listed.clone();
        if wants_four_parts {
            for table in self.merged.children(&Path::of(&[PLUGINS])) {
                let span = self.merged.span_of(&table);
                names.extend(
                    span.map(|span| (PLUGINS, Spanned::new(table.name().to_owned(), &span))),
                );
            }
        }
        for (list, Spanned { value: name, span }) in names {
            let is_short = name.split('.').count() < if wants_four_parts { 4 } else { 2 };
            let lacks_prefix =
                self.has(Behaviour::WantsNamePrefix) && !name.starts_with("io.containerd.");
            if is_short || lacks_prefix {
                let message = format!(
                    "{} in {list} is not a plugin's whole name, as config version 2 needs, so containerd exits",
                    quoted(&name)
                );
                let whole = self
                    .catalog
                    .plugins()
                    .find(|whole| whole.ends_with(&format!(".{name}")));
                let help = whole.map(|whole| format!("write \"{whole}\", with the quotes"));
                self.refusals
                    .push(PLUGIN_NAME.at(&span, message).with_help(help));
            }
        }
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
        for (path, entry) in std::mem::take(&mut self.merged).entries {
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
