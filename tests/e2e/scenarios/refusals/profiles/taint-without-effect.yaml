extends: accepted.yaml
kubelet:
  registerWithTaints: [{key: a}]
allow: {bad-taint: to see what the node says}
hosts:
  node1:
