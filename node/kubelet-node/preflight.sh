
# --- Preflight. A check prints what is wrong and what to do, or nothing. It reads the current
# manifest, which is that of $candidate, and $planned, the actions that getting there takes.

# These look at the machine alone, so they also hold for a revision whose files are gone.
machine_checks='package host node-ip cgroup-version runtime cgroup-driver resolv-conf swap'
preflight_checks='package host node-name node-ip kubelet-version cgroup-version
modules sysctls kernel-defaults huge-pages runtime containerd-version containerd-config cgroup-driver
resolv-conf credentials credential-providers swap cpu-manager-state memory-manager-state
drop-in flags unknown-flags config-dir'

cannot_tell() { say "cannot tell [$check] $*"; }

# Outside the preflight, every file is in its place.
not_in_place='' outgoing=''

# find_incoming PATH: sets $copy to what the path will hold once the candidate's files are in place.
find_incoming() {
  copy=$root$1
  if listed "$1" "$not_in_place"; then
    find_copy "$candidate" "$1"
  elif listed "$1" "$outgoing"; then
    copy=$store/displaced$1
  fi
}

# incoming_files_in FOLDER: prints the paths that will be below it, in the order of Go's WalkDir.
incoming_files_in() {
  {
    (cd "$root$1" 2>/dev/null && find . ! -type d) | while IFS='' read -r path; do printf '%s\n' "$1${path#.}"; done
    for path in $not_in_place; do case $path in "$1"/*) printf '%s\n' "$path" ;; esac; done
  } | tr / '\001' | sort -u | tr '\001' /
}

check_package() {
  [ -f "$store/revisions/$candidate/incomplete" ] || return 0
  while IFS='' read -r path; do
    echo "$path is missing or another revision's, so the package was not unpacked whole. Install it again."
  done <"$store/revisions/$candidate/incomplete"
}

check_kubelet_version() {
  find_incoming "$KUBELET"
  version=$("$copy" --version 2>/dev/null)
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

restarts_docker() {
  if listed restart:docker.service "$planned"; then return 0; fi
  listed runtime-restart "$planned" || return 1
  case $RUNTIME_UNIT in docker.service) ;; cri-docker.service) ! is_runtime_misplaced ;; *) return 1 ;; esac
}

will_have_socket() {
  if [ -n "$CONTAINERD_CONFIG" ] && listed runtime-restart "$planned"; then return 0; fi
  [ -e "$root$CRI_SOCKET" ] && [ ! -d "$root$CRI_SOCKET" ]
}

check_runtime() {
  if [ -n "$CRI_SOCKET" ] && ! will_have_socket; then
    echo "there is no socket at $CRI_SOCKET. Start ${RUNTIME_UNIT:-the container runtime}, or correct criEndpoint in the profile."
  elif [ -n "$cri_disabled" ]; then
    echo "containerd's CRI plugin is disabled. Take it out of disabled_plugins in $runtime_config or its imports, and restart containerd."
  fi
  if restarts_docker && [ -z "$drained" ] && [ -n "$(docker ps -q 2>/dev/null)" ] &&
    [ "$(docker info -f '{{.LiveRestoreEnabled}}' 2>/dev/null)" != true ]; then
    echo "docker.service has to restart, which stops its containers. Drain the node and add --drained, or turn on live-restore."
  fi
}

check_cgroup_driver() {
  if [ -z "$CGROUP_DRIVER" ]; then
    cannot_tell "whether the runtime has the kubelet's cgroup driver: that is set in $CONFIG, which is not ours"
  elif [ -n "$unknown" ]; then
    cannot_tell "whether the runtime uses the $CGROUP_DRIVER cgroup driver: $unknown"
  elif [ "$driver" = "$CGROUP_DRIVER" ]; then
    :
  elif [ -n "$CONTAINERD_CONFIG" ]; then
    echo "containerd would use the $driver cgroup driver, the kubelet $CGROUP_DRIVER. Set SystemdCgroup alike in the files that $CONTAINERD_CONFIG imports."
  elif [ -n "$reports_driver" ] && [ "$DRIVER_FROM_RUNTIME" = true ]; then
    say "the kubelet will take the $driver cgroup driver from $RUNTIME_UNIT, instead of the profile's $CGROUP_DRIVER"
  else
    echo "$RUNTIME_UNIT uses the $driver cgroup driver, the kubelet $CGROUP_DRIVER. Change the runtime's (containerd: SystemdCgroup) and restart it, or set cgroupDriver: $driver in the profile."
  fi
}

check_resolv_conf() {
  find_incoming "$RESOLV_CONF"
  [ -z "$RESOLV_CONF" ] || [ -e "$copy" ] ||
    echo "$RESOLV_CONF does not exist, so no pod would start. Start the resolver that writes it, or correct kubelet.resolvConf in the profile."
}

check_credentials() {
  if awaits_kubeadm; then
    ! is_settled ||
      echo "the running kubelet was not set up by kubeadm, and would not start again without $KUBECONFIG_FILE. Correct join in the profile, or stop the kubelet if this node is about to join."
    # kubeadm would send the line break along, and retry for five minutes.
    find_incoming "$TOKEN_FILE"
    [ ! -f "$copy" ] || [ "$(wc -l <"$copy")" = 0 ] ||
      echo "$TOKEN_FILE has a line break, which kubeadm cannot handle. Write it with printf %s."
    return 0
  fi
  needed=$REQUIRED_FILES
  # The token is of no use once the node has a certificate.
  if [ "$JOIN" = token ] && [ ! -s "$root$CERT_DIR/kubelet-client-current.pem" ]; then
    needed=$needed$nl$BOOTSTRAP_KUBECONFIG$nl$TOKEN_FILE
  fi
  for file in $needed; do
    find_incoming "$file"
    # withdraw spares it.
    [ -s "$copy" ] || [ -s "$root$file" ] || echo "$file is missing or empty. Put it on this node."
  done
}

# RegisterCredentialProviderPlugins in pkg/credentialprovider/plugin/plugin.go stops the kubelet.
check_credential_providers() {
  for provider in $CREDENTIAL_PROVIDERS; do
    find_incoming "$provider"
    if [ ! -f "$copy" ] || [ ! -x "$copy" ]; then
      echo "the credential provider $provider is missing or not executable. Install it, or take it out of the profile."
    fi
  done
}

check_swap() {
  if [ "$FAIL_SWAP_ON" = true ] && { read -r _ && read -r _; } 2>/dev/null <"$root/proc/swaps"; then
    echo "swap is on. Run 'swapoff -a' and take it out of /etc/fstab, or set kubelet.failSwapOn: false in the profile."
  fi
}

# The managers pin only Guaranteed pods, whose cgroups lie directly below kubepods.
has_guaranteed_pods() (
  set +f
  for folder in "$root/sys/fs/cgroup" "$root/sys/fs/cgroup/memory"; do
    for pod in "$folder"/kubepods.slice/kubepods-pod* "$folder"/kubepods/pod*; do
      [ ! -d "$pod" ] || return 0
    done
  done
  return 1
)

# check_checkpoint cpu|memory
check_checkpoint() {
  checkpoint_path=$ROOT_DIR/$1_manager_state
  [ -z "$drained" ] && [ -f "$root$checkpoint_path" ] || return 0
  remedy="Drain the node and add --drained, which deletes $checkpoint_path."
  if has_other_policy "$1"; then change="policy changes from $recorded to $policy"; else change=''; fi
  if ! listed "delete-$1-manager-state" "$planned"; then
    [ -z "$change" ] || echo "the $1 manager's $change. $remedy"
  elif has_guaranteed_pods || grep -q '"entries"' "$root$checkpoint_path"; then
    echo "the $1 manager's ${change:-reservation changes}, under pods of the Guaranteed class. $remedy"
  fi
}
check_cpu_manager_state() { check_checkpoint cpu; }
check_memory_manager_state() { check_checkpoint memory; }

# preflight REVISION CHECKS: prints the failures of those that are not ignored.
# shellcheck disable=SC2086
preflight() (
  candidate=$1 planned=$owed not_in_place='' outgoing='' overrides=''
  read_manifest "$candidate"
  for row in $FILE_TABLE; do
    read_row "$row"
    if [ "$placement" = staged ]; then holder=$laid; else holder=$placed; fi
    # `check` also runs before anything has put a new package's static pods in place.
    if [ "$holder" != "$candidate" ] || ! is_saved "$candidate"; then not_in_place=$not_in_place$path$nl; fi
  done
  for path in $(files_of $placed $laid $superseded); do listed "$path" "$FILES" || outgoing=$outgoing$path$nl; done
  inspect_runtime
  [ "$2" = "$machine_checks" ] || overrides=$(read_overrides)
  for check in $(words "$2"); do
    function=check_$check
    while [ "$function" != "${function#*-}" ]; do function=${function%%-*}_${function#*-}; done
    for problem in $("$function"); do
      if listed "$check" "$ignored"; then say "ignored [$check] $problem"; else printf '%s\n' "  [$check] $problem"; fi
    done
  done
)
