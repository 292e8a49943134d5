extends: ../node.yaml
package: {revision: 5}
kubelet: {maxPods: 45}
kernel: {sysctl: {vm.swappiness: 7}}
containerd: {version: "2.1", snapshotter: zfs}
hosts:
  node1:
