extends: enforced.yaml
package: {revision: 3}
reserved: {enforce: false}
kubelet: {maxPods: 43}
hosts:
  node1:
