#!/bin/bash
# `nodepack rollout` reaches this node through OpenSSH and kubectl, both on its own loopback.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
install_official kubelet
install -Dm600 pki/bootstrap-token /etc/kubernetes/bootstrap-token
echo KUBELET_NODE_SETTLE=10 >>/etc/kubelet-node.conf

# The profiles name the cluster's files by their places in tests/e2e.
profiles=/root/e2e/scenarios/rollout/profiles
mkdir -p "${profiles%/*}" /root/.ssh /run/sshd
cp -R profiles "$profiles"
cp -R cluster.yaml pki /root/e2e/
install nodepack /usr/local/bin/nodepack
export KUBECONFIG=/var/lib/cluster/admin.kubeconfig

ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "127.0.0.1 $(</etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
# The default key exchange takes seconds under emulation.
echo 'KexAlgorithms curve25519-sha256' >/root/.ssh/config
systemd-run -q --unit sshd-test --slice rig.slice /usr/sbin/sshd -D -o ListenAddress=127.0.0.1 -o UsePAM=no
eventually 'sshd answers' ssh -o BatchMode=yes 127.0.0.1 true

# roll_out PROFILE OPTION...
roll_out() { nodepack rollout "$profiles/$1.yaml" --packages "packages/$1" --yes --probe-image localhost/busybox:1 "${@:2}"; }
is_schedulable() { ! api_has /api/v1/nodes/node1 '"unschedulable"' && ! api_has /api/v1/nodes/node1 nodepack/cordoned; }
has_no_probe() { ! api_has /api/v1/namespaces/kube-system/pods nodepack-probe; }
pod_is_gone() { ! pod_process; }

step 'the first package of a node that has not joined'
exits 1 nodepack status "$profiles/first.yaml"
said 'no package'
exits 0 roll_out first --timeout "$patience"
run_pod
exits 0 nodepack status "$profiles/first.yaml"
exits 0 nodepack diff "$profiles/first.yaml" ssh:127.0.0.1
exits 0 nodepack lint --root ssh:127.0.0.1

step 'a good change'
exits 0 roll_out good --timeout "$patience"
said 'confirmed 1.34.3-2'
max_pods 42
pod_survived
check 'it is last known good' status_says 'last known good: +1.34.3-2'

step 'a change that leaves the node Ready, but unable to start a pod'
exits 1 roll_out no-pods --timeout 150
said 'it is Ready, but did not start a pod'
said 'It is on 1.34.3-2'
max_pods 42
pod_survived
check 'the package did not activate itself' status_says 'last known good: +1.34.3-2'
eventually 'the probes are gone' has_no_probe

step 'a change that needs a drain, which is never forced'
exits 1 roll_out drained --timeout 60
said 'could not be drained'
said 'default/probe'
check 'the cordon is lifted' is_schedulable
pod_survived

step 'the same, once the pod has a controller'
api /api/v1/namespaces/default/pods/probe -X PATCH -H 'Content-Type: application/merge-patch+json' -o /dev/null --data \
  '{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "1", "controller": true}]}}'
exits 0 roll_out drained --timeout "$patience"
said 'draining'
check 'the pod was evicted' pod_is_gone
check 'the cordon is lifted' is_schedulable
max_pods 44
exits 0 nodepack status "$profiles/drained.yaml"

step 'the way back'
exits 0 roll_out drained --undo --timeout "$patience"
said 'back on 1.34.3-2'
check 'the cordon is lifted' is_schedulable
max_pods 42
record good
