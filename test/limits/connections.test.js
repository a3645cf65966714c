import { once } from 'node:events';
import { connect } from 'node:tls';
import t from 'tap';
import { PAUSED_ANNOTATION } from '#dist/hooks/holding.js';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { hookBody, reviewOf } from '#support/offline.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { cappedService, credentials, MIB, TOKEN } from '#support/service/capped-service.js';

const SYNC = '/sync/prestoclusters';
const MAX_CONNECTIONS = 2048;

const files = await credentials(t);

/** Sends one call on a new connection, and reads nothing. */
async function send(t, service, route, body) {
  const socket = connect({ host: '127.0.0.1', port: service.portOf(route), ca: files.ca });
  t.teardown(() => void socket.destroy());
  await once(socket, 'secureConnect');
  const json = JSON.stringify(body);
  const head = [
    `POST ${route} HTTP/1.1`,
    'host: a',
    `authorization: Bearer ${TOKEN}`,
    `content-length: ${json.length}`,
  ];
  socket.on('error', () => {}).write(`${head.join('\r\n')}\r\n\r\n${json}`);
  return socket;
}

t.test('a port keeps 2,048 connections, and closes the next until one ends', async (t) => {
  const service = await cappedService(t, files, { flags: ['--log-level=info'] });
  const idle = service.sockets();
  const answered = async () => {
    const socket = await send(t, service, '/mutate', reviewOf(prestoCluster()));
    await once(socket, 'data');
    return socket;
  };
  const kept = [];
  while (kept.length < MAX_CONNECTIONS) kept.push(...(await Promise.all(Array.from({ length: 64 }, answered))));

  await t.rejects(answered(), { code: 'ECONNRESET' });
  t.equal(service.sockets() - idle, MAX_CONNECTIONS);
  kept[0].destroy();
  await eventually('its place to be free', () => service.sockets() - idle < MAX_CONNECTIONS);
  await t.resolves(answered());
  t.equal((await service.post(SYNC, hookBody(presto, prestoCluster()))).status, 200, 'the hooks have their own');
  t.ok(service.peakMiB() < 512, `${service.peakMiB().toFixed()} MiB at most`);
});

t.test('a caller that does not take its answer is cut off', async (t) => {
  const service = await cappedService(t, files);
  const idle = service.sockets();
  // A paused parent's children are sent back. These are more than the kernel would buffer.
  const applied = JSON.stringify({ data: { text: 'a'.repeat(MIB / 5) } });
  const children = Array.from({ length: 80 }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `map-${index}`, annotations: { [LAST_APPLIED]: applied } },
  }));
  const parent = prestoCluster();
  parent.metadata.annotations = { [PAUSED_ANNOTATION]: 'true' };
  const body = hookBody(presto, parent, { children });

  await send(t, service, SYNC, body);
  t.equal(service.sockets() - idle, 1);
  await eventually('the connection to be closed', () => service.sockets() === idle, { seconds: 90 });
  t.equal((await service.post(SYNC, body)).json().children.length, children.length);
});
