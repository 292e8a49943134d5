
# --- Arguments and settings

all_checks="$preflight_checks api-server"

usage() {
  cat <<USAGE
usage: kubelet-node check [--ignore CHECK[,CHECK]...] [--drained]
       kubelet-node activate [--try SECONDS] [--ignore CHECK[,CHECK]...] [--drained]
                             [--settle SECONDS] [--timeout SECONDS]
       kubelet-node confirm REVISION
       kubelet-node status [--json]
       kubelet-node rollback [--settle SECONDS] [--timeout SECONDS]

check     check the node against the installed package, and say what activating it takes
activate  check the node, take those actions, and roll back unless the kubelet works;
          with --try, also roll back unless the revision is confirmed in time
confirm   make the revision on trial the last known good one
status    exit 0 if that package is active and works, 1 failed, 3 not activated, 4 unhealthy, 5 on trial
rollback  return to the last known good revision, or from that to the one before it

Checks: $all_checks
USAGE
}

is_check() { listed "$1" "$(words "$all_checks")"; }

# Sets $ignored, $period and $timeout. The environment overrides the file. A bad setting only
# warns: a package can ship the file, and must not block its own rollback.
read_settings() {
  ignored='' period='' timeout=''
  if [ -f "$root/etc/kubelet-node.conf" ]; then
    for line in $(
      # shellcheck source=/dev/null
      . "$root/etc/kubelet-node.conf" >&2
      printf '%s\n' "settle=${KUBELET_NODE_SETTLE:-}" "timeout=${KUBELET_NODE_TIMEOUT:-}" "${KUBELET_NODE_IGNORE:-}"
    ); do
      # A file with CRLF line ends.
      line=${line%[[:cntrl:]]}
      case $line in settle=*) period=${line#*=} ;; timeout=*) timeout=${line#*=} ;; *) ignored="$ignored $line" ;; esac
    done
  fi
  period=${KUBELET_NODE_SETTLE:-${period:-30}} timeout=${KUBELET_NODE_TIMEOUT:-${timeout:-180}}
  is_number "$period" || { say "KUBELET_NODE_SETTLE is '$period', which is not a number of seconds; using 30"; period=30; }
  is_number "$timeout" || { say "KUBELET_NODE_TIMEOUT is '$timeout', which is not a number of seconds; using 180"; timeout=180; }
  names=${KUBELET_NODE_IGNORE:-$ignored} ignored=''
  [ -n "$names" ] || return 0
  for name in $(words "$names"); do
    if is_check "$name"; then ignored=$ignored$name$nl; else say "KUBELET_NODE_IGNORE names $name, which is not a check"; fi
  done
}

# only_for OPTION COMMAND...
only_for() {
  option=$1
  shift
  for name; do [ "$name" != "$command" ] || return 0; done
  die "$command does not take $option"
}

read_options() {
  while [ $# -gt 0 ]; do
    option=${1%%=*} value=${1#*=}
    case $1 in --ignore | --settle | --timeout | --try) [ $# -gt 1 ] || die "$1 needs a value"; shift; value=$1 ;; esac
    case $option in --settle | --timeout | --try) is_number "$value" || die "'$value' is not a number of seconds" ;; esac
    case $option in
      --ignore)
        for name in $(words "$value"); do
          is_check "$name" || die "there is no check named $name; see 'kubelet-node --help'"
          ignored=$ignored$name$nl
        done
        ;;
      --settle) period=$value ;;
      --timeout) timeout=$value ;;
      --try) only_for --try activate; try_for=$value ;;
      --drained) only_for --drained activate check; drained=yes ;;
      --json) only_for --json status; as_json=yes ;;
      --unattended) unattended=yes ;;
      --offline) only_for --offline installed removing; offline=yes ;;
      --replaced) only_for --replaced removing; replaced=yes ;;
      -h | --help) usage; exit 0 ;;
      -*) die "unknown option $option; see 'kubelet-node --help'" ;;
      *)
        if [ "$command" != confirm ] || [ -n "$revision_name" ]; then die "unexpected argument $1; see 'kubelet-node --help'"; fi
        revision_name=$1
        ;;
    esac
    shift
  done
  [ "$try_for" != 0 ] || die '--try needs at least one second'
  [ "$command" != confirm ] || [ -n "$revision_name" ] || die "confirm needs the revision, as in 'kubelet-node confirm 1.36.3-2'"
}

command=${1:-}
case $command in
  check | activate | confirm | status | rollback | installed | removing | boot | watch) shift ;;
  help | -h | --help) usage; exit 0 ;;
  *) usage >&2; exit 2 ;;
esac
try_for='' drained='' as_json='' unattended='' offline='' replaced='' revision_name='' boot_id=''
superseded='' restarts_kubelet='' restarted_units='' has_returned='' no_verdict='' reason='' restarted=0
read_settings
read_options "$@"

[ -r "$facts" ] || die "cannot read $facts: is a kubelet-node package installed, and is this root?"
if [ -z "$offline" ]; then
  [ -d "$root/run/systemd/system" ] || die 'systemd is not running'
  read -r boot_id <"$root/proc/sys/kernel/random/boot_id"
fi
case $command in
  check | status | boot | watch) ;;
  *)
    # A dropped SSH connection must not strand the node between two revisions.
    trap '' HUP PIPE
    lock_state
    ;;
esac
case $command in
  check) check ;;
  activate) activate ;;
  confirm) confirm ;;
  status) status ;;
  rollback) rollback ;;
  installed) installed ;;
  removing) removing ;;
  boot) boot ;;
  watch) watch ;;
esac
