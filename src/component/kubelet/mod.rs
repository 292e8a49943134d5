//! What a kubelet makes of its files and flags, for each minor.

pub mod allocatable;
pub mod args;
pub mod compare;
pub mod config;
pub mod config_map;
pub mod cpuset;
pub mod credential_providers;
pub mod decode;
pub mod delivered;
pub mod dynamic;
pub mod eviction;
mod fields;
pub mod flag_value;
pub mod fragment;
pub mod installed;
pub mod intent;
pub mod kubeconfig;
pub mod layout;
pub mod origins;
pub mod preset;
pub mod render;
mod render_providers;
pub mod rules;
pub mod secrets;
pub mod support;
pub mod unit;
mod unknown_field;

pub const API_VERSION: &str = "kubelet.config.k8s.io/v1beta1";
/// Fields whose relative paths the kubelet joins to its config file's folder.
pub const PATH_FIELDS: [&str; 7] = [
    "staticPodPath",
    "authentication.x509.clientCAFile",
    "tlsCertFile",
    "tlsPrivateKeyFile",
    "resolvConf",
    "volumePluginDir",
    "podLogsDir",
];
pub const KIND: &str = "KubeletConfiguration";
