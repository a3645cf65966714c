// Histories that once lost data or stopped writes, and others that a design depends on. The checker watches each too.
import * as faults from './faults.js';
import { bit, union } from './ledger.js';
import {
  expectWritesElsewhere,
  hasForeignKeys,
  putForeignDump,
  scaleTo,
  serverNamed,
  splitVote,
  startSlowSync,
  wait,
} from './moves.js';
import { ACCESS } from './named-access.js';
import { OPERATIONS } from './named-operations.js';
import { judged as history } from './recovery.js';

const LONE = { replicas: 1 };
const PAIR = { replicas: 2 };
const TRIO = { replicas: 3 };
const WITH_SENTINELS = { replicas: 3, sentinels: 3 };
const BOTH = ['keelhook', 'driver'];

const LOSSES = [
  history('scale-through-zero', TRIO, async (cluster) => {
    for (const replicas of [0, 1]) await scaleTo(cluster, replicas);
    await cluster.write(60);
    for (const replicas of [0, 3]) await scaleTo(cluster, replicas);
  }),

  // Unlike the others, Redis 8 keeps its offset in the log.
  history('log-through-zero', { ...PAIR, server: '8.8', directives: { appendonly: 'yes' } }, async (cluster) => {
    for (const replicas of [0, 2]) await scaleTo(cluster, replicas);
  }),

  history('lagging-replica', PAIR, async (cluster, run) => {
    const { master, replicas, ledger } = cluster;
    const mend = await faults.cut(cluster, [replicas[0].name], [master.name]);
    await wait(65);
    const before = ledger.acknowledged;
    await faults.deletePod(cluster, master);
    await cluster.expect('the master ends', () => !master.container.isRunning);
    await wait(10);
    await mend();
    await cluster.settled();
    await cluster.sample();
    const lost = before & ~cluster.master.holds;
    run.assert(!lost, lost && `the master came back with its data, yet ${ledger.describe(lost)} are lost`);
  }),

  history(
    'reused-ip-of-replica',
    { replicas: 2, sentinels: 3 },
    async (cluster, run) => {
      const [replica] = cluster.replicas;
      const isKnown = async () => (await cluster.sentinels[0].call('SENTINEL', 'REPLICAS', cluster.name)).length > 0;
      await cluster.expect('the sentinels know the replica', isKnown);
      const heal = await faults.reuseIp(cluster, replica, {});
      run.assert(run.counts.faults['reuse-ip'] === 1, 'the IP was not reused');
      await wait(45);
      heal();
    },
    { bystander: LONE },
  ),

  history(
    'reused-ip-of-master',
    TRIO,
    async (cluster, run) => {
      const heal = await faults.reuseIp(cluster, cluster.master, { isForced: true, isDnsStale: true });
      run.assert(run.counts.faults['reuse-ip'] === 1, 'the IP was not reused');
      await wait(25);
      heal();
    },
    { bystander: LONE },
  ),

  history('silent-sentinels', WITH_SENTINELS, async (cluster, run) => {
    const { master, ledger, clients } = cluster;
    const knowsReplicas = async (sentinel) => (await sentinel.call('SENTINEL', 'REPLICAS', cluster.name)).length === 2;
    await cluster.expect('the sentinels know the replicas', async () =>
      (await Promise.all(cluster.sentinels.map(knowsReplicas))).every(Boolean),
    );
    const mends = [
      await faults.cut(cluster, ['keelhook'], ['sentinels']),
      await faults.cut(cluster, [master.name], ['servers', 'sentinels']),
    ];
    await expectWritesElsewhere(cluster, clients.sentinel, master, 60);
    await wait(25);
    // WAIT cannot reach the old master, so these are as safe as a client could make them.
    const safe = union(
      ledger.writes.flatMap(({ server, copies }, number) => (server !== master && copies > 0 ? [bit(number)] : [])),
    );
    run.assert(safe, 'the new master had no write confirmed by its replica');
    for (const mend of mends) await mend();
    await cluster.settled();
    await cluster.sample();
    const lost = safe & ~cluster.master.holds;
    run.assert(!lost, lost && `${ledger.describe(lost)} that the new master and its replica had are lost`);
  }),

  history('full-volumes', { replicas: 2, directives: { save: '5 1' } }, async (cluster, run) => {
    const { servers } = cluster;
    const heals = await Promise.all(servers.map((server) => faults.fillVolume(cluster, server)));
    await wait(85);
    const stopped = servers.filter(({ container }) => container.cause || !container.isRunning);
    // Promise 5 breaks only once their grace period is over.
    await cluster.until(() => stopped.every(({ container }) => !container.isRunning), 150);
    for (const heal of heals) await heal();
    await cluster.checker.idle();
    run.assert(
      stopped.length === 0,
      `told to stop while unable to save: ${stopped.map(({ name }) => name).join(', ')}`,
    );
  }),

  history('restore-by-force-master', PAIR, async (cluster, run) => {
    const { name } = cluster.master;
    await scaleTo(cluster, 0);
    await putForeignDump(cluster, name);
    cluster.ledger.abandon(cluster.ledger.acknowledged);
    await cluster.forceMaster(name);
    await scaleTo(cluster, 2);
    await cluster.forceMaster(null);
    run.assert(cluster.master.name === name, `${cluster.master.name} is the master, not ${name}`);
    for (const server of cluster.servers)
      run.assert(await hasForeignKeys(server), `${server.name} lacks the restored keys`);
  }),

  history('foreign-dump-on-replica', PAIR, async (cluster, run) => {
    await scaleTo(cluster, 1);
    await cluster.expect('the second pod ends', () => cluster.tenant.pods.length === 1);
    await putForeignDump(cluster, 'db-redis-1');
    await cluster.edit({ redis: { replicas: 2 } });
    await cluster.expect('Degraded says DataConflict', () => cluster.condition('Degraded').reason === 'DataConflict');
    await cluster.write(80);
    run.assert(await hasForeignKeys(serverNamed(cluster, 'db-redis-1')), 'the foreign snapshot was overwritten');
  }),

  ...Object.entries({
    'as-the-replica-starts': (cluster) => cluster.tenant.pods.length > 1,
    'once-the-replica-has-synced': (cluster) => cluster.servers.some(({ isReplicating }) => isReplicating),
  }).map(([moment, hasCome]) =>
    history(`lone-server-killed-${moment}`, LONE, async (cluster) => {
      const { master } = cluster;
      await master.call('SAVE');
      await cluster.write(20);
      await cluster.edit({ redis: { replicas: 3 } });
      await cluster.expect('the scale-out is under way', () => hasCome(cluster));
      await faults.kill(cluster, master);
    }),
  ),
];

/** `harm` ends the server that it returns, while Keelhook and the driver are both stopped. */
const withoutControlPlane = (name, setup, harm) =>
  history(
    `control-plane-down-${name}`,
    setup,
    async (cluster, run) => {
      // Sentinels learn of replicas every 10 s.
      await wait(12);
      await cluster.master.call('SAVE');
      await run.stopControlPlane(BOTH);
      const victim = await harm(cluster);
      await cluster.expect(`${victim.name} ends`, () => !victim.container.isRunning);
      const hasRejoined = () => {
        const server = serverNamed(cluster, victim.name);
        return server?.pod.isReady && (server.isReplicating || server === cluster.master);
      };
      await cluster.expect(`${victim.name} serves again`, hasRejoined);
      await expectWritesElsewhere(cluster, cluster.clients[setup.sentinels ? 'sentinel' : 'plain'], victim, 60);
      await run.startControlPlane();
    },
    { round: 'control plane down' },
  );

const harming = (fault, choose) => async (cluster) => {
  const victim = choose(cluster);
  await fault(cluster, victim);
  return victim;
};

/** `harm` lasts until writes through the Service have resumed, which they must within promise 7's minute. */
const failover = (name, setup, harm) =>
  history(name, setup, async (cluster) => {
    const { master, clients } = cluster;
    const start = Date.now();
    const heal = await harm(cluster, master);
    await expectWritesElsewhere(cluster, clients.plain, master, 60 - Math.round((Date.now() - start) / 1000));
    await heal();
  });

const deadReplica = (name, harm) =>
  history(`only-replica-${name}`, PAIR, async (cluster, run) => {
    const start = Date.now();
    const heal = await harm(cluster, cluster.replicas[0]);
    await wait(50);
    const pause = cluster.clients.plain.longestPause(start);
    await heal();
    run.assert(pause < 30, `writes stopped for ${pause} s`);
  });

const isolatedMaster = (name, setup) =>
  history(`isolated-master-${name}`, setup, async (cluster, run) => {
    const { master, ledger, clients } = cluster;
    const mend = await faults.cut(cluster, [master.name], ['servers', 'sentinels', 'keelhook', 'dns']);
    const start = Date.now();
    await cluster.expect(
      'the master refuses a client that still reaches it',
      () => clients.plain.refusedBy === master,
      15,
    );
    await wait(30);
    const seconds = (ledger.writes.findLast((write) => write?.server === master).at - start) / 1000;
    await mend();
    run.note('checker', `the isolated master took writes for ${seconds} s`);
    // About 6 s, and some for a busy machine.
    run.assert(seconds < 9, `the isolated master took writes for ${seconds} s`);
  });

const OUTAGES = [
  withoutControlPlane(
    'master-killed',
    WITH_SENTINELS,
    harming(faults.kill, ({ master }) => master),
  ),
  withoutControlPlane(
    'master-deleted',
    { ...WITH_SENTINELS, password: true },
    harming(faults.deletePod, ({ master }) => master),
  ),
  withoutControlPlane(
    'replica-killed',
    WITH_SENTINELS,
    harming(faults.kill, ({ replicas }) => replicas[0]),
  ),
  withoutControlPlane(
    'lone-server-killed',
    LONE,
    harming(faults.kill, ({ master }) => master),
  ),

  history('handover-while-a-replica-loads', WITH_SENTINELS, async (cluster, run) => {
    const { master, clients } = cluster;
    const { loader, heal } = await startSlowSync(cluster, 15);
    await faults.deletePod(cluster, master);
    await expectWritesElsewhere(cluster, clients.plain, master, 60);
    await loader.sample();
    run.assert(loader.isLoading, `the handover waited for ${loader.name} to load`);
    await heal();
  }),

  history('frozen-in-pre-stop', PAIR, async (cluster) => {
    const { master } = cluster;
    await faults.deletePod(cluster, master);
    await wait(1);
    const thaw = await faults.freeze(cluster, master);
    await wait(5);
    thaw();
    await cluster.expect('the hook ends, and the server with it', () => !master.container.isRunning, 30);
  }),

  // The master blocks in FAILOVER on its successor's name. When that resolves, Redis gives up and is a master again.
  history('handover-without-dns', PAIR, async (cluster, run) => {
    const { master, clients, ledger } = cluster;
    const mend = await faults.cut(cluster, [master.name], ['dns']);
    await faults.deletePod(cluster, master);
    await expectWritesElsewhere(cluster, clients.plain, master, 60);
    const replacedAt = Date.now();
    await wait(30);
    await mend();
    await cluster.expect('the old master ends', () => !master.container.isRunning, 60);
    const late = ledger.writes.filter((write) => write?.server === master && write.at > replacedAt);
    run.assert(late.length === 0, `${master.name} took ${late.length} writes after it was replaced`);
  }),

  // The replica that is left follows the old master, and a sentinel that promoted it would undo the switchover.
  history(
    'handover-by-the-hook-alone',
    TRIO,
    async (cluster, run) => {
      const { master, replicas } = cluster;
      await run.stopControlPlane(BOTH);
      await faults.deletePod(cluster, master);
      await cluster.expect(`${master.name} ends`, () => !master.container.isRunning);
      const infos = await Promise.all(replicas.map((server) => server.call('INFO', 'replication')));
      const states = infos.map((info) => /role:master|slave_priority:\d+/.exec(info)[0]).sort();
      run.assert(states.join() === 'role:master,slave_priority:0', `the replicas say ${states}`);
      await run.startControlPlane();
    },
    { round: 'control plane down' },
  ),

  // For all that the hook can tell, the server that the sentinels name has taken writes.
  history(
    'master-stops-beside-a-rival',
    WITH_SENTINELS,
    async (cluster, run) => {
      const { master, replicas, sentinels, name } = cluster;
      const [rival, follower] = replicas;
      await run.stopControlPlane(BOTH);
      const [, address] = await rival.call('CONFIG', 'GET', 'replica-announce-ip');
      for (const sentinel of sentinels) {
        await sentinel.call('SENTINEL', 'REMOVE', name);
        await sentinel.call('SENTINEL', 'MONITOR', name, address, '6379', '2');
      }
      await faults.deletePod(cluster, rival);
      await cluster.expect(`${rival.name} ends`, () => !rival.container.isRunning);
      await faults.deletePod(cluster, master);
      await cluster.expect(`${master.name} ends`, () => !master.container.isRunning);
      const [state] = /role:master|slave_priority:\d+/.exec(await follower.call('INFO', 'replication'));
      run.assert(state === 'slave_priority:0', `its replica says ${state}`);
      await run.startControlPlane();
    },
    { round: 'control plane down, with a rival' },
  ),

  // The master's log lacks its last write, and the replica's gets it only once there is room again.
  history('logs-fail-and-master-dies', { ...PAIR, directives: { appendonly: 'yes' } }, async (cluster) => {
    const { master, replicas } = cluster;
    const frees = await Promise.all([master, ...replicas].map((server) => faults.fillVolume(cluster, server)));
    await wait(8);
    await faults.deletePod(cluster, replicas[0]);
    await faults.kill(cluster, master);
    await wait(8);
    for (const free of frees) await free();
  }),

  failover('split-vote', WITH_SENTINELS, splitVote),
  failover('frozen-master', TRIO, faults.freeze),
  failover('lost-node', TRIO, faults.loseNode),
  isolatedMaster('with-sentinels', WITH_SENTINELS),
  isolatedMaster('without-sentinels', PAIR),
  deadReplica('killed', faults.killForGood),
  deadReplica('frozen', faults.freeze),
];

export const NAMED = [...LOSSES, ...OUTAGES, ...ACCESS, ...OPERATIONS];
