import t from 'tap';
import { sync } from '#support/offline.js';
import { redis, redisCluster } from '#support/redis.js';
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
    '# requirepass older',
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
  t.notMatch(JSON.stringify(result.child('ConfigMap', 'demo-redis-conf')), /hunter|older/);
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
