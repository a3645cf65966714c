// Redis bans a forgotten node for a minute. If it returned with its id, it could replicate and be promoted, and no other
// shard would hear of it until then.
import { PORTS } from '../../names.ts';
import { sh } from '../../scripts/library.ts';
import { NODE_FILE } from './library.ts';

/** One may be down. Each that is silent delays the start by two seconds. */
export const MASTERS_ASKED = 2;

/** A part of run.sh. Only the id changes: the server keeps its data, and the nodes that it knows. */
export const RENEW_FORGOTTEN_ID = sh`# As ID@HOST. Redis 8 drops the hostname of a node that has forgotten it, which leaves the IP.
owners() {
  awk 'NF > 8 { split($2, address, ","); sub(/:[0-9]+@.*/, "", $2); host = address[2] ? address[2] : $2; if (host) print $1 "@" host }' ${NODE_FILE}
}

# is_forgotten ID: a master from the node file is still that node, and does not list this id.
is_forgotten() {
  for owner in $(owners | head -n ${MASTERS_ASKED}); do
    ask_peer "\${owner#*@}" ${PORTS.redis} 'cluster nodes' || continue
    printf '%s\n' "$reply" | grep -q "^\${owner%@*} [^ ]* myself" || continue
    ! printf '%s\n' "$reply" | grep -q "^$1 "
    return
  done
  return 1
}

# Never for a node with slots, or with half-moved ones.
old_id=$(awk '$3 ~ /myself/ && NF == 8 { print $1 }' ${NODE_FILE} 2>/dev/null)
if [ -n "$old_id" ] && is_forgotten "$old_id"; then
  new_id=$(head -c 32 /dev/urandom | sha256sum | cut -c1-40)
  echo "keelhook: the cluster has forgotten node $old_id, so this server joins as $new_id"
  # In place and as long as before, so that a full volume cannot cut it short.
  renamed=$(sed "s/$old_id/$new_id/g" ${NODE_FILE}) && printf '%s\n' "$renamed" 1<>${NODE_FILE}
fi`;
