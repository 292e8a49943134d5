//! The promises that hold whatever has happened to a node.

use std::fs;

use serde_json::Value;
use walkdir::WalkDir;

use super::Node;
use super::revisions::{Revision, STOCK_SWAPPINESS};
use crate::machine::{CONFIG, OWN_RUNTIME_CONFIG, RUNTIME_CONFIG, SWAPPINESS};

macro_rules! promise {
    ($holds:expr, $($broken:tt)+) => {
        if !$holds {
            return Err(format!($($broken)+));
        }
    };
}

impl Node<'_> {
    /// Finds a revision that `status` names. Those of the first release are sound, and not among them.
    fn revision(&self, named: &Value) -> Option<&Revision> {
        let mut revisions = self.revisions.iter();
        revisions.find(|revision| named["revision"] == revision.package.revision)
    }

    /// No user's text is lost: it is where they put it, or in a copy that is not pruned.
    pub fn check_edits_are_kept(&self) -> Result<(), String> {
        for edit in &self.edits {
            let places = [
                edit.path,
                "/var/lib/kubelet-node/kept",
                "/var/lib/kubelet-node/displaced",
            ];
            let mut files = places
                .iter()
                .flat_map(|place| WalkDir::new(self.machine.path(place)));
            let is_kept = files.any(|entry| {
                let text = entry
                    .ok()
                    .and_then(|entry| fs::read_to_string(entry.path()).ok());
                text.is_some_and(|text| text.contains(&edit.mark))
            });
            promise!(is_kept, "{} in {} is lost", edit.mark, edit.path);
        }
        Ok(())
    }

    /// A command that has run to its end leaves a node that works, if one can be had.
    pub fn check_outcome(&self, command: &str, status: i32) -> Result<(), String> {
        let truth = self.machine.truth();
        let has_no_way_back = command == "rollback" && status == 2;
        promise!(status < 2 || has_no_way_back, "`{command}` exited {status}");
        let judges = command == "activate" || command == "rollback";
        if judges && !has_no_way_back && self.has_had_good_revision {
            let works =
                truth.stays_up && truth.runtime_is_up && (!truth.is_cut_off || self.api_is_down);
            promise!(works, "`{command}` exited {status} and left {truth:?}");
        }
        Ok(())
    }

    /// `status` tells the truth.
    pub fn check_status(&mut self) -> Result<(), String> {
        let Some(installed) = self.installed else {
            return Ok(());
        };
        let (status, truth) = (self.machine.status(), self.machine.truth());
        let context = format!("{status:#}\n{truth:?}");
        promise!(
            status["assigned"]["revision"] == installed.package.revision,
            "another is assigned: {context}"
        );
        promise!(
            (status["kubelet"] == "healthy") == truth.is_running,
            "the health is wrong: {context}"
        );
        promise!(
            status["apiServer"] != "reached" || truth.is_registered,
            "it has not registered: {context}"
        );
        if let Some(active) = self.revision(&status["active"]) {
            let is_edited = self.machine.log.borrow().contains("PartialUnpack");
            let runs_it = truth.max_pods == active.max_pods.to_string();
            promise!(runs_it || is_edited, "another revision runs: {context}");
        }
        if status["status"] == "ok" {
            let works =
                truth.stays_up && truth.runtime_is_up && status["active"] == status["assigned"];
            promise!(works, "the node is not ok: {context}");
            promise!(
                !self.has_had_good_revision || truth.is_registered,
                "it is cut off: {context}"
            );
        }
        let is_listed = |change: &Value| change["path"] == CONFIG;
        let lists_config = status["changedFiles"]
            .as_array()
            .unwrap()
            .iter()
            .any(is_listed);
        let config = self.machine.read(CONFIG).unwrap_or_default();
        promise!(
            lists_config || !config.contains("edit-"),
            "an edit is not listed: {context}"
        );

        // On a node that has never reached its API server, a cut-off kubelet is as good as any.
        let good = &status["lastKnownGood"];
        let is_sound = !good.is_null() && self.revision(good).is_none_or(|good| good.is_sound);
        promise!(
            is_sound || !self.has_had_good_revision,
            "the good revision is not: {context}"
        );
        self.has_had_good_revision |= is_sound && status["apiServer"] == "reached";
        Ok(())
    }

    /// If a good revision ever ran, the next boot ends on one, whole and with no operator.
    pub fn check_next_boot(&mut self) -> Result<(), String> {
        if !self.has_had_good_revision || self.is_disabled || self.installed.is_none() {
            return Ok(());
        }
        self.set_api_down(false);
        self.has_booted_on_unseen_sysctls |= self.has_unseen_sysctls;
        self.machine.run("sim_reboot && sim_wait 400");
        self.check_edits_are_kept()?;
        self.check_status()?;
        let (status, truth) = (self.machine.status(), self.machine.truth());
        let context = format!("{status:#}\n{truth:?}");
        let works = truth.stays_up && truth.is_registered && truth.runtime_is_up;
        promise!(works, "the node is lost: {context}");
        promise!(
            status["active"] == status["lastKnownGood"],
            "it is not on the good revision: {context}"
        );
        self.check_what_lies_beneath(self.revision(&status["active"]))
            .map_err(|broken| format!("{broken}: {context}"))
    }

    /// The kernel and the runtime are on the same revision as the kubelet.
    fn check_what_lies_beneath(&self, active: Option<&Revision>) -> Result<(), String> {
        let packaged = |path| active.and_then(|it| it.package.content(path));
        let running = self.machine.truth().runtime_config;
        let on_disk = self.machine.read(RUNTIME_CONFIG).unwrap_or_default();
        // A file that a user has edited stays, since it is no longer provably ours.
        let is_right = |text: &str| {
            text.contains("# ours") == packaged(RUNTIME_CONFIG).is_some() || text.contains("edit-")
        };
        promise!(is_right(&on_disk), "config.toml is another revision's");
        let wanted = packaged(OWN_RUNTIME_CONFIG).unwrap_or(on_disk.as_bytes());
        promise!(
            running.as_bytes() == wanted,
            "the runtime runs another revision's config"
        );
        let swappiness = self.machine.read(SWAPPINESS).unwrap_or_default();
        let wanted = active.map_or(STOCK_SWAPPINESS, |it| it.swappiness);
        let is_beyond_recall = wanted == STOCK_SWAPPINESS && self.has_booted_on_unseen_sysctls;
        promise!(
            swappiness.trim() == wanted.to_string() || is_beyond_recall,
            "vm.swappiness is {swappiness}"
        );
        Ok(())
    }
}
