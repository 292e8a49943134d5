//! What the kubelet's settings need of the host.

use crate::base::source::Span;
use crate::catalog::value::Setting;
use crate::component::kubelet::config::Config;

pub const PROTECT: &str = "protectKernelDefaults";
pub const FORWARDING: &str = "net.ipv4.ip_forward";

/// A value that the kubelet sets as it starts, or demands under `protectKernelDefaults`.
pub struct Tunable {
    pub key: &'static str,
    pub value: i64,
    /// Whether Linux has that value unless it is told otherwise.
    pub is_kernel_default: bool,
}

const fn tunable(key: &'static str, value: i64, is_kernel_default: bool) -> Tunable {
    Tunable {
        key,
        value,
        is_kernel_default,
    }
}

/// Mirrors `setupKernelTunables` in pkg/kubelet/cm/container_manager_linux.go.
pub const TUNABLES: [Tunable; 6] = [
    tunable("vm.overcommit_memory", 1, false),
    tunable("vm.panic_on_oom", 0, true),
    tunable("kernel.panic", 10, false),
    tunable("kernel.panic_on_oops", 1, false),
    tunable("kernel.keys.root_maxkeys", 1_000_000, true),
    tunable("kernel.keys.root_maxbytes", 25_000_000, true),
];

/// Gives the module without which a setting does not exist.
pub fn module_of(key: &str) -> Option<&'static str> {
    const BY_PREFIX: [(&str, &str); 4] = [
        ("net.bridge.bridge-nf-", "br_netfilter"),
        ("net.netfilter.nf_conntrack_", "nf_conntrack"),
        ("net.nf_conntrack_max", "nf_conntrack"),
        ("net.ipv4.vs.", "ip_vs"),
    ];
    let found = BY_PREFIX.iter().find(|(prefix, _)| key.starts_with(prefix));
    found.map(|(_, module)| *module)
}

/// Says whether loading the module `loaded` brings in `needed`.
pub fn provides(loaded: &str, needed: &str) -> bool {
    let needs_conntrack = ["nf_conntrack", "nf_nat", "iptable_nat", "ip_vs"];
    match needed {
        "nf_conntrack" => needs_conntrack.iter().any(|user| loaded.starts_with(user)),
        _ => loaded.starts_with(needed),
    }
}

/// How long the kubelet wants logind to hold a shutdown back.
pub struct ShutdownDelay<'a> {
    pub seconds: i64,
    /// The field that asks for it.
    pub field: &'static str,
    pub span: Option<&'a Span>,
}

/// Mirrors `periodRequested` in pkg/kubelet/nodeshutdown.
pub fn shutdown_delay(kubelet: &Config) -> Option<ShutdownDelay<'_>> {
    const WHOLE: &str = "shutdownGracePeriod";
    const BY_PRIORITY: &str = "shutdownGracePeriodByPodPriority";
    let stages = kubelet.list(BY_PRIORITY);
    let (field, seconds) = if stages.is_empty() {
        (WHOLE, kubelet.duration(WHOLE) / 1_000_000_000)
    } else {
        let of_stage = |stage: &Setting| stage.map().get("shutdownGracePeriodSeconds")?.int();
        let seconds = stages.iter().filter_map(of_stage);
        (BY_PRIORITY, seconds.fold(0, i64::saturating_add))
    };
    (seconds > 0).then(|| ShutdownDelay {
        seconds,
        field,
        span: kubelet.get(field).and_then(Setting::span),
    })
}
