//! `status`: whether each node is what its profile says.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::host::{self, Found, Wanted};
use super::overlay::Overlay;
use super::overrides;
use super::state::{NodeStatus, Revision};
use crate::base::ambient::Ambient;
use crate::base::secret;
use crate::base::text::{counted, one_line, printable, table};
use crate::component::kubeadm::layout as kubeadm;
use crate::diagnostic::Report;
use crate::diff::change::{Area, Change};
use crate::diff::nodes;
use crate::diff::present::ChangeJson;
use crate::fleet::Profiles;
use crate::input::read::WholeNode;
use crate::remote::ssh::{Ssh, Unreachable};
use crate::tree::file::{File, Kind, Owner};
use crate::tree::root::Root;

pub struct Options {
    pub profiles: Profiles,
    pub ssh: Ssh,
    pub connections: usize,
    /// For each call of ssh.
    pub timeout: Duration,
}

pub struct FleetStatus(Vec<Row>);

#[derive(Default)]
struct Row {
    host: Arc<str>,
    is_reachable: bool,
    /// Why the rest is not known.
    error: Option<String>,
    status: Option<NodeStatus>,
    /// How the installed package differs from one that the profile would give.
    outdated: Option<String>,
    /// From what the profile says to what the node has.
    drift: Vec<Change>,
}

/// The error is the findings that keep the profiles from being compiled.
pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Result<FleetStatus, Report>> {
    let hosts = match host::load(&options.profiles, ambient)? {
        Ok(hosts) => hosts,
        Err(report) => return Ok(Err(report)),
    };
    let ssh = options.ssh.with_limit(options.timeout);
    let answers = host::ask_all(&hosts, options.connections, ambient.progress, |wanted| {
        row(wanted, &ssh)
    })?;
    let rows = hosts.iter().zip(answers).map(|(wanted, answer)| {
        answer.unwrap_or_else(|error| Row {
            host: Arc::clone(wanted.name()),
            is_reachable: !error.is::<Unreachable>(),
            error: Some(secret::redact(&format!("{error:#}")).into_owned()),
            ..Row::default()
        })
    });
    Ok(Ok(FleetStatus(rows.collect())))
}

fn row(wanted: &Wanted, ssh: &Ssh) -> anyhow::Result<Row> {
    let found = wanted.visit(ssh, |_| {})?;
    let root = found.node.root();
    let mut drift = match found.present(wanted)? {
        Some(present) => drift(wanted, &found, present),
        None => Vec::new(),
    };
    // Of an embedded program, only the node knows whether it is the package's.
    for file in found.status.iter().flat_map(|status| &status.changed_files) {
        if !wanted.compiled.bundle.exists(&file.path) {
            let (old, new) = (Some("as packed".into()), Some(file.change.clone()));
            drift.push(Change::new(Area::File, &file.path, old, new, &[]));
        }
    }
    Ok(Row {
        host: Arc::clone(wanted.name()),
        is_reachable: true,
        error: None,
        outdated: root
            .manifest()
            .and_then(|installed| wanted.mismatch(installed)),
        status: found.status.clone(),
        drift,
    })
}

/// Compares the node with itself as it would be if only the profile and kubeadm had a say in its kubelet.
fn drift(wanted: &Wanted, found: &Found, present: WholeNode) -> Vec<Change> {
    let is_stray = |path: &str, file: &File| {
        let is_setting = matches!(
            file.kind,
            Kind::KubeletUnit | Kind::KubeletEnvironment | Kind::KubeletConfigDropIn
        );
        is_setting && file.owner == Owner::Node && !kubeadm::WRITTEN.contains(&path)
    };
    let root = found.node.root();
    let mut overlay = Overlay::new(&root, wanted);
    let mut strays = Vec::from_iter(&present.bundle.files);
    strays.retain(|(path, file)| is_stray(path, file));
    overlay
        .hidden
        .extend(strays.iter().map(|(path, _)| (*path).clone()));
    let mut expected = overlay.whole(&present.bundle);
    // An environment file is the node's to fill. Only its flags count, and they are among the settings.
    for (path, file) in strays {
        if file.kind == Kind::KubeletEnvironment {
            expected
                .bundle
                .files
                .entry(path.clone())
                .or_insert(file.clone());
        }
    }

    // Both sides have the files that remain, so what those override does not show as a difference.
    let overridden = overrides::find(wanted, &expected.state).into_iter();
    let overridden = overridden
        .map(|lost| Change::new(Area::Config, lost.name, Some(lost.ours), lost.theirs, &[]));
    let mut changes = Vec::from_iter(overridden);
    changes.extend(nodes::between(expected, present));
    // Those are the steps towards the drift, which nobody is to take.
    changes.iter_mut().for_each(|change| change.actions.clear());
    changes
}

impl Row {
    fn matches(&self) -> bool {
        let works = self.status.as_ref().is_some_and(NodeStatus::works);
        works && self.outdated.is_none() && self.drift.is_empty()
    }

    fn cells(&self) -> Vec<String> {
        let revision = |of: fn(&NodeStatus) -> &Option<Revision>| {
            let revision = self.status.as_ref().and_then(|status| of(status).as_ref());
            revision.map_or("-".into(), Revision::to_string)
        };
        let health = match (&self.status, &self.error) {
            (Some(status), _) => status.status.to_string(),
            (None, None) => "no package".into(),
            (None, Some(_)) if self.is_reachable => "unreadable".into(),
            (None, Some(_)) => "unreachable".into(),
        };
        let drift = match self.drift.len() {
            _ if self.error.is_some() => "-".into(),
            0 if self.outdated.is_some() => "package".into(),
            0 => "none".into(),
            count => counted(count, "difference"),
        };
        let cells = [
            self.host.to_string(),
            revision(|status| &status.assigned),
            revision(|status| &status.active),
            revision(|status| &status.last_known_good),
            health,
            drift,
        ];
        cells
            .iter()
            .map(|cell| one_line(cell).into_owned())
            .collect()
    }

    /// Says what the table and the differences do not.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.error.clone());
        let ailing = self
            .status
            .iter()
            .filter(|status| !status.detail.is_empty());
        remarks.extend(ailing.map(NodeStatus::summary));
        if let Some(cause) = &self.outdated
            && self.drift.is_empty()
        {
            remarks.push(format!("its package is not the profile's: {cause}"));
        }
        remarks
    }
}

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
pub struct StatusJson<'a> {
    matches: bool,
    hosts: Vec<RowJson<'a>>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    name: &'a str,
    matches: bool,
    reachable: bool,
    error: Option<&'a str>,
    node: Option<&'a NodeStatus>,
    outdated: Option<&'a str>,
    drift: Vec<ChangeJson<'a>>,
}

impl FleetStatus {
    pub fn matches(&self) -> bool {
        self.0.iter().all(Row::matches)
    }

    /// Gives styled text, in which no control character comes from a node.
    pub fn text(&self) -> String {
        let header = ["HOST", "ASSIGNED", "ACTIVE", "LAST GOOD", "STATUS", "DRIFT"];
        let mut rows = vec![Vec::from(header.map(str::to_owned))];
        rows.extend(self.0.iter().map(Row::cells));
        let mut out = table(&rows) + "\n";
        for row in &self.0 {
            for remark in row.remarks() {
                let remark = format!("{}: {}", row.host, remark.replace('\n', "\n  "));
                out.extend([&printable(&remark), "\n\n"]);
            }
        }
        if self.0.iter().any(|row| !row.drift.is_empty()) {
            out += "Each difference leads from what the profile says to what the node has.\n\n";
        }
        let drifts = self.0.iter().map(|row| (&row.host, &row.drift[..]));
        out.extend(nodes::grouped(drifts).iter().map(|group| group.text()));
        let matching = self.0.iter().filter(|row| row.matches()).count();
        let hosts = counted(self.0.len(), "host");
        out + &format!("As their profiles say: {matching} of {hosts}\n")
    }

    pub fn json(&self) -> StatusJson<'_> {
        let hosts = self.0.iter().map(|row| RowJson {
            name: &row.host,
            matches: row.matches(),
            reachable: row.is_reachable,
            error: row.error.as_deref(),
            node: row.status.as_ref(),
            outdated: row.outdated.as_deref(),
            drift: row.drift.iter().map(Change::json).collect(),
        });
        StatusJson {
            matches: self.matches(),
            hosts: hosts.collect(),
        }
    }
}
