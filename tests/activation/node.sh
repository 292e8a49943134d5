# shellcheck shell=sh
# What the cases do to the machine of machine.sh, and assert about it.
node=${KUBELET_NODE_ROOT:?}
config=/etc/kubernetes/kubelet-config.yaml

put() { sim_put "$@"; }

# build REVISION FATE [LINE | PATH]...: builds a tarball in the folder $built. A LINE is one of the
# host's profile. A PATH is a file that holds "of REVISION", unless its entry under `files` follows
# a colon. maxPods is $max_pods, or else the revision.
build() {
  revision=$1 fate=$2 lines='' files=''
  shift 2
  for extra; do
    case $extra in
      /*:*) files="$files  $extra
" ;;
      /*) files="$files  $extra: {content: \"of $revision\\n\"}
" ;;
      *) lines="$lines    $extra
" ;;
    esac
  done
  profile="extends: $SUITE/base.yaml
package: {revision: $revision, formats: [tar]}
kubelet: {maxPods: ${max_pods:-$revision}}
unit: {environment: {SIM_KUBELET: $fate}}
${files:+files:
$files}hosts:
  ${host:-node1}:
$lines"
  built=$PACKAGES/$(printf '%s' "$profile" | cksum | tr ' ' -)
  if [ ! -d "$built" ]; then
    printf '%s' "$profile" >"$built.yaml"
    "$NODEPACK" build "$built.yaml" -o "$built" >"$built.log" 2>&1 || fail "$(cat "$built.log")"
  fi
}

# unpack REVISION FATE [LINE | PATH]...: as tar would, running no script.
unpack() {
  build "$@"
  tar -C "$node" --no-same-owner -xpzf "$built"/*.tar.gz
  sim_unpacked
}

# install REVISION FATE [LINE | PATH]...: as a package manager would, with `activate: manual`.
install() {
  old_files=$(tar -tzf "${built:-/dev/null}"/*.tar.gz 2>/dev/null) || old_files=''
  unpack "$@"
  printf '%s\n' "$old_files" | grep -vxF -e '' -e "$(tar -tzf "$built"/*.tar.gz)" |
    while IFS='' read -r dropped; do rm -f "$node/$dropped"; done
  exits 0 installed
  systemctl daemon-reload
  systemctl enable kubelet.service
}

# good REVISION [LINE | PATH]...: a node that runs this revision.
good() {
  number=$1
  shift
  unpack "$number" healthy "$@"
  exits 0 activate
  forget_calls
}

# refused CHECK TEXT [LINE | PATH]...: by that check alone, which can be ignored by name.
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

# The kubelet starts on the files in place, as if an operator had restarted it.
restart_by_hand() { systemctl daemon-reload; systemctl restart kubelet.service; }

# A reboot, and the time that the node takes to judge it.
reboot_and_wait() { sim_reboot; sim_wait 120; }

fail() { echo "$*"; exit 1; }

# exits STATUS ARGUMENT...: runs kubelet-node.
exits() {
  expected=$1 actual=0
  shift
  echo "+ kubelet-node $*"
  kubelet_node "$@" >"$node/sim/said" 2>&1 || actual=$?
  cat "$node/sim/said"
  [ "$actual" = "$expected" ] || fail "exited $actual, not $expected"
}

said() { grep -qE -e "$1" "$node/sim/said" || fail "did not say: $1"; }
did_not_say() { ! grep -qE -e "$1" "$node/sim/said" || fail "said: $1"; }
called() { grep -q -e "^$1" "$node/sim/calls" || fail "no call of systemctl $1"; }
did_not_call() { ! grep -q -e "^$1" "$node/sim/calls" || fail "a call of systemctl $1"; }
# called_in_order CALL...: the first of each, by the start of its line.
called_in_order() {
  last=0
  for call; do
    line=$(grep -n -e "^$call" "$node/sim/calls" | head -n 1)
    [ "${line%%:*}" -gt "$last" ] 2>/dev/null || fail "systemctl $call is missing or early in: $(cat "$node/sim/calls")"
    last=${line%%:*}
  done
}
forget_calls() { : >"$node/sim/calls"; }
exists() { [ -e "$node$1" ] || fail "$1 is missing"; }
absent() { if [ -e "$node$1" ] || [ -L "$node$1" ]; then fail "$1 exists"; fi; }
holds() { grep -qxF -e "$2" "$node$1" || fail "$1 does not hold: $2"; }
on_disk() { holds $config "maxPods: $1"; }
kept() { holds "/var/lib/kubelet-node/kept$1.1" "$2"; }
runtime_in() { holds /sim/state "sim_runtime_slice='$1'"; }

# runs REVISION: the kubelet is up and registered, and started on that revision's config.
runs() {
  curl healthz || fail 'the kubelet is not healthy'
  holds /sim/state "sim_max_pods='$1'"
  holds /sim/state "sim_registered='yes'"
}
