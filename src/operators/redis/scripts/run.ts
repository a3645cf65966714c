import {
  NO_SENTINEL_CHANNEL,
  NO_STEERING,
  NO_VOTING,
  REPLICA_RULES,
  REPORT_USER,
  USERS,
  WATCH_RULES,
} from '../config/users.ts';
import { PASSWORD_KEY } from '../names.ts';
import { CONFIG_NOTE_USER, RULES_MARK } from '../shared/acl.ts';
import { ACL_MOUNT } from '../shared/users.ts';
import { type Extras, MAX_LAG_SECONDS, PATHS, sh } from './library.ts';

const ADD_USERS = sh`
# add_users FILE: Redis refuses a second line for a user, and an ACL file keeps those of earlier starts.
add_users() {
  own=${ACL_MOUNT.mountPath}/$COMPONENT
  [ -s "$own" ] || return 0
  others=$(awk 'NR == FNR { own[$2]; next } !(tolower($1) == "user" && ($2 in own || $2 != "default" && /[(]${RULES_MARK}/))' "$own" "$1")
  printf '%s\n' "$others" | cat - "$own" >"$1"
}`;

export const lineIf = (isUsed: boolean, line: string): string => (isUsed ? `\n${line}` : '');

export const preamble = ({ hasAcl }: Extras): string => sh`#!/bin/sh
# Writes the configuration and starts the process.
# A container's first process is sent only the signals that it handles, and the kubelet does not ask twice.
trap 'exit 143' TERM INT
. /etc/redis/library.sh
set -e +f
# The image's entry point recognises the server by its bare name. Valkey's image has both names, and goes by its own.
product=redis
! command -v valkey-server >/dev/null || product=valkey
entry_point=$(command -v docker-entrypoint.sh || :)
conf=/run/redis/$COMPONENT.conf

secret() { cat "${PATHS.users}/$1"; }
digest() { echo "#$(sha256sum <"$1" | cut -c1-64)"; }
add() { printf '%s\n' "$@" >>"$conf"; }
# The entry point then gives up root. Redis 8's first repairs ownership only where it finds nothing but its own files.
is_root() { [ -n "$entry_point" ] && [ "$(id -u)" = 0 ]; }
give_away() { chown -R "$product" "$@" || :; }${lineIf(hasAcl, ADD_USERS)}

# Written anew on each start: Sentinel makes servers rewrite this file, and a leftover would bring back an old role.
rm -f "$conf" ${PATHS.stopping}
cat "/etc/redis/$COMPONENT.conf" >"$conf"
echo "$(secret admin)" >${PATHS.login}
password=nopass
[ ! -s ${PATHS.password}/${PASSWORD_KEY} ] || password=$(digest ${PATHS.password}/${PASSWORD_KEY})
default_user="user default on $password ~* &* +@all"
admin_user="user ${USERS.admin} on $(digest ${PATHS.users}/admin) &* +@all"`;

const NOTE_DIRECTIVES = sh`# An editor may have left the last line without an end.
[ -z "$(tail -c 1 "$users")" ] || echo >>"$users"
directives=$(sed -n '/^# user ${CONFIG_NOTE_USER} /s/^# //p' "$conf")
[ -z "$directives" ] || printf '%s\n' "$directives" >>"$users"`;

/** Sets `users` to the file that takes a server's users, and adds the user `default` to it. */
export const usersFile = (
  isServed = false,
): string => sh`# Redis takes its users from the configuration or from an ACL file, never from both.
users=$(cd /data && sed -n 's/^aclfile //p' "$conf" | tail -n 1 | tr -d "\"'")
case $users in '') users=$conf ;; /*) ;; *) users=/data/$users ;; esac
[ "$users" = "$conf" ] || sed -i '/^user ${USERS.admin}[ -]/d' "$users"${lineIf(isServed, NOTE_DIRECTIVES)}
grep -q '^user default ' "$users" || printf '\n%s\n' "$default_user ${NO_STEERING} ${NO_SENTINEL_CHANNEL}" >>"$users"`;

/** Runs the server and its agent, until the server ends. */
export const SUPERVISE = sh`! is_root || give_away /run/redis /data
set +e
# The entry point is also where Redis 8 loads its modules.
$entry_point "$product-server" "$conf" &
pid=$!
while :; do /bin/sh /etc/redis/agent.sh; sleep 1; done &

# A server that cannot save yet refuses to stop, and does not try again by itself.
trap 'while kill "$pid" 2>/dev/null; do sleep 1; done &' TERM INT
while wait "$pid"; status=$?; kill -0 "$pid" 2>/dev/null; do :; done
exit "$status"
`;

export const runScript = ({ hasTls, hasAcl, isServed }: Extras): string => sh`${preamble({ hasTls, hasAcl })}
sentinel_user="user ${USERS.sentinel} on $(digest ${PATHS.users}/sentinel)"

if [ "$COMPONENT" = sentinel ]; then
  add "$default_user ${NO_VOTING}" "$admin_user" "$sentinel_user &* +@all"
  add 'sentinel sentinel-user ${USERS.sentinel}' "sentinel sentinel-pass $(secret sentinel)"
  add "sentinel announce-ip $address" "sentinel myid $(printf %s "$NAMESPACE/$POD_NAME" | sha1sum | cut -c1-40)"${lineIf(hasAcl, '  add_users "$conf"')}
  if is_root; then give_away /run/redis; else entry_point=''; fi${lineIf(hasTls, '  ! has_tls || supervise_sentinel')}
  exec $entry_point "$product-server" "$conf" --sentinel
fi

${usersFile(isServed)}
# Parked: a replica of nothing takes no writes. It admits no replica, and to Sentinel it is down and cannot be steered.
printf '%s\n' "$admin_user" "$sentinel_user ${WATCH_RULES}" 'user ${REPORT_USER} off' \
  "user ${USERS.replica} off $(digest ${PATHS.users}/replica) ${REPLICA_RULES}" >>"$users"${lineIf(hasAcl, 'add_users "$users"')}${lineIf(hasTls, '! has_tls || add_tls')}
add 'replicaof 127.0.0.1 0' 'replica-priority 0'
add "replica-announce-ip $address" 'masteruser ${USERS.replica}' "masterauth $(secret replica)"
[ "$STOP_WRITES_WHEN_ISOLATED" != true ] || add 'min-replicas-to-write 1' 'min-replicas-max-lag ${MAX_LAG_SECONDS}'

# Redis loads the log or the dump by its setting, not by their age. So it starts with the newer, and the agent switches.
has_current_log() {
  for file in /data/*/*.manifest /data/*.aof; do
    if [ -e "$file" ] && ! [ ${PATHS.logTurnedOff} -nt "$file" ]; then return 0; fi
  done
  return 1
}
has_dump() { set -- /data/*.rdb && [ -e "$1" ]; }
read_history
WANTS_LOG=0 FROM_LOG=0
[ "$(grep -x -E 'appendonly (yes|no)' "$conf" | tail -n 1)" != 'appendonly yes' ] || WANTS_LOG=1
if has_current_log && { [ $WANTS_LOG = 1 ] || [ "$log" != - ]; }; then
  FROM_LOG=1
  add 'appendonly yes'
elif [ $WANTS_LOG = 0 ] || has_dump; then
  add 'appendonly no'
  touch ${PATHS.logTurnedOff} || :
fi
export WANTS_LOG FROM_LOG

${SUPERVISE}`;

export const PROBE_SCRIPT = sh`#!/bin/sh
. /etc/redis/library.sh
case $COMPONENT:$1 in
  redis:ready) look && [ "$loading" = 0 ] && { [ "$role" = master ] || [ "$link" = up ]; } ;;
  sentinel:ready) case $(ask sentinel master "$CLUSTER_NAME") in *quorum*) ;; *) exit 1 ;; esac ;;
  # A sentinel holds no data, so a restart is also how it gets new passwords.
  sentinel:live) [ "$(ask acl whoami)" = ${USERS.admin} ] && [ "$REDISCLI_AUTH" = "$(cat ${PATHS.users}/admin)" ] ;;
  *) exit 2 ;;
esac
`;
