// The real service among peers that misbehave: an API server, a Redis server and a Hazelcast member, all on loopback.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { structure } from '../hazelcast/index.js';
import { objectsOf, runningWorld } from '../hazelcast/world.js';
import { operators } from '../inputs/fields.js';
import { hookBody, stored } from '../offline.js';
import { inputOf, parked, redisCluster } from '../redis/index.js';
import { scaleView } from '../risingwave/index.js';
import { cappedService, credentials } from './capped-service.js';

/** The API server never answers about an object of this name. */
export const STUCK = 'stuck';
/** Redis's port is fixed, so the server takes a loopback address of its own. Only Linux has those ready. */
const REDIS_IP = `127.78.${process.pid % 250}.1`;
export const needsLinux = { skip: process.platform !== 'linux' && 'needs /proc, and all of 127.0.0.0/8' };

/** Keeps count of the server's connections, and ends them with the test. */
async function listening(t, server, port, host) {
  const open = new Set();
  const peer = { open, accepted: 0 };
  server.on('connection', (socket) => {
    peer.accepted++;
    open.add(socket.on('error', () => {}).on('close', () => open.delete(socket)));
  });
  await once(server.listen(port, host), 'listening');
  t.teardown(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  return Object.assign(peer, { port: server.address().port });
}

/** Serves what is in `objects`. With `refusal`, it refuses each write with that text. */
async function apiServer(t, { cert, key }, refusal) {
  const objects = new Map();
  const events = [];
  const unanswered = new Set();
  const server = createHttpsServer({ cert, key }, (request, response) => {
    const [plural, name] = request.url.split('/').slice(-2);
    if (name === 'events') text(request).then((event) => events.push(event));
    else request.resume();
    if (name === STUCK) return unanswered.add(response.on('close', () => unanswered.delete(response)));
    const found = objects.get(`${plural}/${name}`);
    const written = refusal === undefined ? [200, {}] : [422, { message: `Invalid value: "${refusal}"` }];
    const [status, body] = request.method === 'GET' ? [found ? 200 : 404, found ?? {}] : written;
    response.writeHead(status).end(JSON.stringify(body));
  });
  const pluralOf = (kind) => operators.find(({ type }) => type.kind === kind)?.type.plural ?? `${kind.toLowerCase()}s`;
  const add = (object) => objects.set(`${pluralOf(object.kind)}/${object.metadata.name}`, object);
  return Object.assign(await listening(t, server, 0, '127.0.0.1'), { add, events, unanswered });
}

/** The Redis server and the member stay silent, or with `echo`, answer with an error that repeats what they were sent. */
export async function amongBadPeers(t, { echo = false, refusal, apiToken = 'api-token', reportsHeap } = {}) {
  const files = await credentials(t);
  const peer = () =>
    createServer((socket) =>
      socket.on('data', (bytes) => echo && socket.write(`-ERR ${bytes.toString('latin1').replace(/\s/g, ' ')}\r\n`)),
    );
  const redis = await listening(t, peer(), 6379, REDIS_IP);
  const member = await listening(t, peer(), 0, '127.0.0.1');
  const api = await apiServer(t, files, refusal);
  const cluster = {
    server: `https://127.0.0.1:${api.port}`,
    'certificate-authority-data': files.ca.toString('base64'),
  };
  const config = {
    'current-context': 'c',
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: { token: apiToken } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
  };
  writeFileSync(join(files.cwd, 'kubeconfig'), JSON.stringify(config));
  const flags = ['--kubeconfig=kubeconfig', `--set=hazelcast.clientPort=${member.port}`];
  const service = await cappedService(t, files, { flags, reportsHeap });

  /** A hook call, as `[path, body]`, for objects that the API server then holds as well. */
  const callFor = (parent, { hook = 'sync', children = [], related = [] } = {}) => {
    const operator = operators.find(({ type }) => type.kind === parent.kind);
    const current = { ...stored(parent), apiVersion: operator.type.apiVersion };
    for (const object of [current, ...children, ...related]) api.add(object);
    return [`/${hook}/${operator.type.plural}`, hookBody(operator, current, { children, related })];
  };

  /** Parents whose one pod is the Redis server, or the member. */
  const calls = {
    redis(spec = {}, related = []) {
      const input = inputOf({ spec, servers: [parked({}, { ip: REDIS_IP })] });
      return callFor(redisCluster(spec), {
        children: input.children.all(),
        related: [...input.related.all(), ...related],
      });
    },
    async hazelcast(spec) {
      const { parent, pods, ...children } = await runningWorld(['127.0.0.1'], { spec });
      return callFor(parent, { children: Object.values(children), related: pods });
    },
    async topic(spec) {
      return callFor(structure('Topic'), { related: objectsOf(await runningWorld(['127.0.0.1'], { spec })) });
    },
    stuckView: () => callFor(scaleView({ targetRef: { name: STUCK, uid: 'U' }, scalePolicy: [{ group: '' }] })),
  };
  return { service, ca: files.ca, api, redis, member, callFor, calls };
}
