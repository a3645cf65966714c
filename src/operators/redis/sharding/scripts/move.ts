// Moves slots key by key, for servers that cannot do it by themselves. It only ever goes forwards: wherever an earlier
// run stopped, clients are still sent to the source first, so the source's copy of a key is the one that counts.
import { MAX_LAG_SECONDS, sh } from '../../scripts/library.ts';
import { MOVER_USER } from '../names.ts';

/** How many slots are half moved at a time. */
export const BATCH = 64;
/** MIGRATE blocks the source, so this is below the node timeout. */
const MIGRATE_TIMEOUT_MS = 10_000;

/** `SLOTS` is as in the status, and `LOGIN` is what the client needs beside a host. */
export const MOVE_SCRIPT = sh`set -uf
cli=$(command -v redis-cli || command -v valkey-cli)
stop=''
trap 'stop=1' TERM INT
fail() { echo "detail=$1" | tee /dev/termination-log; exit 1; }

# on HOST: sends its input. Replies are quoted as commands are, so any key can be sent back.
on() { timeout 60 "$cli" -h "$1" $LOGIN --no-raw 2>&1; }
each() { for slot in $batch; do echo "cluster $1 $slot $2"; done; }

# The client goes on after an error, and each MIGRATE to a target that has gone would block the source anew.
replies=/dev/shm/replies-$$
mkfifo "$replies" || fail 'it cannot write to /dev/shm'
trap 'rm -f "$replies"' EXIT
# Passes on each command once the last has been answered with OK. Reads replies from 3, and writes the last to 4.
in_turn() {
  reply=OK
  while [ "$reply" = OK ] && IFS= read -r line; do
    [ -n "$line" ] || continue
    printf '%s\n' "$line"
    while IFS= read -r reply <&3; do
      case $reply in '('[0-9]*'s)') continue ;; NOKEY) reply=OK ;; esac
      break
    done
  done
  printf '%s\n' "$reply" >&4
}
# must HOST STEP: fails unless every reply is OK. Only the first word of an error is shown, as the rest can quote a key.
must() {
  # BusyBox's timeout would keep 4 open for a second more.
  last=$({ in_turn 3<"$replies" | on "$1" >"$replies" 4>&-; } 4>&1)
  [ "$last" = OK ] || fail "$2 failed on $1: $(echo "\${last:-no answer}" | sed -e 's/ERR Target instance replied with error: //' -e 's/^(error) \([A-Z]*\).*/\1/' -e 's/:.*//')"
}

# The IP may have passed to another pod. A source that is not the master of these slots refuses SETSLOT by itself.
check_target() {
  state=$(printf '%s\n' 'cluster myid' 'info replication' 'config get appendfsync' | on "$TARGET")
  case $state in *"$TARGET_ID"*role:master*) ;; *) fail 'the target has changed or does not answer' ;; esac
  [ "$(echo "$state" | grep -c 'state=online.*lag=[0-${MAX_LAG_SECONDS}]\([^0-9]\|$\)')" -ge "$REPLICAS" ] ||
    fail 'a replica of the target is not replicating'
  case $state in *state=online* | *'"always"'*) ;; *) fail 'the target has no replica and does not sync every write' ;; esac
}

# One MIGRATE for each slot. Any reply but a list of keys stays as it is, and then fails as a command.
migrations() {
  each getkeysinslot 100 | { on "$SOURCE" || echo failed; } | awk '
    /^\((empty array|[0-9.]+s)\)$/ { next }
    /^ *1\) / { printf "\nmigrate %s %s \"\" 0 ${MIGRATE_TIMEOUT_MS} replace auth2 ${MOVER_USER} %s keys", ENVIRON["TARGET"], ENVIRON["PORT"], ENVIRON["REDISCLI_AUTH"] }
    sub(/^ *[0-9]+\) /, "") { printf " %s", $0; next }
    { printf "\nfailed" }'
}

move_batch() {
  check_target
  each setslot "importing $SOURCE_ID" | must "$TARGET" importing || exit
  each setslot "migrating $TARGET_ID" | must "$SOURCE" migrating || exit
  while commands=$(migrations) && [ -n "$commands" ]; do
    printf '%s\n' "$commands" | must "$SOURCE" MIGRATE || exit
  done
  # A source that has restarted or been replaced may have taken new keys, or may not have shown its own.
  [ "$(echo 'cluster nodes' | on "$SOURCE" | grep "^$SOURCE_ID [^ ]* myself,master" | grep -c -F "[\${batch##* }->-$TARGET_ID]")" = 1 ] ||
    fail 'the source has changed'
  each setslot "node $TARGET_ID" | must "$TARGET" 'taking over' || exit
  each setslot "node $TARGET_ID" | must "$SOURCE" 'handing over' || exit
  echo "moved the slots up to \${batch##* }"
  batch='' size=0
}

batch='' size=0
for range in $(echo "$SLOTS" | tr , ' '); do
  for next in $(seq "\${range%-*}" "\${range#*-}"); do
    [ -z "$stop" ] || fail 'it was stopped'
    batch="$batch $next" size=$((size + 1))
    [ "$size" -lt ${BATCH} ] || move_batch
  done
done
[ -z "$batch" ] || move_batch
`;
