#!/bin/sh
# usage: tests/activation/run.sh [PATTERN]
# Tests kubelet-node and the DEB scripts on the simulated machine of machine.sh, with packages
# that $NODEPACK builds. Runs every test_* function in cases/, or those whose name matches.
set -u
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

mkdir "$work/bin" "$work/packages"
for tool in busctl crictl curl date docker ip journalctl modprobe sleep sync systemctl uname; do
  ln -s "$here/bin/stand-in" "$work/bin/$tool"
done
export PATH="$work/bin:$PATH" SIM_MACHINE="$here/machine.sh" PACKAGES="$work/packages" SUITE="$here"
export NODEPACK="${NODEPACK:-$here/../../target/debug/nodepack}"
unset KUBELET_NODE_IGNORE KUBELET_NODE_SETTLE KUBELET_NODE_TIMEOUT DPKG_ROOT

passed=0 failed=0
for file in "$here"/cases/*.sh; do
  names=$(sed -n 's/^\(test_[a-z0-9_]*\)().*/\1/p' "$file" | grep -E -e "${1:-.}")
  for name in $names; do
    KUBELET_NODE_ROOT="$work/$name root" \
      sh -euc '. "$SIM_MACHINE"; . "$1"; . "$2"; sim_create; "$3"' sh "$here/node.sh" "$file" "$name" >"$work/log" 2>&1
    status=$?
    if [ "$status" = 0 ]; then
      passed=$((passed + 1))
    else
      failed=$((failed + 1))
      echo "FAILED: $name"
      sed 's/^/    /' "$work/log"
    fi
  done
done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
