//! A host's CA, token and key pair: checked where they can be had, and embedded only on request.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::kubelet::config::Config;
use super::kubelet::rules::kubeconfig::INSECURE_KUBECONFIG;
use super::local::{LocalInputs, unreadable};
use super::renderer::Renderer;
use crate::base::secret::{self, Secrecy};
use crate::base::source::{Span, Spanned};
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::pki::credential::Certificate;
use crate::pki::{self, inspect};
use crate::profile::host::{CONFLICTING_SETTINGS, Host, MISSING_SETTING};
use crate::profile::keys::cluster::{Join, TokenPlace};
use crate::profile::keys::paths::Paths;
use crate::profile::slot::Optional;
use crate::tree::content::Content;
use crate::tree::file::File;

rules! {
    BAD_AUTHORITY = "bad-ca", Blocking,
        "A cluster's or a registry's `ca` goes to every node, so it must hold valid PEM certificates and no key.",
        "name the cluster's CA certificate alone", [Credential];
    BAD_CERTIFICATE = "bad-certificate", Error,
        "A node registers only with an unexpired client certificate from the cluster's CA, for `system:node:NAME` in `system:nodes`, and its key.",
        "issue a new one with `nodepack pki issue --force`", [Credential];
    BAD_TOKEN = "bad-token", Blocking,
        "A bootstrap token is six and sixteen lower-case letters or digits, joined by a dot.",
        "make one with `nodepack pki token` or `kubeadm token create`";
}

/// Both are in PEM.
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

/// The token and the key pair are here only if they are to be embedded.
#[derive(Default)]
pub struct Credentials {
    pub authority: Option<Arc<Content>>,
    pub token: Option<String>,
    pub key_pair: Option<KeyPair>,
}

/// A kubeconfig's `user`.
pub struct User {
    body: Json,
    secrecy: Secrecy,
}

impl Credentials {
    pub fn read(
        host: &Host,
        config: &Config,
        local: &LocalInputs,
        findings: &mut Vec<Finding>,
    ) -> Self {
        findings.extend(missing_server(host));
        findings.extend(plain_http(host));
        let mut reader = CredentialReader {
            host,
            config,
            local,
            findings,
        };
        let mut credentials = Self {
            authority: reader.authority(),
            ..Self::default()
        };
        let keys = &host.credentials;
        let uses_token = match host.join.get() {
            Join::Token => true,
            Join::Kubeadm => {
                host.joins_with_kubeadm_config() || (host.kubeadm.is_set() && keys.token.is_set())
            }
            Join::Certificate | Join::None => false,
        };
        if uses_token {
            reader.require_if_embedded("credentials.token", &keys.token);
            credentials.token = reader.token();
        } else if host.join.get() == Join::Certificate {
            reader.require_if_embedded("credentials.dir", &keys.dir);
            credentials.key_pair = reader.key_pair(credentials.authority.as_deref());
        }
        if !keys.embed.get() {
            credentials.token = None;
            credentials.key_pair = None;
        }
        credentials
    }

    pub fn token_user(&self, paths: &Paths) -> User {
        let body = match &self.token {
            Some(token) => json!({"token": token}),
            None => json!({"tokenFile": *paths.token}),
        };
        let secrecy = Secrecy::of_values(self.token.is_some());
        User { body, secrecy }
    }

    pub fn certificate_user(&self, paths: &Paths) -> User {
        let body = match &self.key_pair {
            Some(pair) => json!({
                "client-certificate-data": STANDARD.encode(&pair.certificate),
                "client-key-data": STANDARD.encode(&pair.key),
            }),
            None => json!({"client-certificate": *paths.cert, "client-key": *paths.key}),
        };
        let secrecy = Secrecy::of_values(self.key_pair.is_some());
        User { body, secrecy }
    }

    /// Renders a kubeconfig. Without `cluster.ca`, it names the CA at `ca_path` on the node.
    pub fn kubeconfig(&self, renderer: &mut Renderer, ca_path: &str, user: User) -> Option<File> {
        let cluster = &renderer.host.cluster;
        let name = cluster.name.as_str();
        let server = cluster.server.value().map_or("", |server| &server.text);
        let secrecy = Secrecy::of_values(secret::is_in_value("server", server)).max(user.secrecy);
        let authority = self.authority.as_deref().and_then(Content::in_memory);
        let cluster = match authority {
            Some(pem) => {
                json!({"server": server, "certificate-authority-data": STANDARD.encode(pem)})
            }
            None => json!({"server": server, "certificate-authority": ca_path}),
        };
        let body = json!({
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": "kubelet", "user": user.body}],
            "contexts": [{"name": "kubelet", "context": {"cluster": name, "user": "kubelet"}}],
            "current-context": "kubelet",
        });
        let content = renderer.template("kubeconfig", Some(body))?;
        Some(File {
            secrecy,
            ..File::new(content, 0o600)
        })
    }
}

fn missing_server(host: &Host) -> Option<Finding> {
    let needs_server = host.joins_with_kubeadm_config()
        || matches!(host.join.get(), Join::Token | Join::Certificate);
    if !needs_server || host.cluster.server.is_set() {
        return None;
    }
    let message = format!("join is `{}`, which needs cluster.server", host.join.name());
    let finding = MISSING_SETTING.finding(message);
    let finding = finding.at(host.join.span()).at(host.kubeadm.span());
    Some(finding.with_help("add `cluster: {server: https://HOST:6443}`"))
}

/// client-go sends credentials over TLS only (tools/clientcmd/client_config.go).
fn plain_http(host: &Host) -> Option<Finding> {
    let server = host.cluster.server.stated()?;
    if server.value.value.scheme() != "http" || host.join.get() == Join::None {
        return None;
    }
    let message = format!(
        "cluster.server is {}, and without TLS the kubelet sends no credentials",
        quoted(&server.value.text)
    );
    let finding = INSECURE_KUBECONFIG.at(&server.span, message);
    Some(finding.with_help("use https://"))
}

struct CredentialReader<'a> {
    host: &'a Host,
    config: &'a Config,
    local: &'a LocalInputs<'a>,
    findings: &'a mut Vec<Finding>,
}

/// Text that should be a token, and where it came from.
struct Found {
    text: String,
    place: String,
    span: Span,
}

impl CredentialReader<'_> {
    fn require_if_embedded<T>(&mut self, name: &str, key: &Optional<T>) {
        let embed = &self.host.credentials.embed;
        if embed.get() && !key.is_set() {
            let message = format!("credentials.embed is true, but {name} is not set");
            self.findings
                .push(MISSING_SETTING.finding(message).at(embed.span()));
        }
    }

    fn authority(&mut self) -> Option<Arc<Content>> {
        let Spanned { value: path, span } = self.host.cluster.ca.stated()?;
        let report = |cause: &String| {
            let message = format!("cluster.ca names {}, which {cause}", path.display());
            self.findings.push(BAD_AUTHORITY.at(span, message));
        };
        self.local.authority(path).inspect_err(report).ok()
    }

    /// Reads a credential. One that is not embedded need not be at hand.
    fn read_file(&mut self, key: &str, path: &Spanned<PathBuf>) -> Option<String> {
        let error = match self.local.credential(&path.value) {
            Ok(text) => return Some(text),
            Err(error) => error,
        };
        let is_withheld = matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::PermissionDenied
        );
        if self.host.credentials.embed.get() || !is_withheld {
            let finding = unreadable(key, path, &error.to_string());
            let help = "`nodepack pki` makes tokens and certificates";
            self.findings.push(finding.with_help(help));
        }
        None
    }

    fn read_variable(&mut self, name: &Spanned<String>) -> Option<Found> {
        // CI leaves the variable of a withheld secret empty.
        let text = self
            .local
            .variable(&name.value)
            .filter(|text| !text.is_empty());
        if text.is_none() && self.host.credentials.embed.get() {
            let message = format!(
                "credentials.token.env names {}, which is not set",
                name.value
            );
            let finding = MISSING_SETTING.at(&name.span, message);
            self.findings.push(finding.with_help("export the variable"));
        }
        Some(Found {
            text: text?,
            place: format!("the variable {}", name.value),
            span: name.span.clone(),
        })
    }

    fn find_token(&mut self, place: &Spanned<TokenPlace>) -> Option<Found> {
        let TokenPlace { file, env } = &place.value;
        if let (Some(file), Some(variable)) = (file.span(), env.span()) {
            let message = "credentials.token has both `file` and `env`";
            let finding = CONFLICTING_SETTINGS
                .at(variable, message)
                .also(Some(file), "file");
            self.findings
                .push(finding.with_help("set one of them to `null`"));
            return None;
        }
        if !file.is_set() && !env.is_set() {
            let message = "credentials.token needs `file` or `env`";
            self.findings.push(MISSING_SETTING.at(&place.span, message));
        }
        let Some(path) = file.stated() else {
            return self.read_variable(env.stated()?);
        };
        Some(Found {
            text: self.read_file("credentials.token.file", path)?,
            place: path.value.display().to_string(),
            span: path.span.clone(),
        })
    }

    fn token(&mut self) -> Option<String> {
        let Found { text, place, span } = self.find_token(self.host.credentials.token.stated()?)?;
        let token = text.trim();
        if !secret::is_bootstrap_token(token) {
            let message = format!(
                "credentials.token names {place}, which does not hold a well-formed bootstrap token"
            );
            self.findings.push(BAD_TOKEN.at(&span, message));
            return None;
        }
        Some(token.to_owned())
    }

    fn key_pair(&mut self, authority: Option<&Content>) -> Option<KeyPair> {
        let folder = self.host.credentials.dir.stated()?;
        let [certificate_path, key_path] = pki::file_names(&self.host.name)
            .map(|name| Spanned::new(folder.value.join(name), &folder.span));
        let certificate = self.read_file("credentials.dir", &certificate_path);
        let key = self.read_file("credentials.dir", &key_path);
        let certificate = certificate?;
        let expected = inspect::Expected {
            node_name: self.host.registered_name(),
            key: key.as_deref(),
            authority: authority.and_then(Content::text),
            catalog: self.host.catalog(),
            now: self.local.now,
        };
        let chain = Certificate::chain_in(&certificate).unwrap_or_default();
        let path = certificate_path.value.display();
        for cause in inspect::node_certificate_faults(&chain, &expected) {
            let message = format!("the certificate {path} {cause}");
            self.findings
                .push(BAD_CERTIFICATE.at(&folder.span, message));
        }
        let is_served = self.config.text("tlsCertFile") == self.host.paths.cert.as_str();
        if is_served && chain.first().is_some_and(|leaf| !leaf.is_for_servers) {
            let message = format!(
                "the certificate {path} becomes tlsCertFile, but is not for server authentication, so `kubectl logs` and `exec` may fail"
            );
            let finding = BAD_CERTIFICATE.at(&folder.span, message);
            self.findings.push(finding.with_severity(Severity::Warning));
        }
        let key = key?;
        Some(KeyPair { certificate, key })
    }
}
