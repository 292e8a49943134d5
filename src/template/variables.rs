//! The variables of a host's templates. Each is computed only if a template names it.

use std::cell::OnceCell;
use std::sync::Arc;

use minijinja::Value;
use minijinja::machinery::{Token, tokenize};
use minijinja::value::Object;

use super::engine;

#[derive(Clone, Copy, PartialEq)]
pub enum Variable {
    Header,
    Host,
    NodeName,
    NodeIp,
    PodCidr,
    Labels,
    Taints,
    Version,
    Minor,
    Arch,
    Join,
    Cluster,
    CgroupDriver,
    CgroupVersion,
    CriEndpoint,
    RuntimeUnit,
    Slice,
    Machine,
    Reserved,
    Paths,
    Config,
    ConfigFlags,
    KubeconfigFlags,
    Flags,
    Unit,
    Vars,
}

/// The names are part of the public interface.
const NAMES: [(&str, Variable); 26] = [
    ("header", Variable::Header),
    ("host", Variable::Host),
    ("nodeName", Variable::NodeName),
    ("nodeIP", Variable::NodeIp),
    ("podCIDR", Variable::PodCidr),
    ("labels", Variable::Labels),
    ("taints", Variable::Taints),
    ("version", Variable::Version),
    ("minor", Variable::Minor),
    ("arch", Variable::Arch),
    ("join", Variable::Join),
    ("cluster", Variable::Cluster),
    ("cgroupDriver", Variable::CgroupDriver),
    ("cgroupVersion", Variable::CgroupVersion),
    ("criEndpoint", Variable::CriEndpoint),
    ("runtimeUnit", Variable::RuntimeUnit),
    ("slice", Variable::Slice),
    ("machine", Variable::Machine),
    ("reserved", Variable::Reserved),
    ("paths", Variable::Paths),
    ("config", Variable::Config),
    ("configFlags", Variable::ConfigFlags),
    ("kubeconfigFlags", Variable::KubeconfigFlags),
    ("flags", Variable::Flags),
    ("unit", Variable::Unit),
    ("vars", Variable::Vars),
];

/// For each of the [`NAMES`], whether some templates have it in their tags. They can read no other.
#[derive(Clone, Copy, Default)]
pub(super) struct Mentioned([bool; NAMES.len()]);

impl Mentioned {
    pub fn in_template(text: &str) -> Self {
        let mut mentioned = Self::default();
        for (token, _) in tokenize(text, false, engine::syntax()).map_while(Result::ok) {
            if let Token::Ident(word) = token
                && let Some(index) = NAMES.iter().position(|(name, _)| *name == word)
            {
                mentioned.0[index] = true;
            }
        }
        mentioned
    }

    pub fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] || other.0[index]))
    }
}

/// What a host's templates see.
pub struct Variables<'a> {
    compute: Box<dyn Fn(Variable) -> Value + 'a>,
    /// In the order of [`NAMES`].
    known: [OnceCell<Value>; NAMES.len()],
}

impl<'a> Variables<'a> {
    pub fn new(compute: impl Fn(Variable) -> Value + 'a) -> Self {
        Self {
            compute: Box::new(compute),
            known: Default::default(),
        }
    }

    /// Gathers the mentioned variables for the engine, with the one that only a kubeconfig has.
    pub(super) fn context(&self, mentioned: Mentioned, kubeconfig: Option<Value>) -> Value {
        let mut entries = Vec::with_capacity(NAMES.len());
        for (index, &(name, variable)) in NAMES.iter().enumerate() {
            if mentioned.0[index] {
                let value = self.known[index].get_or_init(|| (self.compute)(variable));
                entries.push((name, value.clone()));
            }
        }
        entries.extend(kubeconfig.map(|value| ("kubeconfig", value)));
        Value::from_object(Context(entries))
    }
}

/// So few entries are found faster in a list than a map is built.
#[derive(Debug)]
struct Context(Vec<(&'static str, Value)>);

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str()?;
        let (_, value) = self.0.iter().find(|(name, _)| *name == key)?;
        Some(value.clone())
    }
}
