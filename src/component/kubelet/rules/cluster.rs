//! A node against its cluster: address ranges and version skew.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{Context, NodeContext};
use crate::base::names::parse_ip;
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;
use crate::diagnostic::{Finding, rules};
use crate::profile::host::Host;
use crate::profile::keys::Ranges;
use crate::profile::keys::kubeadm::Role;

rules! {
    DUPLICATE_NODE_NAME = "duplicate-node-name", Error,
        "Two kubelets with one name fight over one Node object.",
        "give each host its own `nodeName`";
    DUPLICATE_NODE_IP = "duplicate-node-ip", Error,
        "Only one machine can hold an address, and a kubelet cannot report one that its machine lacks.",
        "give each host its own `nodeIP`";
    DUPLICATE_PROVIDER_ID = "duplicate-provider-id", Warning,
        "A providerID names one machine. Cloud controllers and autoscalers would act on that machine for both Nodes, and a Node's ID cannot be changed later.",
        "give each host its own, as in `providerID: !template \"metal://{{ host }}\"`";
    POD_CIDR_OVERLAP = "pod-cidr-overlap", Warning,
        "Pods on two nodes, or pods and services, would get the same addresses.",
        "give each host a `podCIDR` of its own, outside the service range";
    POD_CIDR_TOO_SMALL = "pod-cidr-too-small", Warning,
        "The scheduler places up to `maxPods` pods, and those beyond the range get no address.",
        "lower `maxPods`, or widen `podCIDR`";
    DNS_OUTSIDE_SERVICES = "dns-outside-services", Warning,
        "The cluster's DNS is a service, so its address lies in the service range. A link-local cache is the exception.",
        "correct `cluster.dns` or `cluster.serviceCIDR`";
    VERSION_SKEW = "version-skew", Warning,
        "A kubelet may not be newer than the API server, nor trail it by more than three minors (two before 1.25).",
        "upgrade the control plane first, and kubelets in step with it";
}

/// Holds the pod range against `maxPods`, which needs nothing but the node's own files.
pub fn check_pod_range(cx: &mut Context) {
    for range in pod_ranges(cx.config) {
        let host_bits = range.max_prefix_len() - range.prefix_len();
        if host_bits >= 63 {
            continue;
        }
        // The network's own address, its gateway and, in IPv4, the broadcast address are taken.
        let usable = ((1_i64 << host_bits) - 3).max(0);
        if cx.config.int("maxPods") > Some(usable) {
            let rest = format!("but podCIDR {range} has addresses for {usable} pods");
            cx.report_that(&POD_CIDR_TOO_SMALL, &["maxPods", "podCIDR"], rest);
        }
    }
}

/// Holds a host against what only its profile says of the cluster.
pub fn check(host: &Host, config: &Config, findings: &mut Vec<Finding>) {
    findings.extend(version_skew(host));
    let Some(services) = host.cluster.service_cidr.value() else {
        return;
    };
    let mut cx = Context {
        config,
        node: &NodeContext::default(),
        findings,
    };
    // kubeadm's rules hold the DNS against the range that the host's own file gives the cluster.
    if host.kubeadm_role() != Some(Role::Init) {
        dns_outside_services(&mut cx, services);
    }
    pods_inside_services(&mut cx, services);
}

fn dns_outside_services(cx: &mut Context, services: &Ranges) {
    let Some(first) = services.first() else {
        return;
    };
    for server in cx.config.list("clusterDNS") {
        let Some(address) = parse_ip(server.text()) else {
            continue;
        };
        let is_link_local = matches!(address, IpAddr::V4(v4) if v4.is_link_local());
        if is_link_local
            || services
                .iter()
                .any(|range| range.value.value.contains(&address))
        {
            continue;
        }
        let rest = format!("which is outside cluster.serviceCIDR {}", first.value.value);
        let finding = cx.item(&DNS_OUTSIDE_SERVICES, "clusterDNS", server, rest);
        cx.report(&[], finding.also(Some(&first.span), "the service range"));
    }
}

fn pods_inside_services(cx: &mut Context, services: &Ranges) {
    let config = cx.config;
    for range in pod_ranges(config) {
        let mut services = services.iter();
        if let Some(service) = services.find(|service| overlap(service.value.value, range)) {
            let other = service.value.value;
            let finding = POD_CIDR_OVERLAP
                .finding(format!(
                    "podCIDR {range} overlaps cluster.serviceCIDR {other}"
                ))
                .at(config.get("podCIDR").and_then(Setting::span))
                .also(Some(&service.span), "the service range");
            cx.report(&[], finding);
        }
    }
}

/// Mirrors Kubernetes' version skew policy.
fn version_skew(host: &Host) -> Option<Finding> {
    let (own, server) = (&host.version, host.cluster.version.stated()?);
    let allowed = host.catalog().behaviour.oldest_kubelet_skew;
    let behind = i64::from(server.value.minor.0) - i64::from(own.value.minor.0);
    let relation = if behind < 0 {
        "newer than".into()
    } else if behind > allowed {
        format!("{behind} minors, where {allowed} are supported, behind")
    } else {
        return None;
    };
    let message = format!(
        "version {} is {relation} cluster.version {}",
        own.value, server.value
    );
    let finding = VERSION_SKEW.at(&own.span, message);
    Some(finding.also(Some(&server.span), "the control plane"))
}

pub fn pod_ranges(config: &Config) -> impl Iterator<Item = IpNet> {
    let ranges = config.text("podCIDR").split(',');
    ranges.filter_map(|range| Some(range.parse::<IpNet>().ok()?.trunc()))
}

pub fn overlap(a: IpNet, b: IpNet) -> bool {
    a.contains(&b.network()) || b.contains(&a.network())
}
