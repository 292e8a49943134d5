#!/bin/bash
# usage: try.sh CONTAINERD
# Starts that daemon with each config here, on a root and a socket of its own, and compares what becomes of it with
# verdicts.tsv, which has a column for each major version. `cargo test` holds `lint` to the same table.
set -uo pipefail
[[ -d /payload ]] || { echo 'This starts containerd as root, so it runs only in the guest.' >&2 && exit 2; }
containerd=$1
cd "$(dirname "$0")" || exit 2
version=$("$containerd" --version | cut -d' ' -f3)
version=${version#v}

# outcome CONFIG FOLDER: prints exits, no-cri or serves.
outcome() {
  local daemon tries=0
  "$containerd" --config "$1" --root "$2/root" --state "$2/state" --address "$2/socket" >"$2/log" 2>&1 </dev/null &
  daemon=$!
  until grep -q 'successfully booted' "$2/log"; do
    [[ -e /proc/$daemon ]] || { echo exits && return; }
    ((tries++ < 240)) || { kill "$daemon" && echo hangs && return; }
    sleep 0.5
  done
  if ! ctr --address "$2/socket" plugins ls >"$2/plugins" 2>>"$2/log"; then
    echo unreachable
  elif grep -qE '^io.containerd.grpc.v1 +cri +.* ok' "$2/plugins"; then
    echo serves
  else
    echo no-cri
  fi
  kill "$daemon"
  wait "$daemon"
}

status=0
while read -r name of_first of_second; do
  expected=$of_second
  [[ $version != 1.* ]] || expected=$of_first
  folder=$(mktemp -d)
  actual=$(outcome "$PWD/$name.toml" "$folder")
  if [[ $actual == "$expected" ]]; then
    echo "ok: containerd $version with $name: $actual"
  else
    echo "FAILED: containerd $version with $name: $actual, not $expected"
    tail -n 5 "$folder/log"
    status=1
  fi
  rm -rf "$folder"
done < <(tail -n +2 verdicts.tsv)
exit $status
