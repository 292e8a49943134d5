extends: ../../../cluster.yaml
join: kubeadm
kubeadm: {role: worker}
labels: {example.org/pool: test}
kubelet: {maxPods: 41}
hosts:
  node1:
