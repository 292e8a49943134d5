//! A key written on one line, as in `--set`, `--select` and a table's header.
//!
//! Dots part the keys, but the names that users choose have dots of their own, as labels do.
//! What the keys are declared to hold tells the two apart.

use super::keys;
use super::shape::{Fallback, KeyInfo, Shape};
use crate::base::{limits, suggest};
use crate::catalog::value::Type;
use crate::catalog::{self, Catalog, Field};

/// Parts keys at the dots that are not within quotes, up to the first `=`. Also gives what follows them.
pub fn split(text: &str) -> (Vec<String>, &str) {
    let (mut keys, mut key) = (Vec::new(), String::new());
    let mut rest = "";
    let mut quote = None;
    for (offset, character) in text.char_indices() {
        match (character, quote) {
            ('=', None) => {
                rest = &text[offset..];
                break;
            }
            ('.', None) => keys.push(std::mem::take(&mut key)),
            ('"' | '\'', None) => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => key.push(character),
        }
    }
    keys.push(key);
    (keys, rest)
}

/// What a key's value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Value,
    Switch,
    List,
    Map,
    /// Its declaration leaves that open.
    Anything,
}

/// A chosen name, and where it has a heading's capitals.
pub enum Capitalised<'a> {
    /// As in `LABELS.ZONE`.
    Throughout(&'a str),
    /// As in `Labels.Zone`.
    AtTheStart(&'a str),
}

struct Step {
    written: String,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It stands for this key, whatever its case.
    Declared(&'static str),
    /// The user chooses it.
    Chosen,
    /// No such key is declared, or it lies below one that is not.
    Unknown,
}

pub struct KeyPath {
    steps: Vec<Step>,
    pub holds: Holds,
    /// The declaration of the last key, if it is one of a profile's own.
    pub info: Option<&'static KeyInfo>,
    /// The kubelet's field, if the last key is one.
    field: Option<&'static Field>,
    /// The declared key that the first unknown one most resembles.
    pub suggestion: Option<&'static str>,
}

impl KeyPath {
    /// Reads the parts that [`split`] gave. Gives nothing if one is empty, or there are too many.
    pub fn of(parts: &[impl AsRef<str>]) -> Option<Self> {
        let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
        if parts.contains(&"") || parts.len() >= limits::YAML_DEPTH {
            return None;
        }
        let mut path = Self::empty();
        path.enter_section(keys::of_host(), &parts);
        Some(path)
    }

    /// Reads a text that is a key and no more.
    pub fn parse(text: &str) -> Option<Self> {
        match split(text) {
            (parts, "") => Self::of(&parts),
            _ => None,
        }
    }

    fn empty() -> Self {
        Self {
            steps: Vec::new(),
            holds: Holds::Anything,
            info: None,
            field: None,
            suggestion: None,
        }
    }

    /// Gives the keys, with the declared ones as they are declared.
    pub fn keys(&self) -> Vec<&str> {
        let keys = self.steps.iter().map(|step| match step.role {
            Role::Declared(name) => name,
            Role::Chosen | Role::Unknown => step.written.as_str(),
        });
        keys.collect()
    }

    pub fn as_written(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.steps.iter().map(|step| step.written.as_str())
    }

    pub fn is_known(&self) -> bool {
        self.steps.iter().all(|step| step.role != Role::Unknown)
    }

    /// Finds a chosen name whose capitals may be only a heading's, since its map's name has such capitals too.
    pub fn capitalised_name(&self) -> Option<Capitalised<'_>> {
        for pair in self.steps.windows(2) {
            let (map, name) = (pair[0].written.as_str(), pair[1].written.as_str());
            let (Role::Declared(declared), Role::Chosen) = (pair[0].role, pair[1].role) else {
                continue;
            };
            // Variables and feature gates have capitals of their own.
            let has_own_capitals = ["environment", "featureGates"].contains(&declared);
            if has_own_capitals || map == declared || !name.contains(char::is_uppercase) {
                continue;
            }
            if !map.contains(char::is_lowercase) && !name.contains(char::is_lowercase) {
                return Some(Capitalised::Throughout(name));
            }
            if map.starts_with(char::is_uppercase) && name.starts_with(char::is_uppercase) {
                return Some(Capitalised::AtTheStart(name));
            }
        }
        None
    }

    /// Says whether its very first key is unknown, and is like no known one.
    pub fn is_foreign(&self) -> bool {
        self.steps[0].role == Role::Unknown && self.suggestion.is_none()
    }

    /// Says what holds where no layer sets the key, if anything does.
    pub fn default_in_words(&self) -> Option<String> {
        if let Some(field) = self.field {
            let default = field
                .default
                .as_ref()
                .filter(|default| !default.is_empty())?;
            return Some(default.to_string());
        }
        match self.info?.fallback {
            Fallback::Required => None,
            fallback => fallback.describe(),
        }
    }

    fn push(&mut self, written: &str, role: Role) {
        let written = written.into();
        self.steps.push(Step { written, role });
    }

    fn push_each(&mut self, parts: &[&str], role: Role) {
        for part in parts {
            self.push(part, role);
        }
    }

    fn enter_section(&mut self, keys: &'static [KeyInfo], parts: &[&str]) {
        let [first, rest @ ..] = parts else {
            self.holds = Holds::Map;
            return;
        };
        let exact = keys.iter().find(|key| key.name == *first);
        let Some(key) = exact.or_else(|| keys.iter().find(|key| is_spelling_of(key.name, first)))
        else {
            self.suggestion = suggest::closest(first, keys.iter().map(|key| key.name));
            return self.push_each(parts, Role::Unknown);
        };
        self.push(first, Role::Declared(key.name));
        if rest.is_empty() {
            self.info = Some(key);
        }
        self.enter(&key.shape, rest);
    }

    fn enter(&mut self, shape: &'static Shape, parts: &[&str]) {
        match shape {
            Shape::Section(keys) => self.enter_section(keys, parts),
            Shape::KubeletFields => self.enter_fields("", parts),
            Shape::Either { scalar, .. } if parts.is_empty() => self.enter(scalar, parts),
            Shape::Either { map, .. } => self.enter(map, parts),
            Shape::Map { .. } | Shape::KubeletFlags if parts.is_empty() => self.holds = Holds::Map,
            Shape::Map { values, .. } => self.enter_map(values, parts),
            Shape::KubeletFlags => self.push(&parts.join("."), Role::Chosen),
            Shape::Any => self.push_each(parts, Role::Chosen),
            _ if !parts.is_empty() => self.push_each(parts, Role::Unknown),
            Shape::Switch => self.holds = Holds::Switch,
            Shape::List(_) => self.holds = Holds::List,
            _ => self.holds = Holds::Value,
        }
    }

    /// The chosen name ends at the first dot after which the rest is a key of its value.
    fn enter_map(&mut self, values: &'static Shape, parts: &[&str]) {
        let is_followed_by_keys = |length: &usize| {
            let mut below = Self::empty();
            below.enter(values, &parts[*length..]);
            below.is_known()
        };
        let length = (1..parts.len()).find(is_followed_by_keys);
        let (name, rest) = parts.split_at(length.unwrap_or(parts.len()));
        self.push(&name.join("."), Role::Chosen);
        self.enter(values, rest);
    }

    fn enter_fields(&mut self, parent: &str, parts: &[&str]) {
        let [first, rest @ ..] = parts else {
            self.holds = Holds::Map;
            return;
        };
        // A field that the newest minor has dropped may still be a host's.
        let catalogs = [catalog::newest(), catalog::oldest()]
            .into_iter()
            .map(Catalog::of);
        let mut fields = catalogs.flat_map(|catalog| catalog.children(parent));
        let Some((name, field)) = fields.find(|(name, _)| is_spelling_of(name, first)) else {
            let fields = Catalog::of(catalog::newest()).children(parent);
            self.suggestion = suggest::closest(first, fields.map(|(name, _)| name));
            return self.push_each(parts, Role::Unknown);
        };
        self.push(first, Role::Declared(name));
        if rest.is_empty() {
            self.field = Some(field);
        }
        match &field.kind {
            Type::Object => self.enter_fields(field.path, rest),
            Type::Map(_) if rest.is_empty() => self.holds = Holds::Map,
            Type::Map(_) => self.push(&rest.join("."), Role::Chosen),
            _ if !rest.is_empty() => self.push_each(rest, Role::Unknown),
            Type::Bool => self.holds = Holds::Switch,
            Type::List(_) => self.holds = Holds::List,
            _ => self.holds = Holds::Value,
        }
    }
}

/// Says whether a word is a key's name apart from case and separators, as `Node IP` is `nodeIP`.
pub fn is_spelling_of(name: &str, word: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        let letters = text
            .chars()
            .filter(|c| !c.is_whitespace() && !matches!(c, '-' | '_'));
        letters.map(|letter| letter.to_ascii_lowercase())
    }
    letters(name).eq(letters(word))
}

#[cfg(test)]
mod tests {
    use super::KeyPath;

    #[test]
    fn a_chosen_name_keeps_its_dots_and_its_case() {
        for (text, keys) in [
            (
                "labels.example.org/Team",
                &["labels", "example.org/Team"][..],
            ),
            ("Node IP", &["nodeIP"]),
            ("KUBELET.MAXPODS", &["kubelet", "maxPods"]),
            (
                "kubelet.evictionHard.memory.available",
                &["kubelet", "evictionHard", "memory.available"],
            ),
            ("files./etc/a.conf.mode", &["files", "/etc/a.conf", "mode"]),
            ("files.\"/etc/a.mode\"", &["files", "/etc/a.mode"]),
            ("vars.net.vlan", &["vars", "net", "vlan"]),
        ] {
            let path = KeyPath::parse(text).unwrap();
            assert_eq!(path.keys(), keys);
            assert!(path.is_known(), "{text}");
        }
    }
}
