// The scripts are POSIX sh, since Alpine images have no bash. They hold no text of the user's: all that varies comes
// in variables and files. Any change to one restarts every pod of every cluster.
import { REPORT_USER, USERS } from '../config/users.ts';
import { PORTS } from '../names.ts';

/** A script as it is written, in which `\${` stands for the shell's `${`. */
export function sh(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values).replaceAll('\\${', '${');
}

/** The key of the ConfigMap that lets a lone server promote itself. */
export const ALONE_KEY = 'alone';

export const PATHS = {
  users: '/etc/redis-users',
  password: '/etc/redis-password',
  alone: `/etc/redis/${ALONE_KEY}`,
  /** The admin password that the running process accepts. */
  login: '/run/redis/login',
  stopping: '/run/redis/stopping',
  history: '/data/keelhook-history',
  logTurnedOff: '/data/.appendonly-off',
} as const;

/** Enough of a replication id to tell it from any other. */
export const ID_LENGTH = 12;
/** A replica that its master has not heard from for longer does not count as replicating. */
export const MAX_LAG_SECONDS = 3;

/** What only some clusters use. Without it, the scripts have no trace of it, so that no other pod restarts. */
export interface Extras {
  readonly hasTls: boolean;
  /** Users that come from a Secret. */
  readonly hasAcl: boolean;
  /** For the ConfigMap, not for the pods' hash: it adds the lines that are worth no restart. */
  readonly isServed?: boolean;
}

/** The port that goes with a master's address. */
export const linkPort = ({ hasTls }: Extras): string => (hasTls ? '$(link_port)' : String(PORTS.redis));

export const libraryScript = ({ hasTls }: Extras): string => sh`# What the other scripts share.
set -uf
cli=$(command -v redis-cli || command -v valkey-cli)
address=$POD_NAME.$CLUSTER_NAME-$COMPONENT-peer.$NAMESPACE.svc
port=${PORTS.redis}
[ "$COMPONENT" = redis ] || port=${PORTS.sentinel}
lines=$(printf '\n\r')
[ ! -e ${PATHS.login} ] || read -r REDISCLI_AUTH <${PATHS.login}
export REDISCLI_AUTH

# The client exits with 0 on an error reply, so only the text of a reply counts.
ask() { "$cli" -p "$port" --user ${USERS.admin} "$@" 2>/dev/null; }
# One command an argument. They go through a pipe, so no password is in an argument list.
tell() { printf '%s\n' "$@" | ask >/dev/null; }
clock() { read -r now _ </proc/uptime; now=\${now%.*}; }

# ask_peer HOST PORT COMMAND...: fails unless the peer is of this cluster, as a name can resolve to a stranger's IP.
ask_peer() {
  peer_host=$1 peer_port=$2
  shift 2
  reply=$(printf '%s\n' 'acl whoami' "$@" | timeout 2 "$cli" -h "$peer_host" ${hasTls ? '$(peer_options "$peer_port")' : '-p "$peer_port"'} --user ${USERS.admin} 2>/dev/null)
  [ "\${reply%%[$lines]*}" = ${USERS.admin} ]
}

short_id() { value=\${value%${'?'.repeat(40 - ID_LENGTH)}}; }

# Reads this server's state. "online" are its replicas, and "acking" those that have just acknowledged an offset.
look() {
  role='' source='' link='' idle=0 priority=0 online='' acking='' good='' has_keys='' loading=1 least_acked=''
  IFS=$lines
  for line in $(ask info replication persistence keyspace); do
    value=\${line#*:}
    case $line in
      role:*) role=$value ;;
      master_host:*) source=$value ;;
      master_port:0) source='' ;;
      master_link_status:*) link=$value ;;
      master_last_io_seconds_ago:*) idle=$value ;;
      slave_priority:*) priority=$value ;;
      slave[0-9]*state=online*) count_replica ;;
      min_slaves_good_slaves:*) good=$value ;;
      master_failover_state:*) failover=$value ;;
      master_replid:*) short_id && id=$value ;;
      master_replid2:*) short_id && previous_id=$value ;;
      master_repl_offset:*) offset=$value ;;
      second_repl_offset:*) fork=$((value - 1)) ;;
      repl_backlog_active:*) has_backlog=$value ;;
      loading:*) loading=$value ;;
      rdb_bgsave_in_progress:*) saving=$value ;;
      rdb_last_bgsave_status:*) save_status=$value ;;
      aof_enabled:*) has_log=$value ;;
      aof_rewrite_in_progress:*) rewriting=$value ;;
      aof_rewrite_scheduled:1) rewriting=1 ;;
      aof_last_bgrewrite_status:*) rewrite_status=$value ;;
      aof_last_write_status:*) log_status=$value ;;
      db[0-9]*) has_keys=1 ;;
    esac
  done
  unset IFS
  [ -n "$role" ]
}

count_replica() {
  host=\${value#ip=} acked=\${value#*offset=} lag=\${value#*lag=}
  host=\${host%%,*} acked=\${acked%%,*} lag=\${lag%%,*}
  online="$online $host"
  [ "$acked" -gt 0 ] && [ "$lag" -le 1 ] || return 0
  acking="$acking $host"
  case " \${awaited:-} " in *" $host "*) [ "\${least_acked:-$acked}" -lt "$acked" ] || least_acked=$acked ;; esac
}

# look_at HOST: reads another server's state, and its agent's report.
look_at() {
  ask_peer "$1" ${PORTS.redis} 'info server replication' 'acl getuser ${REPORT_USER}' || return 1
  peer_role='' peer_run='' peer_id='' peer_offset=0 peer_priority=0 peer_reported='' peer_ancestors=''
  IFS=" $lines"
  for line in $reply; do
    value=\${line#*[:=]}
    case $line in
      role:*) peer_role=$value ;;
      run_id:*) peer_run=$value ;;
      slave_priority:*) peer_priority=$value ;;
      master_replid:*) short_id && peer_id=$value ;;
      master_repl_offset:*) peer_offset=$value ;;
      '~at='*) peer_reported=\${value%%:*} ;;
      '~ancestors='*) peer_ancestors=$value ;;
    esac
  done
  unset IFS
}

# ask_sentinel ORDINAL: whom it names as the master, and for how many seconds it has not heard from that one.
ask_sentinel() {
  sentinel=$CLUSTER_NAME-sentinel-$1.$CLUSTER_NAME-sentinel-peer.$NAMESPACE.svc
  ask_peer "$sentinel" ${PORTS.sentinel} "sentinel master $CLUSTER_NAME" || return 1
  named='' named_run='' key=''
  for word in $reply; do
    case $key in
      ip) named=$word ;;
      runid) named_run=$word ;;
      last-ok-ping-reply) unheard=$((word / 1000)) ;;
      quorum) quorum=$word ;;
    esac
    key=$word
  done
  case $named in "$CLUSTER_NAME"-redis-*."$CLUSTER_NAME-redis-peer.$NAMESPACE.svc") ;; *) return 1 ;; esac
}

# is_vouched_for VOTES: that many sentinels name this server, and hear from it. By default, a majority.
# Sets rival if one names a server that does not replicate from this one.
is_vouched_for() {
  votes=0 voter=0 quorum=2 rival=''
  while [ "$voter" -lt $((2 * quorum)) ]; do
    if ask_sentinel "$voter"; then
      if [ "$named" = "$address" ] && [ "$unheard" -lt 2 ]; then votes=$((votes + 1)); fi
      case " $address $online " in *" $named "*) ;; *) rival=$named ;; esac
    fi
    [ "$votes" -lt "\${1:-$quorum}" ] || return 0
    voter=$((voter + 1))
  done
  return 1
}

# The line that the agent keeps on the volume; history.sh says what is in it.
read_history() {
  stored='' log=-
  [ ! -s ${PATHS.history} ] || read -r stored log _ <${PATHS.history}
  case $log in *:*:*:*) ;; *) log=- ;; esac
}
${hasTls ? '\n. /etc/redis/tls.sh\n' : ''}`;
