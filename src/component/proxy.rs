//! Renders `proxy`, as a drop-in for the kubelet and one for containerd.

use indexmap::IndexSet;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Host as UrlHost;

use super::drop_in::{DropIn, Variable};
use super::kubelet::config::Config;
use super::kubelet::layout::SERVICE;
use super::local::LocalInputs;
use super::login;
use super::renderer::Renderer;
use super::runtime::{CONTAINERD, Runtime};
use crate::base::secret;
use crate::base::source::{Span, Spanned};
use crate::diagnostic::{Finding, rules};
use crate::profile::grammar::WebAddress;
use crate::profile::host::{CONFLICTING_SETTINGS, Host, MISSING_SETTING};
use crate::profile::key::Keys;
use crate::profile::keys::cluster::ASSUMED_SERVICE_RANGE;
use crate::profile::keys::proxy::Proxy;
use crate::tree::file::Owner;

rules! {
    RUNTIME_NOT_PROXIED = "runtime-not-proxied", Warning,
        "The runtime pulls the images, and nodepack writes the proxy for no runtime but containerd.",
        "add a drop-in with the proxy for the runtime's unit under `files`, and waive this", [UnusedSetting];
    HTTPS_NOT_PROXIED = "https-not-proxied", Warning,
        "Go programs use `HTTP_PROXY` for `http://` addresses alone, and registries are reached by `https://`.",
        "set `proxy.https` too, mostly to the same URL", [UnusedSetting];
    PROXY_LOGIN_PUBLIC = "proxy-login-public", Note,
        "Every user of the node can ask systemd for a unit's `Environment=`, whatever the mode of its file.",
        "set the proxy with the key `proxy`, which keeps its login in a file that only root may read";
}

const DROP_IN: &str = "20-proxy.conf";
const VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// A service that gets the proxy. Each has its own file of secrets, so that the file's place tells
/// what a change of it restarts.
struct Client {
    owner: Owner,
    unit: &'static str,
    secrets_path: &'static str,
}

pub fn render(renderer: &mut Renderer, kubelet: &Config, local: &LocalInputs) {
    let host = renderer.host;
    let Some(proxy) = host.proxy.stated() else {
        return renderer.findings.extend(public_login(host));
    };
    renderer.findings.extend(missing_address(proxy));
    renderer.findings.extend(set_twice(host, &proxy.span));
    let mut variables = addresses(&proxy.value, local, renderer.findings);
    variables.push(Variable {
        name: "NO_PROXY",
        value: exemptions(host, &proxy.value, kubelet).join(","),
        is_secret: false,
        origin: proxy.value.no_proxy.span().unwrap_or(&proxy.span),
    });

    let mut clients = vec![Client {
        owner: Owner::Kubelet,
        unit: SERVICE,
        secrets_path: "/etc/kubernetes/proxy.env",
    }];
    let is_containerd = |runtime: &Runtime| runtime.unit == CONTAINERD.unit;
    if host.containerd.is_set() || Runtime::of(kubelet).is_some_and(is_containerd) {
        clients.push(Client {
            owner: Owner::Containerd,
            unit: CONTAINERD.unit,
            secrets_path: "/etc/containerd/proxy.env",
        });
    } else {
        let message =
            "proxy reaches only the kubelet, since the runtime is not known to be containerd";
        let finding = RUNTIME_NOT_PROXIED.at(&proxy.span, message);
        let finding = finding.also(host.cri_endpoint.span(), "criEndpoint");
        renderer.findings.push(finding);
    }
    for client in clients {
        let drop_in = DropIn {
            owner: client.owner,
            unit: client.unit,
            name: DROP_IN,
            mode: host.unit.mode.get(),
            service_lines: Vec::new(),
            directives: &[],
            variables: &variables,
            secrets_path: client.secrets_path,
        };
        drop_in.render(renderer);
    }
}

/// Reports a proxy that is set by hand in the kubelet's unit, with a password.
fn public_login(host: &Host) -> Option<Finding> {
    let variable = host.unit.environment.items().iter().find(|variable| {
        secret::is_proxy_name(&variable.name)
            && secret::is_in_value(&variable.name, &variable.value)
    })?;
    let message = format!(
        "unit.environment.{} holds a login, which everyone on the node can read",
        variable.name
    );
    Some(PROXY_LOGIN_PUBLIC.at(&variable.name_span, message))
}

fn missing_address(proxy: &Spanned<Proxy>) -> Option<Finding> {
    let keys = &proxy.value;
    if keys.https.is_set() || keys.has_refused_value() {
        return None;
    }
    Some(match keys.http.span() {
        Some(span) => HTTPS_NOT_PROXIED.at(span, "proxy has `http` but no `https`"),
        None => MISSING_SETTING.at(&proxy.span, "proxy needs `https` or `http`"),
    })
}

/// Reports the variables of a service that `proxy` would override, or be overridden by.
fn set_twice(host: &Host, proxy: &Span) -> Vec<Finding> {
    let mut units = vec![("unit", &host.unit)];
    if let Some(containerd) = host.containerd.value() {
        units.push(("containerd.unit", &containerd.unit));
    }
    let mut findings = Vec::new();
    for (key, unit) in units {
        for variable in unit.environment.items() {
            if VARIABLES.contains(&variable.name.to_ascii_uppercase().as_str()) {
                let message = format!("{key}.environment.{} is set beside `proxy`", variable.name);
                let finding = CONFLICTING_SETTINGS.at(&variable.name_span, message);
                findings.push(finding.also(Some(proxy), "proxy"));
            }
        }
    }
    findings
}

/// Gives `HTTP_PROXY` and `HTTPS_PROXY`, each with the login in its URL.
fn addresses<'a>(
    proxy: &'a Proxy,
    local: &LocalInputs,
    findings: &mut Vec<Finding>,
) -> Vec<Variable<'a>> {
    let user_info = proxy.auth.value().and_then(|auth| {
        let password = login::password("proxy.auth", auth, local, findings)?;
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        Some(format!(
            "{}:{}",
            encoded(&auth.username.value),
            encoded(&password)
        ))
    });
    let mut variables = Vec::new();
    for (name, address) in [("HTTP_PROXY", &proxy.http), ("HTTPS_PROXY", &proxy.https)] {
        let Some(Spanned { value, span }) = address.stated() else {
            continue;
        };
        let has_own_login = value.text.contains('@');
        if has_own_login && proxy.auth.is_set() {
            let message = format!("the URL for {name} has a login beside proxy.auth");
            let finding = CONFLICTING_SETTINGS.at(span, message);
            findings.push(finding.also(proxy.auth.span(), "proxy.auth"));
        }
        variables.push(Variable {
            name,
            value: match &user_info {
                Some(user_info) => value.text.replacen("://", &format!("://{user_info}@"), 1),
                None => value.text.clone(),
            },
            is_secret: has_own_login || user_info.is_some(),
            origin: span,
        });
    }
    variables
}

/// Lists the profile's exemptions, and then what belongs to the cluster.
fn exemptions(host: &Host, proxy: &Proxy, kubelet: &Config) -> Vec<String> {
    let stated = proxy.no_proxy.items().iter();
    let mut entries: IndexSet<String> = stated.map(|entry| entry.value.clone()).collect();
    entries.extend(["localhost", "127.0.0.1"].map(String::from));
    entries.extend(host.cluster.server.value().and_then(host_of));
    if !host.cluster.service_cidr.is_set() {
        entries.insert(ASSUMED_SERVICE_RANGE.into());
    }
    let pod_subnet = host
        .kubeadm
        .value()
        .map(|kubeadm| kubeadm.pod_subnet.items());
    let ranges = [
        host.cluster.service_cidr.items(),
        pod_subnet.unwrap_or_default(),
        host.pod_cidr.items(),
    ];
    entries.extend(
        ranges
            .into_iter()
            .flatten()
            .map(|range| range.value.text.clone()),
    );
    entries.insert(".svc".into());
    let domain = kubelet.text("clusterDomain").trim_end_matches('.');
    if !domain.is_empty() {
        entries.insert(format!(".{domain}"));
    }
    entries.into_iter().collect()
}

/// Go matches an IPv6 address without a port only if it has no brackets.
fn host_of(server: &WebAddress) -> Option<String> {
    Some(match server.value.host()? {
        UrlHost::Ipv6(address) => address.to_string(),
        other => other.to_string(),
    })
}
