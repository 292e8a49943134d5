# shellcheck shell=sh
# Each check: what it refuses, and what it lets pass.

# refused CHECK TEXT [FACT=VALUE]...: by that check alone, which can be ignored by name.
refused() {
  check=$1 text=$2
  shift 2
  unpack 1 healthy "$@"
  forget_calls
  exits 1 activate
  said "\[$check\] .*$text"
  did_not_call start
  exits 0 activate --ignore "$check"
  said "ignored \[$check\]"
}

accepted() { unpack 1 healthy "$@"; exits 0 activate; }
drop_in() { name=$1; shift; put "/etc/systemd/system/kubelet.service.d/$name" '[Service]' "$@"; }
extra_args() { put /etc/default/kubelet "KUBELET_EXTRA_ARGS=$1"; }
kubeadm_args() { put /var/lib/kubelet/kubeadm-flags.env "KUBELET_KUBEADM_ARGS=\"$1\""; }

test_another_hosts_package() { put /sim/hostname node10; refused host 'for node1, but this machine is node10'; }
test_host_by_its_long_name() { put /sim/hostname Node1.example.org; accepted; }
test_host_by_its_short_name() { accepted HOST=node1.example.org NODE_NAME=node1.example.org; }
test_host_by_its_address() { put /sim/hostname other; accepted NODE_IP=192.0.2.10; }
test_any_host_when_the_name_is_auto() { put /sim/hostname other; accepted NODE_NAME=; }
test_foreign_node_ip() { refused node-ip 2001:db8::1 NODE_IP=192.0.2.10,2001:db8::1; }
test_unspecified_node_ip() { accepted NODE_IP=::; }

test_kubelet_of_another_minor() { refused kubelet-version 'is v1.34.3, but this package is for 1.3\.' MINOR=1.3; }
test_missing_kubelet() { refused kubelet-version 'missing' KUBELET=/opt/kubelet; }
test_cgroup_version() { refused cgroup-version 'cgroupVersion: 2' CGROUP_VERSION=1; }

test_missing_socket() { refused runtime 'Start containerd.service' CRI_SOCKET=/run/absent.sock; }
test_disabled_cri_plugin() {
  put /sim/containerd.toml 'disabled_plugins = ["cri"]'
  refused runtime disabled_plugins CGROUP_DRIVER=cgroupfs
}
test_driver_of_containerds_default_runtime() { containerd_has false; refused cgroup-driver 'uses the cgroupfs'; }
test_driver_of_crio_by_default() { refused cgroup-driver 'uses the systemd' RUNTIME_UNIT=crio.service CGROUP_DRIVER=cgroupfs; }
test_driver_of_crio_in_a_drop_in() {
  put /etc/crio/crio.conf 'cgroup_manager = "systemd"'
  put /etc/crio/crio.conf.d/10-node.conf 'cgroup_manager = "cgroupfs"' '# cgroup_manager = "systemd"'
  refused cgroup-driver 'uses the cgroupfs' RUNTIME_UNIT=crio.service
}
test_driver_of_docker() { refused cgroup-driver 'uses the cgroupfs' RUNTIME_UNIT=cri-docker.service; }
test_driver_of_an_unknown_runtime() { containerd_has false; accepted RUNTIME_UNIT=; }

test_missing_resolv_conf() { refused resolv-conf /run/resolv.conf RESOLV_CONF=/run/resolv.conf; }
test_missing_key() { refused credentials '/etc/a key.pem is missing' "REQUIRED_FILES='/etc/a key.pem'"; }
test_missing_token() { refused credentials /etc/token TOKEN_FILE=/etc/token; }
test_line_break_in_kubeadms_token() { refused credentials 'line break' JOIN=kubeadm BOOTSTRAP_KUBECONFIG=/absent; }
test_no_token_is_needed_after_bootstrap() {
  put /var/lib/kubelet/pki/kubelet-client-current.pem certificate
  accepted TOKEN_FILE=/etc/token
}

test_swap() { put /proc/swaps Filename '/swap file 1 0 -2'; refused swap swapoff; }
test_swap_allowed() { put /proc/swaps Filename '/swap file 1 0 -2'; accepted FAIL_SWAP_ON=false; }
test_stale_cpu_manager_state() {
  put /var/lib/kubelet/cpu_manager_state '{"policyName":"none","defaultCpuSet":""}'
  refused cpu-manager-state 'from none to static' CPU_MANAGER_POLICY=static
}
test_stale_memory_manager_state() {
  put /var/lib/kubelet/memory_manager_state '{"policyName":"Static"}'
  refused memory-manager-state 'from Static to None'
}

test_drop_in_that_replaces_the_command() {
  drop_in 20-other.conf ExecStart= 'ExecStart = /usr/bin/kubelet'
  refused drop-in '20-other.conf replaces our ExecStart'
}
test_drop_in_that_replaces_the_config() {
  drop_in 20-other.conf 'Environment="KUBELET_CONFIG_ARGS=--config=/etc/other.yaml"'
  refused drop-in 'replaces our KUBELET_CONFIG_ARGS'
}
test_harmless_drop_ins() {
  drop_in 05-earlier.conf ExecStart= ExecStart=/bin/false
  drop_in 20-proxy.conf Environment=HTTP_PROXY=http://proxy 'Environment=UNUSED=--max-pods=9' '# ExecStart='
  accepted
}
test_unit_that_hides_ours() { put /sim/fragment /dev/null; refused drop-in 'loads /dev/null'; }

test_kubeadm_flag_over_a_setting() {
  kubeadm_args '--v=2 --max-pods=9'
  refused flags 'kubeadm-flags.env sets --max-pods=9, which overrides our 1'
}
test_kubeadm_flag_under_ours() { kubeadm_args --hostname-override=other; accepted; }
test_kubeadms_name_for_our_socket() {
  kubeadm_args --container-runtime-endpoint=unix:///var/run/containerd/containerd.sock
  accepted CONFIG_FLAGS=--container-runtime-endpoint=unix:///run/containerd/containerd.sock
  refused flags endpoint CONFIG_FLAGS=--container-runtime-endpoint=unix:///run/crio/crio.sock
}
test_extra_flag_over_ours() { extra_args '--hostname-override other'; refused flags /etc/default/kubelet; }
test_extra_flag_without_a_value() { extra_args "'--anonymous_auth --v=2'"; refused flags anonymous-auth=true; }
test_extra_config_dir() { extra_args --config-dir=/etc/other; refused flags config-dir; }
test_extra_label_that_conflicts() { extra_args --node-labels=zone=1,pool=b; refused flags node-labels; }
test_extra_flag_that_drops_a_key() { extra_args --kube-reserved=cpu=1; refused flags kube-reserved; }
test_extra_flags_in_a_drop_in() {
  drop_in 20-other.conf 'Environment="KUBELET_EXTRA_ARGS=--v=2 --max-pods=9"'
  refused flags 20-other.conf
}
test_extra_flags_that_the_environment_file_cancels() {
  drop_in 20-other.conf 'Environment="KUBELET_EXTRA_ARGS=--max-pods=9"'
  extra_args ''
  accepted
}
test_extra_flags_that_agree() {
  extra_args '"--max-pods=1 --node-labels=zone=1 --feature-gates=B=false --kube-reserved=memory=1Gi,cpu=1"'
  accepted
}

test_config_drop_ins() {
  put /etc/conf.d/50-ours.conf 'kind: KubeletConfiguration' 'maxPods: 1'
  put /etc/conf.d/60-unrelated.conf 'kind: KubeletConfiguration' 'podsPerCore: 9'
  put /etc/conf.d/40-earlier.conf 'maxPods: 9'
  accepted CONFIG_DIR=/etc/conf.d CONFIG=/etc/conf.d/50-ours.conf
  put /etc/conf.d/90-later.conf 'maxPods: 9'
  refused config-dir '90-later.conf overrides our maxPods' CONFIG_DIR=/etc/conf.d CONFIG=/etc/conf.d/50-ours.conf
}

test_all_failures_are_reported_and_ignored_one_by_one() {
  unpack 1 healthy CGROUP_VERSION=1 MINOR=1.33 RESOLV_CONF=/absent
  exits 1 activate --ignore=resolv-conf
  said '^  \[cgroup-version\]'
  said '^  \[kubelet-version\]'
  exits 0 activate --ignore resolv-conf,cgroup-version --ignore kubelet-version
}
test_ignoring_in_the_settings_file() {
  unpack 1 healthy CGROUP_VERSION=1 MINOR=1.33
  put /etc/kubelet-node.conf 'KUBELET_NODE_IGNORE="cgroup-version kubelet-version"' KUBELET_NODE_SETTLE=0
  exits 0 activate --unattended
}
test_bad_settings_block_nothing() {
  good 1
  put /etc/kubelet-node.conf KUBELET_NODE_IGNORE=swpa KUBELET_NODE_SETTLE=30s
  unpack 2 exits
  exits 1 activate
  said 'names swpa, which is not a check'
  said "is '30s', which is not a number of seconds; using 30"
  on_disk 1
}
test_a_certificate_stands_in_for_the_token_wherever_the_root_folder_is() {
  put /var/lib/kubelet/pki/kubelet-client-current.pem certificate
  accepted ROOT_DIR=/data/kubelet TOKEN_FILE=/absent
}
test_ignoring_in_the_environment() {
  export KUBELET_NODE_IGNORE=cgroup-version
  accepted CGROUP_VERSION=1
}
