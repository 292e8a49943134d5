#!/bin/bash
# A DEB beside the official packages, through kubeadm's join and upgrade, with both deliveries.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
node-cluster kubeadm
install_official kubelet kubeadm
install -Dm600 pki/bootstrap-token /etc/kubernetes/bootstrap-token

upgrade_phase() {
  exits 0 kubeadm upgrade node phase kubelet-config
  systemctl restart kubelet
}

step 'install before the join'
exits 0 dpkg -i packages/file/*.deb
exits 0 kubelet-node status
said 'waiting for kubeadm'

step 'join'
exits 0 kubeadm join --config /etc/kubernetes/kubeadm-config.yaml
ready
run_pod
max_pods 41
check 'the node has its label' api_has /api/v1/nodes/node1 '"example.org/pool": "test"'
eventually 'the revision counts as active' kubelet-node status

step 'a bad upgrade returns to the revision that kubeadm started'
exits 1 dpkg -i packages/late-exit/*.deb
said 'rolled back to 1.34.3-1'
pod_survived

step "kubeadm's upgrade"
upgrade_phase
max_pods 41
record file

step "a drop-in over kubeadm's config"
exits 0 dpkg -i packages/drop-in/*.deb
max_pods 43
upgrade_phase
max_pods 43
record drop-in
pod_survived

step 'a bad first package on a node that kubeadm alone has set up'
exits 0 dpkg -P kubelet-node-node1
systemctl start kubelet
max_pods 110
sleep 30
exits 1 dpkg -i packages/late-exit/*.deb
said "rolled back to kubeadm's own configuration"
check "the vendor's unit is enabled" test -e /etc/systemd/system/multi-user.target.wants/kubelet.service
max_pods 110
ready
pod_survived
