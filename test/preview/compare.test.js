import t from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { field, statefulSets } from '#dist/kit/index.js';
import { presto } from '#dist/operators/presto/index.js';
import { changesOf, edited, editOf, example } from '#support/diff.js';
import { admit, stored } from '#support/offline.js';
import { parseObjects } from '#support/paths.js';
import { defineWidget, widget } from '#support/widget.js';

const touched = ({ objects }) => objects.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
const restarts = (change) => change.restarts.map(({ order, name }) => `${order} ${name}`);
const after = ({ objects }, kind, name) => objects.find((found) => found.kind === kind && found.name === name)?.after;
const secret = (name, value) => `---\napiVersion: v1\nkind: Secret\nmetadata: {name: ${name}}\n${value}\n`;
const NEEDS_OBSERVATION = /A preview observes nothing/;

t.test('Presto: more workers restart nothing, and a catalog edit restarts both roles', async (t) => {
  const scaled = await editOf('presto-minimal', ['workers: 2', 'workers: 5']);
  t.strictSame(touched(scaled), ['changed PrestoCluster demo', 'changed Deployment demo-worker']);
  t.strictSame([after(scaled, 'Deployment', 'demo-worker').spec.replicas, scaled.restarts, scaled.notes], [5, [], []]);
  t.strictSame(restarts(await editOf('presto-minimal', ['name=tpch', 'name=tpcds'])), [
    '1 demo-coordinator',
    '1 demo-worker',
  ]);
  t.strictSame(restarts(await editOf('presto-minimal', ['memory: 4Gi', 'memory: 8Gi'])), ['1 demo-worker']);
});

t.test('Secrets that neither side has are taken to exist, and one that changes restarts its readers', async (t) => {
  const both = ['1 analytics-coordinator', '1 analytics-worker'];
  const catalog = await editOf('presto-autoscaled', ['user=presto', 'user=other']);
  t.strictSame(restarts(catalog), both);
  t.match(catalog.notes, [/^Secret lake-catalog is not among the inputs/, /^Secret orders-db /]);

  const withSecret = (body) => example('presto-autoscaled') + secret('orders-db', body);
  const old = withSecret('stringData: {password: hunter2}');
  const [rotated] = await changesOf(old, withSecret('stringData: {password: hunter3}'));
  t.strictSame(restarts(rotated), both);
  t.has(rotated.objects[0], {
    role: 'input',
    before: { data: { password: '(hidden 1)' } },
    after: { data: { password: '(hidden 2)' } },
  });
  t.notMatch(toJson(rotated), /hunter|aHVudGVy|[\da-f]{32}/);
  t.match(await changesOf(old, withSecret('data: {password: aHVudGVyMg==}')), [{ action: 'unchanged' }]);

  const [lost] = await changesOf(old, example('presto-autoscaled'));
  t.strictSame([touched(lost), lost.restarts], [['removed Secret orders-db'], []]);
  t.match(lost.notes.at(-1), /does not become Ready: .*orders-db/);
});

t.test('Pravega: a version change rolls its components in order, and a downgrade is refused', async (t) => {
  const upgrade = await editOf('pravega-v1alpha1', ['0.7.0', '0.8.0']);
  t.strictSame(restarts(upgrade), [
    '1 classic-bookie',
    '2 classic-pravega-segmentstore',
    '3 classic-pravega-controller',
  ]);
  t.equal(
    after(upgrade, 'Deployment', 'classic-pravega-controller').spec.template.spec.containers[0].image,
    'docker.io/pravega/pravega:0.8.0',
  );
  t.strictSame([upgrade.claims.deleted, upgrade.notes], [[], []]);
  t.match(await editOf('pravega-v1alpha1', ['0.7.0', '0.6.0']), {
    action: 'refused',
    findings: [{ message: /cannot go below/ }],
  });
});

t.test('Pravega: across 0.7.0 the segment stores move to another set, and their caches go', async (t) => {
  const next = edited(example('pravega-v1beta1'), ['  pravega:\n', '  pravega:\n    rollbacktimeout: 1\n']);
  const [change] = await changesOf(edited(next, ['0.11.0', '0.6.0']), next);
  t.strictSame(restarts(change), ['1 streams-pravega-segmentstore', '2 streams-pravega-controller']);
  t.equal(change.restarts[0].replacedBy, 'streams-pravega-segment-store');
  t.strictSame(
    change.claims.deleted,
    [0, 1, 2].map((ordinal) => `cache-streams-pravega-segmentstore-${ordinal}`),
  );
  t.strictSame(change.notes, []);
});

t.test('Pravega: bookies that leave are drained, and lose their claims', async (t) => {
  const three = example('pravega-v1alpha1');
  const five = edited(three, ['replicas: 3', 'replicas: 5']);
  const claims = ['index', 'journal', 'ledger'].flatMap((name) =>
    [3, 4].map((ordinal) => `${name}-classic-bookie-${ordinal}`),
  );
  const [shrunk] = await changesOf(five, three);
  t.strictSame([shrunk.claims.deleted, shrunk.restarts, shrunk.jobs.length], [claims, [], 2]);
  t.equal(after(shrunk, 'StatefulSet', 'classic-bookie').spec.replicas, 3);
  t.strictSame((await changesOf(three, five))[0].claims, { created: claims, deleted: [], kept: [] });
});

t.test('Redis: a smaller volume is refused, and a larger one goes to the claims', async (t) => {
  t.match(await editOf('redis-sentinel', ['4Gi', '2Gi']), {
    action: 'refused',
    findings: [{ path: ['spec', 'redis', 'requests', 'storage'], position: { line: 12 } }],
  });
  const grown = await editOf('redis-sentinel', ['4Gi', '8Gi']);
  t.strictSame(
    touched(grown).slice(1),
    [0, 1, 2].map((n) => `changed PersistentVolumeClaim redis-cache-redis-${n}`),
  );
  t.strictSame(grown.restarts, []);
});

t.test('where the end state waits for an observation, it is shown, and said to', async (t) => {
  const larger = await editOf('redis-sentinel', ['replicas: 3', 'replicas: 5'], ['redis:7.4', 'redis:8.0']);
  t.equal(after(larger, 'StatefulSet', 'cache-redis').spec.replicas, 5);
  t.strictSame(restarts(larger), ['1 cache-redis', '2 cache-sentinel']);
  const smaller = await editOf('redis-replica', ['replicas: 2', 'replicas: 1']);
  t.strictSame(smaller.claims, { created: [], deleted: [], kept: ['redis-sessions-redis-1'] });
  const hazelcast = await editOf('hazelcast-minimal', ['clusterSize: 3', 'clusterSize: 5']);
  const view = await editOf('risingwave-spot', [/ {2}# No replicas.*/, '  replicas: 100000']);
  t.match(after(view, 'RisingWave', 'orders').spec.components.compactor.nodeGroups, [
    { replicas: 2 },
    { replicas: 99998 },
  ]);
  for (const { notes } of [larger, smaller, hazelcast, view]) t.match(notes.at(-1), NEEDS_OBSERVATION);
});

t.test('parents are added and removed, with the claims that come and go', async (t) => {
  const [added, removed] = await changesOf(example('pravega-v1alpha1'), example('redis-replica'));
  t.has(added, {
    action: 'added',
    claims: { created: ['redis-sessions-redis-0', 'redis-sessions-redis-1'] },
  });
  t.strictSame(added.restarts, []);
  t.has(removed, { action: 'removed', jobs: ['classic-zk-cleanup'] });
  t.equal(removed.claims.deleted.length, 12);
  t.strictSame((await changesOf(example('redis-replica'), ''))[0].claims, {
    created: [],
    deleted: [],
    kept: added.claims.created,
  });
  t.ok(touched((await changesOf(example('hazelcast-minimal'), ''))[0]).includes('removed ReplicatedMap countries'));
});

t.test('a paused parent changes no child, and catches up when it is resumed', async (t) => {
  const paused = edited(example('presto-minimal'), [
    'name: demo',
    'name: demo\n  annotations: {keelhook/paused: "true"}',
  ]);
  const [held] = await changesOf(paused, edited(paused, ['workers: 2', 'workers: 5']));
  t.strictSame(touched(held), ['changed PrestoCluster demo']);
  t.match(held.notes, [/does not become Ready: .*keelhook\/paused/]);
  const [resumed] = await changesOf(paused, edited(example('presto-minimal'), ['workers: 2', 'workers: 5']));
  t.strictSame(touched(resumed), ['changed PrestoCluster demo', 'changed Deployment demo-worker']);
});

t.test('an old side from kubectl get is merged onto, by its last-applied annotation', async (t) => {
  const [manifest] = parseObjects(example('presto-minimal'));
  const { workers: _workers, ...spec } = manifest.spec;
  const earlier = { ...manifest, spec: { ...spec, serviceType: 'NodePort' } };
  const { object } = await admit(presto, earlier);
  const live = (annotations) => ({
    ...stored(
      { ...object, spec: { ...object.spec, workers: 7 } },
      { annotations, managedFields: [{ manager: 'kubectl' }] },
    ),
    status: { availableWorkers: 7, conditions: [{ type: 'Ready', status: 'True' }] },
  });
  const annotated = live({ 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(earlier) });
  t.match(await changesOf(annotated, earlier), [{ action: 'unchanged' }]);
  const [change] = await changesOf(annotated, { ...manifest, spec });
  t.strictSame(touched(change), ['changed PrestoCluster demo', 'changed Service demo']);
  t.has(change.objects[0].after.spec, { workers: 7, serviceType: 'ClusterIP' });
  t.match(await changesOf(live(), { ...manifest, spec }), [
    { action: 'unchanged', findings: [{ path: ['spec', 'serviceType'], message: /^keeps its old value/ }] },
  ]);
  t.match(await changesOf(live(), { ...manifest, spec: { ...spec, serviceType: null } }), [{ action: 'changed' }]);
});

t.test('spelling out a default, or respelling a value, changes nothing', async (t) => {
  for (const edit of [
    ['  workers: 2', '  workers: 0x2\n  serviceType: ClusterIP'],
    ['name: demo', 'name: demo\n  namespace: default'],
  ]) {
    t.equal((await editOf('presto-minimal', edit)).action, 'unchanged');
  }
});

t.test('two billion replicas are followed only so far', async (t) => {
  const set = (replicas) => ({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'w' },
    spec: { replicas, template: {}, volumeClaimTemplates: [{ metadata: { name: 'data' } }] },
  });
  const operator = defineWidget({
    schema: {
      spec: field.block('Wanted.', { size: field.integer('Pods.', 0, 2 ** 31 - 1) }),
      status: field.block('Seen.', {}),
    },
    children: [statefulSets],
    plan: ({ parent }) => ({ children: [set(parent.spec.size)], status: {} }),
  });
  const [change] = await changesOf(widget({ size: 1 }), widget({ size: 2e9 }), [operator]);
  t.strictSame([after(change, 'StatefulSet', 'w').spec.replicas, change.claims.created.length], [2e9, 999]);
  t.match(change.notes, [/Only the first 1000 pods/]);
});

t.test('a parent that the edit does not touch is never planned', async (t) => {
  const planned = new Set();
  const operator = defineWidget({
    plan: ({ parent }) => (planned.add(parent.metadata.name), { children: [], status: {} }),
  });
  const list = (size) => ({ kind: 'List', items: [widget({ size }, { name: 'a' }), widget({}, { name: 'b' })] });
  t.match(await changesOf(list(1), list(2), [operator]), [{ action: 'changed' }, { action: 'unchanged' }]);
  t.strictSame([...planned], ['a']);
});

t.test("a fault in a kind's plan names the document that met it", async (t) => {
  await t.rejects(changesOf('', widget(), [defineWidget({ children: [] })]), { message: /^new:1:1: .*declared child/ });
});
