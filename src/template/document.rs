//! A map that templates mostly write out whole, as the built-in one does with `config | yaml`.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};
use serde_json::Value as Json;

use crate::base::recent::Recent;
use crate::syntax::yaml;

/// It becomes one of the engine's own values only if a template looks into it.
#[derive(Debug)]
pub struct Document {
    json: Arc<Json>,
    value: OnceLock<Value>,
}

impl Document {
    /// Makes the variable for a JSON object.
    pub fn variable(json: &Arc<Json>) -> Value {
        Value::from_object(Self {
            json: Arc::clone(json),
            value: OnceLock::new(),
        })
    }

    fn value(&self) -> &Value {
        self.value.get_or_init(|| Serde(&*self.json).into())
    }

    /// Writes it as YAML in the order of its keys. An entry that hosts share is written once.
    pub(super) fn to_yaml(&self) -> Result<String, String> {
        thread_local! {
            static WRITTEN: Recent<Vec<u8>, Rc<str>> = const { Recent::new() };
        }
        let mut entries = Vec::from_iter(self.json.as_object().into_iter().flatten());
        if entries.is_empty() {
            return yaml::write::to_string(self.value());
        }
        entries.sort_by_key(|(key, _)| *key);
        let mut text = String::new();
        let mut spelt = Vec::new();
        for (key, value) in entries {
            spelt.clear();
            serde_json::to_writer(&mut spelt, &(key, value)).map_err(|error| error.to_string())?;
            let write = || {
                let entry = Value::from_pairs([(key.as_str(), Value::from(Serde(value)))]);
                yaml::write::to_string(&entry).map(Rc::from)
            };
            text += &WRITTEN.with(|recent| recent.get_or_try(&spelt, spelt.len(), write))?;
        }
        Ok(text)
    }
}

impl Object for Document {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.value().as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let object = self.value().as_object();
        object.map_or(Enumerator::Empty, |object| object.enumerate())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::syntax::yaml::write::tests::awkward_text;

    #[test]
    fn is_written_as_the_whole_map_would_be() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..2_000 {
            let mut json = json!({});
            for _ in 0..rng.usize(..4) {
                let text = awkward_text(&mut rng);
                let values = [
                    json!(text),
                    json!([text, {"b": 1, "a": 1.0}]),
                    json!({&text: {}, "a": []}),
                    json!(null),
                ];
                json[awkward_text(&mut rng)] = values[rng.usize(..values.len())].clone();
            }
            let variable = Document::variable(&Arc::new(json.clone()));
            let document = variable.downcast_object_ref::<Document>().unwrap();
            let whole = yaml::write::to_string(&Value::from(Serde(&json)));
            assert_eq!(document.to_yaml(), whole, "{json}");
        }
    }
}
