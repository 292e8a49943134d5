# shellcheck shell=sh
# Each check: what it refuses, and what it lets pass.

drop_in() { name=$1; shift; put "/etc/systemd/system/kubelet.service.d/$name" '[Service]' "$@"; }
extra_args() { put /etc/default/kubelet "KUBELET_EXTRA_ARGS=$1"; }
kubeadm_args() { put /var/lib/kubelet/kubeadm-flags.env "KUBELET_KUBEADM_ARGS=\"$1\""; }

test_another_hosts_package() { put /sim/hostname node10; refused host 'for node1, but this machine is node10'; }
test_host_by_its_long_name() { put /sim/hostname Node1.example.org; accepted; }
test_host_by_its_short_name() { export host=node1.example.org; accepted; }
test_host_by_its_address() { put /sim/hostname other; accepted 'nodeIP: 192.0.2.10'; }
test_any_host_when_the_name_is_auto() { put /sim/hostname other; accepted 'nodeName: auto'; }
test_foreign_node_ip() { refused node-ip 192.0.2.11 'nodeIP: 192.0.2.11'; }
test_unspecified_node_ip() { accepted 'flags: {node-ip: "::"}'; }

test_a_new_name_for_a_joined_node() {
  good 1 'nodeName: node1.example.org'
  unpack 2 healthy
  exits 1 activate
  said '\[node-name\] this node has joined as node1.example.org, .* rename it to node1\.'
  did_not_call stop
}
test_a_new_name_that_only_the_certificate_shows() {
  mkdir "$KUBELET_NODE_ROOT/var/lib/kubelet/pki"
  cp "$SUITE/node1.example.org.pem" "$KUBELET_NODE_ROOT/var/lib/kubelet/pki/kubelet-client-current.pem"
  refused node-name 'joined as node1.example.org,'
}
test_the_name_that_kubeadm_gave_counts_under_auto() {
  mkdir "$KUBELET_NODE_ROOT/var/lib/kubelet/pki"
  cp "$SUITE/node1.example.org.pem" "$KUBELET_NODE_ROOT/var/lib/kubelet/pki/kubelet-client-current.pem"
  unpack 1 healthy 'nodeName: auto'
  exits 1 check
  kubeadm_args --hostname-override=Node1.example.org
  exits 0 check
}
test_a_node_that_was_reset_may_change_its_name() {
  good 1 'nodeName: node1.example.org'
  systemctl stop kubelet.service
  good 2
}
test_a_node_that_never_registered_may_change_its_name() {
  put /sim/api-down ''
  good 1 'nodeName: node1.example.org'
  good 2
}

test_kubelet_of_another_minor() { refused kubelet-version 'is v1.34.3, but this package is for 1.33\.' 'version: 1.33.1'; }
test_missing_kubelet() { refused kubelet-version 'missing' 'paths: {kubelet: /opt/kubelet}'; }
test_cgroup_version() { refused cgroup-version 'cgroupVersion: 2' 'cgroupVersion: 1'; }

containerd_has() {
  runtimes='plugins."io.containerd.grpc.v1.cri".containerd.runtimes'
  put "${2:-/etc/containerd/config.toml}" 'disabled_plugins = []' '  default_runtime_name = "runc"' \
    "  [$runtimes.other.options]" '    SystemdCgroup = true' "  [$runtimes.runc.options]" "    SystemdCgroup = $1"
}
crio='criEndpoint: unix:///run/crio/crio.sock'
docker='criEndpoint: unix:///run/cri-dockerd.sock'

test_missing_socket() { refused runtime 'Start crio.service' "$crio"; }
test_disabled_cri_plugin() {
  put /etc/containerd/config.toml 'disabled_plugins = ["cri"]'
  refused runtime disabled_plugins 'cgroupDriver: cgroupfs'
}
test_driver_of_containerds_default_runtime() { containerd_has false; refused cgroup-driver 'uses the cgroupfs'; }
test_driver_in_the_config_that_containerds_unit_names() {
  containerd_has false /opt/containerd.toml
  printf '%s\0' /opt/containerd --config /opt/containerd.toml >"$KUBELET_NODE_ROOT/proc/50/cmdline"
  refused cgroup-driver 'uses the cgroupfs'
}
test_driver_that_the_kubelet_takes_from_containerd_2() {
  containerd_has false
  put /sim/containerd-version v2.1.4
  accepted
  said 'will take the cgroupfs cgroup driver'
  put /usr/bin/kubelet '#!/bin/sh' 'echo Kubernetes v1.30.1'
  refused cgroup-driver 'uses the cgroupfs' 'version: 1.30.1'
}
test_driver_in_a_config_that_containerd_has_not_read() {
  put /sim/runtime-config-changed ''
  accepted
  said 'cannot tell \[cgroup-driver\] .*has changed since containerd started'
}
test_driver_in_a_staged_config() {
  refused cgroup-driver 'uses the cgroupfs' '/etc/containerd/config.toml: {content: "version = 2\n", staged: true}'
}
test_driver_of_crio_in_a_drop_in() {
  put /run/crio/crio.sock ''
  put /usr/bin/kubelet '#!/bin/sh' 'echo Kubernetes v1.30.1'
  accepted "$crio" 'version: 1.30.1'
  put /etc/crio/crio.conf 'cgroup_manager = "systemd"'
  put /etc/crio/crio.conf.d/10-node.conf 'cgroup_manager = "cgroupfs"' '# cgroup_manager = "systemd"'
  refused cgroup-driver 'uses the cgroupfs' "$crio" 'version: 1.30.1'
}
test_driver_of_docker() { put /run/cri-dockerd.sock ''; refused cgroup-driver 'uses the cgroupfs' "$docker"; }
test_a_restart_of_docker_needs_a_drained_node() {
  put /run/cri-dockerd.sock ''
  unpack 1 healthy "$docker" 'cgroupDriver: cgroupfs' '/etc/docker/daemon.json: {content: "{}"}'
  exits 1 activate
  said '\[runtime\] docker.service has to restart'
  exits 0 activate --drained
  called 'restart docker.service'
}
test_driver_of_an_unknown_runtime() {
  put /run/k3s/containerd.sock ''
  accepted 'criEndpoint: unix:///run/k3s/containerd.sock'
  said 'cannot tell \[cgroup-driver\]'
}

test_missing_resolv_conf() { refused resolv-conf /run/resolv.conf 'kubelet: {resolvConf: /run/resolv.conf}'; }
test_missing_ca() { refused credentials '/etc/ca.pem is missing' 'paths: {ca: /etc/ca.pem}'; }
test_missing_token() { refused credentials /etc/token 'paths: {token: /etc/token}'; }
test_line_break_in_kubeadms_token() {
  refused credentials 'line break' 'join: kubeadm' 'kubeadm: {role: worker}' "cluster: {ca: $SUITE/ca.pem}"
}
test_no_token_is_needed_after_bootstrap() {
  put /var/lib/kubelet/pki/kubelet-client-current.pem certificate
  accepted 'paths: {token: /etc/token}'
}

test_swap() { put /proc/swaps Filename '/swap file 1 0 -2'; refused swap swapoff; }
test_swap_allowed() { put /proc/swaps Filename '/swap file 1 0 -2'; accepted 'kubelet: {failSwapOn: false}'; }
test_stale_cpu_manager_state() {
  put /var/lib/kubelet/cpu_manager_state '{"policyName":"static","defaultCpuSet":""}'
  refused cpu-manager-state 'from static to none'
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
  put /etc/other.yaml 'maxPods: 9'
  refused drop-in 'replaces our KUBELET_CONFIG_ARGS'
}
test_harmless_drop_ins() {
  drop_in 05-earlier.conf ExecStart= ExecStart=/bin/false
  drop_in 20-proxy.conf Environment=HTTP_PROXY=http://proxy 'Environment=UNUSED=--max-pods=9' '# ExecStart='
  accepted
}
test_unit_that_hides_ours() { put /sim/masked ''; refused drop-in 'loads /dev/null'; }

test_kubeadm_flag_over_a_setting() {
  kubeadm_args '--v=2 --max-pods=9'
  refused flags 'kubeadm-flags.env sets --max-pods=9, which overrides our 1'
}
test_kubeadm_flag_under_ours() { kubeadm_args --hostname-override=other; accepted; }
test_kubeadms_name_for_our_socket() {
  kubeadm_args --container-runtime-endpoint=unix:///var/run/containerd/containerd.sock
  accepted 'criEndpoint: unix:///run/containerd/containerd.sock'
  put /run/crio/crio.sock ''
  refused flags endpoint "$crio"
}
test_extra_flag_over_ours() { extra_args '--hostname-override other'; refused flags /etc/default/kubelet; }
test_extra_flag_without_a_value() { extra_args "'--anonymous_auth --v=2'"; refused flags anonymous-auth=true; }
test_extra_config_dir() { extra_args --config-dir=/etc/other; refused flags config-dir; }
test_extra_label_that_conflicts() { extra_args --node-labels=zone=1,pool=b; refused flags node-labels; }
test_extra_flag_that_drops_a_key() { extra_args --kube-reserved=cpu=1; refused flags kube-reserved 'reserved: {kube: {cpu: 1, memory: 1Gi}}'; }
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
  accepted 'reserved: {kube: {cpu: 1, memory: 1Gi}}'
}

test_a_flag_that_this_kubelet_has_lost() {
  kubeadm_args '--pod-infra-container-image=pause --network-plugin=cni -v 2'
  refused unknown-flags 'kubeadm-flags.env passes --network-plugin, .*1.23 was the last.*kubeadm upgrade'
  did_not_say pod-infra
}
test_a_flag_that_no_kubelet_has() { extra_args --max-pod=9; refused unknown-flags 'passes --max-pod,'; }
test_the_taints_that_kubeadm_registered_with() {
  kubeadm_args --register-with-taints=a=1:NoSchedule
  accepted 'taints: ["a=2:NoSchedule"]'
}
test_a_secret_in_a_foreign_flag_is_not_repeated() {
  extra_args '--max-pods=https://me:hunter2@example.org'
  refused flags max-pods
  did_not_say hunter2
}

folder=/etc/kubernetes/kubelet.conf.d
with_drop_in() { put /etc/kubernetes/kubelet.conf kubeadm; unpack 1 healthy 'join: kubeadm' 'delivery: dropIn'; }
test_config_drop_ins() {
  with_drop_in
  put $folder/98-unrelated.conf 'kind: KubeletConfiguration' 'podsPerCore: 9' 'other:' '  maxPods: 9'
  put $folder/98-unrelated-json.conf '{"kind": "maxPods: \"", "other": {"maxPods": 9}}'
  put $folder/00-earlier.conf 'maxPods: 9'
  put $folder/99-not-read.yaml 'maxPods: 9'
  exits 0 check
  put $folder/99-later.conf 'maxPods: 9'
  put $folder/99-json.conf '{' '  "other": [1, {"a": 2}], "maxPods": 9}'
  put $folder/team/00-below.conf '  "maxPods": 9'
  exits 1 check
  for name in 99-later 99-json team/00-below; do said "\[config-dir\] $folder/$name.conf overrides our maxPods"; done
}

test_check_changes_nothing() {
  good 1
  unpack 2 healthy '/etc/staged: {content: x, staged: true, restart: [app.service]}'
  cp "$KUBELET_NODE_ROOT/var/lib/kubelet-node/state" "$KUBELET_NODE_ROOT/sim/before"
  exits 0 check
  said 'takes: restart:app.service, kubelet-restart$'
  put /proc/swaps Filename '/swap file 1 0 -2'
  exits 1 check
  said '\[swap\]'
  holds /var/lib/kubelet-node/state "assigned='$(sed -n "s/^assigned='\(.*\)'/\1/p" "$KUBELET_NODE_ROOT/sim/before")'"
  absent /etc/staged
  on_disk 2
  exits 3 status
}
test_check_reads_the_packages_files_after_a_rollback() {
  good 1 'join: none'
  extra_args ''
  kubeadm_args --max-pods=9
  unpack 2 healthy
  exits 1 activate
  absent /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
  exits 1 check
  said '\[flags\] .*kubeadm-flags.env'
  kubeadm_args ''
  exits 0 check
}

test_all_failures_are_reported_and_ignored_one_by_one() {
  unpack 1 healthy 'cgroupVersion: 1' 'version: 1.33.1' 'kubelet: {resolvConf: /absent}'
  exits 1 activate --ignore=resolv-conf
  said '^  \[cgroup-version\]'
  said '^  \[kubelet-version\]'
  exits 0 activate --ignore resolv-conf,cgroup-version --ignore kubelet-version
}
test_ignoring_in_the_settings_file() {
  unpack 1 healthy 'cgroupVersion: 1' 'version: 1.33.1'
  put /etc/kubelet-node.conf 'KUBELET_NODE_IGNORE="cgroup-version kubelet-version"' KUBELET_NODE_SETTLE=0
  exits 0 activate --unattended
}
test_settings_with_crlf_line_ends() {
  printf '%s\r\n' KUBELET_NODE_SETTLE=4 KUBELET_NODE_IGNORE=cgroup-version >"$KUBELET_NODE_ROOT/etc/kubelet-node.conf"
  accepted 'cgroupVersion: 1'
  said 'healthy for 4 s'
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
  accepted 'flags: {root-dir: /data/kubelet}' 'paths: {token: /absent}'
}
test_ignoring_in_the_environment() {
  export KUBELET_NODE_IGNORE=cgroup-version
  accepted 'cgroupVersion: 1'
}
