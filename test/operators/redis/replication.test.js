import t from 'tap';
import {
  address,
  checkpointAt,
  master,
  orphanOf,
  parked,
  planOf,
  podName,
  redis,
  replicaOf,
  secondsAgo,
  silent,
  three,
  unregistered,
  watching,
} from '#support/redis/index.js';

t.test('sentinels are registered with the master', async (t) => {
  const effectsWith = (...sentinels) => planOf({ recorded: 0, servers: [master(), replicaOf(0)], sentinels }).effects;
  t.strictSame(effectsWith(watching(0), watching(0), unregistered()), ['monitor s2 0']);
  const informed = watching(0, {}, { epoch: 2 });
  t.strictSame(effectsWith(informed, watching(0), watching(1)), [], 'one that is behind will hear of it');
  t.strictSame(
    effectsWith(informed, informed, watching(1, {}, { isMasterDown: true })),
    ['monitor s2 0'],
    'unless it has not',
  );
  t.strictSame(
    effectsWith(watching(0), watching(1), watching(1, {}, { epoch: 1 })),
    ['monitor s1 0', 'monitor s2 0'],
    'or cannot: one that we registered has no later epoch to tell of',
  );
  t.strictSame(effectsWith(watching(0), watching(0), watching(0, {}, { masterRunId: '', isMasterDown: true })), [
    'monitor s2 0',
  ]);
  const five = planOf({ recorded: 0, servers: [master(), replicaOf(0)], sentinels: Array(5).fill(watching(0)) });
  t.equal(five.plan.effects[0].options.quorum, 3);
});

t.test('dead peers are forgotten, by one sentinel at a time and 30 s apart', async (t) => {
  const state = {
    recorded: 0,
    servers: [master(), replicaOf(0)],
    sentinels: three(watching(0, { 1: {} }, { otherSentinels: 4 })),
  };
  const { effects, plan, input } = planOf(state);
  t.strictSame(effects, ['forget s0']);
  const { status } = redis.definition.settle(plan, [{ effect: plan.effects[0], outcome: 'done' }], input);
  t.strictSame(planOf({ ...state, status }).effects, []);
  t.strictSame(
    planOf({ ...state, sentinels: three(watching(0, { 1: {}, 2: {} })) }).effects,
    ['forget s0'],
    'a replica that has gone',
  );
  t.strictSame(planOf({ ...state, sentinels: three(watching(0, { 1: {} })) }).effects, []);
});

t.test('a former master loses its label and its clients once the Service has left it', async (t) => {
  const servers = [replicaOf(1, {}, { role: 'master' }), master({}, { role: 'slave' })];
  t.strictSame(planOf({ recorded: 1, selected: 0, servers }).effects, []);
  t.strictSame(planOf({ recorded: 1, servers }).effects, ['disconnect 0', 'patch 0 slave', 'patch 1 master']);
});

t.test("sentinels that name another cluster's pod are told of the master", async (t) => {
  const sentinels = three(watching(0, {}, { master: 'demo-redis-0.demo-redis-peer.other.svc', epoch: 9 }));
  const { selected, effects } = planOf({ recorded: 0, servers: [master(), replicaOf(0)], sentinels });
  t.strictSame([selected, effects], ['0', ['monitor s0 0', 'monitor s1 0', 'monitor s2 0']]);
});

t.test(
  "a sentinel that has reached a stranger at a replica's former IP is reset, also while a handover waits",
  async (t) => {
    const effectsAfter = (seconds) => {
      const member = { name: podName(1), id: 'run-1', health: true, lastTransitionTime: secondsAgo(seconds) };
      return planOf({
        recorded: 0,
        status: { redis: { masters: [podName(0)], members: { [member.name]: member } } },
        servers: [master({}, { isOutdated: true }), replicaOf(0, { priority: 1 })],
        sentinels: three(watching(0, { 1: { runId: 'stranger' } })),
      }).effects;
    };
    t.strictSame([effectsAfter(14), effectsAfter(15)], [[], ['forget s0']]);
  },
);

t.test('a replica that falls behind is taken out of the checkpoint, and loses its priority', async (t) => {
  const { effects, status } = planOf({ recorded: 0, servers: [master(), replicaOf(0), orphanOf(0)] });
  t.strictSame(effects, ['configure 2 replica-priority 0']);
  t.strictSame(status.redis.checkpoint, checkpointAt('A', 1000, { servers: 3, replicas: [1] }));
  const unheard = planOf({ recorded: 0, servers: [master({ replicating: [address(1)] }), silent()] });
  t.strictSame(unheard.status.redis.checkpoint.replicas, [podName(1)], "the master's word counts, not ours");

  const checkpoint = checkpointAt('A', 1000, { servers: 2 });
  t.strictSame(
    planOf({ recorded: 0, checkpoint, servers: [silent(), orphanOf(0)] }).effects[0],
    'configure 1 replica-priority 0',
    'also if it can be reached only once the master is gone',
  );
});

t.test('a priority is raised by the agent, and by us only in a pod that has none', async (t) => {
  const servers = [
    master(),
    orphanOf(0, { priority: 0 }),
    replicaOf(0, { priority: 0 }),
    replicaOf(0, { priority: 0, report: null }),
  ];
  t.strictSame(planOf({ recorded: 0, servers }).effects, ['configure 3 replica-priority 100']);
});

t.test('a master without replicas may write again once the stored status says that it is alone', async (t) => {
  const RELEASE = 'configure 0 min-replicas-to-write 0';
  const fenced = (info) => ({ recorded: 0, servers: [master({ refusal: 'NOREPLICAS', ...info }), silent()] });
  const first = planOf(fenced());
  t.strictSame(
    [first.effects, first.status.redis.checkpoint.replicas, first.reason('Ready')],
    [[], [], 'WritesFailing'],
  );
  t.strictSame(planOf({ ...fenced(), status: first.status }).effects, [RELEASE]);
  t.strictSame(
    planOf({ ...fenced({ report: { isFenced: false } }), status: first.status }).effects,
    [],
    "not if the limit is the user's",
  );

  const withSentinels = (sentinel) => {
    const state = { ...fenced(), sentinels: three(sentinel) };
    return planOf({ ...state, status: planOf(state).status }).effects;
  };
  t.strictSame(withSentinels(watching(0)), [RELEASE]);
  t.strictSame(withSentinels(watching(0, {}, { silentSeconds: 3 })), [], 'not while the sentinels cannot hear it');
  t.strictSame(withSentinels(silent()), [], 'nor while we cannot hear them');
});

t.test('a lone server may promote itself, and gets no replica until it knows that it may not', async (t) => {
  const permissionOf = (state) => planOf(state).child('ConfigMap', 'demo-redis-conf').data.alone;
  const lone = { recorded: 0, servers: [master()], claims: 1 };
  t.equal(permissionOf(lone), 'any');
  t.equal(permissionOf({ ...lone, claims: 3 }), 'A:100', 'only with the data that it had when the others left');
  t.equal(
    permissionOf({ ...lone, checkpoint: checkpointAt('A', 100, { servers: 2 }) }),
    undefined,
    'once that is stored',
  );
  t.equal(permissionOf({ ...lone, spec: { redis: { replicas: 2 } } }), undefined);

  const growing = (alone) =>
    planOf({
      recorded: 0,
      servers: [master({ report: { alone } }), parked({}, { role: 'slave' })],
      sentinels: [unregistered()],
    }).effects;
  t.strictSame(growing('any'), ['patch 0']);
  t.strictSame(growing(undefined), ['follow 1 0', 'monitor s0 0']);
});

t.test('the status says when writes or saves fail', async (t) => {
  const reasons = (own, other) => {
    const { reason } = planOf({ recorded: 0, servers: [master(own), replicaOf(0, other)] });
    return [reason('Ready'), reason('Degraded')];
  };
  t.strictSame(reasons({ refusal: 'MISCONF', isSaveFailing: true }), ['WritesFailing', 'SavesFailing']);
  t.equal(planOf({ recorded: 0, servers: [master({}, { isTerminating: true })] }).reason('Ready'), 'MasterStopping');
  t.strictSame(reasons({ refusal: 'OOM' }), ['WritesFailing', 'AllAvailable']);
  t.strictSame(reasons({}, { isSaveFailing: true }), ['Available', 'SavesFailing']);
  t.strictSame(reasons({}, { isSaveFailing: true, report: { isVolumeFull: true } }), ['Available', 'VolumeFull']);
});

t.test('a sentinel that takes a server for down starts afresh when that one is promoted', async (t) => {
  const sentinels = [watching(0, {}, { isMasterDown: true, hasQuorum: false }), watching(0, {}, { hasQuorum: false })];
  const { plan } = planOf({ recorded: 0, servers: [parked(), parked()], sentinels });
  t.strictSame(
    plan.effects.filter(({ type }) => type === 'monitor').map(({ sentinel, isAfresh }) => [sentinel.pod, isAfresh]),
    [['demo-sentinel-0', true]],
  );
});
