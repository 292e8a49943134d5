//! Whether what a profile says reaches the kubelet, through its own templates and files.

use super::config::Config;
use super::installed::Installed;
use super::layout::DEB_ENVIRONMENT;
use super::unit::{self, SLICE};
use crate::base::source::Span;
use crate::catalog::value::Setting;
use crate::diagnostic::{Finding, rules};
use crate::profile::host::Host;
use crate::profile::keys::cluster::Join;
use crate::syntax::systemd::service::ENVIRONMENT_OVERRIDDEN;
use crate::template::LOST_IN_TEMPLATE;
use crate::tree::bundle::Bundle;
use crate::tree::file::Owner;
use crate::tree::root::Root;

rules! {
    SETTING_NOT_PASSED = "setting-not-passed", Warning,
        "A unit or drop-in of the profile's own replaces the generated command line, and a setting is not seen to reach the kubelet.",
        "pass it on there, or remove the setting", [UnusedSetting];
    CONFIG_DIR_EMPTY = "config-dir-empty", Warning,
        "The kubelet exits if the folder of `--config-dir` is missing, and nodepack checks only the drop-ins that it ships.",
        "add the drop-ins under `files`", [UnusedSetting];
}

/// The flags without which the kubelet does not find the files that nodepack writes.
const FILE_FLAGS: [&str; 4] = [
    "--config",
    "--config-dir",
    "--kubeconfig",
    "--bootstrap-kubeconfig",
];

/// Holds what was read from a host's rendered files against what its profile intends.
pub struct Comparison<'a> {
    pub host: &'a Host,
    pub bundle: &'a Bundle,
    pub read: &'a Installed,
    pub intended: &'a Config,
}

impl Comparison<'_> {
    pub fn check(&self, findings: &mut Vec<Finding>) {
        findings.extend(self.extra_args_beaten());
        findings.extend(self.empty_config_dir());
        if self.read.is_masked {
            let message = "the rendered kubelet.service is empty, which masks the service";
            let finding = LOST_IN_TEMPLATE
                .finding(message)
                .at(self.host.templates.span());
            return findings.push(finding.with_help("write the unit in its template"));
        }
        // systemd refuses such a line, and that finding says all.
        if self.read.directives.iter().any(|line| line.is_cut_short) {
            return;
        }
        self.lost_settings(findings);
        self.lost_additions(findings);
        findings.extend(self.lost_credentials());
    }

    fn extra_args_beaten(&self) -> Option<Finding> {
        let mut variables = self.host.unit.environment.items().iter();
        let variable = variables.find(|variable| &*variable.name == "KUBELET_EXTRA_ARGS")?;
        let message = format!(
            "unit.environment.KUBELET_EXTRA_ARGS is beaten by {DEB_ENVIRONMENT}, \
             where the official package sets it to nothing"
        );
        let finding = ENVIRONMENT_OVERRIDDEN.at(&variable.span, message);
        Some(finding.with_help("put the flags under `flags`"))
    }

    fn empty_config_dir(&self) -> Option<Finding> {
        let flag = self.host.flag("config-dir")?;
        let folder = self.read.config.text("--config-dir");
        if !self.bundle.list(folder.trim_end_matches('/')).is_empty() {
            return None;
        }
        let message = "flags.config-dir names a folder in which the bundle has no file: \
            the kubelet exits if it is missing, and what it holds is not checked";
        Some(CONFIG_DIR_EMPTY.at(&flag.span, message))
    }

    /// Says whether a loss is certainly a template's doing. What a script passes on cannot be seen.
    fn is_by_template(&self) -> bool {
        self.host.templates.is_set() && self.read.program.is_some()
    }

    fn lost(&self, name: &str, span: Option<&Span>, remedy: &str) -> Finding {
        let templates = self.host.templates.span();
        let culprits = match templates {
            Some(_) => "the overridden templates",
            None => "the profile's own files",
        };
        let message = format!("{name} is set, but {culprits} do not pass it to the kubelet");
        let rule = if self.is_by_template() {
            &LOST_IN_TEMPLATE
        } else {
            &SETTING_NOT_PASSED
        };
        let finding = rule.finding(message).at(span).at(templates);
        match templates {
            Some(_) => finding.with_help(remedy),
            None => finding,
        }
    }

    fn lost_settings(&self, findings: &mut Vec<Finding>) {
        let rendered = &self.read.config;
        let is_needed = |name: &str, setting: &Setting| {
            setting.span().is_some() || (self.is_by_template() && FILE_FLAGS.contains(&name))
        };
        for (name, setting) in &self.intended.settings {
            let arrives = rendered.explicit(name).is_some()
                || rendered.faulty.contains(name)
                || rendered.default(name) == Some(setting);
            if !arrives && is_needed(name, setting) {
                let label = self.intended.label(name);
                findings.push(self.lost(&label, setting.span(), LOST_IN_TEMPLATE.fix));
            }
        }
    }

    fn lost_additions(&self, findings: &mut Vec<Finding>) {
        let (host, read) = (self.host, self.read);
        for variable in host.unit.environment.items() {
            // A drop-in or an environment file of the profile's own may give it another value.
            let is_generated = |span: &Span| {
                let file = self.bundle.files.get(&span.source.name);
                file.is_some_and(|file| file.owner == Owner::Kubelet)
            };
            let arrives = read
                .environment
                .get(&*variable.name)
                .is_some_and(|found| found.value == variable.value || !is_generated(&found.span));
            if !arrives {
                let name = format!("unit.environment.{}", variable.name);
                let remedy = "write `unit.environment` in the template of kubelet.service";
                findings.push(self.lost(&name, Some(&variable.span), remedy));
            }
        }
        for stated in unit::directives(host) {
            let value = unit::escaped(&stated);
            let mut lines = read.directives.iter();
            if !lines.any(|line| line.is(&stated.section, &stated.name) && line.value == value) {
                let name = format!("unit.{}.{}", stated.section, stated.name);
                let remedy = format!(
                    "write the lines of `unit.{}` in the template of kubelet.service",
                    stated.section
                );
                findings.push(self.lost(&name, Some(&stated.span), &remedy));
            }
        }
        let enforce = &host.reserved.enforce;
        if enforce.get()
            && !read
                .directives
                .iter()
                .any(|line| line.is("Service", "Slice"))
        {
            let remedy = format!("write `Slice={SLICE}` in the template of kubelet.service");
            findings.push(self.lost(
                &format!("reserved.enforce (Slice={SLICE})"),
                enforce.span(),
                &remedy,
            ));
        }
    }

    fn lost_credentials(&self) -> Option<Finding> {
        let join = &self.host.join;
        if !matches!(join.get(), Join::Token | Join::Certificate) || !self.is_by_template() {
            return None;
        }
        let mut kubeconfigs = self.read.kubeconfigs.iter().peekable();
        kubeconfigs.peek()?;
        if kubeconfigs.any(|file| {
            file.current("user")
                .is_some_and(|user| user.get("name").is_none())
        }) {
            return None;
        }
        let remedy = "write `kubeconfig` in the template of that name";
        Some(self.lost("join", join.span(), remedy))
    }
}
