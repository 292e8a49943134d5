//! Differences between minors that fit no other table.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value as Json;

use super::table::Table;
use super::version::Minor;

/// A row's value is JSON, or a dash for `true`.
pub(super) static BEHAVIOURS: LazyLock<Table<Json>> = LazyLock::new(|| {
    Table::parse(
        include_str!("../../data/behaviours.tsv"),
        |cells| match cells.optional("value") {
            Some(_) => cells.json("value"),
            None => Json::Bool(true),
        },
    )
});

/// How one minor behaves. Each field is a name in `data/behaviours.tsv`, and is false or empty in
/// the minors that have no row for it.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Behaviour {
    // The container runtime
    /// Docker is the default runtime, through a built-in shim.
    pub has_dockershim: bool,
    /// `--container-runtime-endpoint` has no default.
    pub needs_runtime_endpoint: bool,
    /// A CRI endpoint is used only with `--container-runtime=remote`.
    pub needs_remote_runtime_flag: bool,

    // Loading the configuration
    /// The environment variable without which `--config-dir` is refused.
    pub config_dir_needs_variable: Option<String>,
    /// Each drop-in is defaulted before it is merged.
    pub drop_ins_reset_other_fields: bool,
    /// Drop-ins patch Go's internal type: zero stays zero, null does nothing, `resolvConf` is lost.
    pub drop_ins_patch_internal_form: bool,
    /// A drop-in must have a `kind`, but neither that nor its `apiVersion` is looked at.
    pub drop_ins_take_any_kind: bool,
    /// The files' gates must be valid even where a flag overrides them.
    pub file_gates_checked_alone: bool,
    /// Fields that are overwritten when their flags are defined, after the file is read.
    pub fields_reset_by_flags: Vec<String>,
    /// `--reserved-memory` takes several reservations, joined by semicolons.
    pub reserved_memory_flag_takes_several: bool,
    pub refuses_run_once: bool,
    /// The gate `DynamicKubeletConfig` exists, but may not be on.
    pub refuses_dynamic_config_gate: bool,

    // Logging
    pub refuses_negative_verbosity: bool,
    pub refuses_negative_log_size: bool,
    /// The text logger's own flags are refused beside the JSON format.
    pub refuses_klog_flags_with_json: bool,
    /// So is `--log-flush-frequency`.
    pub refuses_logging_flags_with_json: bool,

    // Resources
    pub topology_options_checked_without_policy: bool,
    /// An item of `enforceNodeAllocatable` may not repeat.
    pub refuses_duplicate_enforcement: bool,
    /// Without `cgroupsPerQOS`, `enforceNodeAllocatable` may be `[none]` as well as empty.
    pub enforce_none_without_qos: bool,
    pub highest_eviction_percent: f32,
    pub limited_swap_needs_cgroup_v2: bool,
    pub supports_cgroup_v2: bool,
    pub gke_reserves_by_pods: bool,
    pub aks_reserves_by_pods: bool,

    // Access and TLS
    /// The kubelet exits unless some way to authenticate requests is on.
    pub needs_an_authenticator: bool,
    /// Cipher suites that HTTP/2 allows must come before those that it does not.
    pub orders_http2_ciphers: bool,
    /// With TLS 1.3 alone, the cipher suite that HTTP/2 demands may be left out.
    pub tls13_waives_http2_cipher: bool,
    /// With only a serving certificate or only its key, the kubelet starts and uses neither.
    pub starts_with_half_a_key_pair: bool,
    /// The serving certificate that the kubelet makes for itself has an ECDSA key by default, not RSA.
    pub self_signs_with_ecdsa: bool,

    // Kubeconfigs
    /// A cluster may have a `proxy-url`.
    pub kubeconfig_takes_proxy: bool,
    /// The kubelet exits on a CA that holds no certificate, instead of trusting nobody.
    pub refuses_unreadable_ca: bool,
    /// A certificate that is signed with SHA-1 does not verify.
    pub refuses_sha1_certificates: bool,
    /// The versions of client.authentication.k8s.io that an exec plugin may speak.
    pub exec_plugin_apis: Vec<String>,
    /// An exec plugin has an `interactiveMode`.
    pub exec_plugin_has_modes: bool,

    // Credential providers
    /// The versions of the config's API, which are also those of the providers' own.
    pub provider_apis: Vec<String>,
    /// An unknown or repeated key in the config is fatal.
    pub provider_config_is_strict: bool,
    pub provider_config_may_be_folder: bool,
    /// A provider may have `tokenAttributes`.
    pub provider_takes_token: bool,
    pub provider_token_needs_cache_type: bool,

    // The service and its heartbeat
    /// The kubelet sends systemd's watchdog its signs of life.
    pub feeds_watchdog: bool,
    /// How long the controller manager waits for a heartbeat by default.
    pub node_monitor_grace_seconds: i64,

    // Addresses
    pub refuses_equal_iptables_bits: bool,
    /// `--node-ip` takes two addresses, one of each family.
    pub checks_node_ip_pairs: bool,
    /// The gate that two node addresses need.
    pub dual_stack_needs_gate: Option<String>,
    pub dual_stack_refuses_any_cloud: bool,
    /// The gate that two node addresses need beside an external cloud provider.
    pub dual_stack_external_cloud_gate: Option<String>,
    /// The cloud providers that are built in.
    pub cloud_providers: Vec<String>,

    // Pods and images
    /// A sysctl's name may be written with slashes.
    pub sysctl_slash_separator: bool,
    /// The sysctls that may be allowed; a final `*` matches any rest.
    pub namespaced_sysctls: Vec<String>,
    /// A fixed bound on `maxPods`, from one range of user IDs for each pod.
    pub most_pods: Option<i64>,
    /// `userNamespaces.idsPerPod` bounds `maxPods`.
    pub user_namespaces_bound_pods: bool,
    /// An image on the allowlist must be named with its registry.
    pub allowlist_needs_full_names: bool,

    // The cluster and its tools
    /// How many minors this kubelet may be behind its API server.
    pub oldest_kubelet_skew: i64,
    /// The edition of the CIS Kubernetes Benchmark to cite.
    pub cis_edition: String,
    /// The version of kubeadm's API to write.
    pub kubeadm_api: String,
    /// kubeadm refuses to set a node up without `conntrack`.
    pub kubeadm_needs_conntrack: bool,
    /// kubeadm refuses to set a node up without `crictl`.
    pub kubeadm_needs_crictl: bool,
    /// The name of the kubelet's ConfigMap ends in the minor.
    pub versioned_config_map: bool,
    /// `--config-dir` is stable enough for `delivery: dropIn`.
    pub drop_in_delivery: bool,
    /// The release of the CNI plugins that `cni: upstream` means.
    pub cni_release: String,
}

impl Behaviour {
    pub(super) fn of(minor: Minor) -> Self {
        let rows = BEHAVIOURS.at(minor);
        let values: Json = rows.map(|row| (row.name, row.value.clone())).collect();
        serde_json::from_value(values).expect("each row of behaviours.tsv fits a field")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_has_a_row() {
        let fields = serde_json::to_value(Behaviour::default()).unwrap();
        for name in fields.as_object().unwrap().keys() {
            assert!(BEHAVIOURS.named(name).next().is_some(), "{name}");
        }
    }
}
