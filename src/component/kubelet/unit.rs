//! A profile's additions to the kubelet's service.

use std::collections::BTreeMap;

use serde::Serialize;

use super::config::Config;
use crate::diagnostic::{Finding, quoted, rules};
use crate::profile::host::{CONFLICTING_SETTINGS, Host};
use crate::profile::keys::kubelet::Unit;
use crate::syntax::systemd::directives;
use crate::syntax::systemd::unit::{Directive, UNIT_REFUSED};
use crate::syntax::systemd::words::{self, Escapes};

rules! {
    RUNTIME_NOT_MOVED = "runtime-not-moved", Warning,
        "`reserved.enforce` moves the runtime into `kube.slice` with a drop-in, so it must know the runtime's unit.",
        "add a drop-in with `Slice=kube.slice` for it under `files`", [UnusedSetting];
}

/// The slice of the kubelet and the runtime, with `reserved.enforce`.
pub const SLICE: &str = "kube.slice";
/// The drop-in that puts the runtime there.
pub const SLICE_DROP_IN: &str = "10-kube-slice.conf";

pub fn unknown_runtime(host: &Host, config: &Config) -> Finding {
    let endpoint = quoted(config.text("containerRuntimeEndpoint"));
    let message = format!(
        "reserved.enforce cannot move the runtime at {endpoint} into {SLICE}, \
         because its unit is not known"
    );
    RUNTIME_NOT_MOVED
        .finding(message)
        .at(host.reserved.enforce.span())
}

/// Lists the directives that a profile adds, each with its place there.
pub fn directives(host: &Host) -> Vec<Directive> {
    directives_of(&host.unit)
}

/// Lists the directives that a profile adds to any one service.
pub fn directives_of(unit: &Unit) -> Vec<Directive> {
    let mut found = Vec::new();
    for (section, entries) in unit.sections() {
        for entry in entries.items() {
            found.extend(entry.value.iter().map(|line| Directive {
                section: section.into(),
                name: entry.name.to_string(),
                value: line.value.trim().into(),
                span: line.span.clone(),
                is_cut_short: false,
            }));
        }
    }
    found
}

/// Spells a directive's value for a unit file, so that a percent sign stays one.
pub fn escaped(directive: &Directive) -> String {
    if directives::keeps_percent(&directive.section, &directive.name) {
        directive.value.clone()
    } else {
        directive.value.replace('%', "%%")
    }
}

/// The additions as templates see them: each section is a list of finished lines.
#[derive(Serialize)]
pub struct Additions<'a> {
    environment: BTreeMap<&'a str, &'a str>,
    #[serde(flatten)]
    sections: BTreeMap<&'static str, Vec<String>>,
}

impl<'a> Additions<'a> {
    pub fn of(host: &'a Host) -> Self {
        let variables = host.unit.environment.items().iter();
        let environment = variables
            .map(|variable| (&*variable.name, variable.value.as_str()))
            .collect();
        let directives = directives(host);
        let lines = |section: &str| {
            let own = directives.iter().filter(|line| line.section == section);
            own.map(|line| format!("{}={}", line.name, escaped(line)))
                .collect()
        };
        let sections = host.unit.sections().map(|(name, _)| (name, lines(name)));
        Self {
            environment,
            sections: sections.into(),
        }
    }
}

/// Reports the directives that systemd would not take, or that contradict the generated ones.
pub fn check(host: &Host, findings: &mut Vec<Finding>) {
    for directive in directives(host) {
        findings.extend(conflict(host, &directive).or_else(|| directive.fault()));
    }
}

fn conflict(host: &Host, directive: &Directive) -> Option<Finding> {
    let Directive {
        section,
        name,
        value,
        span,
        ..
    } = directive;
    if directive.is("Service", "ExecStart") {
        let message =
            "unit.Service.ExecStart would be a second command beside the one that nodepack writes";
        let finding = CONFLICTING_SETTINGS.at(span, message);
        return Some(
            finding.with_help("use `flags` and `paths.kubelet`, or override the template"),
        );
    }
    if directives::is_command(section, name) && words::read(value, Escapes::C).has_open_quote {
        let message = format!("unit.Service.{name} has a quote that is not closed");
        return Some(UNIT_REFUSED.at(span, message));
    }
    let enforce = &host.reserved.enforce;
    if directive.is("Service", "Slice") && value != SLICE && enforce.get() {
        let message = format!(
            "unit.Service.Slice is {}, but reserved.enforce puts the kubelet in {SLICE}",
            quoted(value)
        );
        let finding = CONFLICTING_SETTINGS.at(span, message);
        return Some(finding.also(enforce.span(), "reserved.enforce"));
    }
    None
}
