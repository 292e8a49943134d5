//! Rendered files as `HOST/<path on the node>`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;

use super::folder::{Folder, Outcome, Staged, foreign, refuse_file, special};
use super::ledger::{self, Entry};
use crate::base::ambient::{Progress, Work};
use crate::tree::bundle::Bundle;
use crate::tree::file::{File, HEADER};
use crate::tree::special::Form;

pub const LEDGER: &str = ".nodepack.json";

pub struct RenderedHost {
    pub name: Arc<str>,
    pub version: String,
    pub bundle: Bundle,
}

/// `is_in_scope` says whether this run answers for a host's earlier output.
pub fn write(
    folder: Folder,
    hosts: &[RenderedHost],
    is_in_scope: impl Fn(&str) -> bool,
    progress: &dyn Progress,
) -> anyhow::Result<Outcome> {
    progress.begin("Writing", Work::Steps(hosts.len()));
    let stage_host = |host: &RenderedHost| {
        progress.advance(1);
        let entry_for = |path: &str| Entry {
            file: format!("{}{path}", host.name),
            host: Some(host.name.to_string()),
            version: host.version.clone(),
            ..Entry::default()
        };
        let mut staged = Vec::new();
        for (path, file) in &host.bundle.files {
            let entry = Entry {
                is_secret: file.is_secret_beyond_its_mode(),
                ..entry_for(path)
            };
            staged.push(folder.stage(entry, file.mode, |out| {
                Ok(out.write_all(&file.content.read_all()?)?)
            })?);
        }
        for (path, special) in &host.bundle.specials {
            staged.push(folder.stage_special(entry_for(path), &special.form)?);
        }
        Ok(staged)
    };
    let staged: Vec<Staged> = hosts
        .par_iter()
        .map(stage_host)
        .collect::<anyhow::Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    progress.end();
    let is_generated = |path: &PathBuf| {
        path.is_file() && fs::read(path).is_ok_and(|bytes| bytes.starts_with(HEADER.as_bytes()))
    };
    if let Some(path) = folder
        .foreign_files(&staged)
        .iter()
        .find(|path| !is_generated(path))
    {
        return Err(foreign(path));
    }
    folder.commit(
        &staged,
        |entry| !is_in_scope(entry.host.as_deref().unwrap_or_default()),
        |_, _| Ok(None),
    )
}

/// What the last `write` left in the folder.
pub fn previous(path: &Path) -> anyhow::Result<Vec<Entry>> {
    refuse_file(path)?;
    Ok(if path.is_dir() {
        ledger::read(&path.join(LEDGER))?.unwrap_or_default().files
    } else {
        Vec::new()
    })
}

/// What `write` would change, one line each. Of modes only the executable bit counts, since git keeps no more.
pub fn outdated(
    path: &Path,
    previous: &[Entry],
    hosts: &[RenderedHost],
    is_in_scope: impl Fn(&str) -> bool,
) -> anyhow::Result<Vec<String>> {
    let mut fresh = HashSet::new();
    let mut lines = Vec::new();
    for (name, file) in hosts.iter().flat_map(|host| {
        host.bundle
            .files
            .iter()
            .map(|(on_node, file)| (format!("{}{on_node}", host.name), file))
    }) {
        let place = path.join(&name);
        let state = fault_of(&place, file);
        let state = state.with_context(|| format!("cannot read {}", place.display()))?;
        lines.extend(state.map(|state| format!("{}: {state}", place.display())));
        fresh.insert(name);
    }
    for host in hosts {
        for (on_node, wanted) in &host.bundle.specials {
            let name = format!("{}{on_node}", host.name);
            let place = path.join(&name);
            let state = match (place.symlink_metadata(), &wanted.form) {
                // git keeps no empty folder.
                (Err(_), Form::Folder { .. }) => None,
                (Err(_), Form::Link { .. }) => Some("missing"),
                (Ok(_), form) => (!special::is_at(&place, form)).then_some("differs"),
            };
            lines.extend(state.map(|state| format!("{}: {state}", place.display())));
            fresh.insert(name);
        }
    }
    let obsolete = previous.iter().filter(|entry| {
        !fresh.contains(&entry.file) && is_in_scope(entry.host.as_deref().unwrap_or_default())
    });
    lines.extend(
        obsolete
            .map(|entry| path.join(&entry.file))
            .filter(|place| place.symlink_metadata().is_ok())
            .map(|place| format!("{}: no longer rendered", place.display())),
    );
    Ok(lines)
}

/// Says how what is at `place` falls short of a rendered file, if it does.
fn fault_of(place: &Path, file: &File) -> io::Result<Option<&'static str>> {
    let found = match place.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
        Err(_) => return Ok(Some("missing")),
        Ok(found) => found,
    };
    if !found.is_file()
        || found.len() != file.content.size()
        || fs::read(place)? != *file.content.read_all()?
    {
        return Ok(Some("differs"));
    }
    let has_other_mode = (found.permissions().mode() ^ file.mode) & 0o100 != 0;
    Ok(has_other_mode.then_some("has another mode"))
}

/// Files in the hosts' trees that are not rendered, and that `write` leaves because it did not write them.
pub fn strays(path: &Path, previous: &[Entry], hosts: &[RenderedHost]) -> Vec<PathBuf> {
    let written: HashSet<PathBuf> = previous
        .iter()
        .map(|entry| path.join(&entry.file))
        .collect();
    let of_host = |host: &RenderedHost| {
        let root = path.join(&*host.name);
        let is_rendered = |file: &Path| {
            file.strip_prefix(&root).is_ok_and(|inside| {
                let on_node = format!("/{}", inside.display());
                host.bundle.files.contains_key(&on_node)
                    || host.bundle.specials.contains_key(&on_node)
            })
        };
        let files = walkdir::WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let files = files
            .filter(|entry| !entry.file_type().is_dir())
            .map(walkdir::DirEntry::into_path);
        files
            .filter(|file| !is_rendered(file) && !written.contains(file))
            .collect::<Vec<_>>()
    };
    hosts.iter().flat_map(of_host).collect()
}
