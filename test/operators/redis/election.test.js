import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { readSentinel } from '#dist/operators/redis/live/sentinel-replies.js';
import { SEED } from '#support/inputs/arbitraries.js';
import {
  cases,
  checkpointAt,
  master,
  orphanOf,
  parked,
  planOf,
  podName,
  redis,
  replicaOf,
  restarted,
  silent,
  three,
  unregistered,
  watching,
} from '#support/redis/index.js';

const RESTARTED = [parked(), orphanOf(0, { offset: 900 }), orphanOf(0, { offset: 950 })];
const CURRENT_VIEW = { 1: { offset: 900 }, 2: { offset: 950 } };
/** A server that was promoted from a replica of A. */
const B = { id: 'B', from: 'A:900+', offset: 950 };
const quietFor = (silentSeconds, info) => orphanOf(0, { silentSeconds, ...info });
const deaf = (view, more) => three(watching(0, view, { silentSeconds: 20, ...more }));

cases(t, 'while a failover is under way, no role changes', {
  'at a sentinel': [{ recorded: 0, servers: RESTARTED, sentinels: deaf({}, { isFailingOver: true }) }, 0],
  'but the Service follows a replica that Sentinel has promoted': [
    { recorded: 0, servers: [silent(), master(B), quietFor(6)], sentinels: deaf({}, { isFailingOver: true }) },
    1,
  ],
  'at a server': [{ recorded: 0, servers: [master({ isFailingOver: true }), parked()] }, 0],
});

cases(t, 'of two masters, the successor wins', {
  'when the sentinels name it': [
    {
      recorded: 0,
      servers: [master(), master(B)],
      sentinels: [watching(1, {}, { epoch: 1 }), watching(0), watching(0)],
    },
    1,
    ['follow 0 1'],
  ],
  'when they cannot be asked': [
    {
      recorded: 0,
      servers: [master({ refusal: 'NOREPLICAS' }), master(B)],
      sentinels: three(silent({ isReady: true })),
    },
    1,
    ['follow 0 1'],
  ],
  'when we promoted it, however much the other has written since': [
    {
      recorded: 1,
      checkpoint: checkpointAt('B', 900, { servers: 2 }),
      servers: [master({ offset: 9999 }), master(B)],
      sentinels: three(watching(0)),
    },
    1,
    ['follow 0 1'],
  ],
  'unless the sentinels have stayed with the other, which has gone on': [
    { recorded: 0, servers: [master({ offset: 9999 }), master(B)], sentinels: three(watching(0)) },
    0,
    ['follow 1 0'],
  ],
  'or have all forgotten a successor that took no write': [
    {
      recorded: 0,
      servers: [master({ offset: 9999 }), master({ ...B, offset: 900 })],
      sentinels: three(unregistered()),
    },
    0,
    ['follow 1 0'],
  ],
  'and neither does while that cannot be ruled out': [
    { recorded: 0, servers: [master({ offset: 9999 }), master(B)], sentinels: three(silent({ isReady: true })) },
    0,
  ],
});

cases(t, 'a sole master is accepted', {
  'when none is recorded': [{ servers: [parked(), master()] }, 1],
  'after a handover': [{ recorded: 0, servers: [replicaOf(2, B), replicaOf(0, B), master(B)] }, 2],
  'and the rest follow it once the Service has moved': [
    { recorded: 2, servers: [parked(), replicaOf(0), master()] },
    2,
    ['follow 0 2', 'follow 1 2'],
  ],
  'when it succeeds a silent one': [{ recorded: 0, servers: [silent(), master(B)] }, 1],
  'but not while a replica hears from that one': [{ recorded: 0, servers: [silent(), master(B), replicaOf(0)] }, 0],
  'nor a deposed one, while the recorded one may return': [
    { recorded: 1, checkpoint: checkpointAt('B', 900, { servers: 2 }), servers: [master(), silent()] },
    1,
  ],
  'nor once it has returned': [
    { recorded: 1, checkpoint: checkpointAt('B', 900, { servers: 2 }), servers: [master(), parked({ ...B, keys: 1 })] },
    1,
    ['promote 1'],
  ],
});

t.test(
  'the recorded master is not confirmed once the sentinels have promoted a server that we cannot see',
  async (t) => {
    const sentinels = three(watching(1, {}, { epoch: 1, silentSeconds: 20 }));
    const { reason, moves, effects } = planOf({ recorded: 0, servers: [master(), silent(), quietFor(25)], sentinels });
    t.strictSame(
      [reason('Ready'), moves, effects.filter((effect) => effect.startsWith('monitor'))],
      ['WaitingForMembers', [], []],
    );
  },
);

cases(t, 'sentinels with a quorum decide', {
  'and are prompted when the master is parked': [
    { recorded: 0, servers: RESTARTED, sentinels: deaf(CURRENT_VIEW) },
    0,
    ['failover s0'],
  ],
  'or has been silent for longer than they should need': [
    { recorded: 0, servers: [silent(), quietFor(12)], sentinels: deaf({ 1: {} }) },
    0,
    ['failover s0'],
  ],
  'through one that would not choose a lagging replica': [
    {
      recorded: 0,
      servers: RESTARTED,
      sentinels: [watching(0, { 1: { offset: 800 }, 2: { offset: 700 } }), watching(0, CURRENT_VIEW), silent()],
    },
    0,
    ['failover s1'],
  ],
  'nor one that has come back empty since it looked': [
    {
      recorded: 0,
      servers: RESTARTED.with(1, parked({ runId: 'later' })),
      sentinels: deaf({ 1: { offset: 950 }, 2: { offset: 950 } }),
    },
    0,
  ],
  'also when we cannot ask them': [{ recorded: 0, servers: RESTARTED, sentinels: three(silent({ isReady: true })) }, 0],
  'but not for ever': [
    { recorded: 0, servers: [silent(), quietFor(22)], sentinels: deaf({ 1: {} }) },
    1,
    ['promote 1'],
  ],
  "nor while they hear from a stranger at the master's IP": [
    {
      recorded: 0,
      servers: [silent(), quietFor(22)],
      sentinels: three(watching(0, { 1: {} }, { masterRunId: 'stranger' })),
    },
    1,
    ['promote 1'],
  ],
});

cases(t, 'otherwise the furthest replica is promoted', {
  'at once when the master is parked': [{ recorded: 0, servers: RESTARTED }, 2, ['promote 2']],
  'when the sentinels have no quorum': [
    { recorded: 0, servers: RESTARTED, sentinels: [watching(0, CURRENT_VIEW), silent(), silent()] },
    2,
    ['promote 2'],
  ],
  'when the sentinels know no replica': [{ recorded: 0, servers: RESTARTED, sentinels: deaf() }, 2, ['promote 2']],
  "unless the master's own dump has more": [
    { recorded: 0, servers: RESTARTED.with(0, restarted('A', 999)) },
    0,
    ['promote 0'],
  ],
  'after 12 s without a word from it': [
    { recorded: 0, servers: [silent({ isReady: true }), quietFor(12)] },
    1,
    ['promote 1'],
  ],
  'or without a pod': [{ recorded: 0, servers: [null, quietFor(12)] }, 1, ['promote 1']],
  'not sooner': [{ recorded: 0, downFor: 99, servers: [silent(), quietFor(11)] }, 0],
  'not while another replica hears from it': [{ recorded: 0, servers: [silent(), quietFor(20), replicaOf(0)] }, 0],
  'or may do so': [{ recorded: 0, servers: [silent(), quietFor(20), silent({ isReady: true })] }, 0],
  'also if its sidecar is down': [
    { recorded: 0, servers: [silent(), quietFor(20), silent({ isOwnReady: true, sidecar: 'waiting' })] },
    0,
  ],
  "or it was cut off long ago, while only the master's sidecar was down": [
    { recorded: 0, servers: [silent({ isOwnReady: true, sidecar: 'waiting' }), quietFor(70)] },
    0,
  ],
  'or may have been promoted': [{ recorded: 0, servers: [parked(B), silent({ isReady: true }), quietFor(20, B)] }, 0],
  'or it is Ready, and no replica was following it': [
    { recorded: 0, servers: [silent({ isReady: true }), orphanOf(2, { silentSeconds: 20 }), parked()] },
    0,
  ],
  'or the sentinels do': [{ recorded: 0, servers: [silent(), quietFor(25)], sentinels: three(watching(0)) }, 0],
  'not one that copied it through another, while it loads': [
    { recorded: 0, servers: [parked({ isLoading: true }), orphanOf(2), null] },
    0,
  ],
  'not one that is being deleted': [{ recorded: 0, servers: [parked(), orphanOf(0, {}, { isTerminating: true })] }, 0],
});

const LEFT_BEHIND = { recorded: 0, checkpoint: checkpointAt('A', 1000, { servers: 2 }) };
cases(t, 'a replica that has fallen behind is not promoted', {
  'by the checkpoint': [{ ...LEFT_BEHIND, servers: [silent(), quietFor(20)] }, 0],
  'by its priority': [{ recorded: 0, servers: [silent(), quietFor(20, { priority: 0 })] }, 0],
  'by a link that broke long before the master did': [
    { recorded: 0, servers: [silent({ notReadyFor: 5 }), quietFor(70)] },
    0,
  ],
  'also if the link has timed out since': [
    { recorded: 0, servers: [silent({ notReadyFor: 5 }), quietFor(15, { report: { idledSeconds: 60 } })] },
    0,
  ],
  'and the master wins when it returns': [
    { ...LEFT_BEHIND, servers: [restarted('A', 5000), quietFor(20)] },
    0,
    ['promote 0'],
  ],
  'unless it returns with less': [{ ...LEFT_BEHIND, servers: [restarted('A', 500), quietFor(20)] }, 1, ['promote 1']],
  'or the replica has caught up since': [
    { ...LEFT_BEHIND, servers: [silent(), quietFor(20, { offset: 1001 })] },
    1,
    ['promote 1'],
  ],
});

const fromLog = (offset, earlier, role) => restarted('A', offset, { log: { earlier, role } });
cases(t, 'when all have restarted, the newest data wins', {
  "a master's log that ends before the point where the checkpoint's line left it is an old copy": [
    {
      recorded: 0,
      checkpoint: checkpointAt('B', 950, { servers: 2, ancestors: ['A:900+'] }),
      servers: [fromLog(800, 700, 'master'), fromLog(900, 750, 'slave')],
    },
    1,
    ['promote 1'],
  ],
  'the lowest ordinal at first': [{ servers: [parked(), parked()] }, 0, ['promote 0']],
  'the recorded one if none has any': [{ recorded: 1, servers: [parked(), parked()] }, 1, ['promote 1']],
  'the highest offset of one history': [
    { recorded: 1, servers: [restarted('A', 900), restarted('A', 800)] },
    0,
    ['promote 0'],
  ],
  'a later history, whatever its offset': [
    { recorded: 1, servers: [restarted('C', 5, { from: 'B:0+,A:7000' }), restarted('A', 7000)] },
    0,
    ['promote 0'],
  ],
  'also if only another server knows that it is later': [
    { recorded: 0, servers: [restarted('A', 900), restarted('B', 990), restarted('B', 950, B)] },
    1,
    ['promote 1'],
  ],
  'one that was emptied on purpose': [
    { recorded: 0, servers: [restarted('A', 900, { keys: 0 }), restarted('A', 800)] },
    0,
    ['promote 0'],
  ],
  "the cluster's own over a foreign dump": [
    { recorded: 0, servers: [restarted('X', 9999), restarted('A', 800)] },
    1,
    ['promote 1'],
  ],
  "the master's log, though a replica noted its offset later": [
    { recorded: 0, servers: [fromLog(900, 800, 'master'), fromLog(950, 850, 'slave')] },
    0,
    ['promote 0'],
  ],
  'nor one that could not be written': [
    { recorded: 0, servers: [fromLog(900, 800, 'failed'), fromLog(950, 850, 'slave')] },
    1,
    ['promote 1'],
  ],
  'but not an old copy of it': [
    { recorded: 0, servers: [fromLog(700, 600, 'master'), fromLog(950, 850, 'slave')] },
    1,
    ['promote 1'],
  ],
  'the recorded one, when no agent has watched the data': [
    { recorded: 1, checkpoint: null, servers: [restarted('A', 7000), restarted('boot', 0)] },
    1,
    ['promote 1'],
  ],
});

t.test('volumes that are beyond the wanted count are read when they may hold more', async (t) => {
  const startOf = (servers, checkpoint, more) => {
    const { size, moves } = planOf({
      recorded: 0,
      claims: 3,
      spec: { redis: { replicas: 1 } },
      servers,
      checkpoint,
      ...more,
    });
    return [size, ...moves];
  };
  const [ofOne, ofThree] = [1, 3].map((servers) => checkpointAt('A', 500, { servers }));
  t.strictSame(startOf([], ofThree), [3], 'they ran until the cluster was stopped');
  t.strictSame(startOf([], ofOne), [1], 'they were scaled in before');
  t.strictSame(startOf([restarted('A', 500)], ofOne), [1, 'promote 0']);
  t.strictSame(startOf([restarted('A', 499)], ofOne), [3], 'the remaining one has less than it had then');
  t.strictSame(startOf([parked()], ofOne), [3], 'or nothing');
  t.strictSame(startOf([], undefined, { recorded: undefined }), [3], 'they are older than the RedisCluster');
});

t.test('a wait keeps the recorded master, and says once what it is for and how to end it', async (t) => {
  const state = { recorded: 0, servers: [parked(), silent(), parked({ isLoading: true })] };
  const { status, effects } = planOf(state);
  t.strictSame([status.redis.masters, effects], [[podName(0)], ['event WaitingForMembers']]);
  t.match(status.conditions[0], {
    status: 'False',
    reason: 'WaitingForMembers',
    message: /^Waiting for demo-redis-1 \(ECONNREFUSED\), demo-redis-2 \(loading\)\. To decide, .*force-master/,
  });
  t.strictSame(planOf({ ...state, status }).effects, []);
});

t.test('two successors of one master do not compare', async (t) => {
  const servers = [parked(), restarted('B', 9999, B), restarted('C', 950, { from: 'A:900+' })];
  const { moves, status } = planOf({ recorded: 0, servers });
  t.strictSame(moves, []);
  t.match(status.conditions[0], {
    reason: 'AmbiguousHistory',
    message: /demo-redis-1 and demo-redis-2 .*force-master/,
  });
  const sentinels = three(watching(2, {}, { epoch: 2 }));
  t.strictSame(planOf({ recorded: 0, servers, sentinels }).moves, ['promote 2'], 'unless the sentinels know the later');
});

t.test('while most sentinels are silent, the status waits for them and not for the user', async (t) => {
  const servers = [parked(), restarted('B', 9999, B), restarted('C', 950, { from: 'A:900+' })];
  t.match(planOf({ recorded: 0, servers, sentinels: three(silent()) }).status.conditions[0], {
    reason: 'WaitingForMembers',
    message: /different data\. Waiting for demo-sentinel-0, demo-sentinel-1, demo-sentinel-2/,
  });
});

const UNWRITTEN = restarted('C', 900, { from: 'A:900+' });
const appointing = (ordinal) => three(watching(ordinal, {}, { epoch: 2 }));
cases(t, 'a successor that has written nothing yields to another', {
  'that has': [{ recorded: 0, servers: [parked(), UNWRITTEN, restarted('B', 950, B)] }, 2, ['promote 2']],
  'though the sentinels name it': [
    { recorded: 0, servers: [parked(), UNWRITTEN, master(B)], sentinels: appointing(1) },
    2,
  ],
  'or to the master before it': [{ recorded: 0, servers: [restarted('A', 914), UNWRITTEN] }, 0, ['promote 0']],
  'or to the lower ordinal': [
    { recorded: 0, servers: [parked(), UNWRITTEN, restarted('B', 900, { from: 'A:900+' })] },
    1,
    ['promote 1'],
  ],
});

cases(t, "a successor's data beats a recorded master that wrote more", {
  'on whichever server it is': [
    {
      recorded: 0,
      servers: [restarted('A', 2000), restarted('B', 950, B), restarted('B', 950, B)],
      sentinels: appointing(2),
    },
    1,
    ['promote 1'],
  ],
  'once that master has been demoted': [
    {
      recorded: 0,
      servers: [orphanOf(2, { offset: 2000, priority: 0 }), restarted('B', 950, B), parked()],
      sentinels: three(watching(2)),
    },
    1,
    ['promote 1'],
  ],
});

t.test('a promotion leaves no replica in the checkpoint, and its master counts as healthy from then', async (t) => {
  const servers = [restarted('A', 999, { refusal: 'NOREPLICAS' }), orphanOf(0, { offset: 900 })];
  const { plan, input } = planOf({ recorded: 0, downFor: 99, servers, sentinels: deaf() });
  const { status } = redis.definition.settle(plan, [{ effect: plan.effects[0], outcome: 'done' }], input);
  t.strictSame(status.redis.checkpoint.replicas, []);
  t.strictSame(Object.keys(status.redis.failureMembers), [podName(1)]);
  t.has(status.redis.members[podName(0)], { role: 'master', health: true });
});

t.test('the status and the Services name a new master only if it has become one, and then at once', async (t) => {
  const after = (state, result) => {
    const { plan, input } = planOf(state);
    const effect = plan.effects.find(({ type }) => type === 'promote' || type === 'handover');
    const { status, children } = redis.definition.settle(plan, [{ effect, ...result }], input);
    return [
      status.redis.masters[0],
      ...children.flatMap(({ spec }) => spec?.selector?.['statefulset.kubernetes.io/pod-name'] ?? []),
    ];
  };
  const promotion = { recorded: 0, servers: RESTARTED };
  t.strictSame(after(promotion, { outcome: 'done' }), three(podName(2)));
  t.strictSame(after(promotion, { outcome: 'failed' }), three(podName(0)));
  const deletion = { recorded: 0, servers: [master({}, { isTerminating: true }), replicaOf(0)] };
  t.strictSame(after(deletion, { outcome: 'done', value: podName(1) }), three(podName(1)));
  t.strictSame(after(deletion, { outcome: 'failed' }), three(podName(0)));
});

t.test('the log says which rule decided, and on what', async (t) => {
  t.equal(
    planOf({ recorded: 0, servers: [restarted('B', 950, B), orphanOf(0, { priority: 0, silentSeconds: 7 })] }).plan
      .decision,
    'cold-start: promote demo-redis-0: every server has answered, and its history is the newest; ' +
      'checkpoint A:100 with replicas [demo-redis-1]; demo-redis-0 parked at B:950 from A:900 with 10 keys; ' +
      'demo-redis-1 replica (link down, silent 7 s, priority 0) at A:1000 with 10 keys',
  );
});

t.test('a failover whose promoted server is down never ends, so it is not waited for', async (t) => {
  const viewWith = async (flags) => {
    const replies = {
      MASTER: ['ip', 'old', 'flags', 'master,failover_in_progress', 'failover-state', 'reconf_slaves'],
      REPLICAS: [['ip', 'promoted', 'flags', flags]],
    };
    const { monitoring } = await readSentinel(async (_sentinel, command) => replies[command], 'demo');
    return [monitoring.master, monitoring.isFailingOver];
  };
  t.strictSame(await viewWith('slave,promoted'), ['old', true]);
  t.strictSame(await viewWith('s_down,slave,promoted'), ['promoted', false]);
});

t.test('a forged status adds no pods', async (t) => {
  const checkpoint = checkpointAt('X', 1, { servers: 100 });
  t.equal(
    planOf({ status: { redis: { masters: ['demo-redis-999999'], checkpoint } }, servers: [parked()], claims: 1 }).size,
    1,
  );
});

t.test(
  'in any state: one move at most, the master kept, and none promoted that has less than a synced one',
  async (t) => {
    const ordinal = fc.nat(3);
    const info = fc.record({ keys: fc.nat(1), offset: fc.nat(3), isLoading: fc.nat(9).map((roll) => roll === 9) });
    const pod = fc.record({
      isReady: fc.boolean(),
      isOutdated: fc.boolean(),
      isTerminating: fc.nat(9).map((roll) => roll === 9),
    });
    const server = fc
      .tuple(fc.nat(5), ordinal, info, pod)
      .map(([kind, of, data, facts]) =>
        [
          master(data, facts),
          replicaOf(of, data, facts),
          orphanOf(of, data, facts),
          parked(data, facts),
          silent(facts),
          null,
        ].at(kind),
      );
    const state = fc.record({
      servers: fc.array(server, { minLength: 1, maxLength: 4 }),
      sentinels: fc.array(
        fc.oneof(
          fc.constant(silent()),
          ordinal.map((of) => watching(of, { 0: {}, 1: {} })),
        ),
        { maxLength: 3 },
      ),
      recorded: fc.option(ordinal, { nil: undefined }),
      downFor: fc.constantFrom(undefined, 99),
      spec: fc.record({ redis: fc.record({ replicas: fc.integer({ min: 1, max: 5 }) }) }),
    });
    const holds = (given) => {
      const { moves, size, selected } = planOf(given);
      assert.ok(moves.filter((move) => !move.startsWith('follow')).length <= 1);
      assert.ok(selected === 'none' || size > Number(selected));
      assert.ok(size >= given.servers.length - 1);
      const promoted = given.servers[moves.find((move) => move.startsWith('promote'))?.split(' ')[1]];
      const isCandidate = (other) => other?.info?.priority > 0 && !other.info.isLoading && !other.isTerminating;
      const isBehind = (other) => promoted.info.id !== 'A' || promoted.info.offset < other.info.offset;
      assert.ok(
        promoted === undefined || given.recorded === undefined || !given.servers.filter(isCandidate).some(isBehind),
      );
    };
    t.doesNotThrow(() => fc.assert(fc.property(state, holds), { seed: SEED, numRuns: 3000 }));
  },
);
