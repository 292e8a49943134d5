//! The directives of a service unit, and how users' text is written into each.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::grammar::{self, Grammar};
use crate::base::duration;

const TABLE: &str = include_str!("../../../data/systemd-directives.tsv");

/// By section and name.
static GRAMMARS: LazyLock<HashMap<(&str, &str), Grammar>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (section, rest) = line.split_once('\t')?;
        let (name, grammar) = rest.split_once('\t')?;
        Some(((section, name), Grammar::named(grammar)?))
    };
    TABLE.lines().skip(1).filter_map(row).collect()
});

pub const SECTIONS: [&str; 3] = ["Unit", "Service", "Install"];

/// Looks up what a directive takes, if systemd has it in that section.
pub fn grammar(section: &str, name: &str) -> Option<Grammar> {
    GRAMMARS.get(&(section, name)).copied()
}

/// Whether systemd takes the directive without complaint. It leaves `X-` names to others.
pub fn exists(section: &str, name: &str) -> bool {
    grammar(section, name).is_some() || name.starts_with("X-") || section.starts_with("X-")
}

/// Lists the directives of a section.
pub fn names(section: &str) -> impl Iterator<Item = &'static str> {
    GRAMMARS
        .keys()
        .filter(move |(known, _)| *known == section)
        .map(|(_, name)| *name)
}

/// Whether the directive holds a command line, as `ExecStart=` does.
pub fn is_command(section: &str, name: &str) -> bool {
    grammar(section, name) == Some(Grammar::Command)
}

/// Whether each assignment adds words to a set, so that their order and lines do not matter.
pub fn is_unit_list(section: &str, name: &str) -> bool {
    grammar(section, name) == Some(Grammar::Units) || (section == "Install" && name.ends_with("By"))
}

/// Whether each assignment adds to the earlier ones, instead of replacing them.
pub fn accumulates(section: &str, name: &str) -> bool {
    const LIST_PREFIXES: [&str; 8] = [
        "Condition",
        "Assert",
        "Environment",
        "Documentation",
        "IPAddress",
        "Device",
        "SystemCall",
        "Bind",
    ];
    LIST_PREFIXES.iter().any(|start| name.starts_with(start))
        || name == "UnsetEnvironment"
        || name.ends_with("Paths")
        || name.ends_with("MountsFor")
        || is_command(section, name)
        || is_unit_list(section, name)
}

/// Whether `%` is meant for systemd: as a percentage, or in a unit's name, where it cannot be text.
pub fn keeps_percent(section: &str, name: &str) -> bool {
    let takes_percentage = ["Memory", "ManagedOOM", "CPUQuota", "TasksMax"]
        .iter()
        .any(|word| name.contains(word));
    takes_percentage || is_unit_list(section, name)
}

/// Gives one spelling to the values that mean the same: `yes` for `true`, `10s` for `10`.
pub fn canonical(section: &str, name: &str, value: &str) -> String {
    let spelling = match grammar(section, name) {
        Some(Grammar::Boolean(_)) => {
            grammar::boolean(value).map(|is_on| if is_on { "yes" } else { "no" }.to_owned())
        }
        Some(Grammar::TimeSpan) => grammar::time_span(value)
            .and_then(|span| i64::try_from(span.as_nanos()).ok())
            .map(duration::format),
        _ => None,
    };
    spelling.unwrap_or_else(|| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_names_a_grammar() {
        assert_eq!(GRAMMARS.len(), TABLE.lines().count() - 1);
    }
}
