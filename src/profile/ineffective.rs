//! Settings that are well formed, but cannot do what their author meant.

use super::HostEntry;
use super::host::{CONFLICTING_SETTINGS, Host};
use super::keys::cluster::Join;
use super::reader::BAD_VALUE;
use super::slot::Defaulted;
use crate::catalog::tool::Tool;
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::yaml::scalar::to_json_as_written;
use crate::syntax::yaml::{Entry, Tree, Value, dotted};

rules! {
    BLANK_ENTRY = "blank-entry", Warning,
        "To YAML a key with nothing after it is `null`, so it sets nothing.",
        "give it a value", [UnusedSetting];
    BLANK_SECTION = "blank-section", Warning,
        "A section whose last entry was commented out is `null`, and removes all that it inherits.",
        "delete the line to inherit, or write `null` to remove", [UnusedSetting];
    TRUTHY_TEXT = "truthy-text", Warning,
        "Under `vars`, `no` and `off` are text, and to a template all text is true.",
        "write `false`, or quote the text", [UnusedSetting];
    TOKEN_NOT_EMBEDDED = "token-not-embedded", Warning,
        "With `join: kubeadm`, only kubeadm's config can hold a token.",
        "add `kubeadm: {role: worker}`", [UnusedSetting];
    NOTHING_TO_EMBED = "nothing-to-embed", Warning,
        "`package.embedBinaries` has no effect unless `binaries` names a program.",
        "remove it, or set it to `null` for this host", [UnusedSetting];
}

/// Looks at how the layers are written, which the typed host no longer shows.
pub fn check_layers(host: &HostEntry, merged: &Tree, findings: &mut Vec<Finding>) {
    blank_entries(host, merged, findings);
    blank_switches(host, merged, findings);
    blank_sections(host, merged, findings);
}

pub fn check_host(host: &Host, findings: &mut Vec<Finding>) {
    findings.extend(no_formats(host));
    truthy_words(host, findings);
    findings.extend(taken_package_name(host));
    findings.extend(token_without_a_file(host));
    findings.extend(nothing_to_embed(host));
    shared_paths(host, findings);
}

/// Says whether a key is null because nothing follows it, and not because `null` does.
fn is_blank(entry: &Entry) -> bool {
    let key = &entry.key_span;
    if !entry.value.is_null() || key.source.is_argument() {
        return false;
    }
    let after = key.source.text[key.range().end..].trim_start_matches([':', ' ', '\t']);
    !after.starts_with(['n', 'N', '~', '!', '*'])
}

/// A bare `key:` removes the key, while its author meant an empty label or a switch.
fn blank_entries(host: &HostEntry, merged: &Tree, findings: &mut Vec<Finding>) {
    let sections = [
        ("labels", "`\"\"` for an empty label"),
        ("flags", "`true` for a switch"),
        (
            "unit.environment",
            "`\"\"` for an empty variable; within braces, quote a value that holds a comma",
        ),
    ];
    for (section, remedy) in sections {
        let is_inherited = |key: &str| {
            let layers = host.chain.layers.iter();
            let mut entries = layers.filter_map(|layer| layer.get(section)?.entry(key));
            entries.any(|entry| !entry.value.is_null())
        };
        for entry in merged.get(section).into_iter().flat_map(Tree::entries) {
            if is_blank(entry) && !is_inherited(&entry.key) {
                let name = quoted(&entry.key);
                let message = format!("{name} under {section} has no value, so it is left out");
                let finding = BLANK_ENTRY.at(&entry.key_span, message);
                findings.push(finding.with_help(format!("give it a value: {remedy}")));
            }
        }
    }
}

/// Reports the keys that have a meaning without anything under them.
fn blank_switches(host: &HostEntry, merged: &Tree, findings: &mut Vec<Finding>) {
    let switches = [
        ("kubeadm", "kubeadm's config", "{role: worker}"),
        ("kernel", "what the host needs", "{}"),
    ];
    for (key, what, example) in switches {
        let mut layers = host.chain.layers.iter();
        if let Some(entry) = merged.entry(key)
            && is_blank(entry)
            && !layers.any(|layer| layer.get(key).is_some())
        {
            let message = format!("{key} has no value, so {what} is not written");
            let finding = BLANK_ENTRY.at(&entry.key_span, message);
            findings.push(finding.with_help(format!("write `{key}: {example}`")));
        }
    }
}

fn blank_sections(host: &HostEntry, merged: &Tree, findings: &mut Vec<Finding>) {
    for entry in merged.entries().iter().filter(|entry| is_blank(entry)) {
        let layers = host.chain.layers.iter().rev();
        let mut inherited = layers.filter_map(|layer| layer.entry(&entry.key));
        if let Some(lost) = inherited.find(|lost| lost.value.present().next().is_some()) {
            let name = &entry.key;
            let message = format!("{name} has no value, which removes all that it inherits");
            let finding = BLANK_SECTION.at(&entry.key_span, message);
            findings.push(finding.also(Some(&lost.key_span), "removed"));
        }
    }
}

fn no_formats(host: &Host) -> Option<Finding> {
    let formats = host.package.formats.stated()?;
    if !formats.value.is_empty() {
        return None;
    }
    let message = "package.formats is empty, so no package would be built";
    let finding = BAD_VALUE.at(&formats.span, message);
    Some(finding.with_help("name a format, or remove the key"))
}

fn truthy_words(host: &Host, findings: &mut Vec<Finding>) {
    let Some(vars) = host.vars.value() else {
        return;
    };
    for (keys, leaf) in vars.leaves() {
        if let Value::Scalar { text, plain: true } = &leaf.value
            && ["no", "off", "false"]
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word))
            && to_json_as_written(leaf).is_string()
        {
            let key = dotted(&keys);
            let message =
                format!("vars.{key} is the text `{text}`, which is true in a template's `if`");
            findings.push(TRUTHY_TEXT.at(&leaf.span, message));
        }
    }
}

fn taken_package_name(host: &Host) -> Option<Finding> {
    let (name, span) = (host.package.name.as_str(), host.package.name.span()?);
    if !Tool::ALL.iter().any(|tool| tool.package() == name) {
        return None;
    }
    let message = format!("package.name cannot be `{name}`: an official package has that name");
    Some(BAD_VALUE.at(span, message).with_help("choose another name"))
}

fn token_without_a_file(host: &Host) -> Option<Finding> {
    let span = host.credentials.token.span()?;
    if host.join.get() != Join::Kubeadm || !host.credentials.embed.get() || host.kubeadm.is_set() {
        return None;
    }
    let message = "credentials.token is not embedded: join is `kubeadm`, \
        and without `kubeadm` no file holds a token";
    Some(TOKEN_NOT_EMBEDDED.at(span, message))
}

fn nothing_to_embed(host: &Host) -> Option<Finding> {
    let embed = &host.package.embed_binaries;
    if !embed.get() || host.binaries.span().is_some() {
        return None;
    }
    let message = "package.embedBinaries is true, but `binaries` names none";
    Some(NOTHING_TO_EMBED.finding(message).at(embed.span()))
}

/// The bundle cannot show this for the files that the kubelet or the operator puts on the node.
fn shared_paths(host: &Host, findings: &mut Vec<Finding>) {
    let (paths, join) = (&host.paths, host.join.get());
    if paths.span().is_none() {
        return;
    }
    let mut used: Vec<(&str, &Defaulted<String>)> =
        vec![("kubelet", &paths.kubelet), ("config", &paths.config)];
    if join != Join::None {
        used.push(("kubeconfig", &paths.kubeconfig));
    }
    if join.bootstraps() {
        used.push(("bootstrapKubeconfig", &paths.bootstrap_kubeconfig));
        used.push(("token", &paths.token));
    }
    if join != Join::None {
        used.push(("ca", &paths.ca));
    }
    if join == Join::Certificate {
        used.push(("key", &paths.key));
        // One file may hold both the certificate and its key.
        if *paths.cert != *paths.key {
            used.push(("cert", &paths.cert));
        }
    }
    for (position, (key, path)) in used.iter().enumerate() {
        let mut earlier = used[..position].iter();
        let same = earlier.find(|(_, other)| other.as_str() == path.as_str());
        if let Some((other_key, other)) = same {
            let message = format!(
                "paths.{other_key} and paths.{key} are both {}",
                quoted(path)
            );
            let finding = CONFLICTING_SETTINGS.finding(message).at(path.span());
            let finding = finding.also(other.span(), "the other");
            findings.push(finding.with_help("give each its own path"));
        }
    }
}
