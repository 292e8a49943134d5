extends: ../../../cluster.yaml
version: 1.31.4
join: certificate
cgroupVersion: 1
credentials: {dir: ../../../pki, embed: true}
reserved: {enforce: true}
package: {formats: [rpm]}
kubelet: {maxPods: 41}
hosts:
  node1:
