
# --- Putting a revision's files on disk. Whatever is not provably ours is copied before it goes:
#   $store/displaced  what one of our files has taken the place of, until that file is withdrawn
#   $store/kept       everything else, for good

# keep FILE PATH: copies FILE to a free name for PATH.
keep() {
  number=1
  while exists "$store/kept$2.$number"; do
    if same "$1" "$store/kept$2.$number"; then return 0; fi
    number=$((number + 1))
  done
  copy "$1" "$store/kept$2.$number" || die "cannot keep a copy of $2 in $store"
  say "a copy of $2 is kept as ${store#"$root"}/kept$2.$number"
}

# displace PATH
displace() {
  ! exists "$store/displaced$1" || keep "$store/displaced$1" "$1"
  copy "$root$1" "$store/displaced$1" || die "cannot keep a copy of $1 in $store"
}

# write FILE PATH
write() {
  copy "$1" "$root$2" || die "cannot write $2"
  if [ -z "$root" ] && have restorecon; then restorecon "$2"; fi
}

# put REVISION HELD: puts the current row's file in place. HELD lists the paths that were ours
# before, where other content is someone's edit, and not a file that should come back one day.
put() {
  find_copy "$1" "$path"
  [ -f "$copy" ] || return 0
  if same "$copy" "$root$path"; then
    if [ "$placement" = staged ] && ! listed "$path" "$2"; then displace "$path"; fi
    # Left where it is: the kubelet would take a new file for a new static pod.
    [ "$mode" = - ] || [ "$(stat -c %a "$root$path")" = "$mode" ] || chmod "$mode" "$root$path"
    return 0
  fi
  if exists "$root$path" && ! is_ours "$path"; then
    if listed "$path" "$2"; then keep "$root$path" "$path"; else displace "$path"; fi
  fi
  write "$copy" "$path"
}

# withdraw REVISION NEEDED: takes the current row's file away. One that has changed since that
# revision was last seen stays, because it may be another package's by now. So do programs, and
# the credentials in NEEDED: unpacking has overwritten the only other copy of both.
withdraw() {
  find_copy "$1" "$path"
  if ! exists "$root$path" || is_ours "$path"; then
    :
  elif same "$copy" "$root$path"; then
    keep "$root$path" "$path"
  else
    if exists "$store/displaced$path"; then
      same "$store/displaced$path" "$root$path" || keep "$store/displaced$path" "$path"
      rm -f "$store/displaced$path"
    fi
    return 0
  fi
  if exists "$store/displaced$path"; then
    # Back in place, it would pass for ours.
    ! same "$store/displaced$path" "$copy" || keep "$store/displaced$path" "$path"
    write "$store/displaced$path" "$path"
    rm -f "$store/displaced$path"
  elif exists "$root$path" && ! listed "$path" "$2" && { [ "$placement" != direct ] || [ ! -x "$root$path" ]; }; then
    rm -f "$root$path"
  fi
}

# withdraw_others REVISIONS SPARED NEEDED: withdraws all files of REVISIONS but the paths in SPARED.
withdraw_others() {
  withdrawn=''
  for other in $1; do
    if ! is_saved "$other" || listed "$other" "$withdrawn"; then continue; fi
    withdrawn=$withdrawn$other$nl
    read_manifest "$other"
    for row in $FILE_TABLE; do
      read_row "$row"
      listed "$path" "$2" || withdraw "$other" "$3"
    done
  done
}

# place REVISION [unpacked]: puts its files on disk but for the staged ones, and takes the others'
# away. With `unpacked`, the package manager has just done its part, and edits since then stay.
# shellcheck disable=SC2086
place() {
  [ -z "$placed" ] || listed "$placed" "$leaving" || leaving=${leaving:+$leaving$nl}$placed
  placed=$1
  save_state
  held=$(files_of $leaving) staged_files=$(staged_files_of $laid $lifting)
  held_specials=$(specials_of direct $leaving)
  read_manifest "$1"
  withdraw_specials link "$held_specials"
  for row in $FILE_TABLE; do
    read_row "$row"
    case $placement:${2:-} in
      staged:*) fill_gap ;;
      direct:unpacked) if [ ! -e "$root$path" ] || is_other_revisions "$1"; then put "$1" "$FILES"; fi ;;
      *) put "$1" "$held" ;;
    esac
  done
  withdraw_others "$leaving" "$FILES$nl$staged_files" "$REQUIRED_FILES$nl$TOKEN_FILE"
  read_manifest "$1"
  withdraw_specials folder "$held_specials"
  put_specials direct "$held_specials" "${2:-}"
  leaving=''
}

# An unpacking that was cut short before its manifest has left files among the placed ones. They are
# nobody's edits, so they go. Sets $had_strays.
replace_strays() {
  had_strays=''
  [ -z "$leaving$lifting" ] && is_saved "$placed" || return 0
  read_manifest "$placed"
  differing=$(differing_files "$root")
  for row in $FILE_TABLE; do
    read_row "$row"
    [ "$placement" != staged ] || [ "$laid" = "$placed" ] || continue
    find_copy "$placed" "$path"
    if listed "$path" "$differing" && was_unpacked "$root$path" && ! same "$copy" "$root$path"; then
      had_strays=yes
      owe_for_file
      save_state
      put "$placed" "$FILES"
    fi
  done
  remove_strays runtime-restart "$UNIT_DIR/containerd.service.d" '*.conf'
  remove_strays kubelet-restart "$UNIT_DIR/kubelet.service.d" '*.conf'
  remove_strays apply-sysctls /etc/sysctl.d zz-kubelet-node.conf
  remove_strays load-modules /etc/modules-load.d kubelet-node.conf
}

# remove_strays ACTION FOLDER PATTERN: generated files that act by being there, and that no manifest
# lists. They come from such an unpacking, or from a tarball that the next one has overwritten unseen.
remove_strays() {
  set +f
  # shellcheck disable=SC2086
  set -- "$1" "$root$2"/$3
  set -f
  stray_action=$1
  shift
  for file; do
    path=${file#"$root"}
    if [ ! -f "$file" ] || listed "$path" "$FILES" || ! read -r line <"$file"; then continue; fi
    case $line in '# Generated by nodepack.'*) ;; *) continue ;; esac
    if was_unpacked "$file" && ! listed "$path" "$(staged_files_of ${laid:+"$laid"})"; then
      had_strays=yes
      owe "$stray_action"
      save_state
      keep "$file" "$path"
      rm -f "$file"
    fi
  done
}

# is_other_revisions REVISION: whether the current row's path holds another revision's file.
is_other_revisions() {
  find_copy "$1" "$path"
  ! same "$copy" "$root$path" && is_ours "$path"
}

# A file that is staged from now on has just been deleted with the package that unpacked it.
fill_gap() {
  if exists "$root$path" || ! is_saved "$laid"; then return 0; fi
  find_copy "$laid" "$path"
  [ ! -f "$copy" ] || write "$copy" "$path"
}

# lay REVISION: puts its staged files on disk, and takes the others' away. Sets $staged_files
# to the paths of both.
# shellcheck disable=SC2086
lay() {
  [ -z "$laid" ] || listed "$laid" "$lifting" || lifting=${lifting:+$lifting$nl}$laid
  laid=$1
  read_manifest "$1"
  staged_files=$(staged_files_of "$1" $lifting)
  held_specials=$(specials_of staged $lifting)
  [ -z "$staged_files$held_specials$SPECIALS" ] || save_state
  withdraw_specials link "$held_specials"
  if [ -n "$staged_files" ]; then
    held=$(files_of $lifting)
    for row in $FILE_TABLE; do
      read_row "$row"
      [ "$placement" != staged ] || put "$1" "$held"
    done
    spared=$FILES
    for path in $held; do listed "$path" "$staged_files" || spared=$spared$nl$path; done
    withdraw_others "$lifting" "$spared" "$REQUIRED_FILES$nl$TOKEN_FILE"
  fi
  read_manifest "$1"
  put_specials staged "$held_specials"
  lifting=''
}

# Before the package is removed. The package manager knows only of the files that it unpacked.
withdraw_all() {
  read_manifest "$id"
  unpacked_files=''
  for row in $FILE_TABLE; do
    read_row "$row"
    [ "$placement" = direct ] || continue
    unpacked_files=$unpacked_files$path$nl
    ! exists "$store/displaced$path" || { keep "$store/displaced$path" "$path"; rm -f "$store/displaced$path"; }
  done
  for path in $(differing_files "$root"); do
    ! listed "$path" "$unpacked_files" || is_ours "$path" || keep "$root$path" "$path"
  done
  withdraw_others "$placed$nl$leaving$nl$laid$nl$lifting" "$unpacked_files" "$REQUIRED_FILES$nl$TOKEN_FILE"
  # shellcheck disable=SC2086
  held_specials=$(specials_of direct $placed $leaving; specials_of staged $laid $lifting) SPECIALS=''
  withdraw_specials link "$held_specials"
  withdraw_specials folder "$held_specials"
  placed='' leaving='' laid='' lifting=''
}
