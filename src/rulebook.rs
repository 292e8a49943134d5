//! Every rule that nodepack has, gathered from the modules that raise them.

use std::sync::LazyLock;

use crate::component::kubelet::{self, installed, rules};
use crate::component::{
    containerd, credentials, destinations, files, first_boot, kernel, kubeadm, proxy,
};
use crate::diagnostic::{Level, Rule, waiver};
use crate::syntax::{sysctl, systemd, yaml};
use crate::{binaries, profile, template};

/// Rules that the docs list under one heading.
struct Family {
    title: &'static str,
    rules: Vec<&'static Rule>,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let family = |title, modules: &[&[&'static Rule]]| Family {
        title,
        rules: modules.concat(),
    };
    let mut families = vec![
        family(
            "Profiles",
            &[
                yaml::read::RULES,
                profile::discover::RULES,
                profile::inventory::RULES,
                profile::tags::RULES,
                profile::reader::RULES,
                profile::host::RULES,
                profile::ineffective::RULES,
                profile::revision::RULES,
                kubelet::intent::RULES,
                kubelet::unit::RULES,
            ],
        ),
        family(
            "Files and templates",
            &[
                template::RULES,
                kubelet::delivered::RULES,
                files::RULES,
                files::others::RULES,
                destinations::RULES,
                first_boot::RULES,
            ],
        ),
        family(
            "Credentials and binaries",
            &[credentials::RULES, binaries::RULES],
        ),
        family(
            "kubeadm",
            &[
                kubeadm::document::RULES,
                kubeadm::shape::RULES,
                kubeadm::rules::RULES,
                kubeadm::profile::RULES,
            ],
        ),
        family(
            "Units and environment files",
            &[
                systemd::unit::RULES,
                systemd::env_file::RULES,
                systemd::service::RULES,
            ],
        ),
        family(
            "Reading the config and flags",
            &[
                kubelet::decode::RULES,
                kubelet::support::RULES,
                kubelet::args::RULES,
                kubelet::config::drop_ins::RULES,
                installed::RULES,
            ],
        ),
        family(
            "The host",
            &[sysctl::RULES, kernel::rules::RULES, proxy::RULES],
        ),
        family("Other tools' documents", &[kubelet::fragment::RULES]),
    ];
    families.extend(rules::families().map(|(title, rules)| family(title, &[rules])));
    families.push(family("containerd", &containerd::rules::RULES));
    families.push(family("Waivers", &[waiver::RULES]));
    families
});

pub fn all() -> &'static [&'static Rule] {
    static ALL: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
        FAMILIES
            .iter()
            .flat_map(|family| family.rules.iter().copied())
            .collect()
    });
    &ALL
}

pub fn severity(rule: &Rule) -> &'static str {
    match rule.level {
        Level::Blocking => "error, cannot be waived",
        Level::Error => "error",
        Level::Ignored => "error in profiles, warning in `lint`",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

const INTRODUCTION: &str = "\
# Rules

Every finding names the rule that it comes from, as in `error[unknown-field]`. This page says why each rule exists and
how to mend what it finds. It is the output of `nodepack rules --output-format markdown`, and `nodepack rules NAME`
prints one entry.

The severity here is the rule's usual one. A finding gets another where the consequence differs.
[Checking](checking.md) explains the severities, and how to accept a finding with a waiver.

";

/// Gives the text of `docs/reference/rules.md`.
pub fn markdown() -> String {
    let mut text = String::from(INTRODUCTION);
    for Family { title, .. } in FAMILIES.iter() {
        text += &format!("- [{title}](#{})\n", anchor(title));
    }
    for Family { title, rules } in FAMILIES.iter() {
        text += &format!("\n## {title}\n");
        for rule in rules {
            let Rule { name, why, fix, .. } = rule;
            let severity = severity(rule);
            text += &format!("\n### {name}\n\n{why}\n\n- Severity: {severity}\n- Fix: {fix}\n");
        }
    }
    text
}

/// Gives the name under which GitHub links to a heading.
fn anchor(heading: &str) -> String {
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    heading
        .to_lowercase()
        .replace(is_dropped, "")
        .replace(' ', "-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_unique_and_kebab_case() {
        let mut seen = std::collections::HashSet::new();
        for rule in super::all() {
            assert!(seen.insert(rule.name), "{}", rule.name);
            assert!(
                rule.name.split('-').all(|word| !word.is_empty()
                    && word
                        .bytes()
                        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())),
                "{}",
                rule.name
            );
        }
    }
}
