//! Renders `kernel`, with what the host's other settings need.

use std::collections::{BTreeMap, HashSet};

use super::layout;
use super::needs::{self, FORWARDING, PROTECT, TUNABLES};
use crate::base::source::{Span, Spanned};
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;
use crate::component::lines::Lines;
use crate::component::renderer::Renderer;
use crate::diagnostic::{Finding, quoted};
use crate::profile::host::{CONFLICTING_SETTINGS, Host};
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kernel::Kernel;
use crate::syntax::sysctl;
use crate::tree::file::Owner;

struct Sysctl<'a> {
    /// Its name as the file spells it.
    name: &'a str,
    value: String,
    origin: &'a Span,
}

/// By dotted key, so that the order of a profile's layers leaves no trace.
type Sysctls<'a> = BTreeMap<String, Sysctl<'a>>;

pub fn render(renderer: &mut Renderer, kubelet: &Config) {
    let host = renderer.host;
    let Some(kernel) = host.kernel.stated() else {
        return;
    };
    let mut sysctls = stated_sysctls(&kernel.value, renderer.findings);
    add_needed_sysctls(&mut sysctls, host, kubelet, &kernel.span);

    let modules = modules(&kernel.value, &sysctls);
    if !modules.is_empty() {
        let mut lines = Lines::with_header();
        for module in modules {
            lines.push(module.value, Some(&module.span));
        }
        renderer.add(layout::MODULES, lines.into_file(Owner::Kernel));
    }
    if !sysctls.is_empty() {
        let mut lines = Lines::with_header();
        for Sysctl {
            name,
            value,
            origin,
        } in sysctls.values()
        {
            lines.push(format!("{name} = {value}").trim_end(), Some(origin));
        }
        renderer.add(layout::SYSCTLS, lines.into_file(Owner::Kernel));
    }
    if let Some(delay) = needs::shutdown_delay(kubelet) {
        let mut lines = Lines::with_header();
        let text = format!("[Login]\nInhibitDelayMaxSec={}", delay.seconds);
        lines.push(&text, delay.span);
        renderer.add(layout::LOGIND, lines.into_file(Owner::Kernel));
    }
}

fn stated_sysctls<'a>(kernel: &'a Kernel, findings: &mut Vec<Finding>) -> Sysctls<'a> {
    let mut sysctls = Sysctls::new();
    for entry in kernel.sysctl.items() {
        let key = sysctl::dotted(entry.name.trim_start_matches('-'));
        let stated = Sysctl {
            name: &entry.name,
            value: entry.value.clone(),
            origin: &entry.span,
        };
        if let Some(other) = sysctls.insert(key, stated)
            && other.value != entry.value
        {
            let (name, other_name) = (quoted(&entry.name), quoted(other.name));
            let message =
                format!("kernel.sysctl has {name} and {other_name}, which are one setting");
            let finding = CONFLICTING_SETTINGS.at(&entry.span, message);
            findings.push(finding.also(Some(other.origin), "the other"));
        }
    }
    sysctls
}

/// A stated value stays even if it is not the needed one, for the rules to report.
fn add_needed_sysctls<'a>(
    sysctls: &mut Sysctls<'a>,
    host: &'a Host,
    kubelet: &'a Config,
    section: &'a Span,
) {
    let mut add = |name: &'static str, value: i64, origin: Option<&'a Span>| {
        sysctls.entry(name.into()).or_insert(Sysctl {
            name,
            value: value.to_string(),
            origin: origin.unwrap_or(section),
        });
    };
    if kubelet.is(PROTECT) {
        let origin = kubelet.get(PROTECT).and_then(Setting::span);
        for tunable in &TUNABLES {
            add(tunable.key, tunable.value, origin);
        }
    }
    // `addIPv4Checks` in cmd/kubeadm/app/preflight/checks_linux.go demands it.
    if host.join.get() == Join::Kubeadm {
        add(FORWARDING, 1, host.join.span());
    }
}

/// Lists the stated modules in their order, and then those that the sysctls exist by.
fn modules<'a>(kernel: &'a Kernel, sysctls: &Sysctls) -> Vec<Spanned<&'a str>> {
    let stated = kernel.modules.items().iter();
    let stated = stated.map(|module| Spanned::new(module.value.as_str(), &module.span));
    let needed = sysctls
        .iter()
        .filter_map(|(key, sysctl)| Some(Spanned::new(needs::module_of(key)?, sysctl.origin)));
    let mut names = HashSet::new();
    let all = stated.chain(needed);
    all.filter(|module| names.insert(sysctl::canonical_module(module.value)))
        .collect()
}
