//! Gives written settings their types, as go-toml does when it fills containerd's structs.

use std::sync::Arc;

use super::ignored::{Cause, Unknown};
use super::layer::{Layer, Written};
use super::load::Loader;
use super::refusals::WRONG_TYPE;
use crate::catalog::containerd::names::{CRI, PLUGINS};
use crate::catalog::containerd::schema::{Schema, Type};
use crate::catalog::containerd::{Behaviour, Catalog};
use crate::diagnostic::quoted;
use crate::syntax::toml::{self, Document, Path};

/// The tables of the CRI that are embedded structs in pkg/cri/config/config.go of 1.x.
const EMBEDDED_TABLES: [&str; 4] = [
    "containerd",
    "cni",
    "x509_key_pair_streaming",
    "image_decryption",
];

enum Lookup<'a> {
    /// With the path as containerd spells it.
    Found(Path, &'a Schema),
    /// So many keys lead to a table, which lacks the next.
    UnknownAfter(usize),
    /// It lies in a table that stands where a value should, which has its own finding.
    InsideValue,
}

fn look_up<'a>(catalog: &'a Catalog, path: &Path) -> Lookup<'a> {
    let mut schema = &catalog.schema;
    let mut keys = Vec::new();
    for (index, key) in path.iter().enumerate() {
        let found = match schema.of {
            Type::Table => {
                let mut fields = schema.keys.iter();
                fields.find(|(name, _)| catalog.takes_for(key, name))
            }
            Type::Map | Type::Any => schema.child(key).map(|child| (key, child)),
            _ => return Lookup::InsideValue,
        };
        let Some((name, child)) = found else {
            return Lookup::UnknownAfter(index);
        };
        keys.push(Arc::clone(name));
        schema = child;
    }
    Lookup::Found(keys.into_iter().collect(), schema)
}

impl Loader<'_> {
    /// Decodes one file's top level. The plugins' tables stay as they are until all files are merged.
    pub(super) fn decode_file(&mut self, file: Layer) -> Layer {
        let mut decoded = Layer::default();
        let plugins = Path::of(&[PLUGINS]);
        for (path, written) in file.entries {
            if path.len() > 1 && self.catalog.takes_for(path.key(0), PLUGINS) {
                decoded.entries.insert(path.rebased(1, &plugins), written);
            } else {
                self.decode(path, written, &mut decoded);
            }
        }
        decoded
    }

    /// Moves keys into the embedded table that they are read for (`valueFromTree` in go-toml 1's marshal.go).
    pub(super) fn sink_lifted_keys(&mut self, cri: &Path, layer: &mut Layer) {
        for name in EMBEDDED_TABLES {
            let table = cri.join(&[name]);
            let schema = self.catalog.schema.find(&Path::of(&[PLUGINS, CRI, name]));
            if layer.span_of(&table).is_some() {
                continue;
            }
            for path in layer.children(cri) {
                let mut fields = schema.into_iter().flat_map(Schema::names);
                if fields.any(|field| self.catalog.takes_for(path.name(), field)) {
                    layer.shift(&path, &table.join(&[path.name()]), &mut self.ignored);
                }
            }
        }
    }

    pub(super) fn decode(&mut self, path: Path, mut written: Written, into: &mut Layer) {
        match look_up(self.catalog, &path) {
            Lookup::Found(path, schema) => match schema.of.convert(&written.value) {
                Some(value) => {
                    written.value = value;
                    into.set(path, written, &mut self.ignored);
                }
                None if self.is_shadowed(&written, path.name()) => {}
                None => self.refuse_type(&written, schema.of),
            },
            Lookup::UnknownAfter(known) => {
                written.ignore(Cause::Unknown(Unknown { path, known }), &mut self.ignored);
            }
            Lookup::InsideValue => {}
        }
    }

    /// Says whether the key also stands under its own spelling, after which go-toml 1 tries no other.
    fn is_shadowed(&self, written: &Written, name: &str) -> bool {
        let exact = written.path.parent().join(&[name]);
        let has_it = |document: &Document| {
            Arc::ptr_eq(&document.source, &written.span.source)
                && document.entries.contains_key(&exact)
        };
        exact != written.path
            && !self.has(Behaviour::FoldsAnyCase)
            && self.files.documents().any(has_it)
    }

    pub(super) fn refuse_type(&mut self, written: &Written, wanted: Type) {
        let name = quoted(written.path.name());
        let wanted = wanted.describe();
        let found = toml::describe(&written.value);
        let message = format!("{name} must be {wanted}, but is {found}, so containerd exits");
        self.refusals.push(WRONG_TYPE.at(&written.span, message));
    }
}
