//! Gathers hosts' findings into one report, and adds what only the whole fleet shows.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::claims::{self, Claims, Clash};
use crate::base::source::Span;
use crate::compile::{Compilation, Compiled};
use crate::diagnostic::waiver::{Waiver, Waivers};
use crate::diagnostic::{Finding, Report};
use crate::profile::HostEntry;

/// What judging the fleet needs of one host.
#[derive(Default)]
pub struct HostReport {
    pub findings: Vec<Finding>,
    waivers: Waivers,
    claims: Option<Claims>,
}

impl HostReport {
    /// Makes the report of a node that is no profile's host.
    pub fn of(findings: Vec<Finding>) -> Self {
        Self {
            findings,
            ..Self::default()
        }
    }

    /// Puts the findings that have no line in a profile at the host's own entry.
    pub fn of_entry(mut self, entry: &HostEntry) -> Self {
        for finding in &mut self.findings {
            finding.fall_back_on(&entry.span);
        }
        self
    }

    /// Takes the report out of a compilation, so that the rest can be freed.
    pub fn split(compilation: Compilation) -> (Option<Compiled>, Self) {
        let report = Self {
            findings: compilation.findings,
            waivers: compilation.waivers,
            claims: compilation.compiled.as_ref().map(Claims::of),
        };
        (compilation.compiled, report)
    }
}

pub struct FleetChecks<'a> {
    report: &'a mut Report,
    claims: Vec<Claims>,
    /// The waivers of each host in `claims`.
    waivers_of_hosts: Vec<Waivers>,
    /// Each waiver by its place. It is used if any host has used it.
    waivers: IndexMap<Span, Waiver>,
}

impl<'a> FleetChecks<'a> {
    pub fn new(report: &'a mut Report) -> Self {
        Self {
            report,
            claims: Vec::new(),
            waivers_of_hosts: Vec::new(),
            waivers: IndexMap::new(),
        }
    }

    pub fn add(&mut self, host: &Arc<str>, report: HostReport) {
        self.report.extend_for(host, report.findings);
        for waiver in report.waivers.iter() {
            let shared = self.waivers.entry(waiver.span.clone());
            shared.or_insert_with(|| waiver.clone()).is_used |= waiver.is_used;
        }
        if let Some(claims) = report.claims {
            self.claims.push(claims);
            self.waivers_of_hosts.push(report.waivers);
        }
    }

    pub fn finish(mut self) {
        // One inherited line is one clash, however many hosts have it.
        let mut reported = HashSet::new();
        for Clash { finding, hosts } in claims::clashes(&self.claims) {
            let mut waivers = hosts
                .iter()
                .flat_map(|host| self.waivers_of_hosts[*host].iter());
            if let Some(waiver) = waivers.find(|waiver| waiver.covers(&finding)) {
                self.waivers[&waiver.span].is_used = true;
                continue;
            }
            for host in hosts {
                let place = finding.span.as_ref().map(ToString::to_string);
                if reported.insert((finding.message.clone(), place, host)) {
                    self.report
                        .add(finding.clone(), Some(&self.claims[host].host));
                }
            }
        }
        self.report
            .extend(self.waivers.values().filter_map(Waiver::unused));
    }
}
