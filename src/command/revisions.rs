//! Numbers the hosts' packages, and holds them against the revisions that came before.

use crate::binaries::Binary;
use crate::diagnostic::Finding;
use crate::format::Format;
use crate::output::history::{History, Release};
use crate::package::{HostPackage, SharedPackage};
use crate::profile::revision::{REVISION_GOES_DOWN, REVISION_REUSED, Revision};

/// The revisions that came before this build.
pub struct Previous<'a> {
    pub history: &'a History,
    /// Whether `--previous` named them. Nodes may then have them, and other content under one is an error.
    pub is_published: bool,
}

impl Previous<'_> {
    /// Gives a host's package its revision if that is `auto`, and judges it otherwise. `binaries` are those to embed.
    pub fn number(&self, host: &mut HostPackage, binaries: &[&Binary]) -> Option<Finding> {
        let releases = self.history.highest(host.name(), host.version());
        let highest = releases.first()?.revision;
        let Revision::Fixed(revision) = host.revision else {
            let is_same = has_content_of(releases, host, binaries);
            host.set_revision(if is_same {
                highest
            } else {
                highest.saturating_add(1)
            });
            return None;
        };
        // Against the output folder, `build` itself warns of other content under the same revision.
        if revision > highest || (revision == highest && !self.is_published) {
            return None;
        }
        let is_reused = self.is_published && !has_content_of(releases, host, binaries);
        let next = highest.saturating_add(1);
        let finding = if is_reused && revision == highest {
            let cause = match releases[0].files_sha256 {
                Some(_) => "",
                None => ", by an earlier nodepack whose packages had other scripts",
            };
            REVISION_REUSED.finding(format!(
                "package.revision is {revision}, which was published with other content{cause}"
            ))
        } else if is_reused {
            REVISION_REUSED.finding(format!(
                "package.revision is {revision}, but {highest} was published, with other content"
            ))
        } else if revision < highest {
            REVISION_GOES_DOWN.finding(format!("package.revision goes down from {highest} to {revision}, so apt and dnf will not upgrade"))
        } else {
            return None;
        };
        let help = format!("set package.revision to {next}, or to `auto`");
        Some(finding.at(Some(&host.revision_span)).with_help(help))
    }

    /// Reports a shared package whose programs are not those that were published under its version.
    pub fn judge_shared(&self, binary: &Binary) -> Option<Finding> {
        if !self.is_published {
            return None;
        }
        let built = SharedPackage { binary }.finish(Format::Tar);
        let package = &built.package;
        let mut releases = self.history.highest(&package.name, &package.version).iter();
        if !releases
            .any(|old| old.arch == package.arch.name && old.files_digest() != built.files_digest)
        {
            return None;
        }
        let message = format!("{} was published with other content", binary.wanted);
        let finding = REVISION_REUSED.at(&binary.wanted.span, message);
        Some(finding.with_help(
            "raise its `version` under `binaries`, or set `package.embedBinaries: true`",
        ))
    }
}

/// Says whether the releases of one revision have the content of a host's package.
fn has_content_of(releases: &[Release], host: &HostPackage, binaries: &[&Binary]) -> bool {
    // A build of first-boot files alone has no binaries at hand, and so cannot tell what a package would hold.
    let builds_packages = host.formats.iter().any(|format| !format.is_first_boot());
    let has_first_boot = releases.iter().any(|release| release.is_first_boot);
    let mut comparable = releases
        .iter()
        .filter(|release| release.is_first_boot || builds_packages || !has_first_boot);
    comparable.all(|release| {
        let format = if release.is_first_boot {
            Format::CloudInit
        } else {
            Format::Tar
        };
        release.content_sha256 == host.finish(format, binaries).digest
    })
}
