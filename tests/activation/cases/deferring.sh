# shellcheck shell=sh
test_a_deferred_install_leaves_the_activation_to_a_trial() {
  good 1
  install 2 healthy
  KUBELET_NODE_DEFER=1 exits 0 activate --unattended
  runs 1
  exits 3 status
  KUBELET_NODE_DEFER=1 exits 0 activate --try 60
  runs 2
  exits 5 status
}
