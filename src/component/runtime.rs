//! The container runtimes that nodepack knows: their units, sockets and configs.

use super::kubelet::config::Config;
use super::kubelet::rules::network::socket_path;

pub struct Runtime {
    pub unit: &'static str,
    /// Where it listens unless it is told otherwise, below `/run`.
    sockets: &'static [&'static str],
    /// The files that it reads as it starts. A final slash stands for all in that folder.
    configs: &'static [&'static str],
    /// Folders among those, which it reads anew for each use.
    read_live: &'static [&'static str],
}

pub static CONTAINERD: Runtime = Runtime {
    unit: "containerd.service",
    sockets: &["containerd.sock", "containerd/containerd.sock"],
    configs: &["/etc/containerd/"],
    read_live: &["/etc/containerd/certs.d/"],
};

static CRI_O: Runtime = Runtime {
    unit: "crio.service",
    sockets: &["crio.sock", "crio/crio.sock"],
    configs: &[
        "/etc/crio/",
        "/etc/containers/registries.conf",
        "/etc/containers/registries.conf.d/",
        "/etc/containers/storage.conf",
        "/etc/default/crio",
        "/etc/sysconfig/crio",
    ],
    read_live: &[],
};

static CRI_DOCKERD: Runtime = Runtime {
    unit: "cri-docker.service",
    sockets: &["cri-dockerd.sock", "cri-dockerd/cri-dockerd.sock"],
    configs: DOCKER.configs,
    read_live: &[],
};

/// Reached through the shim in the kubelet, and so by no socket of the CRI.
static DOCKER: Runtime = Runtime {
    unit: "docker.service",
    sockets: &[],
    configs: &["/etc/docker/daemon.json", "/etc/default/docker"],
    read_live: &[],
};

pub static RUNTIMES: [&Runtime; 4] = [&CONTAINERD, &CRI_O, &CRI_DOCKERD, &DOCKER];

impl Runtime {
    /// Finds the runtime that a kubelet talks to. A socket in a place of its own, such as k3s's,
    /// belongs to a service that nodepack does not know.
    pub fn of(config: &Config) -> Option<&'static Self> {
        if config.uses_dockershim() == Some(true) {
            return Some(&DOCKER);
        }
        let path = socket_path(config.text("containerRuntimeEndpoint"))?;
        let socket = path.trim_start_matches("/var").strip_prefix("/run/")?;
        let mut runtimes = RUNTIMES.into_iter();
        runtimes.find(|runtime| runtime.sockets.contains(&socket))
    }

    /// Says whether a change to this file takes effect only when the runtime restarts.
    pub fn reads_at_start(&self, path: &str) -> bool {
        let covers =
            |place: &&str| path == *place || (place.ends_with('/') && path.starts_with(place));
        self.configs.iter().any(covers) && !self.read_live.iter().any(covers)
    }
}
