//! The part of a node's configuration that was read and may be copied.

use std::collections::BTreeSet;

use super::Node;
use super::draft::Draft;
use crate::base::secret::{self, Secrecy};
use crate::base::source::Span;
use crate::catalog::value::{Setting, Value};
use crate::component::kubeadm::layout::KUBELET_CONFIG;
use crate::component::kubelet::config::{Config, MainFile};
use crate::component::kubelet::decode::BEYOND_CATALOG;
use crate::component::kubelet::installed::classify::Form;
use crate::component::kubelet::{PATH_FIELDS, layout, secrets};
use crate::syntax::systemd::UNKNOWN;

pub struct Wanted {
    /// Without secrets, and with paths that survive a move of the config file.
    pub config: Config,
    /// The settings that the node has a value for, but which is secret or could not be read.
    withheld: BTreeSet<&'static str>,
}

pub fn is_in_secret_file(span: Option<&Span>) -> bool {
    span.is_some_and(|span| span.source.secrecy == Secrecy::Secret)
}

impl Wanted {
    pub fn of(node: &Node, draft: &mut Draft) -> Self {
        let config = node.state.kubelet.config.clone();
        let mut wanted = Self {
            withheld: config.faulty.iter().copied().collect(),
            config,
        };
        wanted.drop_secrets(node, draft);
        wanted.drop_unknown_values(draft);
        if node.state.kubelet.form == Some(Form::Configz) {
            wanted.drop_generated_pair(draft);
        }
        if !wanted.config.text("--config-dir").is_empty() {
            draft.leave_out(
                "--config-dir: the drop-ins that were given are merged into the profile",
            );
        }
        wanted.resolve_paths();
        wanted
    }

    /// Says whether the node's value of a setting is known, if only as the kubelet's default.
    pub fn knows(&self, name: &str) -> bool {
        let config = &self.config;
        if self.withheld.contains(name) {
            return false;
        }
        if config.explicit(name).is_some() {
            return true;
        }
        match config.catalog.field(name) {
            Some(_) => config.main_file != MainFile::Unseen,
            // Where it is no field, the flag has no default that works.
            None => name != "containerRuntimeEndpoint",
        }
    }

    fn drop_secrets(&mut self, node: &Node, draft: &mut Draft) {
        let config = &mut self.config;
        let is_secret = |name: &&str, setting: &mut Setting| secrets::is_secret(name, setting);
        for (name, _) in config.settings.take_if(is_secret) {
            draft.leave_out(format!("{name}, whose value may be a secret"));
            self.withheld.insert(name);
        }
        config
            .flag_gates
            .retain(|_, gate| !is_in_secret_file(gate.span()));

        // What the catalog lacks keeps no place of its own, so its finding must tell its file.
        let mut unchecked = node
            .findings
            .iter()
            .filter(|finding| finding.rule == &BEYOND_CATALOG);
        if unchecked.any(|finding| is_in_secret_file(finding.span.as_ref())) {
            draft.leave_out("the fields that the catalog lacks, since a secret file has some");
            config.untyped.clear();
        }
        config.untyped.retain(|(keys, value)| {
            let name = keys.join(".");
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let is_secret = secret::is_in_value(&name, &text);
            if is_secret {
                draft.leave_out(format!("{name}, whose value may be a secret"));
            }
            !is_secret
        });
        config
            .args
            .retain(|arg| !is_in_secret_file(arg.span.as_ref()));
        config.args.retain(|arg| {
            let is_secret = secret::is_in_value(&arg.name, &arg.value);
            if is_secret && config.catalog.flag(&arg.name).is_none() {
                draft.leave_out(format!("{}, whose value may be a secret", arg.name));
            }
            !is_secret
        });
    }

    fn drop_unknown_values(&mut self, draft: &mut Draft) {
        let config = &mut self.config;
        for arg in config
            .args
            .extract_if(.., |arg| arg.value.contains(UNKNOWN))
        {
            draft.leave_out(format!(
                "{}, whose value only the node knows: it holds a specifier or a variable that was not given",
                arg.name
            ));
            if let Some(flag) = config.catalog.flag(&arg.name) {
                self.withheld.insert(flag.setting());
            }
        }
    }

    /// Once a config names the pair that the kubelet has generated, it is generated no more.
    fn drop_generated_pair(&mut self, draft: &mut Draft) {
        let config = &mut self.config;
        if config.text("tlsCertFile").ends_with("/kubelet.crt")
            && config.text("tlsPrivateKeyFile").ends_with("/kubelet.key")
        {
            config.settings.remove("tlsCertFile");
            config.settings.remove("tlsPrivateKeyFile");
            draft.leave_out(
                "tlsCertFile and tlsPrivateKeyFile, which name the pair that the kubelet generates by itself",
            );
        }
    }

    /// The profile's config does not take the place of kubeadm's, so a path relative to that would move.
    fn resolve_paths(&mut self) {
        let config = &mut self.config;
        if config.text("--config") != KUBELET_CONFIG {
            return;
        }
        for name in PATH_FIELDS {
            let path = layout::file_of(config, name);
            let is_from_drop_in = config.is_from_drop_in(name);
            if let (Some(setting), Some(path)) = (config.settings.get_mut(name), path)
                && setting.origin.flag().is_none()
                && !is_from_drop_in
            {
                setting.value = Value::Text(path);
            }
        }
    }
}
