# What every revision on the simulated node starts from.
version: 1.34.3
join: token
cluster:
  server: https://127.0.0.1:6443
  serviceCIDR: 10.96.0.0/12
labels: {pool: a}
kubelet:
  resolvConf: /etc/resolv.conf
allow:
  toml-syntax: the stand-in for containerd reads lines, and some are meant to stop it
  containerd-unknown-setting: the same
  containerd-driver-differs: the node's own preflight is what is tested
