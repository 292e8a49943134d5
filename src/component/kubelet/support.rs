//! How well a version is known to the catalog, and whether upstream still supports it.

use time::Date;

use super::decode::BEYOND_CATALOG;
use crate::base::suggest;
use crate::catalog::version::Minor;
use crate::catalog::{self, Catalog};
use crate::diagnostic::{Finding, Severity, quoted, rules};

rules! {
    END_OF_LIFE = "end-of-life", Note,
        "Upstream publishes no more patches for a minor that is past its end of life, not even for security faults.",
        "plan the upgrade with `nodepack diff --to VERSION`, or waive this if a vendor supports the minor for longer";
}

/// Says so if a minor is past its end of life, or is known only from its pre-releases.
pub fn notes(minor: Minor, today: Date) -> Vec<Finding> {
    let catalog = Catalog::of(minor);
    let mut notes = Vec::new();
    if minor != catalog.minor {
        return notes;
    }
    if catalog.end_of_life < today {
        let mut message = format!(
            "Kubernetes {minor} reached its end of life on {}",
            catalog.end_of_life
        );
        if let Some(oldest) = catalog::oldest_supported(today) {
            message += &format!("; the oldest supported minor is {oldest}");
        }
        notes.push(END_OF_LIFE.finding(message));
    }
    if catalog.is_from_pre_releases {
        let message = format!("Kubernetes {minor} is judged by what its pre-releases show");
        notes.push(
            BEYOND_CATALOG
                .finding(message)
                .with_severity(Severity::Note),
        );
    }
    notes
}

/// A flag, field or gate that no minor of the catalog has.
pub struct UnknownName<'a> {
    /// `flag`, `field` or `gate`.
    pub kind: &'static str,
    pub name: &'a str,
    pub minor: Minor,
}

impl UnknownName<'_> {
    /// A warning in place of a refusal, if the kubelet may have the name after all. `known` are
    /// the names for which it could be a slip, which no late addition would resemble so closely.
    pub fn benefit_of_doubt<'k>(
        &self,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Option<Finding> {
        let (kind, name, minor) = (self.kind, quoted(self.name), self.minor);
        let catalog = Catalog::of(minor);
        let message = if minor > catalog.minor {
            format!(
                "{kind} {name} is unknown in {}, and is passed to kubelet {minor} unchecked",
                catalog.minor
            )
        } else if catalog.is_from_pre_releases && !suggest::is_slip(self.name, known) {
            format!(
                "{kind} {name} is unknown in the pre-releases of kubelet {minor}, and is passed on \
                 unchecked in case the release has it"
            )
        } else {
            return None;
        };
        Some(BEYOND_CATALOG.finding(message).judged_by("kubelet", minor))
    }
}

/// Warns of something for which there is only the word of pre-release notes.
/// `claim` completes the sentence "pre-release notes of 1.38 say that".
pub fn announced(catalog: &Catalog, subject: &str, claim: &str) -> Finding {
    let minor = catalog.minor;
    let message =
        format!("{subject}; pre-release notes of {minor} say that {claim}, which is unconfirmed");
    let help = format!("check the release notes of {minor}");
    BEYOND_CATALOG.finding(message).with_help(help)
}
