import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { ApiError } from '#dist/kit/kube/cluster.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { countsOf, holdersOf, lockEntry, policyOf, storedRisingWave } from '#support/risingwave/index.js';
import { MemoryCluster, storedView } from '#support/risingwave/memory.js';

const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z', generation: 2 };
const LOCKED = { replicas: 0, locked: true };
const UNLOCKED = { replicas: 0, locked: false };

function setUp({ counts = { '': 1 }, locks, spec, metadata, status, others = [] } = {}) {
  const view = storedView('view', spec, metadata, status);
  const cluster = new MemoryCluster(storedRisingWave({ frontend: counts }, { scaleViews: locks }), [view, ...others]);
  return { view, cluster };
}

const failing = (verb, kind, status) => (called, calledKind) => {
  if (called === verb && calledKind === kind) throw new ApiError(status, `the API server answered ${status}`);
};

t.test('the lock comes first, then every count in one patch, then nothing', async (t) => {
  const foreign = lockEntry('other', { free: 4 }, { addedLater: true });
  const scalePolicy = [{ group: 'b' }, { group: 'a', priority: 1 }];
  const counts = { free: 4, a: undefined, b: 3 };
  const { view, cluster } = setUp({ counts, locks: [foreign], spec: { replicas: 3, scalePolicy } });

  t.strictSame(await cluster.sync(view), { status: LOCKED, attachments: [] });
  t.strictSame(cluster.target.status.scaleViews, [foreign, lockEntry('view', { b: 0, a: 3 })]);
  t.strictSame(countsOf(cluster.target), counts);

  await cluster.sync(view);
  t.strictSame(cluster.patches[1].operations, [
    { op: 'replace', path: '/metadata/resourceVersion', value: '2' },
    { op: 'add', path: '/spec/components/frontend/nodeGroups/1/replicas', value: 3 },
    { op: 'add', path: '/spec/components/frontend/nodeGroups/2/replicas', value: 0 },
  ]);

  cluster.reads = [];
  t.strictSame(await cluster.sync(view), { status: LOCKED, attachments: [] });
  t.strictSame([cluster.patches.length, cluster.reads, cluster.events], [2, [], []], 'at rest, not even a read');
});

t.test('status is derived on each sync', async (t) => {
  const { view, cluster } = setUp({ locks: [lockEntry('view', { '': 1 })], status: UNLOCKED });
  const groups = [
    { name: '', running: 2 },
    { name: 'free', running: 5 },
  ];
  cluster.edit(({ status }) => (status.componentReplicas = { frontend: { groups }, meta: { groups } }));
  t.strictSame((await cluster.sync(view)).status, { replicas: 2, locked: true });
  cluster.edit(({ status }) => (status.scaleViews = [lockEntry('other', { '': 1 })]));
  cluster.views.push(storedView('other'));
  t.strictSame((await cluster.sync(view)).status, { replicas: 2, locked: false });
});

t.test("the lock's generation decides who is out of date", async (t) => {
  const at = async (generation) => {
    const locks = [lockEntry('view', { '': 4 }, { generation })];
    const { view, cluster } = setUp({ locks, spec: { replicas: 9 }, metadata: { generation: 2 } });
    const { status, resyncAfterSeconds } = await cluster.settle(view);
    return [countsOf(cluster.target)[''], cluster.patches.length, status.locked, resyncAfterSeconds];
  };
  t.strictSame(await at(1), [9, 2, true, undefined], 'older: split again');
  t.strictSame(await at(2), [4, 1, true, undefined], "current: the entry's counts, whoever wrote it");
  t.strictSame(await at(3), [1, 0, true, 1], 'newer: wait');
});

t.test('a view whose target is gone, re-created or never bound changes nothing, and says so once', async (t) => {
  for (const [uid, exists] of [
    ['U', false],
    ['earlier', true],
    [undefined, true],
  ]) {
    const { view, cluster } = setUp({ spec: { targetRef: { uid } }, status: { replicas: 3, locked: true } });
    if (!exists) cluster.deleteTarget();
    await cluster.sync(view);
    t.strictSame([(await cluster.sync(view)).status, cluster.patches], [UNLOCKED, []]);
    t.match([cluster.events.length, ...cluster.events], [1, 'Warning TargetGone']);
  }
});

t.test("another view's lock", async (t) => {
  const locks = [lockEntry('holder', { '': 1 })];
  const held = setUp({ locks, others: [storedView('holder')] });
  t.has(await held.cluster.sync(held.view), { status: UNLOCKED, resyncAfterSeconds: 10 });
  t.strictSame(held.cluster.events, ['Warning LockHeld: The group "" is locked by RisingWaveScaleView "holder"']);
  await held.cluster.sync(held.view, [held.cluster.target]);
  t.strictSame(held.cluster.patches, [], 'stays when only the cache lacks its holder');
  held.cluster.before = failing('get', 'RisingWave', 500);
  await held.cluster.sync(held.view, [held.cluster.target]);
  t.strictSame(held.cluster.patches, [], 'and when the live read fails');

  for (const others of [[], [storedView('holder', { targetRef: { component: 'meta' } }, { uid: 'newer' })]]) {
    const { view, cluster } = setUp({ locks, others });
    t.strictSame([(await cluster.sync(view)).status, holdersOf(cluster.target)], [UNLOCKED, []], 'goes with it');
    t.strictSame([(await cluster.sync(view)).status, holdersOf(cluster.target)], [LOCKED, ['view']]);
  }

  const heir = setUp({ locks: [lockEntry('view', { '': 5 }, { uid: 'earlier', generation: 9 })] });
  await heir.cluster.sync(heir.view);
  t.strictSame(heir.cluster.target.status.scaleViews, [lockEntry('view', { '': 1 })], 'is replaced by a namesake');

  const grown = setUp({
    counts: { '': 1, a: 1 },
    locks: [...locks, lockEntry('view', { a: 1 })],
    spec: { scalePolicy: policyOf('a', '') },
    metadata: { generation: 2 },
    others: [storedView('holder')],
  });
  t.has(await grown.cluster.sync(grown.view), { status: LOCKED, resyncAfterSeconds: 10 });
  t.strictSame(grown.cluster.patches, [], 'is not taken by a view that gained its group unchecked');
});

t.test('views that the rules would deny are still served', async (t) => {
  const outcome = async (spec) => {
    const { view, cluster } = setUp({ counts: { a: 3, b: 0 }, spec: { scalePolicy: policyOf('a', 'b'), ...spec } });
    await cluster.settle(view);
    return [countsOf(cluster.target), ...cluster.events];
  };
  t.strictSame(await outcome({ replicas: undefined }), [{ a: 2, b: 1 }], 'no total keeps the current one');
  t.strictSame(await outcome({ replicas: 0 }), [{ a: 0, b: 0 }]);
  const scalePolicy = [
    { group: 'a', maxReplicas: -1 },
    { group: 'b', maxReplicas: 2 },
  ];
  t.strictSame(await outcome({ replicas: 9, scalePolicy }), [
    { a: 0, b: 2 },
    'Warning CapsExceeded: spec.scalePolicy has room for 2 of 9 replicas',
  ]);
  t.strictSame(await outcome({ replicas: 4, scalePolicy: policyOf('a', 'gone') }), [
    { a: 2, b: 0 },
    'Warning GroupMissing: The group "gone" is not in the RisingWave',
  ]);
  t.match(await outcome({ scalePolicy: undefined }), [{ a: 3, b: 0 }, 'room for 0 of 1']);
});

t.test("a shortfall is reported once, also when RisingWave's operator wrote the lock and the counts", async (t) => {
  const scalePolicy = [
    { group: 'a', maxReplicas: 2 },
    { group: 'gone', maxReplicas: 1 },
  ];
  const locks = [lockEntry('view', { a: 2, gone: 1 })];
  const { view, cluster } = setUp({ counts: { a: 2 }, locks, spec: { replicas: 5, scalePolicy }, status: LOCKED });
  await cluster.sync(view);
  t.strictSame(await cluster.sync(view), { status: LOCKED, attachments: [] }, 'and then it rests');
  t.strictSame(cluster.patches, []);
  t.strictSame(cluster.events.splice(0), [
    'Warning CapsExceeded: spec.scalePolicy has room for 3 of 5 replicas',
    'Warning GroupMissing: The group "gone" is not in the RisingWave',
  ]);

  const groupsOf = ({ spec }) => spec.components.frontend.nodeGroups;
  cluster.edit((target) => groupsOf(target).push({ name: 'gone', replicas: 1 }));
  view.spec.replicas = 3;
  await cluster.sync(view);
  t.strictSame([cluster.events, view.metadata.annotations], [[], {}], 'once it is mended, no trace is left');
  cluster.edit((target) => groupsOf(target).pop());
  await cluster.sync(view);
  t.match(cluster.events, ['GroupMissing'], 'a group that goes under a lock');
});

t.test('a conflict is decided again from a fresh read', async (t) => {
  const racing = (times, change) => {
    const { view, cluster } = setUp({ others: [storedView('rival')] });
    cluster.before = (verb) => verb === 'patch' && times-- > 0 && cluster.edit(change);
    return { view, cluster };
  };
  const locking = (counts) => (target) => (target.status.scaleViews = [lockEntry('rival', counts)]);

  const beside = racing(1, locking({ free: 1 }));
  t.strictSame(await beside.cluster.sync(beside.view), { status: LOCKED, attachments: [] });
  t.strictSame(holdersOf(beside.cluster.target), ['rival', 'view']);

  const beaten = racing(1, locking({ '': 1 }));
  t.has(await beaten.cluster.sync(beaten.view), { status: UNLOCKED, resyncAfterSeconds: 10 });
  t.strictSame([holdersOf(beaten.cluster.target), beaten.cluster.patches.length], [['rival'], 1]);

  const busy = racing(9, ({ metadata }) => (metadata.labels = { touched: metadata.resourceVersion }));
  t.has(await busy.cluster.sync(busy.view), { status: UNLOCKED, resyncAfterSeconds: 1 });
  t.strictSame([busy.cluster.patches.length, busy.cluster.events], [2, []], 'twice, and then in a second');
});

t.test('a refused write is reported, and tried again later', async (t) => {
  const { view, cluster } = setUp({ locks: [lockEntry('view', { '': 2 })] });
  cluster.before = failing('patch', undefined, 403);
  t.has(await cluster.sync(view), { status: LOCKED, resyncAfterSeconds: 10 });
  t.strictSame(cluster.events, ['Warning EffectFailed: patch RisingWave rw: the API server answered 403']);
});

t.test('a lagging cache causes no write and no change of status', async (t) => {
  const { view, cluster } = setUp({ spec: { replicas: 2 } });
  const early = cluster.objects();
  await cluster.settle(view);
  for (const related of [early, []]) t.strictSame((await cluster.sync(view, related)).status, LOCKED);
  t.strictSame([cluster.patches.length, cluster.events], [2, []]);
});

t.test('deletion', async (t) => {
  const other = lockEntry('other', { free: 1 });
  const deleting = (options) => setUp({ locks: [lockEntry('view', { '': 5 }), other], metadata: DELETED, ...options });

  const { view, cluster } = deleting({ spec: { scalePolicy: [{ group: '', maxReplicas: -1 }] } });
  t.has(await cluster.sync(view, [storedRisingWave()]), { finalized: true, status: UNLOCKED });
  t.strictSame(cluster.target.status.scaleViews, [other], 'frees a lock that the cache lacks, of an invalid view');
  t.has(await cluster.sync(view), { finalized: true });
  t.strictSame([cluster.patches.length, countsOf(cluster.target)], [1, { '': 1 }], 'and takes none, nor scales');

  for (const options of [{ metadata: { ...DELETED, uid: 'earlier' } }, { spec: { targetRef: { uid: 'earlier' } } }]) {
    const { view, cluster } = deleting(options);
    t.strictSame([(await cluster.sync(view)).finalized, cluster.patches, cluster.events], [true, [], []]);
  }

  const refused = deleting();
  refused.cluster.before = failing('patch', undefined, 403);
  t.has(await refused.cluster.sync(refused.view), { finalized: false, status: LOCKED, resyncAfterSeconds: 10 });

  const blind = deleting();
  blind.cluster.before = failing('get', 'RisingWave', 500);
  t.has(await blind.cluster.sync(blind.view, []), { finalized: false, resyncAfterSeconds: 10 });
  t.match(blind.cluster.events, ['Warning TargetUnreadable']);
});

t.test('however syncs interleave, no group has two locks and no other edit is lost', async (t) => {
  const wishes = fc.record({ groups: fc.subarray(['a', 'b', 'c'], { minLength: 1 }), replicas: fc.nat(9) });
  const property = fc.asyncProperty(
    fc.array(wishes, { minLength: 2, maxLength: 5 }),
    fc.scheduler(),
    async (all, s) => {
      const views = all.map(({ groups, replicas }, at) =>
        storedView(`view-${at}`, { replicas, scalePolicy: policyOf(...groups) }),
      );
      const cluster = new MemoryCluster(storedRisingWave({ frontend: { a: 1, b: 1, c: 1 } }), views);
      const [stale, pause] = [cluster.objects(), () => s.schedule(Promise.resolve())];
      const inserting = async (name) => {
        await pause();
        cluster.edit(({ spec }) => spec.components.frontend.nodeGroups.unshift({ name, replicas: 77 }));
      };
      const syncing = async (view) => {
        for (let round = 0; round < 3; round++) await cluster.sync(view, stale);
      };
      cluster.before = pause;
      await s.waitFor(Promise.all([...views.map(syncing), ...['x', 'y', 'z'].map(inserting)]));
      cluster.before = () => {};
      for (const view of views) await cluster.settle(view);

      const counts = countsOf(cluster.target);
      const holders = all.filter((_wish, at) => views[at].status.locked);
      const held = holders.flatMap(({ groups }) => groups);
      assert.equal(holdersOf(cluster.target).length, holders.length);
      assert.equal(new Set(held).size, held.length);
      assert.ok(all.every(({ groups }) => groups.some((group) => held.includes(group))));
      for (const { groups, replicas } of holders)
        assert.equal(
          groups.reduce((sum, group) => sum + counts[group], 0),
          replicas,
        );
      assert.deepEqual([counts.x, counts.y, counts.z], [77, 77, 77]);
    },
  );
  await t.resolves(fc.assert(property, { seed: SEED, numRuns: 150 }));
});
