//! From paths to hosts: finding profiles and following `extends`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Context;

use super::shape::{self, BAD_VALUE, local_path};
use super::{Chain, HostEntry, host_names, keys};
use crate::diagnostic::{Finding, quoted, rules};
use crate::limits;
use crate::source::{Source, Span};
use crate::suggest;
use crate::workspace::{self, Workspace};
use crate::yaml::read::{self, INPUT_LIMIT, YAML_SYNTAX};
use crate::yaml::{self, Node, Value, lookalike};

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
        "remove one of the two, or narrow the range";
    NO_HOSTS = "no-hosts", Blocking,
        "A path that yields no host, or a `--host` that matches none, is more likely a slip than a wish to do nothing.",
        "give a profile with a top-level `hosts`, or a folder that holds one";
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

/// Fails only if a path that was given cannot be read.
pub fn load(workspace: &dyn Workspace, paths: &[PathBuf]) -> anyhow::Result<Profiles> {
    let mut loader = Loader {
        workspace,
        files: HashMap::new(),
        used: HashSet::new(),
        seen: HashMap::new(),
        profiles: Profiles { hosts: Vec::new(), findings: Vec::new(), complete: true },
    };
    let mut roots = HashSet::new();
    let mut others = Vec::new();
    let mut hostless = Vec::new();
    for path in paths {
        let is_folder = workspace.is_folder(path);
        let candidates = if is_folder { workspace.list(path) } else { Ok(vec![path.clone()]) };
        let candidates = candidates.with_context(|| format!("cannot read {}", path.display()))?;
        let mut has_profile = false;
        for candidate in candidates.into_iter().filter(|file| !is_folder || has_yaml_name(file)) {
            let file = loader.open(&candidate);
            if let Some(error) = file.io_error.as_ref().filter(|(kind, _)| *kind != std::io::ErrorKind::FileTooLarge) {
                anyhow::bail!("cannot read {}: {}", candidate.display(), error.1);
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
        hostless.extend((!has_profile).then_some(path));
    }
    loader.report_unused(&others);
    for path in
        hostless.into_iter().filter(|path| !loader.used.iter().any(|file| file.starts_with(workspace.identity(path))))
    {
        loader.profiles.findings.push(NO_HOSTS.finding(format!("{} defines no hosts", path.display())));
    }
    Ok(loader.profiles)
}

pub fn has_yaml_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

struct ProfileFile {
    identity: PathBuf,
    name: String,
    /// Absent if the file has a fault that leaves its meaning in doubt.
    root: Option<Node>,
    /// Its top-level keys, guessed from the text if it is not valid YAML.
    keys: Vec<String>,
    has_hosts: bool,
    /// Reported only once the file proves to be a profile.
    findings: Vec<Finding>,
    io_error: Option<(std::io::ErrorKind, String)>,
}

struct Loader<'a> {
    workspace: &'a dyn Workspace,
    files: HashMap<PathBuf, Rc<ProfileFile>>,
    used: HashSet<PathBuf>,
    seen: HashMap<Arc<str>, Span>,
    profiles: Profiles,
}

impl Loader<'_> {
    fn open(&mut self, path: &Path) -> Rc<ProfileFile> {
        let identity = self.workspace.identity(path);
        // `..` after a linked folder leads elsewhere than its spelling suggests.
        let tidy =
            Some(workspace::normalize(path)).filter(|tidy| tidy == path || self.workspace.identity(tidy) == identity);
        let workspace = self.workspace;
        Rc::clone(
            self.files
                .entry(identity.clone())
                .or_insert_with(|| Rc::new(ProfileFile::read(workspace, tidy.as_deref().unwrap_or(path), identity))),
        )
    }

    fn fail(&mut self, finding: Finding) {
        self.profiles.complete = false;
        self.profiles.findings.push(finding);
    }

    fn add_profile(&mut self, file: &Rc<ProfileFile>) {
        let mut order = Vec::new();
        let is_sound = self.follow(file, &mut Vec::new(), &mut order);
        let Some(hosts) = file.root.as_ref().and_then(|root| root.entry("hosts")).filter(|_| is_sound) else { return };
        if hosts.value.entries().is_empty() {
            let finding = match hosts.value.value {
                Value::Null | Value::Map(_) => {
                    NO_HOSTS.at(&hosts.key_span, format!("`hosts` in {} is empty", file.name))
                }
                _ => BAD_VALUE.at(
                    &hosts.key_span,
                    format!("hosts is {}, but must be a map from names to settings", hosts.value.describe()),
                ),
            };
            return self.fail(finding.with_help("write each host as an indented key, as in `worker-1:`".to_owned()));
        }
        let layers: Vec<Node> = order.iter().filter_map(|file| file.root.as_ref()).map(without_structure).collect();
        let merged = layers.iter().skip(1).fold(layers[0].clone(), |below, layer| yaml::merge(&below, layer));
        let weight = merged.weight();
        let chain = Arc::new(Chain { layers, merged });
        for entry in hosts.value.entries() {
            if weight + entry.value.weight() > limits::HOST_WEIGHT {
                return self.fail(INPUT_LIMIT.at(
                    &entry.key_span,
                    format!("the settings of one host are past the limit of {} values", limits::HOST_WEIGHT),
                ));
            }
            if !self.add_hosts(entry, &chain) {
                return;
            }
        }
    }

    /// False once there are too many hosts to go on.
    fn add_hosts(&mut self, entry: &yaml::Entry, chain: &Arc<Chain>) -> bool {
        let span = &entry.key_span;
        if !entry.value.is_map() && !entry.value.is_null() {
            self.fail(BAD_VALUE.at(
                &entry.value.span,
                format!(
                    "the host {} is {}, but must be a map of settings, or empty",
                    quoted(&entry.key),
                    entry.value.describe()
                ),
            ));
            return true;
        }
        // `labels:` one level too far left would otherwise be a host.
        if entry.value.is_map()
            && keys::is_top_level(&entry.key)
            && !entry.value.entries().iter().any(|inner| keys::is_top_level(&inner.key))
            && !entry.value.entries().is_empty()
        {
            self.fail(
                BAD_HOST_NAME
                    .at(span, format!("{} stands where a host's name belongs", quoted(&entry.key)))
                    .with_help("indent it under a host, or move it to the top level".to_owned()),
            );
            return true;
        }
        let names = host_names::expand(&entry.key).unwrap_or_else(|message| {
            self.fail(BAD_HOST_NAME.at(span, message));
            Vec::new()
        });
        if self.profiles.hosts.len() + names.len() > limits::HOSTS {
            self.fail(INPUT_LIMIT.at(span, format!("more than the limit of {} hosts", limits::HOSTS)));
            self.profiles.hosts.clear();
            return false;
        }
        let mut reported = false;
        for name in names.into_iter().map(Arc::<str>::from) {
            match self.seen.get(&name) {
                Some(first) if !std::mem::replace(&mut reported, true) => {
                    let finding = DUPLICATE_HOST
                        .at(span, format!("the host `{name}` is defined twice: at {first} and at {span}"));
                    self.profiles.findings.push(finding.also(Some(first), "first defined here"));
                }
                Some(_) => {}
                None => {
                    self.seen.insert(Arc::clone(&name), span.clone());
                    self.profiles.hosts.push(HostEntry {
                        name,
                        span: span.clone(),
                        chain: Arc::clone(chain),
                        own: entry.value.clone(),
                    });
                }
            }
        }
        true
    }

    /// Appends what `file` extends and then `file`. A file that two others extend counts once, at its first place.
    fn follow(
        &mut self,
        file: &Rc<ProfileFile>,
        trail: &mut Vec<Rc<ProfileFile>>,
        order: &mut Vec<Rc<ProfileFile>>,
    ) -> bool {
        if self.used.insert(file.identity.clone()) {
            self.profiles.findings.extend(file.findings.iter().cloned());
        }
        let Some(root) = &file.root else {
            self.profiles.complete = false;
            return false;
        };
        trail.push(Rc::clone(file));
        let mut is_sound = true;
        for target in root.get("extends").map(Node::items).unwrap_or_default() {
            match self.extended(target, trail) {
                Ok(parent) if order.iter().any(|done| Rc::ptr_eq(done, &parent)) => {}
                Ok(parent) => is_sound &= self.follow(&parent, trail, order),
                Err(finding) => {
                    self.fail(*finding);
                    is_sound = false;
                }
            }
        }
        order.extend(trail.pop());
        is_sound
    }

    fn extended(&mut self, target: &Node, trail: &[Rc<ProfileFile>]) -> Result<Rc<ProfileFile>, Box<Finding>> {
        let span = &target.span;
        let path = local_path(target).ok_or_else(|| {
            BAD_VALUE.at(span, format!("extends holds {}, but must be a path or a list of paths", target.describe()))
        })?;
        let parent = self.open(&path.value);
        if let Some((_, cause)) = &parent.io_error {
            return Err(Box::new(
                UNREADABLE_FILE.at(span, format!("extends names {}, which cannot be read: {cause}", parent.name)),
            ));
        }
        if let Some(start) = trail.iter().position(|above| Rc::ptr_eq(above, &parent)) {
            let names: Vec<&str> = trail[start..].iter().chain([&parent]).map(|file| file.name.as_str()).collect();
            return Err(Box::new(EXTENDS_CYCLE.at(span, format!("extends forms a cycle: {}", names.join(" -> ")))));
        }
        if trail.len() >= limits::EXTENDS_DEPTH {
            return Err(Box::new(
                INPUT_LIMIT.at(span, format!("extends goes deeper than the limit of {} files", limits::EXTENDS_DEPTH)),
            ));
        }
        Ok(parent)
    }

    fn report_unused(&mut self, others: &[Rc<ProfileFile>]) {
        let mut named = HashSet::new();
        for root in
            self.files.values().filter(|file| self.used.contains(&file.identity)).filter_map(|file| file.root.as_ref())
        {
            let hosts = root.get("hosts").map(Node::entries).unwrap_or_default().iter().map(|host| &host.value);
            let files = hosts.chain([root]).filter_map(|settings| settings.get("files")).flat_map(Node::entries);
            let paths = files.filter_map(|file| local_path(file.value.get("file").or(file.value.get("template"))?));
            named.extend(paths.map(|path| self.workspace.identity(&path.value)));
        }
        for file in others.iter().filter(|file| !self.used.contains(&file.identity) && !named.contains(&file.identity))
        {
            let too_large = file.io_error.is_some();
            if !file.looks_like_profile() && !too_large {
                continue;
            }
            // A profile that could not be read may be what extends this one.
            match &file.root {
                None => self.profiles.findings.extend(file.findings.iter().cloned()),
                Some(root) if self.profiles.complete => {
                    let misspelt =
                        root.entries().iter().find(|entry| suggest::closest(&entry.key, ["hosts"]).is_some());
                    let finding = UNUSED_PROFILE.finding(format!(
                        "{} looks like a profile, but has no `hosts` and nothing extends it",
                        file.name
                    ));
                    let help = misspelt.and_then(|entry| suggest::did_you_mean(&entry.key, ["hosts"]));
                    self.profiles.findings.push(
                        finding
                            .at(misspelt.map(|entry| &entry.key_span))
                            .at(Some(&root.entries()[0].key_span))
                            .with_help(help),
                    );
                }
                Some(_) => {}
            }
        }
    }
}

impl ProfileFile {
    fn read(workspace: &dyn Workspace, path: &Path, identity: PathBuf) -> Self {
        let name = path.display().to_string();
        let mut file = Self {
            identity,
            name,
            root: None,
            keys: Vec::new(),
            has_hosts: false,
            findings: Vec::new(),
            io_error: None,
        };
        let unreadable = |cause: &str| UNREADABLE_FILE.finding(format!("{} cannot be read: {cause}", path.display()));
        match workspace.read(path, limits::TEXT_BYTES) {
            Ok(bytes) => {
                match Source::decode(path, &bytes) {
                    Ok(source) => file.parse(&source),
                    Err(cause) => file.findings.push(unreadable(&cause)),
                }
                file.keys = match &file.root {
                    Some(root) => root.entries().iter().map(|entry| entry.key.to_string()).collect(),
                    None => guess_keys(&bytes),
                };
            }
            Err(error) => {
                file.findings.push(unreadable(&error.to_string()));
                file.io_error = Some((error.kind(), error.to_string()));
            }
        }
        file.has_hosts = file.keys.iter().any(|key| key == "hosts");
        file
    }

    fn parse(&mut self, source: &Arc<Source>) {
        let stream = read::stream(source);
        let mut documents = stream.documents.into_iter().filter(|document| !document.root.is_null());
        let first = documents.next();
        let root = first.as_ref().map_or_else(
            || Node { value: Value::Map(Arc::default()), span: source.span(0..0) },
            |document| document.root.clone(),
        );
        shape::conceal_secrets(&root);
        self.findings.extend(stream.fault);
        self.findings.extend(documents.next().map(|second| {
            YAML_SYNTAX
                .at(&second.root.span, "a profile is one YAML document, and a second starts here")
                .with_help("give it a file of its own".to_owned())
        }));
        if !source.text.is_ascii() {
            find_lookalikes(&root, &mut self.findings);
        }
        if !root.is_map() && self.findings.is_empty() {
            self.findings
                .push(BAD_VALUE.at(&root.span, format!("a profile is a map of settings, but {} is not", self.name)));
        }
        self.root = self.findings.is_empty().then_some(root);
        for duplicate in first.iter().flat_map(|document| &document.duplicates) {
            self.findings.push(match &duplicate.path[..] {
                [hosts, name] if &**hosts == "hosts" => DUPLICATE_HOST
                    .at(&duplicate.kept, format!("the host {} is defined twice", quoted(name)))
                    .also(Some(&duplicate.lost), "first defined here"),
                _ => duplicate.finding().with_severity(crate::diagnostic::Severity::Error),
            });
        }
    }

    fn looks_like_profile(&self) -> bool {
        let known = self
            .keys
            .iter()
            .filter(|key| suggest::closest(key, keys::PROFILE.iter().map(|key| key.name)).is_some())
            .count();
        known * 2 > self.keys.len() && !self.keys.iter().any(|key| key == "apiVersion")
    }
}

/// Keys at the margin of text that is not valid YAML, or of an object in JSON.
fn guess_keys(bytes: &[u8]) -> Vec<String> {
    let text: String =
        bytes.iter().filter(|byte| byte.is_ascii() && **byte != 0).map(|byte| char::from(*byte)).collect();
    if text.trim_start().starts_with('{') {
        return ["hosts", "apiVersion"]
            .into_iter()
            .filter(|key| text.contains(&format!("\"{key}\"")))
            .map(str::to_owned)
            .collect();
    }
    let at_margin = text.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '"'));
    at_margin.filter_map(|line| Some(line.split_once(':')?.0.trim_matches(['"', ' ']).to_owned())).collect()
}

fn find_lookalikes(node: &Node, findings: &mut Vec<Finding>) {
    let mut check = |text: &str, span: &Span| {
        if let Some(name) = lookalike::find_in_plain(text).filter(|_| !span.text().starts_with(['"', '\''])) {
            findings.push(LOOKALIKE.at(span, format!("line {} holds {name}", span.line())));
        }
    };
    node.entries().iter().for_each(|entry| check(&entry.key, &entry.key_span));
    match &node.value {
        Value::Scalar { text, plain: true } => check(text, &node.span),
        Value::List(items) => items.iter().for_each(|item| find_lookalikes(item, findings)),
        _ => node.entries().iter().for_each(|entry| find_lookalikes(&entry.value, findings)),
    }
}

fn without_structure(root: &Node) -> Node {
    let settings = root.entries().iter().filter(|entry| !matches!(&*entry.key, "extends" | "hosts"));
    Node { value: Value::Map(settings.cloned().collect()), span: root.span.clone() }
}
