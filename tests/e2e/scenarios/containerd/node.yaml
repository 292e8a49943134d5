# All that the stock guest lacks comes from here.
extends: ../../cluster.yaml
join: token
credentials: {embed: true, token: {file: ../../pki/bootstrap-token}}
kubelet: {protectKernelDefaults: true}
kernel:
  modules: [overlay, br_netfilter]
  sysctl: {net.ipv4.ip_forward: 1, net.bridge.bridge-nf-call-iptables: 1}
containerd:
  version: "1.6"
  sandboxImage: registry.example.org/pause:1.0
  cni: {binDir: /usr/lib/cni}
  registries:
    registry.example.org: {mirrors: ["http://127.0.0.1:5000"]}
files:
  /etc/cni/net.d/10-bridge.conflist:
    content: |
      {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
       "isGateway": true, "ipam": {"type": "host-local", "subnet": "10.200.0.0/24"}}]}
