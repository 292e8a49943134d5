//! The keys that an inventory's columns set, and a row's values as one layer.

use std::collections::HashMap;
use std::sync::Arc;

use super::{BAD_INVENTORY, COLUMN_CASE};
use crate::base::source::Span;
use crate::base::suggest;
use crate::diagnostic::{Finding, quoted};
use crate::profile::key_path::{self, Capitalised, Holds, KeyPath};
use crate::profile::reader::UNKNOWN_KEY;
use crate::profile::{conceal, keys, overrides};
use crate::syntax::yaml::{Entry, Tree, Value, dotted};

pub struct Column {
    keys: Vec<Arc<str>>,
    /// For each of its keys, the first column that has the same ones up to there.
    rank: Vec<usize>,
    /// Where it is named.
    span: Span,
    pub holds: Holds,
    /// Whether its key says that its values are secret.
    pub is_secret: bool,
}

impl Column {
    pub fn name(&self) -> String {
        dotted(&Vec::from_iter(self.keys.iter().map(|key| &**key)))
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.span
            .text()
            .trim_matches('"')
            .trim()
            .eq_ignore_ascii_case(name)
    }

    /// Says whether a value in this column is secret, or has a secret among its parts.
    pub fn has_secret_in(&self, value: &Tree) -> bool {
        let layer = overrides::nest(self.keys.iter().map(|key| &**key), value.clone());
        !conceal::secrets_in(&layer).is_empty()
    }
}

#[derive(Default)]
pub struct Columns {
    all: Vec<Column>,
    /// How names were read that could have been read otherwise.
    pub notes: Vec<Finding>,
    /// The first column that has these keys, or starts with them.
    firsts: HashMap<Vec<Arc<str>>, usize>,
}

/// A row's value in one column.
pub struct Filled<'a> {
    pub column: &'a Column,
    pub value: Tree,
}

impl Columns {
    /// Adds the column of a key, and gives its number. A misspelt key is left to be reported with the hosts.
    pub fn add(&mut self, name: &str, span: &Span) -> Result<usize, Box<Finding>> {
        let mut column = column(name, span, &mut self.notes)?;
        let number = self.all.len();
        for length in 1..=column.keys.len() {
            let first = *self
                .firsts
                .entry(column.keys[..length].to_vec())
                .or_insert(number);
            if let Some(other) = self.all.get(first)
                && (length == column.keys.len() || length == other.keys.len())
            {
                let shorter = if length == other.keys.len() {
                    other
                } else {
                    &column
                };
                let message = format!("two columns set {}", quoted(&shorter.name()));
                let finding = BAD_INVENTORY
                    .at(span, message)
                    .also(Some(&other.span), "the other");
                return Err(Box::new(finding.with_help("keep one of the two")));
            }
            column.rank.push(first);
        }
        self.all.push(column);
        Ok(number)
    }

    pub fn get(&self, number: usize) -> &Column {
        &self.all[number]
    }

    pub fn has_secrets(&self) -> bool {
        self.all.iter().any(|column| column.is_secret)
    }
}

fn column(name: &str, span: &Span, notes: &mut Vec<Finding>) -> Result<Column, Box<Finding>> {
    let refuse = |message: String, help: &str| {
        Err(Box::new(BAD_INVENTORY.at(span, message).with_help(help)))
    };
    let Some(path) = KeyPath::parse(name) else {
        let help = "name the column after a key, such as `nodeIP` or `labels.NAME`; one that starts with `x-` is ignored";
        return refuse(
            format!("{} is not a path of keys joined by dots", quoted(name)),
            help,
        );
    };
    let (mut keys, mut holds) = (
        Vec::from_iter(path.keys().into_iter().map(Arc::<str>::from)),
        path.holds,
    );
    if key_path::is_spelling_of(keys::EXTENDS, name) {
        (keys, holds) = (vec![keys::EXTENDS.into()], Holds::List);
    } else if path.is_foreign() {
        let mut help = String::from(
            "to keep it, name it `vars.NAME`; to have it ignored, start its name with `x-`",
        );
        if KeyPath::parse(&format!("kubelet.{name}")).is_some_and(|field| field.is_known()) {
            help = format!("it is a kubelet field: write `kubelet.{name}`");
        }
        let finding = UNKNOWN_KEY.at(span, format!("unknown key {}", quoted(name)));
        let finding = finding
            .with_help(help)
            .with_help(suggest::did_you_mean(name, [keys::EXTENDS]));
        return Err(Box::new(finding));
    }
    match path.capitalised_name() {
        Some(Capitalised::Throughout(chosen)) => {
            for key in keys.iter_mut().filter(|key| ***key == *chosen) {
                *key = chosen.to_lowercase().into();
            }
            let message = format!(
                "the column {} is read as {}",
                quoted(name),
                quoted(&keys.join("."))
            );
            notes.push(COLUMN_CASE.at(span, message));
        }
        Some(Capitalised::AtTheStart(chosen)) => {
            let (written, lower) = (keys.join("."), chosen.to_lowercase());
            let message = format!(
                "the column {} may mean {} or {}, since the case of that name counts",
                quoted(name),
                quoted(chosen),
                quoted(&lower)
            );
            return refuse(
                message,
                &format!(
                    "write `{written}`, or `{}`",
                    written.replace(chosen, &lower)
                ),
            );
        }
        None => {}
    }
    let any_value = Tree {
        value: Value::Scalar {
            text: "any".into(),
            plain: true,
        },
        span: span.clone(),
    };
    let mut column = Column {
        keys,
        rank: Vec::new(),
        span: span.clone(),
        holds,
        is_secret: false,
    };
    column.is_secret = column.has_secret_in(&any_value);
    Ok(column)
}

/// Makes one layer of a row's values. `span` is the place of the host's name.
pub fn layer(mut row: Vec<Filled>, span: &Span) -> Tree {
    row.sort_by_key(|filled| &filled.column.rank);
    Tree {
        value: nest(&row, 0),
        span: span.clone(),
    }
}

/// Makes the map of the values whose first `depth` keys are the same.
fn nest(row: &[Filled], depth: usize) -> Value {
    let groups = row.chunk_by(|a, b| a.column.rank[depth] == b.column.rank[depth]);
    let entry = |group: &[Filled]| {
        let Filled { column, value } = &group[0];
        let mut value = value.clone();
        if column.keys.len() > depth + 1 {
            value.value = nest(group, depth + 1);
        }
        Entry {
            key: Arc::clone(&column.keys[depth]),
            key_span: column.span.clone(),
            value,
        }
    };
    Value::Map(groups.map(entry).collect())
}
