// The rendered Jobs, with Redis 7.0, rclone and an S3 server.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { installJobPrograms, LoopbackJobs } from '#support/redis/jobs.js';
import { S3_LOGIN, S3Server } from '#support/redis/s3.js';

const directives = 'enable-debug-command yes';
const digestOf = (pod) => pod.ask('DEBUG', 'DIGEST');
const readiness = (status) => conditionOf(status, 'Ready');

async function serve(pod, more = '') {
  await pod.start({ directives: `${directives}\n${more}`, alone: 'any' });
  await pod.until('a master', ({ role, refusal }) => role === 'master' && refusal === undefined);
}

await t.test('backups and restores', { skip: await installJobPrograms() }, async (t) => {
  const [s3, site] = [await S3Server.start(t), new LoopbackJobs(t)];
  const master = await site.addServer({ directives });
  await master.ask('DEBUG', 'POPULATE', 2000, 'key', 100);
  const replica = await site.addServer({ directives });
  const toBucket = (name, fields) => site.backUp(name, { backup: { s3: s3.spec(fields) } });
  const [digest, good] = [await digestOf(master), await toBucket('good')];
  const folder = `redis/${good.status.path}`;
  const copy = join(scratch(t), 'copy.rdb');

  await t.test('a backup comes from the replica, and its status describes what the bucket holds', async (t) => {
    t.equal(readiness(good.status).reason, 'Completed', readiness(good.status).message);
    t.strictSame(await s3.keys(), [`${folder}/dump-0.info`, `${folder}/dump-0.rdb`]);
    await s3.download(`${folder}/dump-0.rdb`, copy);
    const [{ size }, sha256] = [statSync(copy), createHash('sha256').update(readFileSync(copy)).digest('hex')];
    const serverVersion = `redis ${/redis_version:(\S+)/.exec(await replica.ask('INFO'))[1]}`;
    t.hasStrict(good.status, { size, keys: 2000, serverVersion, location: `s3://dumps/${folder}` });
    t.strictSame(good.status.dumps, [
      { file: 'dump-0.rdb', source: 'demo-redis-1', size, sha256, keys: 2000, serverVersion },
    ]);
  });

  await t.test('a backup that fails says why, and stores nothing', async (t) => {
    const fails = async (reason, backup) => {
      const { status } = await backup;
      t.strictSame([status.phase, readiness(status).reason], ['Failed', reason], readiness(status).message);
    };
    site.secrets.wrong = { ...S3_LOGIN, AWS_SECRET_ACCESS_KEY: 'marker-of-a-wrong-key' };
    await fails('AccessDenied', toBucket('denied', { credentialsSecret: 'wrong' }));
    await fails('BucketMissing', toBucket('lost', { bucket: 'other' }));
    await s3.setQuota(1000);
    await fails('StorageFull', toBucket('full'));
    await s3.setQuota(0);
    site.after.dump = ({ work }) => truncateSync(join(work, 'dump.rdb'), 5000);
    await fails('DumpDamaged', toBucket('cut'));
    site.after = {};
    t.strictSame(await s3.keys(), [`${folder}/dump-0.info`, `${folder}/dump-0.rdb`]);
  });

  await t.test('a restored server with a log has the same data, and keeps later writes', async (t) => {
    const { pod, status, hasServers } = await site.restore({ restore: { backup: 'good' } }, [good]);
    t.strictSame([status.restore.phase, hasServers], ['Completed', true], status.restore.message);
    await serve(pod, 'appendonly yes');
    t.equal(await digestOf(pod), digest);
    await pod.until('its log', async () => /aof_enabled:1\s+aof_rewrite_in_progress:0/.test(await pod.ask('INFO')));
    await pod.ask('SET', 'later', 1);
    await pod.stop();

    const again = await site.restore({ restore: { backup: 'good' } }, [good], pod);
    t.strictSame([again.status.restore.reason, again.hasServers], ['VolumeInUse', false], 'another cluster on its PVC');
    await serve(pod, 'appendonly yes');
    t.equal(await pod.ask('DBSIZE'), 2001);
  });

  const fromPath = (path) => site.restore({ restore: { s3: s3.spec(), path } });

  await t.test('a restore needs only the bucket, and takes a plain dump too', async (t) => {
    await s3.upload('redis/by-hand.rdb', copy);
    for (const path of [good.status.path, 'by-hand.rdb']) {
      const { pod, hasServers } = await fromPath(path);
      t.ok(hasServers && readFileSync(pod.path('data/dump.rdb')).equals(readFileSync(copy)), path);
    }
  });

  await t.test('a dump that is missing, damaged or too new starts no server', async (t) => {
    const whole = readFileSync(copy);
    const put = (key, bytes) => {
      writeFileSync(copy, bytes);
      return s3.upload(key, copy);
    };
    await put(`${folder}/dump-0.rdb`, whole.subarray(0, -100));
    await put('redis/cut.rdb', whole.subarray(0, -100));
    await put('redis/empty.rdb', '');
    await put('redis/new.rdb', Buffer.concat([Buffer.from('REDIS0099'), whole.subarray(9)]));
    for (const [path, reason] of [
      [good.status.path, 'DumpDamaged'],
      ['cut.rdb', 'DumpDamaged'],
      ['empty.rdb', 'DumpDamaged'],
      ['new.rdb', 'DumpTooNew'],
      ['default/demo', 'DumpMissing'],
      ['none.rdb', 'DumpMissing'],
    ]) {
      const { pod, status, hasServers } = await fromPath(path);
      t.strictSame(
        [status.restore.reason, readiness(status).reason, hasServers, readdirSync(pod.path('data'))],
        [reason, 'RestoreFailed', false, []],
        readiness(status).message,
      );
    }
  });

  await t.test('deleting a backup removes its own files, and only if its policy says so', async (t) => {
    await s3.upload(`${folder}/notes.txt`, copy);
    const files = async () => (await s3.keys()).filter((key) => key.startsWith(folder));
    await site.delete(good, 'Retain');
    t.equal((await files()).length, 3);
    await site.delete(good, 'Delete');
    t.strictSame(await files(), [`${folder}/notes.txt`]);
  });

  await t.test('with no replica replicating, the master is backed up, here to a PVC', async (t) => {
    await replica.as('admin', 'REPLICAOF', '127.0.0.1', '0');
    const backup = await site.backUp('local', { backup: { claimName: 'dumps' } });
    t.hasStrict(backup.status, { phase: 'Completed', keys: 2000, dumps: [{ source: 'demo-redis-0' }] });
    const { pod } = await site.restore({ restore: { backup: 'local' } }, [backup]);
    await serve(pod);
    t.equal(await digestOf(pod), digest);
    for (const time of ['once', 'twice']) {
      t.equal(readiness(await site.delete(backup, 'Delete')).message, 'Nothing more is to be removed', time);
    }
    t.strictSame(readdirSync(join(site.claim('dumps'), 'default/demo')), []);
  });

  await t.test("another cluster's server is never backed up", async (t) => {
    site.secrets['demo-redis-internal'].admin = 'markerOfAnotherCluster';
    t.equal(readiness((await toBucket('stranger')).status).reason, 'NoSource');
  });

  t.notMatch(site.log, /marker-?of|adminPassword/i, 'no log has a password or a key');
  if (!t.passing()) t.comment(site.log);
});
