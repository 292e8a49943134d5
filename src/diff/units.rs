//! Units by what systemd makes of them, whatever their layout.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::source::Source;
use crate::systemd::words::{self, Escapes};
use crate::systemd::{directives, service, unit};

/// Each directive in effect, as `[Section] Name`. The kubelet's flags are left to the settings.
pub fn meaning(sources: impl IntoIterator<Item = Arc<Source>>, is_kubelet: bool) -> BTreeMap<String, String> {
    let parsed: Vec<_> = sources.into_iter().flat_map(|source| unit::parse(&source, &mut Vec::new())).collect();
    let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for directive in parsed.iter().filter(|directive| directive.name != "Environment") {
        let (section, name, value) = (directive.section.as_str(), directive.name.as_str(), directive.value.as_str());
        let list = values.entry(format!("[{section}] {name}")).or_default();
        if value.is_empty() || !directives::accumulates(section, name) {
            list.clear();
        }
        let split = || words::split(value, Escapes::C).0;
        match value {
            "" => {}
            _ if directives::is_unit_list(section, name) => {
                *list = list.drain(..).chain(split()).collect::<BTreeSet<_>>().into_iter().collect()
            }
            _ if name == "ExecStart" && is_kubelet => {
                // A variable of the node's own still matters although it is empty here.
                let kept =
                    split().into_iter().enumerate().filter(|(position, word)| *position == 0 || word.starts_with('$'));
                list.push(kept.map(|(_, word)| word).collect::<Vec<_>>().join(" "));
            }
            _ if directives::is_command(section, name) => list
                .push(split().iter().map(|word| words::quote(word).replace("%%", "%")).collect::<Vec<_>>().join(" ")),
            _ => list.push(directives::canonical(section, name, value)),
        }
    }
    let variables = service::environment(&parsed, Vec::new(), &mut Vec::new())
        .into_values()
        .filter(|variable| !(is_kubelet && service::holds_flags(variable)));
    let directives = values.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| (key, list.join(", ")));
    directives
        .chain(variables.map(|variable| (format!("[Service] Environment {}", variable.name), variable.value)))
        .collect()
}
