//! The keys of the proxy that the kubelet and the runtime go through.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::login::Login;
use crate::base::source::Spanned;
use crate::profile::form::{Commas, Scalar, Section};
use crate::profile::grammar::{self, WebAddress, Written};
use crate::profile::key::{keys, optional};
use crate::profile::slot::Optional;

const ADDRESS: Scalar<WebAddress> = Scalar("URL", proxy_address);

keys! {
    pub struct Proxy {
        /// The proxy for `http://` addresses
        "http" http: Optional<WebAddress> = optional(ADDRESS),
        /// The proxy for `https://` addresses, which nearly all registries have
        "https" https: Optional<WebAddress> = optional(ADDRESS),
        /// Names, domains and ranges to reach directly, beside the API server and the cluster's own
        "noProxy" no_proxy: Optional<Vec<Spanned<String>>> =
            optional(Commas(Scalar("name or range", exemptions))),
        /// The login for both proxies
        "auth" auth: Optional<Login> = optional(Section::<Login>::FORM),
    }
}

/// Takes the schemes that Go's net/http has.
fn proxy_address(text: &str) -> Result<WebAddress, String> {
    let value = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h")
            && url.has_host()
            && matches!(url.path(), "" | "/")
            && url.query().is_none()
            && url.fragment().is_none()
    });
    // The url crate mends a missing slash, and encodes what Go refuses (`validUserinfo` in net/url).
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@/[]".contains(c);
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let is_exact = text.contains("://")
        && text.chars().all(is_allowed)
        && text.split('%').skip(1).all(is_escape);
    match value {
        Some(value) if is_exact => Ok(Written {
            value,
            text: text.into(),
        }),
        _ => Err(
            "it must be a URL such as http://proxy.example.org:3128, with any login under `auth`"
                .into(),
        ),
    }
}

/// Takes the entries that golang.org/x/net/http/httpproxy can match. It skips any other in silence.
fn exemptions(text: &str) -> Result<Vec<String>, String> {
    let is_name = |entry: &str| {
        let name = entry.strip_prefix("*.").unwrap_or(entry);
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
        !name.is_empty() && name.chars().all(is_allowed)
    };
    let is_entry = |entry: &String| {
        entry == "*"
            || entry.parse::<IpNet>().is_ok()
            || entry.parse::<IpAddr>().is_ok()
            || is_name(entry)
    };
    let entries = grammar::words(text)?;
    grammar::require(
        entries.iter().all(is_entry),
        "a name, a domain such as .example.org, an address or a CIDR range, without a scheme or an inner `*`",
    )?;
    Ok(entries)
}
