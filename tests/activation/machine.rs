//! Drives the simulated machine of `machine.sh`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::package::{File, Package};
use crate::suite;

pub const CONFIG: &str = "/etc/kubernetes/kubelet-config.yaml";
pub const RUNTIME_CONFIG: &str = "/etc/containerd/config.toml";
/// Where a profile's `containerd` goes.
pub const OWN_RUNTIME_CONFIG: &str = "/etc/containerd/node-config.toml";
pub const SWAPPINESS: &str = "/proc/sys/vm/swappiness";

/// A signal for a command, at one of its steps.
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    pub name: &'static str,
    pub at_step: u32,
}

pub struct Machine {
    root: TempDir,
    /// Every command so far, with what it printed.
    pub log: RefCell<String>,
}

impl Machine {
    /// Makes a machine with a runtime and no package.
    pub fn new() -> Self {
        let machine = Self::empty();
        machine.run("sim_create");
        machine
    }

    fn empty() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            log: RefCell::default(),
        }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Makes a machine with a copy of what another has in `root`.
    pub fn copy_of(root: &Path) -> Self {
        let machine = Self::empty();
        machine.add_files_of(root);
        machine
    }

    pub fn add_files_of(&self, root: &Path) {
        for entry in WalkDir::new(root) {
            let entry = entry.unwrap();
            let to = self.root().join(entry.path().strip_prefix(root).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(to).unwrap();
            } else if let Ok(target) = fs::read_link(entry.path()) {
                let inside = target.strip_prefix(root).map(|path| self.root().join(path));
                std::os::unix::fs::symlink(inside.unwrap_or(target), to).unwrap();
            } else {
                fs::copy(entry.path(), &to).unwrap();
                set_modified(&to, entry.metadata().unwrap().modified().unwrap());
            }
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path.trim_start_matches('/'))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.path(path)).ok()
    }

    /// Replaces a file, as a package manager does.
    pub fn write(&self, path: &str, file: &File) {
        self.remove(path);
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &file.content).unwrap();
        set_modified(&path, file.modified);
        fs::set_permissions(path, fs::Permissions::from_mode(file.mode)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        if self.path(path).symlink_metadata().is_ok() {
            fs::remove_file(self.path(path)).unwrap();
        }
    }

    pub fn unpack(&self, package: &Package) {
        for (path, file) in &package.files {
            self.write(path, file);
        }
        self.run("sim_unpacked");
    }

    /// Runs shell text after `machine.sh`. `SIM_SHELL` names the shell.
    fn shell(&self, script: &str, signal: Option<Signal>) -> Output {
        let mut command = Command::new(std::env::var_os("SIM_SHELL").unwrap_or("sh".into()));
        command
            .args(["-c", &format!(". \"$SIM_MACHINE\"; {script}")])
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SIM_SHELL"))
            .env("SIM_MACHINE", suite("machine.sh"))
            .env("KUBELET_NODE_ROOT", self.root());
        if let Some(Signal { name, at_step }) = signal {
            command
                .env("SIM_SIGNAL", name)
                .env("SIM_SIGNAL_AT", at_step.to_string());
        }
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        *self.log.borrow_mut() += &format!("$ {script}\n{said}");
        // Both are how a shell reports a fault of the script itself.
        for fault in ["parameter not set", ": not found"] {
            assert!(!said.contains(fault), "{}", self.log.borrow());
        }
        output
    }

    /// Runs functions of `machine.sh`, which must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) {
        let succeeded = self.shell(script, None).status.success();
        assert!(succeeded, "{}", self.log.borrow());
    }

    /// Runs functions of `machine.sh`, and lets the signal hit any `kubelet-node` that they start.
    pub fn run_until(&self, script: &str, signal: Option<Signal>) -> bool {
        let script = format!("sim_step() {{ :; }}; {script}");
        self.shell(&script, signal).status.success()
    }

    /// Gives the exit status of `kubelet-node`, unless a signal has ended it.
    pub fn kubelet_node(&self, arguments: &str, signal: Option<Signal>) -> Option<i32> {
        self.kubelet_node_output(arguments, signal).status.code()
    }

    fn kubelet_node_output(&self, arguments: &str, signal: Option<Signal>) -> Output {
        let script = format!("set -- {arguments}; . \"$sim_root/usr/sbin/kubelet-node\"");
        self.shell(&script, signal)
    }

    pub fn status(&self) -> Value {
        let output = self.kubelet_node_output("status --json", None);
        let text = String::from_utf8_lossy(&output.stdout);
        let Ok(status) = serde_json::from_str::<Value>(&text) else {
            panic!("{}status printed: {text}", self.log.borrow());
        };
        assert_eq!(status["exitStatus"], output.status.code().unwrap());
        status
    }

    /// Looks at the kubelet and the runtime, past `kubelet-node`.
    pub fn truth(&self) -> Truth {
        let text = self.read("/sim/state").unwrap();
        let assignments = text.lines().filter_map(|line| line.split_once('='));
        let values: BTreeMap<_, _> = assignments.collect();
        let value = |name: &str| values[format!("sim_{name}").as_str()].trim_matches('\'');
        let seconds = |name| value(name).parse::<u64>().unwrap();
        let age = seconds("now").saturating_sub(seconds("started"));
        Truth {
            boots: value("boots").parse().unwrap(),
            is_running: value("fate") == "healthy" || (value("fate") == "exits-late" && age < 5),
            stays_up: value("fate") == "healthy",
            is_cut_off: !value("cut_off").is_empty(),
            is_registered: !value("registered").is_empty(),
            max_pods: value("max_pods").to_owned(),
            runtime_is_up: value("runtime_pid") != "0" && !value("has_cri").is_empty(),
            runtime_config: self.read("/sim/runtime-config").unwrap(),
        }
    }
}

fn set_modified(path: &Path, time: SystemTime) {
    fs::File::open(path).unwrap().set_modified(time).unwrap();
}

#[derive(Debug)]
pub struct Truth {
    pub boots: u32,
    pub is_running: bool,
    pub stays_up: bool,
    pub is_cut_off: bool,
    pub is_registered: bool,
    /// What the kubelet started with.
    pub max_pods: String,
    /// With its CRI.
    pub runtime_is_up: bool,
    /// What the runtime started with.
    pub runtime_config: String,
}
