extends: cluster.yaml
machine: {cpu: 8, memory: 32Gi, disk: 200Gi}
reserved:
  preset: gke
hosts:
  app-01:
