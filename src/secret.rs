//! Recognises secrets in text, so that nothing printed holds one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

pub const HIDDEN: &str = "<hidden>";

/// In each alternative the one capture group is the secret.
static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----([\s\S]*?)(?:-----END|$)",
        r"\b([a-z0-9]{6}\.[a-z0-9]{16})\b",
        r#"://[^/\s:@]*:([^/\s]+)@"#,
        r"://([A-Za-z0-9_-]{20,})@",
        r#"[?&](?i:sig|(?:x-amz-|x-goog-)?signature)=([^&\s"'`]+)"#,
        r#"\b(?:Bearer|Basic) +([^\s"',`\]]+)"#,
        r#"--manifest-url-header[= ]([^\s"`]+)"#,
        r#"(?i:token|password|passwd|passphrase|secret|key-data|certificate-?key|(?:secret|access|api|private)[_-]?key)["']?(?:=|:[ \t]+|":)["']?([^\s"',{}`]+)"#,
    ];
    Regex::new(&alternatives.join("|")).expect("the patterns are valid")
});

/// Where `text` holds something that looks like a token, key or password.
pub fn ranges(text: &str) -> Vec<Range<usize>> {
    PATTERNS
        .captures_iter(text)
        .filter_map(|captures| captures.iter().skip(1).flatten().next())
        // `secret: true` and `token: /etc/kubernetes/token` are settings about secrets.
        .filter(|found| !matches!(found.as_str(), "true" | "false" | HIDDEN) && !is_path(found.as_str()))
        .filter(|found| !is_system_error(&text[found.start()..]))
        .map(|found| found.range())
        .collect()
}

/// Whether a `--name=value` word may hold a secret. Cheap enough for every flag of every host.
pub fn may_hold_secret(word: &str) -> bool {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    is_secret_name(name) || (value.contains("://") && value.contains('@'))
}

pub fn holds_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----") || text.contains("client-key-data")
}

fn is_path(text: &str) -> bool {
    ["/etc/", "/var/", "/run/", "/opt/", "/srv/"].iter().any(|top| text.starts_with(top))
}

/// What follows a file's name in "cannot read bootstrap-token: Permission denied (os error 13)".
fn is_system_error(text: &str) -> bool {
    let prose = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || " -/".contains(c));
    text.starts_with(|c: char| c.is_ascii_uppercase()) && prose.starts_with("(os error ")
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for range in ranges(&text).into_iter().rev() {
        text.to_mut().replace_range(range, HIDDEN);
    }
    text
}

/// Whether a setting of this name or path holds a secret, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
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

/// `value`, as far as it may be shown under the name of its setting.
pub fn shown<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    if is_secret_name(name) && !is_path(value) { Cow::Borrowed(HIDDEN) } else { redact(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_secrets() {
        for (text, expected) in [
            ("x abcdef.0123456789abcdef y", "x <hidden> y"),
            ("HTTPS_PROXY=http://me:p@ss@proxy:3128", "HTTPS_PROXY=http://me:<hidden>@proxy:3128"),
            ("    client-key-data: LS0tLS1", "    client-key-data: <hidden>"),
            (r#"{"token":"eyJ.x"}"#, r#"{"token":"<hidden>"}"#),
            ("--storage-driver-password=root", "--storage-driver-password=<hidden>"),
            ("-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END", "-----BEGIN EC PRIVATE KEY-----<hidden>-----END"),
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
            "a-token: Not a directory (os error 20)",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
