#!/bin/bash
# An RPM with embedded certificates and enforced reservations, on cgroup v1 and an older kubelet.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
install_official kubelet kubeadm

# rpm knows nothing of what dpkg has installed.
cat >/tmp/stand-in.spec <<'SPEC'
Name: kubelet
Version: 1.31.4
Release: 1
Summary: stand-in
License: none
Provides: /bin/sh systemd
%description
%files
SPEC
rpmbuild --quiet -bb /tmp/stand-in.spec
rpm -i ~/rpmbuild/RPMS/*/*.rpm

step "install: the kubeadm package's drop-in would take over this node"
equal 'the cgroup file system' "$(stat -fc %T /sys/fs/cgroup)" tmpfs
exits 0 rpm -U packages/enforced/*.rpm
said '\[drop-in\] .*/10-kubeadm.conf'
exits 1 kubelet-node status

step 'activate, without that package'
dpkg -r kubeadm >/dev/null
exits 0 kubelet-node activate
exits 0 kubelet-node status
ready
run_pod
reservations_are_enforced

step 'an upgrade that drops files and kills the kubelet late'
exits 0 rpm -U packages/late-exit/*.rpm
said 'rolled back to 1.31.4-1'
exits 1 kubelet-node status
check 'rpm did not erase what the rollback restored' test -e /etc/systemd/system/kube.slice
max_pods 41
reservations_are_enforced
pod_survived
record enforced

step 'the next good package'
exits 0 rpm -U packages/relaxed/*.rpm
exits 0 kubelet-node status
max_pods 43
equal "system.slice's memory limit is lifted" "$(limit system.slice)" max
pod_survived
record relaxed

step 'erase'
exits 0 rpm -e kubelet-node-node1
equal 'the kubelet has stopped' "$(property MainPID)" 0
check 'the link is gone' test ! -L /etc/systemd/system/multi-user.target.wants/kubelet.service
check 'the state is gone' test ! -e /var/lib/kubelet-node
