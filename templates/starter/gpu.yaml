# A GPU pool behind a mirror. Delete this file if you have none.
extends: cluster.yaml

machine: {cpu: 32, memory: 256Gi, disk: 1Ti}
reserved:
  kube: {cpu: 1, memory: 4Gi}

labels:
  example.org/pool: gpu
taints:
  - nvidia.com/gpu=present:NoSchedule

# This is merged with the `containerd` of cluster.yaml.
containerd:
  # Pods ask for a runtime through a RuntimeClass with this handler.
  runtimes:
    nvidia: {binary: /usr/bin/nvidia-container-runtime}
  # Mirrors are tried in this order, and then the registry itself.
  registries:
    docker.io:
      mirrors: ["https://mirror.example.org"]

hosts:
  gpu-[1:2]:
