#!/bin/bash
# One package takes a stock guest to Ready, with containerd 1.6 and then with 2.1, and a config
# that loses the CRI is rolled back under a running pod.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh

sysctl_is() { equal "$1" "$(sysctl -n "$1")" "$2"; }
runs_our_config() {
  check 'containerd runs on the packaged config' grep -qa node-config.toml "/proc/$(property MainPID containerd)/cmdline"
}
kernel_is_prepared() {
  sysctl_is net.bridge.bridge-nf-call-iptables 1
  sysctl_is net.ipv4.ip_forward 1
  sysctl_is vm.overcommit_memory 1
}

if [[ $boot == second ]]; then
  step 'the node comes back by itself'
  eventually 'the kubelet is healthy' status_says 'kubelet: +healthy'
  kernel_is_prepared
  runs_our_config
  sysctl_is vm.swappiness 60
  exit
fi

# to_ready PROFILE VERSION IMAGE
to_ready() {
  exits 0 dpkg -i packages/"$1"/*.deb
  ready
  reaches_api_server
  eventually "the node has containerd $2" api_has /api/v1/nodes/node1 "containerd://$2"
  runs_our_config
  kernel_is_prepared
  image=registry.example.org/$3:1.0
  run_pod
  check 'the image came through the mirror' grep -q "/v2/$3/manifests/1.0" <(journalctl -q -o cat -u mirror)
  record "$1"
}

# is_rolled_back PROFILE REVISION REASON
is_rolled_back() {
  exits 1 dpkg -i packages/"$1"/*.deb
  said "$3"
  said 'snapshotter.*zfs'
  said "rolled back to 1.34.3-$2|keeps running on 1.34.3-$2"
  sysctl_is vm.swappiness 60
  reaches_api_server
  eventually 'the pod is Running' api_has /api/v1/namespaces/default/pods/probe '"phase": "Running"'
  pod_survived
}

step 'the guest is as Debian has it'
check 'br_netfilter is not loaded' test ! -e /sys/module/br_netfilter
sysctl_is net.ipv4.ip_forward 0
equal "containerd's files are its package's" "$(dpkg --verify containerd | grep /etc || true)" ''
node-cluster mirror pause one two
cluster_up
install_official kubelet

step 'containerd 1.6: one package'
to_ready first 1.6 one

step 'what would fail only at the next boot'
note_kubelet
echo 'vm.overcommit_memory = 0' >/etc/sysctl.d/zzz-later.conf
echo 'blacklist veth' >/etc/modprobe.d/test.conf
exits 1 dpkg -i packages/unfit/*.deb
said '\[modules\] .*no module absent'
said '\[modules\] .*keeps the module veth'
said '\[sysctls\] .*no sysctl vm.absent'
said '\[kernel-defaults\] .*zzz-later.conf'
for name in huge-pages containerd-version credential-providers; do said "\[$name\]"; done
kubelet_was_left_alone
rm /etc/sysctl.d/zzz-later.conf /etc/modprobe.d/test.conf

step 'containerd 1.6: a config that loses the CRI'
is_rolled_back no-cri 1 'runs, but serves no CRI'
kubelet_was_left_alone

step 'the same, on a node whose curl cannot ask the CRI'
# shellcheck disable=SC2016
printf '%s\n' '#!/bin/sh' 'case $1 in --version) ;; *) exec /usr/bin/curl "$@" ;; esac' | install -m755 /dev/stdin /usr/local/bin/curl
exits 1 kubelet-node activate --settle 2
said 'runs, but serves no CRI'
said 'keeps running on 1.34.3-1'
rm /usr/local/bin/curl
hash -r
pod_survived

step 'back to a stock guest, with containerd 2.1 and no image'
delete_pod
exits 0 dpkg -P kubelet-node-node1
systemctl stop containerd
pkill -f containerd-shim-runc || true
mv /var/lib/containerd /var/lib/containerd.old
cp containerds/2.1/* /usr/local/bin/
mount --bind /usr/local/bin/containerd /usr/bin/containerd
sysctl -qw net.ipv4.ip_forward=0 vm.overcommit_memory=0 net.bridge.bridge-nf-call-iptables=0
systemctl start containerd

step 'containerd 2.1: one package'
to_ready second 2.1 two

step 'containerd 2.1: imports that break the config'
mkdir -p /etc/containerd/conf.d
echo 'not TOML' >/etc/containerd/conf.d/gpu.toml
exits 1 kubelet-node check
said '\[containerd-config\] .*conf.d/gpu.toml'
printf '%s\n' 'version = 3' '[plugins."io.containerd.cri.v1.runtime".containerd]' 'default_runtime_name = "nvidia"' \
  >/etc/containerd/conf.d/gpu.toml
exits 1 kubelet-node check
said '\[containerd-config\] .*nvidia is not defined'
rm /etc/containerd/conf.d/gpu.toml
exits 0 kubelet-node check

step 'containerd 2.1: a config that loses the CRI'
is_rolled_back exits 4 'could not restart containerd|no CRI answered'
max_pods 44

step 'the daemons on configs that nodepack refuses, and on some that it passes'
umount -l /usr/bin/containerd
systemctl stop kubelet kube-controller-manager kube-apiserver
for program in /usr/bin/containerd "$PWD/containerds/2.1/containerd"; do exits 0 containerd-configs/try.sh "$program"; done
reboot_as second
