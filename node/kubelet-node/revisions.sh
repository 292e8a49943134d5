
# --- The saved revisions. A folder of $store/revisions holds:
#   facts       the manifest
#   files/      the files, as they were found or last passed the checks
#   edits/      later edits of them, which have not passed yet
#   edited      the paths at which files/ differs from what the package holds
#   unedited/   what it held there, where the manifest has no digests
#   incomplete  the paths at which another revision's file was found, or none
#   sysctls     what the kernel had for its sysctls when it was installed
#   checked     there once the preflight has passed

is_saved() { [ -f "$store/revisions/$1/facts" ]; }
has_edits() { [ -d "$store/revisions/$1/edits" ]; }
is_pristine() { [ ! -s "$store/revisions/$1/edited" ] && ! has_edits "$1"; }
is_checked() { [ "$1" = "$good" ] || [ -f "$store/revisions/$1/checked" ]; }

# was_edited REVISION PATH
was_edited() { [ -s "$store/revisions/$1/edited" ] && grep -qxF -e "$2" "$store/revisions/$1/edited"; }

# find_copy REVISION PATH: sets $copy to where that revision's content for the path is.
find_copy() {
  copy=$store/revisions/$1/edits$2
  [ -f "$copy" ] || copy=$store/revisions/$1/files$2
  is_saved "$1" || find_unpacked "$2"
}

# find_unpacked PATH: sets $copy to where the package manager has put the file.
find_unpacked() {
  copy=$share/staged$1
  if [ ! -f "$copy" ] || ! listed "$1" "$(carried_aside)"; then copy=$root$1; fi
}

# Prints the installed package's files that are not unpacked at their own paths.
carried_aside() (
  read_manifest "$id"
  for row in $FILE_TABLE; do
    read_row "$row"
    [ "$placement" = direct ] || printf '%s\n' "$path"
  done
)

# is_ours PATH: whether the file on disk is, byte for byte, one that a package brought.
is_ours() {
  set +f
  set -- "$1" "$store"/revisions/*
  set -f
  ours_path=$1
  shift
  for folder; do
    if same "$folder/files$ours_path" "$root$ours_path" && ! was_edited "${folder##*/}" "$ours_path"; then
      return 0
    fi
  done
  return 1
}

# was_unpacked FILE: every package gives its files one fixed time, which no edit leaves.
was_unpacked() { [ "$(stat -c %y "$1")" = "$(stat -c %y "$facts")" ]; }

# Saves the installed package's files as they are on disk.
snapshot() {
  new=$store/revisions/.new
  [ ! -e "$new" ] || rm -rf "$new"
  { mkdir "$new" && cp -p "$facts" "$new/facts"; } || die "cannot write to $store"
  read_manifest .new
  set -- "$new/facts"
  for row in $FILE_TABLE; do
    read_row "$row"
    if [ "$placement" = direct ]; then from=$root$path; else from=$share/staged$path; fi
    if [ ! -f "$from" ]; then
      [ "$placement" = direct ] || printf '%s\n' "$path" | tee -a "$new/edited" >>"$new/incomplete"
      continue
    fi
    [ -d "$new/files${path%/*}" ] || mkdir -p "$new/files${path%/*}"
    cp -p "$from" "$new/files$path" || die "cannot save $path in $store"
    set -- "$@" "$from" "$new/files$path"
  done
  for path in $(differing_files "$new/files"); do
    printf '%s\n' "$path" >>"$new/edited"
    if is_ours "$path" || was_unpacked "$new/files$path"; then printf '%s\n' "$path" >>"$new/incomplete"; fi
  done
  # tar syncs nothing, and this command and its manifest must outlast a power cut.
  sync "$@" "$facts" "$root/usr/sbin/kubelet-node" 2>/dev/null
  { discard "$id" && mv "$new" "$store/revisions/$id"; } || die "cannot write to $store"
}

# discard REVISION: by way of a rename, so that no half of a revision is ever left under its name.
discard() {
  [ -e "$store/revisions/$1" ] || return 0
  [ ! -e "$store/revisions/.old" ] || rm -rf "$store/revisions/.old"
  mv "$store/revisions/$1" "$store/revisions/.old" && rm -rf "$store/revisions/.old"
}

# Whether the installed package must be saved: it is new, or its copy is not what it holds.
needs_snapshot() {
  is_saved "$id" || return 0
  ! is_pristine "$id" && ! listed "$id" "$good$nl$previous$nl$proven$nl$active$nl$subject"
}

# note_edits REVISION: records where the files on disk are not its saved ones, and owes what those
# changes take. Sets $is_edited.
note_edits() {
  read_manifest "$1"
  is_edited=''
  for row in $FILE_TABLE; do
    read_row "$row"
    [ "$placement" != staged ] || [ "$laid" = "$1" ] || continue
    find_copy "$1" "$path"
    if [ ! -f "$copy" ] || same "$copy" "$root$path"; then continue; fi
    is_edited=yes
    owe_for_file
    save_state
    [ ! -f "$root$path" ] || copy "$root$path" "$store/revisions/$1/edits$path" || die "cannot save $path in $store"
  done
}

# drop_edits REVISION: its files are the ones that passed again.
drop_edits() {
  has_edits "$1" || return 0
  read_manifest "$1"
  for row in $FILE_TABLE; do
    read_row "$row"
    [ ! -f "$store/revisions/$1/edits$path" ] || owe_for_file
  done
  save_state
  rm -rf "$store/revisions/$1/edits"
}

# accept_edits REVISION: they have passed the checks.
accept_edits() {
  has_edits "$1" || return 0
  read_manifest "$1"
  for path in $FILES; do
    [ -f "$store/revisions/$1/edits$path" ] || continue
    if [ -z "$TRIGGERS" ] && ! was_edited "$1" "$path"; then
      copy "$store/revisions/$1/files$path" "$store/revisions/$1/unedited$path" || die "cannot write to $store"
    fi
    printf '%s\n' "$path" >>"$store/revisions/$1/edited"
    copy "$store/revisions/$1/edits$path" "$store/revisions/$1/files$path" || die "cannot write to $store"
  done
  rm -rf "$store/revisions/$1/edits"
  [ -z "$TRIGGERS" ] || differing_files "$store/revisions/$1/files" >"$store/revisions/$1/edited"
}

prune() {
  needed=$assigned$nl$placed$nl$laid$nl$applied$nl$active$nl$good$nl$previous$nl$proven$nl$subject$nl$leaving$nl$lifting
  set +f
  set -- "$store"/revisions/*
  set -f
  for folder; do listed "${folder##*/}" "$needed" || discard "${folder##*/}"; done
}

# has_vendor_unit NAME: whether another package's file is there for ours to hide.
has_vendor_unit() {
  case $UNIT_DIR in /usr/lib/* | /lib/*) return 1 ;; esac
  [ -f "$root/usr/lib/systemd/system/$1" ] || [ -f "$root/lib/systemd/system/$1" ]
}

# The first package on a working kubeadm node only hides the vendor's units, so the way back is
# the same package without its units, its config and its `kernel`. The running kubelet must bear that out.
save_original() {
  read_manifest "$id"
  [ "$JOIN" = kubeadm ] && has_vendor_unit kubelet.service && has_vendor_unit kubelet.service.d/10-kubeadm.conf &&
    [ "$(option_of "$pid" --config)" = /var/lib/kubelet/config.yaml ] && [ -f "$root/var/lib/kubelet/config.yaml" ] &&
    [ -z "$(option_of "$pid" --config-dir)" ] && mkdir -p "$store/revisions/original" || return 1
  {
    cat "$facts"
    echo "FILE_TABLE='' SPECIALS='' TRIGGERS='' CONTAINERD_CONFIG='' RUNTIME_SLICE='' HEALTHZ_URL=http://127.0.0.1:10248/healthz"
    echo "CPU_MANAGER_POLICY='$(recorded_policy cpu)' MEMORY_MANAGER_POLICY='$(recorded_policy memory)'"
    printf "FILES='"
    for row in $FILE_TABLE; do
      read_row "$row"
      [ "$owner" != kernel ] || continue
      case $placement:$path in staged:* | *:"$UNIT_DIR"/* | *:"$CONFIG") ;; *) printf '%s\n' "$path" ;; esac
    done | sed "s/'/'\\\\''/g"
    echo "'"
  } >"$store/revisions/original/facts"
}
