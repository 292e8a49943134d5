//! Follows a page as a reader would, and compares what its commands print with what it shows.
//! `docs/internals/simulation.md` says what a page may hold.

use similar::{Algorithm, capture_diff_slices};

use crate::sandbox::Sandbox;
use crate::{expect_page, read_page};

const FENCE: &str = "```";
const PROMPT: &str = "$ ";
const GAP: &str = "…";

pub struct Reader<'a> {
    pub sandbox: &'a Sandbox,
    /// Shell text that runs before each command, to set its environment.
    pub preamble: &'a str,
}

impl Reader<'_> {
    #[track_caller]
    pub fn follow(&self, page: &str) {
        let text = read_page(page);
        assert!(text.contains("```console\n$ "), "{page} has no commands");
        expect_page(page, &self.replay(&text));
    }

    /// Gives the page with the output that its commands have today.
    fn replay(&self, text: &str) -> String {
        let mut parts: Vec<String> = text.split(FENCE).map(str::to_owned).collect();
        for block in parts.iter_mut().skip(1).step_by(2) {
            let (language, body) = block.split_once('\n').unwrap();
            if language == "console" {
                *block = format!("console\n{}", self.replay_session(body));
            } else if let Some(path) = path_of(body) {
                self.sandbox.write(path, body);
            }
        }
        parts.join(FENCE)
    }

    fn replay_session(&self, session: &str) -> String {
        let lines: Vec<&str> = session.lines().collect();
        let mut replayed = String::new();
        for step in lines.chunk_by(|_, next| !next.starts_with(PROMPT)) {
            let Some(command) = step[0].strip_prefix(PROMPT) else {
                panic!("a console block must start with a command:\n{session}");
            };
            let output = self.run(command);
            let printed: Vec<&str> = output.lines().map(str::trim_end).collect();
            replayed += &format!("{PROMPT}{command}\n");
            for line in record(&step[1..], &printed) {
                replayed += &format!("{line}\n");
            }
        }
        replayed
    }

    /// Gives both streams in the order in which a terminal shows them.
    fn run(&self, command: &str) -> String {
        let status = match command.split_once("# exits ") {
            Some((_, status)) => status.parse().unwrap(),
            None => 0,
        };
        let script = format!("exec 2>&1\n{}\n{command}", self.preamble);
        self.sandbox.shell(&script).exits(status).stdout
    }
}

/// Finds the path that a block names in its first line. A comment of several words is none.
fn path_of(block: &str) -> Option<&str> {
    let line = block.lines().next()?;
    let name = match line.strip_prefix("{# ") {
        Some(comment) => comment.strip_suffix(" #}")?,
        None => line.strip_prefix("# ")?,
    };
    (!name.contains(' ')).then_some(name)
}

/// Gives the lines that the page should show. Its gaps stay where they are.
fn record<'a>(shown: &[&'a str], printed: &[&'a str]) -> Vec<&'a str> {
    if fits(shown, printed) {
        return shown.to_vec();
    }
    let mut lines = Vec::new();
    for stretch in capture_diff_slices(Algorithm::Myers, shown, printed) {
        if shown[stretch.old_range()].contains(&GAP) {
            lines.push(GAP);
        } else {
            lines.extend(&printed[stretch.new_range()]);
        }
    }
    lines
}

fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((&GAP, rest)) => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

#[test]
fn output_that_differs_is_replaced_and_gaps_are_kept() {
    let sandbox = Sandbox::empty();
    let reader = Reader {
        sandbox: &sandbox,
        preamble: "",
    };
    let page = |output: &str| {
        format!("Text\n```yaml\n# a.yaml\nb\nc\n```\n```console\n$ cat a.yaml\n{output}```\n")
    };
    let whole = page("# a.yaml\nb\nc\n");
    for wrong in ["", "b\n", "# a.yaml\nc\nb\n", "# a.yaml\nb\nc\nd\n"] {
        assert_eq!(reader.replay(&page(wrong)), whole, "{wrong:?}");
    }
    for wrong in ["…\nb\n", "…\nb\nd\n"] {
        assert_eq!(reader.replay(&page(wrong)), page("…\nb\nc\n"), "{wrong:?}");
    }
    for right in ["…\nc\n", "# a.yaml\n…\n", "…\nb\n…\n"] {
        assert_eq!(reader.replay(&page(right)), page(right));
    }
}
