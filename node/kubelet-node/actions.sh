
# --- The actions that a change takes, under the names that `nodepack diff` gives them

is_owed() { listed "$1" "$owed"; }
owe() { is_owed "$1" || owed=${owed:+$owed$nl}$1; }
# mark_done ACTION
mark_done() {
  ! is_owed "$1" || owed=$(for action in $owed; do [ "$action" = "$1" ] || printf '%s\n' "$action"; done)
}

# Prints what a change of the current row's file takes. Of format 1 we know nothing better.
actions_of_file() {
  case $file_actions in
    -) ;;
    unknown) echo kubelet-restart ;;
    *) words "$file_actions" ;;
  esac
}

owe_for_file() { for file_action in $(actions_of_file); do owe "$file_action"; done; }

has_digest() { case $1$nl in *" $2$nl"*) ;; *) return 1 ;; esac; }

# changes FROM TO: prints the actions, some perhaps twice. Each line of TRIGGERS holds a component,
# actions, and a digest of what calls for them, so no revision in between has to be known.
# src/package/manifest/triggers.rs makes them.
changes() (
  [ "$1" != "$2" ] || return 0
  old_table='' old_triggers='' old_version='' old_files=''
  if [ -n "$1" ]; then
    read_manifest "$1"
    old_table=$FILE_TABLE old_triggers=$TRIGGERS old_version=$KUBERNETES_VERSION old_files=$FILES
  fi
  read_manifest "$2"
  if [ -n "$old_triggers" ] && [ -n "$TRIGGERS" ]; then
    for trigger in $old_triggers $TRIGGERS; do
      if has_digest "$old_triggers" "${trigger##* }" && has_digest "$TRIGGERS" "${trigger##* }"; then continue; fi
      trigger=${trigger#* }
      file_actions=${trigger% *}
      actions_of_file
    done
    if is_pristine "$1" && is_pristine "$2"; then return 0; fi
  fi
  # Where a manifest does not describe the files, the files themselves are compared.
  [ "$old_version" = "$KUBERNETES_VERSION" ] || echo kubelet-restart
  for row in $old_table $FILE_TABLE; do
    read_row "$row"
    if listed "$path" "$old_files" && listed "$path" "$FILES"; then
      # The other side's row says more.
      [ "$file_actions" != unknown ] || [ -z "$old_triggers$TRIGGERS" ] || continue
      find_copy "$1" "$path"
      old_copy=$copy
      find_copy "$2" "$path"
      if same "$old_copy" "$copy"; then continue; fi
    fi
    actions_of_file
  done
)

is_for_kubelet() { case $1 in kubelet-restart | new-nodes-only | drain | delete-*-state) ;; *) return 1 ;; esac; }

# plan REVISION: owes what it takes to get there. The kubelet may be ahead of the rest of the
# node, since anyone can restart it on the files in place.
plan() {
  behind=$(changes "$applied" "$1")
  for action in $behind; do is_for_kubelet "$action" || owe "$action"; done
  if [ -z "$active" ]; then
    owe kubelet-restart
  elif [ "$active" != "$applied" ]; then
    behind=$(changes "$active" "$1")
  fi
  for action in $behind; do ! is_for_kubelet "$action" || owe "$action"; done
  read_manifest "$1"
  # So can the runtime be, if someone has restarted it since the package was unpacked.
  if [ "$placed" != "$applied" ] && [ "$placed" != "$1" ] && [ -n "$placed" ] && [ -n "$RUNTIME_UNIT" ] &&
    listed runtime-restart "$(changes "$placed" "$1")"; then
    runtime_process "$RUNTIME_UNIT"
    changed_since "$facts" "$runtime_started" || owe runtime-restart
  fi
  if ! is_owed runtime-restart && is_containerd_astray; then owe runtime-restart; fi
  # What counts only at registration does count until then.
  if is_owed new-nodes-only && [ "$JOIN" != none ] && ! is_registered; then owe kubelet-restart; fi
  if is_owed kubelet-restart && is_runtime_misplaced; then owe runtime-restart; fi
}

is_registered() {
  ask_journal
  [ "$api_server" = reached ] || { [ "$api_server" = unknown ] && has_joined; }
}

# recorded_policy cpu|memory
recorded_policy() {
  [ -f "$root$ROOT_DIR/$1_manager_state" ] || return 0
  IFS='' read -r checkpoint <"$root$ROOT_DIR/$1_manager_state"
  case $checkpoint in *'"policyName":'*'"'*) ;; *) return 0 ;; esac
  checkpoint=${checkpoint#*'"policyName":'*'"'}
  printf '%s\n' "${checkpoint%%[!A-Za-z]*}"
}

# has_other_policy cpu|memory: whether the checkpoint would stop the manifest's kubelet.
# Sets $recorded and $policy.
has_other_policy() {
  if [ "$1" = cpu ]; then policy=${CPU_MANAGER_POLICY:-none}; else policy=${MEMORY_MANAGER_POLICY:-None}; fi
  recorded=$(recorded_policy "$1")
  [ -n "$recorded" ] && [ "$recorded" != "$policy" ] && [ "$(lower "$recorded")" != "$(lower "$policy")" ]
}

# With the kubelet stopped, or it would write them again.
delete_checkpoints() {
  for manager in cpu memory; do
    checkpoint_path=$ROOT_DIR/${manager}_manager_state
    [ -f "$root$checkpoint_path" ] || continue
    if is_owed "delete-$manager-manager-state" || has_other_policy "$manager"; then
      keep "$root$checkpoint_path" "$checkpoint_path"
      rm -f "$root$checkpoint_path"
    fi
  done
}

# restart_unit UNIT: sets $reason on failure, and adds it to $restarted_units.
restart_unit() {
  restarted_units=$restarted_units$1$nl
  systemctl reset-failed "$1" 2>/dev/null
  systemctl restart "$1" || { reason="systemd could not restart $1"; return 1; }
}

# Restarts the units of files.PATH.restart. One may have left with the files that named it.
restart_named_units() {
  for action in $owed; do
    case $action in restart:*) unit=${action#restart:} ;; *) continue ;; esac
    property "$unit" LoadState
    if [ "$value" = not-found ]; then
      case $TRIGGERS in *[\ ,]"$action"[\ ,]*) reason="there is no unit $unit to restart"; all_restarted='' ;; esac
    else
      say "restarting $unit"
      restart_unit "$unit" || all_restarted=''
    fi
  done
}

# Whether the units that carry_out restarted have stayed up. Sets $reason if not.
units_stayed_up() {
  for unit in $restarted_units; do
    property "$unit" ActiveState
    case $value in failed | activating) reason="$unit did not stay up"; return 1 ;; esac
  done
}

# Takes the owed actions, from the kernel up to the kubelet. A step that fails sets $reason and
# does not hold back the later ones, so that a return to a good revision gets as far as it can.
carry_out() {
  restarted=$(date +%s) restarted_units='' all_restarted=yes restarts_kubelet=''
  if is_owed kubelet-restart && ! awaits_kubeadm; then restarts_kubelet=yes; fi
  save_state
  # `activate` has done this already. On the way back, the kernel must not hold up the rest.
  prepare_kernel
  if [ -n "$restarts_kubelet" ]; then
    systemctl stop kubelet.service
    systemctl reset-failed kubelet.service 2>/dev/null
    delete_checkpoints
    # Even if this revision enforces too: it sets only the limits that it has.
    [ -z "$enforced" ] || lift_limits
  fi
  restart_named_units
  if is_owed runtime-restart && ! bring_up_runtime; then
    all_restarted=''
    # The kubelet would only exit, and the way back is about to start it.
    if [ "$phase" = switching ] && [ -n "$good" ]; then return 1; fi
  fi
  if [ -n "$restarts_kubelet" ]; then
    enforced=$RUNTIME_SLICE
    save_state
    say "starting the kubelet on $(label "$placed"); it must stay healthy for $period s"
    systemctl start kubelet.service || { reason='systemd could not start the kubelet'; all_restarted=''; }
  elif [ -n "$RUNTIME_SLICE" ]; then
    enforced=$RUNTIME_SLICE
  fi
  observe
  [ -z "$process" ] || active=$placed
  # What has failed stays owed, so that the way back takes it again.
  [ -z "$all_restarted" ] || owed=''
  save_state
  [ -n "$all_restarted" ]
}
