# One pool of nodes. `nodepack explain worker-1` shows where each value comes from.
extends: cluster.yaml
arch: amd64

# Capacity lets nodepack check the reservations and work out what is left for pods.
machine: {cpu: 4, memory: 16Gi, disk: 100Gi}
reserved:
  kube: {cpu: 100m, memory: 1Gi}
  system: {cpu: 100m, memory: 256Mi}

labels:
  example.org/pool: general

# Any KubeletConfiguration field, under its upstream name.
kubelet:
  maxPods: 110
  # Naming one eviction signal keeps the defaults of the others.
  evictionHard: {memory.available: 300Mi}

hosts:
  # A range, and a host with settings of its own.
  worker-[1:2]:
  worker-3:
    kubelet: {maxPods: 60}
