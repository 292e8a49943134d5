#!/bin/sh
# Activates the installed kubelet-node package, and returns to the last known good
# revision if the kubelet does not stay healthy on it. See kubelet-node(8).

# The names in capitals come from the package's facts file.
# shellcheck disable=SC2153,SC2154
set -uf
umask 022
export LC_ALL=C
nl='
'
# Lists are newline-separated throughout, since paths may hold spaces.
IFS=$nl
root=${KUBELET_NODE_ROOT:-}
facts=$root/usr/share/kubelet-node/facts
store=$root/var/lib/kubelet-node
checks='host node-ip kubelet-version cgroup-version runtime cgroup-driver resolv-conf
credentials swap cpu-manager-state memory-manager-state drop-in flags config-dir'

usage() {
  cat <<USAGE
usage: kubelet-node activate [--ignore CHECK[,CHECK]...] [--settle SECONDS] [--timeout SECONDS]
       kubelet-node status
       kubelet-node rollback [--settle SECONDS] [--timeout SECONDS]

activate  check the node, restart the kubelet on the installed package, roll back on failure
status    exit 0 if that package is active and healthy, 1 failed, 3 not activated, 4 unhealthy
rollback  return to the last known good revision, or from that to the one before it

Checks: $checks
USAGE
}

say() { printf 'kubelet-node: %s\n' "$*" >&2; }
die() { say "$*"; exit 2; }
have() { command -v "$1" >/dev/null 2>&1; }
lower() { printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]'; }
listed() { case $nl$2$nl in *"$nl$1$nl"*) ;; *) return 1 ;; esac; }
clock() { IFS=. read -r seconds _ <"$root/proc/uptime" && echo "$seconds"; }

same() {
  [ -f "$1" ] && [ -f "$2" ] || return 1
  if have cmp; then cmp -s "$1" "$2"; else [ "$(sha256sum <"$1")" = "$(sha256sum <"$2")" ]; fi
}

# --- The kubelet's process

property() { systemctl show -p "$2" "$1" | sed 's/^[^=]*=//'; }

# Sets $process, which is empty unless the kubelet runs and differs with every start,
# and $started, in seconds since boot.
find_process() {
  process='' started=0 pid=0
  [ -z "$offline" ] || return 0
  for line in $(systemctl show -p MainPID -p ExecMainStartTimestampMonotonic kubelet.service); do
    case $line in MainPID=*) pid=${line#*=} ;; Exec*) started=${line#*=} ;; esac
  done
  [ "$pid" = 0 ] || process=$pid-$started-$(cat "$root/proc/sys/kernel/random/boot_id")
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

healthy() { [ -n "$process" ] && answers "$(fact "${1:-$id}" HEALTHZ_URL)"; }

# settle REVISION: the kubelet answers /healthz just before some fatal exits, so only one
# process that keeps answering counts. Sets $reason on failure.
settle() {
  url=$(fact "$1" HEALTHZ_URL) since='' deadline=$(($(clock) + timeout))
  find_process
  first=$process
  while [ -n "$process" ] && [ "$process" = "$first" ]; do
    if [ -n "$since" ] && [ $(($(clock) - since)) -ge "$period" ]; then return 0; fi
    sleep 2
    if answers "$url"; then
      since=${since:-$(clock)}
    elif since='' && [ "$(clock)" -ge "$deadline" ]; then
      reason="the kubelet was not healthy within $timeout s"
      return 1
    fi
    find_process
  done
  reason='the kubelet exited'
  return 1
}

journal() { journalctl -q --no-pager -o cat -u kubelet.service --since "@$restarted" 2>/dev/null; }

kubelet_error() {
  journalctl --sync 2>/dev/null
  { journal | grep -aE 'command failed|Failed to start [CcK]|^F[0-9]{4} |^panic|^[Ee]rror' ||
    journal | grep -aE '^E[0-9]{4} ' || journal; } | tail -n 5 |
    sed -E 's/[a-z0-9]{6}\.[a-z0-9]{16}/[token]/g; s/^/  /' | cut -c1-1000
}

# systemd keeps a unit in its old cgroup for as long as any process is left there, and
# containerd's shims outlive it. So they get a scope of their own in the new slice.
move_shims() {
  main=$(property "$unit" MainPID)
  # shellcheck disable=SC2046
  set -- $(cat "$root/sys/fs/cgroup$cgroup/cgroup.procs" "$root/sys/fs/cgroup/systemd$cgroup/cgroup.procs" 2>/dev/null |
    grep -vxF "$main")
  [ $# = 0 ] || busctl --quiet call org.freedesktop.systemd1 /org/freedesktop/systemd1 \
    org.freedesktop.systemd1.Manager StartTransientUnit 'ssa(sv)a(sa(sv))' \
    "${unit%.service}-shims-$main.scope" fail 3 Slice s "${slice:-system.slice}" \
    TasksMax t 18446744073709551615 PIDs au $# "$@" 0
}

# move_runtime REVISION: a unit changes slice only when it restarts. Containers keep running.
move_runtime() {
  unit=$(fact "$1" RUNTIME_UNIT) slice=$(fact "$1" RUNTIME_SLICE)
  [ -n "$unit" ] || return 0
  cgroup=$(property "$unit" ControlGroup)
  case $slice:$cgroup in
    *: | "$slice:/$slice/"*) return 0 ;;
    :"/$enforced/"*) ;;
    :*) return 0 ;;
  esac
  say "restarting $unit to move it to ${slice:-its usual slice}"
  move_shims
  { systemctl restart "$unit" && [ "$(property "$unit" ControlGroup)" != "$cgroup" ]; } ||
    say "$unit could not leave $cgroup: drain and reboot this node"
}

# The kubelet leaves its limits on the slices when it stops enforcing them.
lift_limits() {
  for slice in system.slice "$enforced"; do
    for limit in MemoryMax MemoryLimit CPUWeight CPUShares TasksMax; do
      rm -f "$root/run/systemd/system.control/$slice.d/50-$limit.conf"
    done
    for limit in "$slice/memory.max=max" "$slice/pids.max=max" "$slice/cpu.weight=100" \
      "memory/$slice/memory.limit_in_bytes=-1" "pids/$slice/pids.max=max" "cpu/$slice/cpu.shares=1024"; do
      file=$root/sys/fs/cgroup/${limit%=*}
      [ ! -f "$file" ] || echo "${limit#*=}" >"$file"
    done
  done
  systemctl daemon-reload
}

# start REVISION: restarts the kubelet on the files in place. Sets $reason on failure.
start() {
  say "starting the kubelet on $(label "$1"); it must stay healthy for $period s"
  restarted=$(date +%s) reason='systemd could not start the kubelet'
  systemctl stop kubelet.service
  systemctl reset-failed kubelet.service 2>/dev/null
  if [ -n "$enforced" ] && [ -z "$(fact "$1" RUNTIME_SLICE)" ]; then lift_limits; fi
  move_runtime "$1"
  enforced=$(fact "$1" RUNTIME_SLICE)
  save_state
  systemctl start kubelet.service && settle "$1"
}

awaits_kubeadm() {
  [ "$JOIN" = kubeadm ] && [ ! -e "$root$KUBECONFIG_FILE" ] && [ ! -f "$root$BOOTSTRAP_KUBECONFIG" ]
}

# --- State. Each of these names a folder of $store/revisions, or is empty:
#   assigned  the package last seen installed     good      last known good
#   placed    whose files are on disk             previous  the good one before that
#   active    what the process $placed_under runs; any later process runs $placed
# $enforced is the slice on which a kubelet may have left limits.

load_state() {
  format=1 assigned='' placed='' placed_under='' active='' good='' previous='' enforced=''
  [ -e "$store" ] || return 0
  [ -r "$store" ] || die "cannot read $store: run this as root"
  # shellcheck source=/dev/null
  [ ! -f "$store/state" ] || . "$store/state"
  [ "$format" = 1 ] || die "$store has format $format, from a later release: install a newer package, or delete it"
}

save_state() {
  printf "%s='%s'\n" format 1 assigned "$assigned" placed "$placed" placed_under "$placed_under" \
    active "$active" good "$good" previous "$previous" enforced "$enforced" >"$store/state.new" ||
    die "cannot write to $store"
  sync "$store/state.new" 2>/dev/null
  mv -f "$store/state.new" "$store/state" || die "cannot write to $store"
}

lock_state() {
  { mkdir -p "$store" && chmod 700 "$store" && mkdir -p "$store/revisions" "$store/failed"; } ||
    die "cannot write to $store: run this as root"
  exec 9>"$store/lock"
  if have flock && ! flock -n 9; then say 'waiting for another kubelet-node'; flock 9; fi
  load_state
}

# fact REVISION NAME
fact() (
  # shellcheck source=/dev/null
  [ "$1" = "$id" ] || { unset "$2"; [ -f "$store/revisions/$1/facts" ] && . "$store/revisions/$1/facts"; }
  eval "printf '%s\n' \"\${$2:-}\""
)

label() {
  case $1 in
    '') echo none ;;
    original) echo "kubeadm's own configuration" ;;
    *) printf '%s (%.12s)\n' "${1%_*}" "${1##*_}" ;;
  esac
}

failed() { [ -f "$store/failed/$1" ]; }
remember_failure() { printf '%s\n' "$*" >"$store/failed/$id"; }

copy() {
  # Renamed into place: the target may be a running binary, or a manifest being watched.
  mkdir -p "${2%/*}" && cp -p "$1" "${2%/*}/.kubelet-node.new" && mv -f "${2%/*}/.kubelet-node.new" "$2"
}

# Saves the assigned package's files as they are on disk.
snapshot() {
  new=$store/revisions/.new
  rm -rf "$new"
  copy "$facts" "$new/facts" || die "cannot write to $store"
  for file in $FILES; do
    [ ! -f "$root$file" ] || copy "$root$file" "$new/files$file" || die "cannot save $file in $store"
  done
  { rm -rf "${store:?}/revisions/$id" && mv "$new" "$store/revisions/$id"; } || die "cannot write to $store"
}

prune() {
  for folder in $(set +f; printf '%s\n' "$store"/revisions/*); do
    listed "${folder##*/}" "$assigned$nl$placed$nl$active$nl$good$nl$previous" || rm -rf "$folder"
  done
}

# withdraw FROM TO: deletes the files that only FROM has. Binaries stay, as do files that have
# changed since, because they may be another package's by now.
withdraw() {
  kept=$(fact "$2" FILES)
  for file in $(fact "$1" FILES); do
    case $file in */bin/* | */sbin/* | "$KUBELET") continue ;; esac
    if listed "$file" "$kept"; then continue; fi
    if [ "$1" = "$id" ] || same "$root$file" "$store/revisions/$1/files$file"; then rm -f "$root$file"; fi
  done
}

# Sets $active to what the kubelet runs now.
observe() {
  find_process
  if [ -z "$process" ]; then
    active=''
  elif [ "$assigned" != "$id" ] && [ $(($(date +%s) - $(clock) + started)) -gt $(($(stat -c %Z "$facts") + 1)) ]; then
    # It started after a package was unpacked that no script has told us of.
    active=$id
  elif [ "$process" != "$placed_under" ]; then
    active=$placed
  fi
  placed_under=$process
  [ -z "$active" ] || enforced=${enforced:-$(fact "$active" RUNTIME_SLICE)}
}

# place REVISION: puts its files on disk, and takes the others' away.
place() {
  observe
  for file in $(fact "$1" FILES); do
    saved=$store/revisions/$1/files$file
    if [ ! -f "$saved" ] || same "$saved" "$root$file"; then continue; fi
    copy "$saved" "$root$file" || die "cannot restore $file"
    sync "$root$file" 2>/dev/null
    if [ -z "$root" ] && have restorecon; then restorecon "$file"; fi
  done
  withdraw "$placed" "$1"
  withdraw "$id" "$1"
  placed=$1
  save_state
}

promote() { [ "$good" = "$1" ] || previous=$good good=$1; }

# The first package on a working kubeadm node only hides the vendor's units, so the way
# back is the same package without its units and its config.
save_original() {
  [ "$JOIN" = kubeadm ] && [ -f "$root$ROOT_DIR/config.yaml" ] || return 1
  vendor=systemd/system/kubelet.service.d/10-kubeadm.conf
  [ -f "$root/usr/lib/$vendor" ] || [ -f "$root/lib/$vendor" ] || return 1
  mkdir -p "$store/revisions/original" || return 1
  {
    cat "$facts"
    echo "RUNTIME_SLICE='' HEALTHZ_URL=http://127.0.0.1:10248/healthz"
    echo "CPU_MANAGER_POLICY='$(recorded_policy cpu)' MEMORY_MANAGER_POLICY='$(recorded_policy memory)'"
    printf "FILES='"
    for file in $FILES; do
      case $file in "$UNIT_DIR"/* | "$CONFIG") ;; *) printf '%s\n' "$file" ;; esac
    done | sed "s/'/'\\\\''/g"
    echo "'"
  } >"$store/revisions/original/facts"
}

# Takes note of a newly installed package, and of a revision that has proven itself
# without us: after a reboot, or started by kubeadm.
register() {
  observe
  if [ "$assigned" != "$id" ]; then
    [ "$good" = "$id" ] || snapshot
    withdraw "$placed" "$id"
    assigned=$id placed=$id
  fi
  if [ -n "$process" ] && [ $(($(clock) - started)) -ge "$period" ]; then
    if [ -z "$active$good" ]; then
      save_original && healthy original && active=original good=original
    elif [ -n "$active" ] && { [ -z "$good" ] || ! failed "$active"; } && healthy "$active"; then
      promote "$active"
    fi
  fi
  save_state
  prune
}

# --- Preflight. A check prints what is wrong and what to do, or nothing.

local_address() { have ip && [ -n "$(ip -o address show to "$1" 2>/dev/null)" ]; }
node_addresses() { printf '%s\n' "$NODE_IP" | tr , '\n' | grep -vxF -e '' -e 0.0.0.0 -e ::; }

check_host() {
  [ -n "$NODE_NAME" ] || return 0
  machine=$(lower "$(uname -n)")
  for name in "$HOST" "$NODE_NAME"; do
    case $(lower "$name") in "$machine" | "$machine".* | "${machine%%.*}") return 0 ;; esac
  done
  for address in $(node_addresses); do
    if local_address "$address"; then return 0; fi
  done
  echo "this package is for $HOST, but this machine is $machine. Install this machine's package."
}

check_node_ip() {
  have ip || return 0
  for address in $(node_addresses); do
    local_address "$address" || echo "no interface has the address $address. Correct nodeIP in the profile."
  done
}

check_kubelet_version() {
  version=$("$root$KUBELET" --version 2>/dev/null)
  case $version in
    *" v$MINOR."*) ;;
    '') echo "$KUBELET is missing or does not run. Install kubelet $MINOR for $ARCH." ;;
    *) echo "$KUBELET is ${version##* }, but this package is for $MINOR. Install that kubelet, or change version in the profile." ;;
  esac
}

check_cgroup_version() {
  if [ -e "$root/sys/fs/cgroup/cgroup.controllers" ]; then version=2; else version=1; fi
  [ "$version" = "$CGROUP_VERSION" ] ||
    echo "this machine has cgroup v$version, but this package is for v$CGROUP_VERSION. Set cgroupVersion: $version in the profile."
}

containerd_config() { have containerd && containerd config dump 2>/dev/null; }

check_runtime() {
  [ -n "$CRI_SOCKET" ] || return 0
  if [ ! -e "$root$CRI_SOCKET" ] || [ -d "$root$CRI_SOCKET" ]; then
    echo "there is no socket at $CRI_SOCKET. Start ${RUNTIME_UNIT:-the container runtime}, or correct criEndpoint in the profile."
  elif [ "${RUNTIME_UNIT%.service}" = containerd ] && containerd_config | grep -qE "^disabled_plugins.*[\"'.]cri[\"']"; then
    echo "containerd's CRI plugin is disabled. Take it out of disabled_plugins in /etc/containerd/config.toml and restart containerd."
  fi
}

# Prints nothing where the driver cannot be told.
runtime_driver() {
  case ${RUNTIME_UNIT%.service} in
    containerd)
      containerd_config | tr -d "\"' " | awk -F= '
        /^\[/ { section = $0 }
        $1 == "default_runtime_name" { runtime = $2 }
        $1 == "SystemdCgroup" && $2 == "true" { systemd = systemd section }
        $1 == "systemd_cgroup" && $2 == "true" { legacy = 1 }
        END { if (NR) print (legacy || index(systemd, ".runtimes." runtime ".options]") ? "systemd" : "cgroupfs") }' ;;
    crio)
      echo systemd | (set +f; cat - "$root"/etc/crio/crio.conf "$root"/etc/crio/crio.conf.d/* 2>/dev/null) |
        sed -nE '1p; s/^[[:space:]]*cgroup_manager *= *.([a-z]+).*/\1/p' | tail -n 1 ;;
    docker | cri-docker*) have docker && docker info -f '{{.CgroupDriver}}' 2>/dev/null ;;
  esac
}

check_cgroup_driver() {
  driver=$(runtime_driver)
  [ -z "$driver" ] || [ "$driver" = "$CGROUP_DRIVER" ] ||
    echo "$RUNTIME_UNIT uses the $driver cgroup driver, the kubelet $CGROUP_DRIVER. Change the runtime's (containerd: SystemdCgroup) and restart it, or set cgroupDriver: $driver in the profile."
}

check_resolv_conf() {
  [ -z "$RESOLV_CONF" ] || [ -e "$root$RESOLV_CONF" ] ||
    echo "$RESOLV_CONF does not exist, so no pod would start. Start the resolver that writes it, or correct kubelet.resolvConf in the profile."
}

check_credentials() {
  if awaits_kubeadm; then
    # kubeadm would send the line break along, and retry for five minutes.
    [ ! -f "$root$TOKEN_FILE" ] || [ "$(wc -l <"$root$TOKEN_FILE")" = 0 ] ||
      echo "$TOKEN_FILE has a line break, which kubeadm cannot handle. Write it with printf %s."
    return 0
  fi
  needed=$REQUIRED_FILES
  # The token is of no use once the node has a certificate.
  if [ "$JOIN" = token ] && [ ! -s "$root$ROOT_DIR/pki/kubelet-client-current.pem" ]; then
    needed=$needed$nl$BOOTSTRAP_KUBECONFIG$nl$TOKEN_FILE
  fi
  for file in $needed; do
    [ -s "$root$file" ] || echo "$file is missing or empty. Put it on this node."
  done
}

check_swap() {
  [ "$FAIL_SWAP_ON" = false ] || [ -z "$(sed 1d "$root/proc/swaps" 2>/dev/null)" ] ||
    echo "swap is on. Run 'swapoff -a' and take it out of /etc/fstab, or set kubelet.failSwapOn: false in the profile."
}

recorded_policy() { sed -n 's/.*"policyName": *"\([A-Za-z]*\)".*/\1/p' "$root$ROOT_DIR/$1_manager_state" 2>/dev/null; }

# stale_policy cpu|memory POLICY
stale_policy() {
  recorded=$(recorded_policy "$1")
  [ -n "$recorded" ] && [ "$(lower "$recorded")" != "$(lower "${2:-none}")" ]
}

check_policy() {
  ! stale_policy "$1" "$2" ||
    echo "the $1 manager's policy changes from $recorded to $2. Drain the node, stop the kubelet and delete $ROOT_DIR/$1_manager_state."
}
check_cpu_manager_state() { check_policy cpu "$CPU_MANAGER_POLICY"; }
check_memory_manager_state() { check_policy memory "$MEMORY_MANAGER_POLICY"; }

# overrides drop-in|flags: reads the unit as systemd does, and prints what others override.
overrides() {
  own="--config-dir=$CONFIG_DIR$nl--kubeconfig=$KUBECONFIG_FILE$nl$OWN_FLAGS"
  [ -n "$CONFIG_DIR" ] || own="--config=$CONFIG$nl$own"
  { echo "$UNIT_DIR/kubelet.service"; property kubelet.service DropInPaths | tr ' ' '\n'; } |
    want=$1 prefix=$root files=$FILES own=$own settings=$CONFIG_FLAGS awk '
    function report(kind, text) { if (kind == ENVIRON["want"]) print text }
    function foreign(path) { return !index("\n" ENVIRON["files"] "\n", "\n" path "\n") }
    function name_of(pair) { sub(/=.*/, "", pair); return pair }
    function value_of(pair) { return substr(pair, index(pair, "=") + 1) }
    function index_flags(text, table,   lines, i) {
      for (i = split(text, lines, "\n"); i; i--)
        if (!(name_of(lines[i]) in table)) table[name_of(lines[i])] = value_of(lines[i])
    }
    function read(path, lines,   file, line, count, joined) {
      file = ENVIRON["prefix"] path
      while ((getline line <file) > 0) {
        sub(/^[ \t]+/, "", line)
        if (line ~ /^[#;]/) continue
        joined = joined line
        if (sub(/\\$/, " ", joined)) continue
        if (match(joined, /^[A-Za-z_]+[ \t]+=/)) sub(/[ \t]+=[ \t]*/, "=", joined)
        lines[++count] = joined
        joined = ""
      }
      close(file)
      return count
    }
    function assign(text, path,   words, count, i, variable) {
      gsub(/["\047]/, "", text)
      count = split(text, words, " ")
      for (i = 1; i <= count; i++)
        if (words[i] ~ /^[A-Z][A-Z0-9_]*=/) {
          variable = name_of(words[i]); env[variable] = value_of(words[i]); origin[variable] = path
          if (!foreign(path) && env[variable] != "") packaged[variable] = 1
        } else env[variable] = env[variable] " " words[i]
    }
    # kubeadm names sockets by way of /var/run.
    function socket(value) { sub(/^unix:\/\//, "", value); sub(/^\/var\/run\//, "/run/", value); return value }
    # Labels and gates merge by key. Any other flag replaces the value, in whatever order it is.
    function differs(name, theirs, ours,   items, count, i) {
      if (name ~ /-endpoint$/) return socket(theirs) != socket(ours)
      count = split(theirs, items, ",")
      for (i = 1; i <= count; i++) {
        if (index("," ours ",", "," items[i] ",")) continue
        if (name !~ /^--(node-labels|feature-gates)$/ || index("," ours, "," name_of(items[i]) "=")) return 1
      }
      return name !~ /^--(node-labels|feature-gates)$/ && count != split(ours, items, ",")
    }
    function compare(variable,   words, count, i, name, value, ours) {
      count = split(env[variable], words, " ")
      for (i = 1; i <= count; i++) {
        if (words[i] !~ /^-/) continue
        name = name_of(words[i]); gsub(/_/, "-", name); sub(/^-+/, "--", name)
        value = words[i] ~ /=/ ? value_of(words[i]) : i < count && words[i + 1] !~ /^-/ ? words[i + 1] : "true"
        # Our flags follow those of kubeadm, but --config and its like come first.
        if (name in own) {
          if (variable == "KUBELET_KUBEADM_ARGS" && name !~ /^--(config|config-dir|(bootstrap-)?kubeconfig)$/) continue
          ours = own[name]
        } else if (name in settings) ours = settings[name]
        else continue
        if (differs(name, value, ours))
          report("flags", origin[variable] " sets " name "=" value ", which overrides " \
            (ours == "" ? "our settings" : "our " ours) ". Remove the flag there, or move its value into the profile.")
      }
    }
    BEGIN { index_flags(ENVIRON["own"], own); index_flags(ENVIRON["settings"], settings) }
    NF {
      count = read($0, lines)
      for (i = 1; i <= count; i++) {
        key = name_of(lines[i]); value = value_of(lines[i])
        if (key == "ExecStart" || key == "Slice") {
          if (!foreign($0)) directive[key] = value
          setter[key] = value == directive[key] ? "" : $0
        }
        if (key == "Environment") assign(value, $0)
        if (key == "EnvironmentFile") { sub(/^-/, "", value); if (value == "") sources = 0; else source[++sources] = value }
      }
    }
    END {
      for (key in setter) if (setter[key] != "" && directive[key] != "")
        report("drop-in", setter[key] " replaces our " key ". Delete it, or hide it behind an empty file of that name in /etc.")
      for (s = 1; s <= sources; s++) {
        count = read(source[s], lines)
        for (i = 1; i <= count; i++) assign(lines[i], source[s])
      }
      for (variable in origin) {
        if (variable == "" || !foreign(origin[variable]) || directive["ExecStart"] !~ "[$][{]?" variable "([} ]|$)") continue
        if (variable in packaged)
          report("drop-in", origin[variable] " replaces our " variable ". Remove it there, and use KUBELET_EXTRA_ARGS or the profile.")
        else compare(variable)
      }
    }'
}

check_drop_in() {
  loaded=$(property kubelet.service FragmentPath)
  same "$root$loaded" "$root$UNIT_DIR/kubelet.service" ||
    echo "systemd loads ${loaded:-nothing} instead of $UNIT_DIR/kubelet.service. Delete or unmask that unit."
  overrides drop-in
}
check_flags() { overrides flags; }

config_keys() { sed -nE '/^(apiVersion|kind):/d; s/^([A-Za-z0-9]+):.*/\1/p' "$1"; }

check_config_dir() {
  [ -n "$CONFIG_DIR" ] && [ -f "$root$CONFIG" ] || return 0
  ours=$(config_keys "$root$CONFIG") later=yes
  case $CONFIG in "$CONFIG_DIR"/*) later='' ;; esac
  for file in $(set +f; printf '%s\n' "$root$CONFIG_DIR"/*.conf); do
    [ "$file" != "$root$CONFIG" ] || { later=yes; continue; }
    if [ -z "$later" ] || [ ! -f "$file" ] || listed "${file#"$root"}" "$FILES"; then continue; fi
    for key in $(config_keys "$file"); do
      ! listed "$key" "$ours" || echo "${file#"$root"} overrides our $key. Remove it there, or move its value into the profile."
    done
  done
}

words() { printf '%s\n' "$1" | tr , ' ' | tr ' ' '\n'; }

# Prints the failures of all checks that are not ignored.
preflight() {
  for check in $(words "$checks"); do
    for problem in $("check_$(echo "$check" | tr - _)"); do
      if listed "$check" "$ignored"; then say "ignored [$check] $problem"; else echo "  [$check] $problem"; fi
    done
  done
}

# --- Commands

reload() {
  systemctl daemon-reload || die 'systemd did not reload'
  # systemctl would keep a link to a unit that a rollback has taken away.
  link=$root/etc/systemd/system/multi-user.target.wants/kubelet.service
  [ -e "$link" ] || rm -f "$link"
  systemctl enable --quiet --no-reload kubelet.service || say 'could not enable kubelet.service'
}

# fall_back REVISION: restarts the kubelet only if it is not healthy on that revision already.
fall_back() {
  place "$1"
  reload
  if awaits_kubeadm; then return 0; fi
  if [ "$active" = "$1" ] && healthy "$1"; then
    say "the kubelet keeps running on $(label "$1"), whose files are back in place"
    return 0
  fi
  # The revision we leave may have recorded its own policy, which would kill this one.
  systemctl stop kubelet.service
  ! stale_policy cpu "$(fact "$1" CPU_MANAGER_POLICY)" || rm -f "$root$ROOT_DIR/cpu_manager_state"
  ! stale_policy memory "$(fact "$1" MEMORY_MANAGER_POLICY)" || rm -f "$root$ROOT_DIR/memory_manager_state"
  start "$1" || { say "$(label "$1") fails too, and this node needs attention: $reason$nl$(kubelet_error)"; return 1; }
  say "rolled back to $(label "$1")"
}

give_up() {
  trap '' INT TERM
  remember_failure "$1"
  say "$(label "$id") failed: $1"
  if [ -n "$good" ]; then fall_back "$good"; else say 'there is no last known good revision to return to'; fi
  say "install a corrected package, or mend the node and run 'kubelet-node activate'"
  exit 1
}

activate() {
  register
  if [ -n "$unattended" ] && failed "$id"; then
    say "$(label "$id") has failed here before and is not tried again; see 'kubelet-node status'"
    [ -z "$good" ] || fall_back "$good"
    return 0
  fi
  if [ -n "$unattended" ] && [ "$active$good" = "$id$id" ] && healthy; then return 0; fi

  [ "$placed" = "$id" ] || place "$id"
  reload
  problems=$(preflight)
  [ -z "$problems" ] || give_up "preflight (to pass over a check: --ignore NAME)$nl$problems"
  if awaits_kubeadm; then
    move_runtime "$id"
    rm -f "$store/failed/$id"
    say "$(label "$id") is in place; kubeadm starts the kubelet when this node joins"
    return 0
  fi

  # Written first, so that it is there after a crash or a power cut.
  remember_failure 'the activation did not finish'
  trap 'give_up "the activation was interrupted"' INT TERM
  start "$id" || give_up "$reason$nl$(kubelet_error)"
  trap '' INT TERM
  snapshot
  promote "$id"
  observe
  save_state
  rm -f "$store/failed/$id"
  prune
  say "$(label "$id") is active"
  # No failure: the API server may be down, or a certificate request may await approval.
  [ "$JOIN" = none ] || journal | grep -aq 'Successfully registered node' ||
    say "the kubelet has not reached the API server yet; if the node does not become Ready, run 'kubelet-node rollback'"
}

rollback() {
  register
  target=$good
  [ "$target" != "$id" ] || target=$previous
  [ -n "$target" ] || die 'there is no earlier good revision to return to'
  failed "$id" || remember_failure "rolled back with 'kubelet-node rollback'"
  [ "$target" = "$good" ] || good=$target previous=''
  fall_back "$target"
}

status() {
  observe
  if [ -z "$process" ]; then health='not running'; elif healthy "$active"; then health=healthy; else health=unhealthy; fi
  if failed "$id"; then code=1 verdict="failed: $(cat "$store/failed/$id")"
  elif awaits_kubeadm; then code=0 verdict='waiting for kubeadm'
  elif [ "$active" != "$id" ] && { [ -n "$process" ] || [ "$good" != "$id" ]; }; then
    code=3 verdict="not activated: run 'kubelet-node activate'"
  elif [ "$health" != healthy ]; then code=4 verdict="unhealthy: see 'journalctl -u kubelet'"
  elif [ "$good" != "$id" ] && [ $(($(clock) - started)) -lt "$period" ]; then code=4 verdict='not settled yet'
  else code=0 verdict=ok
  fi
  printf '%-17s%s\n' package: "$PACKAGE" assigned: "$(label "$id")" active: "$(label "$active")" \
    'last known good:' "$(label "$good")" kubelet: "$health" status: "$verdict"
  return "$code"
}

# For the package's scripts. Unpacking a revision that has failed must not undo its rollback.
installed() {
  register
  if failed "$id" && [ -n "$good" ]; then
    say "$(label "$id") has failed here before, so the files of $(label "$good") stay in place"
    place "$good"
  fi
}

# For the package's scripts. The package manager does not know of files that a rollback restored.
removing() {
  observe
  withdraw "$placed" "$id"
  if [ -n "$enforced" ] && [ -z "$offline" ]; then lift_limits; fi
  assigned='' placed='' enforced=''
  save_state
}

setting() (
  eval "value=\${$1:-}"
  # shellcheck source=/dev/null
  [ -n "$value" ] || [ ! -f "$root/etc/kubelet-node.conf" ] || . "$root/etc/kubelet-node.conf" >&2
  eval "printf '%s\n' \"\${$1:-$2}\""
)

action=${1:-} unattended='' offline=''
case $action in
  activate | status | rollback | installed | removing) shift ;;
  help | -h | --help) usage; exit 0 ;;
  *) usage >&2; exit 2 ;;
esac
ignored=$(setting KUBELET_NODE_IGNORE '')
period=$(setting KUBELET_NODE_SETTLE 30)
timeout=$(setting KUBELET_NODE_TIMEOUT 180)
while [ $# -gt 0 ]; do
  option=${1%%=*} value=${1#*=}
  case $1 in --ignore | --settle | --timeout) [ $# -gt 1 ] || die "$1 needs a value"; shift; value=$1 ;; esac
  case $option in
    --ignore) ignored=$ignored,$value ;;
    --settle) period=$value ;;
    --timeout) timeout=$value ;;
    --unattended) unattended=yes ;;
    --offline) offline=yes ;;
    -h | --help) usage; exit 0 ;;
    *) die "unknown option $option; see 'kubelet-node --help'" ;;
  esac
  shift
done
for value in "$period" "$timeout"; do
  case $value in '' | *[!0-9]* | 0?*) die "'$value' is not a number of seconds" ;; esac
done
ignored=$(words "$ignored")
for name in $ignored; do
  listed "$name" "$(words "$checks")" || die "there is no check named $name; see 'kubelet-node --help'"
done

[ -r "$facts" ] || die "cannot read $facts: is a kubelet-node package installed?"
# shellcheck source=/dev/null
. "$facts"
[ "${FACTS_FORMAT:-}" = 1 ] || die "$facts is not in format 1: reinstall the package"
id=${REVISION}_${DIGEST#*:}

case $action:$offline in
  installed:yes | removing:yes) ;;
  *:yes) die "$action does not take --offline" ;;
  *) [ -d "$root/run/systemd/system" ] || die 'systemd is not running' ;;
esac
if [ "$action" = status ]; then
  load_state
else
  # A dropped SSH connection must not strand the node between two revisions.
  trap '' HUP PIPE
  lock_state
fi
case $action in
  activate) activate ;;
  status) status ;;
  rollback) rollback ;;
  installed) installed ;;
  removing) removing ;;
esac
