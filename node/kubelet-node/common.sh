#!/bin/sh
# Activates the installed kubelet-node package, and returns to the last known good
# revision if the node does not work on it. See kubelet-node(8).

# The names in capitals come from a revision's manifest: see read_manifest.
# Functions that only print run in subshells, so that their variables stay their own.
# shellcheck disable=SC2030,SC2031,SC2153,SC2154
set -uf
umask 022
export LC_ALL=C
# A package manager's PATH lacks the folders of programs that were installed by hand.
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin
nl='
'
# Lists are newline-separated throughout, since paths may hold spaces.
IFS=$nl
root=${KUBELET_NODE_ROOT:-}
share=$root/usr/share/kubelet-node
facts=$share/facts
store=$root/var/lib/kubelet-node

say() { printf 'kubelet-node: %s\n' "$*" >&2; }
die() { say "$*"; exit 2; }
have() { command -v "$1" >/dev/null 2>&1; }
exists() { [ -e "$1" ] || [ -L "$1" ]; }
is_number() { case $1 in '' | *[!0-9]* | 0?* | ??????????*) return 1 ;; esac; }

# listed ITEM LIST
listed() { case $nl$2$nl in *"$nl$1$nl"*) ;; *) return 1 ;; esac; }

# words TEXT: prints as a list what commas or spaces separate.
# shellcheck disable=SC2086
words() ( IFS=", $nl"; printf '%s\n' $1 )

lower() {
  case $1 in
    *[A-Z]*) printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' ;;
    *) printf '%s\n' "$1" ;;
  esac
}

# Sets $now to the seconds since boot, which no change of the clock can move.
read_clock() { IFS=. read -r now _ <"$root/proc/uptime"; }

# changed_since FILE SECONDS_SINCE_BOOT: true as well when the two are too close to tell.
changed_since() {
  read_clock
  [ $(($(stat -c %Z "$1") + 1)) -ge $(($(date +%s) - now + $2)) ]
}

# same FILE FILE
same() {
  [ -f "$1" ] && [ -f "$2" ] || return 1
  if have cmp; then cmp -s "$1" "$2"; else [ "$(sha256sum <"$1")" = "$(sha256sum <"$2")" ]; fi
}

# copy FROM TO: whole or not at all, since TO may be a running binary or a watched manifest.
# The kubelet passes over a name that starts with a dot.
copy() {
  { [ -d "${2%/*}" ] || mkdir -p "${2%/*}"; } && [ ! -d "$2" ] &&
    cp -fpP "$1" "${2%/*}/.kubelet-node.new" || return 1
  sync "${2%/*}/.kubelet-node.new" 2>/dev/null
  mv -f "${2%/*}/.kubelet-node.new" "$2"
}

# property UNIT NAME: sets $value.
property() {
  value=$(systemctl show -p "$2" "$1")
  value=${value#*=}
}

# option_of PID NAME...: prints the last value that the process was given for that option.
option_of() (
  arguments=$(tr '\0' '\n' 2>/dev/null <"$root/proc/$1/cmdline")
  shift
  found='' before=''
  for argument in $arguments; do
    for name; do
      case $argument in "$name"=*) found=${argument#*=} ;; esac
      [ "$before" != "$name" ] || found=$argument
    done
    before=$argument
  done
  printf '%s\n' "$found"
)
