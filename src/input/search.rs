//! Finds every node's files below a folder, such as a repository, among much that is none.

use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use anyhow::{Context, bail};

use super::folder::{record_of, rendered_hosts, visible_children};
use super::read::OpenRoot;
use super::{Holder, Input, LooseFile, Node, Rendered, base_name, loose_file, unreadable};
use crate::base::source::Source;
use crate::component::containerd::loose::{self, Role};
use crate::component::kernel::found::Found;
use crate::component::kubelet::fragment;
use crate::component::kubelet::installed::NOT_READ;
use crate::component::kubelet::installed::classify::{self, Syntax};
use crate::fleet::mistaken::{Mistaken, is_node_root};
use crate::profile::file::guess_keys;
use crate::tree::workspace::Workspace;

/// Prose and programs quote configs without being any.
const PASSED_OVER: [&str; 12] = [
    "md", "rst", "adoc", "html", "log", "go", "rs", "py", "js", "ts", "rb", "java",
];
const TEMPLATE_ENDINGS: [&str; 6] = ["j2", "jinja", "tmpl", "tpl", "tftpl", "erb"];

impl<'a> Input<'a> {
    /// Takes the files among `paths` for one node's, and searches each folder for more nodes.
    pub fn of_files_and_folders(
        workspace: &'a dyn Workspace,
        paths: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) = paths
            .iter()
            .cloned()
            .partition(|path| workspace.is_folder(path));
        let mut input = if files.is_empty() {
            Self::empty(workspace)
        } else {
            Self::of_files(workspace, &files)?
        };
        for folder in &folders {
            let found_before = input.count_found();
            let record = record_of(workspace, folder)?;
            input
                .search(folder, record)
                .with_context(|| format!("cannot read {}", folder.display()))?;
            if input.count_found() > found_before {
                continue;
            }
            Mistaken::refuse_for_node(slice::from_ref(folder))?;
            bail!(
                "{} holds no kubelet unit, config or settings",
                folder.display()
            );
        }
        input.gather_containerd_files();
        input.is_single = input.nodes.len() == 1;
        Ok(input)
    }

    fn count_found(&self) -> usize {
        self.nodes.len() + self.documents.len() + self.findings.len()
    }

    /// `record` is what the ledger beside the folder says of it.
    fn search(&mut self, folder: &Path, record: Option<Rendered>) -> anyhow::Result<()> {
        let workspace = self.workspace;
        let is_root = is_node_root(workspace, folder);
        if is_root && !OpenRoot::new(workspace, folder, None).files().is_empty() {
            self.add_at(folder, Node::of_root(folder, record));
            return Ok(());
        }
        let found_before = self.count_found();
        let mut records = rendered_hosts(workspace, folder)?;
        let mut files = Vec::new();
        for child in visible_children(workspace, folder)? {
            if !workspace.is_folder(&child) {
                files.push(child);
            } else if child.ends_with("kubelet.service.d")
                || child.ends_with("containerd.service.d")
            {
                files.extend(visible_children(workspace, &child)?);
            } else if workspace.link_target(&child).is_none() {
                // One folder that may not be read does not keep the others from being judged.
                let record = records.swap_remove(&base_name(&child));
                if let Err(cause) = self.search(&child, record) {
                    self.findings
                        .push(*unreadable(&child, &format!("{cause:#}")));
                }
            }
        }
        self.add_files_of(folder, &files);
        if is_root && self.count_found() == found_before {
            let message = format!(
                "{} looks like a node's root, but holds no kubelet unit or config",
                folder.display()
            );
            self.findings
                .push(NOT_READ.finding(message).in_file(folder));
        }
        Ok(())
    }

    /// A folder with one unit holds one node. Elsewhere nothing says that two files belong together.
    fn add_files_of(&mut self, folder: &Path, paths: &[PathBuf]) {
        let mut of_the_kubelet = Vec::new();
        let mut of_containerd = Vec::new();
        for source in paths
            .iter()
            .filter_map(|path| self.mention(path))
            .collect::<Vec<_>>()
        {
            if let Some(found) = fragment::read(&source) {
                self.documents.push(found);
            } else if !is_containerds(&source) && !is_the_kubelets(&source) {
                continue;
            } else if is_template(&source) {
                let message = format!("{} is a template, so it is not judged", source.name);
                self.findings.push(
                    NOT_READ
                        .at(&source.span(0..0), message)
                        .with_help("lint what is rendered from it"),
                );
            } else if is_containerds(&source) {
                of_containerd.push(source);
            } else if source.text.contains("kubeadm.k8s.io/")
                || source.text.contains("\"kubeletconfig\"")
            {
                self.add_alone(source);
            } else {
                of_the_kubelet.push(source);
            }
        }
        let units = of_the_kubelet
            .iter()
            .filter(|source| source.has_ending(".service"));
        let is_one_node = units.count() == 1;
        let configs = of_containerd
            .iter()
            .filter(|source| loose::role_of(source) == Some(Role::Config));
        if configs.count() > 1 {
            of_containerd
                .into_iter()
                .for_each(|source| self.add_alone(source));
        } else if is_one_node {
            of_the_kubelet.extend(of_containerd);
        } else if let Some(first) = of_containerd.first() {
            let path = PathBuf::from(&first.name);
            self.add_at(
                &path,
                Node::of(Holder::Files(of_containerd.into_iter().map(Ok).collect())),
            );
        }
        let mut of_the_host = Vec::new();
        if is_one_node || of_the_kubelet.len() == 1 {
            of_the_host.extend(paths.iter().filter_map(|path| self.host_file(path)));
        }
        if is_one_node || !of_the_host.is_empty() {
            let sources = of_the_kubelet.into_iter().chain(of_the_host);
            let files: Vec<LooseFile> = sources.map(Ok).collect();
            self.add_at(folder, Node::of(Holder::Files(files)));
        } else {
            of_the_kubelet
                .into_iter()
                .for_each(|source| self.add_alone(source));
        }
    }

    /// Reads a file if it holds sysctls, modules or logind's settings.
    fn host_file(&self, path: &Path) -> Option<Arc<Source>> {
        if !has_ending(path, &["conf"]) || !self.workspace.is_file(path) {
            return None;
        }
        let source = loose_file(self.workspace, path).ok()?.ok()?;
        Found::default().take(&source).then_some(source)
    }

    /// Reads a file if it is text, and is containerd's or has the kubelet or kubeadm in it or in its path.
    fn mention(&self, path: &Path) -> Option<Arc<Source>> {
        if has_ending(path, &PASSED_OVER) || !self.workspace.is_file(path) {
            return None;
        }
        let source = loose_file(self.workspace, path).ok()?.ok()?;
        let words = ["kubelet", "Kubelet", "KUBELET", "kubeadm"];
        let name = base_name(path);
        if source.name.contains("kubelet.service.d/") || is_containerds(&source) {
            return Some(source);
        }
        words
            .iter()
            .any(|word| source.text.contains(word) || name.contains(word))
            .then_some(source)
    }

    fn add_alone(&mut self, source: Arc<Source>) {
        let path = PathBuf::from(&source.name);
        self.add_at(&path, Node::of(Holder::Files(vec![Ok(source)])));
    }

    fn add_at(&mut self, path: &Path, node: Node) {
        self.nodes.insert(path.display().to_string().into(), node);
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| {
        endings
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    })
}

fn is_template(source: &Source) -> bool {
    has_ending(Path::new(&source.name), &TEMPLATE_ENDINGS)
        || source.text.contains("{{")
        || source.text.contains("{%")
}

/// Other programs have a `config.toml` and a `hosts.toml` too.
fn is_containerds(source: &Arc<Source>) -> bool {
    let marks = [
        "io.containerd.",
        "[plugins.cri",
        "disabled_plugins",
        "[host.\"http",
    ];
    let is_marked =
        source.name.contains("containerd") || marks.iter().any(|mark| source.text.contains(mark));
    is_marked && loose::role_of(source).is_some()
}

/// Asks for more than a file that was named on purpose has to show.
fn is_the_kubelets(source: &Source) -> bool {
    if source.text.starts_with("#!") || !classify::is_of_a_node(source) {
        return false;
    }
    match classify::syntax(source) {
        // Many other units are ordered before or after the kubelet's.
        Syntax::Unit => {
            base_name(Path::new(&source.name)).starts_with("kubelet")
                || source.name.contains("kubelet.service.d/")
                || source.text.contains("KUBELET_")
        }
        Syntax::Environment => source.text.contains("--"),
        Syntax::Yaml => {
            let is_dump = source.text.starts_with('{') && source.text.contains("\"kubeletconfig\"");
            let has_type = guess_keys(source.text.as_bytes())
                .iter()
                .any(|key| key == "apiVersion");
            let kinds = [
                "KubeletConfiguration",
                "CredentialProviderConfig",
                "kubeadm.k8s.io/",
            ];
            is_dump || (has_type && kinds.iter().any(|kind| source.text.contains(kind)))
        }
    }
}
