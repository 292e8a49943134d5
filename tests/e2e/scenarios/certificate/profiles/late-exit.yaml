extends: [enforced.yaml, ../../../late-exit.yaml]
package: {revision: 2}
reserved: {enforce: false}
kubelet: {maxPods: 42}
hosts:
  node1:
