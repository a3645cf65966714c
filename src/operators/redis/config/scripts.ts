// POSIX sh, since Alpine images have no bash. They hold no text of the user's: all that varies comes in variables.
// Any change here restarts every pod of every cluster.
import { PORTS } from '../names.ts';

const PREAMBLE = String.raw`#!/bin/sh
set -u
cli=$(command -v redis-cli || command -v valkey-cli)
address=$POD_NAME.$CLUSTER_NAME-$COMPONENT-peer.$NAMESPACE.svc
`;

export const START_SCRIPT = String.raw`${PREAMBLE}set -e
server=$(command -v redis-server || command -v valkey-server)
conf=/run/redis/$COMPONENT.conf

# As \xNN escapes, any byte is safe in the file. printf is built in, so the password is in no argument list.
password() {
  [ -n "${'$'}{REDISCLI_AUTH:-}" ] || return 0
  printf '%s "' "$1"
  for byte in $(printf %s "$REDISCLI_AUTH" | od -An -v -tx1); do printf '\\x%s' "$byte"; done
  printf '"\n'
}

# With appendonly on, Redis ignores the snapshot, even if the log is missing or dates from before it was turned off.
log_is_behind() {
  set -- /data/*.rdb
  [ -e "$1" ] || return 1
  for log in /data/*/*.manifest /data/*.aof; do
    if [ -e "$log" ] && ! [ /data/.appendonly-off -nt "$log" ]; then return 1; fi
  done
}

# Written anew on each start: Sentinel makes servers rewrite this file, and a leftover would bring back an old role.
rm -f "$conf"
cat "/etc/redis/$COMPONENT.conf" >"$conf"
password requirepass >>"$conf"

if [ "$COMPONENT" = sentinel ]; then
  echo "sentinel announce-ip $address" >>"$conf"
  echo "sentinel myid $(printf %s "$NAMESPACE/$POD_NAME" | sha1sum | cut -c1-40)" >>"$conf"
  exec "$server" "$conf" --sentinel
fi

password masterauth >>"$conf"
# Parked: a replica of nothing takes no writes, feeds no replica, and cannot be promoted by Sentinel.
printf '%s\n' "replica-announce-ip $address" 'replicaof 127.0.0.1 0' 'replica-priority 0' >>"$conf"
if [ "$(grep -x -E 'appendonly (yes|no)' "$conf" | tail -n 1)" != 'appendonly yes' ] || log_is_behind; then
  echo 'appendonly no' >>"$conf"
  touch /data/.appendonly-off
fi

# The image's entry point is where Redis 8 loads its modules. It recognises the server by its bare name.
if command -v docker-entrypoint.sh >/dev/null; then exec docker-entrypoint.sh "$(basename "$server")" "$conf"; fi
exec "$server" "$conf"
`;

export const READY_SCRIPT = String.raw`${PREAMBLE}
# The client exits with 0 on an error reply, so only the text of a reply counts.
case $COMPONENT:$1 in
  redis:live) "$cli" -p ${PORTS.redis} ping | grep -q -E '^(PONG|LOADING|MASTERDOWN|BUSY)' ;;
  redis:ready)
    info=$("$cli" -p ${PORTS.redis} info)
    echo "$info" | grep -q '^loading:0' && echo "$info" | grep -q -E '^(role:master|master_link_status:up)'
    ;;
  sentinel:live) "$cli" -p ${PORTS.sentinel} ping | grep -q '^PONG' ;;
  sentinel:ready) "$cli" -p ${PORTS.sentinel} sentinel master "$CLUSTER_NAME" | grep -q -x quorum ;;
  *) exit 2 ;;
esac
`;

export const STOP_SCRIPT = String.raw`${PREAMBLE}
# A master hands over to a replica before it stops. Keelhook is not needed for that.
deadline=$(($(date +%s) + 18))
redis() { timeout 2 "$cli" -p ${PORTS.redis} "$@" | tr -d '\r'; }
sentinel() { timeout 2 "$cli" -h "$CLUSTER_NAME-sentinel-peer.$NAMESPACE.svc" -p ${PORTS.sentinel} sentinel "$1" "$CLUSTER_NAME" 2>/dev/null; }
says() { redis info replication | grep -q "^$1"; }
await() {
  until "$@"; do
    [ "$(date +%s)" -lt "$deadline" ] || return 1
    sleep 0.1
  done
}
replicas() { redis info replication | awk -F '[=,]' '/^slave[0-9]+:.*state=online/ { print $2, $8 }'; }
caught_up() { replicas | awk -v offset="$offset" '$2 < offset { behind = 1 } END { exit behind }'; }
moved() { master=$(sentinel get-master-addr-by-name | head -n 1) && is_synced "$master"; }
is_synced() { [ -n "$1" ] && echo "$synced" | grep -q -F -- "$1 "; }

# What Sentinel knows of a replica can be ten seconds old, and that replica may have come back empty since.
sentinel_is_current() {
  [ "$(sentinel get-master-addr-by-name | head -n 1)" = "$address" ] || return 1
  for candidate in $(sentinel replicas | awk 'NR % 2 { key = $0; next } { field[key] = $0 }
      key == "slave-priority" && $0 != 0 && field["flags"] == "slave" { print field["ip"] }'); do
    is_synced "$candidate" || return 1
  done
}

through_sentinel() {
  redis client pause 20000 write >/dev/null
  offset=$(redis info replication | awk -F : '/^master_repl_offset:/ { print $2 }')
  if await caught_up && [ "$(sentinel failover)" = OK ]; then
    # If this times out, writes stay paused until the server stops: a replica may yet be promoted.
    await moved || return 0
    redis replicaof "$master" ${PORTS.redis} >/dev/null
  fi
  redis client unpause >/dev/null
  says role:slave
}

synced=$(replicas)
says role:master && [ -n "$synced" ] || exit 0
if ! { sentinel_is_current && through_sentinel; }; then
  redis failover timeout 5000 >/dev/null
  await says master_failover_state:no-failover
fi
# Keelhook moves the Service sooner if it can still ask this server, than if it must wait for it in vain.
sleep 2
`;
