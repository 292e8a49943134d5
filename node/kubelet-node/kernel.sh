
# --- Kernel modules and sysctls. A setting is PATH=VALUE, with a path below /proc/sys.

# files_taking ACTION [OWNER]: prints where the manifest's files are whose change takes that action.
files_taking() (
  for row in $FILE_TABLE; do
    read_row "$row"
    case ,$file_actions, in *,"$1",*) ;; *) continue ;; esac
    [ "$owner" = "${2:-$owner}" ] || continue
    find_incoming "$path"
    [ ! -f "$copy" ] || printf '%s\n' "$copy"
  done
)

# packaged_modules [OWNER]
packaged_modules() {
  # shellcheck disable=SC2046
  set -- $(files_taking load-modules "${1:-}")
  [ $# = 0 ] || awk '$1 !~ /^[#;]/ { sub(/\r$/, ""); gsub(/-/, "_"); if (NF) print $1 }' "$@"
}

# sysctls_in FILE...: prints their settings. A dash stays before one whose failure does not count.
sysctls_in() {
  # sysctl.d(5): dots and slashes swap places, unless a slash comes first.
  [ $# = 0 ] || awk '/^[ \t]*[^#; \t].*=/ {
    name = $0; sub(/[ \t]*=.*/, "", name); sub(/^[ \t]*/, "", name); sub(/^[^=]*=[ \t]*/, ""); sub(/[ \t\r]+$/, "")
    gsub(/[ \t]+/, " ")
    if (name !~ /^[^.]*\//) { gsub(/\//, " ", name); gsub(/\./, "/", name); gsub(/ /, ".", name) }
    if (name !~ /\.\./) print name "=" $0 }' "$@"
}

# packaged_sysctls [OWNER]
# shellcheck disable=SC2046
packaged_sysctls() { sysctls_in $(files_taking apply-sysctls "${1:-}"); }

# dotted PATH: the name that people know a sysctl by.
dotted() { printf '%s\n' "$1" | tr ./ /.; }

# has_setting PATH SETTINGS
has_setting() { case $nl$2 in *"$nl$1="*) ;; *) return 1 ;; esac; }

# Prints the packaged settings, each once for every path that its pattern matches.
# Patterns come first, so that a setting for one path wins over them, as it does at boot.
wanted_sysctls() (
  settings=$(packaged_sysctls) plain=''
  cd "$root/proc/sys" || return 0
  for setting in $settings; do
    setting=${setting#-}
    case ${setting%%=*} in *[*?[]*) ;; *) plain=$plain$setting$nl; continue ;; esac
    set +f
    for name in ${setting%%=*}; do printf '%s\n' "$name=${setting#*=}"; done
    set -f
  done
  printf '%s' "$plain"
)

# present_values SETTINGS: prints what the kernel has for their paths.
present_values() (
  for setting in $1; do
    ! value=$(cat "$root/proc/sys/${setting%%=*}" 2>/dev/null) || printf '%s=%s\n' "${setting%%=*}" "$value"
  done
)

# remember_sysctls SETTINGS: as the values from before any package set them. The first one stays.
remember_sysctls() {
  [ -n "$1" ] || return 0
  earlier=$(cat "$store/sysctls" 2>/dev/null)
  for setting in $1; do
    ! has_setting "${setting%%=*}" "$earlier" || continue
    printf '%s\n' "$setting" >>"$store/sysctls"
    earlier=$earlier$nl$setting
  done
  sync "$store/sysctls" 2>/dev/null
}

# A boot sets the values of a package that is only installed, before any of our units can look.
note_sysctls_for_boot() {
  case $FILE_TABLE in *apply-sysctls*) ;; *) return 0 ;; esac
  wanted=$(wanted_sysctls)
  for setting in $(cat "$store/sysctls" 2>/dev/null; present_values "$wanted"); do
    ! has_setting "${setting%%=*}" "$wanted" || printf '%s\n' "$setting"
  done >"$store/revisions/$id/sysctls"
}

recall_sysctls_after_boot() {
  for revision in $placed $leaving; do
    [ ! -f "$store/revisions/$revision/sysctls" ] || remember_sysctls "$(cat "$store/revisions/$revision/sysctls")"
  done
}

# Sets the packaged values, and gives back those that only an earlier revision set. Other files'
# values are left alone. Sets $refused to the settings that the kernel did not take.
apply_sysctls() {
  wanted=$(wanted_sysctls) refused='' still_held=''
  remember_sysctls "$(present_values "$wanted")"
  earlier=$(cat "$store/sysctls" 2>/dev/null)
  for setting in $earlier; do
    if has_setting "${setting%%=*}" "$wanted"; then still_held=$still_held$setting$nl; else set_sysctl "$setting"; fi
  done
  for setting in $wanted; do set_sysctl "$setting" || refused=$refused$setting$nl; done
  if [ "$earlier" != "${still_held%"$nl"}" ]; then
    printf '%s' "$still_held" >"$store/sysctls.new" && mv -f "$store/sysctls.new" "$store/sysctls"
  fi
}

# set_sysctl SETTING
set_sysctl() {
  { [ -f "$root/proc/sys/${1%%=*}" ] && printf '%s\n' "${1#*=}" >"$root/proc/sys/${1%%=*}"; } 2>/dev/null && return 0
  say "could not set $(dotted "${1%%=*}") to ${1#*=}"
  return 1
}

# is_for_absent_interface PATH: udev applies such a setting when the interface appears.
is_for_absent_interface() {
  case $1 in net/ipv[46]/conf/*/* | net/ipv[46]/neigh/*/*) ;; *) return 1 ;; esac
  [ -d "$root/proc/sys/${1%/*/*}" ] && [ ! -d "$root/proc/sys/${1%/*}" ]
}

# Takes the kernel's share of the owed actions. False, with $reason, if something of the profile's
# `kernel` fails. What `files` ships is only reported, as it is at boot.
prepare_kernel() {
  kernel_fault=''
  if is_owed load-modules && ! systemctl restart systemd-modules-load.service; then
    say 'not all kernel modules could be loaded'
    # The unit also fails for other files' modules.
    for module in $(packaged_modules kernel); do
      modprobe -q "$module" || kernel_fault="the kernel module $module does not load"
    done
  fi
  if is_owed apply-sysctls; then
    apply_sysctls
    for setting in $refused; do
      if listed "$setting" "$(packaged_sysctls kernel)" && ! is_for_absent_interface "${setting%%=*}"; then
        kernel_fault=${kernel_fault:-"the kernel does not take $(dotted "${setting%%=*}") = ${setting#*=}"}
      fi
    done
  fi
  [ -z "$kernel_fault" ] || { reason=$kernel_fault; return 1; }
}
