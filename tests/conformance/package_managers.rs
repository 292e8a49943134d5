//! dpkg and rpm install, upgrade, downgrade and remove the packages, on a machine where systemd does not run.

use crate::support::fleets::{self, CLUSTER};
use crate::support::machine::Machine;
use crate::support::stand_in::StandIn;
use crate::support::{NEWEST, Shell, Work, kubernetes};

const CONFIG: &str = "/etc/kubernetes/kubelet-config.yaml";
const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf";
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";

/// One manager's commands, and its words for a refusal.
struct Manager {
    format: &'static str,
    install: &'static str,
    downgrade: &'static str,
    remove: &'static str,
    verify: &'static str,
    /// What follows a package's name in its file's.
    version_glob: &'static str,
    unmet_kubelet: &'static str,
    conflict: &'static str,
    shared_file: &'static str,
    /// dpkg warns of a downgrade, and rpm refuses it.
    older: &'static str,
}

const DPKG: Manager = Manager {
    format: "deb",
    install: "dpkg -i",
    downgrade: "dpkg -i",
    remove: "dpkg --purge",
    verify: "dpkg --verify",
    version_glob: "_*",
    unmet_kubelet: "depends on kubelet (",
    conflict: "conflicts with kubelet-node",
    shared_file: "trying to overwrite",
    older: "warning: downgrading",
};

const RPM: Manager = Manager {
    format: "rpm",
    install: "rpm -U",
    downgrade: "rpm -U --oldpackage",
    remove: "rpm -e",
    verify: "rpm -V",
    version_glob: "-[0-9]*",
    unmet_kubelet: "is needed by kubelet-node-",
    conflict: "kubelet-node conflicts with",
    shared_file: "conflicts with file from",
    older: "which is newer than",
};

struct Node {
    machine: Machine,
    manager: &'static Manager,
}

impl Node {
    fn new(manager: &'static Manager, work: Work) -> Self {
        let node = Self {
            machine: Machine::new(work),
            manager,
        };
        node.machine.distribution();
        node.install_stand_ins("*");
        node
    }

    /// With the hosts `one` and `two`.
    fn with_official_kubelet(manager: &'static Manager, version: &str) -> Self {
        let node = Self::new(
            manager,
            Work::with_profile(&format!("{CLUSTER}hosts: {{one: , two: }}\n")),
        );
        node.machine
            .stand_in(StandIn::empty("kubernetes-cni", "1.7.1"));
        node.machine.stand_in(StandIn::kubelet(version));
        node.install_stand_ins("kube*");
        node
    }

    fn install_stand_ins(&self, glob: &str) {
        self.machine.run(&format!(
            "{} stand-ins/{glob}.{}",
            self.manager.install, self.manager.format
        ));
    }

    fn build(&self, folder: &str, options: &str) {
        self.machine.work.run(&format!(
            "nodepack build --format {} -o {folder} {options}",
            self.manager.format
        ));
    }

    /// The command that installs `FOLDER/NAME`.
    fn installing(&self, package: &str) -> String {
        let Manager {
            install,
            version_glob,
            format,
            ..
        } = self.manager;
        format!("{install} {package}{version_glob}.{format}")
    }

    fn install(&self, package: &str) {
        let printed = self
            .machine
            .run(&format!("{} 2>&1", self.installing(package)));
        assert!(!printed.contains(self.manager.older), "{printed}");
    }

    fn assert_is_older(&self, package: &str) {
        let printed = self
            .machine
            .run(&format!("{} 2>&1 || true", self.installing(package)));
        assert!(printed.contains(self.manager.older), "{printed}");
    }

    fn assert_intact(&self, names: &str) {
        self.machine
            .is_silent(&format!("{} {names}", self.manager.verify));
    }

    fn remove(&self, names: &str) {
        self.machine
            .run(&format!("{} {names}", self.manager.remove));
    }
}

fn life_cycle(manager: &'static Manager) {
    let node = Node::with_official_kubelet(manager, "1.34.3");
    let machine = &node.machine;
    machine.stand_in(StandIn::kubeadm("1.34.3"));
    node.install_stand_ins("kubeadm");
    let before = machine.node_files();
    let extra = "/etc/kubernetes/only-in-9";
    node.build(
        "9",
        &format!("--revision 9 --set kubelet.maxPods=9 --set 'files={{{extra}: {{content: x}}}}'"),
    );
    node.build(
        "10",
        "--revision 10 --set kubelet.maxPods=10 --set package.activate=restart",
    );

    node.install("9/kubelet-node-one");
    node.assert_intact("kubelet-node-one kubelet kubeadm");
    assert_eq!(
        machine.run(&format!("stat -c '%a %U:%G' {CONFIG} {DROP_IN}")),
        "600 root:root\n644 root:root\n"
    );
    assert_eq!(
        machine.run(&format!("readlink {ENABLED}")),
        "/etc/systemd/system/kubelet.service\n"
    );
    machine.run("test -d /var/lib/kubelet-node/revisions/1.34.3-9_*");

    // An edit neither prompts nor survives.
    machine.run(&format!("echo 'maxPods: 1' >>{CONFIG}"));
    node.install("10/kubelet-node-one");
    node.assert_intact("kubelet-node-one");
    machine.run(&format!(
        "grep -x 'maxPods: 10' {CONFIG}\ntest ! -e {extra}\ntest -L {ENABLED}"
    ));

    node.assert_is_older("9/kubelet-node-one");
    machine.run(&format!("{} 9/kubelet-node-one*", manager.downgrade));
    node.assert_intact("kubelet-node-one");
    machine.run(&format!("grep -x 'maxPods: 9' {CONFIG}\ntest -L {ENABLED}"));

    // The copies that kubelet-node keeps of an operator's files outlast the package.
    let kept = "/var/lib/kubelet-node/kept";
    machine.run(&format!("mkdir -p {kept} && touch {kept}/copy"));
    node.remove("kubelet-node-one");
    machine.run(&format!("rm {kept}/copy"));
    assert_eq!(machine.node_files(), before);
}

fn folders_and_links(manager: &'static Manager) {
    let node = Node::with_official_kubelet(manager, "1.34.3");
    let machine = &node.machine;
    // tar's header has room for 100 bytes of a target.
    let long = "t".repeat(150);
    let files = |entries: &str| format!("--set 'files={{{entries}}}'");
    let first = format!(
        "/srv/kube: {{folder: true, mode: 750}}, /opt/a: {{link: {long}}}, /opt/b: {{link: /x}}"
    );
    node.build("1", &files(&first));
    let second = "/srv/kube: {folder: true, mode: 700}, /opt/a: {link: other}";
    node.build("2", &format!("--revision 2 {}", files(second)));
    let state = "stat -c '%F %a' /srv/kube; readlink /opt/a";

    node.install("1/kubelet-node-one");
    node.assert_intact("kubelet-node-one");
    assert_eq!(machine.run(state), format!("directory 750\n{long}\n"));
    node.install("2/kubelet-node-one");
    node.assert_intact("kubelet-node-one");
    assert_eq!(machine.run(state), "directory 700\nother\n");
    machine.run("test ! -L /opt/b");
    node.remove("kubelet-node-one");
    machine.run("test ! -e /srv/kube\ntest ! -L /opt/a");
}

fn hosts_exclude_each_other(manager: &'static Manager) {
    let node = Node::with_official_kubelet(manager, "1.34.3");
    node.build("out", "");
    node.install("out/kubelet-node-one");
    node.machine
        .refuses(&node.installing("out/kubelet-node-two"), manager.conflict);
    node.assert_intact("kubelet-node-one");
    node.remove("kubelet-node-one");
    node.install("out/kubelet-node-two");
    node.machine
        .run(&format!("grep -e --hostname-override=two {DROP_IN}"));
}

fn pre_releases_come_before_their_release(manager: &'static Manager) {
    let node = Node::with_official_kubelet(manager, "1.35.0");
    for version in [
        "1.35.0-alpha.3",
        "1.35.0-rc.2",
        "1.35.0-rc.10",
        "1.35.0",
        "1.35.1",
    ] {
        node.build(version, &format!("--kubernetes-version {version}"));
        node.install(&format!("{version}/kubelet-node-one"));
    }
    node.assert_is_older("1.35.0-rc.10/kubelet-node-one");
}

fn the_kubelet_must_be_of_the_same_minor(manager: &'static Manager) {
    for (kubelet, fits) in [
        ("1.33.9", false),
        ("1.34.0", true),
        ("1.34.12", true),
        ("1.35.0~rc.1", false),
    ] {
        let node = Node::with_official_kubelet(manager, kubelet);
        node.build("out", "");
        if fits {
            node.install("out/kubelet-node-one");
        } else {
            node.machine.refuses(
                &node.installing("out/kubelet-node-one"),
                manager.unmet_kubelet,
            );
        }
    }
}

fn a_supplied_kubelet_must_be_of_the_same_patch(manager: &'static Manager) {
    for (kubelet, fits) in [
        ("1.34.2", false),
        ("1.34.3~rc.1", false),
        ("1.34.3", true),
        ("1.34.4~rc.1", false),
        ("1.34.30", false),
    ] {
        let node = Node::with_official_kubelet(manager, kubelet);
        node.build("out", "--set 'binaries.kubelet={file: /usr/bin/true}'");
        let command = node.installing("out/kubelet-node-one");
        if fits {
            node.machine.run(&command);
        } else {
            node.machine.refuses(&command, manager.unmet_kubelet);
        }
    }
}

fn a_path_of_another_package_must_be_staged(manager: &'static Manager) {
    const PATH: &str = "/etc/containerd/config.toml";
    let node = Node::with_official_kubelet(manager, "1.34.3");
    let machine = &node.machine;
    machine.stand_in(StandIn {
        editable: &[PATH],
        ..StandIn::empty("containerd.io", "1.7.27")
    });
    node.install_stand_ins("containerd.io");

    let in_place = format!("--set 'files={{{PATH}: {{content: version = 2}}}}'");
    machine
        .work
        .refuses(&format!("nodepack check --strict {in_place}"), "staged");
    node.build("in-place", &in_place);
    machine.refuses(
        &node.installing("in-place/kubelet-node-one"),
        manager.shared_file,
    );

    let staged = format!(
        "--set cgroupDriver=cgroupfs --set 'files={{{PATH}: {{content: version = 2, staged: true}}}}'"
    );
    machine
        .work
        .run(&format!("nodepack check --strict {staged}"));
    node.build("staged", &staged);
    node.install("staged/kubelet-node-one");
    machine.run(&format!(
        "grep version /usr/share/kubelet-node/staged{PATH}"
    ));
    node.remove("kubelet-node-one");
    node.assert_intact("containerd.io");
}

fn shared_and_embedded_binaries(manager: &'static Manager) {
    let node = Node::new(manager, fleets::with_binaries());
    let machine = &node.machine;
    let assert_has_binaries = || {
        machine.run("test -d /etc/kubernetes/manifests");
        machine.work.run(&format!(
            "cmp root/usr/bin/kubelet {}",
            kubernetes(NEWEST, "kubelet")
        ));
        machine.work.run("for program in root/usr/bin/{kubelet,kubeadm,kubectl,crictl} root/opt/cni/bin/loopback; do test -x $program; done",
        );
    };
    node.build("out", "");

    let shared = [
        "kubernetes-cni",
        "cri-tools",
        "kubectl",
        "kubeadm",
        "kubelet",
        "kubelet-node-shared",
    ];
    for name in shared {
        node.install(&format!("out/{name}"));
    }
    node.assert_intact(&shared.join(" "));
    assert_has_binaries();
    node.remove(&shared.join(" "));
    assert_eq!(machine.node_files(), [""; 0]);

    node.install("out/kubelet-node-embedded");
    node.assert_intact("kubelet-node-embedded");
    assert_has_binaries();
    machine.refuses(&node.installing("out/kubectl"), "conflicts with");
    node.remove("kubelet-node-embedded");
    assert_eq!(machine.node_files(), [""; 0]);
}

macro_rules! for_both_managers {
    ($($scenario:ident),+) => {
        mod dpkg {
            $(#[test] fn $scenario() { super::$scenario(&super::DPKG) })+
        }
        mod rpm {
            $(#[test] fn $scenario() { super::$scenario(&super::RPM) })+
        }
    };
}

for_both_managers!(
    life_cycle,
    folders_and_links,
    hosts_exclude_each_other,
    pre_releases_come_before_their_release,
    the_kubelet_must_be_of_the_same_minor,
    a_supplied_kubelet_must_be_of_the_same_patch,
    a_path_of_another_package_must_be_staged,
    shared_and_embedded_binaries
);

#[test]
fn dpkg_gives_us_the_drop_in_of_a_legacy_kubeadm_in_either_order() {
    for order in [
        "stand-ins/kubeadm.deb out/*one*",
        "out/*one* stand-ins/kubeadm.deb",
    ] {
        let node = Node::with_official_kubelet(&DPKG, "1.34.3");
        node.machine.stand_in(StandIn {
            files: &["/usr/bin/kubeadm", DROP_IN],
            ..StandIn::kubeadm("1.34.3")
        });
        node.build("out", "");
        node.machine.run(&format!(
            "for package in {order}; do dpkg -i $package; done"
        ));
        node.assert_intact("kubelet-node-one");
        node.machine.run(&format!(
            "grep -e --hostname-override=one {DROP_IN}\ngrep vendor /usr/bin/kubeadm"
        ));
    }
}

#[test]
fn dpkg_lets_an_embedded_kubelet_take_the_official_place() {
    let node = Node::with_official_kubelet(&DPKG, "1.34.3");
    node.build(
        "out",
        "--set 'binaries.kubelet={file: /usr/bin/true}' --set package.embedBinaries=true",
    );
    node.install("out/kubelet-node-one");
    node.machine.run(
        "cmp /usr/bin/kubelet /usr/bin/true\ntest ! -e /usr/lib/systemd/system/kubelet.service",
    );
    node.machine.run(&format!("test -f {ENABLED}"));
}

/// As image builders run it: the scripts see another root than the one that they install to.
#[test]
fn dpkg_installs_into_an_image_without_entering_it() {
    let machine = Machine::new(Work::with_profile(&format!(
        "{CLUSTER}package: {{depends: []}}\nhosts: {{one: }}\n"
    )));
    machine.work.run("nodepack build --format deb");
    let dpkg = "dpkg --root=/tmp/image --force-script-chrootless";
    machine.run(&format!(
        "mkdir -p /tmp/image/var/lib/dpkg\n{dpkg} -i out/packages/*.deb"
    ));
    machine.run(&format!(
        "test -L /tmp/image{ENABLED}\ntest -d /tmp/image/var/lib/kubelet-node"
    ));
    assert_eq!(machine.node_files(), [""; 0]);
    machine.run(&format!("{dpkg} --purge kubelet-node-one"));
    machine.is_silent("find /tmp/image -path '*kube*' ! -type d");
}
