import t from 'tap';
import {
  inputOf,
  INTERNAL_PASSWORDS,
  master,
  orphanOf,
  parked,
  planOf,
  redis,
  replicaOf,
  secondsAgo,
  silent,
  three,
  watching,
} from '#support/redis/index.js';

const OLD = { isOutdated: true };
const wanting = (replicas, sentinels) => ({
  redis: { replicas },
  ...(sentinels !== undefined && { sentinel: { replicas: sentinels } }),
});
const stepOf = (state) => {
  const { size, moves } = planOf(state);
  return [size, ...moves];
};

t.test('scaling out adds one pod, once all are in step', async (t) => {
  t.strictSame(stepOf({ recorded: 0, spec: wanting(5), servers: [master(), replicaOf(0)] }), [3]);
  t.strictSame(stepOf({ recorded: 0, spec: wanting(5), servers: [master(), orphanOf(0)] }), [2]);
  t.strictSame(stepOf({ spec: wanting(5), size: 0 }), [5], 'from none, all at once');
  t.strictSame(stepOf({ recorded: 4, spec: wanting(2), size: 0 }), [5], "and as far as the last master's volume");
});

t.test('scaling in never removes the master', async (t) => {
  const spec = wanting(2);
  t.strictSame(stepOf({ recorded: 2, spec, servers: [replicaOf(2), replicaOf(2), master()] }), [3, 'handover 2 0']);
  t.strictSame(stepOf({ recorded: 2, spec, servers: [orphanOf(2), replicaOf(2), master()] }), [3]);
  t.strictSame(stepOf({ recorded: 0, spec, servers: [master(), replicaOf(0), replicaOf(0)] }), [2]);
  t.strictSame(stepOf({ recorded: 2, spec, servers: [parked(), silent(), silent()] }), [3], 'nor the last one known');
  t.strictSame(
    stepOf({ recorded: 2, spec: wanting(0), servers: [replicaOf(2), replicaOf(2), master()] }),
    [0],
    'except for 0',
  );
});

t.test('scaling in takes one pod at a time', async (t) => {
  const servers = [master(), replicaOf(0), replicaOf(0), replicaOf(0)];
  t.strictSame(stepOf({ recorded: 0, spec: wanting(1), servers }), [3]);
  t.strictSame(stepOf({ recorded: 0, spec: wanting(1), servers, size: 3 }), [3], 'the last must have gone');
  t.strictSame(
    stepOf({ recorded: 0, spec: wanting(1), servers: servers.with(1, silent()) }),
    [4],
    'a healthy one stays while another is down',
  );
  t.strictSame(
    stepOf({ recorded: 0, spec: wanting(1), servers: servers.with(3, silent()) }),
    [3],
    'one that never started can be taken back',
  );
  t.strictSame(stepOf({ spec: wanting(1), servers: [parked(), silent()] }), [1], 'also before there is a master');
  t.strictSame(
    stepOf({ recorded: 0, spec: wanting(1), servers: [parked(), silent()] }),
    [2],
    'but not when it may hold the data',
  );
});

t.test('an upgrade replaces the replicas, hands over, then replaces the old master', async (t) => {
  const moves = (recorded, ...servers) => planOf({ recorded, servers }).moves;
  t.strictSame(moves(1, replicaOf(1, {}, OLD), master({}, OLD), replicaOf(1, {}, OLD)), ['delete 2']);
  t.strictSame(moves(1, replicaOf(1, {}, OLD), master({}, OLD), orphanOf(1, { priority: 0 })), []);
  t.strictSame(moves(1, replicaOf(1, {}, OLD), master({}, OLD), replicaOf(1)), ['delete 0']);
  t.strictSame(moves(1, replicaOf(1), master({}, OLD), replicaOf(1)), ['handover 1 0']);
  t.strictSame(moves(0, master(), replicaOf(0, {}, OLD), replicaOf(0)), ['delete 1']);
  t.strictSame(moves(0, master({}, OLD)), ['delete 0'], 'a lone pod is simply deleted');
  t.strictSame(
    planOf({ recorded: 0, selected: 1, servers: [master(), replicaOf(0, {}, OLD)] }).moves,
    [],
    'not while the Service selects it',
  );
});

t.test('a bad upgrade halts, and its correction recovers', async (t) => {
  const upgrading = planOf({
    recorded: 0,
    spec: wanting(5),
    servers: [master({}, OLD), replicaOf(0, {}, OLD), silent()],
  });
  t.strictSame([upgrading.moves, upgrading.size, upgrading.status.redis.phase], [[], 3, 'Upgrading']);
  t.strictSame(planOf({ recorded: 0, servers: [master(), orphanOf(0), silent(OLD)] }).moves, ['delete 2']);
  t.strictSame(planOf({ recorded: 0, servers: [silent(OLD)] }).moves, ['delete 0'], 'with no master too');
  t.strictSame(
    planOf({ recorded: 0, servers: [master(), orphanOf(0, {}, { ...OLD, isReady: false })] }).moves,
    [],
    'a replica that is only reconnecting stays',
  );
});

t.test('nothing that may be the only copy of the data is stopped', async (t) => {
  const frozen = silent({ ...OLD, isRunning: true });
  t.strictSame(planOf({ recorded: 0, servers: [frozen] }).moves, [], 'a server that runs and does not answer');
  t.strictSame(planOf({ servers: [frozen] }).moves, ['delete 0'], 'unless there has never been a master');
  for (const trouble of [{ isSaveFailing: true }, { report: { isVolumeFull: true } }]) {
    const upgrade = planOf({ recorded: 0, servers: [master(trouble, OLD)] });
    t.strictSame([upgrade.moves, upgrade.reason('Progressing')], [[], 'UnsavedData']);
    const stop = planOf({
      recorded: 0,
      spec: wanting(0),
      servers: [master(trouble), replicaOf(0)],
      sentinels: three(watching(0)),
    });
    t.strictSame([stop.size, stop.sentinelCount, stop.reason('Progressing')], [2, 3, 'UnsavedData']);
    t.strictSame(
      stepOf({ recorded: 0, spec: wanting(0), servers: [master({ ...trouble, isPersistent: false })] }),
      [0],
    );
  }
});

t.test('a master that is being deleted hands over to a replica that is ready for it', async (t) => {
  const leaving = master({}, { isTerminating: true });
  const loading = replicaOf(0, { isLoading: true, isLinkUp: false, priority: 0 });
  t.strictSame(planOf({ recorded: 0, servers: [leaving, loading, replicaOf(0)] }).moves, ['handover 0 2']);
  t.strictSame(planOf({ recorded: 0, servers: [leaving, loading] }).moves, []);
  const sentinels = three(watching(0, { 1: { offset: 900 }, 2: {} }));
  t.strictSame(planOf({ recorded: 0, servers: [leaving, replicaOf(0), replicaOf(0)], sentinels }).moves, [
    'handover 0 2 s0',
  ]);
});

t.test('pods of release 1 get the internal users before any is replaced, and keep their scripts', async (t) => {
  const LEGACY = { ...OLD, isLegacy: true };
  const data = { 'start.sh': 'as it was', 'redis.conf': 'as it was' };
  const children = [
    INTERNAL_PASSWORDS,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'demo-redis-conf' }, data },
  ];
  const at = (first, second) =>
    planOf({
      recorded: 0,
      children,
      servers: [
        master({ enrolment: first, report: null }, LEGACY),
        replicaOf(0, { enrolment: second, report: null }, LEGACY),
      ],
    });
  t.strictSame(at('accepts', 'none').effects, ['enrol 1 accepts']);
  t.strictSame(at('accepts', 'accepts').effects, ['enrol 0 uses', 'enrol 1 uses']);
  t.strictSame(at('uses', 'uses').effects, ['delete 1']);
  const filesOf = ({ child }) => child('ConfigMap', 'demo-redis-conf').data;
  t.match(filesOf(at('uses', 'uses')), { 'start.sh': 'as it was', 'redis.conf': 'port 6379' });
  t.equal(filesOf(planOf({ recorded: 0, children, servers: [master()] }))['start.sh'], undefined);
});

t.test('a healthy cluster of release 1 is left alone until that release has not synced it for a minute', async (t) => {
  const servers = [master({ report: null }, { isLegacy: true }), replicaOf(0, { report: null }, { isLegacy: true })];
  const after = (seconds, more) => {
    const conditions = [
      {
        type: 'Progressing',
        status: seconds === undefined ? 'False' : 'True',
        lastTransitionTime: secondsAgo(seconds ?? 999),
      },
    ];
    const status = { redis: { masters: ['demo-redis-0'] }, conditions };
    const plan = redis.definition.plan(
      inputOf({ recorded: 0, status, servers, children: [], hasLegacyTemplate: true, ...more }),
    );
    return [plan.status.conditions[1].reason === 'Migrating', plan.children.length, plan.effects[0]?.type];
  };
  t.strictSame(
    [after(), after(59)],
    [
      [true, 2, undefined],
      [true, 2, undefined],
    ],
  );
  t.strictSame(after(60), [false, 8, 'makePasswords']);
  t.strictSame(
    after(1, { servers: servers.with(0, parked()) }),
    [false, 8, 'makePasswords'],
    'a failure does not wait',
  );
});

t.test('with sentinels, a handover waits until one of them is sure to choose the successor', async (t) => {
  const state = (view) => ({
    recorded: 2,
    spec: wanting(2),
    servers: [replicaOf(2), replicaOf(2), master()],
    sentinels: three(watching(2, view)),
  });
  t.strictSame(planOf(state({ 0: {}, 1: {} })).effects, ['configure 0 replica-priority 1']);
  t.strictSame(planOf(state({ 0: { priority: 1 }, 1: {} })).moves, ['handover 2 0 s0']);
  t.strictSame(planOf(state({ 0: { priority: 1, runId: 'earlier' }, 1: {} })).moves, []);
  t.strictSame(
    planOf({ recorded: 0, servers: [master(), replicaOf(0, { priority: 1 })] }).effects,
    ['configure 1 replica-priority 100'],
    'afterwards',
  );
});

t.test('no server goes while sentinels may take another for the master, and would fail over', async (t) => {
  const [behind, informed] = [watching(2), watching(0, {}, { epoch: 1 })];
  const unheard = silent({ isReady: true });
  const servers = [master(), replicaOf(0), replicaOf(0)];
  const scaleIn = (...sentinels) => stepOf({ recorded: 0, spec: wanting(2), servers, sentinels });
  t.strictSame(scaleIn(informed, behind, behind), [3]);
  t.strictSame(scaleIn(informed, informed, behind), [3]);
  t.strictSame(scaleIn(informed, unheard, unheard), [3]);
  t.strictSame(scaleIn(informed, informed, unheard), [2], 'one cannot act alone');
  t.strictSame(scaleIn(...three(silent())), [2], 'nor can those that do not run');

  const movesOf = (servers, sentinels) => planOf({ recorded: 0, servers, sentinels }).moves;
  t.strictSame(movesOf(servers.with(2, replicaOf(0, {}, OLD)), [informed, behind, behind]), []);
  t.strictSame(movesOf(servers.with(0, master({}, OLD)), three(unheard)), [], 'and no handover passes them by');
});

t.test('sentinels change one at a time, and after the servers', async (t) => {
  const count = (spec, servers, sentinels = three(watching(0))) =>
    planOf({ recorded: 0, spec, servers, sentinels }).sentinelCount;
  const pair = [master(), replicaOf(0)];
  t.strictSame([count(wanting(2, 5), pair), count(wanting(2, 1), pair)], [4, 2]);
  t.equal(count(wanting(2, 5), pair, [watching(0), watching(0), silent()]), 3);
  t.equal(count(wanting(2, 5), [master({}, OLD), replicaOf(0)]), 3, 'not during an upgrade');
  t.strictSame(
    [count(wanting(1, 3), pair), count(wanting(1, 3), [master()])],
    [3, undefined],
    'they go once the last replica has',
  );
});

t.test('a settled cluster has no effects, and the same status whatever its offsets', async (t) => {
  const at = (offset, status) =>
    planOf({ recorded: 0, status, servers: [master({ offset }), replicaOf(0, { offset })] });
  const first = at(1);
  t.strictSame([first.effects, first.plan.resyncAfter, at(2, first.status).status], [[], undefined, first.status]);
  t.has(first.status.redis, {
    synced: true,
    members: { 'demo-redis-1': { id: 'run-1', role: 'slave', health: true } },
  });
  const failing = planOf({ status: first.status, servers: [master(), silent()] });
  t.has(failing.status.redis, {
    synced: false,
    members: { 'demo-redis-1': { id: 'run-1', health: false } },
    failureMembers: { 'demo-redis-1': { podName: 'demo-redis-1' } },
  });
  t.strictSame(
    [failing.reason('Ready'), failing.reason('Degraded'), failing.plan.resyncAfter],
    ['Available', 'MembersUnavailable', 2],
  );
});

t.test('a cluster with no running pod is not polled faster than a settled one', async (t) => {
  const resyncWith = (servers) => planOf({ recorded: 0, size: 2, servers }).plan.resyncAfter;
  t.strictSame([resyncWith([]), resyncWith([silent()])], [undefined, 2]);
});

t.test('a broken sidecar halts a rollout, but not the one that corrects it', async (t) => {
  const broken = { isReady: false, isOwnReady: true, sidecar: 'waiting' };
  const stuck = { ...broken, ...OLD };
  const step = (...servers) => stepOf({ recorded: 0, servers });
  t.strictSame(step(master({}, OLD), replicaOf(0, {}, OLD), replicaOf(0, {}, broken)), [3]);
  t.strictSame(step(master({}, OLD), replicaOf(0, {}, OLD), replicaOf(0, {}, stuck)), [3, 'delete 2']);
  t.strictSame(step(master({}, stuck), replicaOf(0, {}, stuck), replicaOf(0, {}, stuck)), [3, 'delete 2']);
  t.strictSame(step(master({}, stuck), replicaOf(0, {}, stuck), null), [3], 'one at a time');
  t.strictSame(step(master({}, stuck), replicaOf(0), replicaOf(0)), [3, 'handover 0 1']);
  t.strictSame(step(silent({ ...OLD, sidecar: 'running' })), [1, 'delete 0'], 'a running sidecar holds no data');
});
