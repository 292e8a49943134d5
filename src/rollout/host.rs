//! A host as its profile wants it, and as it is found.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use rayon::prelude::*;

use super::overlay;
use super::state::NodeStatus;
use crate::base::ambient::{Ambient, Progress, Work};
use crate::catalog::version::Version;
use crate::compile::Compiled;
use crate::diagnostic::Report;
use crate::fleet::{Fleet, Profiles};
use crate::input::live::{LiveNode, Versions};
use crate::input::read::{OpenRoot, WholeNode};
use crate::package::manifest::Manifest;
use crate::remote::files::Question;
use crate::remote::program::CannotRun;
use crate::remote::ssh::{Destination, Ssh, Unreachable};
use crate::tree::file::Owner;

/// What a host's profile wants it to be.
pub struct Wanted {
    pub compiled: Compiled,
    /// Without embedded binaries and without its digest.
    pub manifest: Manifest,
}

/// Compiles the selected hosts. The error is the findings that keep them from being built.
pub fn load(profiles: &Profiles, ambient: Ambient) -> anyhow::Result<Result<Vec<Wanted>, Report>> {
    let mut fleet = Fleet::load(profiles, ambient)?;
    let hosts = fleet.compile(|compiled| Wanted {
        manifest: Manifest::of(&compiled),
        compiled,
    });
    if fleet.report.has_errors() {
        return Ok(Err(fleet.report));
    }
    Ok(Ok(hosts))
}

/// Maps items on threads of their own, since the work is to wait for other machines.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    at_once: usize,
    work: impl Fn(&T) -> R + Sync,
) -> anyhow::Result<Vec<R>> {
    let threads = at_once.min(items.len()).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool =
        pool.with_context(|| format!("cannot start {threads} threads; lower --connections"))?;
    Ok(pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()))
}

/// Asks every host. Only an ssh that cannot be started is a failure of the whole.
pub fn ask_all<'a, T: Send>(
    hosts: &'a [Wanted],
    connections: usize,
    progress: &dyn Progress,
    ask: impl Fn(&'a Wanted) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<anyhow::Result<T>>> {
    progress.begin("Asking", Work::Steps(hosts.len()));
    let answers = in_parallel(&Vec::from_iter(hosts), connections, |&wanted| {
        let answer = ask(wanted);
        progress.advance(1);
        match answer {
            Err(error) if error.is::<CannotRun>() => Err(error),
            answer => Ok(answer),
        }
    });
    progress.end();
    answers?.into_iter().collect()
}

impl Wanted {
    pub fn name(&self) -> &Arc<str> {
        &self.compiled.host.name
    }

    pub fn version(&self) -> &Version {
        &self.compiled.host.version.value
    }

    pub fn destination(&self) -> anyhow::Result<Destination> {
        match self.compiled.host.ssh.value() {
            Some(destination) => Ok(destination.clone()),
            None => Destination::parse(self.name()).map_err(|cause| {
                anyhow!(Unreachable(format!(
                    "its name is no ssh destination, so set `ssh`: {cause}"
                )))
            }),
        }
    }

    /// Says how a package differs from one that the profile would give, if it does.
    ///
    /// Manifests are compared, and not digests, so that it needs neither the binaries nor the release
    /// of nodepack that built the package.
    pub fn mismatch(&self, built: &Manifest) -> Option<String> {
        let own = &self.manifest;
        let mut rendered = built.files.clone();
        rendered.retain(|file| file.owner != Owner::Binaries);
        let mut differing = own.files.iter().chain(&rendered);
        let differing =
            differing.find(|file| !own.files.contains(file) || !rendered.contains(file));
        if built.identity.host != own.identity.host {
            Some(format!("it is {}'s", built.identity.host))
        } else if built.identity.version != own.identity.version {
            Some(format!("it is for Kubernetes {}", built.identity.version))
        } else if built.revision < own.revision {
            Some(format!(
                "it has revision {}, not {}",
                built.revision, own.revision
            ))
        } else if built.format == 1 {
            // It records no more than these.
            (!own.has_settings_of(built)).then(|| "its settings differ".into())
        } else if let Some(file) = differing {
            Some(format!("{} differs", file.path))
        } else if built.identity != own.identity
            || built.metadata != own.metadata
            || built.preflight != own.preflight
            || built.specials != own.specials
            || !own
                .triggers
                .iter()
                .all(|trigger| built.triggers.contains(trigger))
        {
            Some("its settings or binaries differ".into())
        } else {
            None
        }
    }

    /// Fetches the node's status and files, with all that they would name beside the profile's.
    ///
    /// `also` may ask for more, in the same round trips.
    pub fn visit(&self, ssh: &Ssh, also: impl Fn(&LiveNode)) -> anyhow::Result<Found> {
        let node = LiveNode::new(ssh, &self.destination()?);
        node.ask_for(&self.compiled.bundle);
        let versions = node.fetch(None, |root: &OpenRoot| {
            node.files.ask(Question::Status);
            let after = overlay::after_installing(root, self, &mut Vec::new());
            node.kubelet_version(after.kubelet.program.as_deref());
            also(&node);
        })?;
        let status = node.files.report(Question::Status);
        Ok(Found {
            status: status.as_deref().map(NodeStatus::parse).transpose()?,
            versions,
            node,
        })
    }
}

/// A host as it is.
pub struct Found {
    pub node: LiveNode,
    pub versions: Versions,
    /// Absent if it has no package yet.
    pub status: Option<NodeStatus>,
}

impl Found {
    /// Reads the node's present files, unless it has none of a kubelet.
    pub fn present(&self, wanted: &Wanted) -> anyhow::Result<Option<WholeNode>> {
        if self.node.root().files().is_empty() {
            return Ok(None);
        }
        let version = self.versions.of_files();
        let version = version.as_ref().unwrap_or(wanted.version());
        self.node.whole(version, &mut Vec::new()).map(Some)
    }
}
