// Keelhook and valkey-io/valkey-operator on one node and one build of Valkey, in turn. README.md has the method.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { testOnNode } from '../test/support/lab/node.js';
import { podsWith } from '../test/support/lab/pods.js';
import { scratch } from '../test/support/paths.js';
import { eventually, start } from '../test/support/processes.js';
import { installServer, loadServerImage } from '../test/support/redis/lab.js';
import { withRedis } from '../test/support/redis/server.js';
import { Keys, startShardLab } from '../test/support/redis/sharded-lab.js';
import { StockClient } from '../test/support/redis/stock-client.js';

const { METACONTROLLER_BIN, VALKEY_OPERATOR_BIN, VALKEY_OPERATOR_CRDS } = process.env;
if (!METACONTROLLER_BIN || !VALKEY_OPERATOR_BIN || !VALKEY_OPERATOR_CRDS) {
  console.error('Set METACONTROLLER_BIN, VALKEY_OPERATOR_BIN, and VALKEY_OPERATOR_CRDS to the directory of its CRDs.');
  process.exit(2);
}

const KEYS = 100_000;
const PATIENCE = { seconds: 600, every: 250 };

const CONTENDERS = {
  Keelhook: {
    service: 'demo-redis',
    manifest: (shards, image) => ({
      ...{ apiVersion: 'anywhy.github.io/v1alpha1', kind: 'RedisCluster' },
      spec: { mode: 'cluster', redis: { replicas: 2 * shards, replicationFactor: 1, image } },
    }),
  },
  'valkey-operator': {
    service: 'valkey-demo',
    manifest: (shards, image) => ({
      ...{ apiVersion: 'valkey.io/v1alpha1', kind: 'ValkeyCluster' },
      spec: {
        shards,
        replicas: 1,
        image,
        exporter: { enabled: false },
        persistence: { size: '1Gi' },
        config: { appendonly: 'yes' },
      },
    }),
  },
};

async function measure(lab, { service, manifest }, images) {
  const namespace = await lab.createNamespace();
  const pods = () => podsWith(lab, namespace, {});
  const connect = ({ status }, use) => withRedis({ host: status.podIP, idleMs: 30_000 }, use);
  const keys = new Keys(pods, connect);
  const metadata = { namespace, name: 'demo' };

  /** By the pods and the servers, and then by the operator's own word. */
  async function isDone(parent, shards, image) {
    const all = await pods();
    const isUp = ({ spec, status }) =>
      spec.containers[0].image === image && status.containerStatuses?.every(({ ready }) => ready);
    if (all.length !== 2 * shards || !all.every(isUp)) return false;
    const counts = (await keys.masters()).map(({ ranges }) =>
      ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0),
    );
    const infos = await Promise.all(all.map((pod) => connect(pod, (send) => send('INFO', 'replication'))));
    const isSpread = counts.length === shards && counts.every((count) => Math.abs(count - 16_384 / shards) <= 1);
    if (!isSpread || infos.filter((info) => info.includes('master_link_status:up')).length !== shards) return false;
    return (await lab.api.reread(parent)).status.conditions.some(
      ({ type, status }) => type === 'Ready' && status === 'True',
    );
  }

  async function timed(write, shards, image) {
    const started = performance.now();
    const parent = await write({ ...manifest(shards, image), metadata });
    await eventually('the operator to finish', () => isDone(parent, shards, image), PATIENCE);
    return Number(((performance.now() - started) / 1000).toFixed(1));
  }

  const figures = { 'seconds to Ready': await timed((object) => lab.api.create(object), 3, images[0]) };
  await keys.fill(KEYS);
  const client = new StockClient(`${service}.${namespace}.svc`);
  await eventually('writes', () => client.confirmed.length > 50);
  for (const [what, image] of [
    ['add a shard', images[0]],
    ['roll an upgrade', images[1]],
  ]) {
    client.take();
    figures[`seconds to ${what}`] = await timed((object) => lab.api.patch(object, { spec: object.spec }), 4, image);
    await sleep(2000);
    const { failures, pause } = client.take();
    Object.assign(figures, {
      [`failed calls, to ${what}`]: failures.length,
      [`longest pause, to ${what}`]: Number(pause.toFixed(1)),
    });
  }
  await client.stop();
  const { lost, expected } = await keys.audit(client.acknowledged);
  await lab.api.delete({ ...manifest(4, images[1]), metadata });
  await eventually(
    'its pods to go',
    async () => (await lab.api.list({ apiVersion: 'v1', kind: 'Pod' }, namespace)).length === 0,
    PATIENCE,
  );
  return { ...figures, 'keys written': expected, 'keys lost': lost.length };
}

t.setTimeout(3_600_000);
await testOnNode(t, 'Keelhook and valkey-operator', { install: () => installServer('valkey') }, async (t, node) => {
  const { lab, image } = await startShardLab(t, node, { server: 'valkey' });
  const images = [image, await loadServerImage(node, scratch(t), 'valkey', 'valkey/valkey:9.1-next')];
  await lab.mustKubectl(['apply', '--server-side', '-f', VALKEY_OPERATOR_CRDS]);
  await lab.awaitCrds();
  const flags = [
    `--kubeconfig=${lab.driverAccount.kubeconfig}`,
    '--health-probe-bind-address=0',
    '--metrics-bind-address=0',
  ];
  const operator = start(VALKEY_OPERATOR_BIN, flags);
  t.teardown(() => operator.stop());
  for (const [name, contender] of Object.entries(CONTENDERS)) {
    const figures = await measure(lab, contender, images);
    for (const [what, value] of Object.entries(figures)) t.comment(`${name}: ${what}: ${value}`);
  }
});
