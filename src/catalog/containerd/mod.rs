//! What each release of containerd accepts, read from the tables in `data/containerd/`.

mod behaviour;
pub mod kubernetes;
pub mod moves;
pub mod names;
pub mod schema;
pub mod values;
mod version;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use time::Date;

pub use self::behaviour::Behaviour;
use self::moves::NAMING_VERSION;
use self::schema::{Schema, Type};
use self::version::Releases;
pub use self::version::{Release, Version};
use super::table::{self, Cells};
use crate::syntax::toml::{Path, Value};

pub struct Minor {
    pub version: Version,
    last_patch: u32,
    /// The highest `version` that a config may state.
    pub config_version: i64,
    pub end_of_life: Date,
    /// One for each known patch, and one for all later ones.
    catalogs: Vec<OnceLock<Catalog>>,
}

/// What holds for one key over some releases.
struct Row<K, V> {
    key: K,
    releases: Releases,
    value: V,
}

fn releases(cells: &Cells) -> Releases {
    Releases::parse(cells.text("releases"))
        .unwrap_or_else(|| cells.malformed("releases", "not spans of releases"))
}

fn rows_by_path<V>(text: &'static str, value: fn(&Cells) -> V) -> Vec<Row<Path, V>> {
    table::parse_lines(text, |cells| Row {
        key: Path::parse(cells.name()),
        releases: releases(cells),
        value: value(cells),
    })
}

/// From the oldest.
pub static MINORS: LazyLock<Vec<Minor>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/minors.tsv");
    table::parse_lines(text, |cells| {
        let last_patch: u32 = cells.json("last_patch");
        Minor {
            version: (cells.name().parse()).unwrap_or_else(|cause| cells.malformed("minor", cause)),
            last_patch,
            config_version: cells.json("config_version"),
            end_of_life: cells.date("end_of_life"),
            catalogs: (0..=last_patch + 1).map(|_| OnceLock::new()).collect(),
        }
    })
});

static SETTINGS: LazyLock<Vec<Row<Path, Type>>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/settings.tsv");
    rows_by_path(text, |cells| cells.variant("type"))
});

static RUNC_OPTIONS: LazyLock<Vec<Row<Path, Type>>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/runc-options.tsv");
    rows_by_path(text, |cells| cells.variant("type"))
});

static DEFAULTS: LazyLock<Vec<Row<Path, Value>>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/defaults.tsv");
    rows_by_path(text, |cells| cells.json("value"))
});

static BEHAVIOURS: LazyLock<Vec<Row<Behaviour, ()>>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/behaviours.tsv");
    table::parse_lines(text, |cells| Row {
        key: cells.variant("name"),
        releases: releases(cells),
        value: (),
    })
});

static SHORT_NAMES: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/short-names.tsv");
    let rows = table::parse_lines(text, |cells| (cells.name(), cells.text("plugin")));
    rows.into_iter().collect()
});

/// Gives the name that a plugin of config version 1 has from version 2, as `v1MigratePluginName`
/// in cmd/containerd/server/config/config.go does.
pub fn long_name(name: &str) -> String {
    match SHORT_NAMES.get(name) {
        Some(long) => (*long).to_owned(),
        None if name.contains('.') => name.to_owned(),
        None if name.ends_with("-service") => format!("io.containerd.service.v1.{name}"),
        None => format!("io.containerd.grpc.v1.{name}"),
    }
}

/// What one release accepts and does.
pub struct Catalog {
    pub release: Release,
    pub minor: &'static Minor,
    pub schema: Schema,
    /// What the `options` of a runtime of runc's type may hold.
    pub runc_options: Schema,
    /// The defaults that are not their type's zero, by their paths in this release.
    pub defaults: BTreeMap<&'static Path, &'static Value>,
    behaviours: Vec<Behaviour>,
}

impl Catalog {
    /// A version beyond the catalog gets the newest that is known.
    pub fn of(version: Version) -> &'static Self {
        let mut minors = MINORS.iter().rev();
        let minor = minors.find(|known| known.version.first() <= version.first());
        let minor = minor.unwrap_or(&MINORS[0]);
        let patch = version.patch.unwrap_or(minor.last_patch);
        let patch = patch.min(minor.last_patch + 1);
        minor.catalogs[patch as usize].get_or_init(|| Self::new(minor, patch))
    }

    fn new(minor: &'static Minor, patch: u32) -> Self {
        let release = minor.version.or_patch(patch);
        let schema_of = |rows: &[Row<Path, Type>]| {
            let mut schema = Schema::default();
            for row in holding(rows, release) {
                schema.add(&row.key, row.value);
            }
            schema
        };
        let defaults = holding(&DEFAULTS, release).map(|row| (&row.key, &row.value));
        Self {
            release,
            minor,
            schema: schema_of(&SETTINGS),
            runc_options: schema_of(&RUNC_OPTIONS),
            defaults: defaults.collect(),
            behaviours: behaviours_of(release),
        }
    }

    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.behaviours.contains(&behaviour)
    }

    /// Says whether a key that is written so sets the field of that name, as go-toml matches them.
    pub fn takes_for(&self, written: &str, name: &str) -> bool {
        if !written.eq_ignore_ascii_case(name) {
            return false;
        }
        let starts_in_lower_case = written.starts_with(|c: char| c.is_ascii_lowercase());
        self.has(Behaviour::FoldsAnyCase)
            || written == name
            || written == name.to_ascii_lowercase()
            || written == name.to_ascii_uppercase()
            || (starts_in_lower_case && written[1..] == name[1..])
    }

    /// Gives the highest config version, which is the one to write.
    pub fn config_version(&self) -> i64 {
        self.minor.config_version
    }

    /// Gives the place of a named setting in a file of this release's config version.
    pub fn path_of(&self, name: &Path) -> Path {
        moves::translate(name, NAMING_VERSION, self.config_version())
    }

    /// Gives the name of the setting that has this place in this release.
    pub fn name_of(&self, path: &Path) -> Path {
        moves::translate(path, self.config_version(), NAMING_VERSION)
    }

    /// Gives the type of a named setting, if this release has it.
    pub fn type_of(&self, name: &Path) -> Option<Type> {
        Some(self.schema.find(&self.path_of(name))?.of)
    }

    /// Gives the default of a named setting, if this release has the setting.
    pub fn default_of(&self, name: &Path) -> Option<Value> {
        let path = self.path_of(name);
        match self.defaults.get(&path) {
            Some(value) => Some((*value).clone()),
            None => self.schema.find(&path)?.of.zero(),
        }
    }

    /// Lists the plugins that have settings.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        let plugins = self.schema.child(names::PLUGINS);
        plugins.into_iter().flat_map(Schema::names)
    }
}

fn holding<K, V>(rows: &[Row<K, V>], release: Release) -> impl Iterator<Item = &Row<K, V>> {
    rows.iter()
        .filter(move |row| row.releases.contains(release))
}

fn behaviours_of(release: Release) -> Vec<Behaviour> {
    holding(&BEHAVIOURS, release).map(|row| row.key).collect()
}

/// Lists the last release of each run of patches that behave alike, from the oldest.
pub fn distinct_releases() -> &'static [Release] {
    static DISTINCT: LazyLock<Vec<Release>> = LazyLock::new(|| {
        let mut distinct = Vec::new();
        for minor in MINORS.iter() {
            let behaviours = |patch| behaviours_of(minor.version.or_patch(patch));
            let ends_a_run = |patch: &u32| {
                *patch == minor.last_patch || behaviours(*patch) != behaviours(patch + 1)
            };
            let ends = (0..=minor.last_patch).filter(ends_a_run);
            distinct.extend(ends.map(|patch| minor.version.or_patch(patch)));
        }
        distinct
    });
    &DISTINCT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_has_its_setting_and_type() {
        for release in distinct_releases() {
            let catalog = Catalog::of((*release).into());
            for (path, value) in &catalog.defaults {
                let schema = catalog.schema.find(path);
                let converted = schema.and_then(|schema| schema.of.convert(value));
                assert_eq!(converted.as_ref(), Some(*value), "{path} in {release}");
            }
        }
    }

    #[test]
    fn every_release_has_a_place_for_the_named_settings() {
        let named = [
            names::socket(),
            names::sandbox_image(),
            names::snapshotter(),
            names::registry_folder(),
            names::default_runtime(),
            names::cni_bin_dir(),
            names::of_runtime("gpu", &["runtime_type"]),
        ];
        for minor in MINORS.iter() {
            let catalog = Catalog::of(minor.version);
            for name in &named {
                assert_eq!(catalog.type_of(name), Some(Type::Text), "{name}");
                assert_eq!(catalog.name_of(&catalog.path_of(name)), *name);
            }
        }
    }
}
