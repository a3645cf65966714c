import { STEER_RULES, USERS } from '../config/users.ts';
import { PORTS } from '../names.ts';
import { type Extras, linkPort, PATHS, sh } from './library.ts';

/** Longer than Sentinel can take to promote a replica, once it has agreed to. */
export const SWITCHOVER_PAUSE_MS = 15_000;
const NO_STEERING = `acl setuser ${USERS.sentinel} ${STEER_RULES.replaceAll('+', '-')}`;

export const preStopScript = (extras: Extras): string => sh`#!/bin/sh
# A master hands over before it stops, and a replica leaves without making its master think that it is isolated.
. /etc/redis/library.sh
: >${PATHS.stopping}

# await SECONDS COMMAND...
await() {
  clock
  deadline=$((now + $1))
  shift
  until "$@"; do
    clock
    [ "$now" -le "$deadline" ] || return 1
    sleep 0.1
  done
}

is_master() { look && [ "$role" = master ]; }
is_at_rest() { look && [ "$failover" = no-failover ]; }
has_stood_down() { is_at_rest && [ "$role" = slave ]; }
is_logging() { ! look || [ "$log_status" = ok ]; }
have_caught_up() { look && [ "\${least_acked:-0}" -ge "$paused_at" ]; }

# A replica that is loading, behind or stopping has the priority 0. Nothing waits for it.
find_successors() {
  is_master || return 1
  awaited=''
  for peer in $acking; do
    if look_at "$peer" && [ "$peer_priority" != 0 ]; then awaited="$awaited $peer"; fi
  done
  [ -n "$awaited" ]
}

find_promoted() {
  for promoted in $awaited; do
    if look_at "$promoted" && [ "$peer_role" = master ]; then return 0; fi
  done
  return 1
}

# Sentinel tells its clients only of a change that it makes itself.
through_sentinel() {
  is_vouched_for 1 || return 1
  tell 'config set repl-ping-replica-period 3600' 'client pause ${SWITCHOVER_PAUSE_MS} write'
  look
  paused_at=$offset
  if await 2 have_caught_up && ask_peer "$sentinel" ${PORTS.sentinel} "sentinel failover $CLUSTER_NAME"; then
    case $reply in *[$lines]OK | *INPROG*)
      # If this times out, writes stay paused: a replica may yet be promoted.
      await 9 find_promoted && tell "replicaof $promoted ${linkPort(extras)}" 'client unpause'
      return 0
      ;;
    esac
  fi
  tell 'client unpause' 'config set repl-ping-replica-period 1'
  return 1
}

# Sentinels go on watching this server, and would replace it with any replica that they can promote.
directly() {
  set -- $awaited
  successor=$1 others=$online
  bar $awaited
  tell "failover to $successor ${extras.hasTls ? '$(announced_port "$successor")' : PORTS.redis} timeout 5000"
  await 10 is_at_rest
  # Their agents let them be promoted again for as long as this was the master.
  bar $others
}

# A rival may have taken writes that these replicas lack. While linked to a master, their agents would unbar them.
give_way() {
  successor='' others=$online
  tell 'client pause ${SWITCHOVER_PAUSE_MS} write'
  look
  paused_at=$offset
  await 2 have_caught_up
  tell 'acl setuser ${USERS.replica} off' 'client kill type replica'
  bar $others
}

bar() {
  for peer; do
    [ "$peer" = "$successor" ] || ask_peer "$peer" ${PORTS.redis} 'config set replica-priority 0' '${NO_STEERING}'
  done
}

hand_over() {
  # A FAILOVER that is given up makes this a master again, with an id that the agent has yet to note.
  is_at_rest || [ -z "$role" ] || await 10 is_at_rest
  find_successors || return 0
  # Keelhook does it if it is up, and moves the Service in the same step.
  await 2 has_stood_down || ! find_successors || through_sentinel || if [ -n "$rival" ]; then give_way; else directly; fi
  await 10 is_at_rest
}

# Also gives a promotion that is under way time to arrive, and the Service time to move.
withdraw() {
  look && [ "$role" = slave ] && [ -n "$source" ] || return 0
  tell 'config set replica-priority 0' 'acl setuser ${USERS.replica} off' '${NO_STEERING}'
  sleep 1.5
}

is_recorded() {
  look
  read_history
  [ "\${stored%%,*}" = "$id" ] && [ "$has_backlog" = 1 ] || return 1
  set -- "\${log#*:}"
  [ "$log" = - ] || [ "\${1%%:*}" -ge "$paused_at" ]
}

# A dump with an id that the agent has not noted could not be traced.
is_traceable() {
  look
  read_history
  [ "\${stored%%,*}" != "\${previous_id:-none}" ]
}

release_master() {
  [ "$STOP_WRITES_WHEN_ISOLATED:$link" != true:up ] || ask_peer "$source" ${PORTS.redis} 'config set min-replicas-to-write 0'
}

hand_over
withdraw
hand_over
if is_master; then
  # The last offset must be on the volume, or the next start could not tell that this data is the newest.
  tell 'client pause 120000 write'
  look
  paused_at=$offset
  await 3 is_recorded
elif [ "$link:$loading" = up:0 ]; then
  release_master
  tell 'config set replica-priority 0' 'replicaof 127.0.0.1 0'
  release_master
fi
await 3 is_traceable
# The agent must see the log work again, or the next start could not tell what it holds.
is_logging || { await 120 is_logging; sleep 2.5; }
exit 0
`;
