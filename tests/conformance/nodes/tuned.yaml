# One eviction signal switches the others off, and the kubelet's defaults differ from nodepack's.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
evictionHard: {memory.available: 500Mi}
evictionSoft: {nodefs.available: 15%}
evictionSoftGracePeriod: {nodefs.available: 90s}
kubeReserved: {cpu: 250m, memory: 1024Mi}
systemReserved: {cpu: "0.1"}
cpuManagerPolicy: static
maxPods: 0100
readOnlyPort: 10255
serializeImagePulls: no
allowedUnsafeSysctls: [net.core.somaxconn, kernel.msg*]
