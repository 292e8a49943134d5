//! The grammars of a profile's scalars. Each error says what the value must be.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use url::Url;

use crate::base::arch::Arch;
use crate::base::quantity::Quantity;
use crate::base::source::Spanned;
use crate::base::{lookalike, names};
use crate::format::relation;
use crate::syntax::systemd::env_file;

type Parsed<T> = Result<T, String>;

/// Gives the error "it must be EXPECTATION" unless the value is valid.
pub fn require(valid: bool, expectation: &str) -> Parsed<()> {
    if valid {
        Ok(())
    } else {
        Err(format!("it must be {expectation}"))
    }
}

pub fn arch(text: &str) -> Parsed<Arch> {
    Arch::named(text).ok_or_else(|| "it must be amd64, arm64, arm, ppc64le or s390x".into())
}

pub fn one_line(text: &str) -> Parsed<()> {
    require(
        !text.trim().is_empty() && !text.contains(char::is_control),
        "one line of text",
    )
}

pub fn dns_name(text: &str) -> Parsed<()> {
    names::subdomain_fault(text).map_or(Ok(()), |cause| Err(cause.into()))
}

/// A value, with the text that it was parsed from.
pub struct Written<T> {
    pub value: T,
    pub text: String,
}

/// Joins values with commas, each as it was written.
pub fn joined<T>(items: &[Spanned<Written<T>>]) -> String {
    let texts: Vec<&str> = items.iter().map(|item| item.value.text.as_str()).collect();
    texts.join(",")
}

fn with_commas<T: FromStr>(text: &str, expectation: &str) -> Parsed<Vec<Written<T>>> {
    let parse = |part: &str| match part.parse() {
        Ok(value) => Ok(Written {
            value,
            text: part.into(),
        }),
        Err(_) => Err(format!("it must be {expectation}")),
    };
    text.split(',').map(str::trim).map(parse).collect()
}

pub fn addresses(text: &str) -> Parsed<Vec<Written<IpAddr>>> {
    with_commas(text, "an IP address")
}

/// Splits one line at its commas.
pub fn words(text: &str) -> Parsed<Vec<String>> {
    one_line(text)?;
    Ok(text.split(',').map(|word| word.trim().to_owned()).collect())
}

pub fn trimmed_line(text: &str) -> Parsed<String> {
    one_line(text).map(|()| text.trim().to_owned())
}

pub fn text(text: &str) -> Parsed<()> {
    if text.contains('\0') {
        return Err("it must not hold a NUL character".into());
    }
    Ok(())
}

/// Takes a DNS name, with or without its final dot.
pub fn domain(text: &str) -> Parsed<()> {
    dns_name(text.strip_suffix('.').unwrap_or(text))
}

/// Takes the name of a systemd unit. One without a type is a service, as it is to systemctl.
pub fn unit_name(text: &str) -> Parsed<String> {
    const TYPES: [&str; 8] = [
        "service", "socket", "target", "timer", "path", "mount", "slice", "swap",
    ];
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.@".contains(c);
    let is_name = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.len() <= 240
        && text.chars().all(is_allowed);
    require(
        is_name,
        "the name of a systemd unit, such as containerd.service",
    )?;
    let has_type = text
        .rsplit_once('.')
        .is_some_and(|(_, ending)| TYPES.contains(&ending));
    Ok(if has_type {
        text.into()
    } else {
        format!("{text}.service")
    })
}

pub fn reachable_address(text: &str) -> Parsed<()> {
    let is_reachable = |address: IpAddr| !address.is_loopback() && !address.is_multicast();
    require(
        text.parse().is_ok_and(is_reachable),
        "one IP address that other machines can reach",
    )
}

pub fn certificate_name(text: &str) -> Parsed<()> {
    let is_name =
        names::subdomain_fault(&text.strip_prefix("*.").unwrap_or(text).to_ascii_lowercase())
            .is_none();
    require(
        is_name || text.parse::<IpAddr>().is_ok(),
        "an IP address or a DNS name, without a port",
    )
}

pub fn image_repository(text: &str) -> Parsed<()> {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.ends_with(':')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c))
    };
    require(
        text.split('/').all(is_part),
        "a registry and path such as registry.example.org/k8s, without a scheme or final slash",
    )
}

pub fn ranges(text: &str) -> Parsed<Vec<Written<IpNet>>> {
    with_commas(text, "a CIDR range such as 10.96.0.0/12")
}

pub type WebAddress = Written<Url>;

pub fn web_address(text: &str) -> Parsed<WebAddress> {
    // The url crate mends a missing slash and drops white space, which Go does not.
    let is_exact = text.contains("://") && !text.contains(char::is_whitespace);
    match Url::parse(text) {
        Ok(value) if is_exact && matches!(value.scheme(), "https" | "http") => Ok(Written {
            value,
            text: text.into(),
        }),
        _ => Err("it must be a URL that starts with https://".into()),
    }
}

pub fn capacity(text: &str) -> Parsed<Quantity> {
    let amount = Quantity::parse(text)?;
    require(amount > Quantity::default(), "above zero").map(|()| amount)
}

pub fn node_path(text: &str) -> Parsed<()> {
    let parts: Vec<&str> = text.split(['/']).skip(1).collect();
    let parts = || parts.iter().copied();
    require(text.starts_with('/'), "an absolute path on the node")?;
    require(
        !parts().any(|part| part == ".."),
        "free of `..`, which could leave the root",
    )?;
    require(
        !parts().any(|part| matches!(part, "" | ".")),
        "a plain path, without `//`, `.` or a final slash",
    )?;
    require(
        !text.contains(char::is_control) && !parts().any(|part| part != part.trim()),
        "free of control characters and of spaces around a name",
    )?;
    require(
        text.len() <= 1024 && parts().all(|part| part.len() <= 240),
        "at most 1024 bytes, and 240 in each name",
    )
}

/// Takes a folder on the node, and gives it without a final slash.
pub fn node_folder(text: &str) -> Parsed<String> {
    let path = text.strip_suffix('/').unwrap_or(text);
    node_path(path).map(|()| path.to_owned())
}

/// systemd allows no such character in the program of `ExecStart=`.
pub fn program(text: &str) -> Parsed<()> {
    node_path(text)?;
    require(
        !text.contains(['"', '\'', '\\', '$']),
        "free of quotes, backslashes and `$`",
    )
}

/// Always octal, however it is spelt.
pub fn mode(text: &str) -> Parsed<u32> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let mode = u32::from_str_radix(digits, 8)
        .ok()
        .filter(|mode| digits.len() >= 3 && *mode <= 0o7777 && !digits.starts_with('+'));
    mode.ok_or_else(|| "it must be an octal mode such as 644 or \"0600\"".into())
}

pub fn revision(text: &str) -> Parsed<u64> {
    let is_plain_number = text.len() <= 15 && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_plain_number && let Ok(revision) = text.parse() {
        return Ok(revision);
    }
    Err(lookalike::number_hint(text)
        .unwrap_or_else(|| "it must be a whole number of at most 15 digits, or `auto`".into()))
}

/// What both dpkg and rpm accept.
pub fn package_name(text: &str) -> Parsed<()> {
    let valid = relation::is_package_name(text);
    require(
        valid,
        "2 to 200 lower-case letters, digits, `+`, `-` and `.`, starting with a letter or digit",
    )
}

pub fn sha256(text: &str) -> Parsed<()> {
    require(
        text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "64 hexadecimal digits",
    )
}

/// The release of a tool, such as `1.6.2` or `v1.34.0`.
pub fn release(text: &str) -> Parsed<String> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let (numbers, pre_release) = bare.split_once('-').unwrap_or((bare, "0"));
    let is_release = numbers.split('.').count() == 3
        && numbers.split('.').all(|part| {
            part.len() < 9 && !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())
        });
    let is_suffix = (1..40).contains(&pre_release.len())
        && pre_release
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '.');
    require(is_release && is_suffix, "a full version such as 1.6.2").map(|()| bare.to_owned())
}

pub fn variable_name(text: &str) -> Parsed<()> {
    require(
        env_file::is_name(text),
        "letters, digits and `_`, not starting with a digit",
    )
}

pub fn directive_name(text: &str) -> Parsed<()> {
    require(
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
        "the name of a systemd directive",
    )
}

pub fn directive_value(text: &str) -> Parsed<()> {
    require(
        !text.contains(|c: char| c.is_control() && c != '\t') && !text.trim_end().ends_with('\\'),
        "one line that does not end in a backslash; a list gives several lines",
    )
}

pub fn flag_name(text: &str) -> Parsed<()> {
    require(!text.starts_with('-'), "written without the dashes")?;
    require(
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
        "the name of a flag",
    )
}
