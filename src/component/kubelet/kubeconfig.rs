//! A kubeconfig: its fields, and the parts that its current context selects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::secrets;
use crate::base::recent::Recent;

use crate::base::source::Source;
use crate::diagnostic::Finding;
use crate::syntax::go::shape::Shape::{self, Any, Bool, Bytes, List, Map, Struct, Text};
use crate::syntax::yaml;
use crate::syntax::yaml::Tree;

/// Mirrors client-go/tools/clientcmd/api/v1/types.go.
pub const SHAPE: Shape = Struct(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("current-context", Text),
    (
        "clusters",
        List(&Struct(&[("name", Text), ("cluster", CLUSTER)])),
    ),
    (
        "contexts",
        List(&Struct(&[("name", Text), ("context", CONTEXT)])),
    ),
    ("users", List(&Struct(&[("name", Text), ("user", USER)]))),
    ("preferences", Map(&Any)),
    ("extensions", List(&Any)),
]);

const CLUSTER: Shape = Struct(&[
    ("server", Text),
    ("tls-server-name", Text),
    ("insecure-skip-tls-verify", Bool),
    ("certificate-authority", Text),
    ("certificate-authority-data", Bytes),
    ("proxy-url", Text),
    ("disable-compression", Bool),
    ("extensions", List(&Any)),
]);

const CONTEXT: Shape = Struct(&[
    ("cluster", Text),
    ("user", Text),
    ("namespace", Text),
    ("extensions", List(&Any)),
]);

const USER: Shape = Struct(&[
    ("client-certificate", Text),
    ("client-certificate-data", Bytes),
    ("client-key", Text),
    ("client-key-data", Bytes),
    ("token", Text),
    ("tokenFile", Text),
    ("username", Text),
    ("password", Text),
    ("as", Text),
    ("as-uid", Text),
    ("as-groups", List(&Text)),
    ("as-user-extra", Map(&List(&Text))),
    (
        "auth-provider",
        Struct(&[("name", Text), ("config", Map(&Text))]),
    ),
    ("exec", EXEC),
    ("extensions", List(&Any)),
]);

const EXEC: Shape = Struct(&[
    ("apiVersion", Text),
    ("command", Text),
    ("args", List(&Text)),
    ("env", List(&Struct(&[("name", Text), ("value", Text)]))),
    ("installHint", Text),
    ("provideClusterInfo", Bool),
    ("interactiveMode", Text),
]);

/// The keys that name a PEM file, under the part that has them.
const FILE_KEYS: [(&str, &str); 3] = [
    ("cluster", "certificate-authority"),
    ("user", "client-certificate"),
    ("user", "client-key"),
];

/// The flag that names a kubeconfig.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// `--kubeconfig`: the node's own identity.
    Client,
    /// `--bootstrap-kubeconfig`: used once, to ask for that identity.
    Bootstrap,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Client, Self::Bootstrap];

    pub fn flag(self) -> &'static str {
        match self {
            Self::Client => "--kubeconfig",
            Self::Bootstrap => "--bootstrap-kubeconfig",
        }
    }
}

#[derive(Clone)]
pub struct Kubeconfig {
    pub root: Tree,
    /// Absent for a file that was given, and that no flag names.
    pub role: Option<Role>,
    /// The certificates and keys that it names and that could be read, by their keys.
    pub files: BTreeMap<&'static str, Arc<Source>>,
}

impl Kubeconfig {
    /// Parses a file, or takes it from the hosts before, since a fleet has few different ones.
    pub fn read(source: &Arc<Source>) -> Result<Self, Box<Finding>> {
        thread_local! {
            static PARSED: Recent<Arc<Source>, Kubeconfig> = const { Recent::new() };
        }
        let parse = || yaml::read::first(source).map(Self::new);
        PARSED.with(|recent| recent.get_or_try(source, source.text.len(), parse))
    }

    /// Also marks its credentials in the file's text, so that no snippet shows them.
    pub fn new(root: Tree) -> Self {
        let is_harmless = |key: &str, value: &str| match key {
            "client-certificate" | "client-key" | "tokenFile" => value.starts_with(['/', '~', '.']),
            _ => ["name", "apiVersion", "command", "interactiveMode"].contains(&key),
        };
        secrets::conceal_below(&root, &["users"], is_harmless);
        Self {
            root,
            role: None,
            files: BTreeMap::new(),
        }
    }

    /// Reads the certificates and keys that it names. Relative paths start at its own, `path`.
    pub fn read_files(&mut self, path: &str, read: impl Fn(&str) -> Option<Arc<Source>>) {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        for (part, key) in FILE_KEYS {
            let file = match self.current(part).and_then(|part| part.text_at(key)) {
                None | Some("") => None,
                Some(named) if named.starts_with('/') => read(named),
                Some(named) => read(&format!("{folder}/{named}")),
            };
            self.files.extend(file.map(|file| (key, file)));
        }
    }

    /// Finds the body of the entry called `name` in `clusters`, `users` or `contexts`.
    pub fn named(&self, kind: &str, name: &str) -> Option<&Tree> {
        let entries = self.root.get(&[kind, "s"].concat())?.items();
        let entry = entries
            .iter()
            .rfind(|entry| entry.text_at("name").unwrap_or_default() == name)?;
        // An entry without a body still exists, and has none of the body's keys.
        match entry.entry(kind) {
            Some(body) => Some(&body.value),
            None => Some(entry.get("name").unwrap_or(entry)),
        }
    }

    /// Finds the current context.
    pub fn context(&self) -> Option<&Tree> {
        self.named(
            "context",
            self.root.text_at("current-context").unwrap_or_default(),
        )
    }

    /// Finds the current context's `cluster` or `user`.
    pub fn current(&self, kind: &str) -> Option<&Tree> {
        self.named(kind, self.context()?.text_at(kind).unwrap_or_default())
    }
}
