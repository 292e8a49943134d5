extends: ../node.yaml
package: {revision: 1}
kubelet: {maxPods: 41}
hosts:
  node1:
