import { PING_RULES, REPORT_USER, STEER_RULES, USERS } from '../config/users.ts';
import { PORTS } from '../names.ts';
import { type Extras, linkPort, PATHS, sh } from './library.ts';

/** A master without sentinels or replicas waits this long for Keelhook to move the Service, before it trusts that. */
export const TRUST_SERVICE_SECONDS = 30;
export const NORMAL_PRIORITY = 100;

const without = (rules: string): string => rules.replaceAll('+', '-');

export const CHECK_VOLUME = sh`# Full means too little room for a new dump beside the old one.
check_volume() {
  [ "$saving$rewriting" = 00 ] || return 0
  set -- $(df -Pk /data | tail -n 1) 0 0 0 0
  free=$4 full=''
  set +f
  set -- $(du -k /data/*.rdb 2>/dev/null | grep -v /temp-) 0
  set -f
  [ "$free" -gt $(($1 + 64)) ] || full=1
}`;

export const agentScript = (extras: Extras): string => sh`#!/bin/sh
# Runs beside each server, and does once a second what cannot wait for Keelhook.
. /etc/redis/library.sh
. /etc/redis/history.sh
clock
heard=$now looked=$now consulted=$now acked_at=$now wary_until=0 idled=0 ticks=0 backlog_size='' log_has_failed=''
access='' goal='' report='' source_run='' copied_from='' last_role='' peers='' watched='' by_service='' alone='' full='' wants_save='' log_step=start stuck=0

say() { echo "keelhook agent: $*"; }

# What the other pods may do with this server.
allow() {
  [ "$1" != "$access" ] || return 0
  case $1 in
    parked) replicas=off rules='${without(`${PING_RULES} ${STEER_RULES}`)}' ;;
    watch) replicas=on rules='${PING_RULES} ${without(STEER_RULES)}' ;;
    steer) replicas=on rules='${PING_RULES} ${STEER_RULES}' ;;
  esac
  tell "acl setuser ${USERS.replica} $replicas" "acl setuser ${USERS.sentinel} $rules" && access=$1
}

stand_down() {
  [ "$priority" != 0 ] || return 0
  say "not to be promoted: $1"
  tell 'config set replica-priority 0'
  priority=0
}

# Asks another sentinel each time, as any one may be gone or mistaken.
consult() { ask_sentinel $((ticks % 3)) && consulted=$now; }

rejoin() {
  [ "$named" != "$address" ] && [ "$named" != "$source" ] && look_at "$named" && is_succeeded || return 0
  say "following $named, whose data goes on from $at"
  joined=$peer_id,$peer_ancestors
  tell 'config set replica-priority 0' "replicaof $named ${linkPort(extras)}" 'client unpause'
  [ "$role" = slave ] || tell 'client kill type normal'
}

serve_alone() {
  [ "$alone" = any ] || reaches "\${alone%:*}" "\${alone#*:}" || return 1
  say 'this is the only server, so it becomes the master'
  [ "$STOP_WRITES_WHEN_ISOLATED" != true ] || tell 'config set min-replicas-to-write 0'
  tell 'replicaof no one'
}

# After a partial resynchronisation, the link is up before the missing writes have arrived.
has_caught_up() {
  if [ -z "$goal" ] && look_at "$source" && [ "$peer_role:$peer_id" = "master:$id" ]; then goal=$peer_offset again=1; fi
  [ -n "$goal" ] && [ "$offset" -ge "$goal" ] && goal=''
}

while_in_sync() {
  heard=$now consulted=$now was_running=1 idled=0
  [ "$source" = "$copied_from" ] || source_run='' copied_from=$source
  [ -n "$source_run" ] || copy_history
  if [ "$priority" = 0 ] && [ "$now" -ge "$wary_until" ] && has_caught_up; then
    priority=${NORMAL_PRIORITY}
    tell "config set replica-priority $priority repl-ping-replica-period 1"
  fi
  [ "$STOP_WRITES_WHEN_ISOLATED" != true ] || [ -n "$good" ] || tell 'config set min-replicas-to-write 1'
  keep_files
}

while_cut_off() {
  goal=''
  # Redis counts from 0 again when the link times out.
  if [ "$link" = up ]; then idled=$idle; else log_is_behind=1; fi
  consult || return 0
  # Another run id at the master's address is a restarted server, or a stranger: not a master that went on without us.
  if [ "$named" != "$source" ] || [ "$named_run" = "$source_run" ]; then
    [ $((now - heard)) -le $((unheard + 5)) ] || stand_down "$named went on without this replica"
  fi
  rejoin
}

as_replica() {
  peers='' acked_at=$now by_service='' last_role=slave
  if [ "$link" = up ] && [ "$idle" -le 2 ]; then while_in_sync; else while_cut_off; fi
  if [ -z "$source" ]; then
    allow parked
  elif [ "$priority" != 0 ] && [ $((now - consulted)) -le 10 ]; then
    allow steer
  else
    allow watch
  fi
}

peers_have_stood_down() {
  [ -n "$peers" ] || return 1
  for peer in $peers; do
    look_at "$peer" && [ "$peer_role:$peer_priority" = slave:0 ] && [ -n "$peer_reported" ] || return 1
    # One that has restarted since it replaced this server may hold newer writes.
    ! find_ancestor "$at" "$peer_ancestors" || return 1
  done
}

has_the_service() {
  ask_peer "$CLUSTER_NAME-redis-master-peer.$NAMESPACE.svc" ${PORTS.redis} 'config get replica-announce-ip' &&
    [ "\${reply##*[$lines]}" = "$address" ]
}

write_alone() {
  say "taking writes with no replica: $1"
  tell 'config set min-replicas-to-write 0'
}

# Redis refuses writes by itself when no replica acknowledges. That ends once this is known to be the master still.
guard_writes() {
  if [ -n "$acking" ]; then
    peers=$online acked_at=$now by_service=''
    [ -n "$good" ] || tell 'config set min-replicas-to-write 1'
  elif [ -n "$by_service" ]; then
    has_the_service || { by_service='' && tell 'config set min-replicas-to-write 1'; }
  elif [ "$good" != 0 ]; then
    return 0
  elif is_vouched_for; then
    write_alone 'most sentinels name this server'
  elif peers_have_stood_down; then
    write_alone 'none of them can be promoted'
  elif [ -z "$watched" ] && [ $((now - acked_at)) -ge ${TRUST_SERVICE_SECONDS} ] && has_the_service; then
    by_service=1
    write_alone 'the Service still leads here'
  fi
}

as_master() {
  # Should it be made a replica, it must catch up before it can be promoted again.
  [ "$last_role" = master ] || tell 'config set replica-priority 0'
  was_running=1 heard=$now last_role=master idled=0
  allow watch
  keep_files
  publish
  [ "$STOP_WRITES_WHEN_ISOLATED" != true ] || guard_writes
  if [ -z "$acking$alone" ] && [ ! -e ${PATHS.stopping} ] && consult; then rejoin; fi
}

# A dump that is written from now on stands in for the log, so the log ends only after one.
switch_log() {
  case $has_log:$WANTS_LOG:$log_step in
    *:done) ;;
    0:0:* | 1:1:*) log_step=done ;;
    0:1:*) tell 'config set appendonly yes' ;;
    1:0:start) [ "$(ask bgsave)" != 'Background saving started' ] || log_step=saving ;;
    1:0:saving) [ "$saving:$save_status" != 0:ok ] || tell 'config set appendonly no' ;;
  esac
}

# Whether or not the link is up: a log that works again gets all that waited in memory.
watch_log() {
  case $has_log:$log_status:$log_has_failed in
    1:err:) log_has_failed=1 && store_history ;;
    # Redis 7.0 can leave half a command in the log when a write fails, and could then not start from it.
    1:ok:1) store_history; tell bgrewriteaof && log_has_failed='' ;;
  esac
}

keep_files() {
  store_history
  switch_log
  [ -n "$wants_save" ] && [ "$saving" = 0 ] || return 0
  case $(ask config get save)$save_status in save*[0-9]* | *err) tell 'bgsave schedule' ;; esac
  wants_save=''
}

${CHECK_VOLUME}

# The Secret gets new passwords if it is deleted. Peers learn of them at different times, so the old ones stay valid.
accept_new_passwords() {
  login=$(cat ${PATHS.users}/admin)
  [ -n "$login" ] && [ "$login" != "$REDISCLI_AUTH" ] || return 0
  tell "acl setuser ${USERS.admin} >$login" "acl setuser ${USERS.sentinel} >$(cat ${PATHS.users}/sentinel)" \
    "acl setuser ${USERS.replica} >$(cat ${PATHS.users}/replica)" "config set masterauth $(cat ${PATHS.users}/replica)"
  echo "$login" >${PATHS.login}
  REDISCLI_AUTH=$login
}

# A lone server needs its backlog only to count offsets, and a full one would take from maxmemory.
size_backlog() {
  if [ -n "$alone" ] && [ -z "$backlog_size" ]; then
    backlog_size=$(ask config get repl-backlog-size | tail -n 1)
    tell 'config set repl-backlog-size 16384'
  elif [ -z "$alone" ] && [ -n "$backlog_size" ]; then
    tell "config set repl-backlog-size $backlog_size"
    backlog_size=''
  fi
}

every_ten_seconds() {
  check_volume
  accept_new_passwords
  # After a failed save, Redis refuses writes until one succeeds, and may not try one for minutes.
  [ "$save_status" = ok ] || wants_save=1
  if [ -n "$acking" ]; then
    case $(ask pubsub numsub __sentinel__:hello) in *[$lines]0) watched='' ;; *) watched=1 ;; esac
  fi
  # ACL LOAD may have undone both. What the preStop hook has turned off stays off.
  report=''
  [ -z "$access" ] || [ -e ${PATHS.stopping} ] || access=unknown
}

publish() {
  line="~at=$reported_at ~ancestors=$ancestors ~log=$from_log ~alone=$alone ~full=$full ~discarded=$discarded"
  line="$line ~idled=$idled ~fence=$STOP_WRITES_WHEN_ISOLATED"
  [ "$line" = "$report" ] || { tell "acl setuser ${REPORT_USER} reset $line" && report=$line; }
}

tick() {
  look || return 0${extras.hasTls ? '\n  keep_tls' : ''}
  if [ "$loading" != 0 ]; then
    stand_down 'it is loading'
    log_is_behind=\${at:+1}
    return 0
  fi
  clock
  # After a freeze, data that waited in the socket would pass for a live link.
  if [ $((now - looked)) -gt 8 ]; then stand_down 'it was not running'; wary_until=$((now + 4)); fi
  looked=$now
  [ -n "$at" ] || recall_history
  track_history
  watch_log
  before=$alone alone=''
  [ ! -s ${PATHS.alone} ] || read -r alone <${PATHS.alone}
  case $alone in "$before" | '' | any) ;; *) wants_save=1 ;; esac
  size_backlog
  [ $((ticks % 10)) != 0 ] || every_ten_seconds
  ticks=$((ticks + 1))
  # FAILOVER has no timeout once it has turned to its target.
  if [ "$failover" = failover-in-progress ]; then stuck=$((stuck + 1)); else stuck=0; fi
  [ "$stuck" -lt 4 ] || tell 'failover abort'

  if [ "$role" = slave ] && [ -e ${PATHS.stopping} ]; then
    [ "$link" != up ] || store_history
  elif [ "$role:$source" = slave: ] && [ -n "$alone" ] && serve_alone; then
    again=1
    return 0
  elif [ "$role" = slave ]; then
    publish
    as_replica
  elif [ "$has_backlog" = 0 ]; then
    # Only a replica's request makes a master start its backlog, and so count its offset.
    echo 'psync ? -1' | ask --pipe --pipe-timeout 1 >/dev/null
    wants_save=1 again=1
    return 0
  else
    as_master
  fi
  publish
}

while :; do
  again=''
  tick
  if [ -n "$at" ] && [ -z "$again" ]; then sleep 1; else sleep 0.2; fi
done
`;
