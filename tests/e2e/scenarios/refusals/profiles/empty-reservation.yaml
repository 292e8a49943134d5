extends: accepted.yaml
reserved: {system: null}
kubelet:
  enforceNodeAllocatable: [pods, system-reserved]
  systemReservedCgroup: /system.slice
allow: {bad-enforcement: to see what the node says}
hosts:
  node1:
