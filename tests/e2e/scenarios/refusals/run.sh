#!/bin/bash
# What nodepack refuses, but a sandboxed kubelet cannot confirm, fails with root and an API server.
# shellcheck source=tests/e2e/guest-lib.sh
. ./guest-lib.sh
cluster_up
install_official kubelet
install -Dm600 pki/bootstrap-token /etc/kubernetes/bootstrap-token

start() {
  step "$1"
  tar -C / -xzf packages/"$1"/*.tar.gz
  systemctl daemon-reload
  since=$(date +%s)
  systemctl restart kubelet
}
logged() { grep -aE -- "$1" <<<"$(journalctl -q -o cat -u kubelet --since "@$since")"; }

# refused PROFILE PATTERN
refused() {
  start "$1"
  eventually "the kubelet says '$2'" logged "$2"
}

# api_refuses METADATA: for what only older kubelets would send.
api_refuses() {
  exits 22 api /api/v1/nodes?dryRun=All -H 'Content-Type: application/yaml' --data-binary "metadata: $1"
  said 422
}

refused taint-without-effect 'Unable to register node.*effect: Required value'
refused taint-twice 'Unable to register node.*Duplicate value'
refused empty-reservation 'Failed to start ContainerManager.*not configured properly'
refused root-cgroup 'Failed to start ContainerManager.*system container cannot be root'
refused over-reserved 'Failed to start ContainerManager.*invalid Node Allocatable'

step 'names and labels'
exits 0 api /api/v1/nodes?dryRun=All -H 'Content-Type: application/yaml' --data-binary 'metadata: {name: a, labels: {a: b}}' -o /dev/null
api_refuses '{name: worker_1}'
for label in 'a_: b' 'Example.org/a: b' '"": b' 'a/b/c: d' 'a: b c' 'a: b/c' "a: $(printf 'a%.0s' {1..64})"; do
  api_refuses "{name: a, labels: {$label}}"
done

start accepted
ready
