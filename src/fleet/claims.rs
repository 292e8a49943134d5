//! What each host claims for itself, and where two hosts claim the same.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use crate::base::names::parse_ip;
use crate::base::source::Span;
use crate::catalog::value::Setting;
use crate::compile::Compiled;
use crate::component::kubelet::rules::cluster::{
    DUPLICATE_NODE_IP, DUPLICATE_NODE_NAME, DUPLICATE_PROVIDER_ID, POD_CIDR_OVERLAP, overlap,
    pod_ranges,
};
use crate::diagnostic::{Finding, Rule, quoted};
use crate::profile::host::CONFLICTING_SETTINGS;

/// A value that only one host may have.
struct Claim<T> {
    value: T,
    span: Option<Span>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cluster {
    name: String,
    server: String,
}

pub struct Claims {
    pub host: Arc<str>,
    /// Names, addresses and ranges need only be unique within it.
    cluster: Cluster,
    node_name: Option<Claim<String>>,
    provider_id: Option<Claim<String>>,
    addresses: Vec<Claim<IpAddr>>,
    ranges: Vec<Claim<IpNet>>,
    package: Claim<String>,
}

impl Claims {
    pub fn of(compiled: &Compiled) -> Self {
        let (host, config) = (&compiled.host, compiled.config());
        let span = |name: &str| config.get(name).and_then(Setting::span).cloned();
        let server = host
            .cluster
            .server
            .value()
            .map_or("", |server| &server.text);
        let addresses = config.text("--node-ip").split(',');
        let addresses = addresses
            .filter_map(|part| parse_ip(part.trim()))
            .filter(|address| !address.is_unspecified());
        let provider_id = config.get("providerID").filter(|id| !id.text().is_empty());
        let package = &host.package.name;
        Self {
            host: Arc::clone(&host.name),
            cluster: Cluster {
                name: host.cluster.name.to_string(),
                server: server.trim_end_matches('/').into(),
            },
            node_name: config.get("--hostname-override").map(|name| Claim {
                value: name.text().trim().to_lowercase(),
                span: name.span().cloned(),
            }),
            provider_id: provider_id.map(|id| Claim {
                value: id.text().to_owned(),
                span: id.span().cloned(),
            }),
            addresses: addresses
                .map(|value| Claim {
                    value,
                    span: span("--node-ip"),
                })
                .collect(),
            ranges: pod_ranges(config)
                .map(|value| Claim {
                    value,
                    span: span("podCIDR"),
                })
                .collect(),
            package: Claim {
                value: package.to_string(),
                span: Some(package.span().unwrap_or(&host.span).clone()),
            },
        }
    }
}

pub struct Clash {
    pub finding: Finding,
    /// The positions of the two hosts.
    pub hosts: [usize; 2],
}

/// A claim, with the position of the host that makes it.
struct Held<'a, T> {
    host: usize,
    claim: &'a Claim<T>,
}

pub fn clashes(hosts: &[Claims]) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for (first, second) in duplicates(
        hosts,
        |host| host.node_name.as_slice(),
        |host| &host.cluster,
    ) {
        let what = format!("nodeName {} is also the name", quoted(&second.claim.value));
        clashes.push(clash(hosts, &DUPLICATE_NODE_NAME, &what, &first, &second));
    }
    for (first, second) in duplicates(hosts, |host| &host.addresses, |host| &host.cluster) {
        let what = format!("nodeIP {} is also the address", second.claim.value);
        clashes.push(clash(hosts, &DUPLICATE_NODE_IP, &what, &first, &second));
    }
    for (first, second) in duplicates(
        hosts,
        |host| host.provider_id.as_slice(),
        |host| &host.cluster,
    ) {
        let what = format!("providerID {} is also that", quoted(&second.claim.value));
        clashes.push(clash(hosts, &DUPLICATE_PROVIDER_ID, &what, &first, &second));
    }
    overlapping_ranges(hosts, &mut clashes);
    // Packages lie in one folder, whatever their clusters.
    for (first, second) in duplicates(hosts, |host| std::slice::from_ref(&host.package), |_| ()) {
        let message = format!(
            "package.name `{}` is also that of host {}, but each host needs a package of its own",
            second.claim.value, hosts[first.host].host
        );
        let help = "set `package.name` per host; one host with `nodeName: auto` serves a pool";
        let finding = CONFLICTING_SETTINGS.finding(message).with_help(help);
        clashes.push(Clash {
            finding: finding.at(second.claim.span.as_ref()),
            hosts: [first.host, second.host],
        });
    }
    clashes
}

fn all_claims<'a, T: 'a>(
    hosts: &'a [Claims],
    claims_of: fn(&Claims) -> &[Claim<T>],
) -> impl Iterator<Item = Held<'a, T>> {
    hosts.iter().enumerate().flat_map(move |(host, claims)| {
        claims_of(claims)
            .iter()
            .map(move |claim| Held { host, claim })
    })
}

/// Pairs each claim with an earlier host's equal one, within the same scope.
fn duplicates<'a, T: Eq + Hash, S: Eq + Hash>(
    hosts: &'a [Claims],
    claims_of: fn(&Claims) -> &[Claim<T>],
    scope_of: impl Fn(&'a Claims) -> S,
) -> Vec<(Held<'a, T>, Held<'a, T>)> {
    let mut firsts = HashMap::new();
    let mut pairs = Vec::new();
    for held in all_claims(hosts, claims_of) {
        let key = (scope_of(&hosts[held.host]), &held.claim.value);
        let &mut Held { host, claim } = firsts.entry(key).or_insert(Held { ..held });
        if host != held.host {
            pairs.push((Held { host, claim }, held));
        }
    }
    pairs
}

/// Ranges nest or lie apart, so once they are sorted each need only be held against the last wide one.
fn overlapping_ranges(hosts: &[Claims], clashes: &mut Vec<Clash>) {
    let cluster = |held: &Held<IpNet>| &hosts[held.host].cluster;
    let mut ranges: Vec<_> = all_claims(hosts, |host| &host.ranges).collect();
    ranges.sort_by_key(|held| {
        let range = held.claim.value;
        (cluster(held), range.network(), range.prefix_len())
    });
    let mut widest: Option<&Held<IpNet>> = None;
    for held in &ranges {
        let range = held.claim.value;
        match widest {
            Some(wide) if cluster(wide) == cluster(held) && overlap(wide.claim.value, range) => {
                let what = format!("podCIDR {range} overlaps podCIDR {}", wide.claim.value);
                clashes.push(clash(hosts, &POD_CIDR_OVERLAP, &what, wide, held));
            }
            _ => widest = Some(held),
        }
    }
}

fn clash<T>(
    hosts: &[Claims],
    rule: &'static Rule,
    what: &str,
    first: &Held<T>,
    second: &Held<T>,
) -> Clash {
    let finding = rule
        .finding(format!("{what} of host {}", hosts[first.host].host))
        .at(second.claim.span.as_ref())
        .also(first.claim.span.as_ref(), "also here");
    Clash {
        finding,
        hosts: [first.host, second.host],
    }
}
