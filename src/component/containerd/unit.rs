//! containerd's service: the file that it is told to read, its flags and its environment.

use std::sync::Arc;

use indexmap::IndexMap;

use super::config::Setting;
use crate::base::secret;
use crate::base::source::{Source, Span, Spanned};
use crate::catalog::containerd::Version;
use crate::diagnostic::Finding;
use crate::syntax::systemd::service::{self, Environment};
use crate::syntax::systemd::unit::{self, Directive};
use crate::syntax::systemd::{UNKNOWN, env_file};
use crate::syntax::toml::Path;

pub const SERVICE: &str = "containerd.service";
/// The key of `[Unit]` in which a rendered drop-in says which containerd its files are for.
/// systemd ignores keys that start with `X-`.
pub const VERSION_KEY: &str = "X-ContainerdVersion";

/// The flags that beat the file, with their short forms (`applyFlags` in cmd/containerd/command/main.go).
const SETTING_FLAGS: [(&[&str], &str); 4] = [
    (&["root"], "root"),
    (&["state"], "state"),
    (&["address", "a"], "grpc.address"),
    (&["log-level", "l"], "debug.level"),
];

#[derive(Default)]
pub struct Unit {
    /// Whether the unit itself is there, and not only drop-ins for it.
    pub is_whole: bool,
    /// The unit, its drop-ins and its environment files, by their paths.
    pub files: IndexMap<String, Arc<Source>>,
    pub directives: Vec<Directive>,
    pub environment_paths: Vec<String>,
    /// The paths of the files whose variables hold a credential, each with the first such line.
    pub secrets: Vec<(String, Span)>,
    /// What follows the program.
    arguments: Vec<Spanned<String>>,
    /// What systemd would refuse in its command.
    pub faults: Vec<Finding>,
}

impl Unit {
    /// `files` are the unit's by their paths, in systemd's order, and `read` gives an environment file.
    pub fn read(
        mut files: IndexMap<String, Arc<Source>>,
        is_whole: bool,
        read: impl Fn(&str) -> Option<Arc<Source>>,
    ) -> Self {
        // Faults of a unit's lines are found where every unit is parsed.
        let mut elsewhere = Vec::new();
        let directives: Vec<Directive> = files
            .values()
            .flat_map(|source| unit::parse(source, &mut elsewhere))
            .collect();
        let named = service::since_reset(&directives, "EnvironmentFile").into_iter();
        let environment_paths: Vec<String> = named
            .map(|file| file.value.trim_start_matches('-').to_owned())
            .collect();
        let mut variables = Vec::new();
        for path in &environment_paths {
            if let Some(source) = read(path) {
                variables.extend(env_file::parse(&source, &mut elsewhere));
                files.insert(path.clone(), source);
            }
        }
        let environment = service::environment(&directives, variables, &mut elsewhere);

        let mut faults = Vec::new();
        let words = match service::exec_start(&directives, &mut faults) {
            Some(exec) => service::expand(exec, &environment, is_whole, &mut elsewhere).words,
            None => Vec::new(),
        };
        if let [only] = service::since_reset(&directives, "ExecStart")[..]
            && !is_whole
            && !directives
                .iter()
                .any(|line| line.is("Service", "ExecStart") && line.value.is_empty())
        {
            let message = "the drop-in adds an ExecStart= to that of containerd.service, so systemd refuses the unit";
            faults.push(service::EXEC_START_NOT_RESET.at(&only.span, message));
        }
        Self {
            secrets: secrets(&files, &environment),
            arguments: words.into_iter().skip(1).collect(),
            is_whole,
            files,
            directives,
            environment_paths,
            faults,
        }
    }

    /// Gives the last value of a flag. Go takes one dash or two, and `=` or a space.
    fn flag(&self, spellings: &[&str]) -> Option<Spanned<String>> {
        let mut found = None;
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            let Some(flag) = word.value.strip_prefix('-') else {
                continue;
            };
            let flag = flag.strip_prefix('-').unwrap_or(flag);
            match flag.split_once('=') {
                Some((name, value)) if spellings.contains(&name) => {
                    found = Some(Spanned::new(value.to_owned(), &word.span));
                }
                None if spellings.contains(&flag) => found = words.next().cloned(),
                _ => {}
            }
        }
        found
    }

    pub fn config_flag(&self) -> Option<Spanned<String>> {
        self.flag(&["config", "c"])
    }

    /// Lists what the flags set, by the settings' names.
    pub fn settings(&self) -> Vec<(Path, Setting)> {
        let mut settings = Vec::new();
        for (spellings, name) in SETTING_FLAGS {
            if let Some(Spanned { value, span }) = self.flag(spellings)
                && !value.is_empty()
                && !value.contains(UNKNOWN)
            {
                settings.push((
                    Path::parse(name),
                    Setting {
                        value: value.into(),
                        span: Some(span),
                    },
                ));
            }
        }
        settings
    }

    pub fn stated_version(&self) -> Option<Spanned<Version>> {
        let stated = self
            .directives
            .iter()
            .rfind(|line| line.is("Unit", VERSION_KEY))?;
        Some(Spanned::new(
            Version::supported(&stated.value).ok()?,
            &stated.span,
        ))
    }
}

fn secrets(
    files: &IndexMap<String, Arc<Source>>,
    environment: &Environment,
) -> Vec<(String, Span)> {
    let first_in = |(path, source): (&String, &Arc<Source>)| {
        let mut own = environment
            .values()
            .filter(|variable| Arc::ptr_eq(&variable.span.source, source));
        let variable = own.find(|variable| secret::is_in_value(&variable.name, &variable.value))?;
        Some((path.clone(), variable.span.clone()))
    };
    files.iter().filter_map(first_in).collect()
}
