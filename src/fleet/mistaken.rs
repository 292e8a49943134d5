//! Recognises a path that was given to the wrong command, and says which one takes it.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::source::Source;
use crate::component::containerd::loose;
use crate::component::kubelet::fragment;
use crate::component::kubelet::installed::classify;
use crate::component::kubelet::layout::{SERVICE, UNIT_FOLDERS};
use crate::diagnostic::Finding;
use crate::format;
use crate::profile::discover::{self, NO_HOSTS, Profiles};
use crate::profile::file::{are_keys_of_profile, guess_keys};
use crate::profile::keys;
use crate::remote::ssh;
use crate::syntax::yaml;
use crate::tree::workspace::{self, Disk, Workspace, normalize};

/// The folders that tell a node's root from any other folder.
const NODE_MARKS: [&str; 5] = [
    "etc/systemd",
    "etc/kubernetes",
    "var/lib/kubelet",
    "usr/lib/systemd",
    "lib/systemd",
];

/// A hint is not worth parsing a larger file once more.
const LARGEST_EXAMINED: usize = 1 << 20;

pub fn is_node_root(workspace: &dyn Workspace, path: &Path) -> bool {
    let has_unit = |folder: &&str| workspace.is_file(&path.join(&folder[1..]).join(SERVICE));
    NODE_MARKS
        .iter()
        .any(|mark| workspace.is_folder(&path.join(mark)))
        || UNIT_FOLDERS.iter().any(has_unit)
}

/// Says whether a path is a plain file that starts as a tarball, a DEB or an RPM does.
pub fn is_package(path: &Path) -> bool {
    path.is_file()
        && workspace::open(path).is_ok_and(|file| {
            BufReader::new(file)
                .fill_buf()
                .is_ok_and(format::read::is_package)
        })
}

/// Reads profiles. Of a path that is something else it says that, and not how it fails as a profile.
pub fn load_profiles(paths: &[PathBuf]) -> anyhow::Result<Profiles> {
    let mut missing = paths.iter().filter(|path| !path.exists());
    if let Some(mistaken) = missing.find_map(|path| Mistaken::for_profiles(path)) {
        return Err(mistaken.into_error());
    }
    let mut profiles = discover::load(&Disk, paths)?;
    let file_of =
        |finding: &Finding| Some(normalize(Path::new(&finding.place_in_input()?.source.name)));
    let errors = profiles
        .findings
        .iter()
        .filter(|finding| finding.is_error());
    let faulty: HashSet<PathBuf> = errors.filter_map(file_of).collect();
    for path in paths {
        let file = normalize(path);
        if faulty.contains(&file)
            && let Some(Mistaken { message, help }) = Mistaken::for_profiles(path)
        {
            let findings = &mut profiles.findings;
            findings.retain(|finding| file_of(finding).as_ref() != Some(&file));
            findings.push(NO_HOSTS.finding(message).with_help(help).in_file(path));
        }
    }
    Ok(profiles)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Profile,
    Inventory,
    Package,
    NodeFile,
    RunningNode,
    GitRevision,
}

/// What a path is, and what to do with it.
pub struct Mistaken {
    /// A sentence such as "p.yaml is a profile, not a node's file".
    pub message: String,
    pub help: String,
}

impl Mistaken {
    /// Recognises what was given in the place of profiles.
    pub fn for_profiles(path: &Path) -> Option<Self> {
        let found = in_place_of(Kind::Profile, path)?;
        Some(Self::new(path, found, Kind::Profile))
    }

    /// Recognises what was given in the place of a node's files.
    pub fn for_node(path: &Path) -> Option<Self> {
        match in_place_of(Kind::NodeFile, path)? {
            Kind::RunningNode => None,
            found => Some(Self::new(path, found, Kind::NodeFile)),
        }
    }

    /// Fails if every one of the paths is something else than a node's files.
    pub fn refuse_for_node(paths: &[PathBuf]) -> anyhow::Result<()> {
        let all: Option<Vec<Self>> = paths.iter().map(|path| Self::for_node(path)).collect();
        match all.into_iter().flatten().next() {
            Some(first) => Err(first.into_error()),
            None => Ok(()),
        }
    }

    fn new(path: &Path, found: Kind, wanted: Kind) -> Self {
        let shown = path.display();
        let message = if path.is_dir() {
            format!(
                "{shown} holds {}, not {}",
                found.several(),
                wanted.several()
            )
        } else {
            format!("{shown} is {}, not {}", found.one(), wanted.one())
        };
        let help = match found {
            Kind::Profile => format!("run `nodepack check {shown}`"),
            Kind::Inventory => {
                "name a table under `inventory` in a profile, and run `nodepack check` on that"
                    .into()
            }
            Kind::Package => format!(
                "`nodepack check` judges the profiles that a package is built from, and `nodepack diff {shown} PROFILES` compares the two"
            ),
            Kind::NodeFile | Kind::RunningNode => {
                format!("run `nodepack lint {shown}`, or make a profile with `nodepack import`")
            }
            Kind::GitRevision => "only `nodepack diff` reads a git revision".into(),
        };
        Self { message, help }
    }

    pub fn into_error(self) -> anyhow::Error {
        anyhow::anyhow!("{}; {}", self.message, self.help)
    }
}

impl Kind {
    fn one(self) -> &'static str {
        match self {
            Self::Profile => "a profile",
            Self::Inventory => "a table",
            Self::Package => "a package or an archive",
            Self::NodeFile => "a node's file",
            Self::RunningNode => "a running node",
            Self::GitRevision => "a git revision",
        }
    }

    fn several(self) -> &'static str {
        match self {
            Self::Profile => "profiles",
            Self::Inventory => "tables",
            Self::Package => "packages",
            Self::NodeFile => "a node's files",
            Self::RunningNode | Self::GitRevision => self.one(),
        }
    }
}

/// Says what a file is, or what a folder holds, unless any of it is of the wanted kind.
fn in_place_of(wanted: Kind, path: &Path) -> Option<Kind> {
    let children = Disk.children(path).unwrap_or_default();
    if is_node_root(&Disk, path) || children.iter().any(|child| is_node_root(&Disk, child)) {
        return (wanted != Kind::NodeFile).then_some(Kind::NodeFile);
    }
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        files = Disk.list(path).ok()?;
    }
    let mut likeliest = None;
    for file in &files {
        match kind_of(file) {
            Some(kind) if kind == wanted => return None,
            // A profile explains the tables and archives beside it.
            Some(Kind::Profile) => likeliest = Some(Kind::Profile),
            kind => likeliest = likeliest.or(kind),
        }
    }
    likeliest
}

/// Leaves a pipe alone, since it can be read only once.
fn kind_of(path: &Path) -> Option<Kind> {
    if !path.is_file() {
        let text = path.to_string_lossy();
        if text.starts_with(ssh::PREFIX) {
            return Some(Kind::RunningNode);
        }
        return text.starts_with("git:").then_some(Kind::GitRevision);
    }
    if is_package(path) {
        return Some(Kind::Package);
    }
    let bytes = Disk.read(path, LARGEST_EXAMINED).ok()?;
    kind_of_text(&Source::decode(path, &bytes).ok()?)
}

fn kind_of_text(source: &Arc<Source>) -> Option<Kind> {
    if source.has_ending(".csv") || source.has_ending(".tsv") {
        return Some(Kind::Inventory);
    }
    let top_level = top_level_keys(source);
    if top_level.iter().any(|key| keys::lists_hosts(key)) {
        return Some(Kind::Profile);
    }
    // Some tools' documents share most of their other keys with a profile.
    if fragment::read(source).is_some() {
        return Some(Kind::NodeFile);
    }
    if yaml::read::first(source).is_ok() && are_keys_of_profile(&top_level) {
        return Some(Kind::Profile);
    }
    let is_of_a_node = classify::is_of_a_node(source) || loose::role_of(source).is_some();
    is_of_a_node.then_some(Kind::NodeFile)
}

fn top_level_keys(source: &Arc<Source>) -> Vec<String> {
    match yaml::read::first(source) {
        Ok(root) => Vec::from_iter(root.entries().iter().map(|entry| entry.key.to_string())),
        Err(_) => guess_keys(source.text.as_bytes()),
    }
}
