import { PORTS, TLS_PORTS } from '../names.ts';
import { TLS_NOTE_USER } from '../shared/acl.ts';
import { SOCKET, TLS_ARGUMENTS, TLS_DIRECTORY, TLS_FILES } from '../shared/client.ts';
import { DIGESTED_FILES } from '../shared/tls.ts';
import { USERS } from '../config/users.ts';
import { sh } from './library.ts';

/** `linkDirectives` are those that say whether servers use TLS among themselves. */
export const tlsScript = (
  ...linkDirectives: string[]
): string => sh`# TLS. While it is being turned on or off, pods without its volume read this file too.
tls_loaded='' tls_refused=''
has_tls() { [ -e ${TLS_DIRECTORY}/stage ]; }
read_stage() { stage=listening; ! has_tls || read -r stage <${TLS_DIRECTORY}/stage; }
tls_digest() { (cd ${TLS_DIRECTORY} && cat ${DIGESTED_FILES.join(' ')}) | sha256sum | cut -c1-16; }

# Probes and hooks must work with a certificate that has expired.
if has_tls; then ask() { "$cli" -s ${SOCKET} --user ${USERS.admin} "$@" 2>/dev/null; }; fi

link_port() { read_stage; if [ "$stage" = listening ]; then echo ${PORTS.redis}; else echo ${TLS_PORTS.redis}; fi; }
announced_port() { ask info replication | sed -n "s/^slave[0-9]*:ip=$1,port=\([0-9]*\).*/\1/p" | tail -n 1; }

# peer_options PLAIN_PORT
peer_options() {
  read_stage
  if [ "$stage" = listening ]; then echo "-p $1"; else echo "-p $(($1 + 1)) ${TLS_ARGUMENTS.join(' ')}"; fi
}

# As lines of the configuration, or as the arguments of CONFIG SET.
tls_settings() {
  plain=$port links=yes
  [ "$stage" != only ] || plain=0
  [ "$stage" != listening ] || links=no
  printf '%s\n' "port $plain" "tls-port $((port + 1))" ${linkDirectives.map((name) => `"${name} $links"`).join(' ')} \
    "tls-auth-clients $(cat ${TLS_DIRECTORY}/client-certificates)" \
    'tls-cert-file ${TLS_FILES.certificate}' 'tls-key-file ${TLS_FILES.key}' 'tls-ca-cert-file ${TLS_FILES.ca}'
}

add_tls() {
  read_stage
  add "$(tls_settings)" 'unixsocket ${SOCKET}' 'unixsocketperm 777'
}

# The agent's part. The digest is taken first, so a file that changes meanwhile is loaded again.
keep_tls() {
  has_tls || return 0
  digest=$(tls_digest)
  read_stage
  if [ "$digest" != "$tls_loaded" ]; then load_tls; elif [ $((ticks % 10)) = 0 ]; then note_tls; fi
  # Whoever names a master can give only a port. While the stage changes, it may be that of the other stage.
  [ -n "$source" ] && [ "$link" != up ] || return 0
  case $(ask info replication) in
    *master_port:${TLS_PORTS.redis}*) tell 'config set tls-replication yes' ;;
    *master_port:${PORTS.redis}*) tell 'config set tls-replication no' ;;
  esac
}

note_tls() { tell "acl setuser ${TLS_NOTE_USER} reset ~digest=$digest ~stage=$stage"; }

load_tls() {
  answer=$(ask config set $(tls_settings))
  if [ "$answer" != OK ]; then
    [ "$tls_refused" = "$digest" ] || say "the TLS files are not loaded: $answer"
    tls_refused=$digest
    return 0
  fi
  [ -z "$tls_loaded" ] || say "loaded the TLS files, at the stage $stage"
  tls_loaded=$digest
  [ "$stage" != only ] || tell "client kill laddr $POD_IP:$port" "client kill laddr [$POD_IP]:$port"
  note_tls
}

# A sentinel uses TLS for all its links or for none, so it cannot reach a master at the port of the other kind.
has_wrong_port() { grep '^sentinel monitor ' "$conf" | grep -q -v " $(link_port) "; }

start_sentinel() {
  tls_loaded=$(tls_digest)
  if has_wrong_port; then
    sed -i -e "/^sentinel monitor /s/ [0-9]* \([0-9]*\)\$/ $(link_port) \1/" -e '/^sentinel known-/d' "$conf"
  fi
  sed -i '/^user ${TLS_NOTE_USER} /d' "$conf"
  add_tls
  add "user ${TLS_NOTE_USER} off ~digest=$tls_loaded ~stage=$stage"
  ! is_root || give_away /run/redis
  $entry_point "$product-server" "$conf" --sentinel &
  pid=$!
}

pause() { sleep "$1" & wait $!; }

needs_reload() {
  if ! has_wrong_port; then
    [ "$(tls_digest)" != "$tls_loaded" ] || return 1
    # One at a time, so that most can always vote.
    pause $((\${POD_NAME##*-} % 5 * 2))
  fi
  case $(ask sentinel master "$CLUSTER_NAME") in *failover_in_progress*) return 1 ;; esac
}

# Sentinel has no CONFIG SET. So its process starts again, from the file in which it keeps all that it knows.
supervise_sentinel() {
  set +e -f
  start_sentinel
  trap 'kill "$pid"; wait "$pid"; exit $?' TERM INT
  while pause 1; kill -0 "$pid" 2>/dev/null; do
    needs_reload || continue
    tell 'sentinel flushconfig'
    kill "$pid"
    wait "$pid"
    start_sentinel
  done
  wait "$pid"
  exit
}
`;
