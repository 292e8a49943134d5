
# --- The steps between the phases of the state machine

wants=$root/etc/systemd/system/multi-user.target.wants

# Always: file times are fixed, so systemd cannot tell that a unit has changed.
reload() {
  systemctl daemon-reload || die 'systemd did not reload'
  # systemctl would keep a link to a unit that a rollback has taken away.
  if [ -L "$wants/kubelet.service" ] && [ ! -e "$wants/kubelet.service" ]; then rm -f "$wants/kubelet.service"; fi
  systemctl enable --quiet --no-reload kubelet.service || say 'could not enable kubelet.service'
}

# The watcher waits for our lock, and so takes over the moment that we are killed.
start_watcher() {
  systemctl restart kubelet-node-watch.service 2>/dev/null ||
    { systemctl daemon-reload && systemctl restart kubelet-node-watch.service; }
}

# Takes note of a newly unpacked package, and of a revision that has proven itself without us.
register() {
  observe
  if is_newly_unpacked; then
    ! needs_snapshot || snapshot
    in_force=$good
    case $phase in trial | waiting) in_force=$subject ;; esac
    if has_failed "$id" && [ -n "$in_force" ] && [ "$in_force" != "$id" ]; then
      # Unpacking a revision that has failed must not undo its rollback.
      listed "$id" "$leaving" || leaving=${leaving:+$leaving$nl}$id
      place "$in_force"
    else
      place "$id" unpacked
      [ -n "$offline" ] || [ "$command" = boot ] || note_sysctls_for_boot
    fi
    replace_strays
    assigned=$id
  fi
  last_stamp=$unpacked unpacked=$stamp
  [ "$phase" != steady ] || adopt
  save_state
  [ "$last_stamp" = "$stamp" ] || mark_seen
  prune
}

# A revision that kubeadm or an operator has started is good if it passes what can still be checked.
adopt() {
  [ -n "$process" ] || return 0
  read_manifest "${active:-$id}"
  [ -n "$joined" ] || ask_journal
  is_settled || return 0
  if [ -z "$active$good" ]; then
    save_original || return 0
    read_manifest original
    if is_healthy; then active=original started_on=original applied=original && promote original; fi
  elif is_adoptable && is_healthy && ! is_cut_off &&
    { is_checked "$active" || [ -z "$(preflight "$active" "$machine_checks" 2>/dev/null)" ]; }; then
    [ "$good" = "$active" ] || previous=$good good=$active
    proven=${proven:-$active}
  fi
}

is_adoptable() {
  [ -n "$active" ] && [ "$active" != "$good" ] || return 1
  if [ "$active" = "$id" ]; then
    # `activate` is about to judge it, unless it is all there is to return to.
    [ -z "$good$try_for" ] && is_checked "$id"
  elif [ -n "$good" ]; then
    ! has_failed "$active" && is_pristine "$active" && ! lags_behind "$active"
  fi
}

# lags_behind REVISION: whether more than the kubelet has yet to follow it.
lags_behind() {
  [ "$laid" = "$1" ] || [ -z "$(staged_files_of "$1" ${laid:+"$laid"})" ] || return 0
  for action in $(changes "$applied" "$1"); do is_for_kubelet "$action" || return 0; done
  return 1
}

# promote REVISION: it has passed the checks.
promote() {
  accept_edits "$1"
  [ "$good" = "$1" ] || previous=$good good=$1
  if [ "$started_on" = "$1" ] || [ -z "$proven" ]; then proven=$1; fi
  forget_failure "$1"
  enter steady
  prune
}

# restore_files REVISION: puts all its saved files on disk, and owes what that takes. Its own edits
# are undone, unless it is the subject of the activation under way.
restore_files() {
  observe
  replace_strays
  if [ -z "$leaving$lifting" ] && is_saved "$placed"; then note_edits "$placed"; fi
  if [ "$1" != "$subject" ] || [ "$1" = "$good" ] || [ "$1" = "$previous" ]; then drop_edits "$1"; fi
  plan "$1"
  applied=$1
  place "$1"
  lay "$1"
}

# Whether the kubelet and the restarted units stay up. Sets $reason if not.
stays_up() {
  if awaits_kubeadm; then units_stayed_up; return; fi
  if [ -z "$restarts_kubelet$restarted_units" ] && is_settled && is_healthy; then return 0; fi
  if [ "$command" = watch ] && [ -z "$restarts_kubelet" ]; then wait=settle_after_boot; else wait=settle; fi
  "$wait" || { reason=$reason$nl$(kubelet_error); return 1; }
  units_stayed_up
}

# run REVISION: brings the node to a revision that has run here. Sets $reason on failure.
run() {
  restore_files "$1"
  reload
  if is_settled && ! is_healthy; then owe kubelet-restart; fi
  carry_out && stays_up && return 0
  ! awaits_kubeadm || return 1
  # Any revision that has started since may have left a checkpoint that this one refuses.
  if [ -f "$root$ROOT_DIR/cpu_manager_state" ] || [ -f "$root$ROOT_DIR/memory_manager_state" ]; then
    say "$(label "$1") did not start; trying once more without the managers' checkpoints"
  elif [ -n "$restarts_kubelet" ]; then
    return 1
  fi
  owe delete-cpu-manager-state
  owe delete-memory-manager-state
  owe kubelet-restart
  carry_out && stays_up
}

# Sets $way_back to the revision that stands in if the subject fails. It may be empty.
find_way_back() {
  way_back=$good
  if [ "$subject" = "$good" ] && ! has_edits "$good"; then
    if [ "$proven" = "$good" ]; then way_back=''; else way_back=$proven; fi
  fi
}

# Whether the subject reaches the API server, as far as it has to. Only the good revision can show
# that the API server is there to be reached. If it does not either, $no_verdict is set.
reaches_api_server() {
  no_verdict=''
  read_manifest "$subject"
  ask_journal
  expects_api_server || return 0
  if await_api_server; then
    [ "$api_server" != unknown ] || say "cannot tell [api-server] whether the kubelet has reached it: it registers no Node, or its log is not in the journal"
    return 0
  fi
  find_way_back
  if [ -z "$way_back" ] || [ "$(read_manifest "$way_back"; echo "$JOIN")" = none ]; then return 0; fi
  say "the kubelet has not reached the API server within $timeout s; seeing whether $(label "$way_back") does"
  owe kubelet-restart
  if run "$way_back" && await_api_server && [ "$api_server" = reached ]; then
    reason="the kubelet did not reach the API server within $timeout s, and does on $(label "$way_back")"
    has_returned=yes
    return 1
  fi
  if [ "$way_back" = "$subject" ]; then
    reason='the kubelet did not reach the API server on the edited files, nor without them'
    return 1
  fi
  owe kubelet-restart
  run "$subject" || return 1
  ask_journal
  [ "$api_server" = reached ] || no_verdict=yes
}

# The subject has passed all that could be checked.
conclude() {
  passed=$subject
  forget_failure "$passed"
  [ -z "$no_verdict" ] ||
    say "no verdict: neither $(label "$passed") nor $(label "$way_back") reaches the API server"
  if [ -n "$try_for" ] && { [ "$passed" != "$good" ] || has_edits "$good"; }; then
    begin_trial
  elif [ -n "$no_verdict" ] && [ "$passed" != "$good" ]; then
    if server_answers; then server_was_down=''; else server_was_down=yes; fi
    enter waiting "$passed"
    say "$(label "$passed") is active, and becomes last known good once it does"
  else
    promote "$passed"
    say "$(label "$passed") is active"
    # No failure: a new node's certificate request may await approval.
    [ "$api_server" != not-reached ] ||
      say "the kubelet has not reached the API server yet; if the node does not become Ready, run 'kubelet-node rollback'"
  fi
}

begin_trial() {
  read_clock
  granted=$try_for expires=$((now + try_for)) expires_boot=$boot_id expires_at=$(($(date +%s) + try_for))
  enter trial "$subject"
  say "$(label "$subject") is on trial: run 'kubelet-node confirm ${subject%_*}' within $try_for s, or it is undone"
  [ -n "$good" ] || say 'there is no last known good revision to return to, so it would only count as failed'
}

# Sets $seconds_left. A clock that has gone back since the last boot grants no more than at first.
count_down() {
  read_clock
  if [ "$expires_boot" != "$boot_id" ]; then
    seconds_left=$((expires_at - $(date +%s)))
    [ "$seconds_left" -le "$granted" ] || seconds_left=$granted
    expires=$((now + seconds_left)) expires_boot=$boot_id
  fi
  seconds_left=$((expires > now ? expires - now : 0))
}

# blame REASON: the subject has failed. One that `rollback` went back to is not held against it.
blame() {
  if [ "$subject" = "$assigned" ] || [ "$subject" != "$previous" ]; then remember_failure "$subject" "$1"; fi
  say "$(label "$subject") failed: $1"
  find_way_back
  # It became good through a change that needed no restart, and has not stood the first one.
  if [ -n "$way_back" ] && [ "$way_back" != "$good" ] && [ "$phase" = booted ]; then demote; fi
}

demote() {
  good=$proven
  [ "$previous" != "$proven" ] || previous=''
}

# An activation that was cut short says nothing against a revision that is good already.
blame_interruption() {
  if [ "$subject" != "$good" ] || has_edits "$good"; then blame 'the activation did not finish'; fi
}

# Ends on the last known good revision. False if there is none, or if that fails too.
go_back() {
  [ "$command" = watch ] || trap '' INT TERM
  if [ -z "$good" ]; then
    say 'there is no last known good revision to return to'
    enter steady
    return 1
  fi
  enter returning
  if ! run "$good"; then
    say "$(label "$good") fails too: $reason"
    fall_back_further || { enter steady; return 1; }
  fi
  if [ -n "$restarts_kubelet$has_returned" ] || awaits_kubeadm; then
    say "rolled back to $(label "$good")"
  else
    say "the kubelet keeps running on $(label "$good"), whose files are back in place"
  fi
  enter steady
  prune
}

# We may never have seen a kubelet start on the good revision.
fall_back_further() {
  if [ -z "$proven" ] || [ "$proven" = "$good" ]; then return 1; fi
  failure=$reason
  owe kubelet-restart
  if run "$proven"; then
    remember_failure "$good" "$failure"
    demote
  else
    restore_files "$good"
    reload
    carry_out
    return 1
  fi
}

# Finishes what a killed command has left.
recover() {
  case $phase in
    switching) blame_interruption; go_back ;;
    returning) go_back ;;
  esac
}
