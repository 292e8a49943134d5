//! An explanation as tables with every row and whole cells, or as JSON.

use serde::Serialize;
use serde_json::Value as Json;

use super::Explanation;
use super::rows::{Row, Source};
use super::size::{self, Spelling};
use crate::base::quantity::Quantity;
use crate::base::source::Span;
use crate::base::text::{one_line, table};
use crate::component::kubelet::allocatable::Budget;

/// What `--output-format json` prints. The members' names are part of the public interface.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExplanationJson<'a> {
    host: &'a str,
    version: String,
    settings: Vec<RowJson<'a>>,
    capacity: ResourcesJson,
    kube_reserved: ResourcesJson,
    system_reserved: ResourcesJson,
    eviction_hard: ResourcesJson,
    /// The memory in huge pages, where the profile states any.
    #[serde(skip_serializing_if = "Option::is_none")]
    hugepages_bytes: Option<i64>,
    allocatable: ResourcesJson,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RowJson<'a> {
    key: &'a str,
    profile_key: Option<&'a str>,
    value: &'a Json,
    origin: String,
    file: Option<&'a str>,
    line: Option<usize>,
    overrode: Vec<EarlierJson<'a>>,
}

#[derive(Serialize)]
struct EarlierJson<'a> {
    value: &'a str,
    file: &'a str,
    line: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourcesJson {
    cpu_millis: Option<i64>,
    memory_bytes: Option<i64>,
    ephemeral_storage_bytes: Option<i64>,
}

fn capacity(budget: &Budget) -> Option<Quantity> {
    Some(budget.capacity.as_ref()?.value)
}

fn place(span: &Span) -> String {
    if span.source.is_argument() {
        format!("command line, {}", span.source.name)
    } else {
        span.to_string()
    }
}

impl Explanation {
    fn origin(&self, row: &Row) -> String {
        match &row.source {
            Source::KubeletDefault => format!("default in {}", self.version.minor),
            Source::NodepackDefault => "nodepack's default".into(),
            Source::Place(span) => place(span),
        }
    }

    fn hugepages(&self) -> Option<Quantity> {
        let mut amounts = self.budgets.iter().map(|budget| budget.hugepages);
        amounts.find(|amount| !amount.is_zero())
    }

    pub fn json(&self) -> ExplanationJson<'_> {
        let resources = |amount: fn(&Budget) -> Option<Quantity>| {
            let [cpu, memory, storage] = self.budgets.each_ref().map(amount);
            ResourcesJson {
                cpu_millis: cpu.map(Quantity::millis),
                memory_bytes: memory.map(Quantity::units),
                ephemeral_storage_bytes: storage.map(Quantity::units),
            }
        };
        ExplanationJson {
            host: &self.host,
            version: self.version.to_string(),
            settings: self.rows.iter().map(|row| self.row_json(row)).collect(),
            capacity: resources(capacity),
            kube_reserved: resources(|budget| Some(budget.kube)),
            system_reserved: resources(|budget| Some(budget.system)),
            eviction_hard: resources(|budget| budget.eviction),
            hugepages_bytes: self.hugepages().map(Quantity::units),
            allocatable: resources(Budget::allocatable),
        }
    }

    fn row_json<'a>(&self, row: &'a Row) -> RowJson<'a> {
        let span = row.span();
        let overrode = row.overrode.iter().map(|earlier| EarlierJson {
            value: &earlier.shown,
            file: &earlier.span.source.name,
            line: earlier.span.line(),
        });
        RowJson {
            key: &row.key,
            profile_key: row.profile_key.as_deref(),
            value: &row.value,
            origin: self.origin(row),
            file: span.map(|span| span.source.name.as_str()),
            line: span.map(Span::line),
            overrode: overrode.collect(),
        }
    }

    /// Gives both tables. What was set comes last, where it is still on the screen.
    pub fn text(&self) -> String {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| !matches!(row.source, Source::KubeletDefault));
        format!("{}\n{}", self.table_of(rows), self.allocatable_table())
    }

    pub fn settings_table(&self) -> String {
        self.table_of(&self.rows)
    }

    fn table_of<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> String {
        let mut lines = Vec::new();
        for row in rows {
            let mut origin = self.origin(row);
            if let Some(key) = &row.profile_key
                && key.strip_prefix("kubelet.").unwrap_or(key) != row.key
            {
                origin += &format!(" ({key})");
            }
            lines.push(vec![row.key.clone(), one_line(&row.shown).into(), origin]);
            for earlier in &row.overrode {
                let overrode = format!("overrode {}", one_line(&earlier.shown));
                lines.push(vec![String::new(), overrode, place(&earlier.span)]);
            }
        }
        table(&lines)
    }

    pub fn allocatable_table(&self) -> String {
        let mut text = table(&self.allocatable_rows(size::exact_if_round));
        for note in self.allocatable_notes(size::exact_if_round) {
            text.extend([&note, "\n"]);
        }
        text
    }

    /// Gives the headings, and then a row for each resource.
    pub(super) fn allocatable_rows(&self, of_size: Spelling) -> Vec<Vec<String>> {
        const HEADINGS: [&str; 6] = [
            "Resource",
            "Capacity",
            "kubeReserved",
            "systemReserved",
            "evictionHard",
            "Allocatable",
        ];
        let row = |budget: &Budget, spell: Spelling| {
            let amounts = [
                capacity(budget),
                Some(budget.kube),
                Some(budget.system),
                budget.eviction,
                budget.allocatable(),
            ];
            let mut cells = vec![budget.resource.to_owned()];
            cells.extend(amounts.map(|amount| amount.map_or("?".into(), spell)));
            cells
        };
        let [cpu, memory, storage] = &self.budgets;
        vec![
            HEADINGS.map(String::from).to_vec(),
            row(cpu, |amount| amount.to_string()),
            row(memory, of_size),
            row(storage, of_size),
        ]
    }

    pub(super) fn allocatable_notes(&self, of_size: Spelling) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(amount) = self.hugepages().map(of_size) {
            notes.push(format!("Huge pages take {amount} off allocatable memory."));
        }
        if self.budgets.iter().any(|budget| budget.capacity.is_none()) {
            notes.push("Set `machine` (cpu, memory, disk) to fill in the rest.".into());
        }
        notes
    }
}
