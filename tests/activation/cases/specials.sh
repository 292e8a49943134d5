# shellcheck shell=sh
# Folders and symbolic links.

leads_to() { [ "$(readlink "$KUBELET_NODE_ROOT$1")" = "$2" ] || fail "$1 is no link to $2"; }
has_mode() { [ "$(stat -c %a "$KUBELET_NODE_ROOT$1")" = "$2" ] || fail "$1 has not the mode $2"; }

test_links_and_folders_return_with_a_rollback() {
  good 1 '/opt/my tool: {link: tools/version 1}' '/data/old: {folder: true, mode: 700}' '/opt/swap: {content: "a file\n"}'
  unpack 2 exits '/opt/my tool: {link: tools/version 2}' '/data/new: {folder: true}' '/opt/new: {link: /nowhere}' '/opt/swap: {link: /nowhere}'
  exits 0 installed
  leads_to '/opt/my tool' 'tools/version 2'
  leads_to /opt/swap /nowhere
  absent /data/old
  exits 1 activate
  leads_to '/opt/my tool' 'tools/version 1'
  has_mode /data/old 700
  holds /opt/swap 'a file'
  absent /data/new
  absent /opt/new
}
test_a_staged_link_waits_for_activation_and_gives_its_place_back() {
  put /etc/localtime theirs
  good 1
  unpack 2 healthy '/etc/localtime: {link: /run/two, staged: true, restart: cron}'
  exits 0 installed
  holds /etc/localtime theirs
  exits 0 activate
  leads_to /etc/localtime /run/two
  called '.*restart cron'
  good 3 '/etc/localtime: {link: /run/three, staged: true}'
  leads_to /etc/localtime /run/three
  exits 0 removing
  holds /etc/localtime theirs
}
test_a_folder_with_content_and_a_changed_link_outlast_their_revision() {
  good 1 '/data/kept: {folder: true}' '/opt/link: {link: ours}'
  put /data/kept/state precious
  ln -sfn theirs "$KUBELET_NODE_ROOT/opt/link"
  kubelet_node status --json | grep -qF /opt/link || fail 'the changed link is not reported'
  good 2
  holds /data/kept/state precious
  leads_to /opt/link theirs
}
