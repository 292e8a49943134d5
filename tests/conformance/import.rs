//! A real kubelet has the same effective configuration on a node's own files and on what its import renders.

use std::collections::BTreeSet;

use crate::support::service::ask_kubelet;
use crate::support::{NEWEST, Shell, Work, judge_all};

/// One of each notation in which kubelets log their configuration.
const MINORS: [u32; 3] = [18, 22, NEWEST];

const CONFIG: &str = "--config=/var/lib/kubelet/config.yaml";
const KUBECONFIG: &str = "--kubeconfig=/etc/kubernetes/kubelet.conf";

/// `import` copies no credentials, so the node keeps its own.
const CREDENTIALS: &str = r#"
install -D pki/ca.pem "$tree/etc/kubernetes/pki/ca.crt"
for name in kubelet bootstrap-kubelet; do
  install -D "$CHECKOUT/tests/conformance/nodes/kubeconfig.yaml" "$tree/etc/kubernetes/$name.conf"
done
"#;

fn effective(work: &Work, tree: &str, minor: u32) -> Result<BTreeSet<String>, String> {
    let output = ask_kubelet(work, tree, minor, &["--effective"]);
    if !output.status.success() {
        return Err(format!(
            "{tree}: {}",
            String::from_utf8_lossy(&output.stderr)
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(String::from)
        .collect())
}

/// `config` is a file of `nodes/`.
fn round_trip(config: &str, flags: &str) {
    let work = Work::new();
    work.run("nodepack pki ca");
    judge_all(&MINORS, |&minor| {
        let (before, after) = (format!("{minor}/before"), format!("{minor}/after/node"));
        let remote = if minor < 27 {
            "--container-runtime=remote"
        } else {
            ""
        };
        let runtime =
            format!("{remote} --container-runtime-endpoint=unix:///run/containerd/containerd.sock");
        let unit = format!("[Service]\nExecStart=/usr/bin/kubelet {runtime} {flags}\n");
        work.write(
            &format!("{before}/etc/systemd/system/kubelet.service"),
            &unit,
        );
        work.attempt(&format!(
            "install -D \"$CHECKOUT/tests/conformance/nodes/{config}\" {before}/var/lib/kubelet/config.yaml
             tree={before}{CREDENTIALS}
             nodepack import --root {before} --host node --kubernetes-version 1.{minor} -o {minor}/profiles
             nodepack diff {before} {minor}/profiles --effective
             nodepack render {minor}/profiles -o {minor}/after
             tree={after}{CREDENTIALS}"
        ))?;
        let (before, after) = (
            effective(&work, &before, minor)?,
            effective(&work, &after, minor)?,
        );
        let (lost, gained): (Vec<_>, Vec<_>) = (
            before.difference(&after).collect(),
            after.difference(&before).collect(),
        );
        if before == after {
            Ok(())
        } else {
            Err(format!("1.{minor} loses {lost:?} and gains {gained:?}"))
        }
    });
}

#[test]
fn a_kubeadm_node() {
    round_trip(
        "kubeadm.yaml",
        &format!(
            "{CONFIG} {KUBECONFIG} --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"
        ),
    );
}

#[test]
fn a_tuned_node_whose_flags_override_its_file() {
    round_trip(
        "tuned.yaml",
        &format!("{CONFIG} {KUBECONFIG} --kube-reserved=cpu=500m --image-gc-high-threshold=90"),
    );
}

#[test]
fn an_open_node_without_an_api_server() {
    round_trip("open.json", CONFIG);
}

/// Without `--config`, the flags' own defaults apply.
#[test]
fn a_node_with_flags_alone() {
    round_trip(
        "open.json",
        &format!(
            "{KUBECONFIG} --max-pods=42 --cluster-dns=10.0.0.10 --eviction-hard=nodefs.available<5%%"
        ),
    );
}
