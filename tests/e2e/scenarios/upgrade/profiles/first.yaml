extends: ../../../cluster.yaml
join: token
credentials:
  token: {file: ../../../pki/bootstrap-token}
  embed: true
kubelet: {maxPods: 41}
hosts:
  node1:
