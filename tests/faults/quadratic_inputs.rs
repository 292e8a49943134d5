//! Ten times the input took a hundred times as long.

use crate::host::{BASE, host};
use crate::reports::config;
use crate::sandbox::Sandbox;

/// Repeats a line, with its number in the place of each `#`.
fn numbered(line: &str, count: usize) -> String {
    let lines = (0..count).map(|number| line.replace('#', &number.to_string()) + "\n");
    lines.collect()
}

/// Gives the processor time that a command takes outside the kernel, on which a machine's load has little effect.
fn seconds(sandbox: &Sandbox, command: &str) -> f64 {
    let script = format!("ulimit -t 120; nodepack -j 1 {command} >/dev/null 2>&1; echo $?; times");
    let run = sandbox.shell(&script);
    // `times` prints the shell's own and then its children's, as "0m1.250s 0m0.010s".
    let words: Vec<&str> = run.stdout.split_whitespace().collect();
    assert!(matches!(words[0], "0" | "1"), "{command}: {run}");
    let (minutes, seconds) = words[3].trim_end_matches('s').split_once('m').unwrap();
    minutes.parse::<f64>().unwrap() * 60.0 + seconds.parse::<f64>().unwrap()
}

/// Runs a command on what `input` makes of a tenth of `size`, and of all of it.
#[track_caller]
fn is_linear(command: &str, size: usize, input: impl Fn(usize) -> Sandbox) {
    let [small, large] = [size / 10, size].map(|size| seconds(&input(size), command));
    // It is 10 times for linear work and up to 100 for quadratic. The clock ticks in hundredths.
    assert!(
        large < 25.0 * (small + 0.02),
        "{small} s, and then {large} s"
    );
}

const LINT_UNIT: &str = "lint kubelet.service --kubernetes-version 1.34";

fn unit(lines: &str) -> Sandbox {
    let text = format!("[Service]\nExecStart=/usr/bin/kubelet {lines}\n");
    Sandbox::empty().with("kubelet.service", text)
}

#[test]
fn a_flag_that_accumulates() {
    for flag in [
        "--node-labels=a#=b \\",
        "--allowed-unsafe-sysctls=net.a# \\",
        "--manifest-url-header=a:b# \\",
    ] {
        is_linear(LINT_UNIT, 5000, |count| {
            unit(&(numbered(flag, count) + "--v=2"))
        });
    }
}

#[test]
fn environment_files() {
    is_linear(LINT_UNIT, 10_000, |count| {
        unit(&numbered("\nEnvironmentFile=-/etc/e#", count))
    });
}

#[test]
fn modules_and_sysctls() {
    for (key, line) in [
        ("modules", "  - m#"),
        ("sysctl", "    net.ipv4.conf.e#.rp_filter: 1"),
    ] {
        is_linear("check", 10_000, |count| {
            host(&format!("kernel:\n  {key}:\n{}", numbered(line, count)))
        });
    }
}

#[test]
fn duplicate_keys_in_a_profile() {
    is_linear("check", 2000, |count| {
        host(&format!("vars:\n{}", numbered("  a: b#", count)))
    });
}

#[test]
fn findings_on_one_line() {
    is_linear(
        "lint c.yaml --kubernetes-version 1.34 --output-format json",
        10_000,
        |count| {
            let addresses = numbered("é#,", count).replace('\n', "");
            Sandbox::empty().with("c.yaml", config(&format!("clusterDNS: [{addresses}]")))
        },
    );
}

#[test]
fn containerd_configs_in_a_folder() {
    is_linear("lint d --containerd-version 2.1.4", 1500, |count| {
        let sandbox = Sandbox::empty();
        for number in 0..count {
            sandbox.write(
                &format!("d/containerd-{number}/config.toml"),
                "version = 3\n",
            );
        }
        sandbox
    });
}

#[test]
fn a_folder_that_becomes_a_file() {
    is_linear("render", 1000, |count| {
        let profile = |path: &str| {
            format!("{BASE}files: {{{path}: {{content: a}}}}\nhosts: {{'h[1:{count}]': }}\n")
        };
        let sandbox = Sandbox::profile(profile("/etc/x/y"));
        sandbox.run("render").ok();
        sandbox.with("profiles/p.yaml", profile("/etc/x"))
    });
}

#[test]
fn refusing_a_huge_profile_costs_little_more_than_reading_it() {
    let nested = format!(
        "hosts: {{a: }}\nx-a: {}{}",
        "[".repeat(100),
        "1,".repeat(2_000_000)
    );
    let sandbox = Sandbox::empty().with("p.yaml", nested);
    sandbox.run("check p.yaml").exits(1).says("input-limit");
    let reading = seconds(&sandbox, "lint p.yaml --kubernetes-version 1.34");
    let refusing = seconds(&sandbox, "check p.yaml");
    assert!(
        refusing < 4.0 * (reading + 0.1),
        "{refusing} s against {reading} s"
    );
}

#[test]
fn the_words_of_a_line_that_systemd_refuses_are_not_judged() {
    let findings = unit(&"a ".repeat(600_000)).findings(LINT_UNIT);
    let errors = findings
        .iter()
        .filter(|finding| finding["severity"] == "error");
    let rules = Vec::from_iter(errors.map(|finding| &finding["rule"]));
    assert_eq!(rules, ["unit-refused"]);
}
