//! Judges the host's sysctls and modules, alone and against the kubelet's settings.

use std::collections::HashMap;
use std::net::Ipv6Addr;

use super::needs::{self, FORWARDING, PROTECT, TUNABLES};
use super::{Kernel, known, layout};
use crate::base::lookalike;
use crate::catalog::value::Setting;
use crate::component::kubelet::config::{Config, MainFile};
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::sysctl::Assignment;
use crate::syntax::yaml::scalar::go_integer;
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;

rules! {
    PROTECTED_SYSCTL = "protected-sysctl", Error,
        "With `protectKernelDefaults` the kubelet exits unless six kernel settings have exactly its values. A file with another value stops it at the next boot.",
        "remove the line, or give it the kubelet's value";
    SYSCTL_NOT_PERSISTED = "sysctl-not-persisted", Warning,
        "A kubelet sets its kernel values itself until `protectKernelDefaults` forbids that. So the change passes a restart, and fails at the next boot unless a file sets them.",
        "set them in /etc/sysctl.d; in a profile, `kernel: {}` does";
    SYSCTL_OVERWRITTEN = "sysctl-overwritten", Warning,
        "The value does not last: the kubelet sets six kernel settings whenever it starts, and of two files the later name wins.",
        "remove the line", [UnusedSetting];
    UNKNOWN_SYSCTL = "unknown-sysctl", Warning,
        "systemd skips a setting that the kernel does not have.",
        "correct the name; `sysctl -a` lists them";
    BAD_SYSCTL_VALUE = "bad-sysctl-value", Ignored,
        "The kernel refuses the value, and keeps the old one. It takes no quotes, units or words for a number.",
        "write the number alone, with 1 for on and 0 for off";
    SYSCTL_NEEDS_MODULE = "sysctl-needs-module", Warning,
        "The setting exists only while its module is loaded, so systemd skips it at boot unless modules-load.d names that module.",
        "add the module to a file in /etc/modules-load.d";
    NETWORK_SWITCHED_OFF = "network-switched-off", Warning,
        "Pods' traffic needs forwarding, on which kubeadm's preflight insists, and a node's address needs its family.",
        "remove the line";
    SHUTDOWN_DELAY_CAPPED = "shutdown-delay-capped", Warning,
        "The kubelet asks logind for its delay in `99-kubelet.conf`. If a later name has less, the kubelet only logs that, and pods get no graceful shutdown.",
        "raise it in a drop-in whose name sorts last; in a profile, `kernel: {}` does";
    HOST_FILE_NOT_READ = "host-file-not-read", Warning,
        "In sysctl.d, modules-load.d and logind.conf.d, systemd reads only the files whose names end in `.conf`, and no subfolder.",
        "end the name in `.conf`", [UnusedSetting];
}

impl Kernel {
    pub fn check(&self, kubelet: &Config, findings: &mut Vec<Finding>) {
        findings.extend(self.capped_delay(kubelet));
        if self.sysctls.is_empty() {
            return;
        }
        for line in &self.sysctls {
            findings.extend(unknown_name(line).or_else(|| bad_value(line)));
        }
        self.missing_modules(findings);
        self.tunables(kubelet, findings);
        findings.extend(self.not_persisted(kubelet));
        findings.extend(self.forwarding_off());
        findings.extend(self.ipv6_off(kubelet));
    }

    /// Gives the line that sets a key, with the number that the kernel takes from it.
    fn number(&self, key: &str) -> Option<(&Assignment, i128)> {
        let line = self.sysctl(key)?;
        Some((line, first_number(line.value.as_deref()?)?))
    }

    fn tunables(&self, kubelet: &Config, findings: &mut Vec<Finding>) {
        let protect = kubelet.explicit(PROTECT);
        let is_known = protect.is_some() || kubelet.main_file != MainFile::Unseen;
        for tunable in &TUNABLES {
            let (key, wanted) = (tunable.key, tunable.value);
            let Some((line, value)) = self.number(key) else {
                continue;
            };
            if value == i128::from(wanted) {
                continue;
            }
            let finding = if kubelet.is(PROTECT) {
                let rest = format!("with {PROTECT} the kubelet exits unless it is {wanted}");
                PROTECTED_SYSCTL
                    .at(&line.span, format!("{key} is {value}, but {rest}"))
                    .also(protect.and_then(Setting::span), PROTECT)
            } else {
                let doubt = if is_known {
                    ""
                } else {
                    ", or exits under protectKernelDefaults"
                };
                let rest = format!("the kubelet sets it to {wanted} as it starts{doubt}");
                SYSCTL_OVERWRITTEN.at(&line.span, format!("{key} is {value}, but {rest}"))
            };
            findings.push(finding);
        }
    }

    fn not_persisted(&self, kubelet: &Config) -> Option<Finding> {
        let missing: Vec<String> = TUNABLES
            .iter()
            .filter(|tunable| !tunable.is_kernel_default && self.number(tunable.key).is_none())
            .map(|tunable| format!("{} = {}", tunable.key, tunable.value))
            .collect();
        if !kubelet.is(PROTECT) || missing.is_empty() {
            return None;
        }
        let message = format!(
            "{PROTECT} is true, but none of the files sets {}",
            missing.join(", ")
        );
        let protect = kubelet.get(PROTECT).and_then(Setting::span);
        let finding = SYSCTL_NOT_PERSISTED.finding(message).at(protect);
        // Where the files set none of the six, another that was not seen may well set them all.
        if TUNABLES
            .iter()
            .all(|tunable| self.sysctl(tunable.key).is_none())
        {
            return Some(finding.with_severity(Severity::Note));
        }
        Some(finding)
    }

    /// Reports each module once, at the first setting that needs it.
    fn missing_modules(&self, findings: &mut Vec<Finding>) {
        let mut seen = Vec::new();
        for line in self.sysctls.iter().filter(|line| !line.may_fail) {
            let Some(module) = needs::module_of(&line.key) else {
                continue;
            };
            if seen.contains(&module) {
                continue;
            }
            seen.push(module);
            let mut loaded = self.modules.iter();
            if loaded.any(|own| needs::provides(&own.value, module)) {
                continue;
            }
            let message = format!(
                "{} needs the module {module}, which none of the files loads",
                line.key
            );
            let mut finding = SYSCTL_NEEDS_MODULE.at(&line.span, message);
            // Where no list of modules was seen at all, the image may have one.
            if self.modules.is_empty() {
                finding = finding.with_severity(Severity::Note);
            }
            findings.push(finding);
        }
    }

    fn forwarding_off(&self) -> Option<Finding> {
        let (line, 0) = self.number(FORWARDING)? else {
            return None;
        };
        let message = format!("{FORWARDING} is 0, so the node passes on none of its pods' traffic");
        Some(NETWORK_SWITCHED_OFF.at(&line.span, message))
    }

    fn ipv6_off(&self, kubelet: &Config) -> Option<Finding> {
        const KEY: &str = "net.ipv6.conf.all.disable_ipv6";
        let mut addresses = kubelet.text("--node-ip").split(',');
        let address = addresses.find(|address| address.parse::<Ipv6Addr>().is_ok())?;
        let (line, 1..) = self.number(KEY)? else {
            return None;
        };
        let message = format!("{KEY} takes the node's address {address} away");
        let node_ip = kubelet.get("--node-ip").and_then(Setting::span);
        Some(
            NETWORK_SWITCHED_OFF
                .at(&line.span, message)
                .also(node_ip, "the address"),
        )
    }

    /// Mirrors `start` in pkg/kubelet/nodeshutdown/nodeshutdown_manager_linux.go.
    fn capped_delay(&self, kubelet: &Config) -> Option<Finding> {
        let limit = self.shutdown_limit.as_ref()?;
        let wanted = needs::shutdown_delay(kubelet)?;
        let seconds = limit.value.as_secs();
        if seconds >= wanted.seconds.unsigned_abs() {
            return None;
        }
        let message = format!(
            "InhibitDelayMaxSec is {seconds} seconds, but {} needs {}",
            wanted.field, wanted.seconds
        );
        let finding = SHUTDOWN_DELAY_CAPPED.at(&limit.span, message);
        Some(finding.also(wanted.span, wanted.field))
    }

    /// Applies what holds only for a profile's files. On a node, it is the purpose of one file to
    /// override another, and other names are backups.
    pub fn check_shipped(&self, bundle: &Bundle, findings: &mut Vec<Finding>) {
        let last_lines: HashMap<&str, &Assignment> = self
            .sysctls
            .iter()
            .map(|line| (line.key.as_str(), line))
            .collect();
        for line in &self.sysctls {
            if let Some(winner) = last_lines.get(line.key.as_str())
                && words(winner) != words(line)
            {
                let message = format!("{} is set again later, to another value", line.key);
                let finding = SYSCTL_OVERWRITTEN.at(&line.span, message);
                findings.push(finding.also(Some(&winner.span), "this wins"));
            }
        }
        let folders = [
            layout::SYSCTL_FOLDER,
            layout::MODULES_FOLDER,
            layout::LOGIND_FOLDER,
        ];
        for (path, file) in &bundle.files {
            let mut names = folders.iter().filter_map(|folder| folder.name_within(path));
            if file.owner == Owner::Files && names.any(|name| !layout::is_read(name)) {
                let message = format!("systemd does not read {}", quoted(path));
                findings.push(HOST_FILE_NOT_READ.finding(message).at(file.origin.as_ref()));
            }
        }
    }
}

fn words(line: &Assignment) -> Vec<&str> {
    let value = line.value.as_deref().unwrap_or_default();
    value.split_ascii_whitespace().collect()
}

/// The kernel reads numbers as C does, and stops when it has enough of them, so that a comment
/// behind the value does no harm (`proc_get_long` in kernel/sysctl.c).
fn first_number(value: &str) -> Option<i128> {
    let word = value.split_ascii_whitespace().next()?;
    if word.contains(['_', '+']) {
        return None;
    }
    go_integer(word)
}

fn unknown_name(line: &Assignment) -> Option<Finding> {
    if line.may_fail || line.is_glob() {
        return None;
    }
    let meant = known::meant_by(&line.key);
    if meant.is_none() && known::has_known_top(&line.key) {
        return None;
    }
    let message = format!("the kernel has no setting {}", quoted(&line.key));
    let help = meant.map(|meant| format!("did you mean `{meant}`?"));
    Some(UNKNOWN_SYSCTL.at(&line.span, message).with_help(help))
}

fn bad_value(line: &Assignment) -> Option<Finding> {
    let value = line.value.as_deref()?;
    let is_word_for_switch = ["true", "false", "yes", "no"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    let wants_number = is_word_for_switch || known::takes_numbers(&line.key);
    if !wants_number || first_number(value).is_some() {
        return None;
    }
    let message = format!("{} is {}, but takes a number", line.key, quoted(value));
    let help = lookalike::find(value).map(|character| format!("it holds {character}"));
    Some(BAD_SYSCTL_VALUE.at(&line.span, message).with_help(help))
}
