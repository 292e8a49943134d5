//! `diff` did for each host, or for each file, what needs doing once.

use crate::sandbox::Sandbox;

const COMMIT: &str =
    "git init -q . && git add . && git -c user.name=t -c user.email=t@example.org commit -qm a";

/// Gives the seconds of CPU that a command takes, which other work on the machine hardly changes.
fn cpu_time(sandbox: &Sandbox, line: &str, status: i32) -> f64 {
    let script = format!("nodepack {line} >/dev/null; status=$?; times; exit $status");
    let run = sandbox.shell(&script).exits(status);
    let of_children = run.stdout.lines().last().unwrap();
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
    };
    of_children.split(' ').map(seconds).sum()
}

fn sharing(old: &str, new: &str) -> Sandbox {
    let profile = "version: 1.34.3\njoin: none\npackage: {revision: auto}\n\
        files: {/etc/ssl/bundle.crt: {file: f}}\nhosts: {'h[1:30]': }\n";
    Sandbox::empty()
        .with("old/p.yaml", profile)
        .with("old/f", old)
        .with("new/p.yaml", profile)
        .with("new/f", new)
}

#[test]
fn a_long_file_that_hosts_share_is_compared_once() {
    let mut dice = fastrand::Rng::with_seed(1);
    let line = |_| String::from_iter((0..76).map(|_| dice.alphanumeric())) + "\n";
    let lines: Vec<String> = (0..600).map(line).collect();
    // Lines that change places are the dearest to compare.
    let moved = [&lines[500..], &lines[..500]].concat();
    let sandbox = sharing(&lines.concat(), &moved.concat());
    let without_comparing = cpu_time(&sandbox, "diff old old", 0);
    for format in ["text", "unified"] {
        let line = format!("diff old new --output-format {format}");
        let for_one = cpu_time(&sandbox, &format!("{line} --host h1"), 1);
        let for_all = cpu_time(&sandbox, &line, 1);
        assert!(
            for_all < 2.0 * without_comparing + 5.0 * for_one,
            "{format}: {for_all} s for 30 hosts, {for_one} s for one, {without_comparing} s unchanged"
        );
    }
}

#[test]
fn a_remembered_comparison_is_given_only_to_hosts_with_that_file() {
    let padding = "the same line\n".repeat(400);
    let sandbox = sharing(&padding, &format!("{padding}for h1 and the rest\n"));
    let own = "version: 1.34.3\njoin: none\npackage: {revision: auto}\n\
        files: {/etc/ssl/bundle.crt: {file: g}}\nhosts: {other: }\n";
    for (side, end) in [("old", ""), ("new", "for the other host!\n")] {
        sandbox.write(&format!("{side}/q.yaml"), own);
        sandbox.write(&format!("{side}/g"), format!("{padding}{end}"));
    }
    let answer = sandbox.run("diff old new --output-format json").json();
    let groups = answer["groups"].as_array().unwrap();
    let summary = |index: usize| {
        let group = &groups[index];
        let line = group["changes"][0]["details"][0].as_str().unwrap();
        (group["hosts"].as_array().unwrap().len(), line)
    };
    assert_eq!(groups.len(), 2);
    assert_eq!(summary(0), (30, "+for h1 and the rest"));
    assert_eq!(summary(1), (1, "+for the other host!"));
    let patch = sandbox.run("diff old new --output-format unified").stdout;
    assert_eq!(patch.matches("+for h1 and the rest").count(), 30);
    assert_eq!(patch.matches("+for the other host!").count(), 1);
    assert!(patch.contains("--- a/h30/etc/ssl/bundle.crt\n+++ b/h30/etc/ssl/bundle.crt\n@@"));
}

/// git searches a folder for each path that it is asked for, but finds an id at once.
#[test]
fn git_is_asked_for_each_file_once_and_by_its_id() {
    const HOSTS: usize = 40;
    let sandbox = Sandbox::empty().with("profiles/base.yaml", "version: 1.34.3\njoin: none\n");
    for host in 0..HOSTS {
        let profile = format!(
            "{{extends: base.yaml, files: {{/etc/key: {{file: h{host}.key}}}}, hosts: {{h{host}: }}}}"
        );
        sandbox.write(&format!("profiles/h{host}.yaml"), profile);
    }
    sandbox.shell(COMMIT).ok();
    for host in 0..HOSTS {
        sandbox.write(&format!("profiles/h{host}.key"), "not in git\n");
    }
    let recorder = "#!/bin/sh\nPATH=${PATH#*:}\necho \"$1\" >>calls\n\
        [ \"$1\" = cat-file ] || exec git \"$@\"\ntee -a asked | git \"$@\"\n";
    sandbox.write("bin/git", recorder);
    sandbox
        .shell("chmod +x bin/git && PATH=$PWD/bin:$PATH nodepack diff git:HEAD profiles")
        .ok()
        .says("No change in meaning on 40 hosts");
    assert!(sandbox.read("calls").lines().count() < 10);
    let asked = sandbox.read("asked");
    assert_eq!(asked.lines().count(), HOSTS + 1);
    assert!(asked.chars().all(|c| c.is_ascii_hexdigit() || c == '\n'));
}

#[test]
fn links_within_a_revision_are_followed() {
    let sandbox = Sandbox::empty()
        .with(
            "shared/v1/base.yaml",
            "version: 1.34.3\njoin: none\nkubelet: {maxPods: 30}\n",
        )
        .with("profiles/a.yaml", "{extends: base.yml, hosts: {a: }}")
        .with(
            "profiles/b.yaml",
            "{extends: ../shared/now/base.yaml, hosts: {b: }}",
        );
    let links = "ln -s v1 shared/now && ln -s ../shared/now/base.yaml profiles/base.yml";
    sandbox.shell(&format!("{links} && {COMMIT}")).ok();
    sandbox
        .shell("sed 's/30/31/' shared/v1/base.yaml >next && mv next shared/v1/base.yaml")
        .ok();
    sandbox
        .run("diff git:HEAD profiles")
        .exits(1)
        .says("maxPods: 30 -> 31")
        .says("2 of 2 hosts changed");

    sandbox.shell("rm shared/now && ln -s now shared/now").ok();
    sandbox.shell(COMMIT).ok();
    sandbox
        .run("diff git:HEAD git:HEAD~")
        .exits(2)
        .says("it is not in that revision");
}
