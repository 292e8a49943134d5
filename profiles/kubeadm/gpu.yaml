# Whole cores and one NUMA node per pod, on machines that only GPU work may use.
extends: cluster.yaml
machine: {cpu: 32, memory: 256Gi, disk: 1Ti}
reserved:
  kube: {cpu: 1900m, memory: 4Gi}
labels:
  example.org/pool: gpu
taints:
  - nvidia.com/gpu=present:NoSchedule
kubelet:
  maxPods: 30
  cpuManagerPolicy: static
  cpuManagerPolicyOptions: {full-pcpus-only: true}
  topologyManagerPolicy: single-numa-node
  evictionHard: {memory.available: 1Gi}
hosts:
  gpu-01: {nodeIP: 192.0.2.41}
  gpu-02: {nodeIP: 192.0.2.42}
