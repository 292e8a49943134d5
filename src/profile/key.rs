//! How a key is declared: once, with its form, its default, its meaning and the field that it maps to.

use super::form::{Form, Parse, Section};
use super::reader::Reader;
use super::shape::{DefaultValue, Exception, Fallback, KeyInfo};
use super::slot::{Defaulted, Mapped, Optional};
use crate::base::source::Spanned;
use crate::syntax::yaml::{Entry, Tree};

/// A struct whose fields are the keys of one map. [`keys!`] declares one.
pub trait Keys: Sized {
    const NAMES: &'static [&'static str];

    fn describe() -> Vec<KeyInfo>;

    /// Says whether the value of one of its keys was refused.
    fn has_refused_value(&self) -> bool;

    /// Reads the keys from a map, if there is one. Gives nothing if a required key has no value.
    fn read<'a>(map: Option<&'a Tree>, reader: &mut Reader<'a>) -> Option<Self>;
}

/// Declares a struct of keys. Each field reads `/// MEANING "name" field: Slot = declaration,`.
/// A field's doc comment is the key's meaning in the schema and the docs.
macro_rules! keys {
    (
        $(#[$doc:meta])*
        pub struct $type:ident {
            $($(#[doc = $meaning:literal])+ $name:literal $field:ident: $slot:ty = $declaration:expr,)+
        }
    ) => {
        $(#[$doc])*
        pub struct $type {
            $($(#[doc = $meaning])+ pub $field: $slot,)+
        }

        impl $crate::profile::key::Keys for $type {
            const NAMES: &'static [&'static str] = &[$($name),+];

            fn describe() -> Vec<$crate::profile::shape::KeyInfo> {
                use $crate::profile::key::Declaration;
                vec![$($declaration.describe($name, concat!($($meaning),+).trim())),+]
            }

            fn has_refused_value(&self) -> bool {
                use $crate::profile::slot::Slot;
                $(self.$field.is_refused())||+
            }

            fn read<'a>(
                map: Option<&'a $crate::syntax::yaml::Tree>,
                reader: &mut $crate::profile::reader::Reader<'a>,
            ) -> Option<Self> {
                use $crate::profile::key::Declaration;
                if let Some(map) = map {
                    reader.refuse_unknown_keys(map, Self::NAMES);
                }
                // Every key is read before any is missed, so that one run reports all faults.
                $(
                    let entry = map.and_then(|map| map.entry($name));
                    let $field = reader.under($name, |reader| $declaration.read(entry, reader));
                )+
                Some(Self { $($field: $field?),+ })
            }
        }
    };
}
pub(crate) use keys;

pub trait Declaration: Sized {
    /// What the typed host holds for this key.
    type Slot;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo;

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot>;

    /// Names the kubelet's field or flag that takes the value.
    fn maps_to(self, field: &'static str) -> MapsTo<Self> {
        MapsTo { key: self, field }
    }
}

/// Declares a key that has no value unless it is set.
pub fn optional<F: Form>(form: F) -> OptionalKey<F> {
    OptionalKey {
        form,
        fallback: Fallback::Nothing,
    }
}

pub struct OptionalKey<F> {
    form: F,
    fallback: Fallback,
}

impl<F> OptionalKey<F> {
    /// Tells the docs what holds without the key, where that is worked out from other keys.
    pub fn otherwise(mut self, description: &'static str) -> Self {
        self.fallback = Fallback::Described(description);
        self
    }
}

impl<F: Form> Declaration for OptionalKey<F> {
    type Slot = Optional<F::Value>;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo {
        info(name, meaning, &self.form, self.fallback)
    }

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot> {
        Some(read_value(&self.form, entry, reader))
    }
}

/// Declares a key without which nothing else can be judged. Its section reports its absence.
pub fn required<F: Form>(form: F) -> RequiredKey<F> {
    RequiredKey(form)
}

pub struct RequiredKey<F>(F);

impl<F: Form> Declaration for RequiredKey<F> {
    type Slot = Spanned<F::Value>;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo {
        info(name, meaning, &self.0, Fallback::Required)
    }

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot> {
        match read_value(&self.0, entry, reader) {
            Optional::Stated(stated) => Some(stated),
            _ => None,
        }
    }
}

/// Declares a key with a default, spelt as in a profile. `HOST` in it stands for the host's name.
pub fn defaulted<F: Parse>(form: F, text: &'static str) -> DefaultedKey<F> {
    DefaultedKey {
        form,
        default: DefaultValue {
            text,
            exception: None,
        },
        is_always_explained: false,
        used_with: None,
    }
}

pub struct DefaultedKey<F> {
    form: F,
    default: DefaultValue,
    is_always_explained: bool,
    used_with: Option<&'static str>,
}

impl<F> DefaultedKey<F> {
    /// Makes `text` the default of the hosts where the top-level `key` has `value`.
    pub fn but_with(mut self, key: &'static str, value: &'static str, text: &'static str) -> Self {
        self.default.exception = Some(Exception { key, value, text });
        self
    }

    /// Has `explain` show the default, which it otherwise does only for the kubelet's settings.
    pub fn always_explained(mut self) -> Self {
        self.is_always_explained = true;
        self
    }

    /// Has `explain` show the default on the hosts that set the top-level `key`.
    pub fn explained_with(mut self, key: &'static str) -> Self {
        self.used_with = Some(key);
        self.always_explained()
    }
}

impl<F: Parse> Declaration for DefaultedKey<F> {
    type Slot = Defaulted<F::Value>;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo {
        KeyInfo {
            is_always_explained: self.is_always_explained,
            used_with: self.used_with,
            ..info(name, meaning, &self.form, Fallback::Value(self.default))
        }
    }

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot> {
        if let Optional::Stated(Spanned { value, span }) = read_value(&self.form, entry, reader) {
            let span = Some(span);
            return Some(Defaulted { value, span });
        }
        let text = self.default.for_host(&reader.entry.name, reader.settings);
        let value = self.form.parse(&text).expect("a default fits its key");
        Some(Defaulted { value, span: None })
    }
}

/// Declares a section whose keys have their defaults where it is not set.
pub fn section<K: Keys>() -> SectionKey<K> {
    SectionKey(Section::FORM)
}

pub struct SectionKey<K>(Section<K>);

impl<K: Keys> Declaration for SectionKey<K> {
    type Slot = Defaulted<K>;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo {
        info(name, meaning, &self.0, Fallback::Nothing)
    }

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot> {
        Some(match read_value(&self.0, entry, reader) {
            Optional::Stated(Spanned { value, span }) => Defaulted {
                value,
                span: Some(span),
            },
            _ => Defaulted {
                value: K::read(None, reader)?,
                span: None,
            },
        })
    }
}

pub struct MapsTo<D> {
    key: D,
    field: &'static str,
}

impl<D: Declaration> Declaration for MapsTo<D> {
    type Slot = Mapped<D::Slot>;

    fn describe(&self, name: &'static str, meaning: &str) -> KeyInfo {
        KeyInfo {
            field: Some(self.field),
            ..self.key.describe(name, meaning)
        }
    }

    fn read<'a>(&self, entry: Option<&'a Entry>, reader: &mut Reader<'a>) -> Option<Self::Slot> {
        Some(Mapped {
            slot: self.key.read(entry, reader)?,
            field: self.field,
        })
    }
}

fn info(name: &'static str, meaning: &str, form: &impl Form, fallback: Fallback) -> KeyInfo {
    KeyInfo {
        name,
        meaning: meaning.into(),
        shape: form.shape(),
        fallback,
        field: None,
        is_always_explained: false,
        used_with: None,
    }
}

fn read_value<'a, F: Form>(
    form: &F,
    entry: Option<&'a Entry>,
    reader: &mut Reader<'a>,
) -> Optional<F::Value> {
    let Some(Entry { value: tree, .. }) = entry else {
        return Optional::Absent;
    };
    if tree.is_null() {
        return Optional::Removed;
    }
    match form.read(tree, reader) {
        Some(value) => Optional::Stated(Spanned::new(value, &tree.span)),
        None => Optional::Refused(tree.span.clone()),
    }
}
