//! Answers "what is at this path?" for `lint`, `diff` and `import`.

mod containerd;
mod folder;
mod fragments;
pub mod live;
pub mod place;
pub mod read;
mod search;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;

use self::live::LiveNode;
use crate::base::limits;
use crate::base::source::Source;
use crate::catalog::version::Version;
use crate::component::containerd::loose;
use crate::component::kubelet::fragment::{self, Found, Fragment};
use crate::component::kubelet::installed::classify;
use crate::diagnostic::Finding;
use crate::fleet::mistaken::{Mistaken, is_package};
use crate::profile::HostEntry;
use crate::profile::discover::{self, NO_HOSTS, UNREADABLE_FILE};
use crate::tree::special::Form;
use crate::tree::workspace::{Workspace, read_limited};

/// The name that stands for standard input.
const STDIN: &str = "-";

/// The nodes that a path holds.
pub struct Input<'a> {
    pub workspace: &'a dyn Workspace,
    pub nodes: IndexMap<Arc<str>, Node>,
    /// Whether the path is one node, which is then compared whatever its name.
    pub is_single: bool,
    /// Faults of the input as a whole.
    pub findings: Vec<Finding>,
    /// False if nodes may be missing because of those faults.
    pub is_complete: bool,
    /// What lies beside the nodes in a folder, and is none.
    pub skipped: Vec<PathBuf>,
    /// Other tools' documents that were read, and whose fragments are not yet nodes.
    documents: Vec<Found>,
}

pub struct Node {
    pub holder: Holder,
    /// What a rendered tree's ledger or a package says. A profile's is known once it is compiled.
    pub version: Option<Version>,
}

/// What holds a node's files.
pub enum Holder {
    Profile(HostEntry),
    /// A node's file system, or a tree that `render` wrote.
    Root {
        folder: PathBuf,
        record: Option<Rendered>,
    },
    /// A running node, whose files are fetched as they are read.
    Live(Box<LiveNode>),
    Package(PathBuf),
    /// Files whose places on the node are not known.
    Files(Vec<LooseFile>),
    /// Another tool's document, which has only some of the node's settings.
    Fragment(Box<Fragment>),
}

impl Holder {
    /// Gives the folder or the first of the files, where they are on this machine.
    pub fn first_path(&self) -> Option<&Path> {
        match self {
            Self::Root { folder: path, .. } | Self::Package(path) => Some(path),
            Self::Files(files) => Some(Path::new(&files.iter().flatten().next()?.name)),
            Self::Fragment(fragment) => Some(Path::new(&fragment.span.source.name)),
            Self::Profile(_) | Self::Live(_) => None,
        }
    }
}

/// What the ledger of a rendered folder says of one host's tree.
#[derive(Default)]
pub struct Rendered {
    version: Option<Version>,
    /// The paths of the secret files that their modes do not give away.
    pub secrets: HashSet<String>,
    /// Its folders and links, by their paths.
    specials: BTreeMap<String, Form>,
}

/// A file's text, or the finding that says why it is none.
pub type LooseFile = Result<Arc<Source>, Box<Finding>>;

impl Node {
    fn of_root(folder: &Path, record: Option<Rendered>) -> Self {
        let folder = folder.into();
        Self {
            version: record.as_ref().and_then(|record| record.version.clone()),
            holder: Holder::Root { folder, record },
        }
    }

    fn of(holder: Holder) -> Self {
        let version = None;
        Self { holder, version }
    }
}

impl<'a> Input<'a> {
    pub fn empty(workspace: &'a dyn Workspace) -> Self {
        Self {
            workspace,
            nodes: IndexMap::new(),
            is_single: false,
            findings: Vec::new(),
            is_complete: true,
            skipped: Vec::new(),
            documents: Vec::new(),
        }
    }

    fn single(workspace: &'a dyn Workspace, name: Arc<str>, node: Node) -> Self {
        Self {
            nodes: [(name, node)].into(),
            is_single: true,
            ..Self::empty(workspace)
        }
    }

    /// Finds out what a path is: profiles, one node in any form, or a folder of nodes.
    pub fn at(workspace: &'a dyn Workspace, path: &Path) -> anyhow::Result<Self> {
        let input = if workspace.is_folder(path) {
            Self::of_folder(workspace, path)
        } else {
            Self::of_file(workspace, path)
        };
        input.with_context(|| format!("cannot read {}", path.display()))
    }

    /// Takes a folder for one node's file system, whatever it holds.
    pub fn of_root(workspace: &'a dyn Workspace, folder: &Path) -> anyhow::Result<Self> {
        ensure!(
            workspace.is_folder(folder),
            "{} is not a folder",
            folder.display()
        );
        let name = base_name(&workspace.identity(folder));
        let rendered = folder::record_of(workspace, folder)?;
        let node = Node::of_root(folder, rendered);
        Ok(Self::single(workspace, name, node))
    }

    /// Takes files for those of one node, whatever they hold.
    pub fn of_files(workspace: &'a dyn Workspace, paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            ensure!(
                !workspace.is_folder(path),
                "{} is a folder; name it alone, or name its files",
                path.display()
            );
            if is_package(path)
                && let Some(Mistaken { message, help }) = Mistaken::for_node(path)
            {
                let finding = UNREADABLE_FILE.finding(message).with_help(help);
                files.push(Err(Box::new(finding.in_file(path))));
                continue;
            }
            let file = loose_file(workspace, path);
            files.push(file.with_context(|| format!("cannot read {}", path.display()))?);
        }
        let name = paths
            .first()
            .map_or_else(Arc::default, |path| base_name(path));
        Ok(Self::single(
            workspace,
            name,
            Node::of(Holder::Files(files)),
        ))
    }

    fn of_file(workspace: &'a dyn Workspace, path: &Path) -> anyhow::Result<Self> {
        if workspace.is_on_disk() && is_package(path) {
            let mut name = base_name(path);
            let mut node = Node::of(Holder::Package(path.into()));
            if let Some(manifest) = read::unpack(path)?.manifest {
                name = manifest.identity.host.into();
                node.version = Some(manifest.identity.version);
            }
            return Ok(Self::single(workspace, name, node));
        }
        let file = loose_file(workspace, path)?;
        if let Some(found) = file.as_ref().ok().and_then(fragment::read) {
            let mut input = Self::empty(workspace);
            input.add_fragments(vec![found]);
            return Ok(input);
        }
        if path == Path::new(STDIN)
            || file.as_ref().is_ok_and(|source| {
                classify::is_of_a_node(source) || loose::role_of(source).is_some()
            })
        {
            let node = Node::of(Holder::Files(vec![file]));
            let mut input = Self::single(workspace, base_name(path), node);
            input.gather_containerd_files();
            return Ok(input);
        }
        match Self::of_profiles(workspace, path)? {
            Some(profiles) => Ok(profiles),
            None => bail!(NOTHING),
        }
    }

    /// Gives nothing where there is no trace of a profile.
    fn of_profiles(workspace: &'a dyn Workspace, path: &Path) -> anyhow::Result<Option<Self>> {
        let profiles = discover::load(workspace, &[path.to_owned()])?;
        let finds_none = |finding: &Finding| finding.rule == &NO_HOSTS && finding.span.is_none();
        if profiles.hosts.is_empty() && profiles.findings.iter().all(finds_none) {
            return Ok(None);
        }
        let node = |entry: HostEntry| (Arc::clone(&entry.name), Node::of(Holder::Profile(entry)));
        Ok(Some(Self {
            nodes: profiles.hosts.into_iter().map(node).collect(),
            findings: profiles.findings,
            is_complete: profiles.complete,
            ..Self::empty(workspace)
        }))
    }
}

const NOTHING: &str = "it is no profile with hosts, rendered tree, package or kubelet config";

fn base_name(path: &Path) -> Arc<str> {
    path.file_name()
        .map_or("node".into(), |name| name.to_string_lossy().into())
}

fn loose_file(workspace: &dyn Workspace, path: &Path) -> io::Result<LooseFile> {
    let (name, bytes) = if path == Path::new(STDIN) {
        (
            Path::new("<stdin>"),
            read_limited(io::stdin().lock(), limits::TEXT_BYTES)?,
        )
    } else {
        (path, workspace.read(path, limits::TEXT_BYTES)?)
    };
    Ok(Source::decode(name, &bytes).map_err(|cause| unreadable(name, &cause)))
}

fn unreadable(path: &Path, cause: &str) -> Box<Finding> {
    let message = format!("{} cannot be read: {cause}", path.display());
    Box::new(UNREADABLE_FILE.finding(message).in_file(path))
}
