extends: accepted.yaml
kubelet: {systemCgroups: /, cgroupRoot: /}
allow: {bad-cgroup: to see what the node says}
hosts:
  node1:
