//! Which kubelet each node has, where a fleet is not all at one version.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};

use crate::base::limits;
use crate::base::source::Source;
use crate::catalog::version::Version;
use crate::diagnostic::some_of;
use crate::fleet::selection::Selection;
use crate::input::Input;
use crate::syntax::yaml::{self, Tree};
use crate::tree::workspace::{Disk, Workspace};

/// One `--kubernetes-version [HOSTS=]V`.
#[derive(Clone)]
pub struct Stated {
    /// A name, glob or range. None stands for all hosts.
    hosts: Option<String>,
    version: Version,
}

impl Stated {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (hosts, version) = match text.split_once('=') {
            Some((hosts, version)) => (Some(hosts.to_owned()), version),
            None => (None, text),
        };
        let version = Version::supported(version)?;
        Ok(Self { hosts, version })
    }
}

pub struct Versions {
    pub stated: Vec<Stated>,
    /// The output of `kubectl get nodes`, as JSON or YAML.
    pub node_list: Option<PathBuf>,
}

impl Versions {
    /// Gives each node's version, in their order. The most particular statement wins, and the node's own comes last.
    pub fn of(&self, input: &Input) -> anyhow::Result<Vec<Version>> {
        let names: Vec<&str> = input.nodes.keys().map(|name| &**name).collect();
        let mut of_all = None;
        let mut of_some = Vec::new();
        for Stated { hosts, version } in &self.stated {
            let Some(pattern) = hosts else {
                ensure!(
                    of_all.replace(version).is_none(),
                    "two versions are given for all nodes; write --kubernetes-version HOST={version}"
                );
                continue;
            };
            let selection = Selection {
                hosts: vec![pattern.clone()],
                ..Selection::default()
            };
            let scope = selection.scope()?;
            if let Some(unmatched) = scope.unmatched(&names).first() {
                bail!(
                    "--kubernetes-version: {}; {}",
                    unmatched.message,
                    unmatched.help
                );
            }
            of_some.push((scope, version));
        }
        let mut listed = HashMap::new();
        if let Some(path) = &self.node_list {
            listed =
                read_node_list(path).with_context(|| format!("cannot read {}", path.display()))?;
        }

        let (mut versions, mut unknown) = (Vec::new(), Vec::new());
        for (name, node) in &input.nodes {
            let stated = of_some.iter().rfind(|(scope, _)| scope.holds(name));
            let stated = stated.map(|(_, version)| *version);
            match stated
                .or(listed.get(&**name))
                .or(of_all)
                .or(node.version.as_ref())
            {
                Some(version) => versions.push(version.clone()),
                None => unknown.push(name),
            }
        }
        ensure!(
            unknown.is_empty(),
            "nothing says the kubelet's version on {}; give --kubernetes-version V or HOST=V, or --versions FILE",
            some_of(&unknown)
        );
        Ok(versions)
    }
}

/// Reads the version that each Node reports, by the Node's name.
fn read_node_list(path: &Path) -> anyhow::Result<HashMap<String, Version>> {
    let bytes = Disk.read(path, limits::TEXT_BYTES)?;
    let source = Source::decode(path, &bytes).map_err(anyhow::Error::msg)?;
    let root = yaml::read::first(&source).map_err(|fault| anyhow!(fault.text()))?;
    let mut versions = HashMap::new();
    for node in root.get("items").unwrap_or(&root).items() {
        let name = node.text_at("metadata.name");
        let reported = node
            .get("status.nodeInfo.kubeletVersion")
            .and_then(Tree::text);
        let (name, reported) = name
            .zip(reported)
            .context("it is not the output of `kubectl get nodes -o json`")?;
        let version = Version::reported(reported).map_err(|cause| anyhow!("{name}: {cause}"))?;
        versions.insert(name.to_owned(), version);
    }
    Ok(versions)
}
