//! Two snapshots' files: which exist, their modes, and the meaning of those that differ.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};
use std::sync::LazyLock;

use similar::ChangeTag;

use super::change::differences;
use super::snapshot::Snapshot;
use super::{Area, Change, unified, units};
use crate::base::memo::Memo;
use crate::base::secret::{self, HIDDEN, Secrecy};
use crate::component::action::{self, Action};
use crate::component::files::structure;
use crate::component::kernel;
use crate::component::runtime::Runtime;
use crate::tree::file::{File, Kind, Owner};

/// One path, on either side or both.
pub struct FilePair<'a> {
    pub path: &'a str,
    pub old: Option<&'a File>,
    pub new: Option<&'a File>,
    /// The file as it will be, or as it was if it goes.
    pub either: &'a File,
    /// Both modes, if both are known and differ.
    pub modes: Option<[u32; 2]>,
}

impl<'a> FilePair<'a> {
    pub fn bytes_differ(&self) -> bool {
        let both = self.old.zip(self.new);
        both.is_none_or(|(old, new)| !old.content.is_same(&new.content))
    }

    pub fn differs(&self) -> bool {
        self.modes.is_some() || self.bytes_differ()
    }

    /// Gives both texts, unless either is no text. A missing file is empty.
    pub fn texts(&self) -> Option<[&'a str; 2]> {
        let text = |file: Option<&'a File>| file.map_or(Some(""), |file| file.content.text());
        Some([text(self.old)?, text(self.new)?])
    }

    /// Gives the higher secrecy of the two, since a change may be what makes a file secret.
    pub fn secrecy(&self) -> Secrecy {
        let files = self.old.iter().chain(&self.new);
        files.map(|file| file.secrecy).max().unwrap_or_default()
    }

    /// Says whether both files were copied as they are, and so are the same for all that have them.
    fn is_shared(&self) -> bool {
        let mut files = self.old.iter().chain(&self.new);
        files.all(|file| file.content.is_shared)
    }

    pub fn is_withheld(&self) -> bool {
        self.secrecy() >= Secrecy::Private
    }
}

/// Two texts that are long enough for their comparison to be remembered, by their digests.
#[derive(PartialEq, Eq, Hash)]
pub struct LongTexts([Option<[u8; 32]>; 2]);

impl LongTexts {
    pub fn of(pair: &FilePair) -> Option<Self> {
        /// Generated files, which differ from host to host, are mostly shorter.
        const LONG: u64 = 4 << 10;
        let files = [pair.old, pair.new];
        let is_long = files
            .iter()
            .flatten()
            .any(|file| file.content.size() >= LONG);
        is_long.then(|| Self(files.map(|file| Some(*file?.content.sha256()))))
    }
}

/// Pairs the files of two sides, if both know their places.
pub fn pairs<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<FilePair<'a>> {
    if old.files.is_none() || new.files.is_none() {
        return Vec::new();
    }
    pairs_of(Some(old), Some(new))
}

/// Pairs the files of two sides. A side that is absent has none.
pub fn pairs_of<'a>(old: Option<&'a Snapshot>, new: Option<&'a Snapshot>) -> Vec<FilePair<'a>> {
    let sides = || old.into_iter().chain(new);
    let bundles = sides().filter_map(|side| side.files.as_ref());
    let paths: BTreeSet<&String> = bundles.flat_map(|bundle| bundle.files.keys()).collect();
    let knows_modes = sides().all(Snapshot::knows_modes);
    let has_foreign_files = |side: &Snapshot| {
        let mut files = side.files.iter().flat_map(|bundle| bundle.files.values());
        files.any(|file| file.owner == Owner::Node)
    };
    let are_both_nodes = sides().all(has_foreign_files);
    let mut pairs = Vec::new();
    for path in paths {
        let file = |side: Option<&'a Snapshot>| side?.files.as_ref()?.files.get(path);
        let (before, after) = (file(old), file(new));
        let Some(either) = after.or(before) else {
            continue;
        };
        // A package leaves alone what is the node's own.
        let is_left_alone = either.owner == Owner::Node && !are_both_nodes;
        let mut packages = sides().filter_map(|side| side.packaging.as_ref());
        // Only a package holds programs; `render` writes none.
        let is_beside_a_tree =
            either.owner == Owner::Binaries && sides().any(|side| side.packaging.is_none());
        let is_unseen =
            is_beside_a_tree || packages.any(|package| package.has_unseen_program(path));
        if (before.is_none() || after.is_none()) && (is_left_alone || is_unseen) {
            continue;
        }
        let modes = before
            .zip(after)
            .map(|(before, after)| [before.mode, after.mode]);
        pairs.push(FilePair {
            path,
            old: before,
            new: after,
            either,
            modes: modes.filter(|[before, after]| knows_modes && before != after),
        });
    }
    pairs
}

/// `covered` names the files that another comparison has dealt with by their meaning.
pub fn compare(
    old: &Snapshot,
    new: &Snapshot,
    pairs: &[FilePair],
    covered: &BTreeSet<String>,
    changes: &mut Vec<Change>,
) {
    let runtime = Runtime::of(new.config()).map(|runtime| runtime.unit);
    let mut does_unit_differ = false;
    for pair in pairs {
        if let Some(modes) = pair.modes {
            let [before, after] = modes.map(|mode| Some(format!("{mode:04o}")));
            changes.push(Change::new(
                Area::File,
                format!("{} mode", pair.path),
                before,
                after,
                &[],
            ));
        }
        if !pair.bytes_differ() {
            continue;
        }
        let price = |of: fn(&File, Option<&str>) -> Vec<Action>| {
            let files = pair.old.iter().chain(&pair.new);
            let actions: BTreeSet<Action> = files.flat_map(|file| of(file, runtime)).collect();
            Vec::from_iter(actions)
        };
        let actions = price(action::of_file);
        let is_kind = |kind| {
            pair.old
                .iter()
                .chain(&pair.new)
                .any(|file| file.kind == kind)
        };
        let is_settings = is_kind(Kind::KubeletConfig) || is_kind(Kind::KubeletConfigDropIn);
        let first = changes.len();
        if is_settings || covered.contains(pair.path) {
            // They are compared by what their program makes of them.
        } else if pair.is_withheld() {
            changes.push(summary(pair, &actions));
        } else if is_kind(Kind::KubeletUnit) {
            does_unit_differ = true;
        } else if is_kind(Kind::KubeletEnvironment) {
            units::compare_variables(pair, &actions, changes);
        } else {
            changes.extend(content_once(pair, &actions));
        }
        // A restart that the profile asks for is due even where nothing changes in meaning.
        let restarts = price(action::of_restarts);
        if changes.len() == first && !restarts.is_empty() {
            changes.push(summary(pair, &restarts));
        }
    }
    if does_unit_differ {
        units::compare_kubelet_service(old, new, pairs, changes);
    }
}

/// Reports a file as a whole, with nothing of its text.
fn summary(pair: &FilePair, actions: &[Action]) -> Change {
    let is_program = pair
        .old
        .iter()
        .chain(&pair.new)
        .any(|file| file.owner == Owner::Binaries);
    let describe = |file: &File| {
        if pair.secrecy().holds_secrets() {
            HIDDEN.into()
        } else if is_program {
            structure::short_digest(&file.content)
        } else {
            format!("{} bytes, mode {:04o}", file.content.size(), file.mode)
        }
    };
    Change::new(
        Area::File,
        pair.path,
        pair.old.map(describe),
        pair.new.map(describe),
        actions,
    )
}

/// As [`content`], but a long file is compared once, however many hosts have it.
fn content_once(pair: &FilePair, actions: &[Action]) -> Vec<Change> {
    /// All that the result depends on.
    #[derive(PartialEq, Eq, Hash)]
    struct Question {
        texts: LongTexts,
        kind: Discriminant<Kind>,
        whole: Change,
    }
    static ANSWERS: LazyLock<Memo<Question, Vec<Change>>> = LazyLock::new(Memo::new);
    let compare = || content(pair, actions);
    let mut changes = match LongTexts::of(pair) {
        Some(texts) => {
            let question = Question {
                texts,
                kind: discriminant(&pair.either.kind),
                whole: summary(pair, actions),
            };
            ANSWERS.get(question, compare)
        }
        None => compare(),
    };
    for change in &mut changes {
        change.details.is_shared = pair.is_shared();
    }
    changes
}

/// Compares a file by its meaning where that is known, and otherwise line by line.
fn content(pair: &FilePair, actions: &[Action]) -> Vec<Change> {
    let mut whole = summary(pair, actions);
    let Some([before, after]) = pair.texts() else {
        return vec![whole];
    };
    let of_kernel = |text| kernel::meaning_of_file(pair.either.kind, text);
    let of_kernel = of_kernel(before).zip(of_kernel(after));
    if pair.old.is_none() || pair.new.is_none() {
        if let Some((before, after)) = &of_kernel {
            let lost = before.iter().map(|(key, value)| format!("-{key}: {value}"));
            let gained = after.iter().map(|(key, value)| format!("+{key}: {value}"));
            whole.details = Vec::from_iter(lost.chain(gained)).into();
        }
        return vec![whole];
    }
    let path = pair.path;
    let (area, meanings) = if let Some(meanings) = of_kernel {
        (Area::File, Some(meanings.into()))
    } else if matches!(pair.either.kind, Kind::RuntimeUnit | Kind::Unit) {
        (
            Area::Unit,
            Some(units::meanings_of_file(path, [before, after])),
        )
    } else {
        let leaves = structure::leaves(path, before).zip(structure::leaves(path, after));
        (Area::File, leaves.map(<[_; 2]>::from))
    };
    if let Some([before, after]) = meanings {
        let differences = differences(&before, &after);
        return differences
            .map(|difference| difference.within(area, path, actions))
            .collect();
    }
    let (before, after) = (secret::redact_file(before), secret::redact_file(after));
    let lines = unified::text_diff(&before, &after);
    let changed = lines
        .iter_all_changes()
        .filter(|line| line.tag() != ChangeTag::Equal);
    let marked =
        changed.map(|line| format!("{}{}", line.tag(), line.value().trim_end_matches('\n')));
    whole.details = Vec::from_iter(marked).into();
    vec![whole]
}
