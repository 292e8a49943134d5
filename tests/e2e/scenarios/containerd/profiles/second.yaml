extends: ../node.yaml
package: {revision: 4}
kubelet: {maxPods: 44}
containerd: {version: "2.1"}
hosts:
  node1:
