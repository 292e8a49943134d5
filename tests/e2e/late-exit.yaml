# Passes every check, answers /healthz, then exits: only the node knows that the cgroup is missing.
kubelet:
  enforceNodeAllocatable: [pods, kube-reserved]
  kubeReservedCgroup: /absent.slice
