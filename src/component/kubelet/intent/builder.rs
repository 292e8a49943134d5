//! How a setting takes its place beside what `kubelet` and `flags` say.

use serde_json::Value as Json;

use crate::base::source::Span;
use crate::catalog::Catalog;
use crate::catalog::value::{Origin, Setting};
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::decode::Fields;
use crate::component::kubelet::{compare, flag_value};
use crate::diagnostic::{Finding, quoted};
use crate::profile::host::{CONFLICTING_SETTINGS, Host};
use crate::profile::keys;

pub struct Builder<'a> {
    pub host: &'a Host,
    pub catalog: &'static Catalog,
    pub fields: Fields,
    pub user_args: &'a [Arg],
    pub args: Vec<Arg>,
    pub findings: &'a mut Vec<Finding>,
}

pub fn text_from(text: impl Into<String>, span: &Span) -> Setting {
    Setting::of_text(text, &Origin::File(span.clone()))
}

impl Builder<'_> {
    pub fn user_flag(&self, name: &str) -> Option<&Arg> {
        self.user_args.iter().rfind(|arg| arg.name == name)
    }

    pub fn has_user_flag_for(&self, field: &str) -> bool {
        if self.user_args.is_empty() {
            return false;
        }
        let flag = self.catalog.flag_for(field);
        flag.is_some_and(|flag| self.user_flag(flag.name).is_some())
    }

    /// Says whether `flags` sets a field, or `kubelet` gives it a value that passes `test`.
    pub fn user_sets(&self, field: &str, test: impl Fn(&Setting) -> bool) -> bool {
        self.fields.get(field).is_some_and(test) || self.has_user_flag_for(field)
    }

    /// Writes a setting as a field where the minor has it, and as a flag before that.
    fn write(&mut self, field: &'static str, setting: Setting) {
        if self.catalog.field(field).is_some() || !self.write_as_flag(field, &setting) {
            self.fields.insert(field, setting);
        }
    }

    /// Writes a setting as the flag that stands for its field. Says whether there is one.
    pub fn write_as_flag(&mut self, field: &str, setting: &Setting) -> bool {
        let Some(flag) = self.catalog.flag_for(field) else {
            return false;
        };
        for value in flag_value::spell(flag, setting) {
            self.args.push(Arg::new(flag.name, value, setting.span()));
        }
        true
    }

    /// Sets a field from the key that maps to it. `kubelet` must not contradict that.
    pub fn state(&mut self, field: &'static str, setting: Setting) {
        self.state_by(key_of(field), field, setting);
    }

    /// Sets a field that follows from `key`. `kubelet` must not contradict that.
    pub fn state_by(&mut self, key: &str, field: &'static str, setting: Setting) {
        match self.fields.get(field) {
            Some(other) if !other.is_null() => {
                if !compare::same(field, &setting, other) {
                    self.findings.push(conflict(key, &setting, field, other));
                }
            }
            _ => self.write(field, setting),
        }
    }

    /// Sets what follows from other keys, unless `kubelet` or `flags` has a value of its own.
    pub fn imply(&mut self, field: &'static str, setting: Setting) {
        if !self.user_sets(field, |own| !own.is_null()) {
            self.write(field, setting);
        }
    }

    /// Sets a built-in default, which `null` on it or on an object above it removes.
    pub fn default(&mut self, field: &'static str, value: impl Into<Json>) {
        let parents = field.match_indices('.').map(|(end, _)| &field[..end]);
        let is_null = |path| self.fields.get(path).is_some_and(Setting::is_null);
        if !parents.chain([field]).any(is_null) {
            self.imply(field, Setting::from_json(&value.into(), &Origin::Nodepack));
        }
    }

    /// States the text of a key that is set at `span`, and implies one that is only its default.
    pub fn state_or_imply(&mut self, field: &'static str, text: &str, span: Option<&Span>) {
        match span {
            Some(span) => self.state(field, text_from(text, span)),
            None => self.imply(field, Setting::of_text(text, &Origin::Nodepack)),
        }
    }
}

/// Names the profile key that maps to a field.
pub fn key_of(field: &'static str) -> &'static str {
    keys::for_field(field).map_or(field, |key| &key.path)
}

pub fn conflict(key: &str, stated: &Setting, field: &str, other: &Setting) -> Finding {
    let message = format!(
        "{key} gives {}, but kubelet.{field} is {}",
        quoted(&stated.to_string()),
        quoted(&other.to_string())
    );
    CONFLICTING_SETTINGS
        .finding(message)
        .at(other.span())
        .also(stated.span(), key)
}
