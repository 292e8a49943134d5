//! What each Kubernetes minor asks of containerd.

use std::sync::LazyLock;

use super::version::{Release, Releases};
use crate::catalog::table::Table;
use crate::catalog::version::Minor;

static FACTS: LazyLock<Table<Option<Releases>>> = LazyLock::new(|| {
    let text = include_str!("../../../data/containerd/kubernetes.tsv");
    Table::parse(text, |cells| {
        cells.optional("releases").map(|_| super::releases(cells))
    })
});

/// Says whether a release is older than those that containerd's RELEASES.md lists for a minor.
pub fn is_below_recommended(release: Release, minor: Minor) -> bool {
    let listed = FACTS.find("recommended", minor).and_then(Option::as_ref);
    listed.is_some_and(|listed| !listed.contains(release))
}

pub fn speaks_only_alpha_cri(minor: Minor) -> bool {
    FACTS.find("speaks-only-alpha-cri", minor).is_some()
}

/// Says whether the kubelet spares the image of `--pod-infra-container-image` when it collects images.
pub fn keeps_sandbox_image_of_flag(minor: Minor) -> bool {
    FACTS.find("keeps-sandbox-image-of-flag", minor).is_some()
}

/// Says whether the kubelet is announced to refuse a runtime that does not report its cgroup driver.
pub fn announces_need_of_reported_driver(minor: Minor) -> bool {
    FACTS
        .find("announces-need-of-reported-driver", minor)
        .is_some()
}
