// A real Prometheus finds the pods as the PodMonitor describes them, and scrapes the real exporter in each.
import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { redisCluster } from '#support/redis/index.js';
import { LiveRedis, loadRedisImage } from '#support/redis/lab.js';
import { installMonitoring, loadExporterImage, monitor, POD_MONITORS } from '#support/redis/prometheus.js';
import { installRedis } from '#support/redis/server.js';

const install = async () => (await installRedis()) || installMonitoring();

await testOnNode(t, `metrics of Redis in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const image = await loadRedisImage(node, scratch(t), '7.0');
  const exporterImage = await loadExporterImage(t, node);
  const lab = await startLab(t, [redis], { plane: node.plane, ...POD_MONITORS });
  const { api } = lab;
  await lab.startDriver();

  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const issuer = authority();
  const certificate = await lab.createSecret(namespace, 'tls', tlsData(issue(issuer)));
  const login = await lab.createSecret(namespace, 'login', { password: 'first-word' });
  await lab.createSecret(namespace, 'shop', { password: 'shop-word' });
  const spec = {
    redis: { replicas: 2, image, config: { 'maxmemory-policy': 'allkeys-lru' } },
    sentinel: { replicas: 3 },
    passwordSecret: { name: 'login', key: 'password' },
    users: [{ name: 'shop', passwordSecret: { name: 'shop', key: 'password' }, rules: '~shop:* +@read +@write' }],
    tls: { secretName: 'tls', requireClientCertificate: true },
    metrics: { enabled: true, image: exporterImage, podMonitor: { intervalSeconds: 2 } },
  };
  const parent = await api.create(redisCluster(spec, { namespace }));
  const live = Object.assign(new LiveRedis(), { lab, name: 'demo', namespace, parent });
  const before = await live.settled();
  t.has(before.tls, { serving: true, plaintext: false });

  const expectPods = await monitor(t, live);
  const servers = ['demo-redis-0', 'demo-redis-1'];
  const sentinels = [0, 1, 2].map((ordinal) => `demo-sentinel-${ordinal}`);
  await expectPods('redis_up{app_kubernetes_io_instance="demo"} == 1', [...servers, ...sentinels]);
  await expectPods('redis_sentinel_master_status{app_kubernetes_io_component="sentinel"} == 1', sentinels);
  await expectPods('redis_instance_info{role="master", maxmemory_policy="allkeys-lru"}', before.redis.masters);

  await live.exec(
    await live.masterPod(),
    'REDISCLI_AUTH=shop-word redis-cli -s /run/redis-socket/redis.sock --user shop set shop:a 1',
  );
  await expectPods('redis_db_keys{db="db0"} == 1', servers);

  const containers = async () =>
    [...(await live.pods()), ...(await live.pods('sentinel'))].flatMap(({ status }) =>
      status.containerStatuses.map(({ containerID }) => containerID),
    );
  const running = await containers();
  const successor = servers.find((name) => name !== before.redis.masters[0]);
  await api.patch(login, { stringData: { password: 'second-word' } });
  await api.patch(certificate, { stringData: tlsData(issue(issuer, { days: 60 })) });
  await live.settled(({ tls, passwords }) => tls.notAfter !== before.tls.notAfter && passwords.default.previous);
  await api.patch(parent, { metadata: { annotations: { 'anywhy.github.io/switchover-to': successor } } });
  await live.settled(({ switchover }) => switchover?.phase === 'Completed');
  await expectPods('redis_instance_info{role="master"}', [successor]);
  await expectPods('redis_up == 1', [...servers, ...sentinels]);
  t.strictSame(await containers(), running, 'no container restarts for a new password or certificate');

  const { writes } = await lab.writesWhileSettled(parent, 3);
  t.strictSame(writes, []);
});
