extends: first.yaml
package: {revision: 2}
reserved: {enforce: true}
kubelet: {maxPods: 42}
hosts:
  node1:
