//! The cluster's address ranges and its domain, and kube-proxy's settings.

use ipnet::IpNet;

use super::{BAD_VALUE, Context, MISMATCH, PROXY_MODE_UNAVAILABLE};
use crate::base::names;
use crate::catalog::Catalog;
use crate::catalog::kubeadm::Choice;
use crate::catalog::value::Map;
use crate::component::kubeadm::document::Kind;
use crate::component::kubeadm::field::Field;
use crate::component::kubeadm::handover::{ClusterFacts, ranges};
use crate::component::kubelet::config::gate_value;
use crate::component::kubelet::rules::cluster::{POD_CIDR_OVERLAP, overlap};
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::syntax::yaml::scalar;

/// A range needs 10 addresses for services and 14 for pods, and so four bits for either.
const FEWEST_HOST_BITS: u8 = 4;
const MOST_SERVICE_BITS: u8 = 20;
/// The controller manager hands out at most 2^16 ranges.
const MOST_NODE_BITS: u8 = 16;
const CONTROLLER_ARGUMENTS: &str = "controllerManager.extraArgs";

pub fn check(cx: &mut Context, cluster: &Field) {
    if let Some(domain) = cluster.get("networking.dnsDomain")
        && let Some(cause) = names::subdomain_fault(domain.text())
    {
        cx.report_that(
            &BAD_VALUE,
            &domain,
            format!("which is no DNS name: {cause}"),
        );
    }
    if let Some(field) = cluster.get("networking.serviceSubnet") {
        for range in subnet(cx, cluster, &field) {
            let shortest = range.max_prefix_len() - MOST_SERVICE_BITS;
            cx.require(
                &field,
                range.prefix_len() >= shortest,
                format!("no larger than a /{shortest}"),
            );
        }
    } else if is_dual_stack(cx, cluster) && cx.behaviour().dual_stack_needs_both_families {
        cx.missing(
            cluster,
            "networking.serviceSubnet",
            "but IPv6DualStack needs a range of each family",
        );
    }
    let services = ClusterFacts::of(cx.config).services;
    if let Some(field) = cluster.get("networking.podSubnet") {
        for range in subnet(cx, cluster, &field) {
            node_mask(cx, cluster, &field, range);
            if let Some(other) = services.value.iter().find(|other| overlap(**other, range)) {
                let message = format!(
                    "{}, which overlaps the service range {other}",
                    field.state()
                );
                let finding = POD_CIDR_OVERLAP.at(field.span(), message);
                cx.report(finding.with_help("give pods and services separate ranges"));
            }
        }
    }
    let init = cx.config.get(Kind::Init);
    if let Some(field) = init.and_then(|init| init.get("localAPIEndpoint.advertiseAddress"))
        && let Some(address) = names::parse_ip(field.text())
        && let Some(first) = services.value.first()
        && address.is_ipv4() != first.addr().is_ipv4()
        && !address.is_unspecified()
    {
        let rest = format!(
            "but the API server exits unless it is of the family of the service range {first}"
        );
        cx.report_that(&BAD_VALUE, &field, rest);
    }
}

fn is_dual_stack(cx: &Context, cluster: &Field) -> bool {
    let gate = cluster
        .text_at("featureGates.IPv6DualStack")
        .and_then(scalar::boolean);
    gate.unwrap_or(cx.behaviour().dual_stack_by_default)
}

/// Gives the ranges of a subnet, or none if it is refused (`ValidateIPNetFromString`).
fn subnet(cx: &mut Context, cluster: &Field, field: &Field) -> Vec<IpNet> {
    let parsed = ranges(field.text()).unwrap_or_default();
    let is_dual_stack = is_dual_stack(cx, cluster);
    let is_too_small =
        |range: &IpNet| range.max_prefix_len() - range.prefix_len() < FEWEST_HOST_BITS;
    let wanted = match parsed[..] {
        [] => "a CIDR range, or two with a comma and no space between them",
        [_] if is_dual_stack && cx.behaviour().dual_stack_needs_both_families => {
            "one range of each family"
        }
        [_, _, ..] if !is_dual_stack => "one range, unless the gate IPv6DualStack is on",
        [first, second] if first.addr().is_ipv4() == second.addr().is_ipv4() => {
            "at most one range of each family"
        }
        [_, _, _, ..] => "at most one range of each family",
        _ if parsed.iter().any(is_too_small) => "large enough for 16 addresses",
        _ => return parsed,
    };
    cx.require(field, false, wanted);
    Vec::new()
}

/// Mirrors `ValidatePodSubnetNodeMask`.
fn node_mask(cx: &mut Context, cluster: &Field, field: &Field, range: IpNet) {
    let allocates = cluster.argument(CONTROLLER_ARGUMENTS, "allocate-node-cidrs");
    if allocates.is_some_and(|argument| argument.value == "false")
        && !cx.behaviour().checks_mask_without_allocation
    {
        return;
    }
    let flag = match range {
        _ if !is_dual_stack(cx, cluster) => "node-cidr-mask-size",
        IpNet::V4(_) => "node-cidr-mask-size-ipv4",
        IpNet::V6(_) => "node-cidr-mask-size-ipv6",
    };
    let mask = match cluster.argument(CONTROLLER_ARGUMENTS, flag) {
        None if range.addr().is_ipv4() => 24,
        None => 64,
        Some(argument) => {
            let Ok(mask) = argument.value.parse::<u8>() else {
                let message = format!("{flag} in {CONTROLLER_ARGUMENTS} is not a prefix length");
                return cx.report(BAD_VALUE.at(argument.span, message));
            };
            mask
        }
    };
    if !(mask.saturating_sub(MOST_NODE_BITS)..=mask).contains(&range.prefix_len()) {
        let message = format!(
            "{} {range} must hold between 1 and 65,536 of the /{mask} that each node gets",
            field.path
        );
        let help =
            format!("change its size, or set `{flag}` in the cluster's `{CONTROLLER_ARGUMENTS}`");
        cx.report(
            CONFLICTING_SETTINGS
                .at(field.span(), message)
                .with_help(help),
        );
    }
}

/// kubeadm passes this document on unchecked, so these are the faults that kube-proxy would meet.
pub fn proxy(cx: &mut Context, proxy: &Field) {
    const NFTABLES_GATE: &str = "NFTablesProxyMode";
    if let Some(mode) = proxy.get("mode") {
        let gate = proxy.text_at(&format!("featureGates.{NFTABLES_GATE}"));
        let by_default = gate_value(Catalog::of(cx.config.minor), &Map::new(), NFTABLES_GATE);
        if mode.text() == "nftables" && !gate.and_then(scalar::boolean).unwrap_or(by_default) {
            let minor = cx.config.minor;
            let message = format!(
                "{}, which kube-proxy {minor} does not offer by default",
                mode.state()
            );
            cx.findings.push(
                PROXY_MODE_UNAVAILABLE
                    .at(mode.span(), message)
                    .judged_by("kube-proxy", minor),
            );
        } else {
            cx.choice(&mode, Choice::ProxyMode);
        }
    }
    let Some(field) = proxy.get("clusterCIDR") else {
        return;
    };
    let Some(own) = ranges(field.text()) else {
        return cx.require(
            &field,
            false,
            "a CIDR range, or two with a comma between them",
        );
    };
    let cluster = cx.config.get(Kind::Cluster);
    if let Some(pods) = cluster.and_then(|cluster| cluster.get("networking.podSubnet"))
        && let Some(others) = ranges(pods.text())
        && !others
            .iter()
            .all(|pods| own.iter().any(|range| range.contains(pods)))
    {
        let message = format!("kube-proxy's {}, but {}", field.state(), pods.state());
        cx.report(
            MISMATCH
                .at(field.span(), message)
                .also(Some(pods.span()), "the pod range"),
        );
    }
}
