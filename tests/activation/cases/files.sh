# shellcheck shell=sh
# Staged files, static pods, and files that are not ours.

runtime_config=/etc/containerd/config.toml
staged() {
  printf '%s' "$runtime_config: {staged: true, content: \"# $1\\ndefault_runtime_name = runc\\n[a.runtimes.runc.options]\\nSystemdCgroup = true\\n\"}"
}
pod=/etc/kubernetes/manifests/probe.yaml
pod_of() { echo "$pod: {content: \"{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {containers: [{name: a, image: a}]}}\"}"; }
identity() { stat -c '%i %z' "$KUBELET_NODE_ROOT$1"; }

test_a_staged_file_waits_for_activation_and_gives_its_place_back() {
  put $runtime_config '# vendor' 'default_runtime_name = runc' '[a.runtimes.runc.options]' 'SystemdCgroup = true'
  good 1
  install 2 healthy "$(staged two)"
  holds $runtime_config '# vendor'
  exits 0 activate
  holds /sim/runtime-config '# two'
  install 3 healthy "$(staged three)"
  exits 0 activate
  install 4 healthy
  holds $runtime_config '# three'
  exits 0 activate
  holds /sim/runtime-config '# vendor'
}
test_a_refused_revision_never_places_its_staged_files() {
  good 1
  before=$(identity $runtime_config)
  unpack 2 healthy "$(staged two)" 'cgroupVersion: 1'
  exits 1 activate
  [ "$(identity $runtime_config)" = "$before" ]
}
test_removal_puts_displaced_files_back() {
  put /etc/theirs vendor
  put /etc/alike alike
  good 1 '/etc/theirs: {content: x, staged: true}' '/etc/alike: {content: "alike\n", staged: true}' "$(pod_of a)"
  exits 0 removing --replaced
  exists $pod
  exits 0 removing
  holds /etc/theirs vendor
  holds /etc/alike alike
  absent $pod
  absent /usr/share/kubelet-node/seen
}
test_the_runtime_leaves_a_removed_config_at_the_next_activation() {
  good 1 "$(staged one)"
  exits 0 removing
  install 2 healthy
  exits 0 activate
  called 'restart containerd'
}
test_a_file_that_becomes_staged_is_never_missing() {
  install 1 healthy /etc/app
  exits 0 activate
  install 2 healthy '/etc/app: {content: "of 2", staged: true}'
  holds /etc/app 'of 1'
  exits 0 activate
  holds /etc/app 'of 2'
}
test_an_unchanged_static_pod_is_not_touched() {
  good 1 "$(pod_of a)"
  before=$(identity $pod)
  install 2 exits "$(pod_of a)"
  exits 1 activate
  unpack 3 healthy "$(pod_of a)"
  exits 0 activate
  [ "$(identity $pod)" = "$before" ]
}
test_a_changed_static_pod_follows_the_install() {
  good 1 "$(pod_of a)"
  install 2 healthy "$(pod_of b)"
  grep -q 'name: b' "$KUBELET_NODE_ROOT$pod"
  install 3 healthy
  absent $pod
}

test_a_rollback_lends_a_users_file_its_place_only_for_a_while() {
  install 1 healthy /etc/app
  exits 0 activate
  install 2 healthy
  exits 0 activate
  put /etc/app mine
  exits 0 rollback
  holds /etc/app 'of 1'
  exits 0 activate
  holds /etc/app mine
}
test_a_file_that_the_user_puts_back_after_a_rollback_stays() {
  good 1
  install 2 exits /etc/app
  exits 1 activate
  put /etc/app 'of 2'
  exits 0 installed
  exits 0 activate --unattended
  holds /etc/app 'of 2'
}
test_another_packages_program_comes_back_after_a_rollback() {
  install 1 healthy '/opt/tool: {content: embedded, mode: "0755"}'
  exits 0 activate
  install 2 exits
  put /opt/tool official
  exits 1 activate
  holds /opt/tool embedded
  install 3 healthy
  holds /opt/tool official
}
test_an_edit_that_a_rollback_overwrites_is_kept() {
  good 1 /etc/app
  install 2 exits /etc/app /etc/new
  put /etc/app mine
  put /etc/new 'mine too'
  exits 1 activate
  holds /etc/app 'of 1'
  absent /etc/new
  kept /etc/app mine
  kept /etc/new 'mine too'
}
test_an_edit_is_activated_and_reported() {
  good 1 '/etc/a "quoted\ name' /etc/gone /etc/opened
  echo '# mine' >>"$KUBELET_NODE_ROOT/etc/kubernetes/kubelet-config.yaml"
  put '/etc/a "quoted\ name' mine
  rm "$KUBELET_NODE_ROOT/etc/gone"
  chmod 666 "$KUBELET_NODE_ROOT/etc/opened"
  exits 0 activate
  called 'stop kubelet'
  exits 0 status --json
  said '"path": "/etc/a \\"quoted\\\\ name", "change": "content"'
  said '"path": "/etc/gone", "change": "missing"'
  said '"path": "/etc/opened", "change": "mode"'
  said 'kubelet-config.yaml", "change": "content"'
}
test_a_package_that_was_not_unpacked_whole_is_refused() {
  good 1 /etc/app
  unpack 2 healthy /etc/app
  put /etc/app 'of 1'
  exits 1 activate
  said '\[package\] /etc/app'
  unpack 2 healthy /etc/app
  exits 0 activate
  holds /etc/app 'of 2'
}
