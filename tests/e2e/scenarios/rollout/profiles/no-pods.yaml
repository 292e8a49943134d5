# The kubelet is healthy and Ready on this, but runc cannot start its threads in any pod.
extends: good.yaml
package: {revision: 3}
kubelet: {maxPods: 43, podPidsLimit: 1}
hosts:
  node1:
