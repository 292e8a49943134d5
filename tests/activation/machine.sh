# shellcheck shell=sh
# A simulated machine in $KUBELET_NODE_ROOT: its systemd, kubelet, containerd, clock and API server.
#
# Each tool is a function, which a shell prefers to the real one and which costs no process.
# bin/stand-in offers them to scripts that cannot source this file. They run among kubelet-node's
# own variables, IFS and options, so every name here starts with sim_.
#
# Time passes only in `sleep`. The kubelet's fate is SIM_KUBELET in its unit as systemd last loaded
# it, and HTTPS_PROXY there cuts it off. A line `broken` in its config or in containerd's kills that
# program. containerd runs without its CRI on the snapshotter zfs. These files of /sim change the rest:
#   api-down  the API server does not answer     broken      every kubelet exits
#   signal    sent in the next `sleep`           no-journal  the kubelet logs elsewhere
#   slow-cri  the CRI needs ten seconds          modprobe.d  what `modprobe --showconfig` prints
#   old-curl  curl has no HTTP/2
# $SIM_SIGNAL (KILL) is sent at the command's step number $SIM_SIGNAL_AT.
sim_root=${KUBELET_NODE_ROOT:?}
sim=$sim_root/sim
sim_units=/etc/systemd/system
sim_wants=$sim_root$sim_units/multi-user.target.wants
sim_steps=0

sim_read() {
  sim_now=100 sim_epoch=1000000 sim_boots=1 sim_unpacks=0 sim_unpacked_at=0 sim_replaced_at=0 sim_watcher=''
  sim_wanted='' sim_started=0 sim_fate=stopped sim_cut_off='' sim_registered='' sim_max_pods=''
  sim_runtime_pid=50 sim_runtime_started=1 sim_runtime_slice=system.slice sim_has_cri=yes
  sim_fragment='' sim_drop_ins='' sim_unit_fate='' sim_unit_cut_off='' sim_unit_flags='' sim_unit_slice='' sim_unit_config=''
  # shellcheck source=/dev/null
  [ ! -f "$sim/state" ] || . "$sim/state"
  sim_age=$((sim_now - sim_started))
  case $sim_fate in
    stopped | exits) sim_pid=0 ;;
    exits-late) sim_pid=$((sim_age < 5 ? 100 : 0)) ;;
    respawns) sim_pid=$((100 + sim_age / 5)) ;;
    *) sim_pid=100 ;;
  esac
}

sim_write() {
  printf "sim_%s='%s'\n" now "$sim_now" epoch "$sim_epoch" boots "$sim_boots" unpacks "$sim_unpacks" \
    unpacked_at "$sim_unpacked_at" replaced_at "$sim_replaced_at" \
    watcher "$sim_watcher" wanted "$sim_wanted" started "$sim_started" \
    fate "$sim_fate" cut_off "$sim_cut_off" registered "$sim_registered" max_pods "$sim_max_pods" \
    runtime_pid "$sim_runtime_pid" runtime_started "$sim_runtime_started" runtime_slice "$sim_runtime_slice" \
    has_cri "$sim_has_cri" unit_config "$sim_unit_config" fragment "$sim_fragment" drop_ins "$sim_drop_ins" unit_fate "$sim_unit_fate" \
    unit_cut_off "$sim_unit_cut_off" unit_flags "$sim_unit_flags" unit_slice "$sim_unit_slice" >"$sim/state"
  echo "$sim_now.00 0" >"$sim_root/proc/uptime"
}

# A point at which the command can be killed.
sim_step() {
  sim_steps=$((sim_steps + 1))
  [ "$sim_steps" != "${SIM_SIGNAL_AT:-}" ] || kill -s "${SIM_SIGNAL:-KILL}" $$
}

sim_load_units() {
  sim_fragment='' sim_drop_ins='' sim_unit_fate=healthy sim_unit_cut_off='' sim_unit_flags='' sim_unit_slice=system.slice
  [ ! -f "$sim_root$sim_units/containerd.service.d/10-kube-slice.conf" ] || sim_unit_slice=kube.slice
  sim_unit_config=/etc/containerd/config.toml
  for sim_file in 20-node-config.conf 90-other.conf; do
    [ -f "$sim_root$sim_units/containerd.service.d/$sim_file" ] || continue
    while IFS='' read -r sim_line; do
      case $sim_line in ExecStart=*' --config '*) sim_unit_config=${sim_line##* } ;; esac
    done <"$sim_root$sim_units/containerd.service.d/$sim_file"
  done
  for sim_file in /usr/lib/systemd/system/kubelet.service $sim_units/kubelet.service; do
    [ ! -e "$sim_root$sim_file" ] || sim_fragment=$sim_file
  done
  [ -n "$sim_fragment" ] || return 0
  case $- in *f*) set +f; set -- "$sim_root$sim_units"/kubelet.service.d/*.conf; set -f ;; *) set -- "$sim_root$sim_units"/kubelet.service.d/*.conf ;; esac
  [ -f "$1" ] || set -- "$sim_root/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"
  for sim_file in "$sim_root$sim_fragment" "$@"; do
    [ -f "$sim_file" ] || continue
    case $sim_file in *.conf) sim_drop_ins="$sim_drop_ins${sim_drop_ins:+ }${sim_file#"$sim_root"}" ;; esac
    while IFS='' read -r sim_line; do
      case $sim_line in
        *SIM_KUBELET=*) sim_line=${sim_line#*SIM_KUBELET=} sim_unit_fate=${sim_line%\"} ;;
        *HTTPS_PROXY=*) sim_unit_cut_off=yes ;;
        *' --'* | *=--*) sim_unit_flags="$sim_unit_flags $sim_line" ;;
      esac
    done <"$sim_file"
  done
}

# sim_flag NAME: sets $sim_value to the last value that the loaded unit gives that flag.
sim_flag() {
  sim_value=''
  case $sim_unit_flags in *"$1="*) sim_value=${sim_unit_flags##*"$1="} sim_value=${sim_value%%[ \"]*} ;; esac
}

# The checkpoint is refused unless its policy and its reserved CPUs are the config's.
sim_start_kubelet() {
  sim_now=$((sim_now + 1))
  sim_wanted=yes sim_started=$sim_now sim_fate=$sim_unit_fate sim_cut_off=$sim_unit_cut_off sim_registered=''
  sim_max_pods='' sim_policy=none sim_cpus=''
  sim_flag --hostname-override
  sim_name=$sim_value
  sim_flag --config
  printf '%s\0' /usr/bin/kubelet "--config=$sim_value" ${sim_name:+"--hostname-override=$sim_name"} >"$sim_root/proc/100/cmdline"
  if [ ! -f "$sim_root$sim_value" ] || [ -e "$sim/broken" ] || ! sim_cri_answers; then
    sim_fate=exits
    return 0
  fi
  while IFS='' read -r sim_line; do
    case $sim_line in
      broken*) sim_fate=exits ;;
      'protectKernelDefaults: true') sim_kernel_has vm/overcommit_memory 1 || sim_fate=exits ;;
      'maxPods: '*) sim_max_pods=${sim_line#* } ;;
      'cpuManagerPolicy: '*) sim_policy=${sim_line#* } ;;
      'reservedSystemCPUs: '*) sim_cpus=${sim_line#* } ;;
    esac
  done <"$sim_root$sim_value"
  [ "$sim_fate" != exits ] || return 0
  sim_checkpoint="{\"policyName\":\"$sim_policy\",\"reserved\":[$sim_cpus]"
  if [ -f "$sim_root/var/lib/kubelet/cpu_manager_state" ]; then
    IFS='' read -r sim_line <"$sim_root/var/lib/kubelet/cpu_manager_state"
    case $sim_line in "$sim_checkpoint"*) ;; *) sim_fate=exits ;; esac
  else
    echo "$sim_checkpoint}" >"$sim_root/var/lib/kubelet/cpu_manager_state"
  fi
}

sim_start_runtime() {
  sim_runtime_pid=50 sim_runtime_started=$sim_now sim_runtime_slice=$sim_unit_slice sim_has_cri=yes
  printf '%s\0' /usr/bin/containerd --config "$sim_unit_config" >"$sim_root/proc/50/cmdline"
  : >"$sim/runtime-config"
  [ -f "$sim_root$sim_unit_config" ] || return 0
  while IFS='' read -r sim_line; do
    printf '%s\n' "$sim_line"
    case $sim_line in
      broken*) sim_runtime_pid=0 ;;
      *snapshotter*zfs*) sim_has_cri='' ;;
    esac
  done <"$sim_root$sim_unit_config" >"$sim/runtime-config"
}

sim_cri_answers() {
  [ "$sim_runtime_pid" != 0 ] && [ -n "$sim_has_cri" ] &&
    { [ ! -e "$sim/slow-cri" ] || [ $((sim_now - sim_runtime_started)) -ge 10 ]; }
}

# sim_kernel_has PATH VALUE
sim_kernel_has() { read -r sim_value <"$sim_root/proc/sys/$1" && [ "$sim_value" = "$2" ]; }

# The kernel has three modules. One brings a sysctl, and one does not load.
modprobe() {
  case $* in
    --showconfig) [ ! -f "$sim/modprobe.d" ] || cat "$sim/modprobe.d" ;;
    --dry-run*overlay | --dry-run*br_netfilter | --dry-run*unloadable) ;;
    *overlay) mkdir -p "$sim_root/sys/module/overlay" ;;
    *br_netfilter)
      [ -d "$sim_root/sys/module/br_netfilter" ] || sim_put /proc/sys/net/bridge/bridge-nf-call-iptables 0
      mkdir -p "$sim_root/sys/module/br_netfilter" ;;
    *) return 1 ;;
  esac
}

sim_load_modules() {
  [ -f "$sim_root/etc/modules-load.d/kubelet-node.conf" ] || return 0
  while IFS='' read -r sim_module; do
    case $sim_module in '#'*) ;; *) modprobe "$sim_module" || return 1 ;; esac
  done <"$sim_root/etc/modules-load.d/kubelet-node.conf"
}

# The kernel forgets its settings, and systemd gives it those of `kernel` before any service starts.
sim_start_kernel() {
  sim_put /proc/sys/vm/swappiness 60
  sim_put /proc/sys/vm/overcommit_memory 0
  [ ! -d "$sim_root/sys/module" ] || command rm -rf "$sim_root/sys/module" "$sim_root/proc/sys/net/bridge"
  sim_load_modules || true
  [ -f "$sim_root/etc/sysctl.d/zz-kubelet-node.conf" ] || return 0
  while IFS=' ' read -r sim_name _ sim_value; do
    sim_file=$sim_root/proc/sys/$(echo "$sim_name" | tr . /)
    [ ! -f "$sim_file" ] || echo "$sim_value" >"$sim_file"
  done <"$sim_root/etc/sysctl.d/zz-kubelet-node.conf"
}

# sim_pass SECONDS: the kubelet registers if it can, and systemd starts it again ten seconds after it exits.
sim_pass() {
  sim_read
  if [ "$sim_pid" != 0 ] && [ -z "$sim_cut_off" ] && [ ! -e "$sim/api-down" ]; then sim_registered=yes; fi
  sim_now=$((sim_now + $1))
  if [ -n "$sim_wanted" ] && [ "$sim_pid" = 0 ] && [ $((sim_now - sim_started)) -ge 15 ]; then sim_start_kubelet; fi
  sim_write
}

sim_show() {
  case $* in
    *MainPID*kubelet.service) printf '%s\n' "MainPID=$sim_pid" "ExecMainStartTimestampMonotonic=$((sim_started * 1000000))" \
      "InvocationID=$sim_boots-$sim_started" ;;
    *MainPID*) printf '%s\n' "MainPID=$sim_runtime_pid" "ExecMainStartTimestampMonotonic=$((sim_runtime_started * 1000000))" ;;
    *ControlGroup*) if [ "$sim_runtime_pid" = 0 ]; then echo ControlGroup=; else echo "ControlGroup=/$sim_runtime_slice/containerd.service"; fi ;;
    *FragmentPath*) if [ -e "$sim/masked" ]; then echo FragmentPath=/dev/null; else echo "FragmentPath=$sim_fragment"; fi ;;
    *ExecStart?containerd.service) echo "ExecStart={ path=containerd ; argv[]=containerd --config $sim_unit_config ; }" ;;
    *DropInPaths*) echo "DropInPaths=$sim_drop_ins" ;;
    *LoadState*absent*) echo LoadState=not-found ;;
    *LoadState*) echo LoadState=loaded ;;
    *ActiveState*kubelet.service) if [ -n "$sim_wanted" ]; then echo ActiveState=active; else echo ActiveState=inactive; fi ;;
    *ActiveState*flaky*) echo ActiveState=failed ;;
    *ActiveState*) echo ActiveState=active ;;
    *) echo "no stand-in for systemctl $*" >&2; return 99 ;;
  esac
}

systemctl() {
  sim_read
  case $1 in
    show) sim_show "$@"; return ;;
    is-enabled) [ -L "$sim_wants/kubelet.service" ]; return ;;
    reset-failed) return 0 ;;
  esac
  sim_step
  echo "$1 ${2:-}${3:+ $3}" >>"$sim/calls"
  case $1:${2:-} in
    daemon-reload:) sim_load_units ;;
    enable:*) [ -L "$sim_wants/kubelet.service" ] || command ln -s "$sim_root$sim_fragment" "$sim_wants/kubelet.service" ;;
    start:kubelet.service) [ "$sim_pid" != 0 ] || sim_start_kubelet ;;
    restart:kubelet.service) sim_start_kubelet ;;
    stop:kubelet.service) sim_wanted='' sim_fate=stopped ;;
    restart:containerd.service) sim_now=$((sim_now + 1)); sim_start_runtime ;;
    restart:systemd-modules-load.service) sim_load_modules || return 1 ;;
    restart:kubelet-node-watch.service)
      [ -f "$sim_root/usr/lib/systemd/system/$2" ] || return 5
      sim_watcher=running ;;
  esac
  sim_write
  [ "$1:${2:-}:$sim_runtime_pid" != restart:containerd.service:0 ]
}

sleep() {
  sim_step
  sim_pass "$1"
  if [ -f "$sim/signal" ]; then
    read -r sim_line <"$sim/signal" && command rm "$sim/signal" && kill -s "$sim_line" $$
  fi
  # The watcher is left between two of its rounds, where it holds no lock.
  if [ "$sim_now" -ge "${SIM_UNTIL:-1000000}" ] && ! { true >&9; } 2>/dev/null; then exit 75; fi
}

sim_answer_grpc() {
  if [ "$sim_runtime_pid" = 0 ]; then
    echo size=0
  elif [ -z "$sim_has_cri" ]; then
    echo 'grpc-status: 12 size=0'
  elif sim_cri_answers; then
    echo 'grpc-status: 0 size=40'
  else
    echo 'grpc-status: 2 size=0'
  fi
}

curl() {
  sim_read
  case $* in
    --version) [ -e "$sim/old-curl" ] || echo 'Features: IPv6 HTTP2 SSL UnixSockets'; return ;;
    *RuntimeService/Version) cat >/dev/null; sim_answer_grpc; return ;;
    *https://*) [ ! -e "$sim/api-down" ]; return ;;
  esac
  case $sim_fate in
    silent) return 7 ;;
    slow) [ "$sim_age" -ge 10 ] ;;
    falters) [ $((sim_age % 6)) -ne 0 ] ;;
    *) [ "$sim_pid" != 0 ] ;;
  esac
}

crictl() { sim_read; sim_cri_answers; }

journalctl() {
  sim_read
  case $* in
    --sync) ;;
    *containerd.service*) [ -n "$sim_has_cri" ] || echo 'level=warning msg="failed to load plugin io.containerd.grpc.v1.cri" error="no snapshotter zfs"' ;;
    *_SYSTEMD_INVOCATION_ID=*)
      [ ! -e "$sim/no-journal" ] || return 0
      echo 'I0101 00:00:00.000000 1 server.go:1] "Started kubelet"'
      [ -z "$sim_registered" ] || echo 'I0101 00:00:00.000000 1 kubelet_node_status.go:1] "Successfully registered node"' ;;
    *)
      echo 'I0101 00:00:00.000000 1 server.go:1] "Kubelet version"'
      echo 'E0101 00:00:00.000000 1 run.go:1] "command failed" err="no such cgroup" token=abcdef.0123456789abcdef' ;;
  esac
}

# Change times follow the simulated clock.
stat() {
  sim_read
  case $2:$3 in
    %Z:*/facts) echo "$sim_unpacked_at" ;;
    %Z:*/seen) echo "$sim_replaced_at" ;;
    %Z:*) if [ -e "$sim/runtime-config-changed" ]; then echo $((sim_epoch + sim_now)); else echo 0; fi ;;
    %i*:*/facts) echo "$sim_unpacks" ;;
    *) command stat "$@" ;;
  esac
}

date() { sim_read; echo $((sim_epoch + sim_now)); }
sync() { :; }
uname() { if [ "$1" = -r ]; then echo 6.1.0; else read -r sim_line <"$sim/hostname"; echo "$sim_line"; fi; }
ip() { [ "$5" != 192.0.2.10 ] || echo "2: eth0 inet $5/24"; }
busctl() { (IFS=' '; echo "move $*") >>"$sim/calls"; }
docker() { case $* in *CgroupDriver*) echo cgroupfs ;; *LiveRestore*) echo false ;; ps*) echo 0123456789ab ;; esac; }
cp() { sim_step; command cp "$@"; }
mv() { sim_step; command mv "$@"; }
rm() { sim_step; command rm "$@"; }
ln() {
  sim_step
  command ln "$@" || return
  case $* in */seen) sim_read; sim_replaced_at=0; sim_write ;; esac
}

# --- What happens to the machine from outside

# kubelet_node ARGUMENT...: in a process of its own, which can be killed.
kubelet_node() {
  # shellcheck disable=SC2016
  "${SIM_SHELL:-sh}" -c '. "$SIM_MACHINE"; . "$sim_root/usr/sbin/kubelet-node"' kubelet-node "$@"
}

# To be called when a package's files have been written.
sim_unpacked() {
  sim_read
  sim_unpacks=$((sim_unpacks + 1)) sim_unpacked_at=$((sim_epoch + sim_now + 3)) sim_now=$((sim_now + 6))
  [ "$sim_replaced_at" != 0 ] || sim_replaced_at=$sim_unpacked_at
  sim_write
}

# sim_wait SECONDS: time passes, and the watcher does its work if it has been started.
sim_wait() {
  sim_read
  sim_until=$((sim_now + $1))
  if [ -n "$sim_watcher" ] && [ -f "$sim_root/usr/sbin/kubelet-node" ]; then
    sim_status=0
    SIM_UNTIL=$sim_until kubelet_node watch || sim_status=$?
    sim_read
    [ "$sim_status" != 0 ] || { sim_watcher=''; sim_write; }
    case $sim_status in 0 | 75) ;; *) return "$sim_status" ;; esac
  fi
  # In two parts, so that a kubelet which systemd starts again gets to register.
  sim_pass $((sim_until > sim_now + 8 ? sim_until - sim_now - 8 : 0))
  sim_pass 8
}

# sim_is_enabled UNIT
sim_is_enabled() {
  [ -f "$sim_root/usr/lib/systemd/system/$1" ] &&
    grep -qs "^Wants=.*$1" "$sim_root/usr/lib/systemd/system/multi-user.target.d/kubelet-node.conf"
}

# A power cut and the next boot, up to the kubelet's start.
sim_reboot() {
  sim_read
  sim_epoch=$((sim_epoch + sim_now + 30)) sim_now=5 sim_boots=$((sim_boots + 1))
  sim_wanted='' sim_started=0 sim_fate=stopped sim_runtime_pid=0 sim_runtime_started=0 sim_watcher=''
  echo "boot-$sim_boots" >"$sim_root/proc/sys/kernel/random/boot_id"
  sim_start_kernel
  sim_load_units
  sim_write
  if sim_is_enabled kubelet-node-boot.service; then kubelet_node boot || return; fi
  sim_read
  sim_start_runtime
  if [ -L "$sim_wants/kubelet.service" ] && [ -n "$sim_fragment" ]; then sim_start_kubelet; fi
  if sim_is_enabled kubelet-node-watch.service; then sim_watcher=running; fi
  sim_write
}

# sim_put PATH LINE...
sim_put() {
  sim_file=$sim_root$1
  shift
  [ -d "${sim_file%/*}" ] || mkdir -p "${sim_file%/*}"
  printf '%s\n' "$@" >"$sim_file"
}

# A machine with containerd, a kubelet binary and a token, but no package.
sim_create() {
  mkdir -p "$sim" "$sim_wants" "$sim_root/run/systemd/system" "$sim_root/var/lib/kubelet" "$sim_root/proc/100"
  sim_put /proc/swaps 'Filename Type Size Used Priority'
  sim_put /proc/sys/kernel/random/boot_id boot-1
  sim_put /sys/fs/cgroup/cgroup.controllers memory
  sim_put /run/containerd/containerd.sock ''
  sim_put /etc/resolv.conf ''
  sim_put /etc/kubernetes/pki/ca.crt certificate
  sim_put /etc/kubernetes/bootstrap-token token
  sim_put /etc/kubelet-node.conf KUBELET_NODE_SETTLE=6 KUBELET_NODE_TIMEOUT=20
  sim_put /sim/calls ''
  sim_put /sim/hostname node1
  sim_put /usr/bin/kubelet '#!/bin/sh' 'echo Kubernetes v1.34.3'
  sim_put /etc/containerd/config.toml 'default_runtime_name = "runc"' '[plugins.cri.containerd.runtimes.runc.options]' 'SystemdCgroup = true'
  sim_put /sim/containerd-version v1.7.27
  # Its `config dump` prints the file and conf.d, and fails on a line that is not TOML.
  # shellcheck disable=SC2016
  sim_put /proc/50/exe '#!/bin/sh' 'root=$KUBELET_NODE_ROOT' 'read -r version <"$root/sim/containerd-version"' \
    '[ "$1" != --version ] || { echo "containerd github.com/containerd/containerd $version"; exit; }' \
    '[ "$1" != --config ] || for file in "$2" "$root"/etc/containerd/conf.d/*.toml; do' \
    '  [ ! -f "$file" ] || while IFS= read -r line; do' \
    '    [ "$line" != "not TOML" ] || { echo "containerd: failed to load TOML from ${file#"$root"}" >&2; exit 1; }' \
    '    echo "$line"' '  done <"$file"' 'done'
  chmod +x "$sim_root/usr/bin/kubelet" "$sim_root/proc/50/exe"
  command cp "$sim_root/proc/50/exe" "$sim_root/usr/bin/containerd"
  sim_put /proc/sys/kernel/keys/root_maxkeys 1000000
  sim_put /proc/sys/kernel/keys/root_maxbytes 25000000
  for sim_name in vm/panic_on_oom kernel/panic kernel/panic_on_oops net/ipv4/ip_forward; do sim_put "/proc/sys/$sim_name" 0; done
  sim_start_kernel
  sim_read
  sim_load_units
  sim_start_runtime
  sim_write
}
