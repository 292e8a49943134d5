//! The plain difference of the files, as `patch` and code review show it.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use similar::TextDiff;

use super::files::{self, FilePair, LongTexts};
use super::snapshot::Snapshot;
use super::specials::{self, Difference};
use crate::base::memo::Memo;
use crate::base::secret::{self, Secrecy};
use crate::base::text::one_line;
use crate::tree::file::Kind;

const NO_FILE: &str = "/dev/null";

pub fn text_diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    // Past the deadline the result is still right, only longer than it need be.
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
}

/// Gives a host's patch. A host that is on only one side is compared with no files.
pub fn of_host(host: &str, old: Option<&Snapshot>, new: Option<&Snapshot>) -> String {
    if old.iter().chain(&new).all(|side| side.files.is_some()) {
        let pairs = files::pairs_of(old, new);
        let of_files = pairs.iter().map(|pair| of_file(host, pair));
        let differences = specials::differences(old, new).into_iter();
        return of_files
            .chain(differences.map(|it| of_special(host, &it)))
            .collect();
    }
    let [before, after] = [old, new].map(|side| side.map_or(Some(""), config_text));
    let (from, to) = (format!("a/{host}/config"), format!("b/{host}/config"));
    match before.zip(after) {
        Some((before, after)) if before == after => String::new(),
        Some((before, after)) => headed(&from, &to, hunks([before, after])),
        None => format!("Files {from} and {to} cannot be compared line by line\n"),
    }
}

fn config_text(side: &Snapshot) -> Option<&str> {
    let Some(bundle) = &side.files else {
        return side.text.as_deref();
    };
    let mut files = bundle.files.values();
    let config =
        files.find(|file| file.kind == Kind::KubeletConfig && file.secrecy < Secrecy::Private);
    config?.content.text()
}

fn of_file(host: &str, pair: &FilePair) -> String {
    let path = one_line(pair.path);
    let from = pair
        .old
        .map_or(NO_FILE.into(), |_| format!("a/{host}{path}"));
    let to = pair
        .new
        .map_or(NO_FILE.into(), |_| format!("b/{host}{path}"));
    let mut text = String::new();
    if let Some([before, after]) = pair.modes {
        text += &format!("diff {from} {to}\nold mode 10{before:04o}\nnew mode 10{after:04o}\n");
    }
    if pair.bytes_differ() {
        text += &match pair.texts() {
            None => format!("Binary files {from} and {to} differ\n"),
            Some(_) if pair.is_withheld() => headed(&from, &to, None),
            Some(texts) => headed(&from, &to, hunks_once(pair, texts)),
        };
    }
    text
}

/// `patch` passes over such a line, as it does over the like from diff(1).
fn of_special(host: &str, difference: &Difference) -> String {
    let [old, new] = [difference.old, difference.new]
        .map(|side| side.map_or("none".into(), |special| special.form.to_string()));
    let line = format!(
        "Folder or link {host}{}: was {old}, is {new}",
        difference.path
    );
    format!("{}\n", one_line(&line))
}

/// As [`hunks`], but a long file is compared once, however many hosts have it.
fn hunks_once(pair: &FilePair, texts: [&str; 2]) -> Option<Arc<str>> {
    static KNOWN: LazyLock<Memo<LongTexts, Option<Arc<str>>>> = LazyLock::new(Memo::new);
    match LongTexts::of(pair) {
        Some(key) => KNOWN.get(key, || hunks(texts)),
        None => hunks(texts),
    }
}

/// Gives nothing where the difference may be a secret.
fn hunks(texts: [&str; 2]) -> Option<Arc<str>> {
    let [old, new] = texts.map(secret::redact_file);
    if old == new || texts.into_iter().any(secret::holds_private_key) {
        return None;
    }
    Some(text_diff(&old, &new).unified_diff().to_string().into())
}

fn headed(from: &str, to: &str, hunks: Option<Arc<str>>) -> String {
    match hunks {
        Some(hunks) => format!("--- {from}\n+++ {to}\n{hunks}"),
        None => format!("Files {from} and {to} differ, and may hold a secret\n"),
    }
}
