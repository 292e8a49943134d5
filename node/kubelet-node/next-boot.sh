
# --- The checks of the kernel, as it is now and as the next boot will leave it

# objection OWNER TEXT: a fault in what `files` ships has never stopped an activation, and does not now.
objection() { if [ "$1" = kernel ]; then printf '%s\n' "$2"; else say "note [$check] $2"; fi; }

is_loaded() { [ -d "$root/sys/module/$1" ]; }

check_modules() {
  case $FILE_TABLE in *load-modules*) ;; *) return 0 ;; esac
  have modprobe || { cannot_tell 'whether the kernel modules exist: modprobe is not installed'; return 0; }
  release=$(uname -r)
  barred=$(modprobe --showconfig 2>/dev/null |
    awk '$1 == "blacklist" || ($1 == "install" && $3 ~ /(^|\/)(true|false)$/) { print $2 }')
  for source in kernel files; do
    for module in $(packaged_modules "$source"); do
      if listed "$module" "$barred"; then
        objection "$source" "a file of modprobe.d keeps the module $module from being loaded at boot. Remove that line, or take the module out of the profile."
      elif modprobe --dry-run -q "$module"; then
        :
      elif is_loaded "$module" && [ ! -d "$root/lib/modules/$release" ]; then
        cannot_tell "whether the next kernel has the module $module: the running one is no longer installed"
      else
        objection "$source" "the kernel $release has no module $module. Install it, or take it out of the profile."
      fi
    done
  done
}

# Prints the files that systemd-sysctl will read at the next boot, in its order. /run does not last.
sysctl_files_at_boot() {
  for folder in /etc/sysctl.d /usr/local/lib/sysctl.d /usr/lib/sysctl.d /lib/sysctl.d; do
    for path in $(incoming_files_in "$folder"); do
      find_incoming "$path"
      case ${path#"$folder"/} in
        */*) ;;
        *.conf) ! exists "$copy" || printf '%s\n' "${path##*/}$path" ;;
      esac
    done
  done | sort -s -u -t / -k1,1 | while IFS='' read -r line; do printf '/%s\n' "${line#*/}"; done
}

# Sets $boot_settings to the settings of those files, each file's after a line with its path.
read_boot_settings() {
  boot_settings=$(
    for path in $(sysctl_files_at_boot); do
      find_incoming "$path"
      printf '%s\n' "$path"
      [ ! -f "$copy" ] || sysctls_in "$copy"
    done
  )
}

# find_boot_value PATH: sets $boot_value and $boot_file to the last that sets it. Both may be empty.
find_boot_value() {
  boot_value='' boot_file='' file=''
  for line in $boot_settings; do
    case ${line#-} in
      "$1="*) boot_value=${line#*=} boot_file=$file ;;
      /*) file=$line ;;
    esac
  done
}

# may_come_with_module PATH
may_come_with_module() {
  case $1 in vm/* | kernel/*) return 1 ;; esac
  for module in $(packaged_modules); do is_loaded "$module" || return 0; done
  return 1
}

check_sysctls() {
  case $FILE_TABLE in *apply-sysctls*) ;; *) return 0 ;; esac
  read_boot_settings
  for source in kernel files; do
    for setting in $(packaged_sysctls "$source"); do
      name=${setting%%=*}
      case $name in -* | *[*?[]*) continue ;; esac
      find_boot_value "$name"
      if [ -n "$boot_file" ] && [ "$boot_value" != "${setting#*=}" ] && ! listed "$boot_file" "$FILES"; then
        objection "$source" "$boot_file will set $(dotted "$name") to $boot_value at the next boot, over our ${setting#*=}. Remove it there."
      elif [ -f "$root/proc/sys/$name" ] || is_for_absent_interface "$name"; then
        :
      elif listed load-modules "$planned" && may_come_with_module "$name"; then
        cannot_tell "whether the kernel has $(dotted "$name") before the modules are loaded"
      else
        objection "$source" "the kernel has no sysctl $(dotted "$name"). Correct its name, or add its module to kernel.modules."
      fi
    done
  done
}

# Prints the kernel's command line, a word a line.
kernel_arguments() { tr ' ' '\n' 2>/dev/null <"$root/proc/cmdline"; }

# unset_value PATH: prints what one of KERNEL_DEFAULTS is at a boot in which no file sets it.
unset_value() (
  case $1 in
    kernel/panic) value=$(sed -n 's/^CONFIG_PANIC_TIMEOUT=//p' "$root/boot/config-$(uname -r)" 2>/dev/null) ;;
    kernel/panic_on_oops) value=$(sed -n 's/^CONFIG_PANIC_ON_OOPS=y/1/p' "$root/boot/config-$(uname -r)" 2>/dev/null) ;;
    # security/keys/key.c, from Linux 3.17.
    kernel/keys/root_maxkeys) value=1000000 ;;
    kernel/keys/root_maxbytes) value=25000000 ;;
    *) value=0 ;;
  esac
  name=$(dotted "$1")
  for argument in $(kernel_arguments); do
    case $name:$argument in
      *:"sysctl.$name="* | *:"sysctl.$1="* | kernel.panic:panic=*) value=${argument#*=} ;;
      kernel.panic_on_oops:oops=panic) value=1 ;;
    esac
  done
  echo "${value:-0}"
)

# A kubelet without protectKernelDefaults sets these itself, so turning it on passes until the next boot.
check_kernel_defaults() {
  [ -n "$KERNEL_DEFAULTS" ] || return 0
  read_boot_settings
  packaged=$(packaged_sysctls)
  for setting in $KERNEL_DEFAULTS; do
    name=${setting%%=*} needed=${setting#*=}
    need="protectKernelDefaults needs $(dotted "$name") = $needed"
    find_boot_value "$name"
    if [ -n "$boot_file" ] && [ "$boot_value" != "$needed" ]; then
      echo "$need, and $boot_file will set it to $boot_value at the next boot. Remove it there."
    elif [ -z "$boot_file" ] && [ "$(unset_value "$name")" != "$needed" ]; then
      echo "$need, and nothing will set it at the next boot. Add it to kernel.sysctl in the profile."
    elif listed apply-sysctls "$planned" && listed "$setting" "$packaged"; then
      :
    elif value=$(cat "$root/proc/sys/$name" 2>/dev/null) && [ "$value" != "$needed" ]; then
      echo "$need, and it is $value now. Run 'sysctl --system'."
    fi
  done
}

# pages_at_boot KIB DEFAULT_KIB: prints how many huge pages of that size the command line asks for.
# A count belongs to the size before it: see Documentation/admin-guide/mm/hugetlbpage.rst in Linux.
pages_at_boot() {
  kernel_arguments | awk -F= -v wanted="$1" -v size="$2" '
    $1 == "hugepagesz" || $1 == "default_hugepagesz" {
      size = ($2 + 0) * ($2 ~ /[Gg]/ ? 1048576 : $2 ~ /[Mm]/ ? 1024 : $2 ~ /[Kk]/ ? 1 : 1 / 1024)
    }
    $1 == "hugepages" && size == wanted {
      for (i = split($2, counts, ","); i; i--) { sub(/.*:/, "", counts[i]); pages += counts[i] }
    }
    END { print pages + 0 }'
}

check_huge_pages() {
  [ -n "$HUGE_PAGES" ] || return 0
  read_boot_settings
  find_boot_value vm/nr_hugepages
  default_size=$(awk '$1 == "Hugepagesize:" { print $2 }' "$root/proc/meminfo" 2>/dev/null)
  for pool in $HUGE_PAGES; do
    size=${pool%=*} needed=${pool#*=}
    need="machine.hugepages has $needed pages of $size KiB"
    if ! present=$(cat "$root/sys/kernel/mm/hugepages/hugepages-${size}kB/nr_hugepages" 2>/dev/null); then
      echo "$need, a size that this machine lacks. Correct the profile."
      continue
    fi
    lasting=$(pages_at_boot "$size" "$default_size")
    if [ "$size" = "$default_size" ] && is_number "$boot_value"; then
      lasting=$boot_value
      if listed "$boot_file" "$FILES" && listed apply-sysctls "$planned"; then present=$lasting; fi
    fi
    if [ "$present" -lt "$needed" ]; then
      echo "$need, and the kernel has $present. Add hugepagesz=${size}K hugepages=$needed to its command line and reboot, or correct the profile."
    elif [ "$lasting" -lt "$needed" ]; then
      echo "$need, and the next boot will set aside $lasting. Add hugepagesz=${size}K hugepages=$needed to the kernel's command line."
    fi
  done
}
