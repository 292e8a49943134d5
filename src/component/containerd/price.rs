//! What a change of containerd's settings takes. Most restart it, which its containers survive.

use super::config::Config;
use super::files::ConfigFiles;
use crate::catalog::containerd::Version;
use crate::catalog::containerd::names::{self, SYSTEMD_CGROUP};
use crate::component::action::Action::{self, Drain, RuntimeRestart};
use crate::syntax::toml::Path;

pub const RESTART: &[Action] = &[RuntimeRestart];
pub const DRAIN: &[Action] = &[Drain, RuntimeRestart];

/// Something that the running containers were made with, so that a change of it loses them.
#[derive(Clone, Copy, PartialEq)]
pub enum Foundation {
    Root,
    State,
    Snapshotter,
    /// That of the default runtime.
    CgroupDriver,
}

impl Foundation {
    pub const ALL: [Self; 4] = [
        Self::Root,
        Self::State,
        Self::Snapshotter,
        Self::CgroupDriver,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::State => "state",
            Self::Snapshotter => "snapshotter",
            Self::CgroupDriver => "cgroup driver",
        }
    }

    /// Names the settings that it follows from. The first that is in use counts.
    pub fn settings(self, config: &Config) -> Vec<Path> {
        let of_default_runtime = |keys| names::of_runtime(&config.default_handler(), keys);
        match self {
            Self::Root => vec![names::root()],
            Self::State => vec![Path::of(&["state"])],
            Self::Snapshotter => vec![of_default_runtime(&["snapshotter"]), names::snapshotter()],
            Self::CgroupDriver => vec![
                of_default_runtime(&["options", SYSTEMD_CGROUP]),
                names::default_runtime(),
            ],
        }
    }

    pub fn value(self, config: &Config) -> String {
        if self == Self::CgroupDriver {
            let default_runtime = config.runtimes().into_iter().next();
            let option = default_runtime.and_then(|it| config.runc_option(&it, SYSTEMD_CGROUP));
            let is_systemd = option.is_some_and(|option| !option.is_zero());
            return if is_systemd { "systemd" } else { "cgroupfs" }.into();
        }
        let mut settings = self.settings(config).into_iter();
        let setting = settings.find_map(|name| config.in_use(&name));
        setting.map_or_else(String::new, |it| it.text().trim_end_matches('/').to_owned())
    }

    /// Gives the value that a node is taken to have if its config is not known: containerd's
    /// default, and the kubelet's driver.
    pub fn usual_value(self, version: Version, kubelet_driver: &str) -> String {
        match self {
            Self::CgroupDriver => kubelet_driver.to_owned(),
            _ => self.value(&ConfigFiles::default().config(version)),
        }
    }
}
