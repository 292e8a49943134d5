//! A node's own files together with a package's, as they would be once that is installed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::host::Wanted;
use crate::base::secret::Secrecy;
use crate::base::source::Source;
use crate::component::NodeState;
use crate::component::kubelet::installed::rooted::RootedFiles;
use crate::diagnostic::Finding;
use crate::input::read::{OpenRoot, WholeNode};
use crate::tree::bundle::Bundle;
use crate::tree::root::Root;

pub struct Overlay<'a> {
    node: &'a dyn Root,
    wanted: &'a Wanted,
    /// The node's files that do not count.
    pub hidden: BTreeSet<String>,
}

/// Reads the node as it would be with the profile's files in the place of its present package's.
pub fn after_installing(
    root: &OpenRoot,
    wanted: &Wanted,
    findings: &mut Vec<Finding>,
) -> NodeState {
    Overlay::new(root, wanted).state(findings)
}

impl<'a> Overlay<'a> {
    pub fn new(root: &'a OpenRoot, wanted: &'a Wanted) -> Self {
        let packaged = root.manifest().map(|manifest| manifest.paths.clone());
        Self {
            node: root.files().root,
            wanted,
            hidden: packaged.into_iter().flatten().collect(),
        }
    }

    fn package(&self) -> &'a Bundle {
        &self.wanted.compiled.bundle
    }

    fn holder_of(&self, path: &str) -> &dyn Root {
        let is_packaged = self.package().exists(path) || self.package().specials.contains_key(path);
        if is_packaged || self.hidden.contains(path) {
            self.package()
        } else {
            self.node
        }
    }

    pub fn state(&self, findings: &mut Vec<Finding>) -> NodeState {
        let mut files = RootedFiles::new(self);
        files.search_as(self.package());
        NodeState::read(&files, self.wanted.version(), findings)
    }

    /// Reads it with every file. `present` is all that was fetched of the node.
    pub fn whole(&self, present: &Bundle) -> WholeNode {
        let state = self.state(&mut Vec::new());
        let mut bundle = present.clone();
        bundle.files.retain(|path, _| !self.hidden.contains(path));
        bundle.files.extend(self.package().files.clone());
        // A live node has only the folders and links of its present package.
        bundle.specials.clone_from(&self.package().specials);
        state.assign_kinds(&mut bundle);
        WholeNode { state, bundle }
    }
}

impl Root for Overlay<'_> {
    fn read(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        self.holder_of(path).read(path, if_private)
    }

    fn read_if_allowed(&self, path: &str, if_private: Secrecy) -> Option<Arc<Source>> {
        self.holder_of(path).read_if_allowed(path, if_private)
    }

    fn exists(&self, path: &str) -> bool {
        self.holder_of(path).exists(path)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let mut paths = BTreeSet::from_iter(self.node.list(folder));
        paths.retain(|path| !self.hidden.contains(path));
        paths.extend(self.package().list(folder));
        Vec::from_iter(paths)
    }

    fn mode(&self, path: &str) -> Option<u32> {
        self.holder_of(path).mode(path)
    }
}
