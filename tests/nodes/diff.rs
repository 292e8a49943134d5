//! `diff` across edits, versions and kinds of side.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::{TOKEN, config};

const HEAD: &str = "version: 1.34.3\ncluster: {server: 'https://api.example.org', serviceCIDR: 10.96.0.0/12}\nhosts: {w1: }\n";

/// Two one-host profiles, `old.yaml` and `new.yaml`.
fn edit(old: &str, new: &str) -> Sandbox {
    Sandbox::empty()
        .with("old.yaml", format!("{HEAD}{old}"))
        .with("new.yaml", format!("{HEAD}{new}"))
}

fn change(sandbox: &Sandbox, arguments: &str, key: &str) -> Value {
    let run = sandbox.run(&format!("diff {arguments} --output-format json"));
    let report = run.json();
    let mut changes = report["groups"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|group| group["changes"].as_array().unwrap());
    changes
        .find(|change| change["key"] == key)
        .unwrap_or_else(|| panic!("no change of {key} in {run}"))
        .clone()
}

#[test]
fn spelling_order_and_comments_are_no_change() {
    let old = "kubelet: {kubeReserved: {memory: 1Gi, cpu: 1}, syncFrequency: 2m}\nunit: {Unit: {After: [a.mount, b.mount]}}\nfiles: {/p.yaml: {content: 'a: 1\n\n  b: 2'}}";
    let new = "reserved: {kube: {cpu: 1000m, memory: 1024Mi}}\nkubelet: {syncFrequency: 120s, maxPods: 110}\nunit: {Unit: {After: b.mount a.mount}}\nfiles: {/p.yaml: {content: '{b: 2, a: 1} # x'}}";
    edit(old, new)
        .run("diff old.yaml new.yaml")
        .ok()
        .says("No change in meaning")
        .says("raise package.revision");
}

#[test]
fn a_flag_that_becomes_a_field_is_a_move() {
    let sandbox = edit("flags: {max-pods: 50}", "kubelet: {maxPods: 50}");
    assert_eq!(
        change(&sandbox, "old.yaml new.yaml", "maxPods")["kind"],
        "moved"
    );
    sandbox.run("diff old.yaml new.yaml").ok();
}

#[test]
fn says_what_a_change_costs() {
    let reserve = "reserved: {kube: {cpu: 1, memory: 924Mi}}\n";
    let static_memory = format!(
        "{reserve}kubelet: {{memoryManagerPolicy: Static, reservedMemory: [{{limits: {{memory: 1Gi}}}}]}}"
    );
    for (new, key, costs) in [
        (
            "kubelet: {maxPods: 5}",
            "maxPods",
            json!(["kubelet-restart"]),
        ),
        (
            "taints: ['a:NoSchedule']",
            "registerWithTaints",
            json!(["new-nodes-only"]),
        ),
        (
            "cgroupDriver: cgroupfs",
            "cgroupDriver",
            json!(["drain", "runtime-restart", "kubelet-restart"]),
        ),
        (
            &format!("{reserve}kubelet: {{cpuManagerPolicy: static}}"),
            "cpuManagerPolicy",
            json!(["drain", "delete-cpu-manager-state", "kubelet-restart"]),
        ),
        (
            &static_memory,
            "memoryManagerPolicy",
            json!(["drain", "delete-memory-manager-state", "kubelet-restart"]),
        ),
        (
            "reserved: {kube: {cpu: 1}, enforce: true}",
            "/etc/systemd/system/containerd.service.d/10-kube-slice.conf",
            json!(["runtime-restart"]),
        ),
        (
            "files: {/etc/containerd/config.toml: {content: version = 2}}",
            "/etc/containerd/config.toml",
            json!(["runtime-restart"]),
        ),
    ] {
        assert_eq!(
            change(&edit("", new), "old.yaml new.yaml", key)["costs"],
            costs,
            "{key}"
        );
    }
}

#[test]
fn shows_allocatable_units_modes_kubeconfigs_and_package_metadata() {
    let old = "machine: {memory: 4Gi}\njoin: token\nfiles: {/f: {content: x}}";
    let new = "machine: {memory: 4Gi}\njoin: token\nfiles: {/f: {content: x, mode: 755}}\nreserved: {kube: {memory: 1Gi}}\n\
               unit: {Service: {RestartSec: 5}}\npaths: {token: /etc/t}\npackage: {revision: 2, depends: [containerd]}";
    let run = edit(old, new)
        .run("diff old.yaml new.yaml")
        .exits(1)
        .omits("raise package.revision");
    run.says("allocatable memory: 3996Mi -> 2972Mi (-1Gi)")
        .says("[Service] RestartSec: 10s -> 5s")
        .says("/f mode: 0644 -> 0755")
        .says("users[0].user.tokenFile: /etc/kubernetes/bootstrap-token -> /etc/t")
        .says("package.revision: 1 -> 2")
        .says("-> containerd");
}

#[test]
fn an_upgrade_shows_what_stops_the_kubelet_first_and_then_the_defaults() {
    let sandbox = Sandbox::profile(
        "version: 1.26.5\ncgroupVersion: 1\nflags: {container-runtime: remote}\nkubelet: {featureGates: {SeccompDefault: true}}\nhosts: {w1: }",
    );
    let run = sandbox
        .run("diff profiles --to 1.27")
        .exits(3)
        .says("p.yaml:3")
        .says("kubeAPIQPS: 5 -> 50 (default)");
    assert!(run.stdout.starts_with("error[removed-flag]"), "{run}");
    run.says("true (beta, default on) -> true (ga, locked on)")
        .says("feature gates: 6 turn on by default")
        .says("moved from the flag --container-runtime-endpoint");
    sandbox
        .run("diff profiles --from 1.25 --to 1.35")
        .exits(3)
        .says("failCgroupV1: true (new default)")
        .says("set `failCgroupV1: false`");
    sandbox.run("diff profiles --to 1.26.5").ok();
}

#[test]
fn one_edit_to_many_hosts_is_one_entry() {
    let fleet = |more: &str, last: u32| {
        format!("version: 1.34.3\n{more}hosts: {{'w[001:{last}]': , old{last}: }}")
    };
    let sandbox = Sandbox::empty().with("old.yaml", fleet("", 200)).with(
        "new.yaml",
        fleet("nodeName: auto\nkubelet: {maxPods: 5}\n", 201),
    );
    let report = sandbox
        .run("diff old.yaml new.yaml --output-format json")
        .exits(1)
        .json();
    assert_eq!(
        (&report["added"], &report["removed"]),
        (&json!(["w201", "old201"]), &json!(["old200"]))
    );
    let [group] = &report["groups"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(
        (
            group["hosts"].as_array().unwrap().len(),
            &group["changes"][1]["old"]
        ),
        (200, &json!("<host>"))
    );
}

#[test]
fn every_kind_of_side_equals_its_profile_and_shows_an_edit() {
    let sandbox = Sandbox::examples();
    sandbox.shell("nodepack render && nodepack build && git init -q . && git add profiles && git -c user.name=t -c user.email=t@example.org commit -qm a").ok();
    let package = "out/packages/kubelet-node-gpu-01";
    let sides = [
        "git:HEAD".to_owned(),
        "git:HEAD:profiles".into(),
        "out/rendered".into(),
        "out/rendered/gpu-01".into(),
        "out/packages".into(),
        format!("{package}_1.36.3-1_amd64.deb"),
        format!("{package}_1.36.3-1_amd64.tar.gz"),
        format!("{package}-1.36.3-1.x86_64.rpm"),
        "out/rendered/gpu-01/etc/kubernetes/kubelet-config.yaml --host gpu-01".into(),
    ];
    for side in &sides {
        sandbox
            .run(&format!("diff {side} profiles"))
            .ok()
            .omits("warning");
    }
    sandbox.write(
        "profiles/kubeadm/gpu.yaml",
        sandbox
            .read("profiles/kubeadm/gpu.yaml")
            .replace("maxPods: 30", "maxPods: 31"),
    );
    for side in &sides {
        sandbox
            .run(&format!("diff {side} profiles"))
            .exits(1)
            .says("maxPods: 30 -> 31");
        sandbox
            .run(&format!("diff profiles {side} --output-format unified"))
            .exits(1)
            .says("-maxPods: 31\n+maxPods: 30");
    }
    sandbox
        .shell("cd profiles/kubeadm && nodepack diff git:HEAD . --output-format markdown")
        .exits(1)
        .says("- `maxPods`: `30` -> `31`");
    assert_eq!(
        sandbox.shell("git status --porcelain profiles").stdout,
        " M profiles/kubeadm/gpu.yaml\n"
    );
}

#[test]
fn a_configz_dump_shows_drift_and_nothing_else() {
    let dump = |pods: u32| {
        json!({"kubeletconfig": {
            "maxPods": pods, "staticPodPath": "/etc/kubernetes/manifests", "syncFrequency": "1m0s", "cgroupDriver": "systemd",
            "tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt", "tlsPrivateKeyFile": "/var/lib/kubelet/pki/kubelet.key",
            "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}}, "rotateCertificates": true,
            "clusterDNS": ["10.96.0.10"], "clusterDomain": "cluster.local", "memorySwap": {}, "crashLoopBackOff": {},
            "logging": {"format": "text", "flushFrequency": "5s", "verbosity": 2}, "reservedSystemCPUs": "0", "systemReserved": {"cpu": "1"},
        }})
        .to_string()
    };
    let settings = "flags: {v: 2}\nlabels: {a: b}\nkubelet: {reservedSystemCPUs: 0, enforceNodeAllocatable: []}
containerd: {version: \"2.1\", root: /data, registries: {docker.io: {mirrors: [\"https://mirror.example.org\"]}}}";
    let sandbox = edit("", settings)
        .with("same.json", dump(110))
        .with("drift.json", dump(50));
    sandbox.run("diff new.yaml same.json").ok();
    sandbox
        .run("diff new.yaml drift.json")
        .exits(1)
        .says("maxPods: 110 -> 50")
        .says("1 of 1 host");
}

#[test]
fn secrets_show_only_as_changed() {
    let secrets = |name: &str, word: &str| {
        format!(
            "join: token\ncredentials: {{embed: true, token: {{file: {name}.token}}}}\nfiles: {{/etc/s: {{content: {word}, secret: true}}}}\n\
             kubelet: {{staticPodURL: 'https://example.org', staticPodURLHeader: {{Key: [{word}]}}}}\nunit: {{environment: {{HTTPS_PROXY: 'http://me:{word}@proxy'}}}}"
        )
    };
    let sandbox = edit(&secrets("old", "hunter2"), &secrets("new", "hunter3"))
        .with("old.token", TOKEN)
        .with("new.token", TOKEN.replace("def", "xyz"));
    sandbox
        .shell("for s in old new; do nodepack render $s.yaml -o $s-tree && nodepack build $s.yaml -o $s-packages; done")
        .ok();
    for ending in [".yaml", "-tree", "-packages"] {
        for format in ["text", "markdown", "json", "unified"] {
            let run = sandbox
                .run(&format!(
                    "diff old{ending} new{ending} --output-format {format}"
                ))
                .exits(1);
            run.omits("hunter")
                .omits("0123456789")
                .says("/etc/s")
                .says("bootstrap-kubelet.conf");
        }
    }
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let sandbox = edit("", "kubelet: {maxPods: 5}");
    sandbox
        .shell("CLICOLOR_FORCE=1 nodepack diff old.yaml new.yaml")
        .says("\u{1b}[");
    sandbox
        .shell("CLICOLOR_FORCE=1 NO_COLOR=1 nodepack diff old.yaml new.yaml")
        .omits("\u{1b}[");
}

#[test]
fn what_cannot_be_compared_is_status_two_and_a_faulty_new_side_three() {
    let sandbox = Sandbox::examples()
        .with("c.yaml", config(""))
        .with("broken.yaml", "hosts: [")
        .with("junk.deb", "!<arch>\njunk");
    for (arguments, cause) in [
        ("profiles", "nothing to compare"),
        ("profiles absent", "cannot read absent"),
        ("c.yaml profiles", "choose one with --host"),
        ("profiles profiles --host nobody", "matches no host"),
        ("git:HEAD profiles", "git"),
        ("junk.deb profiles", "cannot read junk.deb"),
        ("broken.yaml profiles", "old side cannot be read"),
    ] {
        sandbox
            .run(&format!("diff {arguments}"))
            .exits(2)
            .says(cause);
    }
    sandbox
        .run("diff profiles broken.yaml")
        .exits(3)
        .says("yaml-syntax")
        .omits("Removed");
}

#[test]
fn a_package_that_unpacks_without_end_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.set_path("etc/large").unwrap();
    header.set_size(1 << 32);
    header.set_cksum();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, header.as_bytes()).unwrap();
    Sandbox::empty()
        .with("a.tar.gz", encoder.finish().unwrap())
        .run("diff a.tar.gz a.tar.gz")
        .exits(2)
        .says("limit of 1024 MiB");
}

#[test]
fn a_folder_of_dumps_is_a_fleet() {
    let dump = |pods: u32| json!({"kubeletconfig": {"maxPods": pods}}).to_string();
    let sandbox = Sandbox::empty()
        .with("then/a.json", dump(10))
        .with("then/b.configz.json", dump(10))
        .with("now/a.json", dump(10))
        .with("now/b.json", dump(20));
    sandbox
        .run("diff then now --kubernetes-version 1.34")
        .exits(1)
        .says("maxPods: 10 -> 20")
        .says("1 of 2 hosts");
}

#[test]
fn an_upgrade_of_a_bare_config_needs_both_versions() {
    let sandbox = Sandbox::empty().with("c.yaml", config(""));
    sandbox
        .run("diff c.yaml --to 1.27")
        .exits(2)
        .says("both --from and --to");
    sandbox
        .run("diff c.yaml --from 1.26 --to 1.27")
        .exits(1)
        .says("kubeAPIQPS");
}

#[test]
fn the_same_minor_and_the_same_socket_are_no_change() {
    let sandbox = edit(
        "",
        "criEndpoint: unix:///var/run/containerd/containerd.sock",
    );
    sandbox.run("diff old.yaml --to 1.34").ok();
    sandbox.run("diff old.yaml --to 1.34.4").exits(1);
    sandbox.run("diff old.yaml new.yaml").ok();
}

#[test]
fn an_rpm_whose_index_points_past_its_header_is_refused() {
    let sandbox = edit("", "");
    sandbox.run("build old.yaml --format rpm").ok();
    let rpm = sandbox.bytes("out/packages/kubelet-node-w1-1.34.3-1.x86_64.rpm");
    let (offset_of_first_entry, its_count) = (120, 124);
    for place in [offset_of_first_entry, its_count] {
        let mut damaged = rpm.clone();
        damaged[place] = 0x7f;
        sandbox.write("damaged.rpm", damaged);
        sandbox
            .run("diff old.yaml damaged.rpm")
            .exits(2)
            .says("its header is damaged");
    }
}
