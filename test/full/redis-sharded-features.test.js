// TLS, users, directives, metrics, overrides, backups and restores in cluster mode.
// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import t from 'tap';
import { DEFAULTS } from '#dist/operators/redis/backup/schema.js';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { backupOf } from '#support/redis/backups.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { SLOW } from '#support/redis/lab.js';
import { installMonitoring, loadExporterImage, monitor, POD_MONITORS } from '#support/redis/prometheus.js';
import { installS3Tools, s3Tools } from '#support/redis/s3.js';
import { install as installServer, LiveShards, SERVER, startShardLab } from '#support/redis/sharded-lab.js';

const install = async () => (await installServer()) || (await installS3Tools()) || installMonitoring();

await testOnNode(t, `the features of sharded ${SERVER} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const exporterImage = await loadExporterImage(t, node);
  const tool = await node.loadImage(DEFAULTS.image.replace('docker.io/', ''), scratch(t), [
    s3Tools.bin('rclone'),
    '/usr/bin/true',
  ]);
  const { lab, image } = await startShardLab(t, node, POD_MONITORS);
  const { api } = lab;
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const issuer = authority();
  const certificate = issue(issuer);
  const tlsSecret = await lab.createSecret(namespace, 'tls', tlsData(certificate));
  const shop = await lab.createSecret(namespace, 'shop', { password: 'first-word' });
  const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  await api.create({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace, name: 'dumps' },
    spec: storage,
  });
  const login = {
    port: 6380,
    username: 'shop',
    password: 'first-word',
    tls: { ...certificate, checkServerIdentity: () => undefined },
  };
  const live = await LiveShards.create(lab, namespace, {
    login,
    redis: { image, podOverrides: { metadata: { labels: { team: 'shop' } } } },
    users: [{ name: 'shop', passwordSecret: { name: 'shop', key: 'password' }, rules: '~* +@all' }],
    defaultUser: { enabled: false },
    tls: { secretName: 'tls', requireClientCertificate: true },
    metrics: { enabled: true, image: exporterImage, podMonitor: { intervalSeconds: 2 } },
    backup: { claimName: 'dumps', image: tool },
  });
  const before = await live.settled();
  await live.keys.fill(20_000);
  live.startClient(t);
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);

  await step('Prometheus scrapes every server, and each has the overrides', async (t) => {
    const pods = await live.pods();
    t.strictSame(
      pods.map(({ metadata }) => metadata.labels.team),
      Array(6).fill('shop'),
    );
    const expectPods = await monitor(t, live);
    await expectPods(
      'redis_cluster_slots_ok == 16384',
      pods.map(({ metadata }) => metadata.name),
    );
  });

  await step('a password, the certificate and a directive change with no restart', async (t) => {
    await api.patch(shop, { stringData: { password: 'second-word' } });
    await api.patch(tlsSecret, { stringData: tlsData(issue(issuer, { days: 60 })) });
    await live.edit({ redis: { config: { 'maxmemory-policy': 'volatile-ttl' } } });
    const after = await live.settled(
      ({ tls, passwords }) => tls.notAfter !== before.tls.notAfter && passwords.shop.previous,
    );
    t.strictSame(after.redis.members, before.redis.members);
    login.password = 'second-word';
    for (const pod of await live.pods())
      t.equal((await live.ask(pod, 'CONFIG', 'GET', 'maxmemory-policy'))[1], 'volatile-ttl');
  });

  await step('the commands show the shards, and move a master', async (t) => {
    const { code, stdout, stderr } = await lab.admin('switchover', 'demo', 'demo-shard-1-1', '-n', namespace);
    t.equal(code, 0, stdout + stderr);
    t.equal((await live.settled()).shards[1].master, 'demo-shard-1-1');
    const shown = await lab.admin('status', 'redis/demo', '-n', namespace);
    t.match(shown.stdout, /demo-shard-1 +demo-shard-1-1 +5462 +5461-10922/);
    t.match(shown.stdout, /demo-shard-2-1 +replica +Ready +\d+ B/);
  });

  let keys;
  await step('a backup waits for slots to stop moving, and then has every shard', async (t) => {
    await live.edit({ redis: { replicas: 8 } });
    await live.duringMove();
    keys = [...live.client.acknowledged];
    const backup = await api.create(backupOf({}, { name: 'whole', namespace }));
    const { status } = await lab.until(backup, 'the backup to end', (one) => one.status?.completionTime, SLOW);
    t.equal(status.phase, 'Completed', conditionOf(status, 'Ready').message);
    t.strictSame(
      status.dumps.map(({ source }) => source.slice(0, -2)),
      [0, 1, 2, 3].map((shard) => `demo-shard-${shard}`),
    );
    await live.settled();
    await live.verify(t, 4, { isGentle: true });
  });

  await step('it is restored into a cluster of as many shards', async (t) => {
    await live.client.stop();
    await api.delete(live.parent);
    const spec = { name: 'copy', redis: { image, replicas: 8 }, restore: { backup: 'whole', image: tool } };
    const copy = await LiveShards.create(lab, namespace, spec);
    t.equal((await copy.settled()).restore.phase, 'Completed');
    copy.keys.filled = live.keys.filled;
    const { counts, lost, stray } = await copy.keys.audit(keys);
    t.strictSame({ counts, lost, stray }, { counts: [4096, 4096, 4096, 4096], lost: [], stray: [] });
  });
});
