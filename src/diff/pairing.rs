//! Which node of one side is compared with which of the other.

use std::sync::Arc;

use anyhow::bail;
use indexmap::IndexSet;

use crate::diagnostic::some_of;
use crate::fleet::selection::Scope;
use crate::input::{Holder, Input};

/// A host's name on each side that has it.
pub struct Pair {
    pub old: Option<Arc<str>>,
    pub new: Option<Arc<str>>,
    /// The name that it is reported under.
    pub name: Arc<str>,
}

pub fn pairs(old: &Input, new: &Input, mut scope: Scope) -> anyhow::Result<Vec<Pair>> {
    refuse_unmatched(old, new, &scope)?;
    apply_conditions(old, new, &mut scope)?;
    let (olds, news) = (selected(old, &scope), selected(new, &scope));
    // A document that gains a second node group still has the first.
    let goes_by_name = old.fragments() > 0 && new.fragments() > 0 && old.is_single != new.is_single;
    if (old.is_single || new.is_single) && !goes_by_name {
        let both = choose(&olds, &news)?.zip(choose(&news, &olds)?);
        let pair = both.map(|(before, after)| Pair {
            // The name of a file says less than that of a host.
            name: Arc::clone(if old.is_single { &after } else { &before }),
            old: Some(before),
            new: Some(after),
        });
        return Ok(pair.into_iter().collect());
    }
    let name_on =
        |side: &Input, host: &Arc<str>| side.nodes.contains_key(host).then(|| Arc::clone(host));
    let mut hosts = news;
    // A host that a faulty profile may have is not known to be removed.
    if new.is_complete {
        hosts.extend(
            olds.into_iter()
                .filter(|host| !new.nodes.contains_key(host)),
        );
    }
    let pair = |name: Arc<str>| Pair {
        old: name_on(old, &name),
        new: name_on(new, &name),
        name,
    };
    Ok(hosts.into_iter().map(pair).collect())
}

fn refuse_unmatched(old: &Input, new: &Input, scope: &Scope) -> anyhow::Result<()> {
    let named = [old, new].into_iter().filter(|side| !side.is_single);
    let names: IndexSet<&str> = named
        .flat_map(|side| side.nodes.keys())
        .map(|host| &**host)
        .collect();
    if new.is_complete
        && !names.is_empty()
        && let Some(unmatched) = scope.unmatched(&Vec::from_iter(names)).first()
    {
        bail!("{}; {}", unmatched.message, unmatched.help);
    }
    Ok(())
}

/// A host is selected if its profile meets the conditions on either side, so that one which leaves a pool is shown too.
fn apply_conditions(old: &Input, new: &Input, scope: &mut Scope) -> anyhow::Result<()> {
    let nodes = old.nodes.values().chain(new.nodes.values());
    let entries = nodes.filter_map(|node| match &node.holder {
        Holder::Profile(entry) => Some(entry),
        _ => None,
    });
    let has_profiles = entries.clone().next().is_some();
    match scope.choose(entries) {
        Some(_) if !new.is_complete => Ok(()),
        Some(_) if !has_profiles => {
            bail!("--select goes by profiles, and neither side has any; use --host")
        }
        Some(unmatched) => bail!("{}; {}", unmatched.message, unmatched.help),
        None => Ok(()),
    }
}

fn selected(side: &Input, scope: &Scope) -> Vec<Arc<str>> {
    let hosts = side.nodes.keys();
    hosts
        .filter(|host| side.is_single || scope.holds(host))
        .cloned()
        .collect()
}

/// Picks the one host of a side that is compared with the other side's single node.
fn choose(hosts: &[Arc<str>], others: &[Arc<str>]) -> anyhow::Result<Option<Arc<str>>> {
    if hosts.len() < 2 {
        return Ok(hosts.first().cloned());
    }
    // A package, a host's tree and a dump named after its host say which they are.
    let is_named = |host: &str| {
        others.iter().any(|other| {
            &**other == host || other.rsplit_once('.').is_some_and(|(stem, _)| stem == host)
        })
    };
    match hosts.iter().find(|host| is_named(host)) {
        Some(host) => Ok(Some(Arc::clone(host))),
        None => bail!(
            "one side is a single node, and the other has {}; choose one with --host",
            some_of(hosts)
        ),
    }
}
