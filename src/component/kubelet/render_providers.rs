//! Renders `credentialProviders`, in the newest API version that the host's kubelet has.

use serde_json::{Value as Json, json};

use super::credential_providers::{KIND, RENDERED_PATH};
use crate::base::secret;
use crate::base::source::{Span, Spanned};
use crate::component::lines::Lines;
use crate::component::renderer::Renderer;
use crate::profile::keys::credential_providers::Provider;
use crate::profile::slot::Optional;
use crate::syntax::yaml::{self, scalar};
use crate::tree::file::{File, Owner};

/// One field of a provider.
struct Field<'a> {
    name: &'static str,
    value: Json,
    origin: &'a Span,
}

pub fn render(renderer: &mut Renderer) {
    let host = renderer.host;
    let Some(keys) = host.credential_providers.value() else {
        return;
    };
    // The intent has refused a kubelet that has none.
    let Some(api) = host.catalog().behaviour.provider_apis.first() else {
        return;
    };
    let Spanned {
        value: providers,
        span,
    } = &keys.providers;
    let mut lines = Lines::with_header();
    let head = format!("apiVersion: kubelet.config.k8s.io/{api}\nkind: {KIND}\nproviders:");
    lines.push(&head, Some(span));
    for provider in providers {
        let mut margin = "- ";
        for field in fields(provider, api) {
            for line in yaml::write::document(&json!({field.name: field.value})).lines() {
                lines.push(&format!("{margin}{line}"), Some(field.origin));
                margin = "  ";
            }
        }
    }
    let file = if providers
        .iter()
        .any(|provider| may_hold_secret(&provider.value))
    {
        lines.into_private_file(Owner::Kubelet)
    } else {
        let mode = 0o600;
        File {
            mode,
            ..lines.into_file(Owner::Kubelet)
        }
    };
    renderer.add(RENDERED_PATH, file);
}

fn fields<'a>(provider: &'a Spanned<Provider>, api: &str) -> Vec<Field<'a>> {
    fn field<'a, T>(
        name: &'static str,
        key: &'a Optional<T>,
        to_json: impl Fn(&T) -> Json,
    ) -> Option<Field<'a>> {
        key.stated().map(|stated| Field {
            name,
            value: to_json(&stated.value),
            origin: &stated.span,
        })
    }
    let keys = &provider.value;
    let text = |text: &String| json!(text);
    let texts = |items: &Vec<Spanned<String>>| items.iter().map(|item| json!(item.value)).collect();
    let api_version = field("apiVersion", &keys.api_version, text).unwrap_or(Field {
        name: "apiVersion",
        value: format!("credentialprovider.kubelet.k8s.io/{api}").into(),
        origin: &provider.span,
    });
    let fields = [
        field("name", &keys.name, text),
        Some(api_version),
        field("matchImages", &keys.match_images, texts),
        field("defaultCacheDuration", &keys.cache_duration, text),
        field("args", &keys.args, texts),
        field("env", &keys.env, |variables| {
            let variables = variables.iter().map(|variable| &variable.value);
            variables
                .map(|variable| json!({"name": variable.name.value, "value": variable.value.value}))
                .collect()
        }),
        field("tokenAttributes", &keys.token_attributes, scalar::to_json),
    ];
    fields.into_iter().flatten().collect()
}

/// A provider deals in credentials, so any of its variables may be one, whatever its name.
fn may_hold_secret(provider: &Provider) -> bool {
    let args = provider.args.items().iter();
    let args: Vec<&str> = args.map(|arg| arg.value.as_str()).collect();
    !provider.env.items().is_empty() || secret::is_in_command(&args)
}
