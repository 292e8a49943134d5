//! The `kubelet-node` command, with the files that go with it into every host's package.

use std::sync::{Arc, LazyLock};

use crate::catalog::FLAGS;
use crate::format;
use crate::tree::bundle::Bundle;
use crate::tree::content::Content;
use crate::tree::file::{File, Owner};

/// Joins files of `node/kubelet-node`.
macro_rules! text_of {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../../node/kubelet-node/", $name))),+)
    };
}

const COMMAND: &str = text_of!(
    "common.sh",
    "manifest.sh",
    "state.sh",
    "revisions.sh",
    "files.sh",
    "specials.sh",
    "health.sh",
    "kernel.sh",
    "runtime.sh",
    "containerd.sh",
    "actions.sh",
    "preflight.sh",
    "identity.sh",
    "next-boot.sh",
    "overrides.sh",
    "transitions.sh",
    "commands.sh",
    "services.sh",
    "status.sh",
    "main.sh"
);

pub static FILES: LazyLock<Bundle> = LazyLock::new(|| {
    let mut bundle = Bundle::default();
    let mut add = |path: &str, content: Arc<Content>, mode| {
        let file = File {
            owner: Owner::Package,
            ..File::new(content, mode)
        };
        bundle.files.insert(path.to_owned(), file);
    };
    let manual = format::compress(include_bytes!("../../node/kubelet-node.8"));
    add("/usr/sbin/kubelet-node", Content::shared(COMMAND), 0o755);
    add(
        "/usr/share/man/man8/kubelet-node.8.gz",
        Content::shared(manual),
        0o644,
    );
    add(
        "/usr/share/kubelet-node/kubelet-flags",
        Content::shared(flag_table()),
        0o644,
    );
    add(
        "/usr/lib/systemd/system/kubelet-node-boot.service",
        Content::shared(text_of!("kubelet-node-boot.service")),
        0o644,
    );
    add(
        "/usr/lib/systemd/system/kubelet-node-watch.service",
        Content::shared(text_of!("kubelet-node-watch.service")),
        0o644,
    );
    add(
        "/usr/lib/systemd/system/multi-user.target.d/kubelet-node.conf",
        Content::shared(text_of!("multi-user.conf")),
        0o644,
    );
    bundle
});

/// Lists each flag of the kubelet with the first and the last minor that takes it, for the preflight.
fn flag_table() -> String {
    let mut table = String::new();
    for row in FLAGS.rows() {
        let last = row
            .last
            .map_or_else(|| "-".to_owned(), |minor| minor.0.to_string());
        table += &format!("{} {} {last}\n", row.name, row.first.0);
    }
    table
}
