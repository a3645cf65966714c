// The named histories in which a sharded cluster's spec is edited.
import * as faults from '../faults.js';
import { wait } from '../moves.js';
import { imageOf } from '../node/images.js';
import { judged } from '../recovery.js';
import { all, hasEvent, onEach, PAIRS, reshape, SHORT_TIMEOUT, shrinkUntilForgotten } from './named-steps.js';

export const EDITS = [
  ...onEach('grow-and-shrink', PAIRS, async (cluster, run) => {
    const library = "#!lua name=shop\nredis.register_function('one', function() return 1 end)";
    await all(cluster.masters, (master) => master.call('FUNCTION', 'LOAD', library));
    await reshape(cluster, 4);
    run.assert((await cluster.shard(3).master.call('FCALL', 'one', 0)) === 1, 'the new shard has the functions');
    await reshape(cluster, 3);
    await reshape(cluster, 4);
  }),
  ...onEach('replication-factor', { shards: 3, factor: 0 }, async (cluster) => {
    await reshape(cluster, 3, 2);
    await cluster.switchOverTo('db-shard-1-2');
    await cluster.expect('the switchover', () => cluster.live.status.switchover?.phase === 'Completed');
    await reshape(cluster, 3, 0);
  }),
  ...onEach('forgotten-replica-returns-and-takes-over', { ...PAIRS, directives: SHORT_TIMEOUT }, async (cluster) => {
    await shrinkUntilForgotten(cluster, 3, 0);
    const { master } = cluster.shard(1);
    await cluster.reshape(3, 1);
    await cluster.expect('it catches up', () => cluster.shard(1).replicas[0]?.info?.slave_priority === '100');
    const [replica] = cluster.shard(1).replicas;
    const restart = await faults.killForGood(cluster, master);
    const isServed = () => replica.isMaster && cluster.condition('Ready').status === 'True';
    await cluster.expect('the outage', () => cluster.condition('Ready').status === 'False');
    await cluster.expect('every shard sends clients to it', isServed, 25);
    restart();
  }),
  // Redis 7.0 lets a banned node in once it is introduced.
  ...['8.8', 'valkey'].map((server) =>
    judged(
      `forgotten-shard-returns-${server}`,
      { shards: 4, factor: 1, server, busyBox: true, tls: true },
      async (cluster) => {
        await shrinkUntilForgotten(cluster, 3, 1);
        await cluster.reshape(4);
        await cluster.expect('it gets slots', () => cluster.live.status.shards[3]?.slotCount > 0, 40);
      },
    ),
  ),
  ...onEach('stop-and-start-smaller', { shards: 4, factor: 1 }, async (cluster) => {
    await faults.deletePod(cluster, cluster.shard(0).master);
    await wait(5);
    await reshape(cluster, 0);
    await reshape(cluster, 3, 0);
  }),
  ...['7.4', '8.8', 'valkey'].map((to) =>
    judged(`upgrade-to-${to}`, { ...PAIRS, server: '7.0' }, (cluster) =>
      cluster.edit({ redis: { image: imageOf(to) } }),
    ),
  ),
  ...onEach('tls-on-and-off', { ...PAIRS, password: true }, async (cluster) => {
    for (const tls of [{ allowPlaintext: true }, { allowPlaintext: false }]) {
      await cluster.access.setTls(tls);
      await cluster.access.expectApplied(240);
    }
    await cluster.access.renew(true);
    await reshape(cluster, 4);
    await cluster.access.setTls(null);
  }),
  ...onEach('full-volume-gets-no-slots', { shards: 4, factor: 0 }, async (cluster, run) => {
    const frees = await all(cluster.masters.slice(0, 3), (master) => faults.fillVolume(cluster, master));
    const isFull = (shard) => cluster.condition('Degraded').message?.includes(`db-shard-${shard}-0`);
    await cluster.expect(
      'the warning',
      () => cluster.condition('Degraded').reason === 'VolumeFull' && [0, 1, 2].every(isFull),
    );
    await cluster.reshape(3);
    await cluster.expect(
      'the hold',
      () => /once there is room on the volume of db-shard-/.test(cluster.condition('Progressing').message),
      20,
    );
    await wait(3);
    run.assert(!hasEvent(cluster, 'MovingSlots'), 'no slot is moved');
    await all(frees, (free) => free());
  }),
  judged(
    'data-does-not-fit',
    { shards: 4, factor: 0, server: '7.0', config: { maxmemory: String(40 * 2 ** 20) } },
    async (cluster, run) => {
      const big = Array.from({ length: 1350 }, (_, index) => `${cluster.ledger.id}:big${index}`);
      const onAll = (commands) => all(cluster.masters, (master) => master.connection.send(...commands));
      await onAll(big.map((key) => ['SETRANGE', key, 90_000, 'x']));
      await cluster.reshape(3);
      await cluster.expect('the hold', () => cluster.condition('Progressing').reason === 'DataDoesNotFit');
      run.assert(
        /uses \d+Mi and would get \d+Mi more, but its maxmemory is 40Mi/.test(cluster.condition('Progressing').message),
        'with the numbers',
      );
      await wait(3);
      run.assert(!hasEvent(cluster, 'MovingSlots'), 'no slot is moved');
      await onAll(big.map((key) => ['DEL', key]));
    },
  ),
];
