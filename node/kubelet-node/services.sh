
# --- The commands of our two units, which act when no operator is there

# kubelet-node-boot.service, before the runtime and the kubelet: settles which files they start on.
boot() {
  open_lock
  # `status` tests the lock for a moment. Whoever holds it longer may be waiting for us to start the kubelet.
  flock -n 9 || { sleep 2 && flock -n 9; } || return 0
  identify_package
  load_state
  find_process
  [ -z "$process" ] || return 0
  # A first tarball that nobody has activated must not put its staged files in place.
  [ -n "$assigned" ] || systemctl is-enabled --quiet kubelet.service || return 0
  at_boot=$placed:$laid:$leaving$lifting
  # systemd has read the unpacked units, which `register` may be about to take back.
  ! is_newly_unpacked || at_boot=''
  recall_sysctls_after_boot
  register
  end_unfinished_phase
  case $phase in
    returning) target=$good ;;
    trial) target=$subject ;;
    *) target=$placed ;;
  esac
  if [ "$phase" = steady ] && has_failed "$target" && [ "$target" != "$good" ]; then
    # There is nothing better to start, and nothing more of it should be put in place.
    enter steady
    return 0
  fi

  is_edited=''
  replace_strays
  [ -z "$had_strays" ] || at_boot=''
  if [ "$phase" = returning ] || [ "$target" != "$placed" ] || [ -n "$leaving$lifting" ]; then
    restore_files "$target"
    at_boot=''
  else
    plan "$target"
    applied=$target
    [ "$laid" = "$target" ] || lay "$target"
    [ "$phase" = trial ] || note_edits "$target"
  fi
  read_manifest "$target"
  delete_checkpoints
  if [ "$at_boot" != "$placed:$laid:" ]; then catch_up; fi
  owed='' enforced=$RUNTIME_SLICE
  if [ "$phase" = steady ] && ! awaits_kubeadm && { [ "$target:$target" != "$good:$proven" ] || [ -n "$is_edited" ] || has_edits "$target"; }; then
    phase=booted subject=$target
  fi
  save_state
}

# What the last boot left unfinished has failed, if there is something to return to.
end_unfinished_phase() {
  case $phase in
    trial)
      count_down
      [ "$seconds_left" = 0 ] || return 0
      blame "it was not confirmed within $granted s"
      ;;
    switching) [ -z "$good" ] || blame_interruption ;;
    booted) if [ -n "$good" ] && [ "$subject" != "$good" ]; then blame_interruption; else phase=steady; fi ;;
    waiting) phase=steady ;;
  esac
  if [ "$phase" != steady ] && [ -n "$good" ]; then enter returning; else enter steady; fi
}

# Some of the system has started on the files that were there before.
catch_up() {
  systemctl daemon-reload
  # Whatever was applied before the boot, the kernel now has only what those files gave it.
  case $FILE_TABLE in *load-modules*) owe load-modules ;; esac
  owe apply-sysctls
  prepare_kernel
  for action in $owed; do
    case $action in restart:*) systemctl try-restart --no-block "${action#restart:}" ;; esac
  done
}

# kubelet-node-watch.service: takes the next step of every phase, until the node is steady.
watch() {
  while [ -r "$facts" ]; do
    lock_state
    pause=30 restarts_kubelet='' restarted_units='' has_returned=''
    if [ "$phase" = steady ]; then observe; else register; fi
    case $phase in
      switching | returning) recover ;;
      booted) judge_boot ;;
      trial) watch_trial ;;
      waiting) watch_api_server ;;
    esac
    save_state
    unlock_state
    [ "$phase" != steady ] || break
    sleep "$pause"
  done
}

# passes_preflight CHECKS: for the subject. Sets $reason if not.
passes_preflight() {
  ! is_checked "$subject" || return 0
  problems=$(preflight "$subject" "$1")
  reason=preflight$nl$problems
  [ -z "$problems" ]
}

judge_boot() {
  read_manifest "$subject"
  read_clock
  restarted=$(($(date +%s) - now))
  if [ -z "$process" ] && ! systemctl is-enabled --quiet kubelet.service; then
    enter steady
    return 0
  fi
  # The other checks wait for the kubelet, by which time the network and the runtime are there.
  if passes_preflight 'package node-name' && stays_up && passes_preflight "$preflight_checks" && reaches_api_server; then
    observe
    if [ "$active" = "$subject" ]; then : >"$store/revisions/$subject/checked" && conclude; else enter steady; fi
    return 0
  fi
  property kubelet.service ActiveState
  if [ "$value" = inactive ] && [ "$started" != 0 ]; then
    say "someone has stopped the kubelet, so $(label "$subject") is not judged"
    enter steady
  else
    blame "$reason"
    go_back
  fi
}

watch_trial() {
  count_down
  if [ "$seconds_left" = 0 ]; then
    blame "it was not confirmed within $granted s"
    go_back
  elif [ "$seconds_left" -lt "$pause" ]; then
    pause=$seconds_left
  fi
}

watch_api_server() {
  read_manifest "$subject"
  ask_journal
  if [ "$applied" != "$subject" ] || { [ -n "$process" ] && [ "$active" != "$subject" ]; }; then
    enter steady
  elif [ "$api_server" = reached ] && is_healthy; then
    promote "$subject"
    say "$(label "$good") has reached the API server, and is last known good"
  elif ! server_answers; then
    server_was_down=yes
  elif [ -n "$server_was_down" ]; then
    # The pause gives the kubelet, which retries every seven seconds, its chance.
    server_was_down=''
    enter booted "$subject"
  fi
}
