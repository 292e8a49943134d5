//! Compares each pair of hosts, in parallel, and gathers what they found.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::change::Change;
use super::comparison::Comparison;
use super::downgrade::{self, Downgrade};
use super::group::Grouper;
use super::pairing::Pair;
use super::pools::Pools;
use super::side::{self, Reading, Side};
use super::{Options, changes, containerd, effective, unified};
use crate::base::ambient::{Ambient, Work};
use crate::catalog;
use crate::compile::cohort_size;
use crate::diagnostic::{Finding, Report, Severity, Tag, counted};
use crate::fleet::BATCH;
use crate::fleet::checks::FleetChecks;

/// What came of one pair of hosts. The snapshots are gone, so that a batch stays small.
struct Compared {
    /// Absent unless both sides could be read.
    changes: Option<Vec<Change>>,
    downgrades: Vec<Downgrade>,
    patch: String,
    /// Whether the host is on the old side, but only its new side could be read.
    is_old_lost: bool,
    old: Reading,
    new: Reading,
}

fn compare_pair(pair: &Pair, [mut old, mut new]: [Reading; 2], options: &Options) -> Compared {
    let (mut before, mut after) = (old.snapshot.take(), new.snapshot.take());
    if let Some((before, after)) = before.as_mut().zip(after.as_mut())
        && options.containerd_to.is_none()
    {
        containerd::share_version(before, after);
    }
    let is_old_lost = pair.old.is_some() && before.is_none();
    let is_new_lost = pair.new.is_some() && after.is_none();
    let mut patch = String::new();
    if options.wants_patch && !is_old_lost && !is_new_lost {
        patch = unified::of_host(&pair.name, before.as_ref(), after.as_ref());
    }
    let compare = if options.is_effective {
        effective::changes
    } else {
        changes
    };
    let is_old_lost = is_old_lost && after.is_some();
    let both = before.as_ref().zip(after.as_ref());
    Compared {
        is_old_lost,
        changes: both.map(|(before, after)| compare(before, after)),
        downgrades: both.map_or_else(Vec::new, |(before, after)| {
            downgrade::between(before, after)
        }),
        patch,
        old,
        new,
    }
}

/// The inner error is the findings that keep the old side from being read.
pub fn compare_all(
    options: &Options,
    pairs: &[Pair],
    sides: [&Side; 2],
    ambient: Ambient,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Result<Comparison, Report>> {
    let [old, new] = sides;
    let mut report = Report::from_iter(new.input.findings.iter().cloned());
    let mut checks = FleetChecks::new(&mut report);
    let mut of_old = OldFindings::default();
    of_old.add(old.input.findings.clone());
    let mut comparison = Comparison {
        is_trial: options.is_trial(),
        ..Comparison::default()
    };
    let mut grouper = Grouper::default();
    let mut is_version_guessed = false;
    ambient
        .progress
        .begin("Comparing", Work::Steps(pairs.len()));
    for batch in pairs.chunks(BATCH) {
        let results = batch
            .par_chunks(cohort_size(batch.len()))
            .flat_map_iter(|cohort| {
                let readings = cohort.iter().zip(side::read_pairs(cohort, old, new));
                readings.map(|(pair, both)| Ok(compare_pair(pair, both?, options)))
            });
        for (pair, compared) in batch
            .iter()
            .zip(results.collect::<anyhow::Result<Vec<_>>>()?)
        {
            if let Some(changes) = compared.changes {
                comparison.compared.push(Arc::clone(&pair.name));
                grouper.add(&pair.name, changes);
            }
            for downgrade in compared.downgrades {
                let hosts = comparison.downgrades.entry(downgrade).or_default();
                hosts.push(Arc::clone(&pair.name));
            }
            if compared.is_old_lost {
                comparison.unreadable.push(Arc::clone(&pair.name));
            }
            comparison.patch += &compared.patch;
            is_version_guessed |=
                compared.old.is_version_guessed || compared.new.is_version_guessed;
            of_old.add(compared.old.report.findings);
            checks.add(&pair.name, compared.new.report);
        }
        ambient.progress.advance(batch.len());
    }
    ambient.progress.end();
    checks.finish();

    if !comparison.unreadable.is_empty() {
        if comparison.compared.is_empty() {
            return Ok(Err(of_old.errors));
        }
        comparison.old_errors = of_old.errors;
    } else if of_old.errors.has_errors() && !report.has_errors() {
        let errors = counted(of_old.errors.count(Severity::Error), "error");
        warnings.push(format!(
            "the old side has {errors}, so it is compared as far as it can be read"
        ));
    }
    if is_version_guessed {
        let newest = catalog::newest();
        warnings.push(format!(
            "neither side says its Kubernetes version, so {newest} is assumed; give --kubernetes-version"
        ));
    }
    let is_news = |finding: &&Finding| match finding.severity {
        Severity::Error => true,
        // Two sides that hide the same are not known to be equal.
        _ if side::is_not_read(finding) => true,
        Severity::Warning if finding.rule.has(Tag::Unjudged) => true,
        Severity::Warning => !of_old.known.contains(&OldFindings::key(finding)),
        Severity::Note => false,
    };
    comparison.findings = report
        .sorted()
        .into_iter()
        .filter(is_news)
        .cloned()
        .collect();
    comparison.groups = grouper.finish();
    comparison.pools = Pools::of(old.input, new.input, pairs);
    for pair in pairs {
        if pair.old.is_none() {
            comparison.added.push(Arc::clone(&pair.name));
        } else if pair.new.is_none() {
            comparison.removed.push(Arc::clone(&pair.name));
        }
    }
    Ok(Ok(comparison))
}

#[derive(Default)]
struct OldFindings {
    errors: Report,
    /// Each by its rule and wording alone, since an upgrade changes its judge and an edit its line.
    known: HashSet<(&'static str, String)>,
}

impl OldFindings {
    fn key(finding: &Finding) -> (&'static str, String) {
        (finding.rule.name, finding.wording().into_owned())
    }

    fn add(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.known.insert(Self::key(&finding));
            if finding.is_error() {
                self.errors.add(finding, None);
            }
        }
    }
}
