// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import { createHash, randomBytes } from 'node:crypto';
import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { BackupLab, install, SERVER } from '#support/redis/backup-lab.js';
import { SLOW } from '#support/redis/lab.js';

const GIB = 2 ** 30;
const [KEYS, BATCH] = [16_384, 128];
const batches = Array.from({ length: KEYS / BATCH }, (_, batch) =>
  Array.from({ length: BATCH }, (_, index) => `large-${batch}-${index}`),
);

/** Random, so that nothing compresses it. */
async function fill(send) {
  for (const keys of batches) {
    await Promise.all(keys.map((key) => send('SET', key, randomBytes((GIB / KEYS / 4) * 3).toString('base64'))));
    await send('WAIT', 1, 30_000);
  }
}

/** By a client, as DEBUG DIGEST would stop the master for long enough to be replaced. */
async function digestOf(send) {
  const hash = createHash('sha256');
  for (const keys of batches) for (const value of await send('MGET', ...keys)) hash.update(value ?? 'missing');
  return hash.digest('hex');
}

await testOnNode(t, `1 GiB of ${SERVER} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const site = await BackupLab.start(t, node);
  const { s3 } = site;
  const servers = { limits: { memory: '3Gi' }, requests: { storage: '5Gi' } };
  const live = await site.createCluster(t, { redis: servers }, { 'config-file': 'save 3600 1' });
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);
  await site.withMaster(live, fill);
  const [digest, keys] = [await site.withMaster(live, digestOf), [...live.writer.confirmed]];
  let backup, stored;

  await step('a scheduled backup goes to the bucket', async (t) => {
    await live.edit({ backup: { schedule: '* * * * *', keep: 1, s3: s3.spec() } });
    await eventually('one to start', async () => (await site.scheduled('Running')).length > 0, SLOW);
    await live.edit({ backup: { schedule: null, keep: null } });
    backup = await eventually('it to complete', async () => (await site.scheduled('Completed'))[0], SLOW);
    const { size, startTime, completionTime } = backup.status;
    t.ok(size > GIB, `${size} bytes in ${(Date.parse(completionTime) - Date.parse(startTime)) / 1000} s`);
    await live.settled((status) => status.backup.lastSuccess === backup.metadata.name);
    await live.verify(t);
    stored = await s3.keys();
  });

  await step('a full bucket and wrong credentials each fail a backup, and leave the bucket as it was', async (t) => {
    await s3.setQuota(2 ** 20);
    const failed = await Promise.all([
      site.backUp('full'),
      site.backUp('denied', { s3: s3.spec({ credentialsSecret: 'wrong' }) }),
    ]);
    const causes = failed.map(({ status }) => conditionOf(status, 'Ready'));
    t.has(
      causes,
      [{ reason: 'StorageFull' }, { reason: 'AccessDenied' }],
      causes.map(({ message }) => message).join(' / '),
    );
    await s3.setQuota(0);
    t.strictSame(await s3.keys(), stored);
  });

  await step('with the cluster and its PVCs deleted, the restored one has the same digest', async (t) => {
    await live.writer.stop();
    await site.deleteWithClaims(live);
    const started = performance.now();
    const restored = await site.restore('demo', { backup: backup.metadata.name }, servers);
    await restored.settled();
    t.comment(`restored, with its replica, in ${Math.round((performance.now() - started) / 1000)} s`);
    t.equal(await site.withMaster(restored, digestOf), digest);
    t.strictSame(await site.missingIn(restored, keys), []);
  });

  await step('a truncated copy of it starts no server', async (t) => {
    const file = join(scratch(t), 'file');
    for (const key of stored) {
      await s3.download(key, file);
      if (key.endsWith('.rdb')) truncateSync(file, statSync(file).size >> 4);
      await s3.upload(`redis/cut/${key.split('/').at(-1)}`, file);
    }
    const status = await site.restoreFailure(await site.restore('cut', { s3: s3.spec(), path: 'cut' }, servers));
    t.equal(status.restore.reason, 'DumpDamaged', conditionOf(status, 'Ready').message);
    t.notOk(status.redis.statefulset);
  });
});
