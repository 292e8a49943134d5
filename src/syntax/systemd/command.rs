//! The program of an `Exec…=` line, and the prefixes before it.
//! Mirrors `config_parse_exec` in systemd's src/core/load-fragment.c.

use super::words;
use crate::diagnostic::quoted;

/// The first word of a command.
#[derive(Debug, Default, PartialEq)]
pub struct Program {
    pub path: String,
    /// `-`: a failure, even to parse the line, does not count.
    pub may_fail: bool,
    /// `@`: the next word is the process's name, not an argument.
    pub names_itself: bool,
    /// `:`: variables are not expanded.
    pub is_literal: bool,
    /// `+` or `!`: `User=` does not apply.
    pub keeps_root: bool,
    /// `+`: no sandbox applies either.
    pub is_unconfined: bool,
}

impl Program {
    /// Takes the prefixes off a command's first word.
    pub fn from_word(word: &str) -> Self {
        let path = word.trim_start_matches(['-', '@', ':', '+', '!']);
        let prefixes = &word[..word.len() - path.len()];
        Self {
            path: path.into(),
            may_fail: prefixes.contains('-'),
            names_itself: prefixes.contains('@'),
            is_literal: prefixes.contains(':'),
            keeps_root: prefixes.contains(['+', '!']),
            is_unconfined: prefixes.contains('+'),
        }
    }

    /// Reads the program of a directive's value.
    pub fn of(command: &str) -> Option<Self> {
        let words = words::read_first(command, 1);
        words.first().map(|word| Self::from_word(word))
    }

    /// Says why systemd cannot run this program, in words that follow its name.
    fn fault(&self) -> Option<&'static str> {
        let path = &self.path;
        if path.starts_with('$') {
            Some("but systemd expands no variable in a program's name")
        } else if path.is_empty() || path.ends_with('/') {
            Some("which is no file")
        } else if path.contains('/') && !path.starts_with(['/', '%']) {
            Some("which is neither an absolute path nor a plain name")
        } else if path.contains(|c: char| c.is_ascii_control() || "\"'\\".contains(c)) {
            Some("whose name holds a quote, a backslash or a control character")
        } else {
            None
        }
    }
}

/// Says why the first word of a command stops it from running, in words that follow the directive's name.
pub fn program_fault(command: &str) -> Option<String> {
    let words = words::read_first(command, 2);
    let program = Program::from_word(words.first()?);
    if program.names_itself && words.len() == 1 {
        return Some("starts with `@`, but gives the process no name".into());
    }
    let fault = program.fault()?;
    Some(format!("runs {}, {fault}", quoted(&program.path)))
}

/// Finds a word that only a shell would act on, in a command that starts none.
pub fn shell_syntax(words: &[String]) -> Option<&str> {
    let is_operator = |word: &str| ["&&", "||", "|", "&", ">", ">>", "2>&1"].contains(&word);
    let is_path_with_list =
        |word: &str| word.starts_with('/') && word.contains("/{") && word.contains(',');
    let is_shell_option =
        |word: &String| matches!(word.as_str(), "-c" | "-ec" | "-ce" | "-euc" | "-xc");
    if words.iter().any(is_shell_option) {
        return None;
    }
    let mut words = words.iter().map(String::as_str);
    words.find(|word| is_operator(word) || is_path_with_list(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_prefixes_in_any_order() {
        let program = Program::of("\"@-/opt/my tools/kubelet\" name").unwrap();
        assert_eq!(program.path, "/opt/my tools/kubelet");
        assert!(program.may_fail && program.names_itself && !program.keeps_root);
    }

    #[test]
    fn wants_an_absolute_path_or_a_plain_name() {
        for command in ["kubelet", "-/usr/bin/kubelet", "%h/kubelet", ""] {
            assert_eq!(program_fault(command), None, "{command}");
        }
        for command in ["bin/kubelet", "${BIN}/kubelet", "/usr/bin/", "@/bin/true"] {
            assert!(program_fault(command).is_some(), "{command}");
        }
    }
}
