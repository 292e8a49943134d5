//! apt and dnf install and upgrade from signed repositories, by the commands of `docs/guides/repositories.md`.

use crate::support::Shell;
use crate::support::site::{APT, DNF, Family, Site};
use crate::support::stand_in::StandIn;

fn publish(site: &Site, revision: u32) {
    site.publish(&format!(
        "version: 1.34.3\npackage: {{revision: {revision}}}\nkubelet: {{maxPods: {revision}}}\n\
         hosts: {{'worker-[1:2]': }}"
    ));
}

fn assert_has(site: &Site, revision: u32) {
    site.machine.run(&format!(
        "grep -x 'maxPods: {revision}' /etc/kubernetes/kubelet-config.yaml"
    ));
}

fn site_with_official_packages(family: &'static Family) -> Site {
    let site = Site::new(family);
    site.vendor_offers(&[
        StandIn::kubelet("1.34.3"),
        StandIn::empty("kubernetes-cni", "1.7.1"),
    ]);
    site
}

fn installs_and_upgrades(site: &Site) {
    let manager = site.family.name;
    publish(site, 1);
    site.follow(&format!("Install with {manager}"));
    assert_has(site, 1);
    publish(site, 2);
    site.follow(&format!("Upgrade with {manager}"));
    assert_has(site, 2);
}

/// Another host's package takes over, and the old one's removal leaves the unit enabled.
fn assert_changes_host(site: &Site, command: &str) {
    site.machine.run(command);
    site.machine.run(
        "grep -r -e --hostname-override=worker-2 /etc/systemd/system
         test -f /etc/systemd/system/multi-user.target.wants/kubelet.service",
    );
}

#[test]
fn apt() {
    let site = site_with_official_packages(&APT);
    installs_and_upgrades(&site);
    assert_changes_host(&site, "apt-get install -y kubelet-node-worker-2");
    site.machine.run(
        "sed -i 's/^Date: .../Date: Any/' /srv/nodes/deb/InRelease && rm -r /var/lib/apt/lists/*",
    );
    site.machine.refuses("apt-get update", "BADSIG");
}

#[test]
fn dnf() {
    let site = site_with_official_packages(&DNF);
    // As in the repository file that Kubernetes' own instructions give.
    site.machine.run(
        "echo 'exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni' >>/etc/yum.repos.d/kubernetes.repo",
    );
    installs_and_upgrades(&site);
    assert_changes_host(&site, "dnf install -y --allowerasing kubelet-node-worker-2");
    site.machine
        .run("cd && /usr/local/bin/nodepack build --revision 3");
    site.follow("Index for dnf");
    site.machine.refuses(
        "dnf upgrade -y --refresh kubelet-node-worker-2",
        "is not signed",
    );
}
