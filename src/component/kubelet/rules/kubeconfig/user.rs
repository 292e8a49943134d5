//! The current user of a kubeconfig: its certificate, token or plugin.

use super::{EXPIRED_CREDENTIAL, Judge, Pem, UNUSABLE_KUBECONFIG, WRONG_IDENTITY, given};
use crate::component::kubelet::kubeconfig::Role;
use crate::component::kubelet::rules::identity::node_name;
use crate::diagnostic::{Severity, quoted};
use crate::pki::credential::{self, Certificate};
use crate::pki::{NODE_GROUP, user_name};
use crate::syntax::yaml::Tree;

const CERTIFICATE: &str = "client-certificate";
const KEY: &str = "client-key";

impl<'a> Judge<'a> {
    /// Mirrors `validateAuthInfo` in client-go/tools/clientcmd/validation.go.
    pub(super) fn user(&mut self, user: &'a Tree, uses_tls: bool) {
        let any_of = |keys: &[&str]| keys.iter().find_map(|key| given(user, key));
        let token = any_of(&["token", "tokenFile"]);
        let login = any_of(&["username", "password"]);
        if let (Some(_), Some(login)) = (token, login) {
            self.refuse(
                login,
                "the current user has both a token and a username or password",
            );
        }
        if let Some(token) = given(user, "token")
            && token.text().is_some_and(|text| text.contains(['\n', '\r']))
        {
            self.warn(
                token,
                "token holds a line break, which no request can carry",
            );
        }
        self.impersonation(user);
        self.key_pair(user, uses_tls);
        if let Some(exec) = user.get("exec") {
            self.exec(exec);
        }
        // The kubelet registers none of client-go's providers.
        if let Some(provider) = user.get("auth-provider") {
            let place = provider.get("name").unwrap_or(provider);
            self.refuse(
                place,
                "the kubelet has no auth-provider; use a certificate, a token or exec",
            );
        }
        let has_credentials = self.has_certificate()
            || token
                .or(login)
                .or(any_of(&["exec", "auth-provider"]))
                .is_some();
        if uses_tls && !has_credentials {
            self.warn(user, "the current user has no client-certificate, token or exec, so the kubelet is anonymous");
        }
    }

    pub(super) fn has_certificate(&self) -> bool {
        self.file.current("user").is_some_and(|user| {
            given(user, CERTIFICATE)
                .or(given(user, "client-certificate-data"))
                .is_some()
        })
    }

    fn impersonation(&mut self, user: &Tree) {
        if given(user, "as").is_some() {
            return;
        }
        for key in ["as-uid", "as-groups", "as-user-extra"] {
            if let Some(value) = given(user, key)
                && !value.items().is_empty()
                && !(value.is_map() && value.entries().is_empty())
            {
                self.refuse(value, format!("{key} needs `as`"));
            }
        }
    }

    /// Mirrors `TLSConfigFor` in client-go/transport/transport.go.
    fn key_pair(&mut self, user: &'a Tree, uses_tls: bool) {
        // Without a certificate, nothing looks at the key.
        let Some(certificate) = self.pem(user, CERTIFICATE) else {
            return;
        };
        let key = self.pem(user, KEY);
        if key.is_none() {
            self.refuse(
                user,
                "the current user has a client-certificate but no client-key",
            );
        }
        if !uses_tls {
            return;
        }
        let Pem { label, place, text } = &certificate;
        if let Some(key) = &key
            && let Some(key_text) = &key.text
        {
            if let Some(fault) = credential::key_fault(key_text) {
                self.refuse(key.place, format!("{} {fault}", key.label));
            } else if text
                .as_ref()
                .is_some_and(|text| credential::is_of_other_key(text, key_text))
            {
                self.refuse(key.place, format!("{} does not match {label}", key.label));
            }
        }
        let Some(text) = text else {
            return;
        };
        let Some(leaf) = Certificate::all_in(text).into_iter().next() else {
            return self.refuse(place, format!("{label} holds no PEM certificate"));
        };
        self.expiry(&certificate, &leaf);
        if let Some(fault) = credential::algorithm_fault(&leaf, self.config.catalog) {
            self.warn(place, format!("the certificate in {label} {fault}"));
        }
        if self.file.role != Some(Role::Bootstrap) {
            self.identity(&certificate, &leaf);
        }
    }

    /// Mirrors `getCurrentCertificateOrBootstrap` in client-go/util/certificate/certificate_manager.go.
    fn expiry(&mut self, pem: &Pem, leaf: &Certificate) {
        let Some(date) = leaf.expired(self.now) else {
            return;
        };
        let message = format!("the certificate in {} expired on {date}", pem.label);
        let mut finding = EXPIRED_CREDENTIAL.at(&pem.place.span, message);
        // A renewed one in --cert-dir takes its place, unless a bootstrap is asked for first.
        if self.config.is("rotateCertificates")
            && self.config.text(Role::Bootstrap.flag()).is_empty()
        {
            finding = finding.with_severity(Severity::Warning);
        }
        self.findings.push(finding);
    }

    /// Mirrors `NodeIdentity` in pkg/auth/nodeidentifier/default.go, and the NodeRestriction admission plugin.
    fn identity(&mut self, pem: &Pem, leaf: &Certificate) {
        let config = self.config;
        let subject = format!("the certificate in {}", pem.label);
        let common_name = quoted(&leaf.common_name);
        let in_group = leaf.groups.iter().any(|group| group == NODE_GROUP);
        // A cloud provider that is built in names the node itself.
        let is_named_by_cloud = !matches!(config.text("--cloud-provider"), "" | "external");
        let own_name = if is_named_by_cloud {
            None
        } else {
            node_name(config)
        };
        let fault = match (leaf.common_name.strip_prefix(&user_name("")), own_name) {
            _ if !leaf.is_for_clients => "is not for client authentication".into(),
            (None, _) => {
                // Such a client works only with a role of its own, or as an administrator.
                let message = format!(
                    "{subject} is for {common_name}, not for `{}`",
                    user_name("NAME")
                );
                let finding = WRONG_IDENTITY.at(&pem.place.span, message);
                return self.findings.push(finding.with_severity(Severity::Warning));
            }
            (Some(_), _) if !in_group => {
                format!("is for {common_name}, but lacks the organization `{NODE_GROUP}`")
            }
            (Some(name), Some(own)) if name != own => {
                format!(
                    "is for {common_name}, but --hostname-override names the node {}",
                    quoted(&own)
                )
            }
            (Some(name), None) if name.contains(char::is_uppercase) => {
                format!("is for {common_name}, but a node's name is in lower case")
            }
            (Some(_), _) => return,
        };
        self.findings
            .push(WRONG_IDENTITY.at(&pem.place.span, format!("{subject} {fault}")));
    }

    /// Mirrors client-go/plugin/pkg/client/auth/exec/exec.go too.
    fn exec(&mut self, exec: &Tree) {
        let config = self.config;
        let behaviour = &config.catalog.behaviour;
        let place = exec
            .get("command")
            .or(exec.get("apiVersion"))
            .unwrap_or(exec);
        if given(exec, "command").is_none() {
            self.refuse(place, "exec has no command");
        }
        let variables = exec.get("env").map_or(&[][..], Tree::items);
        if variables
            .iter()
            .any(|variable| given(variable, "name").is_none())
        {
            self.refuse(place, "a variable under exec.env has no name");
        }
        let Some(api) = given(exec, "apiVersion") else {
            return self.refuse(place, "exec has no apiVersion");
        };
        let version = api
            .text()
            .and_then(|api| api.strip_prefix("client.authentication.k8s.io/"));
        if !behaviour
            .exec_plugin_apis
            .iter()
            .any(|known| Some(known.as_str()) == version)
        {
            let message = format!(
                "exec.apiVersion is {}, but kubelet {} has client.authentication.k8s.io/{}",
                api.describe(),
                config.version.minor,
                behaviour.exec_plugin_apis.join(" or ")
            );
            return self.refuse(api, message);
        }
        if behaviour.exec_plugin_has_modes {
            match given(exec, "interactiveMode") {
                None if version == Some("v1") => self.refuse(
                    api,
                    "exec needs interactiveMode in this apiVersion; use `Never`",
                ),
                None => {}
                Some(mode) => self.interactive_mode(mode),
            }
        }
        // `buildKubeletClientConfig` in cmd/kubelet/app/server.go drops all but the certificate.
        if config.is("rotateCertificates")
            && self.file.role == Some(Role::Client)
            && !self.has_certificate()
        {
            let message = "rotateCertificates is true, so the kubelet uses exec only to ask for a certificate, and exits after five minutes without one";
            let finding = UNUSABLE_KUBECONFIG.at(&place.span, message);
            self.findings
                .push(finding.with_help("set `rotateCertificates: false`"));
        }
    }

    fn interactive_mode(&mut self, mode: &Tree) {
        match mode.text() {
            Some("Never" | "IfAvailable") => {}
            Some("Always") => self.warn(mode, "exec.interactiveMode is `Always`, but a service has no terminal, so the plugin never runs"),
            _ => {
                let message = format!("exec.interactiveMode is {}, not `Never`, `IfAvailable` or `Always`", mode.describe());
                self.refuse(mode, message);
            }
        }
    }
}
