
# --- The commands of an operator, and of the package's scripts

give_up() {
  trap '' INT TERM
  blame "$1"
  go_back
  [ "$command" = rollback ] || say "install a corrected package, or mend the node and run 'kubelet-node activate'"
  exit 1
}

# begin_switch REVISION
begin_switch() {
  if ! start_watcher; then
    [ -z "$try_for" ] || die 'kubelet-node-watch.service does not start, so nothing would end the trial'
    say 'kubelet-node-watch.service does not start: if this command is killed, run it again'
  fi
  has_returned=''
  enter switching "$1"
  trap 'give_up "the activation was interrupted"' INT TERM
}

# Owes all that activating the installed package takes.
plan_activation() {
  plan "$id"
  # The operator may have mended the node since this revision failed.
  if [ "$active" = "$id" ] && has_failed "$id"; then owe kubelet-restart; fi
  if ! is_owed kubelet-restart && { ! is_healthy || is_cut_off || runs_replaced_program; }; then owe kubelet-restart; fi
  if is_owed kubelet-restart && is_runtime_misplaced; then owe runtime-restart; fi
}

# The first step of an activation. If it fails, no program has left the revision $applied_before.
start_with_kernel() {
  if ! prepare_kernel; then
    applied=$applied_before owed=$owed_before
    owe apply-sysctls
    give_up "$reason"
  fi
  mark_done load-modules
  mark_done apply-sysctls
}

activate() {
  # Whoever installs the package means to activate it on trial, which its own script would forestall.
  if [ -n "$unattended" ] && [ -n "${KUBELET_NODE_DEFER:-}" ]; then return 0; fi
  register
  recover
  replace_strays
  read_manifest "$id"
  if [ "$phase:$subject:$placed" = "trial:$id:$id" ]; then
    if continue_trial; then return 0; fi
  elif [ -n "$unattended" ] && has_failed "$id"; then
    say "$(label "$id") has failed here before and is not tried again; see 'kubelet-node status'"
    if [ "$phase" = steady ] && [ -n "$good" ] && [ "$active:$placed" != "$good:$good" ]; then go_back; fi
    return 0
  elif [ -n "$unattended" ] && [ "$phase:$active:$applied:$placed:$good" = "steady:$id:$id:$id:$id" ] && is_healthy; then
    return 0
  fi

  begin_switch "$id"
  # Edits that were rolled back with it stay in kept/.
  [ "$placed" = "$id" ] || rm -rf "$store/revisions/$id/edits"
  if [ "$placed" != "$id" ] || [ -n "$leaving" ]; then place "$id"; fi
  reload
  owed_before=$owed
  plan_activation
  problems=$(preflight "$id" "$preflight_checks")
  if [ -n "$problems" ]; then
    owed=$owed_before
    give_up "preflight (to pass over a check: --ignore NAME)$nl$problems"
  fi
  : >"$store/revisions/$id/checked"
  if is_owed drain && [ -z "$drained" ]; then say 'this change is meant for a drained node'; fi

  applied_before=$applied applied=$id
  if [ "$laid" != "$id" ] || [ -n "$lifting" ]; then
    lay "$id"
    # One of them may be a unit.
    [ -z "$staged_files" ] || systemctl daemon-reload
  fi
  note_edits "$id"
  # Only the official package brings this folder, and without it the kubelet logs an error every second.
  [ "$STATIC_PODS" != /etc/kubernetes/manifests ] || [ -d "$root$STATIC_PODS" ] || mkdir -p "$root$STATIC_PODS"
  save_state
  start_with_kernel
  { carry_out && stays_up; } || give_up "$reason"
  if awaits_kubeadm; then
    trap '' INT TERM
    forget_failure "$id"
    enter steady
    say "$(label "$id") is in place; kubeadm starts the kubelet when this node joins"
    return 0
  fi
  reaches_api_server || give_up "$reason"
  trap '' INT TERM
  conclude
}

# Only `confirm` confirms, so that running an install again cannot do it by accident.
# False if the node no longer works: the revision is then judged anew, for the time that it has left.
continue_trial() {
  count_down
  if [ "$seconds_left" = 0 ]; then
    give_up "it was not confirmed within $granted s"
  elif [ -n "$owed" ] || ! is_settled || ! is_healthy || is_cut_off; then
    try_for=${try_for:-$seconds_left}
    return 1
  elif [ -n "$try_for" ]; then
    start_watcher || die 'kubelet-node-watch.service does not start, so nothing would end the trial'
    begin_trial
  else
    say "$(label "$id") is on trial for $seconds_left s more: run 'kubelet-node confirm ${id%_*}' or 'kubelet-node rollback'"
  fi
}

# is_named REVISION: whether $revision_name is its version and revision, its number alone or its digest.
is_named() {
  release=${1%_*}
  case $revision_name in "$1" | "$release" | "${release##*-}") [ -n "$1" ]; return ;; esac
  case ${1##*_} in "$revision_name"*) [ "${#revision_name}" -ge 12 ] ;; *) return 1 ;; esac
}

confirm() {
  register
  recover
  if { [ "$phase" = trial ] || [ "$phase" = waiting ]; } && is_named "$subject"; then
    if [ "$phase" = trial ]; then
      count_down
      [ "$seconds_left" != 0 ] || give_up "it was not confirmed within $granted s"
    fi
    read_manifest "$subject"
    if [ "$active" != "$subject" ] || ! is_healthy; then
      say "the kubelet is not healthy on $(label "$subject"), so it is not confirmed"
      return 1
    fi
    promote "$subject"
    say "$(label "$good") is confirmed"
  elif [ "$phase" != trial ] && is_named "$good" && [ "$active" = "$good" ] && ! has_failed "$good"; then
    say "$(label "$good") is last known good already"
  elif read_manifest "$id" && is_named "$id" && awaits_kubeadm && is_checked "$id" && ! has_failed "$id"; then
    say "$(label "$id") waits for kubeadm, and needs no confirmation"
  else
    say "$revision_name is not on trial; see 'kubelet-node status'"
    return 1
  fi
}

rollback() {
  register
  if [ "$phase" = switching ] || [ "$phase" = returning ]; then
    recover
  elif [ "$good" != "$id" ] || [ "$phase" = trial ] || [ "$phase" = waiting ]; then
    [ -n "$good" ] || die 'there is no earlier good revision to return to'
    start_watcher
    for revision in "$id" ${subject:+"$subject"}; do
      [ "$revision" = "$good" ] || has_failed "$revision" ||
        remember_failure "$revision" "rolled back with 'kubelet-node rollback'"
    done
    go_back
  else
    [ -n "$previous" ] || die 'there is no earlier good revision to return to'
    # It can have gone bad since, and the node must not stay down for that.
    begin_switch "$previous"
    run "$previous" || give_up "$reason"
    awaits_kubeadm || reaches_api_server || give_up "$reason"
    trap '' INT TERM
    remember_failure "$id" "rolled back with 'kubelet-node rollback'"
    [ "$proven" != "$good" ] || proven=$previous
    good=$previous previous=''
    promote "$good"
    say "rolled back to $(label "$good")"
  fi
}

# For the commands that change nothing: takes a newly unpacked package as they would find it.
survey() {
  identify_package
  load_state
  observe
  if is_newly_unpacked; then superseded=$placed placed=$id; fi
}

# Prints the owed actions in the order in which they are taken.
list_actions() {
  for kind in drain delete-cpu-manager-state delete-memory-manager-state load-modules apply-sysctls \
    restart runtime-restart kubelet-restart new-nodes-only; do
    for action in $owed; do [ "${action%%:*}" != "$kind" ] || printf '%s\n' "$action"; done
  done
}

check() {
  systemctl daemon-reload || die 'systemd did not reload'
  survey
  plan_activation
  problems=$(preflight "$id" "$preflight_checks")
  if [ -n "$problems" ]; then
    say "$(label "$id") would be refused (to pass over a check: --ignore NAME)$nl$problems"
    return 1
  fi
  takes=''
  for action in $(list_actions); do takes=${takes:+$takes, }$action; done
  printf '%s\n' "$(label "$id") passes the checks; activating it takes: ${takes:-nothing}"
}

installed() {
  register
  if has_failed "$id" && [ "$placed" != "$id" ]; then
    say "$(label "$id") has failed here before, so the files of $(label "$placed") stay in place"
  fi
}

removing() {
  observe
  # rpm unpacks another host's package before it removes this one.
  if is_saved "$assigned" && [ "$(read_manifest "$assigned"; echo "$PACKAGE")" != "$PACKAGE" ]; then replaced=yes; fi
  if [ -z "$replaced" ]; then
    # Until the files are gone for good, a boot puts them back.
    leaving=${leaving:-$placed} lifting=${lifting:-$laid}
    # The runtime and other units go on with the files that are about to go.
    if is_saved "$applied"; then
      read_manifest "$applied"
      for row in $FILE_TABLE; do
        read_row "$row"
        owe_for_file
      done
    fi
    enter steady
    withdraw_all
    if [ -n "$enforced" ] && [ -z "$offline" ]; then lift_limits; fi
    assigned='' unpacked='' enforced=''
    save_state
    rm -f "$seen"
  fi
  save_state
}
