//! Finds the kubelet in a command that may start it through another program.

use super::base_name;
use crate::base::source::Spanned;
use crate::catalog::FLAGS;
use crate::syntax::systemd::UNKNOWN;

/// Few programs but the kubelet take these, so they tell it under any name.
const TELLING_FLAGS: [&str; 4] = [
    "--config",
    "--kubeconfig",
    "--bootstrap-kubeconfig",
    "--hostname-override",
];

/// Options of container engines whose value may well be called `kubelet`, and is no program.
const NAMING_OPTIONS: [&str; 9] = [
    "--name",
    "--hostname",
    "--entrypoint",
    "--volume",
    "-v",
    "--workdir",
    "-w",
    "--unit",
    "--env-file",
];

#[derive(Debug, PartialEq)]
pub enum Launch {
    /// The first word is the kubelet.
    Direct,
    /// The word at this position is, as after `env`, `taskset` or a container's image.
    Wrapped(usize),
    /// A script is given the kubelet's flags, and may add to them.
    Script,
    /// Nothing says what the kubelet gets.
    Hidden,
}

pub fn launch(command: &[Spanned<String>]) -> Launch {
    let words: Vec<&str> = command.iter().map(|word| word.value.as_str()).collect();
    let Some((program, arguments)) = words.split_first() else {
        return Launch::Direct;
    };
    let name = base_name(program);
    let is_script = name.ends_with(".sh") || name.contains("wrapper");
    if name.contains("kubelet") && !is_script {
        return Launch::Direct;
    }
    if let Some(position) = (1..words.len()).find(|position| is_kubelet_at(&words, *position)) {
        return Launch::Wrapped(position);
    }
    let starts_with_flag = arguments
        .first()
        .is_some_and(|word| word.starts_with("--") || is_kubelet_flag(word));
    let is_given_its_flags = starts_with_flag
        && arguments
            .iter()
            .any(|word| TELLING_FLAGS.contains(&flag_name(word)));
    match (is_given_its_flags, is_script) {
        (true, false) => Launch::Direct,
        (true, true) => Launch::Script,
        (false, _) => Launch::Hidden,
    }
}

fn is_kubelet_at(words: &[&str], position: usize) -> bool {
    let (before, word, after) = (words[position - 1], words[position], &words[position + 1..]);
    let is_value =
        NAMING_OPTIONS.contains(&before) || (is_kubelet_flag(before) && !before.contains('='));
    let is_plain = !word.starts_with('-') && !word.contains(['=', ' ']) && !word.contains(":/");
    let is_followed_by_flags = after
        .first()
        .is_some_and(|next| next.starts_with(['-', UNKNOWN]))
        && after
            .iter()
            .any(|word| is_kubelet_flag(word) || word.starts_with(UNKNOWN));
    !is_value && is_plain && names_kubelet(word) && is_followed_by_flags
}

/// Takes `/usr/bin/kubelet`, `kubelet-v1.34.3` and an image such as `example.org/kubelet:v1.34.3`.
fn names_kubelet(word: &str) -> bool {
    let Some(rest) = base_name(word).strip_prefix("kubelet") else {
        return false;
    };
    let version = rest.trim_start_matches(['-', '_', 'v']);
    rest.is_empty()
        || rest.starts_with([':', '@'])
        || version.starts_with(|c: char| c.is_ascii_digit())
}

fn flag_name(word: &str) -> &str {
    word.split('=').next().unwrap_or(word)
}

/// Says whether a kubelet of any minor has this flag.
fn is_kubelet_flag(word: &str) -> bool {
    FLAGS.named(flag_name(word)).next().is_some()
}
