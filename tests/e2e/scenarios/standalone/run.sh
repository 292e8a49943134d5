#!/bin/bash
# A tarball that carries its own, old kubelet runs a static pod without an API server.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
node-cluster standalone

if [[ -e rebooted ]]; then
  step 'the rollback outlasts a reboot'
  eventually 'the static pod runs again' pod_process
  exits 1 kubelet-node status
  said 'active: +1.25.3-1'
  said 'kubelet: +healthy'
  exit
fi

step 'unpack and activate'
tar -C / -xzf packages/good/*.tar.gz
check '/lib is still a link' test -L /lib
exits 3 kubelet-node status
exits 0 kubelet-node activate
exits 0 kubelet-node status
equal 'the unit is enabled' "$(systemctl is-enabled kubelet)" enabled
eventually 'a static pod runs' pod_process
note_pod

step 'an upgrade that kills the kubelet late, on a node without curl'
rm /usr/bin/curl
hash -r
# The running kubelet would stop the pod as tar replaces its manifest: see docs/packages.md.
tar -C / -xzf packages/late-exit/*.tar.gz --exclude=etc/kubernetes/manifests/probe.yaml
exits 1 kubelet-node activate
said 'absent.slice'
said 'rolled back to 1.25.3-1'
exits 1 kubelet-node status
said 'kubelet: +healthy'
pod_survived

touch rebooted
systemctl reboot --force --force
