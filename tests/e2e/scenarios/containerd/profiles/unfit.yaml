extends: ../node.yaml
package: {revision: 2}
containerd: {version: "2.1"}
kernel:
  modules: [overlay, br_netfilter, absent, veth]
  sysctl: {vm.absent: 1}
machine: {hugepages: {2Mi: 16}}
credentialProviders:
  binDir: /opt/providers
  providers: [{name: login, matchImages: [registry.example.org], defaultCacheDuration: 1h}]
hosts:
  node1:
