
# --- The state, for people and for programs

# verdict STATUS NAME [DETAIL]
verdict() { code=$1 status_name=$2 detail=${3:-}; }

find_verdict() {
  read_manifest "${active:-$id}"
  if [ -z "$process" ]; then health=not-running; elif is_healthy; then health=healthy; else health=unhealthy; fi
  ask_journal
  cut_off=''
  if expects_api_server && [ "$api_server" = not-reached ]; then cut_off=yes; fi
  read_manifest "$id"
  activate_hint="run 'kubelet-node activate'"
  if { [ "$phase" = switching ] || [ "$phase" = returning ]; } && is_locked; then
    verdict 4 activating
  elif [ "$phase" = trial ] && [ "$subject" = "$id" ]; then
    verdict 5 on-trial "run 'kubelet-node confirm ${id%_*}' within $seconds_left s"
  elif has_failed "$id"; then
    verdict 1 failed "$(cat "$store/failed/$id")"
  elif [ "$phase" = switching ]; then
    verdict 1 failed 'the activation did not finish'
  elif [ "$phase" = booted ] || [ "$phase" = returning ]; then
    verdict 4 not-settled
  elif awaits_kubeadm && ! is_settled; then
    if is_checked "$id" && [ "$applied" = "$id" ]; then verdict 0 waiting-for-kubeadm; else verdict 3 not-activated "$activate_hint"; fi
  elif [ "$placed" != "$id" ] || { [ "$active" != "$id" ] && { [ -n "$process" ] || [ "$good" != "$id" ]; }; }; then
    verdict 3 not-activated "$activate_hint"
  elif [ "$health" != healthy ]; then
    verdict 4 unhealthy "see 'journalctl -u kubelet'"
  elif [ -n "$CONTAINERD_CONFIG" ] && has_lost_cri; then
    verdict 4 unhealthy "the runtime's CRI does not answer; see 'journalctl -u containerd'"
  elif [ "$good" != "$id" ] && ! is_settled; then
    verdict 4 not-settled
  elif [ -n "$owed" ] || lags_behind "$id" || { ! is_checked "$id" && [ -n "$(preflight "$id" "$preflight_checks" 2>/dev/null)" ]; }; then
    verdict 3 not-activated "$activate_hint"
  elif [ -n "$cut_off" ]; then
    verdict 4 cut-off 'the kubelet has not reached the API server since it started'
  else
    verdict 0 ok
  fi
}

# changed_files REVISION PLACEMENTS: prints `CHANGE PATH` for its files of those placements that
# are not on disk as the package holds them.
changed_files() (
  [ -n "$1" ] && [ "$1" != original ] || return 0
  read_manifest "$1"
  differing=$(differing_files "$root")
  for row in $FILE_TABLE; do
    read_row "$row"
    listed "$placement" "$2" || continue
    if [ ! -f "$root$path" ]; then
      printf 'missing %s\n' "$path"
    elif [ "$sum" = - ]; then
      copy=$store/revisions/$1/unedited$path
      [ -f "$copy" ] || copy=$store/revisions/$1/files$path
      same "$copy" "$root$path" || printf 'content %s\n' "$path"
    elif listed "$path" "$differing"; then
      printf 'content %s\n' "$path"
    elif [ "$(stat -L -c %a "$root$path")" != "$mode" ]; then
      printf 'mode %s\n' "$path"
    fi
  done
  changed_specials "$2"
)

find_changed_files() {
  if [ -n "$superseded" ] || ! is_saved "$placed"; then
    changed=$(changed_files "$placed" direct)
  elif [ "$laid" = "$placed" ]; then
    changed=$(changed_files "$placed" "direct${nl}installed${nl}staged")
  else
    changed=$(changed_files "$placed" "direct${nl}installed"; changed_files "$laid" staged)
  fi
}

print_text() {
  case $status_name in
    not-settled) summary='not settled yet' ;;
    waiting-for-kubeadm) summary='waiting for kubeadm' ;;
    *-*) summary="${status_name%-*} ${status_name#*-}" ;;
    *) summary=$status_name ;;
  esac
  [ "$health" != not-running ] || health='not running'
  printf '%-17s%s\n' package: "$PACKAGE" assigned: "$(label "$id")" active: "$(label "$active")" \
    'last known good:' "$(label "$good")" kubelet: "$health" status: "$summary${detail:+: $detail}"
  if [ "$phase" = trial ] && [ "$subject" != "$id" ]; then
    printf '%-17s%s\n' 'on trial:' "$(label "$subject"), for $seconds_left s more"
  fi
  for line in $changed; do printf '%-17s%s\n' changed: "${line#* } (${line%% *})"; done
}

json_string() {
  case $1 in
    *[\"\\]* | *[[:cntrl:]]*) ;;
    *) printf '"%s"' "$1"; return ;;
  esac
  text=$1 awk 'BEGIN {
    for (code = 1; code < 32; code++) escaped[sprintf("%c", code)] = sprintf("\\u%04x", code)
    escaped["\n"] = "\\n"; escaped["\""] = "\\\""; escaped["\\"] = "\\\\"
    text = ENVIRON["text"]
    printf "\""
    for (i = 1; i <= length(text); i++) { c = substr(text, i, 1); printf "%s", c in escaped ? escaped[c] : c }
    printf "\""
  }'
}

# json_revision KEY REVISION [MORE_MEMBERS]
json_revision() {
  case $2 in
    '') printf '  "%s": null,\n' "$1" ;;
    original) printf '  "%s": {"revision": "original", "digest": null},\n' "$1" ;;
    *) printf '  "%s": {"revision": "%s", "digest": "%s"%s},\n' "$1" "${2%_*}" "${2##*_}" "${3:-}" ;;
  esac
}

# json_list PRINTER ITEM...
json_list() {
  printer=$1 separator=''
  shift
  printf '['
  for item; do
    printf '%s' "$separator"
    "$printer" "$item"
    separator=', '
  done
  printf ']'
}

json_change() { printf '{"path": '; json_string "${1#* }"; printf ', "change": "%s"}' "${1%% *}"; }

kept_files() {
  [ -d "$store/kept" ] || return 0
  find "$store/kept" ! -type d ! -name .kubelet-node.new | sort |
    while IFS='' read -r file; do printf '%s\n' "${file#"$root"}"; done
}

# shellcheck disable=SC2046,SC2086
print_json() {
  printf '{\n  "formatVersion": 1,\n  "package": "%s",\n  "host": "%s",\n' "$PACKAGE" "$HOST"
  printf '  "status": "%s",\n  "exitStatus": %s,\n  "detail": ' "$status_name" "$code"
  # A line of the journal need not be UTF-8.
  case $detail in *[!\ -~]*) detail=$(printf '%s' "$detail" | tr '\200-\377' '?') ;; esac
  json_string "$detail"
  printf ',\n'
  json_revision assigned "$id"
  json_revision active "$active"
  json_revision lastKnownGood "$good"
  json_revision previous "$previous"
  if [ "$phase" = trial ]; then json_revision trial "$subject" ", \"secondsLeft\": $seconds_left"; else json_revision trial ''; fi
  printf '  "kubelet": "%s",\n  "apiServer": "%s",\n  "actions": ' "$health" "$api_server"
  json_list json_string $(plan_activation; list_actions)
  printf ',\n  "changedFiles": '
  json_list json_change $changed
  printf ',\n  "keptFiles": '
  json_list json_string $(kept_files)
  printf '\n}\n'
}

status() {
  survey
  [ "$phase" != trial ] || count_down
  find_verdict
  find_changed_files
  if [ -n "$as_json" ]; then print_json; else print_text; fi
  return "$code"
}
