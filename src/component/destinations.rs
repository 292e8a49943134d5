//! Whether a bundle's paths can all exist on a node, beside kubeadm and other packages.

use std::collections::BTreeMap;

use super::kubeadm::layout as kubeadm;
use super::kubelet::layout::{DEB_ENVIRONMENT, RPM_ENVIRONMENT, UNIT_FOLDERS};
use crate::base::source::Span;
use crate::catalog::tool::Tool;
use crate::diagnostic::{Finding, quoted, rules};
use crate::profile::host::Host;
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubeadm::Role;
use crate::tree::bundle::Bundle;
use crate::tree::file::File;
use crate::tree::special::Special;

rules! {
    PATH_COLLISION = "path-collision", Blocking,
        "Two of a host's files have one path, or one lies inside the other.",
        "move one of them; to change a generated file, override its template";
    FOREIGN_PATH = "foreign-path", Error,
        "The path belongs to an official package, so dpkg and rpm refuse to install; or kubeadm writes or forbids it.",
        "use `flags`, `kubelet` or another path instead";
    OWNED_PATH = "owned-path", Warning,
        "A package that many nodes have owns the path. Beside that package, dpkg and rpm refuse to install.",
        "set `staged: true` on the file, so that `kubelet-node` puts it in place and keeps what it displaces";
    VOLATILE_PATH = "volatile-path", Warning,
        "`/run` is emptied at every boot, so a unit there is gone and the kubelet does not come back.",
        "use /etc/systemd/system or /usr/local/lib/systemd/system";
    UNIT_DIR_NOT_SEARCHED = "unit-dir-not-searched", Warning,
        "systemd loads units only from its own folders.",
        "use /etc/systemd/system or /usr/local/lib/systemd/system", [UnusedSetting];
}

/// What every package adds to the rendered files.
pub const PACKAGED: [&str; 9] = [
    "/etc/apt/apt.conf.d/80kubelet-node",
    "/etc/apt/preferences.d/zz-kubelet-node",
    "/usr/lib/systemd/system/kubelet-node-boot.service",
    "/usr/lib/systemd/system/kubelet-node-watch.service",
    "/usr/lib/systemd/system/multi-user.target.d/kubelet-node.conf",
    "/usr/sbin/kubelet-node",
    "/usr/share/kubelet-node",
    "/usr/share/man/man8/kubelet-node.8.gz",
    "/var/lib/kubelet-node",
];

/// The files of the official Kubernetes packages.
const OFFICIAL: [(&str, Tool); 12] = [
    ("/usr/bin/kubelet", Tool::Kubelet),
    (DEB_ENVIRONMENT, Tool::Kubelet),
    (RPM_ENVIRONMENT, Tool::Kubelet),
    (STOCK_UNIT, Tool::Kubelet),
    ("/usr/bin/kubeadm", Tool::Kubeadm),
    (STOCK_DROP_IN, Tool::Kubeadm),
    ("/usr/bin/kubectl", Tool::Kubectl),
    ("/usr/bin/crictl", Tool::Crictl),
    ("/opt/cni/bin/bridge", Tool::Cni),
    ("/opt/cni/bin/host-local", Tool::Cni),
    ("/opt/cni/bin/loopback", Tool::Cni),
    ("/opt/cni/bin/portmap", Tool::Cni),
];
const STOCK_UNIT: &str = "/usr/lib/systemd/system/kubelet.service";
const STOCK_DROP_IN: &str = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";

/// Each row is a path that people ship, and the packages that own it.
const OWNED_PATHS: &str = include_str!("../../data/owned-paths.tsv");

/// A package with a file in the place of one of these cannot be installed.
const SYSTEM_FOLDERS: &str = "/bin /boot /dev /etc /home /lib /mnt /opt /proc /root /run /sbin \
    /srv /sys /tmp /usr /var /etc/cni /etc/cni/net.d /etc/containerd /etc/default /etc/kubernetes \
    /etc/kubernetes/manifests /etc/kubernetes/pki /etc/modprobe.d /etc/modules-load.d /etc/ssl \
    /etc/sysconfig /etc/sysctl.d /etc/systemd /etc/systemd/system /opt/cni /opt/cni/bin /usr/bin \
    /usr/lib /usr/local /usr/local/bin /usr/local/sbin /usr/sbin /usr/share /var/lib \
    /var/lib/kubelet /var/log";

pub fn check(host: &Host, bundle: &Bundle, findings: &mut Vec<Finding>) {
    let files = bundle
        .files
        .iter()
        .map(|(path, file)| Claim::of_file(path, file));
    let specials = bundle.specials.iter();
    let claims = files.chain(specials.map(|(path, special)| Claim::of_special(path, special)));
    // Only a profile's own paths can go wrong.
    if claims.clone().any(|claim| claim.origin.is_some()) {
        collisions(host, claims.clone(), findings);
    }
    for claim in claims.filter(|claim| claim.origin.is_some()) {
        findings.extend(foreign(host, &claim));
    }
    let unit_dir = &host.paths.unit_dir;
    if !UNIT_FOLDERS.contains(&unit_dir.as_str()) {
        let message = format!(
            "paths.unitDir is {}, where systemd does not look for units",
            quoted(unit_dir)
        );
        findings.push(UNIT_DIR_NOT_SEARCHED.finding(message).at(unit_dir.span()));
    } else if unit_dir.starts_with("/run/") {
        let message = format!(
            "paths.unitDir is {}, which does not outlast a reboot",
            quoted(unit_dir)
        );
        findings.push(VOLATILE_PATH.finding(message).at(unit_dir.span()));
    }
    if host.join.get() == Join::Kubeadm {
        moved_kubeconfigs(host, findings);
    }
}

/// A path that a file, a folder or a link of a bundle takes.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    path: &'a str,
    origin: Option<&'a Span>,
    is_staged: bool,
    is_folder: bool,
}

impl<'a> Claim<'a> {
    pub fn of_file(path: &'a str, file: &'a File) -> Self {
        Self {
            path,
            origin: file.origin.as_ref(),
            is_staged: file.is_staged,
            is_folder: false,
        }
    }

    fn of_special(path: &'a str, special: &'a Special) -> Self {
        Self {
            path,
            origin: special.origin.as_ref(),
            is_staged: special.is_staged,
            is_folder: special.target().is_none(),
        }
    }

    pub fn collision(&self, other: &Self) -> Finding {
        let which = match other.origin {
            Some(_) => "another file",
            None => "a file that nodepack writes",
        };
        let (path, other_path) = (quoted(self.path), quoted(other.path));
        PATH_COLLISION
            .finding(format!(
                "the destination {path} collides with {which}, {other_path}"
            ))
            .at(self.origin)
            .also(other.origin, "the other")
    }
}

/// Gives the path at which a file ends up where `/lib`, `/bin` and `/sbin` are links into `/usr`.
fn merged_usr(path: &str) -> String {
    if ["/lib/", "/bin/", "/sbin/"]
        .iter()
        .any(|top| path.starts_with(top))
    {
        format!("/usr{path}")
    } else {
        path.to_owned()
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_system_folder(place: &str) -> bool {
    SYSTEM_FOLDERS.split(' ').any(|folder| folder == place)
}

fn collisions<'a>(
    host: &Host,
    claims: impl Iterator<Item = Claim<'a>>,
    findings: &mut Vec<Finding>,
) {
    let mut by_place: BTreeMap<String, Claim> = BTreeMap::new();
    for claim in claims {
        if let Some(other) = by_place.insert(merged_usr(claim.path), claim) {
            findings.push(claim.collision(&other));
        }
    }
    for (place, claim) in &by_place {
        let folders = place.match_indices('/').map(|(end, _)| &place[..end]);
        let mut above = folders.filter_map(|folder| by_place.get_key_value(folder));
        // What stands in the place of a system folder has its own finding.
        let in_the_way =
            above.find(|(folder, other)| !other.is_folder && !is_system_folder(folder));
        if let Some((_, other)) = in_the_way {
            findings.push(claim.collision(other));
        }
        let finding = taken_place(host, claim, place);
        findings.extend(finding.map(|finding| finding.at(claim.origin)));
    }
}

/// Reports a place that the system, or the rest of the package, needs for itself.
fn taken_place(host: &Host, claim: &Claim, place: &str) -> Option<Finding> {
    let path = claim.path;
    let collides = |other: &str| {
        PATH_COLLISION.finding(format!(
            "the destination {} collides with {other}",
            quoted(path)
        ))
    };
    // A folder at the top has a mode of its own, or is a link, and a tarball would undo either.
    let is_ordinary_folder = claim.is_folder && place.matches('/').count() > 1;
    if is_system_folder(place) && !is_ordinary_folder {
        let finding = collides("a folder of the node");
        return Some(finding.with_help("add the file's own name to the path"));
    }
    let overlaps = |own: &&str| is_within(place, own) || is_within(own, place);
    if let Some(own) = PACKAGED.into_iter().find(overlaps) {
        return Some(collides(&format!("{own}, which every package holds")));
    }
    let lies_there = |tool: &Tool| match tool {
        Tool::Kubelet => place == merged_usr(&host.paths.kubelet),
        Tool::Cni => false,
        _ => place.strip_prefix("/usr/bin/") == Some(tool.name()),
    };
    let mut embedded = Tool::ALL.into_iter().filter(|tool| host.embeds(*tool));
    let finding = collides(&format!(
        "the embedded binaries.{}",
        embedded.find(lies_there)?.name()
    ));
    Some(finding.with_help("remove one of the two"))
}

/// Reports a path that kubeadm or another package has a claim to.
fn foreign(host: &Host, claim: &Claim) -> Option<Finding> {
    let (place, shown) = (merged_usr(claim.path), quoted(claim.path));
    let finding = if is_kubeadms(host, &place) {
        FOREIGN_PATH.finding(format!(
            "{shown} is a file that kubeadm writes or that its preflight forbids"
        ))
    } else if claim.is_staged {
        return None;
    } else if let Some(tool) = official_owner(host, &place) {
        let package = tool.package();
        FOREIGN_PATH
            .finding(format!("{shown} belongs to the official {package} package"))
            .with_help("use `flags`, `kubelet` or another path, or set `staged: true` on the file")
    } else {
        let mut rows = OWNED_PATHS.lines().filter_map(|row| row.split_once('\t'));
        let (_, packages) = rows.find(|(owned, _)| *owned == place)?;
        OWNED_PATH.finding(format!("{shown} belongs to the package {packages}"))
    };
    Some(finding.at(claim.origin))
}

fn is_kubeadms(host: &Host, place: &str) -> bool {
    // A control plane may be given its CA.
    let is_worker = matches!(host.kubeadm_role(), None | Some(Role::Worker));
    host.join.get() == Join::Kubeadm
        && kubeadm::WRITTEN.contains(&place)
        && (is_worker || place != kubeadm::CA)
}

fn official_owner(host: &Host, place: &str) -> Option<Tool> {
    let (_, tool) = OFFICIAL
        .into_iter()
        .find(|(official, _)| *official == place)?;
    let stands_alone = host.package.depends.value().is_some_and(|depends| {
        let mut relations = depends.iter().flat_map(|alternatives| &alternatives.value);
        !relations.any(|relation| relation.name == tool.package())
    });
    let is_free =
        host.embeds(tool) || (stands_alone && [STOCK_UNIT, STOCK_DROP_IN].contains(&place));
    (!is_free).then_some(tool)
}

fn moved_kubeconfigs(host: &Host, findings: &mut Vec<Finding>) {
    let kubeconfigs = [
        ("kubeconfig", &host.paths.kubeconfig),
        ("bootstrapKubeconfig", &host.paths.bootstrap_kubeconfig),
    ];
    for (key, path) in kubeconfigs {
        if !kubeadm::WRITTEN.contains(&path.as_str()) {
            let message = format!(
                "paths.{key} is {}, but kubeadm writes that file to a fixed place",
                quoted(path)
            );
            let finding = FOREIGN_PATH.finding(message).at(path.span());
            findings.push(finding.with_help(format!("remove `paths.{key}`")));
        }
    }
}
