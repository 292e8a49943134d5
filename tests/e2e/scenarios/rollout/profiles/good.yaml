extends: first.yaml
package: {revision: 2}
kubelet: {maxPods: 42}
hosts:
  node1:
