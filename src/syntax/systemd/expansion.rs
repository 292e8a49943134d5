//! From `ExecStart=` and the environment to the command line that systemd runs.
//! Mirrors `replace_env_argv` in systemd's src/basic/env-util.c.

use std::collections::HashSet;

use super::UNKNOWN;
use super::command::Program;
use super::env_file::{Variable, is_name};
use super::service::{Environment, KUBEADM_CHAIN, VARIABLE_NOT_EXPANDED, holds_flags};
use super::unit::{Directive, UNIT_REFUSED};
use super::words::{self, Escapes};
use crate::base::limits;
use crate::base::source::{Span, Spanned};
use crate::diagnostic::{Finding, quoted};
use crate::syntax::yaml::read::INPUT_LIMIT;

/// Linux's `MAX_ARG_STRLEN`, which counts the final NUL and bounds each variable too.
const LONGEST_ARGUMENT: usize = 128 << 10;

pub struct Command {
    /// The program first, without its prefixes. What an unknown variable gives is one word that holds [`UNKNOWN`].
    pub words: Vec<Spanned<String>>,
    /// False if it names a variable that a missing file may set.
    pub complete: bool,
    /// Those variables, each once, at the word that first names it.
    pub unknown: Vec<Spanned<String>>,
}

/// Lists the flags of every variable that holds some, for when no unit says which are expanded.
pub fn implied_arguments(environment: &Environment) -> Vec<Spanned<String>> {
    let mut variables: Vec<_> = environment
        .values()
        .filter(|variable| holds_flags(variable))
        .collect();
    variables.sort_by_key(|variable| KUBEADM_CHAIN.iter().position(|name| *name == variable.name));
    variables.into_iter().flat_map(variable_words).collect()
}

fn variable_words(variable: &Variable) -> Vec<Spanned<String>> {
    let mut rest = variable.span.clone();
    let words = words::read(&variable.value, Escapes::Literal).words;
    words
        .into_iter()
        .map(|word| placed(word, &mut rest))
        .collect()
}

/// Finds a word at the start of what is left of its directive, and moves `rest` past it.
fn placed(word: String, rest: &mut Span) -> Spanned<String> {
    const LOOKAHEAD: usize = 4096;
    let range = rest.range();
    // Nearly every word follows the one before it, as it is written.
    let next = rest.text().trim_ascii_start();
    if !word.is_empty() && next.starts_with(&word) && next.len() > word.len() {
        let start = range.end - next.len();
        let span = rest.source.span(start..start + word.len());
        *rest = rest.source.span(start + word.len()..range.end);
        return Spanned { value: word, span };
    }
    let window = rest
        .source
        .span(range.start..range.end.min(range.start + LOOKAHEAD));
    let mut span = window.narrow(&word);
    if span == window {
        // Quotes or escapes hide the value, but rarely the flag's name.
        span = window.narrow(word.split('=').next().unwrap_or_default());
    }
    if span != window {
        *rest = rest.source.span(span.range().end..range.end);
    }
    Spanned { value: word, span }
}

/// Expands a command. `all_files_read` says whether a variable that `environment` lacks is really unset.
pub fn expand(
    exec: &Directive,
    environment: &Environment,
    all_files_read: bool,
    findings: &mut Vec<Finding>,
) -> Command {
    let read = words::read(&exec.value, Escapes::C);
    if read.has_open_quote {
        let message = "ExecStart= has a quote that is not closed, so systemd refuses the unit";
        findings.push(UNIT_REFUSED.at(&exec.span, message));
    }
    let mut expansion = Expansion {
        environment,
        all_files_read,
        named: HashSet::new(),
        bytes: exec.value.len(),
        command: Command {
            words: Vec::new(),
            complete: !read.has_open_quote,
            unknown: Vec::new(),
        },
    };
    let mut rest = exec.span.clone();
    let mut written: Vec<_> = read
        .words
        .into_iter()
        .map(|word| without_specifiers(placed(word, &mut rest), findings))
        .collect();
    // A final `;` ends the command, and starts no other.
    written.pop_if(|_| exec.value.ends_with(" ;"));
    let mut written = written.into_iter();
    if let Some(Spanned { value, span }) = written.next() {
        let program = Program::from_word(&value);
        let value = program.path;
        expansion.command.words.push(Spanned { value, span });
        for word in written.skip(program.names_itself.into()) {
            if program.is_literal {
                expansion.command.words.push(word);
            } else {
                expansion.add(word, findings);
            }
        }
    }
    findings.extend(expansion.too_long(exec));
    findings.extend(expansion.unused_variables(exec));
    expansion.command
}

fn without_specifiers(word: Spanned<String>, findings: &mut Vec<Finding>) -> Spanned<String> {
    match words::expand_specifiers(&word.value) {
        Ok(value) => Spanned { value, ..word },
        Err(specifier) => {
            let message = format!(
                "ExecStart= holds `%{specifier}`, which is no specifier, so systemd refuses the unit"
            );
            let finding = UNIT_REFUSED.at(&word.span, message);
            findings.push(finding.with_help("write `%%` for a percent sign"));
            word
        }
    }
}

struct Expansion<'a> {
    environment: &'a Environment,
    all_files_read: bool,
    /// The variables that the command has named so far.
    named: HashSet<String>,
    /// The command's size. Past the limit, variables are no longer copied.
    bytes: usize,
    command: Command,
}

impl<'a> Expansion<'a> {
    fn is_unknown(&self, name: &str) -> bool {
        !self.all_files_read && !self.environment.contains_key(name)
    }

    fn look_up(&mut self, name: &str, span: &Span) -> Option<&'a Variable> {
        if self.named.insert(name.to_owned()) && self.is_unknown(name) {
            self.command.complete = false;
            self.command
                .unknown
                .push(Spanned::new(name.to_owned(), span));
        }
        let variable = self.environment.get(name)?;
        self.bytes += variable.value.len();
        (self.bytes <= limits::COMMAND_LINE_BYTES).then_some(variable)
    }

    /// `$NAME` as a whole word gives any number of words. Anything else gives exactly one, even if empty.
    fn add(&mut self, word: Spanned<String>, findings: &mut Vec<Finding>) {
        let Spanned { value: word, span } = word;
        if let Some(name) = word.strip_prefix('$')
            && !name.starts_with(['{', '$'])
        {
            if let Some(variable) = self.look_up(name, &span) {
                self.command.words.extend(variable_words(variable));
            } else if self.is_unknown(name) {
                let value = UNKNOWN.into();
                self.command.words.push(Spanned { value, span });
            }
            return;
        }
        let value = self.substitute(&word, &span);
        findings.extend(self.unset_value(&word, &span));
        findings.extend(fused_flags(&word, &value, &span).or_else(|| self.bare_name(&word, &span)));
        self.command.words.push(Spanned { value, span });
    }

    /// Within a word only `${NAME}` and `$$` mean anything.
    fn substitute(&mut self, word: &str, span: &Span) -> String {
        let mut result = String::new();
        let mut rest = word;
        while let Some((before, after)) = rest.split_once('$') {
            result.push_str(before);
            let braced = after
                .strip_prefix('{')
                .and_then(|inside| inside.split_once('}'));
            let Some((name, after_brace)) = braced else {
                result.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            if let Some(variable) = self.look_up(name, span) {
                result.push_str(&variable.value);
            } else if self.is_unknown(name) {
                result.push(UNKNOWN);
            }
            rest = after_brace;
        }
        result + rest
    }

    /// Reports `--flag=${NAME}` for a variable that nothing sets.
    fn unset_value(&self, word: &str, span: &Span) -> Option<Finding> {
        let (flag, value) = word.split_once('=')?;
        let name = value.strip_prefix("${")?.strip_suffix('}')?;
        if !self.all_files_read || self.environment.contains_key(name) || !is_name(name) {
            return None;
        }
        let message = format!(
            "none of the unit's files sets {name}, so {} is empty",
            quoted(flag)
        );
        let finding = VARIABLE_NOT_EXPANDED.at(span, message);
        Some(finding.with_help(format!(
            "set {name} with `Environment=` or in an `EnvironmentFile=`"
        )))
    }

    /// Reports `$NAME` inside a flag, where it stays text.
    fn bare_name(&self, word: &str, span: &Span) -> Option<Finding> {
        if !word.contains('$') {
            return None;
        }
        let unescaped = word.replace("$$", "");
        let (_, after) = unescaped.split_once('$')?;
        let is_in_name = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        let name: String = after.chars().take_while(is_in_name).collect();
        let is_variable =
            self.environment.contains_key(&name) || name.contains(|c: char| c.is_ascii_uppercase());
        if !word.starts_with('-') || !is_variable {
            return None;
        }
        let message = format!(
            "systemd does not expand ${name} inside the word {}",
            quoted(word)
        );
        let finding = VARIABLE_NOT_EXPANDED.at(span, message);
        Some(finding.with_help(format!("write `${{{name}}}`")))
    }

    /// Reports a command that the kernel would not run.
    fn too_long(&self, exec: &Directive) -> Option<Finding> {
        if self.bytes > limits::COMMAND_LINE_BYTES {
            let limit = limits::mebibytes(limits::COMMAND_LINE_BYTES);
            let message = format!("ExecStart= expands to more than {limit}");
            return Some(INPUT_LIMIT.at(&exec.span, message));
        }
        let arguments = self.command.words.iter();
        let arguments = arguments.map(|word| (word.value.len(), &word.span));
        let variables = self.environment.values();
        let variables = variables.map(|each| (each.name.len() + 1 + each.value.len(), &each.span));
        let (_, span) = arguments
            .chain(variables)
            .find(|(length, _)| *length >= LONGEST_ARGUMENT)?;
        let message = format!(
            "an argument or variable has {} KiB or more, so the kernel does not start the kubelet",
            LONGEST_ARGUMENT >> 10
        );
        let finding = UNIT_REFUSED.at(span, message);
        Some(finding.with_help("move the long value to the config file"))
    }

    fn unused_variables(&self, exec: &Directive) -> impl Iterator<Item = Finding> {
        let is_unused =
            |variable: &&Variable| holds_flags(variable) && !self.named.contains(&variable.name);
        self.environment.values().filter(is_unused).map(|variable| {
            let message = format!(
                "ExecStart= never expands {}, so {} does not reach the kubelet",
                variable.name,
                quoted(&variable.value)
            );
            VARIABLE_NOT_EXPANDED
                .at(&variable.span, message)
                .also(Some(&exec.span), "the command")
        })
    }
}

/// Reports `${NAME}` for a variable with several flags.
fn fused_flags(word: &str, value: &str, span: &Span) -> Option<Finding> {
    if !word.starts_with("${") || !value.contains(" -") {
        return None;
    }
    let message = format!(
        "{} in ExecStart= becomes one argument, so its flags run together",
        quoted(word)
    );
    let finding = VARIABLE_NOT_EXPANDED.at(span, message);
    Some(finding.with_help("drop the braces"))
}
