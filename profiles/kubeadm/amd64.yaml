extends: cluster.yaml
machine: {cpu: 8, memory: 32Gi, disk: 200Gi}
reserved:
  preset: gke
labels:
  example.org/pool: general
hosts:
  amd64-[01:03]:
