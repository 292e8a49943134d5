//! Profiles, simulated machines, and the stand-ins through which nodepack reaches them.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::machine::Machine;
use crate::sandbox::{Run, Sandbox, repository};
use crate::suite;

/// The tools that `machine.sh` has its own of, as far as a test needs them to be the machine's.
const TOOLS: [&str; 13] = [
    "busctl",
    "curl",
    "date",
    "ip",
    "journalctl",
    "ln",
    "modprobe",
    "sleep",
    "stat",
    "sync",
    "systemctl",
    "tar",
    "uname",
];

pub struct Site {
    pub sandbox: Sandbox,
    /// The hosts `node1` and so on.
    pub machines: Vec<Machine>,
}

impl Site {
    /// Makes machines that have no package yet.
    pub fn bare(count: usize) -> Self {
        let sandbox = Sandbox::empty();
        for folder in ["nodes", "bin"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        for tool in TOOLS {
            symlink(suite("live/tool"), sandbox.path(&format!("bin/{tool}"))).unwrap();
        }
        symlink(suite("live/kubectl"), sandbox.path("kubectl")).unwrap();
        let ssh = repository("tests/stand-ins/ssh");
        let client = format!(
            "REAL_PATH=$PATH PATH=$PWD/bin:$PATH exec '{}' \"$@\"",
            ssh.display()
        );
        sandbox.write("ssh", client);
        let machine = |number| {
            let machine = Machine::new();
            machine.run(&format!("sim_put /sim/hostname node{number}"));
            fs::copy(suite("ca.pem"), machine.path("/etc/kubernetes/pki/ca.crt")).unwrap();
            symlink(machine.root(), sandbox.path(&format!("nodes/node{number}"))).unwrap();
            machine
        };
        let machines = (1..=count).map(machine).collect();
        Self { sandbox, machines }
    }

    /// Makes machines that run revision 1 of these settings.
    pub fn running(count: usize, settings: &str) -> Self {
        let site = Self::bare(count);
        site.build(1, settings);
        site.run("rollout --yes --batch 100%").ok();
        site.sandbox.write("kubectl-calls", "");
        site
    }

    /// Writes the profile, whose `settings` go on top of `base.yaml`.
    pub fn edit(&self, revision: u32, settings: &str) {
        let base = suite("base.yaml");
        let layer = format!("extends: {}\n{settings}\n", base.display());
        self.sandbox.write("settings.yaml", layer);
        let profile = format!(
            "extends: ../settings.yaml\npackage: {{revision: {revision}, formats: [tar]}}\nhosts:\n  node[1:{}]:\n",
            self.machines.len()
        );
        self.sandbox.write("profiles/fleet.yaml", profile);
    }

    pub fn build(&self, revision: u32, settings: &str) {
        self.edit(revision, settings);
        self.sandbox.run("build").ok();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(line);
        if line.starts_with("rollout") {
            command.args(["--kubectl", "./kubectl"]);
        }
        command
            .env("NODEPACK_SSH", "sh ssh")
            .env("SIM_MACHINE", suite("machine.sh"))
            .env("TMPDIR", self.sandbox.path(""));
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Gives the `maxPods` that each kubelet runs with, which is how the tests tell revisions apart.
    pub fn max_pods(&self) -> Vec<String> {
        self.machines
            .iter()
            .map(|machine| machine.truth().max_pods)
            .collect()
    }

    pub fn cordons(&self) -> Vec<bool> {
        self.machines
            .iter()
            .map(|machine| machine.read("/sim/cordoned").is_some())
            .collect()
    }

    /// Lists the nodes that kubectl has been told to drain.
    pub fn drained(&self) -> Vec<String> {
        let calls = self.sandbox.read("kubectl-calls");
        let drains = calls
            .lines()
            .filter_map(|call| call.strip_prefix("drain ")?.split_once(' '));
        drains.map(|(node, _)| node.to_owned()).collect()
    }
}
