//! A registry's `hosts.toml`, which containerd reads anew for each pull.

use std::sync::Arc;

use super::secrets;
use crate::base::recent::Recent;
use crate::base::source::{Source, Span};
use crate::diagnostic::Finding;
use crate::syntax::toml::{Document, Entry, Path};

pub const FILE_NAME: &str = "hosts.toml";
/// The table that holds the mirrors.
pub const MIRRORS: &str = "host";

#[derive(Clone)]
pub struct HostsFile {
    /// Its path on the node, if that is known.
    pub path: Option<String>,
    pub source: Arc<Source>,
    pub document: Result<Arc<Document>, Box<Finding>>,
    /// Its first credential.
    pub secret: Option<Span>,
}

/// One place that images are asked for.
pub struct Endpoint<'a> {
    /// As it is written. It is empty for a `server` that is not set, which stands for the registry itself.
    pub url: &'a str,
    /// The entry that has the URL.
    pub entry: Option<&'a Entry>,
    /// The table that has its keys. That of `server` is the top level.
    pub table: Path,
    document: &'a Document,
}

impl HostsFile {
    pub fn read(source: Arc<Source>, path: Option<String>) -> Self {
        thread_local! {
            // Most hosts have the same registries.
            static PARSED: Recent<Arc<Source>, HostsFile> = const { Recent::new() };
        }
        let parse = || {
            let document = secrets::read(&source);
            Self {
                secret: document.as_ref().ok().and_then(secrets::first_in),
                document: document.map(Arc::new),
                path: None,
                source: Arc::clone(&source),
            }
        };
        let parsed = PARSED.with(|recent| recent.get_or(&source, source.text.len(), parse));
        Self { path, ..parsed }
    }

    /// Gives the name of its folder, which is the registry's, such as `docker.io` or `_default`.
    pub fn registry(&self) -> Option<&str> {
        self.path.as_ref()?.rsplit('/').nth(1)
    }

    /// Lists the mirrors in the order of the file, and then the server. They are tried in that order.
    pub fn endpoints(&self) -> Vec<Endpoint<'_>> {
        let Ok(document) = &self.document else {
            return Vec::new();
        };
        let mut endpoints = Vec::new();
        for (path, entry) in &document.entries {
            if path.len() == 2 && path.key(0) == MIRRORS && entry.value.is_table() {
                endpoints.push(Endpoint {
                    url: path.name(),
                    entry: Some(entry),
                    table: path.clone(),
                    document,
                });
            }
        }
        endpoints.sort_by_key(|mirror| mirror.entry.map(|entry| entry.span.range().start));
        let server = document.entries.get(&Path::of(&["server"]));
        endpoints.push(Endpoint {
            url: server
                .and_then(|entry| entry.value.as_str())
                .unwrap_or_default(),
            entry: server,
            table: Path::default(),
            document,
        });
        endpoints
    }
}

impl<'a> Endpoint<'a> {
    pub fn is_mirror(&self) -> bool {
        !self.table.is_empty()
    }

    /// Gives one of its keys, such as `ca` or `skip_verify`.
    pub fn get(&self, key: &str) -> Option<&'a Entry> {
        self.document.entries.get(&self.table.join(&[key]))
    }
}
