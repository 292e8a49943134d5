//! Versions that go down, which is easily done by a slip and looks like any other change.

use super::snapshot::Snapshot;
use crate::catalog::containerd;
use crate::catalog::version::Version;

#[derive(PartialEq, Eq, Hash)]
pub struct Downgrade {
    pub program: &'static str,
    pub from: String,
    pub to: String,
}

/// These are apart from the changes, since an older containerd may refuse the config, which then
/// cannot be compared.
pub fn between(old: &Snapshot, new: &Snapshot) -> Vec<Downgrade> {
    let mut downgrades = Vec::new();
    let (from, to) = (&old.config().version, &new.config().version);
    if kubelet_goes_down(from, to) {
        downgrades.push(Downgrade {
            program: "kubelet",
            from: from.to_string(),
            to: to.to_string(),
        });
    }
    let of_containerd =
        |side: &Snapshot| Some(side.state.containerd.as_ref()?.version.as_ref()?.value);
    if let (Some(from), Some(to)) = (of_containerd(old), of_containerd(new))
        && containerd_goes_down(from, to)
    {
        downgrades.push(Downgrade {
            program: "containerd",
            from: from.to_string(),
            to: to.to_string(),
        });
    }
    downgrades
}

/// A minor alone is neither above nor below its own patches.
fn kubelet_goes_down(from: &Version, to: &Version) -> bool {
    if from.minor != to.minor || from.patch.is_none() || to.patch.is_none() {
        return to.minor < from.minor;
    }
    match (&from.pre_release, &to.pre_release) {
        _ if from.patch != to.patch => to.patch < from.patch,
        (Some(from), Some(to)) => stage_and_number(to) < stage_and_number(from),
        (_, to) => to.is_some(),
    }
}

/// `alpha`, `beta` and `rc` follow each other as they do in the alphabet.
fn stage_and_number(pre_release: &str) -> (&str, Option<u32>) {
    let (stage, number) = pre_release.split_once('.').unwrap_or((pre_release, ""));
    (stage, number.parse().ok())
}

fn containerd_goes_down(from: containerd::Version, to: containerd::Version) -> bool {
    if from.patch.is_some() && to.patch.is_some() {
        to.first() < from.first()
    } else {
        (to.major, to.minor) < (from.major, from.minor)
    }
}
