//! The hosts of a run, as the entries and rows of each profile add up.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::HostEntry;
use super::discover::{BAD_HOST_NAME, DUPLICATE_HOST, Faults};
use super::host_names::{self, Name};
use super::library::{Library, Lineage};
use super::listed::Listed;
use crate::base::limits;
use crate::base::source::Span;
use crate::syntax::yaml::read::INPUT_LIMIT;

#[derive(Default)]
pub struct HostSet {
    pub hosts: Vec<HostEntry>,
    seen: HashMap<Arc<str>, Span>,
    /// Duplicates count too, since they cost as much to expand.
    named: usize,
}

/// An entry or a row, with the names that it stands for.
struct Expanded<'a> {
    listed: &'a Listed,
    names: Vec<Name>,
}

impl HostSet {
    /// Adds the hosts of one profile, whose own layers are `base`.
    pub fn add(
        &mut self,
        listed: &[Listed],
        base: &Lineage,
        library: &mut Library,
        faults: &mut Faults,
    ) {
        let Some(expanded) = self.expand(listed, faults) else {
            return self.hosts.clear();
        };
        let refinements = refinements(&expanded);
        // Thousands of rows name the same few files, whose layers they then share.
        let mut lineages: HashMap<Vec<&Path>, Option<Lineage>> = HashMap::new();
        for Expanded { listed, names } in expanded {
            if listed.may_refine && refinements.contains_key(&*listed.pattern) {
                continue;
            }
            let paths = listed.extends.iter().map(|target| target.value.as_path());
            let lineage = lineages
                .entry(paths.collect())
                .or_insert_with(|| library.extend(base, &listed.extends, faults));
            let Some(lineage) = lineage else { continue };
            if !is_within_limit(lineage, listed, faults) {
                return;
            }
            // Made once, however many names refine a range.
            let mut with_entry = None;
            for Name { text, index } in self.unseen(names, &listed.span, faults) {
                let mut host = HostEntry {
                    name: text.into(),
                    span: listed.span.clone(),
                    index,
                    chain: Arc::clone(&lineage.chain),
                    own: listed.settings.clone(),
                };
                if let Some(refinement) = refinements.get(&*host.name) {
                    let below = with_entry.get_or_insert_with(|| lineage.below(&listed.settings));
                    let Some(lineage) = library.extend(below, &refinement.extends, faults) else {
                        continue;
                    };
                    if !is_within_limit(&lineage, refinement, faults) {
                        return;
                    }
                    host.chain = lineage.chain;
                    host.own = refinement.settings.clone();
                }
                self.hosts.push(host);
            }
        }
    }

    /// Gives nothing once there are too many hosts to go on.
    fn expand<'a>(&mut self, all: &'a [Listed], faults: &mut Faults) -> Option<Vec<Expanded<'a>>> {
        let mut expanded = Vec::new();
        for listed in all {
            match host_names::indexed(&listed.pattern) {
                Ok(names) => {
                    self.named += names.len();
                    expanded.push(Expanded { listed, names });
                }
                Err(message) => faults.fail(BAD_HOST_NAME.at(&listed.span, message)),
            }
            if self.named > limits::HOSTS {
                let message = format!("more than the limit of {} hosts", limits::HOSTS);
                faults.fail(INPUT_LIMIT.at(&listed.span, message));
                return None;
            }
        }
        Some(expanded)
    }

    /// Records the names of one entry, and gives those that are new. Of the others it reports the first.
    fn unseen(&mut self, mut names: Vec<Name>, span: &Span, faults: &mut Faults) -> Vec<Name> {
        let mut duplicate = None;
        names.retain(|Name { text: name, .. }| {
            let Some(first) = self.seen.get(name.as_str()) else {
                self.seen.insert(name.as_str().into(), span.clone());
                return true;
            };
            duplicate.get_or_insert_with(|| {
                let message =
                    format!("the host `{name}` is defined twice: at {first} and at {span}");
                let finding = DUPLICATE_HOST.at(span, message);
                finding.also(Some(first), "first defined here")
            });
            false
        });
        faults.findings.extend(duplicate);
        names
    }
}

/// Finds the single names under `hosts` that a range or a row of the same profile has too.
fn refinements<'a>(expanded: &[Expanded<'a>]) -> HashMap<&'a str, &'a Listed> {
    let (singles, others): (Vec<_>, Vec<_>) =
        expanded.iter().partition(|item| item.listed.may_refine);
    if singles.is_empty() {
        return HashMap::new();
    }
    let names = others.iter().flat_map(|other| &other.names);
    let names: HashSet<&str> = names.map(|name| name.text.as_str()).collect();
    let singles = singles.iter().map(|single| single.listed);
    singles
        .filter(|single| names.contains(&*single.pattern))
        .map(|single| (&*single.pattern, single))
        .collect()
}

fn is_within_limit(lineage: &Lineage, listed: &Listed, faults: &mut Faults) -> bool {
    let most = limits::HOST_WEIGHT;
    let is_within = lineage.weight + listed.settings.weight() <= most;
    if !is_within {
        let message = format!("the settings of one host are past the limit of {most} values");
        faults.fail(INPUT_LIMIT.at(&listed.span, message));
    }
    is_within
}
