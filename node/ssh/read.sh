# shellcheck shell=sh
# usage: read.sh LARGEST_BYTES QUESTION...
# Answers nodepack's questions about this node, and changes nothing. No private key leaves it.
# src/remote/files.rs lists the questions, and src/remote/answers.rs reads the output.
#
# Each tool runs once for all the files. Lists are newline-separated, and are split on purpose.
# shellcheck disable=SC2086
set -uf
export LC_ALL=C
nl='
'
IFS=$nl
root=${KUBELET_NODE_ROOT:-}
cd "$root/" || exit 1

listed() { case $nl$2 in *"$nl$1$nl"*) ;; *) return 1 ;; esac; }

# report QUESTION COMMAND...: a failure shows in what the command prints.
report() {
  printf 'report\0%s\0' "$1"
  shift
  "$@" 2>&1
  printf '\0'
}

# kubelet-node's warnings count only if it gives no status.
node_status() { ./usr/sbin/kubelet-node status --json 2>/dev/null || [ $? != 2 ] || ./usr/sbin/kubelet-node status; }

describe_machine() {
  printf 'name %s\nhardware %s\n' "$(uname -n)" "$(uname -m)"
  if read -r boot <./proc/sys/kernel/random/boot_id; then printf 'boot %s\n' "$boot"; fi
  own=$(sed -n "s/^PACKAGE='\(.*\)'$/\1/p" ./usr/share/kubelet-node/facts)
  if command -v dpkg >/dev/null && [ -s ./var/lib/dpkg/status ]; then
    echo 'format deb'
    # shellcheck disable=SC2016
    dpkg-query --admindir=./var/lib/dpkg -W -f 'package deb ${Package} ${Version} ${db:Status-Status}\n' 'kube*' cri-tools $own
  fi
  if command -v rpm >/dev/null && [ -d ".$(rpm --eval '%{_dbpath}')" ]; then
    echo 'format rpm'
    rpm --root "$root/" -qa --qf 'package rpm %{NAME} %{VERSION} installed\n' 'kube*' cri-tools $own
  fi
  if command -v tar >/dev/null; then echo 'format tar'; fi
  for kubeadm in ./usr/local/bin/kubeadm ./usr/bin/kubeadm ./opt/bin/kubeadm; do
    if [ -x "$kubeadm" ]; then printf 'kubeadm %s\n' "$("$kubeadm" version -o short)" && break; fi
  done
  # What change.sh has recorded.
  cat ./var/lib/kubelet-node-rollout/last ./var/lib/kubelet-node-rollout/brought
} 2>/dev/null

# Copies its input line for line, with a word in the place of each key. The word is valid base64, so
# the file still reads as one that has a key.
blank_keys() {
  awk '
    BEGIN {
      # The three ways in which base64 spells "PRIVATE KEY", and a line break with a blanked key.
      encoded = "UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW"
      blank = "Ci0tLS0tQkVHSU4gUFJJVkFURSBLRVktLS0tLQp3aXRoaGVsZAotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg=="
    }
    in_block && !/-----END/ { if (!/Proc-Type:/) sub(/[^ \t].*/, "withheld"); print; next }
    in_block { in_block = 0; sub(/[^ \t-][^-]*-----END/, "-----END") }
    in_data && /^[ \t]*["\047]?[A-Za-z0-9+\/=]*\\?["\047]?,?[ \t\r]*$/ {
      if (sub(/[A-Za-z0-9+\/=]+/, owed)) owed = ""
      print; next
    }
    { in_data = 0 }
    /-----BEGIN[A-Z0-9 ]* PRIVATE KEY/ {
      sub(/PRIVATE KEY[A-Z ]*-----.*-----END/, "PRIVATE KEY-----\\nwithheld\\n-----END")
      if (match($0, /-----BEGIN[A-Z0-9 ]* PRIVATE KEY[A-Z ]*-----[^-]*$/)) {
        in_block = 1
        sub(/-----[^-]*$/, "-----")
      }
    }
    {
      done = ""; rest = $0
      while (match(rest, /key-data["\047]?[ \t]*:[ \t]*(!!binary +)?["\047]?/)) {
        done = done substr(rest, 1, RSTART + RLENGTH - 1); rest = substr(rest, RSTART + RLENGTH)
        in_data = 1; owed = blank
        if (match(rest, /^[A-Za-z0-9+\/=]+/)) { done = done "\001"; rest = substr(rest, RLENGTH + 1); owed = "" }
      }
      rest = done rest; done = ""
      # A key under any other name. A certificate before it stays.
      while (match(rest, "[A-Za-z0-9+/]*(" encoded ")[A-Za-z0-9+/=]*")) {
        done = done substr(rest, 1, RSTART - 1); data = substr(rest, RSTART, RLENGTH); rest = substr(rest, RSTART + RLENGTH)
        match(data, encoded)
        done = done substr(data, 1, int((RSTART - 1) / 4) * 4) "\001"
        in_data = 1; owed = ""
      }
      rest = done rest
      gsub(/\001/, blank, rest)
      print rest
    }'
}

largest=$1 wanted='' withheld='' folders=''
shift
for question; do
  path=.${question#*:}
  case $question in
    file:*) [ ! -f "$path" ] || wanted=$wanted$path$nl ;;
    digest:*) [ ! -f "$path" ] || withheld=$withheld$path$nl ;;
    folder:*) [ ! -d "$path" ] || folders=$folders$path/$nl ;;
    version:*) [ ! -x "$path" ] || report "$question" "$path" --version ;;
    status) [ ! -x ./usr/sbin/kubelet-node ] || report status node_status ;;
    machine) report machine describe_machine ;;
  esac
done

[ -z "$folders" ] || find $folders ! -type d -print0
# Whoever lists a folder asks for its drop-ins next, so sending them now saves a round trip.
for folder in $folders; do
  set +f
  case $folder in
    *.d/) set -- "$folder"*.conf "$folder"*.toml "$folder"*/hosts.toml ;;
    *) set -- "$folder"*.d/*.conf ;;
  esac
  set -f
  for path; do
    case $path in *"$nl"*) continue ;; esac
    if [ -f "$path" ] && ! listed "$path" "$wanted$withheld"; then wanted=$wanted$path$nl; fi
  done
done

stats=''
[ -z "$wanted$withheld" ] || stats=$(stat -L -c '%a %s %n' $wanted $withheld) || exit 1
printf 'stats\0%s\0' "$stats"
small=''
for line in $stats; do
  line=${line#* }
  path=${line#* }
  if listed "$path" "$withheld"; then continue; fi
  if [ "${line%% *}" -gt "$largest" ]; then withheld=$withheld$path$nl; else small=$small$path$nl; fi
done

# A binary file may be a key. In UTF-16, which starts with a mark, grep would not see one.
pattern=$(printf '[\001-\010]|^\377\376|^\376\377|PRIVATE KEY|key-data|UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW')
suspects='' binary=''
# grep exits 1 if nothing matches, and 2 if a file could not be searched.
[ -z "$small" ] || suspects=$(grep -l -a -E -e "$pattern" $small) || [ $? = 1 ] || exit 1
[ -z "$suspects" ] || binary=$(grep -l -a -E -e "${pattern%%|*}" $suspects) || [ $? = 1 ] || exit 1
plain='' with_keys=''
for path in $small; do
  if ! listed "$path" "$suspects$nl"; then
    plain=$plain$path$nl
    continue
  fi
  withheld=$withheld$path$nl
  listed "$path" "$binary$nl" || with_keys=$with_keys$path$nl
done

if [ -n "$withheld" ]; then
  printf 'digests\0%s\0' "$withheld"
  sha256sum $withheld || exit 1
  printf '\0'
fi
for path in $with_keys; do
  printf 'without-keys\0%s\0' "$path"
  tr -d '\000\376\377' <"$path" | blank_keys || exit 1
  printf '\0'
done
printf 'plain\0%s\0' "$plain"
[ -z "$plain" ] || cat $plain || exit 1
printf '\0end\0'
