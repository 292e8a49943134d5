# Whole nodes: each package also holds containerd's config, the kernel's settings and the proxy.
version: 1.36.3
join: kubeadm
cluster:
  name: research
  server: https://api.research.example.org:6443
  serviceCIDR: 10.96.0.0/12
kubeadm:
  role: worker
kubelet:
  # `kernel` persists the values that this demands, and has logind wait for the shutdown.
  protectKernelDefaults: true
  shutdownGracePeriod: 2m
  shutdownGracePeriodCriticalPods: 30s
kernel:
  modules: [overlay, br_netfilter]
  sysctl:
    net.bridge.bridge-nf-call-iptables: 1
    fs.inotify.max_user_instances: 8192
containerd:
  version: 2.3
  sandboxImage: registry.example.org/pause:3.10.2
proxy:
  https: http://proxy.example.org:3128
  noProxy: [.example.org]
