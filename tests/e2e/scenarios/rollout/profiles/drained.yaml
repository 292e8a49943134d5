extends: good.yaml
package: {revision: 4}
kubelet: {maxPods: 44, topologyManagerPolicy: best-effort}
hosts:
  node1:
