import t from 'tap';
import { sync } from '#support/offline.js';
import { INTERNAL_PASSWORDS, planOf, redis, redisCluster } from '#support/redis/index.js';
import { secret } from '#support/widget.js';

const GUARDED = { redis: { replicas: 3 }, sentinel: { replicas: 5 } };
const chartConfig = (data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'demo-redis', namespace: 'default' },
  data,
});
const render = (spec, seen) => sync(redis, redisCluster(spec), seen);
const namesOf = ({ children }) => children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
const templateOf = ({ child }, component = 'redis') => child('StatefulSet', `demo-${component}`).spec.template;
const configOf = ({ child }) => child('ConfigMap', 'demo-redis-conf').data['redis.conf'];

t.test('an empty spec gets one server, and no sentinels or budget', async (t) => {
  const result = await render({});
  t.strictSame(namesOf(result), [
    'ConfigMap demo-redis-conf',
    'Secret demo-redis-internal',
    'Service demo-redis',
    'Service demo-redis-master-peer',
    'Service demo-redis-peer',
    'StatefulSet demo-redis',
  ]);
  const { spec } = result.child('StatefulSet', 'demo-redis');
  t.has(spec, {
    replicas: 1,
    serviceName: 'demo-redis-peer',
    podManagementPolicy: 'Parallel',
    updateStrategy: { type: 'OnDelete' },
  });
  t.has(spec.volumeClaimTemplates, [
    { metadata: { name: 'redis' }, spec: { resources: { requests: { storage: '1Gi' } } } },
  ]);
  t.strictSame(result.child('Service', 'demo-redis').spec.selector, {
    'app.kubernetes.io/name': 'redis-cluster',
    'app.kubernetes.io/managed-by': 'redis-operator',
    'app.kubernetes.io/instance': 'demo',
    'app.kubernetes.io/component': 'redis',
    'anywhy.github.io/cluster-mode': 'replica',
    'statefulset.kubernetes.io/pod-name': 'none',
  });
});

t.test('replicas, sentinels, a NodePort and a memory limit', async (t) => {
  const result = await render({
    ...GUARDED,
    services: [{ name: 'salve', type: 'NodePort' }],
    redis: { replicas: 3, limits: { memory: '1Gi', storage: '9Gi' } },
  });
  t.has(result.child('Service', 'demo-redis-slave').spec, {
    type: 'NodePort',
    ports: [{ name: 'salve' }],
    selector: { 'anywhy.github.io/node-role': 'slave' },
  });
  t.equal(result.child('Service', 'demo-redis').spec.type, 'ClusterIP');
  t.has(result.child('Service', 'demo-sentinel-peer').spec, {
    clusterIP: 'None',
    publishNotReadyAddresses: true,
    ports: [{ port: 26379 }],
  });
  t.has(result.child('StatefulSet', 'demo-sentinel').spec, { replicas: 5, minReadySeconds: 10 });
  for (const name of ['demo-redis', 'demo-sentinel'])
    t.equal(result.child('PodDisruptionBudget', name).spec.maxUnavailable, 1);
  t.match(configOf(result), /^maxmemory 805306368$/m);
  t.strictSame(templateOf(result).spec.containers[0].resources, { limits: { memory: '1Gi' } });
});

t.test('no template depends on a count, and each on its own files only', async (t) => {
  const [before, scaled, limited] = await Promise.all(
    [GUARDED, { redis: { replicas: 9 }, sentinel: { replicas: 3 } }]
      .map((spec) => render(spec))
      .concat(render(GUARDED, { related: [chartConfig({ 'config-file': 'timeout 5' })] })),
  );
  for (const component of ['redis', 'sentinel'])
    t.strictSame(templateOf(scaled, component), templateOf(before, component));
  t.strictNotSame(templateOf(limited), templateOf(before));
  t.strictSame(templateOf(limited, 'sentinel'), templateOf(before, 'sentinel'));
});

t.test("a user's security context replaces ours whole, and root keeps its capabilities", async (t) => {
  const { spec } = templateOf(await render({ redis: { podSecurityContext: { fsGroup: 1 }, hostNetwork: true } }));
  t.strictSame(
    [spec.securityContext, spec.containers[0].securityContext, spec.dnsPolicy],
    [{ fsGroup: 1 }, undefined, 'ClusterFirstWithHostNet'],
  );
});

t.test("the chart's ConfigMap gives lines, but no role, address or password", async (t) => {
  const text = [
    '# requirepass walnut',
    'timeout 5',
    ' SLAVEOF x 1',
    'replica-priority 9',
    'slave-announce-ip x',
    'cluster-enabled yes',
    'port 1',
    'requirepass "hunter\\x32 \\"é"',
  ];
  const result = await render(
    {},
    { related: [chartConfig({ 'config-file': text.join('\r\n'), 'startup-script': 'rm -rf /' })] },
  );
  t.strictSame(configOf(result).split('\n').slice(3, 6), ['timeout 5', 'port 1', 'port 6379']);
  t.notMatch(JSON.stringify(result.child('ConfigMap', 'demo-redis-conf')), /hunter|walnut/);
  t.equal(result.child('ConfigMap', 'demo-redis'), undefined);
  const auth = result.child('Secret', 'demo-redis-auth');
  t.equal(Buffer.from(auth.data.password, 'base64').toString(), 'hunter2 "é');
  t.strictSame(
    (await render({}, { children: [auth] })).child('Secret', 'demo-redis-auth'),
    auth,
    'the password outlives that ConfigMap',
  );
});

t.test("a password from the user's Secret is referred to, and never copied", async (t) => {
  const spec = { passwordSecret: { name: 's', key: 'k' } };
  const result = await render(spec, { related: [secret('s', { k: 'hunter2' })] });
  t.strictSame(templateOf(result).spec.containers[0].env.at(-1), {
    name: 'REDISCLI_AUTH',
    valueFrom: { secretKeyRef: spec.passwordSecret },
  });
  t.notMatch(JSON.stringify(result.reply), /hunter2|aHVudGVyM/);
  t.has((await render(spec)).status.conditions[0], {
    reason: 'SecretMissing',
    message: 'Not found: key k of Secret s',
  });
});

t.test("the internal users' passwords are drawn by an effect, once", async (t) => {
  const secretAfter = async (children) => {
    const { plan, input } = planOf({ children });
    const results = [];
    for (const effect of plan.effects) {
      results.push({
        effect,
        outcome: 'done',
        value: await redis.definition.perform(effect, input, { signal: AbortSignal.timeout(9000) }),
      });
    }
    return redis.definition.settle(plan, results, input).children.filter(({ kind }) => kind === 'Secret');
  };
  const [[first, ...more], [second]] = [await secretAfter([]), await secretAfter([])];
  const passwords = [first, second].flatMap(({ data }) => Object.values(data).map(atob));
  t.strictSame([more, new Set(passwords).size], [[], 6]);
  for (const password of passwords) t.match(password, /^[\da-f]{64}$/);
  t.strictSame((await secretAfter([first]))[0].data, first.data);
  const edited = { ...INTERNAL_PASSWORDS, data: { ...INTERNAL_PASSWORDS.data, admin: btoa('a\nflushall') } };
  t.strictSame(
    planOf({ children: [edited] }).effects,
    ['makePasswords'],
    'one that a script could not use is replaced',
  );
});

t.test(
  'a server has no liveness probe, and stops its writes when isolated unless the user says otherwise',
  async (t) => {
    const containerOf = async (...args) => templateOf(await render(...args)).spec.containers[0];
    const stops = async (...args) =>
      (await containerOf(...args)).env.find(({ name }) => name === 'STOP_WRITES_WHEN_ISOLATED').value;
    t.equal((await containerOf({})).livenessProbe, undefined);
    t.equal(await stops({}), 'true');
    t.equal(await stops({ redis: { stopWritesWhenIsolated: false } }), 'false');
    t.equal(await stops({}, { related: [chartConfig({ 'config-file': 'MIN-SLAVES-TO-WRITE 2' })] }), 'false');
  },
);
