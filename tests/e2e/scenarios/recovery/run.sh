#!/bin/bash
# A node from cloud-init, with a package of the last release, outlives changes that leave its kubelet
# healthy but useless, and a power cut.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh

if [[ $boot == power-cut ]]; then
  step 'the node is back on its last good revision'
  # This script starts before the kubelet does. From then on the status is "activating" until that has settled.
  eventually 'the kubelet is healthy' status_says 'kubelet: +healthy'
  eventually 'the interrupted revision counts as failed' status_says 'status: +failed'
  exits 1 kubelet-node status
  said 'kubelet: +healthy'
  said 'active: +1.34.3-5'
  reaches_api_server
  max_pods 45
  eventually 'the pod runs again' pod_process
  record tried
  exit
fi

step 'the first boot'
eventually 'cloud-init has finished' test -e /run/cloud-init/result.json
check 'cloud-init had no error' jq -e '.v1.errors == []' /run/cloud-init/result.json
equal 'the unit is enabled' "$(systemctl is-enabled kubelet)" enabled
cluster_up
ready
run_pod
record first

step 'a package of the last release, over those files'
exits 0 dpkg -i released/*.deb
max_pods 41
pod_survived

step 'an upgrade that cuts the kubelet off'
exits 0 dpkg -i packages/cut-off/*.deb
exits 1 kubelet-node activate --timeout 180
said 'did not reach the API server'
said 'rolled back to 1.34.3-1'
exits 1 kubelet-node status
said 'last known good: +1.34.3-1'
reaches_api_server
max_pods 41
pod_survived

step 'an upgrade that renames the node'
note_kubelet
exits 1 dpkg -i packages/renamed/*.deb
said '\[node-name\]'
kubelet_was_left_alone

step "an upgrade with the last release's files"
exits 0 dpkg -i packages/same/*.deb
exits 0 kubelet-node status
said 'last known good: +1.34.3-4'
kubelet_was_left_alone

step 'a try that nobody confirms'
exits 0 dpkg -i packages/tried/*.deb
exits 0 kubelet-node activate --try 60
said 'on trial'
exits 5 kubelet-node status
max_pods 45
max_pods 41
eventually 'the node has undone it' status_says 'status: +failed'
exits 1 kubelet-node confirm 1.34.3-5
reaches_api_server
pod_survived

step 'a try that is confirmed'
exits 0 kubelet-node activate --try 600
exits 0 kubelet-node confirm 1.34.3-5
exits 0 kubelet-node status --json
check 'the JSON says so' jq -e '.status == "ok" and .lastKnownGood.revision == "1.34.3-5"' /tmp/said
pod_survived

step 'a power cut while a useless revision is being activated'
note_kubelet
exits 0 dpkg -i packages/interrupted/*.deb
next_boot power-cut
kubelet-node activate &
eventually 'the kubelet has restarted' kubelet_has_restarted
power_cut
