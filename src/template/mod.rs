//! The built-in templates and the user's own, and the variables that they see.

pub mod built_in;
mod complexity;
pub mod document;
mod engine;
mod extension;
mod fault;
mod guard;
mod size;
mod user;
pub mod value;
mod variables;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde_json::Value as Json;

use self::fault::{Fault, Limit};
use self::user::UserTemplate;
use self::variables::Mentioned;
pub use self::variables::{Variable, Variables};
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

/// The name of a template of `files` in its engine. No path within a `templates` folder starts with a slash.
const FILE_TEMPLATE: &str = "/file";

/// The built-in templates, with those of one `templates` folder in their place or beside them.
pub struct Templates {
    engine: Environment<'static>,
    /// The templates of the folder, by the name that they have in the engine.
    from_folder: HashMap<String, UserTemplate>,
    /// The variables of each built-in template, by its name.
    of_built_in: Vec<(&'static str, Mentioned)>,
    /// Those of all templates in the engine, any of which a user's template may include.
    of_all: Mentioned,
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
            of_built_in: Vec::new(),
            of_all: Mentioned::default(),
            of_files: Mutex::default(),
        };
        for template in &built_in::ALL {
            let added = templates.engine.add_template(template.name, template.text);
            added.expect("the built-in templates parse");
            let mentioned = Mentioned::in_template(template.text);
            templates.of_built_in.push((template.name, mentioned));
            templates.of_all = templates.of_all.with(mentioned);
        }
        templates
            .engine
            .set_loader(|name| Ok(built_in::original(name).map(|template| template.text)));
        for (file_name, source) in sources {
            if let Err(finding) = templates.add(&file_name, &source) {
                faults.push(*finding);
            }
        }
        templates
    }

    fn add(&mut self, file_name: &str, source: &Arc<Source>) -> Result<(), Box<Finding>> {
        let stem = built_in::stem(file_name);
        let names = built_in::ALL.iter().map(|template| template.name);
        let name = match suggest::closest(stem, names) {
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
        self.of_all = self.of_all.with(template.mentioned);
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
        let with_kubeconfig =
            |body: &Json| self.render_with(name, variables, Some(Serde(body).into()));
        match kubeconfig {
            None => self.render_with(name, variables, None),
            Some(body) if self.from_folder.contains_key(name) => with_kubeconfig(&body),
            // The built-in template uses no other variable that differs between hosts.
            Some(body) => {
                let (spelt, render) = (body.to_string(), || with_kubeconfig(&body));
                KUBECONFIGS.with(|recent| recent.get_or_try(&spelt, spelt.len(), render))
            }
        }
    }

    fn render_with(
        &self,
        name: &str,
        variables: &Variables,
        kubeconfig: Option<Value>,
    ) -> Result<String, Box<Finding>> {
        if let Some(template) = self.from_folder.get(name) {
            let context = variables.context(self.of_all, kubeconfig);
            return self.judge(template, template.render(&self.engine, name, context));
        }
        let own = self.of_built_in.iter().find(|(own, _)| *own == name);
        let context = variables.context(own.map_or(self.of_all, |own| own.1), kubeconfig);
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
        let context = variables.context(self.of_all.with(file.template.mentioned), None);
        let rendered = file.template.render(&file.engine, FILE_TEMPLATE, context);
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
                let name = error.name().unwrap_or(FILE_TEMPLATE);
                if let Some(included) = self.from_folder.get(name) {
                    return Err(included.fault(error).finding(&included.source));
                }
                let fault = match built_in::original(name).or(built_in::named(name)) {
                    Some(built_in) => Fault::in_built_in(built_in, error),
                    None => template.fault(error),
                };
                Err(fault.finding(&template.source))
            }
        }
    }
}
