// Shell that runs in pods. Users' text reaches it only as variables and arguments.

export const JOURNAL_DIRECTORY = '/bk/journal';

/** What the exit codes of `CLEAN_UP_ZNODES` mean. */
export const CLEANUP_FAILURES: Readonly<Record<number, string>> = {
  10: 'ZooKeeper did not answer, or refused to list the znodes',
  11: 'some znodes could not be deleted',
};

/**
 * Needs ZK_URL and ZNODE. With SPARED, a list of names, it keeps those children and the znode itself.
 * zkCli.sh exits with 1 for a missing znode and a dead server alike, so only a listing counts as proof.
 */
export const CLEAN_UP_ZNODES = String.raw`set -fu
zk() { zkCli.sh -waitforconnection -timeout 5000 -server "$ZK_URL" "$@" 2>&1; }
doomed() {
  answer=$(zk ls "$ZNODE")
  printf '%s\n' "$answer" | grep -qxF "Node does not exist: $ZNODE" && return
  listing=$(printf '%s\n' "$answer" | grep -x '\[.*\]') || { printf '%s\n' "$answer" | tail -n 20 >&2; return 1; }
  [ -n "$SPARED" ] || { printf '%s\n' "$ZNODE"; return; }
  printf '%s\n' "$listing" | sed -e 's/^\[//' -e 's/\]$//' -e 's/, /\n/g' | while IFS= read -r child; do
    [ -z "$child" ] || printf '%s\n' "$SPARED" | grep -qxF -e "$child" || printf '%s\n' "$ZNODE/$child"
  done
}
paths=$(doomed) || exit 10
[ -n "$paths" ] || exit 0
printf '%s\n' "$paths" | while IFS= read -r path; do
  printf 'Deleting %s\n' "$path"
  zk deleteall "$path" </dev/null | tail -n 1
done
paths=$(doomed) || exit 10
[ -z "$paths" ] || { printf 'Still there: %s\n' "$paths" >&2; exit 11; }
`;

/**
 * Needs ZK_URL, LEDGERS_ZNODE, JOURNAL and CLASSPATH. The Job's pod has another address than the bookie had, so the id
 * comes from the bookie's cookie. It is given as `advertisedAddress`, since BookKeeper 4.5 has no flag for it.
 * The image's launcher is not used: it works only after the entry point has patched it.
 * When its main thread dies, as it does without ZooKeeper, the others keep the JVM alive for ever.
 */
export const DRAIN_BOOKIE = String.raw`set -eu
id=$(find "$JOURNAL" -path '*/current/VERSION' -exec sed -n 's/^bookieHost: "\(.*\)"$/\1/p' {} + 2>/dev/null | sort -u)
if [ "$(printf '%s\n' "$id" | wc -l)" -ne 1 ] || ! printf '%s\n' "$id" | grep -qxE '[A-Za-z0-9.-]+:[0-9]+'; then
  echo "The journal does not hold the cookie of exactly one bookie" >&2
  exit 1
fi
conf=$(mktemp)
printf '%s\n' "zkServers=$ZK_URL" "zkLedgersRootPath=$LEDGERS_ZNODE" allowLoopback=true >"$conf"
printf '%s\n' "$id" | sed 's/^\(.*\):\(.*\)$/advertisedAddress=\1\nbookiePort=\2/' >>"$conf"
echo "Decommissioning $id"
errors=$(mktemp)
trap 'cat "$errors" >&2' EXIT
java -Xmx256m org.apache.bookkeeper.bookie.BookieShell -conf "$conf" decommissionbookie 2>"$errors" &
shell=$!
while kill -0 "$shell" 2>/dev/null; do
  if grep -q '^Exception in thread "main"' "$errors"; then kill "$shell"; exit 1; fi
  sleep 1
done
wait "$shell"
`;

/** Unquoted for the glob; with no field separator, spaces stay part of the name. */
export const COPY_PLUGIN = 'IFS=; cp -- $1 "$2"';

/** Passes when `test`, which gets the address as `$url`, passes over HTTP or else over HTTPS. */
function overEitherScheme(port: number, path: string, test: string): string[] {
  const attempt = `url="$scheme://localhost:${port}${path}"; ${test} && exit 0`;
  return ['/bin/sh', '-c', `for scheme in http https; do ${attempt}; done; exit 1`];
}

/** The health paths answer 200 whether the body is `true` or `false`. */
export function healthCommand(port: number, aspect: 'readiness' | 'liveness'): string[] {
  return overEitherScheme(port, `/v1/health/${aspect}`, 'curl -sk "$url" | grep -qx true');
}

/** For controllers without health paths. One that refuses made-up credentials has loaded its handlers. */
export function scopesCommand(port: number, hasAuthentication: boolean): string[] {
  const test = hasAuthentication
    ? `curl -sk -u probe:probe -o /dev/null -w '%{http_code}' "$url" | grep -qx 401`
    : `curl -sk -H 'accept: application/json' "$url" | grep -q '"_system"'`;
  return overEitherScheme(port, '/v1/scopes/', test);
}
