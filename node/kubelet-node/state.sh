
# --- The state machine
#
# $phase says what is under way, and $subject for which revision. Each step is written down before
# it is taken and can be taken twice, so whoever holds the lock next can finish or undo it.
#
#   phase      event                                                 next phase
#   steady     activate, or rollback to an earlier good revision     switching
#   steady     a boot on files that no kubelet has proven            booted
#   switching  the checks pass                                       steady; trial with --try
#   booted     the checks pass                                       steady
#   either     the API server is down for the good revision too      waiting; trial with --try
#   either     a check fails, a signal, a kill or a reboot           returning
#   waiting    the kubelet reaches the API server                    steady
#   waiting    a reboot, or the API server is back but not reached   booted
#   trial      confirm                                               steady
#   trial      the time runs out                                     returning
#   trial, waiting or booted: activate, rollback                     switching, returning
#   returning  a kill or a reboot                                    returning
#   returning  the good revision runs, or there is none that does    steady
#
# The subject becomes last known good on the way to steady, and counts as failed on the way to
# returning. kubelet-node-watch.service runs in every phase but steady, and takes the steps that
# no command takes.
#
# Each of these names a folder of $store/revisions, or is empty:
#   assigned    the package last seen installed, when its manifest had the stamp $unpacked
#   placed      whose files are on disk, but for the staged ones; $leaving may have left some
#   laid        whose staged files are on disk; $lifting may have left some
#   applied     whose actions have been taken, but for those in $owed
#   active      what the kubelet's process $placed_under runs; any later process runs $placed
#   started_on  what that process started on: it stays through changes that need no restart
#   good        last known good
#   previous    the good one before that
#   proven      the last good one that we saw a kubelet start on
#
# $enforced is the slice on which a kubelet may have left limits. $joined is set once a kubelet
# has reached the API server, and $server_was_down if that did not answer when waiting began.
# A trial of $granted seconds ends at $expires seconds into the boot $expires_boot, and in any
# other boot at the clock time $expires_at.
#
# The format is still 1: a release that knows fewer names passes over the others and drops them.

load_state() {
  format=1 phase=steady subject='' assigned='' unpacked='' placed='' leaving='' laid=unset lifting=''
  applied=unset owed='' active='' placed_under='' started_on='' good='' previous='' proven=unset
  enforced='' joined='' server_was_down='' granted=0 expires=0 expires_boot='' expires_at=0
  saved_state='' is_first_release=''
  if [ -e "$store" ] && [ ! -r "$store" ]; then die "cannot read $store: run this as root"; fi
  # shellcheck source=/dev/null
  [ ! -f "$store/state" ] || . "$store/state"
  [ "$format" = 1 ] || die "$store has format $format, from a later release: install a newer package, or delete it"
  [ "$laid" != unset ] || laid=$placed is_first_release=yes
  [ "$applied" != unset ] || applied=${active:-$good}
  [ "$proven" != unset ] || proven=$good
  # Someone may have freed space by hand.
  is_saved "$good" || good=''
  is_saved "$previous" || previous=''
  is_saved "$proven" || proven=''
  is_saved "$applied" || applied=''
  is_saved "$active" || active=''
  # That release did not ask. Taking it for granted costs at most a verdict.
  if [ -n "$is_first_release" ] && [ -n "$good" ] && [ "$(read_manifest "$good"; echo "$JOIN")" != none ]; then joined=yes; fi
}

save_state() {
  state="format='1'
phase='$phase'
subject='$subject'
assigned='$assigned'
unpacked='$unpacked'
placed='$placed'
leaving='$leaving'
laid='$laid'
lifting='$lifting'
applied='$applied'
owed='$owed'
active='$active'
placed_under='$placed_under'
started_on='$started_on'
good='$good'
previous='$previous'
proven='$proven'
enforced='$enforced'
joined='$joined'
server_was_down='$server_was_down'
granted='$granted'
expires='$expires'
expires_boot='$expires_boot'
expires_at='$expires_at'"
  [ "$state" != "$saved_state" ] || return 0
  printf '%s\n' "$state" >"$store/state.new" || die "cannot write to $store"
  sync "$store/state.new" 2>/dev/null
  mv -f "$store/state.new" "$store/state" || die "cannot write to $store"
  sync "$store" 2>/dev/null
  saved_state=$state
}

# enter PHASE [SUBJECT]
enter() {
  phase=$1 subject=${2:-}
  save_state
}

open_lock() {
  have flock || die 'flock is missing: install util-linux'
  if [ ! -d "$store/failed" ] || [ ! -d "$store/revisions" ]; then
    { mkdir -p "$store" && chmod 700 "$store" && mkdir -p "$store/revisions" "$store/failed"; } ||
      die "cannot write to $store: run this as root"
  fi
  exec 9>"$store/lock"
}

# Reads the package and the state only once the lock is ours, as both may change while we wait.
lock_state() {
  open_lock
  flock -n 9 || { [ "$command" = watch ] || say 'waiting for another kubelet-node'; flock 9; }
  identify_package
  load_state
}

unlock_state() { exec 9>&-; }
is_locked() { [ -f "$store/lock" ] && ! flock -n -s 9 9<"$store/lock"; }

# A failure outlasts the revision's folder, so that no later install tries it again.
has_failed() { [ -f "$store/failed/$1" ]; }
remember_failure() { printf '%s\n' "$2" >"$store/failed/$1"; }
forget_failure() { ! has_failed "$1" || rm -f "$store/failed/$1"; }

# Whether a package has been unpacked since the state was written.
is_newly_unpacked() {
  [ "$assigned" != "$id" ] || { [ -n "$unpacked" ] && [ "$unpacked" != "$stamp" ]; }
}

# A second link to the command of the package last seen. Whatever replaces that command changes the
# link's change time, and no later package changes it again.
seen=$share/seen
mark_seen() { ln -f "$root/usr/sbin/kubelet-node" "$seen" 2>/dev/null; }

started_before_any_unpacking() {
  if [ -n "$is_first_release" ]; then
    # It left no such link, so this is a guess.
    [ "$command" = installed ] || [ -z "$good" ]
  else
    [ -f "$seen" ] && changed_since "$seen" "$started"
  fi
}

# Sets $active to what the kubelet runs now. It is empty if that cannot be told.
observe() {
  find_process
  [ "$process" != "$placed_under" ] || return 0
  if [ -z "$process" ] || [ -n "$leaving" ]; then
    active=''
  elif ! is_newly_unpacked; then
    active=$placed
  elif ! changed_since "$facts" "$started"; then
    active=$id
  elif started_before_any_unpacking; then
    active=$placed
  else
    # No script tells us of a tarball, so it may have started on one that we never saw.
    active=''
  fi
  placed_under=$process started_on=$active
  if [ -n "$active" ] && [ -z "$enforced" ]; then
    enforced=$(read_manifest "$active"; echo "$RUNTIME_SLICE")
  fi
}
