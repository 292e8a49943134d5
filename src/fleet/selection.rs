//! Which hosts a command is for, and what the command line lays over their settings.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Context;
use globset::{Glob, GlobMatcher};
use rayon::prelude::*;

use super::condition::Condition;
use crate::base::suggest;
use crate::diagnostic::{quoted, some_of};
use crate::profile::{HostEntry, host_names, overrides};
use crate::syntax::yaml::Tree;

#[derive(Clone, Default)]
pub struct Selection {
    /// Globs or ranges of host names. None stands for every host.
    pub hosts: Vec<String>,
    /// Each is `KEY=VALUE` or `KEY!=VALUE`.
    pub conditions: Vec<String>,
    /// Takes the place of each host's own version.
    pub kubernetes_version: Option<String>,
    /// Each is `KEY=VALUE`, with YAML for the value.
    pub assignments: Vec<String>,
}

impl Selection {
    /// Reads the options. With conditions, the scope holds no host until [`Scope::choose`] has seen it.
    pub fn scope(&self) -> anyhow::Result<Scope> {
        let patterns = self.hosts.iter().map(|text| Pattern::parse(text));
        let conditions = self.conditions.iter().map(|text| Condition::parse(text));
        Ok(Scope {
            patterns: patterns.collect::<anyhow::Result<_>>()?,
            conditions: conditions.collect::<anyhow::Result<_>>()?,
            chosen: HashSet::new(),
        })
    }

    /// Gives the layers that lie above every host's own, lowest first.
    pub fn layers(&self) -> anyhow::Result<Vec<Tree>> {
        let mut layers = Vec::new();
        if let Some(version) = &self.kubernetes_version {
            layers.push(overrides::version("--kubernetes-version", version));
        }
        for assignment in &self.assignments {
            layers.push(overrides::assignment(assignment)?);
        }
        Ok(layers)
    }
}

struct Pattern {
    text: String,
    matcher: Matcher,
}

enum Matcher {
    Names(HashSet<String>),
    Glob(GlobMatcher),
}

impl Pattern {
    fn parse(text: &str) -> anyhow::Result<Self> {
        let matcher = match host_names::expand(text) {
            Ok(names) => Matcher::Names(names.into_iter().collect()),
            Err(_) => {
                let not_a_glob = || format!("--host {} is not a glob", quoted(text));
                Matcher::Glob(Glob::new(text).with_context(not_a_glob)?.compile_matcher())
            }
        };
        let text = text.into();
        Ok(Self { text, matcher })
    }

    fn matches(&self, host: &str) -> bool {
        match &self.matcher {
            Matcher::Names(names) => names.contains(host),
            Matcher::Glob(glob) => glob.is_match(host),
        }
    }
}

/// Says whether a host is selected.
pub struct Scope {
    patterns: Vec<Pattern>,
    conditions: Vec<Condition>,
    /// The hosts that meet the conditions.
    chosen: HashSet<Arc<str>>,
}

/// A pattern or condition that matches no host, and what it may have meant.
pub struct Unmatched {
    pub message: String,
    pub help: String,
}

impl Scope {
    pub fn is_everything(&self) -> bool {
        self.patterns.is_empty() && self.conditions.is_empty()
    }

    pub fn holds(&self, host: &str) -> bool {
        self.names(host) && (self.conditions.is_empty() || self.chosen.contains(host))
    }

    fn names(&self, host: &str) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.matches(host))
    }

    /// Finds the hosts that meet the conditions, by their profiles and without `--set`. Says why if there is none.
    pub fn choose<'a>(
        &mut self,
        hosts: impl IntoIterator<Item = &'a HostEntry>,
    ) -> Option<Unmatched> {
        if self.conditions.is_empty() {
            return None;
        }
        let hosts: Vec<&HostEntry> = hosts
            .into_iter()
            .filter(|host| self.names(&host.name))
            .collect();
        let chosen = hosts.par_iter().filter(|host| self.is_met_by(host));
        self.chosen = chosen.map(|host| Arc::clone(&host.name)).collect();
        self.chosen.is_empty().then(|| self.why_none_of(&hosts))
    }

    /// Several values for one key are alternatives. All else must hold together.
    fn is_met_by(&self, host: &HostEntry) -> bool {
        let settings = host.settings(&[]);
        self.conditions.iter().all(|condition| {
            if condition.is_negated {
                return condition.holds(host, &settings);
            }
            let mut others = self.conditions.iter();
            others.any(|other| {
                other.key == condition.key && !other.is_negated && other.holds(host, &settings)
            })
        })
    }

    fn why_none_of(&self, hosts: &[&HostEntry]) -> Unmatched {
        let mut helps = Vec::new();
        for condition in &self.conditions {
            let key = &condition.key;
            let values = hosts.iter().flat_map(|host| condition.shown_values(host));
            let values: BTreeSet<String> = values.collect();
            helps.push(match Vec::from_iter(values) {
                values if values.is_empty() => format!("no host's profile sets {key}"),
                values => format!("the values of {key} are {}", some_of(&values)),
            });
        }
        helps.dedup();
        Unmatched {
            message: "--select matches no host".into(),
            help: helps.join("; "),
        }
    }

    /// Finds the patterns that match none of `hosts`.
    pub fn unmatched(&self, hosts: &[&str]) -> Vec<Unmatched> {
        let is_unmatched = |pattern: &&Pattern| !hosts.iter().any(|host| pattern.matches(host));
        let describe = |Pattern { text, .. }: &Pattern| Unmatched {
            message: format!("{} matches no host", quoted(text)),
            help: suggest::did_you_mean(text, hosts.iter().copied())
                .unwrap_or_else(|| format!("the hosts are {}", some_of(hosts))),
        };
        self.patterns
            .iter()
            .filter(is_unmatched)
            .map(describe)
            .collect()
    }
}
