//! The forms that a key's value can have. Each reads a value into its type, and describes itself.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use super::grammar;
use super::key::Keys;
use super::reader::Reader;
use super::shape::Shape;
use crate::base::source::{Span, Spanned};
use crate::base::suggest;
use crate::syntax::yaml::{Tree, scalar};

/// Parses a scalar. The error says what the value must be.
pub type Grammar<T> = fn(&str) -> Result<T, String>;

pub trait Form {
    type Value;

    fn shape(&self) -> Shape;

    /// Reads a value that is not null, or reports why it cannot.
    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Self::Value>;
}

/// A form whose value can be spelt as one text, which lets it have a default.
pub trait Parse: Form {
    fn parse(&self, text: &str) -> Result<Self::Value, String>;
}

fn read_scalar<P: Parse>(form: &P, tree: &Tree, reader: &mut Reader) -> Option<P::Value> {
    let parsed = match tree.text() {
        Some(text) => form.parse(text),
        None => Err("it must be a single value".into()),
    };
    parsed
        .inspect_err(|cause| reader.refuse(tree, cause, None))
        .ok()
}

/// A scalar that its grammar turns into another type. The text names that type in the docs.
pub struct Scalar<T>(pub &'static str, pub Grammar<T>);

impl<T> Form for Scalar<T> {
    type Value = T;

    fn shape(&self) -> Shape {
        Shape::Scalar(self.0)
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<T> {
        read_scalar(self, tree, reader)
    }
}

impl<T> Parse for Scalar<T> {
    fn parse(&self, text: &str) -> Result<T, String> {
        self.1(text)
    }
}

/// A scalar that must pass a grammar, and stays as it was written.
pub struct Text(pub &'static str, pub Grammar<()>);

pub const TEXT: Text = Text("text", grammar::text);
pub const LINE: Text = Text("text", grammar::one_line);

impl Form for Text {
    type Value = String;

    fn shape(&self) -> Shape {
        Shape::Scalar(self.0)
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<String> {
        read_scalar(self, tree, reader)
    }
}

impl Parse for Text {
    fn parse(&self, text: &str) -> Result<String, String> {
        self.1(text).map(|()| text.to_owned())
    }
}

pub struct Switch;

impl Form for Switch {
    type Value = bool;

    fn shape(&self) -> Shape {
        Shape::Switch
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<bool> {
        self.parse(tree.text().unwrap_or_default())
            .inspect_err(|cause| reader.refuse(tree, cause, None))
            .ok()
    }
}

impl Parse for Switch {
    fn parse(&self, text: &str) -> Result<bool, String> {
        scalar::boolean(text).ok_or_else(|| "it must be true or false".into())
    }
}

/// One of these values, each under the name that the function gives it.
pub struct OneOf<T: 'static>(pub &'static [T], pub fn(T) -> &'static str);

impl<T: Copy> OneOf<T> {
    fn names(&self) -> Vec<&'static str> {
        self.0.iter().copied().map(self.1).collect()
    }
}

impl<T: Copy> Form for OneOf<T> {
    type Value = T;

    fn shape(&self) -> Shape {
        Shape::Choice {
            names: self.names(),
            aliases: Vec::new(),
        }
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<T> {
        let text = tree.text().unwrap_or_default();
        let refuse =
            |cause: &String| reader.refuse(tree, cause, suggest::did_you_mean(text, self.names()));
        self.parse(text).inspect_err(refuse).ok()
    }
}

impl<T: Copy> Parse for OneOf<T> {
    fn parse(&self, text: &str) -> Result<T, String> {
        let found = self.0.iter().copied().find(|value| self.1(*value) == text);
        found.ok_or_else(|| format!("it must be one of {}", self.names().join(", ")))
    }
}

/// Declares an enum with the name of each value in profiles, and its form as `FORM`.
macro_rules! choice {
    ($(#[$doc:meta])* pub enum $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $type {
            pub const FORM: $crate::profile::form::OneOf<Self> =
                $crate::profile::form::OneOf(&[$(Self::$variant),+], Self::name);

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}
pub(crate) use choice;

/// A path on this machine, relative to the file that names it.
pub struct LocalPath;

/// Resolves a value that should be a local path, if it is one.
pub fn local_path(tree: &Tree) -> Option<PathBuf> {
    let text = LINE.parse(tree.text()?).ok()?;
    Some(tree.span.source.folder.join(text))
}

impl Form for LocalPath {
    type Value = PathBuf;

    fn shape(&self) -> Shape {
        Shape::Scalar("local path")
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<PathBuf> {
        LINE.read(tree, reader)?;
        local_path(tree)
    }
}

/// A list, or a single item. Items that are refused are left out.
pub struct List<F>(pub F);

impl<F: Form> Form for List<F> {
    type Value = Vec<Spanned<F::Value>>;

    fn shape(&self) -> Shape {
        Shape::List(Box::new(self.0.shape()))
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Self::Value> {
        let mut items = Vec::new();
        for item in tree.items() {
            if item.is_null() {
                reader.refuse(item, "a list has no empty items", None);
            } else if let Some(value) = self.0.read(item, reader) {
                items.push(Spanned::new(value, &item.span));
            }
        }
        // An empty list has a meaning, which one whose items were all refused must not get.
        let is_all_refused = items.is_empty() && !tree.items().is_empty();
        (!is_all_refused).then_some(items)
    }
}

/// A list in which one item may hold several values, with commas between them.
pub struct Commas<T>(pub Scalar<Vec<T>>);

impl<T> Form for Commas<T> {
    type Value = Vec<Spanned<T>>;

    fn shape(&self) -> Shape {
        Shape::List(Box::new(self.0.shape()))
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Self::Value> {
        let Scalar(name, grammar) = self.0;
        let mut values = Vec::new();
        for Spanned { value, span } in List(Scalar(name, grammar)).read(tree, reader)? {
            values.extend(value.into_iter().map(|value| Spanned::new(value, &span)));
        }
        Some(values)
    }
}

/// One entry of a map whose keys the user chooses.
pub struct Named<T> {
    pub name: Arc<str>,
    pub name_span: Span,
    pub value: T,
    pub span: Span,
}

/// A map whose keys the user chooses. Entries that are null or refused are left out.
pub struct Map<F> {
    /// The grammar of a key, and what stands for one in the docs.
    pub keys: Text,
    pub values: F,
}

pub const ANY_NAME: Text = Text("NAME", |_| Ok(()));

fn require_map(tree: &Tree, reader: &mut Reader) -> Option<()> {
    if !tree.is_map() {
        reader.refuse(tree, "it must be a map", None);
        return None;
    }
    Some(())
}

impl<F: Form> Form for Map<F> {
    type Value = Vec<Named<F::Value>>;

    fn shape(&self) -> Shape {
        Shape::Map {
            placeholder: self.keys.0,
            values: Box::new(self.values.shape()),
        }
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Self::Value> {
        require_map(tree, reader)?;
        let mut entries = Vec::new();
        for entry in tree.present() {
            let key = self.keys.1(&entry.key).inspect_err(|cause| reader.refuse_key(entry, cause));
            let value = reader.under(&entry.key, |reader| self.values.read(&entry.value, reader));
            if let (Ok(()), Some(value)) = (key, value) {
                entries.push(Named {
                    name: Arc::clone(&entry.key),
                    name_span: entry.key_span.clone(),
                    value,
                    span: entry.value.span.clone(),
                });
            }
        }
        Some(entries)
    }
}

/// Any value, for a component that reads it with the catalog's help.
pub struct Any;

impl Form for Any {
    type Value = Tree;

    fn shape(&self) -> Shape {
        Shape::Any
    }

    fn read<'a>(&self, tree: &'a Tree, _: &mut Reader<'a>) -> Option<Tree> {
        Some(tree.clone())
    }
}

/// A map that is passed on as it stands, nulls included.
pub struct FreeMap;

impl Form for FreeMap {
    type Value = Tree;

    fn shape(&self) -> Shape {
        let map = Map {
            keys: ANY_NAME,
            values: Any,
        };
        map.shape()
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Tree> {
        require_map(tree, reader)?;
        Some(tree.clone())
    }
}

/// Reads as its form does, but tells the schema of a closer shape.
pub struct Shaped<F>(pub F, pub fn() -> Shape);

impl<F: Form> Form for Shaped<F> {
    type Value = F::Value;

    fn shape(&self) -> Shape {
        self.1()
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<F::Value> {
        self.0.read(tree, reader)
    }
}

impl<F: Parse> Parse for Shaped<F> {
    fn parse(&self, text: &str) -> Result<F::Value, String> {
        self.0.parse(text)
    }
}

/// A map with the keys that `K` declares.
pub struct Section<K>(PhantomData<K>);

impl<K> Section<K> {
    pub const FORM: Self = Self(PhantomData);
}

impl<K: Keys> Form for Section<K> {
    type Value = K;

    fn shape(&self) -> Shape {
        Shape::Section(K::describe())
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<K> {
        if !tree.is_map() {
            let help = format!("its keys are {}", K::NAMES.join(", "));
            reader.refuse(tree, "it must be a map", Some(help));
            return None;
        }
        let section = K::read(Some(tree), reader);
        if section.is_none() {
            reader.report_missing_keys(tree, &K::describe());
        }
        section
    }
}

/// A value that has a short form and a long one.
pub enum Spelling<S, L> {
    Short(S),
    Long(L),
}

/// The first form for a scalar, and the second for a map.
pub struct Either<S, L>(pub S, pub L);

impl<S: Form, L: Form> Form for Either<S, L> {
    type Value = Spelling<S::Value, L::Value>;

    fn shape(&self) -> Shape {
        Shape::Either {
            scalar: Box::new(self.0.shape()),
            map: Box::new(self.1.shape()),
        }
    }

    fn read<'a>(&self, tree: &'a Tree, reader: &mut Reader<'a>) -> Option<Self::Value> {
        if tree.is_map() {
            self.1.read(tree, reader).map(Spelling::Long)
        } else {
            self.0.read(tree, reader).map(Spelling::Short)
        }
    }
}
