extends: accepted.yaml
taints: ["a:NoSchedule", "a:NoSchedule"]
allow: {bad-taint: to see what the node says}
hosts:
  node1:
