//! A host or a range as its profile lists it: an entry under `hosts`, or a row of an inventory.

use std::path::PathBuf;
use std::sync::Arc;

use super::discover::BAD_HOST_NAME;
use super::form::local_path;
use super::reader::BAD_VALUE;
use super::{keys, tags};
use crate::base::source::{Span, Spanned};
use crate::diagnostic::{Finding, quoted};
use crate::syntax::yaml::{Entry, Tree, Value};

/// A file that `extends` names.
pub type Target = Spanned<PathBuf>;

pub struct Listed {
    /// A name, or a range of them.
    pub pattern: Arc<str>,
    pub span: Span,
    pub extends: Vec<Target>,
    pub settings: Tree,
    /// Whether it is a single name under `hosts`, which may refine a range or a row.
    pub may_refine: bool,
}

impl Listed {
    /// Reads an entry under `hosts`.
    pub fn of_entry(entry: &Entry) -> Result<Self, Box<Finding>> {
        let (name, settings) = (&entry.key, &entry.value);
        if !settings.is_map() && !settings.is_null() {
            let message = format!(
                "the host {} is {}, but must be a map of settings, or empty",
                quoted(name),
                settings.describe()
            );
            return Err(Box::new(BAD_VALUE.at(&settings.span, message)));
        }
        // `labels:` one level too far left would otherwise be a host.
        let inner = settings.entries();
        if keys::is_top_level(name)
            && !inner.is_empty()
            && !inner.iter().any(|inner| keys::is_top_level(&inner.key))
        {
            let message = format!("{} stands where a host's name belongs", quoted(name));
            let finding = BAD_HOST_NAME.at(&entry.key_span, message);
            let help = "indent it under a host, or move it to the top level";
            return Err(Box::new(finding.with_help(help)));
        }
        Ok(Self {
            may_refine: !name.contains('['),
            ..Self::of_row(name, &entry.key_span, settings)?
        })
    }

    /// Reads a row of an inventory, whose settings may have `extends` among them.
    pub fn of_row(pattern: &Arc<str>, span: &Span, settings: &Tree) -> Result<Self, Box<Finding>> {
        Ok(Self {
            pattern: Arc::clone(pattern),
            span: span.clone(),
            extends: targets(settings)?,
            settings: without(settings, &[keys::EXTENDS]),
            may_refine: false,
        })
    }
}

/// Reads the `extends` of a file or of a host.
pub fn targets(layer: &Tree) -> Result<Vec<Target>, Box<Finding>> {
    let Some(extends) = layer.get(keys::EXTENDS) else {
        return Ok(Vec::new());
    };
    tags::refuse_in(keys::EXTENDS, extends)?;
    let target = |item: &Tree| match local_path(item) {
        Some(path) => Ok(Spanned::new(path, &item.span)),
        None => {
            let held = item.describe();
            let message = format!("extends holds {held}, but must be a path or a list of paths");
            Err(Box::new(BAD_VALUE.at(&item.span, message)))
        }
    };
    extends.items().iter().map(target).collect()
}

/// Gives a layer without some of its keys.
pub fn without(layer: &Tree, keys: &[&str]) -> Tree {
    let stays = |entry: &&Entry| !keys.contains(&&*entry.key);
    if layer.entries().iter().all(|entry| stays(&entry)) {
        return layer.clone();
    }
    Tree {
        value: Value::Map(layer.entries().iter().filter(stays).cloned().collect()),
        span: layer.span.clone(),
    }
}
