//! How the config says where images come from.

use super::Context;
use super::startup::{CONFLICT, NO_CRI};
use crate::catalog::containerd::names;
use crate::component::containerd::REGISTRY_FOLDER;
use crate::component::containerd::hosts::{self, HostsFile};
use crate::diagnostic::{quoted, rules};

rules! {
    REGISTRY_NOT_READ = "containerd-registry-not-read", Warning,
        "containerd reads `CONFIG_PATH/REGISTRY/hosts.toml` and nothing else. `config_path` is empty through 2.1, and from then on a list with colons is split only for local pulls. Pulls then go upstream without a word.",
        "set `config_path` to the one folder that holds the registries' folders", [Loss];
    LOGIN_UNUSED = "containerd-login-unused", Warning,
        "A key of `registry.configs` is compared with the host that is asked, with its port and without a scheme or a path. Docker Hub's is `registry-1.docker.io`.",
        "name the table by the host alone";
}

/// Mirrors `ValidateImageConfig` in internal/cri/config/config.go.
pub(super) fn check(cx: &mut Context) {
    let config = cx.config;
    let configs = names::registry("configs");
    let mirrors = names::registry("mirrors");
    if let Some(folder) = config.in_use(&names::registry_folder()) {
        let first_mirror = config.keys(&mirrors).into_iter().next();
        let mirror = first_mirror.and_then(|name| config.span(&mirrors.join(&[&name])));
        let tls = config
            .keys(&configs)
            .into_iter()
            .find_map(|host| config.span(&configs.join(&[&host, "tls"])));
        for (what, span) in [("mirrors", mirror), ("configs.tls", tls)] {
            let Some(span) = span else { continue };
            let how = if folder.span.is_some() {
                ""
            } else {
                ", which has a default"
            };
            let finding = CONFLICT.at(
                &span,
                format!("{what} is set beside config_path{how}, {NO_CRI}"),
            );
            let help = format!("move {what} to `hosts.toml` files under config_path");
            cx.report(
                finding
                    .also(folder.span.as_ref(), "config_path")
                    .with_help(help),
            );
        }
    }
    let is_mirrored = config.span(&mirrors.join(&["docker.io"])).is_some();
    for host in config.keys(&configs) {
        if (host.contains('/') || (host == "docker.io" && !is_mirrored))
            && let Some(span) = config.span(&configs.join(&[&host, "auth"]))
        {
            let message = format!(
                "registry.configs names {}, which is no host that containerd asks, so the login is never used",
                quoted(&host)
            );
            cx.report(LOGIN_UNUSED.at(&span, message));
        }
    }
}

/// Reports the `hosts.toml` files that no pull reads.
pub(super) fn check_folder(cx: &mut Context, files: &[HostsFile]) {
    let cri = cx.config.cri();
    let folder = &cri.registry_folder;
    let first_file = files.first().map(|file| file.source.span(0..0));
    let whole_fault = if folder.text().contains(':') && !cri.splits_registry_folders {
        let how = if folder.span.is_some() {
            ""
        } else {
            " by default"
        };
        Some(format!(
            "config_path is the list {}{how}, which pulls take for one folder",
            quoted(folder.text())
        ))
    } else if folder.text().ends_with(hosts::FILE_NAME) {
        Some("config_path names a file and not the folder of all registries".into())
    } else if folder.is_zero() {
        Some("config_path is not set".into())
    } else {
        None
    };
    if let Some(fault) = whole_fault {
        if first_file.is_some() || folder.span.is_some() {
            let finding =
                REGISTRY_NOT_READ.finding(format!("{fault}, so containerd reads no hosts.toml"));
            let table = cx
                .config
                .catalog
                .path_of(&names::registry_folder())
                .parent();
            let help = format!("set `config_path = \"{REGISTRY_FOLDER}\"` in `[{table}]`");
            cx.report_lack(
                finding
                    .at(folder.span.as_ref())
                    .at(first_file.as_ref())
                    .with_help(help),
            );
        }
        return;
    }
    for file in files {
        let (Some(path), Some(registry)) = (&file.path, file.registry()) else {
            continue;
        };
        let place = |folder: &str| {
            format!(
                "{}/{registry}/{}",
                folder.trim_end_matches('/'),
                hosts::FILE_NAME
            )
        };
        if !folder
            .text()
            .split(':')
            .any(|folder| place(folder) == *path)
        {
            let message = format!(
                "containerd never reads {path}, since config_path is {}",
                quoted(folder.text())
            );
            let finding = REGISTRY_NOT_READ
                .at(&file.source.span(0..0), message)
                .also(folder.span.as_ref(), "config_path");
            cx.report(finding.with_help("put it at CONFIG_PATH/REGISTRY/hosts.toml"));
        }
    }
}
