extends: cluster.yaml
arch: arm64
machine: {cpu: 4, memory: 16Gi, disk: 100Gi}
reserved:
  preset: eks
labels:
  example.org/pool: arm
kubelet:
  maxPods: 58
hosts:
  arm64-[01:02]:
