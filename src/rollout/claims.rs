//! Keeps two runs off one host.
//!
//! A run leaves its name on each host that it will change, for a time that it keeps renewing. So the
//! claims of a run that was killed expire. On the machine where it ran they end at once, since a run
//! also holds the lock of a local file under its name.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use super::host::in_parallel;
use super::machines::Machines;
use crate::remote::ssh::Unreachable;

const RETRIES: usize = 2;

pub fn random_id() -> anyhow::Result<String> {
    let number = getrandom::u64().map_err(|cause| anyhow!("there is no randomness: {cause}"))?;
    Ok(format!("{number:016x}"))
}

/// Gives how long a claim lasts. It grows with the fleet, so that renewals stay at a few a second.
pub fn lifetime(hosts: usize) -> Duration {
    Duration::from_secs(hosts.max(90) as u64)
}

/// This run's name, and the sign that it is alive.
pub struct Run {
    pub id: String,
    _locked: File,
}

fn sign_of(run: &str) -> PathBuf {
    std::env::temp_dir().join(format!("nodepack-rollout-{run}"))
}

impl Run {
    pub fn start() -> anyhow::Result<Self> {
        let id = random_id()?;
        let path = sign_of(&id);
        let locked = File::create_new(&path).and_then(|file| file.lock().map(|()| file));
        Ok(Self {
            _locked: locked.with_context(|| format!("cannot create {}", path.display()))?,
            id,
        })
    }

    /// Says whether a run was started on this machine, and has ended. Its name comes from a node.
    pub fn has_ended(id: &str) -> bool {
        id.bytes().all(|byte| byte.is_ascii_hexdigit())
            && File::open(sign_of(id)).is_ok_and(|file| file.try_lock_shared().is_ok())
    }

    /// Ends a run that has no claims left, so that nobody will ask about it.
    pub fn forget(self) {
        fs::remove_file(sign_of(&self.id)).ok();
    }
}

pub struct Claims<'a> {
    pub machines: &'a dyn Machines,
    pub hosts: &'a [Arc<str>],
    pub connections: usize,
    pub has_ended: &'a (dyn Fn(&str) -> bool + Sync),
}

/// What came of work under claims.
pub struct Held<T> {
    pub result: anyhow::Result<T>,
    pub are_all_released: bool,
}

impl Claims<'_> {
    /// Does `work` while every host is claimed, or fails if another run has one.
    pub fn hold<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> Held<T> {
        let mut hosts = self.hosts.to_vec();
        hosts.sort();
        // The first goes alone, so that of two runs which start together one gets all.
        let (first, rest) = hosts.split_at(hosts.len().min(1));
        if let Err(error) = self.take(first) {
            return Held {
                result: Err(error),
                are_all_released: true,
            };
        }
        let result = self.take(rest).and_then(|()| self.while_renewing(work));
        let released = in_parallel(&hosts, self.connections, |host| {
            self.machines.release(host).is_ok()
        });
        Held {
            result,
            are_all_released: released.is_ok_and(|each| !each.contains(&false)),
        }
    }

    fn take(&self, hosts: &[Arc<str>]) -> anyhow::Result<()> {
        let results = in_parallel(hosts, self.connections, |host| self.take_one(host))?;
        results.into_iter().collect()
    }

    fn take_one(&self, host: &str) -> anyhow::Result<()> {
        let claim = |dead| {
            let mut holder = self.machines.claim(host, dead);
            // Among hundreds of connections, one may well drop.
            for _ in 0..RETRIES {
                if holder
                    .as_ref()
                    .is_err_and(|error| error.is::<Unreachable>())
                {
                    holder = self.machines.claim(host, dead);
                }
            }
            holder.with_context(|| format!("cannot claim {host}"))
        };
        let Some(holder) = claim(None)? else {
            return Ok(());
        };
        if (self.has_ended)(&holder.run) && claim(Some(&holder.run))?.is_none() {
            return Ok(());
        }
        bail!(
            "another rollout is under way, and has claimed {host}; if it has ended, its claim expires in {} s",
            holder.seconds_left
        );
    }

    fn while_renewing<T>(&self, work: impl FnOnce() -> T) -> T {
        let period = lifetime(self.hosts.len()) / 3;
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    // A claim that is lost shows at that host's next step.
                    let renew = |host: &Arc<str>| self.machines.claim(host, None).is_ok();
                    in_parallel(self.hosts, self.connections.div_ceil(4), renew).ok();
                }
            });
            let result = work();
            drop(running);
            result
        })
    }
}
