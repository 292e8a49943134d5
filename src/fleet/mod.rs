//! The hosts of a run: which are selected, compiling them all, and judging them against each other.

pub mod checks;
pub mod claims;
mod condition;
pub mod listing;
pub mod mistaken;
pub mod selection;

use std::path::PathBuf;

use rayon::prelude::*;

use self::checks::{FleetChecks, HostReport};
use self::selection::{Scope, Selection};
use crate::base::ambient::{Ambient, Work};
use crate::compile::{Compiled, Compiler, cohort_size};
use crate::component::local::LocalInputs;
use crate::diagnostic::Report;
use crate::profile::HostEntry;
use crate::profile::discover::NO_HOSTS;
use crate::profile::host::Host;
use crate::syntax::yaml::Tree;
use crate::tree::workspace::Disk;

/// Where profiles are looked for unless a command is told.
pub const DEFAULT_PATH: &str = "profiles";

/// Hosts compiled between two merges of their findings, which bounds what is held at once.
pub const BATCH: usize = 1024;

/// The profiles that a command works on.
#[derive(Clone)]
pub struct Profiles {
    /// Profile files, or folders of them.
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
}

/// The selected hosts of some profiles, and what has been found so far.
pub struct Fleet<'a> {
    pub hosts: Vec<HostEntry>,
    /// The command line's layers, which lie above every host's own.
    pub layers: Vec<Tree>,
    pub scope: Scope,
    pub report: Report,
    /// Whether compiling adds the checks of the CIS benchmark.
    pub checks_cis: bool,
    ambient: Ambient<'a>,
}

impl<'a> Fleet<'a> {
    pub fn load(profiles: &Profiles, ambient: Ambient<'a>) -> anyhow::Result<Self> {
        let Profiles { paths, selection } = profiles;
        let (layers, mut scope) = (selection.layers()?, selection.scope()?);
        if let [only] = &paths[..]
            && only.as_os_str() == DEFAULT_PATH
        {
            anyhow::ensure!(
                only.exists(),
                "there is no folder `{DEFAULT_PATH}` here; name your profiles, or run `nodepack init`"
            );
        }
        let found = mistaken::load_profiles(paths)?;
        let (mut hosts, mut report) = (found.hosts, Report::from_iter(found.findings));
        let unmet = scope.choose(&hosts);
        if found.complete && !hosts.is_empty() {
            let names: Vec<&str> = hosts.iter().map(|host| &*host.name).collect();
            let mut unmatched = scope.unmatched(&names);
            if unmatched.is_empty() {
                unmatched.extend(unmet);
            }
            for unmatched in unmatched {
                report.add(
                    NO_HOSTS
                        .finding(unmatched.message)
                        .with_help(unmatched.help),
                    None,
                );
            }
        }
        hosts.retain(|host| scope.holds(&host.name));
        Ok(Self {
            hosts,
            layers,
            scope,
            report,
            checks_cis: false,
            ambient,
        })
    }

    /// Compiles every host. `keep` takes from each what the caller needs, so that the rest is freed
    /// at once.
    pub fn compile<T: Send>(&mut self, keep: impl Fn(Compiled) -> T + Sync) -> Vec<T> {
        let compiler = Compiler {
            local: &LocalInputs::new(&Disk, self.ambient),
            command_line: &self.layers,
            checks_cis: self.checks_cis,
        };
        let compile = |cohort: &[HostEntry]| {
            let compilations = compiler.hosts(cohort).into_iter().map(HostReport::split);
            Vec::from_iter(compilations.map(|(compiled, report)| (compiled.map(&keep), report)))
        };
        let progress = self.ambient.progress;
        progress.begin("Checking", Work::Steps(self.hosts.len()));
        let mut checks = FleetChecks::new(&mut self.report);
        let mut kept = Vec::with_capacity(self.hosts.len());
        for batch in self.hosts.chunks(BATCH) {
            let results: Vec<_> = match batch {
                // One host needs no threads.
                [_] => compile(batch),
                _ => batch
                    .par_chunks(cohort_size(batch.len()))
                    .flat_map_iter(compile)
                    .collect(),
            };
            for (entry, (result, report)) in batch.iter().zip(results) {
                checks.add(&entry.name, report.of_entry(entry));
                kept.extend(result);
            }
            progress.advance(batch.len());
        }
        progress.end();
        checks.finish();
        kept
    }

    /// Types the hosts without rendering them, for commands that make what a full check needs.
    pub fn typed(&mut self) -> Vec<Host> {
        let mut hosts = Vec::new();
        for entry in &self.hosts {
            let mut findings = Vec::new();
            hosts.extend(Host::read(entry, &self.layers, &mut findings));
            let report = HostReport::of(findings).of_entry(entry);
            self.report.extend_for(&entry.name, report.findings);
        }
        hosts
    }
}
