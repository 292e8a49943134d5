# shellcheck shell=sh
# A simulated node in $KUBELET_NODE_ROOT, and the assertions that the cases make about it.
node=${KUBELET_NODE_ROOT:?}
units=/etc/systemd/system
config=/etc/kubernetes/kubelet-config.yaml

# put PATH LINE...
put() {
  target=$node$1
  shift
  mkdir -p "${target%/*}"
  printf '%s\n' "$@" >"$target"
}

new_node() {
  mkdir -p "$node/run/systemd/system" "$node/var/lib/kubelet"
  put /proc/uptime '100.00 0'
  put /proc/swaps 'Filename Type Size Used Priority'
  put /proc/sys/kernel/random/boot_id boot-1
  put /sys/fs/cgroup/cgroup.controllers memory
  put /run/containerd/containerd.sock ''
  put /etc/resolv.conf ''
  put /etc/kubernetes/pki/ca.crt certificate
  put /etc/kubernetes/bootstrap-kubelet.conf kubeconfig
  put /etc/kubernetes/bootstrap-token token
  put /etc/kubelet-node.conf KUBELET_NODE_SETTLE=6 KUBELET_NODE_TIMEOUT=20
  put /usr/bin/kubelet '#!/bin/sh' 'echo Kubernetes v1.34.3'
  chmod +x "$node/usr/bin/kubelet"
  put /sim/kubelet '0 0 stopped'
  put /sim/calls ''
  put /sim/hostname node1
  put /sim/fragment $units/kubelet.service
  put /sim/runtime-cgroup /system.slice/containerd.service
  containerd_has true
}

containerd_has() {
  runtimes='plugins."io.containerd.grpc.v1.cri".containerd.runtimes'
  put /sim/containerd.toml 'disabled_plugins = []' '  default_runtime_name = "runc"' \
    "  [$runtimes.other.options]" '    SystemdCgroup = true' "  [$runtimes.runc.options]" "    SystemdCgroup = $1"
}

# unpack REVISION BEHAVIOUR [FACT=VALUE | EXTRA_PATH]...: as tar would, running no script.
unpack() {
  revision=$1 behaviour=$2
  shift 2
  put $config "behaviour: $behaviour" "maxPods: $revision"
  put $units/kubelet.service '[Service]' 'ExecStart=/usr/bin/kubelet'
  # shellcheck disable=SC2016
  put $units/kubelet.service.d/10-kubeadm.conf '[Service]' \
    "Environment=\"KUBELET_CONFIG_ARGS=--config=$config\"" \
    'EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env' 'EnvironmentFile=-/etc/default/kubelet' 'ExecStart=' \
    "ExecStart=/usr/bin/kubelet \$KUBELET_CONFIG_ARGS \$KUBELET_KUBEADM_ARGS \\" \
    '  --hostname-override=node1 --node-labels=pool=a $KUBELET_EXTRA_ARGS'
  mkdir -p "$node/usr/sbin" "$node/usr/share/kubelet-node"
  cat "$TEMPLATES"/kubelet-node/*.sh >"$node/usr/sbin/kubelet-node"
  chmod +x "$node/usr/sbin/kubelet-node"
  cat >"$node/usr/share/kubelet-node/facts" <<FACTS
FACTS_FORMAT=1 PACKAGE=kubelet-node-node1 HOST=node1 REVISION=1.34.3-$revision DIGEST=d$revision
MINOR=1.34 ARCH=amd64 NODE_NAME=node1 NODE_IP='' JOIN=token KUBELET=/usr/bin/kubelet UNIT_DIR=$units
CONFIG=$config CONFIG_DIR='' KUBECONFIG_FILE=/etc/kubernetes/kubelet.conf
BOOTSTRAP_KUBECONFIG=/etc/kubernetes/bootstrap-kubelet.conf TOKEN_FILE=/etc/kubernetes/bootstrap-token
CGROUP_VERSION=2 CGROUP_DRIVER=systemd CRI_SOCKET=/run/containerd/containerd.sock
RUNTIME_UNIT=containerd.service RUNTIME_SLICE='' RESOLV_CONF=/etc/resolv.conf FAIL_SWAP_ON=true
CPU_MANAGER_POLICY=none MEMORY_MANAGER_POLICY=None ROOT_DIR=/var/lib/kubelet CERT_DIR=/var/lib/kubelet/pki
HEALTHZ_URL=http://127.0.0.1:10248/healthz REQUIRED_FILES=/etc/kubernetes/pki/ca.crt
OWN_FLAGS='--hostname-override=node1
--node-labels=pool=a'
CONFIG_FLAGS='--max-pods=$revision
--anonymous-auth=false
--feature-gates=A=true
--kube-reserved=cpu=1,memory=1Gi'
FILES='$config
$units/kubelet.service
$units/kubelet.service.d/10-kubeadm.conf'
FACTS
  for extra; do
    case $extra in
      /*) put "$extra" "of $revision"; printf "FILES=\$FILES'\\n%s'\\n" "$extra" ;;
      *) echo "$extra" ;;
    esac >>"$node/usr/share/kubelet-node/facts"
  done
}

# good REVISION [FACT=VALUE | EXTRA_PATH]...: a node that runs this revision.
good() {
  number=$1
  shift
  unpack "$number" healthy "$@"
  exits 0 activate
  forget_calls
}

fail() { echo "$*"; exit 1; }

# exits STATUS ARGUMENT...: runs kubelet-node.
exits() {
  expected=$1 actual=0
  shift
  echo "+ kubelet-node $*"
  "$node/usr/sbin/kubelet-node" "$@" >"$node/sim/said" 2>&1 || actual=$?
  cat "$node/sim/said"
  [ "$actual" = "$expected" ] || fail "exited $actual, not $expected"
}

said() { grep -qE -e "$1" "$node/sim/said" || fail "did not say: $1"; }
did_not_say() { ! grep -qE -e "$1" "$node/sim/said" || fail "said: $1"; }
called() { grep -q -e "^$1" "$node/sim/calls" || fail "no call of systemctl $1"; }
did_not_call() { ! grep -q -e "^$1" "$node/sim/calls" || fail "a call of systemctl $1"; }
forget_calls() { : >"$node/sim/calls"; }
exists() { [ -e "$node$1" ] || fail "$1 is missing"; }
absent() { if [ -e "$node$1" ] || [ -L "$node$1" ]; then fail "$1 exists"; fi; }
holds() { grep -qxF -e "$2" "$node$1" || fail "$1 does not hold: $2"; }
on_disk() { holds $config "maxPods: $1"; }
