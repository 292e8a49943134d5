# shellcheck shell=sh
# Tarballs that no command has seen, and unpacking that was cut short.

# unpack_partly REVISION FATE [LINE | PATH]...: tar gets no further than /etc.
unpack_partly() {
  build "$@"
  tar -C "${KUBELET_NODE_ROOT:?}" --no-same-owner -xpzf "${built:?}"/*.tar.gz --exclude=usr
}

test_a_kubelet_that_started_on_an_unseen_tarball_is_not_taken_for_the_good_one() {
  good 1
  unpack 2 healthy
  restart_by_hand
  install 3 healthy
  exits 3 status
  said '^active: +none'
  exits 0 rollback
  runs 1
}
test_a_revision_is_not_adopted_for_what_an_unseen_tarball_did() {
  install 1 exits
  unpack 2 healthy
  restart_by_hand
  sim_wait 60
  unpack 3 exits
  exits 1 activate
  said 'no last known good'
}
test_a_restart_before_the_next_tarball_is_no_reason_for_another() {
  export max_pods=1
  good 1
  restart_by_hand
  sim_wait 60
  unpack 2 healthy
  forget_calls
  exits 0 activate
  did_not_call stop
}
test_a_first_tarball_that_nobody_activated_does_nothing_at_boot() {
  unpack 1 healthy '/etc/staged: {content: x, staged: true}'
  reboot_and_wait
  reboot_and_wait
  absent /etc/staged
  did_not_call start
}
test_files_of_an_interrupted_unpacking_are_replaced_at_boot() {
  good 1
  unpack_partly 2 healthy
  reboot_and_wait
  runs 1
  exits 0 status
  did_not_say changed
}
test_files_of_an_interrupted_unpacking_do_not_pass_for_a_failed_revisions() {
  good 1
  install 2 exits
  unpack_partly 3 healthy
  exits 0 rollback
  exits 1 activate
  runs 1
}
test_files_of_an_interrupted_unpacking_do_not_pass_for_an_unseen_tarballs() {
  good 1
  unpack 2 exits
  unpack_partly 3 healthy
  exits 1 activate
  said '\[package\] /etc/kubernetes/kubelet-config.yaml'
  runs 1
}
test_an_interrupted_unpacking_does_not_spoil_a_trial() {
  good 1
  unpack 2 healthy
  exits 0 activate --try 400
  unpack_partly 3 exits
  reboot_and_wait
  runs 2
  exits 0 confirm 1.34.3-2
}
test_a_staged_file_that_was_never_unpacked_is_missed() {
  good 1
  unpack 2 healthy '/etc/staged: {content: x, staged: true}'
  rm "$KUBELET_NODE_ROOT/usr/share/kubelet-node/staged/etc/staged"
  exits 1 activate
  said '\[package\] /etc/staged is missing'
  unpack 2 healthy '/etc/staged: {content: x, staged: true}'
  exits 0 activate
}
