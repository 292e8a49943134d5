//! Two snapshots' folders and symbolic links.

use std::collections::BTreeSet;

use super::snapshot::Snapshot;
use super::{Area, Change};
use crate::component::action::{self, Action};
use crate::component::runtime::Runtime;
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;
use crate::tree::special::Special;

/// A path at which the sides do not have the same folder or link.
pub struct Difference<'a> {
    pub path: &'a str,
    pub old: Option<&'a Special>,
    pub new: Option<&'a Special>,
}

/// A side that is absent has none. A side whose files have no known places is compared with nothing.
pub fn differences<'a>(
    old: Option<&'a Snapshot>,
    new: Option<&'a Snapshot>,
) -> Vec<Difference<'a>> {
    if old.iter().chain(&new).any(|side| side.files.is_none()) {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|side| side?.files.as_ref());
    let bundles = old.into_iter().chain(new);
    let paths: BTreeSet<&String> = bundles.flat_map(|bundle| bundle.specials.keys()).collect();
    let at = |side: Option<&'a Bundle>, path: &str| side?.specials.get(path);
    let mut differences = Vec::new();
    for path in paths {
        let (old, new) = (at(old, path), at(new, path));
        // A node's own links are compared by the files that they lead to.
        let is_left_alone = old.iter().chain(&new).all(|it| it.owner == Owner::Node);
        if !is_left_alone && old.map(|it| &it.form) != new.map(|it| &it.form) {
            differences.push(Difference { path, old, new });
        }
    }
    differences
}

pub fn compare(old: &Snapshot, new: &Snapshot, changes: &mut Vec<Change>) {
    for Difference {
        path,
        old: before,
        new: after,
    } in differences(Some(old), Some(new))
    {
        let runtime = Runtime::of(new.config()).map(|runtime| runtime.unit);
        let both = before.into_iter().chain(after);
        let actions: BTreeSet<Action> = both
            .flat_map(|it| action::of_special(it, runtime))
            .collect();
        let [before, after] = [before, after].map(|side| side.map(|it| it.form.to_string()));
        changes.push(Change::new(
            Area::File,
            path,
            before,
            after,
            &Vec::from_iter(actions),
        ));
    }
}
