# shellcheck shell=bash
# What the scenarios' run.sh share. Everything here runs in the guest, in /payload, where
# packages/PROFILE holds what nodepack built from the scenario's profiles/PROFILE.yaml.
set -euo pipefail
[[ -e /etc/systemd/system/node-vm.service ]] || { echo 'run this through scripts/e2e only' >&2; exit 2; }

finish() {
  local status=$?
  ((status == 0)) || journalctl -q --no-pager -o cat -n 30 -u kubelet -u 'kubelet-node*' | cut -c1-300
  [[ ! -s /payload/failures ]] || { printf '\n== The failures\n'; cat /payload/failures; exit 1; }
}
trap finish EXIT

# Emulation on a busy host can be ten times slower than usual.
patience=600
[[ -e /etc/kubelet-node.conf ]] || echo "KUBELET_NODE_TIMEOUT=$patience" >/etc/kubelet-node.conf

# Which boot this is: "first", or the name that next_boot gave it.
boot=$(cat /payload/boot 2>/dev/null || echo first)

step() { printf '\n== [%s boot, %s s] %s\n' "$boot" "$SECONDS" "$*"; }
# A boot is costly, so the scenario goes on, and fails at its end.
fail() { echo "FAILED: $*" | tee -a /payload/failures; }
api() { node-cluster api "$@"; }
property() { systemctl show -P "$1" "${2:-kubelet}"; }
cluster_up() { node-cluster up pki/ca.pem pki/ca-key.pem pki/bootstrap-token-secret.yaml; }

# check WHAT COMMAND...
check() { if "${@:2}"; then echo "ok: $1"; else fail "$1"; fi; }

# equal WHAT ACTUAL EXPECTED
equal() { if [[ $2 == "$3" ]]; then echo "ok: $1"; else fail "$1: got '$2', not '$3'"; fi; }

# eventually WHAT COMMAND...: later steps build on it, so its failure ends the scenario.
eventually() {
  local end=$((SECONDS + patience))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < end)) || { fail "$1"; exit 1; }
    sleep 3
  done
  echo "ok: $1"
}

# exits STATUS COMMAND...: shows the command's output, and keeps it for `said`.
exits() {
  local status=0
  "${@:2}" 2>&1 | tee /tmp/said | sed 's/^/   /' || status=$?
  equal "${*:2} exits $1" "$status" "$1"
}
said() { check "it said '$1'" grep -qE -- "$1" /tmp/said; }

# next_boot NAME: names the next boot, and saves all that the scenario has done so far.
next_boot() { echo "$1" >/payload/boot && sync; }
reboot_as() { next_boot "$1" && systemctl reboot --force --force && sleep infinity; }
# Resets the machine at once. What the kernel has not written to the disk is lost.
power_cut() { echo b >/proc/sysrq-trigger && sleep infinity; }

note_kubelet() { kubelet=$(property MainPID); }
kubelet_was_left_alone() { equal 'the kubelet was left alone' "$(property MainPID)" "$kubelet"; }
kubelet_has_restarted() { [[ $(property MainPID) != @(0|"$kubelet") ]]; }

# status_says PATTERN: a line of `kubelet-node status`, whatever its exit status.
status_says() { grep -qE -- "$1" <<<"$(kubelet-node status)"; }

# Polling avoids jq, which is slow to start under emulation.
api_has() { [[ $(api "$1") == *"$2"* ]]; }
ready() { eventually 'the node is Ready' api_has /api/v1/nodes/node1 '"KubeletReady"'; }

# Ready outlives a kubelet that is cut off, so this waits for the node's lease to be renewed.
reaches_api_server() {
  eventually 'the API server answers' api /readyz
  local before
  before=$(lease)
  eventually 'the kubelet renews its lease' lease_differs_from "$before"
  ready
}
lease() { api /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node1 | grep '"renewTime": "'; }
lease_differs_from() { local now; now=$(lease) && [[ $now != "$1" ]]; }

# max_pods N: the running kubelet has this setting, by which the scenarios tell revisions apart.
max_pods() { eventually "the kubelet has maxPods $1" api_has /api/v1/nodes/node1/proxy/configz "\"maxPods\":$1,"; }

pod_process() { pgrep -xf 'sleep 99999'; }

# The image of the pod that run_pod makes.
image=localhost/busybox:1

run_pod() {
  api /api/v1/namespaces/default/pods -H 'Content-Type: application/yaml' -o /dev/null --data-binary @- <<YAML
metadata: {name: probe}
spec:
  nodeName: node1
  containers: [{name: main, image: "$image", command: [sleep, "99999"]}]
YAML
  eventually 'a pod runs' api_has /api/v1/namespaces/default/pods/probe '"phase": "Running"'
  note_pod
}
delete_pod() {
  api '/api/v1/namespaces/default/pods/probe?gracePeriodSeconds=1' -X DELETE -o /dev/null
  eventually 'the pod is gone' pod_is_gone
}
pod_is_gone() { ! api /api/v1/namespaces/default/pods/probe; }
note_pod() { pod=$(pod_process); }
pod_survived() { equal "the pod's process is the same" "$(pod_process)" "$pod"; }

# record PROFILE: leaves what the node reports for scripts/e2e to compare with that profile.
record() {
  eventually 'configz answers' api /api/v1/nodes/node1/proxy/configz -o "/results/$1.configz.json"
  api /api/v1/nodes/node1 -o "/results/$1.node.json"
}

# limit SLICE: its memory limit in bytes, or "max".
limit() {
  cat "/sys/fs/cgroup/$1/memory.max" "/sys/fs/cgroup/memory/$1/memory.limit_in_bytes" 2>/dev/null |
    sed 's/^9223372036854771712$/max/' || true
}

reservations_are_enforced() {
  local unit
  for unit in kubelet containerd; do
    check "$unit is in kube.slice" grep -q ":/kube.slice/$unit.service" "/proc/$(property MainPID $unit)/cgroup"
  done
  equal "kube.slice's memory limit" "$(limit kube.slice)" $((1024 << 20))
  equal "system.slice's memory limit" "$(limit system.slice)" $((512 << 20))
}

# Installs the folders of official/ as packages, with the names and paths of the official ones.
install_official() {
  local name
  mkdir -p official/kubelet/etc/kubernetes/manifests
  for name; do
    mkdir -p "official/$name"/{DEBIAN,usr/bin,usr/share/doc/"$name"}
    # dpkg forgets a package that has no file of its own.
    echo stand-in >"official/$name/usr/share/doc/$name/README"
    [[ ! -e /opt/kube/$name ]] || ln -s "/opt/kube/$name" "official/$name/usr/bin/"
    printf '%s\n' "Package: $name" "Version: $(kubelet --version | sed 's/.* v//; s/[-+].*//')-1.1" \
      'Architecture: amd64' 'Maintainer: nobody <nobody@example.org>' 'Description: stand-in' \
      >"official/$name/DEBIAN/control"
    dpkg-deb -Zgzip -b "official/$name" >/dev/null
  done
  dpkg -i official/*.deb >/dev/null
}
