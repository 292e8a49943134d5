//! The commands that read existing nodes: `lint`, `diff` and `import`.

mod adoption;
mod cases;
mod containerd;
mod containerd_changes;
mod diff;
mod import;
mod kubeadm;
mod kubeadm_verdicts;
mod kubeconfigs;
mod lint;
mod live;
mod properties;
mod providers;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod units;

/// A KubeletConfiguration file with this body.
fn config(body: &str) -> String {
    format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{body}\n")
}

fn unit(flags: &str) -> String {
    format!("[Service]\nExecStart=/usr/bin/kubelet {flags}\n")
}

const TOKEN: &str = "abcdef.0123456789abcdef";

fn kubeconfig(user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n\
         clusters: [{{name: k, cluster: {{server: 'https://api.example.org:6443', certificate-authority: /pki/ca.pem}}}}]\n\
         users: [{{name: u, user: {{{user}}}}}]\n"
    )
}
