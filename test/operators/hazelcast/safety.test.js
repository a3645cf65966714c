// When a member may stop, against fake members that answer the health check as they are told.
import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { healthyCluster } from '#dist/model/controllers.js';
import { settle, step } from '#dist/model/settle.js';
import { HEALTH_PROTOCOL } from '#dist/operators/hazelcast/protocol/health.js';
import { listen } from '#support/hazelcast/fake.js';
import { hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { clusterOf } from '#support/hazelcast/world.js';
import { NOW, stored, sync } from '#support/offline.js';

const operator = operatorOf('Hazelcast');
const EDIT = { loggingLevel: 'DEBUG' };
const PENDING = { phase: 'Pending' };
const STARTING = { phase: 'Running', containerStatuses: [{ name: 'hazelcast', state: { running: {} } }] };

const setOf = ({ children }) => children.find(({ kind }) => kind === 'StatefulSet');
const edited = (world, spec) => ({ ...world, parent: { ...world.parent, spec: { ...world.parent.spec, ...spec } } });
const running = (clusterSize) =>
  settle(operator, { parent: stored(hazelcast({ clusterSize })), children: [], others: [] }, { react: healthyCluster });

/** Runs to the end. `answers` and `statuses` are by pod, and replace those of a sound member. */
async function run(start, { answers = {}, statuses = {} } = {}) {
  const withStatuses = (world) => {
    const others = world.others.map((pod) => ({ ...pod, status: statuses[pod.metadata.name] ?? pod.status }));
    const readyReplicas = others.filter(({ metadata }) => !statuses[metadata.name]).length;
    const counted = (child) =>
      child === setOf(world) ? { ...child, status: { ...child.status, readyReplicas } } : child;
    return { ...world, others, children: world.children.map(counted) };
  };
  const observed = ({ others }) => {
    const names = others.map(({ metadata }) => metadata.name).filter((name) => !statuses[name]);
    const sound = { health: { isSafe: true, clusterSize: names.length } };
    return {
      visits: names.map((pod) => ({ pod, member: { uuid: pod, clusterUuid: 'one', version: '5.4.0' } })),
      health: names.map((pod) => ({ pod, ...(answers[pod] ?? sound) })),
      nodes: [],
    };
  };
  const [stopped, sizes] = [[], new Set()];
  const react = (synced) => {
    stopped.push(...synced.effects.filter(({ type }) => type === 'delete').map(({ name }) => name));
    sizes.add(setOf(synced.world).spec.replicas);
    return withStatuses(healthyCluster(synced));
  };
  const world = await settle(operator, withStatuses(start), { react, observed, from: NOW, secondsApart: 1 });
  return { world, stopped, sizes: [...sizes], ready: world.parent.status.conditions[0] };
}

const OBJECTIONS = [
  [{ health: { isSafe: false, clusterSize: 3 } }, 'hz-0 says that partitions are moving or lack backups'],
  [{ health: { isSafe: true, clusterSize: 4 } }, 'hz-0 counts 4 members, not 3'],
  [{ health: { isSafe: true, clusterSize: 2 } }, 'hz-0 counts 2 members, not 3'],
  [{ failure: 'ECONNREFUSED' }, 'hz-0 gave no answer on port 8081 (ECONNREFUSED)'],
];

t.test('one objection keeps every member, and the work goes on once it is gone', async (t) => {
  const start = await running(3);
  for (const [answer, message] of OBJECTIONS) {
    const answers = { 'hz-0': answer };
    const restart = await run(edited(start, EDIT), { answers });
    t.match(restart, { stopped: { length: 0 }, ready: { reason: 'NotSafe', message } });
    t.strictSame((await run(restart.world)).stopped, ['hz-2', 'hz-1', 'hz-0']);
    const shrink = await run(edited(start, { clusterSize: 1 }), { answers });
    t.match(shrink, { sizes: { length: 1, 0: 3 }, ready: { reason: 'ScalingDown', message } });
    t.ok(
      shrink.world.children.some(({ kind }) => kind === 'PodDisruptionBudget'),
      'they keep their budget',
    );
  }
});

t.test('a cluster shrinks by one member at a time, and restarts only those that stay', async (t) => {
  const { sizes, stopped, ready } = await run(edited(await running(5), { clusterSize: 2, ...EDIT }));
  t.strictSame([sizes, stopped, ready.reason], [[4, 3, 2], ['hz-1', 'hz-0'], 'Running']);
});

t.test('what has no data to hand over, or nobody to hand it to, goes unasked', async (t) => {
  const [[unsafe]] = OBJECTIONS;
  const [start, answers] = [await running(5), { 'hz-0': unsafe }];
  const statuses = { 'hz-3': PENDING, 'hz-4': PENDING };
  t.strictSame((await run(edited(start, { clusterSize: 2 }), { answers, statuses })).sizes, [3]);
  t.strictSame((await run(edited(start, { clusterSize: 0 }), { answers })).sizes, [0]);
  const three = edited(await running(3), EDIT);
  t.strictSame((await run(three, { answers, statuses: { 'hz-1': PENDING } })).stopped, ['hz-1']);
  t.strictSame(
    (await run(three, { answers, statuses: { 'hz-1': STARTING } })).stopped,
    [],
    'one that runs may have some',
  );
});

t.test('a member is not removed while another starts, or while none would be left', async (t) => {
  const start = edited(await running(2), { clusterSize: 1 });
  for (const [status, message] of [
    [STARTING, 'hz-0 is not ready'],
    [PENDING, 'none of the members that stay is running'],
  ]) {
    t.match(await run(start, { statuses: { 'hz-0': status } }), { sizes: { length: 1, 0: 2 }, ready: { message } });
  }
});

t.test('nor while the last one is still leaving', async (t) => {
  const start = edited(await running(3), { clusterSize: 1 });
  const leaving = start.others.map((pod) =>
    pod.metadata.name === 'hz-2' ? stored(pod, { deletionTimestamp: NOW.toISOString() }) : pod,
  );
  const two = healthyCluster(await step(operator, start, NOW));
  const { world } = await step(operator, { ...two, others: leaving }, NOW);
  t.match([setOf(world).spec.replicas, world.parent.status.message], [2, 'hz-2 is stopping']);
});

t.test('nor when the members could not be asked at all', async (t) => {
  const { parent, children, others } = edited(await running(3), { clusterSize: 2 });
  const observe = () => Promise.reject(new Error('too late'));
  const failing = { ...operator, definition: { ...operator.definition, observe } };
  const { child, status } = await sync(failing, parent, { children, related: others, cluster: clusterOf([parent]) });
  t.match([child('StatefulSet', 'hz').spec.replicas, status.message], [3, 'the members could not be asked']);
});

t.test('the health check', async (t) => {
  const ask = (port) => HEALTH_PROTOCOL.open({ host: '127.0.0.1', port }, AbortSignal.timeout(5000), (found) => found);
  let answer;
  const server = createServer((_request, response) => response.writeHead(answer[0]).end(answer[1]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const given = (...next) => {
    answer = next;
    return ask(server.address().port);
  };
  const body = (nodeState, clusterSafe) => JSON.stringify({ nodeState, clusterSafe, clusterSize: 3 });
  t.strictSame(await given(200, body('ACTIVE', true)), { isSafe: true, clusterSize: 3 });
  t.has(await given(200, body('ACTIVE', false)), { isSafe: false });
  t.has(await given(200, body('PASSIVE', true)), { isSafe: false }, 'a member that is shutting down');
  await t.rejects(given(503, body('ACTIVE', true)), { message: 'the answer has the status 503' });
  await t.rejects(given(200, body('ACTIVE', 'true')), { message: 'the answer is not that of a health check' });
  await t.rejects(given(200, 'x'.repeat(10_000)), { message: 'the answer is too large' });
  await t.rejects(ask(await listen(t, (socket) => socket.end('secret\r\n'))), { message: 'the answer is not HTTP' });
});
