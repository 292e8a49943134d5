//! The programs and standards that a finding rests on, and their versions.

use std::borrow::Cow;
use std::ops::Range;

/// One program or standard, with each of its versions that finds the same fault.
#[derive(Clone, Debug)]
struct Judge {
    name: &'static str,
    /// The version for which the message was worded.
    version: String,
    further_versions: Vec<String>,
}

impl Judge {
    /// Finds the version, with the space before it, in a message that says "kubelet 1.36" itself.
    fn version_in(&self, message: &str) -> Option<Range<usize>> {
        let (before, after) = message.split_once(&format!("{} {}", self.name, self.version))?;
        let goes_on = after
            .trim_start_matches('.')
            .starts_with(|next: char| next.is_ascii_digit());
        (!goes_on).then(|| before.len() + self.name.len()..message.len() - after.len())
    }

    /// Gives "kubelet 1.30, 1.36".
    fn with_versions(&self) -> String {
        let mut versions = self.further_versions.clone();
        versions.push(self.version.clone());
        let number = |part: &str| part.parse::<u32>().ok();
        versions.sort_by(|a, b| a.split('.').map(number).cmp(b.split('.').map(number)));
        format!("{} {}", self.name, versions.join(", "))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Judges(Vec<Judge>);

impl Judges {
    /// Adds a judge, in the place of any other version of it.
    pub fn set(&mut self, name: &'static str, version: String) {
        self.0.retain(|judge| judge.name != name);
        self.0.push(Judge {
            name,
            version,
            further_versions: Vec::new(),
        });
    }

    /// Takes in the versions of a finding that says the same.
    pub fn merge(&mut self, other: Self) {
        for new in other.0 {
            let Some(known) = self.0.iter_mut().find(|judge| judge.name == new.name) else {
                self.0.push(new);
                continue;
            };
            for version in new.further_versions.into_iter().chain([new.version]) {
                if version != known.version && !known.further_versions.contains(&version) {
                    known.further_versions.push(version);
                }
            }
        }
    }

    /// Gives a message without the judges' versions, so that it reads the same for each.
    pub fn without_versions<'a>(&self, message: &'a str) -> Cow<'a, str> {
        let mut message = Cow::Borrowed(message);
        for judge in &self.0 {
            if let Some(version) = judge.version_in(&message) {
                message.to_mut().replace_range(version, "");
            }
        }
        message
    }

    /// Gives a message that names each judge's versions once: in its own words where it has the
    /// only one, and else in brackets at its end.
    pub fn named_in(&self, message: &str) -> String {
        let mut text = message.to_owned();
        let mut at_the_end = Vec::new();
        for judge in &self.0 {
            if let Some(version) = judge.version_in(&text) {
                if judge.further_versions.is_empty() {
                    continue;
                }
                text.replace_range(version, "");
            }
            at_the_end.push(judge.with_versions());
        }
        if !at_the_end.is_empty() {
            text += &format!(" ({})", at_the_end.join("; "));
        }
        text
    }
}
