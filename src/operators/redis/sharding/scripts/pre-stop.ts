import { PORTS } from '../../names.ts';
import { PATHS, sh } from '../../scripts/library.ts';
import { STOPPING_USER } from '../names.ts';
import { NOT_PROMOTABLE } from './library.ts';

export const PRE_STOP_SCRIPT = sh`#!/bin/sh
# A master hands over before it stops. If no replica can take over, it stops with all its writes noted.
. /etc/redis/library.sh
. /etc/redis/shard.sh
: >${PATHS.stopping}
tell 'acl setuser ${STOPPING_USER}' 'config set ${NOT_PROMOTABLE}'

is_serving() { look && [ "$role:$loading:$good" = master:0: ]; }
has_stood_down() { look && [ "$role" = slave ]; }
has_caught_up() { look_at "$1" && [ "$peer_role:$peer_id" = "slave:$id" ] && [ "$peer_offset" -ge "$paused_at" ]; }
is_noted() {
  is_serving || return 0
  read_position
  [ "\${noted_ids%%,*}:$noted_keys" = "$id:\${has_keys:-0}" ] && [ "$noted_offset" -ge "$paused_at" ]
}

# Each server knows one of the two ways to cancel a move, or neither.
pause() {
  tell 'cluster cancelslotmigrations' 'cluster migration cancel all' 'client pause 120000 write'
  is_serving && paused_at=$offset && read_table "$(ask cluster nodes)"
}

# TAKEOVER needs no votes, which the other masters may be too busy stopping to give. The pause makes it lose nothing.
hand_over_to() {
  can_succeed "$1" && pause && await 2 has_caught_up "\${1#*@}" && can_succeed "$1" || return 1
  [ "$(slots_of_mine "$reply")" = "$my_slots" ] || return 1
  ask_peer "\${1#*@}" ${PORTS.redis} 'cluster failover takeover' "$half_moved"
  await 5 has_stood_down
}

hand_over() {
  is_serving && read_table "$(ask cluster nodes)" && [ -n "$my_slots" ] || return 0
  for replica in $my_replicas; do
    hand_over_to "$replica" && break
  done
  ! has_stood_down || tell 'client unpause'
}

hand_over
# A promotion that is under way has time to arrive, and clients have time to be redirected.
sleep 0.5
tell 'config set ${NOT_PROMOTABLE}'
hand_over
if is_serving && pause; then
  # One that has all the writes is released again by its agent.
  for replica in $my_replicas; do
    ! can_succeed "$replica" || has_caught_up "\${replica#*@}" || ask_peer "\${replica#*@}" ${PORTS.redis} 'config set ${NOT_PROMOTABLE}'
  done
  await 90 is_noted
fi
exit 0
`;
