#!/bin/bash
# Through apt, a node joins with kubeadm and moves to the next minor as docs/guides/upgrading.md says.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
install_official kubernetes-cni
install -Dm600 pki/bootstrap-token /etc/kubernetes/bootstrap-token
printf 'deb [trusted=yes] file:/payload/packages/%s ./\n' old-minor new-minor >/etc/apt/sources.list.d/nodes.list
apt-get -qq update

install_minor() {
  local package="kubelet-node-node1=$1.*" tools
  read -ra tools < <(apt-cache show "$package" | sed -n '1,/^$/s/^Kubelet-Node-Tools: //p')
  exits 0 apt-get install -qq -o Dpkg::Use-Pty=0 "$package" "${tools[@]}"
}
runs_kubelet() { eventually "the node has kubelet $1" api_has /api/v1/nodes/node1 "\"kubeletVersion\": \"v$1"; }

step 'install the older of two minors, before the join'
install_minor 1.33
exits 0 kubelet-node status
said 'waiting for kubeadm'

step 'join'
node-cluster kubeadm
exits 0 kubeadm join --config /etc/kubernetes/kubeadm-config.yaml
ready
run_pod
runs_kubelet 1.33
check 'the node has its label' api_has /api/v1/nodes/node1 '"example.org/pool": "test"'
eventually 'the revision counts as active' kubelet-node status
record old-minor

step 'a routine upgrade changes nothing'
note_kubelet
exits 0 apt-get -qq update
exits 0 apt-get -y dist-upgrade
said '^0 upgraded, 0 newly installed, 0 to remove'
kubelet_was_left_alone
pod_survived

step 'drain, and move to the next minor'
delete_pod
install_minor 1.34
kubelet_was_left_alone
# What upgrading the control plane would have published.
node-cluster kubeadm
exits 0 kubeadm upgrade node
exits 0 kubelet-node activate
exits 0 kubelet-node status
runs_kubelet 1.34
ready
run_pod
record new-minor

step "a drop-in over kubeadm's config"
exits 0 dpkg -i packages/drop-in/*.deb
exits 0 kubeadm upgrade node phase kubelet-config
systemctl restart kubelet
max_pods 43
record drop-in
pod_survived

step 'a bad first package on a node that kubeadm alone has set up'
exits 0 apt-get purge -qq -o Dpkg::Use-Pty=0 kubelet-node-node1
systemctl start kubelet
max_pods 110
sleep 30
exits 1 dpkg -i packages/late-exit/*.deb
said "rolled back to kubeadm's own configuration"
check "the vendor's unit is enabled" test -e /etc/systemd/system/multi-user.target.wants/kubelet.service
max_pods 110
ready
pod_survived
