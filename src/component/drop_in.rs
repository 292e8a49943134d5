//! Renders a drop-in of a service. Its secret variables go to a file of their own, since everyone
//! may ask systemd for a unit's `Environment=`, whatever the mode of the drop-in.

use super::kubelet::unit;
use super::lines::Lines;
use super::renderer::Renderer;
use crate::base::secret;
use crate::base::source::Span;
use crate::syntax::systemd::directives::SECTIONS;
use crate::syntax::systemd::unit::Directive;
use crate::syntax::systemd::{env_file, words};
use crate::tree::file::{File, Owner};

pub struct Variable<'a> {
    pub name: &'a str,
    pub value: String,
    pub is_secret: bool,
    pub origin: &'a Span,
}

pub struct DropIn<'a> {
    pub owner: Owner,
    pub unit: &'a str,
    /// The file's name within the unit's folder of drop-ins.
    pub name: &'a str,
    pub mode: u32,
    /// Finished lines for `[Service]`, which come before the profile's.
    pub service_lines: Vec<String>,
    pub directives: &'a [Directive],
    pub variables: &'a [Variable<'a>],
    /// The path of the environment file, which is written only if a variable is secret.
    pub secrets_path: &'a str,
}

impl DropIn<'_> {
    pub fn render(&self, renderer: &mut Renderer) {
        let mut lines = Lines::with_header();
        for section in SECTIONS {
            let own = self.directives.iter();
            let own: Vec<&Directive> = own.filter(|line| line.section == section).collect();
            if section == "Service" {
                lines.push("[Service]", None);
                for line in &self.service_lines {
                    lines.push(line, None);
                }
                self.environment(&mut lines, renderer);
            } else if !own.is_empty() {
                lines.push(&format!("[{section}]"), None);
            }
            for directive in own {
                let line = format!("{}={}", directive.name, unit::escaped(directive));
                lines.push(&line, Some(&directive.span));
            }
        }
        let mut directives = self.directives.iter();
        let file = if directives.any(|line| secret::is_in_value(&line.name, &line.value)) {
            lines.into_private_file(self.owner)
        } else {
            let mode = self.mode;
            File {
                mode,
                ..lines.into_file(self.owner)
            }
        };
        let folder = &renderer.host.paths.unit_dir;
        let origin = folder.span().cloned();
        let path = format!("{}/{}.d/{}", **folder, self.unit, self.name);
        renderer.add(&path, File { origin, ..file });
    }

    fn environment(&self, lines: &mut Lines, renderer: &mut Renderer) {
        let mut secrets = Lines::with_header();
        for variable in self.variables {
            let Variable { name, value, .. } = variable;
            if variable.is_secret {
                let line = format!("{name}={}", env_file::quote(value));
                secrets.push(&line, Some(variable.origin));
            } else {
                let line = format!("Environment={}", words::quote(&format!("{name}={value}")));
                lines.push(&line, Some(variable.origin));
            }
        }
        if self.variables.iter().any(|variable| variable.is_secret) {
            lines.push(&format!("EnvironmentFile={}", self.secrets_path), None);
            renderer.add(self.secrets_path, secrets.into_private_file(self.owner));
        }
    }
}
