//! Which proxy the environment names for a URL. Mirrors `detect_proxy` in curl's `lib/url.c`, and `lib/noproxy.c`.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use ipnet::IpNet;
use ureq::Proxy;
use url::{Host, Url};

/// The first variable that is set counts. curl never reads `HTTP_PROXY`, so it comes last.
const FOR_HTTP: [&str; 4] = ["http_proxy", "all_proxy", "ALL_PROXY", "HTTP_PROXY"];
const FOR_HTTPS: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const FOR_EXEMPTIONS: [&str; 2] = ["no_proxy", "NO_PROXY"];
const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Choice {
    /// Messages name the variable and never its value, in which a password can be anywhere if it is malformed.
    pub variable: &'static str,
    pub proxy: Proxy,
}

/// Chooses the proxy for a URL, or none for a direct connection.
pub fn choose(url: &Url, environment: Environment) -> anyhow::Result<Option<Choice>> {
    let first_set = |names: &[&'static str]| {
        let mut set = names
            .iter()
            .filter_map(|&name| Some((name, environment(name)?)));
        set.find(|(_, value)| !value.is_empty())
    };
    if let (Some((_, exemptions)), Some(host)) = (first_set(&FOR_EXEMPTIONS), url.host())
        && is_exempt(&host, &exemptions)
    {
        return Ok(None);
    }
    let names = if url.scheme() == "https" {
        FOR_HTTPS
    } else {
        FOR_HTTP
    };
    let Some((variable, value)) = first_set(&names) else {
        return Ok(None);
    };
    let proxy = parse(&value).with_context(|| format!("cannot use the proxy in {variable}"))?;
    Ok(Some(Choice { variable, proxy }))
}

fn parse(value: &str) -> anyhow::Result<Proxy> {
    const MALFORMED: &str = "it is not of the form [SCHEME://][USER:PASSWORD@]HOST[:PORT], with signs such as / and # in a password percent-encoded";
    let implied_scheme = if value.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{implied_scheme}{}", value.trim()));
    let url = url.ok().context(MALFORMED)?;
    ensure!(
        SCHEMES.contains(&url.scheme()),
        "its scheme is none of {}",
        SCHEMES.join(", ")
    );
    // Such a sign ends the address early, and the user's name would be taken for the host.
    ensure!(!url[url::Position::BeforePath..].contains('@'), MALFORMED);
    Proxy::new(url.as_str()).ok().context(MALFORMED)
}

/// Names are never resolved, and not even `localhost` is exempt unless it is listed.
fn is_exempt(host: &Host<&str>, exemptions: &str) -> bool {
    let address = match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(IpAddr::from(address)),
        Host::Ipv6(address) => Some(IpAddr::from(address)),
    };
    let name = host.to_string();
    let name = name.trim_end_matches('.');
    let covers = |entry: &str| {
        // curl knows only a `*` that stands alone.
        if let Some(end) = entry.strip_prefix('*') {
            name.ends_with(end)
        } else if let Some(start) = entry.strip_suffix('*') {
            name.starts_with(start)
        } else if let Some(address) = address {
            range_of(entry).is_some_and(|range| range.contains(&address))
        } else {
            let domain = entry.trim_matches('.');
            name == domain || name.ends_with(&format!(".{domain}"))
        }
    };
    let exemptions = exemptions.to_ascii_lowercase();
    exemptions.split([',', ' ', '\t']).any(covers)
}

fn range_of(entry: &str) -> Option<IpNet> {
    let single = entry.trim_matches(['[', ']']).parse::<IpAddr>();
    single.map(IpNet::from).or_else(|_| entry.parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_direct(url: &str, exemptions: &str) -> bool {
        let url = Url::parse(url).unwrap();
        is_exempt(&url.host().unwrap(), exemptions)
    }

    #[test]
    fn a_domain_covers_itself_and_the_names_below_it() {
        for list in [
            "*",
            "a, EXAMPLE.org",
            "a example.org.",
            ".dl.example.org",
            "*.example.org",
            "dl.*",
        ] {
            assert!(is_direct("https://DL.example.org./x", list), "{list}");
        }
        for list in [
            "",
            " , ",
            ".",
            "ample.org",
            "dl",
            "dl.example.org:443",
            "0.0.0.0/0",
        ] {
            assert!(!is_direct("https://dl.example.org/x", list), "{list}");
        }
    }

    #[test]
    fn an_address_is_covered_by_itself_or_its_range() {
        for list in ["192.0.2.7", "x, 192.0.2.1/24", "192.*"] {
            assert!(is_direct("http://192.0.2.7:81/", list), "{list}");
        }
        for list in ["2.7", "192.0.2.70", "192.0.2.8/29", "::/0"] {
            assert!(!is_direct("http://192.0.2.7:81/", list), "{list}");
        }
        for list in ["2001:DB8:0::1", "[2001:db8::1]", "2001:db8::/32"] {
            assert!(is_direct("http://[2001:db8::1]/", list), "{list}");
        }
    }

    #[test]
    fn each_scheme_has_its_own_variables() {
        let chosen = |url, set: &[&str]| {
            let environment = |name: &str| {
                Some(
                    if set.contains(&name) {
                        "proxy:3128"
                    } else {
                        ""
                    }
                    .to_owned(),
                )
            };
            let choice = choose(&Url::parse(url).unwrap(), &environment).unwrap();
            choice.map(|choice| choice.variable)
        };
        assert_eq!(
            chosen("https://a", &["ALL_PROXY", "HTTPS_PROXY"]),
            Some("HTTPS_PROXY")
        );
        assert_eq!(chosen("https://a", &["http_proxy", "HTTP_PROXY"]), None);
        assert_eq!(chosen("http://a", &["HTTPS_PROXY"]), None);
        assert_eq!(
            chosen("http://a", &["HTTP_PROXY", "ALL_PROXY"]),
            Some("ALL_PROXY")
        );
        assert_eq!(chosen("http://a", &["HTTP_PROXY"]), Some("HTTP_PROXY"));
    }
}
