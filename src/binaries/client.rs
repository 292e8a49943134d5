//! One `GET`: through the proxy that the environment names, and on through redirects.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::{Response, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, Proxy, ProxyProtocol, RequestBuilder};
use url::{Position, Url};

use super::proxy::{self, Choice};
use super::{forward, tls};

const MOST_REDIRECTS: usize = 10;

pub struct Client {
    agent: Agent,
    forwarding_agent: Agent,
    variable: fn(&str) -> Option<String>,
}

impl Client {
    /// `timeout` bounds each wait for the server. `variable` looks into the environment.
    pub fn new(timeout: Duration, variable: fn(&str) -> Option<String>) -> Self {
        let timeout = Some(timeout);
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(tls::provider()))
            .build();
        let config = || {
            Agent::config_builder()
                .tls_config(tls.clone())
                .user_agent("nodepack")
                // ureq would choose one proxy for every scheme, and keep it across redirects.
                .proxy(None)
                .max_redirects(0)
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_per_write(timeout)
                .timeout_per_read(timeout)
        };
        Self {
            agent: config().build().into(),
            forwarding_agent: forward::agent(config().max_idle_connections(0).build()),
            variable,
        }
    }

    /// Gives the body at a URL. A failure of the network or the server holds a [`ureq::Error`].
    pub fn get(&self, url: &str) -> anyhow::Result<Body> {
        let mut url = Url::parse(url)?;
        for _ in 0..=MOST_REDIRECTS {
            let response = match proxy::choose(&url, &self.variable)? {
                Some(Choice { variable, proxy }) => self
                    .ask(&url, Some(proxy))
                    .with_context(|| format!("through the proxy in {variable}"))?,
                None => self.ask(&url, None)?,
            };
            if !response.status().is_redirection() {
                return Ok(response.into_body());
            }
            url = redirected(&url, &response)?;
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    fn ask(&self, url: &Url, proxy: Option<Proxy>) -> Result<Response<Body>, ureq::Error> {
        let without_login = format!(
            "{}://{}",
            url.scheme(),
            &url[Position::BeforeHost..Position::AfterQuery]
        );
        let mut request = match proxy {
            Some(proxy) if url.scheme() == "http" && speaks_http(&proxy) => {
                self.forwarded(&without_login, &proxy).header(
                    header::HOST,
                    &url[Position::BeforeHost..Position::AfterPort],
                )
            }
            proxy => self.agent.get(without_login).config().proxy(proxy).build(),
        };
        if !url.username().is_empty() || url.password().is_some() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login: Vec<u8> = percent_decode_str(&login).collect();
            request = request.header(header::AUTHORIZATION, basic(login));
        }
        request.call()
    }

    fn forwarded(&self, url: &str, proxy: &Proxy) -> RequestBuilder<WithoutBody> {
        let scheme = proxy.uri().scheme_str().unwrap_or("http");
        let address = format!("{scheme}://{}:{}/{url}", proxy.host(), proxy.port());
        let request = self.forwarding_agent.get(address);
        let Some(user) = proxy.username() else {
            return request;
        };
        let login = format!("{user}:{}", proxy.password().unwrap_or_default());
        request.header(header::PROXY_AUTHORIZATION, basic(login))
    }
}

fn speaks_http(proxy: &Proxy) -> bool {
    matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
}

fn basic(login: impl AsRef<[u8]>) -> String {
    format!("Basic {}", STANDARD.encode(login))
}

/// Gives the URL that a response points to. A login goes along only with a relative one.
fn redirected(from: &Url, response: &Response<Body>) -> anyhow::Result<Url> {
    let location = response.headers().get(header::LOCATION);
    let location =
        location.with_context(|| format!("it answers {} without a Location", response.status()))?;
    let to = from
        .join(&String::from_utf8_lossy(location.as_bytes()))
        .context("it redirects to what is no URL")?;
    ensure!(
        matches!(to.scheme(), "http" | "https"),
        "it redirects to a URL that is neither http nor https"
    );
    Ok(to)
}
