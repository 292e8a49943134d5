//! The tables about the kubelet's settings, and the type of each one's rows.

use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use super::table::{Cells, Table};
use super::value::{Origin, Setting, Type};
use super::version::Minor;
use crate::base::duration;

/// The type of each field, by its dotted path.
pub static FIELDS: LazyLock<Table<Type>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/fields.tsv"), |cells| {
        Type::named(cells.text("type"))
    })
});

/// The defaults of a field.
pub struct Defaults {
    pub with_file: Option<Setting>,
    /// The default when there is no `--config`, where that differs. It may be null.
    pub without_file: Option<Setting>,
    pub zero: Zero,
}

/// What a zero in a config file becomes.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Zero {
    Kept,
    /// Go cannot tell this field's zero from its absence.
    Default,
}

pub static DEFAULTS: LazyLock<Table<Defaults>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/defaults.tsv"), |cells| Defaults {
        with_file: setting(cells, "default").filter(|default| !default.is_null()),
        without_file: setting(cells, "without-file"),
        zero: cells.variant("zero"),
    })
});

/// What holds without the flag, for settings that have no field.
pub static FLAG_DEFAULTS: LazyLock<Table<Setting>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/flag-defaults.tsv"), |cells| {
        Setting::from_json(&cells.json("default"), &Origin::Kubelet)
    })
});

fn setting(cells: &Cells, column: &str) -> Option<Setting> {
    cells.optional(column)?;
    Some(Setting::from_json(&cells.json(column), &Origin::Kubelet))
}

/// A flag of the kubelet's command line.
pub struct Flag {
    /// With its dashes.
    pub name: &'static str,
    pub kind: Type,
    deprecated_from: Option<Minor>,
    /// The field that holds the same setting, in this minor or a later one.
    pub field: Option<&'static str>,
    /// Its grammar, where its type does not settle that.
    pub syntax: Option<Syntax>,
}

impl Flag {
    /// Whether a minor's help calls the flag deprecated.
    pub fn is_deprecated_in(&self, minor: Minor) -> bool {
        self.deprecated_from.is_some_and(|first| first <= minor)
    }

    /// The name of the setting that the flag gives: its field's path, or its own name.
    pub fn setting(&self) -> &'static str {
        self.field.unwrap_or(self.name)
    }
}

/// The grammar of a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Syntax {
    /// `file.go:12`
    FileLine,
    /// `name:value,name:value`, where a name may repeat
    Headers,
    Ip,
    /// `key=value,key`
    Labels,
    /// `INFO` or a number
    LogSeverity,
    /// `key=value`, commas included; the flag repeats for more
    OnePair,
    /// `0:memory=1Gi,hugepages-1Gi=2Gi`
    ReservedMemory,
    /// `key=value:Effect,key:Effect`
    Taints,
    /// `signal<amount,signal<amount`
    Thresholds,
    Unsigned,
    Verbosity,
    /// A boolean, or `raw`
    Version,
    /// `pattern=level,pattern=level`
    Vmodule,
}

pub static FLAGS: LazyLock<Table<Flag>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/flags.tsv"), |cells| Flag {
        name: cells.name(),
        kind: Type::named(cells.text("type")),
        deprecated_from: cells.minor("deprecated"),
        field: cells.optional("field"),
        syntax: cells.optional("syntax").map(|_| cells.variant("syntax")),
    })
});

/// A feature gate, as of its minor's latest known patch.
pub struct Gate {
    pub stage: Stage,
    pub default: bool,
    pub locked: bool,
}

/// How far a feature has come.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Alpha,
    Beta,
    Ga,
    Deprecated,
}

impl Stage {
    /// The gate that switches every gate of this stage at once.
    pub fn group_gate(self) -> Option<&'static str> {
        match self {
            Self::Alpha => Some("AllAlpha"),
            Self::Beta => Some("AllBeta"),
            Self::Ga | Self::Deprecated => None,
        }
    }

    /// Whether the next step for the gate is its removal.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Ga | Self::Deprecated)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Alpha => "alpha",
            Self::Beta => "beta",
            Self::Ga => "ga",
            Self::Deprecated => "deprecated",
        })
    }
}

pub static GATES: LazyLock<Table<Gate>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/gates.tsv"), |cells| Gate {
        stage: cells.variant("stage"),
        default: cells.json("default"),
        locked: cells.json("locked"),
    })
});

/// Gates that only other programs read. The kubelet accepts them, since all share one list.
pub static UNREAD_GATES: LazyLock<Table<()>> =
    LazyLock::new(|| Table::parse(include_str!("../../data/unread-gates.tsv"), |_| ()));

/// The patch release that brought a gate to a minor.
pub static GATE_BACKPORTS: LazyLock<Table<u32>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/gate-backports.tsv"), |cells| {
        cells.json("first-patch")
    })
});

/// A gate that may be on only while another is.
pub struct GateNeed {
    pub gate: &'static str,
    pub needs: &'static str,
}

pub static GATE_NEEDS: LazyLock<Table<GateNeed>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/gate-needs.tsv"), |cells| {
        GateNeed {
            gate: cells.name(),
            needs: cells.text("needs"),
        }
    })
});

/// A setting that needs a gate.
pub struct FieldGate {
    /// A field's path, or the name of a flag that has no field.
    pub name: &'static str,
    pub gate: &'static str,
    pub without_gate: WithoutGate,
    pub harmless: Harmless,
    /// The default that the field has only while the gate is on.
    pub default_with_gate: Option<&'static str>,
}

/// What the kubelet does with a setting whose gate is off.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WithoutGate {
    Fatal,
    Ignored,
}

/// The value of a setting that needs no gate.
#[derive(Clone, Copy)]
pub enum Harmless {
    Nothing,
    Default,
    Value(&'static str),
}

pub static FIELD_GATES: LazyLock<Table<FieldGate>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/field-gates.tsv"), |cells| {
        FieldGate {
            name: cells.name(),
            gate: cells.text("gate"),
            without_gate: cells.variant("without-gate"),
            harmless: match cells.text("harmless") {
                "nothing" => Harmless::Nothing,
                "default" => Harmless::Default,
                value => Harmless::Value(value),
            },
            default_with_gate: cells.optional("default-with-gate"),
        }
    })
});

/// One allowed value of an enumeration, or one allowed key of a map.
#[derive(Clone, Copy)]
pub struct Choice {
    pub value: &'static str,
    pub gate: Option<&'static str>,
}

pub static CHOICES: LazyLock<Table<Choice>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/choices.tsv"), |cells| Choice {
        value: cells.text("value"),
        gate: cells.optional("gate"),
    })
});

/// The values that a number or a duration may have.
pub struct Range {
    /// A field's path, or the name of a flag that has no field.
    pub name: &'static str,
    least: Bound,
    most: Option<Bound>,
    /// One more value, outside the bounds.
    also: Option<Bound>,
}

struct Bound {
    text: &'static str,
    /// In nanoseconds, for a duration.
    value: i64,
}

impl Bound {
    fn read(cells: &Cells, column: &str) -> Option<Self> {
        let text = cells.optional(column)?;
        let value = text.parse().or_else(|_| duration::parse(text));
        let value = value.unwrap_or_else(|cause| cells.malformed(column, cause));
        Some(Self { text, value })
    }
}

impl Range {
    /// Whether a number, or a duration in nanoseconds, is allowed.
    pub fn contains(&self, value: i64) -> bool {
        let is_within =
            self.least.value <= value && self.most.as_ref().is_none_or(|most| value <= most.value);
        is_within || self.also.as_ref().is_some_and(|also| also.value == value)
    }
}

/// The end of a sentence that begins with "it must be".
impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(also) = &self.also {
            write!(f, "{} or ", also.text)?;
        }
        match (self.least.text, &self.most) {
            (least, Some(most)) => write!(f, "from {least} to {}", most.text),
            ("1ns", None) => f.write_str("above zero"),
            (least, None) => write!(f, "at least {least}"),
        }
    }
}

pub static RANGES: LazyLock<Table<Range>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/ranges.tsv"), |cells| Range {
        name: cells.name(),
        least: Bound::read(cells, "least").expect("a range has a lower bound"),
        most: Bound::read(cells, "most"),
        also: Bound::read(cells, "also"),
    })
});

/// Why a field that the kubelet still accepts does nothing.
pub static NO_EFFECTS: LazyLock<Table<&str>> = LazyLock::new(|| {
    Table::parse(include_str!("../../data/no-effect.tsv"), |cells| {
        cells.text("reason")
    })
});
