# shellcheck shell=sh
# What the node does by itself: the API server's verdict, trials, kills and reboots.

proxy='unit: {environment: {HTTPS_PROXY: "http://127.0.0.1:1"}}'
api_is_back() { rm "$KUBELET_NODE_ROOT/sim/api-down"; }

test_a_kubelet_that_is_cut_off_is_rolled_back() {
  good 1
  unpack 2 healthy "$proxy"
  exits 1 activate
  said 'did not reach the API server'
  said 'rolled back to 1.34.3-1'
  runs 1
  exits 0 activate --ignore api-server
  exits 4 status
  said 'cut off'
}
test_an_api_server_that_is_down_is_no_verdict() {
  good 1
  put /sim/api-down ''
  unpack 2 healthy
  exits 0 activate
  said 'no verdict'
  exits 4 status
  said '^active: +1.34.3-2'
  said '^last known good: 1.34.3-1'
  api_is_back
  sim_wait 120
  exits 0 status
  said '^last known good: 1.34.3-2'
}
test_the_verdict_comes_when_the_api_server_is_back() {
  put /etc/kubernetes/kubelet.conf '    server: https://127.0.0.1:6443'
  good 1
  put /sim/api-down ''
  unpack 2 healthy "$proxy"
  exits 0 activate
  sim_wait 120
  api_is_back
  sim_wait 300
  runs 1
  exits 1 status
}
test_a_new_node_need_not_reach_the_api_server() {
  put /sim/api-down ''
  good 1
  good 2
  said 'has not reached the API server yet'
  exits 0 status
}
test_a_kubelet_that_registers_no_node_need_not() {
  good 1
  put /sim/api-down ''
  good 2 'kubelet: {registerNode: false}'
  said 'cannot tell \[api-server\]'
}
test_a_log_that_is_not_in_the_journal_is_no_verdict() {
  good 1
  put /sim/no-journal ''
  good 2
  said 'cannot tell \[api-server\]'
}

on_trial() { good 1; unpack 2 healthy; exits 0 activate --try "$1"; }

test_a_confirmed_trial_stays() {
  on_trial 100
  exits 5 status
  said '^last known good: 1.34.3-1'
  exits 1 confirm 1.34.3-1
  exits 1 confirm 1.34.3-22
  exits 0 confirm 1.34.3-2
  exits 0 confirm 1.34.3-2
  sim_wait 300
  runs 2
  exits 0 status
}
test_an_unconfirmed_trial_is_undone() {
  on_trial 100
  sim_wait 50
  runs 2
  exits 0 activate
  exits 0 activate --unattended
  sim_wait 100
  runs 1
  exits 1 confirm 1.34.3-2
  exits 1 status
  said 'not confirmed within 100 s'
}
test_a_late_confirmation_undoes_the_trial_if_nothing_else_has() {
  on_trial 100
  sim_pass 200
  exits 1 confirm 1.34.3-2
  runs 1
}
test_a_trial_outlasts_a_reboot_but_not_its_time() {
  on_trial 400
  reboot_and_wait
  runs 2
  exits 5 status
  sim_wait 300
  runs 1
}
test_a_trial_can_be_confirmed_after_a_reboot() {
  on_trial 400
  reboot_and_wait
  exits 0 confirm 1.34.3-2
  exits 0 status
}
test_a_trial_that_ran_out_while_the_node_was_off_never_starts() {
  on_trial 10
  sim_reboot
  holds /sim/state "sim_max_pods='1'"
}
test_a_clock_that_goes_back_does_not_stretch_a_trial() {
  on_trial 100
  echo sim_epoch=0 >>"$KUBELET_NODE_ROOT/sim/state"
  sim_reboot
  sim_wait 150
  runs 1
}
test_a_trial_is_not_adopted_by_the_next_package() {
  on_trial 100
  install 3 exits
  exits 1 activate
  runs 1
}
test_activate_judges_a_trial_anew_if_its_kubelet_is_down() {
  on_trial 400
  put /etc/kubernetes/kubelet-config.yaml broken
  reboot_and_wait
  exits 1 activate
  runs 1
}
test_a_trial_that_is_judged_anew_stays_a_trial() {
  on_trial 400
  systemctl stop kubelet.service
  exits 0 activate
  runs 2
  exits 5 status
}
test_rollback_ends_a_trial() { on_trial 100; exits 0 rollback; runs 1; exits 1 confirm 1.34.3-2; }
test_no_trial_without_the_watcher() {
  good 1
  unpack 2 healthy
  rm "$KUBELET_NODE_ROOT/usr/lib/systemd/system/kubelet-node-watch.service"
  exits 2 activate --try 100
  did_not_call stop
}

test_the_watcher_undoes_a_killed_activation() {
  good 1
  unpack 2 healthy
  put /sim/signal KILL
  exits 137 activate --try 100
  sim_wait 30
  runs 1
}
test_a_power_cut_while_activating_boots_the_good_revision() {
  good 1
  unpack 2 exits-late
  put /sim/signal KILL
  exits 137 activate
  sim_reboot
  holds /sim/state "sim_max_pods='1'"
  sim_wait 60
  exits 1 status
  said 'did not finish'
}
test_a_revision_that_fails_at_its_first_boot_is_rolled_back() {
  good 1
  unpack 2 exits-late
  reboot_and_wait
  runs 1
  exits 1 status
}
test_a_failed_revision_that_is_unpacked_again_never_boots() {
  good 1
  unpack 2 exits
  exits 1 activate
  unpack 2 exits
  reboot_and_wait
  runs 1
}
test_another_hosts_package_is_rolled_back_at_boot() {
  good 1
  export host=node2
  install 2 healthy
  reboot_and_wait
  runs 1
}
test_a_revision_that_works_at_its_first_boot_becomes_good() {
  good 1
  install 2 healthy '/etc/staged: {content: x, staged: true}' 'kubelet: {cpuManagerPolicy: static, reservedSystemCPUs: "0"}'
  sim_reboot
  exits 4 status
  sim_wait 60
  runs 2
  exists /etc/staged
  exits 0 status
  said '^last known good: 1.34.3-2'
}
test_a_boot_on_the_good_revision_does_nothing() {
  good 1
  reboot_and_wait
  did_not_call .
  exits 0 status
}
test_a_bad_edit_is_undone_at_boot() {
  good 1
  put /etc/kubernetes/kubelet-config.yaml broken
  reboot_and_wait
  runs 1
  kept /etc/kubernetes/kubelet-config.yaml broken
}
test_a_kubelet_that_is_disabled_is_not_started() {
  good 1
  unpack 2 healthy
  rm "$KUBELET_NODE_ROOT/etc/systemd/system/multi-user.target.wants/kubelet.service"
  reboot_and_wait
  did_not_call start
}
test_a_change_that_needed_no_restart_is_still_judged_at_the_next_one() {
  export max_pods=1
  good 1
  good 2 '/etc/app: {content: "2"}'
  put /sim/broken ''
  sim_reboot
  sim_wait 60
  # Neither starts, so the fault is not the revision's.
  exits 1 status
  rm "$KUBELET_NODE_ROOT/sim/broken"
  sim_wait 60
  runs 1
}
