extends: ../../../cluster.yaml
join: token
kubelet: {maxPods: 41}
hosts:
  node1:
