//! Image references. Mirrors reference.go and normalize.go of github.com/distribution/reference.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::recent::Recent;

const DOCKER_HUB: &str = "docker.io";
const LONGEST_NAME: usize = 255;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
    let registry = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
    let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    let tag = r"\w[\w.-]{0,127}";
    let digest = "sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}";
    let whole = format!("^((?:{registry}/)?{part}(?:/{part})*)(?::{tag})?(?:@(?:{digest}))?$");
    Regex::new(&whole).expect("the pattern is valid")
});

/// Parses a reference, and gives its name without tag or digest.
pub fn name(reference: &str) -> Option<&str> {
    thread_local! {
        // Hosts name the same few images.
        static LENGTHS: Recent<String, Option<usize>> = const { Recent::new() };
    }
    let parse = || Some(REFERENCE.captures(reference)?.get(1)?.len());
    let length = LENGTHS.with(|recent| recent.get_or(reference, reference.len(), parse))?;
    (length <= LONGEST_NAME).then(|| &reference[..length])
}

/// As [`name`], with the registry and namespace that Docker Hub's short names leave out.
pub fn full_name(reference: &str) -> Option<String> {
    let is_registry = |first: &str| {
        first == "localhost" || first.contains(|c: char| ".:".contains(c) || c.is_uppercase())
    };
    let (registry, path) = match reference.split_once('/') {
        Some(("index.docker.io", path)) => (DOCKER_HUB, path),
        Some((first, path)) if is_registry(first) => (first, path),
        _ => (DOCKER_HUB, reference),
    };
    let is_official = registry == DOCKER_HUB && !path.contains('/');
    let namespace = if is_official { "library/" } else { "" };
    name(&format!("{registry}/{namespace}{path}")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_tag_and_digest() {
        let reference = format!("[::1]:5000/a__b/c--d:v1@sha256:{}", "0".repeat(64));
        assert_eq!(name(&reference), Some("[::1]:5000/a__b/c--d"));
        for refused in [
            "a.b/x..y",
            "a.b/-x",
            "a.b:x/y",
            "a.b/X",
            "a.b//x",
            "a@sha256:0",
            "",
        ] {
            assert_eq!(name(refused), None, "{refused}");
        }
    }

    #[test]
    fn completes_short_names() {
        assert_eq!(full_name("busybox:1").unwrap(), "docker.io/library/busybox");
        assert_eq!(full_name("index.docker.io/a/b").unwrap(), "docker.io/a/b");
        assert_eq!(full_name("Registry/app").unwrap(), "Registry/app");
    }
}
