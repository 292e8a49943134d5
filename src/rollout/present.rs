//! A plan and what came of it, as text or as JSON.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::plan::{Plan, Remark};
use super::state::Revision;
use super::task::{Stage, Task};
use super::turns::Results;
use crate::base::text::{counted, one_line, printable, some_of, table};
use crate::component::action::Action;
use crate::diagnostic::machine::FindingJson;
use crate::diagnostic::text;
use crate::diff::change::Change;
use crate::diff::nodes;
use crate::diff::present::ChangeJson;

/// Gives a paragraph about a host, whose further lines are indented.
fn paragraph(host: &str, text: &str) -> String {
    let text = format!("{host}: {}", text.replace('\n', "\n  "));
    printable(&text).into_owned() + "\n"
}

impl Task {
    fn cells(&self) -> Vec<String> {
        let stage = match self.stage {
            Stage::Canary => "canary",
            Stage::ControlPlane => "control plane",
            Stage::Batch => "batch",
            Stage::Repair => "is down",
        };
        let shared = self
            .packages()
            .split_last()
            .map_or(&[][..], |(_, shared)| shared);
        let mut takes: Vec<String> = self
            .actions
            .iter()
            .map(|action| action.name().into_owned())
            .collect();
        // The order of the node's steps: they follow the drain.
        let installs = shared
            .iter()
            .map(|file| format!("{} {}", file.name, file.version));
        let kubeadm = self
            .kubeadm_arguments()
            .map(|arguments| format!("kubeadm {arguments}"));
        let after_drain = usize::from(self.drains());
        takes.splice(after_drain..after_drain, installs.chain(kubeadm));
        if takes.is_empty() {
            takes.push("nothing".into());
        }
        let cells = [
            self.host.to_string(),
            self.from.as_ref().map_or("-".into(), Revision::to_string),
            self.to.to_string(),
            stage.into(),
            takes.join(", "),
        ];
        cells
            .iter()
            .map(|cell| one_line(cell).into_owned())
            .collect()
    }
}

impl Plan {
    /// Gives styled text, in which no control character comes from a node.
    pub fn text(&self) -> String {
        let mut out = text::render(&self.findings);
        let changes = self
            .tasks
            .iter()
            .map(|task| (&task.host, &task.changes[..]));
        out.extend(nodes::grouped(changes).iter().map(|group| group.text()));
        if !self.tasks.is_empty() {
            let header = ["HOST", "FROM", "TO", "TURN", "TAKES"];
            let mut rows = vec![Vec::from(header.map(str::to_owned))];
            rows.extend(self.tasks.iter().map(Task::cells));
            out += &(table(&rows) + "\n");
        }
        let mut remarks = String::new();
        for Remark { host, text } in &self.blocked {
            remarks += &paragraph(host, text);
        }
        for Remark { host, text } in &self.unreachable {
            remarks += &paragraph(host, &format!("unreachable: {text}"));
        }
        for left in &self.left_cordoned {
            remarks += &paragraph(
                &left.host,
                "an earlier rollout left it cordoned, which this one lifts",
            );
        }
        remarks.extend(
            self.standstill
                .iter()
                .map(|cause| paragraph("No node may go first", cause)),
        );
        if !remarks.is_empty() {
            out += &(remarks + "\n");
        }
        out + &self.summary() + "\n"
    }

    fn blocked_hosts(&self) -> Vec<&Arc<str>> {
        let mut hosts: Vec<_> = self.blocked.iter().map(|remark| &remark.host).collect();
        hosts.dedup();
        hosts
    }

    fn summary(&self) -> String {
        let mut summary = format!("{} to change", counted(self.tasks.len(), "host"));
        let counts = [
            (
                self.tasks.iter().filter(|task| task.drains()).count(),
                "with a drain",
            ),
            (self.unchanged.len(), "unchanged"),
            (self.blocked_hosts().len(), "blocked"),
            (self.unreachable.len(), "unreachable"),
        ];
        for (count, what) in counts {
            if count > 0 {
                summary += &format!(", {count} {what}");
            }
        }
        if self.tasks.len() > 1 {
            summary += &format!("; at most {} down at a time", self.batch);
        }
        summary
    }

    /// Says how the turns went. It holds no control character from a node.
    pub fn conclusion(&self, results: &Results) -> String {
        let mut out = String::new();
        let (mut done, mut failed, mut waiting) = (0, Vec::new(), 0);
        for task in &self.tasks {
            match results.of_hosts.get(&task.host) {
                Some(Ok(())) => done += 1,
                Some(Err(cause)) => {
                    out += &paragraph(&task.host, cause);
                    failed.push(&*task.host);
                }
                None => waiting += 1,
            }
        }
        out.extend(
            results
                .errors
                .iter()
                .map(|error| paragraph("Stopped", error)),
        );
        let verb = if self.is_undo() {
            "Took back"
        } else {
            "Confirmed"
        };
        out += &format!("{verb} {}", counted(done, "host"));
        if !failed.is_empty() {
            out += &format!("; stopped by {}", one_line(&some_of(&failed)));
        }
        if waiting > 0 {
            out += &format!("; {waiting} left as before");
        }
        if !self.unreachable.is_empty() {
            out += &format!("; {} unreachable", self.unreachable.len());
        }
        out + "\n"
    }

    pub fn json<'a>(&'a self, results: Option<&'a Results>) -> PlanJson<'a> {
        let mut hosts = Vec::new();
        for task in &self.tasks {
            let (state, errors) = match results.and_then(|results| results.of_hosts.get(&task.host))
            {
                None => (HostState::Pending, Vec::new()),
                Some(Ok(())) => (HostState::Done, Vec::new()),
                Some(Err(cause)) => (HostState::Failed, vec![cause.as_str()]),
            };
            hosts.push(HostJson {
                task: Some(TaskJson::of(task)),
                ..HostJson::new(&task.host, state, errors)
            });
        }
        for name in &self.unchanged {
            hosts.push(HostJson::new(name, HostState::Unchanged, Vec::new()));
        }
        for (remarks, state) in [
            (&self.blocked, HostState::Blocked),
            (&self.unreachable, HostState::Unreachable),
        ] {
            for of_host in remarks.chunk_by(|a, b| a.host == b.host) {
                let errors = of_host.iter().map(|remark| remark.text.as_str()).collect();
                hosts.push(HostJson::new(&of_host[0].host, state, errors));
            }
        }
        let errors = self
            .standstill
            .iter()
            .chain(results.iter().flat_map(|results| &results.errors));
        PlanJson {
            batch: self.batch,
            hosts,
            findings: self
                .findings
                .sorted()
                .into_iter()
                .map(FindingJson::of)
                .collect(),
            errors: errors.map(String::as_str).collect(),
        }
    }
}

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
pub struct PlanJson<'a> {
    batch: usize,
    hosts: Vec<HostJson<'a>>,
    findings: Vec<FindingJson<'a>>,
    errors: Vec<&'a str>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum HostState {
    Pending,
    Done,
    Failed,
    Unchanged,
    Blocked,
    Unreachable,
}

#[derive(Serialize)]
struct HostJson<'a> {
    name: &'a str,
    state: HostState,
    errors: Vec<&'a str>,
    #[serde(flatten)]
    task: Option<TaskJson<'a>>,
}

impl<'a> HostJson<'a> {
    fn new(name: &'a str, state: HostState, errors: Vec<&'a str>) -> Self {
        Self {
            name,
            state,
            errors,
            task: None,
        }
    }
}

#[derive(Serialize)]
struct TaskJson<'a> {
    node: Option<&'a str>,
    from: Option<&'a Revision>,
    to: &'a Revision,
    turn: Stage,
    packages: Vec<&'a str>,
    kubeadm: Option<String>,
    actions: Vec<Cow<'static, str>>,
    changes: Vec<ChangeJson<'a>>,
}

impl<'a> TaskJson<'a> {
    fn of(task: &'a Task) -> Self {
        Self {
            node: task.node.as_deref(),
            from: task.from.as_ref(),
            to: &task.to,
            turn: task.stage,
            packages: task
                .packages()
                .iter()
                .map(|file| file.file_name.as_str())
                .collect(),
            kubeadm: task.kubeadm_arguments(),
            actions: task.actions.iter().map(Action::name).collect(),
            changes: task.changes.iter().map(Change::json).collect(),
        }
    }
}
