//! With several versions on offer, apt's and dnf's routine upgrades keep a node on its own, and the
//! deliberate changes of `docs/guides/repositories.md` work.

use crate::support::Shell;
use crate::support::site::{APT, DNF, Family, Site};
use crate::support::stand_in::StandIn;

const HOST: &str = "kubelet-node-worker-1";
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";
const KUBELET: &str = "kubelet: {file: /usr/bin/true}";
const KUBEADM: &str = "kubeadm: {file: /usr/bin/true}";

/// The commands that an operator types without a look at our docs.
struct Habits {
    family: &'static Family,
    /// Each of them upgrades whatever is there.
    routine: &'static [&'static str],
    install: &'static str,
    remove: &'static str,
}

const WITH_APT: Habits = Habits {
    family: &APT,
    routine: &[
        "apt-get update && apt-get -y dist-upgrade",
        "apt-get -y upgrade && apt-get -y autoremove",
    ],
    install: "apt-get update && apt-get install -y",
    remove: "apt-get purge -y",
};

const WITH_DNF: Habits = Habits {
    family: &DNF,
    routine: &[
        "dnf upgrade -y --refresh",
        "dnf distro-sync -y --allowerasing",
    ],
    install: "dnf install -y --refresh",
    remove: "dnf remove -y",
};

struct Node {
    site: Site,
    habits: &'static Habits,
}

impl Node {
    fn new(habits: &'static Habits) -> Self {
        let site = Site::new(habits.family);
        site.vendor_offers(&[StandIn::empty("kubernetes-cni", "1.7.1")]);
        Self { site, habits }
    }

    /// Follows the section of the docs that is named `STEP with apt` or `STEP with dnf`.
    #[track_caller]
    fn follow(&self, step: &str, variables: &str) {
        let heading = format!("{step} with {}", self.site.family.name);
        self.site.follow_with(variables, &heading);
    }

    #[track_caller]
    fn install(&self, packages: &str) {
        self.site
            .machine
            .run(&format!("{} {packages}", self.habits.install));
    }

    #[track_caller]
    fn upgrade_routinely(&self) {
        for command in self.habits.routine {
            self.site.machine.run(command);
        }
    }

    /// Asserts the installed versions of some packages, and that the kubelet would start at boot.
    #[track_caller]
    fn assert_has(&self, packages: &[(&str, &str)]) {
        for (package, version) in packages {
            let installed = self.site.version_of(package);
            assert_eq!(installed.as_deref(), Some(*version), "{package}");
        }
        self.site.machine.run(&format!("test -f {ENABLED}"));
    }
}

fn beside_the_official_packages(habits: &'static Habits) {
    let node = Node::new(habits);
    let site = &node.site;
    site.vendor_offers(&[
        StandIn::kubelet("1.33.4"),
        StandIn::kubeadm("1.33.4"),
        StandIn::kubelet("1.34.3"),
    ]);
    site.publish("version: 1.33.4\nhosts: {worker-1: }");
    node.follow("Install", "");
    node.install("kubeadm");
    node.assert_has(&[(HOST, "1.33.4-1"), ("kubelet", "1.33.4-1.1")]);

    // Patches and revisions still arrive.
    site.vendor_offers(&[StandIn::kubelet("1.33.5"), StandIn::kubeadm("1.34.3")]);
    site.publish("version: 1.33.4\npackage: {revision: 2}\nhosts: {worker-1: }");
    node.upgrade_routinely();
    let own_minor = [
        (HOST, "1.33.4-2"),
        ("kubelet", "1.33.5-1.1"),
        ("kubeadm", "1.33.4-1.1"),
    ];
    node.assert_has(&own_minor);

    // Its own next minor waits to be asked for, although another host's package has such a kubelet too.
    site.publish(&format!(
        "version: 1.34.3
hosts:
  worker-1:
  embedded: {{binaries: {{{KUBELET}}}, package: {{embedBinaries: true}}}}"
    ));
    node.upgrade_routinely();
    node.assert_has(&own_minor);

    node.follow("Change the minor", "MINOR=1.34");
    node.assert_has(&[(HOST, "1.34.3-1"), ("kubelet", "1.34.3-1.1")]);
    node.upgrade_routinely();
    node.assert_has(&[(HOST, "1.34.3-1"), ("kubeadm", "1.34.3-1.1")]);

    site.machine.run(&format!("{} {HOST}", habits.remove));
    assert_eq!(site.version_of(HOST), None);
    site.machine.is_silent(
        "find /etc /usr/lib/python3/dist-packages/dnf-plugins -name '*kubelet?node*' 2>/dev/null || true",
    );
}

fn with_supplied_binaries(habits: &'static Habits) {
    let node = Node::new(habits);
    let site = &node.site;
    site.vendor_offers(&[StandIn::empty("conntrack", "1.4.7")]);
    let publish = |version: &str| {
        site.publish(&format!(
            "binaries: {{{KUBELET}, {KUBEADM}, crictl: {{file: /usr/bin/true}}}}
hosts:
  worker-1: {{version: {version}}}
  later-patch: {{version: 1.31.10}}
  later-minor: {{version: 1.34.3}}"
        ));
    };
    let assert_is_at = |version: &str| {
        let release = format!("{version}-1");
        node.assert_has(&[
            (HOST, &release),
            ("kubelet", &release),
            ("kubeadm", &release),
            ("cri-tools", "1.31.0-1"),
            // kubeadm's preflight wants it up to 1.31.
            ("conntrack", "1.4.7-1.1"),
        ]);
    };
    publish("1.31.1");
    node.follow("Install", "");
    assert_is_at("1.31.1");
    node.upgrade_routinely();
    assert_is_at("1.31.1");

    // A new patch brings its own binaries, and not the newest, whichever way it arrives.
    publish("1.31.2");
    node.follow("Upgrade", "");
    assert_is_at("1.31.2");
    publish("1.31.3");
    node.upgrade_routinely();
    assert_is_at("1.31.3");

    node.follow("Change the host", "HOST=later-minor");
    assert_eq!(site.version_of(HOST), None);
    node.upgrade_routinely();
    node.assert_has(&[
        ("kubelet-node-later-minor", "1.34.3-1"),
        ("kubelet", "1.34.3-1"),
        ("cri-tools", "1.34.0-1"),
    ]);
}

fn with_an_embedded_kubelet(habits: &'static Habits) {
    let node = Node::new(habits);
    let site = &node.site;
    site.vendor_offers(&[StandIn::kubelet("1.33.4")]);
    node.install("kubelet");
    let publish = |version: &str| {
        site.publish(&format!(
            "version: {version}\nbinaries: {{{KUBELET}}}\npackage: {{embedBinaries: true}}\nhosts: {{worker-1: }}"
        ));
    };
    publish("1.33.4");
    // The official package disables the unit as it goes.
    node.follow("Install", "");
    node.assert_has(&[(HOST, "1.33.4-1")]);
    assert_eq!(site.version_of("kubelet"), None);

    site.vendor_offers(&[StandIn::kubelet("1.34.3")]);
    publish("1.33.5");
    publish("1.34.3");
    node.upgrade_routinely();
    node.assert_has(&[(HOST, "1.33.5-1")]);
    node.follow("Change the minor", "MINOR=1.34");
    node.assert_has(&[(HOST, "1.34.3-1")]);
}

macro_rules! for_both_families {
    ($($scenario:ident),+) => {
        mod apt {
            $(#[test] fn $scenario() { super::$scenario(&super::WITH_APT) })+
        }
        mod dnf {
            $(#[test] fn $scenario() { super::$scenario(&super::WITH_DNF) })+
        }
    };
}

for_both_families!(
    beside_the_official_packages,
    with_supplied_binaries,
    with_an_embedded_kubelet
);

/// Kubernetes' own upgrade guide names the kubelet's version, which overrides any pin.
#[test]
fn apt_does_not_remove_the_package_to_make_room() {
    let node = Node::new(&WITH_APT);
    let site = &node.site;
    site.vendor_offers(&[StandIn::kubelet("1.33.4"), StandIn::kubelet("1.34.3")]);
    site.publish("version: 1.33.4\nhosts: {worker-1: }");
    node.follow("Install", "");
    let refusal = format!("apt would remove {HOST}");
    site.machine
        .refuses("apt-get install -y 'kubelet=1.34.3-*'", &refusal);

    // So does a pin of the operator's.
    site.machine.run(
        "printf 'Package: kubelet\\nPin: version 1.34.*\\nPin-Priority: 1001\\n' >/etc/apt/preferences.d/own",
    );
    site.machine.refuses("apt-get -y dist-upgrade", &refusal);
    node.assert_has(&[(HOST, "1.33.4-1"), ("kubelet", "1.33.4-1.1")]);

    node.install(&format!("kubelet {HOST}-"));
    assert_eq!(site.version_of(HOST), None);
}

/// As dnf-automatic and Ansible use dnf.
#[test]
fn dnf_as_a_library_keeps_the_minor() {
    let node = Node::new(&WITH_DNF);
    let site = &node.site;
    site.vendor_offers(&[StandIn::kubelet("1.33.4"), StandIn::kubelet("1.34.3")]);
    site.publish("version: 1.33.4\nhosts: {worker-1: }");
    node.follow("Install", "");
    site.publish("version: 1.34.3\nhosts: {worker-1: }");
    let planned = |disabled_plugins: &str| {
        site.machine.run(&format!(
            "dnf makecache -y --refresh >/dev/null
             /usr/bin/python3 -c '
import dnf
base = dnf.Base()
base.conf.read()
base.init_plugins([{disabled_plugins}])
base.read_all_repos()
base.fill_sack()
base.upgrade_all()
base.resolve()
print(len(base.transaction.install_set))'"
        ))
    };
    assert_eq!(planned(""), "0\n");
    assert_eq!(planned("\"kubelet-node\""), "2\n");
}
