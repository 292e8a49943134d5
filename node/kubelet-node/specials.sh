
# --- A revision's folders and symbolic links. Their rows in SPECIALS say all there is to save.

tab=$(printf '\t')

# read_special ROW: sets $placement, $form, $path, and $detail to a folder's mode or a link's target.
read_special() {
  placement=${1%% *} rest=${1#* }
  form=${rest%% *} rest=${rest#* }
  detail=${rest%%"$tab"*} path=${rest#*"$tab"}
}

# specials_of PLACEMENT REVISION...: prints the rows of those that are saved.
specials_of() (
  wanted=$1
  shift
  for revision; do
    is_saved "$revision" || continue
    read_manifest "$revision"
    for row in $SPECIALS; do [ "${row%% *}" != "$wanted" ] || printf '%s\n' "$row"; done
  done
)

# Whether the disk has what the current row says.
is_special_in_place() {
  case $form in
    link) [ -L "$root$path" ] && [ "$(readlink "$root$path")" = "$detail" ] ;;
    folder) [ -d "$root$path" ] && [ "$(stat -L -c %a "$root$path")" = "$detail" ] ;;
  esac
}

# put_specials PLACEMENT HELD [unpacked]: makes those of the current manifest. HELD lists the rows
# that were ours before. With `unpacked`, a link that has been edited since stays so.
put_specials() {
  for row in $SPECIALS; do
    read_special "$row"
    [ "$placement" = "$1" ] || continue
    if [ "$form" = link ]; then
      put_link "$2" "${3:-}"
    elif ! is_special_in_place; then
      # With five digits, chmod also clears a folder's setgid bit.
      { mkdir -p "$root$path" && chmod "00$detail" "$root$path"; } || say "cannot make the folder $path"
    fi
  done
}

# put_link HELD UNPACKED
put_link() {
  if is_special_in_place; then
    # The node had this link of its own, and keeps it when ours is withdrawn.
    if [ "$placement" = staged ] && ! listed "$row" "$1"; then displace "$path"; fi
    return 0
  fi
  if [ -d "$root$path" ] && [ ! -L "$root$path" ]; then
    say "$path is a folder, so it is not made a link to $detail"
    return 0
  fi
  if exists "$root$path"; then
    [ -z "$2" ] || return 0
    if listed "$row" "$1"; then keep "$root$path" "$path"; else displace "$path"; fi
  fi
  folder=$root${path%/*}/
  { mkdir -p "$folder" && ln -sfn -- "$detail" "$folder.kubelet-node.new" &&
    mv -fT "$folder.kubelet-node.new" "$root$path"; } || die "cannot write $path"
}

# withdraw_specials FORM ROWS: takes away those that the current manifest lacks, the deepest first.
# A folder goes only if it is empty, and a link only if it still leads where we made it lead.
withdraw_specials() {
  backwards=''
  for row in $2; do backwards=$row$nl$backwards; done
  for row in $backwards; do
    read_special "$row"
    if [ "$form" != "$1" ] || listed "$row" "$SPECIALS"; then continue; fi
    if [ "$form" = folder ]; then
      rmdir "$root$path" 2>/dev/null || :
    elif is_special_in_place; then
      rm -f "$root$path"
      if exists "$store/displaced$path"; then
        write "$store/displaced$path" "$path"
        rm -f "$store/displaced$path"
      fi
    fi
  done
}

# changed_specials PLACEMENTS: prints `CHANGE PATH`, as changed_files does.
changed_specials() {
  for row in $SPECIALS; do
    read_special "$row"
    if ! listed "$placement" "$1" || is_special_in_place; then continue; fi
    if ! exists "$root$path"; then
      printf 'missing %s\n' "$path"
    elif [ "$form" = folder ] && [ -d "$root$path" ]; then
      printf 'mode %s\n' "$path"
    else
      printf 'content %s\n' "$path"
    fi
  done
}
