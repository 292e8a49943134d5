
# --- The manifest: what nodepack knew of a revision when it built the package

# read_manifest REVISION: sets the names in capitals. A function that works on one revision calls
# this first, and reads any other revision's manifest in a subshell.
read_manifest() {
  FILE_TABLE='' SPECIALS='' TRIGGERS='' KNOWS_ALL_FLAGS='' DRIVER_FROM_RUNTIME='' STATIC_PODS='' SKIPS_REGISTRATION=''
  CONTAINERD='' CONTAINERD_MINOR='' CONTAINERD_CONFIG='' KERNEL_DEFAULTS='' HUGE_PAGES='' CREDENTIAL_PROVIDERS=''
  manifest=$store/revisions/$1/facts
  [ -f "$manifest" ] || manifest=$facts
  # shellcheck source=/dev/null
  . "$manifest"
  # Format 1 lists the paths alone.
  if [ -z "$FILE_TABLE" ]; then
    for listed_path in $FILES; do FILE_TABLE="$FILE_TABLE- - direct - - - unknown $listed_path$nl"; done
  fi
}

# read_row ROW: sets the columns of one row of FILE_TABLE that the node needs. $placement is
#   direct     the package manager unpacks the file at its path
#   installed  we put it there when the package is installed, unless it is there already
#   staged     we put it there when the revision is activated
read_row() {
  sum=${1%% *} rest=${1#* }
  mode=${rest%% *} rest=${rest#* }
  placement=${rest%% *} rest=${rest#* }
  owner=${rest%% *} rest=${rest#* * * }
  file_actions=${rest%% *} path=${rest#* }
}

# files_of REVISION...
files_of() (
  for revision; do
    read_manifest "$revision"
    printf '%s\n' "$FILES"
  done
)

# staged_files_of REVISION...
staged_files_of() (
  for revision; do
    read_manifest "$revision"
    for row in $FILE_TABLE; do
      read_row "$row"
      [ "$placement" != staged ] || printf '%s\n' "$path"
    done
  done
)

# differing_files FOLDER: prints the manifest's files that are under FOLDER with other content.
differing_files() (
  folder=$1 rows=''
  set --
  for row in $FILE_TABLE; do
    read_row "$row"
    if [ "$sum" != - ] && [ -f "$folder$path" ]; then
      set -- "$@" "$folder$path"
      rows=$rows$row$nl
    fi
  done
  [ $# -gt 0 ] || return 0
  # shellcheck disable=SC2046
  set -- $(sha256sum "$@")
  for row in $rows; do
    read_row "$row"
    # sha256sum puts a backslash before the line of a name that holds one.
    case ${1:-} in "$sum "* | "\\$sum "*) ;; *) printf '%s\n' "$path" ;; esac
    [ $# = 0 ] || shift
  done
)

# Sets $id to the name of the installed package's revision, and $stamp to a text that differs
# whenever it has been unpacked again.
identify_package() {
  [ -r "$facts" ] || die "cannot read $facts: is a kubelet-node package installed, and is this root?"
  FACTS_FORMAT=''
  # shellcheck source=/dev/null
  . "$facts"
  case $FACTS_FORMAT in 1 | 2) ;; *) die "$facts is not in format 1 or 2: reinstall the package" ;; esac
  id=${REVISION}_${DIGEST#*:}
  stamp=$(TZ=UTC0 stat -c '%i %z' "$facts")
}

# label REVISION: its name for people.
label() {
  case $1 in
    '') echo none ;;
    original) echo "kubeadm's own configuration" ;;
    *) printf '%s (%.12s)\n' "${1%_*}" "${1##*_}" ;;
  esac
}
