
# --- The container runtime, and the slices of enforced reservations

# runtime_process UNIT: sets $runtime_pid, which is 0 unless it runs, and $runtime_started.
runtime_process() {
  runtime_pid=0 runtime_started=0
  for line in $(systemctl show -p MainPID -p ExecMainStartTimestampMonotonic "$1"); do
    case $line in
      MainPID=*) runtime_pid=${line#*=} ;;
      Exec*) runtime_started=$((${line#*=} / 1000000)) ;;
    esac
  done
}

# Whether the runtime runs in another slice than the manifest's. Sets $cgroup.
is_runtime_misplaced() {
  [ -n "$RUNTIME_UNIT" ] && [ -n "$RUNTIME_SLICE$enforced" ] || return 1
  property "$RUNTIME_UNIT" ControlGroup
  cgroup=$value
  case $RUNTIME_SLICE:$cgroup in
    *: | "$RUNTIME_SLICE:/$RUNTIME_SLICE/"*) return 1 ;;
    :"/$enforced/"*) return 0 ;;
    :*) return 1 ;;
  esac
}

# systemd keeps a unit in its old cgroup for as long as any process is left there, and
# containerd's shims outlive it. So they get a scope of their own in the new slice.
move_shims() {
  runtime_process "$RUNTIME_UNIT"
  # shellcheck disable=SC2046
  set -- $(cat "$root/sys/fs/cgroup$cgroup/cgroup.procs" "$root/sys/fs/cgroup/systemd$cgroup/cgroup.procs" 2>/dev/null |
    grep -vxF "$runtime_pid")
  [ $# = 0 ] || busctl --quiet call org.freedesktop.systemd1 /org/freedesktop/systemd1 \
    org.freedesktop.systemd1.Manager StartTransientUnit 'ssa(sv)a(sa(sv))' \
    "${RUNTIME_UNIT%.service}-shims-$runtime_pid.scope" fail 3 Slice s "${RUNTIME_SLICE:-system.slice}" \
    TasksMax t 18446744073709551615 PIDs au $# "$@" 0
}

# Containers keep running, but for Docker's: see check_runtime. A unit changes slice only here.
restart_runtime() {
  if [ -z "$RUNTIME_UNIT" ]; then
    say "the runtime at $CRI_SOCKET has to restart, but its unit is not known: restart it yourself, or name it in files.PATH.restart"
  elif is_runtime_misplaced; then
    say "restarting $RUNTIME_UNIT to move it to ${RUNTIME_SLICE:-its usual slice}"
    move_shims
    restart_unit "$RUNTIME_UNIT" || return 1
    ! is_runtime_misplaced || say "$RUNTIME_UNIT could not leave $cgroup: drain and reboot this node"
    if [ "$RUNTIME_UNIT" = cri-docker.service ] && [ -n "$RUNTIME_SLICE" ]; then
      say "docker.service and containerd.service stay under the limit of system.slice: give each a drop-in with Slice=$RUNTIME_SLICE"
    fi
  else
    say "restarting $RUNTIME_UNIT"
    # cri-dockerd is only a shim, and the files are the daemon's.
    [ "$RUNTIME_UNIT" != cri-docker.service ] || restart_unit docker.service || return 1
    restart_unit "$RUNTIME_UNIT"
  fi
}

# call_cri API: asks for the runtime's version, with an empty gRPC message. Sets $cri.
call_cri() {
  case $(printf '\000\000\000\000\000' | curl -q -s -m 10 --noproxy '*' --http2-prior-knowledge \
    --unix-socket "$root$CRI_SOCKET" -H 'content-type: application/grpc' -H 'te: trailers' --data-binary @- \
    -D - -o /dev/null -w 'size=%{size_download}' "http://localhost/runtime.$1.RuntimeService/Version") in
    *size=[1-9]*) cri=answers ;;
    *'grpc-status: 12'*) cri=absent ;;
    *) cri=silent ;;
  esac
}

# Sets $cri: answers; silent; absent if the runtime is up without one; or unknown, with nothing to ask.
ask_cri() {
  cri=unknown
  [ -n "$CRI_SOCKET" ] || return 0
  case $(curl --version 2>/dev/null) in
    *' HTTP2 '*' UnixSockets'*)
      call_cri v1
      [ "$cri" != absent ] || call_cri v1alpha2
      return 0
      ;;
  esac
  if have crictl; then
    if crictl --runtime-endpoint "unix://$root$CRI_SOCKET" --timeout 10s version >/dev/null 2>&1; then cri=answers; else cri=silent; fi
  elif [ "$RUNTIME_UNIT" = containerd.service ] && have ctr; then
    case $(timeout 10 ctr --address "$root$CRI_SOCKET" plugins list 'type==io.containerd.grpc.v1,id==cri' 2>/dev/null) in
      *' ok'*) cri=answers ;;
      '') cri=silent ;;
      *) cri=absent ;;
    esac
  fi
}

has_lost_cri() { ask_cri; [ "$cri" = silent ] || [ "$cri" = absent ]; }

# A runtime can be active without its CRI, and a kubelet that starts before the CRI answers exits.
# Sets $reason on failure.
await_cri() {
  read_clock
  deadline=$((now + timeout))
  while ask_cri && [ "$cri" = silent ] && [ "$now" -lt "$deadline" ]; do
    sleep 2
    read_clock
  done
  case $cri in
    answers) return 0 ;;
    unknown) [ -z "$CRI_SOCKET" ] || say "cannot tell whether the runtime's CRI answers: install curl with HTTP/2, or crictl"; return 0 ;;
    absent) reason="$RUNTIME_UNIT runs, but serves no CRI" ;;
    silent) reason="no CRI answered at $CRI_SOCKET within $timeout s" ;;
  esac
  return 1
}

# Restarts the runtime, and waits for its CRI. Sets $reason on failure, with the runtime's own words.
bring_up_runtime() {
  if restart_runtime && { [ -z "$RUNTIME_UNIT" ] || await_cri; }; then return 0; fi
  journalctl --sync 2>/dev/null
  said=$(journal "$RUNTIME_UNIT" | grep -aE 'failed to load plugin.*cri|level=fatal|^containerd: ' | last_words)
  reason=$reason${said:+$nl$said}
  return 1
}

# The kubelet leaves its limits on the slices when it stops enforcing them.
lift_limits() {
  for slice in system.slice "$enforced"; do
    set --
    for limit in MemoryMax MemoryLimit CPUWeight CPUShares TasksMax; do
      set -- "$@" "$root/run/systemd/system.control/$slice.d/50-$limit.conf"
    done
    rm -f "$@"
    for limit in "$slice/memory.max=max" "$slice/pids.max=max" "$slice/cpu.weight=100" \
      "memory/$slice/memory.limit_in_bytes=-1" "pids/$slice/pids.max=max" "cpu/$slice/cpu.shares=1024"; do
      file=$root/sys/fs/cgroup/${limit%=*}
      [ ! -f "$file" ] || echo "${limit#*=}" >"$file"
    done
  done
  systemctl daemon-reload
}

# Asks the runtime's own program, with the config that it will run on. Sets $driver,
# $cri_disabled and $reports_driver; or $unknown, to why the driver cannot be told.
inspect_runtime() {
  driver='' cri_disabled='' reports_driver='' unknown='' config_fault='' containerd_version=''
  if [ -z "$RUNTIME_UNIT" ]; then
    unknown="the unit of the runtime at $CRI_SOCKET is not known"
    return 0
  fi
  runtime_process "$RUNTIME_UNIT"
  if [ "$runtime_pid" = 0 ] && [ -z "$CONTAINERD_CONFIG" ]; then
    unknown="$RUNTIME_UNIT is not running"
    return 0
  fi
  case $RUNTIME_UNIT in
    containerd.service) inspect_containerd ;;
    crio.service) inspect_crio ;;
    *) driver=$(docker info -f '{{.CgroupDriver}}' 2>/dev/null) ;;
  esac
  [ -n "$driver$unknown" ] || unknown="$RUNTIME_UNIT does not say which it uses"
}

inspect_crio() {
  driver=$(option_of "$runtime_pid" --cgroup-manager)
  if [ -z "$driver" ]; then
    runtime_config=$(option_of "$runtime_pid" --config -c)
    folder=$(option_of "$runtime_pid" --config-dir -d)
    driver=$(
      echo 'cgroup_manager = "systemd"'
      for path in "${runtime_config:-/etc/crio/crio.conf}" $(incoming_files_in "${folder:-/etc/crio/crio.conf.d}"); do
        find_incoming "$path"
        cat "$copy" 2>/dev/null
        echo
      done
    )
    driver=$(printf '%s\n' "$driver" | sed -nE 's/^[[:space:]]*cgroup_manager *= *.([a-z]+).*/\1/p' | tail -n 1)
  fi
  # CRI-O answers RuntimeConfig from 1.28, and its minor follows the kubelet's.
  reports_driver=yes
}
