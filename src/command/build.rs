//! `build`: each host's package and the shared ones, in every chosen format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rayon::prelude::*;

use super::fetch::Store;
use super::revisions::Previous;
use super::{Outcome, open_folder};
use crate::base::ambient::{Ambient, Work};
use crate::base::limits;
use crate::binaries::lock::Lock;
use crate::binaries::{Binary, Identity};
use crate::compile::cohort_size;
use crate::component::first_boot;
use crate::diagnostic::{Finding, Report};
use crate::fleet::{Fleet, Profiles};
use crate::format::signer::Signer;
use crate::format::{self, Format, Packer};
use crate::output::folder::{self, Folder, Staged};
use crate::output::history::History;
use crate::output::packages::{self, Offered, Stager};
use crate::package::{self, HostPackage, SharedPackage};
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::profile::overrides;
use crate::profile::revision::Revision;
use crate::tree::workspace::{Disk, Workspace};

pub struct Options {
    pub profiles: Profiles,
    pub output: PathBuf,
    /// None stands for each host's own.
    pub formats: Vec<Format>,
    /// Takes the place of `package.revision`.
    pub revision: Option<Revision>,
    /// A manifest of what has been published, or a folder with one.
    pub previous: Option<PathBuf>,
    pub sign_key: Option<PathBuf>,
    pub store: Store,
}

pub struct Built {
    pub hosts: usize,
    pub packages: folder::Outcome,
    pub packages_with_secrets: usize,
    /// The hosts' packages whose content changed under the same version and revision.
    pub changed_in_place: Vec<String>,
    /// The same of the packages that hosts share.
    pub shared_changed_in_place: Vec<String>,
}

const CANNOT_COMPRESS: &str = "cannot compress the shared files";

type Binaries = BTreeMap<Identity, Binary>;

/// One package to write.
struct Job<'a> {
    content: Content<'a>,
    format: Format,
}

enum Content<'a> {
    Host(&'a HostPackage),
    Shared(SharedPackage<'a>),
}

pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Outcome<Built>> {
    let time = file_time(ambient)?;
    let signer = options
        .sign_key
        .as_deref()
        .map(|key| signer(key, ambient))
        .transpose()?;
    let published = options.previous.as_deref().map(History::read).transpose()?;
    let mut fleet = Fleet::load(&options.profiles, ambient)?;
    if let Some(revision) = options.revision {
        fleet.layers.push(overrides::assignment(&format!(
            "package.revision={revision}"
        ))?);
    }
    let mut hosts = fleet.compile(HostPackage::new);
    // Packing needs the memory of their profiles.
    fleet.hosts = Vec::new();
    if !options.formats.is_empty() {
        let formats = BTreeSet::from_iter(options.formats.iter().copied());
        for host in &mut hosts {
            host.formats = formats.iter().copied().collect();
        }
    }
    for host in &hosts {
        for format in &host.formats {
            fleet
                .report
                .extend_for(&host.host, first_boot::check(*format, host.files()));
        }
    }
    let binaries = supply(options, &hosts, ambient, &mut fleet.report)?;
    let shared = shared_binaries(&hosts, &binaries, &mut fleet.report);
    if let Some(history) = &published
        && !fleet.report.has_errors()
    {
        let previous = Previous {
            history,
            is_published: true,
        };
        let faults = shared
            .iter()
            .filter_map(|shared| previous.judge_shared(shared.binary));
        fleet.report.extend(faults);
        number(&mut hosts, &previous, &binaries, &mut fleet.report);
    }
    if fleet.report.has_errors() {
        return Ok(Outcome::stopped(fleet.report));
    }

    let mut folder = open_folder(&options.output, packages::MANIFEST, ambient)?;
    if let Some(history) = published {
        folder.history = history;
    } else {
        let history = History::of(&folder.previous, &folder.earlier);
        let previous = Previous {
            history: &history,
            is_published: false,
        };
        number(&mut hosts, &previous, &binaries, &mut fleet.report);
        // Where revisions are only ever raised by hand, a manifest stays a list of the folder's files.
        if !folder.earlier.is_empty() || hosts.iter().any(|host| host.revision == Revision::Auto) {
            folder.history = history;
        }
    }
    let jobs = jobs(&shared, &hosts);
    let packer = packer(time, signer, &jobs, &hosts)?;
    ambient.progress.begin("Packing", Work::Steps(jobs.len()));
    let staged = stage(&jobs, &folder, packer, &binaries, ambient)?;
    ambient.progress.end();
    let host_count = hosts.len();
    // Likewise, the manifest needs that of the packages.
    drop(hosts);

    let is_in_scope = |host: Option<&str>| match host {
        Some(host) => fleet.scope.holds(host),
        None => fleet.scope.is_everything(),
    };
    let facts = staged
        .iter()
        .filter_map(|staged| staged.entry.package.as_ref());
    // With `--previous`, the output folder holds only drafts.
    let changed_in_place = |are_shared| match options.previous {
        Some(_) => Vec::new(),
        None => packages::changed_in_place(&folder, &staged, are_shared),
    };
    let built = Built {
        hosts: host_count,
        packages_with_secrets: facts.filter(|facts| facts.holds_secrets).count(),
        changed_in_place: changed_in_place(false),
        shared_changed_in_place: changed_in_place(true),
        packages: packages::commit(folder, &staged, is_in_scope, !options.formats.is_empty())?,
    };
    Ok(Outcome::done(fleet.report, built))
}

/// Gives each host's package its revision, or reports what is wrong with the one that it has.
fn number(
    hosts: &mut [HostPackage],
    previous: &Previous,
    binaries: &Binaries,
    report: &mut Report,
) {
    let numbered = hosts.par_iter_mut().map(|host| {
        let embedded = embedded_in(host, binaries);
        previous.number(host, &embedded)
    });
    let findings: Vec<Option<Finding>> = numbered.collect();
    for (host, finding) in hosts.iter().zip(findings) {
        report.extend_for(&host.host, finding);
    }
}

/// Stages every package. Binaries are compressed only if a package that holds them has changed.
fn stage(
    jobs: &[Job],
    folder: &Folder,
    mut packer: Packer,
    binaries: &Binaries,
    ambient: Ambient,
) -> anyhow::Result<Vec<Staged>> {
    let stager = Stager::new(folder);
    let offer = |(job, built): (&Job, package::Built)| {
        let offered = stager.offer(&packer, job.host(), built);
        if let Ok(Offered::Staged(_)) = offered {
            ambient.progress.advance(1);
        }
        offered
    };
    let offer_cohort = |cohort: &[Job]| {
        let built = Vec::from_iter(cohort.iter().map(|job| job.finish(binaries)));
        Vec::from_iter(cohort.iter().zip(built).map(offer))
    };
    let offered: Vec<Offered> = jobs
        .par_chunks(cohort_size(jobs.len()))
        .flat_map_iter(offer_cohort)
        .collect::<anyhow::Result<_>>()?;
    let needed = offered.iter().flat_map(|offered| match offered {
        Offered::Staged(_) => &[][..],
        Offered::NeedsBinaries(contents) => contents,
    });
    packer.share(needed.cloned()).context(CANNOT_COMPRESS)?;
    let finish = |(job, offered): (&Job, Offered)| match offered {
        Offered::Staged(staged) => Ok(staged),
        Offered::NeedsBinaries(_) => {
            ambient.progress.advance(1);
            stager.write(&packer, job.host(), job.finish(binaries))
        }
    };
    jobs.par_iter().zip(offered).map(finish).collect()
}

impl Job<'_> {
    /// Names the host, unless hosts share the package.
    fn host(&self) -> Option<&str> {
        match &self.content {
            Content::Shared(_) => None,
            Content::Host(host) => Some(&host.host),
        }
    }

    fn finish(&self, binaries: &Binaries) -> package::Built {
        match &self.content {
            Content::Shared(package) => package.finish(self.format),
            Content::Host(host) => host.finish(self.format, &embedded_in(host, binaries)),
        }
    }
}

/// Gives the time of every file and header, as reproducible-builds.org has it passed.
fn file_time(ambient: Ambient) -> anyhow::Result<u32> {
    match (ambient.variable)("SOURCE_DATE_EPOCH").as_deref() {
        None | Some("") => Ok(format::DEFAULT_TIME),
        Some(text) => text.parse().ok().with_context(|| {
            let most = u32::MAX;
            format!("SOURCE_DATE_EPOCH is `{text}`, but must be seconds since 1970, up to {most}")
        }),
    }
}

fn signer(key: &Path, ambient: Ambient) -> anyhow::Result<Signer> {
    let load = || {
        let passphrase = (ambient.variable)("NODEPACK_SIGNING_PASSPHRASE");
        Signer::new(
            &Disk.read(key, limits::TEXT_BYTES)?,
            passphrase,
            ambient.now.try_into()?,
        )
    };
    load().with_context(|| format!("cannot sign with {}", key.display()))
}

/// Makes a packer that has compressed what many packages hold, if any format can reuse that.
fn packer(
    time: u32,
    signer: Option<Signer>,
    jobs: &[Job],
    hosts: &[HostPackage],
) -> anyhow::Result<Packer> {
    let mut shared = Vec::new();
    if jobs.iter().any(|job| !job.format.is_first_boot()) {
        let of_hosts = hosts.iter().flat_map(|host| host.files().files.values());
        let contents = of_hosts.map(|file| &file.content);
        shared.extend(contents.filter(|content| content.is_shared).cloned());
        shared.extend(package::common_contents());
    }
    Packer::new(time, shared, signer).context(CANNOT_COMPRESS)
}

/// Finds and verifies each distinct binary, once.
fn supply(
    options: &Options,
    hosts: &[HostPackage],
    ambient: Ambient,
    report: &mut Report,
) -> anyhow::Result<Binaries> {
    let is_installed =
        |host: &&HostPackage| host.formats.iter().any(|format| !format.is_first_boot());
    let specs = hosts
        .iter()
        .filter(is_installed)
        .flat_map(|host| &host.wanted);
    let specs: BTreeMap<_, _> = specs.map(|spec| (spec.identity(), spec)).collect();
    let mut binaries = Binaries::new();
    if specs.is_empty() {
        return Ok(binaries);
    }
    let (cache, lock) = (
        options.store.cache(ambient),
        Lock::read(&options.store.lock)?,
    );
    let command = options.store.fetch_command(&options.profiles);
    for (identity, spec) in specs {
        match cache.supply(spec, &lock, &command) {
            Ok(binary) => {
                binaries.insert(identity, binary);
            }
            Err(finding) => report.add(*finding, None),
        }
    }
    Ok(binaries)
}

fn binaries_of<'a>(host: &HostPackage, binaries: &'a Binaries) -> impl Iterator<Item = &'a Binary> {
    host.wanted
        .iter()
        .filter_map(|spec| binaries.get(&spec.identity()))
}

fn embedded_in<'a>(host: &HostPackage, binaries: &'a Binaries) -> Vec<&'a Binary> {
    if host.embeds_binaries {
        binaries_of(host, binaries).collect()
    } else {
        Vec::new()
    }
}

/// A binary that gets a package of its own, in each format that one of its hosts has.
struct Shared<'a> {
    binary: &'a Binary,
    formats: BTreeSet<Format>,
}

fn shared_binaries<'a>(
    hosts: &[HostPackage],
    binaries: &'a Binaries,
    report: &mut Report,
) -> Vec<Shared<'a>> {
    let mut shared = BTreeMap::new();
    for host in hosts.iter().filter(|host| !host.embeds_binaries) {
        for binary in binaries_of(host, binaries) {
            let spec = &binary.wanted;
            let release = shared.entry((spec.tool, &spec.version, spec.arch));
            let first = release.or_insert(Shared {
                binary,
                formats: BTreeSet::new(),
            });
            first
                .formats
                .extend(host.formats.iter().filter(|format| !format.is_first_boot()));
            report.extend_for(&host.host, disagreement(first.binary, binary));
        }
    }
    shared.into_values().collect()
}

/// Lists every package to build.
fn jobs<'a>(shared: &[Shared<'a>], hosts: &'a [HostPackage]) -> Vec<Job<'a>> {
    let mut jobs = Vec::new();
    for Shared { binary, formats } in shared {
        jobs.extend(formats.iter().map(|&format| Job {
            content: Content::Shared(SharedPackage { binary }),
            format,
        }));
    }
    for host in hosts {
        jobs.extend(host.formats.iter().map(|&format| Job {
            content: Content::Host(host),
            format,
        }));
    }
    jobs
}

/// Reports two binaries of one release whose files differ.
fn disagreement(first: &Binary, second: &Binary) -> Option<Finding> {
    let digests = |binary: &Binary| -> Vec<[u8; 32]> {
        binary
            .files
            .iter()
            .map(|(_, file)| *file.content.sha256())
            .collect()
    };
    if digests(first) == digests(second) {
        return None;
    }
    let spec = &second.wanted;
    let message = format!(
        "two different files are given for {spec}, but its shared package can hold only one"
    );
    let finding = CONFLICTING_SETTINGS
        .at(&spec.span, message)
        .also(Some(&first.wanted.span), "the other");
    Some(finding.with_help("name the same file, or set `package.embedBinaries: true`"))
}
