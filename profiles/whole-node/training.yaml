# A GPU pool that pulls its large images through a mirror, and keeps them on a disk of their own.
extends: cluster.yaml
machine: {cpu: 64, memory: 512Gi, disk: 1Ti, numaNodes: 2, hugepages: {1Gi: 16}}
reserved:
  kube: {cpu: 2, memory: 8Gi}
labels:
  example.org/pool: training
taints:
  - nvidia.com/gpu=present:NoSchedule
kernel:
  modules: [overlay, br_netfilter, nvidia, nvidia_uvm]
containerd:
  root: /data/containerd
  defaultRuntime: nvidia
  runtimes:
    nvidia: {binary: /usr/bin/nvidia-container-runtime}
  registries:
    docker.io:
      mirrors: ["https://mirror.example.org"]
    nvcr.io:
      mirrors: [{url: "https://mirror.example.org/v2/nvcr", overridePath: true}]
  config:
    plugins:
      io.containerd.cri.v1.images: {image_pull_progress_timeout: 15m}
files:
  /data/scratch: {folder: true, mode: 750}
hosts:
  train-[01:02]:
