//! Recognises secrets in text, so that nothing printed holds one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

pub const HIDDEN: &str = "<hidden>";

/// How much of a file may be shown, from all of it to none.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Secrecy {
    #[default]
    Public,
    /// It has a known format, in which some values are secret. The others may be shown.
    SomeValues,
    /// Not everyone may read it, and nothing says why. Only the kubelet's settings in it are shown.
    Private,
    /// Nothing of it may be shown.
    Secret,
}

impl Secrecy {
    /// Gives the secrecy of a file in a known format, by whether one of its values is secret.
    pub fn of_values(holds_secret: bool) -> Self {
        if holds_secret {
            Self::SomeValues
        } else {
            Self::Public
        }
    }

    /// Gives the secrecy of a file of which nothing is known but its mode, if that, and its content.
    pub fn of_found_file(mode: Option<u32>, content: &[u8]) -> Self {
        let is_closed = mode.is_none_or(|mode| mode & 0o004 == 0);
        if is_closed || str::from_utf8(content).is_ok_and(is_confidential) {
            Self::Private
        } else {
            Self::Public
        }
    }

    /// Gives `known` in the place of `Private`, for a file whose kind says why it is private.
    pub fn with_private_as(self, known: Self) -> Self {
        if self == Self::Private { known } else { self }
    }

    /// Says whether a package or a folder with such a file must be kept from other users.
    pub fn holds_secrets(self) -> bool {
        self != Self::Public
    }
}

/// How the name of a secret ends.
const NAME: &str = r"(?i:token|password|passwd|passphrase|[_-]pass|secret|key-data|certificate-?key|(?:secret|access|api|private)[_-]?key)";

/// Secrets whose end is certain. In each alternative the one capture group is the secret.
const DELIMITED: [&str; 6] = [
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----([\s\S]*?)(?:-----END|$)",
    r"\b([a-z0-9]{6}\.[a-z0-9]{16})\b",
    // Digits before a slash are a port, and the `@` is in the path.
    r"://[^/\s:@\[]*:([^/\s]+|\d*[^/\s\d][^/\s]*/[^\s@]*)@",
    r"://([A-Za-z0-9_-]{20,})@",
    // Go and curl take a proxy without a scheme.
    r#"(?i:_proxy)["']?(?: *= *|:[ \t]+|":)["']?[^\s:/@"']+:([^\s/]\S*)@"#,
    r#"[?&](?i:sig|(?:x-amz-|x-goog-)?signature)=([^&\s"'`]+)"#,
];

/// Secrets that follow their name. Where they end depends on the format of the text.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r#"\b(?:Bearer|Basic) +([^\s"',`\]]+)"#,
        r#"--manifest-url-header[= ]([^\s"`]+)"#,
        r#"\bauth(?:": *| *= *)"([^"\n]+)""#,
        &format!(r#"name"?: *["']?\w*{NAME}["']?,?\s+"?value"?: *["']?([^\n"'{{}}]+)"#),
        &format!(r#"{NAME}["']?(?: *= *|:[ \t]+|":)(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)')"#),
        &format!(r#"{NAME}["']?(?: += +|=|:[ \t]+|":)["']?([^\s"',{{}}`]+)"#),
    ])
});

static BY_THEIR_LOOK: LazyLock<Regex> = LazyLock::new(|| any_of(&DELIMITED));

static ANYWHERE: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[BY_THEIR_LOOK.as_str(), NAMED.as_str()]));

/// The word after an option. In a sentence about that option it is no secret.
static IN_COMMANDS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        &format!(r#"--[a-z-]*{NAME} +["']?([^\s"'-][^\s"']*)"#),
        r#"\s(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)"#,
    ])
});

/// A secret's name whose value starts on a later line, or in brackets. The group is what follows the name.
static OPENS_A_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r#"URLHeader["']?(:)"#, &format!(r#"{NAME}["']?(:) +[|>]"#)]));

fn any_of(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("the patterns are valid")
}

/// Every pattern needs one of these words, in some letter case, or a bootstrap token's shape.
/// Looking for them is a hundred times faster, and this runs for every setting of every host.
fn may_match(text: &str) -> bool {
    const WORDS: [&str; 11] = [
        "@", "token", "pass", "secret", "key", "sig", "bearer", "basic", "header", "-u", "auth",
    ];
    let lower = text.to_ascii_lowercase();
    // `auth` counts only with a quoted value, unlike `--authorization-mode`.
    let counts = |word: &&str| lower.contains(word) && (*word != "auth" || text.contains('"'));
    let has_token_shape = |(dot, _)| {
        let around = text.get(usize::saturating_sub(dot, 6)..dot + 17);
        around.is_some_and(is_bootstrap_token)
    };
    WORDS.iter().any(counts) || text.match_indices('.').any(has_token_shape)
}

fn found_by(pattern: &LazyLock<Regex>, text: &str) -> Vec<Range<usize>> {
    if !may_match(text) {
        return Vec::new();
    }
    pattern
        .captures_iter(text)
        .filter_map(|captures| captures.iter().skip(1).flatten().next())
        .filter(|found| {
            !is_about_a_secret(found.as_str()) && !is_system_error(&text[found.start()..])
        })
        .map(|found| found.range())
        .collect()
}

/// Where `text` holds something that looks like a token, key or password. The ranges may overlap.
pub fn ranges(text: &str) -> Vec<Range<usize>> {
    [found_by(&ANYWHERE, text), found_by(&IN_COMMANDS, text)].concat()
}

/// Says whether the value of a setting of this name is a secret, or holds one.
pub fn is_in_value(name: &str, value: &str) -> bool {
    if is_secret_name(name) {
        return !is_about_a_secret(value);
    }
    // A single word that assigns nothing is a secret only by its shape.
    let is_candidate = value.contains(['@', '=', ' ', '\n'])
        || value.contains("\":")
        || value
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '.')
            .any(is_bootstrap_token);
    is_candidate && may_match(value) && shown(name, value) != value
}

/// Says whether a program's arguments hold a secret, within one word or in the word after an option.
pub fn is_in_command(words: &[&str]) -> bool {
    !words.is_empty() && is_in_value("", &format!(" {}", words.join(" ")))
}

/// Says whether this is six and sixteen lower-case letters or digits, joined by a dot.
pub fn is_bootstrap_token(text: &str) -> bool {
    let is_part = |part: &str, length| {
        part.len() == length
            && part
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    text.split_once('.')
        .is_some_and(|(id, secret)| is_part(id, 6) && is_part(secret, 16))
}

/// Finds the secrets in text of no known format. Nothing says where a value ends there, so one that
/// follows its name runs to the end of its line, and over the lines that continue it.
pub fn ranges_to_line_end(text: &str) -> Vec<Range<usize>> {
    let mut secrets = found_by(&BY_THEIR_LOOK, text);
    for pattern in [&NAMED, &IN_COMMANDS, &OPENS_A_BLOCK] {
        let mut hidden_until = 0;
        for found in found_by(pattern, text) {
            if found.end > hidden_until {
                hidden_until = end_of_value(text, found.clone());
                secrets.push(found.start..hidden_until);
            }
        }
    }
    secrets.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in secrets {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

/// A line is continued by a final backslash, or as in YAML by lines that are indented further.
fn end_of_value(text: &str, found: Range<usize>) -> usize {
    let indentation = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |end| from + end);
    let first_line = text[..found.start].rfind('\n').map_or(0, |end| end + 1);
    let margin = indentation(&text[first_line..]);
    let mut end = line_end(found.end);
    while end < text.len()
        && (text[..end].ends_with('\\') || indentation(&text[end + 1..]) > margin)
    {
        end = line_end(end + 1);
    }
    end
}

/// Hides the secrets in a file's text, as [`ranges_to_line_end`] finds them.
pub fn redact_file(text: &str) -> Cow<'_, str> {
    hide(text.into(), ranges_to_line_end(text))
}

/// Says whether a setting of this name holds HTTP headers, any of which may be a credential.
pub fn holds_headers(name: &str) -> bool {
    name.contains("URLHeader") || name.contains("url-header")
}

pub fn is_proxy_name(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with("_proxy")
}

/// Says whether a file's content alone keeps it from being shown: a credential, or a Kubernetes Secret.
pub fn is_confidential(text: &str) -> bool {
    static SECRET_OBJECT: LazyLock<Regex> =
        LazyLock::new(|| any_of(&[r#"\bkind"?: *["']?Secret\b"#]));
    is_credential(text) || (text.contains("Secret") && SECRET_OBJECT.is_match(text))
}

pub fn holds_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----") || text.contains("client-key-data")
}

/// Whether a file lets its reader act as the node: a private key, a bootstrap token, or a kubeconfig with a token.
pub fn is_credential(text: &str) -> bool {
    holds_private_key(text)
        || is_bootstrap_token(text.trim())
        || (text.contains("users")
            && text.contains("contexts")
            && !found_by(&ANYWHERE, text).is_empty())
}

/// As in `secret: true` and `token: /etc/kubernetes/token`.
fn is_about_a_secret(value: &str) -> bool {
    matches!(value, "true" | "false" | HIDDEN)
        || [
            "/boot/", "/etc/", "/home/", "/mnt/", "/opt/", "/root/", "/run/", "/srv/", "/usr/",
            "/var/",
        ]
        .iter()
        .any(|top| value.starts_with(top))
}

/// What follows a file's name in "cannot read bootstrap-token: Permission denied (os error 13)".
fn is_system_error(text: &str) -> bool {
    let prose = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || " -/".contains(c));
    text.starts_with(|c: char| c.is_ascii_uppercase()) && prose.starts_with("(os error ")
}

/// For users' text.
pub fn redact(text: &str) -> Cow<'_, str> {
    let text = redact_message(text);
    let secrets = found_by(&IN_COMMANDS, &text);
    hide(text, secrets)
}

/// For our own sentences.
pub fn redact_message(text: &str) -> Cow<'_, str> {
    hide(text.into(), found_by(&ANYWHERE, text))
}

fn hide(mut text: Cow<'_, str>, secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    for range in secrets.into_iter().rev() {
        text.to_mut().replace_range(range, HIDDEN);
    }
    text
}

/// Whether a setting of this name or path holds a secret, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    let mut name = name.to_ascii_lowercase();
    // Docker's and containerd's registry logins end in `auth`.
    if ["_pass", "-pass", ".auth"]
        .iter()
        .any(|ending| name.ends_with(ending))
    {
        return true;
    }
    name.retain(|c| c != '-' && c != '_');
    let endings = [
        "token",
        "password",
        "passwd",
        "passphrase",
        "secret",
        "keydata",
        "certificatekey",
        "secretkey",
        "accesskey",
        "apikey",
        "privatekey",
    ];
    name.contains("urlheader") || endings.iter().any(|ending| name.ends_with(ending))
}

/// Gives `value` as far as it may be shown under the name of its setting.
pub fn shown<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    if is_secret_name(name) && !is_about_a_secret(value) {
        return HIDDEN.into();
    }
    // Without a scheme, only the name tells a proxy's password from a tag or a mail address.
    if is_proxy_name(name)
        && !value.contains("://")
        && let Some((login, proxy)) = value.rsplit_once('@')
        && let Some((user, _)) = login.split_once(':')
    {
        return format!("{user}:{HIDDEN}@{proxy}").into();
    }
    // One assignment among several words, as in `Environment=`, may hold spaces itself.
    let has_quoted_assignment = value.contains(['"', '\'']) && value.contains('=');
    if has_quoted_assignment || value.contains('\n') {
        return redact_file(value);
    }
    redact(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_secrets() {
        for (text, expected) in [
            ("x abcdef.0123456789abcdef y", "x <hidden> y"),
            (
                "HTTPS_PROXY=http://me:p@ss@proxy:3128",
                "HTTPS_PROXY=http://me:<hidden>@proxy:3128",
            ),
            (
                "    client-key-data: LS0tLS1",
                "    client-key-data: <hidden>",
            ),
            (r#"{"token":"eyJ.x"}"#, r#"{"token":"<hidden>"}"#),
            (
                "--storage-driver-password=root",
                "--storage-driver-password=<hidden>",
            ),
            ("http://me:a/b+c@proxy", "http://me:<hidden>@proxy"),
            (
                "  password = \"two words\"\n",
                "  password = \"<hidden>\"\n",
            ),
            ("token = abc", "token = <hidden>"),
            ("DB_PASS=abc X=1", "DB_PASS=<hidden> X=1"),
            (r#"{"auth": "bWU6cHc="}"#, r#"{"auth": "<hidden>"}"#),
            (
                "login --password abc --quiet",
                "login --password <hidden> --quiet",
            ),
            ("curl -u me:abc https://h", "curl -u me:<hidden> https://h"),
            (
                "- name: DB_PASSWORD\n  value: a b\n",
                "- name: DB_PASSWORD\n  value: <hidden>\n",
            ),
            (
                "-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END",
                "-----BEGIN EC PRIVATE KEY-----<hidden>-----END",
            ),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn leaves_settings_about_secrets() {
        for text in [
            "secret: true",
            "token: {file: t.txt}",
            "token: /etc/kubernetes/t",
            "join: token",
            "https://registry:5000/pause@sha256:1f",
            "https://[::1]:5000/pause@sha256:1f",
            "bypass=1",
            "a-token: Not a directory (os error 20)",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn the_quick_test_passes_over_nothing_that_a_pattern_finds() {
        const PIECES: &[&str] = &[
            "-----BEGIN EC PRIVATE KEY-----",
            "abcdef.0123456789abcdef",
            "://",
            "me:pw",
            "@",
            "_PROXY",
            "?Sig=",
            "&x-amz-signature=",
            "Bearer ",
            "Basic ",
            "--manifest-url-header",
            "auth",
            "URLHeader",
            "Token",
            "PASSWD",
            "_pass",
            "Secret",
            "api_key",
            " -u ",
            " --user=",
            "--",
            "\"",
            "=",
            ": ",
            " ",
            "|",
            "x",
            "é",
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        let mut found = 0;
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(1..7))
                .map(|_| PIECES[rng.usize(..PIECES.len())])
                .collect();
            if [&ANYWHERE, &IN_COMMANDS, &OPENS_A_BLOCK]
                .iter()
                .any(|pattern| pattern.is_match(&text))
            {
                assert!(may_match(&text), "{text}");
                found += 1;
            }
        }
        assert!(found > 500, "{found}");
    }

    #[test]
    fn leaves_a_sentence_about_an_option() {
        let sentence = "--storage-driver-password is deprecated";
        assert_eq!(redact_message(sentence), sentence);
    }
}
