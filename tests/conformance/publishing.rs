//! `publish.sh` of `docs/guides/ci.md` makes a site from which apt and dnf take only the hosts that changed.

use crate::support::site::{APT, DNF, Family, Site};
use crate::support::stand_in::StandIn;
use crate::support::{Shell, Work, documented};

const PACKAGE: &str = "kubelet-node-worker-1";
const URL: &str = "URL=file:///root/site/1.34";

/// Runs the script as a fresh runner does, with nothing but the site, the profiles and the key.
fn publish(site: &Site, settings: &str) {
    let work = &site.machine.work;
    work.write("root/root/publish.sh", &documented("ci.md", "Publish"));
    work.write(
        "root/root/profiles/hosts.csv",
        &format!(
            "host,version,kubelet.maxPods\nworker-1,{settings}\nworker-2,1.34.3,\nnext-1,1.35.1,\n"
        ),
    );
    work.write(
        "root/root/profiles/fleet.yaml",
        "inventory: hosts.csv\npackage: {revision: auto}\n",
    );
    site.machine
        .run("cd && PATH=/usr/local/bin:$PATH SIGNING_KEY=$(cat signing-key.asc) bash publish.sh");
}

fn follows_the_site(family: &'static Family) {
    let site = Site::new(family);
    site.vendor_offers(&[
        StandIn::kubelet("1.34.3"),
        StandIn::empty("kubernetes-cni", "1.7.1"),
    ]);
    site.machine
        .run(&format!("cd\n{}", documented("ci.md", "Start a site")));
    let upgrade = || site.follow_with(URL, &format!("Upgrade with {}", family.name));

    publish(&site, "1.34.3,50");
    site.follow_with(URL, &format!("Install with {}", family.name));
    assert_eq!(site.version_of(PACKAGE).as_deref(), Some("1.34.3-1"));

    publish(&site, "1.34.3,60");
    upgrade();
    assert_eq!(site.version_of(PACKAGE).as_deref(), Some("1.34.3-2"));

    // The next minor is in another repository, so even asking by name does not bring it.
    publish(&site, "1.35.1,60");
    upgrade();
    assert_eq!(site.version_of(PACKAGE).as_deref(), Some("1.34.3-2"));
    let published = site.machine.run("cd ~/site && ls 1.*/deb/*.deb");
    let expected = [
        "1.34/deb/kubelet-node-worker-1_1.34.3-1_amd64.deb",
        "1.34/deb/kubelet-node-worker-1_1.34.3-2_amd64.deb",
        "1.34/deb/kubelet-node-worker-2_1.34.3-1_amd64.deb",
        "1.35/deb/kubelet-node-next-1_1.35.1-1_amd64.deb",
        "1.35/deb/kubelet-node-worker-1_1.35.1-1_amd64.deb",
    ];
    assert_eq!(Vec::from_iter(published.lines()), expected);
}

#[test]
fn apt() {
    follows_the_site(&APT);
}

#[test]
fn dnf() {
    follows_the_site(&DNF);
}

#[test]
fn the_script_passes_shellcheck() {
    let work = Work::new();
    work.write("publish.sh", &documented("ci.md", "Publish"));
    work.is_silent("shellcheck publish.sh");
}
