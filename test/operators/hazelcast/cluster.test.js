import t from 'tap';
import { KeelhookError } from '#dist/kit/base/errors.js';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { fakeMember, uuidOf } from '#support/hazelcast/fake.js';
import { APPLIED, configOf, hazelcast, operatorOf, structure } from '#support/hazelcast/index.js';
import { clusterOf, objectsOf, runningWorld } from '#support/hazelcast/world.js';
import { stored, sync } from '#support/offline.js';

const operator = operatorOf('Hazelcast');
const HOSTS = ['127.0.0.1', '127.0.0.2'];
const DELETING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

async function render(spec, related) {
  const { child } = await sync(operator, hazelcast(spec), { related });
  const { template } = child('StatefulSet', 'hz').spec;
  const [container] = template.spec.containers;
  const env = Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
  return { child, template, container, env, config: configOf(child('Secret', 'hz')) };
}

const at = (state, name, spec, metadata, kind = 'ReplicatedMap') => ({
  ...stored(structure(kind, spec, { name, uid: `uid-${name}`, ...metadata })),
  status: { state },
});

t.test('members find each other through DNS, and reach out to nothing else', async (t) => {
  const { config, child } = await render({ properties: { 'hazelcast.partition.count': 101 } });
  t.strictSame(config['advanced-network'].join, {
    'auto-detection': { enabled: false },
    kubernetes: { enabled: true, 'service-dns': 'hz.default.svc', 'service-port': 5702 },
    multicast: { enabled: false },
  });
  t.has(config.properties, { 'hazelcast.phone.home.enabled': 'false', 'hazelcast.partition.count': '101' });
  t.has(child('Service', 'hz').spec, { clusterIP: 'None', publishNotReadyAddresses: true });
});

t.test('the image follows the licence, and the readiness path the version', async (t) => {
  t.equal((await render()).container.image, 'docker.io/hazelcast/hazelcast:5.4.0');
  for (const field of ['licenseKeySecretName', 'licenseKeySecret']) {
    const { container, env } = await render({ [field]: 'mine' });
    t.equal(container.image, 'docker.io/hazelcast/hazelcast-enterprise:5.4.0');
    t.strictSame(env.HZ_LICENSEKEY, { secretKeyRef: { name: 'mine', key: 'license-key' } });
  }
  const paths = { 4.2: 'node-state', '5.2.0': 'node-state', '5.2.1-slim': 'ready', '5.10': 'ready', latest: 'ready' };
  for (const [version, path] of Object.entries(paths)) {
    t.equal((await render({ version })).container.readinessProbe.httpGet.path, `/hazelcast/health/${path}`);
  }
});

t.test('JAVA_OPTS', async (t) => {
  const memory = { maxRAMPercentage: '80', initialRAMPercentage: 10, minRAMPercentage: '12.5' };
  const { env } = await render({ jvm: { memory, args: ['-Da=$(B)'], gc: { logging: true, collector: 'G1' } } });
  const stale = '-Dhazelcast.stale.join.prevention.duration.seconds=';
  t.strictSame(env.JAVA_OPTS.split(' '), [
    ...['-Dhazelcast.config=/data/hazelcast/hazelcast.yaml', '-XX:+UseContainerSupport'],
    ...['-XX:InitialRAMPercentage=10', '-XX:MinRAMPercentage=12.5', '-XX:MaxRAMPercentage=80'],
    ...['-Da=$$(B)', `${stale}5`, '-verbose:gc', '-XX:+UseG1GC'],
  ]);
  t.strictSame((await render({ jvm: { args: [`${stale}9`] } })).env.JAVA_OPTS.split(' ').slice(2), [`${stale}9`]);
});

t.test("users' labels and annotations reach every child and the pods, and ours win", async (t) => {
  const { child, template } = await render({
    labels: { a: 'b', 'app.kubernetes.io/name': 'x' },
    annotations: { c: 'd' },
  });
  for (const { metadata } of [template, ...['Secret', 'Service', 'StatefulSet'].map((kind) => child(kind, 'hz'))]) {
    t.has(metadata, { labels: { a: 'b', 'app.kubernetes.io/name': 'hazelcast' }, annotations: { c: 'd' } });
  }
});

t.test('a property restarts the members, and a data structure does not', async (t) => {
  const { template } = await render();
  t.strictSame((await render({}, [at('Success', 'map')])).template, template);
  t.strictNotSame((await render({ properties: { a: 'b' } })).template, template);
});

t.test('which definitions the Secret holds', async (t) => {
  const namesOf = async (...related) => Object.keys((await render({}, related)).config.replicatedmap ?? {});
  const applied = (text) => ({ annotations: { [APPLIED]: text } });
  t.strictSame(await namesOf(at('Success', 'a'), at('Persisting', 'b'), at('Pending', 'c'), at('Failed', 'd')), [
    'a',
    'b',
  ]);
  t.strictSame(await namesOf(at('Success', 'a', {}, DELETING), at('Success', 'b', { hazelcastResourceName: 'x' })), []);
  t.strictSame(
    await namesOf(at('Failed', 'a', { name: 'new' }, applied('{"name":"old","hazelcastResourceName":"hz"}'))),
    ['old'],
  );
  t.strictSame(
    await namesOf(
      at('Success', 'a', { inMemoryFormat: 'NATIVE' }),
      at('Success', 'b', { name: '\u0080' }),
      at('Pending', 'c', {}, applied('{')),
    ),
    [],
    'none that could keep a member from starting',
  );
  for (const name of ['__proto__', 'true', '010', 'a: b #c', '"\\', '\\😀', 'x'.repeat(2000)]) {
    t.strictSame(await namesOf(at('Success', 'a', { name })), [name]);
  }
  const twin = (name, year, inMemoryFormat) =>
    at('Success', name, { name: 'twin', inMemoryFormat }, { creationTimestamp: `${year}-01-01T00:00:00Z` });
  const { config } = await render({}, [twin('a', 2026, 'OBJECT'), twin('b', 2025, 'BINARY')]);
  t.equal(config.replicatedmap.twin['in-memory-format'], 'BINARY', 'the older of two');
});

t.test('an unsupported field or an oversized Secret changes nothing', async (t) => {
  const { service } = await runningWorld([]);
  const applied = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'hz', namespace: 'default' }, spec: { a: 1 } };
  const children = [stored(service, { annotations: { [LAST_APPLIED]: JSON.stringify(applied) } })];
  const unsupported = await sync(operator, hazelcast({ tls: { secretName: 'a' }, jet: { instance: { a: 1 } } }), {
    children,
  });
  t.match(unsupported.status, { phase: 'Failed', message: /spec\.tls: is not supported; spec\.jet\.instance/ });
  t.strictSame(unsupported.children, [applied]);
  const related = Array.from({ length: 900 }, (_, index) => at('Success', `map-${index}`));
  const oversized = await sync(operator, hazelcast(), { children, related });
  t.match(oversized.status, { phase: 'Failed', message: /Secret would be too large/ });
  t.strictSame(oversized.children, [applied]);
  t.equal((await sync(operator, hazelcast(), { related: related.slice(0, 600) })).children.length, 4);
  t.equal((await sync(operator, hazelcast({ tls: {}, localDevices: [], agent: { version: '1' } }))).children.length, 4);
});

t.test('status', async (t) => {
  const world = await runningWorld(HOSTS);
  const syncWith = async (change = {}, second = {}) => {
    const { port } = await fakeMember(t, { member: 1 });
    await fakeMember(t, { member: 2, host: HOSTS[1], port, ...second });
    const { parent, pods, ...children } = { ...world, ...change };
    const seen = { children: Object.values(children).filter(Boolean), related: pods };
    const cluster = clusterOf(objectsOf({ ...world, ...change }));
    const result = await sync(operatorOf('Hazelcast', { clientPort: port }), parent, { ...seen, cluster });
    return { ...result.status, reason: result.status.conditions[0].reason, resync: result.resyncAfterSeconds };
  };
  const secondPod = (status) => ({ pods: [world.pods[0], { ...world.pods[1], status }] });
  const waiting = (reason) =>
    secondPod({ containerStatuses: [{ name: 'hazelcast', restartCount: 4, state: { waiting: { reason } } }] });
  const workload = (status) => ({
    statefulSet: { ...world.statefulSet, status: { ...world.statefulSet.status, ...status } },
  });

  const running = await syncWith();
  t.has(running, { phase: 'Running', clusterSize: 2, hazelcastClusterStatus: { readyMembers: '2/2' } });
  t.equal(running.resync, undefined);
  t.strictSame(running.members[1], {
    podName: 'hz-1',
    ip: HOSTS[1],
    connected: true,
    uid: uuidOf(2),
    version: '5.4.0',
    restartCount: 0,
  });
  t.has(await syncWith({}, { cluster: 8 }), { phase: 'Pending', reason: 'Split', resync: 10 });
  t.match(await syncWith({}, { status: 1 }), {
    phase: 'Pending',
    message: 'hz-1: the member has another cluster name',
  });
  t.match(await syncWith(waiting('ContainerCreating')), { phase: 'Pending', message: 'hz-1: the pod is not ready' });
  t.has(await syncWith(waiting('CrashLoopBackOff')), {
    phase: 'Failed',
    message: 'Pods cannot run: hz-1: CrashLoopBackOff',
    members: [{ connected: true }, { connected: false, restartCount: 4, reason: 'CrashLoopBackOff' }],
    hazelcastClusterStatus: { readyMembers: '1/2' },
  });
  t.match(await syncWith(secondPod({ phase: 'Failed', reason: 'Evicted' })), { phase: 'Failed', message: 'Evicted' });
  t.has(await syncWith(workload({ observedGeneration: 0 })), { phase: 'Pending', reason: 'RollingOut' });
  t.has(await syncWith(workload({ updatedReplicas: 1 })), { phase: 'Pending', reason: 'RollingOut' });
  t.has(await syncWith(workload({ replicas: 1 })), { phase: 'Pending', reason: 'PodsNotCreated' });
  t.match(await syncWith({ secret: undefined }), { phase: 'Pending', message: 'Waiting to see Secret hz' });
});

t.test('deletion takes the data structures first, and keeps the members until they are gone', async (t) => {
  const { statefulSet } = await runningWorld([]);
  const parent = stored(hazelcast({ tls: { secretName: 'unsupported' } }), DELETING);
  const finalize = async (...related) => {
    const cluster = clusterOf([parent]);
    const { reply } = await sync(operator, parent, { hook: 'finalize', children: [statefulSet], related, cluster });
    return { ...reply, deleted: cluster.writes.map(({ verb, uid }) => `${verb} ${uid}`) };
  };
  const stranger = at('Success', 'other', { hazelcastResourceName: 'other' });
  const first = await finalize(at('Failed', 'a', {}, {}, 'Queue'), at('Success', 'b', {}, DELETING), stranger);
  t.strictSame([first.finalized, first.deleted, first.children.length], [false, ['delete uid-a'], 1]);
  t.match(first.status, { phase: 'Terminating', message: 'ReplicatedMap b; Queue a' });
  const last = await finalize(stranger);
  t.strictSame([last.finalized, last.deleted], [true, []]);
});

t.test('deletion with --cascade=orphan keeps the data structures', async (t) => {
  const { statefulSet, parent: running } = await runningWorld([]);
  const labels = { ...statefulSet.metadata.labels, 'controller-uid': running.metadata.uid };
  const finalize = async (finalizers, metadata, get) => {
    const parent = stored(running, { ...DELETING, finalizers });
    const fine = clusterOf([parent, stored(statefulSet, { labels, ...metadata })]);
    const cluster = { ...fine, get: (ref) => (get && ref.resource.kind === 'StatefulSet' ? get() : fine.get(ref)) };
    const seen = { children: [statefulSet], related: [at('Success', 'a')], cluster };
    const { finalized } = await sync(operator, parent, { hook: 'finalize', ...seen });
    return { finalized, deleted: cluster.writes.length };
  };
  const [kept, deleted] = [
    { finalized: true, deleted: 0 },
    { finalized: false, deleted: 1 },
  ];
  t.strictSame(await finalize(['orphan']), kept);
  t.strictSame(await finalize([], { ownerReferences: [] }), kept, 'also when the garbage collector was first');
  t.strictSame(await finalize([]), deleted);
  t.strictSame(await finalize([], { ownerReferences: [], labels: {} }), deleted, "a stranger's StatefulSet is no sign");
  const refuse = () => Promise.reject(new KeelhookError('ClusterUnavailable', 'no answer'));
  t.strictSame(await finalize([], {}, refuse), { finalized: false, deleted: 0 }, 'in doubt it waits');
});
