//! The fleet as a list: a table for people, JSON for programs, and an inventory for Ansible.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;
use url::Url;

use super::Fleet;
use crate::base::secret;
use crate::base::text::{one_line, table};
use crate::component::kubelet::intent::Intent;
use crate::diagnostic::{Finding, Level};
use crate::profile::HostEntry;
use crate::profile::host::Host;
use crate::syntax::yaml::Tree;

/// The group of all hosts in an Ansible inventory.
const NODES: &str = "nodes";

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
pub struct Listing {
    hosts: Vec<ListedHost>,
}

#[derive(Serialize)]
struct ListedHost {
    name: String,
    cluster: String,
    version: String,
    arch: &'static str,
    /// Two addresses are joined by a comma.
    #[serde(rename = "nodeIP")]
    node_ip: Option<String>,
    labels: BTreeMap<String, String>,
    package: String,
    #[serde(skip)]
    groups: Vec<String>,
    #[serde(skip)]
    ssh: Option<String>,
}

impl Listing {
    /// Lists the selected hosts without rendering them, so that no credential or binary is needed.
    /// What keeps a host's settings from being read is added to the fleet's report.
    pub fn of(fleet: &mut Fleet) -> Self {
        let layers = &fleet.layers;
        let read = fleet.hosts.par_iter().map(|entry| {
            let mut findings = Vec::new();
            let host = ListedHost::of(entry, layers, &mut findings);
            findings.retain(|finding| finding.rule.level == Level::Blocking);
            (host, findings)
        });
        let mut hosts = Vec::new();
        for (entry, (host, findings)) in fleet.hosts.iter().zip(read.collect::<Vec<_>>()) {
            fleet.report.extend_for(&entry.name, findings);
            hosts.extend(host);
        }
        Self { hosts }
    }

    pub fn table(&self) -> String {
        let header = [
            "HOST", "CLUSTER", "VERSION", "ARCH", "NODE-IP", "PACKAGE", "LABELS",
        ];
        let mut rows = vec![Vec::from(header.map(str::to_owned))];
        for host in &self.hosts {
            let labels = host
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"));
            let labels = Vec::from_iter(labels).join(",");
            let address = host.node_ip.as_deref().unwrap_or_default();
            let cells = [
                &host.name,
                &host.cluster,
                &host.version,
                host.arch,
                address,
                &host.package,
                &labels,
            ];
            let shown = |cell: &str| {
                if cell.is_empty() {
                    "-".into()
                } else {
                    one_line(cell).into_owned()
                }
            };
            rows.push(cells.map(shown).into());
        }
        table(&rows)
    }

    pub fn ansible(&self) -> AnsibleInventory<'_> {
        let mut nodes = AnsibleGroup::default();
        for host in &self.hosts {
            nodes
                .hosts
                .insert(&host.name, Some(AnsibleVariables::of(host)));
            for group in &host.groups {
                let group = nodes.children.entry(group).or_default();
                group.hosts.insert(&host.name, None);
            }
        }
        let all = AnsibleGroup {
            children: [(NODES, nodes)].into(),
            ..AnsibleGroup::default()
        };
        AnsibleInventory { all }
    }
}

impl ListedHost {
    fn of(entry: &HostEntry, layers: &[Tree], findings: &mut Vec<Finding>) -> Option<Self> {
        let host = Host::read(entry, layers, findings)?;
        // Labels and addresses may also be set as flags.
        let config = Intent::of(&host, findings).effective(&host, findings);
        let labels = config.map("--node-labels").iter();
        let labels =
            labels.map(|(key, value)| (key.clone(), secret::shown(key, value.text()).into_owned()));
        let address = config.text("--node-ip");
        let mut groups = vec![
            group_name("cluster", &host.cluster.name),
            group_name("minor", &host.version.value.minor.to_string()),
            group_name("arch", host.arch.name),
        ];
        let stems = entry.files().filter_map(|file| file.file_stem());
        groups.extend(stems.map(|stem| group_name("profile", &stem.to_string_lossy())));
        Some(Self {
            name: host.name.to_string(),
            cluster: host.cluster.name.to_string(),
            version: host.version.value.to_string(),
            arch: host.arch.name,
            node_ip: (!address.is_empty()).then(|| address.to_owned()),
            labels: labels.collect(),
            package: host.package.name.to_string(),
            groups,
            ssh: host.ssh.value().map(ToString::to_string),
        })
    }
}

/// Ansible allows only letters, digits and underscores in a group's name.
fn group_name(kind: &str, name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{kind}_{name}")
}

/// A file for `ansible -i`, in the form of Ansible's `yaml` inventory plugin, which also reads JSON.
#[derive(Serialize)]
pub struct AnsibleInventory<'a> {
    all: AnsibleGroup<'a>,
}

#[derive(Serialize, Default)]
struct AnsibleGroup<'a> {
    #[serde(
        skip_serializing_if = "IndexMap::is_empty",
        serialize_with = "in_order"
    )]
    hosts: IndexMap<&'a str, Option<AnsibleVariables<'a>>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    children: BTreeMap<&'a str, AnsibleGroup<'a>>,
}

fn in_order<S: serde::Serializer>(
    map: &IndexMap<&str, impl Serialize>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(map)
}

#[derive(Serialize)]
struct AnsibleVariables<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    ansible_host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ansible_user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ansible_port: Option<u16>,
    nodepack: &'a ListedHost,
}

impl<'a> AnsibleVariables<'a> {
    fn of(host: &'a ListedHost) -> Self {
        let first_address = host
            .node_ip
            .as_deref()
            .and_then(|addresses| addresses.split(',').next());
        let mut variables = Self {
            ansible_host: first_address.map(str::to_owned),
            ansible_user: None,
            ansible_port: None,
            nodepack: host,
        };
        // As ssh(1) has it: `[USER@]HOST` or `ssh://[USER@]HOST[:PORT]`.
        if let Some(destination) = &host.ssh {
            let url = Url::parse(destination)
                .ok()
                .filter(|url| url.scheme() == "ssh");
            let (user, name) = match &url {
                Some(url) => (url.username(), url.host_str().unwrap_or_default()),
                None => destination.rsplit_once('@').unwrap_or(("", destination)),
            };
            variables.ansible_host = Some(name.trim_matches(['[', ']']).to_owned());
            variables.ansible_user = (!user.is_empty()).then(|| user.to_owned());
            variables.ansible_port = url.as_ref().and_then(Url::port);
        }
        variables
    }
}
