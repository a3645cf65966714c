// RedisBackups and restores on a real API server, with the pods' parts played by the test.
import t from 'tap';
import { DRIVER, startDriver } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { podsWith } from '#support/lab/pods.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { backupOf, BUCKET } from '#support/redis/backups.js';
import { redis, redisCluster } from '#support/redis/index.js';

const REPORT = 'source=demo-redis-0\nserver=redis 7.4.1\nkeys=7\nsize=5000000000\nsha256=abc\n';
const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

await t.test(`backups under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [redis]);
  const { api } = lab;
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const podRunning = async (container) => {
    const isIt = ({ spec, status }) => spec.containers[0].name === container && status.phase === 'Pending';
    return eventually(`a pod for ${container}`, async () => (await podsWith(lab, namespace, {})).find(isIt));
  };
  const succeed = async (name, message) => {
    const pod = await podRunning(name);
    const containerStatuses = [{ name, state: { terminated: { exitCode: 0, message } } }];
    await api.patch(pod, { status: { phase: 'Succeeded', containerStatuses } }, '/status');
  };
  const cluster = await api.create(redisCluster({}, { namespace }));
  let backup;

  await t.test('a cluster is served before the new kind has arrived, as in an upgrade', async (t) => {
    const crd = await api.delete({ ...CRD, metadata: { name: 'redisbackups.anywhy.github.io' } });
    await eventually('the CRD to go', async () => (await api.reread(crd)) === undefined);
    const flags = ['--only=controllers', `--hook-url=https://127.0.0.1:${lab.ports[1]}`, '-o', 'json'];
    const { items } = JSON.parse(await lab.manifests(...flags));
    lab.driver = await startDriver(
      lab,
      items.filter(({ metadata }) => metadata.name === 'keelhook-redisclusters'),
    );
    t.ok(await podRunning('redis'));
    await lab.driver.stop();
    await lab.mustKubectl(['apply', '--server-side', '-f', '-'], await lab.manifests('--only=crds'));
    await lab.awaitCrds();
    await lab.startDriver();
  });

  await t.test("a backup's Job is stored as rendered, and its report becomes the status", async (t) => {
    // Paused, so that the status stays as the test sets it.
    await api.patch(cluster, {
      metadata: { annotations: { 'keelhook/paused': 'true' } },
      spec: { backup: { s3: BUCKET } },
    });
    await lab.until(cluster, 'the pause', ({ status }) => conditionOf(status, 'Ready').reason === 'Paused');
    const members = {
      'demo-redis-0': { name: 'demo-redis-0', health: true, lastTransitionTime: '2020-01-01T00:00:00Z' },
    };
    await lab.setStatus(cluster, { redis: { masters: ['demo-redis-0'], members } });
    backup = await api.create(backupOf({ deletionPolicy: 'Delete' }, { namespace }));
    await podRunning('rclone');
    t.strictSame((await lab.writesWhileSettled(backup, 2)).writes, []);
    await succeed('rclone', REPORT);
    const { status } = await lab.until(backup, 'Completed', ({ status }) => status.phase === 'Completed');
    t.hasStrict(status, { size: 5e9, keys: 7, serverVersion: 'redis 7.4.1' });
  });

  await t.test('keelhook backup follows one to its end, and status lists it', async (t) => {
    const command = lab.admin('backup', 'demo', '-n', namespace, '--name=by-hand');
    await succeed('rclone', REPORT);
    t.match(await command, {
      code: 0,
      stdout: /^Created RedisBackup by-hand\n.*Completed: 7 keys in 5000000000 bytes, at s3:/s,
    });
    t.match((await lab.admin('status', 'redis/demo', '-n', namespace)).stdout, /^by-hand +Completed +7 +5000000000 /m);
    await api.delete(cluster);
  });

  await t.test('a restore makes the first PVC, and the servers only after its Job', async (t) => {
    const copy = await api.create(redisCluster({ restore: { backup: 'nightly' } }, { name: 'copy', namespace }));
    const get = (apiVersion, kind, name) => api.get({ apiVersion, kind }, namespace, name);
    await podRunning('load');
    t.notOk(await get('apps/v1', 'StatefulSet', 'copy-redis'));
    await succeed('load');
    const { status } = await lab.until(copy, 'its servers', ({ status }) => status.redis.statefulset);
    const { uid } = (await get('v1', 'PersistentVolumeClaim', 'redis-copy-redis-0')).metadata;
    t.hasStrict(status.restore, { phase: 'Completed', claims: { 'redis-copy-redis-0': uid } });
  });

  await t.test('with the policy Delete, the backup goes once its dumps have', async (t) => {
    await api.delete(backup);
    await podRunning('rclone');
    t.ok(await api.reread(backup));
    await succeed('rclone');
    t.ok(await eventually('it to go', async () => (await api.reread(backup)) === undefined));
  });
});
