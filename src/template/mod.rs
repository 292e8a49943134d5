//! The built-in templates and the user's own, and the variables that they see.

mod complexity;
pub mod document;
mod engine;
mod fault;
mod guard;
mod size;
mod user;
pub mod value;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Serde, merge_maps};
use minijinja::{Environment, Value};
use serde_json::Value as Json;

use self::fault::{Fault, Limit};
use self::user::UserTemplate;
use crate::base::recent::Recent;
use crate::base::secret::Secrecy;
use crate::base::source::Source;
use crate::base::{limits, suggest};
use crate::diagnostic::{Finding, rules};

rules! {
    TEMPLATE_ERROR = "template-error", Blocking,
        "A template does not parse, or uses a variable that is not defined.",
        "correct the template; free variables are under `vars`";
    UNUSED_TEMPLATE = "unused-template", Ignored,
        "A file in the `templates` folder replaces a built-in template only if it has that template's name.",
        "rename the file";
    LOST_IN_TEMPLATE = "lost-in-template", Error,
        "An overridden template leaves out the unit, a setting of the profile, or a flag that names the kubelet's files.",
        "write `config`, `configFlags`, `kubeconfigFlags` and `flags` in the templates";
}

const BUILT_IN: [(&str, &str); 6] = [
    (
        "kubelet.service",
        include_str!("../../templates/kubelet.service.j2"),
    ),
    (
        "10-kubeadm.conf",
        include_str!("../../templates/10-kubeadm.conf.j2"),
    ),
    (
        "kubelet-config.yaml",
        include_str!("../../templates/kubelet-config.yaml.j2"),
    ),
    ("kubeconfig", include_str!("../../templates/kubeconfig.j2")),
    ("kube.slice", include_str!("../../templates/kube.slice.j2")),
    (
        "10-kube-slice.conf",
        include_str!("../../templates/10-kube-slice.conf.j2"),
    ),
];

/// The name of a template of `files` in its engine. No path within a `templates` folder starts with a slash.
const FILE_TEMPLATE: &str = "/file";

/// What a host's templates see. The names are part of the public interface.
pub struct Variables(pub Value);

/// The built-in templates, with those of one `templates` folder in their place or beside them.
pub struct Templates {
    engine: Environment<'static>,
    /// The templates of the folder, by the name that they have in the engine.
    from_folder: HashMap<String, UserTemplate>,
    /// The templates of `files` that have been used so far, by their path and secrecy.
    of_files: Mutex<HashMap<(String, Secrecy), Compiled>>,
}

type Compiled = Result<Arc<FileTemplate>, Fault>;

/// A template of `files`, in a copy of the engine from which it can include the folder's templates.
struct FileTemplate {
    engine: Environment<'static>,
    template: UserTemplate,
}

impl Templates {
    /// Compiles the built-in templates and `sources`, each of which replaces the built-in one of
    /// its name or is there to be included.
    pub fn new(sources: Vec<(String, Arc<Source>)>, faults: &mut Vec<Finding>) -> Self {
        let mut templates = Self {
            engine: engine::new(),
            from_folder: HashMap::new(),
            of_files: Mutex::default(),
        };
        for (name, text) in BUILT_IN {
            let added = templates.engine.add_template(name, text);
            added.expect("the built-in templates parse");
        }
        for (file_name, source) in sources {
            if let Err(finding) = templates.add(&file_name, &source) {
                faults.push(*finding);
            }
        }
        templates
    }

    fn add(&mut self, file_name: &str, source: &Arc<Source>) -> Result<(), Box<Finding>> {
        let stem = [".j2", ".jinja", ".tmpl"]
            .iter()
            .find_map(|ending| file_name.strip_suffix(ending))
            .unwrap_or(file_name);
        let name = match suggest::closest(stem, BUILT_IN.map(|(name, _)| name)) {
            Some(built_in) if built_in == stem => built_in,
            Some(built_in) => {
                let message = format!("{} replaces no built-in template", source.name);
                let finding = UNUSED_TEMPLATE.at(&source.span(0..0), message);
                let help = format!("did you mean `{built_in}.j2`?");
                return Err(Box::new(finding.with_help(help)));
            }
            None => file_name,
        };
        let template = UserTemplate::compile(&mut self.engine, name, source)
            .map_err(|fault| fault.finding(source))?;
        self.from_folder.insert(name.to_owned(), template);
        Ok(())
    }

    /// Renders a built-in template, or the one that replaces it.
    pub fn render(
        &self,
        name: &str,
        variables: &Variables,
        kubeconfig: Option<Json>,
    ) -> Result<String, Box<Finding>> {
        thread_local! {
            static KUBECONFIGS: Recent<String, String> = const { Recent::new() };
        }
        let with_kubeconfig = |body: &Json| {
            let own = Value::from_pairs([("kubeconfig", Value::from(Serde(body)))]);
            self.render_in(name, merge_maps([variables.0.clone(), own]))
        };
        match kubeconfig {
            None => self.render_in(name, variables.0.clone()),
            Some(body) if self.from_folder.contains_key(name) => with_kubeconfig(&body),
            // The built-in template uses no other variable that differs between hosts.
            Some(body) => {
                let (spelt, render) = (body.to_string(), || with_kubeconfig(&body));
                KUBECONFIGS.with(|recent| recent.get_or_try(&spelt, spelt.len(), render))
            }
        }
    }

    fn render_in(&self, name: &str, context: Value) -> Result<String, Box<Finding>> {
        if let Some(template) = self.from_folder.get(name) {
            return self.judge(template, template.render(&self.engine, name, context));
        }
        let built_in = self.engine.get_template(name);
        built_in
            .and_then(|template| template.render(context))
            .map_err(|error| {
                let message = format!("the built-in template {name} failed: {error}");
                Box::new(TEMPLATE_ERROR.finding(message))
            })
    }

    /// Renders a template of `files`. The first host that uses it compiles it for all.
    pub fn render_source(
        &self,
        source: &Arc<Source>,
        variables: &Variables,
    ) -> Result<String, Box<Finding>> {
        let file = self
            .compiled(source)
            .map_err(|fault| fault.finding(source))?;
        let rendered = file
            .template
            .render(&file.engine, FILE_TEMPLATE, variables.0.clone());
        self.judge(&file.template, rendered)
    }

    fn compiled(&self, source: &Arc<Source>) -> Compiled {
        let compile = || {
            let mut engine = self.engine.clone();
            let template = UserTemplate::compile(&mut engine, FILE_TEMPLATE, source)?;
            Ok(Arc::new(FileTemplate { engine, template }))
        };
        let mut known = self.of_files.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry((source.name.clone(), source.secrecy))
            .or_insert_with(compile)
            .clone()
    }

    /// Turns an error of the engine, or too much output, into a finding.
    fn judge(
        &self,
        template: &UserTemplate,
        rendered: Result<String, minijinja::Error>,
    ) -> Result<String, Box<Finding>> {
        match rendered {
            Ok(text) if text.len() <= limits::TEMPLATE_OUTPUT_BYTES => Ok(text),
            Ok(_) => Err(Fault::past(Limit::Output, 0..0).finding(&template.source)),
            Err(error) => {
                let error = fault::innermost(&error);
                let included = error.name().and_then(|name| self.from_folder.get(name));
                let at_fault = included.unwrap_or(template);
                Err(at_fault.fault(error).finding(&at_fault.source))
            }
        }
    }
}
