//! The profile files of a run, each read once, and the layers that `extends` makes of them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::discover::{EXTENDS_CYCLE, Faults, UNREADABLE_FILE};
use super::file::ProfileFile;
use super::listed::{self, Target};
use super::{Chain, keys};
use crate::base::limits;
use crate::diagnostic::Finding;
use crate::syntax::yaml::read::INPUT_LIMIT;
use crate::syntax::yaml::{Tree, Value};
use crate::template::value::ValueTemplates;
use crate::tree::workspace::{self, Workspace};

/// A chain, with the files that are in it.
#[derive(Clone)]
pub struct Lineage {
    files: Rc<[Rc<ProfileFile>]>,
    pub chain: Arc<Chain>,
    /// Of the merged layers.
    pub weight: usize,
}

impl Lineage {
    fn new(files: Rc<[Rc<ProfileFile>]>, mut chain: Chain) -> Self {
        chain.files = files.iter().map(|file| file.name.clone().into()).collect();
        Self {
            files,
            weight: chain.merged.weight(),
            chain: Arc::new(chain),
        }
    }

    /// Makes the lineage that has a layer on top which is no file.
    pub fn below(&self, layer: &Tree) -> Self {
        if layer.entries().is_empty() {
            return self.clone();
        }
        Self::new(
            Rc::clone(&self.files),
            self.chain.below(vec![layer.clone()]),
        )
    }
}

pub struct Library<'a> {
    workspace: &'a dyn Workspace,
    files: HashMap<PathBuf, Rc<ProfileFile>>,
    used: HashSet<PathBuf>,
    templates: Arc<ValueTemplates>,
}

/// How far following `extends` has got.
#[derive(Default)]
struct Walk {
    /// The files that wait for what they extend.
    trail: Vec<Rc<ProfileFile>>,
    /// The files that are done, lowest layer first.
    order: Vec<Rc<ProfileFile>>,
    is_broken: bool,
}

impl<'a> Library<'a> {
    pub fn new(workspace: &'a dyn Workspace) -> Self {
        Self {
            workspace,
            files: HashMap::new(),
            used: HashSet::new(),
            templates: Arc::default(),
        }
    }

    pub fn open(&mut self, path: &Path) -> Rc<ProfileFile> {
        let workspace = self.workspace;
        let identity = workspace.identity(path);
        let file = self.files.entry(identity.clone()).or_insert_with(|| {
            let path = workspace::tidy(workspace, path);
            Rc::new(ProfileFile::read(workspace, &path, identity))
        });
        Rc::clone(file)
    }

    /// Lists the profiles, and the files that anything extends.
    pub fn used(&self) -> impl Iterator<Item = &ProfileFile> {
        self.used.iter().map(|identity| &*self.files[identity])
    }

    /// Gives a profile's layers: what it extends, and then itself.
    pub fn lineage(&mut self, file: &Rc<ProfileFile>, faults: &mut Faults) -> Option<Lineage> {
        let mut walk = Walk::default();
        self.follow(file, &mut walk, faults);
        if walk.is_broken {
            return None;
        }
        let nothing = Tree {
            value: Value::Null,
            span: file.root.as_ref()?.span.clone(),
        };
        let empty = Chain::new(nothing, Arc::clone(&self.templates));
        let chain = empty.below(layers(&walk.order));
        Some(Lineage::new(walk.order.into(), chain))
    }

    /// Lays the files that a host extends on `base`.
    pub fn extend(
        &mut self,
        base: &Lineage,
        targets: &[Target],
        faults: &mut Faults,
    ) -> Option<Lineage> {
        if targets.is_empty() {
            return Some(base.clone());
        }
        let mut walk = Walk {
            order: base.files.to_vec(),
            ..Walk::default()
        };
        self.follow_all(targets, &mut walk, faults);
        if walk.is_broken {
            return None;
        }
        let chain = base.chain.below(layers(&walk.order[base.files.len()..]));
        Some(Lineage::new(walk.order.into(), chain))
    }

    /// Appends what `file` extends and then `file`.
    fn follow(&mut self, file: &Rc<ProfileFile>, walk: &mut Walk, faults: &mut Faults) {
        if self.used.insert(file.identity.clone()) {
            faults.findings.extend(file.findings.iter().cloned());
        }
        let Some(root) = &file.root else {
            faults.has_gaps = true;
            walk.is_broken = true;
            return;
        };
        walk.trail.push(Rc::clone(file));
        match listed::targets(root) {
            Ok(targets) => self.follow_all(&targets, walk, faults),
            Err(finding) => {
                faults.fail(*finding);
                walk.is_broken = true;
            }
        }
        walk.order.extend(walk.trail.pop());
    }

    fn follow_all(&mut self, targets: &[Target], walk: &mut Walk, faults: &mut Faults) {
        for target in targets {
            match self.extended(target, &walk.trail) {
                // A file that two others extend counts once, at its first place.
                Ok(parent) if walk.order.iter().any(|done| Rc::ptr_eq(done, &parent)) => {}
                Ok(parent) => self.follow(&parent, walk, faults),
                Err(finding) => {
                    faults.fail(*finding);
                    walk.is_broken = true;
                }
            }
        }
    }

    fn extended(
        &mut self,
        target: &Target,
        trail: &[Rc<ProfileFile>],
    ) -> Result<Rc<ProfileFile>, Box<Finding>> {
        let span = &target.span;
        let parent = self.open(&target.value);
        if let Some((_, cause)) = &parent.io_error {
            let name = &parent.name;
            let message = format!("extends names {name}, which cannot be read: {cause}");
            return Err(Box::new(UNREADABLE_FILE.at(span, message)));
        }
        if let Some(start) = trail.iter().position(|above| Rc::ptr_eq(above, &parent)) {
            let cycle = trail[start..].iter().chain([&parent]);
            let names: Vec<&str> = cycle.map(|file| file.name.as_str()).collect();
            let message = format!("extends forms a cycle: {}", names.join(" -> "));
            return Err(Box::new(EXTENDS_CYCLE.at(span, message)));
        }
        if trail.len() >= limits::EXTENDS_DEPTH {
            let most = limits::EXTENDS_DEPTH;
            let message = format!("extends goes deeper than the limit of {most} files");
            return Err(Box::new(INPUT_LIMIT.at(span, message)));
        }
        Ok(parent)
    }
}

fn layers(files: &[Rc<ProfileFile>]) -> Vec<Tree> {
    let roots = files.iter().filter_map(|file| file.root.as_ref());
    roots
        .map(|root| listed::without(root, &keys::STRUCTURE))
        .collect()
}
