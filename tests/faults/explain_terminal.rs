//! `explain` filled a terminal with two hundred defaults, long rows and counts of bytes.

use std::fs::File;
use std::io::Read;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};
use unicode_width::UnicodeWidthStr;

use crate::sandbox::Sandbox;

const NOTE: &str = "日本語のとても長い説明がここに入りますので端末の幅を超えて折り返されるはずです";

fn fleet() -> Sandbox {
    let base = "version: 1.36.3\njoin: none\nkubelet: {maxPods: 60}\n\
        machine: {cpu: 8, memory: 32Gi, disk: 213Gi}\nreserved: {kube: {cpu: 100m, memory: 1Gi}}\n";
    let web = format!(
        "extends: base.yaml\nkubelet: {{maxPods: 80}}\nvars: {{note: {NOTE}}}\n\
        files: {{/etc/motd: {{content: {}}}}}\n\
        labels: {{a-rather-long-name.of-a-team.example.org/and-a-long-key: value}}\n\
        hosts: {{web-1: }}\n",
        "x".repeat(3072)
    );
    Sandbox::empty()
        .with("profiles/base.yaml", base)
        .with("profiles/web.yaml", web)
}

/// Gives what a command shows on a pseudo-terminal of that many columns.
fn on_terminal(sandbox: &Sandbox, line: &str, columns: u16) -> String {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let size = Winsize {
        ws_row: 24,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    termios::tcsetwinsize(&terminal, size).unwrap();
    let mut child = sandbox.command(line).stdout(terminal).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux reports the end of a terminal's output as an error.
    File::from(screen).read_to_end(&mut shown).ok();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

fn has_row(text: &str, cells: &str) -> bool {
    let mut lines = text.lines();
    lines.any(|line| line.split_whitespace().eq(cells.split(' ')))
}

#[test]
fn a_terminal_shows_what_is_set_and_counts_the_defaults() {
    let sandbox = fleet();
    let answer = sandbox.run("explain web-1 --output-format json").json();
    let settings = answer["settings"].as_array().unwrap();
    let defaults = settings.iter().filter(|row| row["file"].is_null()).count();
    assert!(defaults > 100);
    let folded = format!("… and {defaults} untouched defaults; --all shows them");

    let shown = on_terminal(&sandbox, "explain web-1", 120);
    assert!(shown.starts_with("web-1, Kubernetes 1.36.3, from profiles\n"));
    for row in [
        "maxPods 80 web.yaml:2",
        "overrode 60 base.yaml:3",
        "files./etc/motd.content 3Ki of text web.yaml:4",
        "Capacity 8 32Gi 213Gi",
        "Allocatable 7900m 30.9Gi 191.7Gi",
        &folded,
    ] {
        assert!(has_row(&shown, row), "{row} is not in\n{shown}");
    }
    assert!(!shown.contains("syncFrequency") && shown.lines().count() < 40);

    for line in ["explain web-1 --all", "explain web-1 syncFrequency"] {
        let shown = on_terminal(&sandbox, line, 120);
        assert!(has_row(&shown, "syncFrequency 1m0s default"), "{shown}");
        assert!(!shown.contains("untouched"));
    }
}

#[test]
fn a_pipe_and_json_keep_every_row() {
    let sandbox = fleet();
    let piped = sandbox.run("explain web-1").ok().omits("untouched");
    let line = "explain web-1 --output-format json";
    let answer = sandbox.run(line);
    for row in answer.json()["settings"].as_array().unwrap() {
        let start = format!("{} ", row["key"].as_str().unwrap());
        assert!(piped.stdout.lines().any(|line| line.starts_with(&start)));
    }
    assert_eq!(on_terminal(&sandbox, line, 60), answer.stdout);
    assert_eq!(sandbox.run("explain web-1 --all").stdout, piped.stdout);
    piped.says(NOTE).says("31644Mi").says("191.7Gi");
}

#[test]
fn rows_fit_the_width_and_lose_nothing() {
    let sandbox = fleet();
    let characters = |text: &str| {
        let mut all = Vec::from_iter(text.chars().filter(|c| !c.is_whitespace()));
        all.sort_unstable();
        all
    };
    for line in ["explain web-1", "explain web-1 --all"] {
        let whole = on_terminal(&sandbox, line, 1000);
        assert!(whole.contains(NOTE));
        for columns in [20, 60, 80, 120] {
            let shown = on_terminal(&sandbox, line, columns);
            let widest = shown.lines().map(UnicodeWidthStr::width).max().unwrap();
            assert!(widest <= columns.into(), "at {columns} columns:\n{shown}");
            assert_eq!(characters(&shown), characters(&whole));
            assert!(columns < 60 || shown.contains("web.yaml:2\n"), "{shown}");
        }
    }
    let without_a_size = on_terminal(&sandbox, "explain web-1", 0);
    assert_eq!(without_a_size, on_terminal(&sandbox, "explain web-1", 80));
}
