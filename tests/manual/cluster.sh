#!/bin/sh
# usage: cluster.sh HOST...
# Makes a simulated machine for each host in nodes/, as `kubeadm join` leaves it, and the stand-ins that
# reach them. Prints the shell text with which nodepack finds those.
set -eu
repository=${0%/tests/manual/*}
rig=$repository/tests/activation

# Runs in a subshell, since machine.sh replaces common tools with functions.
create_node() (
  export KUBELET_NODE_ROOT="$PWD/nodes/$1"
  set +e
  # shellcheck source=tests/activation/machine.sh
  . "$rig/machine.sh"
  sim_create
  sim_put /sim/hostname "$1"
  sim_put /sim/containerd-version v2.3.0
  sim_put /usr/bin/kubelet '#!/bin/sh' 'echo Kubernetes v1.36.3'
  sim_put /usr/lib/systemd/system/kubelet.service "$(cat "$repository/node/stock-kubelet.service")"
  sim_put /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf "$(cat "$repository/node/stock-10-kubeadm.conf")"
  sim_put /etc/kubernetes/pki/ca.crt "$(cat "$rig/ca.pem")"
  cp -R "$repository/tests/manual/node/." "$KUBELET_NODE_ROOT"
  chmod 600 "$KUBELET_NODE_ROOT/etc/kubernetes/kubelet.conf"
  systemctl daemon-reload && systemctl restart kubelet.service && sim_wait 60
)

for host; do create_node "$host"; done

mkdir node-tools own-tools
for tool in busctl curl date ip journalctl ln modprobe sleep stat sync systemctl tar uname; do
  ln -s "$rig/live/tool" "node-tools/$tool"
done
ln -s "$rig/live/kubectl" own-tools/kubectl
echo "REAL_PATH=\$PATH PATH=\$PWD/node-tools:\$PATH exec '$repository/tests/stand-ins/ssh' \"\$@\"" >own-tools/ssh

echo "export PATH='$PWD/own-tools':\$PATH NODEPACK_SSH='sh own-tools/ssh' SIM_MACHINE='$rig/machine.sh' TMPDIR='$PWD'"
