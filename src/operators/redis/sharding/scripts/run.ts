import { REPLICA_RULES, REPORT_USER } from '../../config/users.ts';
import { PORTS } from '../../names.ts';
import { ALONE_KEY, type Extras, PATHS, sh } from '../../scripts/library.ts';
import { lineIf, preamble, SUPERVISE, usersFile } from '../../scripts/run.ts';
import { MOVER_USER } from '../names.ts';
import { RENEW_FORGOTTEN_ID } from './forgotten.ts';
import { HOLD, NODE_FILE, POSITION_FILE, READY_FILE } from './library.ts';

/** In a new pod, the password file is written after library.sh has looked for it. Peers answer only with it. */
const READ_LOGIN = `read -r REDISCLI_AUTH <${PATHS.login}`;

/** The epochs come last in the file. It is emptied after the handover, which can use what is left of it. */
const DROP_PARTIAL_NODE_FILE = sh`# Redis 7.0 writes the node file in place, so a full volume can cut it short. It then never starts, or misreads its slots.
if [ -s ${NODE_FILE} ] && ! grep -q '^vars .*lastVoteEpoch [0-9]' ${NODE_FILE}; then
  echo 'keelhook: the node file was cut short, so this server keeps its data and joins as a new node'
  : >${NODE_FILE}
  read_table ''
fi`;

export const runScript = ({ hasTls, hasAcl, isServed = false }: Extras): string => sh`${preamble({ hasTls, hasAcl })}
. /etc/redis/shard.sh
rm -f ${READY_FILE}

has_file() { [ -e "$1" ]; }
# Redis ignores a dump while its log is on. So it starts from the dump, and the agent turns the log on.
if ! has_file /data/*/*.manifest; then
  rm -f ${POSITION_FILE}
  ! has_file /data/*.rdb || add 'appendonly no'
fi

is_promoted() { look_at "$successor" && [ "$peer_role" = master ]; }

# Its replicas may hold writes that the volume lacks. Left to themselves, they would wait for the node timeout.
hand_over() {
  [ -n "$my_slots" ] || return 0
  read_position
  successor='' furthest=-1
  for replica in $my_replicas; do
    can_succeed "$replica" && [ "$peer_offset" -gt "$furthest" ] || continue
    [ "$peer_id" != "\${noted_ids%%,*}" ] || [ "$peer_offset" -ge "$noted_offset" ] || continue
    successor=\${replica#*@} furthest=$peer_offset
  done
  [ -n "$successor" ] || return 0
  echo "keelhook: this server was the master, so $successor is asked to take over"
  ask_peer "$successor" ${PORTS.redis} 'cluster failover force' && await 3 is_promoted || return 0
  [ -z "$half_moved" ] || ask_peer "$successor" ${PORTS.redis} "$half_moved"
}

set +e -f${lineIf(isServed, READ_LOGIN)}
read_table "$(cat ${NODE_FILE} 2>/dev/null)"
hand_over${lineIf(isServed, DROP_PARTIAL_NODE_FILE)}${lineIf(isServed, RENEW_FORGOTTEN_ID)}
set -e +f

${usersFile(isServed)}
# Held: it takes no writes, admits no replica and is not promoted, until it is known to have the shard's data.
printf '%s\n' "$admin_user" 'user ${REPORT_USER} off' "user ${MOVER_USER} on $(digest ${PATHS.users}/admin) ~* +@all" \
  "user $replica_user off $(digest ${PATHS.users}/replica) ${REPLICA_RULES}" >>"$users"${lineIf(hasAcl, 'add_users "$users"')}${lineIf(hasTls, '! has_tls || add_tls')}
add '${HOLD}' 'min-replicas-max-lag 10' 'cluster-replica-no-failover yes' 'replica-priority 0'
add "cluster-announce-ip $POD_IP" "cluster-announce-hostname $address"
add "replica-announce-ip $address" "masteruser $replica_user" "masterauth $(secret replica)"

# With no replica in the spec or in the node file, there is no other data to compare with.
IS_ALONE=''
if [ -s /etc/redis/${ALONE_KEY} ] && [ -n "$my_slots" ] && has_file /data/*/*.manifest; then
  grep -q " $my_id " ${NODE_FILE} || IS_ALONE=1
fi
export IS_ALONE

${SUPERVISE}`;

/** A server that hangs also stops its agent. */
const MAX_REPORT_SECONDS = 10;

export const PROBE_SCRIPT = sh`#!/bin/sh
# It asks the agent, which has just looked: starting a client every two seconds would cost more than an idle server.
read -r now _ </proc/uptime && read -r ready_at <${READY_FILE} && [ $((\${now%.*} - ready_at)) -le ${MAX_REPORT_SECONDS} ] && [ "$ready_at" != 0 ]
`;
