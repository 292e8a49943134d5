//! Moves the staged files into place, and prunes the obsolete ones.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::{Context, bail};

use super::{
    Folder, JOURNAL, Outcome, Staged, cannot_write, folders_above, foreign, has_content, has_size,
    ignore_missing, special,
};
use crate::output::history::Release;
use crate::output::ledger::{self, Entry};
use crate::tree::special::Form;

impl Folder {
    /// Moves `staged` into place. Of the previous files, those that `keep` refuses are deleted.
    /// `companion` may stage a second index, which comes and goes with the ledger.
    pub fn commit(
        self,
        staged: &[Staged],
        keep: impl Fn(&Entry) -> bool,
        companion: impl FnOnce(&Self, &[&Entry]) -> anyhow::Result<Option<Staged>>,
    ) -> anyhow::Result<Outcome> {
        self.refuse_links(staged)?;
        let mut entries: Vec<&Entry> = staged.iter().map(|staged| &staged.entry).collect();
        let fresh: HashMap<&str, &Entry> = entries
            .iter()
            .map(|entry| (entry.file.as_str(), *entry))
            .collect();
        let mut obsolete = Vec::new();
        for entry in &self.previous {
            if let Some(successor) = fresh.get(entry.file.as_str()) {
                // A rename puts no folder in the place of anything else, nor the other way round.
                if special::is_folder(entry) != special::is_folder(successor) {
                    obsolete.push(entry);
                }
                continue;
            }
            if !keep(entry) {
                obsolete.push(entry);
            } else if has_size(&self.path_of(entry), entry) {
                entries.push(entry);
            }
        }
        entries.sort_by_key(|entry| &entry.file);

        // Everything that takes space is written before anything is touched.
        let mut indexes: Vec<Staged> = companion(&self, &entries)?.into_iter().collect();
        let earlier = self.history.beyond(&entries);
        indexes.push(self.stage_ledger(self.ledger_name, entries, earlier)?);
        let moving: Vec<&Staged> = staged
            .iter()
            .filter(|staged| staged.temporary.is_some())
            .collect();
        let mut outcome = Outcome {
            written: moving.len(),
            unchanged: staged.len() - moving.len(),
            ..Outcome::default()
        };

        let changes_files = !moving.is_empty() || !obsolete.is_empty();
        if changes_files {
            self.replace_indexes_with_journal(&indexes, &moving)?;
        }
        // Backwards, so that a folder is empty by its turn.
        obsolete.sort_by_key(|entry| Reverse(&entry.file));
        let is_wanted_folder =
            |name: &str| fresh.get(name).is_some_and(|it| special::is_folder(it));
        for entry in obsolete {
            self.prune(entry, is_wanted_folder, &mut outcome)?;
        }
        for staged in moving {
            self.place(staged)?;
        }
        for index in &indexes {
            if changes_files && index.temporary.is_none() {
                // An index that has not changed comes back with its old time.
                fs::rename(
                    self.in_staging(&index.entry.file),
                    self.path_of(&index.entry),
                )
                .with_context(|| cannot_write(&self.path_of(&index.entry)))?;
            } else {
                self.place(index)?;
            }
        }
        let journal = self.path.join(JOURNAL);
        ignore_missing(fs::remove_file(&journal))
            .with_context(|| format!("cannot remove {}", journal.display()))?;
        Ok(outcome)
    }

    fn stage_ledger(
        &self,
        name: &str,
        entries: Vec<&Entry>,
        earlier: Vec<&Release>,
    ) -> anyhow::Result<Staged> {
        let entry = Entry {
            file: name.into(),
            ..Entry::default()
        };
        self.stage(entry, 0o644, |out| ledger::write(entries, earlier, out))
    }

    /// Writes the journal, and then moves the indexes, which are about to be untrue, into the staging folder.
    fn replace_indexes_with_journal(
        &self,
        indexes: &[Staged],
        moving: &[&Staged],
    ) -> anyhow::Result<()> {
        let new_entries = moving.iter().map(|staged| &staged.entry);
        let journal = self.previous.iter().chain(new_entries).collect();
        // A run that is killed may have pruned a revision before it has placed the next.
        let earlier = self.history.releases().collect();
        self.place(&self.stage_ledger(JOURNAL, journal, earlier)?)?;
        for index in indexes.iter().rev() {
            let aside = self.in_staging(&index.entry.file);
            let path = self.path_of(&index.entry);
            ignore_missing(fs::rename(&path, aside)).with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }

    fn refuse_links(&self, staged: &[Staged]) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        for folder in staged
            .iter()
            .flat_map(|staged| folders_above(&staged.entry.file))
        {
            if seen.insert(folder)
                && !self.own_links.contains(folder)
                && self.path.join(folder).is_symlink()
            {
                bail!(
                    "{} is a symbolic link, and nodepack writes through none",
                    self.path.join(folder).display()
                );
            }
        }
        Ok(())
    }

    fn place(&self, staged: &Staged) -> anyhow::Result<()> {
        let Some(temporary) = &staged.temporary else {
            return Ok(());
        };
        let target = self.path_of(&staged.entry);
        if let Some(form @ Form::Folder { .. }) = &staged.entry.special {
            if target.is_symlink() {
                return Err(foreign(&target));
            }
            return special::make(&target, form).with_context(|| cannot_write(&target));
        }
        // Most files go into a folder that is there, so it is made only when the move fails.
        if fs::rename(temporary, &target).is_ok() {
            return Ok(());
        }
        fs::create_dir_all(target.parent().unwrap_or(&self.path))
            .and_then(|()| fs::rename(temporary, &target))
            .with_context(|| cannot_write(&target))
    }

    /// Deletes an obsolete file and the folders that this empties, unless the file was edited.
    fn prune(
        &self,
        entry: &Entry,
        is_wanted_folder: impl Fn(&str) -> bool,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let path = self.path_of(entry);
        if self.is_below_a_link(&entry.file) || !has_content(&path, entry) {
            if path.symlink_metadata().is_ok() {
                outcome.spared.push(path.display().to_string());
            }
            return Ok(());
        }
        if !special::is_folder(entry) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        } else if fs::remove_dir(&path).is_err() {
            return Ok(());
        }
        outcome.pruned += 1;
        for folder in folders_above(&entry.file).rev() {
            // Only an empty folder can be removed.
            if is_wanted_folder(folder) || fs::remove_dir(self.path.join(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }
}
