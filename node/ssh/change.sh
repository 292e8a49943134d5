# shellcheck shell=sh
# usage: change.sh RUN SECONDS claim DEAD_RUN | release | status
#        change.sh RUN SECONDS confirm | abandon | undo FROM TO
#        change.sh RUN SECONDS try FROM TO FORMAT RECORD SUMS BROUGHT KUBEADM_ARGS ACTIVATE_ARGS FILE...
# The steps of `nodepack rollout` on a node; src/rollout/machines.rs says what each promises.
# FROM and TO are revisions, and the claim of the run RUN lasts SECONDS.
set -uf
umask 022
export LC_ALL=C
# dpkg and kubeadm call programs that a login's PATH may lack.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin
root=${KUBELET_NODE_ROOT:-}
store=$root/var/lib/kubelet-node-rollout
claim_file=$root/run/kubelet-node-rollout
kubelet=$root/usr/bin/kubelet
run=$1 lifetime=$2 command=$3
shift 3

die() { printf '%s\n' "$*" >&2; exit 1; }
kubelet_node() { "$root/usr/sbin/kubelet-node" "$@" 7>&-; }

# --- One run at a time

# claim [DEAD_RUN]: prints another run that has this node, and for how many seconds more.
claim() (
  flock 8 || exit 1
  IFS=. read -r now _ <"$root/proc/uptime"
  if [ -f "$claim_file" ] && read -r holder expires <"$claim_file" &&
    [ "$holder" != "$run" ] && [ "$holder" != "${1:-}" ] && [ "$expires" -gt "$now" ]; then
    echo "$holder $((expires - now))"
  else
    echo "$run $((now + lifetime))" >"$claim_file"
  fi
) 8<"$root/run"

release() (
  flock 8 || exit 1
  if [ -f "$claim_file" ] && read -r holder _ <"$claim_file" && [ "$holder" = "$run" ]; then
    rm -rf "$store/incoming" "$claim_file"
  fi
) 8<"$root/run"

# A step that a killed run has started goes on to its end, so the next one waits for it.
await_earlier_step() {
  (umask 077 && mkdir -p "$store") && exec 7<"$store" && flock 7
}

# step COMMAND...: a dropped connection neither ends it nor takes its output away.
step() {
  other=$(claim) || exit 1
  [ -z "$other" ] || die 'another rollout has claimed this node'
  trap '' HUP PIPE
  await_earlier_step || exit 1
  "$@" >"$store/log" 2>&1 || { tail -n 40 "$store/log" >&2; exit 1; }
}

# --- The shared kubelet, which is no part of a revision

# Keeps the program that the last good revision runs on, and drops those of older ones.
save_kubelet() {
  saved=$store/kubelet-for-${from%_*}
  find "$store" -maxdepth 1 -name 'kubelet-for-*' ! -name "${saved##*/}" -exec rm -f {} +
  case $brought in *'brought kubelet '*) ;; *) return 0 ;; esac
  if [ -f "$kubelet" ] && [ ! -f "$saved" ]; then
    cp -p "$kubelet" "$store/kubelet.new" && mv "$store/kubelet.new" "$saved"
  fi
}

# restore_kubelet REVISION: sets $restored if there was one to put back.
restore_kubelet() {
  restored='' saved=$store/kubelet-for-${1%_*}
  [ -f "$saved" ] || return 0
  # The next rollout must bring the package again, whatever the package manager believes.
  echo 'brought kubelet none' >>"$store/brought"
  cp -p "$saved" "$kubelet.new" && mv -f "$kubelet.new" "$kubelet" && rm "$saved" && restored=yes
}

# kubelet-node may have started the old revision on the new program.
run_restored_kubelet() {
  [ -n "$restored" ] || return 0
  pid=$(systemctl show -p MainPID kubelet.service | sed -n 's/^MainPID=//p')
  cmp -s "$root/proc/$pid/exe" "$kubelet" || systemctl restart kubelet.service
}

# --- The steps

# names MEMBER REVISION: whether that member of $status is the revision.
names() {
  printf '%s\n' "$status" | grep -F "\"$1\":" | grep -F "\"${2%_*}\"" | grep -qF "\"${2##*_}\""
}

unpack() {
  case $format in
    deb) dpkg ${root:+"--root=$root" --force-script-chrootless} --force-confold --install "$@" ;;
    rpm) rpm ${root:+"--root=$root"} --upgrade --replacepkgs --oldpackage "$@" ;;
    tar) for file; do tar -C "$root/" -xpzf "$file" || return 1; done ;;
  esac 7>&-
}

# shellcheck disable=SC2086 # Several words.
run_kubeadm() {
  [ -n "$kubeadm_arguments" ] || return 0
  case $brought in *'brought kubeadm '*) "$root/usr/bin/kubeadm" $kubeadm_arguments; return ;; esac
  for kubeadm in "$root/usr/local/bin/kubeadm" "$root/usr/bin/kubeadm" "$root/opt/bin/kubeadm"; do
    [ ! -x "$kubeadm" ] || break
  done
  "$kubeadm" $kubeadm_arguments
}

try() {
  format=$1 record=$2 sums=$3 brought=$4 kubeadm_arguments=$5 activate_arguments=$6
  shift 6
  cd "$store/incoming/$run" && printf '%s' "$sums" | sha256sum -c >/dev/null || return 1
  # The same revision again only repairs files, and leaves nothing to undo.
  if [ "$from" != "$to" ]; then
    save_kubelet && echo "rollout $record $to" >"$store/last" || return 1
  fi
  export KUBELET_NODE_DEFER=1
  # shellcheck disable=SC2086
  if unpack "$@" && printf '%s' "$brought" >>"$store/brought" && cd / && run_kubeadm 7>&- &&
    kubelet_node activate $activate_arguments; then
    rm -rf "$store/incoming/$run"
  else
    abandon
    return 1
  fi
}

abandon() {
  status=$(kubelet_node status --json 2>/dev/null)
  if names lastKnownGood "$to" && ! names trial "$to"; then return 0; fi
  restore_kubelet "$from" || return 1
  # A failed activation has gone back by itself.
  if names assigned "$to" && ! printf '%s\n' "$status" | grep -qF '"status": "failed"'; then
    kubelet_node rollback || return 1
  fi
  run_restored_kubelet
}

undo() { restore_kubelet "$to" && kubelet_node rollback && run_restored_kubelet; }

case $command in
  claim) claim "$1" ;;
  release) release ;;
  status)
    await_earlier_step || exit 1
    kubelet_node status --json 2>/dev/null || [ $? != 2 ] || kubelet_node status 2>&1 || true
    ;;
  *)
    from=$1 to=$2
    shift 2
    case $command in
      try) step try "$@" ;;
      confirm) step kubelet_node confirm "$to" ;;
      abandon) step abandon ;;
      undo) step undo ;;
    esac
    ;;
esac
