#!/bin/bash
# A DEB joins by token and runs a pod; an upgrade that kills the kubelet is rolled back.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
install_official kubelet
install -Dm600 pki/bootstrap-token /etc/kubernetes/bootstrap-token

step 'install'
exits 0 dpkg -i packages/good/*.deb
exits 0 kubelet-node status
ready
run_pod

step 'an upgrade that kills the kubelet late'
exits 1 dpkg -i packages/late-exit/*.deb
said 'absent.slice'
said 'rolled back to 1.34.3-1'
exits 1 kubelet-node status
max_pods 41
pod_survived
record good
