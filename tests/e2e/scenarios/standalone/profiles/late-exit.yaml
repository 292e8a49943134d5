extends: [good.yaml, ../../../late-exit.yaml]
package: {revision: 2}
reserved:
  kube: {memory: 1Gi}
hosts:
  node1:
