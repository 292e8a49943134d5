//! The facts of a manifest that come from a host's settings.

use super::host::runtime_unit;
use super::shell::{Fact, section};
use crate::base::secret;
use crate::catalog::value::Origin;
use crate::catalog::version::Version;
use crate::compile::Compiled;
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::rules::network::socket_path;
use crate::component::kubelet::{flag_value, layout, secrets, unit};
use crate::format::relation::{self, Alternatives};
use crate::package;
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubelet::Delivery;
use crate::profile::keys::package::Activate;

section! {
    /// Whose package it is.
    pub struct Identity {
        package: String = "PACKAGE",
        host: String = "HOST",
        version: Version = "KUBERNETES_VERSION",
        /// Go's name for it.
        arch: String = "ARCH",
    }
}

section! {
    /// What a package manager is told. Format 1 has only `activation`.
    pub struct Metadata {
        activation: Activate = "ACTIVATE",
        maintainer: Option<String> = "MAINTAINER",
        /// In Debian's spelling, and sorted, since rpm keeps no order.
        depends: Option<Vec<String>> = "DEPENDS",
        /// Whether they are the profile's `package.depends`, and not nodepack's own.
        states_depends: bool = "STATES_DEPENDS",
        /// Each as its tool and version. Their programs are among the manifest's files.
        embedded_binaries: Option<Vec<String>> = "EMBEDDED_BINARIES",
    }
}

section! {
    /// What the package expects of a node. An empty text stands for "none".
    pub struct Preflight {
        /// Empty where the machine's own name counts.
        node_name: String = "NODE_NAME",
        node_ip: String = "NODE_IP",
        join: Join = "JOIN",
        kubelet: String = "KUBELET",
        unit_dir: String = "UNIT_DIR",
        config: String = "CONFIG",
        config_dir: String = "CONFIG_DIR",
        kubeconfig: String = "KUBECONFIG_FILE",
        bootstrap_kubeconfig: String = "BOOTSTRAP_KUBECONFIG",
        token_file: String = "TOKEN_FILE",
        cgroup_version: u8 = "CGROUP_VERSION",
        cgroup_driver: String = "CGROUP_DRIVER",
        /// Whether a runtime that reports its cgroup driver overrides `cgroup_driver`.
        takes_driver_from_runtime: bool = "DRIVER_FROM_RUNTIME",
        cri_socket: String = "CRI_SOCKET",
        runtime_unit: String = "RUNTIME_UNIT",
        runtime_slice: String = "RUNTIME_SLICE",
        resolv_conf: String = "RESOLV_CONF",
        fails_on_swap: bool = "FAIL_SWAP_ON",
        cpu_manager_policy: String = "CPU_MANAGER_POLICY",
        memory_manager_policy: String = "MEMORY_MANAGER_POLICY",
        root_dir: String = "ROOT_DIR",
        cert_dir: String = "CERT_DIR",
        static_pods: String = "STATIC_PODS",
        required_files: Vec<String> = "REQUIRED_FILES",
        /// The flags that the unit passes, but for those that hold a secret.
        own_flags: Vec<String> = "OWN_FLAGS",
        /// The config file's settings as the flags that would override them, with the same exception.
        config_flags: Vec<String> = "CONFIG_FLAGS",
        /// False for a kubelet that is newer than the catalog.
        knows_all_flags: bool = "KNOWS_ALL_FLAGS",
    }
}

section! {
    /// How to tell that the kubelet works. Unless `join` is `none`, it must also reach its API server.
    pub struct Health {
        /// Empty with `healthzPort: 0`.
        healthz_url: String = "HEALTHZ_URL",
        /// With `registerNode: false` its log does not show that it has reached the API server.
        skips_registration: bool = "SKIPS_REGISTRATION",
    }
}

impl Fact for Activate {
    fn spell(&self) -> Option<String> {
        Some(self.name().to_owned())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        [Self::Manual, Self::Restart]
            .into_iter()
            .find(|activation| Some(activation.name()) == text)
    }
}

impl Fact for Join {
    fn spell(&self) -> Option<String> {
        Some(self.name().to_owned())
    }

    fn read(text: Option<&str>) -> Option<Self> {
        [Self::Kubeadm, Self::Token, Self::Certificate, Self::None]
            .into_iter()
            .find(|join| Some(join.name()) == text)
    }
}

impl Identity {
    pub(super) fn of(Compiled { host, .. }: &Compiled) -> Self {
        Self {
            package: host.package.name.clone(),
            host: host.name.to_string(),
            version: host.version.value.clone(),
            arch: host.arch.name.to_owned(),
        }
    }
}

impl Metadata {
    pub fn of(Compiled { host, wanted, .. }: &Compiled) -> Self {
        let mut embedded = Vec::new();
        if host.package.embed_binaries.get() {
            for binary in wanted {
                embedded.push(format!("{} {}", binary.tool.name(), binary.version));
            }
        }
        embedded.sort();
        Self {
            activation: host.package.activate.get(),
            maintainer: Some(host.package.maintainer.clone()),
            depends: Some(in_one_order(&package::depends(host, wanted))),
            states_depends: host.package.depends.is_set(),
            embedded_binaries: Some(embedded),
        }
    }
}

/// Spells dependencies so that two lists are equal if they ask for the same.
pub(super) fn in_one_order(depends: &[Alternatives]) -> Vec<String> {
    let mut spelt: Vec<String> = depends.chunks(1).map(relation::debian_list).collect();
    spelt.sort();
    spelt.dedup();
    spelt
}

impl Preflight {
    pub(super) fn of(compiled: &Compiled) -> Self {
        let (host, config) = (&compiled.host, compiled.config());
        let paths = &host.paths;
        let text = |name: &str| config.text(name).to_owned();
        let config_folder = paths
            .config
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder);
        let cert_dir =
            flag_or(config, "--cert-dir", layout::CERTIFICATE_FOLDER).trim_end_matches('/');
        let uses_token = host.join.get() == Join::Token || host.joins_with_kubeadm_config();
        let names_token = uses_token && !host.credentials.embed.get();
        const ENDPOINT: &str = "containerRuntimeEndpoint";
        let socket = socket_path(config.text(ENDPOINT));
        let only_if = |holds: bool, text: &str| {
            if holds {
                text.to_owned()
            } else {
                String::new()
            }
        };
        Self {
            node_name: host.registered_name().unwrap_or_default().to_owned(),
            node_ip: text("--node-ip"),
            join: host.join.get(),
            kubelet: paths.kubelet.clone(),
            unit_dir: paths.unit_dir.clone(),
            config: paths.config.clone(),
            config_dir: if host.delivery.get() == Delivery::DropIn {
                config_folder.to_owned()
            } else {
                text("--config-dir")
            },
            kubeconfig: text("--kubeconfig"),
            bootstrap_kubeconfig: text("--bootstrap-kubeconfig"),
            token_file: only_if(names_token, &paths.token),
            cgroup_version: host.cgroup_version.number(),
            cgroup_driver: only_if(config.is_known("cgroupDriver"), config.text("cgroupDriver")),
            takes_driver_from_runtime: config.gate("KubeletCgroupDriverFromCRI"),
            cri_socket: only_if(config.is_known(ENDPOINT), socket.unwrap_or_default()),
            runtime_unit: runtime_unit(compiled).unwrap_or_default().to_owned(),
            runtime_slice: only_if(host.reserved.enforce.get(), unit::SLICE),
            resolv_conf: layout::file_of(config, "resolvConf").unwrap_or_default(),
            fails_on_swap: config.is_known("failSwapOn") && config.is("failSwapOn"),
            cpu_manager_policy: text("cpuManagerPolicy"),
            memory_manager_policy: text("memoryManagerPolicy"),
            root_dir: flag_or(config, "--root-dir", "/var/lib/kubelet").to_owned(),
            cert_dir: cert_dir.to_owned(),
            static_pods: text("staticPodPath"),
            required_files: required_files(compiled, cert_dir),
            own_flags: own_flags(compiled),
            config_flags: config_flags(config),
            knows_all_flags: config.version.minor <= config.catalog.minor,
        }
    }
}

fn flag_or<'a>(config: &'a Config, name: &str, default: &'a str) -> &'a str {
    match config.text(name) {
        "" => default,
        value => value,
    }
}

/// Lists the files without which the kubelet does not start.
fn required_files(compiled: &Compiled, cert_dir: &str) -> Vec<String> {
    let (host, config) = (&compiled.host, compiled.config());
    let paths = &host.paths;
    let settings = [
        "authentication.x509.clientCAFile",
        "tlsCertFile",
        "tlsPrivateKeyFile",
        "--image-credential-provider-config",
    ];
    let mut required: Vec<String> = settings
        .into_iter()
        .filter_map(|name| layout::file_of(config, name))
        .collect();
    match host.join.get() {
        Join::Certificate => {
            required.extend([&paths.ca, &paths.cert, &paths.key].map(|path| path.to_string()))
        }
        Join::Token => required.push(paths.ca.clone()),
        Join::Kubeadm | Join::None => {}
    }
    if host.delivery.get() == Delivery::Flags && host.join.get() != Join::Kubeadm {
        required.push(paths.config.clone());
    }
    let made_by_kubelet = format!("{cert_dir}/kubelet");
    required.retain(|path| !path.starts_with(&made_by_kubelet));
    required.sort();
    required.dedup();
    required
}

fn own_flags(Compiled { intent, .. }: &Compiled) -> Vec<String> {
    let args = [&intent.kubeconfig_args, &intent.config_args, &intent.args];
    let words = args.into_iter().flatten().map(Arg::word);
    words.filter(|word| is_fit_to_list(word)).collect()
}

fn config_flags(config: &Config) -> Vec<String> {
    let mut words = Vec::new();
    for (path, setting) in &config.from_files {
        if matches!(setting.origin, Origin::Kubelet) || secrets::is_secret(path, setting) {
            continue;
        }
        if let Some(flag) = config.catalog.flag_for(path) {
            let values = flag_value::spell(flag, setting);
            words.extend(values.iter().map(|value| format!("{}={value}", flag.name)));
        }
    }
    words.retain(|word| is_fit_to_list(word));
    words
}

/// Says whether a `--name=value` word fits on a line and cannot hold a secret.
///
/// Any part of an address on the web may be one, so none is listed.
fn is_fit_to_list(word: &str) -> bool {
    let is_on_the_web = word.contains("://") && !word.contains("=unix://");
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    !word.contains('\n') && !is_on_the_web && !secret::is_in_value(name, value)
}

impl Health {
    pub(super) fn of(config: &Config) -> Self {
        let host = match config.text("healthzBindAddress") {
            "0.0.0.0" => "127.0.0.1".into(),
            "::" => "[::1]".into(),
            address if address.contains(':') => format!("[{address}]"),
            address => address.to_owned(),
        };
        let healthz_url = match config.int("healthzPort") {
            Some(port) if port > 0 => format!("http://{host}:{port}/healthz"),
            _ => String::new(),
        };
        let registers = config.in_effect("registerNode");
        Self {
            healthz_url,
            skips_registration: registers.is_some_and(|setting| !setting.is_true()),
        }
    }
}
