# shellcheck shell=sh
# Nodes that come from nodepack 0.1.0, or go back to it.

# The state, revisions and files that the first release left after activating revisions 1 and 2.
released_node() {
  cp -R "$SUITE/released/node/." "$KUBELET_NODE_ROOT"
  restart_by_hand
  systemctl enable kubelet.service
  sim_wait 60
  forget_calls
}
test_a_released_state_is_rolled_back_to() {
  released_node
  install 3 exits
  exits 1 activate
  said 'rolled back to 1.34.3-2'
  runs 2
  holds /etc/app.conf 'of 2'
  exits 1 status
  said '^last known good: 1.34.3-2'
  did_not_say changed
}
test_a_released_revision_stays_the_previous_one() {
  released_node
  install 3 healthy
  exits 0 activate
  absent /etc/app.conf
  exits 0 rollback
  runs 2
  holds /etc/app.conf 'of 2'
}
test_the_same_files_as_a_released_revision_restart_nothing() {
  released_node
  export max_pods=2
  install 3 healthy '/etc/app.conf: {content: "of 2\n"}'
  exits 0 activate
  did_not_call stop
}
test_the_released_command_returns_to_one_of_our_revisions() {
  good 3
  tar -C "$KUBELET_NODE_ROOT" --no-same-owner -xpzf "$SUITE"/released/*.tar.gz
  sim_unpacked
  echo broken >>"$KUBELET_NODE_ROOT/etc/kubernetes/kubelet-config.yaml"
  exits 1 activate
  said 'rolled back to 1.34.3-3'
  runs 3
}
test_the_first_tarball_after_a_released_one_is_judged_at_boot() {
  released_node
  unpack 3 exits-late
  reboot_and_wait
  runs 2
  exits 1 status
}
test_a_released_node_is_expected_to_reach_the_api_server() {
  released_node
  put /sim/api-down ''
  sim_reboot
  install 3 healthy
  exits 0 activate
  said 'no verdict'
  exits 4 status
}
test_an_edit_of_a_released_revision_stays_listed_once_it_has_passed() {
  released_node
  install 3 exits
  exits 1 activate
  put /etc/app.conf edited
  reboot_and_wait
  exits 1 status
  said '^changed: +/etc/app.conf'
  put /etc/app.conf 'of 2'
  exits 1 status
  did_not_say changed
}
