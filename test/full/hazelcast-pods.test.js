import { Client } from 'hazelcast-client';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { loadHazelcastImage } from '#support/hazelcast/image.js';
import { hazelcast, hazelcastKinds, structure } from '#support/hazelcast/index.js';
import { effectiveConfig, installHazelcast } from '#support/hazelcast/members.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { podsWith } from '#support/lab/pods.js';
import { scratch } from '#support/paths.js';
import { eventually } from '#support/processes.js';

const SLOW = { seconds: 240, every: 1000 };

await testOnNode(t, `real members in real pods, under ${DRIVER}`, { install: installHazelcast }, async (t, node) => {
  const image = await loadHazelcastImage(node, scratch(t));
  const lab = await startLab(t, hazelcastKinds, { plane: node.plane });
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const jvm = { args: ['-Dnote=$(HOME)'] };
  const parent = await api.create(hazelcast({ ...image, clusterSize: 2, jvm }, { namespace }));

  const pods = () => podsWith(lab, namespace, { 'app.kubernetes.io/instance': 'hz' });
  const endpointOf = ({ status }) => ({ host: status.podIP, port: 5701, clusterName: 'dev' });
  const logs = async (pod) => (await lab.kubectl(['logs', '-n', namespace, pod])).stdout;
  const untilMembers = (count, alsoHolds = () => true) => {
    const test = ({ status }) => status?.phase === 'Running' && status.clusterSize === count && alsoHolds(status);
    return lab.until(parent, `${count} members`, test, SLOW).catch(async (error) => {
      throw new Error(`${error.message}\n${await logs('hz-0')}`);
    });
  };
  const apply = async (kind, spec) => {
    const object = await api.create(structure(kind, spec, { namespace }));
    return lab.until(object, 'Success', ({ status }) => status?.state === 'Success');
  };
  const withClient = async (work) => {
    const client = await Client.newHazelcastClient({
      network: { clusterMembers: [(await pods())[0].status.podIP] },
      connectionStrategy: { connectionRetry: { clusterConnectTimeoutMillis: 60_000 } },
      properties: { 'hazelcast.logging.level': 'OFF' },
    });
    return work(client).finally(() => client.shutdown());
  };
  const lives = async () =>
    (await pods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].restartCount]);

  const { status } = await untilMembers(2);
  const first = await lives();

  await t.test('the two pods form one cluster, and an argument reaches them as it was written', async (t) => {
    t.equal(status.hazelcastClusterStatus.readyMembers, '2/2');
    const known = await withClient(async (client) => client.getCluster().getMembers());
    t.strictSame(known.map(({ uuid }) => uuid.toString()).sort(), status.members.map(({ uid }) => uid).sort());
    const commandLine = await lab.mustKubectl(['exec', '-n', namespace, 'hz-0', '--', 'cat', '/proc/1/cmdline']);
    t.ok(commandLine.split('\0').includes('-Dnote=$(HOME)'));
  });

  await t.test('a ReplicatedMap reaches both, and no pod restarts for it', async (t) => {
    await apply('ReplicatedMap', { inMemoryFormat: 'BINARY' });
    for (const pod of await pods()) {
      t.has(await effectiveConfig(endpointOf(pod), 'replicatedmap', 'sample'), { 'in-memory-format': 'BINARY' });
    }
    const { writes, syncs } = await lab.writesWhileSettled(parent, 3);
    t.strictSame([writes, syncs > 0], [[], true], 'and then nothing is written');
    t.strictSame(
      await lives(),
      first.map(([uid]) => [uid, 0]),
    );
    t.equal((await api.get({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, namespace, 'hz')).metadata.generation, 1);
  });

  await t.test('a member that is scaled away hands over data that has no backup', async (t) => {
    await apply('MultiMap', { backupCount: 0 });
    await withClient(async (client) => {
      const map = await client.getMultiMap('sample');
      for (let key = 0; key < 100; key++) await map.put(key, 'value');
    });
    await lab.mustKubectl(['scale', 'hz/hz', '-n', namespace, '--replicas=1']);
    await untilMembers(1);
    t.equal(await withClient(async (client) => (await client.getMultiMap('sample')).size()), 100);
  });

  await t.test('the definitions outlast the last member', async (t) => {
    const [old] = await pods();
    await api.delete(old);
    await eventually('the pod to go', async () => (await api.reread(old))?.metadata.uid !== old.metadata.uid, SLOW);
    await untilMembers(1, ({ members }) => status.members.every(({ uid }) => uid !== members[0].uid));
    const [fresh] = await pods();
    t.has(await effectiveConfig(endpointOf(fresh), 'replicatedmap', 'sample'), { 'in-memory-format': 'BINARY' });
  });
});
