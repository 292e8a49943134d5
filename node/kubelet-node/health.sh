
# --- Whether the kubelet works. These read the current manifest.

# Sets $process, which is empty unless the kubelet runs and differs with every start,
# $started, in seconds since boot, and $invocation, by which the journal knows this start.
find_process() {
  process='' started=0 pid=0 invocation=''
  [ -z "$offline" ] || return 0
  for line in $(systemctl show -p MainPID -p ExecMainStartTimestampMonotonic -p InvocationID kubelet.service); do
    case $line in
      MainPID=*) pid=${line#*=} ;;
      Exec*) started=${line#*=} ;;
      InvocationID=*) invocation=${line#*=} ;;
    esac
  done
  [ "$pid" = 0 ] || process=$pid-$started-$boot_id
  started=$((started / 1000000))
}

# answers URL: true as well where there is no endpoint, or nothing to ask it with.
answers() {
  if [ -z "$1" ]; then
    return 0
  elif have curl; then
    curl -q -fsg -m 5 --noproxy '*' -o /dev/null "$1"
  elif have wget; then
    http_proxy='' timeout 5 wget -q -O /dev/null "$1"
  elif have bash; then
    # shellcheck disable=SC2016
    timeout 5 bash -c 'rest=${1#*//}; address=${rest%%/*}; host=${address%:*}
      exec 3<>"/dev/tcp/${host//[][]/}/${address##*:}" &&
        printf "GET /%s HTTP/1.0\r\n\r\n" "${rest#*/}" >&3 &&
        read -r _ code _ <&3 && [ "$code" = 200 ]' bash "$1" 2>/dev/null
  fi
}

is_settled() { [ -n "$process" ] && read_clock && [ $((now - started)) -ge "$period" ]; }
is_healthy() { [ -n "$process" ] && answers "$HEALTHZ_URL"; }
runs_replaced_program() {
  [ -L "$root/proc/$pid/exe" ] || return 1
  case $(readlink "$root/proc/$pid/exe") in *' (deleted)') ! same "$root/proc/$pid/exe" "$root$KUBELET" ;; *) return 1 ;; esac
}
is_cut_off() { expects_api_server && ask_journal && [ "$api_server" = not-reached ]; }

# The kubelet answers /healthz just before some fatal exits, so only one process that keeps
# answering counts. Sets $reason on failure.
settle() {
  read_clock
  since='' deadline=$((now + timeout))
  find_process
  first=$process
  while [ -n "$process" ] && [ "$process" = "$first" ]; do
    if [ -n "$since" ] && [ $((now - since)) -ge "$period" ]; then return 0; fi
    sleep 2
    if answers "$HEALTHZ_URL"; then
      read_clock
      since=${since:-$now}
    else
      read_clock
      since=''
      [ "$now" -lt "$deadline" ] || { reason="the kubelet was not healthy within $timeout s"; return 1; }
    fi
    find_process
  done
  reason='the kubelet exited'
  return 1
}

# At boot a kubelet may exit a few times before the network and the runtime are there.
settle_after_boot() {
  read_clock
  patience=$((now + timeout))
  until settle; do
    read_clock
    [ "$now" -lt "$patience" ] || return 1
    sleep 5
  done
}

# Sets $api_server for the running process: reached, not-reached, none if it has no API server, or
# unknown if the journal cannot say. The two messages are those of tryRegisterWithAPIServer's
# caller in pkg/kubelet/kubelet_node_status.go, and of RunKubelet in cmd/kubelet/app/server.go.
ask_journal() {
  api_server=unknown
  [ "$JOIN" != none ] || { api_server=none; return 0; }
  [ -n "$process" ] && [ "$SKIPS_REGISTRATION" != true ] || return 0
  if [ -n "$invocation" ]; then set -- "_SYSTEMD_INVOCATION_ID=$invocation"; else set -- -b "_PID=$pid"; fi
  case $(journalctl -q --no-pager -o cat "$@" 2>/dev/null |
    sed -n -e '/Successfully registered node/{s/.*/registered/p;q;}' -e 's/.*Started kubelet.*/started/p') in
    *registered*) api_server=reached joined=yes ;;
    *started*) api_server=not-reached ;;
  esac
}

# Whether a kubelet has reached the API server from here. The journal forgets, but a certificate
# and a pod's token come only from there.
has_joined() {
  [ -z "$joined" ] || return 0
  set +f
  set -- "$root$ROOT_DIR"/pods/*/volumes/kubernetes.io~projected/kube-api-access-*
  set -f
  [ -e "$1" ] || [ -s "$root$CERT_DIR/kubelet-client-current.pem" ]
}

expects_api_server() { [ "$JOIN" != none ] && ! listed api-server "$ignored" && has_joined; }

# False if the running kubelet is known not to have reached the API server within the timeout.
await_api_server() {
  find_process
  first=$process
  ask_journal
  while [ "$api_server" = not-reached ]; do
    read_clock
    [ $((now - started)) -lt "$timeout" ] || return 1
    sleep 5
    find_process
    [ "$process" = "$first" ] || return 1
    ask_journal
  done
}

# Whether anything answers where the kubeconfig points. It is a hint, as the kubelet may use a proxy.
server_answers() {
  server=$(sed -n "s/^[ -]*server: *[\"']*\\([^\"' ]*\\).*/\\1/p" "$root$KUBECONFIG_FILE" 2>/dev/null | head -n 1)
  [ -n "$server" ] && have curl && curl -q -ksg -m 5 -o /dev/null "$server/healthz"
}

# journal UNIT
journal() { journalctl -q --no-pager -o cat -b -u "$1" --since "@$restarted" 2>/dev/null; }

# Prints the last lines of standard input, without tokens and passwords.
last_words() {
  tail -n 5 | sed -E -e 's/[a-z0-9]{6}\.[a-z0-9]{16}/[token]/g; s|://[^/ @]*@|://[hidden]@|g' \
    -e 's|(://[^ "?]*[?])[^ "]*|\1[hidden]|g; s/^/  /' | cut -c1-1000
}

# Prints why the kubelet failed.
kubelet_error() {
  journalctl --sync 2>/dev/null
  { journal kubelet.service | grep -aE 'command failed|Failed to start [CcK]|^F[0-9]{4} |^panic|^[Ee]rror' ||
    journal kubelet.service | grep -aE '^E[0-9]{4} ' || journal kubelet.service; } | last_words
}

awaits_kubeadm() {
  [ "$JOIN" = kubeadm ] && [ ! -e "$root$KUBECONFIG_FILE" ] && [ ! -f "$root$BOOTSTRAP_KUBECONFIG" ]
}
