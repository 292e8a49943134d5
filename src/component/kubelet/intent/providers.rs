//! The flags, and before 1.24 the gate, that make a kubelet use its credential providers.

use super::builder::Builder;
use crate::catalog::value::{Map, Origin, Setting, Value};
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::config::gate_value;
use crate::component::kubelet::credential_providers::{CONFIG_FLAG, PROGRAMS_FLAG, RENDERED_PATH};
use crate::profile::host::CONFLICTING_SETTINGS;

const GATE: &str = "KubeletCredentialProviders";

impl Builder<'_> {
    pub fn credential_providers(&mut self) {
        let host = self.host;
        let Some(keys) = host.credential_providers.stated() else {
            return;
        };
        if self.catalog.behaviour.provider_apis.is_empty() {
            let minor = self.catalog.minor;
            let message = format!("credentialProviders is set, but kubelet {minor} has none");
            let finding = CONFLICTING_SETTINGS
                .at(&keys.span, message)
                .also(Some(&host.version.span), "version")
                .judged_by("kubelet", minor);
            return self
                .findings
                .push(finding.with_help("upgrade to 1.20 or later"));
        }
        let bin_dir = &keys.value.bin_dir;
        for arg in [
            Arg::new(CONFIG_FLAG, RENDERED_PATH, Some(&keys.span)),
            Arg::new(PROGRAMS_FLAG, &bin_dir.value, Some(&bin_dir.span)),
        ] {
            match self.user_flag(&arg.name) {
                Some(own) if own.value == arg.value => {}
                Some(own) => {
                    let message =
                        format!("flags sets {}, which credentialProviders sets", arg.name);
                    let finding = CONFLICTING_SETTINGS.finding(message).at(own.span.as_ref());
                    let finding = finding.also(arg.span.as_ref(), "credentialProviders");
                    self.findings.push(finding);
                }
                None => self.args.push(arg),
            }
        }
        if self.catalog.gate(GATE).is_some() && !gate_value(self.catalog, &Map::new(), GATE) {
            let on = Setting::new(Value::Bool(true), &Origin::File(keys.span.clone()));
            self.edit_map("featureGates", &keys.span, |gates| {
                gates.entry(GATE.into()).or_insert(on);
            });
        }
    }
}
