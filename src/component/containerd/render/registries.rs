//! Renders `containerd.registries`: a `hosts.toml` for each, and its CA.
//! The format is that of containerd's core/remotes/docker/config/hosts.go.

use toml::Value;

use crate::base::source::{Span, Spanned};
use crate::component::containerd::REGISTRY_FOLDER;
use crate::component::credentials::BAD_AUTHORITY;
use crate::component::lines::Lines;
use crate::component::local::LocalInputs;
use crate::component::login;
use crate::component::renderer::Renderer;
use crate::diagnostic::{Finding, quoted};
use crate::profile::form::{Named, Spelling};
use crate::profile::grammar::WebAddress;
use crate::profile::host::{CONFLICTING_SETTINGS, MISSING_SETTING};
use crate::profile::keys::containerd::{ANY_REGISTRY, Containerd, Mirror, Registry};
use crate::profile::keys::login::Login;
use crate::syntax::toml::Path;
use crate::tree::file::{File, Owner};

/// A login, for the config file. A `hosts.toml` has no place for one.
pub struct RegistryLogin<'a> {
    /// The host that containerd contacts, with its port if the URL has one.
    pub host: String,
    pub username: &'a str,
    pub password: String,
    pub span: &'a Span,
}

pub fn render(renderer: &mut Renderer, keys: &Containerd, local: &LocalInputs) {
    for registry in keys.registries.items() {
        let folder = format!("{REGISTRY_FOLDER}/{}", registry.name);
        let authority = format!("{folder}/ca.crt");
        if let Some(Spanned { value: path, span }) = registry.value.ca.stated() {
            match local.authority(path) {
                Ok(content) => {
                    let owner = Owner::Containerd;
                    renderer.add(
                        &authority,
                        File {
                            owner,
                            ..File::new(content, 0o644)
                        },
                    );
                }
                Err(cause) => {
                    let (name, path) = (&registry.name, path.display());
                    let message = format!("the `ca` of {name} names {path}, which {cause}");
                    let finding = BAD_AUTHORITY.at(span, message);
                    let help = "name a file with the registry's CA certificate alone";
                    renderer.findings.push(finding.with_help(help));
                }
            }
        }
        renderer.findings.extend(repeated_mirror(&registry.value));
        let file = hosts_file(registry, &authority);
        renderer.add(&format!("{folder}/hosts.toml"), file);
    }
}

fn hosts_file(registry: &Named<Registry>, authority: &str) -> File {
    let keys = &registry.value;
    let mirrors = keys.mirrors.items();
    let add_trust = |lines: &mut Lines, may_skip: bool| {
        if keys.ca.is_set() {
            lines.push(&format!("ca = {}", Value::from(authority)), keys.ca.span());
        }
        if keys.skip_verify.get() && may_skip {
            lines.push("skip_verify = true", keys.skip_verify.span());
        }
    };
    let mut lines = Lines::with_header();
    if let Some(Spanned { value, span }) = keys.server.stated() {
        lines.push(
            &format!("server = {}", Value::from(&*value.text)),
            Some(span),
        );
    }
    // Trusting a mirror blindly is no reason to trust the public registry behind it so.
    add_trust(&mut lines, keys.server.is_set() || mirrors.is_empty());
    if mirrors.is_empty() {
        // 1.x skips a file without this table.
        lines.push("\n[host]", Some(&registry.name_span));
    }
    for mirror in mirrors {
        let table = Path::of(&["host", &address_of(&mirror.value).text]);
        let text = format!("\n[{table}]\ncapabilities = [\"pull\", \"resolve\"]");
        lines.push(&text, Some(&mirror.span));
        add_trust(&mut lines, true);
        if let Spelling::Long(keys) = &mirror.value
            && keys.override_path.get()
        {
            lines.push("override_path = true", keys.override_path.span());
        }
    }
    lines.into_file(Owner::Containerd)
}

fn address_of(mirror: &Spelling<WebAddress, Mirror>) -> &WebAddress {
    match mirror {
        Spelling::Short(address) => address,
        Spelling::Long(keys) => &keys.url.value,
    }
}

/// A table that stands twice would make containerd skip the whole file.
fn repeated_mirror(registry: &Registry) -> Option<Finding> {
    let mirrors = registry.mirrors.items();
    mirrors.iter().enumerate().find_map(|(position, mirror)| {
        let address = address_of(&mirror.value);
        let mut earlier = mirrors[..position].iter();
        let first = earlier.find(|other| address_of(&other.value).value == address.value)?;
        let message = format!("the mirror {} is listed twice", quoted(&address.text));
        let finding = CONFLICTING_SETTINGS.at(&mirror.span, message);
        Some(finding.also(Some(&first.span), "the first"))
    })
}

/// Gathers the logins of all registries and mirrors. The CRI looks each up by the host that it is
/// about to contact (`PullImage` in internal/cri/server/images/image_pull.go).
pub fn logins<'a>(
    keys: &'a Containerd,
    local: &LocalInputs,
    findings: &mut Vec<Finding>,
) -> Vec<RegistryLogin<'a>> {
    let mut wanted: Vec<(&str, &Spanned<Login>)> = Vec::new();
    for registry in keys.registries.items() {
        if let Some(auth) = registry.value.auth.stated() {
            match own_host(registry) {
                Some(host) => wanted.push((host, auth)),
                None => {
                    let message =
                        format!("a login under {ANY_REGISTRY} needs `server`, to say whose it is");
                    findings.push(MISSING_SETTING.at(&auth.span, message));
                }
            }
        }
        for mirror in registry.value.mirrors.items() {
            if let Spelling::Long(keys) = &mirror.value
                && let Some(auth) = keys.auth.stated()
            {
                wanted.push((host_of(&keys.url.value), auth));
            }
        }
    }
    let resolve = |(host, auth): (&str, &'a Spanned<Login>)| {
        Some(RegistryLogin {
            host: host.to_owned(),
            username: &auth.value.username.value,
            password: login::password(host, &auth.value, local, findings)?,
            span: &auth.span,
        })
    };
    wanted.into_iter().filter_map(resolve).collect()
}

fn own_host(registry: &Named<Registry>) -> Option<&str> {
    match (registry.value.server.value(), &*registry.name) {
        (Some(server), _) => Some(host_of(server)),
        (None, ANY_REGISTRY) => None,
        (None, "docker.io") => Some("registry-1.docker.io"),
        (None, name) => Some(name),
    }
}

/// Takes the host from the text, since Go keeps a default port and capitals where the url crate does not.
fn host_of(address: &WebAddress) -> &str {
    address.text.split('/').nth(2).unwrap_or_default()
}
