//! What a machine has installed, as `describe_machine` in `node/ssh/read.sh` reports it.

use anyhow::{Context, bail};

use super::packages::PackageFile;
use crate::catalog::version::Version;
use crate::format::Format;

/// The last rollout that installed a package on a node.
#[derive(Clone, PartialEq)]
pub struct Record {
    /// Higher for a later rollout.
    pub serial: i64,
    /// The digest of all its packages.
    pub rollout: String,
    /// The id of the revision that it brought.
    pub revision: String,
}

struct Installed {
    format: Format,
    name: String,
    /// As its package manager spells it.
    version: String,
}

/// A shared package that a rollout has brought.
struct Brought {
    name: String,
    content_sha256: String,
}

#[derive(Default)]
pub struct Inventory {
    pub host_name: String,
    /// What `uname -m` prints.
    pub hardware: String,
    pub boot_id: Option<String>,
    pub kubeadm: Option<Version>,
    pub last_rollout: Option<Record>,
    /// Those that it can install, the most fitting first.
    formats: Vec<Format>,
    installed: Vec<Installed>,
    brought: Vec<Brought>,
}

impl Inventory {
    pub fn parse(report: &str) -> Self {
        let mut inventory = Self::default();
        for line in report.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["name", name] => inventory.host_name = name.to_lowercase(),
                ["hardware", name] => inventory.hardware = name.into(),
                ["boot", id] => inventory.boot_id = Some(id.into()),
                ["kubeadm", version] => inventory.kubeadm = version.parse().ok(),
                ["format", name] => inventory.formats.extend(Format::named(name)),
                ["rollout", serial, rollout, revision] => {
                    inventory.last_rollout = serial.parse().ok().map(|serial| Record {
                        serial,
                        rollout: rollout.into(),
                        revision: revision.into(),
                    });
                }
                ["brought", name, digest] => inventory.brought.push(Brought {
                    name: name.into(),
                    content_sha256: digest.into(),
                }),
                ["package", format, name, version, state] if state != "config-files" => {
                    let installed = Format::named(format).map(|format| Installed {
                        format,
                        name: name.into(),
                        version: version.into(),
                    });
                    inventory.installed.extend(installed);
                }
                _ => {}
            }
        }
        inventory
    }

    /// Picks among the formats of a host's package. A node stays with the way that its package came.
    pub fn choose<'a>(
        &self,
        built: &'a [PackageFile],
        present_package: Option<&str>,
    ) -> anyhow::Result<&'a PackageFile> {
        let in_format = |format: Format| built.iter().find(|file| file.format == format);
        let mut installed = self.installed.iter();
        if let Some(owner) = installed.find(|package| Some(&*package.name) == present_package) {
            let name = owner.format.name();
            return in_format(owner.format).with_context(|| {
                format!("its package was installed as {name}, so build that format too")
            });
        }
        if present_package.is_some()
            && let Some(tarball) = in_format(Format::Tar)
        {
            return Ok(tarball);
        }
        match self.formats.iter().find_map(|&format| in_format(format)) {
            Some(file) => Ok(file),
            None => {
                let names: Vec<&str> = self.formats.iter().map(|format| format.name()).collect();
                bail!(
                    "it installs [{}], and none of those formats was built",
                    names.join(", ")
                )
            }
        }
    }

    /// Says whether it has a shared package's programs. The official package of that version will do.
    pub fn has(&self, shared: &PackageFile) -> bool {
        let brought = self
            .brought
            .iter()
            .rfind(|earlier| earlier.name == shared.name);
        let is_same = brought.map(|earlier| earlier.content_sha256 == shared.content_sha256);
        if shared.format == Format::Tar {
            return is_same == Some(true);
        }
        let has_version = self.installed.iter().any(|package| {
            let upstream = package.version.split('-').next();
            package.format == shared.format
                && package.name == shared.name
                && upstream == Some(&*shared.version)
        });
        has_version && is_same != Some(false)
    }
}
