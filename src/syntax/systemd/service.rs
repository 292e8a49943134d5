//! What a service's directives come to: those in effect, its environment and its command.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::env_file::{self, Variable};
pub use super::expansion::{expand, implied_arguments};
use super::find_noncharacter;
use super::unit::{Directive, UNIT_LINE_IGNORED};
use super::words::{self, Escapes};
use crate::base::lookalike;
use crate::base::source::Span;
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    EXEC_START_NOT_RESET = "exec-start-not-reset", Error,
        "A second `ExecStart=` adds a command instead of replacing the first, and systemd refuses a service with two.",
        "put an empty `ExecStart=` line before the new one", [Loss, QuotesUnit];
    ENVIRONMENT_OVERRIDDEN = "environment-overridden", Warning,
        "A variable has one value. `EnvironmentFile=` beats `Environment=` wherever they stand, even with an empty value; otherwise the last assignment wins.",
        "set the variable in one place, with every flag that is meant", [Loss, QuotesUnit];
    VARIABLE_NOT_EXPANDED = "variable-not-expanded", Warning,
        "Flags in a variable reach the kubelet only if `ExecStart=` names it as a word of its own, `$NAME`.",
        "add `$NAME` to `ExecStart=`, or move the flags to a variable that is there", [Loss, QuotesUnit];
}

const EXTRA_ARGS: &str = "KUBELET_EXTRA_ARGS";

/// The variables of kubeadm's drop-in, in the order in which it expands them.
pub const KUBEADM_CHAIN: [&str; 4] = [
    "KUBELET_KUBECONFIG_ARGS",
    "KUBELET_CONFIG_ARGS",
    "KUBELET_KUBEADM_ARGS",
    EXTRA_ARGS,
];

pub type Environment = IndexMap<String, Variable>;

/// Lists the assignments of a `[Service]` directive that no later empty one resets.
pub fn since_reset<'a>(directives: &'a [Directive], name: &str) -> Vec<&'a Directive> {
    let mut kept: Vec<_> = directives
        .iter()
        .rev()
        .filter(|directive| directive.is("Service", name))
        .take_while(|directive| !directive.value.is_empty())
        .collect();
    kept.reverse();
    kept
}

/// Finds the assignment in effect of a `[Service]` directive that has one value.
pub fn last_valid<'a>(directives: &'a [Directive], name: &str) -> Option<&'a Directive> {
    since_reset(directives, name)
        .into_iter()
        .rfind(|directive| directive.fault().is_none())
}

/// Builds the service's environment from `Environment=`, its files and `UnsetEnvironment=`.
pub fn environment(
    directives: &[Directive],
    from_files: Vec<Variable>,
    findings: &mut Vec<Finding>,
) -> Environment {
    let mut environment = Environment::new();
    for directive in since_reset(directives, "Environment") {
        for variable in assignments(directive, findings) {
            findings.extend(reassigned(&environment, &variable));
            environment.insert(variable.name.clone(), variable);
        }
    }
    let in_unit: HashSet<String> = environment.keys().cloned().collect();
    for variable in from_files {
        if in_unit.contains(&variable.name) {
            let winner = "the environment file beats Environment= and";
            findings.extend(overridden(&environment, &variable, winner));
        } else {
            findings.extend(reassigned(&environment, &variable));
        }
        environment.insert(variable.name.clone(), variable);
    }
    let unset = unset_entries(directives);
    environment.retain(|name, variable| {
        !unset.contains(name) && !unset.contains(&format!("{name}={}", variable.value))
    });
    if !is_run_by_shell(directives) {
        findings.extend(environment.values().filter_map(nested_variable));
    }
    environment
}

/// Lists the names, and the `NAME=value` pairs, that `UnsetEnvironment=` removes.
fn unset_entries(directives: &[Directive]) -> HashSet<String> {
    since_reset(directives, "UnsetEnvironment")
        .into_iter()
        .flat_map(|directive| words::read(&directive.value, Escapes::C).words)
        .collect()
}

fn is_run_by_shell(directives: &[Directive]) -> bool {
    last_valid(directives, "ExecStart").is_some_and(|exec| {
        let words = words::read_first(&exec.value, 1);
        words.first().is_some_and(|program| program.ends_with("sh"))
    })
}

/// Reports flags that are lost to an assignment of the same rank.
fn reassigned(environment: &Environment, variable: &Variable) -> Option<Finding> {
    let earlier = environment.get(&variable.name)?;
    // A later drop-in that redefines a variable is how units are meant to be changed.
    if earlier.span.source.name != variable.span.source.name && variable.name != EXTRA_ARGS {
        return None;
    }
    overridden(environment, variable, "a later assignment")
}

fn overridden(environment: &Environment, variable: &Variable, winner: &str) -> Option<Finding> {
    let lost = environment.get(&variable.name)?;
    if !holds_flags(lost) || lost.value == variable.value {
        return None;
    }
    let message = format!(
        "{} loses {}: {winner} sets it to {}",
        lost.name,
        quoted(&lost.value),
        quoted(&variable.value)
    );
    let finding = ENVIRONMENT_OVERRIDDEN.at(&lost.span, message);
    Some(finding.also(Some(&variable.span), "this wins"))
}

/// Reports a flag whose value starts with a variable or a command, which only a shell would replace.
fn nested_variable(variable: &Variable) -> Option<Finding> {
    if !holds_flags(variable) {
        return None;
    }
    let starts_with_reference = |flag: &&str| {
        let reference = flag.split_once("=$").map_or("", |(_, rest)| rest);
        reference.starts_with(|c: char| c.is_ascii_uppercase() || c == '{' || c == '(')
    };
    let flag = variable
        .value
        .split_ascii_whitespace()
        .find(starts_with_reference)?;
    let message = format!(
        "{} holds {}, and systemd expands nothing inside a variable's value",
        variable.name,
        quoted(flag)
    );
    let help = "write the value itself, or put the flag in `ExecStart=` with `${NAME}`";
    let finding = VARIABLE_NOT_EXPANDED.at(&variable.span, message);
    Some(finding.with_help(help))
}

/// Reads one `Environment=` line (`config_parse_environ` in systemd's src/core/load-fragment.c).
fn assignments(directive: &Directive, findings: &mut Vec<Finding>) -> Vec<Variable> {
    let span = &directive.span;
    let mut read = words::read(&directive.value, Escapes::C);
    if let Some(escape) = &read.unknown_escape {
        let lost = read.words.split_off(escape.word);
        let message = format!(
            "systemd ignores {} in Environment=: `{}` is no escape",
            quoted(&lost.join(" ")),
            escape.text
        );
        let finding = UNIT_LINE_IGNORED.at(span, message);
        findings.push(finding.with_help("remove the backslash, or double it"));
    } else if read.has_open_quote {
        let message = format!(
            "systemd ignores Environment={}: its quote is not closed on that line",
            quoted(&directive.value)
        );
        findings.push(UNIT_LINE_IGNORED.at(span, message));
    }
    let mut variables = Vec::new();
    for word in &read.words {
        match assignment(word, span) {
            Ok(variable) => variables.push(variable),
            Err(ignored) => findings.push(*ignored),
        }
    }
    variables
}

fn assignment(word: &str, span: &Span) -> Result<Variable, Box<Finding>> {
    let ignored = |cause: &str, help: &str| {
        let message = format!("systemd ignores {} in Environment=: {cause}", quoted(word));
        Box::new(UNIT_LINE_IGNORED.at(span, message).with_help(help))
    };
    let expanded = words::expand_specifiers(word).map_err(|specifier| {
        let cause = format!("`%{specifier}` is no specifier");
        ignored(&cause, "write `%%` for a percent sign")
    })?;
    // One that is written as it is, not as an escape, has already stopped the whole unit.
    if find_noncharacter(word).is_some() && find_noncharacter(span.text()).is_none() {
        return Err(ignored("it holds a code that is no character", "remove it"));
    }
    if let Some((name, value)) = expanded.split_once('=')
        && env_file::is_name(name)
    {
        return Ok(Variable {
            name: name.into(),
            value: value.into(),
            span: span.clone(),
        });
    }
    let help = match lookalike::find(word) {
        Some(character) => format!("it holds {character}"),
        None if word.trim_start_matches('-').starts_with('/') => {
            "to read a file, write `EnvironmentFile=`".into()
        }
        None => "put the whole assignment in double quotes".into(),
    };
    Err(ignored("it is not `NAME=value`", &help))
}

/// Whether a variable is meant for the kubelet's command line.
pub fn holds_flags(variable: &Variable) -> bool {
    let is_named_so = variable.name.starts_with("KUBELET_") && variable.name.ends_with("ARGS");
    let value = variable.value.trim();
    value.starts_with("--") || (is_named_so && !value.is_empty())
}

/// Finds the one `ExecStart=` in effect, and reports a second.
pub fn exec_start<'a>(
    directives: &'a [Directive],
    findings: &mut Vec<Finding>,
) -> Option<&'a Directive> {
    let commands = since_reset(directives, "ExecStart");
    if let [.., first, second] = commands[..] {
        let message = "ExecStart= is given twice without a reset, so systemd refuses the unit";
        let finding = EXEC_START_NOT_RESET.at(&second.span, message);
        findings.push(finding.also(Some(&first.span), "the first"));
    }
    commands.last().copied()
}
