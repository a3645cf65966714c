// No text of the user's reaches these: a listener is one of two schemes, and a number.
import type { Distribution } from '../distributions/distribution.ts';
import { PRESTO_UID, SHUTDOWN_USER_VARIABLE } from '../names.ts';
import { type Listener, urlOf } from './listener.ts';

/** The pod's own certificate never names localhost, and its environment may name a proxy. */
function curl({ scheme }: Listener, timeoutSeconds: number): string {
  return `curl --silent${scheme === 'https' ? ' --insecure' : ''} --noproxy '*' --max-time ${timeoutSeconds}`;
}

/** The status code alone is 200 before the catalogs are loaded. */
export function readinessCommand(listener: Listener, { startedTest }: Distribution): string[] {
  const url = `${urlOf(listener, 'localhost')}/v1/info`;
  return ['/bin/sh', '-c', startedTest(`${curl(listener, 4)} ${url}`)];
}

export function preStopScript(listener: Listener, { server }: Distribution): string {
  const user = server?.guardsNodes === true ? ` -H "X-Trino-User: $${SHUTDOWN_USER_VARIABLE}"` : '';
  const request = `${curl(listener, 5)} --output /dev/null`;
  const url = `${urlOf(listener, 'localhost')}/v1/info/state`;
  return `#!/bin/sh
# Asks this worker to finish its tasks, and waits until it has gone.
${request} --show-error --fail \\
  -X PUT${user} -H 'Content-Type: application/json' --data '"SHUTTING_DOWN"' \\
  ${url} || exit 1

# A timeout (28) may be only a long garbage collection, so it takes three in a row.
timeouts=0
while [ "$timeouts" -lt 3 ]; do
  ${request} ${url}
  case $? in
    0) timeouts=0 ;;
    28) timeouts=$((timeouts + 1)) ;;
    *) break ;;
  esac
  sleep 1
done
`;
}

/** For an image with no account for the pod's uid: Hadoop's libraries fail without a user name. */
export function passwdFile(uid = PRESTO_UID): string {
  return `root:x:0:0:root:/root:/bin/sh
presto:x:${uid}:${uid}:Presto:/tmp:/bin/sh
`;
}
