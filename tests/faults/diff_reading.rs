//! `diff` was hard to read: a host was spread over groups, and an upgrade listed other programs' gates.

use serde_json::json;

use crate::sandbox::Sandbox;

const BASE: &str = "version: 1.34.3\njoin: none\npackage: {revision: auto}\n";

/// Gives both sides a `base.yaml`, and a profile of each name that extends it.
fn sides(profiles: &[(&str, [&str; 2])]) -> Sandbox {
    let sandbox = Sandbox::empty();
    for (index, side) in ["old", "new"].into_iter().enumerate() {
        sandbox.write(&format!("{side}/base.yaml"), BASE);
        for (name, texts) in profiles {
            let text = format!("extends: base.yaml\n{}\n", texts[index]);
            sandbox.write(&format!("{side}/{name}.yaml"), text);
        }
    }
    sandbox
}

fn comment(sandbox: &Sandbox) -> String {
    let line = "diff old new --output-format markdown";
    sandbox.run(line).exits(1).stdout
}

fn headings(comment: &str) -> Vec<&str> {
    let lines = comment.lines();
    lines
        .filter_map(|line| line.strip_prefix("#### "))
        .collect()
}

#[test]
fn a_comment_leads_with_the_heaviest_step_and_tells_of_each_host_once() {
    let web = "hosts: {'web-[1:3]': , 'api-[1:2]': }";
    let gpu = "hosts: {'gpu-[1:2]': }";
    let sandbox = sides(&[
        ("web", [web, &web.replace("2]': ", "2]': {labels: {a: b}}")]),
        (
            "gpu",
            [gpu, &format!("{gpu}\nkubelet: {{podLogsDir: /logs}}")],
        ),
    ]);
    sandbox.write("new/base.yaml", format!("{BASE}kubelet: {{maxPods: 60}}"));
    let comment = comment(&sandbox);
    assert_eq!(
        comment.lines().nth(2).unwrap(),
        "**7 of 7 hosts changed, 0 added, 0 removed.** Heaviest step: drain the node, on 2 hosts."
    );
    assert_eq!(
        headings(&comment),
        [
            "`new/gpu.yaml` (2 hosts)",
            "`web-[1:3]` (3 hosts)",
            "`api-[1:2]` (2 hosts)"
        ]
    );
    assert!(comment.contains("| `web-[1:3]` | 3 | restart the kubelet |"));
    assert_eq!(comment.matches("- `maxPods`: `110` -> `60`").count(), 3);
    let text = sandbox.run("diff old new").stdout;
    for host in ["web-1", "web-3", "api-2", "gpu-1"] {
        assert_eq!(comment.matches(host).count(), 1, "{comment}");
        assert_eq!(text.matches(host).count(), 1, "{text}");
    }
    sandbox
        .run("diff old new --host web-[1:2]")
        .says("part of web-[1:3] (2 hosts: web-1, web-2)");
}

#[test]
fn a_value_of_each_hosts_own_does_not_split_a_pool() {
    let pool = |net: u8, rest: &str| {
        format!(
            "hosts: {{'web-[1:30]': {{nodeIP: !template '10.0.{net}.{{{{ index }}}}'}}}}\n{rest}"
        )
    };
    let sandbox = sides(&[("web", [&pool(0, ""), &pool(1, "kubelet: {maxPods: 60}")])]);
    let comment = comment(&sandbox);
    assert_eq!(headings(&comment), ["`new/web.yaml` (30 hosts)"]);
    assert!(comment.contains("- `--node-ip`, by host:\n  - `web-1`: `10.0.0.1` -> `10.0.1.1`\n"));
    assert!(comment.contains("  - … and 15 more\n"));
    let text = sandbox
        .run("diff old new")
        .says("web-30: 10.0.0.30 -> 10.0.1.30");
    assert_eq!(text.stdout.matches("maxPods").count(), 1);
}

#[test]
fn a_comment_keeps_within_githubs_limit_and_one_group_does_not_crowd_out_the_next() {
    let files = |value: &str| {
        let file = |index| format!("/etc/f{index}: {{content: \"{}\"}}", value.repeat(3000));
        let files = Vec::from_iter((0..100).map(file)).join(", ");
        format!("files: {{{files}}}\nhosts: {{'big-[1:2]': }}")
    };
    let sandbox = sides(&[
        (
            "big",
            [
                &files("a"),
                &(files("é") + "\nkubelet: {podLogsDir: /logs}"),
            ],
        ),
        (
            "db",
            ["hosts: {db: }", "hosts: {db: {kubelet: {maxPods: 9}}}"],
        ),
    ]);
    let one_long = comment(&sandbox);
    assert!(one_long.contains("more changes\n\nTo apply: drain the node"));
    assert!(one_long.contains("- `maxPods`: `110` -> `9`"));

    let host = |index| format!("h{index}: {{labels: {{k{index}{}: v}}}}", "x".repeat(55));
    let hosts = format!(
        "hosts: {{{}}}",
        Vec::from_iter((1..=400).map(host)).join(", ")
    );
    let many = comment(&sides(&[("p", ["hosts: {'h[1:400]': }", &hosts])]));
    assert!(many.contains("**400 of 400 hosts changed") && many.contains("more groups."));

    for comment in [one_long, many] {
        assert!(comment.len() <= 65_536);
        assert!(comment.ends_with("run `nodepack diff` for all of it.\n"));
        assert_eq!(comment.matches("```").count() % 2, 0);
    }
}

#[test]
fn an_upgrade_counts_the_kubelets_gates_and_lists_them_on_request() {
    let sandbox = Sandbox::profile("version: 1.33.4\njoin: none\nhosts: {a: }\n");
    let upgrade = |options: &str| sandbox.run(&format!("diff --to 1.34.3{options}")).exits(1);
    let answer = upgrade(" --output-format json").json();
    let gates = &answer["groups"][0]["changes"][1];
    let has = |list: &str, gate: &str| gates[list].as_array().unwrap().contains(&json!(gate));
    assert!(
        has("details", "ListFromCacheSnapshot") && !has("readByKubelet", "ListFromCacheSnapshot")
    );
    assert!(has("readByKubelet", "KubeletPSI"));
    let count = gates["readByKubelet"].as_array().unwrap().len();

    upgrade("")
        .says(&format!(
            "gates: {count} turn on by default; --gates lists them"
        ))
        .omits("KubeletPSI");
    for options in [" --gates", " --gates --output-format markdown"] {
        let listed = upgrade(options)
            .says("KubeletPSI")
            .omits("ListFromCacheSnapshot");
        assert_eq!(listed.stdout.matches(": turns on").count(), count);
    }
    // A gate that the profile holds still has an entry of its own.
    upgrade(" --gates --set kubelet.featureGates.KubeletPSI=false")
        .says("featureGates.KubeletPSI: false (alpha, default off) -> false (beta, default on)")
        .omits("KubeletPSI: turns on");
}

#[test]
fn a_downgrade_is_called_one() {
    let sandbox = Sandbox::profile(format!(
        "{BASE}containerd: {{version: 2.1.4}}\nhosts: {{'h[1:2]': }}"
    ))
    .with("config.toml", "version = 3\n");
    for (options, downgrade) in [
        ("--to 1.33", "kubelet 1.34.3 to 1.33"),
        ("--to 1.34.1", "kubelet 1.34.3 to 1.34.1"),
        ("--to 1.34.3-rc.1", "kubelet 1.34.3 to 1.34.3-rc.1"),
        (
            "--from 1.34.0-rc.10 --to 1.34.0-rc.2",
            "kubelet 1.34.0-rc.10 to 1.34.0-rc.2",
        ),
        ("--containerd-to 1.7", "containerd 2.1.4 to 1.7"),
        ("--containerd-to 2.1.1", "containerd 2.1.4 to 2.1.1"),
    ] {
        for format in ["text", "markdown", "unified"] {
            sandbox
                .run(&format!("diff {options} --output-format {format}"))
                .says(&format!("This is a downgrade: {downgrade}, on 2 hosts"));
        }
    }
    for options in [
        "--to 1.34",
        "--to 1.34.10",
        "--to 1.35",
        "--containerd-to 2.1",
        "--containerd-to 2.2",
    ] {
        sandbox
            .run(&format!("diff {options}"))
            .says("2 hosts")
            .omits("downgrade");
    }
    assert_eq!(
        sandbox
            .run("diff --to 1.33.4 --output-format json")
            .exits(1)
            .json()["downgrades"],
        json!([{"program": "kubelet", "from": "1.34.3", "to": "1.33.4", "hosts": ["h1", "h2"]}])
    );
    // The older release refuses the config, so there is no change to carry the news.
    sandbox
        .run("diff config.toml --containerd-version 2.1 --containerd-to 1.7")
        .says("This is a downgrade: containerd 2.1 to 1.7");
}

#[test]
fn trying_a_setting_asks_for_no_new_revision() {
    let sandbox =
        Sandbox::profile("version: 1.34.3\njoin: none\npackage: {revision: 2}\nhosts: {a: }");
    let trial = "diff --strict --set kubelet.maxPods=60";
    for format in ["text", "markdown"] {
        let run = sandbox.run(&format!("{trial} --output-format {format}"));
        run.exits(1).says("maxPods").omits("warning");
    }
    sandbox
        .run(&format!("{trial} --set package.revision=1"))
        .exits(3)
        .says("the package's revision goes down");
}
