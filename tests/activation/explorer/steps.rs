//! What can happen to a node.

use std::fs;
use std::os::unix::fs::MetadataExt;

use fastrand::Rng;

use super::revisions::{APP_FILE, RELEASED_MAX_PODS, STATIC_POD, STOCK_SWAPPINESS};
use super::{Edit, Node};
use crate::machine::{CONFIG, OWN_RUNTIME_CONFIG, RUNTIME_CONFIG, Signal};

#[derive(Debug)]
pub struct Step {
    event: Event,
    /// Hits the `kubelet-node` that the event runs, if that takes so many steps.
    signal: Option<Signal>,
    /// Whether the power goes with the signal.
    cuts_power: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Installer {
    /// Runs no script, and leaves the files of the package before.
    Tar,
    PackageManager,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    /// Of the revision at this index, and then perhaps one of the commands.
    Install(usize, Installer, Option<&'static str>),
    /// The power goes when a package manager has written so many of a revision's files.
    PartialUnpack(usize, usize),
    Command(&'static str),
    Confirm,
    Remove,
    Reboot,
    RestartKubelet,
    Wait(u32),
    /// A harmless line is added to a file, which is made if it is not there.
    Edit(&'static str),
    BreakConfig,
    /// An edit after which a containerd that a package configures has no CRI.
    BreakCri,
    RestartRuntime,
    ToggleApiServer,
}

const ACTIVATE: &str = "activate";
const TRY: &str = "activate --try 100";
const UNATTENDED: &str = "activate --unattended";

impl Step {
    pub fn choose(rng: &mut Rng, node: &Node) -> Self {
        let index = rng.usize(..node.revisions.len());
        let installer = [Installer::Tar, Installer::PackageManager][rng.usize(..2)];
        let then = [None, None, Some(ACTIVATE), Some(TRY), Some(UNATTENDED)][rng.usize(..5)];
        let roll = if node.installed.is_some() {
            rng.u32(..100)
        } else {
            0
        };
        let event = match roll {
            0..36 => Event::Install(index, installer, then),
            36..38 => Event::PartialUnpack(index, rng.usize(1..10)),
            38..46 => Event::Command(ACTIVATE),
            46..50 => Event::Command(TRY),
            50..58 => Event::Command("rollback"),
            58..63 => Event::Confirm,
            63..66 => Event::Remove,
            66..76 => Event::Reboot,
            76..79 => Event::RestartKubelet,
            79..80 => Event::RestartRuntime,
            80..86 => Event::Wait([10, 200][rng.usize(..2)]),
            86..93 => Event::Edit([CONFIG, APP_FILE, RUNTIME_CONFIG, STATIC_POD][rng.usize(..4)]),
            93..95 => Event::BreakCri,
            95..97 => Event::BreakConfig,
            _ => Event::ToggleApiServer,
        };
        let name = ["KILL", "KILL", "KILL", "TERM"][rng.usize(..4)];
        let longest = [12, 30, 60][rng.usize(..3)];
        let signal = (rng.u32(..100) < 35).then(|| Signal {
            name,
            at_step: rng.u32(1..=longest),
        });
        Self {
            event,
            signal,
            cuts_power: rng.bool(),
        }
    }
}

impl Node<'_> {
    pub fn take(&mut self, step: &Step) -> Result<(), String> {
        let signal = step.signal;
        let boots = self.machine.truth().boots;
        let has_finished = match step.event {
            Event::Install(index, installer, then) => {
                let early_signal = if then.is_none() { signal } else { None };
                let has_finished = self.install(index, installer, early_signal)?;
                match then {
                    Some(command) => self.command(command, signal)?,
                    None => has_finished,
                }
            }
            Event::PartialUnpack(index, count) => {
                self.unpack(index, count);
                self.machine.run_until("sim_reboot", None)
            }
            Event::Command(command) => self.command(command, signal)?,
            Event::Confirm => self.confirm(signal)?,
            Event::Remove => self.remove(signal),
            // systemd goes on to start the kubelet only on a machine that stays up.
            Event::Reboot => self.machine.run_until("sim_reboot", signal) || self.reboot(),
            Event::RestartKubelet => self.machine.run_until(
                "systemctl daemon-reload; systemctl restart kubelet.service",
                None,
            ),
            Event::Wait(seconds) => self
                .machine
                .run_until(&format!("sim_wait {seconds}"), signal),
            Event::Edit(path) => self.edit(path, "#"),
            Event::BreakConfig => self.edit(CONFIG, "broken"),
            Event::BreakCri => {
                !self.machine.path(OWN_RUNTIME_CONFIG).exists()
                    || self.edit(OWN_RUNTIME_CONFIG, "snapshotter = 'zfs' #")
            }
            Event::RestartRuntime => self.machine.run_until(
                "systemctl daemon-reload; systemctl restart containerd.service || true",
                None,
            ),
            Event::ToggleApiServer => {
                self.set_api_down(self.has_had_good_revision && !self.api_is_down)
            }
        };
        if !has_finished && step.cuts_power {
            self.reboot();
        }
        self.has_booted_on_unseen_sysctls |=
            self.has_unseen_sysctls && self.machine.truth().boots != boots;
        Ok(())
    }

    fn reboot(&self) -> bool {
        self.machine.run("sim_reboot");
        true
    }

    pub fn set_api_down(&mut self, is_down: bool) -> bool {
        self.api_is_down = is_down;
        self.machine.remove("/sim/api-down");
        if is_down {
            fs::write(self.machine.path("/sim/api-down"), "").unwrap();
        }
        true
    }

    /// Writes the first `count` files of a revision.
    fn unpack(&mut self, index: usize, count: usize) {
        let revision = &self.revisions[index];
        self.has_unseen_sysctls |= revision.swappiness != STOCK_SWAPPINESS;
        for (path, file) in revision.package.files.iter().take(count) {
            self.machine.write(path, file);
            self.edits.retain(|edit| edit.path != path);
            if path == "/usr/share/kubelet-node/facts" {
                self.installed = Some(revision);
                self.machine.run("sim_unpacked");
            }
        }
    }

    /// Deletes the installed package's files, but for those of the revision at `successor`.
    fn delete_files(&mut self, successor: Option<usize>) {
        let stays = |path: &String| {
            successor.is_some_and(|index| self.revisions[index].package.files.contains_key(path))
        };
        for path in self
            .installed
            .iter()
            .flat_map(|old| old.package.files.keys())
        {
            if !stays(path) {
                self.machine.remove(path);
                if successor.is_some() {
                    self.edits.retain(|edit| edit.path != path);
                }
            }
        }
    }

    fn install(
        &mut self,
        index: usize,
        installer: Installer,
        signal: Option<Signal>,
    ) -> Result<bool, String> {
        let pod = |node: &Self| {
            let found = fs::metadata(node.machine.path(STATIC_POD)).ok()?;
            Some((
                node.machine.read(STATIC_POD),
                found.ino(),
                found.ctime_nsec(),
            ))
        };
        if installer == Installer::PackageManager && self.runs_tarball_unknown_to_first_release() {
            self.command("installed", None)?;
        }
        let before = pod(self);
        if installer == Installer::PackageManager {
            self.delete_files(Some(index));
        }
        self.unpack(index, usize::MAX);
        let mut has_finished = true;
        if installer == Installer::PackageManager {
            has_finished = self.command("installed", signal)?;
            self.machine
                .run("systemctl daemon-reload; systemctl enable kubelet.service");
        }
        match (before, pod(self)) {
            (Some(before), Some(after)) if before.0 == after.0 && before != after => {
                Err("the install replaced a static pod that has not changed".into())
            }
            _ => Ok(has_finished),
        }
    }

    /// Says whether this is the one case in which the docs ask for a command before an install.
    fn runs_tarball_unknown_to_first_release(&self) -> bool {
        let state = self.machine.read("/var/lib/kubelet-node/state");
        let is_first_release = state.is_some_and(|text| !text.contains("phase="));
        let max_pods = self.machine.truth().max_pods;
        is_first_release && max_pods != RELEASED_MAX_PODS
    }

    /// Runs `kubelet-node`, and says whether it ran to its end.
    fn command(&mut self, command: &str, signal: Option<Signal>) -> Result<bool, String> {
        let Some(status) = self.machine.kubelet_node(command, signal) else {
            return Ok(false);
        };
        self.has_unseen_sysctls = false;
        if command != "installed" {
            self.check_outcome(command, status)?;
        }
        if status < 2 && (command == ACTIVATE || command == TRY) {
            self.is_disabled = false;
        }
        Ok(true)
    }

    /// An operator confirms only a node that works.
    fn confirm(&mut self, signal: Option<Signal>) -> Result<bool, String> {
        let truth = self.machine.truth();
        match self.installed {
            Some(revision) if truth.stays_up && truth.is_registered => {
                self.command(&format!("confirm {}", revision.package.revision), signal)
            }
            _ => Ok(true),
        }
    }

    /// Does what the package's scripts do. If they are killed, the files stay.
    fn remove(&mut self, signal: Option<Signal>) -> bool {
        self.machine.run("systemctl stop kubelet.service");
        self.machine
            .remove("/etc/systemd/system/multi-user.target.wants/kubelet.service");
        self.is_disabled = true;
        if self.machine.kubelet_node("removing", signal).is_none() {
            return false;
        }
        self.delete_files(None);
        self.installed = None;
        self.machine.run("systemctl daemon-reload");
        true
    }

    fn edit(&mut self, path: &'static str, start_of_line: &str) -> bool {
        let mark = format!("edit-{}-", self.machine.log.borrow().len());
        let text = self.machine.read(path).unwrap_or_default();
        fs::create_dir_all(self.machine.path(path).parent().unwrap()).unwrap();
        fs::write(
            self.machine.path(path),
            format!("{text}\n{start_of_line} {mark}\n"),
        )
        .unwrap();
        self.edits.push(Edit { path, mark });
        true
    }
}
