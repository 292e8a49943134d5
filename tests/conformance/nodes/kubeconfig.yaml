apiVersion: v1
kind: Config
clusters:
  - name: kubernetes
    cluster: {server: "https://127.0.0.1:6443", certificate-authority: /etc/kubernetes/pki/ca.crt}
users:
  - name: kubelet
    user: {token: abcdef.0123456789abcdef}
contexts:
  - name: kubelet
    context: {cluster: kubernetes, user: kubelet}
current-context: kubelet
