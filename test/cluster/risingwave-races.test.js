import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import t from 'tap';
import { lazyCluster } from '#dist/cluster/client.js';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { sync } from '#support/offline.js';
import { eventually } from '#support/processes.js';
import { countsOf, CRD_SOURCE, labOptions, risingWaveScaleView } from '#support/risingwave/index.js';
import { startViewLab } from '#support/risingwave/lab.js';

const LOCK_WRITTEN = 'patch risingwaves/status 200';

/** A port that hands each connection to the next replica, as a Service would. */
async function balance(t, replicas) {
  let turn = 0;
  const server = createServer((socket) => {
    const { ports } = replicas[turn++ % replicas.length];
    pipeline(socket, connect(ports.hooks, '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return server.address().port;
}

await t.test(`racing views under ${DRIVER}, with ${CRD_SOURCE}`, { skip: await lacksControlPlane() }, async (t) => {
  const steps = await startViewLab(t, labOptions());
  const { lab, api, createTarget, createView, callHook, serviceWrites, holders } = steps;
  const { untilCounts, untilLocked, untilGone, untilEvent } = steps;
  const replicas = [lab.service, await lab.startReplica()];
  t.teardown(() => replicas[1].stop());

  const lockWrites = (target) => serviceWrites(target).filter((write) => write === LOCK_WRITTEN).length;
  const setTotal = async (view, replicas) => {
    await api.patch(view, { spec: { replicas } }, '/scale');
    return api.reread(view);
  };
  /** Each asks for its own total, so that the count shows whose write got through. */
  const twentyViews = async () => {
    const target = await createTarget();
    const create = async (_none, index) => setTotal(await createView(target, {}, `view-${index}`), 10 + index);
    return { target, views: await Promise.all(Array.from({ length: 20 }, create)) };
  };

  await t.test('an old request, or one for a view that does not exist, writes nothing', async (t) => {
    const target = await createTarget();
    const replay = (view, related) => callHook(lab.service, 'sync', view, [related]);
    const first = await setTotal(await createView(target), 2);
    await replay(first, target);
    const second = await setTotal(first, 3);
    const locked = await api.reread(target);
    for (let round = 0; round < 2; round++) await replay(second, await api.reread(target));
    const settled = await untilCounts(target, { '': 3 });
    await eventually('the audit log', () => serviceWrites(target).length === 3);

    const renamed = (metadata) => ({ ...second, metadata: { ...second.metadata, ...metadata } });
    const deleted = renamed({ deletionTimestamp: '2026-01-01T00:00:00Z', resourceVersion: '1' });
    t.has(await replay(first, target), { code: 'StaleRequest' }, 'an old view');
    t.has(await replay(second, locked), { code: 200, status: { locked: true } }, 'an old target');
    t.match(await replay(renamed({ name: 'absent', uid: 'absent' }), target), { message: 'does not exist' });
    t.has(await replay(renamed({ uid: 'namesake' }), target), { code: 'StaleRequest' }, 'an earlier namesake');
    t.has(await callHook(lab.service, 'finalize', deleted, [settled]), { code: 'StaleRequest' });
    t.strictSame(await api.reread(target), settled);
    t.equal(serviceWrites(target).length, 3, 'and none was tried');
  });

  /** Another writer's edit. The new group goes first, which moves the index that a view patches. */
  const insertGroup = async (target, name) => {
    const patch = [{ op: 'add', path: '/spec/components/frontend/nodeGroups/0', value: { name, replicas: 77 } }];
    await api.send('PATCH', await api.pathOf(target), patch, 'application/json-patch+json');
  };

  await t.test('an edit between the read and the write is kept', async (t) => {
    const target = await createTarget();
    const view = await setTotal(await createView(target), 4);
    const client = lazyCluster(lab.account.kubeconfig);
    for (const name of ['before-lock', 'before-counts']) {
      let edit;
      const patch = (...args) => (edit ??= insertGroup(target, name)).then(() => client.patch(...args));
      const { effects } = await sync(risingWaveScaleView, view, { related: [target], cluster: { ...client, patch } });
      t.has(effects, [{ outcome: 'failed', conflict: true }, { outcome: 'done' }], name);
    }
    t.strictSame(countsOf(await api.reread(target)), { 'before-counts': 77, 'before-lock': 77, '': 4 });
  });

  const [raced, queued] = [await twentyViews(), await twentyViews()];

  await t.test('twenty views synced at once through two replicas take one lock', async (t) => {
    const { target, views } = raced;
    const replies = await Promise.all(
      views.map((view, index) => callHook(replicas[index % 2], 'sync', view, [target, ...views])),
    );
    t.strictSame([...new Set(replies.map(({ code }) => code))], [200]);
    const winners = views.filter((_view, index) => replies[index].status.locked).map(({ metadata }) => metadata.name);
    t.equal(winners.length, 1);
    t.strictSame(await holders(target), winners);
    t.comment(`${serviceWrites(target).filter((write) => write.endsWith('status 409')).length} writes conflicted`);
  });

  await lab.startDriver(await balance(t, replicas));

  for (const [name, { target, views }] of Object.entries({ 'those twenty': raced, 'twenty more': queued })) {
    await t.test(`${name} end with one lock once the driver runs`, async (t) => {
      const synced = await Promise.all(views.map((view) => lab.until(view, 'a status', ({ status }) => status)));
      const [holder] = await holders(target);
      const winner = await untilLocked(synced.find(({ metadata }) => metadata.name === holder));
      await untilCounts(target, { '': winner.spec.replicas });
      for (const loser of views.filter(({ metadata }) => metadata.name !== holder)) {
        t.match((await untilEvent(loser, 'LockHeld')).message, `"${holder}"`);
        t.equal((await api.reread(loser)).status.locked, false);
      }
      t.strictSame([await holders(target), lockWrites(target)], [[holder], 1]);
    });
  }

  await t.test('edits made while a view is being scaled are all kept', async (t) => {
    const target = await createTarget();
    const view = await untilLocked(await createView(target));
    const names = Array.from({ length: 15 }, (_none, index) => `new-${index}`);
    for (const [index, name] of names.entries())
      await Promise.all([setTotal(view, index + 2), insertGroup(target, name)]);
    const expected = { '': 16, ...Object.fromEntries(names.map((name) => [name, 77])) };
    t.strictSame(countsOf(await untilCounts(target, { '': 16 })), expected);
    const isByDriver = ({ route, uid }) =>
      route === 'sync' && queued.views.some(({ metadata }) => metadata.uid === uid);
    t.strictSame(
      replicas.map((replica) => replica.logs().some(isByDriver)),
      [true, true],
      'the driver used both',
    );
  });

  await t.test('the lock passes to one other view when its holder goes', async (t) => {
    const { target, views } = queued;
    const holder = async () => {
      const [name] = await holders(target);
      return views.find(({ metadata }) => metadata.name === name);
    };
    const successorOf = async (view) => {
      await untilGone(view);
      const next = await eventually('a new holder', async () => ((await holder()) === view ? undefined : holder()));
      await untilCounts(target, { '': next.spec.replicas });
      t.strictSame(await holders(target), [next.metadata.name]);
      return next;
    };
    const first = await holder();
    await api.delete(first);
    const second = await successorOf(first);

    // Paused, it cannot release its lock; the others must find that it is gone.
    await api.patch(second, { metadata: { annotations: { 'keelhook/paused': 'true' } } });
    await lab.until(second, 'its finalizer', ({ metadata }) => metadata.finalizers);
    await api.delete(second);
    await api.patch(second, { metadata: { finalizers: null } });
    await successorOf(second);
    await eventually('the audit log', () => lockWrites(target) >= 5);
    t.equal(lockWrites(target), 5, 'three locks and two removals');
  });
});
