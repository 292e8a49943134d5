# shellcheck shell=sh
# The way back, and what is remembered of it.

enforced='reserved: {kube: {memory: 1Gi}, system: {memory: 1Gi}, enforce: true}'

test_a_bad_revision_is_rolled_back() {
  good 1 '/etc/only in 1' /etc/both
  rm "$KUBELET_NODE_ROOT/etc/only in 1"
  unpack 2 exits-late '/etc/only in 2' /etc/both
  exits 1 activate
  said 'rolled back to 1.34.3-1'
  on_disk 1
  holds '/etc/only in 1' 'of 1'
  holds /etc/both 'of 1'
  absent '/etc/only in 2'
  restart_by_hand
  exits 1 status
  said '^active: +1.34.3-1'
}
test_modes_are_restored_and_the_state_is_private() {
  unpack 1 healthy /etc/key
  chmod 600 "$KUBELET_NODE_ROOT/etc/key"
  exits 0 activate
  rm "$KUBELET_NODE_ROOT/etc/key"
  unpack 2 exits
  exits 1 activate
  [ "$(stat -c %a "$KUBELET_NODE_ROOT/etc/key")" = 600 ]
  [ "$(stat -c %a "$KUBELET_NODE_ROOT/var/lib/kubelet-node")" = 700 ]
}
test_binaries_are_restored_but_never_taken_away() {
  good 1 '/opt/both: {content: "of 1", mode: "0755"}'
  unpack 2 exits '/opt/both: {content: "of 2", mode: "0755"}' '/opt/new: {content: "of 2", mode: "0755"}'
  exits 1 activate
  holds /opt/both 'of 1'
  exists /opt/new
}
test_credentials_that_the_good_revision_expects_are_not_taken_away() {
  good 1
  unpack 2 exits "/etc/kubernetes/pki/ca.crt: {file: $SUITE/ca.pem}" /etc/kubernetes/bootstrap-token
  exits 1 activate
  exists /etc/kubernetes/pki/ca.crt
  exists /etc/kubernetes/bootstrap-token
}
test_a_kubeadm_package_does_not_replace_a_working_node_that_kubeadm_never_joined() {
  good 1 'join: none'
  unpack 2 healthy 'join: kubeadm'
  exits 3 status
  exits 1 activate
  said 'not set up by kubeadm'
  on_disk 1
  systemctl stop kubelet.service
  exits 0 activate
  on_disk 2
}
test_a_failed_kubeadm_package_does_not_keep_the_good_revision_from_starting() {
  good 1 'join: none'
  unpack 2 healthy 'join: kubeadm' 'cgroupVersion: 1'
  systemctl stop kubelet.service
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_a_preflight_failure_restores_files_without_a_restart() {
  good 1
  unpack 2 healthy 'cgroupVersion: 1'
  exits 1 activate
  on_disk 1
  did_not_call stop
}
test_a_kubelet_that_restarted_on_the_refused_files_is_restarted_again() {
  good 1
  unpack 2 healthy 'cgroupVersion: 1'
  restart_by_hand
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_an_interrupt_rolls_back() {
  good 1
  unpack 2 healthy
  put /sim/signal TERM
  exits 1 activate
  said interrupted
  on_disk 1
}
test_a_killed_activation_is_undone_by_the_next_install_run() {
  good 1
  unpack 2 healthy
  put /sim/signal KILL
  exits 137 activate
  exits 1 status
  exits 0 activate --unattended
  said 'rolled back to 1.34.3-1'
}
test_a_bad_edit_of_the_good_revision_is_undone() {
  good 1
  put /etc/kubernetes/kubelet-config.yaml broken
  exits 1 activate
  on_disk 1
}
test_when_the_good_revision_fails_too() {
  good 1
  unpack 2 healthy
  put /sim/broken ''
  exits 1 activate
  said 'fails too'
  on_disk 1
}
test_with_nothing_to_return_to_the_files_stay() {
  unpack 1 exits
  exits 1 activate
  said 'no last known good'
  on_disk 1
}

test_a_failed_revision_is_not_retried_by_installs() {
  good 1
  unpack 2 exits
  exits 1 activate --unattended
  forget_calls
  exits 0 activate --unattended
  unpack 2 exits
  exits 0 installed
  on_disk 1
  exits 0 activate --unattended
  did_not_call start
  exits 1 status
}
test_a_failure_is_remembered_past_other_revisions() {
  good 1
  unpack 2 exits
  exits 1 activate
  good 3
  unpack 2 exits
  exits 0 activate --unattended
  on_disk 3
  did_not_call start
}
test_the_operator_can_retry() {
  good 1
  unpack 2 healthy 'kubelet: {resolvConf: /etc/new}'
  exits 1 activate
  put /etc/new ''
  exits 0 activate
  on_disk 2
  exits 0 status
}
test_the_next_good_revision_clears_what_was_restored() {
  good 1 /etc/old /etc/edited
  unpack 2 exits
  exits 1 activate
  put /etc/edited 'by someone else'
  good 3
  absent /etc/old
  exists /etc/edited
  exits 0 status
}
test_a_reinstall_of_the_active_revision_restarts_nothing() {
  good 1
  exits 0 activate --unattended
  did_not_call stop
}

test_rollback_to_the_previous_good_revision() {
  good 1
  good 2
  exits 0 rollback
  on_disk 1
  exits 0 rollback
  on_disk 1
  exits 1 status
  said '^last known good: 1.34.3-1'
}
test_rollback_of_a_revision_not_yet_activated() {
  good 1
  unpack 2 healthy
  exits 0 rollback
  on_disk 1
  did_not_call stop
}
test_a_rollback_that_fails_returns_to_the_revision_that_worked() {
  good 1
  good 2
  for saved in "$KUBELET_NODE_ROOT"/var/lib/kubelet-node/revisions/1.34.3-1_*/files; do
    echo broken >"$saved/etc/kubernetes/kubelet-config.yaml"
  done
  exits 1 rollback
  on_disk 2
  exits 0 status
  said '^last known good: 1.34.3-2'
}
test_rollback_with_nowhere_to_go() { good 1; exits 2 rollback; exits 0 status; }
test_only_needed_revisions_are_kept() {
  good 1
  good 2
  good 3
  set -- "$KUBELET_NODE_ROOT"/var/lib/kubelet-node/revisions/*
  case $#:$1:$2 in 2:*/1.34.3-2_*:*/1.34.3-3_*) ;; *) fail "it keeps $*" ;; esac
}

test_a_revision_that_someone_else_started_becomes_good() {
  unpack 1 healthy
  exits 0 installed --offline
  restart_by_hand
  sim_wait 60
  unpack 2 exits
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_a_revision_that_never_ran_does_not() {
  good 1
  unpack 2 exits
  exits 0 installed
  sim_wait 60
  unpack 3 exits
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}

test_the_runtime_follows_the_slice_and_limits_are_lifted() {
  good 1
  put /sys/fs/cgroup/system.slice/memory.max 1000
  put /run/systemd/system.control/system.slice.d/50-MemoryMax.conf 1000
  good 2
  holds /sys/fs/cgroup/system.slice/memory.max 1000
  good 3 "$enforced"
  runtime_in kube.slice
  unpack 4 healthy "$enforced"
  exits 0 activate
  did_not_call "restart containerd"
  good 5
  runtime_in system.slice
  holds /sys/fs/cgroup/system.slice/memory.max max
  absent /run/systemd/system.control/system.slice.d/50-MemoryMax.conf
}
test_shims_move_with_the_runtime() {
  put /sys/fs/cgroup/system.slice/containerd.service/cgroup.procs 50 501 502
  unpack 1 healthy "$enforced"
  exits 0 activate
  called 'move .* Slice s kube.slice .* PIDs au 2 501 502 0$'
}
test_rollback_lifts_the_failed_revisions_limits() {
  good 1
  put /sys/fs/cgroup/system.slice/memory.max 1000
  unpack 2 exits-late "$enforced"
  exits 1 activate
  holds /sys/fs/cgroup/system.slice/memory.max max
  runtime_in system.slice
}
test_limits_are_lifted_between_two_enforcing_revisions() {
  good 1 "$enforced"
  put /sys/fs/cgroup/system.slice/memory.max 1000
  good 2 "$enforced"
  holds /sys/fs/cgroup/system.slice/memory.max max
}
test_removal_lifts_the_limits() {
  good 1 "$enforced"
  put /sys/fs/cgroup/system.slice/memory.max 1000
  exits 0 removing
  holds /sys/fs/cgroup/system.slice/memory.max max
}

test_a_refused_revision_does_not_become_good_by_running() {
  unpack 1 healthy 'cgroupVersion: 1'
  exits 0 installed
  restart_by_hand
  sim_wait 60
  exits 3 status
  exits 1 activate
  said 'no last known good'
  install 2 exits
  exits 1 activate
  said 'no last known good'
}
test_an_interrupted_rollback_returns_to_the_revision_that_worked() {
  good 1
  good 2
  put /sim/signal TERM
  exits 1 rollback
  runs 2
  exits 0 status
}

# A node that kubeadm has joined, with the vendor's units.
kubeadm_node() {
  put /usr/lib/systemd/system/kubelet.service '[Service]'
  put /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf "ExecStart=kubelet --config=${1:-/var/lib/kubelet/config.yaml}"
  put /var/lib/kubelet/config.yaml 'maxPods: 110'
  put /etc/kubernetes/kubelet.conf kubeadm
  restart_by_hand
  sim_wait 60
}
test_a_bad_first_package_returns_to_kubeadms_configuration() {
  kubeadm_node
  unpack 1 exits 'join: kubeadm' /etc/app.conf 'containerd: {version: "1.7"}' 'kernel: {sysctl: {vm.swappiness: 1}}'
  exits 1 activate
  said "rolled back to kubeadm's own"
  runs 110
  absent /etc/systemd/system/kubelet.service
  absent /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
  exists /etc/app.conf
  holds /proc/sys/vm/swappiness 60
  holds /sim/runtime-config '[plugins.cri.containerd.runtimes.runc.options]'
}
test_kubeadms_configuration_is_no_way_back_without_the_vendors_unit() {
  kubeadm_node
  rm "$KUBELET_NODE_ROOT/usr/lib/systemd/system/kubelet.service"
  unpack 1 healthy 'join: kubeadm' 'cgroupVersion: 1'
  exits 1 activate
  said 'no last known good'
  exists /etc/systemd/system/kubelet.service
}
test_nor_is_it_when_the_kubelet_runs_another_config() {
  put /etc/kubernetes/kubelet-config.yaml 'maxPods: 9'
  kubeadm_node /etc/kubernetes/kubelet-config.yaml
  unpack 1 healthy 'join: kubeadm' 'cgroupVersion: 1'
  exits 1 activate
  said 'no last known good'
  on_disk 1
}
