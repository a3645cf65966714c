// A parent that is created again, beside the children of the one that was deleted.
import t from 'tap';
import { hold } from '#dist/kit/kube/last-applied.js';
import { healthyCluster } from '#dist/model/controllers.js';
import { applyManifest } from '#dist/model/manifest.js';
import { settle } from '#dist/model/settle.js';
import { redis } from '#dist/operators/redis/index.js';
import { MemoryAdmin } from '#support/adoption.js';
import { hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { examplesOf } from '#support/paths.js';
import { alpha, beta, pravega } from '#support/pravega/index.js';
import { presto, prestoCluster } from '#support/presto/index.js';

const [sessions] = examplesOf(redis).filter(({ metadata }) => metadata.name === 'sessions');
const grid = operatorOf('Hazelcast');

async function recreated(operator, manifest, spec = manifest.spec) {
  const world = await settle(operator, await applyManifest(operator, manifest), { react: healthyCluster });
  const orphans = world.children.map((child) => ({ ...child, metadata: { ...child.metadata, ownerReferences: [] } }));
  const { parent } = await applyManifest(operator, {
    ...manifest,
    metadata: { ...manifest.metadata, uid: 'new' },
    spec,
  });
  return Object.assign(new MemoryAdmin(operator, [parent, ...orphans, ...world.others]), { orphans });
}

const CASES = [
  [redis, sessions],
  [grid, hazelcast()],
  [presto, prestoCluster({ workers: 2 })],
  [pravega, alpha()],
  [pravega, beta()],
];

for (const [operator, manifest] of CASES) {
  t.test(`${manifest.kind} of ${manifest.apiVersion} regains its children`, async (t) => {
    const cluster = await recreated(operator, manifest);
    t.match(await cluster.doctor(), [{ result: 'failed', remedy: /^Run "keelhook adopt"$/ }]);
    const { isOk, linesOf } = await cluster.adopt(true);
    t.strictSame([isOk, linesOf('delete'), linesOf('create')], [true, ['nothing'], []]);
    // Presto's config hash is salted with the uid.
    t.equal(linesOf('restart').length, operator === presto ? 2 : 0);
    const hasBookies = manifest.apiVersion === alpha().apiVersion;
    t.strictSame(
      linesOf('warning').map((line) => line.split(' would')[0]),
      hasBookies ? ['new PVCs of StatefulSet example-bookie'] : [],
    );
    for (const { kind, metadata } of cluster.orphans) {
      const child = cluster.find(kind, metadata.name);
      const uids = [child, hold(child)].map((form) => form.metadata.labels['controller-uid']);
      t.strictSame(uids, ['new', 'new'], `${kind} ${metadata.name}, also while it is held`);
    }
    t.match(await cluster.doctor(), [{ result: 'ok' }]);
    t.equal((await cluster.adopt()).text, 'Nothing to adopt');
  });
}

t.test('Secrets are handed over before the workloads that are planned from them', async (t) => {
  const cluster = await recreated(redis, sessions);
  await cluster.adopt(true);
  t.match(cluster.written, ['Secret', 'StatefulSet']);
});

t.test('a child that the new spec does not name is found too, but not a copy of one', async (t) => {
  const cluster = await recreated(pravega, beta({ externalAccess: { enabled: true } }), {});
  const [config] = cluster.orphans;
  cluster.objects.push({ ...config, metadata: { ...config.metadata, name: 'backup' } });
  const { text, linesOf } = await cluster.adopt();
  t.strictSame(linesOf('delete'), ['Service example-pravega-segment-store-0']);
  t.notMatch(text, 'backup');
});

t.test('a new spec cannot bring in what an edit could not', async (t) => {
  const blockedWith = async (spec) =>
    (await (await recreated(pravega, beta({ version: '0.9.0' }), spec)).adopt()).blocked;
  t.match(await blockedWith({ version: '0.10.0' }), ['spec.version: is 0.10.0, but 0.9.0 runs']);
  const options = { 'pravegaservice.container.count': '2' };
  t.match(await blockedWith({ version: '0.9.0', pravega: { options } }), ['container.count]: has "2"']);
  t.match(await blockedWith({ version: '0.9.0', pravega: { segmentStoreStsNameSuffix: 'b' } }), ['would be deleted']);
});

t.test("a kind that adopts from no other operator leaves a stranger's objects alone", async (t) => {
  const cluster = await recreated(grid, hazelcast());
  for (const object of cluster.objects.slice(1)) object.metadata = { ...object.metadata, labels: {}, annotations: {} };
  t.equal((await cluster.adopt(true)).text, 'Nothing to adopt');
  const [{ message, remedy }, ...others] = await cluster.doctor();
  t.match([message, others.length], ['cannot adopt objects that Keelhook did not make', 0]);
  t.notMatch(remedy, /delete/i);
});
