//! systemd has no complaint about a rendered unit, and reads back the text that went in.

use crate::support::fleets::{self, AWKWARD, CLUSTER};
use crate::support::service::Service;
use crate::support::{Shell, Work};

/// `verify` exits with 0 on most faults, so only silence counts. It wants each program and unit to exist.
const VERIFY: &str = r#"
for program in /usr/bin/kubelet /usr/bin/containerd /bin/sh '/opt/my tools/100%/kubelet'; do install -D /usr/bin/true "$tree$program"; done
vendor=$tree/usr/lib/systemd/system
mkdir -p "$vendor"
for target in sysinit basic network-online; do printf '[Unit]\nDefaultDependencies=no\n' >"$vendor/$target.target"; done
for runtime in containerd crio; do printf '[Service]\nExecStart=/bin/sh\n' >"$vendor/$runtime.service"; done
# systemd remarks on the mode 0600, which the CIS benchmark asks for.
chmod -R a+r "$tree/etc/systemd"
systemd-analyze verify --root="$PWD/$tree" --man=no kubelet.service containerd.service
"#;

fn verify_all(work: &Work) {
    for tree in work.glob("out/rendered/*") {
        work.is_silent(&format!("tree={tree}{VERIFY}"));
    }
}

#[test]
fn verifies_the_examples() {
    let work = Work::new();
    work.run(r#"nodepack render "$CHECKOUT/profiles""#);
    verify_all(&work);
}

#[test]
fn verifies_awkward_text_and_slices_on_cgroup_v1() {
    let work = Work::with_profile(&fleets::awkward());
    let reserved = "{enforce: true, kube: {cpu: 1, memory: 1Gi}, system: {cpu: 1, memory: 1Gi}}";
    work.write(
        "profiles/v1.yaml",
        &format!("{CLUSTER}cgroupVersion: 1\nreserved: {reserved}\nhosts: {{v1: }}\n"),
    );
    work.run("nodepack render");
    verify_all(&work);
}

#[test]
fn verifies_the_units_of_the_shared_packages() {
    let work = Work::new();
    work.run(
        r#"stock=$CHECKOUT/node/stock units=out/rendered/stock/etc/systemd/system
           install -Dm644 "$stock-kubelet.service" $units/kubelet.service
           install -Dm644 "$stock-10-kubeadm.conf" $units/kubelet.service.d/10-kubeadm.conf"#,
    );
    verify_all(&work);
}

#[test]
fn reads_awkward_text_as_it_was_written() {
    let work = Work::with_profile(&fleets::awkward());
    work.run("nodepack render");
    for tree in work.glob("out/rendered/*") {
        let service = Service::of(&work, &tree);
        assert_eq!(
            service.values("Description").next(),
            Some("100% of a \"node\"")
        );
        assert_eq!(
            service.variable("NOTE"),
            Some(&*format!("{AWKWARD}\nsecond\tline "))
        );
        let command = service.command();
        assert_eq!(command[0], "/opt/my tools/100%/kubelet");
        for flag in [
            format!("--config=/etc/{AWKWARD}.yaml"),
            format!("--root-dir=/var/lib/{AWKWARD}"),
        ] {
            assert!(command.contains(&flag), "{tree}: {command:?} lacks {flag}");
        }
    }
}

#[test]
fn has_a_complaint_about_a_faulty_unit() {
    let work = Work::new();
    work.write(
        "faulty/etc/systemd/system/kubelet.service",
        "[Service]\nExecStart=/usr/bin/kubelet\nEnvironment=A=%z\n",
    );
    assert!(
        work.run(&format!("exec 2>&1\ntree=faulty{VERIFY}"))
            .contains("Failed to resolve specifiers")
    );
}
