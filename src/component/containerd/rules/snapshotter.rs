//! The snapshotter, which holds every image's layers.

use std::path::Path as FilePath;
use std::sync::Arc;

use super::Context;
use crate::base::source::Source;
use crate::base::suggest;
use crate::catalog::containerd::names::{self, PLUGINS};
use crate::component::containerd::config::Config;
use crate::diagnostic::{Severity, quoted, rules};
use crate::syntax::toml::Path;

rules! {
    SNAPSHOTTER = "containerd-snapshotter", Error,
        "No image is unpacked, and so no pod starts, if the snapshotter is missing, is not set up, or does not fit the file system under `root`.",
        "use `overlayfs` on ext4 or XFS, or set the snapshotter up";
}

const PLUGIN_TYPE: &str = "io.containerd.snapshotter.v1";

/// File systems that cannot hold the upper layer of an overlay. ZFS can from its release 2.2.
const UNFIT_FOR_OVERLAY: [&str; 6] = ["cifs", "ecryptfs", "nfs", "nfs4", "overlay", "zfs"];

fn plugin(snapshotter: &str) -> String {
    format!("{PLUGIN_TYPE}.{snapshotter}")
}

pub(super) fn check(cx: &mut Context) {
    let config = cx.config;
    let default = config.default_handler();
    let mut uses = vec![(names::snapshotter(), Severity::Error)];
    for runtime in config.runtimes() {
        let severity = if runtime.handler == default {
            Severity::Error
        } else {
            Severity::Warning
        };
        uses.push((runtime.table.join(&["snapshotter"]), severity));
    }
    for (name, severity) in uses {
        let Some(setting) = config.in_use(&name) else {
            continue;
        };
        let snapshotter = setting.text();
        let disabled = config.disabling(&plugin(snapshotter));
        let Some(fault) = disabled
            .map(|_| "is in disabled_plugins".into())
            .or_else(|| fault(config, snapshotter))
        else {
            continue;
        };
        let message = format!(
            "the snapshotter {} {fault}, so no image can be unpacked",
            quoted(snapshotter)
        );
        let finding = SNAPSHOTTER
            .finding(message)
            .at(setting.span.as_ref())
            .with_severity(severity);
        let finding = finding.also(disabled.map(|item| &item.span), "disabled");
        let others = built_in(config).filter(|other| *other != snapshotter);
        cx.report_lack(finding.with_help(suggest::did_you_mean(snapshotter, others)));
    }
}

fn built_in(config: &Config) -> impl Iterator<Item = &str> {
    let plugins = config.catalog.plugins();
    plugins.filter_map(|plugin| plugin.strip_prefix(PLUGIN_TYPE)?.strip_prefix('.'))
}

fn fault(config: &Config, snapshotter: &str) -> Option<String> {
    let proxy = config.get(&Path::of(&["proxy_plugins", snapshotter, "type"]));
    if proxy.is_some_and(|proxy| ["snapshot", PLUGIN_TYPE].contains(&proxy.text())) {
        return None;
    }
    if !built_in(config).any(|known| known == snapshotter) {
        return Some("is neither built in nor among the proxy_plugins of type `snapshot`".into());
    }
    let needed: &[&str] = match snapshotter {
        "devmapper" => &["pool_name", "base_image_size"],
        "blockfile" => &["scratch_file"],
        _ => &[],
    };
    let plugin = plugin(snapshotter);
    let lacking = needed
        .iter()
        .find(|key| config.in_use(&Path::of(&[PLUGINS, &plugin, key])).is_none());
    lacking.map(|key| format!("has no {key} in its plugin's table"))
}

/// Compares the snapshotter with the mount in `fstab` that its folder lies on.
pub(super) fn check_file_system(cx: &mut Context, fstab: Option<&Arc<Source>>) {
    let config = cx.config;
    let Some(fstab) = fstab else { return };
    let (Some(setting), Some(root)) = (
        config.in_use(&names::snapshotter()),
        config.get(&names::root()),
    ) else {
        return;
    };
    let snapshotter = setting.text();
    let folder = match config.in_use(&Path::of(&[PLUGINS, &plugin(snapshotter), "root_path"])) {
        Some(own) => own.text().to_owned(),
        None => format!("{}/{}", root.text(), plugin(snapshotter)),
    };
    let mounts = fstab.lines().filter_map(|line| {
        let mut fields = fstab.text[line.clone()].split_whitespace();
        let (device, point, file_system) = (fields.next()?, fields.next()?, fields.next()?);
        let holds_it = !device.starts_with('#') && FilePath::new(&folder).starts_with(point);
        holds_it.then_some((point, file_system, line))
    });
    let Some((point, file_system, line)) = mounts.max_by_key(|(point, ..)| point.len()) else {
        return;
    };
    // ZFS mounts its datasets without `fstab`, and `none` and `auto` do not name a file system.
    let is_unfit = match snapshotter {
        "overlayfs" => UNFIT_FOR_OVERLAY.contains(&file_system),
        "btrfs" => !["btrfs", "none", "auto"].contains(&file_system),
        _ => false,
    };
    if is_unfit {
        let message = format!(
            "the snapshotter {snapshotter} keeps its layers on {}, which is {file_system} and may not hold them",
            quoted(point)
        );
        let finding = SNAPSHOTTER
            .finding(message)
            .at(setting.span.as_ref())
            .at(root.span.as_ref());
        cx.report(
            finding
                .also(Some(&fstab.span(line).narrow(file_system)), "the mount")
                .with_severity(Severity::Warning),
        );
    }
}
