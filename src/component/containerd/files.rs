//! A config file, and every file that its `imports` reach.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::path::Path as FilePath;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use globset::{GlobBuilder, GlobMatcher};
use indexmap::IndexMap;

use super::config::{Config, Setting};
use super::{load, refusals, secrets};
use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::catalog::containerd::{Catalog, Release, Version};
use crate::diagnostic::Finding;
use crate::syntax::toml::{self, Document, Entry, Path};
use crate::tree::workspace::normalize;

/// How many sets of files are kept for the hosts that follow, which mostly share theirs.
const REMEMBERED: usize = 16;

thread_local! {
    // Threads that shared a set would contend for the counts of its spans.
    static RECENT: RefCell<VecDeque<Arc<ConfigFiles>>> = const { RefCell::new(VecDeque::new()) };
}

pub(super) type Findings = Arc<[Finding]>;

/// Where imports are looked for.
pub trait Places {
    fn read(&self, path: &str) -> Option<Arc<Source>>;
    /// Lists the files that an import names, in the order in which they are loaded.
    fn find(&self, target: &Target) -> Vec<String>;
    /// Says whether the node itself has no more such files than [`Self::find`] lists.
    fn sees_all(&self, target: &Target) -> bool;
}

/// What one item of `imports` names.
pub struct Target {
    /// Joined to the folder of the file that names it.
    pub path: String,
    pub is_relative: bool,
    /// Set if it has a `*`.
    pub pattern: Option<GlobMatcher>,
}

pub struct Import {
    pub target: Target,
    pub span: Span,
    pub found: Vec<String>,
    pub is_all_seen: bool,
}

pub struct ConfigFile {
    /// Absent if the file is there, but is not text.
    pub source: Option<Arc<Source>>,
    pub document: Result<Document, Box<Finding>>,
    pub imports: Vec<Import>,
    /// Its first credential.
    pub secret: Option<Span>,
}

/// The files do not depend on containerd's version, so one set serves to compare versions.
#[derive(Default)]
pub struct ConfigFiles {
    /// By their paths, the main one first. There are none where containerd runs on its defaults.
    pub files: IndexMap<String, ConfigFile>,
    /// Whether there were more files than the limit.
    pub is_cut_short: bool,
    /// What the command line sets, by the settings' names.
    pub flags: Vec<(Path, Setting)>,
    configs: Mutex<HashMap<Release, Arc<Config>>>,
    /// What the rules that need nothing else have found.
    findings: Mutex<HashMap<(Release, Scope), Findings>>,
}

/// How much of a set of files is judged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Whole,
    /// The kubelet does not use this containerd.
    WithoutCri,
    /// Other files, which were not seen, may add to these.
    Part,
}

impl Target {
    /// Mirrors `resolveImports` in cmd/containerd/server/config/config.go.
    pub fn new(importer: &str, written: &str) -> Self {
        let path = normalize(&FilePath::new(importer).with_file_name(written));
        let path = path.display().to_string();
        Self {
            pattern: written.contains('*').then(|| go_pattern(&path)).flatten(),
            is_relative: !written.starts_with('/'),
            path,
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.is_match(path),
            None => self.path == path,
        }
    }

    /// Gives the deepest folder that holds all that it may match.
    pub fn folder(&self) -> &str {
        let fixed = self.path.split(['*', '?', '[']).next().unwrap_or_default();
        fixed.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// Go's patterns have no braces, and no `**`.
fn go_pattern(text: &str) -> Option<GlobMatcher> {
    let mut pattern = String::new();
    for character in text.chars() {
        match character {
            '*' if pattern.ends_with('*') => {}
            '{' | '}' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    Some(glob.ok()?.compile_matcher())
}

/// Finds a top-level key, whose case containerd does not mind.
pub fn top_level<'a>(document: &'a Document, key: &str) -> Option<&'a Entry> {
    let is_it = |path: &Path| path.len() == 1 && path.name().eq_ignore_ascii_case(key);
    let mut entries = document.entries.iter();
    entries
        .find(|(path, _)| is_it(path))
        .map(|(_, entry)| entry)
}

impl ConfigFile {
    fn read(path: &str, places: &dyn Places) -> Self {
        let source = places.read(path);
        let document = match &source {
            Some(source) => secrets::read(source),
            None => Err(Box::new(refusals::not_text(path))),
        };
        let mut imports = Vec::new();
        if let Some(entry) = document
            .as_ref()
            .ok()
            .and_then(|it| top_level(it, "imports"))
        {
            // Each item is compiled and looked for, so their number has the limit too.
            for written in toml::texts(&entry.value).take(limits::IMPORTED_FILES) {
                let target = Target::new(path, written);
                imports.push(Import {
                    span: entry.value_span.narrow(written),
                    found: places.find(&target),
                    is_all_seen: places.sees_all(&target),
                    target,
                });
            }
        }
        Self {
            secret: document.as_ref().ok().and_then(secrets::first_in),
            source,
            document,
            imports,
        }
    }

    fn is_same_in(&self, path: &str, places: &dyn Places) -> bool {
        let (Some(old), Some(new)) = (&self.source, places.read(path)) else {
            return false;
        };
        let finds_the_same = |import: &Import| {
            places.find(&import.target) == import.found
                && places.sees_all(&import.target) == import.is_all_seen
        };
        (&old.name, &old.text, old.encoding, old.secrecy)
            == (&new.name, &new.text, new.encoding, new.secrecy)
            && self.imports.iter().all(finds_the_same)
    }
}

impl ConfigFiles {
    /// Reads `main` and all that it imports, each file once. Without `main` only the flags count.
    pub fn read(main: Option<&str>, flags: Vec<(Path, Setting)>, places: &dyn Places) -> Arc<Self> {
        if !flags.is_empty() {
            return Arc::new(Self {
                flags,
                ..Self::gather(main, places)
            });
        }
        let recent = RECENT.with_borrow(VecDeque::clone);
        let is_same = |known: &Arc<Self>| {
            let mut files = known.files.iter();
            known.main_path() == main && files.all(|(path, file)| file.is_same_in(path, places))
        };
        if let Some(known) = recent.into_iter().find(is_same) {
            return known;
        }
        let files = Arc::new(Self::gather(main, places));
        RECENT.with_borrow_mut(|recent| {
            recent.push_front(Arc::clone(&files));
            recent.truncate(REMEMBERED);
        });
        files
    }

    fn gather(main: Option<&str>, places: &dyn Places) -> Self {
        let mut gathered = Self::default();
        let mut pending: VecDeque<String> = main.map(str::to_owned).into_iter().collect();
        while let Some(path) = pending.pop_front() {
            if gathered.files.contains_key(&path) {
                continue;
            }
            let file = ConfigFile::read(&path, places);
            let found = file.imports.iter().flat_map(|import| &import.found);
            pending.extend(found.take(limits::IMPORTED_FILES).cloned());
            let has_too_many_items = file.imports.len() == limits::IMPORTED_FILES;
            gathered.files.insert(path, file);
            if has_too_many_items || gathered.files.len() > limits::IMPORTED_FILES {
                gathered.is_cut_short = true;
                break;
            }
        }
        gathered
    }

    pub fn main_path(&self) -> Option<&str> {
        self.files.keys().next().map(String::as_str)
    }

    /// Gives the start of the main file, for a finding about what no line says.
    pub fn start(&self) -> Option<Span> {
        Some(self.files.first()?.1.source.as_ref()?.span(0..0))
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.files.values().flat_map(|file| &file.document)
    }

    /// Gives the `version` that the main file states.
    pub fn stated_version(&self) -> Option<i64> {
        top_level(self.documents().next()?, "version")?
            .value
            .as_integer()
    }

    /// Works out the configuration that a version of containerd ends up with.
    pub fn config(&self, version: Version) -> Arc<Config> {
        let catalog = Catalog::of(version);
        let mut configs = lock(&self.configs);
        let config = configs.entry(catalog.release);
        Arc::clone(config.or_insert_with(|| Arc::new(load::load(self, catalog))))
    }

    /// Gives what `judge` finds for a release, and calls it only the first time.
    pub(super) fn judged(
        &self,
        release: Release,
        scope: Scope,
        judge: impl FnOnce() -> Vec<Finding>,
    ) -> Findings {
        let mut findings = lock(&self.findings);
        Arc::clone(
            findings
                .entry((release, scope))
                .or_insert_with(|| judge().into()),
        )
    }
}

/// What these locks guard is only ever added to, so it is sound even after a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
