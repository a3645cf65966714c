// A real Prometheus finds the pods as the PodMonitor describes them, and scrapes the real exporter in each.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { selectorText } from '#dist/kit/kube/objects.js';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { openCrd } from '#support/lab/metacontroller.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { eventually, freePorts, start } from '#support/processes.js';
import { debianProgram } from '#support/programs.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { exporter } from '#support/redis/exporter.js';
import { redisCluster } from '#support/redis/index.js';
import { LiveRedis, loadRedisImage, SLOW } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';

const prometheus = debianProgram('prometheus');
const install = async () => (await installRedis()) || (await exporter.install()) || prometheus.install();
const POD_MONITOR = { apiVersion: 'monitoring.coreos.com/v1', kind: 'PodMonitor' };

/** The part of the Prometheus operator. */
function scrapeConfigOf({ metadata, spec }, kubeconfig) {
  const [{ port, interval }] = spec.podMetricsEndpoints;
  const plain = (label) => label.replace(/\W/g, '_');
  const discovery = {
    ...{ role: 'pod', kubeconfig_file: kubeconfig, namespaces: { names: [metadata.namespace] } },
    selectors: [{ role: 'pod', label: selectorText(spec.selector.matchLabels) }],
  };
  const copies = {
    name: 'pod',
    ...Object.fromEntries(spec.podTargetLabels.map((key) => [`label_${plain(key)}`, plain(key)])),
  };
  return {
    job_name: metadata.name,
    scrape_interval: interval,
    kubernetes_sd_configs: [discovery],
    relabel_configs: [
      { action: 'keep', source_labels: ['__meta_kubernetes_pod_container_port_name'], regex: port },
      ...Object.entries(copies).map(([from, to]) => ({
        source_labels: [`__meta_kubernetes_pod_${from}`],
        target_label: to,
      })),
    ],
  };
}

/** Resolves to a function that gives the pods for which a query has a result. */
async function startPrometheus(t, scrapeConfig) {
  // Before its directory is removed.
  t.teardown(() => server.stop());
  const [directory, [port]] = [scratch(t), await freePorts(1)];
  writeFileSync(join(directory, 'prometheus.yml'), JSON.stringify({ scrape_configs: [scrapeConfig] }));
  const flags = [`--config.file=${directory}/prometheus.yml`, `--storage.tsdb.path=${directory}/data`];
  const server = start(prometheus.path, [...flags, `--web.listen-address=127.0.0.1:${port}`]);
  return async (query) => {
    if (!server.isRunning()) throw new Error(server.stderr);
    const answer = await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await answer.json()).data.result.map(({ metric }) => metric.pod).sort();
  };
}

await testOnNode(t, `metrics of Redis in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const image = await loadRedisImage(node, scratch(t), '7.0');
  const entryPoint = { Entrypoint: [basename(exporter.path)] };
  const exporterImage = await node.loadImage('redis_exporter:1', scratch(t), [exporter.path], entryPoint);
  const foreignCrds = JSON.stringify(openCrd('monitoring.coreos.com', 'v1', POD_MONITOR.kind));
  const lab = await startLab(t, [redis], { plane: node.plane, settings: ['redis.podMonitors=true'], foreignCrds });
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

  const monitor = await api.get(POD_MONITOR, namespace, 'demo-redis');
  const podsWhere = await startPrometheus(t, scrapeConfigOf(monitor, lab.driverAccount.kubeconfig));
  async function expectPods(query, expected) {
    let found;
    const matches = async () => String((found = await podsWhere(query))) === String(expected);
    await eventually(query, matches, { ...SLOW, seconds: 90 }).catch(({ message }) => t.comment(message));
    t.strictSame(found, expected, query);
  }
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
