//! Real containerds read what is rendered for them, and systemd loads their units with our drop-ins.
//! Only `config dump` runs, never the daemon.

use std::env;

use toml::{Table, Value};

use crate::support::{AS_NOBODY, Shell, Work, judge_all};

const MINORS: [&str; 3] = ["1.6", "1.7", "2.1"];
const CRI: &str = "io.containerd.grpc.v1.cri";

const PROFILE: &str = r#"
version: 1.33.4
cluster: {serviceCIDR: 10.96.0.0/12}
hosts:
  bare:
  gpu:
    cgroupDriver: cgroupfs
    criEndpoint: unix:///run/k8s/containerd.sock
    proxy: {https: "http://proxy.example.org:3128", auth: {username: me, password: '"$% \'}}
    containerd:
      sandboxImage: registry.example.org/pause:3.10
      snapshotter: native
      root: /data/container d
      cni: {binDir: /usr/libexec/cni, confDir: /etc/kubernetes/nets}
      defaultRuntime: nvidia
      runtimes:
        nvidia: {binary: /usr/bin/nvidia-container-runtime, options: {NoPivotRoot: true}}
        gvisor: {type: io.containerd.runsc.v1, options: {ConfigPath: /etc/runsc.toml}}
      registries:
        docker.io: {mirrors: "https://mirror.example.org", auth: {username: 007, password: 'a"b\c''é'}}
      unit: {Service: {LimitNOFILE: 65536}, environment: {GOGC: 50}}
      config:
        oom_score: -999
        timeouts: {io.containerd.timeout.shim.load: 7s}
        plugins:
          io.containerd.gc.v1.scheduler: {pause_threshold: 0.05, mutation_threshold: "50"}
"#;

/// The folder in which `scripts/get-containerds` has unpacked a minor's package.
fn unpacked(minor: &str) -> String {
    let root = env::var("CONTAINERDS").unwrap_or_else(|_| "/var/tmp/containerds".into());
    format!("{root}/{minor}")
}

fn rendered(minor: &str) -> Work {
    let work = Work::with_profile(PROFILE);
    work.run(&format!(
        "nodepack render --set containerd.version={minor} -o tree && chmod -R a+rX tree"
    ));
    work
}

/// Lists the values of `ours` that `theirs` lacks.
fn lost(path: &str, ours: &Value, theirs: Option<&Value>) -> Vec<String> {
    match ours {
        Value::Table(table) => table
            .iter()
            .flat_map(|(key, value)| {
                let theirs = theirs.and_then(|theirs| theirs.get(key));
                lost(&format!("{path}.{key}"), value, theirs)
            })
            .collect(),
        _ if Some(ours) == theirs => Vec::new(),
        _ => vec![format!("{path} is {theirs:?}, not {ours}")],
    }
}

fn dump(work: &Work, minor: &str, config: &str) -> Value {
    let program = format!("{}/usr/bin/containerd", unpacked(minor));
    // 2.x warns of each key that it does not know.
    work.is_silent(&format!(
        "{AS_NOBODY} {program} --config {config} config dump >dump.toml"
    ));
    Value::Table(work.run("cat dump.toml").parse::<Table>().unwrap())
}

#[test]
fn containerd_ends_up_with_every_rendered_value() {
    judge_all(&MINORS, |minor| {
        let work = rendered(minor);
        let mut complaints = Vec::new();
        for host in ["bare", "gpu"] {
            let config = format!("tree/{host}/etc/containerd/node-config.toml");
            let mut ours: Table = work.run(&format!("cat {config}")).parse().unwrap();
            // `dump` lists the files that were read there.
            ours.remove("imports");
            let theirs = dump(&work, minor, &config);
            complaints.extend(lost(host, &Value::Table(ours), Some(&theirs)));
        }
        if complaints.is_empty() {
            Ok(())
        } else {
            Err(format!("{minor}: {complaints:#?}"))
        }
    });
}

#[test]
fn the_keys_arrive_where_each_version_reads_them() {
    for minor in MINORS {
        let dumped = dump(
            &rendered(minor),
            minor,
            "tree/gpu/etc/containerd/node-config.toml",
        );
        let plugins = &dumped["plugins"];
        let (runtime, images, sandbox) = match plugins.get("io.containerd.cri.v1.images") {
            Some(images) => (
                &plugins["io.containerd.cri.v1.runtime"],
                images,
                &images["pinned_images"]["sandbox"],
            ),
            None => (&plugins[CRI], &plugins[CRI], &plugins[CRI]["sandbox_image"]),
        };
        let runtimes = &runtime["containerd"]["runtimes"];
        let login = &images["registry"]["configs"]["registry-1.docker.io"]["auth"];
        for (found, expected) in [
            (&dumped["grpc"]["address"], "/run/k8s/containerd.sock"),
            (sandbox, "registry.example.org/pause:3.10"),
            (&runtime["containerd"]["default_runtime_name"], "nvidia"),
            (&runtimes["runc"]["runtime_type"], "io.containerd.runc.v2"),
            (
                &images["registry"]["config_path"],
                "/etc/containerd/certs.d",
            ),
            (&login["username"], "007"),
            (&login["password"], "a\"b\\c'é"),
        ] {
            assert_eq!(found.as_str(), Some(expected), "{minor}");
        }
        let driver = &runtimes["nvidia"]["options"]["SystemdCgroup"];
        assert_eq!(driver.as_bool(), Some(false), "{minor}");
    }
}

#[test]
fn systemd_loads_each_packages_unit_with_our_drop_ins() {
    for minor in MINORS {
        let package = unpacked(minor);
        // systemd must find the program by its bare name, which it looks for in /usr/local/bin too.
        rendered(minor).is_silent(&format!(
            "mount -t tmpfs none /usr/local/bin
             cp {package}/usr/bin/containerd /usr/local/bin/
             cd tree/gpu/etc/systemd/system
             find {package} -name containerd.service -exec cp {{}} . ';'
             sed -i /modprobe/d containerd.service
             systemd-analyze verify --man=no ./containerd.service"
        ));
    }
}
