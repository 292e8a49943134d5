//! What a folder is: a node's root, built packages, rendered trees, profiles, or one entry for each node.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use indexmap::IndexMap;

use super::{Holder, Input, LooseFile, NOTHING, Node, Rendered, base_name, loose_file, unreadable};
use crate::component::kubelet::installed::classify;
use crate::diagnostic::quoted;
use crate::fleet::mistaken::is_node_root;
use crate::format::Format;
use crate::output::ledger::{self, Entry};
use crate::output::{packages, tree};
use crate::tree::workspace::{Workspace, is_hidden, normalize};

impl<'a> Input<'a> {
    pub(super) fn of_folder(workspace: &'a dyn Workspace, path: &Path) -> anyhow::Result<Self> {
        if is_node_root(workspace, path) || record_of(workspace, path)?.is_some() {
            return Self::of_root(workspace, path);
        }
        // Other tools write a manifest.json too, so its fault counts only if nothing else is found.
        let (nodes, fault_of_manifest) = match built_packages(workspace, path) {
            Ok(nodes) => (nodes, None),
            Err(fault) => (IndexMap::new(), Some(fault)),
        };
        if !nodes.is_empty() {
            return Ok(Self {
                nodes,
                ..Self::empty(workspace)
            });
        }
        let children = visible_children(workspace, path)?;
        let rendered = rendered_hosts(workspace, path)?;
        // Looking for profiles reads every YAML file below, which roots have many of.
        let has_only_roots =
            !children.is_empty() && children.iter().all(|child| is_node_root(workspace, child));
        if rendered.is_empty()
            && !has_only_roots
            && let Some(profiles) = Self::of_profiles(workspace, path)?
        {
            return Ok(profiles);
        }
        let input = Self::of_entries(workspace, children, rendered)?;
        input.ok_or_else(|| fault_of_manifest.unwrap_or_else(|| anyhow!(NOTHING)))
    }

    /// Takes a folder for one node's root, or else each of its entries for a node.
    pub fn of_nodes(workspace: &'a dyn Workspace, folder: &Path) -> anyhow::Result<Self> {
        if is_node_root(workspace, folder) {
            return Self::of_root(workspace, folder);
        }
        let children = visible_children(workspace, folder)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let input = Self::of_entries(workspace, children, rendered_hosts(workspace, folder)?);
        let input = input.with_context(|| format!("cannot read {}", folder.display()))?;
        input.with_context(|| {
            format!(
                "{} holds no node's root, folder of files or configz dump",
                folder.display()
            )
        })
    }

    /// Takes a folder for the root of the node `host`, or else for a folder of its files.
    pub fn of_one_node(
        workspace: &'a dyn Workspace,
        folder: &Path,
        host: &str,
    ) -> anyhow::Result<Self> {
        if is_node_root(workspace, folder) {
            return Self::of_root(workspace, folder);
        }
        let own = folder.join(host);
        ensure!(
            !workspace.is_folder(&own),
            "{} holds several nodes; leave out --host, or name {}",
            folder.display(),
            own.display()
        );
        let files = files_in(workspace, folder)?;
        ensure!(!files.is_empty(), "{} holds no files", folder.display());
        let node = Node::of(Holder::Files(files));
        Ok(Self::single(workspace, host.into(), node))
    }

    /// Takes each entry of a folder for one node: a root, a folder of its files, or one file.
    /// Gives nothing if none of them is understood.
    fn of_entries(
        workspace: &'a dyn Workspace,
        children: Vec<PathBuf>,
        mut rendered: IndexMap<Arc<str>, Rendered>,
    ) -> anyhow::Result<Option<Self>> {
        let mut input = Self::empty(workspace);
        let mut is_any_understood = false;
        for child in children {
            let mut name = base_name(&child);
            let record = rendered.swap_remove(&name);
            let node = if record.is_some() || is_node_root(workspace, &child) {
                is_any_understood = true;
                Node::of_root(&child, record)
            } else {
                let files = files_in(workspace, &child)?;
                let is_understood = files
                    .iter()
                    .flatten()
                    .any(|source| classify::is_of_a_node(source));
                // A dump that failed is empty or holds an error, and must not pass for a node that is gone.
                if !is_understood && !has_dump_name(&name) {
                    input.skipped.push(child);
                    continue;
                }
                is_any_understood |= is_understood;
                if !workspace.is_folder(&child) {
                    name = host_of_dump(&name).into();
                }
                Node::of(Holder::Files(files))
            };
            ensure!(
                !input.nodes.contains_key(&name),
                "two inputs are named {}",
                quoted(&name)
            );
            input.nodes.insert(name, node);
        }
        Ok(is_any_understood.then_some(input))
    }
}

pub(super) fn visible_children(
    workspace: &dyn Workspace,
    folder: &Path,
) -> anyhow::Result<Vec<PathBuf>> {
    let mut children = workspace.children(folder)?;
    children.retain(|child| !is_hidden(child.file_name().unwrap_or_default()));
    Ok(children)
}

/// Reads a file, or the files directly in a folder.
pub(super) fn files_in(workspace: &dyn Workspace, path: &Path) -> anyhow::Result<Vec<LooseFile>> {
    let mut paths = vec![path.to_owned()];
    if workspace.is_folder(path) {
        let children = workspace.children(path);
        paths = children.with_context(|| format!("cannot read {}", path.display()))?;
    }
    paths.retain(|path| {
        let is_prose = path
            .extension()
            .is_some_and(|ending| ending == "md" || ending == "txt");
        workspace.is_file(path) && !is_prose && !is_hidden(path.file_name().unwrap_or_default())
    });
    let read = |path: &PathBuf| {
        loose_file(workspace, path)
            .unwrap_or_else(|error| Err(unreadable(path, &error.to_string())))
    };
    Ok(paths.iter().map(read).collect())
}

const DUMP_ENDINGS: [&str; 5] = [".json", ".yaml", ".yml", ".configz", "-configz"];

fn has_dump_name(file_name: &str) -> bool {
    DUMP_ENDINGS
        .iter()
        .any(|ending| file_name.ends_with(ending))
}

/// Gives `node-1` for `node-1.configz.json`.
fn host_of_dump(file_name: &str) -> &str {
    let mut name = file_name;
    for ending in DUMP_ENDINGS {
        name = name.strip_suffix(ending).unwrap_or(name);
    }
    name
}

/// Reads a ledger. A folder without one is simply not nodepack's output.
fn entries(workspace: &dyn Workspace, ledger: &Path) -> anyhow::Result<Vec<Entry>> {
    // `is_file` also counts a path in a folder that may not be searched.
    let is_unseen = workspace.is_on_disk() && !ledger.exists();
    if is_unseen || !workspace.is_file(ledger) {
        return Ok(Vec::new());
    }
    let name = normalize(ledger);
    let bytes = workspace.read(ledger, ledger::LARGEST_BYTES);
    let bytes = bytes.with_context(|| format!("cannot read {}", name.display()))?;
    ledger::parse(&bytes)
        .with_context(|| format!("{} is not a file that this nodepack wrote", name.display()))
}

/// Finds what the ledger beside a folder says of it. That a root's ledger is damaged is an error,
/// since it says which files are secret.
pub(super) fn record_of(
    workspace: &dyn Workspace,
    folder: &Path,
) -> anyhow::Result<Option<Rendered>> {
    match rendered_hosts(workspace, &folder.join("..")) {
        Ok(mut hosts) => Ok(hosts.swap_remove(&base_name(&workspace.identity(folder)))),
        Err(fault) if is_node_root(workspace, folder) => Err(fault),
        Err(_) => Ok(None),
    }
}

/// Reads what `render` recorded of each host that it wrote to a folder.
pub(super) fn rendered_hosts(
    workspace: &dyn Workspace,
    folder: &Path,
) -> anyhow::Result<IndexMap<Arc<str>, Rendered>> {
    let mut hosts: IndexMap<Arc<str>, Rendered> = IndexMap::new();
    for entry in entries(workspace, &folder.join(tree::LEDGER))? {
        let Some(host) = entry.host else { continue };
        let record = hosts.entry(host.as_str().into()).or_default();
        record.version = entry.version.parse().ok();
        if let Some((path, form)) = entry.file.strip_prefix(&host).zip(entry.special) {
            record.specials.insert(path.to_owned(), form);
        }
        if entry.is_secret {
            record
                .secrets
                .extend(entry.file.strip_prefix(&host).map(str::to_owned));
        }
    }
    Ok(hosts)
}

/// Finds one installable package for each host that `build` wrote to a folder.
fn built_packages(
    workspace: &dyn Workspace,
    folder: &Path,
) -> anyhow::Result<IndexMap<Arc<str>, Node>> {
    let mut nodes = IndexMap::new();
    if !workspace.is_on_disk() {
        return Ok(nodes);
    }
    for entry in entries(workspace, &folder.join(packages::MANIFEST))? {
        let format = entry.package.and_then(|facts| Format::named(&facts.format));
        let (Some(host), Some(format)) = (entry.host, format) else {
            continue;
        };
        // A DEB has all the metadata, and is the quickest to read.
        let is_best = format == Format::Deb || !nodes.contains_key(host.as_str());
        if is_best && !format.is_first_boot() {
            let node = Node {
                holder: Holder::Package(folder.join(entry.file)),
                version: entry.version.replace('~', "-").parse().ok(),
            };
            nodes.insert(host.into(), node);
        }
    }
    Ok(nodes)
}
