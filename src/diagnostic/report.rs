//! The findings of a run, each once however many hosts and versions share it.

use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::finding::{Finding, Severity, Subject};
use crate::base::source::Span;

/// Equal for findings that say the same about the same place, whichever version judged them.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    rule: &'static str,
    severity: Severity,
    subject: Subject,
    wording: String,
    span: Option<Span>,
}

#[derive(Default)]
pub struct Report(IndexMap<Identity, Finding>);

impl Report {
    pub fn add(&mut self, finding: Finding, host: Option<&Arc<str>>) {
        let identity = Identity {
            rule: finding.rule.name,
            severity: finding.severity,
            subject: (*finding.subject).clone(),
            wording: finding.wording().into_owned(),
            span: finding.span.clone(),
        };
        let hosts = match self.0.entry(identity) {
            Entry::Vacant(slot) => &mut slot.insert(finding).hosts,
            Entry::Occupied(slot) => {
                let known = slot.into_mut();
                known.judges.merge(finding.judges);
                &mut known.hosts
            }
        };
        if let Some(host) = host
            && hosts.last() != Some(host)
        {
            hosts.push(Arc::clone(host));
        }
    }

    /// Adds findings that belong to no host.
    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.add(finding, None);
        }
    }

    pub fn extend_for(&mut self, host: &Arc<str>, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.add(finding, Some(host));
        }
    }

    /// Gives errors first, and within a severity the order of the input.
    pub fn sorted(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.0.values().collect();
        findings.sort_by_key(|finding| (finding.severity, finding.span.as_ref().map(Span::key)));
        findings
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0
            .values()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    pub fn total(&self) -> usize {
        self.0.len()
    }

    pub fn has_errors(&self) -> bool {
        self.0.values().any(Finding::is_error)
    }
}

impl FromIterator<Finding> for Report {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut report = Self::default();
        report.extend(findings);
        report
    }
}
