//! Feature gates, and what depends on them.

use std::collections::HashSet;

use super::Context;
use super::values::NO_EFFECT;
use crate::base::suggest;
use crate::catalog::value::{Map, Setting};
use crate::catalog::{self, FieldGate, GATES, GateNeed, GateNews, Harmless, WithoutGate};
use crate::component::kubelet::compare;
use crate::component::kubelet::config::{Config, FEATURE_GATES, MainFile, gate_value};
use crate::component::kubelet::support::{self, UnknownName};
use crate::diagnostic::{Finding, quoted, rules};

rules! {
    UNKNOWN_GATE = "unknown-gate", Error,
        "The kubelet exits on a feature gate that it does not have, even one that is set to its old default.",
        "remove the gate, or correct its name";
    LOCKED_GATE = "locked-gate", Error,
        "A gate that is generally available or retired is locked to its default, and the kubelet exits on the other value.",
        "remove the gate";
    GATE_REQUIRED = "gate-required", Error,
        "The kubelet exits on a setting, or on another gate, that needs a gate which is off.",
        "switch the gate on under `featureGates`, or remove what needs it";
    SETTLED_GATE = "settled-gate", Note,
        "The gate is generally available or deprecated. A later minor removes it, and then exits on it.",
        "remove the gate before upgrading";
}

/// The gates that the kubelet judges together at one moment of its start.
struct Moment {
    gates: Map,
    /// The end of a message about them.
    when: &'static str,
}

/// Mirrors the calls of `SetFromMap` in `cmd/kubelet/app/server.go` and
/// `pkg/kubelet/apis/config/v1beta1/defaults.go`, the last one first.
fn moments(config: &Config) -> Vec<Moment> {
    let mut moments = Vec::new();
    if config.main_file != MainFile::Unseen {
        let gates = config.map(FEATURE_GATES).clone();
        moments.push(Moment { gates, when: "" });
    }
    moments.push(Moment {
        gates: config.flag_gates.clone(),
        when: " in --feature-gates, which is checked before the file is read",
    });
    if config.catalog.behaviour.file_gates_checked_alone && config.main_file != MainFile::Unseen {
        moments.push(Moment {
            gates: config.gates_while_reading(&config.main_file_gates),
            when: " as the main file is read, before a drop-in or a flag can override it",
        });
        if let Some(merged) = config.from_files.get(FEATURE_GATES) {
            moments.push(Moment {
                gates: config.gates_while_reading(merged.map()),
                when: " as the drop-ins are merged, before a flag can override them",
            });
        }
    }
    moments
}

pub fn check(cx: &mut Context) {
    let config = cx.config;
    let moments = moments(config);
    let mut judged = HashSet::new();
    let earlier = moments.iter().flat_map(|moment| &moment.gates);
    for (name, setting) in config.map(FEATURE_GATES).iter().chain(earlier) {
        if judged.insert((name, setting.is_true()))
            && let Some(finding) = one_gate(config, name, setting)
        {
            cx.report(&[], finding.at(setting.span()));
        }
    }
    // The defaults suit each other.
    if !judged.is_empty() {
        for need in &config.catalog.gate_needs {
            dependency(cx, need, &moments);
        }
    }
    for field in &config.catalog.field_gates {
        match config.settings.get(field.name) {
            Some(setting) => gated_field(cx, field, setting),
            None => missing_default(cx, field),
        }
    }
}

/// What is wrong with setting one gate, if anything. Mirrors `component-base/featuregate`.
fn one_gate(config: &Config, name: &str, setting: &Setting) -> Option<Finding> {
    let (catalog, version) = (config.catalog, &config.version);
    let place = setting.origin.flag().unwrap_or(FEATURE_GATES);
    let subject = format!("{place} sets {} to {setting}", quoted(name));
    let Some(gate) = catalog.gate(name) else {
        return Some(unknown_gate(config, name, &subject));
    };
    if gate.locked && gate.default != setting.is_true() {
        let message = format!("{subject}, but that gate is locked to {}", gate.default);
        return Some(LOCKED_GATE.finding(message));
    }
    if catalog.behaviour.refuses_dynamic_config_gate
        && name == "DynamicKubeletConfig"
        && setting.is_true()
    {
        let message = format!("{subject}, but the feature has been removed from the kubelet");
        return Some(LOCKED_GATE.finding(message));
    }
    if let Some(patch) = catalog::later_backport(name, version) {
        let message = format!(
            "{subject}, but that gate exists only from {}.{patch}",
            version.minor
        );
        return Some(UNKNOWN_GATE.finding(message));
    }
    let claim = match catalog.announced_for_gate(name) {
        Some(GateNews::Removed) => Some("the gate is gone, so that the kubelet exits on it"),
        Some(GateNews::Locked) if !setting.is_true() => Some("the gate is locked to true"),
        _ => None,
    };
    if let Some(claim) = claim {
        return Some(support::announced(catalog, &subject, claim));
    }
    let message = format!("{subject}, a gate that a later minor will remove");
    gate.stage.is_final().then(|| SETTLED_GATE.finding(message))
}

fn unknown_gate(config: &Config, name: &str, subject: &str) -> Finding {
    let catalog = config.catalog;
    if let Some(history) = GATES.history(name, catalog.minor) {
        return UNKNOWN_GATE.finding(format!("{subject}, but that gate {history}"));
    }
    let known = || catalog.gates().map(|(name, _)| name);
    let minor = config.version.minor;
    let unknown = UnknownName {
        kind: "gate",
        name,
        minor,
    };
    unknown.benefit_of_doubt(known()).unwrap_or_else(|| {
        UNKNOWN_GATE
            .finding(format!("{subject}, but there is no such gate"))
            .with_help(suggest::did_you_mean(name, known()))
    })
}

/// Reports a gate that is on without one that it needs, once however many moments show it.
fn dependency(cx: &mut Context, need: &GateNeed, moments: &[Moment]) {
    let catalog = cx.config.catalog;
    let GateNeed { gate, needs } = need;
    let is_unmet = |moment: &&Moment| {
        gate_value(catalog, &moment.gates, gate) && !gate_value(catalog, &moment.gates, needs)
    };
    // No unseen file can come between two gates that are both set.
    let set = cx.config.map(FEATURE_GATES);
    let both_set = (set.contains_key(*gate) && set.contains_key(*needs)).then(|| Moment {
        gates: set.clone(),
        when: "",
    });
    let Some(Moment { gates, when }) = moments.iter().chain(&both_set).find(is_unmet) else {
        return;
    };
    let span = |name: &str| gates.get(name).and_then(Setting::span);
    let finding = GATE_REQUIRED
        .finding(format!(
            "the feature gate {gate} is on and needs {needs}, which is off{when}"
        ))
        .at(span(needs))
        .also(span(gate), "needs it")
        .at(span("AllAlpha"))
        .at(span("AllBeta"))
        .with_help(format!("set {needs} to true, or {gate} to false"));
    cx.report(&[], finding);
}

/// The default that a gate brings is filled in only if the gate is on while the files are read.
fn missing_default(cx: &mut Context, field: &FieldGate) {
    let config = cx.config;
    if field.default_with_gate.is_some()
        && config.main_file == MainFile::Given
        && config.gate(field.gate)
    {
        let message = format!(
            "{} must be set, because the gate {} is switched on only after the main file",
            field.name, field.gate
        );
        let help = "set the gate in the main config file".to_owned();
        cx.report(
            &[FEATURE_GATES],
            GATE_REQUIRED.finding(message).with_help(help),
        );
    }
}

fn gated_field(cx: &mut Context, field: &FieldGate, setting: &Setting) {
    let config = cx.config;
    let FieldGate { name, gate, .. } = *field;
    let is_harmless = match (field.harmless, config.default(name)) {
        (Harmless::Nothing, _) => false,
        (Harmless::Default, Some(default)) => compare::same(name, setting, default),
        (Harmless::Default, None) => setting.is_empty(),
        (Harmless::Value(value), _) => setting.to_string() == value,
    };
    if is_harmless {
        return;
    }
    // `ValidateKubeletFlags` checks these before the file is read.
    let is_checked_early = matches!(
        setting.origin.flag(),
        Some("--dynamic-config-dir" | "--seccomp-default")
    );
    let is_on_too_late = config.gate(gate) && !gate_value(config.catalog, &config.flag_gates, gate);
    if is_checked_early && is_on_too_late {
        let rest =
            format!("which needs the gate {gate} in --feature-gates; the file is read too late");
        cx.report_that(&GATE_REQUIRED, &[name], rest);
    } else if field.without_gate == WithoutGate::Fatal {
        require(cx, name, gate, Context::state);
    } else if cx.gate_is_off(gate) {
        let rest = format!("which is ignored while the feature gate {gate} is off");
        cx.report_that(&NO_EFFECT, &[name], rest);
    }
}

/// Reports that `name` needs `gate`, if that is off. `subject` states what needs it.
pub fn require<'a>(
    cx: &mut Context<'a>,
    name: &str,
    gate: &str,
    subject: impl Fn(&Context<'a>, &str) -> String,
) {
    if !cx.gate_is_off(gate) {
        return;
    }
    let config = cx.config;
    let message = format!("{}, which needs the feature gate {gate}", subject(cx, name));
    let switch = config.map(FEATURE_GATES).get(gate);
    let may_be_on =
        switch.is_none() && config.catalog.announced_for_gate(gate) == Some(GateNews::Beta);
    let finding = if may_be_on {
        support::announced(
            config.catalog,
            &message,
            "the gate is beta, and so may be on",
        )
    } else {
        GATE_REQUIRED.finding(message)
    };
    let finding = finding
        .at(config.get(name).and_then(Setting::span))
        .also(switch.and_then(Setting::span), "off")
        .with_help(format!("set `featureGates.{gate}: true`, or remove {name}"));
    cx.report(&[name], finding);
}
