//! The files of a live node, fetched as they are asked for.
//!
//! Whatever has not been fetched looks absent, and is noted. So a reader runs, all that it missed is
//! fetched in one round trip, and it runs again. No list of paths is kept beside the readers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{bail, ensure};

use super::answers::{self, Found};
use super::ssh::{self, Destination, Ssh};
use crate::base::limits;
use crate::tree::content::{Content, LARGEST_KEPT};
use crate::tree::workspace::{Walk, Workspace, too_large};

const SCRIPT: &str = include_str!("../../node/ssh/read.sh");

/// Far more than a unit, its environment, a config, a kubeconfig and its certificates take.
const MOST_ROUND_TRIPS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    File(String),
    /// Of a file whose bytes are to stay on the node.
    Digest(String),
    Folder(String),
    /// What the program at this path prints for `--version`.
    Version(String),
    /// What `kubelet-node status --json` prints.
    Status,
    /// What a rollout needs to know of the machine, as lines of a name and a value.
    Machine,
}

impl Question {
    /// Gives the argument that the script takes for it.
    fn spelling(&self) -> String {
        match self {
            Self::File(path) => format!("file:{path}"),
            Self::Digest(path) => format!("digest:{path}"),
            Self::Folder(path) => format!("folder:{path}"),
            Self::Version(path) => format!("version:{path}"),
            Self::Status => "status".into(),
            Self::Machine => "machine".into(),
        }
    }
}

#[derive(Default)]
struct Knowledge {
    open: BTreeSet<Question>,
    answered: BTreeSet<Question>,
    files: BTreeMap<String, Found>,
    listed: BTreeSet<String>,
    reports: BTreeMap<String, String>,
    received_bytes: usize,
}

impl Knowledge {
    fn ask(&mut self, question: Question) {
        // The script keeps its lists in lines.
        if !self.answered.contains(&question) && !question.spelling().contains(['\n', '\0']) {
            self.open.insert(question);
        }
    }
}

pub struct RemoteFiles {
    ssh: Ssh,
    destination: Destination,
    /// Stands for the node's root folder, and so starts the name of each of its files.
    pub folder: PathBuf,
    knowledge: Mutex<Knowledge>,
}

impl RemoteFiles {
    pub fn new(ssh: &Ssh, destination: &Destination) -> Self {
        Self {
            ssh: ssh.clone(),
            destination: destination.clone(),
            folder: format!("{}{destination}", ssh::PREFIX).into(),
            knowledge: Mutex::default(),
        }
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.knowledge
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a question for the next round trip, unless it has been answered.
    pub fn ask(&self, question: Question) {
        self.knowledge().ask(question);
    }

    /// Gives what a command printed, once that has been fetched. A missing program prints nothing.
    pub fn report(&self, question: Question) -> Option<String> {
        let mut knowledge = self.knowledge();
        let report = knowledge.reports.get(&question.spelling()).cloned();
        knowledge.ask(question);
        report
    }

    /// Runs `read` until all that it asks for is there, and gives its last result.
    pub fn follow<T>(&self, mut read: impl FnMut() -> T) -> anyhow::Result<T> {
        for _ in 0..MOST_ROUND_TRIPS {
            let result = read();
            let questions = mem::take(&mut self.knowledge().open);
            if questions.is_empty() {
                return Ok(result);
            }
            self.fetch(questions)?;
        }
        bail!("its files name further files without end");
    }

    fn fetch(&self, questions: BTreeSet<Question>) -> anyhow::Result<()> {
        let mut arguments = vec![LARGEST_KEPT.to_string()];
        for question in &questions {
            let is_covered = matches!(question, Question::Digest(path)
                if questions.contains(&Question::File(path.clone())));
            if !is_covered {
                arguments.push(question.spelling());
            }
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let output = self.ssh.run(&self.destination, SCRIPT, &arguments)?;
        let answers = answers::parse(&output)?;

        let mut knowledge = self.knowledge();
        knowledge.received_bytes += output.len();
        ensure!(
            knowledge.received_bytes <= limits::ANSWER_BYTES,
            too_large(limits::ANSWER_BYTES)
        );
        for (path, found) in answers.files {
            // What was not asked for as a digest came in full, if only because it lay in a listed folder.
            let file = Question::File(path.clone());
            if !questions.contains(&Question::Digest(path.clone())) || questions.contains(&file) {
                knowledge.answered.insert(file);
            } else if knowledge.answered.contains(&file) {
                continue;
            }
            knowledge.files.insert(path, found);
        }
        knowledge.listed.extend(answers.listed);
        knowledge.reports.extend(answers.reports);
        knowledge.answered.extend(questions);
        Ok(())
    }

    /// Gives the path on the node of one of its files' names.
    pub fn on_node(&self, path: &Path) -> Option<String> {
        Some(format!(
            "/{}",
            path.strip_prefix(&self.folder).ok()?.to_str()?
        ))
    }

    /// Finds a file, and asks for it unless its digest is known already.
    fn found(&self, path: &Path) -> Option<Found> {
        let path = self.on_node(path)?;
        let mut knowledge = self.knowledge();
        let found = knowledge.files.get(&path).cloned();
        if found.is_none() {
            knowledge.ask(Question::File(path));
        }
        found
    }
}

/// The node has followed every link, and of its root folder only the fetched files are known.
impl Workspace for RemoteFiles {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        if let Some(path) = self.on_node(path) {
            self.ask(Question::File(path));
        }
        let found = self.found(path).ok_or(ErrorKind::NotFound)?;
        match (found.content.in_memory(), found.without_keys) {
            _ if found.content.size() > LARGEST_KEPT.min(limit as u64) => {
                Err(too_large(limit.min(LARGEST_KEPT as usize)))
            }
            (Some(bytes), _) => Ok(bytes.to_vec()),
            (None, Some(text)) => Ok(text),
            (None, None) => Err(io::Error::other("it is not text")),
        }
    }

    fn is_folder(&self, path: &Path) -> bool {
        path == self.folder || self.walk(path).next().is_some()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.walk(folder).collect()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn is_on_disk(&self) -> bool {
        false
    }

    fn is_file(&self, path: &Path) -> bool {
        self.found(path).is_some()
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut children = BTreeSet::new();
        for path in self.list(folder)? {
            let name = path
                .strip_prefix(folder)
                .ok()
                .and_then(|rest| rest.iter().next());
            children.extend(name.map(|name| folder.join(name)));
        }
        Ok(Vec::from_iter(children))
    }

    fn walk(&self, folder: &Path) -> Walk<'_> {
        let mut knowledge = self.knowledge();
        let local = |path: &String| self.folder.join(path.trim_start_matches('/'));
        let mut paths: Vec<PathBuf> = match self.on_node(folder) {
            None => Vec::new(),
            Some(root) if root == "/" => knowledge.files.keys().map(local).collect(),
            Some(folder) => {
                let start = format!("{folder}/");
                knowledge.ask(Question::Folder(folder));
                let from_there = knowledge.listed.range(start.clone()..);
                let below = from_there.take_while(|path| path.starts_with(&start));
                below.map(local).collect()
            }
        };
        paths.sort();
        Box::new(paths.into_iter().map(Ok))
    }

    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn mode(&self, path: &Path) -> Option<u32> {
        Some(self.found(path)?.mode)
    }

    fn content(&self, path: &Path) -> io::Result<Arc<Content>> {
        Ok(self.found(path).ok_or(ErrorKind::NotFound)?.content)
    }
}
