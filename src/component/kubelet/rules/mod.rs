//! What a kubelet refuses, ignores or misapplies: one file per family of rules.

pub mod cgroups;
pub mod cis;
pub mod cluster;
mod cpu_manager;
mod credential_providers;
pub mod eviction;
mod fitness;
pub mod flags;
pub mod gates;
pub mod identity;
mod images;
pub mod kubeconfig;
mod logging;
mod memory_manager;
pub mod network;
mod pods;
mod proxy;
mod reservations;
mod security;
mod service;
mod serving_files;
mod tls;
mod values;

use time::Date;

use super::allocatable::Machine;
use super::config::{Config, MainFile};
use super::installed::{self, Installed};
use super::secrets;
use crate::profile::host::Host;
use crate::profile::keys::kubelet::CgroupVersion;

use crate::base::source::Spanned;
use crate::catalog::value::{Origin, Setting};

use crate::diagnostic::{Finding, Rule, quoted};

type Check = fn(&mut Context);

const FAMILIES: [(&str, &[&Rule], Check); 15] = [
    ("Values", values::RULES, values::check),
    ("Flags and the file", flags::RULES, flags::check),
    ("Feature gates", gates::RULES, gates::check),
    ("Reservations", reservations::RULES, reservations::check),
    ("Cgroups", cgroups::RULES, cgroups::check),
    ("Eviction", eviction::RULES, eviction::check),
    (
        "CPU and topology managers",
        cpu_manager::RULES,
        cpu_manager::check,
    ),
    (
        "Memory manager",
        memory_manager::RULES,
        memory_manager::check,
    ),
    ("Images", images::RULES, images::check),
    ("Pods, swap and shutdown", pods::RULES, pods::check),
    ("Logging and tracing", logging::RULES, logging::check),
    ("Access", security::RULES, security::check),
    ("TLS", tls::RULES, tls::check),
    ("Addresses and endpoints", network::RULES, network::check),
    ("Fitness for work", fitness::RULES, fitness::check),
];

/// Every rule of this module, by family.
pub fn families() -> impl Iterator<Item = (&'static str, &'static [&'static Rule])> {
    FAMILIES
        .into_iter()
        .map(|(title, rules, _)| (title, rules))
        .chain([
            ("Node identity", identity::RULES),
            ("Kubeconfigs", kubeconfig::RULES),
            ("Certificates and keys", serving_files::RULES),
            ("Credential providers", credential_providers::RULES),
            ("The service", service::RULES),
            ("Proxies", proxy::RULES),
            ("Clusters and fleets", cluster::RULES),
            ("CIS benchmark", cis::RULES),
        ])
}

/// What is known of the machine beside its kubelet's configuration.
#[derive(Default)]
pub struct NodeContext {
    pub machine: Machine,
    /// Set where the machine runs cgroup v1.
    pub cgroup_v1: Option<Spanned<()>>,
    /// The slice that the kubelet runs in, if its unit is known.
    pub slice: Option<String>,
    /// The cgroups that its units create, if the units are known.
    pub cgroups: Option<Vec<String>>,
    /// In seconds since 1970. Without it, nothing that depends on the date is judged.
    pub now: Option<i64>,
    /// The day by which a version is past its end of life or not.
    pub today: Option<Date>,
}

impl NodeContext {
    pub fn of(host: &Host) -> Self {
        let version = &host.cgroup_version;
        let cgroup_v1 = match version.get() {
            CgroupVersion::V1 => version.span().map(|span| Spanned::new((), span)),
            CgroupVersion::V2 => None,
        };
        Self {
            machine: Machine::of(host),
            cgroup_v1,
            ..Self::default()
        }
    }
}

pub fn check(config: &Config, node: &NodeContext, findings: &mut Vec<Finding>) {
    let mut context = Context {
        config,
        node,
        findings,
    };
    for (_, _, check) in FAMILIES {
        check(&mut context);
    }
    identity::check(&mut context);
    cluster::check_pod_range(&mut context);
}

/// Judges a node that was read from its files.
pub fn check_node(node: &Installed, context: NodeContext, findings: &mut Vec<Finding>) {
    let slice = node
        .cgroups
        .is_some()
        .then(|| installed::slice(&node.directives));
    let context = NodeContext {
        cgroups: node.cgroups.clone(),
        slice,
        ..context
    };
    for config in std::iter::once(&node.config).chain(&node.alternatives) {
        check(config, &context, findings);
    }
    let mut cx = Context {
        config: &node.config,
        node: &context,
        findings,
    };
    kubeconfig::check(&mut cx, node);
    serving_files::check(&mut cx, node);
    credential_providers::check(&mut cx, node);
    service::check(&mut cx, node);
    proxy::check(&mut cx, node);
}

pub struct Context<'a> {
    config: &'a Config,
    node: &'a NodeContext,
    findings: &'a mut Vec<Finding>,
}

impl Context<'_> {
    /// Reports a finding that rests on the settings in `about`, and points at each.
    ///
    /// It is dropped if one of them has been refused already, or may be set in a file that was not given.
    fn report(&mut self, about: &[&str], mut finding: Finding) {
        let config = self.config;
        if about
            .iter()
            .any(|name| config.faulty.contains(name) || !config.is_known(name))
        {
            return;
        }
        // A finding that is placed already points into its first setting.
        let placed = usize::from(finding.span.is_some());
        for name in about.iter().skip(placed) {
            finding = finding.also(config.get(name).and_then(Setting::span), *name);
        }
        finding.subject.setting = about.first().map(|name| (*name).to_owned());
        self.findings
            .push(finding.judged_by("kubelet", config.version.minor));
    }

    /// Reports `rule` with a message that states the first setting and goes on with `rest`.
    fn report_that(&mut self, rule: &'static Rule, about: &[&str], rest: impl std::fmt::Display) {
        let message = format!("{}, {rest}", self.state(about[0]));
        self.report(about, rule.finding(message));
    }

    /// As in "maxPods (--max-pods) is `5`".
    fn state(&self, name: &str) -> String {
        let label = self.config.label(name);
        match self.config.get(name) {
            None => format!("{label} is not set"),
            Some(setting)
                if matches!(setting.origin, Origin::Kubelet) && setting.to_string().is_empty() =>
            {
                format!("{label} is not set")
            }
            Some(setting) if matches!(setting.origin, Origin::Kubelet) => {
                format!("{label} is {} by default", shown(name, setting))
            }
            Some(setting) => format!("{label} is {}", shown(name, setting)),
        }
    }

    /// A finding at one entry of a map, as in "kubeReserved.cpu is `1`, …".
    fn entry(
        &self,
        rule: &'static Rule,
        map: &str,
        (key, value): (&String, &Setting),
        rest: impl std::fmt::Display,
    ) -> Finding {
        let flag = value
            .origin
            .flag()
            .map(|flag| format!(" ({flag})"))
            .unwrap_or_default();
        rule.finding(format!(
            "{map}.{key}{flag} is {}, {rest}",
            shown(key, value)
        ))
        .at(value.span())
    }

    /// A finding at one item of a list, as in "clusterDNS holds `x`, …".
    fn item(
        &self,
        rule: &'static Rule,
        list: &str,
        item: &Setting,
        rest: impl std::fmt::Display,
    ) -> Finding {
        rule.finding(format!(
            "{} holds {}, {rest}",
            self.config.label(list),
            shown(list, item)
        ))
        .at(item.span())
    }

    /// Whether the gate is known to be off: an unseen file could switch it on.
    fn gate_is_off(&self, gate: &str) -> bool {
        let config = self.config;
        let known =
            config.main_file != MainFile::Unseen || config.map("featureGates").contains_key(gate);
        known && !config.gate(gate) && !config.faulty.contains(&"featureGates")
    }
}

fn shown(name: &str, setting: &Setting) -> String {
    quoted(&secrets::shown(name, setting, &setting.to_string()))
}
