//! Runs shell scripts as root on a node, through the system's `ssh` or the user's replacement.

use std::fmt;
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use super::program::{Input, Program, TimedOut};
use crate::base::text::quoted;

/// What comes before a destination where a command takes a root.
pub const PREFIX: &str = "ssh:";

/// The exit status with which OpenSSH reports a failure of its own.
const CONNECTION_FAILED: i32 = 255;

/// Runs its arguments as root.
const AS_ROOT: &str = r#"if [ "$(id -u)" = 0 ]; then exec "$@"; fi; exec sudo -n "$@""#;

/// Comes before a script's output, since a login shell may print a greeting.
const START: &[u8] = b"\0nodepack\0";

/// Where ssh is to connect: `HOST`, `USER@HOST` or `ssh://USER@HOST:PORT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination(String);

impl Destination {
    /// Refuses what ssh would take for an option, and what a `ProxyCommand` would hand to a shell.
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_plain = |c: char| c.is_alphanumeric() || "-._@:%+/[]".contains(c);
        let mut parts = text.split(['@', '/']);
        if text.is_empty() {
            Err("it is empty".into())
        } else if parts.any(|part| part.starts_with('-')) {
            Err("a user or host that starts with `-` would be read as an option".into())
        } else if let Some(character) = text.chars().find(|&c| !is_plain(c)) {
            let character = quoted(&character.to_string());
            Err(format!(
                "it holds {character}; ssh's options belong in its configuration, or in --ssh"
            ))
        } else {
            Ok(Self(text.to_owned()))
        }
    }

    /// Gives the host alone, without a user or a port.
    pub fn host(&self) -> &str {
        let address = match self.0.strip_prefix("ssh://") {
            Some(address) if address.ends_with(']') => address,
            Some(address) => address.rsplit_once(':').map_or(address, |(host, _)| host),
            None => &self.0,
        };
        address.rsplit('@').next().unwrap_or(address)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A node gave no answer. Whatever was asked of it may still have happened.
#[derive(Debug)]
pub struct Unreachable(pub String);

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreachable {}

#[derive(Clone, Debug)]
pub struct Ssh {
    client: Program,
    /// How long a call may take.
    pub limit: Duration,
}

impl Ssh {
    /// `client` replaces OpenSSH, whose options here only keep it from waiting for ever.
    pub fn new(client: Option<Program>) -> Self {
        let options = [
            "-T",
            "-oBatchMode=yes",
            "-oConnectTimeout=20",
            "-oServerAliveInterval=15",
            "--",
        ];
        Self {
            client: client.unwrap_or_else(|| Program::new("ssh", &options)),
            limit: Duration::from_secs(120),
        }
    }

    pub fn with_limit(&self, limit: Duration) -> Self {
        let client = self.client.clone();
        Self { client, limit }
    }

    /// Runs a script, which must succeed, and gives its output.
    ///
    /// The script and its arguments go to the shell's input, so that neither the login shell nor
    /// sudo's log sees them. The braces keep it from starting before all of it has arrived.
    pub fn run(
        &self,
        destination: &Destination,
        script: &str,
        arguments: &[&str],
    ) -> anyhow::Result<Vec<u8>> {
        let arguments = shlex::try_join(arguments.iter().copied())?;
        let text =
            format!("{{\nset -- {arguments}\nprintf '\\0nodepack\\0'\n{script}\n}} </dev/null\n");
        let mut output = self.as_root(destination, &["sh", "-s"], Input::Text(text))?;
        let start = output.windows(START.len()).position(|bytes| bytes == START);
        let start = start.context("its answer is not that of a POSIX shell")?;
        output.drain(..start + START.len());
        Ok(output)
    }

    /// Runs a script of one line, with a file as its input.
    pub fn send(
        &self,
        destination: &Destination,
        script: &str,
        arguments: &[&str],
        file: File,
    ) -> anyhow::Result<()> {
        let command = [&["sh", "-c", script, "sh"], arguments].concat();
        self.as_root(destination, &command, Input::File(file))?;
        Ok(())
    }

    fn as_root(
        &self,
        destination: &Destination,
        command: &[&str],
        input: Input,
    ) -> anyhow::Result<Vec<u8>> {
        let command = shlex::try_join([&["sh", "-c", AS_ROOT, "sh"], command].concat())?;
        let arguments = [destination.0.as_str(), &command];
        let finished = match self.client.run(&arguments, input, self.limit) {
            Err(error) if error.is::<TimedOut>() => bail!(Unreachable(error.to_string())),
            finished => finished?,
        };
        match finished.status.code() {
            Some(0) => Ok(finished.output),
            Some(CONNECTION_FAILED) | None => bail!(Unreachable(finished.complaint())),
            Some(_) => Err(anyhow!(finished.complaint())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_what_cannot_be_an_option_or_a_command() {
        for text in ["web-1", "me@web-1.example.org", "ssh://me@[::1]:2222"] {
            assert!(Destination::parse(text).is_ok(), "{text}");
        }
        for text in ["", "-v", "me@-v", "ssh://-v", "a b", "a;b", "$(a)", "a\n"] {
            assert!(Destination::parse(text).is_err(), "{text}");
        }
    }
}
