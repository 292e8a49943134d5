//! The names that users have for sets of hosts: profiles, and ranges such as `gpu-[01:20]`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::pairing::Pair;
use crate::input::{Holder, Input};
use crate::profile::HostEntry;

#[derive(Default)]
pub struct Pools {
    /// For each host, its range and then its profiles, lowest layer first.
    of_host: HashMap<Arc<str>, Vec<String>>,
    sizes: HashMap<String, usize>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Pool<'a> {
    pub name: &'a str,
    /// Whether all its hosts are meant.
    pub is_whole: bool,
}

fn names_of(entry: &HostEntry) -> Vec<String> {
    let mut names = Vec::new();
    if entry.index.is_some() {
        names.push(entry.span.text().trim_matches(['"', '\'']).to_owned());
    }
    names.extend(entry.files().map(|file| file.display().to_string()));
    names
}

impl Pools {
    /// Goes by the new side's profiles, or else by the old side's. Hosts that were not selected
    /// count too, so that a part of a pool does not pass for all of it.
    pub fn of(old: &Input, new: &Input, pairs: &[Pair]) -> Self {
        let one_sided = pairs
            .iter()
            .filter(|it| it.old.is_none() || it.new.is_none());
        let one_sided: HashSet<&Arc<str>> = one_sided.map(|pair| &pair.name).collect();
        let mut pools = Self::default();
        for (host, node) in new.nodes.iter().chain(&old.nodes) {
            if let Holder::Profile(entry) = &node.holder
                && !one_sided.contains(host)
                && !pools.of_host.contains_key(host)
            {
                let names = names_of(entry);
                for name in &names {
                    *pools.sizes.entry(name.clone()).or_default() += 1;
                }
                pools.of_host.insert(Arc::clone(host), names);
            }
        }
        pools
    }

    fn names(&self, host: &str) -> &[String] {
        self.of_host.get(host).map_or(&[], Vec::as_slice)
    }

    /// Names a set of hosts. Each is known by its widest pool that is all there, or else by its
    /// narrowest. Among equals, the highest layer says most.
    pub fn describe(&self, hosts: &[Arc<str>]) -> Vec<Pool<'_>> {
        let mut present: HashMap<&str, usize> = HashMap::new();
        for name in hosts.iter().flat_map(|host| self.names(host)) {
            *present.entry(name).or_default() += 1;
        }
        let size = |name: &&String| self.sizes[*name];
        let is_whole = |name: &&String| present[name.as_str()] == size(name);
        let mut pools = IndexSet::new();
        for host in hosts {
            let names = self.names(host).iter();
            let widest = names.clone().filter(is_whole).max_by_key(size);
            if let Some(name) = widest.or(names.rev().min_by_key(size)) {
                let is_whole = is_whole(&name);
                pools.insert(Pool { name, is_whole });
            }
        }
        pools.into_iter().collect()
    }
}
