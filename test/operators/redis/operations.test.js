// The scale status, a switchover on request, a change of image, and the children for metrics.
import t from 'tap';
import { childTypesOf, withSettings } from '#dist/kit/contract/operator.js';
import { admit, sync } from '#support/offline.js';
import {
  INTERNAL_PASSWORDS,
  master,
  orphanOf,
  planOf,
  redis,
  redisCluster,
  replicaOf,
  secondsAgo,
  silent,
  three,
  watching,
} from '#support/redis/index.js';

const HEALTHY = [master(), replicaOf(0), replicaOf(0)];

t.test("the status has what the scale subresource reads, and the master's version", async (t) => {
  const { status, child } = planOf({ recorded: 0, servers: [master({ version: 'valkey 9.1.0' }), replicaOf(0), null] });
  const { matchLabels } = child('StatefulSet', 'demo-redis').spec.selector;
  t.strictSame(Object.fromEntries(status.selector.split(',').map((pair) => pair.split('='))), matchLabels);
  t.has(status, { replicas: 2, serverVersion: 'valkey 9.1.0' });
  t.has(planOf({ status, size: 0 }).status, { replicas: 0, serverVersion: 'valkey 9.1.0' });
});

/** `stored` is the request as an earlier sync recorded it. */
function requesting(request, { stored, ...state } = {}) {
  const base = { recorded: 0, servers: HEALTHY, ...state };
  const switchover = stored && { request, requestTime: secondsAgo(5), ...stored };
  const status = { ...planOf(base).input.parent.status, switchover };
  const planned = planOf({ ...base, status, annotations: request && { 'anywhy.github.io/switchover-to': request } });
  return { ...planned, ...planned.status.switchover };
}

t.test('a switchover goes to the named pod, once', async (t) => {
  const first = requesting('demo-redis-2');
  t.strictSame([first.moves, first.phase, first.reason('Progressing')], [['handover 0 2'], 'Pending', 'SwitchingOver']);
  const moved = { recorded: 2, servers: [replicaOf(2), replicaOf(2), master()] };
  const done = requesting('demo-redis-2', { ...moved, stored: { phase: 'Pending' } });
  t.strictSame([done.moves, done.phase, done.reason('Progressing')], [[], 'Completed', 'UpToDate']);
  for (const phase of ['Completed', 'Failed']) {
    const later = requesting('demo-redis-2', { stored: { phase } });
    t.strictSame([later.moves, later.phase, later.event('SwitchoverFailed')], [[], phase, undefined]);
  }
  const spent = { phase: 'Completed', request: 'demo-redis-2' };
  t.strictSame(requesting('demo-redis-2@again', { stored: spent }).moves, ['handover 0 2']);
  t.equal(requesting(undefined, { stored: spent }).status.switchover, undefined);
});

t.test('with sentinels, it starts once they would choose that pod', async (t) => {
  const seeing = (priority) => three(watching(0, { 1: {}, 2: { priority } }));
  const first = requesting('demo-redis-2', { sentinels: seeing(100) });
  t.strictSame([first.moves, first.effects.includes('configure 2 replica-priority 1')], [[], true]);
  t.strictSame(requesting('demo-redis-2', { sentinels: seeing(1) }).moves, ['handover 0 2 s0']);
});

t.test('it waits for a settled cluster, and says for what', async (t) => {
  for (const [state, expected, moves = []] of [
    [{ servers: HEALTHY.with(2, orphanOf(0)) }, 'demo-redis-2 to be ready and replicating'],
    [{ servers: HEALTHY.with(1, silent()) }, 'demo-redis-1 to be ready and replicating'],
    [{ servers: HEALTHY.with(1, replicaOf(0, {}, { isOutdated: true })) }, 'the rollout to finish', ['delete 1']],
    [{ spec: { redis: { replicas: 4 } } }, 'the scaling to finish'],
    [{ servers: [silent(), silent(), silent()] }, 'a master that'],
  ]) {
    const waiting = requesting('demo-redis-2', state);
    t.strictSame([waiting.phase, waiting.moves], ['Pending', moves]);
    t.match(waiting.message, `Waiting for ${expected}`);
  }
});

t.test('it fails for a pod that the spec does not have, and after ten minutes', async (t) => {
  for (const [request, state] of [
    ['demo-redis-3'],
    ['other-redis-1'],
    ['1'],
    ['demo-redis-2', { spec: { redis: { replicas: 2 } } }],
  ]) {
    const failed = requesting(request, state);
    t.strictSame([failed.phase, failed.moves], ['Failed', []]);
    t.match(failed.event('SwitchoverFailed'), `"${request}" is not one of the servers`);
  }
  const after = (seconds) =>
    requesting('demo-redis-2', { stored: { phase: 'Pending', requestTime: secondsAgo(seconds) } });
  t.strictSame([after(599).moves, after(600).moves], [['handover 0 2'], []]);
  t.match(after(600).event('SwitchoverFailed'), 'Gave up after 10 minutes');
});

t.test('a change of image is judged by the dumps that the new server must read', async (t) => {
  const judge = async (from, to, serverVersion, config) => {
    const old = { ...redisCluster({ redis: { image: from } }), status: { serverVersion } };
    const { problems, warnings } = await admit(redis, redisCluster({ redis: { image: to, config } }), { old });
    const ofImage = warnings.filter((text) => text.startsWith('spec.redis.image'));
    return [...problems.map((text) => `denied ${text}`), ...ofImage].join('\n').replace('spec.redis.image: ', '');
  };
  for (const [from, to, running, expected, config] of [
    ['redis:8.8', 'valkey/valkey:9.1', 'redis 8.8.0', /^denied Valkey 9.1 cannot read the dumps of Redis 8.8/],
    ['redis:7.4', 'mirror.example.com/valkey/valkey:8.1-alpine', 'redis 7.4.7', /^denied Valkey 8.1 cannot/],
    ['valkey/valkey:9.1', 'redis:8.8', 'valkey 9.1.0', /^denied Redis 8.8 cannot read the dumps of Valkey 9.1/],
    ['own/cache:1', 'redis:7', 'redis 8.8.0', /^denied Redis 7 cannot/],
    ['redis:latest', 'redis:7.2.4', 'redis 8.2.1', /^denied Redis 7.2 cannot/],
    ['redis:8.8', 'redis:7.4', 'redis 7.4.7', /^Redis 7.4 cannot .*; a server that has run that version/],
    ['redis:8.8', 'redis:7.4', undefined, /^Redis 7.4 cannot read/],
    ['redis:8.8', 'valkey/valkey:9.1', 'redis 8.8.0', /^Valkey 9.1 .* it tries/, { 'rdb-version-check': 'relaxed' }],
    ['redis:8.8', 'valkey/valkey:10.0', 'redis 8.8.0', /^Valkey 10.0 may be unable/],
    ['own/cache:8.8', 'own/cache:7.4', 'redis 8.8.0', /^is a downgrade/],
    ['redis:8.2', 'redis:7.4', 'redis 8.2.1', /^is a downgrade/],
    ['redis:7.2', 'valkey/valkey:9.1', 'redis 7.2.4', /^$/],
    ['valkey/valkey:8.1', 'redis:7.4', 'valkey 8.1.0', /^$/],
    ['redis:7.4', 'redis:7', 'redis 7.4.7', /^$/],
    ['redis:7.4', 'redis:9.0', 'redis 7.4.7', /^$/],
    ['redis:8.8', 'redis:8', 'redis 8.8.0', /^$/],
  ]) {
    t.match(await judge(from, to, running, config), expected, `${from} to ${to}`);
  }
});

const monitored = withSettings(redis, { podMonitors: true });
const GUARDED = { redis: { replicas: 2 }, sentinel: { replicas: 3 } };
const render = (spec, operator = redis, seen = {}) =>
  sync(operator, redisCluster({ ...GUARDED, ...spec }), { children: [INTERNAL_PASSWORDS], ...seen });
const exporterIn = ({ child }, component) => child('StatefulSet', `demo-${component}`).spec.template.spec.containers[1];

t.test('metrics that are off change nothing, whatever the setting', async (t) => {
  const { children } = await render({});
  t.strictSame((await render({ metrics: { enabled: false } }, monitored)).children, children);
  t.strictSame(
    [redis, monitored].map((operator) => childTypesOf(operator).at(-1).kind === 'PodMonitor'),
    [false, true],
  );
});

t.test('the exporter takes overrides, and its password is only in a Secret', async (t) => {
  const env = [{ name: 'REDIS_EXPORTER_INCL_SYSTEM_METRICS', value: 'true' }];
  const podOverrides = { spec: { containers: [{ name: 'metrics', env }] } };
  const spec = { metrics: { enabled: true, image: 'own:1' }, redis: { replicas: 2, hostNetwork: true, podOverrides } };
  const rendered = await render(spec);
  t.strictSame([exporterIn(rendered, 'redis').image, exporterIn(rendered, 'redis').env.at(-1)], ['own:1', env[0]]);
  t.strictSame(
    ['redis', 'sentinel'].map((component) => exporterIn(rendered, component).ports[0].containerPort),
    [9121, 9122],
  );
  t.notMatch(JSON.stringify(rendered.children), 'adminPassword');

  const set = rendered.child('StatefulSet', 'demo-redis');
  t.ok(
    (await render({}, redis, { children: [INTERNAL_PASSWORDS, set] })).child('Secret', 'demo-redis-metrics'),
    'it outlasts the pods that mount it',
  );
});

t.test('a PodMonitor needs the setting', async (t) => {
  const metrics = { enabled: true, podMonitor: { labels: { release: 'main' }, intervalSeconds: 15 } };
  const monitorOf = async (...args) => (await render(...args)).child('PodMonitor', 'demo-redis');
  t.has(await monitorOf({ metrics }, monitored), {
    metadata: { labels: { release: 'main' } },
    spec: { podMetricsEndpoints: [{ port: 'metrics', interval: '15s' }] },
  });
  t.equal(await monitorOf({ metrics }), undefined);
  t.equal(await monitorOf({ metrics: { enabled: true, podMonitor: { enabled: false } } }, monitored), undefined);
  t.match((await admit(redis, redisCluster({ metrics }))).warnings, [
    /podMonitor: has no effect unless Keelhook runs with/,
  ]);
  t.strictSame((await admit(monitored, redisCluster({ metrics }))).warnings, []);
  t.match((await admit(redis, redisCluster({ metrics: { image: 'a:1' } }))).warnings, [
    /image: has no effect unless enabled/,
  ]);
  const taken = { enabled: true, podMonitor: { labels: { 'app.kubernetes.io/instance': 'a' } } };
  t.match((await admit(monitored, redisCluster({ metrics: taken }))).problems, [/is set by Keelhook/]);
});

t.test("a TLS port's node port stays when the plain port closes", async (t) => {
  const services = [{ name: 'master', type: 'NodePort', nodePort: 30_079, nodePorts: { tls: 30_080 } }];
  const warningsFor = async (allowPlaintext) => {
    const spec = { services, tls: { secretName: 'tls', allowPlaintext }, defaultUser: { enabled: false } };
    return (await admit(redis, redisCluster(spec))).warnings.filter((text) => text.startsWith('spec.services'));
  };
  t.strictSame(await warningsFor(true), []);
  t.match(await warningsFor(false), [/services\[0\]\.nodePort: has no effect/]);
  const { child } = await render({ services, tls: { secretName: 'tls' } });
  t.strictSame(
    child('Service', 'demo-redis').spec.ports.map(({ port, nodePort }) => [port, nodePort]),
    [[6380, 30_080]],
  );
});
