// A cluster's schedule, retention and restore, as plans. The time is 2026-01-02 03:04:05.
import t from 'tap';
import { customize } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { step } from '#dist/model/settle.js';
import { admit, NOW, stored, sync } from '#support/offline.js';
import { conditionOf } from '#support/presto/index.js';
import { backupOf, BUCKET, endedJob } from '#support/redis/backups.js';
import { master, planOf, redis, redisCluster, secondsAgo } from '#support/redis/index.js';

const [CLUSTER, OWNER, TIME] = ['cluster', 'scheduled-by', 'scheduled-for'].map((key) => `anywhy.github.io/${key}`);

/** One that the schedule made `age` seconds ago. */
function backupAt(age, phase, { reason = phase, owner = 'uid-1', policy, ...metadata } = {}) {
  const status = {
    ...{ phase, clusterUid: owner || 'uid-1', completionTime: secondsAgo(age), storage: { s3: BUCKET }, path: 'a/b' },
    conditions: [{ type: 'Ready', status: phase === 'Completed' ? 'True' : 'False', reason, message: 'the cause' }],
    dumps: [{ file: 'dump-0.rdb', source: '', size: 1, sha256: 'abc', keys: 1, serverVersion: '' }],
  };
  const [labels, annotations] = [{ [CLUSTER]: 'demo', [OWNER]: owner }, owner ? { [TIME]: secondsAgo(age) } : {}];
  const own = { name: `b${age}`, uid: `b${age}`, creationTimestamp: secondsAgo(age), labels, annotations, ...metadata };
  return stored({ ...backupOf({ deletionPolicy: policy }), status }, own);
}

/** The cluster was created at 00:17:26. */
function scheduled(backup, related = [], more = {}) {
  const spec = { backup: { schedule: '@yearly', s3: BUCKET, ...backup }, ...more.spec };
  const { plan, status } = planOf({ servers: [master()], recorded: 0, related, ...more, spec });
  const effects = plan.effects.filter(({ resource }) => resource?.kind === 'RedisBackup');
  const writes = effects.map(({ type, name }) => `${type} ${name}`);
  return { plan, effects, writes, status: status.backup, failing: conditionOf(status, 'BackupsFailing') };
}

t.test('the schedule', async (t) => {
  const hourly = { schedule: '0 * * * *' };
  const due = scheduled(hourly);
  t.strictSame(due.writes, ['create-object demo-20260102-0300'], 'of three missed times, the last');
  t.equal(due.plan.effects.at(-1), due.effects[0]);
  t.notOk(due.effects[0].object.metadata.ownerReferences, 'it is no child');

  const made = stored(due.effects[0].object, { creationTimestamp: secondsAgo(0) });
  const after = scheduled(hourly, [made]);
  t.strictSame(after.writes, []);
  t.has(after.status, { lastScheduleTime: '2026-01-02T03:00:00Z', nextScheduleTime: '2026-01-02T04:00:00Z' });
  const remembering = (backup) =>
    scheduled(hourly, [], { status: { redis: { masters: ['demo-redis-0'] }, backup } }).writes;
  t.strictSame(remembering(after.status), [], 'deleting it does not bring it back');
  t.strictSame(remembering({ lastScheduleTime: '2099-01-01T00:00:00Z' }), due.writes);

  t.strictSame(scheduled({ schedule: '0 4 * * *' }).writes, []);
  t.strictSame(scheduled({ schedule: '0 4 * * *', timeZone: 'Europe/Paris' }).writes, due.writes);
  t.strictSame(scheduled({ schedule: '@daily' }).writes, [], 'no time from before the cluster');
  t.strictSame(scheduled(hourly, [backupAt(5000, 'Running')]).writes, [], 'one at a time');
  t.strictSame(scheduled(hourly, [backupAt(5000, 'Running', { owner: '' })]).writes, due.writes);
  t.strictSame(scheduled(hourly, [], { spec: { redis: { replicas: 0 } } }).writes, [], 'none while stopped');
  t.strictSame(scheduled(hourly, [], { recorded: undefined }).writes, [], 'none before the first master');
});

t.test('retention', async (t) => {
  const completed = (...ages) => ages.map((age) => backupAt(age, 'Completed'));
  const failed = [1, 2, 3, 4].map((age) => backupAt(age, 'Failed'));
  const writesFor = (keep, related) => scheduled({ keep }, related).writes;
  t.strictSame(writesFor(2, completed(10, 20, 30, 40)), ['patch b40', 'patch b30']);
  t.strictSame(scheduled({ keep: 1 }, completed(10, 20)).effects[0].change.merge, {
    spec: { deletionPolicy: 'Delete' },
  });
  t.strictSame(writesFor(1, [...completed(10), backupAt(20, 'Completed', { policy: 'Delete' })]), ['delete b20']);
  t.strictSame(writesFor(1, [...failed, ...completed(10)]), ['patch b4'], 'failures never push out the last good one');
  const leaving = backupAt(5, 'Completed', { deletionTimestamp: secondsAgo(1) });
  t.strictSame(writesFor(1, [leaving, ...completed(10)]), [], 'nor does one that is being deleted');
  const others = [backupAt(20, 'Completed', { owner: '' }), backupAt(30, 'Completed', { owner: 'earlier' })];
  t.strictSame(writesFor(1, [...completed(10), ...others]), [], "a user's stays, and an earlier cluster's");
  t.strictSame(writesFor(undefined, completed(10, 20)), []);
  t.equal(writesFor(1, [leaving, ...completed(10, 20, 30, 40, 50)]).length, 2, 'three at a time');
});

t.test("the cluster's status", async (t) => {
  const stuck = { reason: 'RemovalFailed', deletionTimestamp: secondsAgo(1) };
  for (const [expected, ...related] of [
    ['False NoBackupYet', backupAt(5, 'Running')],
    ['False BackupCompleted', backupAt(5, 'Completed'), backupAt(9, 'Failed')],
    ['True BackupFailed', backupAt(1, 'Running'), backupAt(5, 'Failed'), backupAt(9, 'Completed')],
    ['True BackupDelayed', backupAt(5, 'Running', { reason: 'Retrying' }), backupAt(9, 'Completed')],
    ['True RetentionFailed', backupAt(5, 'Completed'), backupAt(9, 'Completed', stuck)],
  ]) {
    const { status, reason } = scheduled({}, related).failing;
    t.equal(`${status} ${reason}`, expected);
  }
  const related = [
    backupAt(1, 'Completed', { owner: 'earlier' }),
    backupAt(5, 'Failed'),
    backupAt(9, 'Completed', { owner: '' }),
  ];
  const { status, plan } = scheduled({}, related);
  t.has(status, { lastSuccess: 'b9', lastSuccessTime: secondsAgo(9) });
  const events = ({ effects }) =>
    effects.filter(({ reason }) => reason === 'BackupFailed').map(({ message }) => message);
  t.strictSame(events(plan), ['RedisBackup b5: the cause']);
  t.strictSame(events(scheduled({}, related, { status: plan.status }).plan), []);
});

t.test('a cluster without the fields does not depend on the new kind, and they change no child', async (t) => {
  const asksForBackups = (spec) =>
    JSON.stringify(customize(redis, readParent(redis, redisCluster(spec)))).includes('redisbackups');
  t.strictSame([{}, { backup: { s3: BUCKET } }, { restore: { backup: 'b' } }].map(asksForBackups), [false, true, true]);
  const status = { restore: { phase: 'Completed' } };
  const spec = { backup: { schedule: '@daily', s3: BUCKET }, restore: { backup: 'b' } };
  t.strictSame(
    (await sync(redis, { ...redisCluster(spec), status })).children,
    (await sync(redis, redisCluster())).children,
  );
});

const claim = (ordinal, metadata) =>
  stored(
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
    { name: `redis-demo-redis-${ordinal}`, uid: 'claim', ...metadata },
  );

async function next(world, seconds = 0) {
  const { world: after, effects } = await step(redis, world, new Date(NOW.getTime() + seconds * 1000));
  const { status } = after.parent;
  const workloads = after.children.filter(({ spec }) => spec?.template);
  const { phase, reason } = status.restore;
  const state = [phase, reason, conditionOf(status, 'Ready').reason, ...workloads.map(({ kind }) => kind)];
  return { ...after, status, effects, job: workloads[0], state: state.filter(Boolean).join(' ') };
}

const SERVERS = { redis: { replicas: 2, storageClassName: 'fast' }, sentinel: { replicas: 3 } };
const restoring = (...others) =>
  next({ parent: stored(redisCluster({ ...SERVERS, restore: { backup: 'b9' } })), children: [], others });

function ended(world, exits) {
  const [job, pod] = endedJob(world.job, exits);
  return {
    ...world,
    children: world.children.map((child) => (child === world.job ? job : child)),
    others: [...world.others, pod],
  };
}

t.test('a restore', async (t) => {
  const good = backupAt(9, 'Completed');
  const first = await restoring(good);
  t.equal(first.state, 'Running Restoring Job');
  const { metadata, spec } = first.effects.find(({ type }) => type === 'create-object').object;
  const { selector, volumeClaimTemplates } = (await sync(redis, redisCluster(SERVERS))).child(
    'StatefulSet',
    'demo-redis',
  ).spec;
  t.hasStrict(metadata, { name: 'redis-demo-redis-0', labels: selector.matchLabels });
  t.strictSame({ ...JSON.parse(JSON.stringify(spec)), volumeMode: 'Filesystem' }, volumeClaimTemplates[0].spec);
  t.equal(first.job.spec.template.spec.initContainers[0].env.find(({ name }) => name === 'SHA256').value, 'abc');

  const running = await restoring(good, claim(0));
  const placed = await next(ended(running, { load: { exitCode: 0 } }));
  t.equal(placed.state, 'Completed Restoring Job', 'the servers wait until that is stored');
  const started = await next({ ...placed, others: [claim(0)] });
  t.equal(started.state, 'Completed WaitingForMembers StatefulSet StatefulSet');
  const stale = await next({ ...started, children: [], others: [good, claim(0)] });
  t.equal(stale.state, started.state, 'a request without the children brings no Job back');
  const forgotten = await next({ ...started, parent: { ...started.parent, status: undefined } });
  t.equal(forgotten.state, 'Skipped WaitingForMembers StatefulSet StatefulSet', 'nor does one without the status');

  const lost = await next({ ...started, others: [claim(0, { uid: 'empty' })] });
  t.strictSame([lost.state, lost.effects], ['Completed RestoreFailed StatefulSet StatefulSet', []], 'a lost PVC');
  const status = { ...started.status, redis: { masters: ['demo-redis-1'] } };
  t.notMatch(
    (await next({ ...lost, parent: { ...lost.parent, status } })).state,
    'RestoreFailed',
    'once it had a master',
  );

  const failed = await next(ended(running, { rclone: { exitCode: 1, message: 'reason=DumpMissing' } }));
  t.equal(failed.state, 'Failed DumpMissing RestoreFailed Job');
  t.equal(conditionOf(failed.status, 'Stalled').reason, 'RestoreFailed');
  const warnings = ({ effects }) => effects.filter(({ reason }) => reason === 'RestoreFailed').length;
  t.strictSame([failed, await next(failed)].map(warnings), [1, 0]);
  const dropped = await next(failed, 301);
  t.strictSame([dropped.state, (await next(dropped)).state], ['Failed DumpMissing RestoreFailed', running.state]);
  for (const correction of [{ image: 'redis:8' }, { config: { databases: '32' } }]) {
    const corrected = { ...failed.parent, spec: { ...failed.parent.spec, redis: { ...SERVERS.redis, ...correction } } };
    t.not((await next({ ...failed, parent: corrected })).job.metadata.name, failed.job.metadata.name);
  }
});

t.test('what keeps a restore from starting', async (t) => {
  const good = backupAt(9, 'Completed');
  for (const [state, ...others] of [
    ['Failed BackupNotFound RestoreFailed'],
    ['Failed BackupFailed RestoreFailed', backupAt(9, 'Failed')],
    ['Pending BackupNotCompleted Restoring', backupAt(9, 'Running')],
    ['Failed VolumeInUse RestoreFailed', good, claim(5)],
    ['Pending VolumeTerminating Restoring', good, claim(0, { deletionTimestamp: secondsAgo(1) })],
  ]) {
    t.equal((await restoring(...others)).state, state);
  }
});

t.test('admission', async (t) => {
  const backup = { schedule: '0 3 * * *', keep: 7, s3: BUCKET };
  const findings = async (spec, old) => {
    const { problems, warnings } = await admit(redis, redisCluster(spec), { old });
    return [...problems, ...warnings.map((text) => `warning ${text}`)];
  };
  const badSchedules = [
    '',
    'daily',
    '0 3 * *',
    '* * * * * *',
    '61 * * * *',
    '0 0 30 2 *',
    '@reboot',
    '2030-01-01T00:00:00',
  ];
  for (const [spec, expected] of [
    ...badSchedules.map((schedule) => [
      { backup: { ...backup, schedule } },
      'spec.backup.schedule: must be five fields',
    ]),
    [{ backup: { ...backup, timeZone: 'Paris' } }, 'spec.backup.timeZone: must be the name'],
    [{ backup: { ...backup, keep: 0 } }, 'spec.backup.keep: '],
    [{ backup: { ...backup, s3: undefined } }, 'spec.backup.s3: is required for a schedule'],
    [{ backup: { ...backup, keep: undefined } }, 'warning spec.backup.keep: is not set'],
    [{ backup: { ...backup, schedule: undefined } }, 'warning spec.backup.keep: has no effect'],
    [{ restore: {} }, 'spec.restore.backup: is required'],
    [{ restore: { backup: 'b', path: 'a' } }, 'spec.restore.path: cannot be set together'],
    [{ restore: { s3: BUCKET } }, 'spec.restore.path: is required'],
    [{ restore: { claimName: 'dumps', path: '../data/dump.rdb' } }, 'spec.restore.path: must be'],
  ]) {
    t.match((await findings(spec))[0], expected, JSON.stringify(spec));
  }
  for (const schedule of ['@hourly', '5/10 * * * MON-FRI', '0 0 29 2 *']) {
    t.strictSame(await findings({ backup: { ...backup, schedule } }), []);
  }

  const at = (phase) => ({ ...redisCluster({ restore: { backup: 'a' } }), status: { restore: { phase } } });
  const other = { restore: { backup: 'b' } };
  t.match(await findings(other, redisCluster()), ['spec.restore: only fills a new cluster']);
  t.match(await findings(other, at('Completed')), ['spec.restore: only fills a new cluster']);
  t.strictSame(await findings(other, at('Failed')), []);
  t.strictSame(await findings({}, at('Completed')), []);
  t.match(await findings({}, at('Failed')), ['warning spec.restore: is removed before it has completed']);
});
