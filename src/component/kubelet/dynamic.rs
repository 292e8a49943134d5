//! Dynamic Kubelet Configuration: the config as a ConfigMap that the Node points at.

use serde_json::json;

use super::args::Arg;
use super::config_map;
use super::render::own_file;
use crate::base::secret::Secrecy;
use crate::component::renderer::{Renderer, yaml_documents};
use crate::profile::host::Host;
use crate::profile::keys::cluster::Join;
use crate::tree::content::Content;
use crate::tree::file::HEADER;

const FOLDER: &str = "/etc/kubernetes/dynamic-config";

/// Gives the flags that switch it on. The error says why this host cannot have it.
pub fn flags(host: &Host) -> Result<[Arg; 2], String> {
    if host.catalog().flag("--dynamic-config-dir").is_none() {
        let minor = host.version.value.minor;
        return Err(format!(
            "is gone from kubelet {minor}; its replacement is `delivery: file`, \
             or `dropIn` (--config-dir) over kubeadm's config"
        ));
    }
    if host.join.get() == Join::None {
        return Err("needs an API server, but join is `none`".into());
    }
    Ok([
        Arg::new(
            "--dynamic-config-dir",
            "/var/lib/kubelet/dynamic-config",
            None,
        ),
        Arg::new("--feature-gates", "DynamicKubeletConfig=true", None),
    ])
}

/// Adds the ConfigMap that holds `config`, and the patch that points the Node at it.
pub fn render(renderer: &mut Renderer, config: &Content, secrecy: Secrecy) {
    let name = format!("kubelet-config-{}", renderer.host.name);
    let map = config_map::text(&name, config.text().unwrap_or_default());
    let map = own_file(Content::own(format!("{HEADER}\n{map}")), secrecy);
    renderer.add(&format!("{FOLDER}/configmap.yaml"), map);

    let source = json!({
        "name": name,
        "namespace": config_map::NAMESPACE,
        "kubeletConfigKey": config_map::KEY,
    });
    let patch = yaml_documents(&[json!({"spec": {"configSource": {"configMap": source}}})]);
    let path = format!("{FOLDER}/node-patch.yaml");
    renderer.add(&path, own_file(patch, Secrecy::Public));
}
