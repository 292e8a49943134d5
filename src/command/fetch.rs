//! `fetch`: downloads the binaries that profiles name, and pins their digests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Outcome;
use crate::base::ambient::Ambient;
use crate::binaries::cache::{Cache, Refused};
use crate::binaries::download::Downloader;
use crate::binaries::lock::Lock;
use crate::binaries::{self, BAD_BINARY, BinarySpec};
use crate::diagnostic::Report;
use crate::fleet::{DEFAULT_PATH, Fleet, Profiles};

pub const DEFAULT_LOCK: &str = "nodepack.lock";

/// Where downloads are kept and pinned.
pub struct Store {
    /// Absent for the user's own cache folder.
    pub cache: Option<PathBuf>,
    pub lock: PathBuf,
}

impl Store {
    pub fn cache(&self, ambient: Ambient) -> Cache {
        if let Some(folder) = &self.cache {
            return Cache::new(folder);
        }
        let folder = |name| {
            (ambient.variable)(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let home_cache = || folder("HOME").unwrap_or_default().join(".cache");
        Cache::new(
            &folder("XDG_CACHE_HOME")
                .unwrap_or_else(home_cache)
                .join("nodepack"),
        )
    }

    /// Spells the command that fetches what these profiles need into this store.
    pub fn fetch_command(&self, Profiles { paths, selection }: &Profiles) -> String {
        let mut words = vec!["nodepack".to_owned(), "fetch".to_owned()];
        if paths != &[Path::new(DEFAULT_PATH)] {
            words.extend(paths.iter().map(|path| path.display().to_string()));
        }
        if let Some(version) = &selection.kubernetes_version {
            words.extend(["--kubernetes-version".into(), version.clone()]);
        }
        if let Some(cache) = &self.cache {
            words.extend(["--cache".into(), cache.display().to_string()]);
        }
        if self.lock != Path::new(DEFAULT_LOCK) {
            words.extend(["--lock".into(), self.lock.display().to_string()]);
        }
        for assignment in &selection.assignments {
            // The others do not bear on the binaries, and may hold a secret.
            if ["binaries", "version", "arch"]
                .iter()
                .any(|key| assignment.starts_with(key))
            {
                words.extend(["--set".into(), assignment.clone()]);
            }
        }
        words
            .into_iter()
            .map(shell_word)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn shell_word(word: String) -> String {
    if word
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./=:".contains(c))
    {
        word
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// One file to download.
pub struct Download {
    pub spec: BinarySpec,
    pub url: String,
}

/// Lists the distinct downloads of some profiles.
pub fn plan(profiles: &Profiles, ambient: Ambient) -> anyhow::Result<Outcome<Vec<Download>>> {
    let mut fleet = Fleet::load(profiles, ambient)?;
    let mut distinct = BTreeMap::new();
    for host in fleet.typed() {
        let mut findings = Vec::new();
        for spec in binaries::wanted_by(&host, &mut findings) {
            distinct.insert(spec.identity(), spec);
        }
        fleet.report.extend_for(&host.name, findings);
    }
    if fleet.report.has_errors() {
        return Ok(Outcome::stopped(fleet.report));
    }
    let downloads = distinct.into_values().filter_map(|spec| {
        let url = spec.url()?.to_owned();
        Some(Download { spec, url })
    });
    Ok(Outcome::done(fleet.report, downloads.collect()))
}

pub struct Options {
    pub store: Store,
    /// Bounds each wait for the server.
    pub timeout: Duration,
    pub retries: u32,
}

#[derive(Default)]
pub struct Fetched {
    /// The files that are not what they should be.
    pub refusals: Report,
    /// How many were not in the cache yet.
    pub downloaded: usize,
    /// What kept the run from trying the rest.
    pub failure: Option<anyhow::Error>,
}

pub fn run(downloads: &[Download], options: &Options, ambient: Ambient) -> anyhow::Result<Fetched> {
    let cache = options.store.cache(ambient);
    let mut lock = Lock::read(&options.store.lock)?;
    let downloader = Downloader::new(options.timeout, options.retries, ambient);
    let mut fetched = Fetched::default();
    for Download { spec, url } in downloads {
        let result = cache.fetch(spec, url, &lock, &downloader);
        match result.map_err(anyhow::Error::downcast::<Refused>) {
            Ok(cached) => {
                fetched.downloaded += usize::from(cached.was_downloaded);
                // At once, so that a later failure keeps this pin.
                lock = Lock::record(&options.store.lock, spec, &cached.sha256)?;
            }
            Err(Ok(cause)) => {
                let message = format!("{spec} from {url} is refused: {cause}");
                fetched
                    .refusals
                    .add(BAD_BINARY.at(&spec.span, message), None);
            }
            Err(Err(failure)) => {
                fetched.failure = Some(failure.context(format!("cannot fetch {spec}")));
                break;
            }
        }
    }
    Ok(fetched)
}
