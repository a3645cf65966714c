import t from 'tap';
import { backupOf, BUCKET } from '#support/redis/backups.js';
import { master, planOf, redis, replicaOf, silent } from '#support/redis/index.js';

function gaugesOf(state) {
  const { input, status } = planOf({ recorded: 0, servers: [master()], ...state });
  return Object.fromEntries(redis.definition.gauges(status, input).map(({ name, value }) => [name, value]));
}

t.test('has_master is 0 only where one is wanted and none serves', async (t) => {
  t.equal(gaugesOf({}).has_master, 1);
  t.equal(gaugesOf({ servers: [master({ refusal: 'OOM' })] }).has_master, 1);
  t.equal(gaugesOf({ servers: [silent(), silent()] }).has_master, 0);
  t.equal(gaugesOf({ servers: [] }).has_master, undefined);
});

t.test("a replica's failing save counts", async (t) => {
  t.equal(gaugesOf({}).servers_failing_saves, 0);
  t.equal(gaugesOf({ servers: [master(), replicaOf(0, { isSaveFailing: true })] }).servers_failing_saves, 1);
});

t.test('a backup is due at the first scheduled time that no success covers', async (t) => {
  const spec = { backup: { schedule: '0 * * * *', s3: BUCKET } };
  const labels = { 'anywhy.github.io/cluster': 'demo', 'anywhy.github.io/scheduled-by': 'uid-1' };
  const backup = (phase, hour) => {
    const time = `2026-01-02T0${hour}:00:30Z`;
    const metadata = { name: `at-${hour}`, namespace: 'default', uid: `b${hour}`, labels, creationTimestamp: time };
    return { ...backupOf({}, metadata), status: { phase, clusterUid: 'uid-1', completionTime: time, conditions: [] } };
  };
  const dueWith = (...related) =>
    new Date(gaugesOf({ spec, related }).backup_due_timestamp_seconds * 1000).toISOString();
  t.equal(gaugesOf({}).backup_due_timestamp_seconds, undefined);
  t.equal(dueWith(backup('Completed', 1), backup('Failed', 2), backup('Failed', 3)), '2026-01-02T02:00:00.000Z');
  t.equal(dueWith(backup('Failed', 2), backup('Failed', 3)), '2026-01-02T02:00:30.000Z', 'with no success yet');
});
