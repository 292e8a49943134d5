//! The pages whose commands are run, each with what its reader is taken to have.

use crate::sandbox::{Sandbox, repository};
use crate::transcript::Reader;

const GIT_IDENTITY: &str =
    "[user]\nname = Reader\nemail = reader@example.org\n[init]\ndefaultBranch = main\n";

/// Makes a joined node of each name under `nodes/`. Gives the shell text that leads `ssh` and `kubectl` to them.
fn create_cluster(sandbox: &Sandbox, hosts: &[&str]) -> String {
    let script = repository("tests/manual/cluster.sh");
    let line = format!("sh '{}' {}", script.display(), hosts.join(" "));
    sandbox.shell(&line).ok().stdout
}

/// Follows a page that needs nothing but the files that it shows.
#[track_caller]
fn follow_alone(page: &str) {
    let reader = Reader {
        sandbox: &Sandbox::empty(),
        preamble: "",
    };
    reader.follow(page);
}

#[test]
fn the_readme_shows_real_output() {
    follow_alone("README.md");
}

#[test]
fn the_tutorial_leads_to_a_confirmed_rollout() {
    let sandbox = Sandbox::empty().with("home/.gitconfig", GIT_IDENTITY);
    let hosts = ["worker-1", "worker-2", "worker-3"];
    let reader = Reader {
        sandbox: &sandbox,
        preamble: &create_cluster(&sandbox, &hosts),
    };
    reader.follow("docs/tutorial.md");
    // The page could be recorded with any outcome, so the machines are asked too.
    for (host, pods) in hosts.into_iter().zip([150, 150, 60]) {
        let state = sandbox.read(&format!("nodes/{host}/sim/state"));
        assert!(state.contains(&format!("sim_max_pods='{pods}'")), "{state}");
    }
}

#[test]
fn the_adoption_guide_shows_real_output() {
    let sandbox = Sandbox::empty();
    let preamble = create_cluster(&sandbox, &["db-1", "web-1", "web-2"]);
    for (host, pods) in [("db-1", 20), ("web-1", 80), ("web-2", 80)] {
        let flags = format!("KUBELET_EXTRA_ARGS=--max-pods={pods}\n");
        sandbox.write(&format!("nodes/{host}/etc/default/kubelet"), flags);
    }
    let config = "nodes/web-1/var/lib/kubelet/config.yaml";
    sandbox.write(config, sandbox.read(config) + "podPidLimit: 4096\n");
    let reader = Reader {
        sandbox: &sandbox,
        preamble: &preamble,
    };
    reader.follow("docs/guides/adopting.md");
}

#[test]
fn the_rollout_guide_shows_real_output() {
    let before = "version: 1.36.3\ncluster: {serviceCIDR: 10.96.0.0/12}\npackage: {revision: auto}\n\
                  kubelet: {maxPods: 60}\nhosts:\n  cp-1:\n  web-[1:3]:\n";
    let sandbox = Sandbox::empty().with("profiles/fleet.yaml", before);
    let preamble = create_cluster(&sandbox, &["cp-1", "web-1", "web-2", "web-3"]);
    sandbox.write("nodes/cp-1/sim/control-plane", "");
    let first_rollout = "nodepack build && nodepack rollout --yes --batch 100%";
    sandbox.shell(&format!("{preamble}{first_rollout}")).ok();
    let config = "nodes/web-2/etc/kubernetes/kubelet-config.yaml";
    let edited = sandbox.read(config).replace("maxPods: 60", "maxPods: 80");
    sandbox.write(config, edited);
    let reader = Reader {
        sandbox: &sandbox,
        preamble: &preamble,
    };
    reader.follow("docs/guides/rollout.md");
}

#[test]
fn the_upgrade_guide_shows_real_output() {
    let sandbox = Sandbox::empty().with("home/.gitconfig", GIT_IDENTITY);
    // The page takes its profile to be committed before its first command.
    let preamble = "test -d .git || { git init -q && git add profiles && git commit -qm first; }";
    let reader = Reader {
        sandbox: &sandbox,
        preamble,
    };
    reader.follow("docs/guides/upgrading.md");
}

#[test]
fn the_reference_pages_show_real_output() {
    let pages = [
        "containerd",
        "diff",
        "explain",
        "fragments",
        "host",
        "kubeadm",
        "templates",
    ];
    for page in pages {
        follow_alone(&format!("docs/reference/{page}.md"));
    }
}
