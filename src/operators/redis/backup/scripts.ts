// What the Jobs' containers run, in POSIX sh. All that varies comes in variables. A container reports in its
// termination message, as lines of NAME=VALUE; failures.ts has the words for each reason.
import { USERS } from '../config/users.ts';
import { MAX_LAG_SECONDS, PATHS, sh } from '../scripts/library.ts';
import { TLS_FILES } from '../shared/client.ts';

export const WORK = '/mnt/work';
/** The exit code of a failure that another pod may not meet. */
export const TRY_AGAIN = 75;
/** How long a replica gets to catch up, before the master is asked. */
const CATCH_UP_SECONDS = 5;
const STAGE = '/data/keelhook-restoring';
/** Holds the uid of the cluster for which a dump was put here. */
const RESTORED = '/data/keelhook-restored';

const COMMON = sh`set -u
cd ${WORK}
child=''
# A container's first process is sent only the signals that it handles, and handles none while a command runs.
trap '[ -z "$child" ] || kill "$child"; wait; exit 143' TERM INT
run() { "$@" & child=$!; wait "$child"; }
report() { printf '%s\n' "$@" | tee /dev/termination-log; }
fail() { report "reason=$1" "detail=\${2:-}"; exit 1; }
fail_for_now() { report "reason=$1" "detail=\${2:-}"; exit ${TRY_AGAIN}; }
# value NAME TEXT: from a reply to INFO, or from an .info file.
value() { printf '%s\n' "$2" | tr -d '\r' | sed -n "s/^$1[:=]//p"; }
checksum() { sha256sum <"$1" | cut -c1-64; }
`;

const CLIENT = sh`cli=$(command -v redis-cli || command -v valkey-cli)
`;

/** The directives of the cluster that decide whether a dump loads, and how much memory it then takes. */
const LOADING_DIRECTIVES = [
  ...['databases', 'loadmodule', 'rdb-version-check', 'proto-max-bulk-len', 'list-compress-depth'],
  '[a-z]+-max-(listpack|ziplist|intset)-[a-z]+',
].join('|');

const LOAD = sh`${CLIENT}
said() { grep -q -i -E "$1" load.log; }
explain_load() {
  tail -n 30 load.log
  format=$(head -c 9 "$1" | tr -c -d 'A-Z0-9')
  [ "$2" != 137 ] || fail OutOfMemory
  ! said "can't handle RDB format" || fail DumpTooNew "$format"
  case $format in VALKEY*) ! said 'wrong signature' || fail DumpTooNew "$format" ;; esac
  ! said 'contains (AUX )?module data' || fail ModuleMissing
  ! said 'configured to handle more than' || fail TooFewDatabases
  ! said 'short read|wrong signature|RDB (error|CRC)|error loading|internal error in RDB' || fail DumpDamaged
  fail ServerFailed "exit code $2"
}

# load FILE: has a server of the cluster's image, which nothing else can reach, load it. Sets "keys".
load() {
  product=redis
  ! command -v valkey-server >/dev/null || product=valkey
  {
    grep -i -E '^(${LOADING_DIRECTIVES})[[:space:]]' /etc/redis/redis.conf
    printf '%s\n' 'port 0' 'unixsocket ${WORK}/load.sock' 'save ""' "dir \${1%/*}" "dbfilename \${1##*/}"
  } >load.conf
  # The entry point is where Redis 8 loads its modules.
  $(command -v docker-entrypoint.sh) "$product-server" ${WORK}/load.conf >load.log 2>&1 &
  child=$!
  until info=$("$cli" -s load.sock info persistence 2>/dev/null) && [ "$(value loading "$info")" = 0 ]; do
    kill -0 "$child" 2>/dev/null || { wait "$child"; explain_load "$1" $?; }
    sleep 0.2
  done
  keys=$(value rdb_last_load_keys_loaded "$info")
  "$cli" -s load.sock shutdown nosave
  wait "$child"
}
`;

const TOOL = sh`export RCLONE_CONFIG=/dev/null RCLONE_CONTIMEOUT=20s RCLONE_LOW_LEVEL_RETRIES=4 RCLONE_RETRIES=2
found() { detail=$(grep -o -E "$1" tool.log | tail -n 1) && [ -n "$detail" ]; }
# Runs rclone. Returns only if that succeeds, or finds no such file.
tool() {
  run rclone "$@" 2>tool.log && return
  status=$?
  cat tool.log >&2
  ! found 'InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken[A-Za-z]*|AccessDenied|Forbidden' ||
    fail AccessDenied "$detail"
  ! found 'permission denied|read-only file system' || fail AccessDenied "$detail"
  ! found '[A-Za-z]*(QuotaExceeded|StorageFull)|no space left on device|disk quota exceeded' || fail StorageFull "$detail"
  ! found NoSuchBucket || fail BucketMissing
  ! found 'x509: [a-z ]*[a-z]' || fail CertificateRefused "$detail"
  ! found 'connection refused|no such host|i/o timeout|network is unreachable|no route to host|server misbehaving' ||
    fail_for_now StorageUnreachable "$detail"
  case $status in 3 | 4) return 1 ;; 126 | 127) fail ToolMissing ;; esac
  found 'api error [A-Za-z]+' || detail="exit code $status"
  fail_for_now TransferFailed "$detail"
}
`;

const REPLICA_TLS = [
  "'tls-replication yes'",
  `'tls-ca-cert-file ${TLS_FILES.ca}'`,
  `'tls-cert-file ${TLS_FILES.certificate}'`,
  `'tls-key-file ${TLS_FILES.key}'`,
].join(' ');

/** In cluster mode, a server that has restarted is a master at once, perhaps with none of the data. */
const SKIP_IF_HELD = `
      [ -z "$(value min_slaves_good_slaves "$info")" ] || continue`;

/** `SERVERS` are the addresses of one shard's servers, and `LOGIN` is what the client needs beside a host. */
export const dumpScript = (isSharded: boolean): string => sh`${COMMON}${CLIENT}
# Fails unless the server is of this cluster, as a name can resolve to a stranger's IP.
look_at() {
  info=$(printf '%s\n' 'acl whoami' 'info server replication' | timeout 5 "$cli" -h "$1" $LOGIN)
  [ "$(printf '%s\n' "$info" | head -n 1)" = ${USERS.admin} ]
}

has_caught_up() {
  look_at "$1" && [ "$(value master_link_status "$info"):$(value master_replid "$info")" = "up:$id" ] &&
    [ "$(value master_last_io_seconds_ago "$info")" -le ${MAX_LAG_SECONDS} ] &&
    [ "$(value slave_repl_offset "$info")" -ge "$offset" ]
}

master='' replicas=''
for host in $SERVERS; do
  look_at "$host" || continue
  case $(value role "$info"):$(value master_link_status "$info") in
    master:*)${isSharded ? SKIP_IF_HELD : ''}
      [ -z "$master" ] || fail_for_now NoSource 'two are masters'
      master=$host id=$(value master_replid "$info") offset=$(value master_repl_offset "$info") ;;
    slave:up) replicas="$replicas $host" ;;
  esac
done
[ -n "$master" ] || fail_for_now NoSource

# Only a replica that has all that the master had just now, so that no write from before the backup is missing.
choose_source() {
  for _ in $(seq ${CATCH_UP_SECONDS}); do
    for source in $replicas; do has_caught_up "$source" && return; done
    [ -z "$replicas" ] || sleep 1
  done
  source=$master
  look_at "$source" && [ "$(value master_replid "$info")" = "$id" ]
}
choose_source || fail_for_now NoSource

# Valkey's client asks for an old format, which cannot hold a hash field's expiry, so a server asks instead. It is held
# at the first key and ended there, so it acknowledges no write.
receive_as_replica() {
  {
    printf '%s\n' 'port 0' 'unixsocket ${WORK}/dump.sock' 'dir ${WORK}' 'save ""' 'key-load-delay 2000000000'
    printf '%s\n' 'replica-priority 0' 'replica-announced no' 'masteruser ${USERS.admin}' "masterauth $REDISCLI_AUTH"
    case $LOGIN in *--tls*) printf '%s\n' ${REPLICA_TLS} ;; esac
  } | valkey-server - --replicaof "$source" "$PORT" >dump.log 2>&1 &
  child=$!
  until [ -e dump.rdb ] || [ "$(grep -c -i 'connecting to' dump.log)" -gt 1 ] || ! kill -0 "$child"; do sleep 0.2; done
  kill -9 "$child"
  [ -e dump.rdb ]
}

run_id=$(value run_id "$info") server=$(value valkey_version "$info")
: >dump.log
if [ -n "$server" ]; then
  server="valkey $server"
  receive_as_replica
else
  server="redis $(value redis_version "$info")"
  run "$cli" -h "$source" $LOGIN --rdb dump.rdb 2>dump.log
fi
status=$?
cat dump.log
! grep -q -i 'no space left' dump.log || fail ScratchFull
[ "$status" = 0 ] && look_at "$source" && [ "$(value run_id "$info")" = "$run_id" ] ||
  fail_for_now DumpInterrupted "\${source%%.*}"
printf '%s\n' "shards=$SHARDS" "source=\${source%%.*}" "server=$server" >dump.info
`;

export const CHECK_SCRIPT = sh`${COMMON}${LOAD}
load ${WORK}/dump.rdb
printf '%s\n' "keys=$keys" "size=$(stat -c %s dump.rdb)" "sha256=$(checksum dump.rdb)" >>dump.info
`;

/** The .info file goes last, so a dump that has one is whole. */
export const UPLOAD_SCRIPT = sh`${COMMON}${TOOL}
umask 007
store() {
  tool copyto --ignore-times "dump.$1" "$LOCATION/$NAME.$1" || fail_for_now TransferFailed
  case $LOCATION in /*) sync "$LOCATION/$NAME.$1" "$LOCATION" || fail StorageFull ;; esac
}
store rdb
tool hashsum sha256 --download "$LOCATION/$NAME.rdb" >stored.sum
[ "$(cut -c1-64 stored.sum)" = "$(value sha256 "$(cat dump.info)")" ] || fail_for_now StoredCopyDiffers
store info
report "$(cat dump.info)"
`;

/** Only the files that a backup writes, whatever else is in its folder. */
export const REMOVE_SCRIPT = sh`${COMMON}${TOOL}
tool delete --include '/dump-*.{info,rdb}{,.*.partial}' "$LOCATION"
case $LOCATION in /*) rmdir "$LOCATION" 2>/dev/null ;; esac
exit 0
`;

/** A volume that no server has used may hold an earlier attempt for this cluster. A failure leaves no download. */
const ENSURE_UNUSED = sh`trap '[ $? != 1 ] || rm -rf ${STAGE}' EXIT
ensure_unused() {
  [ ! -e ${PATHS.history} ] || fail VolumeInUse
  [ "$(cat ${RESTORED} 2>/dev/null)" != "$CLUSTER_UID" ] || return 0
  for file in /data/*.rdb /data/*.aof /data/*/*.manifest; do [ ! -e "$file" ] || fail VolumeInUse; done
}
`;

/** `SHA256` is empty unless a RedisBackup has told it. */
export const DOWNLOAD_SCRIPT = sh`${COMMON}${TOOL}${ENSURE_UNUSED}
ensure_unused
rm -rf ${STAGE}
mkdir ${STAGE} || fail VolumeNotWritable
fetch() { tool copyto "$1" "$2" && [ -f "$2" ] || fail DumpMissing "\${1##*/}"; }
file=$LOCATION expected=\${SHA256:-} shards=1
case $LOCATION in
  *.rdb) ;;
  *)
    fetch "$LOCATION/$NAME.info" dump.info
    info=$(cat dump.info)
    file=$LOCATION/$NAME.rdb expected=\${expected:-$(value sha256 "$info")} shards=$(value shards "$info")
    [ -n "$expected" ] && [ -n "$shards" ] || fail DumpDamaged "$NAME.info" ;;
esac
[ "$shards" = "$SHARDS" ] || fail ShardsDiffer "it has $shards"
fetch "$file" ${STAGE}/dump.rdb
[ -z "$expected" ] || [ "$(checksum ${STAGE}/dump.rdb)" = "$expected" ] ||
  fail DumpDamaged "its $(stat -c %s ${STAGE}/dump.rdb) bytes have another checksum"
`;

/** The dump gets the name that a server looks for only once a server has loaded it. */
export const PLACE_SCRIPT = sh`${COMMON}${LOAD}${ENSURE_UNUSED}
load ${STAGE}/dump.rdb
name=$(grep -i '^dbfilename[[:space:]]' /etc/redis/redis.conf | tail -n 1 | sed 's/^[^[:space:]]*[[:space:]]*//' | tr -d "\"'")
ensure_unused
echo "$CLUSTER_UID" >${RESTORED} && sync ${RESTORED} ${STAGE}/dump.rdb &&
  mv ${STAGE}/dump.rdb "/data/\${name:-dump.rdb}" && rmdir ${STAGE} && sync /data || fail VolumeNotWritable
report "keys=$keys"
`;
