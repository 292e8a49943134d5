//! `pki issue`: a certificate and a key for each host with `join: certificate`.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use indexmap::IndexSet;
use time::OffsetDateTime;

use super::Outcome;
use crate::base::ambient::Ambient;
use crate::base::atomic::{NewFile, folder_of};
use crate::component::local::LocalInputs;
use crate::fleet::{Fleet, Profiles};
use crate::pki;
use crate::pki::folder::{self, Existing};
use crate::pki::issue::{Authority, Issued};
use crate::profile::host::Host;
use crate::profile::keys::cluster::Join;
use crate::syntax::yaml::Tree;
use crate::tree::workspace::{Disk, Workspace};

pub struct Options {
    pub profiles: Profiles,
    /// Takes the place of each host's `cluster.ca`.
    pub ca: Option<PathBuf>,
    pub ca_key: Option<PathBuf>,
    /// Takes the place of each host's `credentials.dir`.
    pub output: Option<PathBuf>,
    pub days: u16,
    pub existing: Existing,
}

#[derive(Default)]
pub struct Certificates {
    pub issued: usize,
    /// The hosts that have theirs already.
    pub kept: Vec<Arc<str>>,
}

pub fn run(options: &Options, ambient: Ambient) -> anyhow::Result<Outcome<Certificates>> {
    let mut fleet = Fleet::load(&options.profiles, ambient)?;
    let mut hosts = fleet.typed();
    if fleet.report.has_errors() {
        return Ok(Outcome::stopped(fleet.report));
    }
    hosts.retain(|host| host.join.get() == Join::Certificate);
    ensure!(
        !hosts.is_empty(),
        "no host has `join: certificate`; the others get their certificates from the cluster"
    );
    let now = OffsetDateTime::from_unix_timestamp(ambient.now)?;
    let local = LocalInputs::new(&Disk, ambient);
    let mut authorities: HashMap<PathBuf, Authority> = HashMap::new();
    let mut owners = HashMap::new();
    let mut recovered = HashSet::new();
    let mut files = Vec::new();
    let mut certificates = Certificates::default();
    for host in &hosts {
        let lacks =
            |key, option| format!("host {} has no {key}; set it, or give {option}", host.name);
        let folder = options.output.as_ref().or(host.credentials.dir.value());
        let folder = folder.with_context(|| lacks("credentials.dir", "--output"))?;
        let ca = options.ca.as_ref().or(host.cluster.ca.value());
        let ca = ca.with_context(|| lacks("cluster.ca", "--ca"))?;
        for folder in [folder, folder_of(ca)] {
            if recovered.insert(folder) {
                folder::recover(folder)?;
            }
        }
        let paths = pki::file_names(&host.name).map(|name| folder.join(name));
        for path in &paths {
            refuse_authority_file(path, host, ca, options)?;
            // The key of `a` and the certificate of `a-key` have one name.
            if let Some(other) = owners.insert(Disk.identity(path), &host.name) {
                let (name, path) = (&host.name, path.display());
                bail!("the hosts {other} and {name} would share {path}; rename one");
            }
        }
        if options.existing == Existing::Keep && has_pair(host, &paths)? {
            certificates.kept.push(Arc::clone(&host.name));
            continue;
        }
        let authority = match authorities.entry(ca.clone()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(slot) => slot.insert(load_authority(ca, options, &local, now)?),
        };
        // With `nodeName: auto` the machine is expected to bear the host's name.
        let node = host.registered_name().unwrap_or(&host.name);
        let issued = authority.issue(node, &names_of(host, node), now, options.days)?;
        files.extend(files_of(folder, &host.name, issued));
        certificates.issued += 1;
    }
    folder::write(&files, options.existing)?;
    Ok(Outcome::done(fleet.report, certificates))
}

/// Says whether a host has its certificate and its key. One without the other is an error, since the
/// other may be kept elsewhere on purpose.
fn has_pair(host: &Host, [certificate, key]: &[PathBuf; 2]) -> anyhow::Result<bool> {
    let (present, absent) = match (certificate.exists(), key.exists()) {
        (true, false) => (certificate, key),
        (false, true) => (key, certificate),
        (both, _) => return Ok(both),
    };
    bail!(
        "{} already exists without {}, and nothing was written; remove it, or give `--force --host {}`",
        present.display(),
        absent.display(),
        host.name
    )
}

/// Gives the files of a certificate and its key, under the name of their holder.
pub fn files_of(folder: &Path, name: &str, issued: Issued) -> [NewFile; 2] {
    let [certificate, key] = pki::file_names(name).map(|name| folder.join(name));
    [
        NewFile {
            path: certificate,
            mode: 0o644,
            text: issued.certificate,
        },
        NewFile {
            path: key,
            mode: 0o600,
            text: issued.key,
        },
    ]
}

/// Lists the names and addresses that a client may reach the node's kubelet by.
fn names_of(host: &Host, node: &str) -> Vec<String> {
    let mut names = IndexSet::from([node, &host.name]);
    names.extend(
        host.node_ip
            .items()
            .iter()
            .map(|address| address.value.text.as_str()),
    );
    let by_flag = host
        .flag("node-ip")
        .map_or(&[][..], |flag| flag.value.items());
    let by_flag = by_flag.iter().filter_map(Tree::text);
    names.extend(by_flag.flat_map(|text| text.split(',')).map(str::trim));
    names.into_iter().map(str::to_owned).collect()
}

fn refuse_authority_file(
    path: &Path,
    host: &Host,
    ca: &Path,
    options: &Options,
) -> anyhow::Result<()> {
    let own = keys_beside(ca).into_iter().chain([ca.to_owned()]);
    let mut own = own.chain(options.ca_key.clone());
    ensure!(
        !own.any(|own| Disk.identity(&own) == Disk.identity(path)),
        "{} of host {} would take the place of the CA's",
        path.display(),
        host.name
    );
    Ok(())
}

/// Gives the names that cfssl and kubeadm use for a certificate's key.
fn keys_beside(certificate: &Path) -> [PathBuf; 2] {
    let stem = certificate.file_stem().unwrap_or_default().display();
    [format!("{stem}-key.pem"), format!("{stem}.key")].map(|name| certificate.with_file_name(name))
}

fn load_authority(
    certificate: &Path,
    options: &Options,
    local: &LocalInputs,
    now: OffsetDateTime,
) -> anyhow::Result<Authority> {
    let read = |path: &Path| {
        let text = local.credential(path);
        text.with_context(|| format!("cannot read {}", path.display()))
    };
    let (text, shown) = (read(certificate)?, certificate.display());
    let beside = keys_beside(certificate)
        .into_iter()
        .find(|path| path.exists());
    let key = options.ca_key.clone().or(beside);
    let key = key.with_context(|| format!("there is no key beside {shown}; give --ca-key"))?;
    Authority::load(&text, &read(&key)?, now)
        .with_context(|| format!("cannot issue from {shown} and {}", key.display()))
}
