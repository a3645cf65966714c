import t from 'tap';
import { alpha } from '#support/pravega/index.js';
import { World } from '#support/pravega/world.js';

const setOf = (world) => world.get('StatefulSet', 'example-bookie');
const claimsOf = (world, ordinal) =>
  world.list('PersistentVolumeClaim').filter(({ metadata }) => metadata.name.endsWith(`bookie-${ordinal}`));
const resize = (world, replicas) => world.edit({ bookkeeper: { replicas } });

/** Five bookies that should be three, with the first drain under way. */
async function draining() {
  const world = await World.running(alpha({ version: '0.6.1', bookkeeper: { replicas: 5 } }));
  world.jobOutcome = undefined;
  await resize(world, 3);
  await world.run();
  return world;
}

t.test('no bookie leaves while one is not ready', async (t) => {
  const world = await World.running(alpha({ bookkeeper: { replicas: 4 } }));
  world.setWaiting('example-bookie-0', 'CrashLoopBackOff');
  await resize(world, 3);
  await world.run();
  t.equal(setOf(world).spec.replicas, 4);
  t.match(world.condition('Ready').message, 'No bookie leaves until all are up to date and ready');
});

t.test('no bookie leaves while the cache lacks its claims, which would look like a finished drain', async (t) => {
  const world = await World.running(alpha({ bookkeeper: { replicas: 4 } }));
  claimsOf(world, 3).forEach(world.remove);
  await resize(world, 3);
  await world.sync();
  t.equal(setOf(world).spec.replicas, 4);
  t.match(world.condition('Ready').message, 'No bookie leaves until its PVCs are seen');
});

t.test('a bookie that was dropped without a drain returns for one', async (t) => {
  const world = await World.running(alpha({ bookkeeper: { replicas: 4 } }));
  await resize(world, 3);
  setOf(world).spec.replicas = 3;
  world.tick();
  await world.sync();
  t.equal(setOf(world).spec.replicas, 4);
  await world.run();
  t.strictSame([setOf(world).spec.replicas, world.deletedClaims.length], [3, 3]);
});

t.test('a leaving bookie does not return, and no upgrade starts, until its Job ends', async (t) => {
  const world = await draining();
  const [journal, ...others] = claimsOf(world, 4).map(({ metadata }) => metadata.uid);
  await world.edit({ version: '0.6.2', bookkeeper: { replicas: 5 } });
  await world.run();
  t.strictSame([setOf(world).spec.replicas, world.condition('Upgrading').status], [4, 'False']);
  world.jobOutcome = 'Complete';
  await world.run();
  t.strictSame(
    world.deletedClaims.map(({ claim }) => claim.metadata.uid),
    [...others, journal],
    'the journal goes last, since another Job would need it',
  );
  t.strictSame([setOf(world).spec.replicas, claimsOf(world, 4).length, world.status.currentVersion], [5, 3, '0.6.2']);
});

t.test('a failed drain keeps the claims and stops; the bookie can come back to them', async (t) => {
  const world = await draining();
  world.jobOutcome = 'Failed';
  await world.run();
  t.has(world.condition('Error'), { status: 'True', reason: 'DecommissionFailed' });
  t.equal(setOf(world).spec.replicas, 4);
  await resize(world, 5);
  await world.run();
  t.strictSame([world.condition('Ready').status, world.deletedClaims, world.names('Job')], ['True', [], []]);
});

t.test('claims stay when a live read shows the bookie, whatever the caches say', async (t) => {
  const world = await draining();
  world.jobOutcome = 'Complete';
  world.tick();
  for (const live of [
    (kind, name) => (kind === 'Pod' ? {} : world.get(kind, name)),
    (kind) => (kind === 'Pod' ? undefined : { spec: { replicas: 5 } }),
  ]) {
    await world.sync({ live });
    t.strictSame(world.deletedClaims, []);
    t.match(world.condition('EffectFailed').message, 'bookie 4 may be running again');
  }
});

t.test('a success covers what is left of its claims, and no newer one', async (t) => {
  for (const isReplaced of [false, true]) {
    const world = await draining();
    world.jobOutcome = 'Complete';
    world.tick();
    const [journal] = claimsOf(world, 4);
    if (isReplaced) journal.metadata.uid = 'newer';
    else world.remove(journal);
    await world.sync();
    t.equal(world.deletedClaims.length, isReplaced ? 0 : 2);
  }
});

t.test('claims beyond the count that no bookie of ours left are not touched', async (t) => {
  const world = await World.running(alpha());
  for (const { metadata, ...claim } of claimsOf(world, 2)) {
    world.add({ ...claim, metadata: { name: metadata.name.replace(/2$/, '3'), labels: metadata.labels } });
  }
  await world.run();
  t.strictSame([world.names('Job'), world.deletedClaims], [[], []]);
});

t.test('a set that is deleted in the middle of a drain comes back with every bookie that has data', async (t) => {
  const world = await draining();
  world.remove(setOf(world));
  await world.sync();
  t.equal(setOf(world).spec.replicas, 5);
});

t.test(
  'a set whose templates name an earlier cluster does not grow, as Kubernetes would collect the new claims',
  async (t) => {
    const world = await World.running(alpha());
    for (const { metadata } of setOf(world).spec.volumeClaimTemplates) metadata.ownerReferences[0].uid = 'earlier';
    await resize(world, 4);
    await world.run();
    t.equal(setOf(world).spec.replicas, 3);
    t.match(world.condition('Ready').message, '--cascade=orphan');
  },
);
