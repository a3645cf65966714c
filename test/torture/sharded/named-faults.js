// The named histories in which a sharded cluster loses servers, volumes or addresses.
import * as faults from '../faults.js';
import { wait } from '../moves.js';
import { judged } from '../recovery.js';
import { announceFailover } from './late-message.js';
import { all, hasEvent, onEach, PAIRS, SHORT_TIMEOUT, shrinkUntilForgotten, SINGLES } from './named-steps.js';

const withBystander = (plan) => ({ ...plan, bystander: { shards: 3, factor: 0, server: plan.setup.server } });

const nodeFileOf = (server) => `${server.pod.claim.path}/nodes-6379.conf`;

async function loseNodeFile(cluster, server, downSeconds = 0) {
  const restart = await faults.killForGood(cluster, server);
  await cluster.lab.node.shell.must(`rm ${nodeFileOf(server)}`);
  await wait(downSeconds);
  restart();
}

/** Returns once a Job's target has keys of a slot that is not yet its own, and takes no more. */
async function pauseInMidSlot(target) {
  for (;;) {
    await wait(0.01);
    await target.call('CLIENT', 'PAUSE', 5000, 'WRITE');
    const marks = [...(await target.call('CLUSTER', 'NODES')).matchAll(/\[(\d+)-<-/g)];
    const counts = await all(marks, ([, slot]) => target.call('CLUSTER', 'COUNTKEYSINSLOT', slot));
    if (counts.some((count) => count > 0)) return;
    await target.call('CLIENT', 'UNPAUSE');
  }
}

/** Fills the volume, and marks slots as a Job does until the node file needs another block. */
async function cutNodeFileShort(cluster, server, mark, peer) {
  const id = await peer.call('CLUSTER', 'MYID');
  const free = await faults.fillVolume(cluster, server);
  try {
    for (let slot = 0; slot < 100; slot++) await server.call('CLUSTER', 'SETSLOT', slot, mark, id);
  } catch {
    await cluster.lab.node.shell.must(`test -s ${nodeFileOf(server)} && ! grep -q lastVoteEpoch ${nodeFileOf(server)}`);
    return free;
  }
  throw new Error(`${server.name} saved its node file on a full volume`);
}

export const FAULTS = [
  ...onEach('master-returns-without-volume', PAIRS, (cluster) => faults.loseVolume(cluster, cluster.shard(1).master)),
  ...onEach('master-returns-without-data', PAIRS, (cluster) => faults.loseData(cluster, cluster.shard(1).master)),
  ...onEach('shard-restarts-with-an-old-master', PAIRS, async (cluster) => {
    const { master, replicas } = cluster.shard(2);
    const rollBack = await faults.staleVolume(cluster, master);
    await wait(6);
    const restart = await faults.killForGood(cluster, replicas[0]);
    await rollBack();
    await wait(6);
    await cluster.expect('the master waits', () => cluster.condition('Ready').reason === 'WaitingForMembers');
    restart();
  }),
  // Its table then gives slots to the shard that has left. Later servers mend that by gossip, but only for a minute.
  judged(
    'master-is-rolled-back-to-before-scaling-in',
    { shards: 4, factor: 1, server: '7.0' },
    async (cluster, run) => {
      const { master, replicas } = cluster.shard(2);
      const rollBack = await faults.staleVolume(cluster, master);
      await shrinkUntilForgotten(cluster, 3, 1);
      const restart = await faults.killForGood(cluster, replicas[0]);
      await rollBack();
      await wait(12);
      run.assert(cluster.live.status.shards.length === 3, 'that shard does not return to serve them empty');
      restart();
    },
  ),
  ...onEach('all-get-new-ips', PAIRS, (cluster) =>
    all(cluster.servers, (server) => faults.forceDelete(cluster, server)),
  ),
  ...onEach('masters-swap-ips', PAIRS, async (cluster) => {
    const pick = cluster.servers.filter(({ shard }) => shard !== 0).findIndex(({ isMaster }) => isMaster);
    await faults.swapIps(cluster, cluster.shard(0).master, { pick });
  }),
  // Gossip carries no hostname, and a link counts as connected while it is being dialled.
  ...onEach('gossip-leaves-a-node-on-a-dead-ip', { ...PAIRS, directives: SHORT_TIMEOUT }, async (cluster) => {
    const ghost = 'e'.repeat(40);
    const [replica] = cluster.shard(1).replicas;
    const restart = await faults.killForGood(cluster, replica);
    const line = `${ghost} 10.1.255.1:6379@16379 master - 0 0 0 connected`;
    await cluster.lab.node.shell.must(`echo '${line}' >>${nodeFileOf(replica)}`);
    restart();
    const isListed = async () => {
      const tables = await all(cluster.servers, (server) => server.call('CLUSTER', 'NODES').catch(() => ''));
      return tables.join().includes(ghost);
    };
    await cluster.expect('it is listed', isListed);
    await cluster.expect('it is forgotten', async () => !(await isListed()), 90);
  }),
  ...onEach('stranger-on-a-reused-ip', PAIRS, async (cluster) => {
    const heal = await faults.reuseIp(cluster, cluster.shard(0).master, { isForced: true, isDnsStale: true });
    await wait(35);
    heal();
  }).map(withBystander),
  // After the node timeout, Valkey greets the IP with MEET.
  ...onEach('stranger-on-an-ip-that-was-long-free', { ...PAIRS, directives: SHORT_TIMEOUT }, async (cluster, run) => {
    const heal = await faults.reuseIp(cluster, cluster.shard(0).master, { isForced: true, freeSeconds: 8 });
    await wait(10);
    run.assert(!hasEvent(run.bystander, 'ForeignNode'), 'the two clusters stay apart');
    heal();
  }).map(withBystander),
  ...['7.0', '7.4', 'valkey'].map((server) =>
    judged(`source-fails-over-in-mid-slot-${server}`, { ...PAIRS, server }, async (cluster) => {
      const [source, target] = [cluster.shard(0), cluster.shard(1)];
      const mend = await faults.cut(cluster, ['keelhook'], ['servers']);
      // As a Job leaves them when it is killed.
      for (const [{ master }, mark, peer] of [
        [target, 'IMPORTING', source],
        [source, 'MIGRATING', target],
      ]) {
        const id = await peer.master.call('CLUSTER', 'MYID');
        for (let slot = 0; slot < 64; slot++) await master.call('CLUSTER', 'SETSLOT', slot, mark, id);
      }
      await faults.deletePod(cluster, source.master);
      await cluster.expect('the replica takes over', () => source.replicas[0].isMaster, 20);
      await wait(5);
      await mend();
    }),
  ),
  ...onEach('last-copy-follows-another-shard', PAIRS, async (cluster) => {
    const { master, replicas } = cluster.shard(0);
    const mend = await faults.cut(cluster, ['keelhook'], ['servers']);
    // As Redis does by itself to a replica whose master loses its last slots.
    await replicas[0].call('CLUSTER', 'REPLICATE', await cluster.shard(1).master.call('CLUSTER', 'MYID'));
    await faults.loseVolume(cluster, master);
    await wait(5);
    await mend();
  }),
  ...[
    ['replica', '7.4', ({ replicas }) => replicas[0]],
    ['master', 'valkey', ({ master }) => master],
  ].map(([role, server, choose]) =>
    judged(`${role}-hangs-for-good`, { ...PAIRS, server }, async (cluster) => {
      const member = choose(cluster.shard(1));
      const { container } = member;
      await faults.freeze(cluster, member, { onlyServer: true });
      // A minute to count as hung, and then the whole grace period, since it takes no signal.
      await cluster.expect('its restart', () => !container.isRunning, 240);
    }),
  ),
  ...['7.0', '7.4', '8.8', 'valkey'].flatMap((server) =>
    [false, true].map((isMasterTold) =>
      judged(
        `false-failover-${isMasterTold ? 'of-both' : 'of-the-replica'}-${server}`,
        { ...PAIRS, server },
        async (cluster) => {
          const {
            master,
            replicas: [replica],
          } = cluster.shard(1);
          const sender = cluster.shard(0).master;
          await announceFailover({ sender, master, replica }, isMasterTold ? [replica, master] : [replica]);
          // Valkey makes a real master of it.
          if (server === 'valkey') await wait(12);
          else
            await cluster.expect('its restart', () =>
              cluster.events.some(({ message }) => /half-promoted/.test(message)),
            );
        },
      ),
    ),
  ),
  judged('most-masters-are-gone', { ...PAIRS, directives: SHORT_TIMEOUT }, async (cluster) => {
    const restarts = await all(cluster.masters.slice(1), (master) => faults.killForGood(cluster, master));
    await cluster.expect('the outage', () => cluster.condition('Ready').status === 'False');
    await cluster.expect('replicas take over', () => cluster.condition('Ready').status === 'True');
    for (const restart of restarts) restart();
  }),
  judged('whole-shard-loses-its-volumes', PAIRS, async (cluster) => {
    await all(cluster.shard(1).servers, (server) => faults.loseVolume(cluster, server));
    await cluster.expect('the warning', () => hasEvent(cluster, 'ShardEmptied'));
  }),
  // One sync sees both the edit and the empty master.
  judged(
    'returning-replica-has-the-last-copy',
    PAIRS,
    async (cluster, run) => {
      await shrinkUntilForgotten(cluster, 3, 0);
      await run.stopControlPlane(['driver']);
      await cluster.reshape(3, 1);
      await faults.loseVolume(cluster, cluster.shard(1).master);
      await wait(6);
      await run.startControlPlane();
      await cluster.settled();
      run.assert(!hasEvent(cluster, 'ShardEmptied'), 'the shard is not emptied');
      run.assert((await cluster.shard(1).master.call('DBSIZE')) > 500, 'it has the keys of the volume that was left');
    },
    { round: 'driver' },
  ),
  ...onEach('lone-master-loses-its-node-file', SINGLES, (cluster) => loseNodeFile(cluster, cluster.shard(1).master)),
  // Its peers reach it before Keelhook does. Were they to tell it whose slots those are, it would delete its keys.
  judged(
    'lone-master-returns-late-without-its-node-file',
    { ...SINGLES, server: 'valkey', directives: SHORT_TIMEOUT },
    async (cluster, run) => {
      await run.stopControlPlane(['keelhook']);
      await loseNodeFile(cluster, cluster.shard(1).master, 12);
      await wait(15);
      await run.startControlPlane();
    },
    { round: 'keelhook' },
  ),
  ...['7.0', '7.4'].map((server) =>
    judged(
      `target-loses-its-node-file-in-mid-slot-${server}`,
      { ...SINGLES, server, keys: 60_000 },
      async (cluster) => {
        await cluster.reshape(4);
        await cluster.expect('a move', () => cluster.isMoving);
        const { master } = cluster.shard('target');
        await pauseInMidSlot(master);
        await loseNodeFile(cluster, master);
      },
    ),
  ),
  // Later servers write a new file and rename it.
  ...Object.entries({ '': PAIRS, 'lone-': SINGLES }).flatMap(([lone, setup]) =>
    ['source', 'target'].map((end) =>
      judged(`full-volume-cuts-the-node-file-of-a-${lone}${end}`, { ...setup, server: '7.0' }, async (cluster) => {
        const [source, target] = cluster.masters;
        const [server, mark, peer] = end === 'source' ? [source, 'MIGRATING', target] : [target, 'IMPORTING', source];
        const mend = await faults.cut(cluster, ['keelhook'], ['servers']);
        const free = await cutNodeFileShort(cluster, server, mark, peer);
        await mend();
        await wait(10);
        await free();
        await cluster.expect('it is back', () => cluster.isSettled, 60);
      }),
    ),
  ),
  judged('master-returns-without-data-to-a-full-volume', { ...PAIRS, server: '7.4' }, async (cluster) => {
    const { master, replicas } = cluster.shard(1);
    await faults.loseData(cluster, master);
    const free = await faults.fillVolume(cluster, master);
    await cluster.expect('the replica takes over', () => replicas[0].isMaster, 20);
    await wait(3);
    await free();
  }),
  // It then syncs every write, and Redis exits when that fails.
  ...onEach('lone-target-fills-its-volume', { ...SINGLES, keys: 60_000 }, async (cluster) => {
    await cluster.reshape(4);
    await cluster.expect('a move', () => cluster.isMoving);
    const free = await faults.fillVolume(cluster, cluster.shard('target').master);
    await wait(12);
    await free();
  }),
  // While a sync is slow, Redis acknowledges writes that it has not logged.
  ...onEach('lone-target-crashes-on-a-slow-disk', { ...SINGLES, keys: 20_000 }, async (cluster, run) => {
    await cluster.reshape(4);
    const newcomer = () => cluster.servers.find(({ shard }) => shard === 3);
    while (
      !(await newcomer()
        ?.call('PING')
        .catch(() => false))
    )
      await wait(0.02);
    const target = newcomer();
    const heal = await faults.stallLogSync(cluster, target);
    run.assert((await target.call('DBSIZE')) === 0, 'the disk is slow before the first key moves');
    while (!/myself.* connected \d/.test(await target.call('CLUSTER', 'NODES'))) await wait(0.02);
    // For the source to delete its copies.
    await wait(0.3);
    await Promise.all([faults.kill(cluster, target), wait(0.2).then(heal)]);
    await cluster.settled();
    const [, policy] = await newcomer().call('CONFIG', 'GET', 'appendfsync');
    run.assert(policy === 'everysec', 'it syncs once a second again');
  }),
  judged('job-is-killed-in-mid-slot', { ...PAIRS, server: '7.0', keys: 60_000 }, async (cluster) => {
    await cluster.reshape(4);
    await cluster.expect('a move', () => cluster.isMoving);
    await pauseInMidSlot(cluster.shard('target').master);
    await faults.killJob(cluster);
    await cluster.expect('the warning', () => hasEvent(cluster, 'SlotMoveFailed'), 30);
  }),
  // Each MIGRATE to an address that does not answer blocks the source.
  ...[
    ['7.0', { busyBox: true }],
    ['7.4', { tls: true }],
  ].map(([server, more]) =>
    judged(`target-vanishes-in-mid-slot-${server}`, { ...SINGLES, server, keys: 60_000, ...more }, async (cluster) => {
      await cluster.reshape(4);
      await cluster.expect('a move', () => cluster.isMoving);
      const [source, target] = ['source', 'target'].map((end) => cluster.shard(end).master);
      await pauseInMidSlot(target);
      await faults.forceDelete(cluster, target);
      await cluster.expect('the Job gives up', () => hasEvent(cluster, 'SlotMoveFailed'), 30);
      await source.call('PING');
    }),
  ),
  judged('force-master', PAIRS, async (cluster) => {
    const { master, replicas } = cluster.shard(0);
    const restart = await faults.killForGood(cluster, replicas[0]);
    await faults.kill(cluster, master);
    await cluster.expect('the question', () => /force-master/.test(cluster.condition('Ready').message));
    await cluster.forceMaster(master.name);
    await cluster.expect('the answer', () => cluster.live.status.redis.forcedMaster?.outcome === 'Applied');
    restart();
  }),
  judged(
    'restarts-without-keelhook',
    PAIRS,
    async (cluster, run) => {
      await run.stopControlPlane(['keelhook']);
      // Each in a shard of its own, as masters vote to replace the same one only once in two node timeouts.
      for (const [shard, fault] of [faults.kill, faults.deletePod, faults.forceDelete].entries()) {
        const { master, replicas } = cluster.shard(shard);
        await fault(cluster, master);
        await cluster.expect('the replica takes over', () => replicas[0].isMaster, 10);
        await cluster.expect(
          'the old master follows',
          () => cluster.shard(shard).replicas[0]?.info.slave_priority === '100',
        );
      }
      await run.startControlPlane();
    },
    { round: 'keelhook' },
  ),
];
