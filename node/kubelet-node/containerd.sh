
# --- containerd: what it will start on, by its own account

# Sets $program to the containerd that the packaged drop-in starts. It is empty if there is none.
find_containerd() {
  case $CONTAINERD in
    /*) set -- "$CONTAINERD" ;;
    # systemd.service(5) searches these for a bare name.
    *) set -- "/usr/local/sbin/$CONTAINERD" "/usr/local/bin/$CONTAINERD" "/usr/sbin/$CONTAINERD" "/usr/bin/$CONTAINERD" ;;
  esac
  for place; do
    find_incoming "$place"
    program=$copy
    [ ! -x "$program" ] || return 0
  done
  program=''
}

# Prints the config that the running containerd was started with.
running_config() { option_of "$runtime_pid" --config -config -c; }

# Prints a line for each thing that a dump on standard input shows. The faults are those of
# ValidateRuntimeConfig and ValidateImageConfig in internal/cri/config/config.go, which a dump passes.
read_dump() {
  awk -F= -v runtime=runc '
    { gsub(/["\047 ]/, "") }
    /^\[/ { section = $0; sections = sections section }
    $1 == "disabled_plugins" && $2 ~ /[[,.]cri(\.v1\.(runtime|images))?[],]/ { print "disabled" }
    $1 == "default_runtime_name" { runtime = $2 }
    $1 == "SystemdCgroup" && $2 == "true" { systemd = systemd section }
    $1 == "systemd_cgroup" && $2 == "true" { legacy = 1 }
    # From 2.2 its default is a list, which gives way to mirrors.
    $1 == "config_path" && $2 ~ /^[^:]+$/ && section ~ /\.registry]$/ { has_folder = 1 }
    END {
      if (NR) print "driver " (legacy || index(systemd, ".runtimes." runtime ".options]") ? "systemd" : "cgroupfs")
      if (index(sections, ".runtimes]") && !index(sections, ".runtimes." runtime "]") && !index(sections, ".runtimes." runtime "."))
        print "fault its default runtime " runtime " is not defined"
      if (has_folder && index(sections, ".registry.mirrors.")) print "fault it has both registry.mirrors and config_path"
    }'
}

# Sets $program and $runtime_config: the package's if it has them, and else the running unit's.
choose_containerd() {
  if [ -n "$CONTAINERD_CONFIG" ]; then
    find_containerd
    runtime_config=$CONTAINERD_CONFIG
    return 0
  fi
  program=$root/proc/$runtime_pid/exe
  runtime_config=$(running_config)
  # The drop-in that names it leaves with it.
  find_incoming "$runtime_config"
  if listed "$runtime_config" "$outgoing" && [ ! -f "$copy" ]; then runtime_config=''; fi
  runtime_config=${runtime_config:-/etc/containerd/config.toml}
}

# As inspect_runtime says. Also sets $config_fault, and $containerd_version, such as 2.1.9.
inspect_containerd() {
  choose_containerd
  [ -n "$program" ] || return 0
  containerd_version=$("$program" --version 2>/dev/null | awk '{ sub(/^v/, "", $3); print $3 }')
  find_incoming "$runtime_config"
  # Named, a missing file is an error; not named, it gives the defaults.
  if [ -f "$copy" ]; then set -- --config "$copy"; else set --; fi
  if ! dump=$("$program" "$@" config dump 2>/dev/null); then
    dump='' unknown="containerd does not load $runtime_config"
    [ -n "$containerd_version" ] || return 0
    said=$("$program" "$@" config dump 2>&1 >/dev/null)
    # From 2.0, only the log names the import that is broken.
    config_fault=$(printf '%s\n' "$said" | sed -n 's/.*level=error.* file=\([^ ]*\).*/\1: /p' | tail -n 1)${said##*"$nl"}
    return 0
  fi
  for line in $(printf '%s' "$dump" | read_dump); do
    case $line in
      disabled) cri_disabled=yes ;;
      driver*) driver=${line#* } ;;
      fault*) config_fault=${line#* } ;;
    esac
  done
  # internal/cri/server/runtime_config_linux.go, from containerd 2.0.
  if [ "$driver" != "$CGROUP_DRIVER" ]; then
    case $containerd_version in [2-9].*) reports_driver=yes ;; esac
  elif ! listed runtime-restart "$planned" && ! listed "$runtime_config" "$FILES" && [ -f "$copy" ] &&
    changed_since "$copy" $((runtime_started + 2)); then
    driver='' unknown="$runtime_config has changed since containerd started"
  fi
}

# A later minor reads an earlier one's config. An earlier one passes over keys or refuses the file,
# and the next major loses settings as it migrates them.
check_containerd_version() {
  [ -n "$CONTAINERD_CONFIG" ] || return 0
  major=${containerd_version%%.*} minor=${containerd_version#*.}
  minor=${minor%%[!0-9]*}
  if [ -z "$containerd_version" ]; then
    echo "$CONTAINERD is missing or does not run. Install containerd $CONTAINERD_MINOR."
  elif ! is_number "$major" || ! is_number "$minor"; then
    cannot_tell "whether containerd $containerd_version reads a config for $CONTAINERD_MINOR"
  elif [ "$major" != "${CONTAINERD_MINOR%.*}" ] || [ "$minor" -lt "${CONTAINERD_MINOR#*.}" ]; then
    echo "containerd is $containerd_version, but this package's config is for $CONTAINERD_MINOR. Install that containerd, or change containerd.version in the profile."
  elif [ "$major.$minor" != "$CONTAINERD_MINOR" ]; then
    say "note [$check] containerd is $containerd_version, and this package's config was checked for $CONTAINERD_MINOR"
  fi
}

check_containerd_config() {
  if [ -n "$config_fault" ]; then
    problem="containerd would serve no CRI on $runtime_config with its imports: $config_fault. Mend the file at fault."
    if listed "$runtime_config" "$FILES" || listed runtime-restart "$planned"; then
      printf '%s\n' "$problem"
    else
      say "note [$check] after its next start, $problem"
    fi
  fi
  if [ -z "$CONTAINERD_CONFIG" ] || [ "$placed" != "$candidate" ]; then return 0; fi
  property containerd.service ExecStart
  case $value in
    *"$CONTAINERD_CONFIG"*) ;;
    *argv*) echo "another drop-in of containerd.service replaces our ExecStart, so $CONTAINERD_CONFIG would not be read. See 'systemctl cat containerd'." ;;
  esac
}

# Whether the package configures containerd, and that is down, is on another config or has lost its CRI.
is_containerd_astray() {
  [ -n "$CONTAINERD_CONFIG" ] || return 1
  runtime_process containerd.service
  [ "$runtime_pid" = 0 ] || [ "$(running_config)" != "$CONTAINERD_CONFIG" ] || has_lost_cri
}
