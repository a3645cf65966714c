// Asks a Trino coordinator how many nodes it would give work to.
import { createHash, createHmac, hkdfSync } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { KeelhookError, type Protocol } from '../../../kit/index.ts';
import type { Listener } from '../config/listener.ts';

export interface Endpoint extends Listener {
  readonly host: string;
}

export interface Answer {
  readonly status: number;
  readonly body: string;
}

export type Get = (path: string, headers: Readonly<Record<string, string>>) => Promise<Answer>;

/** All of a coordinator's metrics are about 1 MiB. */
const MAX_BODY_BYTES = 8 * 2 ** 20;

export const TRINO_PROTOCOL: Protocol<Endpoint, Get> = {
  name: 'trino',
  open: ({ scheme, host, port }, signal, use) =>
    use(async (path, headers) => {
      const { get } = await (scheme === 'https' ? import('node:https') : import('node:http'));
      // No certificate names a pod's IP. The API server has said whose it is.
      const request = get({ host, port, path, headers, signal, agent: false, rejectUnauthorized: false });
      // An error after the headers also ends the response, and must not go unhandled here.
      request.on('error', () => undefined);
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      return { status: response.statusCode ?? 0, body: await textOf(response) };
    }),
};

async function textOf(response: IncomingMessage): Promise<string> {
  let text = '';
  for await (const chunk of response.setEncoding('latin1')) {
    text += chunk as string;
    if (text.length > MAX_BODY_BYTES) throw failure('its answer is too large');
  }
  return text;
}

function failure(message: string): KeelhookError {
  return new KeelhookError('ClusterUnavailable', message);
}

/** The class that counts nodes was replaced in 477. */
const ACTIVE_NODES = [
  'trino_node_name_CoordinatorNodeManager_ActiveNodeCount',
  'trino_metadata_name_DiscoveryNodeManager_ActiveNodeCount',
];
const ACTIVE_NODES_SAMPLE = new RegExp(`^(?:${ACTIVE_NODES.join('|')})(?:\\{.*\\})? (\\d+)(?:\\.0)?$`, 'm');

/** How releases turn the shared secret into a key: 476 by the first, 483 by the second. */
const KEYS = [
  (secret: string) => createHash('sha256').update(secret).digest(),
  (secret: string) => Buffer.from(hkdfSync('sha256', secret, '', 'internal-communication', 32)),
];
const LAST_WITH_FIRST_KEY = 476;
const TOKEN_SECONDS = 300;

/** What one node shows another. It passes whatever sign-in and access rules the user has set up. */
function nodeToken(key: Buffer, now: Date): string {
  const claims = { sub: 'keelhook', exp: Math.floor(now.getTime() / 1000) + TOKEN_SECONDS };
  const signed = [{ alg: 'HS256' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${createHmac('sha256', key).update(signed).digest('base64url')}`;
}

export interface Login {
  readonly sharedSecret: string;
  readonly release: number;
  readonly now: Date;
}

export async function activeWorkers(get: Get, { sharedSecret, release, now }: Login): Promise<number> {
  const path = `/metrics?${new URLSearchParams(ACTIVE_NODES.map((name): [string, string] => ['name[]', name])).toString()}`;
  // The likelier key goes first, since the coordinator logs each token that it refuses.
  for (const keyOf of release <= LAST_WITH_FIRST_KEY ? KEYS : KEYS.toReversed()) {
    const { status, body } = await get(path, { 'X-Trino-Internal-Bearer': nodeToken(keyOf(sharedSecret), now) });
    if (status === 401) continue;
    if (status !== 200) throw failure(`it answered ${status}`);
    const count = ACTIVE_NODES_SAMPLE.exec(body)?.[1];
    if (count === undefined) throw failure('its metrics have no count of active nodes');
    // It counts itself.
    return Math.max(Number(count) - 1, 0);
  }
  throw failure('it refused the shared secret');
}
