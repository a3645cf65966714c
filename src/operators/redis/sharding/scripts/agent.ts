import { REPORT_USER, USERS } from '../../config/users.ts';
import { CHECK_VOLUME, NORMAL_PRIORITY } from '../../scripts/agent.ts';
import { type Extras, PATHS, sh } from '../../scripts/library.ts';
import { MOVER_USER } from '../names.ts';
import { SLOT_COUNT } from '../slots.ts';
import { NOT_PROMOTABLE, POSITION_FILE, READY_FILE } from './library.ts';

/** How many replication ids a volume remembers. */
const MAX_IDS = 64;

/** With no source, it leaves tls-replication alone: here that also chooses the port of the next master. */
const KEEP_TLS = `
  copied_from=$source source=''
  keep_tls
  source=$copied_from`;

export const agentScript = (extras: Extras): string => sh`#!/bin/sh
# Runs beside each server. It notes how far the volume's data goes, and releases a replica that has caught up.
. /etc/redis/library.sh
. /etc/redis/shard.sh
read_position
ids=$noted_ids ticks=0 is_live='' goal='' report='' full='' last_role='' log_is_behind='' log_has_failed='' has_joined=''

say() { echo "keelhook agent: $*"; }
release() { tell "acl setuser $replica_user on" "config set min-replicas-to-write 0 \${1:-}" && good=''; }

# The id that the server has now comes first, and then those that it descends from.
track_ids() {
  [ "$id" != "\${ids%%,*}" ] || return 0
  [ "$fork" -lt 0 ] || [ "$previous_id" = "\${ids%%,*}" ] || ids=$previous_id,$ids
  ids=$(echo "$id,$ids" | cut -d, -f1-${MAX_IDS})
  ids=\${ids%,}
}

# In place, so that it also works on a full volume.
note_position() {
  [ -z "$log_is_behind" ] && [ "$log_status" = ok ] || return 0
  [ "$offset \${has_keys:-0} $ids" != "$noted_offset $noted_keys $noted_ids" ] || return 0
  echo "$offset \${has_keys:-0} $ids" 1<>${POSITION_FILE} && noted_offset=$offset noted_keys=\${has_keys:-0} noted_ids=$ids
}

# The link is up before the writes that were made during the synchronisation have arrived.
has_caught_up() {
  if [ -z "$goal" ] && look_at "$source" && [ "$peer_role:$peer_id:$peer_reported" = "master:$id:$id" ]; then
    goal=$peer_offset ids=$id\${peer_ancestors:+,$peer_ancestors}
  fi
  [ -n "$goal" ] && [ "$offset" -ge "$goal" ] && goal=''
}

as_replica() {
  # A switchover that was cut short leaves its pause behind, which would also hold up replication.
  [ "$last_role" != master ] || tell 'client unpause'
  last_role=slave
  # After a full synchronisation, the volume keeps the old log until a new one is written.
  log_is_behind=\${rewriting#0}
  [ "$priority" != 0 ] || again=1
  [ "$link" = up ] || { goal='' && return 0; }
  is_live=1
  track_ids
  if [ "$priority" = 0 ] && [ ! -e ${PATHS.stopping} ] && has_caught_up; then
    release 'cluster-replica-no-failover no replica-priority ${NORMAL_PRIORITY}'
  fi
  note_position
}

as_master() {
  # Should it be made a replica, it must catch up before it can be promoted again.
  [ "$last_role" = master ] || tell 'config set ${NOT_PROMOTABLE}'
  last_role=master goal=''
  [ "$rewriting" = 1 ] || log_is_behind=''
  if [ -z "$good" ]; then
    is_live=1 IS_ALONE=''
    track_ids
    note_position
  elif [ -n "$IS_ALONE" ]; then
    say 'this shard has no other server, so this one serves again'
    release
    again=1
  else
    is_live=''
    [ "$ticks" -gt 100 ] || again=1
  fi
}

${CHECK_VOLUME}

# The Secret gets new passwords if it is deleted. Peers learn of them at different times, so the old ones stay valid.
accept_new_passwords() {
  login=$(cat ${PATHS.users}/admin)
  [ -n "$login" ] && [ "$login" != "$REDISCLI_AUTH" ] || return 0
  tell "acl setuser ${USERS.admin} >$login" "acl setuser ${MOVER_USER} >$login" \
    "acl setuser $replica_user >$(cat ${PATHS.users}/replica)" "config set masterauth $(cat ${PATHS.users}/replica)"
  echo "$login" >${PATHS.login}
  REDISCLI_AUTH=$login
}

watch_log() {
  case $log_status:$log_has_failed in
    err:) log_has_failed=1 ;;
    # Redis 7.0 can leave half a command in the log when a write fails, and could then not start from it.
    ok:1) tell bgrewriteaof && log_has_failed='' ;;
  esac
}

# Until the server has replicated or served, its own id and offset say nothing about its data.
publish() {
  if [ -n "$is_live" ]; then told=$ids at=0; else told=$noted_ids at=$noted_offset:$noted_keys; fi
  case $told in *,*) ancestors=\${told#*,} ;; *) ancestors='' ;; esac
  line="~at=\${told%%,*}:$at ~ancestors=$ancestors ~live=$is_live ~full=$full"
  [ "$line" = "$report" ] || { tell "acl setuser ${REPORT_USER} reset $line" && report=$line; }
}

# A node that has just joined would send clients to masters whose slots or names it has yet to learn.
knows_the_slots() {
  case $(ask cluster info) in *cluster_slots_assigned:${SLOT_COUNT}*) ;; *) return 1 ;; esac
  ask cluster nodes | awk 'NF > 8 && $2 !~ /,[^,]/ { exit 1 }'
}

note_readiness() {
  now=0
  if [ "$loading:$good" = 0: ] && { [ "$role" = master ] || [ "$link" = up ]; }; then
    [ -n "$has_joined" ] || if knows_the_slots; then has_joined=1; elif [ "$ticks" -lt 100 ]; then again=1; fi
    [ -z "$has_joined" ] || clock
  fi
  echo "$now" 1<>${READY_FILE}
}

tick() {
  look || return 0${extras.hasTls ? KEEP_TLS : ''}
  if [ "$loading" != 0 ]; then
    [ "$role" = master ] || [ "$priority" = 0 ] || tell 'config set ${NOT_PROMOTABLE}'
    again=1
    return 0
  fi
  if [ "$ticks" = 0 ] && [ "$has_log:$rewriting" != 1:0 ]; then
    [ "$has_log" = 1 ] || tell 'config set appendonly yes'
    return 0
  fi
  watch_log
  if [ $((ticks % 10)) = 0 ]; then
    check_volume
    accept_new_passwords
    report=''
  fi
  ticks=$((ticks + 1))
  if [ "$role" = slave ]; then as_replica; else as_master; fi
  publish
}

while :; do
  again=''
  tick
  note_readiness
  if [ "$ticks" != 0 ] && [ -z "$again" ]; then sleep 1; else sleep 0.2; fi
done
`;
