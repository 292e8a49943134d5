extends: ../../../cluster.yaml
join: token
ssh: root@127.0.0.1
kubelet: {maxPods: 41}
hosts:
  node1:
