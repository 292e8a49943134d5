//! What a folder is: a node's root, built packages, rendered trees, profiles, or one entry for each node.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;

use super::{Holder, Input, LooseFile, NOTHING, Node, Rendered, base_name, loose_file, unreadable};
use crate::component::kubelet::installed::classify;
use crate::component::kubelet::layout::{SERVICE, UNIT_FOLDERS};
use crate::diagnostic::quoted;
use crate::format::Format;
use crate::output::ledger::{self, Entry};
use crate::output::{packages, tree};
use crate::tree::workspace::{Workspace, is_hidden};

/// The folders that tell a node's root from any other folder.
const NODE_MARKS: [&str; 5] = [
    "etc/systemd",
    "etc/kubernetes",
    "var/lib/kubelet",
    "usr/lib/systemd",
    "lib/systemd",
];

pub(super) fn is_node_root(workspace: &dyn Workspace, path: &Path) -> bool {
    let has_unit = |folder: &&str| workspace.is_file(&path.join(&folder[1..]).join(SERVICE));
    NODE_MARKS
        .iter()
        .any(|mark| workspace.is_folder(&path.join(mark)))
        || UNIT_FOLDERS.iter().any(has_unit)
}

impl<'a> Input<'a> {
    pub(super) fn of_folder(workspace: &'a dyn Workspace, path: &Path) -> anyhow::Result<Self> {
        let name = base_name(&workspace.identity(path));
        let is_rendered_host = || rendered_hosts(workspace, &path.join("..")).contains_key(&name);
        if is_node_root(workspace, path) || is_rendered_host() {
            return Self::of_root(workspace, path);
        }
        let nodes = built_packages(workspace, path);
        if !nodes.is_empty() {
            return Ok(Self {
                nodes,
                ..Self::empty(workspace)
            });
        }
        let children = visible_children(workspace, path)?;
        let rendered = rendered_hosts(workspace, path);
        // Looking for profiles reads every YAML file below, which roots have many of.
        let has_only_roots =
            !children.is_empty() && children.iter().all(|child| is_node_root(workspace, child));
        if rendered.is_empty()
            && !has_only_roots
            && let Some(profiles) = Self::of_profiles(workspace, path)?
        {
            return Ok(profiles);
        }
        Self::of_entries(workspace, children, rendered)
    }

    /// Takes a folder for one node's root, or else each of its entries for a node.
    pub fn of_nodes(workspace: &'a dyn Workspace, folder: &Path) -> anyhow::Result<Self> {
        if is_node_root(workspace, folder) {
            return Self::of_root(workspace, folder);
        }
        let input = visible_children(workspace, folder).and_then(|children| {
            Self::of_entries(workspace, children, rendered_hosts(workspace, folder))
        });
        input.with_context(|| format!("{} holds no node", folder.display()))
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
        let node = Node::of(Holder::Files(files_in(workspace, folder)?));
        Ok(Self::single(workspace, host.into(), node))
    }

    /// Takes each entry of a folder for one node: a root, a folder of its files, or one file.
    fn of_entries(
        workspace: &'a dyn Workspace,
        children: Vec<PathBuf>,
        mut rendered: IndexMap<Arc<str>, Rendered>,
    ) -> anyhow::Result<Self> {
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
        if !is_any_understood {
            bail!(NOTHING);
        }
        Ok(input)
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
        paths = workspace.children(path)?;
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

/// Reads a ledger. A folder without a sound one is simply not nodepack's output.
fn entries(workspace: &dyn Workspace, ledger: &Path) -> Vec<Entry> {
    let bytes = workspace
        .read(ledger, ledger::LARGEST_BYTES)
        .unwrap_or_default();
    ledger::parse(&bytes).unwrap_or_default()
}

/// Reads what `render` recorded of each host that it wrote to a folder.
pub(super) fn rendered_hosts(
    workspace: &dyn Workspace,
    folder: &Path,
) -> IndexMap<Arc<str>, Rendered> {
    let mut hosts: IndexMap<Arc<str>, Rendered> = IndexMap::new();
    for entry in entries(workspace, &folder.join(tree::LEDGER)) {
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
    hosts
}

/// Finds one installable package for each host that `build` wrote to a folder.
fn built_packages(workspace: &dyn Workspace, folder: &Path) -> IndexMap<Arc<str>, Node> {
    let mut nodes = IndexMap::new();
    if !workspace.is_on_disk() {
        return nodes;
    }
    for entry in entries(workspace, &folder.join(packages::MANIFEST)) {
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
    nodes
}
