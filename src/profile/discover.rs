//! From paths to hosts: finding the profiles, and the files that nothing uses.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;

use super::file::ProfileFile;
use super::form::local_path;
use super::host_set::HostSet;
use super::library::Library;
use super::listed::Listed;
use super::reader::BAD_VALUE;
use super::{HostEntry, inventory, keys};
use crate::base::suggest;
use crate::diagnostic::{Finding, rules};
use crate::syntax::yaml::{Entry, Tree, Value};
use crate::tree::workspace::Workspace;

rules! {
    UNREADABLE_FILE = "unreadable-file", Blocking,
        "A file that is needed is missing, too large, or not text. Local paths are relative to the file that names them.",
        "correct the path, or the file";
    LOOKALIKE = "lookalike-character", Blocking,
        "Smart quotes, non-breaking spaces and typographic dashes look like YAML's own characters but are plain text to it.",
        "retype it in ASCII; if the character is meant, put the value in ASCII quotes";
    EXTENDS_CYCLE = "extends-cycle", Blocking,
        "A profile extends itself, directly or through others.",
        "move what both need to a third file";
    BAD_HOST_NAME = "bad-host-name", Blocking,
        "A host's name is a lower-case DNS name, with optional ranges such as `[01:20]`.",
        "rename the host; `nodeName` sets the name of its Node separately";
    DUPLICATE_HOST = "duplicate-host", Blocking,
        "Host names are unique in a run, since each names a folder and a package.",
        "remove one of the two, or narrow the range; a single name refines a range or a row only in the same profile";
    NO_HOSTS = "no-hosts", Blocking,
        "A path that yields no host, or a `--host` or `--select` that matches none, is more likely a slip than a wish to do nothing.",
        "give a profile with a top-level `hosts` or `inventory`, or a folder that holds one";
    UNUSED_PROFILE = "unused-profile", Warning,
        "The file has profile keys, but no `hosts`, and no profile extends it.",
        "extend it, give it `hosts`, or remove it";
}

pub struct Profiles {
    pub hosts: Vec<HostEntry>,
    pub findings: Vec<Finding>,
    /// False if some file could not be read, so that hosts may be missing.
    pub complete: bool,
}

/// The faults of the profiles as a whole.
#[derive(Default)]
pub(super) struct Faults {
    pub findings: Vec<Finding>,
    /// Whether one of them may have left hosts out.
    pub has_gaps: bool,
}

impl Faults {
    /// Reports a fault that leaves hosts out.
    pub fn fail(&mut self, finding: Finding) {
        self.has_gaps = true;
        self.findings.push(finding);
    }
}

/// Reads the hosts of the profiles at these paths. Fails only if a path that was given cannot be read.
pub fn load(workspace: &dyn Workspace, paths: &[PathBuf]) -> anyhow::Result<Profiles> {
    let mut loader = Loader {
        workspace,
        library: Library::new(workspace),
        host_set: HostSet::default(),
        faults: Faults::default(),
        named: HashSet::new(),
    };
    let mut roots = HashSet::new();
    let mut others = Vec::new();
    let mut hostless = Vec::new();
    for path in paths {
        let is_folder = workspace.is_folder(path);
        let mut candidates = vec![path.clone()];
        if is_folder {
            let listing = workspace.list(path);
            candidates = listing.with_context(|| format!("cannot read {}", path.display()))?;
            candidates.retain(|file| has_yaml_name(file));
        }
        let mut has_profile = false;
        for candidate in candidates {
            let file = loader.library.open(&candidate);
            if let Some((kind, cause)) = &file.io_error
                && *kind != ErrorKind::FileTooLarge
            {
                anyhow::bail!("cannot read {}: {cause}", candidate.display());
            }
            if file.has_hosts || (!is_folder && file.root.is_none()) {
                has_profile = true;
                if roots.insert(file.identity.clone()) {
                    loader.add_profile(&file);
                }
            } else {
                others.push(file);
            }
        }
        if !has_profile {
            hostless.push(path);
        }
    }
    loader.report_unused(&others);
    for path in hostless {
        let place = workspace.identity(path);
        let is_used = |file: &ProfileFile| file.identity.starts_with(&place);
        if !loader.library.used().any(is_used) {
            let finding = NO_HOSTS.finding(format!("{} defines no hosts", path.display()));
            loader.faults.findings.push(finding.in_file(path));
        }
    }
    Ok(Profiles {
        hosts: loader.host_set.hosts,
        findings: loader.faults.findings,
        complete: !loader.faults.has_gaps,
    })
}

pub fn has_yaml_name(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    })
}

struct Loader<'a> {
    workspace: &'a dyn Workspace,
    library: Library<'a>,
    host_set: HostSet,
    faults: Faults,
    /// Inventories and the files that they name, which are no profiles however they look.
    named: HashSet<PathBuf>,
}

impl Loader<'_> {
    fn add_profile(&mut self, file: &Rc<ProfileFile>) {
        let lineage = self.library.lineage(file, &mut self.faults);
        let (Some(lineage), Some(root)) = (lineage, &file.root) else {
            return;
        };
        let mut listed = Vec::new();
        let inventory = root.entry(keys::INVENTORY);
        if let Some(entry) = inventory {
            let read = inventory::read(self.workspace, entry, &mut self.faults);
            listed = read.rows;
            self.named.extend(read.files);
            let of_rows = listed.iter().flat_map(|row| files_of(&row.settings));
            self.named.extend(of_rows);
        }
        if let Some(hosts) = root.entry(keys::HOSTS) {
            let may_be_empty =
                inventory.is_some() && (hosts.value.is_null() || hosts.value.is_map());
            if hosts.value.entries().is_empty() && !may_be_empty {
                return self.faults.fail(without_entries(hosts, file));
            }
            for entry in hosts.value.entries() {
                match Listed::of_entry(entry) {
                    Ok(host) => listed.push(host),
                    Err(finding) => self.faults.fail(*finding),
                }
            }
        }
        self.host_set
            .add(&listed, &lineage, &mut self.library, &mut self.faults);
    }

    fn report_unused(&mut self, others: &[Rc<ProfileFile>]) {
        for root in self.library.used().filter_map(|file| file.root.as_ref()) {
            let hosts = root.get(keys::HOSTS).map(Tree::entries).unwrap_or_default();
            let layers = hosts.iter().map(|host| &host.value).chain([root]);
            self.named.extend(layers.flat_map(files_of));
        }
        let named = self.named.iter().map(|path| self.workspace.identity(path));
        let mut wanted: HashSet<PathBuf> = named.collect();
        wanted.extend(self.library.used().map(|file| file.identity.clone()));
        for file in others {
            let is_too_large = file.io_error.is_some();
            if wanted.contains(&file.identity) || !(file.looks_like_profile() || is_too_large) {
                continue;
            }
            match &file.root {
                None => self.faults.findings.extend(file.findings.iter().cloned()),
                // A profile that could not be read may be what extends this one.
                Some(_) if self.faults.has_gaps => {}
                Some(root) => self.faults.findings.push(unused(file, root)),
            }
        }
    }
}

/// Lists the local files that a layer's `files` names.
fn files_of(layer: &Tree) -> impl Iterator<Item = PathBuf> {
    let files = layer.get("files").map(Tree::entries).unwrap_or_default();
    files
        .iter()
        .filter_map(|file| local_path(file.value.get("file").or(file.value.get("template"))?))
}

fn without_entries(hosts: &Entry, file: &ProfileFile) -> Finding {
    let finding = match hosts.value.value {
        Value::Null | Value::Map(_) => {
            NO_HOSTS.finding(format!("`hosts` in {} is empty", file.name))
        }
        _ => BAD_VALUE.finding(format!(
            "hosts is {}, but must be a map from names to settings",
            hosts.value.describe()
        )),
    };
    finding
        .at(Some(&hosts.key_span))
        .with_help("write each host as an indented key, as in `worker-1:`")
}

fn unused(file: &ProfileFile, root: &Tree) -> Finding {
    let mut finding = UNUSED_PROFILE.finding(format!(
        "{} looks like a profile, but has no `hosts` and nothing extends it",
        file.name
    ));
    for entry in root.entries() {
        if let Some(help) = suggest::did_you_mean(&entry.key, [keys::HOSTS, keys::INVENTORY]) {
            finding = finding.at(Some(&entry.key_span)).with_help(help);
            break;
        }
    }
    finding.at(root.entries().first().map(|first| &first.key_span))
}
