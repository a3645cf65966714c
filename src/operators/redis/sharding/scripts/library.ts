// What the scripts of cluster mode share, beside library.sh. Any change to a script restarts every shard's pods.
import { PORTS } from '../../names.ts';
import { sh } from '../../scripts/library.ts';
import { replicaUser } from '../names.ts';

export const NODE_FILE = `/data/nodes-${PORTS.redis}.conf`;
export const POSITION_FILE = '/data/keelhook-position';
/** Holds when the agent last found the server ready, in seconds since boot, or 0. */
export const READY_FILE = '/run/redis/ready';

/** More replicas than any master has, so that a held server takes no write. */
export const HOLD = 'min-replicas-to-write 999';
/** The priority does nothing in cluster mode. It is there because INFO shows it. */
export const NOT_PROMOTABLE = 'cluster-replica-no-failover yes replica-priority 0';

export const SHARD_LIBRARY = sh`# What the scripts of cluster mode share.
shard=\${POD_NAME%-*}
replica_user=${replicaUser('${shard##*-}')}

# The last point that the volume's data is known to include: an offset, whether there were keys, and the ids so far.
read_position() {
  noted_offset=0 noted_keys=0 noted_ids=''
  [ ! -s ${POSITION_FILE} ] || read -r noted_offset noted_keys noted_ids _ <${POSITION_FILE}
  case $noted_offset in '' | *[!0-9]*) noted_offset=0 noted_ids='' ;; esac
}

# read_table TEXT: from a node table, this server's id and slots, and its replicas as ID@IP.
read_table() {
  my_id=$(printf '%s\n' "$1" | awk '$3 ~ /myself,master/ { print $1 }')
  my_slots=$(slots_of_mine "$1")
  my_replicas=$(printf '%s\n' "$1" | awk -v id="$my_id" '$4 == id && sub(/:[0-9]+@.*/, "", $2) && $2 != "" { print $1 "@" $2 }')
  # A replica of Redis 7 is not told of slots that are half moved, and would answer that their moved keys do not exist.
  half_moved=$(printf '%s\n' "$1" | grep myself | tr ' ' '\n' |
    sed -n -e 's/^\[\(.*\)->-\(.*\)\].*/cluster setslot \1 migrating \2/p' -e 's/^\[\(.*\)-<-\(.*\)\].*/cluster setslot \1 importing \2/p')
}

slots_of_mine() {
  printf '%s\n' "$1" | tr -d '\r' | awk -v id="$my_id" '$1 == id { for (i = 9; i <= NF; i++) if ($i ~ /^[0-9]/) print $i }'
}

# can_succeed ID@IP: that node is at that IP, replicates from this one, and has caught up since it started.
can_succeed() {
  look_at "\${1#*@}" && [ "$peer_role" = slave ] && [ "$peer_priority" != 0 ] &&
    ask_peer "\${1#*@}" ${PORTS.redis} 'cluster nodes' &&
    printf '%s\n' "$reply" | grep -q "^\${1%@*} [^ ]* myself,slave[^ ]* $my_id "
}

# await SECONDS COMMAND...
await() {
  clock
  deadline=$((now + $1))
  shift
  until "$@"; do
    clock
    [ "$now" -le "$deadline" ] || return 1
    sleep 0.05
  done
}
`;
