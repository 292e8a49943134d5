extends: ../node.yaml
package: {revision: 3}
kubelet: {maxPods: 41}
kernel: {sysctl: {vm.swappiness: 7}}
# Only the node knows that it has no ZFS. With no plugin required, containerd runs on without its CRI.
containerd:
  snapshotter: zfs
  config: {required_plugins: []}
hosts:
  node1:
