# shellcheck shell=sh
# A containerd that the package configures: its place in the order, its CRI, and its checks.

containerd() { echo "containerd: {version: \"${2:-1.7}\", sandboxImage: \"registry.example.org/pause:$1\"}"; }
no_cri='containerd: {version: "1.7", snapshotter: zfs}'
runs_config() { grep -q "pause:$1" "${KUBELET_NODE_ROOT:?}/sim/runtime-config" || fail "containerd is not on config $1"; }
stock_config_runs() { holds /sim/runtime-config '[plugins.cri.containerd.runtimes.runc.options]'; }

test_activation_goes_from_the_kernel_up_to_the_kubelet() {
  put /sim/slow-cri ''
  unpack 1 healthy "$(containerd 1)" 'kernel: {modules: [overlay]}' 'kubelet: {protectKernelDefaults: true}'
  exits 0 activate
  called_in_order 'restart systemd-modules-load' 'restart containerd' 'start kubelet'
  runs 1
  runs_config 1
}
test_a_package_mends_a_stock_config_and_a_stopped_containerd() {
  put /etc/containerd/config.toml 'disabled_plugins = ["cri"]' broken
  systemctl restart containerd.service || true
  rm "$KUBELET_NODE_ROOT/run/containerd/containerd.sock"
  accepted "$(containerd 1)"
  runs 1
}
test_a_config_that_loses_the_cri_is_rolled_back_as_one() {
  good 1 "$(containerd 1)"
  unpack 2 healthy "$no_cri" 'kernel: {sysctl: {vm.swappiness: 1}}'
  exits 1 activate
  said 'containerd.service runs, but serves no CRI'
  said 'no snapshotter zfs'
  did_not_say 'starting the kubelet on 1.34.3-2'
  runs 1
  runs_config 1
  holds /proc/sys/vm/swappiness 60
}
test_it_is_noticed_under_a_kubelet_that_does_not_restart() {
  export max_pods=1
  good 1 "$(containerd 1)"
  unpack 2 healthy "$no_cri"
  exits 1 activate
  runs_config 1
  did_not_call stop
}
test_it_is_rolled_back_at_boot_to_the_stock_config() {
  good 1
  install 2 healthy "$no_cri"
  reboot_and_wait
  runs 1
  stock_config_runs
}
test_a_cri_that_is_slower_than_the_timeout() {
  put /sim/slow-cri ''
  unpack 1 healthy "$(containerd 1)"
  exits 1 activate --timeout 4
  said 'no CRI answered at /run/containerd/containerd.sock within 4 s'
}
test_crictl_stands_in_for_a_curl_without_http2() {
  put /sim/old-curl ''
  good 1 "$(containerd 1)"
  unpack 2 healthy "$no_cri"
  exits 1 activate
  said 'no CRI answered'
  runs 1
}
test_a_mirror_restarts_nothing() {
  export max_pods=1
  good 1 'containerd: {version: "1.7", registries: {docker.io: {mirrors: ["http://127.0.0.1:5000"]}}}'
  unpack 2 healthy 'containerd: {version: "1.7", registries: {docker.io: {mirrors: ["http://127.0.0.1:5001"]}}}'
  exits 0 activate
  did_not_call 'stop\|restart containerd'
}
test_dropping_containerd_returns_to_the_stock_config() {
  good 1 "$(containerd 1)"
  install 2 healthy
  exits 0 activate
  stock_config_runs
  did_not_say 'cannot tell'
}
test_status_tells_of_a_lost_cri_and_activate_brings_it_back() {
  good 1 "$(containerd 1)"
  echo "sim_has_cri=''" >>"$KUBELET_NODE_ROOT/sim/state"
  exits 4 status
  said 'CRI does not answer'
  exits 0 activate
  exits 0 status
}
test_containerd_on_a_socket_of_its_own() {
  accepted "$(containerd 1)" 'criEndpoint: unix:///run/own/cri.sock'
  runs_config 1
}

test_containerd_of_an_earlier_minor() {
  put /sim/containerd-version '2.0.4~ds1'
  refused containerd-version 'is 2.0.4~ds1, but .* for 2.1\.' "$(containerd 1 2.1.4)"
}
test_containerd_of_another_major() { put /sim/containerd-version v2.1.4; refused containerd-version 'for 1.7\.' "$(containerd 1)"; }
test_containerd_of_a_later_minor() {
  put /sim/containerd-version v2.10.0
  accepted "$(containerd 1 2.2)"
  said 'note \[containerd-version\]'
}
test_missing_containerd() {
  unpack 1 healthy "$(containerd 1)" 'paths: {containerd: /opt/containerd}'
  exits 1 check
  said '\[containerd-version\] /opt/containerd is missing'
}

# imported CHECK TEXT LINE...: a file of conf.d with these lines is refused.
imported() {
  check=$1 text=$2
  shift 2
  put /sim/containerd-version v2.1.4
  put /etc/containerd/conf.d/gpu.toml "$@"
  unpack 1 healthy "$(containerd 1 2.1)"
  exits 1 activate
  said "\[$check\] .*$text"
  did_not_call 'restart containerd'
}
test_import_that_is_not_toml() { imported containerd-config /etc/containerd/conf.d/gpu.toml 'not TOML'; }
test_import_that_disables_the_cri() { imported runtime disabled_plugins "disabled_plugins = ['io.containerd.grpc.v1.cri']"; }
test_import_with_an_undefined_default_runtime() {
  imported containerd-config 'nvidia is not defined' '[a.runtimes]' "default_runtime_name = 'nvidia'"
}
test_import_whose_default_runtime_lacks_the_driver() {
  imported cgroup-driver 'would use the cgroupfs' "default_runtime_name = 'nvidia'" '[a.runtimes.nvidia]'
}
test_import_with_mirrors_beside_the_folder() {
  imported containerd-config 'mirrors and config_path' '[a.registry]' "config_path = '/a'" "[a.registry.mirrors.'docker.io']"
}
test_drop_in_that_names_another_config() {
  put /etc/systemd/system/containerd.service.d/90-other.conf '[Service]' ExecStart= 'ExecStart=containerd --config /etc/other.toml'
  refused containerd-config 'replaces our ExecStart' "$(containerd 1)"
}
test_the_nodes_own_broken_config_stops_only_a_restart_of_containerd() {
  put /etc/containerd/config.toml 'not TOML'
  good 1
  said 'note \[containerd-config\] after its next start'
  unpack 2 healthy '/etc/containerd/extra.toml: {content: "version = 2"}'
  exits 1 activate
  said '^  \[containerd-config\]'
}
