extends: accepted.yaml
machine: {memory: 4Gi}
reserved:
  kube: {memory: 4Gi}
allow: {over-reserved: to see what the node says}
hosts:
  node1:
