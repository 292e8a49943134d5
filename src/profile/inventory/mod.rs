//! Hosts that a profile takes from another file: a table, or Ansible's inventory.

mod ansible;
mod cell;
mod columns;
mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::{Faults, NO_HOSTS, UNREADABLE_FILE};
use super::form::{Form, Spelling};
use super::keys::{self, INVENTORY};
use super::listed::Listed;
use super::reader::{BAD_VALUE, Reader};
use super::{HostEntry, tags};
use crate::base::limits;
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span, Spanned};
use crate::diagnostic::{Finding, rules};
use crate::syntax::yaml::Entry;
use crate::tree::workspace::{self, Workspace};

rules! {
    BAD_INVENTORY = "bad-inventory", Blocking,
        "The table, or Ansible's inventory, does not say without doubt which host has which value.",
        "correct the inventory; a table is CSV with a header that has a column `host`";
    COLUMN_CASE = "column-case", Note,
        "The case of a label's or variable's name counts, but a header that is all in capitals does not show it. Lower case is assumed.",
        "if capitals are meant, write the map's own name in lower case, as in `labels.ZONE`";
    SHORT_ROW = "short-row", Warning,
        "The row's cells are taken to be the first columns. If one in the middle is missing, the rest are under the wrong keys.",
        "give the row an empty cell for each column that it does not set";
}

#[derive(Default)]
pub(super) struct Inventory {
    pub rows: Vec<Listed>,
    /// The files that they are from, and the profiles of groups that may be empty today.
    pub files: Vec<PathBuf>,
}

/// Reads the hosts of a profile's `inventory`.
pub(super) fn read(workspace: &dyn Workspace, entry: &Entry, faults: &mut Faults) -> Inventory {
    let mut inventory = Inventory::default();
    for Spanned { value: form, span } in sources(entry, faults) {
        let (path, rows) = match &form {
            Spelling::Short(path) => {
                let source = open(workspace, path, &span, Secrecy::Public);
                (path, source.and_then(|source| table::read(&source, faults)))
            }
            Spelling::Long(keys) => {
                let profiles = keys.groups.items().iter().flat_map(|group| &group.value);
                inventory
                    .files
                    .extend(profiles.map(|path| path.value.clone()));
                // It has passwords under any name, so none of its lines is ever shown.
                let source = open(
                    workspace,
                    &keys.file.value,
                    &keys.file.span,
                    Secrecy::Private,
                );
                (
                    &keys.file.value,
                    source.and_then(|source| ansible::read(&source, keys, faults)),
                )
            }
        };
        match rows {
            Ok(rows) if rows.is_empty() && !faults.has_gaps => {
                let finding = NO_HOSTS.at(
                    &span,
                    format!("the inventory {} has no hosts", path.display()),
                );
                faults.fail(finding.with_help("add a host to it, or remove it from `inventory`"));
            }
            Ok(rows) => inventory.rows.extend(rows),
            Err(finding) => faults.fail(*finding),
        }
        inventory.files.push(path.clone());
    }
    inventory
}

/// Types the value of `inventory`. Gives nothing if it has a fault.
fn sources(
    entry: &Entry,
    faults: &mut Faults,
) -> Vec<Spanned<Spelling<PathBuf, keys::inventory::Ansible>>> {
    let tree = &entry.value;
    let mut findings = Vec::from_iter(
        tags::refuse_in(INVENTORY, tree)
            .err()
            .map(|finding| *finding),
    );
    let nobody = HostEntry::alone("", tree.clone());
    let mut reader = Reader::new(&nobody, tree, &mut findings);
    let sources = reader.under(INVENTORY, |reader| keys::inventory::FORM.read(tree, reader));
    let sources = sources.unwrap_or_default();
    if findings.is_empty() && sources.len() < tree.items().len().max(1) {
        let finding = BAD_VALUE.at(&entry.key_span, "inventory names no file");
        findings.push(
            finding.with_help(
                "write `inventory: hosts.csv`, or `inventory: {ansible: inventory.json}`",
            ),
        );
    }
    if findings.is_empty() {
        return sources;
    }
    faults.has_gaps = true;
    faults.findings.extend(findings);
    Vec::new()
}

fn open(
    workspace: &dyn Workspace,
    path: &Path,
    named_at: &Span,
    secrecy: Secrecy,
) -> Result<Arc<Source>, Box<Finding>> {
    let name = workspace::tidy(workspace, path);
    let bytes = workspace.read(path, limits::TEXT_BYTES);
    let source = bytes
        .map_err(|error| error.to_string())
        .and_then(|bytes| Source::decode_with(&name, &bytes, secrecy));
    source.map_err(|cause| {
        let message = format!(
            "inventory names {}, which cannot be read: {cause}",
            name.display()
        );
        Box::new(UNREADABLE_FILE.at(named_at, message))
    })
}
