//! The templates of single values, which a profile marks with `!template`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::Value;

use super::fault::{self, Fault, Limit};
use super::user::UserTemplate;
use super::{Compiled, FILE_TEMPLATE, FileTemplate, engine};
use crate::base::limits;
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span};
use crate::diagnostic::Finding;

/// The templates that have been used so far, by their text.
#[derive(Default)]
pub struct ValueTemplates(Mutex<HashMap<Arc<str>, Compiled>>);

/// Why a value's template gave no text.
pub struct ValueFault {
    fault: Fault,
    text: Arc<str>,
}

impl ValueTemplates {
    /// Renders a template. The first host that uses it compiles it for all.
    pub fn render(&self, text: &Arc<str>, context: &Value) -> Result<String, ValueFault> {
        let render = || {
            let compiled = self.compiled(text)?;
            let FileTemplate { engine, template } = &*compiled;
            match template.render(engine, FILE_TEMPLATE, context.clone()) {
                Ok(output) if output.len() <= limits::TEMPLATE_OUTPUT_BYTES => Ok(output),
                Ok(_) => Err(Fault::past(Limit::Output, 0..0)),
                Err(error) => Err(template.fault(fault::innermost(&error))),
            }
        };
        render().map_err(|fault| ValueFault {
            fault,
            text: Arc::clone(text),
        })
    }

    fn compiled(&self, text: &Arc<str>) -> Compiled {
        let compile = || {
            let mut engine = engine::new();
            let source = Source::new(FILE_TEMPLATE, &**text);
            let template = UserTemplate::compile(&mut engine, FILE_TEMPLATE, &source)?;
            Ok(Arc::new(FileTemplate { engine, template }))
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(Arc::clone(text))
            .or_insert_with(compile)
            .clone()
    }
}

impl ValueFault {
    /// Reports the fault at the value of `key`. Nothing is quoted from a value that may be secret.
    pub fn finding(&self, key: &str, place: &Span) -> Finding {
        let name = format!("of {key}");
        let secrecy = if place.holds_concealed() {
            Secrecy::Secret
        } else {
            Secrecy::Public
        };
        let source = Source::decode_with(Path::new(&name), self.text.as_bytes(), secrecy)
            .unwrap_or_else(|_| Source::new(name, ""));
        let mut finding = *self.fault.finding(&source);
        finding.span = finding.span.map(|within| place.narrow(within.text()));
        finding
    }
}
