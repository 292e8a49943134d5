//! A folder or a symbolic link in an output folder.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::Context;

use super::{Folder, Staged, cannot_write, foreign};
use crate::output::ledger::Entry;
use crate::tree::special::Form;

/// Says what is at a path, if it is a folder or a link.
pub fn form_at(path: &Path) -> Option<Form> {
    let found = path.symlink_metadata().ok()?;
    if found.is_dir() {
        let mode = found.permissions().mode() & 0o7777;
        return Some(Form::Folder { mode });
    }
    let target = fs::read_link(path).ok()?.to_str()?.to_owned();
    Some(Form::Link { target })
}

/// Says whether this link is at a path, or a folder whatever its mode, since git keeps none.
pub fn is_at(path: &Path, form: &Form) -> bool {
    match (form, form_at(path)) {
        (Form::Folder { .. }, Some(Form::Folder { .. })) => true,
        (_, found) => found.as_ref() == Some(form),
    }
}

/// Makes a link, or gives a new or existing folder its mode.
pub fn make(path: &Path, form: &Form) -> io::Result<()> {
    match form {
        Form::Link { target } => symlink(target, path),
        Form::Folder { mode } => {
            fs::create_dir_all(path)?;
            fs::set_permissions(path, Permissions::from_mode(*mode))
        }
    }
}

pub fn is_folder(entry: &Entry) -> bool {
    matches!(entry.special, Some(Form::Folder { .. }))
}

/// Names the links among `entries` that are still as nodepack made them in `folder`.
pub fn links_in_place(folder: &Path, entries: &[Entry]) -> HashSet<String> {
    let is_in_place = |entry: &&Entry| match &entry.special {
        Some(link @ Form::Link { .. }) => is_at(&folder.join(&entry.file), link),
        _ => false,
    };
    entries
        .iter()
        .filter(is_in_place)
        .map(|entry| entry.file.clone())
        .collect()
}

impl Folder {
    /// Prepares a folder or a link, unless the one in place is already right.
    pub fn stage_special(&self, entry: Entry, form: &Form) -> anyhow::Result<Staged> {
        let target = self.path_of(&entry);
        let is_there = target.symlink_metadata().is_ok() && !self.is_below_a_link(&entry.file);
        let mut staged = Staged {
            entry: Entry {
                special: Some(form.clone()),
                ..entry
            },
            temporary: None,
            displaces: false,
        };
        if is_there && form_at(&target).as_ref() == Some(form) {
            return Ok(staged);
        }
        if is_there && !is_at(&target, form) {
            let is_a_folder = matches!(form_at(&target), Some(Form::Folder { .. }));
            if is_a_folder && !self.is_own_folder(&target) {
                return Err(foreign(&target));
            }
            staged.displaces = !is_a_folder;
        }
        let number = self.staged_count.fetch_add(1, Ordering::Relaxed);
        let temporary = self.in_staging(&number.to_string());
        make(&temporary, form).with_context(|| cannot_write(&target))?;
        staged.temporary = Some(temporary);
        Ok(staged)
    }
}
