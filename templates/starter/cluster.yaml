# What every node of the cluster shares. Profiles with `hosts` extend this file.
version: 1.36.3

# How a node gets its identity: kubeadm, token, certificate or none.
join: kubeadm

cluster:
  server: https://api.example.org:6443
  # The cluster DNS is the tenth address of this range.
  serviceCIDR: 10.96.0.0/12

# Both reach the kubelet and containerd.
cgroupDriver: systemd
criEndpoint: unix:///run/containerd/containerd.sock

# nodepack writes the config for the containerd that the node has. Without this key, it leaves the runtime alone.
containerd:
  version: 2.3

# With this key, the host also gets what its other settings need, such as forwarding for kubeadm.
kernel:
  modules: [overlay, br_netfilter]
  sysctl:
    net.bridge.bridge-nf-call-iptables: 1

# proxy: {https: "http://proxy.example.org:3128", noProxy: [.example.org]}

package:
  # Raise this whenever a host's files change, or apt and dnf will not upgrade.
  # With `auto`, `nodepack build` raises it for you, from the packages that it built before.
  revision: 1
