//! What the declaration of a key says about it, for the schema, the docs, `explain` and `import`.

use crate::syntax::yaml::Tree;

/// Stands for the host's name in a default.
const HOST: &str = "HOST";

pub enum Shape {
    /// One value, with the name of its type for the docs.
    Scalar(&'static str),
    Switch,
    Choice {
        names: Vec<&'static str>,
        /// Other spellings that are accepted, but not advertised.
        aliases: Vec<&'static str>,
    },
    Section(Vec<KeyInfo>),
    /// Keys that the user chooses.
    Map {
        /// What stands for a key in the docs, such as `PATH`.
        placeholder: &'static str,
        values: Box<Shape>,
    },
    /// A list, or a single item.
    List(Box<Shape>),
    Either {
        scalar: Box<Shape>,
        map: Box<Shape>,
    },
    /// KubeletConfiguration fields, which the catalog judges.
    KubeletFields,
    KubeletFlags,
    Any,
}

pub struct KeyInfo {
    pub name: &'static str,
    pub meaning: String,
    pub shape: Shape,
    pub fallback: Fallback,
    /// The kubelet's field or flag that takes the key's value.
    pub field: Option<&'static str>,
    /// Whether `explain` shows its default where no profile sets it.
    pub is_always_explained: bool,
    /// The top-level key without which its default means nothing.
    pub used_with: Option<&'static str>,
}

/// What holds where no profile sets a key.
#[derive(Clone, Copy)]
pub enum Fallback {
    Nothing,
    Required,
    Value(DefaultValue),
    /// It follows from other keys, as these words say.
    Described(&'static str),
}

/// A default, spelt as a profile would spell it.
#[derive(Clone, Copy)]
pub struct DefaultValue {
    pub text: &'static str,
    pub exception: Option<Exception>,
}

/// Another default, for the hosts where a top-level key has a certain value.
#[derive(Clone, Copy)]
pub struct Exception {
    pub key: &'static str,
    pub value: &'static str,
    pub text: &'static str,
}

impl DefaultValue {
    /// Gives the default of the host that has this name and these settings.
    pub fn for_host(&self, name: &str, settings: &Tree) -> String {
        let text = match self.exception {
            Some(exception) if settings.text_at(exception.key) == Some(exception.value) => {
                exception.text
            }
            _ => self.text,
        };
        if text.contains(HOST) {
            text.replace(HOST, name)
        } else {
            text.into()
        }
    }
}

impl KeyInfo {
    /// Says whether its default has any bearing on a host with these settings.
    pub fn is_in_use(&self, settings: &Tree) -> bool {
        self.used_with.is_none_or(|key| settings.get(key).is_some())
    }

    /// Gives its meaning and its default in one text.
    pub fn description(&self) -> String {
        match self.fallback.describe() {
            Some(default) => format!("{}. Default: {default}", self.meaning),
            None => self.meaning.clone(),
        }
    }
}

impl Fallback {
    /// Says in Markdown what holds, if anything does.
    pub fn describe(self) -> Option<String> {
        match self {
            Self::Nothing => None,
            Self::Required => Some("none; it is required".into()),
            Self::Described(words) => Some(words.into()),
            Self::Value(DefaultValue {
                text,
                exception: None,
            }) => Some(format!("`{text}`")),
            Self::Value(DefaultValue {
                text,
                exception: Some(exception),
            }) => {
                let Exception {
                    key,
                    value,
                    text: other,
                } = exception;
                Some(format!("`{text}`; with `{key}: {value}`, `{other}`"))
            }
        }
    }
}
