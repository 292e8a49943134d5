//! containerd's settings and registries by what it makes of them, whichever files and config
//! versions say so.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::change::{Area, Change, Kind};
use super::snapshot::Snapshot;
use crate::base::secret::{self, HIDDEN};
use crate::component::action::Action;
use crate::component::containerd::config::{Config, Setting};
use crate::component::containerd::price::{self, Foundation};
use crate::component::containerd::{Containerd, secrets};
use crate::syntax::toml::{Path, Value};

#[derive(Default)]
pub struct Comparison {
    pub changes: Vec<Change>,
    /// The files whose differences are all among the changes.
    pub covered: BTreeSet<String>,
    is_effective: bool,
}

/// With `is_effective`, what has no effect on a working node is left out.
pub fn compare(old: &Snapshot, new: &Snapshot, is_effective: bool) -> Comparison {
    let mut comparison = Comparison {
        is_effective,
        ..Comparison::default()
    };
    // A kubelet's config or report does not say that its node has no such files.
    let is_silent = |side: &Snapshot| side.files.is_none() && side.state.containerd.is_none();
    if is_silent(old) || is_silent(new) {
        return comparison;
    }
    let (before, after) = (old.state.containerd.as_ref(), new.state.containerd.as_ref());
    match (before.and_then(Loaded::of), after.and_then(Loaded::of)) {
        (Some(before), Some(after)) => comparison.configs(&before, &after),
        // A package leaves alone a config that is the node's own.
        (Some(before), None) if old.packaging.is_some() => {
            comparison.unusual_foundations(&before, old, Kind::Removed);
        }
        (None, Some(after)) if new.packaging.is_some() => {
            comparison.unusual_foundations(&after, new, Kind::Added);
        }
        _ => {}
    }
    comparison.registries(old, new);
    comparison
}

/// Gives a side whose files do not state containerd's version that of the other. If neither
/// does, both are read by one release that knows their config versions.
pub fn share_version(old: &mut Snapshot, new: &mut Snapshot) {
    if let (Some(old), Some(new)) = (&mut old.state.containerd, &mut new.state.containerd) {
        old.version = old.version.take().or_else(|| new.version.clone());
        new.version = new.version.take().or_else(|| old.version.clone());
        let likely = [old.likely_version(), new.likely_version()];
        let assumed = likely.into_iter().max_by_key(|version| version.first());
        (old.assumed_version, new.assumed_version) = (assumed, assumed);
    }
}

/// A config that was seen, and that containerd loads.
struct Loaded<'a> {
    containerd: &'a Containerd,
    config: Arc<Config>,
}

impl<'a> Loaded<'a> {
    fn of(containerd: &'a Containerd) -> Option<Self> {
        let config = containerd.config()?;
        let is_loaded = config.refusals.iter().all(|finding| !finding.is_error());
        is_loaded.then_some(Self { containerd, config })
    }
}

impl Comparison {
    fn configs(&mut self, old: &Loaded, new: &Loaded) {
        let versions = old
            .containerd
            .version
            .as_ref()
            .zip(new.containerd.version.as_ref());
        if let Some((before, after)) = versions
            && before.value.as_minor() != after.value.as_minor()
        {
            let [before, after] = [before, after].map(|it| Some(it.value.to_string()));
            let change = Change::new(Area::Version, "containerd", before, after, price::RESTART);
            self.changes.push(change);
        }
        let first = self.changes.len();
        if !Arc::ptr_eq(&old.config, &new.config) {
            self.settings(old, new);
        }
        // Under another version than the likely one, any edit may have a meaning.
        if versions.is_some() || self.changes.len() > first {
            self.covered.extend(old.config.loaded.iter().cloned());
            self.covered.extend(new.config.loaded.iter().cloned());
        }
    }

    fn settings(&mut self, old: &Loaded, new: &Loaded) {
        let mut needing_a_drain = Vec::new();
        for foundation in Foundation::ALL {
            if foundation.value(&old.config) != foundation.value(&new.config) {
                needing_a_drain.extend(foundation.settings(&new.config));
            }
        }
        let [before, after] = [old, new].map(|side| side.containerd.meaning(self.is_effective));
        let are_of_one_release = std::ptr::eq(old.config.catalog, new.config.catalog);
        for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let sides = [before.get(name), after.get(name)];
            let is_written = sides.iter().flatten().any(|it| it.span.is_some());
            let differs = match sides {
                [Some(before), Some(after)] => before.value != after.value,
                // A default that comes or goes with a release is no news, nor is an empty value.
                _ => {
                    (is_written || are_of_one_release)
                        && sides.iter().flatten().any(|it| !it.is_zero())
                }
            };
            if !differs {
                continue;
            }
            let actions = if needing_a_drain.contains(name) {
                price::DRAIN
            } else {
                price::RESTART
            };
            let holder = if sides[1].is_some() { new } else { old };
            let key = format!("containerd {}", holder.config.catalog.path_of(name));
            let mut change = of_settings(key, name, sides, actions);
            if !is_written && !are_of_one_release {
                change.kind = Kind::Default;
            }
            self.changes.push(change);
        }
    }

    /// Where one side has no config, the node is taken to have the usual foundations.
    fn unusual_foundations(&mut self, only: &Loaded, side: &Snapshot, kind: Kind) {
        let version = only.containerd.likely_version();
        for foundation in Foundation::ALL {
            let value = foundation.value(&only.config);
            if value == foundation.usual_value(version, side.config().text("cgroupDriver")) {
                continue;
            }
            let (before, after) = match kind {
                Kind::Removed => (Some(value), None),
                _ => (None, Some(value)),
            };
            let key = format!("containerd {}", foundation.label());
            self.changes.push(Change::new(
                Area::Containerd,
                key,
                before,
                after,
                price::DRAIN,
            ));
        }
    }

    fn registries(&mut self, old: &Snapshot, new: &Snapshot) {
        // A package leaves alone the files that are the node's own.
        let can_remove = old.packaging.is_some() || new.packaging.is_none();
        let [old, new] = [old, new].map(|side| match &side.state.containerd {
            Some(containerd) => &containerd.registries[..],
            None => &[],
        });
        let names: BTreeSet<_> = old.iter().chain(new).map(|file| file.registry()).collect();
        for registry in names {
            let files = [old, new].map(|side| side.iter().find(|it| it.registry() == registry));
            let is_left_alone = files[1].is_none() && !can_remove;
            if is_left_alone || files.iter().flatten().any(|file| file.document.is_err()) {
                continue;
            }
            let [before, after] = files.map(|file| {
                file.map(|it| it.meaning(self.is_effective))
                    .unwrap_or_default()
            });
            for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
                let sides = [before.get(name), after.get(name)];
                if sides[0].map(|it| &it.value) != sides[1].map(|it| &it.value) {
                    let key = format!("registry {} {name}", registry.unwrap_or("hosts.toml"));
                    self.changes.push(of_settings(key, name, sides, &[]));
                }
            }
            let paths = files.iter().flatten().filter_map(|file| file.path.clone());
            self.covered.extend(paths);
        }
    }
}

fn of_settings(
    key: String,
    name: &Path,
    sides: [Option<&Setting>; 2],
    actions: &[Action],
) -> Change {
    let mut settings = sides.iter().flatten();
    let is_secret = settings.any(|setting| secrets::is_secret_setting(name, setting));
    let shown = |setting: &Setting| match &setting.value {
        _ if is_secret => HIDDEN.to_owned(),
        Value::String(text) if !text.is_empty() => text.clone(),
        other => other.to_string(),
    };
    let [before, after] = sides.map(|setting| setting.map(shown));
    // A mirror's address is part of the key, and may hold a login.
    let key = secret::redact(&key).into_owned();
    Change::new(Area::Containerd, key, before, after, actions)
}
