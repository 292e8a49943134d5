//! The configuration that one release of containerd ends up with.
//!
//! Settings are asked for by their *names*, which are their paths in config version 3
//! (see `catalog::containerd::names`). Only what was written is kept, and the rest comes from the catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::cri::Cri;
use super::ignored::Ignored;
use super::layer::{Layer, Written};
use crate::base::source::{Span, Spanned};
use crate::catalog::containerd::names::PLUGINS;
use crate::catalog::containerd::schema::{Schema, Type};
use crate::catalog::containerd::{Behaviour, Catalog};
use crate::diagnostic::Finding;
use crate::syntax::toml::{self, Path, Value};

pub struct Config {
    pub catalog: &'static Catalog,
    /// The last `version` that a file states, where that counts.
    pub version: Option<Spanned<i64>>,
    /// The paths of the files that this release loads, in that order.
    pub loaded: Vec<String>,
    /// The plugins that `disabled_plugins` turns off, by their whole names.
    pub disabled: Vec<Spanned<String>>,
    pub required: Vec<Spanned<String>>,
    /// Every written value that does not take effect, with the cause.
    pub ignored: Vec<Ignored>,
    /// Why containerd would exit as it loads the files, and which of them nodepack could not read.
    /// With any, the rest is only what was meant.
    pub refusals: Vec<Finding>,
    /// By the paths of this release.
    pub(super) written: Layer,
    pub(super) cri: OnceLock<Cri>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub value: Value,
    /// Absent for a default.
    pub span: Option<Span>,
}

impl Setting {
    pub(super) fn default_of(value: Value) -> Self {
        Self { value, span: None }
    }

    pub fn text(&self) -> &str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        toml::is_zero(&self.value)
    }
}

impl From<&Written> for Setting {
    fn from(written: &Written) -> Self {
        Self {
            value: written.value.clone(),
            span: Some(written.span.clone()),
        }
    }
}

impl Config {
    /// Gives a setting by its name, unless this release lacks it.
    pub fn get(&self, name: &Path) -> Option<Setting> {
        self.at(&self.catalog.path_of(name))
    }

    /// Gives a setting by its name, unless it is empty, false or zero.
    pub fn in_use(&self, name: &Path) -> Option<Setting> {
        self.get(name).filter(|setting| !setting.is_zero())
    }

    /// Gives the place of a setting, or of the first thing in a table, by its name.
    pub fn span(&self, name: &Path) -> Option<Span> {
        self.written.span_of(&self.catalog.path_of(name))
    }

    /// Gives the last key of a named setting, as the file has it or else would.
    pub fn label(&self, name: &Path) -> String {
        let path = self.catalog.path_of(name);
        let written = self.written.get(&path).map(|written| &written.path);
        written.unwrap_or(&path).name().to_owned()
    }

    /// Lists the keys of a map, such as the handlers of `runtimes`, by its name.
    pub fn keys(&self, name: &Path) -> BTreeSet<String> {
        self.keys_at(&self.catalog.path_of(name))
    }

    pub fn cri(&self) -> &Cri {
        self.cri.get_or_init(|| Cri::of(self))
    }

    pub fn disabling(&self, plugin: &str) -> Option<&Spanned<String>> {
        self.disabled.iter().find(|item| item.value == plugin)
    }

    fn at(&self, path: &Path) -> Option<Setting> {
        let written = self.written.get(path).map(Setting::from);
        // An empty timeout stands for the default.
        let is_empty_timeout =
            path.key(0) == "timeouts" && written.as_ref().is_some_and(Setting::is_zero);
        if written.is_some() && !is_empty_timeout {
            return written;
        }
        let value = match self.catalog.defaults.get(path) {
            Some(value) if self.keeps_default(path) => (*value).clone(),
            _ => self.catalog.schema.find(path)?.of.zero()?,
        };
        Some(Setting::default_of(value))
    }

    /// Says whether a default outlives what is written around it.
    fn keeps_default(&self, path: &Path) -> bool {
        let is_of_plugin = path.key(0) == PLUGINS;
        let replaces_maps = self.catalog.has(Behaviour::ReplacesDefaultMaps);
        let is_replaced = |length: usize| {
            let table = path.prefix(length);
            let is_map = |table: &Path| {
                self.catalog
                    .schema
                    .find(table)
                    .is_some_and(|it| it.of == Type::Map)
            };
            let is_whole = if is_of_plugin {
                replaces_maps && is_map(&table)
            } else {
                is_map(&table.parent())
            };
            is_whole && self.written.get(&table).is_some()
        };
        !(2..path.len()).any(is_replaced)
    }

    fn keys_at(&self, map: &Path) -> BTreeSet<String> {
        let written = self.written.within(map).map(|(path, _)| path);
        let defaults = self
            .catalog
            .defaults
            .range::<&Path, _>(map..)
            .map(|(path, _)| *path);
        let defaults = defaults
            .take_while(|path| path.starts_with(map))
            .filter(|path| self.keeps_default(&path.prefix(map.len() + 1)));
        let below = written
            .chain(defaults)
            .filter(|path| path.len() > map.len());
        below.map(|path| path.key(map.len()).to_owned()).collect()
    }

    /// Lists every value by its path in this release, as `containerd config dump` does.
    pub fn dump(&self) -> BTreeMap<Path, Setting> {
        let mut settings = BTreeMap::new();
        self.add_values(Path::default(), &self.catalog.schema, &mut settings);
        settings.remove(&Path::of(&["version"]));
        settings.remove(&Path::of(&["imports"]));
        settings
    }

    fn add_values(&self, path: Path, schema: &Schema, settings: &mut BTreeMap<Path, Setting>) {
        let setting = self.at(&path).filter(|setting| !setting.value.is_table());
        if let Some(setting) = setting {
            settings.insert(path, setting);
            return;
        }
        let keys: Vec<String> = match schema.of {
            Type::Table => schema.names().map(str::to_owned).collect(),
            _ if path.len() == 1 && path.name() == PLUGINS => {
                let enabled = schema
                    .names()
                    .filter(|plugin| self.disabling(plugin).is_none());
                enabled.map(str::to_owned).collect()
            }
            _ => self.keys_at(&path).into_iter().collect(),
        };
        for key in keys {
            if let Some(child) = schema.child(&key) {
                self.add_values(path.join(&[&key]), child, settings);
            }
        }
    }
}
