#!/bin/sh
if [ "$1" = 0 ]; then
  offline=--offline
  [ ! -d /run/systemd/system ] || offline=
  /usr/sbin/kubelet-node removing ${offline:+"$offline"} || true
fi
