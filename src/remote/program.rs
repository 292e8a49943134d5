//! Runs a program of the user's, with limits on its time and on what it prints.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};

use crate::base::limits;
use crate::base::secret;
use crate::tree::workspace::read_limited;

/// How much of a program's standard error is kept.
const MESSAGE_BYTES: u64 = 64 << 10;
/// The lines of it that an error quotes, from its end.
const MESSAGE_LINES: usize = 20;

/// A program with its first arguments.
#[derive(Clone, Debug)]
pub struct Program {
    name: String,
    arguments: Vec<String>,
}

pub enum Input {
    Text(String),
    File(File),
}

pub struct Finished {
    pub status: ExitStatus,
    pub output: Vec<u8>,
    errors: Vec<u8>,
}

/// A program that did not start, which is no fault of what it was to reach.
#[derive(Debug)]
pub struct CannotRun(String);

impl fmt::Display for CannotRun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot run {}", self.0)
    }
}

/// A program that was ended because it took too long.
#[derive(Debug)]
pub struct TimedOut(Duration);

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "no answer within {} s", self.0.as_secs())
    }
}

impl std::error::Error for TimedOut {}

impl Program {
    pub fn new(name: &str, arguments: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            arguments: arguments.iter().map(|&word| word.to_owned()).collect(),
        }
    }

    /// Splits a command into words as a shell would, but expands nothing.
    pub fn parse(command: &str) -> Result<Self, String> {
        let mut words = shlex::split(command)
            .ok_or("a quote is not closed")?
            .into_iter();
        Ok(Self {
            name: words.next().ok_or("it names no program")?,
            arguments: words.collect(),
        })
    }

    /// Fails if the program cannot start, prints too much, or is still there when `limit` has passed.
    pub fn run(
        &self,
        arguments: &[&str],
        input: Input,
        limit: Duration,
    ) -> anyhow::Result<Finished> {
        let (stdin, text) = match input {
            Input::Text(text) => (Stdio::piped(), text),
            Input::File(file) => (Stdio::from(file), String::new()),
        };
        let mut child = Command::new(&self.name)
            .args(&self.arguments)
            .args(arguments)
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| CannotRun(self.name.clone()))?;
        let finished = attend(&mut child, text, limit);
        if finished.is_err() {
            child.kill().ok();
            child.wait().ok();
        }
        finished
    }
}

fn attend(child: &mut Child, text: String, limit: Duration) -> anyhow::Result<Finished> {
    let deadline = Instant::now() + limit;
    let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
        bail!("its output cannot be read");
    };
    if let Some(mut stdin) = child.stdin.take() {
        // A program that stops reading says why in its own words.
        in_background(move || stdin.write_all(text.as_bytes()))?;
    }
    let output = in_background(move || read_limited(stdout, limits::ANSWER_BYTES))?;
    let errors = in_background(move || {
        let mut kept = Vec::new();
        (&mut stderr)
            .take(MESSAGE_BYTES)
            .read_to_end(&mut kept)
            .ok();
        io::copy(&mut stderr, &mut io::sink()).ok();
        kept
    })?;

    let output = output.recv_timeout(limit).map_err(|_| TimedOut(limit))?;
    let output = output.context("cannot read its answer")?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if Instant::now() >= deadline {
            return Err(anyhow!(TimedOut(limit)));
        }
        thread::sleep(Duration::from_millis(2));
    };
    // A process that it left behind, such as ssh's shared connection, may hold the pipe open.
    let patience = Duration::from_millis(if status.success() { 0 } else { 2000 });
    Ok(Finished {
        status,
        output,
        errors: errors.recv_timeout(patience).unwrap_or_default(),
    })
}

/// Nobody waits for the thread, so a pipe that never closes holds up nothing.
fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok())?;
    Ok(receiver)
}

impl Finished {
    /// Says why the program failed, in its own last lines and without secrets.
    pub fn complaint(&self) -> String {
        let text = String::from_utf8_lossy(&self.errors);
        let text = secret::redact(&text);
        let mut lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        lines.retain(|line| !line.is_empty());
        // A program that retries says the same each time.
        lines.dedup();
        if lines.is_empty() {
            return format!("it ended with {} and said nothing", self.status);
        }
        lines[lines.len().saturating_sub(MESSAGE_LINES)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str, limit: Duration) -> anyhow::Result<Finished> {
        Program::new("sh", &["-c"]).run(&[script], Input::Text("in".into()), limit)
    }

    const AMPLE: Duration = Duration::from_secs(120);

    #[test]
    fn passes_input_and_keeps_the_last_words_of_a_failure() {
        let script = "cat; echo token=abcdef.0123456789abcdef >&2; exit 3";
        let finished = run(script, AMPLE).unwrap();
        assert_eq!(finished.output, b"in");
        assert_eq!(finished.complaint(), "token=<hidden>");
    }

    #[test]
    fn ends_a_program_that_hangs_or_never_stops_printing() {
        for script in ["exec sleep 60", "exec sleep 60 >&-"] {
            let error = run(script, Duration::from_millis(100)).err().unwrap();
            assert!(error.is::<TimedOut>(), "{error}");
        }
        let error = run("exec cat /dev/zero", AMPLE).err().unwrap();
        assert!(format!("{error:#}").contains("larger than the limit"));
    }
}
