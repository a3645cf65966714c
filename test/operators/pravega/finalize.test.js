import t from 'tap';
import { withSettings } from '#dist/kit/contract/operator.js';
import { alpha, beta, commandOf, containerOf, pravega } from '#support/pravega/index.js';
import { World } from '#support/pravega/world.js';

async function deleted(manifest = beta(), metadata = {}) {
  const world = await World.running(manifest);
  world.jobOutcome = undefined;
  world.delete(metadata);
  return world;
}

const untilJob = (world) => world.run(() => world.names('Job').length > 0);

t.test('the workloads go, then the Job runs, and only then the finalizer goes', async (t) => {
  const world = await deleted(alpha());
  const first = await world.sync();
  t.strictSame([...new Set(first.children.map(({ kind }) => kind))], ['Service', 'ConfigMap']);
  t.has(await world.run(), { finalized: false });
  t.strictSame(world.names('Job'), ['example-zk-cleanup']);
  world.jobOutcome = 'Complete';
  t.has(await world.run(), { finalized: true });
});

t.test('a failed Job is replaced after a pause, with one Event', async (t) => {
  const world = await deleted();
  world.jobOutcome = 'Failed';
  await world.run();
  const [first] = world.list('Job');
  for (let attempt = 0; attempt < 50; attempt++) {
    world.wait(16);
    t.has(await world.run(), { finalized: false });
  }
  t.not(world.list('Job')[0].metadata.uid, first.metadata.uid);
  t.equal(world.condition('Error').reason, 'ZookeeperCleanupFailed');
  t.strictSame(
    world.events.map(({ reason }) => reason),
    ['ZKMETA_CLEANUP_ERROR'],
  );
});

t.test('a Job that cannot be created is given up after ten minutes', async (t) => {
  const world = await deleted();
  const refused = { losing: (write) => write.object?.kind === 'Job' };
  await world.sync();
  world.tick();
  for (const seconds of [0, 598]) {
    world.wait(seconds);
    t.has(await world.sync(refused), { finalized: false });
  }
  world.wait(2);
  t.has(await world.sync(refused), { finalized: true });
  t.match(world.events[0].message, 'Remove the znodes under /pravega/example yourself');
});

t.test('the setting, the annotation and the orphan finalizer each skip the clean-up', async (t) => {
  const cases = [
    [{}, withSettings(pravega, { zookeeperCleanup: false })],
    [{ annotations: { 'keelhook/skip-zookeeper-cleanup': 'true' } }],
    [{ finalizers: ['orphan'] }],
  ];
  for (const [metadata, operator] of cases) {
    const { finalized, writes } = await (await deleted(beta(), metadata)).sync({ operator });
    t.strictSame([finalized, writes], [true, []]);
  }
});

t.test('workloads that were orphaned are spared, even while a cache shows them as ours', async (t) => {
  const world = await deleted();
  const orphaned = (kind, name) => world.get(kind, name) && { metadata: { name } };
  t.match(await world.sync({ live: orphaned }), { finalized: true, writes: { length: 0 } });
  t.match(await world.sync({ live: () => Promise.reject(new Error()) }), { finalized: false, writes: { length: 0 } });
});

t.test('the Job has the chosen image, a name that fits, and spares a custom ledger path', async (t) => {
  const options = { 'bookkeeper.ledger.path': '/pravega/example/bk/ledgers' };
  const world = await deleted(beta({ pravega: { options } }));
  await world.sync();
  world.tick();
  const { children } = await world.sync({
    operator: withSettings(pravega, { zookeeperImage: 'mirror/zookeeper:3.8' }),
  });
  t.equal(containerOf(children[0]).image, 'mirror/zookeeper:3.8');
  t.equal(commandOf(children[0])[2].env.SPARED, 'bookkeeper\nbk');

  const suffixes = {
    controllerSvcNameSuffix: 'c',
    segmentStoreStsNameSuffix: 's',
    segmentStoreHeadlessSvcNameSuffix: 'h',
  };
  const long = await deleted(beta({ pravega: suffixes }, { name: 'n'.repeat(50) }));
  await untilJob(long);
  t.ok(long.names('Job')[0].length <= 63);
});
