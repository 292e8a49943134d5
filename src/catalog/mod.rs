//! What each kubelet minor accepts, read from the tables in `data/`.

mod announced;
mod behaviour;
pub mod containerd;
pub mod kubeadm;
mod rows;
pub mod table;
pub mod tool;
pub mod value;
pub mod version;

use foldhash::{HashMap, HashMapExt};

use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use time::Date;

pub use self::announced::GateNews;
pub use self::behaviour::Behaviour;
pub use self::rows::{
    CHOICES, Choice, FIELDS, FLAGS, FieldGate, Flag, GATES, Gate, GateNeed, Harmless, Range,
    Syntax, WithoutGate,
};
use self::rows::{
    DEFAULTS, FIELD_GATES, FLAG_DEFAULTS, GATE_BACKPORTS, GATE_NEEDS, NO_EFFECTS, RANGES,
    UNREAD_GATES, Zero,
};
use self::table::{History, Table};
use self::value::{Setting, Type};
use self::version::{Minor, Version};

/// A known minor, whose catalog is put together when it is first needed.
struct Known {
    minor: Minor,
    evidence: Evidence,
    end_of_life: Date,
    catalog: OnceLock<Catalog>,
}

/// What a minor's rows rest on.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Evidence {
    Binary,
    Source,
    /// Source from before the code freeze, so the release may have more.
    PreRelease,
}

/// From the oldest to the newest.
static MINORS: LazyLock<Vec<Known>> = LazyLock::new(|| {
    table::parse_lines(include_str!("../../data/minors.tsv"), |cells| Known {
        minor: cells.minor("minor").expect("a row names a minor"),
        evidence: cells.variant("evidence"),
        end_of_life: cells.date("end-of-life"),
        catalog: OnceLock::new(),
    })
});

/// Every known minor, oldest first.
#[cfg(test)]
pub fn minors() -> impl Iterator<Item = Minor> {
    MINORS.iter().map(|known| known.minor)
}

/// The oldest minor that the tables describe.
pub fn oldest() -> Minor {
    MINORS[0].minor
}

/// The newest minor that the tables describe.
pub fn newest() -> Minor {
    MINORS[MINORS.len() - 1].minor
}

/// The oldest minor that still gets patches on a day, if the tables have one.
pub fn oldest_supported(today: Date) -> Option<Minor> {
    let supported = MINORS.iter().find(|known| today <= known.end_of_life)?;
    Some(supported.minor)
}

/// A field of the KubeletConfiguration.
pub struct Field {
    pub path: &'static str,
    pub kind: Type,
    pub default: Option<Setting>,
    /// The default when there is no `--config`, where that differs.
    pub default_without_file: Option<Setting>,
    /// Go cannot tell this field's zero from its absence, so a zero in the file gives the default.
    pub zero_is_default: bool,
}

/// The rows of every table that hold for one minor.
pub struct Catalog {
    pub minor: Minor,
    /// Whether the release may have fields, flags and gates that these rows lack.
    pub is_from_pre_releases: bool,
    /// The last day of upstream's support.
    pub end_of_life: Date,
    pub behaviour: Behaviour,
    pub gate_needs: Vec<&'static GateNeed>,
    pub field_gates: Vec<&'static FieldGate>,
    pub ranges: Vec<&'static Range>,
    fields: HashMap<&'static str, Field>,
    flags: HashMap<&'static str, &'static Flag>,
    flags_by_field: HashMap<&'static str, &'static Flag>,
    flag_defaults: HashMap<&'static str, &'static Setting>,
    gates: HashMap<&'static str, &'static Gate>,
    /// Removed gates, each with the value that its code was left with.
    settled_gates: HashMap<&'static str, bool>,
    choices: HashMap<&'static str, Vec<Choice>>,
}

impl Catalog {
    /// The catalog of a minor. One outside the tables gets the nearest.
    pub fn of(minor: Minor) -> &'static Self {
        let position = MINORS.partition_point(|known| known.minor < minor);
        let known = &MINORS[position.min(MINORS.len() - 1)];
        known.catalog.get_or_init(|| Self::load(known))
    }

    fn load(known: &Known) -> Self {
        let minor = known.minor;
        let mut choices: HashMap<_, Vec<_>> = HashMap::new();
        for row in CHOICES.at(minor) {
            choices.entry(row.name).or_default().push(row.value);
        }
        let ended_gates = GATES
            .rows()
            .filter(|row| row.last.is_some_and(|last| last < minor));
        Self {
            minor,
            is_from_pre_releases: known.evidence == Evidence::PreRelease,
            end_of_life: known.end_of_life,
            behaviour: Behaviour::of(minor),
            gate_needs: values(&GATE_NEEDS, minor),
            field_gates: values(&FIELD_GATES, minor),
            ranges: values(&RANGES, minor),
            fields: fields(minor),
            flags: by_name(&FLAGS, minor),
            flags_by_field: FLAGS
                .at(minor)
                .filter_map(|row| Some((row.value.field?, &row.value)))
                .collect(),
            flag_defaults: by_name(&FLAG_DEFAULTS, minor),
            gates: by_name(&GATES, minor),
            // A gate's rows are in order, so its last one stays.
            settled_gates: ended_gates
                .map(|row| (row.name, row.value.default))
                .collect(),
            choices,
        }
    }

    /// The field at a dotted path.
    pub fn field(&self, path: &str) -> Option<&Field> {
        self.fields.get(path)
    }

    /// Every field, in no order.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.values()
    }

    /// The fields directly under `parent`, by their last key. The top level is "".
    pub fn children(&self, parent: &str) -> impl Iterator<Item = (&'static str, &Field)> {
        self.fields.values().filter_map(move |field| {
            let (above, key) = field.path.rsplit_once('.').unwrap_or(("", field.path));
            (above == parent).then_some((key, field))
        })
    }

    /// The flag of a name, with its dashes.
    pub fn flag(&self, name: &str) -> Option<&'static Flag> {
        self.flags.get(name).copied()
    }

    /// Every flag, in no order.
    pub fn flags(&self) -> impl Iterator<Item = &'static Flag> {
        self.flags.values().copied()
    }

    /// The flag that sets a field, which this minor may lack.
    pub fn flag_for(&self, path: &str) -> Option<&'static Flag> {
        self.flags_by_field.get(path).copied()
    }

    /// What holds without the flag, for a setting that has no field in this minor.
    pub fn flag_default(&self, name: &str) -> Option<&'static Setting> {
        self.flag_defaults.get(name).copied()
    }

    /// The feature gate of a name.
    pub fn gate(&self, name: &str) -> Option<&'static Gate> {
        self.gates.get(name).copied()
    }

    /// Every feature gate by its name, in no order.
    pub fn gates(&self) -> impl Iterator<Item = (&'static str, &'static Gate)> {
        self.gates.iter().map(|(name, gate)| (*name, *gate))
    }

    /// A gate that this minor lacks is off before its time, and afterwards as it last was.
    pub fn value_of_absent_gate(&self, name: &str) -> bool {
        self.settled_gates.get(name).copied().unwrap_or(false)
    }

    /// The values of an enumeration, or the keys of a map.
    pub fn choices(&self, path: &str) -> &[Choice] {
        self.choices.get(path).map_or(&[], Vec::as_slice)
    }

    /// When other minors have a choice that this one lacks.
    pub fn choice_history(&self, path: &str, value: &str) -> Option<History> {
        let rows = CHOICES.named(path).filter(|row| row.value.value == value);
        History::of(rows, self.minor)
    }

    /// Why a field does nothing in this minor, if it does nothing.
    pub fn no_effect(&self, path: &str) -> Option<&'static str> {
        NO_EFFECTS.find(path, self.minor).copied()
    }
}

/// The patch release that brought `gate` to the minor of `version`, if `version` is older.
pub fn later_backport(gate: &str, version: &Version) -> Option<u32> {
    let first = *GATE_BACKPORTS.find(gate, version.minor)?;
    (version.patch? < first).then_some(first)
}

/// Whether some minor's kubelet reads a gate, or may.
pub fn kubelet_reads_gate(gate: &str) -> bool {
    UNREAD_GATES.named(gate).next().is_none()
}

fn values<T>(table: &'static Table<T>, minor: Minor) -> Vec<&'static T> {
    table.at(minor).map(|row| &row.value).collect()
}

fn by_name<T>(table: &'static Table<T>, minor: Minor) -> HashMap<&'static str, &'static T> {
    table.at(minor).map(|row| (row.name, &row.value)).collect()
}

fn fields(minor: Minor) -> HashMap<&'static str, Field> {
    let defaults = by_name(&DEFAULTS, minor);
    let mut fields = HashMap::new();
    for row in FIELDS.at(minor) {
        let defaults = defaults.get(row.name);
        let field = Field {
            path: row.name,
            kind: row.value.clone(),
            default: defaults.and_then(|defaults| defaults.with_file.clone()),
            default_without_file: defaults.and_then(|defaults| defaults.without_file.clone()),
            zero_is_default: defaults.is_some_and(|defaults| defaults.zero == Zero::Default),
        };
        fields.insert(row.name, field);
    }
    fields
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::announced::{GATE_NEWS, NEW_CHOICES};
    use super::behaviour::BEHAVIOURS;
    use super::*;

    fn names<T>(table: &Table<T>, minor: Minor) -> Vec<&'static str> {
        table.at(minor).map(|row| row.name).collect()
    }

    #[test]
    fn every_table_refers_only_to_settings_that_its_minors_have() {
        for minor in minors() {
            let catalog = Catalog::of(minor);
            for name in [names(&DEFAULTS, minor), names(&NO_EFFECTS, minor)].concat() {
                assert!(catalog.field(name).is_some(), "{name} in {minor}");
            }
            let settings = [
                names(&CHOICES, minor),
                names(&NEW_CHOICES, minor),
                names(&RANGES, minor),
                names(&FIELD_GATES, minor),
            ];
            for name in settings.concat() {
                let is_flag = catalog.flag(name).or(catalog.flag_for(name)).is_some();
                assert!(
                    is_flag || catalog.field(name).is_some(),
                    "{name} in {minor}"
                );
            }
        }
    }

    #[test]
    fn every_table_refers_only_to_gates_that_have_existed() {
        for minor in minors() {
            let catalog = Catalog::of(minor);
            let mut gates = Vec::new();
            for need in &catalog.gate_needs {
                gates.extend([need.gate, need.needs]);
            }
            gates.extend(catalog.field_gates.iter().map(|field| field.gate));
            gates.extend(CHOICES.at(minor).filter_map(|row| row.value.gate));
            gates.extend(names(&GATE_BACKPORTS, minor));
            gates.extend(names(&GATE_NEWS, minor));
            gates.extend(names(&UNREAD_GATES, minor));
            for gate in gates {
                let has_existed = GATES.named(gate).any(|row| row.first <= minor);
                assert!(has_existed, "{gate} in {minor}");
            }
        }
    }

    #[test]
    fn a_gate_that_guards_a_setting_counts_as_read() {
        let of_fields = FIELD_GATES.rows().map(|row| row.value.gate);
        for gate in of_fields.chain(CHOICES.rows().filter_map(|row| row.value.gate)) {
            assert!(kubelet_reads_gate(gate), "{gate}");
        }
    }

    #[test]
    fn no_name_has_two_rows_for_one_minor() {
        for minor in minors() {
            let tables = [
                names(&FIELDS, minor),
                names(&FLAGS, minor),
                names(&GATES, minor),
                names(&DEFAULTS, minor),
                names(&RANGES, minor),
                names(&BEHAVIOURS, minor),
            ];
            for names in tables {
                let mut seen = HashSet::new();
                for name in names {
                    assert!(seen.insert(name), "{name} in {minor}");
                }
            }
        }
    }

    #[test]
    fn a_future_minor_gets_the_newest_rows() {
        assert_eq!(Catalog::of(Minor(99)).minor, newest());
    }
}
