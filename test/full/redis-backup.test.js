// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { BackupLab, install, SERVER } from '#support/redis/backup-lab.js';
import { redisBackup } from '#support/redis/backups.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { SLOW } from '#support/redis/lab.js';

const [POD, JOB] = [
  { apiVersion: 'v1', kind: 'Pod' },
  { apiVersion: 'batch/v1', kind: 'Job' },
];

await testOnNode(t, `backups of ${SERVER} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const site = await BackupLab.start(t, node);
  const { lab, api, s3 } = site;
  const live = await site.createCluster(t, { sentinel: { replicas: 3 } });
  const { namespace } = live;
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);
  const serversOf = async (name) =>
    (await site.list(POD)).filter(({ metadata }) => metadata.name.startsWith(`${name}-redis-`));
  const uidsOf = async (name) => (await serversOf(name)).map(({ metadata }) => metadata.uid);
  const uids = await uidsOf('demo');
  // It runs meanwhile, since each of its backups is a minute away.
  await live.edit({ backup: { schedule: '* * * * *', keep: 1, s3: s3.spec() } });
  const completed = new Map();
  const watching = new AbortController();
  t.teardown(() => watching.abort());
  await api.mirror(redisBackup.type, watching.signal, (object) => {
    if (object?.status?.phase === 'Completed' && object.metadata.name.startsWith('demo-'))
      completed.set(object.metadata.name, object);
  });
  let backup, keys, copy;

  await step('a backup to a PVC comes from the replica, with all that was written before it', async (t) => {
    await live.moreKeys();
    keys = [...live.writer.confirmed];
    backup = await site.backUp('by-hand', { claimName: 'dumps' });
    t.equal(backup.status.phase, 'Completed', conditionOf(backup.status, 'Ready').message);
    t.not(backup.status.dumps[0].source, (await live.status()).redis.masters[0]);
    t.ok(backup.status.keys >= keys.length, `${backup.status.keys} keys, from ${backup.status.serverVersion}`);
    await eventually(
      'its Job to go',
      async () => !(await site.list(JOB)).some(({ metadata }) => metadata.name.startsWith('by-hand')),
    );
    t.strictSame(await uidsOf('demo'), uids, 'no server has restarted');
  });

  await step('it is restored with appendonly yes', async (t) => {
    const data = { 'config-file': 'appendonly yes' };
    await api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'copy-redis' }, data });
    copy = await site.restore('copy', { backup: 'by-hand' });
    t.equal((await copy.settled()).restore.phase, 'Completed');
    t.strictSame(await site.missingIn(copy, keys), []);
    for (const pod of await serversOf('copy')) t.equal(await copy.ask(pod, 'DBSIZE'), backup.status.keys);
  });

  await step('written to, stopped, started and scaled out, the restored cluster keeps the new writes', async (t) => {
    await site.withMaster(copy, (send) => Promise.all([send('SET', 'later', 1), send('DEL', keys[0])]));
    await copy.edit({ redis: { replicas: 0 } });
    await eventually('its pods to go', async () => (await serversOf('copy')).length === 0, SLOW);
    await copy.edit({ redis: { replicas: 3 } });
    await copy.settled();
    const before = await uidsOf('copy');
    await copy.edit({ restore: null });
    await copy.settled();
    t.strictSame(await uidsOf('copy'), before, 'removing spec.restore restarts nothing');
    for (const pod of await serversOf('copy')) t.strictSame(await copy.ask(pod, 'MGET', 'later', keys[0]), ['1', null]);
    await t.rejects(copy.edit({ restore: { backup: 'by-hand' } }), /only fills a new cluster/);
    await api.delete(copy.parent);
  });

  await step("another restore does not take that cluster's PVCs", async (t) => {
    const again = await site.restore('copy', { backup: 'by-hand' });
    t.equal((await site.restoreFailure(again)).restore.reason, 'VolumeInUse');
    await api.delete(again.parent);
  });

  await step('a cluster with only TLS, client certificates and named users is restored and backed up', async (t) => {
    await lab.createSecret(namespace, 'tls', tlsData(issue(authority())));
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const work = { name: 'work', ephemeral: { volumeClaimTemplate: { spec: claim } } };
    const secured = await site.restore(
      'secured',
      { backup: 'by-hand' },
      { config: { appendonly: 'yes' } },
      {
        tls: { secretName: 'tls', requireClientCertificate: true },
        users: [{ name: 'shop', passwordSecret: { name: 'auth', key: 'password' }, rules: '~* +@read' }],
        defaultUser: { enabled: false },
        backup: { s3: s3.spec(), podOverrides: { spec: { volumes: [work] } } },
      },
    );
    t.has((await secured.settled()).tls, { plaintext: false });
    const { status } = await site.backUp('over-tls', { cluster: 'secured' });
    t.has(
      status,
      { keys: backup.status.keys, dumps: [{ source: 'secured-redis-1' }] },
      conditionOf(status, 'Ready').message,
    );
    await api.delete(secured.parent);
  });

  await step('retention removes the older backup, and its dump', async (t) => {
    const oldest = await eventually('a scheduled backup', () => [...completed.values()][0], SLOW);
    await eventually('the oldest to go', async () => (await api.reread(oldest)) === undefined, SLOW);
    t.notMatch((await s3.keys()).join(), oldest.status.path);
    const status = await live.status();
    t.has(conditionOf(status, 'BackupsFailing'), { status: 'False' });
    t.ok(status.backup.lastSuccessTime > oldest.status.completionTime, status.backup.lastSuccess);
  });

  await step('a failing schedule shows on the cluster, and the last good backup stays', async (t) => {
    await live.edit({ backup: { s3: { credentialsSecret: 'wrong' } } });
    const hasFailed = ({ status }) => conditionOf(status, 'BackupsFailing').reason === 'BackupFailed';
    const failing = lab.until(live.parent, 'a failure', hasFailed, SLOW);

    const junk = join(scratch(t), 'junk.rdb');
    writeFileSync(junk, 'REDIS0099');
    await s3.upload('redis/new.rdb', junk);
    copy = await site.restore('third', { s3: s3.spec(), path: 'new.rdb' }, { replicas: 1 });
    t.equal((await site.restoreFailure(copy)).restore.reason, 'DumpTooNew');
    t.strictSame(await serversOf('third'), [], 'a dump that is too new starts no server');

    const { status } = await failing;
    t.match(conditionOf(status, 'BackupsFailing').message, /refuses the credentials/);
    t.equal(conditionOf(status, 'Ready').status, 'True');
    await live.edit({ backup: { schedule: null, keep: null } });
    await live.verify(t);
  });

  await step('backups outlive their cluster, and a corrected restore reads one from the bucket', async (t) => {
    await api.delete(live.parent);
    const [good] = (await site.scheduled('Completed')).slice(-1);
    await copy.edit({ restore: { path: good.status.path } });
    await copy.settled();
    t.equal(await site.withMaster(copy, (send) => send('DBSIZE')), good.status.keys);
    t.strictSame((await lab.writesWhileSettled(good, 2)).writes, [], 'nothing more is written');

    await api.delete(good);
    await api.delete(await api.patch(backup, { spec: { deletionPolicy: 'Delete' } }));
    const isLeft = ({ metadata }) => [good, backup].some((deleted) => deleted.metadata.uid === metadata.uid);
    await eventually('both to go', async () => !(await site.list(redisBackup.type)).some(isLeft), SLOW);
    t.match((await s3.keys()).join(), `${good.status.path}/dump-0.rdb`, 'deleting a RedisBackup keeps its dump');
    const last = await site.restore('fourth', { claimName: 'dumps', path: backup.status.path });
    t.equal((await site.restoreFailure(last)).restore.reason, 'DumpMissing', 'unless its policy is Delete');
  });

  await step('no password or key is shown', async (t) => {
    const kinds = 'redis,redisbackups,jobs,pods,events,configmaps';
    t.notMatch(
      (await lab.mustKubectl(['get', '-n', namespace, kinds, '-o', 'json'])) + lab.service.stderr,
      /marker-of/,
    );
  });
});
