//! The kubelet's command line as its unit gives it, and what of it cannot be seen.

use std::collections::HashSet;
use std::sync::Arc;

use super::wrapper::{self, Launch};
use super::{EnvironmentFiles, NOT_READ};
use crate::base::source::{Source, Spanned};
use crate::diagnostic::{Finding, Severity, quoted};
use crate::syntax::systemd::service::{self, EXEC_START_NOT_RESET, Environment, KUBEADM_CHAIN};
use crate::syntax::systemd::unit::{Directive, UNIT_REFUSED};

/// Marks a finding about the program of `ExecStart=`, in the place of a setting's name.
pub const PROGRAM: &str = "ExecStart";

#[derive(Default)]
pub struct CommandLine {
    pub program: Option<String>,
    pub wrapper: Option<String>,
    pub words: Vec<Spanned<String>>,
    /// Whether the kubelet gets no flags but these.
    pub complete: bool,
}

impl CommandLine {
    /// Takes the flags of every variable that holds some, for when no command says which count.
    fn implied_by(environment: &Environment) -> Self {
        Self {
            words: service::implied_arguments(environment),
            ..Self::default()
        }
    }
}

pub fn read(
    main_unit: Option<&Arc<Source>>,
    directives: &[Directive],
    environment: &Environment,
    env_files: &EnvironmentFiles,
    findings: &mut Vec<Finding>,
) -> CommandLine {
    let missing_files = missing_environment_files(directives, env_files);
    let is_any_file_missing = !missing_files.is_empty();
    findings.extend(missing_files);
    let Some(exec) = service::exec_start(directives, findings) else {
        if let Some(unit) = main_unit {
            let message = "the service has no ExecStart=, so systemd refuses it";
            findings.push(UNIT_REFUSED.at(&unit.span(0..0), message));
        }
        return CommandLine::implied_by(environment);
    };
    if main_unit.is_none() {
        findings.extend(missing_reset(exec, directives));
    }
    // The line is refused already. What was cut from it must not be reported as missing.
    if exec.is_cut_short {
        return CommandLine::implied_by(environment);
    }

    let mut of_expansion = Vec::new();
    let mut command = service::expand(
        exec,
        environment,
        env_files.are_all && !is_any_file_missing,
        &mut of_expansion,
    );
    let launch = wrapper::launch(&command.words);
    let first = command
        .words
        .first()
        .map(|word| word.value.clone())
        .unwrap_or_default();
    findings.extend(hidden_by(&launch, &first, exec));
    let start = match launch {
        // A script decides for itself which variables count, but systemd must still accept the line.
        Launch::Hidden => {
            findings.extend(of_expansion.into_iter().filter(Finding::is_error));
            return CommandLine::implied_by(environment);
        }
        Launch::Direct | Launch::Script => 0,
        Launch::Wrapped(position) => position,
    };
    findings.extend(of_expansion);
    // The finding about a missing file says why its variables are unknown.
    if !is_any_file_missing {
        findings.extend(command.unknown.iter().filter_map(unknown_variable));
    }
    let mut words = command.words.drain(..).skip(start);
    // After a wrapper it may be an image, or a name that only the wrapper can find.
    let program = words
        .next()
        .map(|word| word.value)
        .filter(|path| start == 0 || path.starts_with('/'));
    let words: Vec<_> = words.collect();
    // Without the unit itself, or with a bare one that awaits its drop-in, more flags may come.
    let is_whole = main_unit.is_some() && !words.is_empty() && launch != Launch::Script;
    CommandLine {
        program,
        wrapper: (start > 0).then_some(first),
        words,
        complete: command.complete && is_whole,
    }
}

fn missing_reset(exec: &Directive, directives: &[Directive]) -> Option<Finding> {
    let is_reset = |line: &Directive| line.is("Service", "ExecStart") && line.value.is_empty();
    if directives.iter().any(is_reset) {
        return None;
    }
    let message = "the drop-in sets ExecStart= without a reset, which systemd refuses if the unit has one too";
    Some(
        EXEC_START_NOT_RESET
            .at(&exec.span, message)
            .with_severity(Severity::Warning),
    )
}

/// Without a `-` before its path, systemd does not start the service unless the file is there.
fn missing_environment_files(
    directives: &[Directive],
    env_files: &EnvironmentFiles,
) -> Vec<Finding> {
    let missing: HashSet<&String> = env_files.missing.iter().collect();
    let mut findings = Vec::new();
    for line in service::since_reset(directives, "EnvironmentFile") {
        if missing.contains(&line.value) {
            let message = format!(
                "EnvironmentFile= needs {}, which is not among the files, so what it sets is not judged",
                quoted(&line.value)
            );
            let help = "give that file too; systemd does not start the kubelet without it";
            findings.push(NOT_READ.at(&line.span, message).with_help(help));
        }
    }
    findings
}

fn hidden_by(launch: &Launch, program: &str, exec: &Directive) -> Option<Finding> {
    let (rest, severity) = match launch {
        Launch::Direct => return None,
        Launch::Wrapped(_) => (
            "which is taken to pass the kubelet's flags on unchanged",
            Severity::Note,
        ),
        Launch::Script => (
            "so whatever that script adds to the flags is not judged",
            Severity::Warning,
        ),
        Launch::Hidden => (
            "so the command line that it gives the kubelet is not judged",
            Severity::Warning,
        ),
    };
    let program = quoted(program);
    let mut finding = NOT_READ.at(&exec.span, format!("ExecStart= runs {program}, {rest}"));
    finding.subject.setting = Some(PROGRAM.into());
    Some(
        finding
            .with_severity(severity)
            .with_help("to see what a running kubelet got, give its configz"),
    )
}

/// kubeadm's own variables come from optional files, which no node has before it joins.
fn unknown_variable(name: &Spanned<String>) -> Option<Finding> {
    if KUBEADM_CHAIN.contains(&name.value.as_str()) {
        return None;
    }
    let message = format!(
        "no file that was read sets {}, so what it gives the kubelet is not judged",
        name.value
    );
    Some(
        NOT_READ
            .at(&name.span, message)
            .with_help("give the environment file that sets it"),
    )
}
