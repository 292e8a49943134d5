//! The host beneath the kubelet: its modules, its sysctls and logind's delay at shutdown.

pub mod found;
mod known;
pub mod layout;
pub mod needs;
pub mod render;
pub mod rules;

use std::collections::BTreeMap;
use std::time::Duration;

use self::found::{ConfFile, Found};
use self::rules::HOST_FILE_NOT_READ;
use crate::base::source::{Source, Spanned};
use crate::diagnostic::Finding;
use crate::syntax::sysctl::{self, Assignment};
use crate::syntax::systemd::{grammar, unit};
use crate::tree::file::Kind;

/// What systemd makes of the host's files at boot.
#[derive(Default)]
pub struct Kernel {
    /// In the order in which they are applied.
    pub sysctls: Vec<Assignment>,
    /// By their canonical names.
    pub modules: Vec<Spanned<String>>,
    /// The `InhibitDelayMaxSec=` that wins over the one which the kubelet writes.
    shutdown_limit: Option<Spanned<Duration>>,
    /// How many files were read.
    pub files: usize,
}

impl Kernel {
    pub fn read(found: &Found, findings: &mut Vec<Finding>) -> Self {
        let mut kernel = Self {
            shutdown_limit: shutdown_limit(&found.logind),
            files: found.sysctls.len() + found.modules.len() + found.logind.len(),
            ..Self::default()
        };
        for source in &found.skipped {
            let message = format!("systemd skips {} because of its name", source.name);
            findings.push(HOST_FILE_NOT_READ.at(&source.span(0..0), message));
        }
        for file in &found.sysctls {
            let assignments = sysctl::assignments(&file.source, findings);
            kernel.sysctls.extend(assignments);
        }
        for file in &found.modules {
            let takes_options = file.name == layout::KMOD_LIST_NAME;
            let modules = sysctl::modules(&file.source, takes_options, findings);
            kernel.modules.extend(modules);
        }
        kernel
    }

    /// Finds the line that gives a dotted key its value. One that names the key beats every glob.
    pub fn sysctl(&self, key: &str) -> Option<&Assignment> {
        let named = self.sysctls.iter().rfind(|line| line.key == key);
        let covers = |line: &&Assignment| line.is_glob() && line.covers(key);
        let winner = named.or_else(|| self.sysctls.iter().rfind(covers))?;
        winner.value.is_some().then_some(winner)
    }
}

fn shutdown_limit(files: &[ConfFile]) -> Option<Spanned<Duration>> {
    let later = files
        .iter()
        .filter(|file| file.name.as_str() > layout::KUBELETS_LOGIND_NAME);
    // logind's directives are none of a service's, so what the parser has to say does not apply.
    let directives = later.flat_map(|file| unit::parse(&file.source, &mut Vec::new()));
    let limits = directives
        .filter(|line| line.is("Login", "InhibitDelayMaxSec"))
        .filter_map(|line| Some(Spanned::new(grammar::time_span(&line.value)?, &line.span)));
    limits.last()
}

/// Gives what a file of sysctls or modules sets, whatever its layout, if all of it is understood.
pub fn meaning_of_file(kind: Kind, text: &str) -> Option<BTreeMap<String, String>> {
    let (source, mut faults) = (Source::new("", text), Vec::new());
    let meaning = match kind {
        Kind::Sysctl => {
            let entry = |line: Assignment| {
                let value = line.value.as_deref().unwrap_or("left out of globs");
                let words: Vec<&str> = value.split_ascii_whitespace().collect();
                (line.key, words.join(" "))
            };
            let assignments = sysctl::assignments(&source, &mut faults);
            assignments.into_iter().map(entry).collect()
        }
        Kind::KernelModules => {
            let modules = sysctl::modules(&source, false, &mut faults).into_iter();
            modules.map(|name| (name.value, "loaded".into())).collect()
        }
        _ => return None,
    };
    faults.is_empty().then_some(meaning)
}
