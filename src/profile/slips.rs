//! Settings that are well formed, but cannot do what their author meant.

use super::HostEntry;
use super::host::{CONFLICTING_SETTINGS, Host, Join, UNUSED_SETTING};
use super::shape::BAD_VALUE;
use crate::binaries::Tool;
use crate::diagnostic::{Finding, quoted};
use crate::yaml::Entry;

pub fn check(host: &Host, entry: &HostEntry, findings: &mut Vec<Finding>) {
    blank_entries(host, entry, findings);
    findings.extend(blank_kubeadm(host, entry));
    findings.extend(taken_package_name(host));
    findings.extend(token_without_a_file(host));
    shared_paths(host, findings);
}

/// To YAML a bare `key:` is `null`, which removes the key, while its author meant an empty label or a switch.
fn blank_entries(host: &Host, own: &HostEntry, findings: &mut Vec<Finding>) {
    for (section, remedy) in [("labels", "`\"\"` for an empty label"), ("flags", "`true` for a switch")] {
        let is_inherited = |key: &str| {
            let mut layers = own.chain.layers.iter().filter_map(|layer| layer.get(section)?.entry(key));
            layers.any(|entry| !entry.value.is_null())
        };
        let entries = host.settings.get(section).into_iter().flat_map(|map| map.entries());
        for entry in entries.filter(|entry| is_blank(entry) && !is_inherited(&entry.key)) {
            let message = format!("{} under {section} has no value, so it is left out", quoted(&entry.key));
            findings.push(UNUSED_SETTING.at(&entry.key_span, message).with_help(format!("give it a value: {remedy}")));
        }
    }
}

/// `kubeadm` is the one key that has a meaning without anything under it.
fn blank_kubeadm(host: &Host, own: &HostEntry) -> Option<Finding> {
    let entry = host.settings.entry("kubeadm").filter(|entry| is_blank(entry))?;
    own.chain.layers.iter().all(|layer| layer.get("kubeadm").is_none()).then(|| {
        let finding = UNUSED_SETTING.at(&entry.key_span, "kubeadm has no value, so kubeadm's config is not written");
        finding.with_help("write `kubeadm: {role: worker}`".to_owned())
    })
}

fn is_blank(entry: &Entry) -> bool {
    let key = &entry.key_span;
    let after = || key.source.text[key.range().end..].trim_start_matches([':', ' ', '\t']);
    entry.value.is_null() && !key.source.is_argument() && !after().starts_with(['n', 'N', '~', '!', '*'])
}

fn taken_package_name(host: &Host) -> Option<Finding> {
    let (span, name) = (host.span_of("package.name")?, &host.package.name);
    Tool::ALL.iter().any(|tool| tool.package() == name).then(|| {
        let message = format!("package.name cannot be `{name}`: an official package has that name");
        BAD_VALUE.at(span, message).with_help("choose another name".to_owned())
    })
}

fn token_without_a_file(host: &Host) -> Option<Finding> {
    let span = host.span_of("credentials.token")?;
    (host.join == Join::Kubeadm && host.is("credentials.embed") && host.span_of("kubeadm").is_none()).then(|| {
        let message =
            "credentials.token is not embedded: join is `kubeadm`, and without `kubeadm` no file holds a token";
        UNUSED_SETTING.at(span, message).with_help("add `kubeadm: {role: worker}`".to_owned())
    })
}

/// The bundle cannot show this for the files that the kubelet or the operator puts on the node.
fn shared_paths(host: &Host, findings: &mut Vec<Finding>) {
    let Some(stated) = host.settings.get("paths") else { return };
    let paths = &host.paths;
    let used: Vec<(&str, &String)> = [
        ("kubelet", &paths.kubelet, true),
        ("config", &paths.config, true),
        ("kubeconfig", &paths.kubeconfig, host.join != Join::None),
        ("bootstrapKubeconfig", &paths.bootstrap_kubeconfig, host.join.bootstraps()),
        ("token", &paths.token, host.join.bootstraps()),
        ("ca", &paths.ca, host.join != Join::None),
        // One file may hold both the certificate and its key.
        ("key", &paths.key, host.join == Join::Certificate),
    ]
    .into_iter()
    .filter_map(|(key, path, is_used)| is_used.then_some((key, path)))
    .collect();
    for (position, (key, path)) in used.iter().enumerate() {
        if let Some((other, _)) = used[..position].iter().find(|(_, other)| other == path) {
            let span = |key: &str| stated.get(key).map(|node| &node.span);
            let finding =
                CONFLICTING_SETTINGS.finding(format!("paths.{other} and paths.{key} are both {}", quoted(path)));
            findings.push(
                finding.at(span(key)).also(span(other), "the other").with_help("give each its own path".to_owned()),
            );
        }
    }
}
