# shellcheck shell=sh
# The way back, and what is remembered of it.

slice=/etc/systemd/system/kube.slice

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
  systemctl start kubelet.service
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
  good 1 /usr/bin/crictl
  unpack 2 exits /usr/bin/crictl /usr/bin/kubectl
  exits 1 activate
  holds /usr/bin/crictl 'of 1'
  exists /usr/bin/kubectl
}
test_credentials_that_the_good_revision_expects_are_not_taken_away() {
  good 1
  unpack 2 exits /etc/kubernetes/pki/ca.crt /etc/kubernetes/bootstrap-token
  exits 1 activate
  exists /etc/kubernetes/pki/ca.crt
  exists /etc/kubernetes/bootstrap-token
}
test_a_kubeadm_package_does_not_replace_a_working_node_that_kubeadm_never_joined() {
  good 1 JOIN=none
  unpack 2 healthy JOIN=kubeadm BOOTSTRAP_KUBECONFIG=/absent TOKEN_FILE=/absent
  exits 3 status
  exits 1 activate
  said 'not set up by kubeadm'
  on_disk 1
  systemctl stop kubelet.service
  exits 0 activate
  on_disk 2
}
test_a_failed_kubeadm_package_does_not_keep_the_good_revision_from_starting() {
  good 1 JOIN=none
  unpack 2 healthy JOIN=kubeadm BOOTSTRAP_KUBECONFIG=/absent TOKEN_FILE=/absent CGROUP_VERSION=1
  systemctl stop kubelet.service
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_a_preflight_failure_restores_files_without_a_restart() {
  good 1
  unpack 2 healthy CGROUP_VERSION=1
  exits 1 activate
  on_disk 1
  did_not_call stop
}
test_a_kubelet_that_restarted_on_the_refused_files_is_restarted_again() {
  good 1
  unpack 2 healthy CGROUP_VERSION=1
  systemctl start kubelet.service
  put /sim/date 9999999999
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
  put /etc/kubernetes/kubelet-config.yaml 'behaviour: exits'
  exits 1 activate
  on_disk 1
}
test_the_failed_revisions_checkpoint_is_removed() {
  good 1
  unpack 2 checkpoints CPU_MANAGER_POLICY=static
  exits 1 activate
  absent /var/lib/kubelet/cpu_manager_state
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
  unpack 2 healthy RESOLV_CONF=/etc/new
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
  put /var/lib/kubelet-node/revisions/1.34.3-1_d1/files/etc/kubernetes/kubelet-config.yaml 'behaviour: exits'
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
  absent /var/lib/kubelet-node/revisions/1.34.3-1_d1
  exists /var/lib/kubelet-node/revisions/1.34.3-2_d2
}

test_a_revision_that_a_reboot_started_becomes_good() {
  unpack 1 healthy
  exits 0 installed --offline
  systemctl start kubelet.service
  sleep 60
  unpack 2 exits
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_so_does_a_first_revision_that_was_refused_and_started_by_hand() {
  unpack 1 healthy CGROUP_VERSION=1
  exits 1 activate
  systemctl start kubelet.service
  sleep 60
  unpack 2 exits
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_a_revision_that_never_ran_does_not() {
  good 1
  unpack 2 exits
  exits 0 installed
  sleep 60
  unpack 3 exits
  exits 1 activate
  said 'rolled back to 1.34.3-1'
}
test_a_bad_first_package_returns_to_kubeadms_configuration() {
  put /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf vendor
  put /var/lib/kubelet/config.yaml kubeadm
  put /etc/kubernetes/kubelet.conf kubeadm
  systemctl start kubelet.service
  sleep 60
  unpack 1 exits JOIN=kubeadm /etc/cni/net.d/10-pods.conflist
  exits 1 activate
  said "rolled back to kubeadm's own"
  absent /etc/systemd/system/kubelet.service
  absent /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
  exists /etc/cni/net.d/10-pods.conflist
}

test_the_runtime_follows_the_slice_and_limits_are_lifted() {
  good 1
  put /sys/fs/cgroup/system.slice/memory.max 1000
  put /run/systemd/system.control/system.slice.d/50-MemoryMax.conf 1000
  good 2
  holds /sys/fs/cgroup/system.slice/memory.max 1000
  good 3 RUNTIME_SLICE=kube.slice $slice
  holds /sim/runtime-cgroup /kube.slice/containerd.service
  unpack 4 healthy RUNTIME_SLICE=kube.slice $slice
  exits 0 activate
  did_not_call restart
  good 5
  holds /sim/runtime-cgroup /system.slice/containerd.service
  holds /sys/fs/cgroup/system.slice/memory.max max
  absent /run/systemd/system.control/system.slice.d/50-MemoryMax.conf
}
test_shims_move_with_the_runtime() {
  put /sys/fs/cgroup/system.slice/containerd.service/cgroup.procs 50 501 502
  unpack 1 healthy RUNTIME_SLICE=kube.slice $slice
  exits 0 activate
  called 'move .* Slice s kube.slice .* PIDs au 2 501 502 0$'
}
test_a_runtime_that_stays_behind_is_reported() {
  unpack 1 healthy RUNTIME_SLICE=kube.slice
  exits 0 activate
  said 'could not leave /system.slice'
}
test_rollback_lifts_the_failed_revisions_limits() {
  good 1
  put /sys/fs/cgroup/system.slice/memory.max 1000
  unpack 2 exits-late RUNTIME_SLICE=kube.slice $slice
  exits 1 activate
  holds /sys/fs/cgroup/system.slice/memory.max max
  holds /sim/runtime-cgroup /system.slice/containerd.service
}
test_limits_are_lifted_between_two_enforcing_revisions() {
  good 1 RUNTIME_SLICE=kube.slice $slice
  put /sys/fs/cgroup/system.slice/memory.max 1000
  good 2 RUNTIME_SLICE=kube.slice $slice
  holds /sys/fs/cgroup/system.slice/memory.max max
}
test_removal_lifts_the_limits() {
  good 1 RUNTIME_SLICE=kube.slice $slice
  put /sys/fs/cgroup/system.slice/memory.max 1000
  exits 0 removing
  holds /sys/fs/cgroup/system.slice/memory.max max
}
