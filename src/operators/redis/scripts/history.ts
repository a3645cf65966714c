import { PATHS, sh } from './library.ts';

/** A volume that has missed more changes of replication id is no longer recognised, and is left parked. */
const MAX_ANCESTORS = 128;

export const HISTORY_SCRIPT = sh`# Where this server's data comes from. Redis itself remembers one earlier replication id, and that only until it stops.
#
# "at" and "at_offset" are the position of the data. "ancestors" are the ids before that, newest first, each as ID:END.
# A "+" follows where the line went on from a running server: whatever is beyond END was then never fully confirmed.
# The volume keeps "AT,ANCESTORS LOG". LOG is "-", or how far the append-only log has got: ID:OFFSET:EARLIER:ROLE.
# ROLE is "failed" while the log cannot be written.
at='' at_offset=0 ancestors='' seen_id='' from_log='' discarded='' left='' joined='' was_running=''
written='' log_is_behind='' offset_1=0 offset_2=0 offset_3=0

# find_ancestor ID LIST: sets "end" and "is_open" from its entry, and "older" to the entries after that.
find_ancestor() {
  case ,$2 in *,"$1":*) ;; *) return 1 ;; esac
  older=,$2,
  older=\${older#*,"$1":}
  end=\${older%%,*} older=\${older#*,} is_open=''
  older=\${older%,}
  case $end in *+) end=\${end%+} is_open=1 ;; esac
}

# reaches ID OFFSET
reaches() {
  if [ "$1" = "$at" ]; then [ "$at_offset" -ge "$2" ]; else find_ancestor "$1" "$ancestors" && [ "$end" -ge "$2" ]; fi
}

# A dump says where it is from. A log does not, and the server then has a random id, though Redis 8 keeps its offset.
recall_history() {
  read_history
  at=$id at_offset=$offset seen_id=$id
  if [ "$FROM_LOG" = 1 ] && [ "$role" = slave ] && [ -z "$source" ]; then
    at_offset=0 from_log=0:unknown
    [ -z "$stored" ] || at=\${stored%%,*} from_log=0:slave
    if [ "$log" != - ]; then
      at=\${log%%:*} at_offset=\${log#*:} from_log=\${log#*:*:}
      at_offset=\${at_offset%%:*}
    fi
  fi
  [ "$FROM_LOG" = 1 ] || log=-
  case $stored in
    "$at",*) ancestors=\${stored#*,} ;;
    *) if find_ancestor "$at" "$stored"; then ancestors=$older; fi ;;
  esac
  reported_at=$at:$at_offset
}

track_history() {
  has_resumed=''
  if [ "$id" != "$seen_id" ]; then
    mark=+
    [ "$role" = slave ] || [ -n "$was_running$from_log" ] || mark=''
    if [ "$role" = slave ]; then left="$left $at:$at_offset:\${from_log#*:}" log_is_behind=1; fi
    [ "$previous_id" != "$at" ] || at_offset=$fork has_resumed=$role
    ancestors=$at:$at_offset$mark\${ancestors:+,$ancestors}
    # Two changes since the last look. After a start from the log, the first is only the server's random id.
    if [ "$fork" -ge 0 ] && [ "$previous_id" != "$seen_id" ]; then ancestors=$previous_id:$fork+,$ancestors; fi
    ancestors=$(echo "$ancestors" | cut -d, -f1-${MAX_ANCESTORS})
    at=$id seen_id=$id from_log='' reported_at=$id:$offset source_run='' goal='' offset_1=0 offset_2=0 offset_3=0
    # The master that it set out to follow may be gone before it can be asked again.
    [ "\${joined%%,*}" != "$id" ] || take_ancestors "\${joined#*,}"
  fi
  [ -n "$from_log" ] || at_offset=$offset
  # The link may be down again already, and a dump with the new id could then not be traced.
  [ "$has_resumed" != slave ] || store_history
}

copy_history() {
  look_at "$source" && [ "$peer_id" = "$id" ] && [ "\${peer_reported:-$id}" = "$id" ] || return 0
  source_run=$peer_run
  [ -z "$peer_reported" ] || take_ancestors "$peer_ancestors"
}

# A replica has its master's data, so it has its master's ancestors, and whatever it had beyond them is gone.
take_ancestors() {
  for former in $left; do
    shared=\${former%%:*} last=\${former#*:}
    # The master never had that id if Sentinel has gone back to an earlier master, or to another successor of one.
    find_ancestor "$shared" "$1" || { shared=$id && find_ancestor "$shared" "$ancestors"; } ||
      { shared=\${1%%:*} && find_ancestor "$shared" "$ancestors"; } || continue
    case $last in *:master | *:failed) ;; *) [ "\${last%:*}" -gt "$end" ] || continue ;; esac
    discarded=$shared:$end:\${last%:*}
  done
  ancestors=$1 left=''
}

# Whether the server that was last looked at is a master whose data goes on from ours.
is_succeeded() {
  [ "$peer_role" = master ] && [ "$peer_reported" = "$peer_id" ] || return 1
  if [ "$role" = slave ] && { [ "$peer_id" = "$at" ] || [ -z "$has_keys" ]; }; then return 0; fi
  find_ancestor "$at" "$peer_ancestors" && { [ -n "$is_open" ] || [ "$at_offset" -le "$end" ]; }
}

# Not for a replica that may be taking a full copy, as Redis turns its log off meanwhile.
store_history() {
  if [ "$has_log" = 0 ]; then
    [ "$log" = - ] || touch ${PATHS.logTurnedOff}
    log=- log_is_behind=1
  elif [ "$log_status" != ok ]; then
    [ "$log" = - ] || log=\${log%:*}:failed
  elif [ -z "$log_is_behind" ] || [ "$rewriting:$rewrite_status" = 0:ok ]; then
    log=$at:$at_offset:$offset_3:$role log_is_behind=''
  fi
  offset_3=$offset_2 offset_2=$offset_1 offset_1=$at_offset
  line="$at\${ancestors:+,$ancestors} $log"
  # In place, with one write: that also works on a full volume, and a crash cannot leave the file empty.
  [ "$line" = "$written" ] || { printf '%s\n' "$line" 1<>${PATHS.history} && written=$line; } 2>/dev/null
}
`;
