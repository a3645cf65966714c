import { once } from 'node:events';
import { connect as connectPlain } from 'node:net';
import { connect } from 'node:tls';
import t from 'tap';
import { runningPod } from '#support/lab/running-pod.js';
import { hookBody, reviewOf, sync } from '#support/offline.js';
import { alpha, pravega } from '#support/pravega/index.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { cappedService, credentials, MIB, TOKEN } from '#support/service/capped-service.js';

const SYNC = '/sync/prestoclusters';
const HOOKS = [SYNC, '/finalize/prestoclusters', '/customize/prestoclusters'];
const ADMISSION = ['/mutate', '/validate'];

const files = await credentials(t);
const service = await cappedService(t, files);
const ordinary = (route) => (HOOKS.includes(route) ? hookBody(presto, prestoCluster()) : reviewOf(prestoCluster()));
const withText = (body, json) => JSON.stringify(body).replaceAll('"HERE"', () => json);
const repeated = (count, item) => `[${Array.from({ length: count }, (_, index) => item(index)).join()}]`;

/** Also asserts that the answer cost under a second of CPU, and that the next call succeeds. */
async function answer(t, route, body, options) {
  const before = service.cpuSeconds();
  const response = await service.post(route, body, options);
  const seconds = service.cpuSeconds() - before;
  t.ok(seconds < 1, `${route} took ${seconds.toFixed(2)} s of CPU`);
  t.equal((await service.post(route, ordinary(route))).status, 200, 'the next call succeeds');
  return { ...response.json(), status: response.status };
}

t.test('an empty or truncated body gets 400', async (t) => {
  for (const route of [...ADMISSION, ...HOOKS]) {
    t.has(await answer(t, route, ''), { status: 400, message: 'the body is empty' });
    const whole = JSON.stringify(ordinary(route));
    t.has(await answer(t, route, whole.slice(0, -20)), { status: 400, code: 'MalformedRequest' });
    const large = withText(
      { ...ordinary(route), pad: [[['HERE']]] },
      repeated(50_000, () => '"item"'),
    );
    t.match(await answer(t, route, large.slice(0, -20)), { status: 400, message: 'the body is not valid JSON' });
  }
});

t.test('10,000 levels of nesting are denied with the field, and hold a stored parent', async (t) => {
  const object = prestoCluster({ stray: 'HERE' });
  const message = 'spec.stray: is nested more than 100 levels deep';
  for (const deep of ['['.repeat(10_000) + ']'.repeat(10_000), `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`]) {
    for (const route of ADMISSION) {
      t.has((await answer(t, route, withText(reviewOf(object), deep))).response, {
        allowed: false,
        status: { message },
      });
      t.has(await answer(t, route, deep), { status: 400 });
    }
    t.match((await service.post(SYNC, withText(hookBody(presto, object), deep))).text, message);
    t.has(await answer(t, SYNC, deep), { status: 400 });
    const deleted = prestoCluster(object.spec, { deletionTimestamp: '2026-01-01T00:00:00Z' });
    t.has(await answer(t, HOOKS[1], withText(hookBody(presto, deleted), deep)), { finalized: true });
    t.ok((await answer(t, '/validate', withText(reviewOf(deleted, { old: deleted }), deep))).response.allowed);
  }
});

t.test('a body over the limit gets 413, whether or not its length is declared', async (t) => {
  for (const chunked of [false, true]) {
    for (const [route, limit] of [
      ['/mutate', 7],
      [SYNC, 64],
    ]) {
      const refusal = { status: 413, code: 'BodyTooLarge', message: `the body is over ${limit} MiB` };
      t.strictSame(await answer(t, route, Buffer.alloc(limit * MIB + 1, ' '), { chunked }), refusal);
    }
    const exact = JSON.stringify(ordinary('/mutate')).padEnd(7 * MIB);
    t.ok((await answer(t, '/mutate', exact, { chunked })).response.allowed, 'exactly 7 MiB');
  }
  const headers = { padding: 'x'.repeat(17_000) };
  t.has(await answer(t, '/mutate', '{}', { headers }), { status: 431, code: 'HeadersTooLarge' });
});

t.test('a YAML alias bomb gets 400', async (t) => {
  const levels = Array.from({ length: 12 }, (_, at) => `  a${at + 1}: &a${at + 1} ${repeated(9, () => `*a${at}`)}`);
  const head = 'apiVersion: prestooperator.k8s.io/v1alpha1\nkind: PrestoCluster\nmetadata: {name: a}\nspec:\n';
  t.match(await answer(t, SYNC, `${head}  a0: &a0 [x]\n${levels.join('\n')}\n`), { status: 400, message: /alias/ });
});

t.test('a body that is small as text and huge once parsed gets 413', async (t) => {
  const bodies = [
    repeated(2_300_000, () => '[]'),
    '['.repeat(3 * MIB) + ']'.repeat(3 * MIB),
    repeated(400_000, (index) => `{"k${index}":0}`),
  ];
  for (const body of bodies) {
    for (const route of ['/validate', SYNC]) {
      const refusal = { status: 413, message: /over 200,000 in one object/ };
      t.match(await answer(t, route, withText({ ...ordinary(route), pad: [[['HERE']]] }, body)), refusal);
    }
  }
  const crowded = withText(
    reviewOf(prestoCluster({ catalogSecrets: 'HERE' })),
    repeated(150_000, () => '7'),
  );
  t.equal((await answer(t, '/mutate', crowded)).response.status.message, 'spec: holds more than 50,000 values');
});

t.test("a caller's text cannot swell the log", async (t) => {
  const long = 'n'.repeat(MIB);
  await answer(t, '/validate', reviewOf(prestoCluster(), { name: long, namespace: long, uid: long }));
  await answer(t, SYNC, hookBody(presto, prestoCluster({}, { uid: long })));
  t.ok(Math.max(...service.stderr.split('\n').map((line) => line.length)) < 2000);
});

async function twoThousandPods() {
  const parent = alpha({ bookkeeper: { replicas: 1000 }, pravega: { segmentStoreReplicas: 1000 } });
  const sets = (await sync(pravega, parent)).children.filter(({ kind }) => kind === 'StatefulSet');
  const related = sets.flatMap((set) => Array.from({ length: 1000 }, (_, ordinal) => runningPod(set, ordinal)));
  return Buffer.from(JSON.stringify(hookBody(pravega, parent, { related })));
}

t.test('a parent with 2,000 pods is served, several at once', async (t) => {
  const body = await twoThousandPods();
  t.ok(body.length > 16 * MIB, `the body has ${Math.round(body.length / MIB)} MiB`);
  const answers = await Promise.all([1, 2, 3].map(() => service.post('/sync/pravegaclusters', body)));
  for (const { status, json } of answers) t.has([status, json().status], [200, { readyReplicas: 2000 }]);
});

t.test('bodies within every limit that would still fill the heap are refused', async (t) => {
  // Of all shapes, maps whose keys are all new take the most memory.
  const costly = repeated(38, (piece) => repeated(50_000, (index) => `{"${piece}k${index}":0}`));
  const wide = repeated(3, () => `["€${'x'.repeat(21 * MIB)}"]`);
  const [hard, large] = [costly, wide].map((pad) => Buffer.from(withText({ ...ordinary(SYNC), pad: ['HERE'] }, pad)));
  const review = Buffer.from(JSON.stringify(ordinary('/mutate')).padEnd(7 * MIB));
  t.match((await service.post(SYNC, hard)).json(), { code: 'Overloaded', message: /not enough free memory/ });
  const posts = [...Array(3).fill([SYNC, large]), ...Array(8).fill(['/mutate', review])];
  // On a busy machine, one that has had to wait may then run out of time while it is being sent.
  const answers = await Promise.all(posts.map((post) => service.post(...post).catch(() => ({ status: 408 }))));
  for (const { status } of answers) t.ok([200, 408, 503].includes(status), `answered ${status}`);
  t.ok(service.isRunning());
  t.equal((await service.post('/sync/pravegaclusters', await twoThousandPods())).status, 200, 'recovered');
  t.ok(service.peakMiB() < 512, `at its peak the process held ${Math.round(service.peakMiB())} MiB`);
});

t.test('a caller that stalls is cut off, and holds nobody up', async (t) => {
  service.hangUp();
  const stall = async (route, sent, drip) => {
    const socket = connect({ host: '127.0.0.1', port: service.portOf(route), ca: files.ca });
    await once(socket, 'secureConnect');
    let received = '';
    socket.on('data', (chunk) => (received += chunk)).on('error', () => {});
    socket.write(sent);
    const timer = drip && setInterval(() => socket.write(' '), 200);
    const answered = new Promise((resolve) => socket.on('close', () => resolve(clearInterval(timer) ?? received)));
    return { socket, answered };
  };
  const head = (route, length) =>
    `POST ${route} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${TOKEN}\r\ncontent-length: ${length}\r\n\r\n`;
  const silent = connectPlain(service.ports.admission, '127.0.0.1').resume();
  const stalled = await Promise.all([
    stall('/mutate', 'POST /mutate HTTP/1.1\r\nhost'),
    stall('/mutate', `${head('/mutate', 100)}{`),
    stall('/mutate', head('/mutate', 100_000), 'drip'),
    stall(SYNC, head(SYNC, 64 * MIB) + ' '.repeat(MIB)),
  ]);
  for (const route of ['/mutate', SYNC]) t.equal((await service.post(route, ordinary(route))).status, 200);
  t.notOk(
    stalled.some(({ socket }) => socket.destroyed),
    'others were answered while these still waited',
  );

  const large = JSON.stringify(ordinary(SYNC)).padEnd(20 * MIB);
  t.match((await service.post(SYNC, large)).json(), { code: 'Overloaded', message: /too many large bodies/ });
  for (const { answered } of stalled) t.match(await answered, /^HTTP\/1.1 408 .*did not arrive within 10 s/s);
  await eventually('the silent connection to be closed', () => silent.destroyed);
  t.equal((await service.post(SYNC, large)).status, 200, 'its room is free again');
});

t.test('over 20,000 related objects get 413', async (t) => {
  const pods = Array.from({ length: 20_001 }, (_, index) => [`p${index}`, { metadata: { name: `p${index}` } }]);
  const body = { ...ordinary(SYNC), related: { 'Pod.v1': Object.fromEntries(pods) } };
  t.has(await answer(t, SYNC, body), { status: 413, message: 'related holds over 20,000 objects' });
});
