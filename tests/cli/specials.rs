//! Folders and symbolic links under `files`.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::host::{BASE, host};
use crate::sandbox::Sandbox;

const FILES: &str = "files:
  /data/scratch: {folder: true, mode: 750}
  /data/scratch/note: {content: x}
  /etc/localtime: {link: /usr/share/zoneinfo/UTC, staged: true, restart: cron}
  /opt/tool: {link: ../usr/bin/true}";

fn rewrite(sandbox: &Sandbox, files: &str) {
    sandbox.write(
        "profiles/p.yaml",
        format!("{BASE}{files}\nhosts: {{a: }}\n"),
    );
}

fn target(sandbox: &Sandbox, path: &str) -> Option<PathBuf> {
    fs::read_link(sandbox.path(&format!("out/rendered/a{path}"))).ok()
}

#[test]
fn render_makes_them_and_every_output_equals_the_profile() {
    let sandbox = host(FILES);
    sandbox.shell("nodepack render && nodepack build").ok();
    assert_eq!(sandbox.mode("out/rendered/a/data/scratch"), 0o750);
    assert_eq!(
        target(&sandbox, "/opt/tool"),
        Some("../usr/bin/true".into())
    );
    sandbox.run("render --check").ok();
    sandbox.run("render").ok().says("0 files written");
    let mut sides = vec!["out/rendered".to_owned()];
    let packages = sandbox.list("out/packages").into_iter();
    let packages = packages.filter(|name| name.starts_with("kubelet-node-"));
    sides.extend(packages.map(|name| format!("out/packages/{name}")));
    assert_eq!(sides.len(), 4);
    for side in &sides {
        sandbox.run(&format!("diff {side} profiles")).ok();
    }

    rewrite(&sandbox, &FILES.replace("UTC", "CET").replace("750", "700"));
    sandbox
        .run("render --check")
        .exits(1)
        .says("localtime: differs");
    for side in &sides {
        sandbox
            .run(&format!("diff {side} profiles"))
            .exits(1)
            .says("a link to /usr/share/zoneinfo/UTC -> a link to /usr/share/zoneinfo/CET")
            .says("a folder, mode 0750 -> a folder, mode 0700")
            .says("restart cron.service");
    }
}

#[test]
fn a_path_can_change_from_any_form_to_any_other() {
    let forms = [
        "",
        "files: {/opt/x: {content: a}}",
        "files: {/opt/x: {folder: true}}",
        "files: {/opt/x: {folder: true}, /opt/x/y: {content: a}}",
        "files: {/opt/x/y: {content: a}}",
        "files: {/opt/x/y: {link: z}}",
        "files: {/opt/x: {link: ../../../../outside}}",
        "files: {/opt/x: {link: nowhere}}",
    ];
    let listing = |sandbox: &Sandbox| {
        let find = "cd out/rendered/a && find . -path './opt*' -printf '%p %y %l\\n' | sort";
        sandbox.shell(find).ok().stdout
    };
    for to in forms {
        let fresh = host(to);
        fresh.run("render").ok();
        for from in forms {
            let sandbox = host(from).with("outside/y", "a");
            sandbox.run("render").ok();
            rewrite(&sandbox, to);
            sandbox.run("render").ok();
            assert_eq!(listing(&sandbox), listing(&fresh), "{from} -> {to}");
            assert_eq!(sandbox.list("outside"), ["y"], "{from} -> {to}");
        }
    }
}

#[test]
fn a_link_does_not_replace_what_nodepack_did_not_write() {
    for theirs in ["opt/tool", "opt/tool/below"] {
        let path = format!("out/rendered/a/{theirs}");
        let sandbox = host(FILES).with(&path, "mine");
        sandbox.run("render").exits(2).says("did not write it");
        assert_eq!(sandbox.read(&path), "mine");
    }
}

#[test]
fn what_a_link_leads_to_is_judged() {
    host("files: {/etc/sysctl.d/a.conf: {link: /opt/a}, /opt/a: {content: net.ipv4.ip_forward=0}}")
        .run("check")
        .says("network-switched-off");
}

#[test]
fn the_first_boot_formats_make_them() {
    let sandbox = host(FILES);
    sandbox.run("build --format cloud-init,ignition").ok();
    let stem = "out/packages/kubelet-node-a_1.34.3-1_amd64";
    let ignition: serde_json::Value =
        serde_json::from_str(&sandbox.read(&format!("{stem}.ign"))).unwrap();
    let storage = &ignition["storage"];
    assert_eq!(
        storage["directories"],
        json!([{"path": "/data/scratch", "mode": 0o750}])
    );
    assert_eq!(
        storage["links"][1],
        json!({"path": "/opt/tool", "target": "../usr/bin/true", "overwrite": true})
    );
    let user_data = sandbox.read(&format!("{stem}.cloud-init.yaml"));
    let words: Vec<&str> = user_data
        .split_whitespace()
        .filter(|word| *word != "-")
        .collect();
    let commands = words.join(" ").replace('"', "");
    assert!(
        commands.contains("install -d -m 0750 /data/scratch"),
        "{commands}"
    );
    assert!(
        commands.contains("ln -sfT -- ../usr/bin/true /opt/tool"),
        "{commands}"
    );
}

#[test]
fn a_local_folder_is_copied_without_its_hidden_files() {
    let sandbox = host("files: {/opt/scripts: {file: ../scripts, mode: 755}}")
        .with("scripts/a", "1")
        .with("scripts/sub/b", "2")
        .with("scripts/.a.swp", "3");
    sandbox.run("render").ok();
    assert_eq!(sandbox.list("out/rendered/a/opt/scripts"), ["a", "sub/b"]);
    assert_eq!(sandbox.mode("out/rendered/a/opt/scripts/sub/b"), 0o755);
}
