//! Real OpenSSH carries `lint`, `status` and `rollout` to a scratch root, where real dpkg and rpm install.
//!
//! The sshd is chrooted to that root, and listens on the loopback of a network namespace of its own.
//! systemd and the kubelet are the stand-ins of `tests/activation`.

use std::process::Output;

use crate::support::machine::Machine;
use crate::support::{Shell, Work};

const PREPARE: &str = r#"
KUBELET_NODE_ROOT=$PWD/root sh -c '. "$CHECKOUT/tests/activation/machine.sh"; sim_create'
cp "$CHECKOUT/tests/activation/ca.pem" root/etc/kubernetes/pki/ca.crt
cp "$CHECKOUT/tests/activation/machine.sh" root/sim/
mkdir -p root/{usr/sbin,run/sshd,etc/ssh} bin nodes
ln -s ../root nodes/node1
for tool in curl date ip journalctl modprobe sleep sync systemctl uname; do
  printf '%s\n' '#!/bin/sh' '[ -d /sim ] || exit 99' 'KUBELET_NODE_ROOT=/' '. /sim/machine.sh' "$tool \"\$@\"" >root/usr/bin/$tool
done
printf '%s\n' '#!/bin/sh' 'exit 1' >root/usr/bin/systemd-detect-virt
chmod +x root/usr/bin/*

cp "$(command -v sshd)" root/usr/sbin/sshd
printf '%s\n' 'root:*:0:0::/root:/bin/bash' 'sshd:*:100:65534::/run/sshd:/bin/false' >root/etc/passwd
echo 'echo Welcome' >root/etc/ssh/sshrc
ssh-keygen -q -t ed25519 -N '' -f root/etc/ssh/host_key
ssh-keygen -q -t ed25519 -N '' -f key
cp key.pub root/etc/ssh/authorized_keys
printf '%s\n' 'ListenAddress 127.0.0.1:2222' 'HostKey /etc/ssh/host_key' 'AuthorizedKeysFile /etc/ssh/authorized_keys' \
  'PasswordAuthentication no' 'DisableForwarding yes' >root/etc/ssh/sshd_config
echo "[127.0.0.1]:2222 $(<root/etc/ssh/host_key.pub)" >known_hosts
# ssh takes the user's folder from the password file, so only an option can give it another configuration.
printf '%s\n' 'HostName 127.0.0.1' 'Port 2222' "IdentityFile $PWD/key" 'IdentitiesOnly yes' "UserKnownHostsFile $PWD/known_hosts" >ssh_config
printf '%s\n' '#!/bin/sh' "exec /usr/bin/ssh -F $PWD/ssh_config \"\$@\"" >bin/ssh
ln -s "$CHECKOUT/tests/activation/live/kubectl" bin/
chmod +x bin/ssh
"#;

const SERVE: &str = r#"
ip link set lo up
mount -t overlay overlay -o lowerdir=/usr,upperdir=root/usr,workdir=overlay root/usr
for device in null random urandom; do touch "root/dev/$device" && mount --bind "/dev/$device" "root/dev/$device"; done
chroot root /usr/sbin/sshd
PATH=$PWD/bin:$PATH
for _ in {1..100}; do ss -ltn | grep -q :2222 && break; sleep 0.1; done
export TMPDIR=$PWD
"#;

/// Runs scripts beside an sshd for the scratch root.
struct Served(Work);

impl Shell for Served {
    fn output(&self, script: &str) -> Output {
        self.0.output(&format!("{SERVE}{script}"))
    }
}

impl Served {
    /// `install` is a command that takes the package which stands for the distribution.
    fn new(install: &str) -> Self {
        let machine = Machine::new(Work::new());
        machine.distribution();
        machine.run(install);
        machine.work.run(PREPARE);
        Self(machine.work)
    }

    fn build(&self, revision: u32, max_pods: u32) {
        let base = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/activation/base.yaml");
        let profile = format!(
            "extends: {base}\npackage: {{revision: {revision}, name: own-name, activate: restart, depends: []}}\n\
             kubelet: {{maxPods: {max_pods}}}\nhosts: {{node1: }}\n"
        );
        self.0.write("profiles/fleet.yaml", &profile);
        self.0.run("nodepack build");
    }
}

fn rolls_out(node: &Served, installed_version: &str) {
    for revision in [1, 2] {
        node.build(revision, 40 + revision);
        node.run("nodepack rollout --yes; nodepack status; nodepack diff profiles ssh:node1");
    }
    let installed = node.run(&format!("ssh node1 '{installed_version} own-name'"));
    assert!(installed.contains("1.34.3-2"), "{installed}");

    // The package would activate itself, and so be the last known good one before any probe.
    node.build(3, 13);
    node.refuses(
        "nodepack rollout --yes --timeout 10",
        "It is on 1.34.3-2, its last good revision",
    );
}

#[test]
fn rolls_out_with_dpkg() {
    rolls_out(&Served::new("dpkg -i stand-ins/base.deb"), "dpkg-query -W");
}

#[test]
fn rolls_out_with_rpm() {
    rolls_out(&Served::new("rpm -i stand-ins/base.rpm"), "rpm -q");
}

#[test]
fn reads_a_node_only_under_a_known_host_key_and_with_busybox_too() {
    let node = Served::new("true");
    node.build(1, 41);
    node.run("tar -C root -xzf out/packages/*.tar.gz; echo 'KUBELET_EXTRA_ARGS=--max-pod=1' | install -D /dev/stdin root/etc/default/kubelet");
    let lint = "nodepack lint --root ssh:root@node1";
    node.refuses(lint, "ssh:root@node1/etc/default/kubelet:1");
    node.run("for tool in awk cat find grep id sha256sum stat tr; do rm root/usr/bin/$tool; cp /bin/busybox root/usr/bin/$tool; done
              nodepack pki ca -o pki; cp pki/ca-key.pem root/etc/kubernetes/pki/ca.crt; ln -sf busybox root/usr/bin/sh");
    node.refuses(lint, "holds no PEM certificate");
    node.refuses(
        &format!(": >known_hosts; {lint}"),
        "Host key verification failed",
    );
    node.is_silent("cat known_hosts");
}
