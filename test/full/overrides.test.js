// Overrides on pods that really run. Pravega's images are placeholders.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { loadHazelcastImage } from '#support/hazelcast/image.js';
import { hazelcast } from '#support/hazelcast/index.js';
import { installHazelcast } from '#support/hazelcast/members.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { podsWith } from '#support/lab/pods.js';
import { ROLES, sidecar } from '#support/overrides.js';
import { scratch } from '#support/paths.js';
import { loadPravegaPlaceholders } from '#support/pravega/image.js';
import { alpha } from '#support/pravega/index.js';
import { CLAIM } from '#support/pravega/lab.js';
import { installPresto, loadPrestoImage } from '#support/presto/image.js';
import { conditionOf, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { LiveRedis, loadRedisImage, SLOW } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';

const install = async () => (await installRedis()) || (await installHazelcast()) || installPresto();
const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };

await testOnNode(t, `overrides in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const image = await loadRedisImage(node, scratch(t), '7.0');
  const lab = await startLab(t, [...new Set(ROLES.map(({ operator }) => operator))], { plane: node.plane });
  await lab.startDriver();

  const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'DoNotSchedule' };
  const command = ['sh', '-c', 'trap "exit 0" TERM; echo "sidecar of $HOSTNAME"; sleep 86400 & wait'];
  const overridesWith = (fields, pod) => ({
    spec: { containers: [sidecar({ image, command, ...fields })], topologySpreadConstraints: [spread], ...pod },
  });
  const podOverrides = overridesWith();

  async function verifyPods(t, namespace, count) {
    const pods = await podsWith(lab, namespace, {});
    t.equal(pods.length, count);
    for (const { metadata, spec } of pods) {
      const log = await lab.mustKubectl(['logs', '-n', namespace, metadata.name, '-c', 'logs']);
      t.strictSame([log.trim(), spec.topologySpreadConstraints], [`sidecar of ${metadata.name}`, [spread]]);
    }
  }

  async function verifyCluster(t, manifest, namespace, count) {
    const parent = await lab.api.create({ ...manifest, metadata: { ...manifest.metadata, namespace } });
    await lab.until(parent, 'Ready', ({ status }) => conditionOf(status, 'Ready')?.status === 'True', SLOW);
    await verifyPods(t, namespace, count);
    await lab.api.delete(parent);
  }

  await t.test('Redis: a bad sidecar halts the rollout, and a good one reaches every pod', async (t) => {
    // As OpenShift would assign them: the image has no account for these.
    const securityContext = { runAsUser: 1_000_680_000, runAsGroup: 0, fsGroup: 1_000_680_000 };
    const spec = { redis: { replicas: 2, image }, sentinel: { replicas: 3, podOverrides } };
    const live = await LiveRedis.create(t, lab, { name: 'demo', spec });
    const { uid } = (await live.masterPod()).metadata;
    await live.edit({ redis: { podOverrides: overridesWith({ command: ['false'] }) } });
    const hasFailed = async () => conditionOf(await live.status(), 'Degraded').reason === 'PodFailed';
    await eventually('the sidecar to fail', hasFailed, SLOW);
    t.equal((await live.masterPod()).metadata.uid, uid);
    await live.edit({ redis: { podOverrides: overridesWith({}, { securityContext }) } });
    await live.settled();
    await live.verify(t);
    await verifyPods(t, live.namespace, 5);
    await live.writer.stop();
    await lab.api.delete(live.parent);
  });

  await t.test('Hazelcast', async (t) => {
    const spec = { ...(await loadHazelcastImage(node, scratch(t))), clusterSize: 1, podOverrides };
    await verifyCluster(t, hazelcast(spec), await lab.createNamespace(RESTRICTED), 1);
  });

  await t.test('Presto', async (t) => {
    const role = { ...memoryLimit('2Gi'), podOverrides };
    const spec = { image: await loadPrestoImage(node, scratch(t)), workers: 0, coordinatorConfig: role };
    await verifyCluster(t, prestoCluster(spec), await lab.createNamespace(RESTRICTED), 1);
  });

  await t.test('Pravega', async (t) => {
    await loadPravegaPlaceholders(node, scratch(t), ['0.6.1']);
    const namespace = await lab.createNamespace();
    const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await lab.api.create({ ...CLAIM, metadata: { namespace, name: 'pravega-tier2' }, spec: storage });
    const imageOf = (name) => ({ repository: `localhost/pravega/${name}`, pullPolicy: 'Never' });
    const resources = { requests: { cpu: '1m', memory: '8Mi' }, limits: { cpu: '1', memory: '4Gi' } };
    const manifest = alpha({
      version: '0.6.1',
      bookkeeper: { image: imageOf('bookkeeper'), resources, podOverrides },
      pravega: {
        image: imageOf('pravega'),
        ...{ controllerResources: resources, segmentStoreResources: resources },
        ...{ controllerPodOverrides: podOverrides, segmentStorePodOverrides: podOverrides },
      },
    });
    await verifyCluster(t, manifest, namespace, 5);
  });
});
