//! A registry's `hosts.toml`. Mirrors `parseHostsFile` in core/remotes/docker/config/hosts.go.

use super::unknown::UNKNOWN_SETTING;
use crate::base::{duration, suggest};
use crate::catalog::containerd::schema::Type;
use crate::catalog::containerd::{Behaviour, Catalog};
use crate::component::containerd::hosts::{Endpoint, HostsFile, MIRRORS};
use crate::component::containerd::refusals::dialect_faults;
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::go::url::Url;
use crate::syntax::toml::{self, Document, Entry, Path, Value};

rules! {
    HOSTS_SKIPPED = "containerd-hosts-skipped", Ignored,
        "containerd logs a `hosts.toml` that it cannot decode and goes on without it, so pulls go upstream, without the file's mirrors and CAs.",
        "correct the line", [Loss];
    HOSTS_MISREAD = "containerd-hosts-misread", Warning,
        "This is a valid `hosts.toml`, of which containerd makes something other than what it seems to say.",
        "write it as the message says";
}

const SERVER: &str = "server";
const SKIPS: &str = "so containerd skips the whole hosts.toml";

/// The keys of the top level and of each mirror. `ca` and `client` take several types.
const KEYS: [(&str, Type); 7] = [
    ("capabilities", Type::Texts),
    ("ca", Type::Any),
    ("client", Type::Any),
    ("skip_verify", Type::Bool),
    ("header", Type::Map),
    ("override_path", Type::Bool),
    ("dial_timeout", Type::Text),
];

pub(super) fn check(file: &HostsFile, catalog: &Catalog, findings: &mut Vec<Finding>) {
    let skipped = |fault: &Finding| {
        let finding = HOSTS_SKIPPED.finding(format!("{}, {SKIPS}", fault.message));
        finding
            .at(fault.span.as_ref())
            .with_help(fault.help().into_owned())
    };
    let document = match &file.document {
        Ok(document) => document,
        Err(fault) => return findings.push(skipped(fault)),
    };
    findings.extend(dialect_faults(document, catalog).iter().map(skipped));
    for (path, entry) in &document.entries {
        findings.extend(entry_fault(path, entry, catalog));
    }
    for endpoint in file.endpoints() {
        findings.extend(endpoint_fault(&endpoint, document, catalog));
    }
    let has_mirrors = document.entries.keys().any(|path| path.key(0) == MIRRORS);
    if let Some((_, first)) = document.entries.first()
        && !has_mirrors
        && catalog.has(Behaviour::NeedsHostTable)
    {
        let finding = HOSTS_MISREAD.at(
            &first.span,
            format!("the file has no `host` table, {SKIPS}"),
        );
        findings.push(finding.with_help("add a line `[host]` at its end"));
    }
}

fn entry_fault(path: &Path, entry: &Entry, catalog: &Catalog) -> Option<Finding> {
    let of_type = |wanted: Type| {
        let found = toml::describe(&entry.value);
        let fits = wanted.convert(&entry.value).is_some();
        (!fits).then(|| {
            format!(
                "{} must be {}, but is {found}",
                quoted(path.name()),
                wanted.describe()
            )
        })
    };
    let depth = if path.key(0) == MIRRORS { 2 } else { 0 };
    let key = path.key(depth);
    let known = KEYS.into_iter().find(|(name, _)| {
        catalog.takes_for(key, name)
            && (*name != "dial_timeout" || catalog.has(Behaviour::KnowsDialTimeout))
    });
    let fault = match (path.len().saturating_sub(depth), known) {
        (0, _) => of_type(Type::Table),
        (1, None) if depth == 0 && catalog.takes_for(key, SERVER) => of_type(Type::Text),
        (1, None) => return Some(unknown_key(key, entry)),
        (1, Some(("client", _))) if is_flat_pair(&entry.value) => {
            let message = "client is a flat list, so containerd looks in each file for both a certificate and its key";
            let finding = HOSTS_MISREAD.at(&entry.span, message);
            return Some(finding.with_help("write a pair as `[[\"node.cert\", \"node.key\"]]`"));
        }
        (1, Some((name, wanted))) => {
            of_type(wanted).or_else(|| value_fault(name, &entry.value, catalog))
        }
        (2, Some(("header", _))) if !is_text_or_texts(&entry.value) => Some(format!(
            "the header {} must be a string or a list of strings",
            quoted(path.name())
        )),
        _ => None,
    };
    fault.map(|fault| HOSTS_SKIPPED.at(&entry.span, format!("{fault}, {SKIPS}")))
}

fn unknown_key(key: &str, entry: &Entry) -> Finding {
    let names = KEYS.iter().map(|(name, _)| *name).chain([SERVER, MIRRORS]);
    let help = match key {
        SERVER => Some("it belongs at the top of the file, above every table".into()),
        "auth" => Some(
            "a login belongs in `registry.configs` of the config, or in an `Authorization` header"
                .into(),
        ),
        "insecure_skip_verify" | "insecure" => Some("did you mean `skip_verify`?".into()),
        _ => suggest::did_you_mean(key, names.filter(|name| *name != key)),
    };
    let message = format!(
        "{} is unknown in this place of a hosts.toml, so containerd ignores it",
        quoted(key)
    );
    UNKNOWN_SETTING.at(&entry.span, message).with_help(help)
}

fn is_text_or_texts(value: &Value) -> bool {
    value.is_str() || Type::Texts.convert(value).is_some()
}

/// Two files in a flat list are right only if each is a whole pair, as two `.pem` files may be.
fn is_flat_pair(value: &Value) -> bool {
    let files: Vec<&str> = toml::texts(value).collect();
    matches!(files[..], [_, second] if second.rsplit('/').next().is_some_and(|name| name.contains("key")))
}

fn value_fault(key: &str, value: &Value, catalog: &Catalog) -> Option<String> {
    let is_capability = |word: &str| match word.to_ascii_lowercase().as_str() {
        "pull" | "resolve" | "push" => true,
        "referrers" => catalog.has(Behaviour::KnowsReferrers),
        _ => false,
    };
    let is_client =
        |item: &Value| item.is_str() || (is_text_or_texts(item) && toml::texts(item).count() == 2);
    match key {
        "capabilities" => {
            let unknown = toml::texts(value).find(|word| !is_capability(word))?;
            Some(format!(
                "capabilities has {}, which is not pull, resolve or push",
                quoted(unknown)
            ))
        }
        "ca" if !is_text_or_texts(value) => Some("ca must be a path or a list of paths".into()),
        "client"
            if !value.is_str()
                && !value
                    .as_array()
                    .is_some_and(|items| items.iter().all(is_client)) =>
        {
            Some("client must be a path, or a list of paths and of pairs of paths".into())
        }
        "dial_timeout" => {
            let text = value
                .as_str()
                .filter(|text| !text.is_empty() && duration::parse(text).is_err())?;
            Some(format!(
                "dial_timeout is {}, which is not a duration",
                quoted(text)
            ))
        }
        _ => None,
    }
}

fn endpoint_fault(endpoint: &Endpoint, document: &Document, catalog: &Catalog) -> Option<Finding> {
    let span = &endpoint.entry?.span;
    let written = endpoint.url;
    let whole = if written.starts_with("http") {
        written.to_owned()
    } else {
        format!("https://{written}")
    };
    let url = match Url::parse(&whole) {
        Ok(url) => url,
        Err(cause) => {
            return Some(HOSTS_SKIPPED.at(
                span,
                format!("{} is no URL: {cause}, {SKIPS}", quoted(written)),
            ));
        }
    };
    let source = &document.source;
    let is_in_header = source.text[source.line_range(span.line())]
        .trim_start()
        .starts_with('[');
    let overrides_path = endpoint
        .get("override_path")
        .is_some_and(|entry| !toml::is_zero(&entry.value));
    let path = url.path.trim_end_matches('/');
    let (fault, help) =
        if endpoint.is_mirror() && !is_in_header && catalog.has(Behaviour::ReadsOnlyHostHeaders) {
            (
                "has no header of its own, so containerd does not use it",
                "write it as `[host.\"URL\"]`",
            )
        } else if !written.is_empty() && (url.hostname().is_empty() || path.starts_with("//")) {
            ("names no host to containerd", "write it as `https://HOST`")
        } else if path.starts_with("/v2/") && !path.ends_with("/v2") && !overrides_path {
            (
                "gets another `/v2` at its end, since override_path is not set",
                "set `override_path = true`",
            )
        } else {
            return None;
        };
    Some(
        HOSTS_MISREAD
            .at(span, format!("{} {fault}", quoted(written)))
            .with_help(help),
    )
}
