//! Finds the password of a login, wherever its profile says it is.

use super::local::{LocalInputs, unreadable};
use crate::base::source::Span;
use crate::diagnostic::Finding;
use crate::profile::form::Spelling;
use crate::profile::host::{CONFLICTING_SETTINGS, MISSING_SETTING};
use crate::profile::key::Keys;
use crate::profile::keys::login::{Login, PasswordPlace};

/// Gives the password, or reports why there is none. `key` is the login's path in the profile.
pub fn password(
    key: &str,
    login: &Login,
    local: &LocalInputs,
    findings: &mut Vec<Finding>,
) -> Option<String> {
    match &login.password.value {
        Spelling::Short(password) => Some(password.clone()),
        Spelling::Long(place) if place.has_refused_value() => None,
        Spelling::Long(place) => fetch(key, place, &login.password.span, local)
            .map_err(|finding| findings.push(*finding))
            .ok(),
    }
}

fn fetch(
    key: &str,
    place: &PasswordPlace,
    span: &Span,
    local: &LocalInputs,
) -> Result<String, Box<Finding>> {
    // A message that went on after the word "password" would have its next word hidden.
    let key = format!("the password of {key}");
    let (text, span) = match (place.file.stated(), place.env.stated()) {
        (Some(file), None) => {
            let text = local.credential(&file.value);
            let text = text.map_err(|error| unreadable(&key, file, &error.to_string()))?;
            (text, &file.span)
        }
        (None, Some(name)) => (local.variable(&name.value).unwrap_or_default(), &name.span),
        (Some(file), Some(name)) => {
            let finding = CONFLICTING_SETTINGS
                .at(&name.span, format!("{key} has both `file` and `env`"))
                .also(Some(&file.span), "file");
            return Err(finding.with_help("set one of them to `null`").into());
        }
        (None, None) => {
            let message = format!("{key} needs `file` or `env`");
            return Err(MISSING_SETTING.at(span, message).into());
        }
    };
    let password = text.trim_end_matches(['\r', '\n']);
    if password.is_empty() {
        let finding = MISSING_SETTING.at(span, format!("{key} is empty or not set"));
        return Err(finding
            .with_help("export the variable, or fill the file")
            .into());
    }
    Ok(password.to_owned())
}
