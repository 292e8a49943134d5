//! The current cluster of a kubeconfig: its server, proxy and certificate authority.

use super::{EXPIRED_CREDENTIAL, INSECURE_KUBECONFIG, Judge, Pem, given};
use crate::base::names;
use crate::component::kubelet::rules::network::parse_address;
use crate::pki::credential::Certificate;
use crate::syntax::go::url::Url;
use crate::syntax::yaml::{Tree, scalar};

impl<'a> Judge<'a> {
    /// Checks the cluster, and says whether the kubelet speaks TLS to it. Without TLS it loads no credential.
    /// Mirrors `validateClusterInfo` in client-go/tools/clientcmd/validation.go.
    pub(super) fn cluster(&mut self, cluster: &'a Tree) -> bool {
        let uses_tls = if let Some(server) = given(cluster, "server") {
            self.server(server)
        } else {
            self.refuse(cluster, "the current cluster has no server");
            false
        };
        self.proxy(cluster);
        let authority = self.pem(cluster, "certificate-authority");
        let skip = cluster
            .get("insecure-skip-tls-verify")
            .filter(|skip| skip.text().and_then(scalar::boolean) == Some(true));
        match (skip, authority) {
            (Some(skip), Some(_)) => {
                let message =
                    "insecure-skip-tls-verify cannot be combined with a certificate-authority";
                self.refuse(skip, message);
            }
            (Some(skip), None) => {
                let message = "insecure-skip-tls-verify is true";
                self.findings
                    .push(INSECURE_KUBECONFIG.at(&skip.span, message));
            }
            (None, Some(authority)) if uses_tls => self.authority(&authority),
            (None, _) => {}
        }
        uses_tls
    }

    /// Says whether the server is an https URL. Mirrors `DefaultServerURL` in client-go/rest/url_utils.go.
    fn server(&mut self, server: &Tree) -> bool {
        let text = server.text().unwrap_or_default();
        let message = |rest: &str| format!("server is {}, {rest}", server.describe());
        let url = match Url::parse(text) {
            Ok(url) if !url.scheme.is_empty() && !url.host.is_empty() => url,
            parsed => {
                let as_host = Url::parse(&format!("http://{text}"));
                if as_host.is_ok_and(|url| matches!(url.path.as_str(), "" | "/")) {
                    let rest = "which has no `https://`, so the kubelet speaks plain HTTP and sends no credentials";
                    self.warn(server, message(rest));
                } else {
                    let fault = parsed.err().unwrap_or("it has no host");
                    self.refuse(server, message(&format!("which is not a URL: {fault}")));
                }
                return false;
            }
        };
        if let Some(fault) = unreachable(&url) {
            self.warn(server, message(fault));
        } else if url.scheme == "http" {
            let message = message("which is not encrypted");
            self.findings
                .push(INSECURE_KUBECONFIG.at(&server.span, message));
        }
        url.scheme == "https"
    }

    /// Mirrors `parseProxyURL` in client-go/tools/clientcmd/client_config.go.
    fn proxy(&mut self, cluster: &Tree) {
        let Some(proxy) = given(cluster, "proxy-url") else {
            return;
        };
        if !self.config.catalog.behaviour.kubeconfig_takes_proxy {
            let minor = self.config.version.minor;
            return self.warn(proxy, format!("kubelet {minor} ignores proxy-url"));
        }
        match Url::parse(proxy.text().unwrap_or_default()) {
            Ok(url) if matches!(url.scheme.as_str(), "http" | "https" | "socks5") => {}
            Ok(_) => self.refuse(
                proxy,
                "proxy-url must start with http://, https:// or socks5://",
            ),
            Err(fault) => self.refuse(proxy, format!("proxy-url is not a URL: {fault}")),
        }
    }

    /// Mirrors `rootCertPool` in client-go/transport/transport.go, which needs one sound certificate.
    fn authority(&mut self, authority: &Pem) {
        let Pem {
            label,
            place,
            text: Some(text),
        } = authority
        else {
            return;
        };
        let certificates = Certificate::all_in(text);
        let Some(latest) = certificates
            .iter()
            .max_by_key(|certificate| certificate.not_after)
        else {
            let message = format!("{label} holds no PEM certificate");
            if self.config.catalog.behaviour.refuses_unreadable_ca {
                return self.refuse(place, message);
            }
            return self.warn(place, format!("{message}, so no server is trusted"));
        };
        if let Some(date) = latest.expired(self.now) {
            let message = format!("the CA in {label} expired on {date}");
            self.findings
                .push(EXPIRED_CREDENTIAL.at(&place.span, message));
        }
    }
}

/// Says why no request to a URL that Go parses can succeed.
fn unreachable(url: &Url) -> Option<&'static str> {
    let host = url.hostname();
    let name = host
        .trim_end_matches('.')
        .to_ascii_lowercase()
        .replace('_', "-");
    if !matches!(url.scheme.as_str(), "http" | "https") {
        Some("whose scheme is not https")
    } else if url.path.starts_with("//") && host.starts_with("http") {
        Some("which has its scheme twice")
    } else if host.contains(':') && !url.host.starts_with('[') {
        Some("but an IPv6 address needs brackets, and a URL has one port")
    } else if parse_address(host).is_none()
        && !url.host.starts_with('[')
        && names::subdomain_fault(&name).is_some()
    {
        Some("whose host is neither a name nor an address")
    } else if !url.port().is_empty() && !matches!(url.port().parse::<u16>(), Ok(1..)) {
        Some("whose port is not from 1 to 65535")
    } else {
        None
    }
}
