//! The facts of a manifest that are about what lies beneath the kubelet.

use super::shell::section;
use crate::base::quantity::Quantity;
use crate::compile::Compiled;
use crate::component::kernel::needs::{PROTECT, TUNABLES};
use crate::component::kubelet::config::Config;
use crate::component::kubelet::credential_providers::PROGRAMS_FLAG;
use crate::component::kubelet::layout;
use crate::component::runtime::{CONTAINERD, Runtime};
use crate::profile::host::Host;
use crate::syntax::yaml::Tree;

section! {
    /// What the package expects of the runtime and the kernel. An empty text stands for "none".
    ///
    /// Its modules and sysctls are not repeated here: the node reads them from their files.
    pub struct HostNeeds {
        /// The program that the packaged drop-in starts, by its path or its bare name.
        containerd: String = "CONTAINERD",
        containerd_minor: String = "CONTAINERD_MINOR",
        containerd_config: String = "CONTAINERD_CONFIG",
        /// What `protectKernelDefaults` demands, each as `PATH=VALUE` below `/proc/sys`.
        kernel_defaults: Vec<String> = "KERNEL_DEFAULTS",
        /// Each as `KIB=COUNT`.
        huge_pages: Vec<String> = "HUGE_PAGES",
        /// The paths of their programs.
        credential_providers: Vec<String> = "CREDENTIAL_PROVIDERS",
    }
}

impl HostNeeds {
    pub(super) fn of(compiled: &Compiled) -> Self {
        let host = &compiled.host;
        let mut needs = Self {
            containerd: String::new(),
            containerd_minor: String::new(),
            containerd_config: String::new(),
            kernel_defaults: kernel_defaults(compiled.config()),
            huge_pages: huge_pages(host),
            credential_providers: credential_providers(compiled),
        };
        if let Some(keys) = host.containerd.value() {
            needs.containerd = host.paths.containerd.text().unwrap_or("containerd").into();
            needs.containerd_minor = keys.version.value.as_minor().to_string();
            needs.containerd_config = host.paths.containerd_config.to_string();
        }
        needs
    }
}

/// Gives the runtime's unit, if it is known. A containerd that the profile configures may have any socket.
pub fn runtime_unit(compiled: &Compiled) -> Option<&'static str> {
    if compiled.host.containerd.is_set() {
        return Some(CONTAINERD.unit);
    }
    Runtime::of(compiled.config()).map(|runtime| runtime.unit)
}

fn kernel_defaults(config: &Config) -> Vec<String> {
    if !config.is(PROTECT) {
        return Vec::new();
    }
    let tunables = TUNABLES.iter();
    tunables
        .map(|tunable| format!("{}={}", tunable.key.replace('.', "/"), tunable.value))
        .collect()
}

fn huge_pages(host: &Host) -> Vec<String> {
    let mut pools = Vec::new();
    for pages in host.machine.hugepages.items() {
        if pages.value > 0 {
            let kibibytes = Quantity::parse(&pages.name).unwrap_or_default().units() >> 10;
            pools.push(format!("{kibibytes}={}", pages.value));
        }
    }
    pools.sort();
    pools
}

fn credential_providers(compiled: &Compiled) -> Vec<String> {
    let Some(folder) = layout::file_of(compiled.config(), PROGRAMS_FLAG) else {
        return Vec::new();
    };
    let folder = folder.trim_end_matches('/');
    let files = compiled.state.kubelet.providers.files.iter();
    let lists = files.filter_map(|file| file.root.get("providers"));
    let names = lists
        .flat_map(Tree::items)
        .filter_map(|provider| provider.text_at("name"));
    names.map(|name| format!("{folder}/{name}")).collect()
}
